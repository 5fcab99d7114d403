"""How tissue moves through a clip, by optical flow.

Each measured frame is linked to one earlier frame, by the flow from that. It is the frame before
it, unless a still earlier one looks the same. So a hold, or a return to rest, adds no drift. Frames
that barely differ from the last measured one aren't measured, but interpolated.

Each constant here was chosen on warps of the pelvic floor's `train` frames.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from obgyn.geometry.shapes import Box, Floats, Pixels
from obgyn.progress import Progress
from obgyn.scans.scan import Frames, Scan
from obgyn.vision.places import places_on
from obgyn.vision.texture import Textures, signed

_PATCH_STRIDE_PX = 4
_DESCENT_ITERATIONS = 12
_REFINEMENT_ITERATIONS = 2
"""These three are the search's effort: less than OpenCV's medium preset."""
_FLOW_CELL_PX = 2
_THUMBNAIL_CELL_PX = 4
_MATCH_CELL_PX = 8
"""Flows, thumbnails and matches are kept on grids of such cells of the texture."""
_INVERSION_ITERATIONS = 4
"""Fixed-point steps to follow a flow backward."""

_SAME_LIKENESS = 0.9
"""Thumbnails that correlate so well show the tissue in nearly the same place."""
_MOST_SKIPPED_FRAMES = 3
_MOST_REFERENCES = 400
"""So many of the first distinct frames are remembered, to be recognised later."""
_JUMP_LIKENESS = 0.4
"""Below this the tissue has jumped, as over dropped frames, and the search gets more guesses."""
_JUMP_LENGTHS = (1, 2, 3, 4.5)
"""Those guesses, as multiples of the step before."""
_GUESS_BLUR_PX = 3
_LEAST_LINKED_MATCH = 0.45
"""Flow that matches two frames no better joins pictures that have nothing to do with each other."""
_LEAST_SHARE_OF_USUAL_MATCH = 0.72
"""Nor is a link sound that is so much worse than the clip's others."""
_ASSUMED_MATCHES = (0.85, 0.85, 0.85)
"""These count among the others, so that a clip of two or three frames has a standard too."""
_LEAST_LOCAL_MATCH = 0.01
"""So that a match of 0 always means a link that isn't sound."""

_motions: WeakKeyDictionary[Frames, dict[Box, Motion]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Track:
    """Some points on every frame that isn't blank, in the frame's pixels."""

    points: dict[int, Floats]
    matches: dict[int, Floats]
    """For each point, the worst correlation of its surroundings on the way there.

    It is 0 if the way leaves the stretch in which it began.
    """


@dataclass(frozen=True, eq=False)
class _Link:
    """The flow to a frame from an earlier one."""

    parent: int
    flow: Floats
    matches: Floats
    """The correlation that it achieves around each place of the earlier frame."""
    match: float
    """The same, over the whole picture."""

    def forward(self, points: Floats) -> Floats:
        return points + _at(self.flow, points, _FLOW_CELL_PX)

    def backward(self, points: Floats) -> Floats:
        earlier = points
        for _ in range(_INVERSION_ITERATIONS):
            earlier = points - _at(self.flow, earlier, _FLOW_CELL_PX)
        return earlier


def motion_of(scan: Scan, near: Floats, progress: Progress) -> Motion:
    """The motion in the pane that holds a point. It is computed once, and lives with the scan."""
    by_pane = _motions.setdefault(scan.frames, {})
    pane = next(places_on(scan, 0, scan.frames.first, near)).pane
    if pane not in by_pane:
        by_pane[pane] = Motion(scan, near, progress)
    return by_pane[pane]


class Motion:
    """A clip's textures, and the links between them."""

    def __init__(self, scan: Scan, near: Floats, progress: Progress) -> None:
        maker = Textures(scan, near)
        self.view = maker.view
        self.fan = maker.fan
        self.corners = maker.corners
        """The pane's top left and bottom right."""
        self.pictures: dict[int, Pixels] = {}
        """What `view` shows of each frame, which saves decoding it again."""
        self.textures: dict[int, Pixels] = {}
        """Of the frames that aren't blank."""
        self.measured: list[int] = []
        self._links: dict[int, _Link] = {}
        self._references: list[int] = []
        thumbnail_cells = self.fan.size // _THUMBNAIL_CELL_PX**2
        self._reference_thumbnails = np.empty((0, thumbnail_cells), np.float32)
        search = _Search()
        for frame in _worth_measuring(self._read(scan, maker, progress)):
            self._measure(frame, search)
        usual = np.median([*_ASSUMED_MATCHES, *(link.match for link in self._links.values())])
        self._least_match = max(_LEAST_LINKED_MATCH, _LEAST_SHARE_OF_USUAL_MATCH * float(usual))

    def stretches(self) -> list[list[int]]:
        """The frames that aren't blank, grouped as far as tissue can be followed between them."""
        first_of: dict[int, int] = {}
        stretches: dict[int, list[int]] = {}
        for frame in self.textures:
            link = self._links.get(frame)
            if link and link.match >= self._least_match:
                first_of[frame] = first_of[link.parent]
            else:
                first_of[frame] = first_of.get(self._measured_up_to(frame), frame)
            stretches.setdefault(first_of[frame], []).append(frame)
        return list(stretches.values())

    def within(self, stretch: list[int]) -> Motion:
        """The motion of one stretch alone."""
        part = copy(self)
        part.textures = {frame: self.textures[frame] for frame in stretch}
        part.measured = [frame for frame in stretch if frame == self._measured_up_to(frame)]
        part._links = {frame: self._links[frame] for frame in part.measured[1:]}
        return part

    def carry(self, points: Floats, key: int) -> Track:
        """Follow points of frame `key` through the clip. From a blank frame they go nowhere."""
        if key not in self.textures:
            return Track({key: points}, {key: np.ones(len(points))})
        links = self._links
        if key != self._measured_up_to(key):
            parent = self._measured_up_to(key)
            link = _Search().link(parent, self.textures[parent], self.textures[key], [])
            links = dict(sorted({**links, key: link}.items()))

        found = {key: self.view.from_frame(points)}
        matches: dict[int, Floats] = {key: np.ones(len(points))}
        frame = key
        while frame in links:
            link = links[frame]
            found[link.parent] = link.backward(found[frame])
            step_matches = self._matches(link, found[link.parent])
            matches[link.parent] = np.minimum(matches[frame], step_matches)
            frame = link.parent
        for frame, link in links.items():
            if frame not in found:
                found[frame] = link.forward(found[link.parent])
                step_matches = self._matches(link, found[link.parent])
                matches[frame] = np.minimum(matches[link.parent], step_matches)
        return self.completed(found, matches)

    def completed(self, in_view: dict[int, Floats], matches: dict[int, Floats]) -> Track:
        """The track through some frames, which include all measured ones, and between them."""
        known = sorted(in_view)
        in_frame = self.view.to_frame([in_view[frame] for frame in known])
        track = Track({}, {})
        for frame in self.textures:
            before = bisect_right(known, frame) - 1
            track.points[frame] = in_frame[before]
            track.matches[frame] = matches[known[before]]
            if frame != known[before]:
                share = (frame - known[before]) / (known[before + 1] - known[before])
                step = in_frame[before + 1] - in_frame[before]
                track.points[frame] = in_frame[before] + share * step
        return track

    def shows(self, points: Floats) -> Floats:
        """For points of a frame, 1 where they lie in the fan and 0 where they don't."""
        columns, rows = self.view.from_frame(points).T
        return np.asarray(map_coordinates(self.fan, [rows, columns], order=0), float)

    def _read(
        self, scan: Scan, maker: Textures, progress: Progress
    ) -> Iterator[tuple[int, Floats]]:
        """Keep each frame's texture, and give its number with its thumbnail."""
        for frame, pixels in enumerate(scan.frames):
            progress(frame / len(scan.frames))
            self.pictures[frame] = self.view.sample(pixels)
            texture = maker.of(self.pictures[frame])
            if texture is not None:
                self.textures[frame] = texture
                yield frame, _thumbnail(texture)

    def _matches(self, link: _Link, points: Floats) -> Floats:
        """Around points of a link's earlier frame. A link that isn't sound has none."""
        if link.match < self._least_match:
            return np.zeros(len(points))
        return np.maximum(_at(link.matches, points, _MATCH_CELL_PX), _LEAST_LOCAL_MATCH)

    def _measured_up_to(self, frame: int) -> int:
        return self.measured[bisect_right(self.measured, frame) - 1]

    def _measure(self, frame: int, search: _Search) -> None:
        thumbnail = _thumbnail(self.textures[frame])
        likeness = self._reference_thumbnails @ thumbnail
        is_same = likeness >= _SAME_LIKENESS
        if is_same.any():
            parent = self._references[int(is_same.argmax())]
            self._links[frame] = search.link(
                parent, self.textures[parent], self.textures[frame], []
            )
        elif self.measured:
            self._links[frame] = self._step_to(frame, thumbnail, likeness, search)
        if not is_same.any() and len(self._references) < _MOST_REFERENCES:
            self._references.append(frame)
            self._reference_thumbnails = np.vstack([self._reference_thumbnails, thumbnail])
        self.measured.append(frame)

    def _step_to(self, frame: int, thumbnail: Floats, likeness: Floats, search: _Search) -> _Link:
        """The link from the last measured frame, or from a reference that is more alike."""
        parent = self.measured[-1]
        to_parent = float(_thumbnail(self.textures[parent]) @ thumbnail)
        guesses = []
        if to_parent < _JUMP_LIKENESS and parent in self._links:
            last_step = cv2.resize(self._links[parent].flow.astype(np.float32), self.view.size)
            last_step = cv2.GaussianBlur(last_step, (0, 0), _GUESS_BLUR_PX)
            guesses = [last_step * length for length in _JUMP_LENGTHS]
        link = search.link(parent, self.textures[parent], self.textures[frame], guesses)
        likest = self._references[int(likeness.argmax())]
        if likest != parent and likeness.max() > to_parent:
            other = search.link(likest, self.textures[likest], self.textures[frame], [])
            if other.match > link.match:
                return other
        return link


def _worth_measuring(thumbnails: Iterable[tuple[int, Floats]]) -> Iterator[int]:
    """The first and last frames, and so many between that each is much like the one before."""
    measured: tuple[int, Floats] | None = None
    skipped: tuple[int, Floats] | None = None

    def is_near(frame: int, thumbnail: Floats) -> bool:
        if measured is None or frame - measured[0] > _MOST_SKIPPED_FRAMES + 1:
            return False
        return bool(measured[1] @ thumbnail >= _SAME_LIKENESS)

    for incoming in thumbnails:
        if skipped and not is_near(*incoming):
            measured = skipped
            yield measured[0]
        if is_near(*incoming):
            skipped = incoming
        else:
            measured = incoming
            skipped = None
            yield measured[0]
    if skipped:
        yield skipped[0]


class _Search:
    """OpenCV's dense inverse search (Kroeger et al. 2016). One serves one thread."""

    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._search.setFinestScale(0)
        self._search.setPatchStride(_PATCH_STRIDE_PX)
        self._search.setGradientDescentIterations(_DESCENT_ITERATIONS)
        self._search.setVariationalRefinementIterations(_REFINEMENT_ITERATIONS)

    def link(self, parent: int, earlier: Pixels, later: Pixels, guesses: list[Floats]) -> _Link:
        """The flow that matches best, of those found from standstill and from each guess."""
        flows = [self._search.calc(earlier, later, None)]  # type: ignore[call-overload]
        for guess in guesses:
            remainder = self._search.calc(earlier, _pulled_back(later, guess), None)  # type: ignore[call-overload]
            flows.append(remainder + _pulled_back(guess, remainder))
        links = []
        for flow in flows:
            matches, match = _correlations(earlier, _pulled_back(later, flow))
            coarse = _shrunk(flow, _FLOW_CELL_PX).astype(np.float16)
            links.append(_Link(parent, coarse, matches, match))
        return max(links, key=lambda link: link.match)


def _pulled_back(image: np.ndarray, flow: Floats) -> np.ndarray:
    """For each place, what an image holds where the flow leads from there."""
    relative = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return np.asarray(cv2.remap(image, flow, None, relative, borderMode=cv2.BORDER_REPLICATE))


def _correlations(earlier: Pixels, later: Pixels) -> tuple[Floats, float]:
    """How alike two textures are: around each place, and as a whole."""
    one = signed(earlier)
    other = signed(later)
    sums = []
    for product in (one * other, one * one, other * other):
        sums.append(cv2.GaussianBlur(_shrunk(product, _MATCH_CELL_PX), (3, 3), 0))
    both, first, second = sums
    match = both.sum() / np.sqrt(first.sum() * second.sum() + 1e-6)
    return both / np.sqrt(first * second + 1e-6), float(match)


def _thumbnail(texture: Pixels) -> Floats:
    """A unit vector, in which speckle has averaged out. Two multiply to their correlation."""
    cells = _shrunk(signed(texture), _THUMBNAIL_CELL_PX).ravel()
    return np.asarray(cells / (np.linalg.norm(cells) + 1e-6))


def _shrunk(image: Floats, cell_px: int) -> Floats:
    size = (image.shape[1] // cell_px, image.shape[0] // cell_px)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def _at(grid: Floats, points: Floats, cell_px: int) -> Floats:
    """A grid's values at points of the texture."""
    cells = ((points[None] + 0.5) / cell_px - 0.5).astype(np.float32)
    values = grid.astype(np.float32)
    found = cv2.remap(values, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(found[0])
