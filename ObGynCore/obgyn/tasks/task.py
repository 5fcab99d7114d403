"""What every task declares and does. Only `propose` and `settle` may need more than Slicer bundles."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from obgyn.cases.case import Case, Details, Method, Proposal
from obgyn.errors import DocumentError, Refusal
from obgyn.geometry.shapes import XY, Box, Drawing, Floats, Shape
from obgyn.scans.scan import Scan

if TYPE_CHECKING:
    from obgyn.models.runtime import Model

Progress: TypeAlias = Callable[[float], None]
"""Takes the share that is done, and may raise `Cancelled`."""
Colour: TypeAlias = tuple[int, int, int]


def ignore_progress(share: float) -> None:
    return


@dataclass(frozen=True)
class Hint:
    """What the user tells a task before it looks."""

    click: XY | None = None
    box: Box | None = None
    frame: int | None = None
    details: Details = field(default_factory=dict)
    model: Path | None = None


@dataclass(frozen=True)
class Part:
    """A shape that a task may hold."""

    name: str
    shape: type[Shape]
    colour: Colour
    prompt: str = ""
    """How to draw it. A part without one can't be drawn by hand."""
    mask_label: int = 0
    locked_guide: bool = False
    """It can't be dragged for as long as it is derived from other shapes."""


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float | None
    unit: str
    note: str = ""
    finding: str = ""
    """A cut-off that the value passes, with its source."""
    frame: int | None = None
    decimals: int = 1

    def text(self) -> str:
        return "–" if self.value is None else f"{self.value:.{self.decimals}f} {self.unit}".strip()


@dataclass(frozen=True)
class Chart:
    """Curves that share their axes."""

    title: str
    x_label: str
    y_label: str
    x: Floats
    curves: Mapping[str, Floats]


class Task(ABC):
    name: ClassVar[str]
    parts: ClassVar[tuple[Part, ...]]
    detail_types: ClassVar[Mapping[str, type]] = {}
    whole_clip: ClassVar[bool] = False
    """Whether shapes lie on every frame, rather than on one chosen frame."""
    caveat: ClassVar[str] = ""
    """Said with every result."""

    @abstractmethod
    def _propose(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal: ...

    @abstractmethod
    def measure(self, case: Case) -> list[Measurement]:
        """A pure function of the case's shapes, calibration and details."""

    def propose(self, scan: Scan, hint: Hint | None = None, progress: Progress = ignore_progress) -> Proposal:
        """Find the anatomy, or raise `Refusal` with the reason."""
        if scan.source.modality in ("MR", "CT", "PT", "CR", "DX", "MG"):
            raise Refusal(f"The modality is {scan.source.modality}, and this measurement needs ultrasound.")
        return self._propose(scan, hint or Hint(), progress)

    def run(self, scan: Scan, hint: Hint | None = None) -> Case:
        """A new case that holds the proposal."""
        case = Case(self.name, scan.source, scan.calibration, details=dict(hint.details) if hint else {})
        return case.with_proposal(self.propose(scan, hint))

    def hint_from(self, case: Case) -> Hint:
        """What the user's work so far tells a new proposal."""
        return Hint()

    def would_lose_work(self, case: Case) -> bool:
        """Whether `adopt` would replace something that the user did."""
        return case.has_user_work and bool(case.shapes)

    def adopt(self, case: Case, proposal: Proposal, scan: Scan, progress: Progress = ignore_progress) -> Case:
        """The case once it has a new proposal."""
        return case.with_proposal(proposal)

    def guides(self, case: Case, frame: int) -> Drawing:
        """Shapes that follow from others, until the user places their own."""
        return {}

    def visible(self, case: Case, frame: int) -> Drawing:
        return {**self.guides(case, frame), **case.drawing(frame)}

    def filled(self, case: Case, frame: int) -> Drawing:
        """The closed shapes that make the mask, each under the name of a part with a mask label."""
        return {name: shape for name, shape in case.drawing(frame).items() if self.part(name).mask_label}

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """Set or remove a shape. Called throughout a drag, so it must be quick."""
        if not self.whole_clip and frame not in case.shapes:
            case = replace(case, shapes={}, key_frames={})
        return case.with_shape(frame, name, shape)

    def drag(self, case: Case, frame: int, name: str, handle: int, to: XY) -> Case:
        shape = self.visible(case, frame)[name]
        pixel = case.calibration.pixel_at(shape.array.mean(axis=0), frame)
        return self.edit(case, frame, name, shape.dragged(handle, to, pixel))

    def settle(self, case: Case, scan: Scan, frame: int, name: str, progress: Progress = ignore_progress) -> Case:
        """The slower consequences of an edit, once the mouse is released."""
        return case

    def needs_settling(self, case: Case, name: str) -> bool:
        return False

    def charts(self, case: Case) -> list[Chart]:
        return []

    def main_frame(self, case: Case) -> int:
        """The frame to show first."""
        return min(case.shapes, default=0)

    def part(self, name: str) -> Part:
        for part in self.parts:
            if part.name == name:
                return part
        raise DocumentError(f"The task {self.name} has no shape named {name}.")

    def check(self, case: Case) -> Case:
        """Refuse a stored case that this task couldn't have made."""
        if case.task != self.name:
            raise DocumentError(f"This case is for the task {case.task}, not {self.name}.")
        for shapes in (case.shapes, case.proposal.shapes if case.proposal else {}):
            for name, kind in {(name, type(shape)) for drawing in shapes.values() for name, shape in drawing.items()}:
                if kind is not self.part(name).shape:
                    raise DocumentError(f"The shape {name} can't be a {kind.__name__.lower()}.")
        for name, kind in self.detail_types.items():
            if name in case.details and not isinstance(case.details[name], (int, float) if kind is float else kind):
                raise DocumentError(f"The case's {name} can't be {case.details[name]}.")
        return case

    def load_model(self, hint: Hint) -> tuple[Model, Method]:
        from obgyn.models.runtime import load_model

        model = load_model(self.name, hint.model)
        card = model.card
        return model, Method(f"{card.name} model", card.release, card.evidence, card.sha256)
