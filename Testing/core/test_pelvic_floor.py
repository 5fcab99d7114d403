"""The pelvic floor: landmarks, measures, key frames, the model and its exports."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import obgyn, row, scan_of, table, values, write_dicom, write_picture, write_video
from obgyn.errors import Refusal
from obgyn.exports.masks import mask
from obgyn.geometry.curves import paired, resampled
from obgyn.geometry.shapes import Ellipse, Outline, Point
from obgyn.scans.folders import looks_like_clip
from obgyn.scans.read import read_scan
from obgyn.study.summary import summarise
from obgyn.tasks.pelvic_floor.manoeuvre import rest_and_peak
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIENTATIONS, UPRIGHT, PelvicFloorOptions
from obgyn.tasks.pelvic_floor.phantom import pelvic_anatomy, pelvic_clip
from obgyn.tasks.registry import TASKS
from obgyn.training import sources
from obgyn.training.sources import pelvic_outlines

TASK = TASKS["pelvic-floor"]
_, REST = pelvic_anatomy()
BLANK = np.zeros((452, 640), np.uint8)
ROOMY = np.zeros((1600, 1600), np.uint8)
"""About its middle, the anatomy stays on the picture however it is mirrored or pushed."""


@pytest.fixture(scope="module")
def clip():
    return pelvic_clip(16)


@pytest.fixture(scope="module")
def frames(clip):
    return clip[0]


def outlined(scan, outlines_by_frame, **options):
    shapes = {}
    for frame, outlines in enumerate(outlines_by_frame):
        shapes[frame] = {organ: Outline.of(points) for organ, points in outlines.items()}
    return replace(TASK.new_case(scan), shapes=shapes, options=PelvicFloorOptions(**options))


def lowered(by_px):
    """The organs at rest, with all but the pubis nearer the probe."""
    outlines = {organ: points - (0, by_px) for organ, points in REST.items()}
    outlines["pubis"] = REST["pubis"]
    return outlines


def swung(pivot, degrees, drop_px, slip_px):
    """All but the pubis turned about a pivot and lowered, and then all of it shifted."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    rotation = np.array([[cos, -sin], [sin, cos]])
    outlines = {}
    for organ, points in REST.items():
        if organ != "pubis":
            points = (points - pivot) @ rotation + pivot - (0, drop_px)
        outlines[organ] = points + slip_px
    return outlines


def on_roomy(outlines, orientation=UPRIGHT, aspect=1):
    scale = np.divide(ORIENTATIONS[orientation], (1, aspect))
    return {organ: points * scale + len(ROOMY) / 2 for organ, points in outlines.items()}


def overlap(case, truth, frame, organ):
    """The Dice score of an organ."""
    label = ORGANS.index(organ) + 1
    found = mask(case, frame) == label
    true = mask(truth, frame) == label
    return 2 * (found & true).sum() / (found.sum() + true.sum())


def drawn_and_settled(case, scan, frame, organ, outline):
    return TASK.editor.settle(TASK.editor.edit(case, frame, organ, outline), scan, frame, organ)


def dragged_and_settled(case, scan, frame, organ, to):
    return TASK.editor.settle(TASK.editor.drag(case, frame, organ, 0, to), scan, frame, organ)


def flicker(drawings):
    """The mean movement of the organs' centres from one drawing to the next."""
    centres = []
    for drawing in drawings:
        centres.append([resampled(drawing[organ].array, 64).mean(axis=0) for organ in ORGANS])
    return np.abs(np.diff(centres, axis=0)).mean()


def with_findings(case):
    return [each for each in TASK.measure(case) if each.finding]


def measure(path, out, *options):
    """The exit status of the command."""
    return obgyn("measure", "pelvic-floor", path, "--out", out, *options)


@given(
    orientation=st.sampled_from(list(ORIENTATIONS)),
    drop_px=st.floats(0, 100),
    degrees=st.floats(-40, 40),
    slip_px=st.floats(-20, 20),
    aspect=st.floats(0.7, 1.4),
)
def test_known_motion_is_measured_in_every_orientation_despite_probe_slip(
    orientation, drop_px, degrees, slip_px, aspect
):
    still = outlined(scan_of(BLANK, mm=0.25), [REST])
    neck = TASK.editor.visible(still, 0)["bladder neck"].array[0]
    pushed = swung(neck, degrees, drop_px, slip_px)
    shown = [on_roomy(REST, orientation, aspect), on_roomy(pushed, orientation, aspect)]
    scan = scan_of(ROOMY, ROOMY, mm=(0.25, 0.25 * aspect))

    found = values(TASK, outlined(scan, shown, orientation=orientation, rest_frame=0, peak_frame=1))

    assert found["bladder_neck_descent"] == pytest.approx(drop_px * 0.25, abs=0.1)
    assert found["urethral_rotation"] == pytest.approx(degrees, abs=0.1)
    for angle in ("retrovesical_angle", "anorectal_angle"):
        assert found[f"{angle}_valsalva"] == pytest.approx(values(TASK, still)[angle], abs=1)


def test_landmarks_give_their_defined_values():
    scan = scan_of(BLANK, mm=0.5)
    drawing = {
        "symphysis": Point(((100, 100),)),
        "bladder neck": Point(((140, 160),)),
        "proximal urethra": Point(((140, 130),)),
        "trigone": Point(((170, 190),)),
        "lowest bladder": Point(((150, 70),)),
        "puborectalis": Point(((180, 160),)),
    }
    case = replace(TASK.new_case(scan), shapes={0: drawing})
    expected = {
        "bladder_neck_height": 30,
        "bladder_height": -15,
        "hiatal_ap_diameter": 50,
        "urethral_inclination": 0,
        "retrovesical_angle": 135,
    }
    assert values(TASK, case) == pytest.approx(expected)
    tilted = TASK.editor.drag(case, 0, "reference line", 1, (140, 160))
    assert values(TASK, tilted)["bladder_neck_height"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("mm", "drop_px", "count"), [(0.25, 20, 0), (0.25, 185, 5), (None, 185, 0)]
)
def test_cut_offs_are_findings_and_need_a_scale(mm, drop_px, count):
    outlines = [on_roomy(REST), on_roomy(lowered(drop_px))]
    case = outlined(scan_of(ROOMY, ROOMY, mm=mm), outlines, rest_frame=0, peak_frame=1)
    findings = [each.name for each in with_findings(case) if each.unit != "deg"]
    assert len(findings) == count, findings


def test_correcting_the_symphysis_on_one_frame_is_not_taken_for_descent():
    case = outlined(scan_of(BLANK, BLANK, mm=0.25), [REST, lowered(40)], rest_frame=0, peak_frame=1)
    x, y = TASK.editor.visible(case, 0)["symphysis"].points[0]
    before = values(TASK, case)
    after = values(TASK, TASK.editor.drag(case, 0, "symphysis", 0, (x, y + 12)))
    assert before["bladder_neck_descent"] == pytest.approx(10)
    assert after["bladder_neck_descent"] == pytest.approx(10)
    height = "bladder_neck_height_valsalva"
    assert after[height] == pytest.approx(before[height] - 3)


@pytest.mark.parametrize(
    ("drops_px", "rest", "peak"), [([0, 0, -20, 0, 50, 0], 0, 4), ([50, 30, 0, 5], 2, 0)]
)
def test_rest_is_neither_a_squeeze_nor_an_opening_valsalva(drops_px, rest, peak):
    scan = scan_of(*[BLANK] * len(drops_px), mm=0.25)
    found = rest_and_peak(outlined(scan, map(lowered, drops_px)))
    assert found.rest_frame == rest
    assert found.peak_frame == peak


@given(shift=st.integers(0, 47), direction=st.sampled_from([1, -1]))
def test_outlines_pair_up_whatever_their_first_point_and_direction(shift, direction):
    other = np.roll(REST["bladder"], shift, axis=0)[::direction]
    start, end = paired(REST["bladder"], other + np.array([30, 5]))
    assert np.abs(end - start - (30, 5)).max() < 1.5


def test_flow_follows_a_push_and_its_release_which_interpolation_cannot(clip):
    frames, outlines = clip
    scan = scan_of(*frames, *reversed(frames), mm=0.25)
    truth = outlined(scan, [*outlines, *reversed(outlines)])
    dice_at_peak = {}
    for between in ("flow", "linear"):
        case = outlined(scan, [], between=between)
        for key in (0, 31):
            case = drawn_and_settled(case, scan, key, "bladder", truth.shapes[key]["bladder"])
        for key in (0, 31):
            assert case.shapes[key]["bladder"] == truth.shapes[key]["bladder"]
        dice_at_peak[between] = overlap(case, truth, 15, "bladder")
    assert dice_at_peak["flow"] > 0.93
    assert dice_at_peak["linear"] < 0.8


def test_linear_interpolation_goes_by_time():
    scan = scan_of(BLANK, BLANK, BLANK, times_s=(0.0, 0.1, 0.4))
    case = outlined(scan, [], between="linear")
    for key, x in ((0, 100), (2, 200)):
        circle = Outline.of(Ellipse.from_axes((x, 100), 30, 30, 0).trace(32))
        case = drawn_and_settled(case, scan, key, "bladder", circle)
    assert case.shapes[1]["bladder"].array.mean(axis=0) == pytest.approx((125, 100), abs=0.1)


def test_no_later_edit_or_segmentation_overwrites_a_key_frame(frames):
    scan = scan_of(*frames, mm=0.25)
    case = dragged_and_settled(TASK.run(scan), scan, 3, "bladder", to=(200, 130))
    expected = dict(case.shapes[3])
    del expected["uterus"], expected["cervix"]

    case = dragged_and_settled(case, scan, 9, "rectum", to=(400, 150))
    case = TASK.editor.edit(case, 9, "uterus", None)
    case = TASK.proposer.adopt(case, TASK.propose(scan), scan)

    assert case.shapes[3] == expected
    assert case.shapes[4]["bladder"] != case.proposal.shapes[4]["bladder"]
    for drawing in case.shapes.values():
        assert "uterus" not in drawing


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_the_model_finds_the_orientation_and_gives_the_same_numbers(frames, orientation):
    x, y = ORIENTATIONS[orientation]
    rest, peak = frames[0], frames[-1]
    upright = TASK.run(scan_of(rest, peak, mm=0.25))
    turned = TASK.run(scan_of(rest[::y, ::x], peak[::y, ::x], mm=0.25))
    assert turned.options.orientation == orientation
    assert set(turned.shapes[0]) >= set(ORGANS)
    for name in ("bladder_neck_descent", "bladder_neck_height_rest", "hiatal_ap_diameter_rest"):
        assert values(TASK, turned)[name] == pytest.approx(values(TASK, upright)[name], abs=1.5)


def test_outlines_are_steadier_in_a_clip_than_frame_by_frame(frames):
    noise = np.random.default_rng(0).normal(1, 0.35, (10, *BLANK.shape))
    noisy = np.clip(frames[0] * noise, 0, 255).astype(np.uint8)
    together = TASK.run(scan_of(*noisy)).shapes.values()
    apart = [TASK.run(scan_of(frame)).shapes[0] for frame in noisy]
    assert flicker(together) < 0.6 * flicker(apart)


def test_other_anatomy_is_refused(head):
    frame, _ = head
    with pytest.raises(Refusal):
        TASK.run(scan_of(frame))


def test_empty_frames_get_no_outlines(frames):
    case = TASK.run(scan_of(BLANK, BLANK, *frames[:4]))
    assert list(case.shapes) == [2, 3, 4, 5]
    assert "2 of 6 frames" in case.proposal.doubts[0]


def test_every_export_of_a_video(frames, tmp_path):
    uneven_times_ms = [index * index + 30 * index for index in range(16)]
    video = write_video(tmp_path / "push.mp4", frames, uneven_times_ms)
    out = tmp_path / "out"

    assert measure(video, out, "--spacing", 0.25, "--export", "csv,case,overlay,mask") == 0

    descent = row(out, "bladder_neck_descent")
    assert "not been validated" in descent["note"]
    rows = table(out, "push.pelvic-floor.frames.csv")
    heights_mm = {each["phase"]: float(each["bladder_neck_height_mm"]) for each in rows}
    descent_mm = heights_mm["rest"] - heights_mm["valsalva"]
    assert descent_mm == pytest.approx(float(descent["value"]), abs=0.002)

    overlay = read_scan(out / "push.pelvic-floor.overlay.mp4")
    times_s = [float(each["time_s"]) for each in rows]
    assert overlay.source.times_s == pytest.approx(times_s, abs=1e-3)
    masks = sorted((out / "push.masks").iterdir())
    assert len(masks) == 16
    assert set(np.unique(Image.open(masks[0]))) == set(range(9))
    assert len(TASK.load(out / "push.pelvic-floor.case.json").shapes) == 16


def test_a_folder_of_frames_is_one_clip_unless_told_otherwise(frames, tmp_path):
    folder = tmp_path / "push"
    for index, frame in enumerate(frames):
        write_picture(folder / f"f{index}.png", frame)

    measure(folder, tmp_path / "clip", "--export", "csv")
    rows = table(tmp_path / "clip", "push.pelvic-floor.frames.csv")
    assert len(rows) == 16
    assert {each["time_s"] for each in rows} == {""}

    measure(folder, tmp_path / "stills", "--export", "mask", "--no-clip")
    assert len(list((tmp_path / "stills").glob("f*.mask.png"))) == 16


def test_a_stack_is_a_clip_only_when_the_user_says_so(frames, tmp_path):
    stack = tmp_path / "a.nrrd"
    out = tmp_path / "out"
    sitk.WriteImage(sitk.GetImageFromArray(np.stack(frames[::5])), str(stack))
    assert measure(stack, out, "--export", "csv") == 1
    assert "--clip" in table(out)[0]["note"]
    assert measure(stack, out, "--export", "csv", "--clip") == 0
    assert row(out, "bladder_neck_descent")["unit"] == "px"


def test_a_cut_off_clip_says_where_it_ended(frames, tmp_path):
    path = write_dicom(tmp_path / "a.dcm", *frames, mm=(0.25, 0.25))
    lost_bytes = 3 * BLANK.size + 5
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    assert measure(path, tmp_path / "out", "--export", "csv") == 0
    assert "after 12 of 16 frames" in row(tmp_path / "out", "bladder_neck_descent")["note"]


def test_numbered_stills_of_different_women_are_not_one_clip(data, tmp_path):
    stills = sources.pelvic_frames(data, "val")
    for start in range(0, 200, 10):
        paths = []
        for number, still in enumerate(stills[start : start + 5]):
            paths.append(write_picture(tmp_path / f"{number}.png", sources.grey(still)))
        assert not looks_like_clip(paths)


def test_real_frames_stay_as_accurate_as_documented(data):
    scores = []
    for path, outlines in list(pelvic_outlines(data, "val").items())[::3]:
        scan = scan_of(sources.grey(path))
        case = TASK.run(scan)
        truth = replace(case, shapes=outlined(scan, [outlines]).shapes)
        scores += [overlap(case, truth, 0, organ) for organ in ORGANS]
    assert np.mean(scores) > 0.72


def test_the_retrovesical_angle_is_a_finding_only_once_the_trigone_is_placed(frames):
    case = TASK.run(scan_of(frames[0], frames[-1], mm=0.25))
    assert with_findings(case) == []

    shown = TASK.editor.visible(case, 1)
    opposite_the_urethra = 2 * shown["bladder neck"].array - shown["proximal urethra"].array
    opened = TASK.editor.edit(case, 1, "trigone", Point.of(opposite_the_urethra))
    assert [each.name for each in with_findings(opened)] == ["retrovesical_angle_valsalva"]


def test_a_pubis_on_another_structure_is_withheld_with_its_heights(data):
    case = TASK.run(scan_of(sources.grey(data / "pelvic-floor" / "images" / "f3_e3_r4.jpg")))
    assert "Not found: pubis." in summarise(case).doubts
    for name in values(TASK, case):
        assert "height" not in name
