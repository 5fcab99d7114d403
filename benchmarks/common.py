"""What the benchmarks share: their arguments, running a task as users do, and printing tables."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.cli.main import main
from obgyn.errors import Refusal
from obgyn.geometry.shapes import Ellipse, Pixels
from obgyn.scans.calibration import Calibration
from obgyn.scans.scan import Frames, Scan
from obgyn.tasks.registry import TASKS

ROOT = Path(__file__).parents[1]
MODULES = ("GestationalBiometry", "NuchalTranslucency", "PelvicFloorVideo", "UterusKeypoints")
sys.path += [str(ROOT / name) for name in ("Testing", *MODULES)]


def obgyn(*arguments: object) -> None:
    """Run the command. What it prints goes to standard error, so that the tables stand alone."""
    with redirect_stdout(sys.stderr):
        if main(list(map(str, arguments))):
            raise SystemExit(f"obgyn {arguments[0]} failed")


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data", type=Path, help="folder of the public data sets (docs/shipped-models.md)"
    )
    parser.add_argument("--model", type=Path, help="default: the shipped model")
    return parser


def scan_of(frames: Sequence[Pixels], spacing_mm: float | None = None) -> Scan:
    scan = Scan.of(Frames.of(frames), "benchmark")
    return replace(scan, calibration=Calibration().typed(spacing_mm)) if spacing_mm else scan


def run(task: str, frame: Pixels, spacing_mm: float | None, hint: Hint) -> Case | None:
    try:
        return TASKS[task].run(scan_of([frame], spacing_mm), hint)
    except Refusal:
        return None


def value(case: Case | None, name: str) -> float:
    """NaN for a refusal."""
    found = (
        {each.name: each.value for each in TASKS[case.task].measure(case)}.get(name)
        if case
        else None
    )
    return np.nan if found is None else found


def landmark_ellipse(row: dict[str, str]) -> Ellipse:
    """The second site's head: an ellipse with its two marked diameters, along the OFD."""
    ofd, bpd = (
        np.array([[float(row[f"{axis}_{end}_{c}"]) for c in "xy"] for end in "12"])
        for axis in ("ofd", "bpd")
    )
    along, across = ofd[1] - ofd[0], bpd[1] - bpd[0]
    normal = np.array([-along[1], along[0]]) / np.hypot(*along)
    centre = ofd.mean(axis=0) + normal * (normal @ (bpd.mean(axis=0) - ofd.mean(axis=0)))
    return Ellipse.from_axes(
        centre, np.hypot(*along) / 2, np.hypot(*across) / 2, np.arctan2(along[1], along[0])
    )


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def ms(time_s: float) -> str:
    return f"{1000 * time_s:,.{int(time_s < 0.02)}f}"


def dice(one: np.ndarray, other: np.ndarray) -> float:
    return float(2 * (one & other).sum() / max(1, one.sum() + other.sum()))


def spread(values: ArrayLike, decimals: int = 2) -> str:
    return f"{np.nanmean(np.asarray(values)):.{decimals}f} ± {np.nanstd(np.asarray(values)):.{decimals}f}"


def share(flags: ArrayLike) -> str:
    flags = np.asarray(flags, bool)
    return f"{flags.sum()} of {flags.size} ({flags.mean():.1%})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
