"""The head: finding the skull, refusing other planes, and the values of its ellipse."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from helpers import scan_of
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import Ellipse, Ruler
from obgyn.phantoms.ultrasound import in_fan, speckled
from obgyn.scans.calibration import Calibration, Region
from obgyn.scans.folders import scans_in
from obgyn.scans.read import read_scan
from obgyn.tasks.head.finder import LEAVES_IMAGE, SECOND_HEAD
from obgyn.tasks.head.phantom import head_phantom
from obgyn.tasks.registry import TASKS
from obgyn.training import sources

HEAD = TASKS["head"]
TRUTH = {"HC": 192.3, "BPD": 54, "OFD": 68, "cephalic_index": 79.4}


def sizes(case):
    return {each.name: each.value for each in HEAD.measure(case) if each.name in TRUTH}


def tissue():
    return in_fan(speckled(np.random.default_rng(0), np.full((600, 800), 0.35)))


def proposed(frame):
    try:
        return HEAD.run(scan_of(frame))
    except Refusal:
        return None


@pytest.mark.parametrize(
    ("mm", "size", "degrees"), [((0.16, 0.16), (800, 600), 12), ((0.12, 0.24), (1060, 400), 35)]
)
def test_a_simulated_head_is_measured_in_physical_space(mm, size, degrees):
    frame, _ = head_phantom(degrees=degrees, mm_per_px=mm, size=size)
    assert sizes(HEAD.run(scan_of(frame, mm=mm))) == pytest.approx(TRUTH, rel=0.025)


def test_a_small_picture_in_a_large_screen_gives_the_same_head(head):
    screen = np.zeros((1080, 1920), np.uint8)
    screen[:60] = 80
    screen[400:1000, 1000:1800] = head[0]
    assert sizes(HEAD.run(scan_of(screen, mm=0.16))) == pytest.approx(TRUTH, rel=0.025)


def test_each_head_of_a_split_screen_gets_its_own_scale(head):
    half = np.asarray(Image.fromarray(head[0]).resize((640, 480)))
    both = np.hstack([head[0], np.pad(half, ((0, 120), (0, 0)))])
    regions = (Region((0.16, 0.16), (0, 0, 799, 599)), Region((0.2, 0.2), (800, 0, 1439, 599)))
    scan = scan_of(both).calibrated(Calibration("regions", regions))
    for click in ((400, 300), (1100, 250)):
        case = HEAD.run(scan, Hint(click=click))
        assert case.shapes[0]["head"].centre == pytest.approx(click, abs=40)
        assert sizes(case) == pytest.approx(TRUTH, rel=0.025)
    assert SECOND_HEAD in HEAD.run(scan).proposal.doubts


def test_a_clip_is_measured_on_the_frames_that_show_the_head(head):
    other = tissue()
    frames = [other] * 7 + [head[0]] * 3 + [other] * 5
    assert set(HEAD.run(scan_of(*frames)).shapes) <= {7, 8, 9}


def test_a_clip_is_measured_on_the_frame_that_the_user_names(head):
    clip = scan_of(head[0], head[0], head[0])
    assert list(HEAD.run(clip, Hint(frame=2)).shapes) == [2]


def test_a_skull_that_leaves_the_image_asks_for_review(head):
    assert not HEAD.run(scan_of(head[0])).proposal.doubts
    cut_off = head[0][:, :585]
    assert LEAVES_IMAGE in HEAD.run(scan_of(cut_off)).proposal.doubts


@pytest.mark.parametrize(
    "frame",
    [
        np.zeros((300, 400), np.uint8),
        np.full((300, 400), 255, np.uint8),
        tissue(),
        np.random.default_rng(0).integers(0, 255, (300, 400), np.uint8),
    ],
)
def test_a_picture_of_no_head_is_refused(frame):
    assert proposed(frame) is None


def test_own_calipers_replace_the_ellipses_axis(head):
    scan = scan_of(head[0], mm=0.16)
    case = HEAD.new_case(scan).with_shape(0, "head", head[1])
    assert sizes(case) == pytest.approx(TRUTH, abs=0.05)
    case = case.with_shape(0, "BPD", Ruler(((400, 100), (400, 400))))
    expected = TRUTH | {"BPD": 48, "cephalic_index": 70.6}
    assert sizes(case) == pytest.approx(expected, abs=0.05)


def test_no_number_comes_from_a_collapsed_shape_and_an_absurd_one_is_questioned(head):
    scan = scan_of(head[0], mm=0.16)
    case = HEAD.new_case(scan)
    collapsed = case.with_shape(0, "head", Ellipse.of([(5, 5)] * 4))
    assert set(sizes(collapsed).values()) == {None}
    wrong = replace(case, calibration=Calibration().typed(1.0)).with_shape(0, "head", head[1])
    assert "Check the scale" in HEAD.measure(wrong)[0].note


def test_real_heads_stay_as_accurate_as_documented(data):
    errors_mm = []
    for labelled in sources.hc18(data, "val"):
        case = HEAD.run(scan_of(sources.grey(labelled.path), mm=labelled.spacing_mm))
        errors_mm.append(sizes(case)["HC"] - labelled.hc_mm)
    assert np.abs(errors_mm).mean() < 1.85


def share_accepted(paths):
    return np.mean([proposed(sources.grey(path)) is not None for path in paths])


def test_real_planes_are_told_apart(data):
    assert share_accepted(sources.fetal_planes(data, "val", "head")) > 0.97
    assert share_accepted(sources.fetal_planes(data, "val", "abdomen", "femur", "thorax")) < 0.03


@pytest.mark.parametrize("task", ["head", "nuchal", "pelvic-floor"])
def test_no_real_file_of_other_anatomy_is_measured(data, task):
    for path in scans_in(data / "dicom"):
        with pytest.raises(Refusal):
            TASKS[task].run(read_scan(path))
