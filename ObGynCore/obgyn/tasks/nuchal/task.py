"""Nuchal translucency: two borders, a caliper pair between them, and the centile for the CRL."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case, Method, Proposal
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import XY, Floats, Outline, Polyline, Rectangle, Ruler, Shape, bounds
from obgyn.pregnancy import growth
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.scan import Scan
from obgyn.tasks.lengths import length
from obgyn.tasks.nuchal import chart
from obgyn.tasks.task import Chart, Measurement, Part, Task

BOX, UPPER, LOWER, CALIPERS = "search box", "upper border", "lower border", "NT"
_PLAUSIBLE_MM = (0.3, 15)
_COARSEST_PIXEL_MM = 0.1
_MOST_BORDER_POINTS = 100
LANDMARK_SEEN_FROM = 0.8
_PAPER = Method(
    "fuzzy level set with HMRF-EM", "1", "tested on 67 readings, with a mean error of 0.4 mm"
)


class NuchalTask(Task):
    name, headline = "nuchal", ("NT",)
    parts = (
        Part(
            CALIPERS,
            Ruler,
            (255, 214, 0),
            "Click the inner edge of each bright line, at the widest part.",
        ),
        Part(
            BOX,
            Rectangle,
            (170, 170, 255),
            "Click two opposite corners of a box around the nuchal band.",
        ),
        Part(UPPER, Polyline, (0, 220, 255), locked="always"),
        Part(LOWER, Polyline, (0, 220, 255), locked="always"),
    )
    detail_types = {
        "crl_mm": float,
        "crl_is_measured": bool,
        "method": ("default", "paper"),
        **growth.DETAIL_TYPES,
    }

    def _propose(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        from obgyn.tasks.nuchal.finder import find_nuchal

        model, method = self.load_model(hint)
        found = find_nuchal(model, scan, hint, progress)
        upper, lower = found.band.upper.round(3), found.band.lower.round(3)
        kept = np.union1d(
            np.linspace(0, len(upper) - 1, _MOST_BORDER_POINTS).round().astype(int),
            [found.calipers],
        )
        shapes: dict[str, Shape] = {
            BOX: Rectangle.upright(found.box),
            UPPER: Polyline.of(upper[kept]),
            LOWER: Polyline.of(lower[kept]),
            CALIPERS: Ruler.of([upper[found.calipers], lower[found.calipers]]),
        }
        seen = [
            name for name, chance in found.seen.landmarks.items() if chance >= LANDMARK_SEEN_FROM
        ]
        unseen = [name for name in found.seen.landmarks if name not in seen]
        standard = found.seen.standard >= 0.5
        checks = [
            f"Plane: {'standard' if standard else 'not standard'}, face {'down' if found.seen.face_down else 'up'}."
        ]
        checks += [
            f"Landmarks {words}: {', '.join(names)}."
            for words, names in (("seen", seen), ("not clearly seen", unseen))
            if names
        ]
        doubts = found.doubts + (
            () if standard else ("This isn't the standard midsagittal plane.",)
        )
        method = _PAPER if hint.details.get("method") == "paper" else method
        return Proposal(
            method,
            {found.frame: shapes},
            doubts,
            tuple(checks),
            certainty={found.frame: found.certainty},
        )

    def hint_from(self, case: Case) -> Hint:
        frame = self.main_frame(case)
        if BOX in case.key_frames.get(frame, ()) and BOX in case.drawing(frame):
            return Hint(box=bounds(case.shapes[frame][BOX].array), frame=frame)
        return Hint()

    def would_lose_work(self, case: Case) -> bool:
        return case.state in ("approved", "rejected") or self._own_calipers(case)

    def _own_calipers(self, case: Case) -> bool:
        frame = self.main_frame(case)
        return CALIPERS in case.key_frames.get(frame, ()) and CALIPERS in case.drawing(frame)

    def adopt(
        self, case: Case, proposal: Proposal, scan: Scan, progress: Progress = ignore_progress
    ) -> Case:
        """The user's box stays theirs, so that measuring again searches in it."""
        hint, fresh = self.hint_from(case), case.with_proposal(proposal)
        box = hint.box and Rectangle.upright(hint.box)
        if hint.frame is not None and box == fresh.drawing(hint.frame).get(BOX):
            return replace(fresh, key_frames={hint.frame: (BOX,)})
        return fresh

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """A new box voids what was traced in the old one, unless the calipers are the user's own."""
        case = super().edit(case, frame, name, shape)
        if self.needs_settling(case, name):
            return replace(case, shapes={frame: {BOX: case.shapes[frame][BOX]}})
        return case

    def needs_settling(self, case: Case, name: str) -> bool:
        return name == BOX and self.hint_from(case).box is not None and not self._own_calipers(case)

    def settle(
        self, case: Case, scan: Scan, frame: int, name: str, progress: Progress = ignore_progress
    ) -> Case:
        if not self.needs_settling(case, name):
            return case
        hint = replace(self.hint_from(case), details=case.details)
        return self.adopt(
            case, self.propose(scan.calibrated(case.calibration), hint, progress), scan
        )

    def slide(self, case: Case, frame: int, name: str, handle: int, to: XY) -> Case:
        """Like `drag`, but the calipers stay on the borders, square across the band."""
        borders = self._borders(case, frame)
        if name != CALIPERS or borders is None:
            return self.drag(case, frame, name, handle, to)
        steps = np.linspace(0, 1, 8, endpoint=False)[:, None]
        fine = (borders[:, :-1, None] + steps * np.diff(borders, axis=1)[:, :, None]).reshape(
            2, -1, 2
        )
        at = np.argmin(
            np.linalg.norm(
                (fine.mean(axis=0) - to) * case.calibration.pixel_at(np.array(to), frame), axis=1
            )
        )
        return self.edit(case, frame, CALIPERS, Ruler.of(fine[:, at]))

    def _borders(self, case: Case, frame: int) -> Floats | None:
        upper, lower = (case.drawing(frame).get(name) for name in (UPPER, LOWER))
        return (
            np.array([upper.points, lower.points])
            if upper and lower and len(upper.points) == len(lower.points)
            else None
        )

    def masked(self, case: Case, frame: int) -> list[tuple[Shape, int]]:
        borders = self._borders(case, frame)
        return (
            [] if borders is None else [(Outline.of(np.vstack([borders[0], borders[1, ::-1]])), 1)]
        )

    def shapes_of(self, measurement: str) -> tuple[str, ...]:
        return (UPPER, LOWER) if measurement.startswith("band") else (CALIPERS,)

    def measure(self, case: Case) -> list[Measurement]:
        frame = self.main_frame(case)
        calipers = case.drawing(frame).get(CALIPERS)
        if not isinstance(calipers, Ruler):
            return []
        nt = length("NT", calipers.length, calipers.array, case, frame, _PLAUSIBLE_MM, decimals=2)
        if nt.value is None:
            return [nt]
        pixel = case.calibration.scale_for(calipers.array, frame).pixel
        band = (
            self._band_measurements(case, nt, pixel)
            if case.proposal and case.proposal.method == _PAPER
            else []
        )
        if nt.unit != "mm":
            return [nt, *band]
        crl_mm = case.details.get("crl_mm")
        ranked = [] if crl_mm is None else ranking(nt.value, float(crl_mm), frame)
        return [replace(nt, finding=finding(nt.value)), *ranked, *band]

    def checks(self, case: Case) -> list[str]:
        frame = self.main_frame(case)
        calipers = case.drawing(frame).get(CALIPERS)
        if calipers is None or not case.calibration.on_frame(frame):
            return []
        size = case.calibration.pixel_at(calipers.array[0], frame)
        coarse = max(size) > _COARSEST_PIXEL_MM + 1e-9 and size != (1.0, case.calibration.aspect)
        return (
            [f"A pixel is {max(size):.3f} mm, coarser than the 0.1 mm that NT needs: magnify more."]
            if coarse
            else []
        )

    def _band_measurements(self, case: Case, nt: Measurement, pixel: XY) -> list[Measurement]:
        frame = self.main_frame(case)
        borders = self._borders(case, frame)
        if borders is None:
            return []
        thickness = np.linalg.norm((borders[1] - borders[0]) * pixel, axis=1)
        area = Outline(self.masked(case, frame)[0][0].points).area(pixel)
        return [
            replace(nt, name="band_maximum", value=float(thickness.max())),
            replace(nt, name="band_minimum", value=float(thickness.min())),
            replace(nt, name="band_area", value=area, unit=f"{nt.unit}2", decimals=1),
        ]

    def charts(self, case: Case) -> list[Chart]:
        frame, measurements = self.main_frame(case), self.measure(case)
        borders = self._borders(case, frame)
        if borders is None or not measurements or measurements[0].value is None:
            return []
        nt, calipers = measurements[0], case.shapes[frame][CALIPERS].array
        pixel = case.calibration.scale_for(calipers, frame).pixel
        upper, lower = borders * pixel
        middle = (upper + lower) / 2
        along = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(middle, axis=0), axis=1))])
        marked = np.full(len(along), np.nan)
        marked[np.linalg.norm(middle - calipers.mean(axis=0) * pixel, axis=1).argmin()] = nt.value
        curves = {"thickness": np.linalg.norm(lower - upper, axis=1), "calipers": marked}
        if high := next((each.value for each in measurements if each.name == "NT_95th"), None):
            curves["95th centile"] = np.full(len(along), high)
        return [
            Chart("Thickness along the band", f"Along the band ({nt.unit})", nt.unit, along, curves)
        ]


def finding(nt_mm: float) -> str:
    """A value that reads 3.50 is flagged."""
    return (
        f"NT of {chart.RAISED_MM} mm or more, the conventional 99th centile."
        if round(nt_mm, 2) >= chart.RAISED_MM
        else ""
    )


def ranking(nt_mm: float, crl_mm: float, frame: int | None = None) -> list[Measurement]:
    try:
        centile, median, high = (
            chart.centile(nt_mm, crl_mm),
            chart.thickness_at(50, crl_mm),
            chart.thickness_at(95, crl_mm),
        )
    except ObGynError as error:
        return [Measurement("NT_centile", None, "", str(error), frame=frame)]
    note = f"For a CRL of {crl_mm:g} mm ({chart.SOURCE})."
    above = f"NT above the 95th centile for the CRL ({chart.SOURCE})." if centile > 95 else ""
    return [
        Measurement("NT_centile", centile, "%", note, above, frame),
        Measurement("NT_median", median, "mm", note, frame=frame, decimals=2),
        Measurement("NT_95th", high, "mm", note, frame=frame, decimals=2),
        Measurement("NT_delta", nt_mm - median, "mm", note, frame=frame, decimals=2),
        Measurement("NT_MoM", nt_mm / median, "MoM", note, frame=frame, decimals=2),
    ]
