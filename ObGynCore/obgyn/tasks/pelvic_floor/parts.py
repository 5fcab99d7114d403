"""The organs, the landmarks, and the four ways in which a scanner may show them."""

from __future__ import annotations

from obgyn.geometry.shapes import Outline, Point, Ruler
from obgyn.tasks.task import Part

_ORGAN_COLOURS = {
    "pubis": (255, 235, 60),
    "urethra": (0, 230, 230),
    "bladder": (70, 140, 255),
    "uterus": (235, 90, 235),
    "vagina": (255, 160, 160),
    "anus": (255, 150, 30),
    "rectum": (80, 220, 80),
    "levator ani": (255, 70, 70),
}
ORGANS = tuple(_ORGAN_COLOURS)
ORIGIN, REFERENCE_LINE = "symphysis", "reference line"
_POINTS = {
    ORIGIN: "the infero-posterior margin of the symphysis",
    "bladder neck": "the bladder neck",
    "proximal urethra": "the urethra's axis, about 15 mm from the bladder neck",
    "trigone": "the bladder's base, about 15 mm behind its neck",
    "lowest bladder": "the lowest point of the bladder",
    "cervix": "the lowest point of the cervix",
    "fundus": "the fundus",
    "ampulla": "the lowest point of the rectal ampulla",
    "puborectalis": "the front of the puborectalis",
}
_WHITE = (255, 255, 255)

PARTS = (
    *(
        Part(name, Outline, colour, f"Click around the {name}, then right-click.", mask_label=label)
        for label, (name, colour) in enumerate(_ORGAN_COLOURS.items(), 1)
    ),
    *(Part(name, Point, _WHITE, f"Click {what}.") for name, what in _POINTS.items()),
    Part(REFERENCE_LINE, Ruler, (190, 190, 190)),
    Part("anal axis", Ruler, _WHITE, "Click the anal verge, then the top of the anal canal."),
    Part(
        "rectal wall",
        Ruler,
        _WHITE,
        "Click two points of the distal rectum's back wall, the lower one first.",
    ),
)

ORIENTATIONS = {
    "probe-top-pubis-left": (1, 1),
    "probe-top-pubis-right": (-1, 1),
    "probe-bottom-pubis-left": (1, -1),
    "probe-bottom-pubis-right": (-1, -1),
}
"""The signs that turn a picture's x and y into posterior and cranial."""
UPRIGHT = "probe-top-pubis-left"
