"""How tissue moves through a clip, by optical flow."""

from __future__ import annotations

from collections.abc import Callable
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

_SIDE = 256
_MOVED_ON_PX = 0.25
_HOP = 6

_motions: WeakKeyDictionary[Frames, Motion] = WeakKeyDictionary()


def motion_of(scan: Scan) -> Motion:
    """Flows are kept for as long as the scan is, so only the first edit of a stretch pays for them."""
    if scan.frames not in _motions:
        _motions[scan.frames] = Motion(scan.frames.clone())
    return _motions[scan.frames]


class Motion:
    """Holds each frame's flow from its anchor, which is every `_HOP`th frame.

    Slow movement is matched against the anchor rather than the frame before, so it isn't lost in each step's error.
    """

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        x0, y0, x1, y1 = area = bounds(
            np.reshape([scan_area(frames[n]) for n in {0, len(frames) // 2}], (-1, 2))
        )
        width, height = np.maximum(
            32, np.round(np.array([x1 - x0, y1 - y0]) * _SIDE / max(x1 - x0, y1 - y0) / 8) * 8
        )
        self._view = View.fitting(area, (int(width), int(height)))
        self._flows: dict[int, Floats] = {}

    def carry(
        self, points: Floats, key: int, frames: range, progress: Progress
    ) -> dict[int, Floats]:
        """Where a closed curve on frame `key` lies on other frames."""
        first, last = _anchor(min(key, frames[0])), max(key, frames[-1])
        self._compute(first, last, progress)
        anchored = {_anchor(key): self._back(self._view.from_frame(points), key)}
        for anchor in range(_anchor(key), first, -_HOP):
            anchored[anchor - _HOP] = self._back(anchored[anchor], anchor)
        for anchor in range(_anchor(key) + _HOP, last, _HOP):
            anchored[anchor] = self._forward(anchored[anchor - _HOP], anchor)
        moves = (
            np.array([self._view.to_frame(self._forward(anchored[_anchor(n)], n)) for n in frames])
            - points
        )
        # An organ's edge bends smoothly, and the flow at each point of it is noisy.
        return dict(
            zip(
                frames,
                points + gaussian_filter1d(moves, len(points) / 40, axis=1, mode="wrap"),
                strict=True,
            )
        )

    def _shift(self, points: Floats, frame: int) -> Floats:
        if frame == 0:
            return np.zeros_like(points)
        return np.asarray(_sampled(self._flows[frame], (points[None] - 0.5) / 2)[0])

    def _forward(self, points: Floats, frame: int) -> Floats:
        return points + self._shift(points, frame)

    def _back(self, points: Floats, frame: int) -> Floats:
        earlier = points
        for _ in range(4):
            earlier = points - self._shift(earlier, frame)
        return earlier

    def _compute(self, first: int, last: int, progress: Progress) -> None:
        end = len(self._frames)
        missing = [anchor for anchor in range(first, last, _HOP) if anchor + 1 not in self._flows]
        stretches = (
            list(self._frames.between(anchor, min(anchor + _HOP + 1, end))) for anchor in missing
        )
        for done, (anchor, flows) in enumerate(
            zip(missing, in_order(self._follow, stretches), strict=True)
        ):
            self._flows.update(enumerate(flows, anchor + 1))
            progress(done / len(missing))

    def _follow(self, frames: list[Pixels]) -> list[Floats]:
        """The flow from the first frame to each of the others, at half size."""
        reference, *others = map(self._view.sample, frames)
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        search.setPatchStride(4)
        search.setGradientDescentIterations(12)
        search.setVariationalRefinementIterations(3)
        height, width = reference.shape[0] // 2, reference.shape[1] // 2
        cells = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        in_tissue = _tissue_filter(
            np.asarray(cv2.resize(reference, (width, height), interpolation=cv2.INTER_AREA))
        )
        so_far, flows = np.zeros_like(cells), []
        for other in others:
            found = search.calc(reference, other, None)  # type: ignore[call-overload]
            step = in_tissue(
                np.asarray(cv2.resize(found, (width, height), interpolation=cv2.INTER_AREA))
            )
            flow = so_far + _sampled(step, cells + so_far / 2)
            flows.append(flow.astype(np.float16))
            # Speckle changes as tissue moves, so a reference serves only until the tissue has moved on.
            if np.abs(step).mean() > _MOVED_ON_PX:
                reference, so_far = other, flow.astype(np.float32)
        return flows


def _tissue_filter(frame: Pixels) -> Callable[[Floats], Floats]:
    """The fan's edge stands still and pins the flow beside it. There, take the flow of the tissue further in."""
    lit = cv2.morphologyEx(
        (frame > frame.min() + 1).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)
    )
    inner = (
        cv2.erode(lit, np.ones((9, 9), np.uint8)).astype(np.float32)[..., None].repeat(2, axis=2)
    )

    def spread(values: Floats) -> Floats:
        return np.asarray(cv2.blur(cv2.blur(values, (15, 15)), (15, 15)))

    share = (1 - inner) / np.maximum(spread(inner), 1e-4)
    return lambda flow: flow * inner + spread(flow * inner) * share


def _sampled(flow: Floats, where: Floats) -> Floats:
    x, y = np.moveaxis(where.astype(np.float32), -1, 0)
    return np.asarray(
        cv2.remap(flow.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    )


def _anchor(frame: int) -> int:
    return max(0, (frame - 1) // _HOP * _HOP)
