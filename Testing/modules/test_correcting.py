"""Handles, labels and correction tools, with the real mouse in a real slice view."""

import itertools

import numpy as np
import pytest
import slicer
import vtk
from scipy import ndimage

from helpers import write_dicom
from obgyn.errors import ObGynError
from obgyn.geometry.lines import encloses, feet_on, line_of
from obgyn.geometry.reshaping import Freeform
from obgyn.geometry.shapes import SQUARE, Curve, Outline, Point, Ruler
from obgyn.tasks.pelvic_floor.phantom import pelvic_clip
from obgyn.tasks.registry import TASKS
from obgyn_slicer.scene.screen import Screen
from obgyn_slicer.scene.selection import Selection, Tool

MODULES = {
    "nuchal": "NuchalTranslucency",
    "pelvic-floor": "PelvicFloorVideo",
    "uterus": "UterusKeypoints",
}
BLANK = np.full((480, 640), 60, np.uint8)


def ring(centre, radius, start_deg=0, end_deg=360, count=24):
    angles = np.radians(np.linspace(start_deg, end_deg, count, endpoint=False))
    return centre + np.column_stack([np.cos(angles), np.sin(angles)]) * np.reshape(radius, (-1, 1))


@pytest.fixture
def open_task(open_panel, tmp_path):
    def open_task(task, *frames):
        panel = open_panel(MODULES.get(task, "GestationalBiometry"))
        panel.logic.session.set_task(task)
        panel.logic.open(write_dicom(tmp_path / "scan.dcm", *frames or [BLANK], mm=(0.25, 0.25)))
        return panel

    return open_task


@pytest.fixture
def head(open_task):
    panel = open_task("head")
    panel.logic.draw("head", [(150, 240), (490, 240), (320, 110)])
    return panel


@pytest.fixture
def sac(open_task):
    panel = open_task("sac")
    panel.logic.set_shape("sac", Curve.of(ring((320, 240), 80)))
    return panel


@pytest.fixture(scope="module")
def pelvic_frame():
    return pelvic_clip(2)[0][0]


@pytest.fixture
def pelvis(open_task, pelvic_frame):
    panel = open_task("pelvic-floor", pelvic_frame)
    panel.logic.measure()
    return panel


@pytest.fixture
def organs(open_task):
    """Two round organs side by side."""
    panel = open_task("pelvic-floor")
    panel.logic.set_shape("bladder", Outline.of(ring((200, 240), 80)))
    panel.logic.set_shape("rectum", Outline.of(ring((400, 240), 80)))
    return panel


def overlay(panel):
    return panel.logic.session.overlay


def shown(panel):
    return panel.logic.session.workspace.markups.drawing


def own(panel, name):
    return panel.logic.case.drawing(panel.logic.frame)[name]


def stroke(panel, pixels, each_step=lambda: None):
    points = list(map(panel.world, pixels))
    panel.view.mouse("MouseMove", points[0])
    panel.view.mouse("LeftButtonPress", points[0])
    for point in points[1:]:
        panel.view.mouse("MouseMove", point)
        each_step()
    panel.view.mouse("LeftButtonRelease", points[-1])
    panel.idle()


def written():
    """Each line of text that is on the image."""
    lines = []
    for node in slicer.util.getNodesByClass("vtkMRMLMarkupsNode"):
        if node.GetDisplayVisibility() and node.GetDisplayNode().GetPointLabelsVisibility():
            for index in range(node.GetNumberOfControlPoints()):
                lines += node.GetNthControlPointLabel(index).splitlines()
    return lines


def value_line(panel, name):
    result = next(each for each in panel.logic.summary().measurements if each.name == name)
    return f"{result.quantity.title} {result.text()}"


# Handles


def draw_every_part(panel):
    """Each part that can be drawn by hand, at a place of its own."""
    logic = panel.logic
    centres = itertools.product((130, 320, 510), (100, 240, 380))
    for part in logic.task.parts:
        if part.prompt and part.name != "width":
            clicks = ring(
                next(centres), 50, start_deg=25, end_deg=385, count=part.shape.clicks or 8
            )
            logic.draw(part.name, clicks)
            logic.session.stop_work()


def drag_every_handle(panel, outline_step=1):
    """Each is grabbed by the mouse, follows it, and is one step of undo. Returns their names."""
    logic = panel.logic
    before = logic.case
    drawing = dict(shown(panel))
    landmarks = [shape.array[0] for shape in drawing.values() if isinstance(shape, Point)]
    locked = logic.session.workspace.markups.locked
    names = [name for name in drawing if name not in locked]
    for name in names:
        is_outline = isinstance(drawing[name], Freeform)
        handles = drawing[name].handles()
        for handle in range(0, len(handles), outline_step if is_outline else 1):
            start = handles[handle]
            if is_outline and is_near_a_mark(drawing, start):
                continue
            logic.select_shape(name if is_outline else None)
            stroke(panel, [start, np.add(start, (0, 9))])
            moved = shown(panel)[name].handles()
            if name == "reference line":  # It turns about the symphysis.
                assert moved[handle, 1] > start[1] + 3
            else:
                assert np.hypot(*(moved - start - (0, 9)).T).min() < 1.5, (name, handle)
            if not any(np.allclose(start, landmark) for landmark in landmarks):
                assert overlay(panel).selection == (name, handle)
            logic.undo()
            assert logic.case == before
    return names


def is_near_a_mark(drawing, place):
    """Landmarks and calipers lie on top of the outlines."""
    for shape in drawing.values():
        if not isinstance(shape, Freeform) and np.hypot(*(shape.handles() - place).T).min() < 8:
            return True
    return False


@pytest.mark.parametrize("task", [name for name in TASKS if name != "pelvic-floor"])
def test_every_handle_of_a_task_follows_the_mouse(open_task, task):
    panel = open_task(task)
    draw_every_part(panel)
    assert drag_every_handle(panel)


def test_every_landmark_and_organ_of_a_proposal_follows_the_mouse(pelvis):
    names = drag_every_handle(pelvis, outline_step=11)
    assert {"symphysis", "cervix", "ampulla", "lowest bladder", "reference line"} <= set(names)


def test_a_landmark_is_grabbed_and_not_the_selected_outline_under_it(organs):
    organs.logic.select_shape("bladder")
    bladder = own(organs, "bladder")
    start = shown(organs)["lowest bladder"].array[0]
    stroke(organs, [start, np.add(start, (0, 20))])
    assert own(organs, "bladder") == bladder
    assert own(organs, "lowest bladder").array[0] == pytest.approx(np.add(start, (0, 20)), abs=1.5)


def test_the_point_under_a_landmark_is_grabbed_by_its_line(open_task):
    panel = open_task("pelvic-floor")
    panel.logic.set_shape("bladder", Outline.of([(300, 100), (400, 300), (200, 300)]))
    stroke(panel, [(310, 120), (310, 100)])
    assert own(panel, "bladder").array[0] == pytest.approx((300, 80), abs=1.5)


def test_a_click_selects_an_organ_and_only_its_points_show(organs):
    before = organs.logic.case
    organs.click((400, 240))
    assert overlay(organs).selection == Selection("rectum")
    assert organs.markup("rectum").GetNthControlPointVisibility(0)
    assert not organs.markup("bladder").GetNthControlPointVisibility(0)
    organs.click((600, 450))
    assert overlay(organs).selection is None
    assert organs.logic.case is before


def test_delete_leaves_no_value_without_its_caliper(open_task):
    panel = open_task("femur")
    panel.logic.draw("FL", [(200, 200), (360, 200)])
    panel.click((200, 200))
    for shift in (False, True):
        panel.view.interactor.SetKeyEventInformation(0, shift, chr(127), 1, "Delete")
        panel.view.interactor.InvokeEvent("KeyPressEvent")
        assert panel.markup("FL").GetNumberOfDefinedControlPoints() == 2
    assert panel.logic.values()["FL"] == pytest.approx(40)


def test_delete_over_an_outlines_point_removes_that_point(sac):
    sac.click((400, 240), (400, 240))
    sac.view.interactor.SetKeyEventInformation(0, 0, chr(127), 1, "Delete")
    sac.view.interactor.InvokeEvent("KeyPressEvent")
    assert len(own(sac, "sac").points) == 23


def test_control_click_on_the_selected_outline_adds_a_point(open_task):
    panel = open_task("pelvic-floor")
    panel.logic.set_shape("bladder", Outline.of([(300, 100), (400, 300), (200, 300)]))
    panel.click((350, 200))
    panel.view.interactor.SetControlKey(True)
    for event in ("LeftButtonPressEvent", "LeftButtonReleaseEvent"):
        panel.view.interactor.InvokeEvent(event)
    assert own(panel, "bladder").array[1] == pytest.approx((350, 200), abs=1.5)


def test_markups_are_not_listed_and_come_back_when_removed(head):
    before = written()
    nodes = slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    assert all(node.GetHideFromEditors() for node in nodes)
    slicer.mrmlScene.RemoveNode(nodes[0].GetDisplayNode())
    for node in nodes[1:]:
        slicer.mrmlScene.RemoveNode(node)
    head.idle()
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsNode")) == len(nodes)
    assert sorted(written()) == sorted(before)
    head.drag("head", 1, (20, 0))
    assert own(head, "head").array[1] == pytest.approx((510, 240), abs=1.5)


# Nudging


def test_a_run_of_nudges_is_one_step_of_undo(head):
    logic = head.logic
    drawn = logic.case
    assert not logic.can_nudge
    head.click((490, 240))
    for _ in range(3):
        logic.nudge(1, 0)
    logic.nudge(0, -2)
    nudged = logic.case
    assert own(head, "head").points[1] == pytest.approx((493, 238))
    logic.select_shape("head", 0)
    logic.nudge(1, 0)
    logic.undo()
    assert logic.case == nudged
    logic.nudge(1, 0)
    logic.undo()
    logic.undo()
    assert logic.case == drawn


def test_a_nudge_goes_the_way_of_the_screen_in_a_turned_view(head):
    turn = vtk.vtkTransform()
    turn.SetMatrix(head.view.node.GetSliceToRAS())
    turn.RotateZ(90)
    head.view.node.GetSliceToRAS().DeepCopy(turn.GetMatrix())
    head.view.node.UpdateMatrices()
    screen = Screen.first_of(head.logic.session.workspace.markups.canvas)
    head.logic.select_shape("head", 4)
    head.logic.nudge(5, 0)
    right, down = screen.from_frame(own(head, "head").centre) - screen.from_frame((320, 240))
    assert right > 0
    assert down == pytest.approx(0, abs=1e-6)
    assert np.abs(own(head, "head").centre - (320, 240)) == pytest.approx((0, 5), abs=1e-6)


def test_a_nudge_never_joins_the_step_before_an_approval(head):
    head.logic.select_shape("head", 0)
    head.logic.nudge(1, 0)
    head.logic.approve()
    head.logic.nudge(1, 0)
    assert head.logic.case.state == "corrected"
    head.logic.undo()
    assert head.logic.case.state == "approved"


def test_what_cannot_be_selected_or_nudged_says_why(head):
    head.logic.select_shape("BPD", 0)
    with pytest.raises(ObGynError, match="Click a handle"):
        head.logic.nudge(1, 0)
    with pytest.raises(ObGynError, match="no handle 9"):
        head.logic.select_shape("head", 9)
    with pytest.raises(ObGynError, match="no outline"):
        head.logic.set_tool("redraw")
    with pytest.raises(ObGynError, match="The tools are pull"):
        head.logic.set_tool("lasso")


# Labels


def test_values_stand_on_the_image_and_follow_a_drag(head):
    assert sorted(written()) == ["BPD 65.0 mm", "HC 236.7 mm", "OFD 85.0 mm"]
    steps = []

    def compare():
        assert value_line(head, "HC") in written()
        steps.append(value_line(head, "OFD") in written() and value_line(head, "OFD"))

    stroke(head, [(490, 240), (500, 240), (520, 240)], compare)
    assert len(set(filter(None, steps))) == 2
    assert all(steps)
    head.logic.set_scale(0.2)
    assert "BPD 52.0 mm" in written()
    head.logic.select_shape(None)
    head.logic.reject()
    assert written() == []


def test_labels_are_whole_and_apart_as_rendered_at_any_zoom(pelvis, request):
    """Each label gets a plain ground, and so must show as a patch of its own."""
    assert value_line(pelvis, "cervix_height") in written()
    width_mm, height_mm, depth_mm = pelvis.view.node.GetFieldOfView()
    window = pelvis.view.interactor.GetRenderWindow()
    request.addfinalizer(lambda: window.SetDPI(72))
    for zoom, dpi in ((1, 72), (2, 72), (1.5, 108)):
        window.SetDPI(dpi)
        pelvis.view.node.SetFieldOfView(width_mm * zoom, height_mm * zoom, depth_mm)
        count = 0
        for node in slicer.mrmlScene.GetNodesByName("labels"):
            node.GetDisplayNode().GetTextProperty().SetBackgroundColor(1 / 255, 2 / 255, 1)
            node.GetDisplayNode().GetTextProperty().SetBackgroundOpacity(1)
            node.GetDisplayNode().Modified()
            count += node.GetNumberOfControlPoints() * node.GetDisplayVisibility()
        is_ground = (pelvis.view.picture() == (1, 2, 255)).all(axis=2)
        patches, _ = ndimage.label(is_ground, np.ones((3, 3)))
        widths = [columns.stop - columns.start for _, columns in ndimage.find_objects(patches)]
        assert count >= 6
        assert sum(width > 25 for width in widths) == count


def test_a_guide_ruler_is_shown_locked_until_its_image_is_left(head):
    from obgyn_slicer.scene.overlay import Guide  # It needs the application.

    before = head.logic.case
    overlay(head).set_guides([Guide(Ruler(((40, 100), (40, 300))), "50 mm")])
    stroke(head, [(40, 100), (80, 100)])
    guide = slicer.mrmlScene.GetFirstNodeByName("guide")
    assert guide.GetNthControlPointPositionWorld(0) == pytest.approx(head.world((40, 100)))
    assert "50 mm" in written()
    assert head.logic.case is before
    head.logic.select(None)
    assert slicer.util.getNodesByClass("vtkMRMLMarkupsNode") == []


# Tools for outlines


def test_a_drag_pulls_the_neighbours_along_unless_one_point_is_chosen(sac):
    before = own(sac, "sac").array
    for tool, neighbours_follow in (("pull", True), ("point", False)):
        sac.logic.select_shape("sac")
        sac.logic.set_tool(tool)
        sac.drag("sac", 0, (30, 0))
        shifts = own(sac, "sac").array[:, 0] - before[:, 0]
        assert shifts[0] == pytest.approx(30, abs=1.5)
        assert (shifts[1] > 15) == neighbours_follow
        assert shifts[12] == 0
        sac.logic.undo()
        assert own(sac, "sac").array == pytest.approx(before)


def test_the_console_pulls_and_redraws_a_named_outline(organs):
    organs.logic.pull("bladder", 0, (300, 240))
    assert own(organs, "bladder").points[0] == pytest.approx((300, 240))
    assert own(organs, "bladder").points[1][0] > 285
    organs.logic.redraw(ring((200, 240), 50, count=60), "rectum")
    assert own(organs, "rectum").array.mean(axis=0) == pytest.approx((200, 240), abs=1)


def test_strokes_redraw_the_organs_that_they_follow(organs):
    before = organs.logic.case
    organs.click((200, 240))
    organs.press("redrawTool")
    radii = 80 + 25 * np.sin(np.linspace(0, np.pi, 24))
    stroke(organs, ring((200, 240), radii, 120, 240))
    assert own(organs, "bladder").array[:, 0].min() == pytest.approx(95, abs=2)
    assert own(organs, "rectum") == before.drawing(0)["rectum"]
    stroke(organs, ring((400, 240), radii, -90, 30))  # It starts on a landmark.
    assert own(organs, "rectum").array[:, 0].max() > 490
    assert overlay(organs).selection == Selection("rectum")
    assert "ampulla" not in organs.logic.case.key_frames[0]
    organs.logic.undo()
    organs.logic.undo()
    assert organs.logic.case == before


def test_a_stroke_off_the_outline_changes_nothing_and_says_why(sac):
    before = sac.logic.case
    sac.logic.select_shape("sac")
    sac.logic.set_tool("redraw")
    stroke(sac, [(50, 50), (80, 50), (110, 60)])
    assert sac.logic.case is before
    assert "Start and end the stroke" in str(sac.logic.session.failure)
    assert slicer.mrmlScene.GetFirstNodeByName("stroke") is None
    sac.logic.select_shape(None)
    assert overlay(sac).tool is Tool.PULL


def test_a_stroke_is_dropped_if_the_clip_moves_on_under_it(open_task):
    panel = open_task("pelvic-floor", BLANK, BLANK + 1)
    panel.logic.set_shape("bladder", Outline.of(ring((200, 240), 80)))
    before = panel.logic.session.settled()
    panel.logic.select_shape("bladder")
    panel.logic.set_tool("redraw")
    stroke(panel, ring((200, 240), 50), lambda: panel.logic.go_to(1))
    assert panel.logic.case is before


def test_one_stroke_draws_a_new_outline(open_task):
    panel = open_task("sac")
    panel.logic.draw("sac")
    stroke(panel, ring((320, 240), 60, end_deg=380, count=40))
    assert panel.logic.session.clicks is None
    assert panel.logic.values()["MSD"] == pytest.approx(30, abs=0.6)


def test_while_redrawing_a_missing_organ_takes_a_choice_and_a_stroke(organs):
    organs.click((200, 240))
    organs.press("redrawTool")
    organs.choose("part", "uterus")
    stroke(organs, ring((300, 100), 40, count=40))
    assert own(organs, "uterus").area(SQUARE) == pytest.approx(np.pi * 40**2, rel=0.05)
    assert overlay(organs).tool is Tool.REDRAW


def test_clicks_include_and_exclude_up_to_the_edge(with_assist, open_task):
    rows, columns = np.indices(BLANK.shape)
    is_fluid = np.hypot(columns - 320, rows - 240) < 80
    speckle = np.random.default_rng(0).normal(0, 12, BLANK.shape)
    panel = open_task("sac", (np.where(is_fluid, 30, 150) + speckle).clip(0, 255).astype(np.uint8))
    radii = np.full(24, 80)
    radii[[-1, 0, 1]] = 50
    radii[11:14] = 110
    panel.logic.set_shape("sac", Curve.of(ring((320, 240), radii)))
    before = panel.logic.case
    panel.logic.select_shape("sac")
    panel.press("includeTool")
    assert panel.frame.minimumSizeHint().width() <= 384
    panel.view.click(panel.world((386, 240)))
    panel.logic.set_tool("exclude")
    panel.click((226, 240))
    assert np.hypot(*(own(panel, "sac").array - (320, 240)).T) == pytest.approx(80, abs=5)
    with pytest.raises(ObGynError, match="already inside"):
        panel.logic.include((320, 240))
    with pytest.raises(ObGynError, match="already outside"):
        panel.logic.exclude((20, 20))
    panel.logic.undo()
    assert encloses(own(panel, "sac").trace(), (226, 240))
    assert encloses(own(panel, "sac").trace(), (386, 240))
    panel.logic.undo()
    assert panel.logic.case == before


def test_the_panel_offers_tools_only_for_a_selected_outline(sac):
    assert not sac["pullTool"].isVisible()
    sac.click((320, 200))
    assert sac["pullTool"].isChecked()
    assert not sac["includeTool"].isVisible()
    sac.press("redrawTool")
    sac.press("redrawTool")
    assert sac["redrawTool"].isChecked()
    assert not sac["pullTool"].isChecked()
    assert sac.frame.minimumSizeHint().width() <= 384
    sac.logic.select_shape("sac rectangle")
    assert not sac["pullTool"].isVisible()


def test_clicks_need_the_assist(sac):
    with pytest.raises(ObGynError, match="need the box assist"):
        sac.logic.include((420, 240), "sac")


def paint(panel, name, centre, radius, erase=False):
    """With the Segment Editor's own logic, on what its module would show."""
    editor = slicer.vtkSlicerSegmentEditorLogic()
    editor.SetMRMLScene(slicer.mrmlScene)
    settings = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    editor.SetSegmentEditorNode(settings)
    assert settings.GetSourceVolumeNode() is panel.logic.volume
    settings.SetSelectedSegmentID(name)
    editor.ResetModifierLabelmapToDefault()
    brush = editor.GetModifierLabelmap()
    rows, columns = np.indices(BLANK.shape)
    voxels = vtk.util.numpy_support.vtk_to_numpy(brush.GetPointData().GetScalars())
    voxels[:] = (np.hypot(columns - centre[0], rows - centre[1]) < radius).ravel()
    mode = editor.ModificationModeRemove if erase else editor.ModificationModeAdd
    editor.ModifySegmentByLabelmap(settings.GetSegmentationNode(), name, brush, mode, False, False)
    editor.SetSegmentEditorNode(None)
    editor.SetMRMLScene(None)


def segmentations():
    return slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def test_painting_comes_back_as_one_step_and_leaves_the_other_organs(
    organs, open_panel, monkeypatch
):
    organs.logic.set_shape("uterus", Outline.of(ring((300, 100), 40)))
    before = organs.logic.case
    monkeypatch.setattr(slicer.util, "selectModule", lambda name: open_panel())
    organs.click((200, 240))
    organs.press("paint")
    paint(organs, "bladder", (120, 240), 30)
    paint(organs, "rectum", (480, 240), 30, erase=True)
    open_panel("PelvicFloorVideo").idle()
    assert own(organs, "bladder").array[:, 0].min() == pytest.approx(90, abs=1.5)
    assert feet_on(line_of(own(organs, "bladder")), (280, 240)).distances[0] < 1
    assert not encloses(own(organs, "rectum").array, (460, 240))
    assert own(organs, "uterus") == before.drawing(0)["uterus"]
    assert segmentations() == []
    organs.logic.undo()
    assert organs.logic.case == before


def test_a_round_trip_without_painting_keeps_an_approval(sac):
    sac.logic.approve()
    approved = sac.logic.case
    sac.logic.to_segment_editor("sac")
    sac.logic.from_segment_editor()
    assert sac.logic.case is approved


def test_a_segment_in_pieces_is_refused_and_stays_to_be_mended(sac):
    before = sac.logic.case
    sac.logic.to_segment_editor("sac")
    paint(sac, "sac", (100, 100), 60)
    with pytest.raises(ObGynError, match="has 2 pieces"):
        sac.logic.from_segment_editor()
    assert sac.logic.case is before
    paint(sac, "sac", (100, 100), 60, erase=True)
    paint(sac, "sac", (320, 240), 100)
    sac.press("takePainting")
    assert sac.logic.values()["MSD"] == pytest.approx(50, abs=0.3)


def test_painting_is_not_lost_when_the_image_is_left(organs):
    volume = organs.logic.volume
    organs.logic.to_segment_editor("bladder")
    paint(organs, "bladder", (200, 240), 100)
    organs.logic.select(None)
    organs.logic.select(volume)
    assert own(organs, "bladder").area(SQUARE) == pytest.approx(np.pi * 100**2, rel=0.01)


def test_segments_show_and_count_only_on_their_own_frame(open_task):
    panel = open_task("pelvic-floor", BLANK, BLANK + 1, BLANK + 2)
    panel.logic.go_to(1)
    panel.logic.set_shape("bladder", Outline.of(ring((200, 240), 80)))
    node = panel.logic.to_segment_editor("bladder")
    paint(panel, "bladder", (200, 240), 100)
    panel.logic.go_to(2)
    assert not node.GetDisplayVisibility()
    panel.logic.from_segment_editor()
    assert list(panel.logic.session.settled().key_frames) == [1]
