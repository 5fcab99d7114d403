"""The uterus figures of docs/accuracy.md.

They come from simulated pelvises, so they test geometry, not accuracy.
"""

from __future__ import annotations

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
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
TRAINING_SEEDS = range(100, 220)
SIZES = ("length", "length_3pt", "thickness", "width")
LARGE_ERROR_MM = 5
"""Pelvises with a greater error in any size are counted. Chosen by hand."""

Method = Callable[[Scan, Pelvis], Case]


@dataclass(frozen=True)
class Score:
    """How one method did on one pelvis."""

    errors_mm: list[float]
    """In the order of `SIZES`, and NaN for a size that is missing."""
    oks: float
    is_doubted: bool


def from_masks(scan: Scan, pelvis: Pelvis) -> Case:
    """The points that the true outlines give."""
    truth = true_case(scan, pelvis)
    shapes = {}
    for frame in truth.shapes:
        stance = Stance.of(truth, frame)
        series = stance.series
        mask = pelvis.mask(series.placement, series.size[0], frame - stance.first_frame)
        outline = stance.upright(outlines(mask)[0].array)
        if stance.plane == "sagittal":
            shapes[frame] = sagittal_anatomy(outline).drawing(stance.pixels(np.eye(2)))
        else:
            ends = axial_width(outline, lateral=np.array([1.0, 0]))
            shapes[frame] = {"width": Ruler.of(stance.pixels(ends))}
    return replace(UTERUS.new_case(scan), shapes=shapes)


def from_loose_box(scan: Scan, pelvis: Pelvis) -> Case:
    """The box assist's proposal for a careless box."""
    return UTERUS.run(scan, loose_box(scan, pelvis))


def from_model(model: Path, scan: Scan, pelvis: Pelvis) -> Case:
    """A trained model's proposal, with no box."""
    return UTERUS.run(scan, Hint(model=model))


def mean_oks(case: Case, truth: Case) -> float:
    """The mean object keypoint similarity of the seven points, each in its own plane."""
    scores = []
    point_counts = []
    for true_frame, marks in truth.shapes.items():
        stance = Stance.of(truth, true_frame)
        found = {}
        for frame in stance.frames:
            found |= case.drawing(frame)
        pixel = stance.series.placement.pixel
        scores.append(key_point_scores(found, marks, pixel)["key points"]["oks"])
        point_counts.append(sum(len(shape.points) for shape in marks.values()))
    return float(np.average(scores, weights=point_counts))


def score(method: Method, scan: Scan, pelvis: Pelvis) -> Score:
    """Run a method on a pelvis. A refusal misses every size."""
    try:
        case = method(scan, pelvis)
    except Refusal:
        case = UTERUS.new_case(scan)
    errors_mm = errors(case, pelvis)
    return Score(
        errors_mm=[errors_mm[name] for name in SIZES],
        oks=mean_oks(case, true_case(scan, pelvis)),
        is_doubted=bool(case.proposal and case.proposal.doubts),
    )


def summary(scores: list[Score]) -> list[object]:
    """One method's cells of the table."""
    errors_mm = np.abs([each.errors_mm for each in scores])
    is_doubted = np.array([each.is_doubted for each in scores])
    is_far = (errors_mm > LARGE_ERROR_MM).any(axis=1)
    return [
        *(f"{mean_mm:.2f}" for mean_mm in np.nanmean(errors_mm, axis=0)),
        f"{np.nanmean(errors_mm):.2f}",
        f"{np.nanmax(errors_mm):.1f}",
        f"{is_far.sum()} ({(is_far & is_doubted).sum()})",
        np.isnan(errors_mm).sum(),
        f"{np.mean([each.oks for each in scores]):.3f}",
    ]


def report(methods: dict[str, Method]) -> None:
    """Print a row for each method, on the unseen pelvises."""
    scores = defaultdict(list)
    for pelvis in map(Pelvis.random, UNSEEN):
        with tempfile.TemporaryDirectory() as scratch:
            scan = UTERUS.inputs.open(write_study(Path(scratch), pelvis, pixel_mm=1.0))
        for name, method in methods.items():
            scores[name].append(score(method, scan, pelvis))
    title = f"Mean absolute error on {len(UNSEEN)} pelvises, mm"
    large = f"Over {LARGE_ERROR_MM} mm (doubted)"
    header = [title, *SIZES, "All", "Largest", large, "Missing", "OKS"]
    table(header, [[name, *summary(scores[name])] for name in methods])


def train(folder: Path, recipes: list[str], options: list[str]) -> dict[str, Method]:
    """Train as a site would, from approved cases, and return a method for each installed model."""
    dataset = folder / "set"
    if not dataset.exists():
        write_approved(folder / "cases", TRAINING_SEEDS, pixel_mm=1.25)
        obgyn("dataset", "export", folder / "cases", "--out", dataset)
    for recipe in recipes:
        obgyn("train", "uterus", dataset, "--recipe", recipe, "--out", folder / recipe, *options)
        obgyn("models", "install", folder / recipe / recipe)
    methods: dict[str, Method] = {}
    for name in library.installed("uterus"):
        model = library.path_of("uterus", name)
        methods[model.stem] = partial(from_model, model)
    return methods


def main() -> None:
    """Score the true masks and the box assist, or else the models that `--train` names."""
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to `obgyn train`."
    )
    parser.add_argument(
        "--train", nargs="+", metavar="RECIPE", help="test these instead of the box assist"
    )
    parser.add_argument(
        "--work", type=Path, default=Path("runs/uterus"), help="for the dataset and the runs"
    )
    args, options = parser.parse_known_args()
    if args.train:
        report(train(args.work, args.train, options))
    else:
        report({"From true masks": from_masks, "From a loose box": from_loose_box})


if __name__ == "__main__":
    main()
