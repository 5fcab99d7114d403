"""Write simulated frames as ultrasound DICOM, labelled as simulated in header and pixels."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset, uid
from pydicom.tag import Tag

from obgyn.geometry.shapes import XY, Box, Pixels

# The values of DICOM's US Region Calibration module.
_TWO_DIMENSIONAL = 1
_TISSUE = 1
_CENTIMETRES = 3
_MM_PER_CM = 10

# The layout of the screen.
_INK_GREY = 220
_FONT_SIZE_PX = 14
_LABEL_CORNER_PX = (8, 6)
_MARK_SPACING_MM = 10
_RULER_TOP_PX = 30
_RULER_BOTTOM_MARGIN_PX = 5
_RULER_RIGHT_MARGIN_PX = 8
_MARK_LENGTH_PX = 8


def region(box: Box, mm_per_px: XY) -> Dataset:
    """An item of the Sequence of Ultrasound Regions, which gives a box of tissue its scale."""
    x0, y0, x1, y1 = map(int, box)
    item = Dataset()
    item.RegionSpatialFormat = _TWO_DIMENSIONAL
    item.RegionDataType = _TISSUE
    item.RegionFlags = 0
    item.RegionLocationMinX0 = x0
    item.RegionLocationMinY0 = y0
    item.RegionLocationMaxX1 = x1
    item.RegionLocationMaxY1 = y1
    item.PhysicalUnitsXDirection = _CENTIMETRES
    item.PhysicalUnitsYDirection = _CENTIMETRES
    item.PhysicalDeltaX = mm_per_px[0] / _MM_PER_CM
    item.PhysicalDeltaY = mm_per_px[1] / _MM_PER_CM
    return item


def with_screen(frame: Pixels, mm_per_px: XY) -> Pixels:
    """Add the label that says it is simulated, and a depth ruler with a mark every 10 mm."""
    picture = Image.fromarray(frame).copy()
    pen = ImageDraw.Draw(picture)
    font = ImageFont.load_default(_FONT_SIZE_PX)
    pen.text(_LABEL_CORNER_PX, "SIMULATED\nnot a patient", _INK_GREY, font)
    right = picture.width - _RULER_RIGHT_MARGIN_PX
    bottom = picture.height - _RULER_BOTTOM_MARGIN_PX
    for y in np.arange(_RULER_TOP_PX, bottom, _MARK_SPACING_MM / mm_per_px[1]).round():
        pen.line([(right - _MARK_LENGTH_PX, y), (right, y)], _INK_GREY)
    return np.asarray(picture)


def simulated_identity(dataset: Dataset, study: str, series: str = "", index: int = 0) -> None:
    """Give an image a simulated patient, and UIDs that are the same for the same arguments."""
    instance = series
    if index > 0:
        instance += str(index)
    dataset.StudyInstanceUID = uid.generate_uid(entropy_srcs=[study, "Study"])
    dataset.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[study, "Series", series])
    dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[study, "SOP", instance])
    dataset.Manufacturer = "ObGynBiometry"
    dataset.ImageType = ["DERIVED", "SECONDARY"]
    dataset.PatientName = "SIMULATED"
    dataset.PatientID = f"SIM-{study[:8]}"
    dataset.StudyDate = "20260601"
    dataset.SeriesNumber = 1
    dataset.InstanceNumber = index + 1


def ultrasound_dataset(
    frames: Sequence[Pixels], mm_per_px: XY | None, frame_time_ms: float = 40
) -> Dataset:
    """A still or a clip, in a study of its own. Without `mm_per_px` it has no scale."""
    pixels = np.stack(frames)
    count, rows, columns = pixels.shape
    dataset = Dataset()
    if count > 1:
        dataset.set_pixel_data(pixels, "MONOCHROME2", 8)
        dataset.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
        dataset.FrameTime = frame_time_ms
        dataset.FrameIncrementPointer = Tag("FrameTime")
    else:
        dataset.set_pixel_data(pixels[0], "MONOCHROME2", 8)
        dataset.SOPClassUID = uid.UltrasoundImageStorage
    content_hash = hashlib.sha256(pixels.tobytes() + repr(mm_per_px).encode()).hexdigest()
    simulated_identity(dataset, content_hash)
    dataset.Modality = "US"
    dataset.SeriesDescription = "Simulated scan"
    if mm_per_px:
        dataset.SequenceOfUltrasoundRegions = [region((0, 0, columns - 1, rows - 1), mm_per_px)]
    return dataset
