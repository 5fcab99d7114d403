import numpy as np
import pytest
import slicer
import vtk
from PyQt5 import QtWidgets
from scipy.spatial.transform import Rotation

from helpers import row
from obgyn.errors import ObGynError
from obgyn.phantoms.mr_dicom import mr_datasets, write_series
from obgyn.tasks.uterus.phantom import Pelvis
from pelvises import UTERUS, both_series, loose_box, write_study

PELVIS = Pelvis(flexion_deg=45, yaw_deg=6, seed=2)
RAS = np.array([-1, -1, 1])


def click_the_points(panel):
    """On the true places in the world, so every conversion on the way is tested."""
    desktop, logic = panel.desktop, panel.logic
    panel.view.node.JumpSliceByOffsetting(*PELVIS.points[1] * RAS)
    panel.press("guide")
    for point in (*PELVIS.points, *PELVIS.rulers["thickness"]):
        panel.view.click(point * RAS)
        panel.idle()
    for point in PELVIS.rulers["width"] if logic.axial else ():
        desktop.views["Yellow"].click(point * RAS)
        panel.idle()


def sizes(panel):
    return {name: panel.logic.values()[name] for name in PELVIS.truth}


@pytest.fixture
def panel(open_panel, tmp_path):
    write_study(tmp_path / "study", PELVIS, "dicom")
    panel = open_panel("UterusKeypoints")
    panel.desktop.chosen_path = tmp_path / "study"
    panel.press("open")
    return panel


def test_guided_clicks_dragging_undo_and_the_sentence(panel):
    click_the_points(panel)
    assert sizes(panel) == pytest.approx(PELVIS.truth, abs=0.6)
    panel.press("showMeasured")
    before = sizes(panel)
    panel.drag("length", 0, (-4, 0))
    after = sizes(panel)
    assert after["length"] > before["length"] + 3
    assert after["length_3pt"] > before["length_3pt"] + 3
    starts = set()
    for name in ("fundus", "length", "body"):
        starts.add(panel.markup(name).GetNthControlPointPosition(0))
    assert len(starts) == 1
    end = np.array(
        panel.logic.session.workspace.partner_markups.nodes[
            "width"
        ].GetNthControlPointPositionWorld(1)
    )
    panel.desktop.views["Yellow"].drag(end, end - (5, 0, 0))
    assert sizes(panel)["width"] == pytest.approx(before["width"] + 5, abs=0.6)
    panel.press("undo")
    panel.press("undo")
    panel.press("approve")
    panel.press("copySentence")
    assert sizes(panel) == before
    assert QtWidgets.QApplication.clipboard().text() == panel.text("sentence")
    assert "anteflexed by 4" in panel.text("sentence")
    assert "approved" not in panel.text("sentence")


def test_the_scene_and_the_exported_case_come_back_with_both_series(panel, reopen_scene, tmp_path):
    click_the_points(panel)
    panel.press("approve")
    results = panel.results()
    panel.logic.export(tmp_path / "out")
    assert row(tmp_path / "out", "volume")["status"] == "approved"
    reopen_scene()
    assert panel.results() == results
    assert panel.logic.axial.GetName() == "axial"
    assert panel.logic.session.workspace.partner_markups.nodes["width"].GetDisplayVisibility()
    slicer.mrmlScene.Clear()
    panel.logic.open(tmp_path / "out" / "sagittal.uterus.case.json")
    assert panel.results() == results
    assert panel.logic.axial.GetName() == "axial"
    slicer.mrmlScene.RemoveNode(panel.logic.axial)
    assert panel.results() == results
    panel.logic.export(tmp_path / "out")


def test_a_box_with_the_mouse_gives_all_four_and_moving_it_measures_again(with_assist, panel):
    hint = loose_box(panel.logic.session.opened.scan_for(panel.logic.case), PELVIS)
    panel.logic.go_to(hint.frame)
    panel.press("measure")
    panel.click(hint.box[:2], hint.box[2:])
    assert sizes(panel) == pytest.approx(PELVIS.truth, abs=4)
    first = panel.logic.case.proposal
    panel.drag("box", 0, (2, 2))
    assert panel.logic.case.proposal != first
    assert sizes(panel) == pytest.approx(PELVIS.truth, abs=4)
    panel.press("swapEnds")
    assert sizes(panel)["thickness"] is None
    assert sizes(panel)["width"] is None


def test_volumes_that_slicer_loaded_and_turned_together_under_a_transform(open_panel, tmp_path):
    study = write_study(tmp_path, PELVIS, "nii.gz")
    nodes = [
        slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.name)
        for path in study[:2]
    ]
    panel = open_panel("UterusKeypoints")
    panel.logic.select(nodes[0])
    assert panel.logic.axial is None
    assert panel.logic.case.source.digest == UTERUS.inputs.open(study).source.digest
    panel["axial"].activate(nodes[1])
    click_the_points(panel)
    assert sizes(panel) == pytest.approx(PELVIS.truth, abs=0.6)
    matrix, transform = np.eye(4), slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    matrix[:3, :3], matrix[:3, 3] = (
        Rotation.from_euler("x", 12, degrees=True).as_matrix(),
        (5, 20, -9),
    )
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    before = sizes(panel)
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    panel.logic.show_measured()
    placed = panel.logic.session.opened.as_placed(panel.logic.case).source
    moved = matrix @ [*PELVIS.rulers["width"][0] * RAS, 1]
    assert sizes(panel) == before
    np.testing.assert_allclose(
        placed.partner.placement.from_patient(moved[:3] * RAS),
        panel.logic.case.source.partner.placement.from_patient(PELVIS.rulers["width"][0]),
        atol=1e-3,
    )
    stretch = vtk.vtkMatrix4x4()
    stretch.SetElement(1, 1, 1.2)
    transform.SetMatrixTransformToParent(stretch)
    with pytest.raises(ObGynError, match="stretched"):
        panel.logic.measure(
            loose_box(panel.logic.session.opened.scan_for(panel.logic.case), PELVIS), overwrite=True
        )


def test_a_study_pairs_itself_but_never_with_another_patients_series(open_panel, tmp_path):
    study = write_study(tmp_path, PELVIS, "dicom")
    panel = open_panel("UterusKeypoints")
    stranger = panel.logic.open(
        write_series(tmp_path / "other", mr_datasets(*both_series(PELVIS)[1], "another"))
    )
    sagittal = panel.logic.open(study.path)
    assert panel.logic.axial is None
    panel["axial"].activate(stranger)
    assert "different patients" in panel.text("message")
    assert panel["axial"].currentNode() is None
    axial = panel.logic.open(study.partner)
    assert panel.logic.volume == sagittal
    assert panel.logic.axial == axial


def test_a_worklist_of_studies_with_one_that_is_not_observable(open_panel, tmp_path):
    for name, pelvis in (("a", PELVIS), ("b", Pelvis(seed=3))):
        write_study(tmp_path / "scans" / name, pelvis, "dicom")
    panel = open_panel("UterusKeypoints")
    panel.logic.review.open(tmp_path / "scans")
    click_the_points(panel)
    panel.key("A")
    panel.press("notObservable")
    assert panel.text("sentence").startswith("The uterus is not observable.")
    panel.key("A")
    panel.logic.learning.export_ground_truth(tmp_path / "scans", tmp_path / "set")
    assert "of 2 patients" in panel.text("learningStatus")
    assert len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == 2
