"""Work is found again after its folder or its scan has moved."""

import json
import shutil
from pathlib import Path

import pytest

from clinic import pdf_text
from helpers import obgyn, row
from practice import (
    REPORTS,
    approve,
    approve_in_worklist,
    assert_approved,
    assert_shows_approved,
    case_files,
    dataset_items,
    structured_reports,
    write_scan,
)
from released.stored import EXPECTED, STORED, only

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
