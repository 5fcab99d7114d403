"""Decode a clip once, for work that goes through it several times."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from dataclasses import replace

from obgyn.geometry.shapes import Pixels
from obgyn.scans.scan import Frames, Scan

_MOST_KEPT_BYTES = 256 * 2**20
"""About 15 s of a scanner's screen, which holds a Valsalva manoeuvre. Chosen by hand."""


def decoded_once(scan: Scan, most_bytes: int = _MOST_KEPT_BYTES) -> Scan:
    """The same scan, which keeps each frame that it decodes. A clip too long for that keeps none.

    Decoding a video's frame costs as much as tracking it, and the overlay needs it again.
    """
    frames = scan.frames
    if len(frames) == 1 or len(frames) * frames.first.nbytes > most_bytes:
        return scan
    kept: list[Pixels] = []
    unread = iter(frames)
    lock = threading.Lock()

    def read_from(start: int) -> Iterator[Pixels]:
        for index in range(start, len(frames)):
            with lock:
                while len(kept) <= index and (frame := next(unread, None)) is not None:
                    kept.append(frame)
            if index >= len(kept):
                # A frame was damaged. Reading it again names it, and later ones may be sound.
                yield from frames.between(index, len(frames))
                return
            yield kept[index]

    return replace(scan, frames=Frames(len(frames), read_from))
