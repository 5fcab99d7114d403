"""A scan: grey frames, where they came from, and their scale."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from obgyn.errors import ScanError
from obgyn.geometry.placement import Placement
from obgyn.geometry.shapes import Box, Pixels
from obgyn.scans.calibration import Calibration

MAX_FRAME_PIXELS = 40_000_000
MAX_FRAMES = 20_000
MAX_FILE_BYTES = 16 * 10**9
MAX_VOXELS = 2 * 10**9
MIN_SIDE = 16


def check_size(width: int, height: int, frames: int = 1) -> None:
    """Refuse by the header, before anything is decoded."""
    if width * height > MAX_FRAME_PIXELS:
        raise ScanError(
            f"The picture is {width} × {height}; the limit is {MAX_FRAME_PIXELS // 10**6} million pixels."
        )
    if min(width, height) < MIN_SIDE:
        raise ScanError(f"The picture is only {width} × {height} pixels, too small to be a scan.")
    if not 1 <= frames <= MAX_FRAMES:
        raise ScanError(f"The clip has {frames} frames; it must have 1 to {MAX_FRAMES}.")


def to_grey(pixels: NDArray[Any]) -> Pixels:
    """One 8-bit channel. Deeper pictures are stretched over their own range, and NaN is black."""
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
        low, high = min(float(values.min()), 0), float(values.max())
        is_8_bit = low == 0 and 1 < high <= 255
        pixels = np.round(
            values if is_8_bit else (values - low) * (255 / ((high - low) or 1))
        ).astype(np.uint8)
    return (
        np.asarray(Image.fromarray(pixels).convert("L"))
        if pixels.ndim == 3
        else np.ascontiguousarray(pixels)
    )


class Frames:
    """Frames that are decoded when asked for, so that a long clip needs the memory of one."""

    def __init__(self, count: int, read_from: Callable[[int], Iterator[Pixels]]) -> None:
        self._count, self._read_from = count, read_from

    @classmethod
    def of(cls, frames: Sequence[NDArray[Any]] | NDArray[Any]) -> Frames:
        return cls(len(frames), lambda start: map(to_grey, frames[start:]))

    def clone(self) -> Frames:
        """The same frames, held without keeping this object alive."""
        return Frames(self._count, self._read_from)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Pixels]:
        return self.between(0, self._count)

    def __getitem__(self, index: int) -> Pixels:
        if not 0 <= index < self._count:
            raise ScanError(
                f"There is no frame {index}: frames are counted from 0, and the scan has {self._count}."
            )
        return self.first if index == 0 else next(self.between(index, index + 1))

    @cached_property
    def first(self) -> Pixels:
        return next(self.between(0, 1))

    def between(self, start: int, stop: int) -> Iterator[Pixels]:
        """Frames `start` to `stop - 1`, which is much faster than one at a time."""
        index = start
        try:
            for frame in islice(self._read_from(start), stop - start):
                yield frame
                index += 1
        except (OSError, ValueError, RuntimeError) as error:
            raise ScanError(
                f"Frame {index} can't be decoded, so the file is damaged: {error}"
            ) from error
        if index < stop:
            raise ScanError(f"Frame {index} can't be decoded, so the file is damaged.")


class Input(NamedTuple):
    """Where a scan is."""

    path: Path
    partner: Path | None = None
    """A second series that is measured with the first."""
    files: tuple[Path, ...] = ()
    """A series' own files, by any of which it may be named."""


@dataclass(frozen=True)
class Source:
    """Which scan a case belongs to. It names no patient."""

    file: str
    """The file's full path, or the name of a volume that has no file."""
    size: tuple[int, int]
    frames: int = 1
    digest: str = ""
    """SHA-256 of the first frame."""
    times_s: tuple[float, ...] | None = None
    modality: str = ""
    study_uid: str = ""
    series_uid: str = ""
    instance_uid: str = ""
    patient: str = ""
    """A hash of the patient's ID and name, by which one patient's examinations find each other."""
    study_date: str = ""
    note: str = ""
    stack: bool = False
    """Its frames may be the slices of a volume: the file doesn't say that they follow in time."""
    placement: Placement | None = None
    partner: Source | None = None
    """A second series. Its slices are numbered on from this one's."""

    def __post_init__(self) -> None:
        check_size(*self.size, self.frames)
        if self.times_s is not None and len(self.times_s) != self.frames:
            raise ValueError("there isn't one time for each frame")

    @property
    def box(self) -> Box:
        return (0, 0, self.size[0] - 1, self.size[1] - 1)

    @property
    def identity(self) -> tuple[str, int, str]:
        return self.digest, self.frames, self.instance_uid

    def same_scan(self, other: Source) -> bool:
        partners = {each.partner.identity for each in (self, other) if each.partner}
        return self.identity == other.identity and len(partners) < 2

    @property
    def all_frames(self) -> int:
        return self.frames + (self.partner.frames if self.partner else 0)

    def series_of(self, frame: int) -> tuple[Source, int]:
        """The series that holds a frame, and the frame's number in it."""
        return (
            (self.partner, frame - self.frames)
            if self.partner and frame >= self.frames
            else (self, frame)
        )

    def input(self, moved_to: str = "") -> Input:
        return Input(Path(moved_to or self.file), Path(self.partner.file) if self.partner else None)


@dataclass(frozen=True)
class Scan:
    frames: Frames
    source: Source
    calibration: Calibration = field(default_factory=Calibration)
    voxels: NDArray[Any] | None = field(default=None, compare=False)
    """An MR volume at its full depth, for display."""
    partner: Scan | None = None

    @classmethod
    def of(
        cls, frames: Frames, file: str, calibration: Calibration | None = None, **source: Any
    ) -> Scan:
        height, width = frames.first.shape
        digest = hashlib.sha256(frames.first.data).hexdigest()
        return cls(
            frames,
            Source(file, (width, height), len(frames), digest, **source),
            calibration or Calibration(),
        )

    def some(self, indices: Sequence[int]) -> Iterator[tuple[int, Pixels]]:
        """These frames, which are in order, from one pass through the file."""
        count = len(self.frames)
        if own := {index for index in indices if index < count}:
            yield from (
                each
                for each in enumerate(self.frames.between(min(own), max(own) + 1), min(own))
                if each[0] in own
            )
        if self.partner:
            yield from (
                (index, self.partner.frames[index - count]) for index in indices if index >= count
            )

    def calibrated(self, calibration: Calibration) -> Scan:
        return replace(self, calibration=calibration)


def cut_short(readable: int, expected: int) -> str:
    return (
        f"The file is cut off: it ends after {readable} of {expected} frames."
        if readable < expected
        else ""
    )
