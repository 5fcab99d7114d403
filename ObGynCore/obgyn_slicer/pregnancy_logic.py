"""What the modules that measure a fetus share: the examination that their images belong to."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from obgyn.cases.case import Case, Details
from obgyn.errors import DocumentError, ObGynError
from obgyn.pregnancy.examination import Examination
from obgyn.pregnancy.gathering import examination_key
from obgyn.reports.examinations import SHARED
from obgyn.scans.scan import Scan
from obgyn.tasks.task import Chart
from obgyn_slicer import examinations, stored
from obgyn_slicer.logic import MeasurementLogic

_CHARTS = ("chart", "sac_rule")


class PregnancyLogic(MeasurementLogic):
    @property
    def fetus(self) -> str:
        return str(self.case.details.get("fetus", "A"))

    def examination(self) -> Examination:
        return examinations.around(self._opened.history.case)

    def set_examination(self, **details: str | float | None) -> None:
        """Set `lmp`, `scan_date`, `ga_days`, `chart`, `sac_rule` or `transvaginal`, and for this image's fetus
        `embryo` and `heartbeat`. None removes one. No approval is taken back: no measurement changes."""
        if unknown := details.keys() - {*SHARED, "embryo", "heartbeat"}:
            raise DocumentError(f"An examination has no {unknown.pop()}.")
        self.task.check(
            replace(
                self.case,
                details={name: value for name, value in details.items() if value is not None},
            )
        )
        key = examination_key(self.settled())
        given = {
            name if name in SHARED else f"{self.fetus}.{name}": value
            for name, value in details.items()
        }
        merged = {**examinations.details_of(key), **given}
        examinations.set_details(
            key, {name: value for name, value in merged.items() if value is not None}
        )
        self._opened.history.case = self._completed(self.case)
        self._publish()

    def _completed(self, case: Case) -> Case:
        """The case is measured by its examination's charts."""
        chosen = examinations.details_of(examination_key(case))
        return replace(
            case,
            details={**case.details, **{name: chosen[name] for name in _CHARTS if name in chosen}},
        )

    def set_fetus(self, fetus: str) -> None:
        """Say which twin this image shows: A, B or C."""
        self._set_for_image(fetus=fetus)

    def other_examinations(self) -> dict[str, Any]:
        """The examinations that this image could join, by key, each with one of its volumes."""
        if self.case.source.study_uid:
            return {}
        found = {
            examination_key(case): node.GetNodeReference("volume")
            for node, case in reversed(examinations.cases())
            if case.shapes
        }
        return {key: volume for key, volume in found.items() if volume is not self.volume}

    def join(self, volume: Any) -> None:
        """Make a picture part of another image's examination, or with None, of none."""
        if self.case.source.study_uid:
            raise ObGynError("A DICOM image belongs to its own study, and can't join another.")
        keys = [
            examination_key(case)
            for node, case in examinations.cases()
            if node.GetNodeReference("volume") is volume
        ]
        if volume is not None and not keys:
            raise ObGynError("Nothing has been measured on that image.")
        self._set_for_image(examination=keys[0] if keys else None)

    def _set_for_image(self, **details: str | None) -> None:
        """Whose picture it is holds for every measurement on it, and changes none of them."""

        def changed(case: Case) -> Case:
            return replace(case.with_inputs(None, **details), state=case.state)

        own = self.task.check(changed(self.settled()))
        for node, case in examinations.cases():
            if node.GetNodeReference("volume") is self.volume:
                stored.store(node, changed(case))
        self._change(own)

    def show_growth_chart(self, name: str) -> None:
        def chart() -> Chart:
            for fetus in self.examination().fetuses():
                if fetus.name == self.fetus:
                    return fetus.growth_chart(name)
            raise ObGynError(f"Nothing has been measured in millimetres for fetus {self.fetus}.")

        def charts() -> list[Chart]:
            with suppress(ObGynError):
                return [chart()]
            return []

        chart()
        self._plot(charts)

    def examination_and_scans(self) -> tuple[Examination, Callable[[Case], Scan]]:
        examination = self.examination()
        ids = {case.id for case in examination.cases}
        frames = {
            case.id: stored.frames_of(node) for node, case in examinations.cases() if case.id in ids
        }
        return examination, lambda case: Scan(frames[case.id], case.source, case.calibration)

    def _adopt_details(self, details: Details) -> None:
        """What the user has entered in this scene stands."""
        if details:
            key = examination_key(self.case)
            examinations.set_details(key, {**details, **examinations.details_of(key)})
            self._publish()
