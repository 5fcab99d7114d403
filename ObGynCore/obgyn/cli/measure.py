"""`obgyn measure`: files and folders to an output folder."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from obgyn.batch.outputs import Outputs
from obgyn.batch.run import Batch, Finished
from obgyn.batch.work import Order, Outcome
from obgyn.cli.common import add_task, format_list
from obgyn.cli.hints import FileHint, read_hints
from obgyn.cli.settings import add_settings, given_settings
from obgyn.cli.telling import tell_before_measuring
from obgyn.errors import ObGynError
from obgyn.exports.registry import DEFAULT_FORMATS, EXPORTERS, exporters_for
from obgyn.models import library
from obgyn.scans.calibration import Region
from obgyn.scans.scan import Input
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task

_PROGRESS_EVERY = 250
"""Scans between lines of progress in a log, where a bar would be of no use."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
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
        type=partial(format_list, EXPORTERS),
        default=DEFAULT_FORMATS,
        metavar="LIST",
        help=f"any of {','.join(EXPORTERS)} (default: {','.join(DEFAULT_FORMATS)})",
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on a Dask cluster, such as tcp://host:8786"
    )
    parser.add_argument(
        "--model", type=Path, metavar="FILE", help="an ONNX model with its card beside it"
    )
    add_settings(parser)


def _spacing(text: str) -> float:
    try:
        mm = float(text.replace(",", "."))
        Region((mm, mm))  # It refuses a scale that no scanner has.
    except (ValueError, ObGynError) as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return mm


def run(args: argparse.Namespace) -> int:
    """Measure. Raises `ObGynError` only for a wrong call: a file's own failure becomes its row."""
    task = TASKS[args.task]
    assert task.proposer is not None
    for_all = given_settings(args, task)
    inputs = task.inputs.find(args.paths, args.clip)
    if not inputs:
        raise ObGynError(f"There are no scans in {', '.join(map(str, args.paths))}.")
    hints = _hints(args.hints, inputs, task)
    _check_formats(args.export, task)
    task.proposer.check_ready(args.model)
    hints = tell_before_measuring(args.out.resolve(), hints, inputs, task)
    # Every worker gets the model that was chosen here, whatever its own machine has chosen.
    model = args.model.resolve() if args.model else library.in_use(task.name)

    def order_for(source: Input, outputs: Outputs) -> Order:
        own = hints.get(source.path, FileHint())
        hint = replace(
            own.hint,
            model=model,
            options=own.hint.options.updated(for_all.options),
            facts=own.hint.facts.changed(**for_all.facts.stored()),
        )
        return Order(source, outputs, hint, own.spacing_mm, args.spacing)

    batch = Batch(args.out.resolve(), task, args.export)
    model_hash = library.card_of(task.name, model).sha256
    try:
        with closing(batch.run(inputs, order_for, model_hash, args.scheduler)) as results:
            outcomes = _follow(results, inputs)
    finally:
        for notice in batch.notices:
            print(notice, file=sys.stderr)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    print(f"{counts}. Results are in {args.out}", file=sys.stderr)
    return 1 if outcomes[Outcome.ERROR] else 0


def _hints(path: Path | None, inputs: list[Input], task: Task) -> dict[Path, FileHint]:
    if path is None:
        return {}
    hints, unmatched = read_hints(path, inputs, task)
    if unmatched:
        print(f"{len(unmatched)} hints match no scan, such as {unmatched[0]}.", file=sys.stderr)
    return hints


def _check_formats(formats: Sequence[str], task: Task) -> None:
    for exporter in exporters_for(formats):
        if not exporter.applies_to(task):
            names = [name for name, other in TASKS.items() if exporter.applies_to(other)]
            raise ObGynError(f"{exporter.name} is only for the task {' or '.join(names)}.")


def _follow(results: Iterable[Finished], inputs: Sequence[Input]) -> Counter[Outcome]:
    """Show the progress and each scan's messages, and count the outcomes."""
    outcomes: Counter[Outcome] = Counter()
    with_bar = tqdm(results, total=len(inputs), unit="scan", disable=None)
    for source, done in with_bar:
        outcomes[done.outcome] += 1
        for message in done.messages:
            tqdm.write(f"{source.path.name}: {message}", file=sys.stderr)
        if not sys.stderr.isatty() and outcomes.total() % _PROGRESS_EVERY == 0:
            print(f"{outcomes.total()} of {len(inputs)} scans", file=sys.stderr, flush=True)
    return outcomes
