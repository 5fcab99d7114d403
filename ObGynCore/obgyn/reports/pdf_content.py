"""What the PDF shows, apart from its layout: the patient, the table and the charts."""

from __future__ import annotations

import io
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from obgyn.errors import ObGynError
from obgyn.exports.dicom.sources import instances_of
from obgyn.pregnancy.examination import Entry, Examination
from obgyn.reports.report import Report, is_obstetric
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Chart

TITLES = {"uterus": "Uterus on MRI", "pelvic-floor": "Pelvic floor ultrasound"}
_NAMES = {
    "GA_known": "Gestational age",
    "GA_combined": "Age by ultrasound",
    "GA_difference": "Ultrasound minus dates",
    "EDD": "Due date",
    "length_3pt": "Length through the isthmus",
    "volume_3pt": "Volume from that length",
    "hiatal_ap_diameter": "Hiatal AP diameter",
    "MSD_3": "MSD of three diameters",
}
_COLUMNS = {
    r"GA_([A-Z]+(?:_3)?)": "Age",
    r"(.+)_centile": "Centile",
    r"(.+)_z": "z-score",
    r"(.+)_rest": "Rest",
    r"(.+)_valsalva": "Valsalva",
}
_CHARTED = ("EFW", "HC", "AC", "CRL", "FL")


def title(name: str) -> str:
    return _NAMES.get(name) or name[0].upper() + name[1:].replace("_", " ")


def _date(text: object) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", str(text or ""))


def patient(report: Report) -> dict[str, str]:
    case = report.cases[0]
    if not case.source.instance_uid:
        names = ", ".join(dict.fromkeys(Path(each.source.file).name for each in report.cases))
        return {
            "Patient": "Not named in the scan",
            "Scan": names,
            "Date": str({**case.details, **report.details}.get("scan_date", "")),
        }
    header = instances_of(case)[0].header
    # DICOM may give a name in several scripts.
    scripts = (
        " ".join(filter(None, each.split("^"))) for each in str(header.PatientName or "").split("=")
    )
    return {
        "Patient": " / ".join(filter(None, scripts)) or "Not named in the scan",
        "ID": str(header.PatientID or ""),
        "Born": _date(header.PatientBirthDate),
        "Study date": _date(header.StudyDate),
        "Accession": str(header.AccessionNumber or ""),
        "Institution": str(header.get("InstitutionName") or ""),
    }


def table(entries: list[Entry], mark_approval: bool) -> list[list[str]]:
    """A row for each size, with its age and centile, or its values at rest and on Valsalva, beside it."""
    rows: list[dict[str, str]] = []
    for entry in entries:
        each = entry.measurement
        matches = (
            (re.fullmatch(pattern, each.name), column) for pattern, column in _COLUMNS.items()
        )
        name, column = next(
            ((match[1], column) for match, column in matches if match), (each.name, "Value")
        )
        row = next((row for row in rows if row[""] == title(name) and column not in row), None)
        if row is None:
            rows.append(row := {"": title(name)})
        row[column] = each.text().replace(" deg", "°").replace("mm2", "mm²").replace("px2", "px²")
        row[column] += " *" * (mark_approval and not entry.approved and each.value is not None)
    columns = [
        name for name in ("", "Value", *_COLUMNS.values()) if any(name in row for row in rows)
    ]
    return [columns, *([row.get(column, "") for column in columns] for row in rows)]


def notes(entries: list[Entry]) -> list[str]:
    """Values that share a note are named together."""
    named: dict[str, dict[str, None]] = {}
    for each in (entry.measurement for entry in entries if entry.measurement.note):
        named.setdefault(each.note, {})[title(each.name).replace("GA ", "Age from ")] = None
    return [
        f"{', '.join(names) if len(names) < 9 else 'Other values'}: {note}"
        for note, names in named.items()
    ]


def charts(report: Report) -> list[Chart]:
    case = report.cases[0]
    if not is_obstetric(case):
        return TASKS[case.task].charts(case)[:2] if case.source.frames > 1 else []
    found = []
    fetuses = (report.examination or Examination(report.cases, case.details)).fetuses()
    for name in _CHARTED:
        for fetus in fetuses:
            with suppress(ObGynError):  # A chart needs an age from another source.
                found.append(fetus.growth_chart(name))
    return (
        found[: max(2, len(fetuses))]
        or [chart for each in report.cases for chart in TASKS[each.task].charts(each)][:2]
    )


def drawn(chart: Chart) -> io.BytesIO:
    from matplotlib.figure import Figure

    figure = Figure((4.4, 2.7))
    axes = figure.add_axes((0.15, 0.17, 0.82, 0.73))
    for name, values in chart.curves.items():
        is_point = np.isfinite(values).sum() < 3
        axes.plot(
            chart.x,
            values,
            "ko" if is_point else "--" if "5th" in name else "-",
            label=name,
            linewidth=1,
        )
    axes.set_title(chart.title, fontsize=9)
    axes.set_xlabel(chart.x_label, fontsize=8)
    axes.set_ylabel(chart.y_label, fontsize=8)
    axes.tick_params(labelsize=8)
    axes.legend(fontsize=7, frameon=False)
    figure.savefig(
        content := io.BytesIO(),
        format="jpeg",
        dpi=190,
        pil_kwargs={"quality": 92, "subsampling": 0},
    )
    return content
