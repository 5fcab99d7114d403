"""The uterus's shapes and options."""

from __future__ import annotations

from dataclasses import dataclass, field

from obgyn.cases.options import Options
from obgyn.cases.settings import accepting
from obgyn.geometry.shapes import Outline, Point, Rectangle, Ruler
from obgyn.messages import Message
from obgyn.results.codes import UTERUS, loinc
from obgyn.tasks.part import CYAN, GREEN, LAVENDER, PINK, YELLOW, Lock, Part
from obgyn.tasks.subject import Subject

SUBJECT = Subject("Uterus on MRI", "MR", loinc("25056-3", "MRI unspecified body region"), UTERUS)

SAGITTAL = Message("sagittal")
AXIAL = Message("axial")

BOX = Message("box")
OUTLINE = "uterus"
THICKNESS = Message("thickness")
WIDTH = Message("width")
FUNDUS = Message("fundus")
ISTHMUS = Message("isthmus")
EXOCERVIX = Message("exocervix")
POINTS = (FUNDUS, ISTHMUS, EXOCERVIX)
SHARED_RULERS = {
    "length": (FUNDUS, EXOCERVIX),
    "body": (FUNDUS, ISTHMUS),
    "cervix": (ISTHMUS, EXOCERVIX),
}
"""Rulers that are drawn between the points, and move them when dragged."""
MARKED: tuple[str, ...] = (*POINTS, THICKNESS, WIDTH)
"""What is measured from, and what a model learns."""
KEY_POINTS = (*POINTS, "thickness 1", "thickness 2", "width 1", "width 2")
"""The same as single points, as a network gives them."""

PARTS = (
    Part(FUNDUS, Point, YELLOW, Message("Click the outer edge of the fundus, on the body's axis.")),
    Part(ISTHMUS, Point, YELLOW, Message("Click the canal where the body meets the cervix.")),
    Part(EXOCERVIX, Point, YELLOW, Message("Click the lower end of the cervix.")),
    Part(
        THICKNESS,
        Ruler,
        CYAN,
        Message("Click the front and the back of the body, square to its axis."),
    ),
    Part(
        WIDTH,
        Ruler,
        PINK,
        Message("On the axial slice where the body is widest, click both its sides."),
    ),
    Part("length", Ruler, GREEN),
    Part("body", Ruler, YELLOW),
    Part("cervix", Ruler, YELLOW),
    Part(
        BOX,
        Rectangle,
        LAVENDER,
        Message("Click two opposite corners of a box around the uterus, cervix included."),
    ),
    Part(OUTLINE, Outline, (255, 120, 80), mask_label=1, locked=Lock.ALWAYS),
)


@dataclass(frozen=True)
class UterusOptions(Options):
    """How a single picture lies, which a series says itself; and what a proposal saw."""

    plane: str = field(
        default=SAGITTAL,
        metadata=accepting((SAGITTAL, AXIAL), "of single pictures (default: the first)"),
    )
    anterior: str = field(
        default="left",
        metadata=accepting(("left", "right"), "on single pictures (default: the first)"),
    )
    has_cervix: bool = field(default=True, metadata=accepting(bool))
    """A proposal's: whether it saw the cervix, without which there is no flexion."""


def plane_of(shape: str) -> Message:
    """The series on which a point or a ruler is placed."""
    return AXIAL if shape == WIDTH else SAGITTAL
