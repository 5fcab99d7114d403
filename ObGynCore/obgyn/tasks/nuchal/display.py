"""The band's thickness as a curve, and the check of the magnification."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from obgyn.cases.case import Case, Proposal
from obgyn.errors import OutOfRange
from obgyn.geometry.shapes import Floats
from obgyn.messages import Message
from obgyn.results.chart import Chart
from obgyn.tasks.display import Display
from obgyn.tasks.nuchal import measures
from obgyn.tasks.nuchal.parts import CALIPERS, borders_of
from obgyn.tasks.nuchal.plane_checks import without_landmarks_seen
from obgyn.tasks.nuchal.ranking import upper_limit_mm

_COARSEST_PIXEL_MM = 0.1
"""The standard for NT: the smallest step of a caliper changes the value by no more than this."""
_ROUNDING_MM = 1e-9
_LIMIT = Message("95th centile")


class NuchalDisplay(Display):
    """One frame, with the curve of the band's thickness."""

    def stored_checks(self, proposal: Proposal) -> list[str]:
        """No landmark is ever said to have been seen."""
        return without_landmarks_seen(proposal.checks)

    def checks(self, case: Case) -> list[str]:
        """Whether the picture is magnified enough."""
        frame = case.first_frame
        calipers = case.drawing(frame).get(CALIPERS)
        if calipers is None or not case.calibration.on_frame(frame):
            return []
        pixel = case.calibration.pixel_at(calipers.array[0], frame)
        has_no_scale = pixel == (1.0, case.calibration.aspect)
        if has_no_scale or max(pixel) <= _COARSEST_PIXEL_MM + _ROUNDING_MM:
            return []
        return [
            Message(
                "A pixel is {size:.3f} mm, coarser than the 0.1 mm that NT needs: magnify more.",
                size=max(pixel),
            )
        ]

    def charts(self, case: Case) -> list[Chart]:
        """The thickness along the band, with the calipers' place and the 95th centile."""
        frame = case.first_frame
        borders = borders_of(case.drawing(frame))
        results = measures.read(case)
        if borders is None or not results or results[0].number is None:
            return []
        nt = results[0]
        calipers = case.shapes[frame][CALIPERS].array
        pixel = case.calibration.scale_for(calipers, frame).pixel
        upper, lower = borders * pixel
        middle = (upper + lower) / 2
        steps = np.linalg.norm(np.diff(middle, axis=0), axis=1)
        along = np.concatenate([[0], np.cumsum(steps)])

        marked = np.full(len(along), np.nan)
        marked[np.linalg.norm(middle - calipers.mean(axis=0) * pixel, axis=1).argmin()] = nt.number
        curves: dict[str, Floats] = {
            Message("thickness"): np.linalg.norm(lower - upper, axis=1),
            Message("calipers"): marked,
        }
        if nt.mm is not None and nt.given and nt.given.mm is not None:
            with suppress(OutOfRange):
                curves[_LIMIT] = np.full(len(along), upper_limit_mm(nt.given.mm))
        title = Message("Thickness along the band")
        x_label = Message("Along the band ({unit})", unit=nt.unit)
        return [Chart(title, x_label, nt.unit, along, curves, limits=(_LIMIT,))]
