from types import SimpleNamespace

import numpy as np
import pytest
import slicer
import vtk

from helpers import row, write_dicom, write_picture, write_video
from obgyn.exports.masks import mask
from obgyn.tasks.pelvic_floor.phantom import pelvic_clip


@pytest.fixture(scope="module")
def frames():
    return pelvic_clip(12)[0]


@pytest.fixture
def empty(open_panel):
    return open_panel("PelvicFloorVideo")


@pytest.fixture
def panel(empty, frames, tmp_path):
    empty.logic.open(write_dicom(tmp_path / "push.dcm", *frames, mm=(0.25, 0.25)))
    empty.press("measure")
    return empty


def shown(panel, name):
    return slicer.util.arrayFromMarkupsControlPoints(panel.markup(name))[:, :2] / -0.25


def correct_bladder(panel, frame):
    panel["frame"].setValue(frame)
    panel.drag("bladder", int(shown(panel, "bladder")[:, 0].argmin()), (-25, 0))


def test_one_set_of_curves_follows_the_browser(panel):
    browser = slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")[0]
    # A label's leader line is made when first needed, which depends on where the label last stood.
    for frame in 3 * (0, 5, 11):
        browser.SetSelectedItemNumber(frame)
    count = slicer.mrmlScene.GetNumberOfNodes()
    for frame in (0, 5, 11):
        browser.SetSelectedItemNumber(frame)
        assert shown(panel, "bladder") == pytest.approx(
            panel.logic.case.shapes[frame]["bladder"].array, abs=1e-3
        )
    assert panel.text("position") == "Frame 11, 0.44 s"
    assert slicer.mrmlScene.GetNumberOfNodes() == count
    assert panel.logic.case.state == "proposed"
    assert panel.logic.case.key_frames == {}


def test_a_correction_makes_a_key_frame_and_the_rest_follow(panel):
    proposed = panel.logic.case
    correct_bladder(panel, 4)
    case = panel.logic.case
    assert list(case.key_frames) == [4]
    assert "key frame" in panel.text("position")
    assert (
        case.shapes[5]["bladder"].array[:, 0].min()
        < proposed.shapes[5]["bladder"].array[:, 0].min() - 8
    )
    assert case.shapes[5]["uterus"] == proposed.shapes[5]["uterus"]
    panel.choose("between", "linear")
    assert panel.logic.case.shapes[11]["bladder"].array == pytest.approx(
        case.shapes[4]["bladder"].array, abs=0.01
    )
    panel.press("leastCertain")
    assert panel.logic.frame == min(set(range(12)) - {4}, key=proposed.proposal.certainty.get)
    panel.press("nextKey")
    assert panel.logic.frame == 4
    panel.press("undo")
    panel.press("undo")
    assert panel.logic.case == proposed


def test_quick_edits_all_reach_the_export(panel, tmp_path):
    logic = panel.logic
    logic.go_to(2)
    for organ in ("bladder", "rectum"):
        logic.drag(organ, 0, (300, 200))
    logic.approve()
    logic.export(tmp_path / "out", ["csv"])
    assert all(
        logic.case.shapes[9][organ] != logic.case.proposal.shapes[9][organ]
        for organ in ("bladder", "rectum")
    )
    assert row(tmp_path / "out", "bladder_neck_descent")["status"] == "approved"


def test_an_organ_is_hidden_removed_and_drawn_again(panel):
    panel.press("uterus")
    assert not panel.markup("uterus").GetDisplayVisibility()
    assert panel.logic.case.state == "proposed"
    assert "Cervix height at rest" in panel.results()
    panel.choose("part", "uterus")
    panel.press("remove")
    assert "Cervix height at rest" not in panel.results()
    panel.press("draw")
    panel.click((200, 280), (330, 260), (340, 340), (220, 350))
    panel.view.click(panel.world((220, 350)), "Right")
    panel.idle()
    assert all(len(drawing["uterus"].points) == 4 for drawing in panel.logic.case.shapes.values())
    assert panel.markup("uterus").GetDisplayVisibility()


def test_a_point_can_be_added_to_an_outline(panel):
    panel.markup("bladder").InsertControlPoint(3, panel.world((200, 200)))
    panel.idle()
    assert panel.logic.case.drawing(panel.logic.frame)["bladder"].points[3] == pytest.approx(
        (200, 200)
    )


def test_landmarks_and_phases_can_be_changed(panel):
    panel.press("peak")
    for organ in ("urethra", "bladder"):
        panel.press(organ)
    panel.logic.set_visible(["lowest bladder"], False)
    before = panel.number("Bladder neck descent")
    panel.drag("bladder neck", 0, (0, -100))
    assert panel.number("Bladder neck descent") == pytest.approx(before + 25, abs=0.5)
    assert "descent of 25 mm or more" in panel.text("findings")
    panel["frame"].setValue(3)
    panel.press("peakHere")
    assert panel["peak"].text() == "Valsalva: 3"
    assert panel.number("Bladder neck descent") < 10


def test_the_orientation_is_shown_and_can_be_switched(empty, frames, tmp_path):
    empty.logic.open(write_picture(tmp_path / "a.png", frames[0][::-1]))
    empty.press("measure")
    assert empty["orientation"].currentData() == "probe-bottom-pubis-left"
    assert empty.number("Bladder neck height") > 0
    empty.choose("orientation", "probe-bottom-pubis-right")
    assert empty.logic.case.options.orientation == "probe-bottom-pubis-right"
    assert "looks probe-bottom-pubis-left" in empty.text("alerts")


def test_curves_over_time(panel):
    panel.press("plot0")
    chart = panel.logic.session.plot.chart_node
    table = chart.GetNthPlotSeriesNode(0).GetTableNode()
    times, heights = (slicer.util.arrayFromTableColumn(table, column) for column in "xy")
    assert chart.GetXAxisTitle() == "Time (s)"
    assert times[-1] == pytest.approx(0.44)
    assert heights[panel.logic.case.options.peak_frame] == pytest.approx(
        panel.number("Bladder neck height on Valsalva"), abs=0.05
    )
    heights = heights.copy()
    panel.logic.approve()
    panel.logic.set_scale(0.5)
    assert slicer.util.arrayFromTableColumn(table, "y") == pytest.approx(2 * heights, abs=0.3)
    panel.logic.undo()
    assert slicer.util.arrayFromTableColumn(table, "y") == pytest.approx(heights)


def test_opening_a_clip_leaves_vtks_wrappers_as_they_were(empty, frames, tmp_path):
    before = type(vtk.vtkImageData())
    empty.logic.open(write_dicom(tmp_path / "push.dcm", *frames))
    assert type(vtk.vtkImageData()) is before is not vtk.vtkImageData


def test_the_segmentation_sequence_follows_the_browser(panel):
    panel.press("segmentation")
    (node,) = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    for frame in (0, 11):
        panel.logic.go_to(frame)
        bladder = slicer.util.arrayFromSegmentBinaryLabelmap(node, "bladder", panel.logic.volume)[0]
        assert np.array_equal(bladder > 0, mask(panel.logic.case, frame) == 3)


@pytest.mark.parametrize("module_open", [True, False])
def test_a_reopened_clip_still_follows_its_browser(panel, open_panel, reopen_scene, module_open):
    correct_bladder(panel, 4)
    case = panel.logic.case
    if not module_open:
        panel.desktop.quit()
    reopen_scene()
    panel = panel if module_open else open_panel("PelvicFloorVideo")
    panel["frame"].setValue(9)
    assert panel.logic.case == case
    assert shown(panel, "bladder") == pytest.approx(case.shapes[9]["bladder"].array, abs=1e-3)
    correct_bladder(panel, 9)
    assert list(panel.logic.case.key_frames) == [4, 9]


def test_a_dropped_video_loads_with_its_times(empty, frames, tmp_path):
    errors = []
    parent = SimpleNamespace(
        userMessages=lambda: SimpleNamespace(AddMessage=lambda level, text: errors.append(text))
    )
    reader = empty.desktop.register("ObGynCore").ObGynCoreFileReader(parent)
    path = write_video(tmp_path / "A.MP4", frames[:3], [0, 30, 100])
    assert reader.canLoadFile(str(path))
    assert reader.load({"fileName": str(path)})
    empty.idle()
    assert parent.loadedNodes == [empty.logic.volume.GetID()]
    assert empty.logic.case.source.times_s == pytest.approx((0, 0.03, 0.1))
    path.write_bytes(b"")
    assert not reader.load({"fileName": str(path)})
    assert errors == ["The file is empty."]


def test_a_stack_needs_the_users_word(empty, frames):
    empty.logic.select(
        slicer.util.addVolumeFromArray(np.stack(frames[::4]), np.diag([-1.0, -1, 1, 1]))
    )
    empty.press("measure")
    assert "3D volume" in empty.text("message")
    empty.press("isClip")
    empty.press("measure")
    empty["frame"].setValue(1)
    assert empty.logic.frame == 1
    assert empty.markup("bladder").GetNthControlPointPosition(0)[2] == 1
    assert empty.logic.task.display.charts(empty.logic.case)[0].x_label == "Frame"
    assert empty.logic.to_segmentation().GetSegmentation().GetNumberOfSegments() == 8


def test_confirming_a_frame_makes_it_a_key_frame_and_changes_no_outline(panel):
    proposed = panel.logic.case
    panel.press("confirm")
    case = panel.logic.case
    assert list(case.key_frames) == [proposed.options.peak_frame]
    assert case.shapes[0]["rectum"] == proposed.shapes[0]["rectum"]
    assert case.options.peak_frame == proposed.options.peak_frame
    panel.press("undo")
    assert panel.logic.case.key_frames == {}


def test_a_folder_of_stills_gets_its_frame_rate_in_a_panel_that_fits(empty, frames, tmp_path):
    for index, frame in enumerate(frames[::2]):
        write_picture(tmp_path / "push" / f"f{index}.png", frame)
    empty.logic.open(tmp_path / "push")
    empty.logic.set_scale(0.25)
    empty.press("measure")
    empty.type("frameRate", "fast")
    assert "must be a number" in empty.text("message")
    empty.type("frameRate", "2,5")
    empty.logic.go_to(5)
    assert empty.text("position") == "Frame 5, 2.00 s"
    assert "No real Valsalva clip has been tested." in empty.text("caveat")
    assert empty.frame.heightForWidth(400) <= 700
    assert empty.frame.minimumSizeHint().width() <= 384


def test_the_panel_says_when_the_strain_is_short(panel):
    assert "Under 6 s" in panel.text("strain")


def test_the_cystocele_sample_opens_from_the_panel(panel):
    panel.press("cystocele")
    assert panel.logic.case.source.file.endswith("simulated-cystocele.dcm")
    assert panel.text("strain") == ""
