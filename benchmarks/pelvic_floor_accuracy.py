"""The pelvic floor figures of docs/accuracy.md."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw

from common import dice, parser, run, scan_of, share, spread, table, value
from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.exports.pictures import mask
from obgyn.geometry.contours import contours
from obgyn.geometry.curves import resampled
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Floats, Outline, Pixels
from obgyn.scans.scan import Scan, to_grey
from obgyn.tasks.pelvic_floor.key_frames import propagate
from obgyn.tasks.pelvic_floor.landmarks import landmarks
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIENTATIONS, UPRIGHT
from obgyn.tasks.pelvic_floor.phantom import Valsalva, efforts
from obgyn.tasks.registry import TASKS
from obgyn.training import sources
from obgyn.training.sources import pelvic_outlines

TASK = TASKS["pelvic-floor"]
Outlines = dict[str, Floats]
SPACING_MM = 0.2
"""Assumed for the enlarged frames, whose scale is unknown. It makes them 94 mm deep."""


def drawn(scan: Scan, frames: dict[int, Outlines], **details: str | int) -> Case:
    shapes = {
        n: {organ: Outline.of(points) for organ, points in outlines.items()}
        for n, outlines in frames.items()
    }
    keys = {n: tuple(outlines) for n, outlines in frames.items()}
    return Case(TASK.name, scan.source, scan.calibration, shapes, details=details, key_frames=keys)


def enlarged(frame: Pixels, outlines: Outlines) -> tuple[Pixels, Outlines]:
    large = cv2.resize(frame, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    return large, {organ: points * 4 + 1.5 for organ, points in outlines.items()}


def in_screen(frame: Pixels, outlines: Outlines) -> tuple[Pixels, Outlines]:
    screen = Image.new("L", (960, 720))
    screen.paste(Image.fromarray(frame), (150, 130))
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 960, 56), 60)
    pen.text(
        (12, 8),
        "HOSPITAL   ID 0123456789   01/02/2024 10:41:07\nGynaecology   8C1",
        235,
        font_size=17,
    )
    pen.text((12, 120), "MI 1.2\nTIs 0.3\n22 fps\nG:85\nDR:60\nA:4\nP:3\n" * 2, 220, font_size=18)
    screen.paste(Image.linear_gradient("L").resize((18, 260)), (925, 130))
    for y in range(130, 610, 50):
        pen.line((880, y, 890, y), 220, 2)
    return np.asarray(screen), {
        organ: points + np.array([150, 130]) for organ, points in outlines.items()
    }


def oriented(frame: Pixels, outlines: Outlines, orientation: str) -> tuple[Pixels, Outlines]:
    signs = np.array(ORIENTATIONS[orientation])
    shift = (signs < 0) * (np.array(frame.shape[::-1]) - 1)
    return np.ascontiguousarray(frame[:: signs[1], :: signs[0]]), {
        o: p * signs + shift for o, p in outlines.items()
    }


def outlines_report(data: Path, split: str, hint: Hint) -> None:
    rows = []
    for form in ("As they are", "Enlarged, in a screen", "The same, in all four orientations"):
        scores, right, drawn_pubis = [], [], []
        for index, (path, outlines) in enumerate(pelvic_outlines(data, split).items()):
            orientation = list(ORIENTATIONS)[index % 4] if "four" in form else UPRIGHT
            pair = sources.grey(path), outlines
            frame, outlines = oriented(
                *(pair if form == "As they are" else in_screen(*enlarged(*pair))), orientation
            )
            case = run(TASK.name, frame, None, hint)
            truth = mask(TASK, drawn(scan_of([frame]), {0: outlines}), 0)
            found = mask(TASK, case, 0) if case else truth * 0
            scores.append([dice(truth == label, found == label) for label in range(1, 9)])
            drawn_pubis.append(bool((found == 1).any()))
            right.append(case is not None and case.details["orientation"] == orientation)
        by_frame = np.mean(scores, axis=1)
        numbers = (by_frame.mean(), np.median(by_frame), *np.mean(scores, axis=0))
        misplaced = (np.array(scores)[:, 0] < 0.2) & drawn_pubis
        counts = drawn_pubis.count(False), misplaced.sum()
        rows.append([form, share(right), *(f"{number:.3f}" for number in numbers), *counts])
    table(
        [
            f"Frames (`{split}`)",
            "Accepted, right way up",
            "Mean Dice",
            "Median",
            *ORGANS,
            "No pubis",
            "Misplaced",
        ],
        rows,
    )


def refusals_report(data: Path, hint: Hint) -> None:
    groups = {
        "Fetal head, abdomen, femur, thorax": sources.fetal_planes(
            data, "val", "head", "abdomen", "femur", "thorax"
        ),
        "First-trimester sagittal": sources.nuchal_planes(data, "val"),
        "Ovarian cysts": sorted((data / "cysts" / "images").iterdir()),
    }
    rows = (
        [name, share([bool(run(TASK.name, sources.grey(p), None, hint)) for p in paths])]
        for name, paths in groups.items()
    )
    table(["Other anatomy", "Outlined"], rows)


def tracking_report(data: Path) -> None:
    clip, labels = (
        sitk.GetArrayFromImage(sitk.ReadImage(data / "tracking" / f"{n}.nii.gz"))
        for n in ("clip", "clip_labels")
    )
    scan, last = scan_of(list(map(to_grey, clip))), len(clip) - 1
    # The heart's three structures stand in for three organs, each with a mask of its own.
    structures = dict(zip(ORGANS, (1, 2, 3), strict=False))

    def outlined(frame: int) -> Outlines:
        masks = {
            organ: np.pad(labels[frame] == label, 1) - 0.5 for organ, label in structures.items()
        }
        return {organ: resampled(contours(each)[0] - 1, 96) for organ, each in masks.items()}

    def score(keys: tuple[int, ...], between: str) -> str:
        case, scores = drawn(scan, {key: outlined(key) for key in keys}, between=between), []
        for organ, label in structures.items():
            shapes = propagate(case, scan, organ).shapes
            for frame in sorted(set(shapes) - set(keys)):
                alone = replace(case, shapes={frame: {organ: shapes[frame][organ]}})
                scores.append(dice(mask(TASK, alone, frame) > 0, labels[frame] == label))
        return f"{np.mean(scores):.3f}"

    rows = (
        [name, score(keys, "flow"), score(keys, "linear")]
        for name, keys in (("First", (0,)), ("First and last", (0, last)))
    )
    table(["Key frames", "Optical flow", "Linear"], rows)


def valsalva_clip(path: Path, outlines: Outlines, rng: np.random.Generator, count: int = 24):
    """A real frame pushed by a known warp, with fresh noise on each frame. The pubis moves with the probe alone."""
    frame, outlines = enlarged(sources.grey(path), outlines)
    outlines = {organ: resampled(points, 64) for organ, points in outlines.items()}
    pivot = outlines["pubis"].mean(axis=0)
    reach = np.hypot(*(outlines["urethra"] - pivot).T)
    radii = (0.8 * reach.min(), reach.min(), 1.6 * reach.max(), 2.9 * reach.max())
    push = Valsalva(
        tuple(pivot), radii, rng.uniform(10, 30), tuple(rng.uniform(-12, 12, 2)), rng.uniform(-3, 3)
    )
    probe, fan, frames = replace(push, degrees=0), cv2.blur(frame, (9, 9)) > 2, []

    def moved(name: str, points: Floats, effort: float) -> Floats:
        return (probe if name in ("pubis", "symphysis") else push).moved(points, effort)

    for effort in efforts(count):
        bone = np.zeros_like(frame)
        fill(bone, moved("pubis", outlines["pubis"], effort), 1)
        tissue = np.where(bone, probe.warped(frame, effort), push.warped(frame, effort))
        frames.append(to_grey(np.clip(tissue * rng.normal(1, 0.12, frame.shape), 0, 255)) * fan)
    return (
        frames,
        [{o: moved(o, points, e) for o, points in outlines.items()} for e in efforts(count)],
        moved,
    )


def motion_report(data: Path, hint: Hint) -> None:
    """The truth is the rest frame's landmarks, carried by the warp itself."""
    rng, names = (
        np.random.default_rng(0),
        ("bladder_neck_descent", "urethral_rotation", "retrovesical_angle_valsalva"),
    )
    errors: dict[str, list[list[float]]] = {
        "Correct outlines": [],
        "Corrected at rest, then flow": [],
        "The model's outlines": [],
    }
    signs, overlaps = [], {"flow": [], "linear": []}
    for index, (path, outlines) in enumerate(list(pelvic_outlines(data, "val").items())[::10]):
        frames, truths, moved = valsalva_clip(path, outlines, rng)
        last, orientation = len(frames) - 1, list(ORIENTATIONS)[index % 4]
        upright = drawn(scan_of(frames, SPACING_MM), {0: truths[0]}, rest_frame=0, peak_frame=last)
        marks = {
            name: shape for name, shape in landmarks(upright, 0).items() if name != "reference line"
        }
        carried = {name: shape.of(moved(name, shape.array, 1)) for name, shape in marks.items()}
        truth = np.array(
            [
                value(replace(upright, shapes={0: marks, last: carried}, key_frames={}), n)
                for n in names
            ]
        )
        shown, shown_truths = zip(
            *(oriented(*pair, orientation) for pair in zip(frames, truths, strict=True)),
            strict=True,
        )
        scan, details = (
            scan_of(shown, SPACING_MM),
            {"orientation": orientation, "rest_frame": 0, "peak_frame": last},
        )
        followed = drawn(scan, {0: shown_truths[0]}, **details)
        for organ in ("pubis", "urethra", "bladder"):
            followed = propagate(followed, scan, organ)
        cases = (
            drawn(scan, dict(enumerate(shown_truths)), **details),
            followed,
            TASK.run(scan, hint),
        )
        for each, case in zip(errors.values(), cases, strict=True):
            each.append(list(np.abs([value(case, name) for name in names] - truth)))
        ends = {0: shown_truths[0], last: shown_truths[last]}
        for between, scores in overlaps.items():
            filled = drawn(scan, ends, between=between)
            for organ in ORGANS:
                filled = propagate(filled, scan, organ)
            masks = [(mask(TASK, filled, n), mask(TASK, cases[0], n)) for n in range(2, last, 3)]
            scores += [
                dice(found == label, true == label)
                for found, true in masks
                for label in range(1, 9)
            ]
        signs.append(value(cases[0], names[1]) > 0)
    table(
        [
            f"Absolute error on {len(signs)} warped clips",
            "Descent, mm",
            "Urethral rotation, °",
            "Retrovesical angle, °",
        ],
        (
            [
                name,
                *(
                    f"{spread(c, 1)}, at most {np.nanmax(c):.1f} (n = {np.isfinite(c).sum()})"
                    for c in np.transpose(each)
                ),
            ]
            for name, each in errors.items()
        ),
    )
    print(f"Rotation has the right sign: {share(signs)}")
    print(
        "Dice between the first and last frames:",
        {name: f"{np.mean(each):.3f}" for name, each in overlaps.items()},
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--split", default="val", help="score `test` once, for a final model")
    args = arguments.parse_args()
    model = Hint(model=args.model)
    outlines_report(args.data, args.split, model)
    refusals_report(args.data, model)
    tracking_report(args.data)
    motion_report(args.data, model)
