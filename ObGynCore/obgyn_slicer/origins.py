"""Find the file behind a volume, for its scale. A volume's own spacing is no evidence: Slicer defaults it silently."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from obgyn.errors import MissingPackage, ObGynError
from obgyn.scans.calibration import Calibration, untrusted
from obgyn.scans.folders import correlation, open_scan
from obgyn.scans.formats import format_of
from obgyn.scans.read import read_series
from obgyn.scans.scan import Scan
from obgyn_slicer import desktop
from obgyn_slicer.images import Image

SOURCE_ATTRIBUTE = "ObGynBiometry.source"
_SAME_PICTURE = 0.98


def scan_of(image: Image) -> Scan:
    """The node's pixels, with the file's identity and scale if the node still holds the file's picture.

    Arranges `image`, so that coordinates are the file's however Slicer loaded it.
    """
    paths = source_files(image)
    if not paths:
        why = "The image has no source file, so its spacing counts only once confirmed."
        return _unsourced(image, untrusted(tuple(image.volume.GetSpacing()[:2]), why))
    try:
        original = open_scan(paths[0]) if len(paths) == 1 else read_series(paths, str(paths[0]))
        if _align(image, original):
            return replace(original, frames=image.frames())
        why = "The image no longer matches its source file, so the file's scale doesn't apply."
    except MissingPackage:
        # Slicer has decoded what we can't. The header still gives the scale.
        if len(paths) == 1 and paths[0].is_file() and format_of(paths[0]) == "dicom":
            from obgyn.scans.dicom import read_dicom, read_header

            header = read_header(paths[0])
            if (header.Columns, header.Rows) == image.size:
                return read_dicom(paths[0], image.frames())
        why = "Its source file can't be read without the extension's packages."
    except ObGynError as error:
        why = f"Its source file can't be read. {error}"
    return _unsourced(image, untrusted(tuple(image.volume.GetSpacing()[:2]), why))


def source_files(image: Image) -> list[Path]:
    holder = image.sequence or image.volume
    if opened := holder.GetAttribute(SOURCE_ATTRIBUTE):
        return [Path(opened)]
    uids = [
        uid
        for item in image.items()
        for uid in (item.GetAttribute("DICOM.instanceUIDs") or "").split()
    ]
    uids = uids or (image.volume.GetAttribute("DICOM.instanceUIDs") or "").split()
    names = [desktop.file_for_instance(uid) for uid in dict.fromkeys(uids)]
    if names and all(names):
        return list(map(Path, names))
    storage = holder.GetStorageNode()
    if storage is None or not storage.GetFileName():
        return []
    names = list(
        dict.fromkeys(
            storage.GetFullNameFromNthFileName(n) for n in range(storage.GetNumberOfFileNames())
        )
    )
    return list(
        map(
            Path,
            names if len(names) == len(image.arrays) > 1 else [storage.GetFullNameFromFileName()],
        )
    )


def _align(image: Image, original: Scan) -> bool:
    count = len(image.arrays)
    if (original.source.size, original.source.frames) != (image.size, count):
        return False
    step = max(1, min(image.size) // 200)
    per_frame = any(region.frame is not None for region in original.calibration.regions)
    files = {
        index: original.frames[index][::step, ::step]
        for index in (range(count) if per_frame else {0, count - 1})
    }

    def likeness(mirror: tuple[int, int]) -> float:
        image.arrange((*mirror, 1))
        frames = image.frames()
        return min(
            abs(correlation(frames[index][::step, ::step], file)) for index, file in files.items()
        )

    best = max([(1, 1), (1, -1), (-1, 1), (-1, -1)], key=likeness)
    if likeness(best) >= _SAME_PICTURE:
        return True
    image.arrange((1, 1, 1))
    return False


def _unsourced(image: Image, calibration: Calibration) -> Scan:
    name, stack = image.volume.GetName() or "scan", image.sequence is None and len(image.arrays) > 1
    return Scan.of(image.frames(), name, calibration, times_s=_sequence_times(image), stack=stack)


def _sequence_times(image: Image) -> tuple[float, ...] | None:
    """From the sequence's index. Its playback rate is a default, and says nothing."""
    sequence = image.sequence
    to_seconds = {"s": 1.0, "ms": 0.001}.get(sequence.GetIndexUnit()) if sequence else None
    if sequence is None or to_seconds is None or sequence.GetIndexType() != sequence.NumericIndex:
        return None
    times = (
        np.array([float(sequence.GetNthIndexValue(n)) for n in range(len(image.arrays))])
        * to_seconds
    )
    # A new sequence is in seconds by default, even when it only counts 0, 1, 2.
    return None if (np.diff(times) == 1).all() else tuple((times - times[0]).tolist())
