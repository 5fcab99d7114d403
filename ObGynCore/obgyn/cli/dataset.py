"""`obgyn dataset`: make a dataset of approved cases or of others' labels, or convert one."""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path

from obgyn.cli.common import progress_bar
from obgyn.errors import DocumentError, ObGynError, WouldOverwrite
from obgyn.tasks.registry import TASKS

_IMPORTS = ("hc18", "pfus1", "cvat", "masks", "umd")
_OTHER_FORMATS = ("cvat", "coco", "slicer")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    actions = parser.add_subparsers(dest="action", required=True)
    export = actions.add_parser("export", help="make a dataset of the approved cases in folders")
    export.add_argument(
        "folders", nargs="+", type=Path, metavar="FOLDER", help="a worklist's, or one of exports"
    )
    export.add_argument(
        "--consensus", choices=("intersection", "mean"), help="default: intersection for the sac"
    )
    export.add_argument(
        "--identified", action="store_true", help="keep file names, and all of the screen"
    )
    export.add_argument(
        "--format", action="append", choices=_OTHER_FORMATS, default=[], help="write this as well"
    )
    imported = actions.add_parser("import", help="make a dataset of another program's labels")
    imported.add_argument("kind", choices=_IMPORTS, metavar="FORMAT", help=", ".join(_IMPORTS))
    imported.add_argument("source", type=Path, metavar="SOURCE")
    for action in (export, imported):
        action.add_argument("--out", type=Path, required=True, metavar="DIR")
        action.add_argument(
            "--task", choices=TASKS, metavar="TASK", help="needed only where the files don't tell"
        )
        action.add_argument(
            "--overwrite", action="store_true", help="replace the dataset that DIR holds"
        )
    convert = actions.add_parser(
        "convert", help="add another program's files to a dataset's folder"
    )
    convert.add_argument(
        "kind", choices=_OTHER_FORMATS, metavar="FORMAT", help=", ".join(_OTHER_FORMATS)
    )
    convert.add_argument("dataset", type=Path, metavar="DATASET")


def run(args: argparse.Namespace) -> int:
    """Export, import or convert, and print what was written."""
    actions = {"export": _export, "import": _import, "convert": _convert}
    try:
        return actions[args.action](args)
    except WouldOverwrite as error:
        raise ObGynError(f"{error} Add --overwrite to go on.") from error


def _export(args: argparse.Namespace) -> int:
    """1 if an approved case was left out because its scan wasn't found."""
    from obgyn.datasets.ground_truth import export_ground_truth

    with progress_bar() as progress:
        exported = export_ground_truth(
            args.folders,
            args.out,
            args.task,
            args.consensus,
            args.format,
            args.identified,
            args.overwrite,
            progress,
        )
    print(exported.message)
    return 0 if exported.is_whole else 1


def _import(args: argparse.Namespace) -> int:
    from obgyn.datasets.writing import write_dataset

    if not args.source.exists():
        raise DocumentError(f"{args.source} doesn't exist.")
    if not args.source.is_dir() and args.kind != "cvat":
        raise DocumentError(f"{args.source} isn't a folder.")
    importer = importlib.import_module(f"obgyn.datasets.imports.{args.kind}")
    found = importer.read(args.source)
    if found.task and args.task not in (None, found.task):
        raise DocumentError(f"{args.kind} is for the task {found.task}, not {args.task}.")
    with progress_bar() as progress:
        dataset = write_dataset(
            args.out,
            found.readings,
            args.task or found.task,
            found.credit,
            args.overwrite,
            progress,
        )
    print(dataset.describe())
    return 0


def _convert(args: argparse.Namespace) -> int:
    from obgyn.datasets.dataset import Dataset
    from obgyn.datasets.exchange import WRITERS

    WRITERS[args.kind](Dataset.open(args.dataset))
    print(f"The {args.kind} files are in {args.dataset}.")
    return 0
