"""Days of work by two readers, in folders that move: none of it is lost, replaced or mixed up."""

import csv
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from clinic import pdf_text
from helpers import obgyn, row, table, write_picture, write_video
from obgyn.errors import ObGynError
from practice import (
    MM_PER_PX,
    Slicer,
    StructuredReport,
    case_files,
    contents,
    draw,
    examination_rows,
    examination_tables,
    head_picture,
    rows_named,
    structured_reports,
    write_scan,
)
from released.stored import EXPECTED, STORED, only

EVERY_FORMAT = "csv,case,overlay,mask,sr,pdf"
REPORTS = ["csv", "sr", "pdf"]
LAST_PERIOD = "2026-01-12"
"""20 weeks before the study."""
OTHER_LAST_PERIOD = "2025-12-29"


@pytest.fixture
def slicer(desktop, monkeypatch, tmp_path):
    application = Slicer(desktop, monkeypatch, tmp_path / "homes")
    yield application
    application.quit()


@pytest.fixture
def project(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def scans(project):
    return project / "scans"


@pytest.fixture
def out(project):
    return project / "out"


@pytest.fixture
def scan(scans):
    return write_scan(scans / "a.dcm", 0)


@pytest.fixture
def measured(scan, out):
    """The case file of a proposal on that scan."""
    assert obgyn("measure", "head", scan, "--out", out) == 0
    return out / "a.head.case.json"


def approve(logic, task, mm):
    draw(logic, task, mm)
    logic.approve()


def approve_in_worklist(slicer, reader, folder, mm):
    logic = slicer.start(reader)
    logic.review.open(folder)
    draw(logic, "head", mm)
    logic.review.approve()
    slicer.quit()


def assert_approved(found, mm, reader=None):
    assert found["status"] == "approved"
    assert float(found["value"]) == pytest.approx(mm, abs=0.002)
    if reader:
        assert found["reader"] == reader


def assert_shows_approved(logic, name, mm):
    assert logic.summary().status == "approved"
    assert logic.values()[name] == pytest.approx(mm, abs=0.002)


def write_hints(path, **cells):
    path.write_text(f"{','.join(cells)}\n{','.join(map(str, cells.values()))}\n")
    return path


def set_file_times(folder, seconds):
    for path in folder.rglob("*"):
        os.utime(path, (seconds, seconds))


def dataset_items(folder):
    return json.loads((folder / "dataset.json").read_text())["items"]


# A project folder is renamed


@pytest.fixture
def renamed(slicer, measured, project, out):
    approve_in_worklist(slicer, "Ann", out, 151.8)
    return project.rename(project.with_name("renamed"))


def test_measuring_a_renamed_project_again_keeps_its_approved_correction(renamed):
    assert obgyn("measure", "head", renamed / "scans", "--out", renamed / "out") == 0

    assert_approved(row(renamed / "out", "HC"), 151.8, "Ann")
    assert row(renamed / "out", "HC")["file"] == str(renamed / "scans" / "a.dcm")


def test_a_renamed_scan_keeps_its_approved_correction(renamed):
    (renamed / "scans" / "a.dcm").rename(renamed / "scans" / "b.dcm")

    assert obgyn("measure", "head", renamed / "scans", "--out", renamed / "out") == 0

    assert_approved(row(renamed / "out", "HC"), 151.8, "Ann")


def test_a_moved_scan_doesnt_take_the_name_of_its_examinations_signed_report(slicer, scans, out):
    logic = slicer.start("Ann")
    logic.open(write_scan(scans / "head.dcm", 0))
    approve(logic, "head", 151.8)
    logic.export(out, REPORTS)
    pictures = scans.rename(scans.with_name("pictures"))

    assert obgyn("measure", "head", pictures, "--out", out) == 0

    assert row(out, "HC")["output"] == "head"


def test_a_scan_that_moved_while_it_was_open_gives_its_reports(slicer, measured, scan, project):
    logic = slicer.start("Ann")
    logic.open(scan)
    approve(logic, "head", 151.8)
    renamed = project.rename(project.with_name("renamed"))

    logic.export(renamed / "out", REPORTS)

    assert only(structured_reports(renamed / "out")).is_verified
    assert "151.8 mm" in pdf_text(only((renamed / "out").glob("*.pdf")))


def test_work_on_a_projects_copy_takes_the_row_of_its_proposal(slicer, measured, project, out):
    copy = shutil.copytree(project, project.with_name("copy"))
    logic = slicer.start("Ann")
    logic.open(copy / "scans" / "a.dcm")
    approve(logic, "head", 151.8)

    logic.export(out)

    assert_approved(row(out, "HC"), 151.8)


def test_a_renamed_project_gives_its_ground_truth(renamed, tmp_path):
    assert obgyn("dataset", "export", renamed / "out", "--out", tmp_path / "truth") == 0

    assert only(dataset_items(tmp_path / "truth"))["corrected"]


def test_a_renamed_project_gives_its_report(renamed, tmp_path):
    assert obgyn("report", renamed / "out", "--out", tmp_path / "reports") == 0

    assert "151.8 mm" in pdf_text(only((tmp_path / "reports").glob("*.pdf")))
    assert only(structured_reports(tmp_path / "reports")).is_verified


def test_a_report_that_cant_be_written_is_a_failure(renamed, tmp_path):
    shutil.rmtree(renamed / "scans")

    status = obgyn("report", renamed / "out", "--out", tmp_path / "reports", "--export", "pdf")

    assert status != 0 or list((tmp_path / "reports").glob("*.pdf"))


def test_a_renamed_project_goes_on_in_its_worklist(slicer, renamed):
    logic = slicer.start("Ann", "a new computer")

    logic.review.open(renamed / "out")

    assert len(logic.review.worklist.entries) == 1
    assert_shows_approved(logic, "HC", 151.8)


# A case comes from Windows


@pytest.fixture(params=["today's", "of release 0.2.0"])
def from_windows(request, slicer, tmp_path):
    """A folder with a scan and its approved case, and that case's HC."""
    folder = tmp_path / "from-windows"
    if request.param == "today's":
        mm = 151.8
        path = str(write_scan(folder / "head.dcm", 0))
        logic = slicer.start("Reader A", "windows")
        logic.open(path)
        approve(logic, "head", mm)
        logic.export(folder, [])
        slicer.quit()
    else:
        expected = EXPECTED["cases"]["head-hadlock-with-last-period"]
        mm = float(only(each for each in expected["rows"] if each["name"] == "HC")["value"])
        path = "/srv/clinic/scans/head-jpeg.dcm"
        shutil.copytree(STORED / "cases" / "head-hadlock-with-last-period", folder)
        shutil.copy(STORED / "scans" / "head-jpeg.dcm", folder)
    case = only(folder.glob("*.case.json"))
    on_windows = "C:\\Users\\ann\\Scans\\" + Path(path).name
    case.write_text(case.read_text().replace(json.dumps(path), json.dumps(on_windows)))
    return folder, mm


def test_a_case_from_windows_opens_with_the_scan_beside_it(slicer, from_windows):
    folder, mm = from_windows
    logic = slicer.start("Reader A")

    logic.open(only(folder.glob("*.case.json")))

    assert_shows_approved(logic, "HC", mm)


def test_a_case_from_windows_is_listed_once(slicer, from_windows):
    folder, mm = from_windows
    logic = slicer.start(only(case_files(folder))["reader"])

    logic.review.open(folder)

    assert len(logic.review.worklist.entries) == 1
    assert_shows_approved(logic, "HC", mm)


def test_a_case_from_windows_has_one_row(from_windows):
    folder, mm = from_windows

    assert obgyn("measure", "head", folder, "--out", folder) == 0

    assert_approved(row(folder, "HC"), mm)


# Two patients' videos start alike


@pytest.fixture
def videos(scans):
    """Of one name and length, and each with a black first frame."""
    paths = []
    for number in (0, 5):
        picture = head_picture(number)
        (scans / str(number)).mkdir(parents=True)
        frames = [np.zeros_like(picture), picture, picture, picture]
        paths.append(write_video(scans / str(number) / "clip.mp4", frames))
    return paths


def approve_video(logic, video, mm):
    logic.open(video)
    logic.set_scale(MM_PER_PX)
    logic.go_to(2)
    approve(logic, "head", mm)


@pytest.mark.parametrize("is_in_its_place", [False, True])
def test_a_video_doesnt_get_the_approval_of_one_that_starts_alike(
    slicer, videos, out, is_in_its_place
):
    first, second = videos
    logic = slicer.start("Ann")
    approve_video(logic, first, 151.8)
    logic.export(out)
    if is_in_its_place:
        second = second.replace(first)

    assert obgyn("measure", "head", second, "--out", out, "--spacing", MM_PER_PX) == 0

    statuses = [each["status"] for each in rows_named(out, "HC") if each["file"] == str(second)]
    assert set(statuses) - {"approved"}
    if not is_in_its_place:
        assert "approved" not in statuses
    assert "approved" in [case["state"] for case in case_files(out)]


@pytest.mark.parametrize("is_next_day", [False, True])
def test_a_video_opens_without_the_work_on_one_that_starts_alike(slicer, videos, is_next_day):
    logic = slicer.start("Ann")
    approve_video(logic, videos[0], 151.8)
    if is_next_day:
        logic = slicer.start("Ann")

    logic.open(videos[1])

    assert logic.values() == {}
    logic.open(videos[0])
    assert_shows_approved(logic, "HC", 151.8)


def test_videos_that_start_alike_are_two_examinations(slicer, videos, out, tmp_path):
    logic = slicer.start("Ann")
    for video, mm in zip(videos, (151.8, 190), strict=True):
        approve_video(logic, video, mm)
        logic.export(out)

    assert obgyn("report", out, "--out", tmp_path / "reports", "--export", "csv") == 0

    sizes = []
    for rows in examination_tables(tmp_path / "reports"):
        sizes += [float(each["value"]) for each in rows if each["name"] == "HC"]
    assert sorted(sizes) == pytest.approx([151.8, 190], abs=0.002)


# Women without a real ID


def approve_crl_then_head(slicer, scans, out, patient):
    """In two studies that bear one ID and name. Returns the logic, at the head."""
    logic = slicer.start("Ann")
    logic.open(write_scan(scans / "crl.dcm", 1, patient, "20260301", PatientName=patient))
    approve(logic, "crl", 50)
    logic.export(out)
    logic.open(write_scan(scans / "head.dcm", 2, patient, PatientName=patient))
    approve(logic, "head", 175)
    logic.export(out)
    return logic


@pytest.mark.parametrize("patient", ["Anonymous", "ANON", "N/A", "", "anonymized"])
def test_a_woman_without_a_real_id_isnt_dated_by_anothers_crl(
    slicer, scans, out, tmp_path, patient
):
    logic = approve_crl_then_head(slicer, scans, out, patient)

    assert "HC_z" not in logic.values()
    assert rows_named(out, "HC_z") == []
    assert obgyn("report", out, "--out", tmp_path / "reports", "--export", "csv") == 0
    for rows in examination_tables(tmp_path / "reports"):
        assert "HC_z" not in [each["name"] for each in rows]


def test_a_woman_with_a_real_id_is_dated_by_her_own_crl_next_day(slicer, scans, out):
    z_score = approve_crl_then_head(slicer, scans, out, "P-1").values()["HC_z"]
    logic = slicer.start("Ann")

    logic.open(scans / "head.dcm")

    assert logic.values()["HC_z"] == pytest.approx(z_score)
    assert logic.summary().status == "approved"


def test_ten_anonymous_women_are_ten_patients_of_a_dataset(slicer, scans, out, tmp_path):
    logic = slicer.start("Ann")
    for number in range(10):
        path = scans / f"{number}.dcm"
        logic.open(write_scan(path, number, "Anonymous", study=path.name, PatientName="Anonymous"))
        approve(logic, "head", 170)
        logic.export(out, [])

    assert obgyn("dataset", "export", out, "--out", tmp_path / "truth") == 0

    assert len({item["patient"] for item in dataset_items(tmp_path / "truth")}) == 10


# Two readers


@pytest.mark.parametrize("is_in_worklist", [False, True])
@pytest.mark.parametrize("computer", [None, "shared"])
def test_an_approval_counts_before_another_readers_nudge(
    slicer, measured, scans, out, is_in_worklist, computer
):
    logic = slicer.start("Ann", computer)
    logic.review.open(out)
    logic.drag("head", 0, (30, 70))
    logic = slicer.start("Ben", computer)
    if is_in_worklist:
        logic.review.open(out)
    else:
        logic.open(measured)
    approve(logic, "head", 151.8)
    logic.export(out)
    slicer.quit()
    set_file_times(out, 1e9)
    set_file_times(only((out / "obgyn-review").glob("ann*")), 2e9)

    assert obgyn("measure", "head", scans, "--out", out) == 0

    assert_approved(row(out, "HC"), 151.8, "Ben")


@pytest.fixture(params=["ann", "ben"])
def disputed(request, slicer, measured, out):
    """Ann has approved and Ben has rejected. Either's files are the newer."""
    approve_in_worklist(slicer, "Ann", out, 151.8)
    logic = slicer.start("Ben")
    logic.review.open(out)
    logic.review.reject()
    slicer.quit()
    set_file_times(out, 1e9)
    set_file_times(only((out / "obgyn-review").glob(f"{request.param}*")), 2e9)


@pytest.mark.usefixtures("disputed")
def test_readers_who_disagree_are_shown_in_the_table(scans, out):
    obgyn("measure", "head", scans, "--out", out)

    rows = table(out)
    assert {each["status"] for each in rows} == {"disputed"}
    assert {each["value"] for each in rows} == {""}
    assert "Ann" in rows[0]["note"]
    assert "Ben" in rows[0]["note"]
    assert {"approved", "rejected"} <= {case["state"] for case in case_files(out)}


@pytest.mark.usefixtures("disputed")
def test_readers_who_disagree_are_shown_in_the_reports(out, tmp_path):
    reports = tmp_path / "reports"

    obgyn("report", out, "--out", reports)

    assert "disagree" in pdf_text(only(reports.glob("*.pdf")))
    assert "disagree" in examination_rows(reports)["source"]["note"]
    assert "approved" not in [each["status"] for each in examination_rows(reports).values()]
    assert not any(report.is_verified for report in structured_reports(reports))


@pytest.mark.usefixtures("disputed")
def test_readers_who_disagree_are_counted_in_the_worklists_summary(slicer, open_panel, out):
    slicer.start("Ann")
    slicer.quit()
    panel = open_panel("GestationalBiometry")
    panel.logic.set_reader("Ann")

    panel.logic.review.open(out)

    panel.idle()
    assert "disagree" in panel["worklistCounts"].text()
    assert_shows_approved(panel.logic, "HC", 151.8)


def test_readers_who_disagree_on_the_twin_have_one_row_that_says_so(slicer, measured, scans, out):
    approve_in_worklist(slicer, "Ann", out, 151.8)
    logic = slicer.start("Ben")
    logic.review.open(out)
    logic.set_fetus("B")
    approve(logic, "head", 160)
    slicer.quit()

    obgyn("measure", "head", scans, "--out", out)

    note = row(out, "HC")["note"]
    assert "Ann approved 151.8 mm for fetus A; Ben approved 160.0 mm for fetus B" in note


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_export_doesnt_replace_an_approval_that_its_reader_never_saw(
    slicer, measured, scans, out, tmp_path, is_edited
):
    # Ben opened the case before Ann's export, which the copy stands for.
    as_ben_opened_it = shutil.copy(measured, tmp_path)
    logic = slicer.start("Ann")
    logic.open(measured)
    approve(logic, "head", 151.8)
    logic.export(out)
    logic = slicer.start("Ben")
    logic.open(as_ben_opened_it)
    if is_edited:
        draw(logic, "head", 190)

    with suppress(ObGynError):  # He may be asked.
        logic.export(out)

    assert json.loads(measured.read_text())["state"] == "approved"
    assert_approved(row(out, "HC"), 151.8, "Ann")
    assert obgyn("measure", "head", scans, "--out", out) == 0
    assert_approved(row(out, "HC"), 151.8, "Ann")


@pytest.mark.parametrize("is_in_worklist", [False, True])
def test_an_edit_takes_back_an_approval_that_was_exported_over_anothers(
    slicer, measured, scan, scans, out, is_in_worklist
):
    logic = slicer.start("Ann")
    logic.open(scan)
    approve(logic, "head", 151.8)
    logic.export(out)
    logic = slicer.start("Ben")
    if is_in_worklist:
        logic.review.open(out)
    else:
        logic.open(scan)
    approve(logic, "head", 160)
    logic.export(out, overwrite=True)

    draw(logic, "head", 170)

    if not is_in_worklist:
        logic.export(out)
    assert obgyn("measure", "head", scans, "--out", out) == 0
    assert row(out, "HC")["status"] == "corrected"
    assert float(row(out, "HC")["value"]) == pytest.approx(170, abs=0.002)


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


# Worklists


def test_a_case_approved_in_the_first_release_is_approved_in_a_worklist(slicer, tmp_path):
    folder = tmp_path / "samples" / "head"
    obgyn("samples", "--out", folder.parent)
    (folder / "simulated-large-head.dcm").unlink()
    case = json.loads((STORED.with_name("0.1.0") / "head.case.json").read_text())
    case["state"] = "approved"  # That release kept no reader and no date.
    case["shapes"]["0"]["head"]["points"] = [[200, 300], [600, 300], [400, 500], [400, 100]]
    (folder / "simulated-head.head.case.json").write_text(json.dumps(case))
    logic = slicer.start("Ann")

    logic.review.open(folder)

    assert len(logic.review.worklist.entries) == 1
    assert_shows_approved(logic, "HC", 400 * 0.16 * np.pi)


def test_a_case_exported_from_another_copy_of_a_folders_scan_is_listed_once(
    slicer, scan, scans, tmp_path
):
    logic = slicer.start("Ann")
    logic.open(shutil.copy(scan, tmp_path / "copy.dcm"))
    approve(logic, "head", 151.8)
    logic.export(scans)
    logic = slicer.start("Ann", "another")

    logic.review.open(scans)
    logic.review.summary()

    assert [entry.file for entry in logic.review.worklist.entries] == [str(scan)]
    assert_shows_approved(logic, "HC", 151.8)


def test_a_femur_approved_during_a_head_worklist_is_written_to_its_folder(
    slicer, scan, scans, tmp_path
):
    write_scan(scans / "b.dcm", 1, "P-2")
    logic = slicer.start("Ann")
    logic.review.open(scans)

    approve(logic, "femur", 32)

    assert "approved" in [case["state"] for case in case_files(scans) if case["task"] == "femur"]
    logic.review.next()
    slicer.quit()
    assert obgyn("report", scans, "--out", tmp_path / "reports", "--export", "csv") == 0
    femurs = []
    for rows in examination_tables(tmp_path / "reports"):
        femurs += [each for each in rows if each["name"] == "FL"]
    assert_approved(only(femurs), 32)
