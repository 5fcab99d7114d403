"""Overlays: a JPEG of a still with its shapes and values, and a video of a clip."""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path

from PIL import Image, ImageDraw

from obgyn.exports import captions, pictures
from obgyn.exports.exporter import CaseFile, Exporter
from obgyn.files import replacing
from obgyn.geometry.shapes import Pixels
from obgyn.messages import Message
from obgyn.parallel import in_order
from obgyn.scans.pictures import scale_stamp
from obgyn.scans.scan import Scan
from obgyn.study.summary import Summary
from obgyn.tasks.display import Shown

_JPEG_QUALITY = 90
_UNTIMED_FRAMES_PER_S = 10
_TICK_S = Fraction(1, 10_000)
"""The video's clock, which is fine enough for any frame rate."""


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
    import av

    case = summary.case
    strip = _strip_under_frame(summary)
    times_s = case.source.times_s
    phases = summary.task.display.phases(case)

    def draw(numbered: tuple[int, Pixels]) -> av.VideoFrame:
        index, pixels = numbered
        picture = pictures.annotated(case, Shown(index), pixels, strip)
        # The codec halves its colours' resolution, so both sides must be even.
        picture = picture.crop((0, 0, picture.width // 2 * 2, picture.height // 2 * 2))
        words = [f"frame {index}"]
        seconds = index / _UNTIMED_FRAMES_PER_S
        if times_s:
            seconds = times_s[index]
            words.append(f"{seconds:.2f} s")
        if index in phases:
            words.append(phases[index])
        _write_in_corner(picture, "  ".join(words))
        frame = av.VideoFrame.from_bytes(picture.convert("RGBA").tobytes(), *picture.size)
        frame = frame.reformat(format="yuv420p")
        frame.pts = round(seconds * _TICK_S.denominator)
        frame.time_base = _TICK_S
        return frame

    with replacing(path) as draft, av.open(str(draft), "w") as container:
        # MPEG-4 part 2 is FFmpeg's own encoder; H.264 would need a GPL one.
        stream = container.add_stream("mpeg4", options={"qmin": "2", "qmax": "4"})
        stream.time_base = _TICK_S
        stream.codec_context.time_base = _TICK_S
        for frame in in_order(draw, enumerate(scan.frames)):
            if not stream.codec_context.is_open:
                stream.width = frame.width
                stream.height = frame.height
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _write_in_corner(picture: Image.Image, text: str) -> None:
    size = captions.font_size(picture.width)
    top_right = (picture.width - size // 2, size // 2)
    ImageDraw.Draw(picture).text(top_right, text, "white", captions.font(size), anchor="ra")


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
