"""`obgyn report`: a folder's fetal measurements, gathered into a report for each examination."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.cli.common import format_list
from obgyn.errors import DocumentError, ObGynError, ScanError, WriteError
from obgyn.exports.examinations import examination_formats, export_examination
from obgyn.scans.inputs import existing
from obgyn.scans.scan import Scan
from obgyn.study.folders import examinations_in
from obgyn.tasks.registry import TASKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    formats = examination_formats()
    parser.add_argument(
        "folder",
        type=Path,
        metavar="FOLDER",
        help="the output of `measure`, or a worklist's folder",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--export",
        type=partial(format_list, formats),
        default=formats,
        metavar="LIST",
        help=f"default: {','.join(formats)}",
    )


def _scan_of(case: Case) -> Scan:
    scan = TASKS[case.task].inputs.open(case.source.input())
    if not scan.source.same_scan(case.source):
        raise ScanError(f"{Path(case.source.file).name} is no longer the scan that was measured.")
    return scan


def run(args: argparse.Namespace) -> int:
    """Write each examination's files. One that fails doesn't stop the others."""
    (folder,) = existing([args.folder])
    count = 0
    failed = False
    for examination in examinations_in(folder):
        count += 1
        try:
            if examination.conflict:
                raise DocumentError(examination.conflict)
            problems = export_examination(examination, args.out, args.export, _scan_of)
        except WriteError:
            raise
        except ObGynError as error:
            problems = [str(error)]
            failed = True
        for problem in problems:
            print(f"{Path(examination.cases[0].source.file).name}: {problem}", file=sys.stderr)
    if not count:
        raise ObGynError(
            f"{args.folder} holds no cases of a fetus. "
            "Export the uterus and pelvic floor with `measure`."
        )
    print(f"{count} examinations. Their reports are in {args.out}", file=sys.stderr)
    return int(failed)
