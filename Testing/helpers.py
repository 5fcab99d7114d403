"""Scans and files for the tests."""

import csv
from fractions import Fraction

import av
from PIL import Image

from obgyn.cli.main import main
from obgyn.phantoms.dicom import ultrasound_dataset
from obgyn.scans.calibration import Calibration
from obgyn.scans.scan import Frames, Scan


def scan_of(*frames, mm=None, **source):
    calibration = Calibration().typed(*(mm if isinstance(mm, tuple) else (mm,))) if mm else None
    return Scan.of(Frames.of(frames), "test", calibration, **source)


def write_dicom(path, *frames, mm=(0.16, 0.16), **attributes):
    dataset = ultrasound_dataset(frames, mm)
    for name, value in attributes.items():
        setattr(dataset, name, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_picture(path, frame, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(frame).save(path, **options)
    return path


def write_video(path, frames, times_ms=None, codec="mpeg4", options=None, **container_options):
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(codec, rate=25, options=options or {})
        stream.height, stream.width = frames[0].shape
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.bit_rate = 8_000_000
        if times_ms:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "gray")
            frame.pts = times_ms[index] if times_ms else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def obgyn(*arguments):
    """The exit status of the command."""
    try:
        return main(list(map(str, arguments)))
    except SystemExit as stopped:
        return stopped.code


def table(folder, name="measurements.csv"):
    with (folder / name).open(encoding="utf-8", newline="") as text:
        return list(csv.DictReader(text))


def row(folder, name, file=""):
    (found,) = (each for each in table(folder) if each["name"] == name and each["file"].endswith(file))
    return found


def values(task, case):
    return {each.name: each.value for each in task.measure(case)}
