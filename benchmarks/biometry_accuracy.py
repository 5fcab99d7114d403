"""The sac and abdomen figures of docs/accuracy.md, and the classical sac method that the network is compared with."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from PIL import Image

from common import dice, parser, run, share, table, value
from obgyn.cases.hint import Hint
from obgyn.exports.pictures import mask
from obgyn.geometry.shapes import SQUARE, XY, Box, Ellipse, Pixels, bounds
from obgyn.models import assist
from obgyn.tasks.registry import TASKS
from obgyn.training import sources


def classical_sac(frame: Pixels, click: XY | None = None) -> np.ndarray | None:
    """Of the dark regions at every threshold, the compact one with the brightest rim."""
    zoom = 200 / max(frame.shape)
    small = cv2.GaussianBlur(
        cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), (0, 0), 1
    )
    best, chosen = 0.0 if click else 45.0, None
    for level in range(10, 100, 6):
        for curve in cv2.findContours(
            (small < level).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
        )[0]:
            area, hull = cv2.contourArea(curve), cv2.convexHull(curve)
            x, y, width, height = cv2.boundingRect(curve)
            open_to_edge = min(x, y, small.shape[1] - x - width, small.shape[0] - y - height) == 0
            if (
                area < 40
                or open_to_edge
                or (
                    click
                    and cv2.pointPolygonTest(hull, np.multiply(click, zoom).tolist(), False) < 0
                )
            ):
                continue
            region = cv2.fillPoly(np.zeros_like(small), [hull], 1)
            rim = cv2.dilate(region, np.ones((9, 9), np.uint8)) > region
            score = (
                (np.percentile(small[rim], 25) - np.median(small[region > 0]))
                * area
                / cv2.contourArea(hull)
            )
            if score > best:
                best, chosen = score, region
    return None if chosen is None else cv2.resize(chosen * 255, frame.shape[::-1]) > 127


def loosened(box: Box, rng: np.random.Generator) -> Box:
    """Each side moved out by 0 to 25% of the box's size."""
    return tuple(
        box + np.tile(np.subtract(box[2:], box[:2]), 2) * rng.uniform(0, 0.25, 4) * (-1, -1, 1, 1)
    )


def sac_report(data: Path, hint: Hint, overlays: Path | None) -> None:
    def network(frame: Pixels, **given: object) -> np.ndarray | None:
        case = run("sac", frame, None, replace(hint, **given))
        return mask(TASKS["sac"], case, 0) > 0 if case else None

    def without_assist(frame: Pixels, box: Box) -> np.ndarray | None:
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, OBGYN_HOME=empty):
            return network(frame, box=box)

    methods: dict[str, Callable[[Pixels, XY, Box], np.ndarray | None]] = {
        "Network, from one click": lambda frame, click, box: network(frame, click=click),
        "Classical, from one click": lambda frame, click, box: classical_sac(frame, click),
        "Network, from a loose box": lambda frame, click, box: without_assist(frame, box),
    }
    if assist.is_installed():
        methods["Box assist, from a loose box"] = lambda frame, click, box: network(frame, box=box)
    scores, rng = {name: [] for name in methods}, np.random.default_rng(0)
    for path in sorted((data / "cysts" / "images").iterdir()):
        frame, truth = (
            sources.grey(path),
            sources.grey(data / "cysts" / "masks" / f"{path.stem}.png") > 0,
        )
        points = np.argwhere(truth)[:, ::-1]
        click, box = (
            tuple(points.mean(axis=0) + rng.uniform(-0.15, 0.15, 2) * np.ptp(points, axis=0)),
            loosened(bounds(points), rng),
        )
        for name, method in methods.items():
            found = method(frame, click, box)
            scores[name].append(0 if found is None else dice(found, truth))
    table(
        ["On 94 cysts", "Median Dice", "Mean", "Under 0.7, or refused"],
        (
            [name, f"{np.median(each):.3f}", f"{np.mean(each):.3f}", share(np.less(each, 0.7))]
            for name, each in scores.items()
        ),
    )
    groups = {
        "Head, femur, thorax": sources.fetal_planes(data, "val", "head", "femur", "thorax"),
        "Abdomen": sources.fetal_planes(data, "val", "abdomen"),
        "Ovarian cysts": sorted((data / "cysts" / "images").iterdir()),
        "Gestational sacs": sorted((data / "sacs").iterdir()),
    }
    table(
        ["Given an automatic sac", "Network", "Classical"],
        (
            [
                name,
                *(
                    share([find(sources.grey(path)) is not None for path in paths])
                    for find in (network, classical_sac)
                ),
            ]
            for name, paths in groups.items()
        ),
    )
    if overlays:
        rows = [
            np.hstack([outlined(f, find(f)) for f in map(sources.grey, groups["Gestational sacs"])])
            for find in (network, classical_sac)
        ]
        Image.fromarray(np.vstack([half for row in rows for half in np.hsplit(row, 2)])).save(
            overlays
        )


def outlined(frame: Pixels, found: np.ndarray | None) -> np.ndarray:
    picture = np.dstack([cv2.resize(frame, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)] * 3)
    if found is not None:
        large = (cv2.resize(found.astype(np.float32), None, fx=3, fy=3) > 0.5).astype(np.uint8)
        cv2.drawContours(
            picture,
            cv2.findContours(large, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0],
            -1,
            (255, 214, 0),
        )
    return picture


def abdomen_report(data: Path) -> None:
    errors, rng = (
        {"From a loose box": [], "The box alone, shrunk by its mean looseness": []},
        np.random.default_rng(0),
    )
    for row in sources.rows(data / "fetal-planes" / "abdomen_landmarks.csv"):
        ends = Ellipse.of(
            [
                [float(row[f"{axis}_{end}_{c}"]) for c in "xy"]
                for axis in ("tad", "apad")
                for end in "12"
            ]
        )
        truth = Ellipse.from_axes((0, 0), *np.linalg.norm(ends.radii, axis=1), 0).circumference(
            SQUARE
        )
        box = loosened(bounds(ends.trace()), rng)
        found = value(
            run(
                "abdomen",
                sources.grey(data / "fetal-planes" / "images" / row["file"]),
                None,
                Hint(box=box),
            ),
            "AC",
        )
        guess = Ellipse.from_axes((0, 0), *np.subtract(box[2:], box[:2]) / 2.5, 0).circumference(
            SQUARE
        )
        for each, size in zip(errors.values(), (found, guess), strict=True):
            each.append(100 * (size / truth - 1))
    table(
        ["AC", "Measured", "Median absolute error, %", "90th centile", "Median error"],
        (
            [
                name,
                share(np.isfinite(e)),
                *(f"{n:.1f}" for n in (*np.nanpercentile(np.abs(e), (50, 90)), np.nanmedian(e))),
            ]
            for name, e in errors.items()
        ),
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument(
        "--overlays",
        type=Path,
        help="a picture of the real sacs: the network's outlines, then the classical",
    )
    args = arguments.parse_args()
    sac_report(args.data, Hint(model=args.model), args.overlays)
    abdomen_report(args.data)
