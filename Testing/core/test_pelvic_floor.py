from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import obgyn, row, scan_of, table, values, write_dicom, write_picture, write_video
from obgyn.cases.case import Case
from obgyn.errors import Refusal
from obgyn.exports.pictures import mask
from obgyn.geometry.curves import paired, resampled
from obgyn.geometry.shapes import Ellipse, Outline, Point
from obgyn.scans.folders import looks_like_clip
from obgyn.scans.read import read_scan
from obgyn.tasks.pelvic_floor.measures import rest_and_peak
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIENTATIONS
from obgyn.tasks.pelvic_floor.phantom import pelvic_anatomy, pelvic_clip
from obgyn.tasks.registry import TASKS
from obgyn.training import sources
from obgyn.training.sources import pelvic_outlines

TASK = TASKS["pelvic-floor"]
REST = pelvic_anatomy()[1]
BLANK = np.zeros((452, 640), np.uint8)
ROOMY = np.zeros((1600, 1600), np.uint8)
"""About its middle, the anatomy stays on the picture however it is mirrored or pushed."""


@pytest.fixture(scope="module")
def clip():
    return pelvic_clip(16)


def outlined(scan, frames, **details):
    shapes = {
        n: {organ: Outline.of(points) for organ, points in each.items()}
        for n, each in enumerate(frames)
    }
    return Case(TASK.name, scan.source, scan.calibration, shapes, details=details)


def lowered(by_px):
    return {organ: points - (0, 0 if organ == "pubis" else by_px) for organ, points in REST.items()}


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def overlap(case, truth, frame, organ):
    label = ORGANS.index(organ) + 1
    return dice(mask(TASK, case, frame) == label, mask(TASK, truth, frame) == label)


@given(
    st.sampled_from(list(ORIENTATIONS)),
    st.floats(0, 100),
    st.floats(-40, 40),
    st.floats(-20, 20),
    st.floats(0.7, 1.4),
)
def test_known_motion_is_measured_in_every_orientation_despite_probe_slip(
    orientation, drop, degrees, slip, aspect
):
    still = outlined(scan_of(BLANK, mm=0.25), [REST])
    neck = TASK.visible(still, 0)["bladder neck"].array[0]
    turn = np.radians(degrees)
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    pushed = {
        o: (p if o == "pubis" else (p - neck) @ rotation + neck - (0, drop)) + slip
        for o, p in REST.items()
    }
    shown = [
        {o: p * ORIENTATIONS[orientation] / (1, aspect) + 800 for o, p in each.items()}
        for each in (REST, pushed)
    ]
    scan = scan_of(ROOMY, ROOMY, mm=(0.25, 0.25 * aspect))
    found = values(TASK, outlined(scan, shown, orientation=orientation, rest_frame=0, peak_frame=1))
    assert (found["bladder_neck_descent"], found["urethral_rotation"]) == pytest.approx(
        (drop * 0.25, degrees), abs=0.1
    )
    for angle in ("retrovesical_angle", "anorectal_angle"):
        assert found[f"{angle}_valsalva"] == pytest.approx(values(TASK, still)[angle], abs=1)


def test_landmarks_give_their_defined_values():
    scan = scan_of(BLANK, mm=0.5)
    marks = {
        "symphysis": (100, 100),
        "bladder neck": (140, 160),
        "proximal urethra": (140, 130),
        "trigone": (170, 190),
    }
    marks |= {"lowest bladder": (150, 70), "puborectalis": (180, 160)}
    case = Case(
        TASK.name,
        scan.source,
        scan.calibration,
        {0: {name: Point((at,)) for name, at in marks.items()}},
    )
    expected = {"bladder_neck_height": 30, "bladder_height": -15, "hiatal_ap_diameter": 50}
    assert values(TASK, case) == pytest.approx(
        expected | {"urethral_inclination": 0, "retrovesical_angle": 135}
    )
    tilted = TASK.drag(case, 0, "reference line", 1, (140, 160))
    assert values(TASK, tilted)["bladder_neck_height"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("mm", "drop", "count"), [(0.25, 20, 0), (0.25, 185, 5), (None, 185, 0)])
def test_cut_offs_are_findings_and_need_a_scale(mm, drop, count):
    frames = [
        {organ: points + 800 for organ, points in each.items()} for each in (REST, lowered(drop))
    ]
    case = outlined(scan_of(ROOMY, ROOMY, mm=mm), frames, rest_frame=0, peak_frame=1)
    findings = [each.name for each in TASK.measure(case) if each.finding and each.unit != "deg"]
    assert len(findings) == count, findings


def test_correcting_the_symphysis_on_one_frame_is_not_taken_for_descent():
    case = outlined(scan_of(BLANK, BLANK, mm=0.25), [REST, lowered(40)], rest_frame=0, peak_frame=1)
    x, y = TASK.visible(case, 0)["symphysis"].points[0]
    before, after = (
        values(TASK, case),
        values(TASK, TASK.drag(case, 0, "symphysis", 0, (x, y + 12))),
    )
    assert (
        after["bladder_neck_descent"]
        == pytest.approx(before["bladder_neck_descent"])
        == pytest.approx(10)
    )
    assert after["bladder_neck_height_valsalva"] == pytest.approx(
        before["bladder_neck_height_valsalva"] - 3
    )


def test_rest_is_neither_a_squeeze_nor_an_opening_valsalva():
    for drops, expected in (([0, 0, -20, 0, 50, 0], (0, 4)), ([50, 30, 0, 5], (2, 0))):
        case = outlined(scan_of(*[BLANK] * len(drops), mm=0.25), list(map(lowered, drops)))
        assert tuple(rest_and_peak(case).values()) == expected


@given(st.integers(0, 47), st.booleans())
def test_outlines_pair_up_whatever_their_first_point_and_direction(shift, reverse):
    other = np.roll(REST["bladder"], shift, axis=0)[:: -1 if reverse else 1]
    start, end = paired(REST["bladder"], other + np.array([30, 5]))
    assert np.abs(end - start - (30, 5)).max() < 1.5


def test_flow_follows_a_push_and_its_release_which_interpolation_cannot(clip):
    frames, truths = (each + each[::-1] for each in clip)
    scan = scan_of(*frames, mm=0.25)
    truth, scores = outlined(scan, truths), {}
    for between in ("flow", "linear"):
        case = Case(TASK.name, scan.source, scan.calibration, details={"between": between})
        for key in (0, 31):
            case = TASK.settle(
                TASK.edit(case, key, "bladder", truth.shapes[key]["bladder"]), scan, key, "bladder"
            )
        assert [case.shapes[key]["bladder"] for key in (0, 31)] == [
            truth.shapes[key]["bladder"] for key in (0, 31)
        ]
        scores[between] = overlap(case, truth, 15, "bladder")
    assert scores["flow"] > 0.93 > 0.8 > scores["linear"]


def test_linear_interpolation_goes_by_time():
    scan = scan_of(*[BLANK] * 3, times_s=(0.0, 0.1, 0.4))
    case = Case(TASK.name, scan.source, scan.calibration, details={"between": "linear"})
    for key, x in ((0, 100), (2, 200)):
        circle = Outline.of(Ellipse.from_axes((x, 100), 30, 30, 0).trace(32))
        case = TASK.settle(TASK.edit(case, key, "bladder", circle), scan, key, "bladder")
    assert case.shapes[1]["bladder"].array.mean(axis=0) == pytest.approx((125, 100), abs=0.1)


def test_no_later_edit_or_segmentation_overwrites_a_key_frame(clip):
    scan = scan_of(*clip[0], mm=0.25)
    case = TASK.run(scan)
    case = TASK.settle(TASK.drag(case, 3, "bladder", 0, (200, 130)), scan, 3, "bladder")
    key = case.shapes[3]
    case = TASK.settle(TASK.drag(case, 9, "rectum", 0, (400, 150)), scan, 9, "rectum")
    case = TASK.edit(case, 9, "uterus", None)
    case = TASK.adopt(case, TASK.propose(scan), scan)
    assert case.shapes[3] == {name: shape for name, shape in key.items() if name != "uterus"}
    assert case.shapes[4]["bladder"] != case.proposal.shapes[4]["bladder"]
    assert not any("uterus" in drawing for drawing in case.shapes.values())


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_the_model_finds_the_orientation_and_gives_the_same_numbers(clip, orientation):
    x, y = ORIENTATIONS[orientation]
    frames = clip[0][::15]
    upright, turned = (
        TASK.run(scan_of(*each, mm=0.25)) for each in (frames, [f[::y, ::x] for f in frames])
    )
    assert (turned.details["orientation"], set(turned.shapes[0])) == (orientation, set(ORGANS))
    for name in ("bladder_neck_descent", "bladder_neck_height_rest", "hiatal_ap_diameter_rest"):
        assert values(TASK, turned)[name] == pytest.approx(values(TASK, upright)[name], abs=1.5)


def test_outlines_are_steadier_in_a_clip_than_frame_by_frame(clip):
    rng = np.random.default_rng(0)
    frames = [
        np.clip(clip[0][0] * rng.normal(1, 0.35, BLANK.shape), 0, 255).astype(np.uint8)
        for _ in range(10)
    ]
    together, apart = (
        TASK.run(scan_of(*frames)).shapes.values(),
        [TASK.run(scan_of(frame)).shapes[0] for frame in frames],
    )

    def flicker(drawings):
        return np.abs(
            np.diff(
                [
                    [resampled(d[organ].array, 64).mean(axis=0) for organ in ORGANS]
                    for d in drawings
                ],
                axis=0,
            )
        ).mean()

    assert flicker(together) < 0.6 * flicker(apart)


def test_other_anatomy_is_refused_and_empty_frames_get_no_outlines(clip, head):
    with pytest.raises(Refusal):
        TASK.run(scan_of(head[0]))
    case = TASK.run(scan_of(BLANK, BLANK, *clip[0][:4]))
    assert (list(case.shapes), "2 of 6 frames" in case.proposal.doubts[0]) == ([2, 3, 4, 5], True)


def test_every_export_of_a_video(clip, tmp_path):
    video, out = (
        write_video(tmp_path / "push.mp4", clip[0], [n * n + 30 * n for n in range(16)]),
        tmp_path / "out",
    )
    assert (
        obgyn(
            "measure",
            "pelvic-floor",
            video,
            "--out",
            out,
            "--spacing",
            0.25,
            "--export",
            "csv,case,overlay,mask",
        )
        == 0
    )
    descent = row(out, "bladder_neck_descent")
    assert "not been validated" in descent["note"]
    frames = table(out, "push.pelvic-floor.frames.csv")
    heights = {each["phase"]: float(each["bladder_neck_height_mm"]) for each in frames}
    assert heights["rest"] - heights["valsalva"] == pytest.approx(
        float(descent["value"]), abs=0.002
    )
    assert read_scan(out / "push.pelvic-floor.overlay.mp4").source.times_s == pytest.approx(
        [float(each["time_s"]) for each in frames], abs=1e-3
    )
    masks = sorted((out / "push.masks").iterdir())
    assert (len(masks), set(np.unique(Image.open(masks[0])))) == (16, set(range(9)))
    assert len(Case.load(out / "push.pelvic-floor.case.json").shapes) == 16


def test_a_folder_of_frames_is_one_clip_unless_told_otherwise(clip, tmp_path):
    for index, frame in enumerate(clip[0]):
        write_picture(tmp_path / "push" / f"f{index}.png", frame)
    obgyn("measure", "pelvic-floor", tmp_path / "push", "--out", tmp_path / "a", "--export", "csv")
    assert [each["time_s"] for each in table(tmp_path / "a", "push.pelvic-floor.frames.csv")] == [
        ""
    ] * 16
    obgyn(
        "measure",
        "pelvic-floor",
        tmp_path / "push",
        "--out",
        tmp_path / "b",
        "--export",
        "mask",
        "--no-clip",
    )
    assert len(list((tmp_path / "b").glob("f*.mask.png"))) == 16


def test_a_stack_is_a_clip_only_when_the_user_says_so(clip, tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(np.stack(clip[0][::5])), str(tmp_path / "a.nrrd"))
    call = (
        "measure",
        "pelvic-floor",
        tmp_path / "a.nrrd",
        "--out",
        tmp_path / "out",
        "--export",
        "csv",
    )
    assert (obgyn(*call), "--clip" in table(tmp_path / "out")[0]["note"]) == (1, True)
    assert (obgyn(*call, "--clip"), row(tmp_path / "out", "bladder_neck_descent")["unit"]) == (
        0,
        "px",
    )


def test_a_cut_off_clip_says_where_it_ended(clip, tmp_path):
    path = write_dicom(tmp_path / "a.dcm", *clip[0], mm=(0.25, 0.25))
    path.write_bytes(path.read_bytes()[: -BLANK.size * 3 - 5])
    assert obgyn("measure", "pelvic-floor", path, "--out", tmp_path / "out", "--export", "csv") == 0
    assert "after 12 of 16 frames" in row(tmp_path / "out", "bladder_neck_descent")["note"]


def test_numbered_stills_of_different_women_are_not_one_clip(data, tmp_path):
    frames = sources.pelvic_frames(data, "val")
    for start in range(0, 200, 10):
        paths = [
            write_picture(tmp_path / f"{n}.png", sources.grey(path))
            for n, path in enumerate(frames[start : start + 5])
        ]
        assert not looks_like_clip(paths)


def test_real_frames_stay_as_accurate_as_documented(data):
    scores = []
    for path, outlines in list(pelvic_outlines(data, "val").items())[::3]:
        case = TASK.run(scan := scan_of(sources.grey(path)))
        truth = replace(case, shapes=outlined(scan, [outlines]).shapes)
        scores += [overlap(case, truth, 0, organ) for organ in ORGANS]
    assert np.mean(scores) > 0.72


def test_the_retrovesical_angle_is_a_finding_only_once_the_trigone_is_placed(clip):
    case = TASK.run(scan_of(*clip[0][::15], mm=0.25))
    neck, urethra = (
        TASK.visible(case, 1)[name].array[0] for name in ("bladder neck", "proximal urethra")
    )
    opened = TASK.edit(case, 1, "trigone", Point.of([2 * neck - urethra]))
    findings = [
        [each.name for each in TASK.measure(either) if each.finding] for either in (case, opened)
    ]
    assert findings == [[], ["retrovesical_angle_valsalva"]]


def test_a_pubis_on_another_structure_is_withheld_with_its_heights(data):
    case = TASK.run(scan_of(sources.grey(data / "pelvic-floor" / "images" / "f3_e3_r4.jpg")))
    assert "Not found on frame 0: pubis." in case.proposal.doubts
    assert not [each for each in TASK.measure(case) if "height" in each.name]
