"""The head beyond its ellipse: diameters on the midline, shadows, and other round anatomy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import scan_of, values
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import Ellipse, Ruler, slant
from obgyn.tasks.head.editor import diameters_on_midline
from obgyn.tasks.head.finder import IN_SHADOW, MAYBE_OTHER_PLANE
from obgyn.tasks.registry import TASKS
from obgyn.training import sources

HEAD = TASKS["head"]
MM = 0.16
AXIS_DEG = 12
MIDLINE_DEG = 37


@pytest.fixture(scope="module")
def skewed(head):
    """The case of a head whose brain is turned within the skull."""
    frame, skull = head
    turned = Image.fromarray(frame).rotate(AXIS_DEG - MIDLINE_DEG, center=tuple(skull.centre))
    points = np.dstack(np.indices(frame.shape)[::-1])
    is_brain = np.linalg.norm(points - skull.centre, axis=-1) < 150
    return HEAD.run(scan_of(np.where(is_brain, turned, frame), mm=MM))


def degrees_of(case, name):
    start, end = HEAD.editor.visible(case, 0)[name].array
    return np.degrees(slant(*(end - start)))


def enlarged(case, factor):
    skull = case.shapes[0]["head"]
    return HEAD.editor.edit(case, 0, "head", Ellipse.spanning(skull.centre, *factor * skull.radii))


def test_the_diameters_follow_a_midline_that_leaves_the_long_axis(skewed):
    assert degrees_of(skewed, "OFD") == pytest.approx(MIDLINE_DEG, abs=2)
    assert degrees_of(skewed, "BPD") == pytest.approx(MIDLINE_DEG - 90, abs=2)
    # The chords of an ellipse of 68 by 54 mm, at 25° from its axes.
    assert values(HEAD, skewed)["OFD"] == pytest.approx(64.7, rel=0.02)
    assert values(HEAD, skewed)["BPD"] == pytest.approx(55.9, rel=0.02)


def test_a_midline_on_the_long_axis_adds_no_shape(head):
    assert list(HEAD.run(scan_of(head[0])).shapes[0]) == ["head"]


def test_they_end_on_a_corrected_ellipse(skewed):
    corrected = enlarged(enlarged(skewed, 1.1), 1.1)
    for name in ("HC", "BPD", "OFD"):
        assert values(HEAD, corrected)[name] == pytest.approx(1.21 * values(HEAD, skewed)[name])


def test_a_diameter_that_the_user_moved_stays(skewed):
    own = HEAD.editor.edit(skewed, 0, "BPD", Ruler(((400, 150), (400, 450))))
    assert values(HEAD, enlarged(own, 1.1))["BPD"] == pytest.approx(48)


@pytest.mark.parametrize(
    "other", [Ellipse.from_axes((90, 90), 50, 40, 0), Ellipse.of([(5, 5)] * 4)]
)
def test_they_dont_pass_to_another_ellipse(skewed, other):
    assert list(HEAD.editor.edit(skewed, 0, "head", other).shapes[0]) == ["head"]


def test_they_go_with_the_ellipse(skewed):
    assert not HEAD.editor.edit(skewed, 0, "head", None).shapes


@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(0.5, 2))
def test_they_are_square_and_end_on_the_skull_at_any_pixel_aspect(tilt, midline, aspect):
    pixel = (0.1, 0.1 * aspect)
    skull = Ellipse.from_axes((300, 200), 150, 110, tilt)
    diameters = diameters_on_midline(skull, np.array([np.cos(midline), np.sin(midline)]), pixel)
    ends = np.array([diameters["BPD"].array, diameters["OFD"].array])
    across, along = (ends[:, 1] - ends[:, 0]) * pixel
    assert across @ along == pytest.approx(0, abs=0.01)
    assert skull.distances(ends) == pytest.approx(0, abs=0.01)


def test_a_skull_with_both_sides_in_shadow_asks_for_review(head):
    frame, skull = head
    from_centre_px = np.abs(np.arange(frame.shape[1]) - skull.centre[0])
    light = np.clip((160 - from_centre_px) / 40, 0, 1)
    shadowed = (frame * light + 8 * (1 - light)).astype(np.uint8)
    shadowed[0] = 0
    assert IN_SHADOW in HEAD.run(scan_of(shadowed)).proposal.doubts


def test_a_doubtful_plane_with_an_unclear_outline_is_refused_unless_the_user_clicks(data):
    in_labour = scan_of(sources.grey(next((data / "symphysis").rglob("03750.jpg"))))
    with pytest.raises(Refusal, match="No axial plane"):
        HEAD.run(in_labour)
    assert MAYBE_OTHER_PLANE in HEAD.run(in_labour, Hint(click=(128, 128))).proposal.doubts
