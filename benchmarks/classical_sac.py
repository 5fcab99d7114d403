"""A sac finder by thresholds alone, with which the network is compared.

The constants were chosen by hand. Sizes are in the pixels of the shrunken picture.
"""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from obgyn.geometry.shapes import XY, Pixels

LONGER_SIDE_PX = 200
"""The picture is brought to this size."""
THRESHOLDS = range(10, 100, 6)
"""Fluid is darker than one of these greys."""
SMALLEST_AREA_PX2 = 40
"""A smaller dark region is speckle."""
RIM_KERNEL = np.ones((9, 9), np.uint8)
"""A region's rim is the 4 pixels around it."""
RIM_PERCENTILE = 25
"""A sac's rim is bright nearly all the way round, so its darker part is judged."""
LEAST_SCORE = 45.0
"""Without a click, the rim must be brighter than the fluid by so many grey levels."""


def classical_sac(frame: Pixels, click: XY | None = None) -> np.ndarray | None:
    """The mask of the compact dark region with the brightest rim, at any threshold."""
    zoom = LONGER_SIDE_PX / max(frame.shape)
    resized = cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(resized, (0, 0), 1)
    best_score = 0.0 if click else LEAST_SCORE
    best_region = None
    for outline in dark_outlines(small):
        hull = cv2.convexHull(outline)
        if click and cv2.pointPolygonTest(hull, np.multiply(click, zoom).tolist(), False) < 0:
            continue
        region = cv2.fillPoly(np.zeros_like(small), [hull], 1)
        rim = cv2.dilate(region, RIM_KERNEL) > region
        contrast = np.percentile(small[rim], RIM_PERCENTILE) - np.median(small[region > 0])
        score = contrast * cv2.contourArea(outline) / cv2.contourArea(hull)
        if score > best_score:
            best_score = score
            best_region = region
    if best_region is None:
        return None
    return cv2.resize(best_region * 255, frame.shape[::-1]) > 127


def dark_outlines(picture: Pixels) -> Iterator[np.ndarray]:
    """The outlines at each threshold, but for tiny ones and those that touch the picture's edge."""
    picture_height, picture_width = picture.shape
    for threshold in THRESHOLDS:
        dark = (picture < threshold).astype(np.uint8)
        outlines, _ = cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        for outline in outlines:
            x, y, width, height = cv2.boundingRect(outline)
            margin = min(x, y, picture_width - x - width, picture_height - y - height)
            if margin > 0 and cv2.contourArea(outline) >= SMALLEST_AREA_PX2:
                yield outline
