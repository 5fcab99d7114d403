"""The size of a pixel, where that knowledge came from, and which part of the picture it holds for."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from obgyn.errors import ScaleError
from obgyn.geometry.shapes import XY, Box, Floats, Ruler, within

SPACING_RANGE_MM = (0.005, 5.0)
_SHORTEST_RULER_PX = 20

Origin = Literal[
    "none", "regions", "pixel-spacing", "header", "export", "typed", "ruler", "confirmed"
]
_ORIGINS: dict[Origin, str] = {
    "regions": "the scanner's ultrasound region",
    "pixel-spacing": "DICOM PixelSpacing",
    "header": "the MR volume's header",
    "export": "an ObGynBiometry export",
    "typed": "a typed value",
    "ruler": "two clicks on the depth ruler",
    "confirmed": "the file's header, confirmed by the user",
}


def plausible(mm_per_px: XY) -> bool:
    return all(SPACING_RANGE_MM[0] <= value <= SPACING_RANGE_MM[1] for value in mm_per_px)


def same_scale(one: XY, other: XY) -> bool:
    return all(math.isclose(a, b, rel_tol=1e-3) for a, b in zip(one, other, strict=True))


def format_scale(mm_per_px: XY) -> str:
    x, y = mm_per_px
    return f"{x:.4g} mm/px" if same_scale((x, x), (y, y)) else f"{x:.4g} × {y:.4g} mm/px"


@dataclass(frozen=True)
class Region:
    mm_per_px: XY
    box: Box | None = None
    """None for the whole picture."""
    frame: int | None = None
    """None for every frame."""

    def __post_init__(self) -> None:
        if not plausible(self.mm_per_px):
            low, high = SPACING_RANGE_MM
            raise ScaleError(
                f"A scale of {format_scale(self.mm_per_px)} isn't plausible: it must be {low} to {high:g} mm/px."
            )


@dataclass(frozen=True)
class Scale:
    """What to multiply pixel coordinates by, and the unit that results. `px` counts pixel widths."""

    pixel: XY
    unit: Literal["mm", "px"]
    note: str = ""


@dataclass(frozen=True)
class Calibration:
    origin: Origin = "none"
    regions: tuple[Region, ...] = ()
    aspect: float = 1.0
    """A pixel's height over its width, which can be known without a scale."""
    offered: XY | None = None
    """A spacing that the file holds but that can't be trusted until the user confirms it."""
    protected: bool = False
    """The scanner forbids overriding its scale (DICOM PS3.3 C.8.5.5)."""
    note: str = ""

    def __post_init__(self) -> None:
        if not 0.001 <= self.aspect <= 1000:
            raise ScaleError(f"A pixel can't be {self.aspect:g} times as high as it is wide.")

    @classmethod
    def uniform(cls, mm_per_px: XY, origin: Origin, note: str = "") -> Calibration:
        return cls(origin, (Region(mm_per_px),), mm_per_px[1] / mm_per_px[0], note=note)

    @property
    def mm_per_px(self) -> XY | None:
        """The scale, if all of the scan has the same one."""
        if self.regions and all(
            same_scale(r.mm_per_px, self.regions[0].mm_per_px) for r in self.regions
        ):
            return self.regions[0].mm_per_px
        return None

    def on_frame(self, frame: int) -> list[Region]:
        return [region for region in self.regions if region.frame in (None, frame)]

    def panes(self, frame: int, whole: Box) -> list[tuple[Box, XY]]:
        """The separate pictures on a frame, with their pixel sizes: two on a split screen, and no colour box."""
        panes: list[tuple[Box, XY]] = []
        boxes = [(region.box or whole, region.mm_per_px) for region in self.on_frame(frame)]
        for box, pixel in sorted(
            boxes, key=lambda pane: -(pane[0][2] - pane[0][0]) * (pane[0][3] - pane[0][1])
        ):
            if not any(within(np.reshape(box, (2, 2)).mean(axis=0), larger) for larger, _ in panes):
                panes.append((box, pixel))
        return panes or [(whole, (1.0, self.aspect))]

    def pixel_at(self, point: Floats, frame: int) -> XY:
        """The pixel's size at one place, for keeping angles true. It never refuses."""
        holding = (
            r.mm_per_px for r in self.on_frame(frame) if r.box is None or within(point, r.box)
        )
        return next(holding, (1.0, self.aspect))

    def scale_for(self, points: Floats, frame: int) -> Scale:
        """The scale of a shape, from points along it.

        An outline may leave its region by a little, as a large skull does. A ruler's ends may not.
        """
        regions = self.on_frame(frame)
        if not regions:
            return Scale((1.0, self.aspect), "px", "No scale is known, so lengths are in pixels.")
        shares = [1.0 if r.box is None else float(within(points, r.box).mean()) for r in regions]
        touched = [region for region, share in zip(regions, shares, strict=True) if share]
        if not all(same_scale(region.mm_per_px, touched[0].mm_per_px) for region in touched):
            raise ScaleError(
                "The shape lies across two regions with different scales. Keep it within one."
            )
        if max(shares) >= 0.7:
            return Scale(touched[0].mm_per_px, "mm")
        if len(touched) > 1 and sum(shares) >= 0.7:
            raise ScaleError("The shape lies across two separate pictures. Keep it within one.")
        return Scale(
            (1.0, self.aspect),
            "px",
            "The shape is outside the calibrated region, so lengths are in pixels.",
        )

    def typed(
        self, x_mm: float, y_mm: float | None = None, origin: Origin = "typed"
    ) -> Calibration:
        """The user's scale. With one value, the pixel keeps its known shape."""
        if self.protected:
            raise ScaleError(
                "The scanner marked its own scale as protected, so it can't be replaced."
            )
        region = Region((x_mm, x_mm * self.aspect if y_mm is None else y_mm))
        return replace(
            self, origin=origin, regions=(region,), aspect=region.mm_per_px[1] / x_mm, note=""
        )

    def from_ruler(self, ruler: Ruler, length_mm: float) -> Calibration:
        length = ruler.length((1.0, self.aspect))
        if length < _SHORTEST_RULER_PX:
            raise ScaleError(
                "The two clicks are too close for an exact scale. Pick marks that are further apart."
            )
        return self.typed(length_mm / length, origin="ruler")

    def confirmed(self) -> Calibration:
        if self.offered is None:
            raise ScaleError(
                "The file has no spacing to confirm. Type the scale, or click on the depth ruler."
            )
        return self.typed(*self.offered, origin="confirmed")

    def describe(self) -> str:
        scales = list(dict.fromkeys(format_scale(region.mm_per_px) for region in self.regions))
        listed = " and ".join(scales) if len(scales) < 4 else "A scale for each image"
        return (
            f"{listed}, from {_ORIGINS[self.origin]}. {self.note}".strip()
            if scales
            else f"No scale. {self.note}".strip()
        )


def untrusted(mm_per_px: XY, why: str) -> Calibration:
    """No scale, but a spacing for the user to confirm if it could be one."""
    if mm_per_px == (1.0, 1.0) or not plausible(mm_per_px):
        return Calibration(note=why)
    return Calibration(aspect=mm_per_px[1] / mm_per_px[0], offered=mm_per_px, note=why)
