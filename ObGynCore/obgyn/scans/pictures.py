"""PNG, JPEG, TIFF and BMP. A picture's DPI says nothing about anatomy, and is never read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from obgyn.errors import ScanError
from obgyn.geometry.shapes import Pixels
from obgyn.messages import Message
from obgyn.scans.calibration import Calibration
from obgyn.scans.scan import MAX_FRAME_PIXELS, Frames, Scan, check_size, to_grey

FORMATS = ("PNG", "JPEG", "TIFF", "BMP")
_STAMP = re.compile(
    r"ObGynBiometry (?P<width>\d+)x(?P<height>\d+) at (?P<x_mm>[\d.]+) x (?P<y_mm>[\d.]+) mm/px"
)
_DEEP_GREY_MODES = ("I", "F")
"""How Pillow's names for more than 8 bits of grey begin."""


def scale_stamp(size: tuple[int, int], calibration: Calibration) -> str:
    """The comment by which our own pictures keep their scale. Empty if there is none to keep.

    It names the size, so a resized copy loses the scale.
    """
    if calibration.mm_per_px is None:
        return ""
    width, height = size
    x_mm, y_mm = calibration.mm_per_px
    return f"ObGynBiometry {width}x{height} at {x_mm:.9f} x {y_mm:.9f} mm/px"


def read_picture(path: Path) -> Scan:
    """Read a picture, or the pages of a TIFF. Only our own exports have a scale."""
    try:
        picture = Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError as error:
        limit = MAX_FRAME_PIXELS // 10**6
        raise ScanError(
            Message("The picture is over the limit of {limit} million pixels.", limit=limit)
        ) from error
    with picture:
        size = picture.size
        count = 1
        if picture.format == "TIFF":
            count = getattr(picture, "n_frames", 1)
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
                if not page.mode.startswith(_DEEP_GREY_MODES):
                    page = page.convert("L")
                yield to_grey(np.asarray(page))

    frames = Frames(count, read_from)
    stamp = _STAMP.search(str(comment))
    if stamp and (int(stamp["height"]), int(stamp["width"])) == frames.first.shape:
        mm_per_px = (float(stamp["x_mm"]), float(stamp["y_mm"]))
        return Scan.of(frames, str(path), Calibration.uniform(mm_per_px, "export"))
    return Scan.of(frames, str(path), stack=count > 1)
