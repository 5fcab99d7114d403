"""`obgyn samples`: write the simulated scans."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets a folder for each task"
    )


def run(args: argparse.Namespace) -> int:
    """Write each sample, and print what it should measure."""
    from obgyn.samples import SAMPLES

    for sample in SAMPLES:
        print(f"{sample.write(args.out / sample.task)}: {sample.describe()}")
    return 0
