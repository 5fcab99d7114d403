"""MP4, AVI and other video files. They have frame times, and never a scale."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from obgyn.errors import ScanError
from obgyn.geometry.shapes import Pixels
from obgyn.scans.calibration import Calibration
from obgyn.scans.scan import Frames, Scan, check_size, cut_short


def read_video(path: Path, container_format: str) -> Scan:
    try:
        with av.open(str(path), format=container_format) as container:
            if not container.streams.video:
                raise ScanError("This file holds no video, or is cut off before its first frame.")
            stream = container.streams.video[0]
            check_size(stream.width, stream.height, stream.frames or 1)
            tick, expected, aspect = (
                float(stream.time_base or 0),
                stream.frames,
                1 / (stream.sample_aspect_ratio or 1),
            )
            stamps, keys, whole = [], [], True
            with suppress(av.FFmpegError):
                for packet in container.demux(stream):
                    if packet.is_corrupt:
                        whole = False
                    elif packet.size and not packet.is_discard:
                        stamps.append(
                            packet.dts or 0 if container_format == "avi" else packet.pts or 0
                        )
                        keys.append(packet.is_keyframe)
                    elif packet.size:
                        expected -= 1
    except av.FFmpegError as error:
        raise ScanError(
            f"The video is damaged, or cut off before its index: {error.strerror}."
        ) from error
    if not stamps:
        raise ScanError("The video is cut off before its first frame.")
    check_size(stream.width, stream.height, len(stamps))
    if container_format == "avi" and whole and stamps[-1] + 1 >= expected:
        expected = len(stamps)  # AVI counts the empty frames that pad uneven times.
    key_indices = np.flatnonzero(keys)
    times = sorted(stamps)

    def read_from(start: int) -> Iterator[Pixels]:
        # Skipping packets to the key frame is as fast as seeking, and can't land on the wrong frame.
        safe = [int(key) for key in key_indices if key <= start and times[key] == stamps[key]]
        index = first = safe[-1] if safe else 0
        with av.open(str(path), format=container_format) as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            passed = 0
            for packet in container.demux(stream):
                if passed < first:
                    passed += bool(packet.size and not packet.is_discard)
                    continue
                for frame in stream.codec_context.decode(None if packet.is_corrupt else packet):
                    if index >= start:
                        yield np.ascontiguousarray(frame.to_ndarray(format="gray"), np.uint8)
                    index += 1

    steady = len(times) > 1 and tick > 0 and len(set(times)) == len(times)
    return Scan.of(
        Frames(len(times), read_from),
        str(path),
        Calibration(aspect=float(aspect)),
        times_s=tuple((stamp - times[0]) * tick for stamp in times) if steady else None,
        note=cut_short(len(times), max(expected, len(times) + (not whole))),
    )
