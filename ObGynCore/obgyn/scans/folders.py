"""Find the scans in a folder, and tell a folder of stills from the frames of one clip."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from obgyn.errors import ObGynError, ScanError
from obgyn.files import safe_name
from obgyn.geometry.shapes import Pixels
from obgyn.scans.formats import PICTURE_SUFFIXES, SUFFIXES, format_of
from obgyn.scans.read import read_scan, read_series
from obgyn.scans.scan import Scan

REVIEW_FOLDER = "obgyn-review"
_OUR_EXPORTS = (".mask.png", ".overlay.jpg", ".overlay.mp4", ".masks", ".case.json", REVIEW_FOLDER)
_NO_PICTURE = re.compile(
    rb"DICM.*?1\.2\.840\.10008\.(1\.3\.10|5\.1\.4\.1\.1\.(9|11|66|88|104|481\.[2-9]))[.\0\2]",
    re.DOTALL,
)
"""DICOM directories, waveforms, presentation states, segmentations, reports, PDFs and radiotherapy plans."""
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, SUFFIXES))})$", re.IGNORECASE)
_NEXT_FRAME_LIKENESS = 0.8


def natural_order(path: Path) -> list[tuple[str, int]]:
    """Sorts f2 before f10."""
    return [
        (text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", path.name.casefold())
    ]


def stem_of(file: str) -> str:
    """The name without a scan's extension. A DICOM file named by its UID keeps all its digits."""
    name = os.path.basename(file)  # noqa: PTH119  A list of 10,000 can't wait for pathlib.
    return safe_name(_SUFFIX.sub("", name)) or "scan"


def _entries(folder: Path, wanted: Callable[[os.DirEntry[str]], bool]) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            kept = [
                e.name
                for e in entries
                if e.name[0] != "." and not e.name.endswith(_OUR_EXPORTS) and wanted(e)
            ]
    except OSError as error:
        raise ScanError(f"The folder {folder} can't be opened: {error.strerror}.") from error
    return sorted((folder / name for name in kept), key=natural_order)


def scans_in(folder: Path) -> list[Path]:
    """Files that have a scan's extension, or a scan's content under another."""
    return _entries(folder, lambda entry: entry.is_file() and _is_scan(entry))


def _is_scan(entry: os.DirEntry[str]) -> bool:
    try:
        if entry.name.lower().endswith(PICTURE_SUFFIXES):
            return True
        with open(entry, "rb") as file:  # noqa: PTH123
            if _NO_PICTURE.match(file.read(300), 128):
                return False
        return bool(_SUFFIX.search(entry.name)) or format_of(Path(entry)) is not None
    except OSError:
        return True  # It gets a row that says why it can't be read.


def walk(folder: Path) -> Iterator[Path]:
    """The folder, and every folder below it."""
    yield folder
    for each in _entries(folder, lambda entry: entry.is_dir(follow_symlinks=False)):
        yield from walk(each)


def open_scan(path: str | Path) -> Scan:
    """Read a file, or a folder as the frames of one clip."""
    path = Path(path).absolute()
    if not path.is_dir():
        return read_scan(path)
    frames = scans_in(path)
    if not frames:
        raise ScanError(f"The folder {path.name} holds no pictures.")
    return read_series(frames, str(path))


def looks_like_clip(paths: list[Path]) -> bool:
    """Whether files are numbered alike, and each of a sample of them looks like the one before it."""
    if len(paths) < 3 or len({re.sub(r"\d+(?=\D*$)", "", path.stem) for path in paths}) > 1:
        return False
    likeness = []
    for index in np.unique(np.linspace(1, len(paths) - 1, 12).astype(int)):
        try:
            before, after = read_scan(paths[index - 1]), read_scan(paths[index])
        except ObGynError:
            continue
        if (before.source.size, before.source.study_uid, 1, 1) != (
            after.source.size,
            after.source.study_uid,
            before.source.frames,
            after.source.frames,
        ):
            return False
        likeness.append(correlation(_detail(before.frames.first), _detail(after.frames.first)))
    return bool(likeness) and min(likeness) > _NEXT_FRAME_LIKENESS


def _detail(frame: Pixels) -> np.ndarray:
    """Structures of an organ's size, without the fan and its fading, which all scans share."""
    picture = Image.fromarray(frame).resize((40, 30), Image.Resampling.BOX)
    background = picture.resize((10, 8), Image.Resampling.BOX).resize(
        picture.size, Image.Resampling.BILINEAR
    )
    return np.asarray(picture, float) - np.asarray(background)


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Pearson's, taking two flat pictures as alike."""
    a, b = one - one.mean(), other - other.mean()
    spread = float(np.sqrt(np.sum(a * a) * np.sum(b * b)))
    return float(np.sum(a * b)) / spread if spread else float(np.array_equal(one, other))
