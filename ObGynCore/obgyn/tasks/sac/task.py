"""The gestational sac: an outline on the fluid's edge, its smallest rectangle, and the diameters of that."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case, Proposal, State
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.geometry.curves import crosses_itself
from obgyn.geometry.rectangles import convex_hull, minimum_rectangle
from obgyn.geometry.shapes import XY, Curve, Drawing, Outline, Rectangle, Ruler, Shape, within
from obgyn.pregnancy import growth
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.lengths import CROSSED, length
from obgyn.tasks.task import Measurement, Part, Task

SACS = {"sac": "", "twin sac": "_twin"}
"""Each outline's name, and the ending of its measurements' names."""
_PLAUSIBLE_MM = (1, 120)


def _parts(sac: str, colour: tuple[int, int, int]) -> tuple[Part, ...]:
    return (
        Part(
            sac,
            Curve,
            colour,
            "Click around the inner edge of the sac, then right-click.",
            mask_label=1,
        ),
        Part(f"{sac} rectangle", Rectangle, (170, 170, 255)),
        Part(f"{sac} long", Ruler, (120, 255, 120), locked="always"),
        Part(f"{sac} short", Ruler, (0, 220, 255), locked="always"),
    )


class SacTask(Task):
    name, headline, takes_others = "sac", ("MSD",), True
    parts = (*_parts("sac", (255, 214, 0)), *_parts("twin sac", (255, 140, 200)))
    detail_types = growth.DETAIL_TYPES

    def _propose(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        from obgyn.tasks.sac.finder import find_sac

        model, method = self.load_model(hint)
        if (judge := self.judge_for(model)) is model:
            found = find_sac(model, method, scan, hint, progress)
        else:
            from obgyn.tasks.sac.other_models import sac_by

            found = sac_by(model, judge, method, scan, hint, progress)
        shapes = {found.frame: {"sac": Curve.of(found.outline.round(3))}}
        return Proposal(
            found.method, shapes, found.doubts, certainty={found.frame: found.certainty}
        )

    def with_twin(self, case: Case, twin: Proposal) -> Case:
        """Add a second sac to a case, and leave the first as it stands."""
        ((frame, drawing),) = twin.shapes.items()
        outline, first = drawing["sac"], case.drawing(frame).get("sac")
        if first is None:
            raise ObGynError("Outline the first sac on this frame before its twin.")
        if (
            math.dist(first.array.mean(axis=0), outline.array.mean(axis=0))
            < 0.25 * np.ptp(first.array, axis=0).min()
        ):
            raise ObGynError("That is the sac that is already outlined. Click in the other one.")
        earlier = case.proposal or replace(twin, shapes={}, doubts=())
        proposal = replace(
            earlier,
            shapes={frame: {**earlier.shapes.get(frame, {}), "twin sac": outline}},
            doubts=tuple(
                dict.fromkeys(
                    doubt for doubt in (*earlier.doubts, *twin.doubts) if "second sac" not in doubt
                )
            ),
        )
        kept = {
            name: shape
            for name, shape in case.drawing(frame).items()
            if not name.startswith("twin")
        }
        state: State = "proposed" if case.state == "proposed" else "corrected"
        return replace(
            case, shapes={frame: {**kept, "twin sac": outline}}, proposal=proposal, state=state
        )

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """The rectangle follows a changed outline, even if it had been dragged."""
        case = super().edit(case, frame, name, shape)
        dragged = f"{name} rectangle"
        return case.with_shape(frame, dragged, None) if dragged in case.drawing(frame) else case

    def guides(self, case: Case, frame: int) -> Drawing:
        drawing, guides = case.drawing(frame), dict[str, Shape]()
        for sac in SACS.keys() & drawing.keys():
            pixel = case.calibration.pixel_at(drawing[sac].array.mean(axis=0), frame)
            rectangle = drawing.get(f"{sac} rectangle") or minimum_rectangle(
                drawing[sac].trace(), pixel
            )
            middles = (rectangle.array + np.roll(rectangle.array, -1, axis=0)) / 2
            short, long = sorted(
                (Ruler.of(middles[0::2]), Ruler.of(middles[1::2])),
                key=lambda ruler: ruler.length(pixel),
            )
            guides |= {f"{sac} rectangle": rectangle, f"{sac} long": long, f"{sac} short": short}
        return guides

    def shapes_of(self, measurement: str) -> tuple[str, ...]:
        sac = "twin sac" if measurement.endswith("_twin") else "sac"
        sides = [
            side
            for side in ("long", "short")
            if side in measurement or measurement.startswith("MSD")
        ]
        return tuple(f"{sac} {side}" for side in sides) + (sac,) * (len(sides) != 1)

    def measure(self, case: Case) -> list[Measurement]:
        frame = self.main_frame(case)
        visible, found = self.visible(case, frame), []
        for sac, ending in SACS.items():
            if sac in visible:
                found += [
                    replace(each, name=each.name + ending)
                    for each in self._one(case, frame, visible, sac)
                ]
        return growth.interpreted(found, case.details, case.source.study_date)

    def _one(self, case: Case, frame: int, visible: Drawing, sac: str) -> list[Measurement]:
        edge = visible[sac].trace()
        if crosses_itself(edge[:: len(edge) // 120 or 1]):
            return [Measurement("MSD", None, "", CROSSED, frame=frame)]
        long, short = (Ruler(visible[f"{sac} {side}"].points) for side in ("long", "short"))

        def mean(pixel: XY) -> float:
            return (
                (long.length(pixel) + short.length(pixel)) / 2 if short.length((1, 1)) >= 1 else 0
            )

        # A dragged rectangle gives the diameters, so it too must be on the picture.
        extent = edge if within(long.array.mean(axis=0), case.source.box) else long.array
        msd = length("MSD", mean, extent, case, frame, _PLAUSIBLE_MM, ["Mean of two diameters."])
        if msd.value is None:
            return [msd]
        pixel = case.calibration.scale_for(edge, frame).pixel
        area, perimeter = (
            Outline.of(edge).area(pixel),
            np.linalg.norm((edge - np.roll(edge, 1, axis=0)) * pixel, axis=1).sum(),
        )
        hull = Outline.of(convex_hull(edge)).area(pixel)
        return [
            msd,
            Measurement("sac_long", long.length(pixel), msd.unit, frame=frame),
            Measurement("sac_short", short.length(pixel), msd.unit, frame=frame),
            Measurement("sac_area", area, f"{msd.unit}2", frame=frame, decimals=0),
            Measurement(
                "sac_circularity",
                float(4 * math.pi * area / perimeter**2),
                "ratio",
                frame=frame,
                decimals=2,
            ),
            Measurement("sac_solidity", area / (hull or 1), "ratio", frame=frame, decimals=2),
        ]
