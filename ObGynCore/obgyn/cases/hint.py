"""What the user tells a task before it looks."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from obgyn.cases.case import Details
from obgyn.geometry.shapes import XY, Box


@dataclass(frozen=True)
class Hint:
    """What the user tells a task before it looks."""

    click: XY | None = None
    box: Box | None = None
    frame: int | None = None
    details: Details = field(default_factory=dict)
    model: Path | None = None
    slice_file: Path | None = None
    """Names the frame by its own file, in a DICOM series."""
