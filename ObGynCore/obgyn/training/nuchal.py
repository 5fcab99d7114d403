"""The nuchal model's lessons: the band and the landmarks in a wide view, and its borders in a close one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.shapes import SQUARE, Box, Floats, Pixels
from obgyn.geometry.views import View
from obgyn.models import library
from obgyn.models.card import Architecture
from obgyn.models.recipes import Schedule
from obgyn.scans.area import scan_area
from obgyn.tasks.nuchal.band import Band, Pose
from obgyn.tasks.nuchal.joint_trace import trace_box
from obgyn.tasks.nuchal.locate import overview
from obgyn.tasks.nuchal.task import CALIPERS
from obgyn.training import augment, nuchal_labels, sources
from obgyn.training.network import Network
from obgyn.training.onnx_files import load_network
from obgyn.training.teacher import (
    Example,
    Lazy,
    ShippedTeacher,
    TorchPredictor,
    seen_through,
    squared,
)
from obgyn.vision.places import Place

LANDMARKS = ("thalami", "midbrain", "IT", "CM", "palate", "nasal bone", "nasal skin", "nasal tip")
_USUAL_LENGTH_PX = 260


@dataclass
class _Picture:
    frame: Pixels
    area: Box
    boxes: dict[str, Box] = field(default_factory=dict)
    band: Band | None = None
    caliper_column: float | None = None


def boxes_by_file(data: Path) -> dict[str, dict[str, Box]]:
    boxes: dict[str, dict[str, Box]] = defaultdict(dict)
    for row in sources.rows(data / "nuchal" / "boxes.csv"):
        x0, y0, x1, y1 = (float(row[corner]) for corner in ("x0", "y0", "x1", "y1"))
        boxes[row["file"]][row["structure"]] = (x0, y0, x1, y1)
    return boxes


class NuchalTeacher(ShippedTeacher):
    task = "nuchal"
    architecture = Architecture(
        "tu-mobilenetv3_large_100.ra_in1k",
        (64, 48, 32, 16),
        ("band", "between borders", "caliper place", *LANDMARKS),
        ("sagittal plane", "standard plane", "face down"),
        (224, 160),
    )
    schedule = Schedule(steps=6000)
    training_data = (
        f"{sources.NUCHAL}. Planes and boxes are the set's own. Borders and caliper places are model-labelled, and "
        "raised NTs are real bands widened by a warp. The 67 images with readings are not trained on",
        f"{sources.FETAL_PLANES} (as other anatomy)",
        f"{sources.HC18} (as other anatomy)",
        f"{sources.PELVIC_FLOOR} (as other anatomy)",
    )
    limits = (
        "Raised NT was tested only on altered images, and septated hygroma or a cord round the neck not at all.",
        "It has seen face-down fetuses only as mirrored pictures of face-up ones.",
        "Its readings were compared on one scanner.",
    )

    def __init__(
        self,
        standard: Sequence[_Picture] | Lazy[_Picture],
        non_standard: Sequence[_Picture] = (),
        others: Sequence[_Picture] = (),
        anchor: Network | None = None,
    ) -> None:
        """A dataset labels no landmarks, so the `anchor` network's own keep them from being forgotten."""
        self.standard, self.non_standard, self.others, self.anchor = (
            standard,
            non_standard,
            others,
            anchor,
        )

    @classmethod
    def of(cls, dataset: Dataset, items: Sequence[Item]) -> Self:
        anchor = load_network(library.shipped(cls.task))

        def load(item: Item) -> _Picture:
            frame, shapes = squared(dataset, item, 1400)
            whole = (0, 0, frame.shape[1] - 1, frame.shape[0] - 1)
            if overview(
                TorchPredictor(anchor), Place(0, frame, whole, scan_area(frame), SQUARE)
            ).face_down:
                frame, shapes = seen_through(
                    View.fitting(whole, frame.shape[::-1]).mirrored(False, True), frame, shapes
                )
            band = nuchal_labels.through_calipers(frame, shapes)
            return _Picture(
                frame,
                scan_area(frame),
                band=band,
                caliper_column=shapes[CALIPERS].array[:, 0].mean(),
            )

        return cls(Lazy(items, load, needs=CALIPERS), anchor=anchor)

    @classmethod
    def public(cls, data: Path) -> Self:
        boxes = boxes_by_file(data)
        standard, non_standard = [], []
        for row in sources.rows(data / "nuchal" / "planes.csv"):
            if row["split"] != "train":
                continue
            frame = sources.grey(data / "nuchal" / "images" / row["file"])
            picture = _Picture(frame, scan_area(frame), boxes[row["file"]])
            if "NT" in picture.boxes:
                picture.band = trace_box(frame, picture.boxes["NT"])
                picture.caliper_column = nuchal_labels.caliper_column(frame, picture.band)
                standard.append(picture)
            elif row["plane"] != "standard":
                non_standard.append(picture)
        others = (
            sources.fetal_planes(data, "train", "head", "abdomen", "femur", "thorax")
            + [head.path for head in sources.hc18(data, "train")[::4]]
            + sources.pelvic_frames(data, "train")[::15]
        )
        return cls(
            standard,
            non_standard,
            [_Picture(frame, scan_area(frame)) for frame in map(sources.grey, others)],
        )

    def example(self, rng: Generator) -> Example:
        shares = [0.8, 0.08, 0.12] if self.others else [1, 0, 0]
        pool = (self.standard, self.non_standard, self.others)[int(rng.choice(3, p=shares))]
        picture = pool[int(rng.integers(len(pool)))]
        frame, band, area, column = (
            picture.frame,
            picture.band,
            picture.area,
            picture.caliper_column,
        )
        close = band is not None and rng.random() < 0.55
        raised = rng.random() < 0.3
        if band and column is not None and not self.anchor:
            frame = nuchal_labels.without_smudge(rng, frame, band, column)
        if band and raised:
            frame, band = nuchal_labels.widened(rng, frame, band, augment.log_uniform(rng, 6, 110))
            area = (*area[:3], area[3] + frame.shape[0] - picture.frame.shape[0])
        if pool is self.others and rng.random() < 0.15:
            frame, _ = augment.with_cavity(rng, View.fitting(area, (240, 180)).sample(frame))
            area = (0, 0, 239, 179)
        face_down = not close and rng.random() < 0.2
        view = self._close_view(rng, band) if band and close else self._wide_view(rng, area)
        view = view.mirrored(rng.random() < 0.5, face_down)
        image = augment.other_scanner(
            rng, view.sample(frame), rng.choice([0.15, 0.55] if close else [0.2, 0.8])
        )
        if rng.random() < 0.25:
            image = augment.screen_clutter(rng, image)
        small = view.resized(self.architecture.map_size)
        traced, sagittal = band is not None and not face_down, pool is not self.others
        place = np.zeros(small.size[0])
        if band and close and column is not None and not raised:
            at = small.from_frame((column, np.interp(column, *band.middle.T)))[0]
            place = np.exp(
                -0.5 * ((np.arange(len(place)) - at) * np.linalg.norm(small.axes[0]) / 16) ** 2
            )
        return {
            "image": image,
            "inside": _inside(band, small),
            "place": place,
            "landmarks": _landmarks(picture.boxes, small),
            "known": np.array([traced, close, traced and not close and not raised], float),
            "scores": np.array([sagittal, pool is self.standard, face_down], float),
            "scores_known": np.array([1, sagittal and not face_down, sagittal], float)
            * (not close),
        }

    def _wide_view(self, rng: Generator, area: Box) -> View:
        zoom = augment.log_uniform(rng, 0.7, 1.25 if rng.random() < 0.7 else 2.0)
        turn = augment.jitter(rng, 15 if rng.random() < 0.5 else 40, 1.1)
        return View.fitting(area, self.architecture.input_size).warped(
            turn * zoom, rng.normal((0, 5), 9 * zoom)
        )

    def _close_view(self, rng: Generator, band: Band) -> View:
        pose = Pose.of(band)
        length = np.sqrt(pose.length * _USUAL_LENGTH_PX)
        pose = replace(
            pose,
            centre=pose.centre + rng.normal(0, (0.15 * length, 0.6 * pose.thickness)),
            angle=pose.angle + rng.normal(0, 0.05),
            length=length * augment.log_uniform(rng, 0.7, 1.4),
            thickness=pose.thickness * augment.log_uniform(rng, 0.65, 1.8),
        )
        return pose.view(self.architecture.input_size)

    def loss(self, maps: Tensor, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        traced, close, marked = batch["known"].T
        inside = batch["inside"]
        if self.anchor:
            with torch.no_grad():
                batch["landmarks"] = self.anchor.to(maps.device)(batch["image"][:, None])[0][
                    :, 3:
                ].sigmoid()
        soft, along = inside.sigmoid(), (inside.amax(1, keepdim=True) > -10).float()

        def mean(losses: Tensor, weights: Tensor) -> Tensor:
            return (losses * weights).sum() / weights.sum().clamp(min=1)

        def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
            return F.binary_cross_entropy_with_logits(logits, target, reduction="none")

        def dice(logits: Tensor, target: Tensor) -> Tensor:
            found = logits.sigmoid()
            return 1 - (2 * (found * target).sum((-2, -1)) + 1) / (
                (found**2 + target**2).sum((-2, -1)) + 1
            )

        band = mean(
            4 * cross_entropy(maps[:, 0], soft).mean((1, 2)) + dice(maps[:, 0], soft), traced
        )
        # Boxes end anywhere along the band, so the borders are judged only between a box's ends.
        judged = along * close[:, None, None]
        borders = 4 * mean(cross_entropy(maps[:, 1], soft), judged.expand_as(soft)) + 0.3 * mean(
            F.smooth_l1_loss(maps[:, 1], inside, reduction="none", beta=0.3),
            judged * (inside.abs() < 3),
        )
        columns = (maps[:, 2] * soft).sum(1) / soft.sum(1).clamp(min=1e-3)
        wanted = batch["place"] * along[:, 0]
        logs = columns.masked_fill(along[:, 0] == 0, -30).log_softmax(1)
        place = mean(
            -(wanted * logs).sum(1) / wanted.sum(1).clamp(min=1e-3), (wanted.sum(1) > 1).float()
        )
        landmarks = 10 * cross_entropy(maps[:, 3:], batch["landmarks"]).mean((2, 3)) + dice(
            maps[:, 3:], batch["landmarks"]
        )
        planes = mean(cross_entropy(scores, 0.01 + 0.98 * batch["scores"]), batch["scores_known"])
        return band + borders + 0.25 * place + 0.5 * mean(landmarks.mean(1), marked) + 0.7 * planes


def _inside(band: Band | None, view: View) -> Floats:
    """The distance inside the band, in map rows. Columns past its ends are far outside."""
    if band is None:
        return np.full(view.size[::-1], -20, np.float32)
    upper, lower = band.rows_in(view)
    rows = np.arange(view.size[1])[:, None]
    sharpness = max(1.5, 8 / max(1.0, float(np.nanmax(lower - upper, initial=0))))
    inside = np.minimum(rows - upper, lower - rows) * sharpness
    return np.asarray(np.nan_to_num(inside, nan=-20).clip(min=-20), np.float32)


def _landmarks(boxes: dict[str, Box], view: View) -> Floats:
    """A blob the size of each box."""
    blobs = np.zeros((len(LANDMARKS), *view.size[::-1]), np.float32)
    grid = view.grid().astype(np.float32)
    for blob, name in zip(blobs, LANDMARKS, strict=True):
        if name in boxes:
            x0, y0, x1, y1 = boxes[name]
            x, y = (
                (grid[..., 0] - (x0 + x1) / 2) / max(x1 - x0, 30),
                (grid[..., 1] - (y0 + y1) / 2) / max(y1 - y0, 30),
            )
            blob[:] = np.exp(-(np.minimum(4 * (x * x + y * y), 5) ** 2))
    return blobs
