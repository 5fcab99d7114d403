"""Following the pelvic floor through a clip, and carrying the user's corrections."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import rotate

from helpers import scan_of, values
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import Outline, Point
from obgyn.results.findings import Phase
from obgyn.scans.calibration import Calibration, Region
from obgyn.study.summary import Status, summarise
from obgyn.tasks.pelvic_floor import finder
from obgyn.tasks.pelvic_floor.editor import confirmed
from obgyn.tasks.pelvic_floor.landmarks import in_body, line_tilt
from obgyn.tasks.pelvic_floor.manoeuvre import with_phase_frame, with_phases_freed
from obgyn.tasks.pelvic_floor.parts import NECK, ORGANS, ORIGIN
from obgyn.tasks.pelvic_floor.phantom import Valsalva, in_fan, pelvic_anatomy
from obgyn.tasks.registry import TASKS

TASK = TASKS["pelvic-floor"]
MM = 0.35
DESCENT = "bladder_neck_descent"
TISSUE, OUTLINES = pelvic_anatomy()
MARKS = in_body(OUTLINES, {})
PUSH = Valsalva(pivot=(208, 66), radii=(48, 62, 150, 235), degrees=55, slip=(6, 30))
STEPS = 12
STRAIN = [0, 0, *range(STEPS + 1), STEPS, STEPS]
"""Each frame's effort, in steps."""


def true_descent_mm(step=STEPS):
    effort = step / STEPS
    neck = PUSH.moved(MARKS[NECK], effort) - np.multiply(PUSH.slip, effort)
    return (MARKS[NECK][1] - neck[1]) * MM


@pytest.fixture(scope="module")
def pictures():
    """One for each step of effort."""
    return [in_fan(PUSH.warped(TISSUE, step / STEPS), 0.58, 0.3) for step in range(STEPS + 1)]


def clip_of(pictures, steps):
    return scan_of(*(pictures[step] for step in steps), mm=MM)


@pytest.fixture(scope="module")
def scan(pictures):
    return clip_of(pictures, STRAIN)


@pytest.fixture(scope="module")
def proposed(scan):
    return TASK.run(scan)


def result(case, name=DESCENT):
    (found,) = [each for each in TASK.measure(case) if each.name == name]
    return found


def placed(case, scan, frame, name, shape):
    return TASK.editor.settle(TASK.editor.edit(case, frame, name, shape), scan, frame, name)


def nudged(case, scan, frame, name, by_px):
    shape = TASK.editor.visible(case, frame)[name]
    return placed(case, scan, frame, name, shape.of(shape.array + by_px))


def clicked_at_rest(scan):
    case = TASK.new_case(scan)
    for name in (ORIGIN, NECK):
        case = placed(case, scan, 0, name, Point.of([MARKS[name]]))
    return case


def test_a_large_descent_is_read_at_its_size_and_gets_its_finding(proposed):
    descent = result(proposed)
    assert true_descent_mm() > 28
    assert descent.value == pytest.approx(true_descent_mm(), rel=0.1)
    assert descent.findings
    assert not descent.is_doubted


def test_the_pubis_keeps_its_size(proposed):
    found = values(TASK, proposed)
    assert found["pubis_area_valsalva"] == pytest.approx(found["pubis_area_rest"], rel=0.01)


def test_two_clicks_at_rest_are_enough_for_a_descent(scan):
    descent = result(clicked_at_rest(scan))
    assert descent.value == pytest.approx(true_descent_mm(), abs=1.5)
    assert not descent.is_doubted


def test_frames_that_the_network_rejects_are_tracked(pictures, proposed, monkeypatch):
    outlined = finder.Outliner._outlined

    def only_at_rest(outliner, frame, prediction):
        return outlined(outliner, frame, prediction) if STRAIN[frame] == 0 else None

    monkeypatch.setattr(finder.Outliner, "_outlined", only_at_rest)
    case = TASK.run(clip_of(pictures, STRAIN))
    assert len(case.shapes) == len(STRAIN)
    assert result(case).value == pytest.approx(result(proposed).value, abs=0.5)


def test_dropped_and_blank_frames_are_bridged(pictures):
    frames = [pictures[step] for step in (0, 0, 1, 2, 3, 4, 8, 9, 10, 11, 12, 12)]
    frames.insert(4, np.zeros_like(frames[0]))
    case = clicked_at_rest(scan_of(*frames, mm=MM))
    assert result(case).value == pytest.approx(true_descent_mm(), abs=2)
    assert 4 not in case.shapes


def test_the_best_of_three_strains_counts_and_nothing_drifts(pictures):
    steps = [0, 0]
    for peak in (6, 12, 8):
        steps += [*range(0, peak, 2), peak, peak, *range(peak, -1, -2)]
    case = clicked_at_rest(clip_of(pictures, steps))
    assert steps[case.options.peak_frame] == STEPS
    assert "The best of 3 strains." in result(case).note
    last_neck = case.shapes[len(steps) - 1][NECK].array[0]
    assert last_neck == pytest.approx(MARKS[NECK], abs=0.5)


def test_a_clip_that_starts_in_a_strain_is_measured_from_its_later_rest(pictures, proposed):
    steps = [*range(6, STEPS + 1), *range(STEPS, -1, -1), 0, 0, 0]
    case = TASK.run(clip_of(pictures, steps))
    assert steps[case.options.rest_frame] == 0
    assert result(case).value == pytest.approx(result(proposed).value, abs=1.5)


def test_a_clip_that_never_shows_rest_is_doubted(pictures):
    case = TASK.run(clip_of(pictures, [*range(4, STEPS + 1), STEPS, STEPS]))
    assert "may not show rest" in result(case).note
    assert summarise(case).status is Status.NEEDS_REVIEW


@pytest.mark.parametrize(("tilt_deg", "is_doubted"), [(9, False), (-9, False), (20, True)])
def test_a_tilting_probe_is_no_descent_or_is_doubted(tilt_deg, is_doubted):
    frames = []
    for turn_deg in (0, 0, *np.linspace(0, tilt_deg, 6), tilt_deg):
        frames.append(in_fan(rotate(TISSUE, turn_deg, reshape=False, order=1), 0.58, 0.3))
    case = with_phase_frame(clicked_at_rest(scan_of(*frames, mm=MM)), Phase.VALSALVA, 8)
    case = with_phase_frame(case, Phase.REST, 0)
    assert result(case).is_doubted == is_doubted
    if not is_doubted:
        assert np.degrees(line_tilt(case, 8)) == pytest.approx(-tilt_deg, abs=2.5)
        assert result(case).value == pytest.approx(0, abs=1)


def test_a_break_is_doubted_until_both_landmarks_are_seen_to(pictures):
    other_tissue, _ = pelvic_anatomy(seed=1)
    after_cut = in_fan(PUSH.warped(other_tissue, 0.7), 0.58, 0.3)
    scan = scan_of(pictures[0], pictures[0], pictures[0], after_cut, after_cut, mm=MM)
    case = TASK.run(scan)
    assert "neck could not be followed" in result(case).note

    case = nudged(case, scan, 0, "rectum", (3, 0))
    assert "neck could not be followed" in result(case).note

    peak = case.options.peak_frame
    case = confirmed(case, peak, NECK, ORIGIN)
    for name in (NECK, ORIGIN):
        case = TASK.editor.settle(case, scan, peak, name)
    assert case.shapes[0][ORIGIN] == case.proposal.shapes[0][ORIGIN]
    assert "could not be followed" not in result(case).note


def test_correcting_the_symphysis_on_either_frame_leaves_the_descent(scan, proposed):
    for frame in (0, proposed.options.peak_frame):
        case = nudged(proposed, scan, frame, ORIGIN, (0, 10))
        before = result(proposed, "bladder_neck_height_rest").value
        assert result(case).value == pytest.approx(result(proposed).value, abs=1)
        assert result(case, "bladder_neck_height_rest").value == pytest.approx(before - 3.5, abs=1)


def test_a_correction_on_valsalva_changes_the_descent_and_leaves_rest(scan, proposed):
    peak = proposed.options.peak_frame
    case = nudged(proposed, scan, peak, NECK, (0, 20))
    case = nudged(case, scan, peak, "bladder", (0, 20))
    assert case.options.peak_frame == peak
    assert result(case).value == pytest.approx(result(proposed).value - 20 * MM, abs=0.1)
    assert case.shapes[0] == proposed.shapes[0]


def test_a_corrected_urethra_takes_its_landmarks_through_the_clip(scan, proposed):
    case = placed(proposed, scan, 0, "urethra", Outline.of(OUTLINES["urethra"]))
    neck = case.shapes[len(STRAIN) - 1][NECK].array[0]
    assert neck == pytest.approx(PUSH.moved(MARKS[NECK], 1), abs=1.5 / MM)


def test_a_removed_landmark_is_tracked_again(scan, proposed):
    case = placed(nudged(proposed, scan, 8, NECK, (0, 20)), scan, 8, NECK, None)
    assert case.shapes == proposed.shapes
    assert case.key_frames == {}


def test_a_correction_finds_valsalva_again_unless_the_user_fixed_it(scan, proposed):
    too_early = replace(proposed.options, peak_frame=6, found_peak_frame=6)
    found_wrongly = replace(proposed, options=too_early)
    assert STRAIN[nudged(found_wrongly, scan, 0, NECK, (2, 0)).options.peak_frame] == STEPS

    fixed = nudged(with_phase_frame(proposed, Phase.VALSALVA, 6), scan, 0, NECK, (2, 0))
    assert fixed.options.peak_frame == 6
    assert TASK.proposer.adopt(fixed, proposed.proposal, scan).options.peak_frame == 6
    assert STRAIN[with_phases_freed(fixed).options.peak_frame] == STEPS


def test_corrected_landmarks_outlast_a_new_proposal(scan, proposed):
    case = nudged(proposed, scan, 0, NECK, (12, 0))
    again = TASK.proposer.adopt(case, proposed.proposal, scan)
    assert result(again).value == pytest.approx(result(case).value, abs=0.01)


def test_confirming_a_frame_records_it_and_changes_no_value(proposed):
    case = confirmed(proposed, proposed.options.peak_frame)
    assert case.key_frames == {proposed.options.peak_frame: ORGANS}
    released = {"ampulla_height_valsalva": values(TASK, case)["ampulla_height_valsalva"]}
    assert values(TASK, case) == pytest.approx(values(TASK, proposed) | released)
    with pytest.raises(ObGynError, match="no rectocele to confirm"):
        confirmed(proposed, 0, "rectocele")


def test_a_clip_with_no_echoes_can_still_be_drawn_on():
    scan = scan_of(*[np.zeros((452, 640), np.uint8)] * 3, mm=MM)
    case = placed(clicked_at_rest(scan), scan, 0, "bladder", Outline.of(OUTLINES["bladder"]))
    assert DESCENT not in values(TASK, case)
    assert "bladder_neck_height" in values(TASK, case)


def test_a_split_screen_is_followed_in_its_own_pane(pictures):
    frames = [np.hstack([pictures[step], pictures[0]]) for step in STRAIN[::2]]
    panes = (Region((MM, MM), (0, 0, 639, 451)), Region((MM, MM), (640, 0, 1279, 451)))
    scan = scan_of(*frames).calibrated(Calibration("regions", panes))
    assert result(clicked_at_rest(scan)).value == pytest.approx(true_descent_mm(), abs=2)


def test_an_organ_that_has_left_the_fan_is_not_measured():
    frames = []
    for shift_px in range(0, 91, 9):
        frames.append(in_fan(np.roll(TISSUE, (-shift_px // 3, shift_px), (0, 1)), 0.58, 0.3))
    case = TASK.run(scan_of(frames[0], frames[0], *frames, mm=MM))
    assert "levator ani" in case.shapes[0]
    assert "levator ani" not in case.shapes[12]
    assert "bladder" in case.shapes[12]
