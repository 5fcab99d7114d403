"""The NT's shapes and options: a search box, the band's two borders, and calipers between them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from obgyn.cases.method import Method
from obgyn.cases.options import Options
from obgyn.cases.settings import accepting
from obgyn.geometry.shapes import Drawing, Floats, Outline, Polyline, Rectangle, Ruler
from obgyn.messages import Message
from obgyn.tasks.part import CYAN, LAVENDER, YELLOW, Lock, Part

BOX = Message("search box")
UPPER = "upper border"
LOWER = "lower border"
CALIPERS = Message("NT")

PARTS = (
    Part(
        CALIPERS,
        Ruler,
        YELLOW,
        Message("Click the inner edge of each bright line, at the widest part."),
    ),
    Part(
        BOX,
        Rectangle,
        LAVENDER,
        Message("Click two opposite corners of a box around the nuchal band."),
    ),
    Part(UPPER, Polyline, CYAN, locked=Lock.ALWAYS),
    Part(LOWER, Polyline, CYAN, locked=Lock.ALWAYS),
)

PAPERS_METHOD = Method(
    Message("fuzzy level set with HMRF-EM"),
    "1",
    Message("tested on 67 readings, with a mean error of 0.4 mm"),
)


@dataclass(frozen=True)
class NuchalOptions(Options):
    """How the band is traced, and the CRL that its NT is ranked by."""

    method: str = field(
        default="default", metadata=accepting(("default", "paper"), "how to trace the band")
    )
    crl_mm: float | None = field(default=None, metadata=accepting(float))
    crl_is_measured: bool = field(default=False, metadata=accepting(bool))
    """Whether `crl_mm` is a copy of the examination's approved CRL, rather than typed."""

    def own(self) -> Self:
        """Without the copy of a measured CRL."""
        if self.crl_is_measured:
            return replace(self, crl_mm=None, crl_is_measured=False)
        return self

    @property
    def by_paper(self) -> bool:
        """Whether the paper's method is chosen."""
        return self.method == "paper"


def borders_of(drawing: Drawing) -> Floats | None:
    """The upper and the lower border, with their points in pairs. None if they aren't traced."""
    upper = drawing.get(UPPER)
    lower = drawing.get(LOWER)
    if upper is None or lower is None or len(upper.points) != len(lower.points):
        return None
    return np.array([upper.points, lower.points])


def band_between(borders: Floats) -> Outline:
    """The outline of the band."""
    upper, lower = borders
    return Outline.of(np.vstack([upper, lower[::-1]]))
