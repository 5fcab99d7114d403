"""A clip's overlay shows each frame's own greys, and its shapes in their colours and places."""

from dataclasses import replace

import av
import numpy as np
import pytest

from helpers import scan_of
from obgyn.errors import ScanError
from obgyn.exports.overlays import EXPORTER
from obgyn.geometry.shapes import Outline
from obgyn.scans.decoded import decoded_once
from obgyn.scans.scan import Frames, Scan
from obgyn.study.examination import Examination
from obgyn.tasks.registry import TASKS

TASK = TASKS["pelvic-floor"]
GREYS = (0, 100, 255)


def overlay(folder, size, state="corrected"):
    """The frames of an overlay of even greys, on which a square bladder moves 20 px a frame."""
    scan = scan_of(*(np.full(size[::-1], grey, np.uint8) for grey in GREYS))
    square = np.array([(40, 60), (100, 60), (100, 100), (40, 100)])
    shapes = {n: {"bladder": Outline.of(np.add(square, (20 * n, 0)))} for n in range(len(GREYS))}
    case = replace(TASK.new_case(scan), shapes=shapes, state=state)
    EXPORTER.clip.write(Examination((case,)).summary(case), scan, folder / "overlay.mp4")
    with av.open(folder / "overlay.mp4") as video:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]


@pytest.mark.parametrize(("size", "zoom"), [((960, 720), 1), ((1001, 333), 1), ((167, 119), 4)])
def test_each_frame_keeps_its_greys_under_its_own_outline(tmp_path, size, zoom):
    frames = overlay(tmp_path, size)

    for index, (frame, grey) in enumerate(zip(frames, GREYS, strict=True)):
        left_px = 40 + 20 * index
        assert frame[80 * zoom, (left_px + 12) * zoom] == pytest.approx([grey] * 3, abs=4)
        blueness = frame[80 * zoom, :, 2] - frame[80 * zoom, :, 0]
        assert blueness[: (left_px + 30) * zoom].argmax() == pytest.approx(
            (left_px + 0.5) * zoom, abs=2
        )
        assert blueness.max() > 60
    assert frames[0][:40, -120:].max() > 200, "the frame's number"
    assert frames[0][size[1] * zoom :].max() > 150, "the caption"


def test_a_rejected_clip_shows_no_outline(tmp_path):
    frames = overlay(tmp_path, (640, 480), "rejected")

    assert np.ptp(frames[1][50:200]) < 6


def counting_scan(reads, damaged=None):
    """A clip of five frames, each filled with its number, which notes each one that it decodes."""

    def read_from(start):
        for index in range(start, 5):
            if index == damaged:
                raise OSError("bad data")
            reads.append(index)
            yield np.full((64, 64), index, np.uint8)

    scan = Scan.of(Frames(5, read_from), "clip", content="known")
    reads.clear()
    return scan


def test_measuring_and_the_overlay_share_one_decoding():
    reads = []
    frames = decoded_once(counting_scan(reads)).frames

    seen = [frames[3], *frames, *frames.between(1, 3)]

    assert [frame[0, 0] for frame in seen] == [3, 0, 1, 2, 3, 4, 1, 2]
    assert reads == [0, 1, 2, 3, 4]


def test_a_clip_too_long_to_keep_is_decoded_as_before():
    scan = counting_scan([])
    assert decoded_once(scan, most_bytes=5 * 64 * 64 - 1) is scan


def test_a_damaged_frame_is_named_each_time_that_it_is_read():
    frames = decoded_once(counting_scan([], damaged=2)).frames
    for _ in range(2):
        with pytest.raises(ScanError, match="Frame 2 can't be decoded"):
            list(frames)
