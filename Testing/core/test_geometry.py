"""Shapes, fits, views and masks, against exact geometry."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ellipe

from obgyn.geometry.contours import contours, fit_ellipse
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import SQUARE, Ellipse, Outline, Rectangle, Ruler
from obgyn.geometry.views import View

points = st.tuples(st.floats(0, 800), st.floats(0, 600))
pixels = st.tuples(st.floats(0.05, 0.5), st.floats(0.05, 0.5))
angles = st.floats(-math.pi, math.pi)
axes = st.tuples(st.floats(20, 60), st.floats(0.5, 0.97)).map(
    lambda pair: (pair[0], pair[0] * pair[1])
)


def in_pixels(centre, semi_axes, angle, pixel):
    return Ellipse.of(
        Ellipse.from_axes(np.multiply(centre, pixel), *semi_axes, angle).array / pixel
    )


def test_ramanujan_check_value():
    ellipse = Ellipse.from_axes((0, 0), 30, 24, 0)
    assert ellipse.circumference(SQUARE) == pytest.approx(170.170, abs=5e-4)


@given(points, axes, angles, pixels)
def test_circumference_is_the_exact_integral_at_any_angle_and_aspect(
    centre, semi_axes, angle, pixel
):
    a, b = semi_axes
    ellipse = in_pixels(centre, semi_axes, angle, pixel)
    assert ellipse.circumference(pixel) == pytest.approx(4 * a * ellipe(1 - (b / a) ** 2))


@given(points, axes, angles, pixels)
def test_aligning_keeps_the_curve_and_finds_its_physical_axes(centre, semi_axes, angle, pixel):
    ellipse = Ellipse.from_axes(centre, *semi_axes, angle)
    aligned = ellipse.aligned(pixel)
    major, minor = aligned.radii * pixel
    assert np.abs(ellipse.distances(aligned.trace())).max() < 1e-6
    assert major @ minor == pytest.approx(0, abs=1e-6)
    a, b = ellipse.semi_axes(pixel)
    assert np.hypot(*major) == pytest.approx(a)
    assert np.hypot(*minor) == pytest.approx(b)


@given(points, axes, angles, pixels, st.integers(0, 3), points)
def test_dragging_an_end_keeps_the_opposite_end_and_the_other_axis(
    centre, semi_axes, angle, pixel, handle, to
):
    before = in_pixels(centre, semi_axes, angle, pixel)
    after = before.dragged(handle, to, pixel)
    dragged, other = (after.radii * pixel)[[handle // 2, 1 - handle // 2]]
    assert after.points[handle] == pytest.approx(to, abs=1e-6)
    opposite = (1, 0, 3, 2)[handle]
    assert after.points[opposite] == pytest.approx(before.points[opposite])
    assert np.hypot(*other) == pytest.approx(semi_axes[1 - handle // 2])
    assert dragged @ other == pytest.approx(0, abs=1e-6)


@given(pixels, st.integers(0, 3), points)
def test_a_dragged_rectangle_stays_a_rectangle(pixel, handle, to):
    before = Rectangle.upright((100, 100, 300, 200))
    after = before.dragged(handle, to, pixel)
    assert after.points[handle - 2] == pytest.approx(before.points[handle - 2])
    box_area = np.ptp(after.array, axis=0).prod()
    assert Outline(after.points).area(SQUARE) == pytest.approx(box_area, abs=1e-6)


@given(points, axes, angles, st.floats(0.6, 1))
def test_a_fit_recovers_an_ellipse_from_part_of_it(centre, semi_axes, angle, share):
    outline = Ellipse.from_axes(centre, *semi_axes, angle).trace()
    arc = outline[: int(len(outline) * share)]
    assert fit_ellipse(arc).semi_axes(SQUARE) == pytest.approx(semi_axes, rel=1e-3)


def test_a_fit_ignores_a_spur_and_refuses_a_line():
    outline = Ellipse.from_axes((0, 0), 50, 40, 0).trace()
    outline[:4] *= 1.3
    assert fit_ellipse(outline).semi_axes(SQUARE) == pytest.approx((50, 40), abs=0.05)
    assert fit_ellipse(np.column_stack([np.arange(20.0), np.zeros(20)])) is None


@given(angles, st.floats(0.7, 5), st.booleans())
def test_a_view_samples_where_it_says_it_does(angle, step, mirrored):
    rows, columns = np.mgrid[:301, :403]
    frame = (250 * np.exp(-((columns - 210.3) ** 2 + (rows - 140.6) ** 2) / 200)).astype(np.uint8)
    view = View.around((200, 150), step, (160, 128), angle).mirrored(mirrored)
    seen = view.sample(frame).astype(float)
    assert np.tensordot(seen, view.grid(), 2) / seen.sum() == pytest.approx((210.3, 140.6), abs=0.1)
    assert view.from_frame(view.to_frame((3, 4))) == pytest.approx((3, 4))


def test_a_coarse_map_gives_a_sub_pixel_contour():
    truth = Ellipse.from_axes((200.3, 150.7), 90, 70, 0.3)
    view = View.fitting((0, 0, 399, 299), (224, 160)).resized((56, 40))
    outline = view.to_frame(contours(-truth.distances(view.grid()))[0])
    assert np.abs(truth.distances(outline)).max() < 0.15


@given(st.tuples(st.floats(-20, 120), st.floats(-20, 100)), axes, angles)
def test_a_mask_holds_the_pixels_whose_centres_are_inside(centre, semi_axes, angle):
    ellipse = Ellipse.from_axes(centre, *semi_axes, angle)
    mask = np.zeros((80, 100), np.uint8)
    fill(mask, ellipse.trace(), 3)
    outside = ellipse.distances(np.dstack(np.meshgrid(np.arange(100), np.arange(80))) + 1e-4)
    assert (mask[outside < -0.05] == 3).all()
    assert not mask[outside > 0.05].any()


@pytest.mark.parametrize("points", [[(0, 0)], [(0, 0), (np.nan, 1)], [(0, 0), (1e9, 1)]])
def test_an_impossible_shape_is_refused(points):
    with pytest.raises(ValueError, match="point"):
        Ruler.of(points)
