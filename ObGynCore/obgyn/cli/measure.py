"""`obgyn measure`: files and folders to an output folder."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from obgyn.batch.folder import OutputFolder
from obgyn.batch.outputs import DEFAULT_FORMATS, FORMATS, Outputs
from obgyn.batch.run import run_batch
from obgyn.batch.work import Order
from obgyn.cases.readers import reader_folders
from obgyn.cli.common import add_task, format_list
from obgyn.cli.hints import FileHint, read_hints
from obgyn.errors import ObGynError
from obgyn.models import library
from obgyn.references.early import SAC_RULES
from obgyn.scans.calibration import Region
from obgyn.scans.scan import Input
from obgyn.tasks.pelvic_floor.parts import ORIENTATIONS
from obgyn.tasks.registry import TASKS

_PROGRESS_EVERY = 250
"""Scans between lines of progress in a log, where a bar would be of no use."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_task(parser)
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a scan, or a folder of scans"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--spacing", type=_spacing, metavar="MM", help="pixel size of the scans that have no scale"
    )
    parser.add_argument(
        "--hints",
        type=Path,
        metavar="FILE.csv",
        help="a row for each scan: its scale, a box and so on",
    )
    parser.add_argument(
        "--export",
        type=partial(format_list, FORMATS),
        default=DEFAULT_FORMATS,
        metavar="LIST",
        help=f"any of {','.join(FORMATS)} (default: {','.join(DEFAULT_FORMATS)})",
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on a Dask cluster, such as tcp://host:8786"
    )
    parser.add_argument(
        "--model", type=Path, metavar="FILE", help="an ONNX model with its card beside it"
    )
    parser.add_argument(
        "--chart",
        choices=("intergrowth", "hadlock"),
        help="for ages and centiles (default: the first)",
    )
    parser.add_argument(
        "--sac-rule", choices=SAC_RULES, help="for the age from MSD (default: the first)"
    )
    parser.add_argument(
        "--method", choices=("default", "paper"), help="nuchal: how to trace the band"
    )
    parser.add_argument(
        "--orientation", choices=ORIENTATIONS, help="pelvic-floor: instead of the one that is found"
    )
    parser.add_argument(
        "--plane",
        choices=("sagittal", "axial"),
        help="uterus: of single pictures (default: the first)",
    )
    parser.add_argument(
        "--anterior",
        choices=("left", "right"),
        help="uterus: on single pictures (default: the first)",
    )
    parser.add_argument(
        "--clip",
        action=argparse.BooleanOptionalAction,
        help="pelvic-floor: stacks and folders of pictures are, or are not, the frames of one clip",
    )


def _spacing(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
        return Region((value, value)).mm_per_px[0]
    except (ValueError, ObGynError) as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _options(args: argparse.Namespace) -> dict[str, str | bool]:
    given = {
        name: value
        for name in ("chart", "sac_rule", "method", "orientation", "clip", "plane", "anterior")
        if (value := getattr(args, name)) is not None
    }
    for name in given.keys() - TASKS[args.task].detail_types.keys():
        raise ObGynError(f"--{name.replace('_', '-')} doesn't apply to the task {args.task}.")
    return given


def run(args: argparse.Namespace) -> int:
    """Raises `ObGynError` only for a wrong call. A file's own failure becomes its row."""
    options = _options(args)
    task = TASKS[args.task]
    inputs = task.inputs(args.paths, args.clip)
    if not inputs:
        raise ObGynError(f"There are no scans in {', '.join(map(str, args.paths))}.")
    hints, unmatched = read_hints(args.hints, inputs) if args.hints else ({}, [])
    if unmatched:
        print(f"{len(unmatched)} hints match no scan, such as {unmatched[0]}.", file=sys.stderr)
    if "seg" in args.export and task.name != "pelvic-floor":
        raise ObGynError("seg is only for the task pelvic-floor.")
    task.check_ready(args.model)
    out, outcomes = args.out.resolve(), Counter[str]()
    # Every worker gets the model that was chosen here, whatever its own machine has chosen.
    model = args.model.resolve() if args.model else library.in_use(task.name)
    readers = tuple(reader_folders(out))

    def order_for(source: Input, outputs: Outputs) -> Order:
        given = hints.get(source.path, FileHint())
        own = replace(given.hint, model=model, details={**given.hint.details, **options})
        return Order(source, outputs, own, given.spacing_mm, args.spacing, readers)

    folder = OutputFolder(out, task, args.export, journalled=True)
    results = run_batch(
        folder, inputs, order_for, library.card_of(task.name, model).sha256, args.scheduler
    )
    with closing(results):
        for done, source in zip(
            tqdm(results, total=len(inputs), unit="scan", disable=None), inputs, strict=True
        ):
            outcomes[done.outcome] += 1
            for message in done.messages:
                tqdm.write(f"{source.path.name}: {message}", file=sys.stderr)
            if not sys.stderr.isatty() and outcomes.total() % _PROGRESS_EVERY == 0:
                print(f"{outcomes.total()} of {len(inputs)} scans", file=sys.stderr, flush=True)
    summary = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    print(f"{summary}. Results are in {args.out}", file=sys.stderr)
    return 1 if outcomes["error"] else 0
