"""The geometry of pulling, redrawing, picking and labelling."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obgyn.errors import ShapeError
from obgyn.geometry.curves import crosses_itself, untangled
from obgyn.geometry.label_layout import Label, lay_out
from obgyn.geometry.lines import encloses, feet_on, line_of
from obgyn.geometry.reshaping import pulled
from obgyn.geometry.shapes import SQUARE, Curve, Outline, Point, Ruler, signed_area
from obgyn.geometry.strokes import meant_by, redrawn, traced
from obgyn.tasks.picking import Pick, enclosing, pick

seeds = st.integers(0, 10**6)
kinds = st.sampled_from([Outline, Curve])
pixels = st.tuples(st.floats(0.1, 0.4), st.floats(0.1, 0.4))


def arc(start_deg, end_deg, radius=100, centre=(0, 0), count=60):
    angles = np.radians(np.linspace(start_deg, end_deg, count))
    return centre + np.column_stack([np.cos(angles), np.sin(angles)]) * np.reshape(radius, (-1, 1))


def circle(radius=100, centre=(0, 0), kind=Outline):
    return kind.of(arc(0, 360, radius, centre, count=33)[:-1])


def worst_distance(one, other):
    there = feet_on(line_of(other), one.trace()).distances.max()
    return max(there, feet_on(line_of(one), other.trace()).distances.max())


def bulge(start_deg, span_deg, height):
    """A stroke from a circle of radius 100 back to it."""
    return arc(start_deg, start_deg + span_deg, 100 + height * np.sin(np.linspace(0, np.pi, 60)))


@given(kinds, st.integers(0, 31), st.tuples(st.floats(-60, 60), st.floats(-60, 60)), pixels)
def test_a_pull_puts_its_point_under_the_mouse_and_fades_with_distance(kind, handle, by, pixel):
    shape = circle(kind=kind)
    to = shape.array[handle] + by
    moved = pulled(shape, handle, tuple(to), pixel)
    shifts = np.roll(np.hypot(*(moved.array - shape.array).T), -handle)
    assert moved.array[handle] == pytest.approx(to)
    assert (np.diff(shifts[:17]) <= 1e-9).all()
    assert shifts[16] == pytest.approx(0, abs=1e-9)
    assert shifts[1] >= 0.3 * shifts[0]


@given(st.integers(0, 31), pixels)
def test_a_pull_is_the_same_in_the_patient_whatever_the_pixels(handle, pixel):
    in_mm = circle(20)
    to = in_mm.array[handle] * 1.3
    in_pixels = pulled(Outline.of(in_mm.array / pixel), handle, tuple(to / pixel), pixel)
    assert in_pixels.array * pixel == pytest.approx(pulled(in_mm, handle, tuple(to), SQUARE).array)


@given(kinds, st.floats(0, 360), st.floats(50, 290), st.floats(-25, 30), st.booleans(), pixels)
def test_a_stroke_replaces_its_arc_and_no_more(kind, start, span, height, backward, pixel):
    stroke = bulge(start, span, height)
    wanted = Outline.of(np.vstack([stroke, arc(start + span, start + 360)]))
    given_stroke = stroke[::-1] if backward else stroke
    shape = kind.of(circle().array / pixel)
    result = redrawn(shape, given_stroke / pixel, pixel)
    assert type(result) is kind
    assert worst_distance(Outline.of(result.trace() * pixel), wanted) < 6


def test_points_away_from_a_stroke_stay_exactly_where_they_were():
    shape = circle()
    result = redrawn(shape, bulge(-40, 80, 30), SQUARE)
    assert result.array.max(axis=0)[0] == pytest.approx(130, abs=1)
    for point in shape.array[6:27]:
        assert np.abs(result.array - point).max(axis=1).min() < 1e-9


def test_a_cut_right_across_drops_the_smaller_piece_and_leaves_no_tails():
    result = redrawn(circle(), [(60, -120), (60, 120)], SQUARE)
    assert result.array[:, 0].max() == pytest.approx(60)
    assert result.array[:, 0].min() == pytest.approx(-100)
    assert np.hypot(*result.array.T).max() < 102


def test_a_stroke_keeps_what_it_curls_round_and_drops_the_larger_rim():
    curl = np.vstack([[(95, 30)], arc(40, 320, 58, centre=(20, 0)), [(95, -30)]])
    result = redrawn(circle(), curl, SQUARE)
    assert encloses(result.array, (20, 0))
    assert not encloses(result.array, (-70, 0))


def test_a_loop_goes_to_the_organ_that_it_overlaps():
    organs = {"large": circle(), "small": circle(25, (60, -125))}
    loop = arc(0, 360, 50, centre=(60, -50))
    assert meant_by(organs, loop, SQUARE, "small", is_chosen=False) == "large"
    assert meant_by(organs, loop, SQUARE, "small", is_chosen=True) == "small"
    assert meant_by(organs, loop + 900, SQUARE, "small", is_chosen=False) == "small"


@given(kinds, st.floats(0, 360), st.floats(335, 420))
def test_a_loop_replaces_the_whole_outline_even_if_it_overshoots(kind, start, span):
    loop = arc(start, start + span, 40, centre=(300, 0), count=90)
    result = redrawn(circle(kind=kind), loop, SQUARE)
    assert worst_distance(result, circle(40, (300, 0))) < 1.5


@given(seeds)
def test_any_scribble_gives_a_simple_outline_or_is_refused(seed):
    rng = np.random.default_rng(seed)
    scribble = np.vstack([(100, 0), rng.uniform(-150, 150, (rng.integers(1, 9), 2)), (0, 100)])
    try:
        result = redrawn(circle(), scribble, SQUARE)
    except ShapeError:
        return
    assert not crosses_itself(result.array)
    assert result.area(SQUARE) > 0


@given(seeds)
def test_untangling_leaves_no_crossing_and_stays_on_the_line(seed):
    tangle = np.random.default_rng(seed).uniform(0, 100, (12, 2))
    simple = untangled(tangle)
    assert not crosses_itself(simple)
    assert feet_on(line_of(Outline.of(tangle)), simple).distances.max() < 1e-6


def test_untangling_keeps_the_larger_loop():
    bow = np.array([(0.0, -1), (0, 1), (10, -4), (10, 4)])
    assert abs(signed_area(untangled(bow))) == pytest.approx(32)


@pytest.mark.parametrize(
    ("stroke", "said"),
    [
        ([(0, 0), (20, 20)], "Start and end the stroke on the outline"),
        ([(5, 5), (5, 5)], "two or more different points"),
        ([(5, 5), (np.nan, 5)], "two or more different points"),
        ([], "two or more different points"),
        ([(100, 0), (200, 0), (100, 0)], "encloses nothing"),
    ],
)
def test_a_stroke_that_makes_no_outline_is_refused(stroke, said):
    with pytest.raises(ShapeError, match=said):
        redrawn(circle(), stroke, SQUARE)


def test_an_open_stroke_is_closed_when_it_is_the_whole_outline():
    assert traced(Outline, arc(0, 180), SQUARE).area(SQUARE) == pytest.approx(15708, rel=0.02)


def test_a_stroke_finds_its_organ_unless_one_was_just_chosen():
    organs = {"left": circle(), "right": circle(centre=(210, 0)), "far": circle(centre=(0, 500))}
    along_right = arc(160, 200, 101, centre=(210, 0))
    assert meant_by(organs, along_right, SQUARE, "left", is_chosen=False) == "right"
    assert meant_by(organs, along_right, SQUARE, "left", is_chosen=True) == "left"
    assert meant_by(organs, along_right, SQUARE, "far", is_chosen=True) == "right"


@given(st.tuples(st.floats(-150, 150), st.floats(-150, 150)))
def test_a_circle_encloses_what_is_nearer_than_its_radius(point):
    distance = np.hypot(*point)
    if abs(distance - 100) > 1:
        assert encloses(circle().array, point) == (distance < 100)


DRAWING = {
    "left": circle(),
    "right": circle(centre=(204, 0)),
    "line": Ruler(((-300, -100), (300, -100))),
    "landmark": Point(((0, -100),)),
}


@pytest.mark.parametrize("selected", ["", "left", "line"])
def test_a_landmark_wins_over_the_line_and_the_outline_that_it_lies_on(selected):
    assert pick(DRAWING, (3, -100), 10, selected) == Pick("landmark", 0)


def test_where_outlines_touch_the_selected_one_is_dragged():
    assert pick(DRAWING, (103, 0), 10) == Pick("right", 16)
    assert pick(DRAWING, (103, 0), 10, "left") == Pick("left", 0)


def test_a_rulers_line_selects_it_and_empty_space_picks_nothing():
    assert pick(DRAWING, (-200, -97), 10) == Pick("line")
    assert pick(DRAWING, (0, 0), 10) is None
    assert enclosing({**DRAWING, "inner": circle(20)}, (0, 0)) == "inner"
    assert enclosing(DRAWING, (0, 300)) is None


@given(seeds, st.integers(1, 14))
def test_labels_stay_in_view_beside_their_shapes_and_never_overlap(seed, count):
    rng = np.random.default_rng(seed)
    view = np.array([500, 400])
    anchors = rng.uniform(100, 300, (count, 2))
    sizes = rng.uniform((30, 12), (160, 40), (count, 2))
    labels = [Label(tuple(size), anchor[None]) for size, anchor in zip(sizes, anchors, strict=True)]
    places = lay_out(labels, [Point.of([anchor]) for anchor in anchors], tuple(view))
    assert places[0] is not None
    boxes = []
    for placed, size, anchor in zip(places, sizes, anchors, strict=True):
        if placed:
            low, high = placed.centre - size / 2, placed.centre + size / 2
            assert (low >= -1e-9).all()
            assert (high <= view + 1e-9).all()
            assert placed.leader == pytest.approx(np.array([anchor, anchor.clip(low, high)]))
            assert placed.needs_leader == (np.hypot(*(anchor - placed.leader[1])) > 13)
            boxes.append((low, high))
    for (low, high), (other_low, other_high) in itertools.combinations(boxes, 2):
        assert (low > other_high).any() or (other_low > high).any()


def test_a_label_leaves_an_organ_in_sight():
    organ = circle(70, (250, 200))
    (placed,) = lay_out([Label((150, 42), np.array([(250.0, 200)]))], [organ], (500, 400))
    assert placed.needs_leader
    assert not encloses(organ.array, placed.leader[1])
