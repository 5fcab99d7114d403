"""The one stored document. Every change makes a new case, which is what undo keeps."""

from __future__ import annotations

import json
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from obgyn import documents
from obgyn.errors import ObGynError
from obgyn.files import write_text
from obgyn.geometry.shapes import Drawing, Shape, Shapes
from obgyn.scans.calibration import Calibration
from obgyn.scans.scan import Source

FORMAT_VERSION = 1
_LISTING_BYTES = 2048

State: TypeAlias = Literal["proposed", "corrected", "approved", "rejected"]
Details: TypeAlias = Mapping[str, str | int | float | bool]


@dataclass(frozen=True)
class Method:
    """What made a proposal, and how far it has been tested."""

    name: str
    release: str
    evidence: str
    sha256: str = ""

    def describe(self) -> str:
        return f"{self.name} {self.release}, {self.evidence}"


@dataclass(frozen=True)
class Proposal:
    method: Method
    shapes: Shapes
    doubts: tuple[str, ...] = ()
    """Reasons to look closely before approving."""
    checks: tuple[str, ...] = ()
    """What was seen of the picture itself, which no correction changes."""
    details: Details = field(default_factory=dict)
    certainty: Mapping[int, float] = field(default_factory=dict)
    """From 0 to 1 for each frame. It ranks proposals, and is not a probability."""

    @cached_property
    def as_json(self) -> str:
        """It is half of a clip's case, and no edit changes it."""
        return documents.encode(self)


def that_apply(doubts: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(doubt for doubt, applies in doubts.items() if applies)


class Listing(NamedTuple):
    """What a list shows of a case. It stands first in the file, so that the rest need not be read."""

    file: str
    state: State
    reader: str
    certainty: float | None

    @staticmethod
    def read(path: Path) -> Listing:
        with suppress(OSError, ValueError, IndexError, RecursionError), path.open("rb") as file:
            start = file.read(_LISTING_BYTES).decode(errors="ignore").split('"listing": ', 1)[1]
            match json.JSONDecoder().raw_decode(start)[0]:
                case [str() as name, state, str() as reader, float() | None as certainty] if (
                    state in get_args(State)
                ):
                    return Listing(name, state, reader, certainty)
        return Case.load(path).listing


@dataclass(frozen=True)
class Case:
    task: str
    source: Source
    calibration: Calibration
    shapes: Shapes = field(default_factory=dict)
    proposal: Proposal | None = None
    state: State = "proposed"
    details: Details = field(default_factory=dict)
    """What a task needs besides shapes, such as the CRL."""
    key_frames: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The shapes that the user drew, moved or removed, by frame."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Stays the same through edits, so that a later export may replace an earlier one."""
    reader: str = ""
    """Who last corrected or reviewed it."""
    decided_at: str = ""
    """When it was last approved or rejected, in local time."""
    coordinates: Literal["column, row; 0, 0 is the centre of the top-left pixel"] = (
        "column, row; 0, 0 is the centre of the top-left pixel"
    )

    def __post_init__(self) -> None:
        if self.shapes and not 0 <= min(self.shapes) <= max(self.shapes) < self.source.all_frames:
            raise ValueError("shapes lie on a frame that the scan doesn't have")

    @property
    def has_user_work(self) -> bool:
        return self.state != "proposed" or bool(self.key_frames)

    @property
    def is_blank(self) -> bool:
        """Saying that the anatomy is not observable is a result too."""
        return not self.shapes and self.details.get("observable") is not False

    def calibration_of(self, frame: int) -> Calibration:
        """A second series has its header's scale."""
        series, _ = self.source.series_of(frame)
        if series is not self.source and series.placement:
            return Calibration.uniform(series.placement.pixel, "header")
        return self.calibration

    def found_at(self, file: str) -> Case:
        return replace(self, source=replace(self.source, file=file))

    @property
    def listing(self) -> Listing:
        proposal, certainty = self.proposal, None
        if proposal:
            # A doubt ranks a case below every case that has none.
            certainty = fmean(proposal.certainty.values() or [1.0]) / 2 + 0.5 * (
                not proposal.doubts
            )
        state = "corrected" if self.has_user_work and self.state == "proposed" else self.state
        return Listing(self.source.file, state, self.reader, certainty)

    def drawing(self, frame: int) -> Drawing:
        return self.shapes.get(frame, {})

    def edited(self, **changes: Any) -> Case:
        """Any edit takes an approval or a rejection back."""
        return replace(self, **changes, state="corrected")

    def with_shape(self, frame: int, name: str, shape: Shape | None) -> Case:
        """Set or remove one shape, as the user's own."""
        drawing = {
            key: value
            for key, value in {**self.drawing(frame), name: shape}.items()
            if value is not None
        }
        shapes = {key: value for key, value in {**self.shapes, frame: drawing}.items() if value}
        keyed = tuple(dict.fromkeys((*self.key_frames.get(frame, ()), name)))
        return self.edited(shapes=shapes, key_frames={**self.key_frames, frame: keyed})

    def with_proposal(self, proposal: Proposal) -> Case:
        details = {**self.details, **proposal.details}
        return replace(
            self,
            proposal=proposal,
            shapes=proposal.shapes,
            details=details,
            key_frames={},
            state="proposed",
        )

    def with_inputs(
        self, calibration: Calibration | None = None, **details: str | float | None
    ) -> Case:
        """Change the scale or details; None removes one. The numbers change, so an approval is taken back."""
        merged = {
            key: value for key, value in {**self.details, **details}.items() if value is not None
        }
        changed = replace(self, calibration=calibration or self.calibration, details=merged)
        if changed == self or self.state != "approved":
            return changed
        return changed.edited()

    def reviewed(self, state: Literal["approved", "rejected"]) -> Case:
        if self.is_blank and state == "approved":
            raise ObGynError("There is nothing to review yet. Measure or draw first.")
        return replace(self, state=state, decided_at=datetime.now().isoformat(timespec="seconds"))

    def to_json(self, results: object = None) -> str:
        """`results` are written for other readers. We never read them, as they follow from the shapes."""
        return documents.dumps(self, "case", FORMAT_VERSION, listing=self.listing, results=results)

    @staticmethod
    def from_json(text: str | bytes) -> Case:
        return documents.loads(text, Case, "case", FORMAT_VERSION)

    def save(self, path: Path, results: object = None) -> None:
        write_text(path, self.to_json(results), durable=self.has_user_work)

    @staticmethod
    def load(path: Path) -> Case:
        return documents.read(path, Case, "case", FORMAT_VERSION)
