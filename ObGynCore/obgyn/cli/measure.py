"""`obgyn measure`: files and folders to an output folder."""

from __future__ import annotations

import argparse
import logging
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from obgyn.charts.early import SAC_RULES
from obgyn.cli.common import add_task
from obgyn.cli.hints import FileHint, read_hints
from obgyn.errors import ObGynError, Refusal
from obgyn.exports.folder import DEFAULT_FORMATS, FORMATS, OutputFolder
from obgyn.parallel import in_order
from obgyn.scans.calibration import Region, same_scale
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Input, Scan
from obgyn.tasks.pelvic_floor.parts import ORIENTATIONS
from obgyn.tasks.registry import TASKS

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_task(parser)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a scan, or a folder of scans")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--spacing", type=_spacing, metavar="MM", help="pixel size of the scans that have no scale")
    parser.add_argument(
        "--hints", type=Path, metavar="FILE.csv", help="a row for each scan: its scale, a box and so on"
    )
    parser.add_argument(
        "--export",
        type=_formats,
        default=DEFAULT_FORMATS,
        metavar="LIST",
        help=f"any of {','.join(FORMATS)} (default: {','.join(DEFAULT_FORMATS)})",
    )
    parser.add_argument("--model", type=Path, metavar="FILE", help="an ONNX model with its card beside it")
    parser.add_argument(
        "--chart", choices=("intergrowth", "hadlock"), help="for ages and centiles (default: the first)"
    )
    parser.add_argument("--sac-rule", choices=SAC_RULES, help="for the age from MSD (default: the first)")
    parser.add_argument("--method", choices=("default", "paper"), help="nuchal: how to trace the band")
    parser.add_argument("--orientation", choices=ORIENTATIONS, help="pelvic-floor: instead of the one that is found")
    parser.add_argument(
        "--plane", choices=("sagittal", "axial"), help="uterus: of single pictures (default: the first)"
    )
    parser.add_argument("--anterior", choices=("left", "right"), help="uterus: on single pictures (default: the first)")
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


def _formats(text: str) -> list[str]:
    formats = [name.strip().lower() for name in text.split(",") if name.strip()]
    if not formats or not set(formats) <= set(FORMATS):
        raise argparse.ArgumentTypeError(f"{text!r} isn't a list of {', '.join(FORMATS)}")
    return formats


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
    task.check_ready(args.model)
    folder = OutputFolder(args.out, task, args.export)
    folder.write_table()  # A folder that can't be written to fails now, not after an hour.
    outcomes: Counter[str] = Counter()
    started = (_start(folder, each, hints.get(each.path, FileHint()), args, options) for each in inputs)
    try:
        # A clip spreads its own frames over the cores, and takes its memory one at a time.
        results = (work() for work in started) if task.whole_clip else in_order(lambda work: work(), started)
        for each, (outcome, reason) in zip(tqdm(inputs, unit="scan", disable=None), results, strict=True):
            outcomes[outcome] += 1
            if reason:
                tqdm.write(f"{each.path.name}: {reason}", file=sys.stderr)
    finally:
        folder.write_table()
    print(
        f"{', '.join(f'{n} {outcome}' for outcome, n in outcomes.items())}. Results are in {args.out}", file=sys.stderr
    )
    return 1 if outcomes["error"] else 0


def _start(
    folder: OutputFolder, source: Input, given: FileHint, args: argparse.Namespace, options: dict[str, str | bool]
) -> Callable[[], tuple[str, str]]:
    """Read and name a scan, in input order so that names never depend on timing. Returns the rest of its work."""
    scan, failure, path = None, None, source.path
    try:
        scan = _calibrated(folder.task.open(source), given.spacing_mm, args.spacing)
    except ObGynError as error:
        failure = error
    try:
        stem, stored = folder.claim(str(path), scan.source if scan else None)
    except ObGynError as error:
        stem, stored, failure = stem_of(str(path)), None, error
    folder.record(stem, str(path), [{"status": "error", "note": "The run was interrupted."}])

    def work() -> tuple[str, str]:
        try:
            if scan is None or failure:
                raise failure or AssertionError
            if reviewed := folder.readers_work(scan.source) or (stored if stored and stored.has_user_work else None):
                folder.write(stem, scan, reviewed.found_at(str(path)), save_case=False)
                return "kept as reviewed", ""
            hint = replace(given.hint, model=args.model, details={**given.hint.details, **options})
            folder.write(stem, scan, folder.task.run(scan, hint))
            return "measured", ""
        except ObGynError as error:
            status, reason = "refused" if isinstance(error, Refusal) else "error", str(error)
        except Exception as error:
            log.exception("Measuring failed unexpectedly")
            status, reason = "error", f"Measuring failed unexpectedly: {error!r}"
        folder.record_failure(stem, str(path), status, reason)
        return status, reason

    return work


def _calibrated(scan: Scan, hinted_mm: float | None, default_mm: float | None) -> Scan:
    """A hint is about this one file, and replaces its scale. `--spacing` is about many, and never does."""
    own, spacing = scan.calibration, hinted_mm or default_mm
    if spacing is None or (own.mm_per_px and same_scale(own.mm_per_px, (spacing, spacing * own.aspect))):
        return scan
    if own.regions and (hinted_mm is None or own.protected):
        return scan.calibrated(replace(own, note=f"{own.note} The given {spacing:g} mm/px is not used.".strip()))
    return scan.calibrated(own.typed(spacing))
