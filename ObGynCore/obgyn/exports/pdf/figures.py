"""The PDF's annotated images."""

from __future__ import annotations

import io

from PIL import Image

from obgyn.exports.exporter import ScanOf
from obgyn.exports.pdf.grids import typeset
from obgyn.exports.pdf.page import Captioned
from obgyn.exports.pictures import result_pictures
from obgyn.results.findings import Phase
from obgyn.study.report import Report
from obgyn.study.summary import Status, Summary

_LARGEST_IMAGE_PX = (900, 700)
_LINE_PX = 2


def images(report: Report, scan_of: ScanOf) -> list[Captioned]:
    """Each frame that a value was read on, with its shapes."""
    found = []
    for summary in report.summaries:
        pictures = result_pictures(summary.case, scan_of(summary.case), _LINE_PX)
        for frame, picture in pictures.items():
            found.append(Captioned(_jpeg(picture), _caption(summary, frame, report.names_fetuses)))
    return found


def _caption(summary: Summary, frame: int, name_fetus: bool) -> str:
    caption = _of_clip(summary, frame) if summary.task.whole_clip else _of_still(summary, frame)
    if name_fetus:
        caption = f"Fetus {summary.case.fetus}: {caption}"
    if summary.status is not Status.APPROVED:
        caption = f"{caption} (not approved)"
    return caption


def _of_still(summary: Summary, frame: int) -> str:
    for result in summary.measurements:
        if result.frame == frame and result.unit.is_geometric:
            return f"{result.title} {typeset(result)}"
    return summary.task.title


def _of_clip(summary: Summary, frame: int) -> str:
    """The picture of Valsalva has the first of the changes from rest."""
    phase = summary.task.display.phases(summary.case).get(frame)
    if phase is None:
        return f"Frame {frame}"
    caption = f"{phase.caption}, frame {frame}"
    for result in summary.measurements:
        if phase is Phase.VALSALVA and result.phase is None and result.unit.is_geometric:
            return f"{caption}: {result.title} {typeset(result)}"
    return caption


def _jpeg(picture: Image.Image) -> io.BytesIO:
    """A picture is halved until it is near the size that print needs. Resampling is slow."""
    largest_width, largest_height = _LARGEST_IMAGE_PX
    factor = max(1, round(max(picture.width / largest_width, picture.height / largest_height)))
    packed = io.BytesIO()
    picture.reduce(factor).save(packed, "JPEG", quality=88, subsampling=0)
    return packed
