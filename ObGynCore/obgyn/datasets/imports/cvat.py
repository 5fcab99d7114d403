"""CVAT's XML 1.1, for images and for video."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from obgyn.datasets.dataset import Item
from obgyn.datasets.imports.common import Facts, Imported, files_by_stem
from obgyn.datasets.imports.masks import outlines
from obgyn.datasets.labels import numbered
from obgyn.datasets.writing import Reading
from obgyn.documents import MAX_DOCUMENT_BYTES
from obgyn.errors import DocumentError
from obgyn.geometry.curves import between
from obgyn.geometry.shapes import Ellipse, Outline, Pixels, Point, Polyline, Rectangle, Shape
from obgyn.scans.folders import stem_of
from obgyn.scans.read import read_scan
from obgyn.scans.scan import MAX_FRAME_PIXELS, MAX_FRAMES, Scan

_Size = tuple[int, int]


@dataclass
class Labelled:
    """One picture of an image task, or one frame of a video task."""

    name: str
    size: _Size | None
    shapes: dict[str, Shape] = field(default_factory=dict)
    frame: int | None = None
    subset: str = ""


def parse(path: Path) -> list[Labelled]:
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise DocumentError(f"{path.name} is over {MAX_DOCUMENT_BYTES // 10**6} MB.")
        root = ElementTree.parse(path).getroot()
        if root.tag != "annotations" or (root.findtext("version") or "").strip() != "1.1":
            raise DocumentError(f"{path.name} isn't in CVAT's format 1.1.")
        return [*map(_image, root.iterfind("image")), *_frames(root)]
    except KeyError as error:
        raise DocumentError(f"{path.name} is damaged: the attribute {error} is missing.") from error
    except (OSError, ElementTree.ParseError, ValueError, LookupError, OverflowError) as error:
        raise DocumentError(f"{path.name} is damaged: {error}.") from error


def _shapes(element: ElementTree.Element) -> list[Shape]:
    """CVAT counts from the corner of the first pixel, and we from its centre."""

    def numbers(*names: str) -> np.ndarray:
        return np.array([float(element.attrib[name]) for name in names])

    angle = math.radians(float(element.get("rotation", 0)))
    if element.tag == "ellipse":
        across, down = numbers("rx", "ry")
        return [Ellipse.from_axes(numbers("cx", "cy") - 0.5, across, down, angle)]
    if element.tag == "box":
        corners = Rectangle.upright(
            tuple((numbers("xtl", "ytl", "xbr", "ybr") - 0.5).tolist())
        ).array @ (1, 1j)
        turned = corners.mean() + (corners - corners.mean()) * np.exp(1j * angle)
        return [Rectangle.of(np.column_stack([turned.real, turned.imag]))]
    if element.tag == "mask":
        runs, (width, height) = (
            np.array(element.attrib["rle"].split(","), int),
            numbers("width", "height").astype(int),
        )
        if (
            not runs.sum() == int(width) * int(height) <= MAX_FRAME_PIXELS
            or runs.max() > MAX_FRAME_PIXELS
        ):
            raise ValueError("a mask doesn't fill its box")
        inside = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
        return [Outline.of(each.array + numbers("left", "top")) for each in outlines(inside)]
    if element.tag in ("tag", "attribute"):
        return []
    if element.tag not in ("polygon", "polyline", "points"):
        raise ValueError(f"a {element.tag} can't be imported")
    points = (
        np.array([pair.split(",") for pair in element.attrib["points"].split(";")], float) - 0.5
    )
    return [
        (Outline if element.tag == "polygon" else Point if len(points) == 1 else Polyline).of(
            points
        )
    ]


def _image(element: ElementTree.Element) -> Labelled:
    size = int(element.attrib["width"]), int(element.attrib["height"])
    subset = element.get("subset", "")
    found = Labelled(
        element.attrib["name"],
        size,
        subset=subset * subset.casefold().startswith(("tr", "val", "te")),
    )
    for child in element:
        for shape in _shapes(child):
            found.shapes[numbered(child.get("label", ""), found.shapes)] = shape
    return found


def _frames(root: ElementTree.Element) -> list[Labelled]:
    """A track runs from key frame to key frame, and on to the end unless it is marked as outside."""
    tracks = root.findall("track")
    if not tracks:
        return []
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise DocumentError("This is a whole project of videos. Export each task on its own.")
    step = int(
        (re.findall(r"step\s*=\s*(\d+)", root.findtext("meta//frame_filter") or "") or [1])[0]
    )
    stop = int(
        root.findtext("meta//stop_frame")
        or max(int(each.attrib["frame"]) for t in tracks for each in t)
    )
    width, height = (root.findtext(f"meta//original_size/{side}") for side in ("width", "height"))
    size, video = (
        (int(width), int(height)) if width and height else None,
        root.findtext("meta//source") or "",
    )
    frames: dict[int, dict[str, Shape]] = defaultdict(dict)
    for track in tracks:
        keys = {int(each.attrib["frame"]): each for each in track if each.tag != "attribute"}
        if not 0 <= min(keys, default=0) <= max([*keys, stop]) <= MAX_FRAMES:
            raise DocumentError(f"A track has a frame outside 0 to {MAX_FRAMES}.")
        for first, last in pairwise([*sorted(keys), max([*keys, stop]) + 1]):
            if keys[first].get("outside") == "1":
                continue
            starts, ends = _shapes(keys[first]), _shapes(keys.get(last, keys[first]))
            for frame in range(first, last, step):
                for start, end in zip(starts, [*ends, *starts], strict=False):
                    name = numbered(track.get("label", ""), frames[frame])
                    frames[frame][name] = between(start, end, (frame - first) / (last - first))
    return [
        Labelled(video, size, shapes, frame) for frame, shapes in sorted(frames.items()) if shapes
    ]


def read(source: Path) -> Imported:
    documents = [source] if source.is_file() else sorted(source.rglob("[!.]*.[xX][mM][lL]"))
    if not documents or source.suffix.lower() == ".zip":
        raise DocumentError(
            f"{source} holds no XML file. Export as CVAT 1.1 with the images, and unzip it."
        )
    top, readings = source.parent if source.is_file() else source, []
    facts, files_in = Facts(top), cache(files_by_stem)
    for document in documents:
        files = files_in(document.parent)
        task = "_".join([*document.parent.relative_to(top).parts, document.stem])
        # A picture that nobody labelled is not one that is known to be empty.
        labelled = [each for each in parse(document) if each.shapes]
        clip = [each for each in labelled if each.frame is not None]
        videos = files.get(stem_of(clip[0].name or document.stem).casefold(), []) if clip else []
        if videos:
            readings.append(Reading(videos[0].name, partial(_video, videos[0], clip, facts)))
        for each in labelled:
            if each.frame is None or not videos:
                name = each.name if each.frame is None else f"frame_{each.frame:06}"
                readings.append(
                    Reading(
                        name, partial(_picture, name, each, files, facts, task, len(documents) > 1)
                    )
                )
    return Imported(readings)


def _check_size(scan: Scan, labelled: Labelled) -> None:
    if labelled.size and labelled.size != scan.source.size:
        raise DocumentError(
            "it was labelled at {} × {}, and is {} × {}.".format(*labelled.size, *scan.source.size)
        )


def _picture(
    name: str,
    labelled: Labelled,
    files: dict[str, list[Path]],
    facts: Facts,
    task: str,
    several: bool,
) -> Iterator[tuple[Item, Pixels]]:
    *folders, last = name.replace("\\", "/").split("/")
    found = files.get(stem_of(last).casefold(), [])
    if len(found) > 1:
        found = [
            path
            for path in found
            if path.parent.parts[len(path.parent.parts) - len(folders) :] == tuple(folders)
        ]
    if len(found) != 1:
        raise DocumentError(
            f"{'several pictures' if found else 'no picture'} beside the XML file has that name."
        )
    scan = read_scan(found[0])
    _check_size(scan, labelled)
    own = "_".join([task] * several + [*folders, stem_of(last)])
    patient = "/".join(folders) if labelled.frame is None else task
    yield (
        facts.item(own, scan, scan.frames.first, labelled.shapes, patient, labelled.subset),
        scan.frames.first,
    )


def _video(path: Path, clip: list[Labelled], facts: Facts) -> Iterator[tuple[Item, Pixels]]:
    scan, shapes = read_scan(path), {each.frame or 0: each.shapes for each in clip}
    _check_size(scan, clip[0])
    if max(shapes) >= len(scan.frames):
        raise DocumentError(
            f"frame {max(shapes)} is labelled, and the video has {len(scan.frames)} frames."
        )
    name = f"{path.parent.name}_{stem_of(path.name)}"
    for frame, pixels in enumerate(scan.frames):
        if frame in shapes:
            yield (
                facts.item(f"{name}_{frame:06}", scan, pixels, shapes[frame], patient=name),
                pixels,
            )
