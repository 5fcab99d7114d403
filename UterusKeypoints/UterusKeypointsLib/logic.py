"""What the uterus panel does beyond the shared steps."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, WouldOverwrite
from obgyn.geometry.shapes import Floats, bounds
from obgyn.models import assist
from obgyn.progress import Progress
from obgyn.scans.scan import Input, Source
from obgyn.scans.series import paired
from obgyn.tasks.registry import TASKS
from obgyn.tasks.uterus import measures
from obgyn.tasks.uterus.parts import BOX, MARKED, POINTS, WIDTH
from obgyn.tasks.uterus.stance import Stance
from obgyn.tasks.uterus.task import UterusTask
from obgyn_slicer import views, volumes
from obgyn_slicer.images import Image, to_ras
from obgyn_slicer.jobs import Job
from obgyn_slicer.logic import MeasurementLogic


class UterusKeypointsLogic(MeasurementLogic):
    """`volume` is the sagittal series and `axial` its partner. An axial series alone is `volume`."""

    task: UterusTask
    first_task = TASKS["uterus"]
    ahead: Job | None = None
    """The box assist's work on slices that no box has asked for yet."""

    # The series

    @property
    def axial(self) -> Any:
        opened = self.workspace.opened
        return opened.partner.volume if opened and opened.partner else None

    def _input(self, path: Path) -> Input:
        """A folder opens with both its series."""
        found = self.task.inputs([path]) if path.is_dir() else [Input(path)]
        if len(found) != 1:
            raise ObGynError(
                f"{path.name} holds {len(found)} sagittal series. Open one's folder, or one of its files."
            )
        return found[0]

    def select(self, node: Any) -> None:
        if node is not None and node is self.axial:
            return
        super().select(node)
        if self.volume and self.case.is_blank and self.case.source.partner is None:
            for sagittal, axial in self._pairs():
                super().select(sagittal)
                if self.case.source.partner is None:
                    self.set_axial(axial)

    def _pairs(self) -> list[tuple[Any, Any]]:
        """The scene's one other series of this DICOM study. A file that names no patient is never paired unasked."""
        own, found = self.case.source, []
        for node in (
            slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
            if own.study_uid and own.placement
            else ()
        ):
            if (
                node is not self.volume
                and own.placement
                and volumes.study_of(node) == own.study_uid
            ):
                with suppress(ObGynError):
                    other = volumes.volume_scan_of(Image(node))
                    is_sagittal = own.placement.plane == "sagittal"
                    paired(*(self._opened.scan, other)[:: 1 if is_sagittal else -1])
                    found.append((self.volume, node) if is_sagittal else (node, self.volume))
        return found if len(found) == 1 else []

    def set_axial(self, node: Any, overwrite: bool = False) -> None:
        """Choose the series on which the width is measured, or None."""
        case, opened = self.settled(), self._opened
        image = Image(node) if node else None
        partner = volumes.volume_scan_of(image) if image else None
        source = replace(case.source, partner=None)
        if image and partner:
            partner = replace(partner, source=volumes.as_placed(partner.source, image))
            source = paired(
                replace(opened.scan, source=volumes.as_placed(source, opened.image)), partner
            ).source
        if not (source.partner and case.source.partner and source.same_scan(case.source)):
            if (
                any(frame >= source.frames and case.drawing(frame) for frame in case.key_frames)
                and not overwrite
            ):
                raise WouldOverwrite(
                    "The width that you placed belongs to the axial series that is chosen now."
                )
            case = self.task.with_series(case, source)
        self.workspace.set_partner(image)
        self._change(case)
        self._entered()

    def _entered(self) -> None:
        opened = self._opened
        if self.case.source.placement:
            views.side_by_side(
                [image.volume for image, _ in opened.panes], list(Stance.by_plane(self.case))
            )
        self.workspace.watch_views()
        self.show_measured()
        self._encode_ahead()

    def _current(self, case: Case) -> Case:
        opened, source = self._opened, case.source
        partner: Source | None = source.partner
        if partner and not opened.partner:
            raise ObGynError(
                "The axial series is no longer in the scene. Choose it again, or choose none."
            )
        if partner and opened.partner:
            partner = volumes.as_placed(partner, opened.partner)
        return replace(
            case, source=replace(volumes.as_placed(source, opened.image), partner=partner)
        )

    def show_measured(self) -> None:
        """Bring each view to its measured slice."""
        for frame, drawing in self.case.shapes.items():
            with suppress(ObGynError):  # Its series has left the scene.
                image, index = self._opened.pane_of(frame)
                image.go_to(index)
                points = to_ras(
                    image.pixel_to_world(index),
                    np.vstack([shape.array for shape in drawing.values()]),
                )
                for node in image.facing_views():
                    views.zoom_to(
                        node, points.mean(axis=0), 2.4 * float(np.ptp(points, axis=0).max()) or 200
                    )

    # Measuring

    @property
    def can_measure(self) -> bool:
        """Whether anything proposes: a trained model, or the box assist."""
        return assist.is_installed() or not self.task.needs_box(None)

    def _encode_ahead(self) -> None:
        self._stop_encoding()
        opened = self._opened
        ready = (
            assist.is_installed()
            and self.task.needs_box(None)
            and all(map(find_spec, ("onnxruntime", "cv2", "contourpy")))
        )
        if (
            ready
            and self.case.is_blank
            and not self.review.blind
            and bool(self.case.source.partner) == bool(opened.partner)
        ):
            case, frame = self.case, self.frame
            scan = opened.scan_for(case)

            def work(progress: Progress) -> None:
                from obgyn.tasks.uterus.assisted import encode_ahead

                encode_ahead(case, scan, frame, progress)

            # A failure here comes again, with its message, when the user measures.
            self.ahead = Job(work, lambda _: self._stop_encoding(), lambda: None)

    def _stop_encoding(self) -> None:
        if self.ahead:
            self.ahead.cancel()
        self.ahead = None

    def _leave(self) -> None:
        self._stop_encoding()
        super()._leave()

    def measure(self, hint: Hint | None = None, overwrite: bool = False, wait: bool = True) -> None:
        """With the box assist and no box yet, this asks for the box. With nothing installed, for the points."""
        if hint is None and not self.can_measure:
            self.guide()
        elif (
            hint is None
            and self.task.needs_box(None)
            and self.task.hint_from(self.case).box is None
        ):
            self.pick_box(overwrite)
        else:
            self._stop_encoding()
            super().measure(hint, overwrite, wait)

    def pick_box(self, overwrite: bool = False) -> None:
        self._guard(overwrite)
        self._encode_ahead()

        def boxed(corners: Floats) -> None:
            self.measure(Hint(box=bounds(corners), frame=self.frame), overwrite, wait=False)

        self._ask(2, 2, self.task.part(BOX).prompt, boxed)

    def guide(self, names: Sequence[str] = MARKED) -> None:
        """Ask for each point and ruler in turn. A right-click stops."""
        planes = Stance.by_plane(self.case)
        names = [name for name in names if ("axial" if name == WIDTH else "sagittal") in planes]
        if not names:
            return
        part = self.task.part(names[0])

        def placed(clicks: Floats) -> None:
            self.draw(part.name, clicks)
            if part.name != WIDTH and self._opened.partner and not self._has(WIDTH):
                self._show_level(self.frame, clicks.mean(axis=0))
            self.guide(names[1:])

        self._ask(part.shape.clicks, part.shape.clicks or 1, part.prompt, placed, part.name)

    def _has(self, name: str) -> bool:
        return any(name in drawing for drawing in self.case.shapes.values())

    def _show_level(self, frame: int, pixel: Floats) -> None:
        """Bring the axial view to a place on the sagittal slice."""
        if partner := self._opened.partner:
            world = to_ras(self._opened.image.pixel_to_world(frame), pixel)
            index = round(np.linalg.solve(partner.pixel_to_world(0), [*world, 1])[2])
            partner.go_to(int(np.clip(index, 0, len(partner.arrays) - 1)))

    def _pane(self, name: str) -> tuple[Image, int]:
        return self._opened.panes[-1 if name == WIDTH else 0]

    # Correcting and reporting

    def swap_ends(self) -> None:
        """The fundus was taken for the exocervix. The thickness is then on the cervix, and is removed."""
        case, frame = self.settled(), self.task.main_frame(self.case)
        fundus, _, exocervix = (case.drawing(frame).get(name) for name in POINTS)
        if fundus is None or exocervix is None:
            raise ObGynError("There is no fundus and exocervix to swap yet.")
        for name, shape in (("fundus", exocervix), ("exocervix", fundus), ("thickness", None)):
            case = self.task.edit(case, frame, name, shape)
        for each in [each for each in case.shapes if WIDTH in case.shapes[each]]:
            case = self.task.edit(case, each, WIDTH, None)
        self._edited(case, frame)

    def set_observable(self, observable: bool) -> None:
        """Saying that the uterus can't be seen removes the shapes. It can be approved, and trains a model."""
        case = self.settled().with_inputs(observable=None if observable else False)
        self._edited(case if observable else case.edited(shapes={}, key_frames={}), self.frame)

    def set_picture(self, plane: str = "sagittal", anterior: str = "left") -> None:
        """For a single picture, which doesn't say how it lies."""
        if self.case.shapes and plane != Stance.of(self.case, 0).plane:
            raise ObGynError("Remove the shapes before changing the plane.")
        self.set_details(plane=plane, anterior=anterior)

    def sentence(self) -> str:
        return measures.sentence(self.case)
