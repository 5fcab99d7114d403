"""An approval covers its inputs, and a scan has one scale."""

import pytest

from clinic import pdf_text
from helpers import obgyn, row, write_picture
from practice import (
    MM_PER_PX,
    REPORTS,
    approve,
    approve_in_worklist,
    assert_approved,
    case_files,
    draw,
    examination_rows,
    head_picture,
    structured_reports,
    write_scan,
)
from released.stored import only

LAST_PERIOD = "2026-01-12"
"""20 weeks before the study."""
OTHER_LAST_PERIOD = "2025-12-29"


def write_hints(path, **cells):
    path.write_text(f"{','.join(cells)}\n{','.join(map(str, cells.values()))}\n")
    return path


# An approval covers its inputs


def approve_dated_head(logic):
    logic.set_examination(lmp=LAST_PERIOD)
    approve(logic, "head", 175)


def approve_living_embryo(logic):
    draw(logic, "crl", 20)
    logic.set_examination(transvaginal=True, embryo=True, heartbeat=True)
    logic.approve()


CHANGES = {
    "last period": (approve_dated_head, {"lmp": OTHER_LAST_PERIOD}),
    "no heartbeat": (approve_living_embryo, {"heartbeat": False}),
}


@pytest.fixture(params=CHANGES)
def changed_by_ben(request, slicer, scan, out):
    """Ben's logic, after he has changed an input of what Ann approved and exported."""
    approve_first, change = CHANGES[request.param]
    logic = slicer.start("Ann")
    logic.open(scan)
    approve_first(logic)
    logic.export(out, REPORTS)
    assert only(structured_reports(out)).verifiers == ("Ann",)
    logic = slicer.start("Ben")
    logic.open(only(out.glob("*.case.json")))
    logic.set_examination(**change)
    return logic


def test_a_changed_input_takes_back_the_reports_verification(changed_by_ben, tmp_path):
    changed_by_ben.export(tmp_path / "later", REPORTS)

    assert not only(structured_reports(tmp_path / "later")).is_verified
    assert "Not approved" in pdf_text(only((tmp_path / "later").glob("*.pdf")))


def test_a_changed_input_leaves_the_signed_report_and_adds_no_other(changed_by_ben, out):
    signed = only(structured_reports(out))

    changed_by_ben.export(out, REPORTS)
    obgyn("report", out, "--out", out)

    assert {report for report in structured_reports(out) if report.is_verified} == {signed}


def test_a_report_whose_input_has_changed_isnt_sent(changed_by_ben, out, pacs):
    changed_by_ben.export(out, ["csv"])

    assert obgyn("send", out, "--to", pacs.dimse) == 1

    assert pacs.files() == []


def test_a_changed_input_is_approved_in_the_name_of_whoever_approves_again(
    changed_by_ben, tmp_path
):
    changed_by_ben.approve()

    changed_by_ben.export(tmp_path / "later", REPORTS)

    assert only(structured_reports(tmp_path / "later")).verifiers == ("Ben",)


def test_a_lapsed_centile_isnt_approved_with_another_image(slicer, scan, scans, out):
    logic = slicer.start("Ann")
    logic.open(scan)
    approve(logic, "femur", 32)
    logic.open(write_scan(scans / "head.dcm", 1))
    approve_dated_head(logic)
    logic.open(write_scan(scans / "crl.dcm", 2, day="20260401"))
    approve(logic, "crl", 45)  # It agrees with the last period, which still dates the head.
    logic.open(scan)
    logic.set_task("femur")

    logic.export(out)

    assert examination_rows(out)["HC_centile"]["status"] == "approved"
    assert examination_rows(out)["FL_centile"]["status"] == "not approved"


@pytest.mark.parametrize("is_in_worklist", [False, True])
def test_a_typed_last_period_overrules_the_hints_in_every_table(
    slicer, scan, out, tmp_path, is_in_worklist
):
    hints = write_hints(tmp_path / "hints.csv", file="a.dcm", lmp=OTHER_LAST_PERIOD)
    obgyn("measure", "head", scan, "--out", out, "--hints", hints)
    logic = slicer.start("Ann")
    if is_in_worklist:
        logic.review.open(out)
    else:
        logic.open(out / "a.head.case.json")
    approve_dated_head(logic)
    centile = logic.values()["HC_centile"]
    if not is_in_worklist:
        logic.export(out)
    slicer.quit()

    assert obgyn("measure", "head", scan, "--out", out, "--hints", hints) == 0
    assert obgyn("report", out, "--out", tmp_path / "reports", "--export", "csv") == 0

    assert_approved(row(out, "HC_centile"), centile)
    assert_approved(examination_rows(tmp_path / "reports")["HC_centile"], centile)


@pytest.mark.parametrize("computer", [None, "another"])
def test_a_last_period_typed_in_a_worklist_is_there_next_day(slicer, scan, scans, computer):
    write_scan(scans / "b.dcm", 1)
    logic = slicer.start("Ann")
    logic.review.open(scans)
    logic.set_examination(lmp=LAST_PERIOD)
    logic.review.next()
    centile = logic.values()["HC_centile"]
    logic = slicer.start("Ann", computer)

    logic.review.open(scans)

    assert logic.values()["HC_centile"] == pytest.approx(centile)


@pytest.mark.parametrize("computer", [None, "another"])
def test_a_report_from_a_worklist_holds_every_image_of_the_study(
    slicer, scan, scans, out, computer
):
    write_scan(scans / "b.dcm", 1)
    approve_in_worklist(slicer, "Ann", scans, 170)
    logic = slicer.start("Ann", computer)
    logic.review.open(scans)
    approve(logic, "head", 180)

    logic.export(out, REPORTS)

    assert_approved(examination_rows(out)["HC"], 175)
    assert len(case_files(out)) == 2
    assert only(structured_reports(out)).is_verified


# One scan has one scale


@pytest.mark.parametrize("is_next_day", [False, True])
def test_a_scale_set_on_the_femur_holds_for_the_head_of_that_picture(
    slicer, scans, out, is_next_day
):
    picture = write_picture(scans / "a.png", head_picture(0))
    logic = slicer.start("Ann")
    logic.open(picture)
    logic.set_scale(MM_PER_PX)
    approve(logic, "head", 150)
    if is_next_day:
        logic = slicer.start("Ann")
        logic.open(picture)
    draw(logic, "femur", 30)

    logic.set_scale(1.2 * MM_PER_PX)

    logic.export(out)
    assert float(examination_rows(out)["HC"]["value"]) == pytest.approx(180, abs=0.002)
    assert examination_rows(out)["HC"]["status"] == "not approved"
    logic.set_task("head")
    assert logic.values()["HC"] == pytest.approx(180, abs=0.002)
    assert logic.summary().status != "approved"


def test_two_readers_scales_for_one_picture_are_named_in_the_table(slicer, measured, out):
    approve_in_worklist(slicer, "Ann", out, 150)
    logic = slicer.start("Ben")
    logic.review.open(out)
    logic.set_task("femur")
    logic.set_scale(1.2 * MM_PER_PX)
    approve(logic, "femur", 30)
    slicer.quit()

    obgyn("report", out, "--out", out, "--export", "csv,sr")

    assert not only(structured_reports(out)).is_verified
    assert examination_rows(out)["source"]["status"] == "needs-review"
    assert "two different scales" in examination_rows(out)["source"]["note"]


@pytest.mark.parametrize("is_approved", [False, True])
def test_a_corrected_spacing_hint_holds_for_an_edited_case(
    slicer, scans, out, tmp_path, is_approved
):
    picture = write_picture(scans / "a.png", head_picture(0))
    hints = write_hints(tmp_path / "hints.csv", file="a.png", spacing_mm=MM_PER_PX)
    obgyn("measure", "head", picture, "--out", out, "--hints", hints)
    logic = slicer.start("Ann")
    logic.review.open(out)
    draw(logic, "head", 150)
    if is_approved:
        logic.approve()
    slicer.quit()
    write_hints(hints, file="a.png", spacing_mm=1.2 * MM_PER_PX)

    assert obgyn("measure", "head", picture, "--out", out, "--hints", hints) == 0

    assert float(row(out, "HC")["value"]) == pytest.approx(180, abs=0.002)
    assert row(out, "HC")["status"] == "corrected"
    assert ("approved" in [case["state"] for case in case_files(out)]) == is_approved


def test_an_unchanged_spacing_hint_leaves_the_scale_that_a_reader_typed(
    slicer, scans, out, tmp_path
):
    picture = write_picture(scans / "a.png", head_picture(0))
    hints = write_hints(tmp_path / "hints.csv", file="a.png", spacing_mm=0.4)
    obgyn("measure", "head", picture, "--out", out, "--hints", hints)
    logic = slicer.start("Ann")
    logic.review.open(out)
    logic.set_scale(MM_PER_PX)
    approve(logic, "head", 150)
    slicer.quit()

    assert obgyn("measure", "head", picture, "--out", out, "--hints", hints) == 0

    assert_approved(row(out, "HC"), 150)
