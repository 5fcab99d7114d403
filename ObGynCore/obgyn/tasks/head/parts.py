"""The head's shapes: an ellipse on the outer edge of the skull, and its two axes."""

from obgyn.geometry.shapes import Ellipse, Ruler
from obgyn.messages import Message
from obgyn.tasks.part import CYAN, GREEN, YELLOW, Lock, Part

HEAD: str = Message("head")
BPD_RULER = Message("BPD")
OFD_RULER = Message("OFD")

PARTS = (
    Part(
        HEAD,
        Ellipse,
        YELLOW,
        Message("Click both ends of the skull's long axis, then one side."),
        mask_label=1,
    ),
    Part(
        BPD_RULER,
        Ruler,
        CYAN,
        Message("Click the outer edge of each parietal bone."),
        locked=Lock.WHILE_DERIVED,
    ),
    Part(
        OFD_RULER,
        Ruler,
        GREEN,
        Message("Click the outer edges of the frontal and occipital bones."),
        locked=Lock.WHILE_DERIVED,
    ),
)
