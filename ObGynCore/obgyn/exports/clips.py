"""Exports of a task that follows a whole clip: a table of frames, a video, and a mask for each frame."""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path

from PIL import Image, ImageDraw

from obgyn.cases.case import Case
from obgyn.exports import pictures
from obgyn.exports.measurements import number
from obgyn.exports.summary import Summary
from obgyn.files import replacing
from obgyn.geometry.shapes import Pixels
from obgyn.parallel import in_order
from obgyn.scans.scan import Scan
from obgyn.tables import write_table
from obgyn.tasks.task import Task

_UNTIMED_FRAMES_PER_S = 10
_TICKS_PER_S = 10_000


def write_frame_table(task: Task, case: Case, summary: Summary, path: Path) -> None:
    times, rows = case.source.times_s, []
    for frame in range(case.source.frames):
        row = {
            "frame": str(frame),
            "time_s": number(times[frame] if times else None),
            "status": summary.status,
        }
        row |= {"key_frame": str(int(frame in case.key_frames)), "phase": _phase(case, frame)}
        rows.append(
            row
            | {
                f"{m.name}_{m.unit}": number(m.value)
                for m in task.measure_frame(case, frame)
                if m.unit
            }
        )
    rows[0]["note"] = " ".join([summary.review, f"{summary.method}.", *summary.remarks])
    columns = dict.fromkeys(name for row in rows for name in row if name != "note")
    write_table(path, [*columns, "note"], rows)


def _phase(case: Case, frame: int) -> str:
    return {case.details.get("rest_frame"): "rest", case.details.get("peak_frame"): "valsalva"}.get(
        frame, ""
    )


def write_masks(task: Task, case: Case, summary: Summary, folder: Path) -> None:
    def write(frame: int) -> None:
        pictures.write_mask(task, case, summary, frame, folder / f"frame_{frame:05}.png")

    for _ in in_order(write, range(case.source.frames)):
        pass


def write_video(task: Task, case: Case, summary: Summary, scan: Scan, path: Path) -> None:
    import av

    strip, times = pictures.caption(case, summary), case.source.times_s

    def draw(numbered: tuple[int, Pixels]) -> av.VideoFrame:
        index, pixels = numbered
        picture = pictures.overlay(task, case, index, pixels, strip)
        picture = picture.crop((0, 0, picture.width // 2 * 2, picture.height // 2 * 2))
        _stamp(
            picture,
            f"frame {index}"
            + (f"  {times[index]:.2f} s" if times else "")
            + f"  {_phase(case, index)}",
        )
        frame = av.VideoFrame.from_bytes(picture.convert("RGBA").tobytes(), *picture.size).reformat(
            format="yuv420p"
        )
        seconds = times[index] if times else index / _UNTIMED_FRAMES_PER_S
        frame.pts, frame.time_base = round(seconds * _TICKS_PER_S), Fraction(1, _TICKS_PER_S)
        return frame

    with replacing(path) as draft, av.open(str(draft), "w") as container:
        # MPEG-4 part 2 is FFmpeg's own encoder; H.264 would need a GPL one.
        stream = container.add_stream("mpeg4", options={"qmin": "2", "qmax": "4"})
        stream.codec_context.time_base = stream.time_base = Fraction(1, _TICKS_PER_S)
        for frame in in_order(draw, enumerate(scan.frames)):
            if not stream.codec_context.is_open:
                stream.width, stream.height = frame.width, frame.height
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _stamp(picture: Image.Image, text: str) -> None:
    size = max(13, picture.width // 60)
    ImageDraw.Draw(picture).text(
        (picture.width - size // 2, size // 2), text.strip(), "white", pictures.font(size), "ra"
    )
