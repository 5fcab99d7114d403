"""The uterus's shapes."""

from obgyn.geometry.shapes import Outline, Point, Rectangle, Ruler
from obgyn.tasks.task import Part

BOX, OUTLINE, THICKNESS, WIDTH = "box", "uterus", "thickness", "width"
POINTS = ("fundus", "isthmus", "exocervix")
SHARED_RULERS = {"length": POINTS[::2], "body": POINTS[:2], "cervix": POINTS[1:]}
"""Rulers that are drawn between the points, and move them when dragged."""
_YELLOW, _GREEN = (255, 214, 0), (120, 255, 120)
PARTS = (
    Part("fundus", Point, _YELLOW, "Click the outer edge of the fundus, on the body's axis."),
    Part("isthmus", Point, _YELLOW, "Click the canal where the body meets the cervix."),
    Part("exocervix", Point, _YELLOW, "Click the lower end of the cervix."),
    Part(
        THICKNESS,
        Ruler,
        (0, 220, 255),
        "Click the front and the back of the body, square to its axis.",
    ),
    Part(
        WIDTH,
        Ruler,
        (255, 140, 200),
        "On the axial slice where the body is widest, click both its sides.",
    ),
    Part("length", Ruler, _GREEN),
    Part("body", Ruler, _YELLOW),
    Part("cervix", Ruler, _YELLOW),
    Part(
        BOX,
        Rectangle,
        (170, 170, 255),
        "Click two opposite corners of a box around the uterus, cervix included.",
    ),
    Part(OUTLINE, Outline, (255, 120, 80), mask_label=1, locked="always"),
)
MARKED = (*POINTS, THICKNESS, WIDTH)
"""What is measured from, and what a model learns."""
