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
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="a scan, or a folder of one clip's frames"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _open(path: Path) -> Scan:
    """An MR file or folder is shown as the series that it belongs to."""
    first = open_scan(next(iter(scans_in(path)), path) if path.is_dir() else path)
    return (
        open_series(path)
        if first.source.modality == "MR"
        else open_scan(path)
        if path.is_dir()
        else first
    )


def run(args: argparse.Namespace) -> int:
    if not args.path.exists():
        raise ObGynError(f"{args.path} doesn't exist.")
    try:
        scan = _open(args.path)
    except ObGynError as error:
        print(f"{args.path.name}: {error}", file=sys.stderr)
        return 1
    source, calibration = scan.source, scan.calibration
    facts = {
        "file": source.file,
        "columns": source.size[0],
        "rows": source.size[1],
        "frames": source.frames,
        "duration_s": source.times_s and source.times_s[-1],
        "modality": source.modality,
        "plane": source.placement and source.placement.plane,
        "scale": calibration.describe(),
        "mm_per_px": calibration.mm_per_px,
        "unconfirmed_mm_per_px": calibration.offered,
        "scan_area": scan_area(scan.frames.first),
        "note": source.note,
    }
    if args.json:
        print(
            json.dumps(
                facts
                | {"regions": list(map(asdict, calibration.regions)), "times_s": source.times_s}
            )
        )
    else:
        print("\n".join(f"{name}: {value}" for name, value in facts.items() if value))
    return 0
