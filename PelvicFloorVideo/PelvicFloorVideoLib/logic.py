"""What the pelvic floor module offers beyond the shared steps."""

from __future__ import annotations

from obgyn.samples import SAMPLES
from obgyn.tasks.pelvic_floor.task import TASK
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.services import opening
from obgyn_slicer.session import Profile
from obgyn_slicer.tools.options import set_options
from PelvicFloorVideoLib import clips, segmentation


class PelvicFloorVideoLogic(MeasurementLogic):
    """Outlines the pelvic organs through a clip."""

    def __init__(self) -> None:
        super().__init__(Profile([TASK]))

    def open_cystocele(self, wait: bool = True) -> Node:
        """Load the simulated clip of a cystocele. Returns the volume."""
        by_name = {sample.name: sample for sample in SAMPLES}
        return opening.open_simulated(self.session, by_name["simulated-cystocele"], wait)

    def set_orientation(self, orientation: str, overwrite: bool = False, wait: bool = True) -> None:
        """Say which way the picture lies. A proposal is made again, and key frames stay."""
        clips.set_orientation(self.session, orientation, overwrite, wait)

    def set_interpolation(self, between: str) -> None:
        """Fill the frames between key frames by optical `flow`, or by `linear` interpolation."""
        clips.set_interpolation(self.session, between)

    def use_frame_as(self, phase: str) -> None:
        """Make the frame in view the `rest` or the `peak` frame."""
        clips.use_frame_as(self.session, phase)

    def find_phases(self) -> None:
        """Let rest and Valsalva follow the bladder neck's curve again, after `use_frame_as`."""
        clips.find_phases(self.session)

    def confirm_frame(self, *names: str) -> None:
        """Say that the frame in view is right as it stands, or that its named shapes are."""
        clips.confirm_frame(self.session, names)

    def set_frame_rate(self, frames_per_second: float | None) -> None:
        """Give times to a clip whose file has none, such as a folder of stills."""
        set_options(self.session, frame_rate=frames_per_second)

    def go_to_phase(self, phase: str) -> None:
        """Go to the `rest` or the `peak` frame."""
        clips.go_to_phase(self.session, phase)

    def next_key_frame(self) -> None:
        """Go to the next frame that was corrected."""
        clips.next_key_frame(self.session)

    def least_certain_frame(self) -> None:
        """Go to the least certain uncorrected frame; from there, to the next least certain."""
        clips.least_certain_frame(self.session)

    def to_segmentation(self) -> Node:
        """The outlines as a segmentation, which for a sequence follows its browser."""
        return segmentation.to_segmentation(self.session)
