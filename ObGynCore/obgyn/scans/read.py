"""Open a scan by what is in the file, whatever its name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from obgyn.errors import MissingPackage, ObGynError, ScanError
from obgyn.geometry.shapes import Pixels
from obgyn.scans.calibration import Calibration
from obgyn.scans.formats import format_of
from obgyn.scans.scan import MAX_FILE_BYTES, Frames, Scan, check_size


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Every failure becomes an `ObGynError` that names the cause."""
    try:
        if path.is_file() and not path.stat().st_size:
            raise ScanError("The file is empty.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ScanError(f"The file is over the limit of {MAX_FILE_BYTES // 10**9} GB.")
        yield
    except ObGynError:
        raise
    except ModuleNotFoundError as error:
        raise MissingPackage(f"Reading this file needs the package {error.name}.") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ScanError(f"The file can't be opened: {error.strerror}.") from error
    except Exception as error:
        # The decoders raise almost any type on a damaged file.
        raise ScanError(f"The file is damaged or cut off: {error}") from error


def read_scan(path: str | Path) -> Scan:
    """Read a still or a clip."""
    with reading(path := Path(path).absolute()):
        return _read(path)


def _read(path: Path) -> Scan:
    # Each reader is imported on use: together they take longer to load than a measurement takes.
    kind = format_of(path)
    if kind == "dicom":
        from obgyn.scans.dicom import read_dicom

        return read_dicom(path)
    if kind == "picture":
        from obgyn.scans.pictures import read_picture

        return read_picture(path)
    if kind in ("NrrdImageIO", "NiftiImageIO"):
        from obgyn.scans.volumes import read_volume

        return read_volume(path, kind)
    if kind in ("mov", "avi", "matroska"):
        from obgyn.scans.video import read_video

        return read_video(path, kind)
    if kind == "kretz" or path.suffix.lower() == ".mvl":
        from obgyn.scans.dicom import VENDOR_3D_ADVICE

        raise ScanError(
            f"This is a {'GE Voluson (Kretz)' if kind else 'Samsung MVL'} 3D volume, {VENDOR_3D_ADVICE}"
        )
    raise ScanError("This isn't a DICOM, PNG, JPEG, TIFF, BMP, NRRD, NIfTI or video file.")


def read_series(paths: Sequence[Path], name: str) -> Scan:
    """One scan from stills of the same size. Each frame keeps the scale of its own file."""
    first = read_scan(paths[0])
    check_size(*first.source.size, len(paths))

    def still(path: Path) -> Scan:
        scan = read_scan(path)
        if (scan.source.size, scan.source.frames) != (first.source.size, 1):
            raise ScanError(
                f"{path.name} isn't a still of the same size as {paths[0].name}, so they aren't one clip."
            )
        if scan.source.study_uid != first.source.study_uid:
            raise ScanError(
                f"{path.name} is from another study than {paths[0].name}, so they aren't one clip."
            )
        return scan

    def read_from(start: int) -> Iterator[Pixels]:
        return (still(path).frames.first for path in paths[start:])

    calibration = first.calibration
    if first.source.instance_uid:
        each = [still(path).calibration for path in paths]
        if len(set(each)) > 1:
            regions = tuple(
                replace(r, frame=index) for index, own in enumerate(each) for r in own.regions
            )
            calibration = replace(
                next((own for own in each if own.regions), Calibration()), regions=regions
            )
    return Scan(
        Frames(len(paths), read_from),
        replace(first.source, file=name, frames=len(paths)),
        calibration,
    )
