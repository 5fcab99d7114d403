"""A frame's overlay and mask."""

from __future__ import annotations

import textwrap
import threading
import unicodedata
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from obgyn.cases.case import Case
from obgyn.exports.summary import Summary
from obgyn.files import replacing
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Pixels, Point, Ruler
from obgyn.geometry.views import View
from obgyn.scans.pictures import scale_stamp
from obgyn.scans.scan import Scan
from obgyn.tasks.lengths import CHECK_SCALE
from obgyn.tasks.task import Colour, Task

_SMALLEST_OVERLAY_SIDE = 600
_MOST_VALUES = 9
_WHITE, _AMBER, _GREY = (255, 255, 255), (255, 190, 60), (185, 185, 185)
_NO_STRIP = Image.new("RGB", (0, 0))
_typesetting = threading.Lock()


def mask(task: Task, case: Case, frame: int) -> Pixels:
    labels = np.zeros(case.source.size[::-1], np.uint8)
    for shape, label in task.masked(case, frame):
        fill(labels, shape.trace(), label)
    return labels


def write_mask(task: Task, case: Case, summary: Summary, frame: int, path: Path) -> None:
    info = PngInfo()
    info.add_text("comment", scale_stamp(case.source.size, case.calibration))
    info.add_text("Description", _description(summary))
    with replacing(path) as draft:
        Image.fromarray(mask(task, case, frame)).save(draft, pnginfo=info, compress_level=1)


def _findings(summary: Summary) -> list[str]:
    return [each.finding for each in summary.measurements if each.finding]


def _description(summary: Summary) -> str:
    return " ".join([summary.review, f"{summary.method}.", *_findings(summary)])


def _zoom(case: Case) -> int:
    side = max(case.source.size)
    return -(-_SMALLEST_OVERLAY_SIDE // side) if side < 0.8 * _SMALLEST_OVERLAY_SIDE else 1


def caption(case: Case, summary: Summary, width: int = 0) -> Image.Image:
    """The strip under an overlay: values, findings, review state, scale and method."""
    width = width or case.source.size[0] * _zoom(case)
    size = max(13, width // 60)
    shown = [each for each in summary.measurements if each.value is not None][:_MOST_VALUES]
    values = "   ".join(f"{each.name} {each.text()}".replace(" ", "_") for each in shown)
    lines = [
        (line.replace("_", " "), _WHITE) for line in textwrap.wrap(values, int(width / size * 1.75))
    ]
    notes = dict.fromkeys(
        each.note for each in summary.measurements if CHECK_SCALE in each.note or each.value is None
    )
    paragraphs = [
        *((finding, _AMBER) for finding in _findings(summary)),
        (summary.review, _WHITE if summary.status == "approved" else _AMBER),
        *((remark, _GREY) for remark in (*notes, *summary.remarks)),
        (case.calibration.describe(), _GREY),
        (f"{summary.method}. Research use only.", _GREY),
    ]
    lines += [
        (line, colour)
        for text, colour in paragraphs
        for line in textwrap.wrap(text, int(width / size * 1.9))
    ]
    pitch = round(size * 1.35)
    strip = Image.new("RGB", (width, pitch * len(lines) + size))
    for number, (line, colour) in enumerate(lines):
        strip.paste(colour, (size // 2, size // 2 + number * pitch), _typeset(line, size))
    return strip


@lru_cache(maxsize=256)
def _typeset(line: str, size: int) -> Image.Image:
    """Most lines repeat from scan to scan, and setting type costs more than the rest of an overlay."""
    line = (
        unicodedata.normalize(
            "NFKD", line.replace("×", "x").replace("°", " deg").replace("π", "pi")
        )
        .encode("ascii", "ignore")
        .decode()
    )
    with _typesetting:
        picture = Image.new("L", (size * len(line) + 1, round(size * 1.35)))
        ImageDraw.Draw(picture).text((0, 0), line, 255, font(size))
    return picture


@lru_cache(maxsize=8)
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def overlay(
    task: Task,
    case: Case,
    frame: int,
    pixels: Pixels,
    strip: Image.Image = _NO_STRIP,
    line_width: int = 0,
    view: View | None = None,
) -> Image.Image:
    zoom, scan, drawing = _zoom(case), Image.fromarray(pixels), task.visible(case, frame)
    if view:
        # Pillow's, as a case that was drawn by hand must export without OpenCV.
        matrix = np.column_stack([*view.axes, view.to_frame((-0.5, -0.5)) + 0.5]).ravel().tolist()
        scan = scan.transform(view.size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
        zoom, drawing = 1, view.drawing(drawing)
    if zoom > 1:
        scan = scan.resize((scan.width * zoom, scan.height * zoom), Image.Resampling.BICUBIC)
    picture = Image.new("RGB", (scan.width, scan.height + strip.height))
    picture.paste(scan)
    pen, width = ImageDraw.Draw(picture), line_width or max(1, round(scan.width / 500))
    for name, shape in drawing.items() if case.state != "rejected" else ():
        colour = task.part(name).colour
        points = ((shape.trace() + 0.5) * zoom).tolist()
        pen.line(
            points + points[:1] if shape.closed else points,
            colour,
            width if shape.closed else max(1, width // 2),
        )
        if isinstance(shape, Point | Ruler):
            _crosses(pen, points, colour, width)
    picture.paste(strip, (0, scan.height))
    return picture


def _crosses(
    pen: ImageDraw.ImageDraw, points: list[list[float]], colour: Colour, width: int
) -> None:
    arm = 3 + 2 * width
    for x, y in points:
        pen.line([(x - arm, y), (x + arm, y)], colour, width)
        pen.line([(x, y - arm), (x, y + arm)], colour, width)


def annotated(task: Task, case: Case, scan: Scan, line_width: int = 0) -> list[Image.Image]:
    """The frames that picture a result, with their shapes."""
    views = dict(task.shown(case))
    return [
        overlay(task, case, frame, pixels, line_width=line_width, view=views[frame])
        for frame, pixels in scan.some(sorted(views))
    ]


def write_overlay(task: Task, case: Case, summary: Summary, scan: Scan, path: Path) -> None:
    (frame, view), *_ = task.shown(case)
    if view is None:
        picture = overlay(task, case, frame, scan.frames[frame], caption(case, summary))
    else:
        panes = annotated(task, case, scan)
        strip = caption(case, summary, sum(pane.width for pane in panes))
        picture = Image.new("RGB", (strip.width, view.size[1] + strip.height))
        for index, pane in enumerate(panes):
            picture.paste(pane, (index * pane.width, 0))
        picture.paste(strip, (0, view.size[1]))
    stamp = scale_stamp(picture.size, case.calibration) if _zoom(case) == 1 and view is None else ""
    with replacing(path) as draft:
        picture.save(draft, quality=90, subsampling=0, comment=f"{stamp} {_description(summary)}")
