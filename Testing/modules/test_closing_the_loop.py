from dataclasses import replace

import numpy as np
import pytest
import slicer

from helpers import (
    obgyn,
    row,
    small_head,
    table,
    write_clips_that_start_alike,
    write_dicom,
    write_heads,
    write_labelled,
    write_video,
)
from obgyn.datasets.dataset import Dataset
from obgyn.errors import ObGynError
from obgyn.models import library
from obgyn.record.folder import FolderRecord
from obgyn.review import worklist as worklist_module
from obgyn.review.worklist import Worklist
from obgyn.tasks.pelvic_floor.phantom import pelvic_clip
from obgyn.tasks.registry import TASKS


def start(open_panel, folder, name="GestationalBiometry", blind=False):
    panel = open_panel(name)
    panel.desktop.chosen_path = folder
    panel["startBlind"].setChecked(blind)
    panel.press("openWorklist")
    return panel


def test_from_proposal_to_a_new_model_that_the_exports_name(open_panel, tmp_path):
    write_heads(tmp_path / "scans", 6)
    panel = start(open_panel, tmp_path / "scans")
    for _ in range(6):
        ellipse = panel.logic.case.shapes[0]["head"]
        for handle in range(4):
            panel.drag("head", handle, (ellipse.centre - ellipse.array[handle]) * 0.08)
        panel.key("A")
    assert "has finished: 6 approved" in panel.text("worklistCounts")
    panel.desktop.chosen_path = tmp_path / "set"
    panel.press("groundTruth")
    assert "look through the images" in panel.text("learningStatus")
    assert all(item.corrected and item.proposed_by for item in Dataset.open(tmp_path / "set").items)
    (tmp_path / "quick.toml").write_text(
        '[quick]\nbased_on = "fine-tune"\nsteps = 40\nbatch_size = 4\n'
        "learning_rate = 0.002\ncheck_every = 10"
    )
    panel["recipe"].addItem("quick", str(tmp_path / "quick.toml"))
    panel.choose("recipe", str(tmp_path / "quick.toml"))
    panel.press("train")
    assert "not yet in use" in panel.text("learningStatus")
    assert library.chosen("head") == "default"
    panel.press("curves")
    assert panel.logic.learning.plot.chart_node.GetNumberOfPlotSeriesNodes() == 2
    panel.press("useModel")
    before, after = (float(panel["comparison"].item(2, column).text()) for column in (1, 2))
    assert after < 0.6 * before
    assert f"{before:g} → {after:g}" in panel.desktop.questions[-1]

    def measured():
        panel.logic.measure(overwrite=True)
        panel.logic.export(tmp_path / "out")
        return row(tmp_path / "out", "HC")

    panel.logic.open_sample()
    new = measured()
    panel.press("defaultModel")
    old = measured()
    assert new["method"][:16] == "head-quick model"
    assert old["method"][:10] == "head model"
    assert float(new["value"]) < float(old["value"]) - 4
    panel.press("removeModel")
    assert library.installed("head") == []


def test_the_keyboard_autosave_and_resuming_after_a_crash(open_panel, tmp_path):
    write_heads(tmp_path, 5)
    panel = start(open_panel, tmp_path)
    nodes = slicer.mrmlScene.GetNumberOfNodes()
    for key in "AXKNP":
        panel.key(key)
    assert "scan3, waiting" in panel.text("worklistCase")
    assert slicer.mrmlScene.GetNumberOfNodes() == nodes
    panel.drag("head", 0, (-12, 0))
    results = panel.results()
    saved = {path: path.read_bytes() for path in tmp_path.rglob("*scan3*.case.json")}
    panel.desktop.quit()
    panel = open_panel("GestationalBiometry")
    assert all(path.read_bytes() == content for path, content in saved.items())
    panel.press("resume")
    assert panel.results() == results
    assert panel.text("worklistCounts").endswith(
        "1 waiting, 1 begun, 1 approved, 1 rejected, 1 skipped."
    )
    panel.press("leastCertainFirst")
    certainties = [entry.certainty for entry in panel.logic.review.worklist.entries]
    assert certainties == sorted(certainties)
    panel.type("reader", "Second")
    assert panel.text("worklistCounts") == "Second: 5 waiting."
    assert panel.logic.case.state == "proposed"
    panel.press("sample")
    panel.key("A")
    assert "isn't the one in view" in panel.text("message")


def test_blind_labels_have_no_proposal(open_panel, tmp_path):
    write_heads(tmp_path / "scans", 1)
    obgyn("measure", "head", tmp_path / "scans", "--out", tmp_path / "out")
    panel = start(open_panel, tmp_path / "out", blind=True)
    assert panel.results() == {}
    assert not panel["measure"].isEnabled()
    assert panel.logic.session.workspace.markups.nodes == {}
    with pytest.raises(ObGynError, match="blind"):
        panel.logic.measure()
    panel.logic.draw("head", small_head(0)[1].array[:3])
    panel.key("A")
    panel.logic.learning.export_ground_truth(tmp_path / "out", tmp_path / "set")
    assert [item.proposed_by for item in Dataset.open(tmp_path / "set").items] == [""]


def test_a_case_that_cant_be_saved_stays_on_the_screen(open_panel, tmp_path):
    write_heads(tmp_path, 2)
    (tmp_path / "scan2.dcm").write_bytes(b"broken")
    panel = start(open_panel, tmp_path)
    own = panel.logic.review.worklist.own
    own.rename(tmp_path / ".aside")
    own.write_text("A file in the folder's place")
    panel.drag("head", 0, (-12, 0))
    results = panel.results()
    panel.key("N")
    assert "Can't write" in panel.text("message")
    assert panel.results() == results
    own.unlink()
    for key in "NN":
        panel.key(key)
    assert panel.text("message")[:6] == "scan2:"
    assert panel.results() == {}
    panel.press_row("cases", 0)
    panel.idle()
    assert panel.results() == results


@pytest.fixture
def another_computer(desktop, tmp_path_factory, monkeypatch):
    """Only what the folder holds is there."""

    def another_computer():
        desktop.restart()
        monkeypatch.setenv("OBGYN_HOME", str(tmp_path_factory.mktemp("home")))

    return another_computer


def write_study(folder):
    for n in range(2):
        identity = {"StudyInstanceUID": "1.2.3", "PatientID": "P1", "StudyDate": "20260601"}
        write_dicom(folder / f"scan{n}.dcm", small_head(n)[0], mm=(0.3, 0.3), **identity)


def test_dates_and_other_tasks_are_there_next_day_for_their_reader_alone(
    open_panel, another_computer, tmp_path
):
    write_study(tmp_path)
    panel = start(open_panel, tmp_path)
    panel.logic.set_examination(lmp="2026-01-12")
    panel.logic.session.set_task("femur")
    panel.logic.draw("FL", [(100, 100), (210, 100)])
    panel.logic.approve()
    panel.logic.session.set_task("head")
    panel.key("A")
    panel.key("A")
    reader = panel.logic.reader
    another_computer()
    panel = start(open_panel, tmp_path)
    examination = panel.logic.examination()
    assert examination.facts.lmp == "2026-01-12"
    assert sorted(case.task for case in examination.cases) == ["femur", "head", "head"]
    assert {case.reader for case in examination.cases} == {reader}
    assert all(result.approved for result in examination.table())
    panel.logic.set_examination(lmp="2026-01-01")
    assert panel.text("worklistCounts").endswith(": 2 to approve again.")
    panel.logic.set_reader("Second")
    examination = panel.logic.examination()
    assert examination.facts.lmp is None
    assert not any(case.has_user_work for case in examination.cases)


@pytest.mark.parametrize("by_export", [False, True])
def test_writing_the_folders_outputs_shows_a_second_reader_nothing_of_the_first(
    open_panel, tmp_path, by_export
):
    write_study(tmp_path / "scans")
    (tmp_path / "hints.csv").write_text("file,lmp\nscan0.dcm,2026-01-05\nscan1.dcm,2026-01-05\n")
    out = tmp_path / "out"
    measure = [
        "measure",
        "head",
        tmp_path / "scans",
        "--out",
        out,
        "--hints",
        tmp_path / "hints.csv",
    ]
    obgyn(*measure)
    panel = start(open_panel, out)
    proposed = panel.logic.values()
    panel.logic.set_examination(lmp="2026-01-12")
    panel.drag("head", 0, (-12, 0))
    panel.logic.approve()
    if by_export:
        panel.logic.export(out)
    else:
        obgyn(*measure)
    panel.logic.set_reader("Second")
    assert panel.text("worklistCounts") == "Second: 2 waiting."
    assert panel.logic.examination().facts.lmp == "2026-01-05"
    assert panel.logic.values() == proposed
    panel.key("N")
    assert panel.logic.examination().facts.lmp == "2026-01-05"


def test_a_scale_that_reaches_another_task_is_saved_there_too(open_panel, tmp_path):
    write_heads(tmp_path, 1)
    panel = start(open_panel, tmp_path)
    panel.key("A")
    panel.logic.session.set_task("femur")
    panel.logic.draw("FL", [(100, 100), (210, 100)])
    panel.logic.set_scale(0.25)
    assert panel.text("worklistCounts").endswith(": 1 begun.")
    (examination,) = FolderRecord(tmp_path).examinations()
    assert [case.calibration.mm_per_px for case in examination.cases] == [(0.25, 0.25)] * 2
    assert {case.reader for case in examination.cases} == {panel.logic.reader}


def test_her_work_from_outside_the_list_joins_it_and_blind_stays_blind(open_panel, tmp_path):
    write_study(tmp_path / "scans")
    obgyn("measure", "head", tmp_path / "scans", "--out", tmp_path / "out")
    panel = open_panel("GestationalBiometry")
    panel.logic.open(tmp_path / "scans" / "scan0.dcm")
    panel.logic.measure()
    panel.logic.approve()
    panel.logic.review.open(tmp_path / "out", blind=True)
    assert panel.text("worklistCounts").endswith(": 1 waiting, 1 approved.")
    assert panel.logic.case.shapes == {}
    panel.logic.set_reader("Second")
    assert panel.text("worklistCounts") == "Second: 2 waiting."
    assert not any(case.shapes for case in panel.logic.examination().cases)
    panel.logic.session.set_task("femur")
    panel.logic.session.set_task("head")
    assert panel.logic.case.shapes == {}


def test_a_disagreement_is_named_and_then_chosen_for_every_output(open_panel, tmp_path):
    scans = write_heads(tmp_path / "scans", 2)
    out = tmp_path / "out"
    obgyn("measure", "head", *scans, "--out", out)
    panel = start(open_panel, out)
    panel.logic.set_reader("Ann")
    panel.drag("head", 0, (-12, 0))
    approved = panel.logic.values()["HC"]
    for key in "AA":
        panel.key(key)
    panel.logic.set_reader("Ben")
    panel.key("X")
    assert "disagree" not in panel.text("worklistCounts")
    assert panel.logic.review.summary().disputed == ("scan0",)
    panel.desktop.agrees = False
    panel.press("compareReaders")
    assert panel.text("readersValues") == ""
    panel.key("A")
    assert panel.text("worklistCounts").endswith("Readers disagree on scan0.")
    assert panel.text("readersValues") == ""
    panel.press("compareReaders")
    assert f"Ann: HC {approved:.1f} mm" in panel.text("readersValues")
    assert "Ben: rejected" in panel.text("readersValues")
    panel.choose("chosenReader", "Ann")
    panel.press("chooseReader")
    assert "disagree" not in panel.text("worklistCounts")
    panel.press("closeWorklist")
    panel.logic.open(scans[0])
    assert panel.logic.values()["HC"] == approved
    obgyn("measure", "head", *scans, "--out", out)
    assert {each["status"] for each in table(out)} == {"approved"}
    assert float(row(out, "HC", "scan0.dcm")["value"]) == pytest.approx(approved, abs=1e-3)


def test_a_blind_reader_decides_before_she_sees_the_others_values(open_panel, tmp_path):
    write_heads(tmp_path, 1)
    panel = start(open_panel, tmp_path)
    for reader, key in (("Ann", "A"), ("Ben", "X")):
        panel.logic.set_reader(reader)
        panel.key(key)
    panel.logic.set_reader("Cat")
    panel.logic.review.set_blind(True)
    with pytest.raises(ObGynError, match="Decide scan0 first"):
        panel.logic.review.dispute("scan0")


@pytest.mark.parametrize("agrees", [True, False])
def test_work_that_may_be_of_another_clip_is_asked_about(open_panel, desktop, tmp_path, agrees):
    write_clips_that_start_alike(tmp_path)
    panel = open_panel("GestationalBiometry")
    worklist = Worklist(tmp_path, TASKS["head"], panel.logic.reader)
    case = worklist.prepare(worklist.current).case.with_shape(1, "head", small_head(0)[1])
    worklist.save(replace(case, source=replace(case.source, content="")))
    desktop.agrees = agrees
    panel = start(open_panel, tmp_path)
    assert len(desktop.questions) == 1
    assert "a.mp4" in desktop.questions[0]
    assert (panel.logic.case.shapes == case.shapes) is agrees
    panel.key("N")
    assert not panel.logic.case.has_user_work
    assert len(desktop.questions) == 1


def test_a_long_list_finds_renamed_scans_in_the_background(
    open_panel, another_computer, tmp_path, monkeypatch
):
    scans = write_heads(tmp_path, 3)
    panel = start(open_panel, tmp_path)
    panel.key("A")
    another_computer()
    scans[0].rename(tmp_path / "z.dcm")
    monkeypatch.setattr(worklist_module, "_SCANS_CHECKED_AT_ONCE", 0)
    panel = start(open_panel, tmp_path)
    assert panel.text("worklistCounts").endswith(": 2 waiting, 1 approved.")
    assert panel.text("worklistCase").endswith(" of 3: scan1, waiting")
    panel.key("A")
    assert panel.text("worklistCounts").endswith(": 1 waiting, 2 approved.")


def test_clips_come_and_go_whole(open_panel, tmp_path):
    for name, count in (("a", 4), ("b", 5)):
        write_video(tmp_path / f"{name}.mp4", pelvic_clip(count)[0])
    panel = start(open_panel, tmp_path, "PelvicFloorVideo")
    nodes = slicer.mrmlScene.GetNumberOfNodes()
    panel.logic.drag(
        "bladder", 0, tuple(panel.logic.case.drawing(panel.logic.frame)["bladder"].array[0] + 9)
    )
    panel.logic.review.next()
    assert len(panel.logic.case.shapes) == 5
    panel.key("P")
    case = panel.logic.case
    assert slicer.mrmlScene.GetNumberOfNodes() == nodes
    for frame in range(1, 4):  # A correction on Valsalva fades out toward rest.
        assert case.shapes[frame]["bladder"] != case.proposal.shapes[frame]["bladder"]


def test_training_reports_a_broken_dataset_and_can_be_cancelled(open_panel, tmp_path):
    dataset = write_labelled(
        tmp_path / "set", "head", [(small_head(n)[0], {"head": small_head(n)[1]}) for n in range(4)]
    )
    panel = open_panel("GestationalBiometry")
    panel.desktop.chosen_path = dataset.folder
    panel.press("chooseDataset")
    panel.press("train", wait=False)
    process = panel.logic.learning.work.job.process
    panel.press("cancelLearning")
    assert process.poll() is not None
    assert panel.text("learningStatus") == "Cancelled."
    dataset.mask(dataset.items[0]).unlink()
    panel.press("train")
    assert "c0: its mask is missing" in panel.text("learningFailure")
    panel.desktop.chosen_path = library.shipped("sac")
    panel.press("installModel")
    assert "for the task sac" in panel.text("message")


def test_slicer_reads_a_datasets_own_files_where_they_belong(desktop, tmp_path):
    frame, ellipse = small_head(0)
    dataset = write_labelled(tmp_path / "set", "head", [(frame, {"head": ellipse})], (0.3, 0.2))
    obgyn("dataset", "convert", "slicer", dataset.folder)
    stem = str(dataset.folder / "slicer" / "c0")
    volume = slicer.modules.volumes.logic().AddArchetypeVolume(f"{stem}.nrrd", "scan")
    markup = slicer.mrmlScene.GetNodeByID(
        slicer.modules.markups.logic().LoadMarkups(f"{stem}.mrk.json")
    )
    segmentation = slicer.modules.segmentations.logic().LoadSegmentationFromFile(f"{stem}.seg.nrrd")
    np.testing.assert_array_equal(slicer.util.arrayFromVolume(volume)[0], frame)
    np.testing.assert_allclose(
        slicer.util.arrayFromMarkupsControlPoints(markup)[:, :2],
        ellipse.trace() * (-0.3, -0.2),
        atol=1e-4,
    )
    inside = np.argwhere(
        slicer.util.arrayFromSegmentBinaryLabelmap(segmentation, "head", volume)[0]
    )
    np.testing.assert_allclose(inside.mean(axis=0)[::-1], ellipse.centre, atol=0.1)
