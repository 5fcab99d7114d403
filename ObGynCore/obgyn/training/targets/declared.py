"""The targets that follow from the shapes that a task declares."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from obgyn.errors import ModelError
from obgyn.geometry.shapes import Curve, Ellipse, Outline, Point, Ruler, Shape
from obgyn.tasks.part import Part
from obgyn.training.targets.base import Target
from obgyn.training.targets.classes import ClassTarget
from obgyn.training.targets.ellipse import EllipseTarget
from obgyn.training.targets.mask import BACKGROUND, MaskTarget
from obgyn.training.targets.points import PointsTarget, RulerTarget

PRESENCE = "presence"
"""The name of the target that has a class for each learned shape: whether the picture shows it."""

_PRESENCE_WEIGHT = 0.5
"""As the shipped head model weighs its plane."""
_FREE_OUTLINES = (Outline, Curve)
_TARGET_OF_SHAPE: dict[type[Shape], Callable[[str, tuple[str]], Target]] = {
    Ellipse: EllipseTarget,
    Ruler: RulerTarget,
    Point: PointsTarget,
}


def targets_of(parts: Sequence[Part]) -> tuple[Target, ...]:
    """A target for each shape that a user draws, and a last one for which of them are there.

    Shapes that follow from others, boxes and free lines aren't learned.
    """
    targets: list[Target] = []
    masked = []
    learned = []
    for part in parts:
        if not part.prompt:
            continue
        if part.shape in _FREE_OUTLINES and part.mask_label:
            masked.append(part)
        elif part.shape in _FREE_OUTLINES:
            targets.append(MaskTarget(part.name, (part.name,), mask_labels={part.name: 1}))
        elif part.shape in _TARGET_OF_SHAPE:
            targets.append(_TARGET_OF_SHAPE[part.shape](part.name, (part.name,)))
        else:
            continue
        learned.append(part.name)
    if not learned:
        raise ModelError("This task has no outline, ellipse, ruler or point for a model to learn.")
    if masked:
        targets.insert(0, mask_target(masked))
    return (*targets, ClassTarget(PRESENCE, tuple(learned), _PRESENCE_WEIGHT))


def mask_target(parts: Sequence[Part]) -> MaskTarget:
    """One target for the mask that the parts make. Each map is named after its first part."""
    masked = [part for part in parts if part.mask_label]
    names: dict[int, str] = {}
    for part in masked:
        names.setdefault(part.mask_label, part.name)
    labels = sorted(names)
    channels = tuple(names[label] for label in labels)
    if len(channels) > 1:
        channels = (BACKGROUND, *channels)
    regions = {part.name: labels.index(part.mask_label) + 1 for part in masked}
    return MaskTarget("mask", channels, mask_labels=regions)
