"""The uterus figures of docs/accuracy.md. They come from simulated pelvises, so they test geometry, not accuracy."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np

from common import obgyn, table
from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.contours import outlines
from obgyn.geometry.overlap import key_point_scores
from obgyn.geometry.shapes import Ruler
from obgyn.models import library
from obgyn.scans.scan import Scan
from obgyn.tasks.uterus.anatomy import sagittal_anatomy
from obgyn.tasks.uterus.chords import axial_width
from obgyn.tasks.uterus.phantom import Pelvis
from obgyn.tasks.uterus.stance import Stance
from pelvises import UTERUS, errors, loose_box, true_case, write_approved, write_study

UNSEEN = range(1000, 1040)
"""No setting was chosen on these seeds, and no model is trained on them."""


def from_masks(scan: Scan, pelvis: Pelvis) -> Case:
    truth, shapes = true_case(scan, pelvis), {}
    for frame in truth.shapes:
        stance = Stance.of(truth, frame)
        mask = pelvis.mask(
            stance.series.placement, stance.series.size[0], frame - stance.first_frame
        )
        outline = stance.upright(outlines(mask)[0].array)
        if stance.plane == "sagittal":
            shapes[frame] = sagittal_anatomy(outline).drawing(stance.pixels(np.eye(2)))
        else:
            shapes[frame] = {
                "width": Ruler.of(stance.pixels(axial_width(outline, np.array([1.0, 0]))))
            }
    return Case("uterus", scan.source, scan.calibration, shapes)


def similarity(case: Case, truth: Case) -> float:
    """Mean OKS of the seven points, in each one's own plane."""
    scores = []
    for frame, marks in truth.shapes.items():
        stance = Stance.of(truth, frame)
        found = next(
            (drawing for each, drawing in case.shapes.items() if each in stance.frames), {}
        )
        score = key_point_scores(found, marks, stance.series.placement.pixel)["key points"]["oks"]
        scores += [score] * sum(len(shape.points) for shape in marks.values())
    return float(np.mean(scores))


def train(folder: Path, recipes: list[str], options: list[str]) -> list[Path]:
    """The way a site would: approved cases, ground truth, training, installing."""
    if not (folder / "set").exists():
        write_approved(folder / "cases", range(100, 220), pixel_mm=1.25)
        obgyn("dataset", "export", folder / "cases", "--out", folder / "set")
    for recipe in recipes:
        obgyn(
            "train",
            "uterus",
            folder / "set",
            "--recipe",
            recipe,
            "--out",
            folder / recipe,
            *options,
        )
        obgyn("models", "install", folder / recipe / recipe)
    return [library.path_of("uterus", name) for name in library.installed("uterus")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to `obgyn train`."
    )
    parser.add_argument(
        "--train",
        nargs="+",
        default=[],
        metavar="RECIPE",
        help="test these instead of the box assist",
    )
    parser.add_argument(
        "--work", type=Path, default=Path("runs/uterus"), help="for the dataset and the runs"
    )
    args, options = parser.parse_known_args()
    methods = {
        "From true masks": from_masks,
        "From a loose box": lambda s, p: UTERUS.run(s, loose_box(s, p)),
    }
    if args.train:
        models = train(args.work, args.train, options)
        methods = {
            model.stem: lambda scan, _, model=model: UTERUS.run(scan, Hint(model=model))
            for model in models
        }
    results: dict[str, list[list[float]]] = {name: [] for name in methods}
    for pelvis in map(Pelvis.random, UNSEEN):
        with tempfile.TemporaryDirectory() as scratch:
            scan = UTERUS.open(write_study(Path(scratch), pelvis, pixel_mm=1.0))
        for name, method in methods.items():
            try:
                case = method(scan, pelvis)
            except Refusal:
                case = Case("uterus", scan.source, scan.calibration)
            doubted = bool(case.proposal and case.proposal.doubts)
            results[name].append(
                [*errors(case, pelvis).values(), similarity(case, true_case(scan, pelvis)), doubted]
            )
    rows = []
    for name, found in results.items():
        off, oks, doubted = np.abs(found)[:, :4], np.array(found)[:, 4], np.array(found, bool)[:, 5]
        means = [f"{each:.2f}" for each in (*np.nanmean(off, axis=0), np.nanmean(off))]
        far = (off > 5).any(axis=1)
        rows.append(
            [
                name,
                *means,
                f"{np.nanmax(off):.1f}",
                f"{far.sum()} ({(far & doubted).sum()})",
                np.isnan(off).sum(),
                f"{oks.mean():.3f}",
            ]
        )
    header = [
        "length",
        "length_3pt",
        "thickness",
        "width",
        "All",
        "Largest",
        "Over 5 mm (doubted)",
        "Missing",
        "OKS",
    ]
    table([f"Mean absolute error on {len(UNSEEN)} pelvises, mm", *header], rows)
