"""The head figures of docs/accuracy.md, on the `val` splits."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.distance import directed_hausdorff

from common import dice, landmark_ellipse, parser, run, share, spread, table, value
from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Ellipse, Pixels
from obgyn.training import sources

# HC18 gives no ages. These are the INTERGROWTH-21st median HC at 14 and 28 weeks.
TRIMESTER_ENDS_MM = [-28.2849 + 1.69267 * w**2 - 0.397485 * w**2 * np.log(w) for w in (14, 28)]


def doubted(case: Case | None) -> bool:
    return bool(case and case.proposal and case.proposal.doubts)


def hc18(data: Path, hint: Hint) -> None:
    results = []
    for head in sources.hc18(data, "val"):
        frame = sources.grey(head.path)
        case = run("head", frame, head.spacing_mm, hint)
        overlap = hausdorff = np.nan
        if case:
            found = case.shapes[0]["head"]
            assert isinstance(found, Ellipse)
            curves = found.trace(720), head.ellipse.trace(720)
            masks = np.zeros((2, *frame.shape), np.uint8)
            for mask, curve in zip(masks, curves, strict=True):
                fill(mask, curve, 1)
            overlap = 100 * dice(masks[0], masks[1])
            hausdorff = (
                max(directed_hausdorff(*curves)[0], directed_hausdorff(*curves[::-1])[0])
                * head.spacing_mm
            )
        results.append(
            (head.hc_mm, overlap, hausdorff, value(case, "HC") - head.hc_mm, doubted(case))
        )
    hc, overlaps, distances, errors, doubts = np.array(results).T
    trimester = np.searchsorted(TRIMESTER_ENDS_MM, hc)
    groups = {
        name: trimester == index for index, name in enumerate(("First", "Second", "Third"))
    } | {"All": hc > 0}
    table(
        [
            "Trimester",
            "Scans",
            "Refused",
            "Dice, %",
            "Hausdorff, mm",
            "HC difference, mm",
            "Absolute, mm",
        ],
        (
            [
                name,
                g.sum(),
                np.isnan(errors[g]).sum(),
                *map(spread, (overlaps[g], distances[g], errors[g], abs(errors[g]))),
            ]
            for name, g in groups.items()
        ),
    )
    print(f"Asked for review: {share(doubts)}. Largest error: {np.nanmax(abs(errors)):.1f} mm\n")


def second_site(data: Path, hint: Hint) -> None:
    errors, doubts = [], []
    for row in sources.rows(data / "fetal-planes" / "head_landmarks.csv"):
        spacing = float(row["spacing_mm"])
        truth = landmark_ellipse(row).circumference((spacing, spacing))
        case = run(
            "head", sources.grey(data / "fetal-planes" / "images" / row["file"]), spacing, hint
        )
        errors.append(value(case, "HC") - truth)
        doubts.append(doubted(case))
    offset = np.nanmedian(errors)
    table(
        ["Second site", "Result"],
        [
            ["Median offset from the landmarks' HC", f"{offset:+.1f} mm"],
            ["Mean absolute error about that offset", f"{np.nanmean(abs(errors - offset)):.2f} mm"],
            ["Refused, or off by over 15 mm", share(~(np.abs(errors) <= 15))],
            ["Asked for review", share(doubts)],
        ],
    )


def degraded(frame: Pixels) -> Pixels:
    """A fifth of the lateral resolution, washed out and heavily compressed."""
    picture = Image.fromarray((255 * (frame / 255) ** 0.6 * 0.7).astype(np.uint8))
    file = io.BytesIO()
    picture.resize((picture.width // 5, picture.height // 3)).save(file, "JPEG", quality=30)
    return np.asarray(Image.open(file).resize(picture.size))


def planes(data: Path, hint: Hint) -> None:
    groups = {
        "Heads, second site": sources.fetal_planes(data, "val", "head"),
        "Abdomen, femur, thorax": sources.fetal_planes(data, "val", "abdomen", "femur", "thorax"),
        "First-trimester sagittal": sources.nuchal_planes(data, "val"),
        "Ovarian cysts": sorted((data / "cysts" / "images").iterdir()),
    }
    table(
        ["Given an HC", "As they are", "Degraded"],
        (
            [
                name,
                *(
                    share([bool(run("head", f(sources.grey(p)), None, hint)) for p in paths])
                    for f in (np.asarray, degraded)
                ),
            ]
            for name, paths in groups.items()
        ),
    )


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    for report in (hc18, second_site, planes):
        report(args.data, Hint(model=args.model))
