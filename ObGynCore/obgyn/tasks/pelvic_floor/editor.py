"""What correcting an outline or a landmark does to the rest of the clip."""

from __future__ import annotations

from dataclasses import replace

from obgyn.cases.case import Case
from obgyn.geometry.shapes import XY, Drawing, Ruler, Shape
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.scan import Scan
from obgyn.tasks.editor import Editor
from obgyn.tasks.pelvic_floor.key_frames import propagate
from obgyn.tasks.pelvic_floor.landmarks import landmarks
from obgyn.tasks.pelvic_floor.manoeuvre import rest_and_peak
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIGIN, REFERENCE_LINE, PelvicFloorOptions


class PelvicFloorEditor(Editor):
    """An edited frame becomes a key frame, from which its outline is carried to the others."""

    def visible(self, case: Case, frame: int) -> Drawing:
        """The outlines, and the landmarks."""
        return {**case.drawing(frame), **landmarks(case, frame)}

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """A removed organ leaves the whole clip. A removed landmark follows the outlines again."""
        case = case.with_shape(frame, name, shape)
        if shape is None and name in ORGANS:
            return without_organ(case, name)
        return case

    def drag(self, case: Case, frame: int, name: str, handle: int, to: XY) -> Case:
        """The reference line turns about the symphysis."""
        if name != REFERENCE_LINE:
            return super().drag(case, frame, name, handle, to)
        origin = landmarks(case, frame)[ORIGIN].points[0]
        return self.edit(case, frame, name, Ruler((origin, to)))

    def needs_settling(self, case: Case, name: str) -> bool:
        """Whether there is an outline to carry, and a clip to carry it through."""
        if name not in ORGANS or case.source.frames == 1:
            return False
        return not case.source.stack or bool(PelvicFloorOptions.of(case.options).clip)

    def settle(
        self, case: Case, scan: Scan, frame: int, name: str, progress: Progress = ignore_progress
    ) -> Case:
        """Carry an organ from its key frames, and propose rest and Valsalva if there are none."""
        corrections = sum(name in names for names in case.key_frames.values())
        near = None
        if corrections > 1 and frame in case.key_frames:
            near = frame
        case = propagate(case, scan, name, near, progress)
        options = PelvicFloorOptions.of(case.options)
        if options.rest_frame is None or options.peak_frame is None:
            case = replace(case, options=rest_and_peak(case).updated(options))
        return case


def edited_organs(case: Case) -> list[str]:
    """The organs that the user has drawn, corrected or removed on any frame."""
    touched = set().union(*case.key_frames.values())
    return [organ for organ in ORGANS if organ in touched]


def without_organ(case: Case, organ: str) -> Case:
    """The case with an organ taken from every frame."""
    shapes = {}
    for frame, drawing in case.shapes.items():
        others = {name: shape for name, shape in drawing.items() if name != organ}
        if others:
            shapes[frame] = others
    return replace(case, shapes=shapes)
