"""The sample scans of `make demo` and of Slicer's Sample Data.

Slicer lists them at its start, so numpy and the tasks are imported only when one is drawn.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from obgyn.files import replacing

if TYPE_CHECKING:
    from obgyn.geometry.shapes import XY, Pixels

_MR_SLICE_MM = 5
_MR_SIGNAL_PER_GREY = 4
"""Brings the simulated MR signal, which stays under 1024, into eight bits."""


@dataclass(frozen=True)
class Sample:
    """A simulated ultrasound scan of known size."""

    name: str
    task: str
    truth: str
    """What it should measure, in words for the command line."""
    mm_per_px: XY
    frames: Callable[[XY], list[Pixels]]
    """Draws its frames, given the size of a pixel."""

    def write(self, folder: Path) -> Path:
        """Write it into a folder as a DICOM file, and return the file."""
        from obgyn.phantoms.dicom import ultrasound_dataset, with_screen

        frames = [with_screen(frame, self.mm_per_px) for frame in self.frames(self.mm_per_px)]
        path = folder / f"{self.name}.dcm"
        with replacing(path) as draft:
            ultrasound_dataset(frames, self.mm_per_px).save_as(draft, enforce_file_format=True)
        return path


class MrSample(Sample):
    """A simulated MR study of the pelvis. Its `frames` are only a preview."""

    def write(self, folder: Path) -> Path:
        """Write a folder with a sagittal and an axial DICOM series, and return it."""
        from obgyn.phantoms.mr_dicom import mr_datasets, write_series
        from obgyn.tasks.uterus.phantom import Pelvis

        study = folder / self.name
        for plane in ("sagittal", "axial"):
            voxels, placement = Pelvis().series(plane, _MR_SLICE_MM, self.mm_per_px[0])
            write_series(study / plane, mr_datasets(voxels, placement, self.name))
        return study


def _head(mm_per_px: XY, bpd_mm: float, ofd_mm: float, tilt_deg: float) -> list[Pixels]:
    from obgyn.tasks.head.phantom import head_phantom

    frame, _ = head_phantom(bpd_mm, ofd_mm, tilt_deg, mm_per_px, seed=round(bpd_mm))
    return [frame]


def _nuchal(mm_per_px: XY, nt_mm: float) -> list[Pixels]:
    from obgyn.tasks.nuchal.phantom import nuchal_phantom

    return [nuchal_phantom(nt_mm, mm_per_px)]


def _sac(mm_per_px: XY) -> list[Pixels]:
    from obgyn.tasks.sac.phantom import sac_phantom

    return [sac_phantom(mm_per_px=mm_per_px)]


def _pelvic_floor(mm_per_px: XY) -> list[Pixels]:
    """Drawn in pixels. Its truth is an angle, which holds at any scale."""
    from obgyn.tasks.pelvic_floor.phantom import pelvic_clip

    frames, _ = pelvic_clip()
    return frames


def _uterus(mm_per_px: XY) -> list[Pixels]:
    """The middle sagittal slice."""
    from obgyn.tasks.uterus.phantom import Pelvis

    pelvis = Pelvis()
    placement, side, count = pelvis.placement("sagittal", _MR_SLICE_MM, mm_per_px[0])
    picture = pelvis.picture(placement, side, count // 2)
    return [(picture // _MR_SIGNAL_PER_GREY).astype("uint8")]


SAMPLES = (
    Sample(
        name="simulated-head",
        task="head",
        truth="HC 192.3 mm, BPD 54 mm, OFD 68 mm",
        mm_per_px=(0.16, 0.16),
        frames=partial(_head, bpd_mm=54, ofd_mm=68, tilt_deg=12),
    ),
    Sample(
        name="simulated-large-head",
        task="head",
        truth="HC 280.6 mm, BPD 80 mm, OFD 98 mm",
        mm_per_px=(0.22, 0.22),
        frames=partial(_head, bpd_mm=80, ofd_mm=98, tilt_deg=-8),
    ),
    Sample(
        name="simulated-sac",
        task="sac",
        truth="diameters 26 and 16 mm",
        mm_per_px=(0.14, 0.14),
        frames=_sac,
    ),
    Sample(
        name="simulated-nt",
        task="nuchal",
        truth="NT 1.8 mm",
        mm_per_px=(0.075, 0.075),
        frames=partial(_nuchal, nt_mm=1.8),
    ),
    Sample(
        name="simulated-raised-nt",
        task="nuchal",
        truth="NT 4.2 mm",
        mm_per_px=(0.075, 0.075),
        frames=partial(_nuchal, nt_mm=4.2),
    ),
    Sample(
        name="simulated-valsalva",
        task="pelvic-floor",
        truth="urethral rotation 22 degrees",
        mm_per_px=(0.25, 0.25),
        frames=_pelvic_floor,
    ),
    MrSample(
        name="simulated-uterus",
        task="uterus",
        truth="78 mm along its axis, 38 mm thick, 50 mm wide",
        mm_per_px=(1.0, 1.0),
        frames=_uterus,
    ),
)
