"""`obgyn info`: what a file holds, and its scale."""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from obgyn.errors import ObGynError
from obgyn.scans.area import scan_area
from obgyn.scans.folders import open_scan, scans_in
from obgyn.scans.scan import Scan
from obgyn.scans.series import open_series


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="a scan, or a folder of one clip's frames"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    """Print what is known of the scan. The exit status is 1 if it can't be read."""
    if not args.path.exists():
        raise ObGynError(f"{args.path} doesn't exist.")
    try:
        scan = _open(args.path)
    except ObGynError as error:
        print(f"{args.path.name}: {error}", file=sys.stderr)
        return 1
    facts = _facts(scan)
    if args.json:
        facts["regions"] = list(map(asdict, scan.calibration.regions))
        facts["times_s"] = scan.source.times_s
        print(json.dumps(facts))
        return 0
    for name, value in facts.items():
        if value:
            print(f"{name}: {value}")
    return 0


def _open(path: Path) -> Scan:
    """An MR file or folder is shown as the series that it belongs to."""
    first_file = path
    if path.is_dir():
        first_file = next(iter(scans_in(path)), path)
    first = open_scan(first_file)
    if first.source.modality == "MR":
        return open_series(path)
    if path.is_dir():
        return open_scan(path)
    return first


def _facts(scan: Scan) -> dict[str, object]:
    source = scan.source
    columns, rows = source.size
    return {
        "file": source.file,
        "columns": columns,
        "rows": rows,
        "frames": source.frames,
        "duration_s": source.times_s and source.times_s[-1],
        "modality": source.modality,
        "plane": source.placement and source.placement.plane,
        "scale": scan.calibration.describe(),
        "mm_per_px": scan.calibration.mm_per_px,
        "unconfirmed_mm_per_px": scan.calibration.offered,
        "scan_area": scan_area(scan.frames.first),
        "note": source.note,
    }
