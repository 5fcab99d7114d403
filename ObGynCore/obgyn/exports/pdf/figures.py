"""The PDF's pictures: the annotated images, and the charts."""

from __future__ import annotations

import io
import threading

import numpy as np
from PIL import Image, ImageOps

from obgyn.exports.exporter import ScanOf
from obgyn.exports.pdf.page import Captioned
from obgyn.exports.pictures import result_pictures
from obgyn.results.chart import Chart
from obgyn.study.report import Report
from obgyn.study.summary import Status, Summary

_LARGEST_IMAGE_PX = (900, 700)
_LINE_PX = 2
_FEWEST_POINTS_OF_A_CURVE = 3
_plotting = threading.Lock()


def images(report: Report, scan_of: ScanOf) -> list[Captioned]:
    """Each frame that a value was read on, with its shapes."""
    found = []
    for summary in report.summaries:
        pictures = result_pictures(summary.case, scan_of(summary.case), _LINE_PX)
        for frame, picture in pictures.items():
            found.append(Captioned(_jpeg(picture), _caption(summary, frame, report.names_fetuses)))
    return found


def _caption(summary: Summary, frame: int, name_fetus: bool) -> str:
    words = []
    if summary.task.whole_clip:
        phase = summary.task.display.phases(summary.case).get(frame)
        words.append(f"{phase.caption}, frame {frame}" if phase else f"frame {frame}")
    else:
        if name_fetus:
            words.append(f"{summary.case.fetus}:")
        for result in summary.measurements:
            if result.frame == frame and result.unit.is_geometric:
                words.append(f"{result.title} {result.text()}")
                break
    if summary.status is not Status.APPROVED:
        words.append("(not approved)")
    return " ".join(words)


def _jpeg(picture: Image.Image) -> io.BytesIO:
    packed = io.BytesIO()
    ImageOps.contain(picture, _LARGEST_IMAGE_PX).save(packed, "JPEG", quality=88, subsampling=0)
    return packed


def charts(report: Report) -> list[Captioned]:
    """The report's charts, drawn."""
    with _plotting:  # matplotlib isn't safe on several threads.
        return [Captioned(_drawn(chart)) for chart in report.charts()]


def _drawn(chart: Chart) -> io.BytesIO:
    from matplotlib.figure import Figure

    figure = Figure((4.4, 2.7))
    axes = figure.add_axes((0.15, 0.17, 0.82, 0.73))
    for name, values in chart.curves.items():
        style = "--" if name in chart.limits else "-"
        if np.isfinite(values).sum() < _FEWEST_POINTS_OF_A_CURVE:
            style = "ko"
        axes.plot(chart.x, values, style, label=name, linewidth=1)
    axes.set_title(chart.title, fontsize=9)
    axes.set_xlabel(chart.x_label, fontsize=8)
    axes.set_ylabel(chart.y_label, fontsize=8)
    axes.tick_params(labelsize=8)
    axes.legend(fontsize=7, frameon=False)
    packed = io.BytesIO()
    figure.savefig(packed, format="jpeg", dpi=190, pil_kwargs={"quality": 92, "subsampling": 0})
    return packed
