"""What every task declares and does. Only `propose` and `settle` may need more than Slicer bundles."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias

from obgyn.cases.case import Case, Details, Method, Proposal
from obgyn.cases.hint import Hint
from obgyn.errors import DocumentError, ModelError, Refusal
from obgyn.geometry.shapes import XY, Drawing, Floats, Shape, Shapes
from obgyn.models import library
from obgyn.models.card import Card
from obgyn.progress import Progress, ignore_progress
from obgyn.references.dates import weeks_and_days
from obgyn.scans.folders import open_scan
from obgyn.scans.inputs import find_inputs
from obgyn.scans.scan import Input, Scan

if TYPE_CHECKING:
    from obgyn.geometry.views import View
    from obgyn.models.runtime import Model

Colour: TypeAlias = tuple[int, int, int]


@dataclass(frozen=True)
class Part:
    """A shape that a task may hold."""

    name: str
    shape: type[Shape]
    colour: Colour
    prompt: str = ""
    """How to draw it. A part without one can't be drawn by hand."""
    mask_label: int = 0
    locked: Literal["never", "while derived", "always"] = "never"
    """When it can't be dragged."""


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
        if self.value is None:
            return "–"
        if self.unit == "d":
            return weeks_and_days(self.value)
        if self.unit == "date":
            return date.fromordinal(round(self.value)).isoformat()
        return f"{self.value:.{self.decimals}f} {self.unit}".removesuffix(" ratio")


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
    detail_types: ClassVar[Mapping[str, type | tuple[str, ...]]] = {}
    """Each detail's type, or its possible values."""
    has_model: ClassVar[bool] = True
    whole_clip: ClassVar[bool] = False
    """Whether shapes lie on every frame, rather than on one chosen frame."""
    headline: ClassVar[tuple[str, ...]] = ()
    """The measurements by which two models are compared."""
    takes_others: ClassVar[bool] = False
    """Whether it can outline with a model that doesn't refuse."""
    key_points: ClassVar[tuple[str, ...]] = ()
    """The shapes that are scored by OKS."""
    modality: ClassVar[str] = "US"
    caveat: ClassVar[str] = ""
    """Said with every result."""

    @abstractmethod
    def _propose(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal: ...

    @abstractmethod
    def measure(self, case: Case) -> list[Measurement]:
        """A pure function of the case's shapes, calibration and details."""

    def inputs(self, paths: Iterable[Path], clips: bool | None = None) -> list[Input]:
        """What there is to measure in files and folders."""
        return find_inputs(paths, clips if self.whole_clip else False)

    def open(self, given: Input) -> Scan:
        return open_scan(given.path)

    def propose(
        self, scan: Scan, hint: Hint | None = None, progress: Progress = ignore_progress
    ) -> Proposal:
        """Find the anatomy, or raise `Refusal` with the reason."""
        if scan.source.modality in {"US", "MR", "CT", "PT", "CR", "DX", "MG"} - {self.modality}:
            needed = "ultrasound" if self.modality == "US" else self.modality
            raise Refusal(
                f"The modality is {scan.source.modality}, and this measurement needs {needed}."
            )
        hint = hint or Hint()
        self.check(Case(self.name, scan.source, scan.calibration, details=hint.details))
        return self._propose(scan, hint, progress)

    def run(self, scan: Scan, hint: Hint | None = None) -> Case:
        """A new case that holds the proposal."""
        details = {
            name: value
            for name, value in (hint or Hint()).details.items()
            if name in self.detail_types
        }
        case = Case(self.name, scan.source, scan.calibration, details=details)
        return case.with_proposal(self.propose(scan, hint))

    def sizes(self, case: Case) -> dict[str, Measurement]:
        """The values that are read off the shapes, without ages and centiles."""
        physical = ("mm", "px", "mm2", "px2", "deg", "mL")
        return {m.name: m for m in self.measure(case) if m.value is not None and m.unit in physical}

    def evidence(self, case: Case, measurement: Measurement) -> list[tuple[int, Shape]]:
        """The shapes that a value was read from, with their frames."""
        frame = self.main_frame(case) if measurement.frame is None else measurement.frame
        visible = self.visible(case, frame)
        return [
            (frame, visible[name]) for name in self.shapes_of(measurement.name) if name in visible
        ]

    def shapes_of(self, measurement: str) -> tuple[str, ...]:
        return (
            measurement
            if any(part.name == measurement for part in self.parts)
            else self.parts[0].name,
        )

    def needs_box(self, model: Path | None) -> bool:
        return False

    def shown(self, case: Case) -> list[tuple[int, View | None]]:
        """The frames that picture a result, each with the view that it is turned to, if any."""
        return [(self.main_frame(case), None)]

    def labelled(self, case: Case) -> Shapes:
        """The frames that an approved case labels. An empty drawing says that there is nothing to measure."""
        return case.shapes

    def standard_view(self, case: Case, frame: int) -> tuple[View | None, Details]:
        """The turn that a frame gets in a dataset, if any, and the details that go with it. No date ever does."""
        return None, {name: value for name, value in case.details.items() if name == "orientation"}

    def completed(self, drawing: Drawing, pixel: XY) -> Drawing:
        """Imported labels, with what follows from them."""
        return drawing

    def details_from(self, drawing: Drawing) -> Details:
        """What imported labels show of the picture, such as which way up it is."""
        return {}

    def hint_from(self, case: Case) -> Hint:
        """What the user's work so far tells a new proposal."""
        return Hint()

    def would_lose_work(self, case: Case) -> bool:
        """Whether `adopt` would replace something that the user did."""
        return case.has_user_work and bool(case.shapes)

    def adopt(
        self, case: Case, proposal: Proposal, scan: Scan, progress: Progress = ignore_progress
    ) -> Case:
        """The case once it has a new proposal."""
        return case.with_proposal(proposal)

    def guides(self, case: Case, frame: int) -> Drawing:
        """Shapes that follow from others, until the user places their own."""
        return {}

    def visible(self, case: Case, frame: int) -> Drawing:
        return {**self.guides(case, frame), **case.drawing(frame)}

    def masked(self, case: Case, frame: int) -> list[tuple[Shape, int]]:
        """The closed shapes that make a frame's mask, with their labels. Later ones lie on top."""
        drawing = case.drawing(frame)
        return [
            (drawing[part.name], part.mask_label)
            for part in self.parts
            if part.mask_label and part.name in drawing
        ]

    def checks(self, case: Case) -> list[str]:
        """What must be said of the picture, given its current scale."""
        return []

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """Set or remove a shape. Called throughout a drag, so it must be quick."""
        if not self.whole_clip and frame not in case.shapes:
            case = replace(case, shapes={}, key_frames={})
        return case.with_shape(frame, name, shape)

    def drag(self, case: Case, frame: int, name: str, handle: int, to: XY) -> Case:
        shape = self.visible(case, frame)[name]
        pixel = case.calibration.pixel_at(shape.array.mean(axis=0), frame)
        return self.edit(case, frame, name, shape.dragged(handle, to, pixel))

    def settle(
        self, case: Case, scan: Scan, frame: int, name: str, progress: Progress = ignore_progress
    ) -> Case:
        """The slower consequences of an edit, once the mouse is released."""
        return case

    def needs_settling(self, case: Case, name: str) -> bool:
        return False

    def measure_frame(self, case: Case, frame: int) -> list[Measurement]:
        """For a task on the whole clip, the values that each frame has."""
        return []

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
            for name, shape_type in {
                (name, type(shape))
                for drawing in shapes.values()
                for name, shape in drawing.items()
            }:
                if shape_type is not self.part(name).shape:
                    raise DocumentError(
                        f"The shape {name} can't be a {shape_type.__name__.lower()}."
                    )
        for name, kind in self.detail_types.items():
            value = case.details.get(name)
            fits = (
                value in kind
                if isinstance(kind, tuple)
                else isinstance(value, int | float if kind is float else kind)
            )
            if value is not None and not fits:
                raise DocumentError(f"{name} can't be {value}.")
        return case

    @property
    def mask_names(self) -> tuple[str, ...]:
        """The maps of a network that learns the mask."""
        names = {part.mask_label: part.name for part in reversed(self.parts) if part.mask_label}
        return ("background",) * (len(names) > 1) + tuple(names[label] for label in sorted(names))

    def can_use(self, card: Card) -> bool:
        own, shipped = card.architecture, library.shipped_architecture(self.name)
        if own.family == "compact":
            return (own.maps, own.scores) == (shipped.maps, shipped.scores) and (
                card.refuses or self.takes_others
            )
        return self.takes_others and own.maps == self.mask_names and not card.refuses

    def check_ready(self, model: Path | None) -> None:
        """Fail before a batch, not on each of its scans."""
        self.load_model(Hint(model=model))

    def judge_for(self, model: Model) -> Model:
        """The model that says whether a scan shows the anatomy."""
        return (
            model
            if model.card.refuses
            else self.load_model(Hint(model=library.shipped(self.name)))[0]
        )

    def load_model(self, hint: Hint) -> tuple[Model, Method]:
        from obgyn.models.runtime import load_model

        model = load_model(self.name, hint.model)
        card = model.card
        if not self.can_use(card):
            raise ModelError(
                f"{card.name} marks {', '.join(card.architecture.maps)}, and {self.name} can't use it."
            )
        return model, Method(f"{card.name} model", card.release, card.evidence, card.sha256)
