"""Signed reports, the user's own files and a table's rows outlast later runs."""

import csv
import json
import subprocess
import sys

import pytest

from clinic import pdf_text
from helpers import obgyn, row, table
from practice import (
    REPORTS,
    StructuredReport,
    approve,
    approve_in_worklist,
    assert_approved,
    contents,
    draw,
    examination_rows,
    examination_tables,
    rows_named,
    structured_reports,
    write_scan,
)
from released.stored import only

EVERY_FORMAT = "csv,case,overlay,mask,sr,pdf"


# Signed reports stay

BIOMETRY = {"head": 175, "abdomen": 150, "femur": 32}


@pytest.fixture
def signed(slicer, scans, out):
    """The SR of an examination that Ann has approved, and exported from its abdomen."""
    logic = slicer.start("Ann")
    for number, task in enumerate(("head", "femur", "abdomen")):
        logic.open(write_scan(scans / f"{task}.dcm", number))
        approve(logic, task, BIOMETRY[task])
    logic.export(out, REPORTS)
    slicer.quit()
    return only(structured_reports(out))


@pytest.mark.parametrize("computer", [None, "another"])
@pytest.mark.parametrize("formats", [["csv"], REPORTS], ids=["table", "reports"])
def test_an_unapproved_image_next_day_leaves_the_signed_reports(
    slicer, signed, scans, out, computer, formats
):
    pdf = only(contents(out, "*.pdf"))
    logic = slicer.start("Ann", computer)
    logic.open(write_scan(scans / "another-femur.dcm", 3))
    draw(logic, "femur", 35)

    logic.export(out, formats)

    assert signed.is_verified
    assert signed in structured_reports(out)
    assert pdf in contents(out, "*.pdf")
    assert_approved(examination_rows(out)["HC"], 175)
    assert_approved(examination_rows(out)["AC"], 150)
    assert_approved(examination_rows(out)["FL"], 32)


def test_reporting_on_an_export_gives_the_same_report(signed, out):
    first = only(examination_tables(out))
    due_date = examination_rows(out)["EDD"]["value"]

    assert obgyn("report", out, "--out", out) == 0

    again = only(examination_tables(out))
    assert len(again) == len(first)
    assert [each for each in first if each not in again] == []
    assert set(structured_reports(out)) == {signed}
    for path in out.rglob("*.pdf"):
        text = pdf_text(path)
        assert "175.0 mm" in text
        assert "32.0 mm" in text
        assert due_date in text


def test_a_later_signed_report_supersedes_the_earlier_and_both_stay(slicer, signed, scans, out):
    path = only(out.glob("*.sr.dcm"))
    logic = slicer.start("Ann")
    logic.open(scans / "head.dcm")
    approve(logic, "head", 180)

    logic.export(out, REPORTS)

    assert signed in structured_reports(out)
    assert dict(StructuredReport.read(path).sizes)["HC"] == pytest.approx(180, abs=0.002)
    assert len(set(contents(out, "*.pdf"))) == 2


@pytest.mark.parametrize("formats", [["csv"], ["csv", "mask", "sr"]], ids=["table", "the same"])
def test_a_rejected_femur_leaves_the_files_of_that_scans_head(slicer, scan, out, formats):
    logic = slicer.start("Ann")
    logic.open(scan)
    approve(logic, "head", 175)
    logic.export(out, ["csv", "mask", "sr"])
    mask = (out / "a.mask.png").read_bytes()
    report = only(structured_reports(out))
    draw(logic, "femur", 32)
    logic.reject()

    logic.export(out, formats)

    assert (out / "a.mask.png").read_bytes() == mask
    assert report in structured_reports(out)
    assert_approved(row(out, "HC"), 175)


@pytest.mark.parametrize("formats", ["csv,case,overlay", EVERY_FORMAT])
@pytest.mark.parametrize("name", ["a.pdf", "a.mask.png", "a.sr.dcm", "a.head.overlay.jpg"])
def test_the_users_own_file_stays_as_it_is(slicer, scan, scans, formats, name):
    own = scans / name
    own.write_bytes(b"%PDF-1.4 The referral letter")

    obgyn("measure", "head", scan, "--out", scans, "--export", formats)
    approve_in_worklist(slicer, "Ann", scans, 151.8)
    obgyn("measure", "head", scan, "--out", scans, "--export", formats)

    assert own.read_bytes() == b"%PDF-1.4 The referral letter"
    assert_approved(row(scans, "HC", "a.dcm"), 151.8)
    if formats == EVERY_FORMAT:
        assert [path for path in scans.glob(f"a*{own.suffix}") if path not in (own, scan)]


@pytest.fixture
def signed_alone(slicer, measured, scans, out):
    """The SR and the PDF that `measure` wrote of a scan, once it was approved in a worklist."""
    approve_in_worklist(slicer, "Ann", out, 151.8)
    assert obgyn("measure", "head", scans, "--out", out, "--export", EVERY_FORMAT) == 0
    report = only(structured_reports(out))
    assert report.is_verified
    return report, only(contents(out, "*.pdf"))


def test_a_default_run_leaves_the_signed_reports(signed_alone, scans, out):
    report, pdf = signed_alone

    assert obgyn("measure", "head", scans, "--out", out) == 0

    assert StructuredReport.read(out / "a.sr.dcm") == report
    assert (out / "a.pdf").read_bytes() == pdf


@pytest.mark.parametrize("formats", ["csv,case,overlay", EVERY_FORMAT])
def test_another_patient_at_the_same_path_leaves_the_signed_reports(
    signed_alone, scan, scans, out, formats
):
    report, pdf = signed_alone
    write_scan(scan, 5, "P-2")

    assert obgyn("measure", "head", scans, "--out", out, "--export", formats) == 0

    assert StructuredReport.read(out / "a.sr.dcm") == report
    assert (out / "a.pdf").read_bytes() == pdf
    proposed = only(each for each in rows_named(out, "HC") if each["status"] == "proposed")
    assert proposed["output"] != "a"


# The table


def test_two_runs_at_once_into_one_folder_keep_all_their_rows(scans, out):
    for number in range(40):
        write_scan(scans / str(number % 2) / f"{number // 2}.dcm", number, f"P-{number}")
    command = [sys.executable, "-m", "obgyn", "measure", "head", "--out", out]

    runs = [subprocess.Popen([*command, scans / half], stderr=subprocess.PIPE) for half in "01"]

    for run in runs:
        _, said = run.communicate(timeout=300)
        assert run.returncode == 0, said
    rows = rows_named(out, "HC")
    assert sorted(each["file"] for each in rows) == sorted(map(str, scans.rglob("*.dcm")))
    for each in rows:
        case = json.loads((out / f"{each['output']}.head.case.json").read_text())
        assert case["source"]["file"] == each["file"]


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8"), (";", "utf-8-sig")])
def test_a_table_that_a_spreadsheet_saved_is_kept_under_another_name(
    scans, out, capsys, delimiter, encoding
):
    write_scan(scans / "001.dcm", 0)
    obgyn("measure", "head", scans, "--out", out)
    rows = table(out)
    with (out / "measurements.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "comment"], delimiter=delimiter)
        writer.writeheader()
        writer.writerows({**each, "output": "1", "comment": "Ask Ben"} for each in rows)
    users = (out / "measurements.csv").read_bytes()
    capsys.readouterr()

    assert obgyn("measure", "head", scans, "--out", out) == 0

    kept = only(path for path in out.rglob("*.csv") if path.read_bytes() == users)
    assert kept.name in capsys.readouterr().err
    assert table(out) == rows


def test_a_table_with_a_comment_is_kept_when_slicer_exports(slicer, measured, out):
    path = out / "measurements.csv"
    path.write_bytes(path.read_bytes().replace(b"Outer to outer.", b"Ask Ben."))
    users = path.read_bytes()
    logic = slicer.start("Ann")
    logic.open(measured)
    approve(logic, "head", 151.8)

    logic.export(out)

    assert users in contents(out, "*.csv")
    assert_approved(row(out, "HC"), 151.8)
