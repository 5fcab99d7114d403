"""The head figures of docs/accuracy.md, on the `val` splits."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.distance import directed_hausdorff

from common import cyst_images, dice, landmark_ellipse, parser, run, share, spread, table, value
from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Ellipse, Floats, Pixels
from obgyn.training import sources

TRIMESTERS = ("First", "Second", "Third")
TRIMESTER_ENDS_WEEKS = np.array([14, 28])
OUTLINE_POINTS = 720
"""Outlines are compared at every half degree."""
GROSS_ERROR_MM = 15
"""An HC that is further from the landmarks' counts as a failure."""


@dataclass(frozen=True)
class Score:
    """How one proposal compares with the annotated head. A refusal has NaN for each error."""

    trimester: str
    is_doubted: bool = False
    dice_percent: float = np.nan
    hausdorff_mm: float = np.nan
    hc_error_mm: float = np.nan


def trimester_of(hc_mm: float) -> str:
    """HC18 gives no ages, so the trimesters end at the INTERGROWTH-21st median HC of their ages."""
    weeks = TRIMESTER_ENDS_WEEKS
    median_hc_mm = -28.2849 + 1.69267 * weeks**2 - 0.397485 * weeks**2 * np.log(weeks)
    return TRIMESTERS[np.searchsorted(median_hc_mm, hc_mm)]


def is_doubted(case: Case | None) -> bool:
    """Whether a proposal asks for review."""
    return bool(case and case.proposal and case.proposal.doubts)


def mask_of(outline: Floats, frame: Pixels) -> Pixels:
    """1 inside an outline, on a picture of the frame's size."""
    mask = np.zeros_like(frame)
    fill(mask, outline, 1)
    return mask


def score(frame: Pixels, spacing_mm: float, truth: Ellipse, hc_mm: float, hint: Hint) -> Score:
    """Measure one head, and compare it with its annotation."""
    case = run("head", frame, spacing_mm, hint)
    if case is None:
        return Score(trimester_of(hc_mm))
    proposed = case.shapes[0]["head"].trace(OUTLINE_POINTS)
    annotated = truth.trace(OUTLINE_POINTS)
    one_way_px = directed_hausdorff(proposed, annotated)[0]
    other_way_px = directed_hausdorff(annotated, proposed)[0]
    return Score(
        trimester=trimester_of(hc_mm),
        is_doubted=is_doubted(case),
        dice_percent=100 * dice(mask_of(proposed, frame), mask_of(annotated, frame)),
        hausdorff_mm=max(one_way_px, other_way_px) * spacing_mm,
        hc_error_mm=value(case, "HC") - hc_mm,
    )


def summary_row(name: str, scores: list[Score]) -> list[object]:
    """One row of the HC18 table."""
    errors_mm = np.array([each.hc_error_mm for each in scores])
    return [
        name,
        len(scores),
        np.isnan(errors_mm).sum(),
        spread([each.dice_percent for each in scores]),
        spread([each.hausdorff_mm for each in scores]),
        spread(errors_mm),
        spread(abs(errors_mm)),
    ]


def hc18_report(data: Path, hint: Hint) -> None:
    """Print the challenge's measures, by trimester."""
    scores = []
    for head in sources.hc18(data, "val"):
        frame = sources.grey(head.path)
        scores.append(score(frame, head.spacing_mm, head.ellipse, head.hc_mm, hint))
    rows = []
    for trimester in TRIMESTERS:
        own_scores = [each for each in scores if each.trimester == trimester]
        rows.append(summary_row(trimester, own_scores))
    rows.append(summary_row("All", scores))
    measures = ["Dice, %", "Hausdorff, mm", "HC difference, mm", "Absolute, mm"]
    table(["Trimester", "Scans", "Refused", *measures], rows)
    doubted = share([each.is_doubted for each in scores])
    largest_mm = np.nanmax([abs(each.hc_error_mm) for each in scores])
    print(f"Asked for review: {doubted}. Largest error: {largest_mm:.1f} mm\n")


def second_site_report(data: Path, hint: Hint) -> None:
    """Print the agreement with another hospital's landmarks."""
    errors_mm = []
    doubted = []
    for row in sources.rows(data / "fetal-planes" / "head_landmarks.csv"):
        spacing_mm = float(row["spacing_mm"])
        true_hc_mm = landmark_ellipse(row).circumference((spacing_mm, spacing_mm))
        frame = sources.grey(data / "fetal-planes" / "images" / row["file"])
        case = run("head", frame, spacing_mm, hint)
        errors_mm.append(value(case, "HC") - true_hc_mm)
        doubted.append(is_doubted(case))
    offset_mm = np.nanmedian(errors_mm)
    scatter_mm = np.nanmean(abs(errors_mm - offset_mm))
    is_close = np.abs(errors_mm) <= GROSS_ERROR_MM
    rows = [
        ["Median offset from the landmarks' HC", f"{offset_mm:+.1f} mm"],
        ["Mean absolute error about that offset", f"{scatter_mm:.2f} mm"],
        [f"Refused, or off by over {GROSS_ERROR_MM} mm", share(~is_close)],
        ["Asked for review", share(doubted)],
    ]
    table(["Second site", "Result"], rows)


def degraded(frame: Pixels) -> Pixels:
    """A fifth of the lateral resolution, washed out and heavily compressed."""
    washed_out = Image.fromarray((255 * (frame / 255) ** 0.6 * 0.7).astype(np.uint8))
    coarse = washed_out.resize((washed_out.width // 5, washed_out.height // 3))
    file = io.BytesIO()
    coarse.save(file, "JPEG", quality=30)
    return np.asarray(Image.open(file).resize(washed_out.size))


def planes_report(data: Path, hint: Hint) -> None:
    """Print how often heads, and pictures of other anatomy, are given an HC."""
    groups = {
        "Heads, second site": sources.fetal_planes(data, "val", "head"),
        "Abdomen, femur, thorax": sources.fetal_planes(data, "val", "abdomen", "femur", "thorax"),
        "First-trimester sagittal": sources.nuchal_planes(data, "val"),
        "Ovarian cysts": cyst_images(data),
    }
    rows = []
    for name, paths in groups.items():
        measured = []
        measured_degraded = []
        for path in paths:
            frame = sources.grey(path)
            measured.append(run("head", frame, None, hint) is not None)
            measured_degraded.append(run("head", degraded(frame), None, hint) is not None)
        rows.append([name, share(measured), share(measured_degraded)])
    table(["Given an HC", "As they are", "Degraded"], rows)


def main() -> None:
    """Print every table."""
    arguments = parser(__doc__).parse_args()
    hint = Hint(model=arguments.model)
    hc18_report(arguments.data, hint)
    second_site_report(arguments.data, hint)
    planes_report(arguments.data, hint)


if __name__ == "__main__":
    main()
