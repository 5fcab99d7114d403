"""A clip is shown at rest and on Valsalva, and its values as curves over time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.shapes import Floats
from obgyn.messages import Message
from obgyn.results.chart import Chart
from obgyn.results.findings import Phase
from obgyn.results.quantity import Quantity
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.tasks.display import Display, Shown
from obgyn.tasks.pelvic_floor import doubts, measures, quantities
from obgyn.tasks.pelvic_floor.manoeuvre import phase_frame, times_s, trigone_is_checked
from obgyn.tasks.pelvic_floor.parts import PelvicFloorOptions

CHARTS = {
    Message("Height above the symphysis"): quantities.HEIGHTS,
    Message("Angles"): quantities.ANGLES,
    Message("Distances"): (quantities.HIATAL_DIAMETER, quantities.PUBIS_TO_FUNDUS),
}
"""Each chart's title, and its curves."""
_ROUGH_ANGLE = Message(
    "The retrovesical angle is rough, and has no finding, until the trigone is placed on Valsalva."
)


class PelvicFloorDisplay(Display):
    """Valsalva first."""

    def main_frame(self, case: Case) -> int:
        """The Valsalva frame."""
        return phase_frame(case, Phase.VALSALVA)

    def shown(self, case: Case) -> list[Shown]:
        """Rest and Valsalva, in the clip's order."""
        frames = {phase_frame(case, phase) for phase in Phase}
        return [Shown(frame) for frame in sorted(frames)]

    def phases(self, case: Case) -> dict[int, Phase]:
        """The frames that have been proposed or chosen."""
        options = PelvicFloorOptions.of(case.options)
        phases = {}
        if options.rest_frame is not None:
            phases[options.rest_frame] = Phase.REST
        if options.peak_frame is not None:
            phases[options.peak_frame] = Phase.VALSALVA
        return phases

    def times_s(self, case: Case) -> tuple[float, ...] | None:
        """The file's, or by the frame rate that the user gave."""
        return times_s(case)

    def doubts(self, case: Case) -> list[str]:
        """The proposal's, and the organs that the measured frames lack."""
        return doubts.of_case(case)

    def on_frame(self, case: Case, frame: int) -> list[Result]:
        """A frame's positions, angles and areas."""
        return list(_values(case, frame, areas=True).values())

    def checks(self, case: Case) -> list[str]:
        """Whether the retrovesical angle is rough. A decided case also says what wasn't found."""
        checks = doubts.not_found(case) if case.is_decided else []
        if not trigone_is_checked(case):
            checks.append(_ROUGH_ANGLE)
        return checks

    def charts(self, case: Case) -> list[Chart]:
        """Each value against time, or against frames when the clip has no times."""
        if not case.shapes:
            return []
        frames = range(case.source.frames)
        by_frame = [_values(case, frame, areas=False) for frame in frames]
        x = np.array(times_s(case) or frames, float)
        x_label = Message("Time (s)") if times_s(case) else Message("Frame")
        charts = []
        for title, charted in CHARTS.items():
            unit = _first_unit(by_frame, charted)
            curves = {quantity.title: _curve(by_frame, quantity, unit) for quantity in charted}
            charts.append(Chart(title, x_label, unit, x, curves))
        return charts


def _values(case: Case, frame: int, areas: bool) -> dict[Quantity, Result]:
    values = measures.on_frame(case, frame, areas)
    if doubts.is_ampulla_unchecked(case):
        values.pop(quantities.AMPULLA_HEIGHT, None)
    return values


def _first_unit(by_frame: Sequence[Mapping[Quantity, Result]], charted: Sequence[Quantity]) -> Unit:
    """Frames may differ in having a scale, and a chart has one unit."""
    for results in by_frame:
        for quantity in charted:
            if quantity in results and results[quantity].value is not None:
                return results[quantity].unit
    return Unit.NONE


def _curve(by_frame: Sequence[Mapping[Quantity, Result]], quantity: Quantity, unit: Unit) -> Floats:
    curve = np.full(len(by_frame), np.nan)
    for frame, results in enumerate(by_frame):
        result = results.get(quantity)
        if result and result.number is not None and result.unit is unit:
            curve[frame] = result.number
    return curve
