"""The sample scans of `make demo` and of Slicer's Sample Data. Listing them imports nothing heavy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from obgyn.files import replacing

if TYPE_CHECKING:
    from obgyn.geometry.shapes import XY, Pixels


@dataclass(frozen=True)
class Sample:
    name: str
    task: str
    truth: str
    mm_per_px: XY
    frames: Callable[[XY], list[Pixels]]

    def write(self, folder: Path) -> Path:
        from obgyn.phantoms.dicom import ultrasound_dataset, with_screen

        frames = [with_screen(frame, self.mm_per_px) for frame in self.frames(self.mm_per_px)]
        path = folder / f"{self.name}.dcm"
        with replacing(path) as draft:
            ultrasound_dataset(frames, self.mm_per_px).save_as(draft, enforce_file_format=True)
        return path


def _head(bpd_mm: float, ofd_mm: float, degrees: float) -> Callable[[XY], list[Pixels]]:
    def frames(mm_per_px: XY) -> list[Pixels]:
        from obgyn.tasks.head.phantom import head_phantom

        return [head_phantom(bpd_mm, ofd_mm, degrees, mm_per_px, seed=round(bpd_mm))[0]]

    return frames


def _nuchal(nt_mm: float) -> Callable[[XY], list[Pixels]]:
    def frames(mm_per_px: XY) -> list[Pixels]:
        from obgyn.tasks.nuchal.phantom import nuchal_phantom

        return [nuchal_phantom(nt_mm, mm_per_px)]

    return frames


def _sac(mm_per_px: XY) -> list[Pixels]:
    from obgyn.tasks.sac.phantom import sac_phantom

    return [sac_phantom(mm_per_px=mm_per_px)]


def _pelvic_floor(mm_per_px: XY) -> list[Pixels]:
    from obgyn.tasks.pelvic_floor.phantom import pelvic_clip

    return pelvic_clip()[0]


class MrSample(Sample):
    def write(self, folder: Path) -> Path:
        """A folder with a sagittal and an axial series."""
        from obgyn.phantoms.mr_dicom import mr_datasets, write_series
        from obgyn.tasks.uterus.phantom import Pelvis

        for plane in ("sagittal", "axial"):
            series = Pelvis().series(plane, 5, self.mm_per_px[0])
            write_series(folder / self.name / plane, mr_datasets(*series, self.name))
        return folder / self.name


def _uterus(mm_per_px: XY) -> list[Pixels]:
    """The middle sagittal slice."""
    from obgyn.tasks.uterus.phantom import Pelvis

    placement, side, count = Pelvis().placement("sagittal", 5, mm_per_px[0])
    return [(Pelvis().picture(placement, side, count // 2) // 4).astype("uint8")]


SAMPLES = (
    Sample(
        "simulated-head",
        "head",
        "HC 192.3 mm, BPD 54 mm, OFD 68 mm",
        (0.16, 0.16),
        _head(54, 68, 12),
    ),
    Sample(
        "simulated-large-head",
        "head",
        "HC 280.6 mm, BPD 80 mm, OFD 98 mm",
        (0.22, 0.22),
        _head(80, 98, -8),
    ),
    Sample("simulated-sac", "sac", "diameters 26 and 16 mm", (0.14, 0.14), _sac),
    Sample("simulated-nt", "nuchal", "NT 1.8 mm", (0.075, 0.075), _nuchal(1.8)),
    Sample("simulated-raised-nt", "nuchal", "NT 4.2 mm", (0.075, 0.075), _nuchal(4.2)),
    Sample(
        "simulated-valsalva",
        "pelvic-floor",
        "urethral rotation 22 degrees",
        (0.25, 0.25),
        _pelvic_floor,
    ),
    MrSample(
        "simulated-uterus",
        "uterus",
        "78 mm along its axis, 38 mm thick, 50 mm wide",
        (1.0, 1.0),
        _uterus,
    ),
)
