"""What release 0.2.0 stored opens whole in today's modules."""

import shutil
import tempfile
from pathlib import Path

import pytest
import slicer

from obgyn.errors import ObGynError
from released.stored import (
    EXPECTED,
    STORED,
    copy_of_clinic,
    examination,
    exported_case,
    losses,
    measurements,
    only,
    review_of,
)

BIOMETRY = "GestationalBiometry"
OTHER_MODULES = {
    "nuchal": "NuchalTranslucency",
    "pelvic-floor": "PelvicFloorVideo",
    "uterus": "UterusKeypoints",
}


@pytest.fixture
def clinic(tmp_path):
    return copy_of_clinic(tmp_path)


@pytest.fixture
def logic_for(open_panel):
    """Opens the module that has a task."""

    def logic_for(task):
        return open_panel(OTHER_MODULES.get(task, BIOMETRY)).logic

    return logic_for


@pytest.fixture
def export(tmp_path):
    """Exports the case in view to a new folder, and returns that."""

    def export(logic):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        logic.export(folder, ["csv"])
        return folder

    return export


def case_file(clinic, name):
    return only((clinic / "cases" / name).glob("*.case.json"))


def select(logic, expected):
    logic.select(slicer.util.getFirstNodeByClassByName("vtkMRMLVolumeNode", expected["volume"]))
    if expected["task"] not in OTHER_MODULES:
        logic.set_task(expected["task"])


def assert_same_case(folder, expected):
    assert losses(expected["rows"], measurements(folder)) == []
    assert review_of(exported_case(folder)) == expected["review"]


def scan_in(folder):
    return measurements(folder)[0]["file"]


@pytest.mark.parametrize("name", EXPECTED["cases"])
def test_a_case_opens_whole(clinic, logic_for, export, name):
    expected = EXPECTED["cases"][name]
    if earlier := expected.get("opened_after"):
        logic_for(EXPECTED["cases"][earlier]["task"]).open(case_file(clinic, earlier))
    logic = logic_for(expected["task"])

    logic.open(case_file(clinic, name))

    folder = export(logic)
    assert_same_case(folder, expected)
    assert exported_case(folder)["shapes"] == exported_case(STORED / "cases" / name)["shapes"]


def test_a_corrected_case_can_go_back_to_its_proposal(clinic, logic_for, export):
    logic = logic_for("head")
    logic.open(case_file(clinic, "head-corrected"))

    logic.reset()

    stored = exported_case(STORED / "cases" / "head-corrected")
    assert exported_case(export(logic))["shapes"] == stored["proposal"]["shapes"]


def test_a_clips_key_frames_outlast_a_new_segmentation(clinic, logic_for, export):
    logic = logic_for("pelvic-floor")
    logic.open(case_file(clinic, "pelvic-clip"))

    logic.measure(overwrite=True)

    shapes = exported_case(export(logic))["shapes"]
    stored = exported_case(STORED / "cases" / "pelvic-clip")
    assert stored["key_frames"]
    for frame, names in stored["key_frames"].items():
        for name in names:
            assert shapes[frame][name] == stored["shapes"][frame][name]


@pytest.mark.parametrize("name", EXPECTED["scenes"])
def test_a_scene_opens_whole_without_its_source_files(desktop, logic_for, export, name):
    assert slicer.mrmlScene.ReadFromMRB(str(STORED / "scenes" / name))

    for expected in EXPECTED["scenes"][name]:
        logic = logic_for(expected["task"])
        select(logic, expected)
        folder = export(logic)
        assert_same_case(folder, expected)
        if "examination" in expected:
            assert losses(expected["examination"], examination(folder)) == []


def test_an_examinations_sr_opens_whole_beside_its_images(clinic, logic_for, export):
    for scan in (clinic / "scans").glob("twin-*.dcm"):
        shutil.copy(scan, clinic / "examination")
    logic = logic_for("head")

    logic.open(only((clinic / "examination").glob("*.sr.dcm")))

    assert losses(EXPECTED["examination"]["rows"], examination(export(logic))) == []
    for expected in EXPECTED["examination"]["cases"]:
        select(logic, expected)
        assert_same_case(export(logic), expected)


@pytest.mark.parametrize("name", EXPECTED["output"]["reports"])
def test_an_output_folders_sr_opens_whole(clinic, logic_for, export, name):
    expected = EXPECTED["output"]["reports"][name]
    logic = logic_for(expected["task"])

    logic.open(clinic / "output" / name)

    assert_same_case(export(logic), expected)


@pytest.fixture
def open_worklist(clinic, logic_for):
    def open_worklist(reader):
        logic = logic_for("head")
        logic.set_reader(reader)
        logic.review.open(clinic / "worklist")
        return logic

    return open_worklist


@pytest.mark.parametrize("reader", EXPECTED["worklist"])
def test_each_reader_goes_on_with_their_own_work(open_worklist, export, reader):
    expected = EXPECTED["worklist"][reader]
    logic = open_worklist(reader)

    assert scan_in(export(logic)) == expected["resumes_at"]

    for _ in range(expected["position"]):
        logic.review.previous()
    for position, case in enumerate(expected["cases"]):
        if position:
            logic.review.next()
        folder = export(logic)
        assert scan_in(folder) == case["scan"]
        assert_same_case(folder, case)


def test_a_skipped_scan_stays_skipped(open_worklist, export):
    """Reader A stopped at the fourth scan, which was skipped, and has not decided on the fifth."""
    logic = open_worklist("Reader A")
    logic.review.previous()

    logic.review.reject()

    assert scan_in(export(logic)) == "head-5.dcm"


def test_a_blind_reader_stays_blind(open_worklist):
    logic = open_worklist("Reader B")

    with pytest.raises(ObGynError, match="blind"):
        logic.measure(overwrite=True)
