"""The paper's pipeline with a trained model: a box on the whole slice, then key points on its crop."""

from __future__ import annotations

import numpy as np

from obgyn.cases.case import Case, Method, Proposal
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import Drawing, Floats, Pixels, Point, Rectangle, Ruler, bounds
from obgyn.models.predictor import sigmoid
from obgyn.models.runtime import Model
from obgyn.parallel import in_order
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.uterus.assisted import boxed_frame
from obgyn.tasks.uterus.matching import axial_slice, mismatch
from obgyn.tasks.uterus.outlines import corners
from obgyn.tasks.uterus.parts import BOX, POINTS, THICKNESS, WIDTH
from obgyn.tasks.uterus.stance import Stance

CROP = 1.5
"""The crop's side over that of the square around the key points."""
BLOB = 0.25
"""The spread of the heat-map model's blob for the box, as a share of the box's side."""
OF_PLANE = {"sagittal": slice(0, 5), "axial": slice(5, 7)}


def _box(model: Model, image: Pixels) -> tuple[Floats, Floats]:
    """The chance of each plane's uterus, and the corners of its square."""
    side = len(image)
    if model.architecture.family == "vgg":
        found = model.run("box", image)
        centre, half = found[:2] * side - 0.5, np.abs(found[2:4]).mean() * side / 2
        return sigmoid(found[4:]), np.array([centre - half, centre + half])
    maps, scores = model.predict(image[None])
    centre, spread = _peak(maps[0, 0], side, reach=side)
    return sigmoid(scores[0]), np.array([centre - spread / BLOB / 2, centre + spread / BLOB / 2])


def _peak(logits: Floats, side: int, reach: int) -> tuple[Floats, float]:
    """The mean and spread of a heat map around its peak, in input pixels."""
    grid = np.dstack(np.meshgrid(*map(np.arange, logits.shape[::-1]))).reshape(-1, 2)
    weights = np.exp(logits.ravel() - logits.max())
    weights *= (np.abs(grid - grid[weights.argmax()]).max(axis=1) <= reach) & (weights > 0.01)
    mean, stride = weights @ grid / weights.sum(), side / len(logits)
    return (mean + 0.5) * stride - 0.5, float(
        np.sqrt(weights @ ((grid - mean) ** 2).mean(axis=1) / weights.sum()) * stride
    )


def _points(model: Model, image: Pixels) -> Floats:
    if model.architecture.family != "vgg":
        return np.array(
            [_peak(each, len(image), reach=6)[0] for each in model.predict(image[None])[0][0, 1:]]
        )
    points = model.run("points", image).reshape(-1, 2) * len(image) - 0.5
    # The paper tells a pair's ends by their place alone. The fundus is the end nearer the thickness.
    if np.linalg.norm(points[[0, 2]] - points[3:5].mean(axis=0), axis=1).argmin():
        points[[0, 2]] = points[[2, 0]]
    return np.asarray(points)


def _search(
    model: Model, scan: Scan, stance: Stance, frames: range
) -> tuple[int, Floats, float] | None:
    """The middle of the likeliest run of slices, its box in pixels, and its chance."""
    view, plane = (
        stance.whole(model.architecture.input_size[0]),
        model.architecture.scores.index(stance.plane),
    )
    seen = list(in_order(lambda each: _box(model, view.sample(each[1])), scan.some(frames)))
    chances = np.array([each[0][plane] for each in seen])
    if chances.max() < 0.5:
        return None
    runs = np.cumsum(chances < 0.5 * chances.max())
    weights = chances * (chances >= 0.5 * chances.max())
    weights *= runs == np.bincount(runs, weights).argmax()
    middle = float(np.average(range(len(frames)), weights=weights))
    box = view.to_frame(corners(bounds(seen[round(middle)][1])))
    return round(frames[0] + middle * frames.step), box, float(chances.max())


def _marks(
    model: Model, scan: Scan, stance: Stance, frame: int, box: Floats
) -> tuple[Floats, float]:
    """The median over three consecutive slices, and their disagreement as a share of the uterus's size."""
    side, own = model.architecture.input_size[0], OF_PLANE[stance.plane]
    first = stance.around(box, CROP, side)
    view = stance.around(
        first.to_frame(_points(model, first.sample(next(scan.some([frame]))[1]))[own]), CROP, side
    )
    frames = [each for each in (frame - 1, frame, frame + 1) if each in stance.frames]
    found = np.array(
        list(in_order(lambda each: _points(model, view.sample(each[1]))[own], scan.some(frames)))
    )
    middle = np.median(found, axis=0)
    return view.to_frame(middle).round(2), float(np.abs(found - middle).max() * CROP / side)


def by_model(
    model: Model, method: Method, case: Case, scan: Scan, hint: Hint, progress: Progress
) -> Proposal:
    shapes, doubts, certainty = dict[int, Drawing](), list[str](), dict[int, float]()
    for stance in Stance.by_plane(case).values():
        progress(len(shapes) / 2)
        is_first, frames = stance.first_frame == 0, stance.frames
        found: tuple[int, Floats, float] | None = None
        if not is_first:
            ((frame, drawing),) = shapes.items()
            hopeless, said = mismatch(
                scan, np.vstack([shape.array for shape in drawing.values()]), frame
            )
            doubts += said
            level = axial_slice(scan, frame, drawing[THICKNESS].array.mean(axis=0))
            frames = range(0) if hopeless or level is None else frames[level : level + 1]
        if stance.plane not in model.architecture.scores:
            why = f"This model was trained on no {stance.plane} slices."
        else:
            why = f"The uterus is not observable on the {stance.plane} series."
            if hint.box and is_first:
                found = boxed_frame(scan, hint), corners(hint.box), 1.0
            elif frames:
                found = _search(model, scan, stance, frames[:: 1 + (len(frames) > 12)])
        if found is None and is_first:
            raise Refusal(f"{why} If it is there, draw a box or place the points by hand.")
        if found is None:
            doubts += [f"No width. {why}"] * (
                not any(each.startswith("No width") for each in doubts)
            )
            continue
        frame, box, certainty[found[0]] = found
        points, unrest = _marks(model, scan, stance, frame, box)
        doubts += [f"The {stance.plane} points are uncertain."] * (unrest > 0.1 or found[2] < 0.8)
        if stance.plane == "axial":
            shapes[frame] = {WIDTH: Ruler.of(points)}
        else:
            marks = {name: Point.of([point]) for name, point in zip(POINTS, points, strict=False)}
            around = hint.box or bounds(points.mean(axis=0) + 1.2 * (points - points.mean(axis=0)))
            shapes[frame] = {
                **marks,
                THICKNESS: Ruler.of(points[3:]),
                BOX: Rectangle.upright(around),
            }
    return Proposal(method, shapes, tuple(doubts), certainty=certainty)
