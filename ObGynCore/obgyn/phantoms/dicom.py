"""Write simulated frames as calibrated ultrasound DICOM, labelled as simulated in header and pixels."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset, uid

from obgyn.geometry.shapes import XY, Box, Pixels


def region(box: Box, mm_per_px: XY) -> Dataset:
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType, item.RegionFlags = 1, 1, 0
    (
        item.RegionLocationMinX0,
        item.RegionLocationMinY0,
        item.RegionLocationMaxX1,
        item.RegionLocationMaxY1,
    ) = map(int, box)
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = 3
    item.PhysicalDeltaX, item.PhysicalDeltaY = mm_per_px[0] / 10, mm_per_px[1] / 10
    return item


def with_screen(frame: Pixels, mm_per_px: XY) -> Pixels:
    """Add the label, and a depth ruler with a mark every 10 mm."""
    picture = Image.fromarray(frame).copy()
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    pen.text((8, 6), "SIMULATED\nnot a patient", 220, font)
    for y in np.arange(30, picture.height - 5, 10 / mm_per_px[1]).round():
        pen.line([(picture.width - 16, y), (picture.width - 8, y)], 220)
    return np.asarray(picture)


def simulated_identity(dataset: Dataset, study: str, series: str = "", index: int = 0) -> None:
    for level, own in (("Study", ""), ("Series", series), ("SOP", f"{series}{index or ''}")):
        setattr(dataset, f"{level}InstanceUID", uid.generate_uid(entropy_srcs=[study, level, own]))
    dataset.Manufacturer, dataset.ImageType = "ObGynBiometry", ["DERIVED", "SECONDARY"]
    dataset.PatientName, dataset.PatientID = "SIMULATED", f"SIM-{study[:8]}"
    dataset.StudyDate, dataset.SeriesNumber, dataset.InstanceNumber = "20260601", 1, index + 1


def ultrasound_dataset(
    frames: Sequence[Pixels], mm_per_px: XY | None, frame_time_ms: float = 40
) -> Dataset:
    pixels = np.stack(frames)
    count, rows, columns = pixels.shape
    seed = hashlib.sha256(pixels.tobytes() + repr(mm_per_px).encode()).hexdigest()
    dataset = Dataset()
    dataset.set_pixel_data(pixels if count > 1 else pixels[0], "MONOCHROME2", 8)
    dataset.SOPClassUID = (
        uid.UltrasoundMultiFrameImageStorage if count > 1 else uid.UltrasoundImageStorage
    )
    simulated_identity(dataset, seed)
    dataset.Modality, dataset.SeriesDescription = "US", "Simulated scan"
    if count > 1:
        dataset.FrameTime, dataset.FrameIncrementPointer = frame_time_ms, 0x00181063
    if mm_per_px:
        dataset.SequenceOfUltrasoundRegions = [region((0, 0, columns - 1, rows - 1), mm_per_px)]
    return dataset
