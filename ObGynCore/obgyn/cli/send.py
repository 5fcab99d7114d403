"""`obgyn send`: reports to a PACS."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="an SR or SEG, or a folder of them"
    )
    parser.add_argument(
        "--to", required=True, metavar="ADDRESS", help="dicom://TITLE@host:port, or a DICOMweb URL"
    )
    parser.add_argument(
        "--calling-title",
        default="OBGYN",
        metavar="TITLE",
        help="our own AE title (default: OBGYN)",
    )
    parser.add_argument("--timeout", type=float, default=30, metavar="SECONDS")
    parser.add_argument(
        "--unapproved", action="store_true", help="also send results that nobody has approved"
    )


def run(args: argparse.Namespace) -> int:
    """Send the files. The exit status is 1 if one failed, or if none was approved."""
    from obgyn.batch.sending import Objections
    from obgyn.exports.dicom.pacs import Destination, results_in, send

    destination = Destination(args.to, args.calling_title, args.timeout)
    counts = Counter[str]()
    for outcome in send(results_in(args.paths), destination, args.unapproved, Objections().to):
        counts[outcome.status] += 1
        print(outcome.describe(), flush=True)
    totals = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(f"{totals}.", file=sys.stderr)
    if counts["failed"] or counts["not sent"] == counts.total():
        return 1
    return 0
