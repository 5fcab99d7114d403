"""The task: outlines on every frame, corrected on key frames, and the measurements that follow."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case, Details, Proposal
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import XY, Drawing, Floats, Ruler, Shape
from obgyn.geometry.views import View
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor import measures
from obgyn.tasks.pelvic_floor.key_frames import propagate
from obgyn.tasks.pelvic_floor.landmarks import landmarks
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIENTATIONS, ORIGIN, PARTS, REFERENCE_LINE
from obgyn.tasks.task import Chart, Measurement, Task

_CHARTS = {
    "Height above the symphysis": tuple(measures.HEIGHTS),
    "Angles": ("retrovesical_angle", "urethral_inclination", "anorectal_angle"),
    "Distances": ("hiatal_ap_diameter", "pubis_to_fundus"),
}
CHART_TITLES = tuple(_CHARTS)


class PelvicFloorTask(Task):
    name = "pelvic-floor"
    parts = PARTS
    detail_types = {
        "orientation": tuple(ORIENTATIONS),
        "between": ("flow", "linear"),
        "rest_frame": int,
        "peak_frame": int,
        "clip": bool,
    }
    whole_clip = takes_others = True
    caveat = "These measures have not been validated against clinicians' values."

    def _propose(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        from obgyn.tasks.pelvic_floor.finder import outline_clip, survey

        model, method = self.load_model(hint)
        judge = self.judge_for(model)
        seen = survey(judge, scan, hint)
        if scan.source.stack and not hint.details.get("clip"):
            raise ObGynError(
                "These frames could be the slices of a 3D volume. If they are a clip, say so: "
                "tick 'This stack is a clip', or give --clip."
            )
        shapes, certainty = outline_clip(model, judge, scan, seen, progress)
        details: dict[str, str | int] = {"orientation": seen.orientation}
        details |= measures.rest_and_peak(
            Case(self.name, scan.source, scan.calibration, shapes, details=details)
        )
        doubts = list(seen.doubts)
        if skipped := scan.source.frames - len(shapes):
            doubts.append(
                f"{skipped} of {scan.source.frames} frames don't show the pelvic floor, and have no outlines."
            )
        if len(shapes) > (unseen := sum("pubis" not in drawing for drawing in shapes.values())) > 0:
            doubts.append(
                f"The pubis is missing on {unseen} frames, which can't be chosen as rest or Valsalva."
            )
        for frame in dict.fromkeys(
            int(details.get(key, min(shapes))) for key in ("rest_frame", "peak_frame")
        ):
            if missing := [organ for organ in ORGANS if organ not in shapes[frame]]:
                doubts.append(f"Not found on frame {frame}: {', '.join(missing)}.")
        return Proposal(method, shapes, tuple(doubts), details=details, certainty=certainty)

    def details_from(self, drawing: Drawing) -> Details:
        def middle(*organs: str) -> Floats | None:
            centres = [drawing[organ].array.mean(axis=0) for organ in organs if organ in drawing]
            return np.mean(centres, axis=0) if centres else None

        front, back = middle("pubis", "urethra", "bladder"), middle("anus", "rectum", "levator ani")
        low, high = (
            middle("pubis", "urethra", "vagina", "anus"),
            middle("bladder", "uterus", "rectum"),
        )
        if front is None or back is None or low is None or high is None:
            return {}
        signs = (1 if back[0] > front[0] else -1, 1 if high[1] > low[1] else -1)
        return {"orientation": next(name for name, own in ORIENTATIONS.items() if own == signs)}

    def would_lose_work(self, case: Case) -> bool:
        return case.state in ("approved", "rejected")

    def adopt(
        self, case: Case, proposal: Proposal, scan: Scan, progress: Progress = ignore_progress
    ) -> Case:
        """Key frames stay, and so do the rest and Valsalva frames that the user chose."""
        earlier = case.proposal.details if case.proposal else {}
        chosen = {
            k: v for k, v in case.details.items() if k.endswith("_frame") and v != earlier.get(k)
        }
        fresh = case.with_proposal(proposal).with_inputs(None, **chosen)
        if not case.key_frames:
            return fresh
        kept = {
            key: {**proposal.shapes.get(key, {}), **case.drawing(key)} for key in case.key_frames
        }
        fresh = fresh.edited(shapes={**proposal.shapes, **kept}, key_frames=case.key_frames)
        for organ in self.edited_organs(case):
            if any(organ in case.drawing(key) for key in case.key_frames):
                fresh = propagate(fresh, scan, organ, None, progress)
            else:
                fresh = _without(fresh, organ)
        return fresh

    def edited_organs(self, case: Case) -> list[str]:
        return [
            organ for organ in ORGANS if any(organ in names for names in case.key_frames.values())
        ]

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """Removing an organ removes it from the whole clip. Removing a landmark lets it follow the outlines again."""
        case = super().edit(case, frame, name, shape)
        return _without(case, name) if shape is None and name in ORGANS else case

    def drag(self, case: Case, frame: int, name: str, handle: int, to: XY) -> Case:
        if name == REFERENCE_LINE:
            return self.edit(
                case, frame, name, Ruler((landmarks(case, frame)[ORIGIN].points[0], to))
            )
        return super().drag(case, frame, name, handle, to)

    def needs_settling(self, case: Case, name: str) -> bool:
        return (
            name in ORGANS
            and case.source.frames > 1
            and (not case.source.stack or bool(case.details.get("clip")))
        )

    def settle(
        self, case: Case, scan: Scan, frame: int, name: str, progress: Progress = ignore_progress
    ) -> Case:
        first_edit = sum(name in names for names in case.key_frames.values()) <= 1
        case = propagate(
            case,
            scan,
            name,
            None if first_edit or frame not in case.key_frames else frame,
            progress,
        )
        if "rest_frame" not in case.details or "peak_frame" not in case.details:
            case = replace(case, details={**measures.rest_and_peak(case), **case.details})
        return case

    def visible(self, case: Case, frame: int) -> Drawing:
        return {**case.drawing(frame), **landmarks(case, frame)}

    def main_frame(self, case: Case) -> int:
        return self.phase_frame(case, "peak_frame")

    def phase_frame(self, case: Case, key: str) -> int:
        return int(
            np.clip(case.details.get(key, min(case.shapes, default=0)), 0, case.source.frames - 1)
        )

    def measure(self, case: Case) -> list[Measurement]:
        rest, peak = self.phase_frame(case, "rest_frame"), self.phase_frame(case, "peak_frame")
        # The cut-offs hold on Valsalva, which one frame can't be known to show.
        return (
            list(self.measure_frame(case, peak))
            if rest == peak
            else measures.manoeuvre(case, rest, peak)
        )

    def evidence(self, case: Case, measurement: Measurement) -> list[tuple[int, Shape]]:
        own = super().evidence(case, measurement)
        at_rest = replace(measurement, frame=self.phase_frame(case, "rest_frame"))
        return (
            super().evidence(case, at_rest) + own if measurement.name in measures.CHANGES else own
        )

    def shapes_of(self, measurement: str) -> tuple[str, ...]:
        return measures.shapes_of(measurement)

    def shown(self, case: Case) -> list[tuple[int, View | None]]:
        return [
            (frame, None)
            for frame in sorted(
                {self.phase_frame(case, f"{each}_frame") for each in ("rest", "peak")}
            )
        ]

    def checks(self, case: Case) -> list[str]:
        if measures.trigone_is_checked(case, self.main_frame(case)):
            return []
        return [
            "The retrovesical angle is rough, and has no finding, until the trigone is placed on Valsalva."
        ]

    def measure_frame(self, case: Case, frame: int) -> list[Measurement]:
        return list(measures.on_frame(case, frame).values())

    def charts(self, case: Case) -> list[Chart]:
        if not case.shapes:
            return []
        frames = [
            measures.on_frame(case, frame, areas=False) for frame in range(case.source.frames)
        ]
        times = case.source.times_s
        x = np.array(times or range(len(frames)), float)
        charts = []
        for title, names in _CHARTS.items():
            unit = next(
                (
                    each[name].unit
                    for each in frames
                    for name in names
                    if name in each and each[name].unit
                ),
                "",
            )
            curves = {
                name.replace("_", " "): np.array(
                    [
                        each[name].value if name in each and each[name].unit == unit else None
                        for each in frames
                    ],
                    float,
                )
                for name in names
            }
            charts.append(Chart(title, "Time (s)" if times else "Frame", unit, x, curves))
        return charts


def _without(case: Case, organ: str) -> Case:
    drawings = (
        (frame, {n: s for n, s in drawing.items() if n != organ})
        for frame, drawing in case.shapes.items()
    )
    return replace(case, shapes={frame: drawing for frame, drawing in drawings if drawing})
