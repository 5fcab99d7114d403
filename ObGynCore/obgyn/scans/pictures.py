"""PNG, JPEG, TIFF and BMP. A picture's DPI says nothing about anatomy, and is never read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from obgyn.errors import ScanError
from obgyn.geometry.shapes import Pixels
from obgyn.scans.calibration import Calibration
from obgyn.scans.scan import MAX_FRAME_PIXELS, Frames, Scan, check_size, to_grey

FORMATS = ("PNG", "JPEG", "TIFF", "BMP")
_STAMP = re.compile(r"ObGynBiometry (\d+)x(\d+) at ([\d.]+) x ([\d.]+) mm/px")


def scale_stamp(size: tuple[int, int], calibration: Calibration) -> str:
    """The comment by which our own pictures keep their scale. It names the size, so a resized copy loses it."""
    scale = calibration.mm_per_px
    return (
        f"ObGynBiometry {size[0]}x{size[1]} at {scale[0]:.9f} x {scale[1]:.9f} mm/px"
        if scale
        else ""
    )


def read_picture(path: Path) -> Scan:
    try:
        picture = Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise ScanError(
            f"The picture is over the limit of {MAX_FRAME_PIXELS // 10**6} million pixels."
        ) from error
    with picture:
        size, count = (
            picture.size,
            getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1,
        )
        check_size(*size, count)
        comment = picture.info.get("comment", "")

    def read_from(start: int) -> Iterator[Pixels]:
        with Image.open(path, formats=FORMATS) as pages:
            for index in range(start, count):
                pages.seek(index)
                if pages.size != size:
                    raise ScanError(
                        "The pages of this TIFF differ in size. Save each as a file of its own."
                    )
                page = ImageOps.exif_transpose(pages)
                yield to_grey(np.asarray(page if page.mode[0] in "IF" else page.convert("L")))

    frames = Frames(count, read_from)
    stamp = _STAMP.search(str(comment))
    if stamp and (int(stamp[2]), int(stamp[1])) == frames.first.shape:
        return Scan.of(
            frames, str(path), Calibration.uniform((float(stamp[3]), float(stamp[4])), "export")
        )
    return Scan.of(frames, str(path), stack=count > 1)
