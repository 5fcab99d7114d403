"""A small picture that stands for a scan."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageOps

from obgyn.geometry.shapes import Pixels
from obgyn.scans.scan import Frames

THUMBNAIL_PX = (64, 48)
"""Five fit side by side in a panel."""


def thumbnail_of(frames: Frames) -> Pixels:
    """The middle frame, as a clip often starts black, on a black ground of the thumbnail's size."""
    picture = Image.fromarray(frames[len(frames) // 2])
    return np.asarray(ImageOps.pad(picture, THUMBNAIL_PX, Image.Resampling.BOX))
