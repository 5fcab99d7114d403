"""How long the report of a twin examination with ten images and two earlier visits takes."""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from common import ms, table
from helpers import write_dicom
from measured import entered, shape_of
from obgyn.cases.case import Case
from obgyn.exports.registry import EXPORTERS
from obgyn.scans.read import read_scan
from obgyn.scans.scan import Scan
from obgyn.study.examination import Examination
from obgyn.study.report import Report
from obgyn.tasks.head.phantom import head_phantom
from obgyn.tasks.registry import TASKS

_SIZE_PX = (1280, 960)
"""A scanner's usual export."""
_RUNS = 6
_VISITS = {
    "20260525": [("HC", 172), ("AC", 148), ("FL", 31)],
    "20260720": [("HC", 260), ("AC", 233), ("FL", 51)],
    "20260817": [("HC", 290), ("HC", 292), ("AC", 250), ("AC", 252), ("FL", 58)],
}


def _examination(folder: Path) -> Examination:
    """The last visit. Each picture is simulated speckle, which compresses as badly as a scan."""
    speckle = np.asarray(Image.fromarray(head_phantom()[0]).resize(_SIZE_PX))
    visits: list[Examination] = []
    for day, sizes in _VISITS.items():
        cases = []
        for fetus in "AB":
            for name, mm in sizes:
                frame = np.roll(speckle, len(cases), axis=0)
                header = {"PatientID": "P", "StudyDate": day, "StudyInstanceUID": f"1.{day}"}
                path = write_dicom(folder / f"{day}-{len(cases)}.dcm", frame, mm=(1, 1), **header)
                task, part, shape = shape_of(name, mm)
                case = replace(TASKS[task].new_case(read_scan(path)), fetus=fetus)
                cases.append(case.with_shape(0, part, shape).reviewed("approved"))
        visits.append(Examination(cases, entered(lmp="2026-01-05")))
    return replace(visits[-1], earlier=visits[:-1])


def _scan_of(case: Case) -> Scan:
    return read_scan(Path(case.source.file))


def _write(examination: Examination, name: str, path: Path) -> None:
    """From the cases and the files on disk, with nothing worked out beforehand."""
    file = EXPORTERS[name].examination_report
    assert file is not None
    earlier = [replace(visit) for visit in examination.earlier]
    file.write(Report.of_examination(replace(examination, earlier=earlier)), _scan_of, path)


def _processor_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    """Print the processor time of each format."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        examination = _examination(Path(folder))
        for name in ("pdf", "sr", "csv"):
            times_s = []
            for run in range(_RUNS):
                path = Path(folder) / f"{run}.{name}"
                times_s.append(_processor_seconds(partial(_write, examination, name, path)))
            first_s, *later_s = times_s
            rows.append([name.upper(), ms(median(later_s)), ms(first_s)])
    table(["Ten images, ms", "Median", "The first, with its imports"], rows)


if __name__ == "__main__":
    main()
