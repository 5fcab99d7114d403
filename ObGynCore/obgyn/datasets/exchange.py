"""A dataset's labels for other programs, written beside its images."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from obgyn.datasets.dataset import Dataset, Item
from obgyn.files import replacing, write_text
from obgyn.geometry.shapes import (
    Curve,
    Ellipse,
    Floats,
    Point,
    Rectangle,
    Ruler,
    Shape,
    bounds,
    signed_area,
)
from obgyn.tasks.registry import TASKS

OUTPUTS = ("annotations.xml", "coco.json", "slicer")
_MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)


def _from_corner(shape: Shape) -> Floats:
    """CVAT and COCO count from the corner of the first pixel, and we from its centre."""
    return np.asarray((shape.trace() + 0.5).round(3))


def _labels(dataset: Dataset) -> list[str]:
    return list(dict.fromkeys(name for item in dataset.items for name in item.shapes))


def write_cvat(dataset: Dataset) -> None:
    add, root = ElementTree.SubElement, ElementTree.Element("annotations")
    add(root, "version").text = "1.1"
    task = add(add(root, "meta"), "task")
    add(task, "mode").text = "annotation"
    labels = add(task, "labels")
    for name in _labels(dataset):
        add(add(labels, "label"), "name").text = name
    for number, item in enumerate(dataset.items):
        width, height = map(str, item.size)
        image = add(
            root,
            "image",
            id=str(number),
            name=f"{item.id}.png",
            width=width,
            height=height,
            subset=item.split,
        )
        for name, shape in item.shapes.items():
            tag = (
                "polygon" if shape.closed else "points" if isinstance(shape, Point) else "polyline"
            )
            points = ";".join(f"{x},{y}" for x, y in _from_corner(shape).tolist())
            add(image, tag, label=name, occluded="0", points=points, z_order="0")
    ElementTree.indent(root)
    write_text(dataset.folder / "annotations.xml", ElementTree.tostring(root, "unicode"))


def write_coco(dataset: Dataset) -> None:
    labels, images, annotations = _labels(dataset), [], list[dict[str, Any]]()
    keypoints = dict.fromkeys(labels, 0)
    for number, item in enumerate(dataset.items, 1):
        width, height = item.size
        extra = {"patient": item.patient, "split": item.split, "mm_per_px": item.mm_per_px}
        images.append(
            {"id": number, "file_name": f"{item.id}.png", "width": width, "height": height, **extra}
        )
        for name, shape in item.shapes.items():
            points = _from_corner(shape)
            x0, y0, x1, y1 = bounds(points)
            own: dict[str, Any] = {
                "segmentation": [points.ravel().tolist()],
                "area": abs(signed_area(points)),
            }
            if not shape.closed:
                flat = [value for x, y in points.tolist() for value in (x, y, 2)]
                own = {
                    "segmentation": [],
                    "area": (x1 - x0) * (y1 - y0),
                    "keypoints": flat,
                    "num_keypoints": len(points),
                }
                keypoints[name] = max(keypoints[name], len(points))
            ids = {
                "id": len(annotations) + 1,
                "image_id": number,
                "category_id": labels.index(name) + 1,
            }
            annotations.append({**ids, "bbox": [x0, y0, x1 - x0, y1 - y0], "iscrowd": 0, **own})
    for each in annotations:
        if "keypoints" in each:
            each["keypoints"] += (
                [0] * 3 * (keypoints[labels[each["category_id"] - 1]] - each["num_keypoints"])
            )
    categories = [
        {"id": number, "name": name}
        | ({"keypoints": list(map(str, range(count))), "skeleton": []} if count else {})
        for number, (name, count) in enumerate(keypoints.items(), 1)
    ]
    body = {"info": {"description": dataset.credit}, "images": images, "annotations": annotations}
    write_text(dataset.folder / "coco.json", json.dumps(body | {"categories": categories}))


def write_slicer(dataset: Dataset) -> None:
    """A volume, a segmentation and markups for each item, which line up when they are dropped on Slicer."""
    import SimpleITK as sitk

    parts = [part for part in TASKS[dataset.task].parts if part.mask_label] if dataset.task else []
    names = {part.mask_label: part.name for part in reversed(parts)}
    for item in dataset.items:
        for source, ending in ((dataset.image(item), "nrrd"), (dataset.mask(item), "seg.nrrd")):
            with Image.open(source) as picture:
                pixels = np.asarray(picture)
            volume = sitk.GetImageFromArray(pixels[None])
            volume.SetSpacing((*item.pixel, 1.0))
            for index, label in enumerate(
                np.unique(pixels[pixels > 0]).tolist() if ending == "seg.nrrd" else ()
            ):
                name = names.get(label, dataset.task or f"label {label}")
                segment = {
                    "ID": name,
                    "Name": name,
                    "LabelValue": label,
                    "Layer": 0,
                    "Color": "1 0.84 0",
                }
                segment["Extent"] = f"0 {item.size[0] - 1} 0 {item.size[1] - 1} 0 0"
                for key, value in segment.items():
                    volume.SetMetaData(f"Segment{index}_{key}", str(value))
            with replacing(dataset.folder / "slicer" / f"{item.id}.{ending}") as draft:
                sitk.WriteImage(volume, str(draft), useCompression=True)
        markups = [_markup(name, shape, item) for name, shape in item.shapes.items()]
        body = json.dumps({"@schema": _MARKUPS_SCHEMA, "markups": markups})
        write_text(dataset.folder / "slicer" / f"{item.id}.mrk.json", body)


def _markup(name: str, shape: Shape, item: Item) -> dict[str, Any]:
    kind = {Point: "Fiducial", Ruler: "Line"}.get(
        type(shape), "ClosedCurve" if shape.closed else "Curve"
    )
    points = shape.trace() if isinstance(shape, Ellipse | Rectangle) else shape.array
    markup: dict[str, Any] = {
        "type": kind,
        "name": name,
        "coordinateSystem": "LPS",
        "controlPoints": [{"position": [x, y, 0.0]} for x, y in (points * item.pixel).tolist()],
        # Without a scale, Slicer's label would call pixels millimetres.
        "display": {
            "propertiesLabelVisibility": item.mm_per_px is not None,
            "pointLabelsVisibility": False,
        },
    }
    if kind.endswith("Curve"):
        markup["curveType"] = "cardinalSpline" if isinstance(shape, Curve) else "linear"
    return markup


WRITERS: dict[str, Callable[[Dataset], None]] = {
    "cvat": write_cvat,
    "coco": write_coco,
    "slicer": write_slicer,
}
