"""An output folder over several days and readers: no work is lost, and no foreign file changes."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image

from clinic import assert_valid, pdf_text
from helpers import obgyn, row, small_head, table, write_dicom, write_picture
from obgyn.batch.exporting import plan_export
from obgyn.batch.sending import Objections
from obgyn.errors import ScanError, WouldOverwrite
from obgyn.exports.dicom.pacs import results_in
from obgyn.geometry.shapes import Ellipse, Ruler
from obgyn.record.folder import FolderRecord, examination_stem
from obgyn.scans.inputs import find_inputs
from obgyn.scans.read import read_scan
from obgyn.study.approving import approve, approve_again
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination
from obgyn.tasks.loading import load_case
from obgyn.tasks.registry import TASKS

STUDY = {"StudyInstanceUID": "1.2.826.0.1.3680043.8.498.7", "PatientID": "P7"}
REPORTS = ["csv", "sr", "pdf"]
DATED = Entered().changed("A", ga_days=140)


class Project:
    """A folder of scans of one study, with its output folder beside it."""

    def __init__(self, path):
        self.path = path

    @property
    def out(self):
        return self.path / "out"

    @property
    def scans(self):
        return self.path / "scans"

    def scan(self, name="a", seed=0, **attributes):
        path = self.scans / f"{name}.dcm"
        return write_dicom(path, small_head(seed)[0], mm=(0.3, 0.3), **STUDY | attributes)

    def measure(self, *options, task="head", hints=""):
        if hints:
            (self.path / "hints.csv").write_text(hints)
            options = (*options, "--hints", self.path / "hints.csv")
        return obgyn("measure", task, self.scans, "--out", self.out, *options)

    def case(self, stem="a", task="head"):
        return load_case(self.out / f"{stem}.{task}.case.json")

    def decide(self, reader="A", shift=6, case=None):
        """Correct and approve a case, as in a worklist."""
        record = FolderRecord(self.out)
        case = nudged(case or self.case(), shift, reader)
        case = approve(case, reader, record.index.examination(case.examination_key, None, [case]))
        record.keep(case)
        return case

    def export(self, case, visit=None, formats=("csv",), overwrite=False):
        visit = visit or Examination([case])
        return plan_export(self.out, case, visit, formats, overwrite).run(not_at_hand)

    def files(self, pattern="[!.]*"):
        found = sorted(self.out.glob(pattern))
        return {path.name: path.read_bytes() for path in found if path.is_file()}

    def report(self, ending=".sr.dcm"):
        (path,) = self.out.glob(f"examination-{'?' * 10}{ending}")
        return path


def not_at_hand(case):
    raise ScanError("It isn't loaded.")


def nudged(case, shift, reader):
    point = tuple(case.shapes[0]["head"].array[0] + shift)
    return replace(TASKS["head"].editor.drag(case, 0, "head", 0, point), reader=reader)


def drawn(task, path, reader="A", size=100):
    shapes = {
        "head": ("head", Ellipse.from_axes((200, 160), size, 80, 0)),
        "abdomen": ("abdomen", Ellipse.from_axes((200, 160), size - 20, 76, 0)),
        "femur": ("FL", Ruler(((100, 90), (105 + size, 95)))),
    }
    case = TASKS[task].new_case(read_scan(path))
    return replace(case.with_shape(0, *shapes[task]), reader=reader)


def all_approved(cases, entered=DATED, earlier=()):
    visit = Examination(cases, entered, earlier)
    for case in cases:
        visit = visit.with_case(approve(case, "A", visit))
    return visit


def size_of(case):
    return pytest.approx(TASKS[case.task].measure(case)[0].value, abs=1e-3)


def value(project, name="HC"):
    return float(row(project.out, name)["value"])


def is_verified(path):
    return pydicom.dcmread(path).VerificationFlag == "VERIFIED"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def measured(project):
    project.scan()
    project.measure()
    return project


@pytest.fixture
def visit(project):
    """An approved head, abdomen and femur, exported with their reports."""
    tasks = ("head", "abdomen", "femur")
    visit = all_approved([drawn(task, project.scan(task, n)) for n, task in enumerate(tasks)])
    assert project.export(visit.cases[1], visit, [*REPORTS, "overlay"]) == []
    return visit


# Finding work


@pytest.mark.parametrize("change", ["move", "copy", "rename the scans", "rename the file"])
def test_work_is_found_wherever_its_scan_has_gone(measured, tmp_path, change):
    approved = measured.decide()
    project = measured
    if change == "move":
        project = Project(measured.path.rename(tmp_path / "later"))
    elif change == "copy":
        project = Project(shutil.copytree(measured.path, tmp_path / "later"))
    elif change == "rename the scans":
        (project.scans / "inner").mkdir()
        (project.scans / "a.dcm").rename(project.scans / "inner" / "a.dcm")
    else:
        (project.scans / "a.dcm").rename(project.scans / "b.dcm")
    for _ in range(2):
        assert project.measure() == 0
        assert value(project) == size_of(approved)
        assert row(project.out, "HC")["status"] == "approved"
        assert Path(row(project.out, "HC")["file"]) == next(project.scans.rglob("*.dcm"))
    assert obgyn("report", project.out, "--out", tmp_path / "reports") == 0
    assert "Approved by A" in pdf_text(next((tmp_path / "reports").glob("*.pdf")))


def test_a_case_from_windows_is_listed_once(project):
    case = approve(drawn("head", project.scan()), "A").found_at(r"C:\Scans\a.dcm")
    case.save(project.out / "a.head.case.json")
    project.measure()
    assert row(project.out, "HC")["output"] == "a"
    assert value(project) == size_of(case)


def test_a_decision_counts_before_another_readers_nudge(measured):
    FolderRecord(measured.out).keep(nudged(measured.case(), 20, "A"))
    approved = measured.decide("B")
    measured.measure()
    assert value(measured) == size_of(approved)


def test_readers_who_disagree_are_shown_and_nothing_is_chosen(measured, capsys, tmp_path):
    measured.decide("A")
    FolderRecord(measured.out).keep(replace(measured.case().reviewed("rejected"), reader="B"))
    assert measured.measure() == 0
    disputed = row(measured.out, "HC")
    assert disputed["status"] == "disputed"
    assert disputed["value"] == ""
    assert "B rejected" in disputed["note"]
    assert "1 disputed" in capsys.readouterr().err
    assert list(measured.files("*.jpg")) == ["a.outdated-1.head.overlay.jpg"]
    assert obgyn("report", measured.out, "--out", measured.out) == 0
    assert "A and B disagree" in capsys.readouterr().err
    assert "B rejected" in pdf_text(measured.report(".pdf"))
    assert not is_verified(measured.report())


def test_a_new_proposal_succeeds_the_one_that_it_replaces(measured):
    first = measured.case()
    measured.measure()
    assert first.lineage.revision in measured.case().lineage.ancestors


@pytest.mark.parametrize("work", ["a reader's", "another task's", "only a signed report"])
def test_a_stem_with_any_work_never_goes_to_another_patient(measured, work):
    if work == "another task's":
        measured.export(drawn("femur", measured.scans / "a.dcm"))
    else:
        measured.decide()
    if work == "only a signed report":
        measured.measure("--export", "sr")
        for name in (".obgyn", "obgyn-review"):
            shutil.rmtree(measured.out / name)
        for name in ("a.head.case.json", "measurements.csv"):
            (measured.out / name).unlink()
    before = measured.files("a.*")
    measured.scan(seed=3, PatientID="P8", StudyInstanceUID="1.2.3")
    measured.measure("--export", "csv,case,overlay,sr")
    assert measured.files("a.*") == before
    assert measured.case("a-2").state == "proposed"


def test_a_damaged_readers_case_is_an_error_and_no_proposal_hides_it(measured):
    measured.decide()
    next(measured.out.glob("obgyn-review/*/*.case.json")).write_text("{")
    assert measured.measure() == 1
    assert [each["status"] for each in table(measured.out)] == ["error"]
    assert obgyn("report", measured.out, "--out", measured.path / "reports") == 1


def test_a_scan_that_can_be_read_again_loses_its_error(measured):
    approved = measured.decide()
    content = (measured.scans / "a.dcm").read_bytes()
    (measured.scans / "a.dcm").write_bytes(content[:200])
    assert measured.measure() == 1
    (measured.scans / "a.dcm").write_bytes(content)
    assert measured.measure() == 0
    assert {each["status"] for each in table(measured.out)} == {"approved"}
    assert value(measured) == size_of(approved)


def test_a_date_entered_in_a_worklist_reaches_every_row_and_report(project, visit):
    before = value(project, "FL_z")
    later = visit.entered.changed("A", ga_days=150)
    FolderRecord(project.out).put_entries(visit.key, later, "B")
    obgyn("measure", "head", project.scans / "head.dcm", "--out", project.out)
    assert value(project, "FL_z") < before
    assert row(project.out, "FL_z")["status"] == "needs-review"
    assert not is_verified(project.report())
    assert is_verified(project.report(".outdated-1.sr.dcm"))
    written = json.loads((project.out / "femur.femur.case.json").read_text())
    assert written["results"]["status"] == "needs-review"


# Hints


def test_a_corrected_scale_reaches_every_case_on_the_scan(project):
    scan = project.scan()
    project.measure(hints="file,spacing_mm\na.dcm,0.28\n")
    head = project.decide()
    femur = approve(drawn("femur", scan).with_inputs(head.calibration), "A")
    project.export(femur)
    before = value(project, "FL")
    project.measure(hints="file,spacing_mm\na.dcm,0.28\n")
    assert row(project.out, "HC")["status"] == "approved"
    project.measure(hints="file,spacing_mm\na.dcm,0.14\n")
    assert 2 * value(project) == pytest.approx(TASKS["head"].measure(head)[0].value, abs=0.01)
    assert 2 * value(project, "FL") == pytest.approx(before, abs=0.01)
    assert {each["status"] for each in table(project.out)} == {"corrected"}
    kept = [load_case(path) for path in project.out.glob("obgyn-earlier/*.case.json")]
    assert sorted(case.task for case in kept if case.state == "approved") == ["femur", "head"]


@pytest.mark.parametrize("remembers", [True, False])
def test_an_unchanged_hint_never_undoes_a_readers_setting(project, remembers):
    hints = "file,spacing_mm,ga_days\na.dcm,0.28,140\n"
    project.scan()
    project.measure(hints=hints)
    if not remembers:
        replace(project.case(), hinted={}).save(project.out / "a.head.case.json")
    case = project.case()
    FolderRecord(project.out).put_entries(case.examination_key, DATED.changed("A", ga_days=150))
    approved = project.decide(case=case.with_inputs(case.calibration.typed(0.25)))
    for _ in range(2):
        project.measure(hints=hints)
        assert value(project) == size_of(approved)
        assert row(project.out, "HC_z")["status"] == "approved"


def test_a_corrected_date_takes_back_what_rests_on_it(project):
    project.scan()
    project.measure(hints="file,ga_days\na.dcm,140\n")
    approved = project.decide()
    project.measure("--export", "csv,sr", hints="file,ga_days\na.dcm,140\n")
    before = value(project, "HC_z")
    project.measure(hints="file,ga_days\na.dcm,150\n")
    assert value(project) == size_of(approved)
    assert value(project, "HC_z") < before
    assert row(project.out, "HC_z")["status"] == "needs-review"
    assert not is_verified(project.out / "a.sr.dcm")
    assert is_verified(project.out / "a.outdated-1.sr.dcm")


def test_a_new_case_takes_the_scale_that_another_task_was_given(project):
    scan = write_picture(project.scans / "a.png", small_head(0)[0])
    femur = drawn("femur", scan)
    project.export(femur.with_inputs(femur.calibration.typed(0.3)))
    project.measure("--spacing", "0.2")
    assert project.case().calibration.mm_per_px == (0.3, 0.3)


# The table


def resave(path):
    """As a spreadsheet does, with a column of comments."""
    rows = table(path.parent)
    with path.open("w", encoding="utf-8-sig", newline="") as text:
        writer = csv.DictWriter(text, [*rows[0], "comment"], delimiter=";")
        writer.writeheader()
        for each in rows:
            writer.writerow(each | {"output": int(each["output"]), "comment": "Look again"})
    return path.read_bytes()


@pytest.mark.parametrize("has_own_rows", [True, False])
@pytest.mark.parametrize("formats", ["csv", "csv,case"])
def test_a_table_that_the_user_changed_is_kept(project, capsys, has_own_rows, formats):
    first = project.scan("001")
    project.scan("002", seed=1)
    project.measure("--export", formats)
    before = table(project.out)
    changed = resave(project.out / "measurements.csv")
    if not has_own_rows:
        shutil.rmtree(project.out / ".obgyn")
    assert obgyn("measure", "head", first, "--out", project.out, "--export", formats) == 0
    assert "kept as measurements.changed-1.csv" in capsys.readouterr().err
    assert (project.out / "measurements.changed-1.csv").read_bytes() == changed
    assert table(project.out) == before


def test_a_deleted_table_comes_back_whole(project):
    first = project.scan()
    project.scan("b", seed=1)
    project.measure()
    before = table(project.out)
    (project.out / "measurements.csv").unlink()
    shutil.rmtree(project.out / ".obgyn")
    obgyn("measure", "head", first, "--out", project.out)
    assert table(project.out) == before


# Whose a file is


def test_files_that_we_didnt_write_stay_as_they_are(project):
    scan = project.scan()
    project.out.mkdir()
    (project.out / "a.pdf").write_text("The referral")
    write_picture(project.out / "a.mask.png", np.ones((20, 20), np.uint8))
    foreign = project.files()
    for _ in range(2):
        project.measure("--export", "case,pdf,mask")
    project.export(project.case().reviewed("rejected"))
    assert project.files().items() >= foreign.items()
    assert "a.2.pdf" not in project.files()
    assert "a.outdated-1.pdf" in project.files()
    assert [given.path for given in find_inputs([project.path])] == [scan]


def test_a_mask_that_the_user_has_edited_isnt_overwritten(measured):
    measured.measure("--export", "mask")
    with (measured.out / "a.mask.png").open("ab") as file:
        file.write(b"edited")
    edited = measured.files("a.mask.png")
    for _ in range(2):
        measured.measure("--export", "mask")
    assert measured.files("a.mask.png") == edited
    assert list(measured.files("*.png")) == ["a.head.mask.png", "a.mask.png"]


@pytest.mark.parametrize("has_ledger", [True, False])
def test_a_rejected_femur_leaves_the_heads_files(measured, has_ledger):
    measured.decide()
    measured.measure("--export", "mask,sr,pdf")
    before = measured.files("a.*")
    if not has_ledger:
        shutil.rmtree(measured.out / ".obgyn")
    femur = drawn("femur", measured.scans / "a.dcm")
    measured.export(femur, formats=["mask"])
    measured.export(femur.reviewed("rejected"), formats=["mask"])
    measured.measure()
    assert measured.files().items() >= before.items()
    assert Image.open(measured.out / "a.mask.png").getbbox()


@pytest.mark.parametrize("has_ledger", [True, False])
def test_a_later_signed_report_supersedes_the_earlier_and_both_stay(measured, has_ledger):
    first = measured.decide()
    measured.measure("--export", "sr,pdf")
    signed = measured.files()
    if not has_ledger:
        shutil.rmtree(measured.out / ".obgyn")
    measured.measure("--export", "sr,pdf")
    assert measured.files() == signed
    measured.decide(case=first)
    measured.measure()
    for ending in ("sr.dcm", "pdf"):
        assert measured.files()[f"a.superseded-1.{ending}"] == signed[f"a.{ending}"]
    assert_valid(measured.out / "a.sr.dcm")
    (study,) = pydicom.dcmread(measured.out / "a.sr.dcm").PredecessorDocumentsSequence
    predecessor = study.ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    earlier = pydicom.dcmread(measured.out / "a.superseded-1.sr.dcm")
    assert predecessor.ReferencedSOPInstanceUID == earlier.SOPInstanceUID
    assert results_in([measured.out]) == [measured.out / "a.sr.dcm"]


# Export


def test_an_export_holds_the_whole_examination_and_gives_the_same_report(project, visit):
    assert len(project.files("*.case.json")) == 3
    assert len(project.files("*.jpg")) == 3
    assert project.report(".json").exists()
    assert row(project.out, "FL_z")["status"] == "approved"
    before = project.files()
    assert obgyn("report", project.out, "--out", project.out) == 0
    assert project.files() == before


def test_a_later_export_of_one_image_is_never_poorer(project, visit):
    signed = project.files("examination-*.[ps]*")
    other = drawn("abdomen", project.scan("twin", 4)).with_fetus("B")
    said = project.export(other, formats=REPORTS)
    assert "still holds" in said[0]
    assert project.files().items() >= signed.items()
    assert "HC" in pdf_text(project.report(".draft-1.pdf"))
    assert results_in([project.out]) == [project.report()]
    project.export(approve(other, "A", visit.with_case(other)), formats=REPORTS)
    assert is_verified(project.report())
    assert project.report(".superseded-1.pdf").exists()
    assert project.files("*draft*") == {}


def test_a_signed_report_stays_when_its_cases_are_gone(project, visit):
    signed = project.files("examination-*.[ps]*")
    (project.out / "head.head.case.json").unlink()
    obgyn("report", project.out, "--out", project.out)
    assert project.files().items() >= signed.items()
    assert project.report(".draft-1.pdf").exists()


def test_a_changed_date_leaves_no_stale_row_and_no_verified_report(project, visit):
    before = value(project, "HC_z")
    later = replace(visit, entered=visit.entered.changed("A", ga_days=150))
    project.export(later.cases[2], later)
    assert value(project, "HC_z") < before
    assert not is_verified(project.report())
    renewed = replace(later, cases=approve_again(later, "A"))
    project.export(renewed.cases[2], renewed)
    assert is_verified(project.report())
    assert is_verified(project.report(".outdated-1.sr.dcm"))


def test_another_readers_decision_isnt_replaced_unasked(project, visit):
    edited = nudged(visit.cases[0], 6, "B")
    for case in (edited, visit.cases[1]):
        with pytest.raises(WouldOverwrite):
            project.export(case, visit.with_case(edited))
    project.export(edited, visit.with_case(edited), overwrite=True)
    assert project.case("head").reader == "B"
    (earlier,) = project.out.glob("obgyn-earlier/*.case.json")
    assert load_case(earlier).verdict == visit.cases[0].verdict


def test_overwriting_unrelated_work_asks_only_once(project, visit):
    own = drawn("head", project.scans / "head.dcm", "B", size=110)
    with pytest.raises(WouldOverwrite):
        project.export(own)
    project.export(own, overwrite=True)
    project.export(own)
    assert value(project) == size_of(own)


def test_other_unrelated_work_goes_beside_and_is_disputed(project, visit):
    head = approve(drawn("head", project.scans / "head.dcm", "B", size=110), "B")
    project.export(visit.cases[1], visit.with_case(head))
    assert project.case("head").reader == "A"
    assert row(project.out, "HC")["status"] == "disputed"
    assert not is_verified(project.report())


def test_an_export_carries_the_earlier_crl_that_dates_it(project, tmp_path):
    first = write_dicom(
        tmp_path / "crl.dcm", small_head(1)[0], PatientID="P7", StudyDate="20260101"
    )
    crl = TASKS["crl"].new_case(read_scan(first)).with_shape(0, "CRL", Ruler(((9, 9), (390, 9))))
    earlier = all_approved([crl], Entered())
    head = drawn("head", project.scan(StudyDate="20260220"))
    project.export(replace(TASKS["crl"].new_case(read_scan(first)), shapes=crl.shapes))
    visit = all_approved([head], Entered(), [earlier])
    project.export(visit.cases[0], visit)
    assert row(project.out, "HC_z")["status"] == "approved"
    assert obgyn("report", project.out, "--out", tmp_path / "reports", "--export", "csv") == 0
    assert table(tmp_path / "reports", name_of(visit)) == table(project.out, name_of(visit))


def name_of(visit):
    return f"{examination_stem(visit.key)}.csv"


# Reports and sending


def test_report_says_which_scan_is_missing_and_goes_on(project, visit, capsys, tmp_path):
    other = project.scan("other", 5, PatientID="P8", StudyInstanceUID="1.2.3")
    project.export(drawn("head", other))
    (tmp_path / "archive").mkdir()
    (project.scans / "femur.dcm").rename(tmp_path / "archive" / "IM1")
    reports = tmp_path / "reports"
    assert obgyn("report", project.out, "--out", reports) == 1
    assert "femur.dcm isn't found" in capsys.readouterr().err
    assert len(list(reports.glob("*.pdf"))) == 1
    assert obgyn("report", project.out, "--out", reports, "--scans", tmp_path / "archive") == 0
    assert len(list(reports.glob("*.pdf"))) == 2


@pytest.mark.parametrize("change", ["an edit", "a date", "a dispute", "another image"])
def test_only_the_current_approved_revision_may_be_sent(project, visit, tmp_path, change):
    obgyn("report", project.out, "--out", project.path / "reports")
    project = Project(project.path.rename(tmp_path / "moved"))
    files = [project.report(), project.path / "reports" / project.report().name]
    assert [Objections().to(path) for path in files] == ["", ""]
    record = FolderRecord(project.out)
    if change == "an edit":
        record.keep(nudged(visit.cases[0], 6, "A"))
    elif change == "a date":
        record.put_entries(visit.key, visit.entered.changed("A", ga_days=150), "B")
    elif change == "a dispute":
        record.keep(drawn("head", project.scans / "head.dcm", "B").reviewed("rejected"))
    else:
        record.keep(approve(drawn("femur", project.scan("again", 4)), "A", visit))
    for path in files:
        assert "changed since" in Objections().to(path)


def test_a_report_that_is_approved_again_may_be_sent(measured):
    approved = measured.decide()
    measured.measure("--export", "sr")
    record = FolderRecord(measured.out)
    seen = Entered().changed("A", transvaginal=True, embryo=True, heartbeat=True)
    record.put_entries(approved.examination_key, seen)
    record.keep(approve(approved, "A", record.index.examination(approved.examination_key)))
    measured.measure()
    assert Objections().to(measured.out / "a.sr.dcm") == ""


def test_a_report_whose_cases_are_gone_cant_be_checked(project, visit):
    obgyn("report", project.out, "--out", project.path / "reports")
    shutil.rmtree(project.out)
    assert "can't be checked" in Objections().to(next(project.path.glob("reports/*.dcm")))


def test_each_copy_of_a_scan_keeps_its_own_rows_when_one_has_a_second_task(tmp_path):
    project = Project(tmp_path)
    first = project.scan("a")
    second = Path(shutil.copy(first, project.scans / "b.dcm"))
    project.measure()
    project.export(drawn("femur", second))
    project.export(approve(project.case("a"), "A", Examination([project.case("a")])))

    rows = table(project.out)
    files = {(each["output"], Path(each["file"]).name) for each in rows}
    assert files == {("a", "a.dcm"), ("b", "b.dcm")}
    sizes = [(each["output"], each["name"]) for each in rows if each["name"] in ("HC", "FL")]
    assert sorted(sizes) == [("a", "HC"), ("b", "FL"), ("b", "HC")]
