"""The panel's numbers belong to the picture in view, whatever is done to Slicer around it."""

import numpy as np
import pytest
import slicer

from helpers import write_dicom
from obgyn.tasks.uterus.phantom import Pelvis
from pelvises import write_study
from practice import draw, head_picture, write_scan

BIOMETRY = "GestationalBiometry"
NUCHAL = "NuchalTranslucency"
PELVIC = "PelvicFloorVideo"
UTERUS = "UterusKeypoints"
LAYOUTS = slicer.vtkMRMLLayoutNode
WHOLE_WINDOW = {"Red": (0, 0, 800, 640)}
AXIAL = np.diag([-1.0, 1, 1])


def put(view, volume):
    """Choose a volume in a view's own bar."""
    view.logic.GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
    slicer.app.processEvents()


def background(view):
    return view.logic.GetBackgroundLayer().GetVolumeNode()


def axes(view):
    return slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, :3]


def set_layout(desktop, layout):
    desktop.layout.node.SetViewArrangement(layout)
    slicer.app.processEvents()


def markups_in_sight():
    nodes = slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    return [node for node in nodes if node.GetDisplayVisibility()]


@pytest.fixture
def other(desktop):
    """Another patient's picture, which isn't in view."""
    return slicer.util.addVolumeFromArray(head_picture(2)[None], np.diag([-0.5, -0.5, 1, 1]), "B")


@pytest.fixture
def panel(open_panel, tmp_path):
    """The biometry module, with an HC of 150 mm."""
    panel = open_panel(BIOMETRY)
    panel.logic.open(write_scan(tmp_path / "a.dcm", 1))
    draw(panel.logic, "head", 150)
    panel.idle()
    return panel


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, Pelvis(yaw_deg=6, seed=2), "dicom")
    return folder


# What is in view


def test_another_picture_in_red_alone_is_followed(panel, other):
    set_layout(panel.desktop, LAYOUTS.SlicerLayoutFourUpView)
    put(panel.view, other)
    assert panel.logic.volume is other
    assert not panel.logic.case.shapes


def test_a_hidden_view_that_keeps_the_picture_counts_for_nothing(panel, other):
    panel.desktop.views["Green"].node.SetOrientation("Axial")
    put(panel.view, other)
    assert panel.logic.volume is other


def test_a_hidden_views_picture_is_followed_once_it_shows(panel, other):
    own = panel.logic.volume
    put(panel.desktop.views["Yellow"], other)
    assert panel.logic.volume is own
    set_layout(panel.desktop, LAYOUTS.SlicerLayoutOneUpYellowSliceView)
    assert panel.logic.volume is other


def test_a_foreground_that_covers_the_picture_is_followed(panel, other):
    own = panel.logic.volume
    slicer.util.setSliceViewerLayers(foreground=other, foregroundOpacity=0.3)
    panel.idle()
    assert panel.logic.volume is own
    slicer.util.setSliceViewerLayers(foregroundOpacity=1)
    panel.idle()
    assert panel.logic.volume is other


def test_two_pictures_can_be_compared_and_each_has_only_its_own_shapes(panel, other):
    own = panel.logic.volume
    yellow = panel.desktop.views["Yellow"]
    set_layout(panel.desktop, LAYOUTS.SlicerLayoutSideBySideView)
    yellow.node.SetOrientation("Axial")
    put(yellow, other)
    yellow.logic.FitSliceToBackground()
    assert panel.logic.volume is own
    assert panel.markup("head").GetDisplayNode().GetViewNodeIDs() == (panel.view.node.GetID(),)
    panel.logic.select(other)
    assert background(panel.view) is own
    assert list(panel.desktop.layout.boxes) == ["Red", "Yellow"]


def test_selecting_no_image_lasts_while_the_view_is_moved(panel):
    panel.logic.select(None)
    panel.view.node.SetFieldOfView(50, 40, 1)
    panel.idle()
    assert panel.logic.volume is None


# The layout


def test_an_ultrasound_gets_the_window(panel):
    assert panel.desktop.layout.boxes == WHOLE_WINDOW
    assert panel.view.node.GetFieldOfView()[0] == pytest.approx(100, rel=0.01)


def test_an_ultrasound_gets_the_window_from_a_maximised_view(panel, other):
    panel.desktop.layout.node.AddMaximizedViewNode(panel.desktop.views["Green"].node)
    panel.logic.select(other)
    assert panel.desktop.layout.boxes == WHOLE_WINDOW


def test_a_plot_shares_the_window_with_its_picture_and_gives_it_back(open_panel, tmp_path):
    panel = open_panel(PELVIC)
    logic = panel.logic
    logic.open(write_dicom(tmp_path / "clip.dcm", head_picture(2), head_picture(3)))
    logic.draw("bladder", [(50, 50), (90, 50), (70, 90)])
    logic.session.settled()
    logic.show_chart()
    assert panel.desktop.layout.boxes == {"Red": (0, 0, 400, 640)}
    plot_view = slicer.mrmlScene.GetSingletonNode("PlotView1", "vtkMRMLPlotViewNode")
    assert plot_view.GetPlotChartNode() is logic.session.plot.chart_node
    logic.select(None)
    assert panel.desktop.layout.boxes == WHOLE_WINDOW


def test_the_users_own_layout_and_zoom_stay_while_she_works(panel):
    set_layout(panel.desktop, LAYOUTS.SlicerLayoutFourUpView)
    panel.view.node.SetFieldOfView(50, 40, 1)
    draw(panel.logic, "femur", 30)
    panel.idle()
    assert len(panel.desktop.layout.boxes) == 3
    assert panel.view.node.GetFieldOfView()[0] == 50


@pytest.mark.parametrize("is_ours", [True, False], ids=["opened", "added"])
def test_an_ultrasound_after_the_uterus_is_upright_and_alone(
    open_panel, other, study, tmp_path, is_ours
):
    open_panel(UTERUS).logic.open(study)
    panel = open_panel(BIOMETRY)
    if is_ours:
        panel.logic.open(write_scan(tmp_path / "a.dcm", 1))
    else:
        slicer.util.setSliceViewerLayers(background=other)
    panel.idle()
    assert background(panel.view) is panel.logic.volume
    assert axes(panel.view) == pytest.approx(AXIAL)
    assert panel.desktop.layout.boxes == WHOLE_WINDOW


def test_the_uterus_gets_both_series_back(open_panel, other, study):
    logic = open_panel(UTERUS).logic
    sagittal = logic.open(study)
    open_panel(BIOMETRY).logic.select(other)
    panel = open_panel(NUCHAL)
    put(panel.view, sagittal)
    open_panel(UTERUS).idle()
    assert logic.volume is sagittal
    assert background(panel.desktop.views["Yellow"]) is logic.axial
    assert list(panel.desktop.layout.boxes) == ["Red", "Yellow"]


# The mouse


def test_a_drag_in_an_edge_on_view_changes_nothing(panel):
    set_layout(panel.desktop, LAYOUTS.SlicerLayoutFourUpView)
    green = panel.desktop.views["Green"]
    handle = np.array(panel.markup("head").GetNthControlPointPositionWorld(0))
    green.node.JumpSliceByOffsetting(*handle)
    case = panel.logic.case
    green.drag(handle, np.add(handle, (8, 0, 0)))
    assert panel.logic.case == case


@pytest.mark.parametrize("above_mm", [0, 20])
def test_clicks_in_an_edge_on_view_measure_nothing(panel, above_mm):
    set_layout(panel.desktop, LAYOUTS.SlicerLayoutFourUpView)
    panel.logic.set_task("femur")
    panel.logic.draw("FL")
    for pixel in ((50, 80), (100, 80)):
        panel.desktop.views["Green"].click(np.add(panel.world(pixel), (0, 0, above_mm)))
    panel.idle()
    assert not panel.logic.case.shapes


def test_clicks_in_a_view_that_has_scrolled_off_the_picture_are_refused(panel):
    panel.logic.set_task("femur")
    panel.logic.draw("FL")
    panel.view.logic.SetSliceOffset(5)
    panel.click((50, 80), (100, 80))
    assert not panel.logic.case.shapes
    assert "aren't on" in str(panel.logic.session.failure)


def test_clicks_are_refused_once_the_view_has_been_turned(panel):
    panel.logic.set_task("femur")
    panel.logic.draw("FL")
    panel.view.node.SetOrientation("Coronal")
    panel.click((50, 80), (100, 80))
    assert not panel.logic.case.shapes


# Modules that aren't in front


def test_only_the_entered_modules_calipers_show_and_take_the_mouse(panel, open_panel):
    case = panel.logic.case
    handle = np.array(panel.markup("head").GetNthControlPointPositionWorld(0))
    open_panel(NUCHAL).view.drag(handle, np.add(handle, (8, 0, 0)))
    assert not markups_in_sight()
    assert panel.logic.case == case
    open_panel(BIOMETRY).drag("head", 0, (-16, 0))
    assert panel.logic.values()["HC"] > 155


def test_the_calipers_leave_with_their_panel(panel, open_panel):
    open_panel(None)
    assert not markups_in_sight()


def test_a_module_without_a_panel_works_from_the_console(desktop, open_panel, tmp_path):
    logic = desktop.register(BIOMETRY).GestationalBiometryLogic()
    try:
        volume = logic.open(write_scan(tmp_path / "a.dcm", 1))
        draw(logic, "femur", 30)
        assert background(desktop.view) is volume
        end = logic.session.workspace.markups.nodes["FL"].GetNthControlPointPositionWorld(1)
        desktop.view.drag(end, np.add(end, (-10, 0, 0)))
        assert logic.values()["FL"] == pytest.approx(40, abs=0.3)
        open_panel(NUCHAL)
        assert not markups_in_sight()
        open_panel(None)
        assert markups_in_sight()
    finally:
        logic.close()


def test_deleting_a_hidden_modules_volume_leaves_the_view(other, panel, open_panel, tmp_path):
    held = panel.logic.volume
    panel.logic.open(write_scan(tmp_path / "c.dcm", 3, patient="P-3"))
    panel.logic.select(held)
    nuchal = open_panel(NUCHAL)
    nuchal.logic.select(other)
    slicer.mrmlScene.RemoveNode(held)
    nuchal.idle()
    assert background(panel.view) is other
    assert nuchal.logic.volume is other
    assert panel.logic.volume is None


def test_deleting_the_image_in_view_selects_no_neighbour(other, panel):
    slicer.mrmlScene.RemoveNode(panel.logic.volume)
    panel.idle()
    assert panel.logic.volume is None


@pytest.mark.parametrize("kind", ["vtkMRMLSequenceNode", "vtkMRMLSequenceBrowserNode"])
def test_deleting_a_clips_sequence_leaves_no_shape_on_another_frame(open_panel, tmp_path, kind):
    """The frame that was in view stays in the scene, as a picture of its own."""
    panel = open_panel(BIOMETRY)
    logic = panel.logic
    volume = logic.open(write_dicom(tmp_path / "clip.dcm", head_picture(2), head_picture(3)))
    draw(logic, "femur", 30)
    logic.go_to(1)
    slicer.mrmlScene.RemoveNode(slicer.mrmlScene.GetFirstNodeByClass(kind))
    panel.idle()
    assert logic.volume is volume
    assert logic.case.source.frames == 1
    assert not logic.case.shapes


def test_deleting_the_sequence_that_leads_a_clip_lets_the_clip_go(panel, tmp_path):
    logic = panel.logic
    clip = write_dicom(tmp_path / "clip.dcm", head_picture(2), head_picture(3))
    logic.open(clip)
    leader = logic.session.opened.image
    logic.open(clip)
    follower = logic.session.opened.image
    slicer.mrmlScene.RemoveNode(follower.browser)
    leader.browser.AddSynchronizedSequenceNode(follower.sequence)
    slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(leader.browser)
    logic.select(leader.browser.GetProxyNode(follower.sequence))
    draw(logic, "femur", 30)
    slicer.mrmlScene.RemoveNode(leader.sequence)
    panel.idle()
    assert logic.session.opened.image.is_whole


def test_cutting_a_frame_from_a_clip_moves_no_shape_to_another(panel, tmp_path):
    logic = panel.logic
    logic.open(write_dicom(tmp_path / "clip.dcm", *map(head_picture, (2, 3, 4))))
    draw(logic, "femur", 30)
    sequence = logic.session.opened.image.sequence
    sequence.RemoveDataNodeAtValue(sequence.GetNthIndexValue(0))
    panel.idle()
    assert logic.case.source.frames == 2
    assert not logic.case.shapes


def test_a_module_that_isnt_in_front_does_no_work_while_a_clip_plays(open_panel, tmp_path):
    hidden = open_panel(BIOMETRY).logic
    hidden.open(write_dicom(tmp_path / "clip.dcm", head_picture(2), head_picture(3)))
    logic = open_panel(PELVIC).logic
    refreshes = []
    hidden.session.changed.connect(lambda: refreshes.append(hidden.frame))
    logic.go_to(1)
    assert refreshes == []


def test_new_pixels_in_a_hidden_modules_volume_leave_the_view(panel, other, open_panel):
    held = panel.logic.volume
    open_panel(NUCHAL).logic.select(other)
    slicer.util.updateVolumeFromArray(held, head_picture(5)[None])
    panel.idle()
    assert background(panel.view) is other


def test_a_scene_reopens_on_the_picture_that_was_in_view(open_panel, study, tmp_path, reopen_scene):
    open_panel(PELVIC)
    open_panel(BIOMETRY).logic.open(write_scan(tmp_path / "a.dcm", 1))
    open_panel(UTERUS).logic.open(study)
    panel = open_panel(PELVIC)
    panel.logic.open(write_dicom(tmp_path / "clip.dcm", head_picture(2), head_picture(3)))
    panel.logic.draw("bladder", [(50, 50), (90, 50), (70, 90)])
    case = panel.logic.session.settled()
    reopen_scene()
    assert panel.logic.case == case
    assert background(panel.view) is panel.logic.volume
    assert panel.desktop.layout.boxes == WHOLE_WINDOW


# Developer mode


@pytest.fixture
def developers_panel(desktop, request):
    desktop.set_developer_mode()
    return request.getfixturevalue("panel")


def test_reload_and_test_asks_before_it_clears_the_scene(developers_panel):
    panel = developers_panel
    volume = panel.logic.volume
    panel.desktop.agrees = False
    panel.press("Reload and Test")
    assert "closes the scene" in panel.desktop.questions[0]
    assert panel.logic.volume is volume
    assert panel.logic.values()["HC"] == pytest.approx(150)


def test_a_reloaded_module_still_follows_the_view(developers_panel, other):
    developers_panel.press("Reload")
    assert markups_in_sight()
    put(developers_panel.view, other)
    assert developers_panel.logic.volume is other


def test_the_self_test_runs_unasked_on_an_empty_scene_from_another_module(desktop, open_panel):
    logic = open_panel(NUCHAL).logic
    open_panel(None)
    slicer.selfTests[NUCHAL]()
    assert logic.case.state == "approved"
    assert not desktop.questions
    assert not markups_in_sight()


# A file that Slicer misreads


def as_the_dicom_module_loads(desktop, path):
    """It reads a picture in colour with this reader, and makes a sequence even of one frame."""
    reader = slicer.vtkITKArchetypeImageSeriesVectorReaderFile()
    reader.SetArchetype(str(path))
    reader.SetSingleFile(True)
    reader.SetOutputScalarTypeToNative()
    reader.SetDesiredCoordinateOrientationToNative()
    reader.Update()
    item = slicer.vtkMRMLVectorVolumeNode()
    item.SetAndObserveImageData(reader.GetOutput())
    item.SetIJKToRASDirections(-1, 0, 0, 0, -1, 0, 0, 0, 1)
    item.SetAttribute("DICOM.instanceUIDs", "1.2.3")
    desktop.dicom_files["1.2.3"] = str(path)
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode")
    sequence.SetDataNodeAtValue(item, "0")
    return sequence


def test_a_palette_still_that_slicer_misreads_is_offered_to_our_reader(open_panel, data):
    panel = open_panel(BIOMETRY)
    logic = panel.logic
    path = data / "dicom" / "OBXXXX1A.dcm"
    logic.select(as_the_dicom_module_loads(panel.desktop, path))
    assert logic.case.calibration.mm_per_px is None
    assert logic.session.opened.misread_file == path
    logic.open(logic.session.opened.misread_file)
    logic.set_task("femur")
    logic.draw("FL", [(459, 290), (498, 301)])
    assert logic.values()["FL"] == pytest.approx(10.6, abs=0.05)
    assert logic.session.opened.misread_file is None
