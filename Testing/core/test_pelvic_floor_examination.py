"""The pelvic floor's table, its notes on the strain, and its doubts."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import obgyn, row, scan_of, table, write_dicom, write_picture
from obgyn.cases.case import Proposal
from obgyn.cases.method import Method
from obgyn.errors import DocumentError
from obgyn.geometry.shapes import Outline, Point, Ruler
from obgyn.results.findings import Phase
from obgyn.study.lines import lines_of_image
from obgyn.study.summary import Status, summarise
from obgyn.tasks.pelvic_floor.doubts import with_doubt_if_borderline
from obgyn.tasks.pelvic_floor.editor import confirmed
from obgyn.tasks.pelvic_floor.manoeuvre import NeckCurve, with_phase_frame, with_phases_found
from obgyn.tasks.pelvic_floor.parts import NECK, ORIGIN, PelvicFloorOptions
from obgyn.tasks.pelvic_floor.phantom import pelvic_anatomy, pelvic_clip
from obgyn.tasks.registry import TASKS

TASK = TASKS["pelvic-floor"]
MM = 0.25
DESCENT = "bladder_neck_descent"
BLANK = np.zeros((900, 900), np.uint8)
REST = {organ: points + 250 for organ, points in pelvic_anatomy()[1].items()}
RELEASED = Path(__file__).parents[1] / "released" / "0.2.0" / "cases"


def outlined(*frames):
    shapes = {}
    for frame, outlines in enumerate(frames):
        shapes[frame] = {organ: Outline.of(points) for organ, points in outlines.items()}
    case = TASK.new_case(scan_of(*[BLANK] * len(frames), mm=MM))
    return replace(case, shapes=shapes, options=PelvicFloorOptions(rest_frame=0, peak_frame=1))


def moved(outlines, by_mm, *organs):
    shift_px = np.divide(by_mm, MM)
    return outlines | {organ: outlines[organ] + shift_px for organ in organs}


def lowered(by_mm):
    return moved(REST, (0, -by_mm), *(REST.keys() - {"pubis"}))


def with_neck_curve(descents_mm, **options):
    shapes = {}
    for frame, descent_mm in enumerate(descents_mm):
        neck = Point(((30, 45 - descent_mm),))
        shapes[frame] = {ORIGIN: Point(((10, 20),)), NECK: neck}
    case = TASK.new_case(scan_of(*[BLANK[:64, :64]] * len(shapes), mm=1))
    return with_phases_found(replace(case, shapes=shapes, options=PelvicFloorOptions(**options)))


def as_proposal(case):
    options = replace(case.options, is_tracked=True)
    shapes = {frame: TASK.editor.visible(case, frame) for frame in case.shapes}
    return case.with_proposal(Proposal(Method("test", "1", ""), shapes, options=options))


def results(case):
    return {each.name: each for each in summarise(case).measurements}


def doubts(case):
    notes = [note for each in results(case).values() for note in each.notes]
    return " ".join({note.text for note in notes if note.is_doubt})


def test_the_table_has_few_rows_with_rest_beside_valsalva():
    lines = lines_of_image(summarise(outlined(REST, lowered(10))))
    main = [line for line in lines if not line.is_detail]
    assert len(main) == 7
    assert main[0].change.value == pytest.approx(10)
    assert main[0].rest.value - main[0].valsalva.value == pytest.approx(10)
    for line in main:
        assert line.quantity.unit != "mm2"


def test_possible_anatomy_raises_no_doubt():
    assert doubts(outlined(REST, lowered(10))) == ""


SMALL_PUBIS = (REST["pubis"] - REST["pubis"].mean(axis=0)) * 0.8 + REST["pubis"].mean(axis=0)


@pytest.mark.parametrize(
    ("on_valsalva", "words"),
    [
        (moved(REST, (35, -10), "bladder"), "detached from the urethra"),
        (moved(REST, (0, 9), "bladder"), "lies above its neck"),
        (moved(REST, (-28, -5), "bladder"), "shadow of the pubis"),
        (REST | {"pubis": SMALL_PUBIS}, "by a third"),
    ],
)
def test_impossible_anatomy_is_doubted_until_it_is_put_right(on_valsalva, words):
    case = as_proposal(outlined(REST, on_valsalva))
    assert words in doubts(case)
    assert summarise(case).status is Status.NEEDS_REVIEW

    case = TASK.editor.drag(case, 1, "anus", 0, (700, 280))
    assert words in doubts(case)

    for organ in ("bladder", "pubis"):
        case = TASK.editor.edit(case, 1, organ, Outline.of(REST[organ]))
    case = TASK.editor.edit(case, 1, "lowest bladder", None)
    assert words not in doubts(case)


def test_a_stills_impossible_anatomy_is_doubted():
    case = replace(outlined(moved(REST, (0, 9), "bladder")), options=PelvicFloorOptions())
    assert results(case)["bladder_height"].is_doubted
    assert not results(case)["cervix_height"].is_doubted


def test_a_missing_organ_stays_an_alert_until_it_is_drawn():
    without_uterus = {organ: points for organ, points in REST.items() if organ != "uterus"}
    case = as_proposal(outlined(without_uterus))
    case = TASK.editor.drag(case, 0, "anus", 0, (700, 280))
    assert summarise(case).doubts == ("Not found: uterus.",)
    assert summarise(TASK.editor.edit(case, 0, "uterus", Outline.of(REST["uterus"]))).doubts == ()


def test_a_descent_just_short_of_its_cut_off_is_doubted_until_confirmed():
    case = as_proposal(outlined(REST, lowered(23)))
    assert "within its error of the cut-off" in results(case)[DESCENT].note
    assert not results(confirmed(case, 1, NECK))[DESCENT].is_doubted


@pytest.mark.parametrize(
    ("uterus_falls_mm", "cervix_mm", "is_prolapse", "is_elongation"),
    [(20, 16, False, False), (20, 14, True, False), (5, 14, False, True)],
)
def test_the_fundus_tells_prolapse_from_elongation_only_if_the_cervix_is_low(
    uterus_falls_mm, cervix_mm, is_prolapse, is_elongation
):
    case = outlined(REST, moved(REST, (0, -uterus_falls_mm), "uterus"))
    cervix = TASK.editor.visible(case, 1)[ORIGIN].array + np.divide((20, cervix_mm), MM)
    shortening = results(TASK.editor.edit(case, 1, "cervix", Point.of(cervix)))[
        "pubis_to_fundus_change"
    ]
    assert bool(shortening.findings) == is_prolapse
    assert ("favours cervical elongation" in shortening.note) == is_elongation


@pytest.mark.parametrize(("depth_mm", "is_finding"), [(9.5, False), (10, True)])
def test_a_rectocele_counts_on_whichever_frame_it_is_drawn(depth_mm, is_finding):
    ruler = Ruler(((600, 400), (600 - depth_mm / MM, 400)))
    case = TASK.editor.edit(outlined(REST, lowered(10), lowered(8)), 2, "rectocele", ruler)
    depth = results(case)["rectocele_depth_valsalva"]
    assert depth.value == pytest.approx(depth_mm)
    assert depth.frame == 2
    assert bool(depth.findings) == is_finding


@pytest.mark.parametrize(
    ("frame_rate", "note"), [(2, ""), (5, "The strain lasts 3.0 s."), (None, "give a frame rate")]
)
def test_a_strain_under_six_seconds_gets_a_note(frame_rate, note):
    descents_mm = [0] * 10 + [4, 8, 12, 16] + [20] * 11 + [10] + [0] * 20
    said = results(with_neck_curve(descents_mm, frame_rate=frame_rate))[DESCENT].note
    assert note in said
    assert bool(note) == bool(said)


@given(st.lists(st.integers(10, 24), min_size=1, max_size=4))
def test_each_strain_is_counted_and_the_best_is_measured(peaks_mm):
    descents_mm = [0] * 6
    for peak_mm in peaks_mm:
        descents_mm += [peak_mm / 2, *[peak_mm] * 4, peak_mm / 2, 0, 0, 0, 0]
    case = with_neck_curve(descents_mm)
    assert len(NeckCurve.of(case).strains()) == len(peaks_mm)
    assert results(case)[DESCENT].value == pytest.approx(max(peaks_mm))


@pytest.mark.parametrize("frame_rate", [0, -5, 1e6])
def test_a_frame_rate_must_be_possible(frame_rate):
    with pytest.raises(DocumentError, match="frames a second"):
        PelvicFloorOptions(frame_rate=frame_rate)


@pytest.fixture(scope="module")
def frames():
    return pelvic_clip(5)[0]


def test_a_folder_of_stills_takes_a_frame_rate(frames, tmp_path):
    for index, frame in enumerate(frames):
        write_picture(tmp_path / "push" / f"f{index}.png", frame)
    out = tmp_path / "out"
    options = "--clip", "--frame-rate", 4, "--spacing", MM, "--export", "csv"
    assert obgyn("measure", "pelvic-floor", tmp_path / "push", "--out", out, *options) == 0
    assert table(out, "push.pelvic-floor.frames.csv")[-1]["time_s"] == "1.000"
    assert "Under 6 s" in row(out, DESCENT)["note"]
    assert "No real Valsalva clip has been tested." in row(out, DESCENT)["note"]


def test_the_srs_words_count_frames_as_its_image_references_do(frames, tmp_path):
    scan = write_dicom(tmp_path / "a.dcm", *frames, mm=(MM, MM))
    assert obgyn("measure", "pelvic-floor", scan, "--out", tmp_path / "out", "--export", "sr") == 0
    referenced = set()
    words = ""
    for element in pydicom.dcmread(tmp_path / "out" / "a.sr.dcm").iterall():
        if element.keyword == "ReferencedFrameNumber":
            referenced.add(int(element.value))
        if element.keyword == "TextValue":
            words += f" {element.value}"
    assert {int(number) for number in re.findall(r"frame (\d+)", words)} == referenced
    assert len(referenced) == 2
    assert "No real Valsalva clip has been tested." in words


def test_a_proposal_of_release_two_doesnt_pass_as_a_current_one():
    stored = TASK.load(RELEASED / "pelvic-clip" / "pelvic-clip.pelvic-floor.case.json")
    unreviewed = stored.with_proposal(stored.proposal)
    assert summarise(unreviewed).status is Status.NEEDS_REVIEW
    for name in (DESCENT, "bladder_height_valsalva", "cervix_height_valsalva"):
        assert "An earlier release proposed this" in results(unreviewed)[name].note


def test_an_organ_at_the_probe_may_lie_lower_than_it_is_measured():
    case = outlined(REST, moved(REST, (0, -42), "rectum"))
    case = as_proposal(replace(case, options=replace(case.options, probe_row=250.0)))
    case = confirmed(case, 1, "rectum")
    assert "may lie lower" in results(case)["ampulla_height_valsalva"].note
    assert "may lie lower" not in results(case)["bladder_height_valsalva"].note


def test_a_lost_proximal_urethra_casts_doubt_on_the_rotation_alone():
    case = as_proposal(outlined(REST, lowered(10)))
    followed = {name: shape for name, shape in case.shapes[1].items() if name != "proximal urethra"}
    case = replace(case, shapes={**case.shapes, 1: followed})
    assert results(case)["urethral_rotation"].is_doubted
    assert not results(case)[DESCENT].is_doubted


def test_a_urethra_that_turns_over_keeps_its_finding():
    case = as_proposal(outlined(REST, lowered(10)))
    neck, proximal = (case.shapes[0][name].array for name in (NECK, "proximal urethra"))
    turn = np.radians(200)
    matrix = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    turned = case.shapes[1][NECK].array + (proximal - neck) @ matrix
    case = TASK.editor.edit(case, 1, "proximal urethra", Point.of(turned))
    assert results(case)["urethral_rotation"].value == pytest.approx(200)


def test_an_ampulla_that_was_only_tracked_has_no_height_until_it_is_confirmed():
    case = as_proposal(outlined(REST, lowered(10)))
    assert results(case)["ampulla_height_valsalva"].value is None
    assert "ampulla_height" not in [each.name for each in TASK.display.on_frame(case, 1)]
    at_rest_mm = results(case)["ampulla_height_rest"].mm
    seen = confirmed(case, 1, "rectum")
    assert results(seen)["ampulla_height_valsalva"].mm == pytest.approx(at_rest_mm - 10, abs=0.1)


@pytest.mark.parametrize(("degrees", "is_doubted"), [(20, False), (35, True), (50, False)])
def test_a_rotation_that_just_misses_its_cut_off_is_doubted(degrees, is_doubted):
    case = as_proposal(outlined(REST, REST))
    rotation = replace(results(case)["urethral_rotation"], value=degrees, notes=())
    assert with_doubt_if_borderline(case, rotation).is_doubted is is_doubted


def test_confirming_rest_leaves_the_doubt_on_release_twos_outlines_of_valsalva():
    stored = TASK.load(RELEASED / "pelvic-clip" / "pelvic-clip.pelvic-floor.case.json")
    case = stored.with_proposal(stored.proposal)
    case = confirmed(case, case.options.rest_frame)
    for name in ("bladder_height_valsalva", "ampulla_height_valsalva"):
        assert "An earlier release proposed this" in results(case)[name].note
    assert "An earlier release" not in doubts(confirmed(case, case.options.peak_frame))


def test_placing_a_lost_neck_leaves_the_doubt_on_the_organs_that_were_lost_with_it():
    case = as_proposal(outlined(REST, lowered(10)))
    followed = {name: shape for name, shape in case.shapes[1].items() if name in REST}
    shapes = {0: case.shapes[0], 1: followed | {ORIGIN: case.shapes[1][ORIGIN]}}
    case = confirmed(case.with_proposal(replace(case.proposal, shapes=shapes)), 1, NECK)
    assert not results(case)[DESCENT].is_doubted
    assert results(case)["bladder_height_valsalva"].is_doubted
    assert not results(confirmed(case, 1, "bladder"))["bladder_height_valsalva"].is_doubted


def without(outlines, organ):
    return {name: points for name, points in outlines.items() if name != organ}


def test_an_approved_case_still_says_why_it_lacks_a_value():
    rest = without(REST, "uterus")
    strain = without(without(lowered(10), "uterus"), "rectum")
    case = replace(as_proposal(outlined(rest, strain)), state="approved")
    assert doubts(case) == "Out of sight on Valsalva: rectum."
    assert "Not found: uterus." in summarise(case).remarks


def test_a_doubt_names_its_value_or_organ():
    close = as_proposal(outlined(REST, lowered(23)))
    assert "Bladder neck descent is within its error" in doubts(close)
    case = outlined(REST, moved(REST, (0, -42), "rectum"))
    case = as_proposal(replace(case, options=replace(case.options, probe_row=250.0)))
    assert "The rectum reaches the edge" in doubts(confirmed(case, 1, "rectum"))


@pytest.mark.parametrize(("frame", "is_noted"), [(12, True), (16, False)])
def test_a_valsalva_frame_that_is_fixed_short_of_the_peak_gets_a_note(frame, is_noted):
    case = with_neck_curve([0] * 10 + [4, 8, 12, 16] + [20] * 11)
    said = results(with_phase_frame(case, Phase.VALSALVA, frame))[DESCENT].note
    assert ("lies lower on other frames" in said) == is_noted


def test_one_frame_as_both_rest_and_valsalva_is_doubted():
    case = with_phase_frame(outlined(REST, lowered(30)), Phase.REST, 1)
    assert "Rest and Valsalva are the same frame" in doubts(case)


def test_an_outline_that_was_only_interpolated_to_valsalva_is_doubted():
    case = outlined(REST, lowered(10))
    case = replace(case, options=replace(case.options, between="linear", is_tracked=True))
    case = case.with_proposal(Proposal(Method("test", "1", ""), case.shapes, options=case.options))
    case = TASK.editor.edit(case, 0, "levator ani", Outline.of(REST["levator ani"] + 1))
    case = TASK.editor.settle(case, scan_of(BLANK, BLANK, mm=MM), 0, "levator ani")
    assert "Linear interpolation" in results(case)["hiatal_ap_diameter_valsalva"].note
    assert "Linear interpolation" not in results(case)["bladder_height_valsalva"].note
    assert "Linear interpolation" not in doubts(confirmed(case, 1))
