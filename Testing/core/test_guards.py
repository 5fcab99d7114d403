"""Rules that one small slip would break: an age, a code, an approval and a reader's work."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest

from clinic import children, everything, quantity
from helpers import obgyn, table, write_dicom, write_heads
from measured import biometry, results, shape_of
from obgyn.batch.exporting import plan_export
from obgyn.batch.outputs import Outputs
from obgyn.errors import WouldOverwrite
from obgyn.exports.examinations import export_examination
from obgyn.review.worklist import Worklist
from obgyn.scans.read import read_scan
from obgyn.study.examination import Examination
from obgyn.tasks.loading import load_case
from obgyn.tasks.registry import TASKS

HEAD = TASKS["head"]
STUDY = {"StudyInstanceUID": "1.2.826.0.1.3680043.8.498.4", "PatientID": "P4"}


def drawn(folder, name, mm):
    """An unapproved case that measures `mm`, on a DICOM file of its own."""
    task, part, shape = shape_of(name, mm)
    frame = np.full((600, 800), 40 + len(list(folder.iterdir())), np.uint8)
    path = write_dicom(folder / f"{name}-{mm}.dcm", frame, mm=(1.0, 1.0), **STUDY)
    return TASKS[task].new_case(read_scan(path)).with_shape(0, part, shape)


def approved(case):
    return replace(case, reader="A. Reader").reviewed("approved")


def scan_of(case):
    return read_scan(case.source.file)


def export(folder, cases, format_name):
    """The examination's one file in a format."""
    out = folder / "out"
    assert not export_examination(Examination(cases), out, [format_name], scan_of)
    (path,) = out.glob("examination-*")
    return path


@pytest.fixture
def scan(tmp_path):
    (path,) = write_heads(tmp_path / "scans", 1)
    return path


@pytest.fixture
def case_path(scan, tmp_path):
    """The proposal that a batch run left in its output folder."""
    assert obgyn("measure", "head", scan, "--out", tmp_path / "out") == 0
    (path,) = (tmp_path / "out").glob("*.case.json")
    return path


def corrected(case):
    x, y = case.shapes[0]["head"].points[0]
    return HEAD.editor.drag(case, 0, "head", 0, (x + 8, y))


def test_hadlocks_combined_age_takes_the_bpd_outer_to_inner():
    found = results(biometry(hc=280, ac=260, fl=56), chart="hadlock")
    assert found["BPD"].value == pytest.approx(89.127, abs=0.001)
    # Outer to inner that is 8.6176 cm, and the equation gives
    # 10.85 + 0.060 × 28 × 5.6 + 0.670 × 8.6176 + 0.168 × 26 weeks.
    assert found["GA_combined"].value == pytest.approx(7 * 30.3998, abs=0.01)


@pytest.mark.parametrize(
    ("name", "sizes_mm", "combined_mm", "code"),
    [("NT", (2, 3), 3, "56851009"), ("FL", (50, 52), 51, "373098007")],
    ids=["maximum", "mean"],
)
def test_the_sr_says_how_repeats_were_combined(tmp_path, name, sizes_mm, combined_mm, code):
    cases = [drawn(tmp_path, name, mm) for mm in sizes_mm]
    report = pydicom.dcmread(export(tmp_path, cases, "sr"))
    (combined,) = (item for item in everything(report, kind="NUM") if children(item, "Derivation"))
    (derivation,) = children(combined, "Derivation")
    assert quantity(combined) == (combined_mm, "mm")
    assert derivation.ConceptCodeSequence[0].CodeValue == code


def test_an_sr_is_preliminary_until_every_image_is_approved(tmp_path):
    head = approved(drawn(tmp_path, "HC", 280))
    femur = drawn(tmp_path, "FL", 56)
    partly = pydicom.dcmread(export(tmp_path, [head, femur], "sr"))
    assert partly.PreliminaryFlag == "PRELIMINARY"
    assert partly.VerificationFlag == "UNVERIFIED"
    wholly = pydicom.dcmread(export(tmp_path, [head, approved(femur)], "sr"))
    assert wholly.PreliminaryFlag == "FINAL"
    assert wholly.VerificationFlag == "VERIFIED"


def test_each_row_of_an_examinations_table_has_its_own_status(tmp_path):
    cases = [approved(drawn(tmp_path, "AC", 260)), drawn(tmp_path, "FL", 56)]
    path = export(tmp_path, cases, "csv")
    statuses = {each["name"]: each["status"] for each in table(path.parent, path.name)}
    assert statuses["AC"] == "approved"
    assert statuses["FL"] == "not approved"
    assert statuses["EFW"] == "not approved"


@pytest.mark.parametrize("state", ["corrected", "approved", "rejected"])
def test_a_scan_that_cant_be_read_again_keeps_the_work_on_it(scan, case_path, state):
    replace(corrected(load_case(case_path)), state=state).save(case_path)
    work = case_path.read_bytes()
    scan.write_bytes(scan.read_bytes()[:-5000])
    obgyn("measure", "head", scan, "--out", case_path.parent)
    assert "error" in [each["status"] for each in table(case_path.parent)]
    assert case_path.read_bytes() == work


@pytest.mark.parametrize("state", ["corrected", "approved", "rejected"])
def test_only_a_proposal_is_withdrawn_from_an_output_folder(case_path, state):
    proposal = load_case(case_path)
    outputs = Outputs(case_path.parent, case_path.name.split(".")[0], "head", ["case"])
    replace(corrected(proposal), state=state).save(case_path)
    outputs.withdraw(scan_of)
    assert load_case(case_path).state == state
    proposal.save(case_path)
    outputs.withdraw(scan_of)
    assert not case_path.exists()


def test_a_case_that_is_a_proposal_again_doesnt_overwrite_its_exported_work(case_path):
    work = approved(corrected(load_case(case_path)))
    work.save(case_path)
    plan = plan_export(case_path.parent, corrected(work), None, ["case"])
    assert case_path.name == f"{plan.stem}.head.case.json"
    with pytest.raises(WouldOverwrite, match="approved work"):
        plan_export(case_path.parent, work.with_proposal(work.proposal), None, ["case"])


def test_exported_work_opens_only_for_the_reader_who_did_it(case_path):
    work = approved(corrected(load_case(case_path)))
    work.save(case_path)
    own = Worklist(case_path.parent, HEAD, "A. Reader")
    assert own.prepare(own.current).case.shapes == work.shapes
    other = Worklist(case_path.parent, HEAD, "B. Reader")
    shown = other.prepare(other.current).case
    assert shown.state == "proposed"
    assert shown.shapes == work.proposal.shapes


@pytest.mark.parametrize("blind", [False, True])
def test_a_worklist_keeps_an_images_fetus_and_examination(case_path, blind):
    replace(load_case(case_path), fetus="B", joined_to="visit").save(case_path)
    worklist = Worklist(case_path.parent, HEAD, "A. Reader")
    worklist.set_blind(blind)
    case = worklist.prepare(worklist.current).case
    assert case.fetus == "B"
    assert case.joined_to == "visit"
