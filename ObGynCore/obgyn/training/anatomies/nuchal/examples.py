"""The nuchal model's examples: the band and landmarks in a wide view, its borders in a close one.

Every chance and range was chosen by hand.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.shapes import SQUARE, Box, Floats, Pixels
from obgyn.geometry.views import View
from obgyn.models import library
from obgyn.models.predictor import sigmoid
from obgyn.models.recipes import Schedule
from obgyn.scans.area import scan_area
from obgyn.tasks.nuchal.band import Band, Pose
from obgyn.tasks.nuchal.joint_trace import trace_box
from obgyn.tasks.nuchal.locate import overview
from obgyn.tasks.nuchal.parts import CALIPERS
from obgyn.training import sources
from obgyn.training.anatomies.nuchal import bands
from obgyn.training.anatomies.nuchal.heads import (
    BAND,
    BLOBS,
    BORDERS,
    FACE_DOWN,
    PLACE,
    PLANES,
    SAGITTAL,
    STANDARD,
    caliper_weights,
    distance_inside,
    landmark_blobs,
)
from obgyn.training.cavities import with_cavity
from obgyn.training.draws import any_of, happens, log_uniform
from obgyn.training.examples import Batch, Example, architecture_for, split_outputs
from obgyn.training.networks.base import Network, TorchPredictor
from obgyn.training.networks.compact import HALF_SIZE_DECODER, SHIPPED_ENCODER
from obgyn.training.onnx_files import load_network
from obgyn.training.pictures import (
    Labels,
    OnDemand,
    Picture,
    items_with,
    read_item,
    read_pictures,
)
from obgyn.training.shipped import ShippedSet
from obgyn.training.targets.base import Encoded
from obgyn.training.transforms.base import Compose, Sometimes
from obgyn.training.transforms.greys import Look, restyled
from obgyn.training.transforms.screen import ScreenClutter
from obgyn.training.transforms.spatial import Mirror, Shift, Stretch, Turn, Zoom
from obgyn.training.transforms.ultrasound import OtherScanner
from obgyn.vision.places import Place

_LONGEST_SIDE_PX = 1400
_USUAL_BAND_LENGTH_PX = 260
_STANDARD_SHARE = 0.8
_OTHER_ANATOMY_SHARE = 0.6
"""Of the pictures that aren't standard planes. The rest are other sagittal planes."""
_CLOSE_VIEW_CHANCE = 0.55
_RAISED_CHANCE = 0.3
_RAISED_BY_PX = (6, 110)
_CAVITY_CHANCE = 0.15
_FACE_DOWN_CHANCE = 0.2

_WIDE_PLACEMENT = Compose(
    Shift(spread_px=0, mean_px=(0, 5)),
    Sometimes(0.7, Zoom(0.7, 1.25), otherwise=Zoom(0.7, 2.0)),
    Shift(spread_px=9),
    Sometimes(0.5, Turn(degrees=15), otherwise=Turn(degrees=40)),
    Stretch(1.1),
    Mirror(),
)


def _look(mild: float, strong: float) -> Look:
    scanner = Sometimes(0.5, OtherScanner(strong), otherwise=OtherScanner(mild))
    return Compose(scanner, Sometimes(0.25, ScreenClutter()))


_WIDE_LOOK = _look(mild=0.2, strong=0.8)
_CLOSE_LOOK = _look(mild=0.15, strong=0.55)


@dataclass(frozen=True)
class _Plane:
    """A face-up picture, with what is known of it. Only a standard plane has a band."""

    frame: Pixels
    area: Box
    is_sagittal: bool = True
    boxes: Mapping[str, Box] = field(default_factory=dict)
    band: Band | None = None
    caliper_column: float | None = None
    has_smudge: bool = False
    is_raised: bool = False


class NuchalSet(ShippedSet):
    """First-trimester sagittal planes, some with a widened band, and other anatomy."""

    task = "nuchal"
    heads = (BAND, BORDERS, PLACE, BLOBS, PLANES)
    architecture = architecture_for(heads, SHIPPED_ENCODER, HALF_SIZE_DECODER, (224, 160))
    schedule = Schedule(steps=6000)
    training_data = (
        f"{sources.NUCHAL}. Planes and boxes are the set's own. Borders and caliper places are "
        "model-labelled, and raised NTs are real bands widened by a warp. "
        "The 67 images with readings are not trained on",
        f"{sources.FETAL_PLANES} (as other anatomy)",
        f"{sources.HC18} (as other anatomy)",
        f"{sources.PELVIC_FLOOR} (as other anatomy)",
    )
    limits = (
        "Raised NT was tested only on altered images, "
        "and septated hygroma or a cord round the neck not at all.",
        "It has seen face-down fetuses only as mirrored pictures of face-up ones.",
        "Its readings were compared on one scanner.",
    )

    def __init__(
        self,
        standard: Sequence[_Plane],
        non_standard: Sequence[_Plane] = (),
        others: Sequence[Picture] = (),
        landmark_source: Network | None = None,
    ) -> None:
        """A site labels no landmarks. Those of `landmark_source` keep them from being forgotten."""
        self.standard = standard
        self.non_standard = non_standard
        self.others = others
        self.landmark_source = landmark_source

    @classmethod
    def public(cls, data: Path) -> Self:
        """The set of the `train` splits under the folder of public data."""
        boxes = sources.nuchal_boxes(data)
        standard = []
        non_standard = []
        for row in sources.rows(data / "nuchal" / "planes.csv"):
            if row["split"] != "train":
                continue
            frame = sources.grey(data / "nuchal" / "images" / row["file"])
            plane = _Plane(frame, scan_area(frame), boxes=boxes[row["file"]])
            if "NT" in plane.boxes:
                band = trace_box(frame, plane.boxes["NT"])
                column = bands.caliper_column(frame, band)
                standard.append(replace(plane, band=band, caliper_column=column, has_smudge=True))
            elif row["plane"] != "standard":
                non_standard.append(plane)
        others = sources.fetal_planes(data, "train", "head", "abdomen", "femur", "thorax")
        others += sources.hc18_paths(data, "train")[::4]
        others += sources.pelvic_frames(data, "train")[::15]
        return cls(standard, non_standard, read_pictures(others))

    @classmethod
    def of(cls, dataset: Dataset, items: Sequence[Item]) -> Self:
        """The set of a site's cases that have calipers."""
        shipped = load_network(library.shipped(cls.task))

        def read(item: Item) -> _Plane:
            picture = _face_up(read_item(dataset, item, _LONGEST_SIDE_PX), shipped)
            return _Plane(
                picture.frame,
                scan_area(picture.frame),
                band=bands.through_calipers(picture.frame, picture.shapes),
                caliper_column=picture.shapes[CALIPERS].array[:, 0].mean(),
            )

        return cls(OnDemand(items_with(items, CALIPERS), read), landmark_source=shipped)

    def draw(self, rng: Generator) -> Example:
        """A close view of a band, or a wide view of any picture."""
        plane = self._plane(rng)
        if plane.band is not None and happens(rng, _CLOSE_VIEW_CHANCE):
            return self._close_example(plane, plane.band, rng)
        return self._wide_example(plane, rng)

    def loss(self, outputs: Sequence[Tensor], batch: Batch) -> Tensor:
        """The sum of the heads' losses, against the source's landmarks if there is one."""
        if self.landmark_source is not None:
            with torch.no_grad():
                found = self.landmark_source.to(batch.images.device)(batch.images)
            for head, logits in split_outputs(self.heads, found):
                if head is BLOBS:
                    batch = batch._replace(values={**batch.values, BLOBS.name: logits.sigmoid()})
        return super().loss(outputs, batch)

    def _plane(self, rng: Generator) -> _Plane:
        if not self.others or happens(rng, _STANDARD_SHARE):
            return _altered(any_of(rng, self.standard), rng)
        if not happens(rng, _OTHER_ANATOMY_SHARE):
            return any_of(rng, self.non_standard)
        picture = any_of(rng, self.others)
        if happens(rng, _CAVITY_CHANCE):
            picture = with_cavity(picture, rng).picture
        return _Plane(picture.frame, picture.area, is_sagittal=False)

    def _wide_example(self, plane: _Plane, rng: Generator) -> Example:
        """It teaches where the band and the landmarks are, and the plane."""
        is_face_down = happens(rng, _FACE_DOWN_CHANCE)
        view = _WIDE_PLACEMENT(View.fitting(plane.area, self.architecture.input_size), rng)
        view = view.mirrored(False, is_face_down)
        classes = {SAGITTAL: plane.is_sagittal}
        if plane.is_sagittal:
            classes[FACE_DOWN] = is_face_down
            if not is_face_down:
                classes[STANDARD] = plane.band is not None

        map_size = self.architecture.map_size
        map_view = view.resized(map_size)
        inside = distance_inside(plane.band, map_view)[None]
        is_traced = plane.band is not None and not is_face_down
        blobs = landmark_blobs(plane.boxes, map_view)
        wanted = {
            BAND.name: Encoded.of(sigmoid(inside), is_traced),
            BORDERS.name: Encoded.of(inside, 0),
            PLACE.name: Encoded.of(inside, np.zeros(map_size[0])),
            BLOBS.name: Encoded.of(blobs, is_traced and not plane.is_raised),
            PLANES.name: PLANES.encode(Labels(classes=classes), view, map_size),
        }
        return Example(restyled(view.sample(plane.frame), _WIDE_LOOK, rng), wanted)

    def _close_example(self, plane: _Plane, band: Band, rng: Generator) -> Example:
        """It teaches the band's borders, and where the calipers belong."""
        view = Mirror()(_rough_pose(band, rng).view(self.architecture.input_size), rng)
        map_size = self.architecture.map_size
        map_view = view.resized(map_size)
        inside = distance_inside(band, map_view)[None]
        place: Floats = np.zeros(map_size[0])
        if plane.caliper_column is not None and not plane.is_raised:
            place = caliper_weights(band, plane.caliper_column, map_view)
        wanted = {
            BAND.name: Encoded.of(sigmoid(inside), 1),
            BORDERS.name: Encoded.of(inside, 1),
            PLACE.name: Encoded.of(inside, place),
            BLOBS.name: Encoded.of(landmark_blobs({}, map_view), 0),
            PLANES.name: PLANES.encode(Labels(), view, map_size),
        }
        return Example(restyled(view.sample(plane.frame), _CLOSE_LOOK, rng), wanted)


def _face_up(picture: Picture, shipped: Network) -> Picture:
    """A whole picture, turned over if the shipped model finds its fetus face down."""
    frame = picture.frame
    place = Place(0, frame, picture.area, scan_area(frame), SQUARE)
    if not overview(TorchPredictor(shipped), place).face_down:
        return picture
    turned_over = View.fitting(picture.area, frame.shape[::-1]).mirrored(False, True)
    return Picture.seen_through(turned_over, frame, picture.shapes)


def _altered(plane: _Plane, rng: Generator) -> _Plane:
    """A standard plane without its smudge, and sometimes with a raised NT."""
    assert plane.band is not None
    frame = plane.frame
    if plane.has_smudge and plane.caliper_column is not None:
        frame = bands.without_smudge(frame, plane.band, plane.caliper_column, rng)
    if not happens(rng, _RAISED_CHANCE):
        return replace(plane, frame=frame)
    raised = bands.widened(frame, plane.band, log_uniform(rng, *_RAISED_BY_PX), rng)
    left, top, right, bottom = plane.area
    area = (left, top, right, bottom + len(raised.frame) - len(frame))
    return replace(plane, frame=raised.frame, band=raised.band, area=area, is_raised=True)


def _rough_pose(band: Band, rng: Generator) -> Pose:
    """The band's pose, about as far off as a first look finds it."""
    pose = Pose.of(band)
    length = np.sqrt(pose.length * _USUAL_BAND_LENGTH_PX)
    return replace(
        pose,
        centre=pose.centre + rng.normal(0, (0.15 * length, 0.6 * pose.thickness)),
        angle=pose.angle + rng.normal(0, 0.05),
        length=length * log_uniform(rng, 0.7, 1.4),
        thickness=pose.thickness * log_uniform(rng, 0.65, 1.8),
    )
