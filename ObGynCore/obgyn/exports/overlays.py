"""Overlays: a JPEG of a still with its shapes and values, and a video of a clip."""

from __future__ import annotations

from pathlib import Path

from PIL import Image

from obgyn.exports import captions, pictures
from obgyn.exports.exporter import CaseFile, Exporter
from obgyn.files import replacing
from obgyn.messages import Message
from obgyn.scans.pictures import scale_stamp
from obgyn.scans.scan import Scan
from obgyn.study.summary import Summary

_JPEG_QUALITY = 90


def _strip_under_frame(summary: Summary) -> Image.Image:
    width = summary.case.source.size[0] * pictures.zoom_of(summary.case)
    return captions.caption(summary, width)


def _write_still(summary: Summary, scan: Scan, path: Path) -> None:
    case = summary.case
    first = summary.task.display.shown(case)[0]
    stamp = ""
    if first.view:
        picture = _side_by_side(summary, list(pictures.result_pictures(case, scan).values()))
    else:
        pixels = scan.frames[first.frame]
        picture = pictures.annotated(case, first, pixels, _strip_under_frame(summary))
        if pictures.zoom_of(case) == 1:
            stamp = scale_stamp(picture.size, case.calibration)
    comment = f"{stamp} {captions.description(summary)}"
    with replacing(path) as draft:
        picture.save(draft, quality=_JPEG_QUALITY, subsampling=0, comment=comment)


def _side_by_side(summary: Summary, panes: list[Image.Image]) -> Image.Image:
    """The panes are of one size."""
    pane_width, pane_height = panes[0].size
    strip = captions.caption(summary, pane_width * len(panes))
    picture = Image.new("RGB", (strip.width, pane_height + strip.height))
    for index, pane in enumerate(panes):
        picture.paste(pane, (index * pane_width, 0))
    picture.paste(strip, (0, pane_height))
    return picture


def _write_clip(summary: Summary, scan: Scan, path: Path) -> None:
    # It needs OpenCV and PyAV, which a still does without.
    from obgyn.exports.overlay_video import write_video

    write_video(summary, scan, _strip_under_frame(summary), path)


def _is_still(summary: Summary, path: Path) -> bool:
    with Image.open(path) as picture:
        return captions.is_description(picture.info.get("comment", b"").decode(errors="ignore"))


def _is_clip(summary: Summary, path: Path) -> bool:
    """Only its codec and its writer tell, besides the task in its name."""
    content = path.read_bytes()
    return b"mp4v" in content and b"Lavf" in content


EXPORTER = Exporter(
    "overlay",
    Message("Overlay"),
    still=CaseFile(".{task}.overlay.jpg", _write_still, recognise=_is_still),
    clip=CaseFile(".{task}.overlay.mp4", _write_clip, packages=("proposing",), recognise=_is_clip),
    is_default=True,
)
