"""MP4, AVI and other video files. They have frame times, and never a scale."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from obgyn.errors import ScanError
from obgyn.geometry.shapes import Pixels
from obgyn.messages import Message
from obgyn.scans.calibration import Calibration
from obgyn.scans.scan import Frames, Scan, check_size, cut_short


def read_video(path: Path, container_format: str) -> Scan:
    """Read a video's index. Its frames are decoded when they are asked for."""
    try:
        with av.open(str(path), format=container_format) as container:
            index = _read_index(container, container_format)
    except av.FFmpegError as error:
        raise ScanError(
            Message(
                "The video is damaged, or cut off before its index: {reason}.",
                reason=error.strerror,
            )
        ) from error

    def read_from(start: int) -> Iterator[Pixels]:
        return _decode(path, container_format, index.key_frame_before(start), start)

    count = len(index.stamps)
    return Scan.of(
        Frames(count, read_from),
        str(path),
        Calibration(aspect=index.aspect),
        times_s=index.times_s(),
        note=cut_short(count, index.expected),
        content=index.content() if count > 1 else "",
    )


@dataclass
class _Index:
    """What a video's packets tell without being decoded."""

    tick_s: float
    aspect: float
    expected: int
    """How many frames the whole file has."""
    stamps: list[int] = field(default_factory=list)
    """Each frame's time in ticks, in the order of the file."""
    key_frames: list[int] = field(default_factory=list)
    checksums: list[int] = field(default_factory=list)
    """Of each frame as it is compressed."""

    def content(self) -> str:
        """A hash of every frame, at no cost of decoding."""
        return hashlib.sha256(repr(self.checksums).encode()).hexdigest()

    @cached_property
    def _shown_stamps(self) -> list[int]:
        return sorted(self.stamps)

    def key_frame_before(self, start: int) -> int:
        """The last key frame up to `start` that is shown at the place where it is stored."""
        for key in reversed(self.key_frames):
            if key <= start and self._shown_stamps[key] == self.stamps[key]:
                return key
        return 0

    def times_s(self) -> tuple[float, ...] | None:
        """Each frame's time from the first, unless two frames have the same."""
        stamps = self._shown_stamps
        if len(stamps) < 2 or self.tick_s <= 0 or len(set(stamps)) < len(stamps):
            return None
        return tuple((stamp - stamps[0]) * self.tick_s for stamp in stamps)


def _read_index(container: InputContainer, container_format: str) -> _Index:
    if not container.streams.video:
        raise ScanError("This file holds no video, or is cut off before its first frame.")
    stream = container.streams.video[0]
    check_size(stream.width, stream.height, stream.frames or 1)
    aspect = float(1 / (stream.sample_aspect_ratio or 1))
    index = _Index(float(stream.time_base or 0), aspect, stream.frames)
    is_avi = container_format == "avi"
    has_corrupt_packet = False
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if packet.is_corrupt:
                has_corrupt_packet = True
            elif packet.size and packet.is_discard:
                index.expected -= 1
            elif packet.size:
                if packet.is_keyframe:
                    index.key_frames.append(len(index.stamps))
                stamp = packet.dts if is_avi else packet.pts
                index.stamps.append(stamp or 0)
                index.checksums.append(zlib.crc32(bytes(packet)))

    count = len(index.stamps)
    if not count:
        raise ScanError("The video is cut off before its first frame.")
    check_size(stream.width, stream.height, count)
    if has_corrupt_packet:
        index.expected = max(index.expected, count + 1)
    elif is_avi and index.stamps[-1] + 1 >= index.expected:
        index.expected = count  # AVI counts the empty frames that pad uneven times.
    return index


def _decode(path: Path, container_format: str, key_frame: int, start: int) -> Iterator[Pixels]:
    """The frames from `start` on, decoded from a key frame before it."""
    with av.open(str(path), format=container_format) as container:
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        number = 0
        for packet in container.demux(stream):
            # Skipping packets is as fast as seeking, and can't land on the wrong frame.
            if number < key_frame:
                if packet.size and not packet.is_discard:
                    number += 1
                continue
            # In place of a corrupt packet, None makes the decoder give up the frames that it holds.
            for frame in stream.codec_context.decode(None if packet.is_corrupt else packet):
                if number >= start:
                    yield np.ascontiguousarray(frame.to_ndarray(format="gray"), np.uint8)
                number += 1
