"""How tissue moves through a clip, by optical flow.

Flow is found in a small view of the scan area, and kept on a grid of cells, each of which is two
pixels of that view wide. Unless it says otherwise, each constant here was chosen by hand.
"""

from __future__ import annotations

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from obgyn.geometry.shapes import Floats, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.parallel import in_order
from obgyn.progress import Progress
from obgyn.scans.area import scan_area
from obgyn.scans.scan import Frames, Scan

_LONG_SIDE_PX = 256
_MIN_SIDE_PX = 32
_PATCH_PX = 8
"""The side of the patches that the flow search matches. The view's sides are multiples of it."""
_PATCH_STRIDE_PX = 4
_DESCENT_ITERATIONS = 12
_REFINEMENT_ITERATIONS = 3
"""With the two above, these are the search's effort: less than OpenCV's medium preset."""

_ANCHOR_INTERVAL_FRAMES = 6
"""Every so many frames, one is an anchor, from which the flow to those after it is kept."""
_REFERENCE_EXPIRES_PX = 0.25
"""Speckle changes as tissue moves, so a frame is matched against only up to this mean shift."""
_INVERSION_ITERATIONS = 4
"""Fixed-point steps to follow a flow backward."""
_SMOOTHING_PARTS = 40
"""A curve's shifts are smoothed along it, over one part in so many of its length."""

_FAN_CLOSING_CELLS = 5
"""Black gaps narrower than this belong to the fan."""
_FAN_EROSION_CELLS = 9
"""The side of a square that must lie in the fan, for the flow at its middle to be trusted."""
_INFILL_BLUR_CELLS = 15
"""The side of the box filter that spreads trusted flow to the fan's edge."""

_motions: WeakKeyDictionary[Frames, Motion] = WeakKeyDictionary()


def motion_of(scan: Scan) -> Motion:
    """The scan's motion. It lives as long as the scan, so each flow is computed only once."""
    if scan.frames not in _motions:
        _motions[scan.frames] = Motion(scan.frames.clone())
    return _motions[scan.frames]


class Motion:
    """Each frame's flow from the anchor frame before it, computed when it is first needed.

    Slow movement is matched against the anchor rather than the previous frame, so that it isn't
    lost in each step's error.
    """

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._view = _view_of_scan_area(frames)
        self._flows: dict[int, Floats] = {}

    def carry(
        self, points: Floats, key: int, frames: range, progress: Progress
    ) -> dict[int, Floats]:
        """Where a closed curve on frame `key` lies on each of `frames`."""
        first = _anchor_of(min(key, frames[0]))
        last = max(key, frames[-1])
        self._compute_flows(first, last, progress)
        on_anchors = self._on_anchors(self._view.from_frame(points), key, first, last)

        carried = []
        for frame in frames:
            in_view = self._forward(on_anchors[_anchor_of(frame)], frame)
            carried.append(self._view.to_frame(in_view))

        # An organ's edge bends smoothly, and the flow at each point of it is noisy.
        shifts = np.array(carried) - points
        shifts = gaussian_filter1d(shifts, len(points) / _SMOOTHING_PARTS, axis=1, mode="wrap")
        return dict(zip(frames, points + shifts, strict=True))

    def _on_anchors(self, points: Floats, key: int, first: int, last: int) -> dict[int, Floats]:
        """Where points of frame `key` lie on each anchor between two frames."""
        interval = _ANCHOR_INTERVAL_FRAMES
        own_anchor = _anchor_of(key)
        found = {own_anchor: self._backward(points, key)}
        for anchor in range(own_anchor, first, -interval):
            found[anchor - interval] = self._backward(found[anchor], anchor)
        for anchor in range(own_anchor + interval, last, interval):
            found[anchor] = self._forward(found[anchor - interval], anchor)
        return found

    def _shift(self, points: Floats, frame: int) -> Floats:
        """How far points of a frame's anchor have moved by that frame."""
        if frame == 0:
            return np.zeros_like(points)
        cells = (points[None] - 0.5) / 2
        return np.asarray(_flow_at(self._flows[frame], cells)[0])

    def _forward(self, points: Floats, frame: int) -> Floats:
        """From a frame's anchor to the frame."""
        return points + self._shift(points, frame)

    def _backward(self, points: Floats, frame: int) -> Floats:
        """From a frame to its anchor."""
        earlier = points
        for _ in range(_INVERSION_ITERATIONS):
            earlier = points - self._shift(earlier, frame)
        return earlier

    def _compute_flows(self, first: int, last: int, progress: Progress) -> None:
        anchors = range(first, last, _ANCHOR_INTERVAL_FRAMES)
        missing = [anchor for anchor in anchors if anchor + 1 not in self._flows]
        computed = in_order(self._flows_from_first, self._stretches(missing))
        for done, (anchor, flows) in enumerate(zip(missing, computed, strict=True)):
            self._flows.update(enumerate(flows, anchor + 1))
            progress(done / len(missing))

    def _stretches(self, anchors: list[int]) -> Iterator[list[Pixels]]:
        """The frames from each anchor up to and including the next."""
        for anchor in anchors:
            stop = min(anchor + _ANCHOR_INTERVAL_FRAMES + 1, len(self._frames))
            yield list(self._frames.between(anchor, stop))

    def _flows_from_first(self, frames: list[Pixels]) -> list[Floats]:
        """The flow from the first frame to each of the others."""
        reference, *others = map(self._view.sample, frames)
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        search.setPatchStride(_PATCH_STRIDE_PX)
        search.setGradientDescentIterations(_DESCENT_ITERATIONS)
        search.setVariationalRefinementIterations(_REFINEMENT_ITERATIONS)

        fan = _Fan(_halved(reference))
        columns = np.arange(reference.shape[1] // 2)
        rows = np.arange(reference.shape[0] // 2)
        cells = np.dstack(np.meshgrid(columns, rows)).astype(np.float32)

        to_reference = np.zeros_like(cells)
        flows = []
        for other in others:
            found = search.calc(reference, other, None)  # type: ignore[call-overload]
            from_reference = fan.with_edge_filled(_halved(found))
            flow = to_reference + _flow_at(from_reference, cells + to_reference / 2)
            flows.append(flow.astype(np.float16))
            if np.abs(from_reference).mean() > _REFERENCE_EXPIRES_PX:
                reference = other
                to_reference = flow.astype(np.float32)
        return flows


class _Fan:
    """The inside of a frame's fan. Its edge stands still, and so pins the flow beside it."""

    def __init__(self, frame: Pixels) -> None:
        lit = (frame > frame.min() + 1).astype(np.uint8)
        fan = cv2.morphologyEx(lit, cv2.MORPH_CLOSE, _square(_FAN_CLOSING_CELLS))
        inner = cv2.erode(fan, _square(_FAN_EROSION_CELLS)).astype(np.float32)
        self._inner = inner[..., None].repeat(2, axis=2)
        self._infill_weight = (1 - self._inner) / np.maximum(_spread(self._inner), 1e-4)

    def with_edge_filled(self, flow: Floats) -> Floats:
        """The flow, with that near the fan's edge replaced by that of the tissue further in."""
        trusted = flow * self._inner
        return trusted + _spread(trusted) * self._infill_weight


def _view_of_scan_area(frames: Frames) -> View:
    areas = [scan_area(frames[index]) for index in {0, len(frames) // 2}]
    area = bounds(np.reshape(areas, (-1, 2)))
    extent = np.subtract(area[2:], area[:2])
    patches = np.round(extent * _LONG_SIDE_PX / extent.max() / _PATCH_PX)
    width, height = np.maximum(_MIN_SIDE_PX, patches * _PATCH_PX)
    return View.fitting(area, (int(width), int(height)))


def _anchor_of(frame: int) -> int:
    """The last anchor before a frame. The first frame is its own."""
    return max(0, (frame - 1) // _ANCHOR_INTERVAL_FRAMES * _ANCHOR_INTERVAL_FRAMES)


def _flow_at(flow: Floats, cells: Floats) -> Floats:
    x, y = np.moveaxis(cells.astype(np.float32), -1, 0)
    return np.asarray(
        cv2.remap(flow.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    )


def _halved(image: np.ndarray) -> np.ndarray:
    size = (image.shape[1] // 2, image.shape[0] // 2)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def _spread(values: Floats) -> Floats:
    size = (_INFILL_BLUR_CELLS, _INFILL_BLUR_CELLS)
    return np.asarray(cv2.blur(cv2.blur(values, size), size))


def _square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)
