"""`obgyn evaluate`: a model against a dataset's labels."""

from __future__ import annotations

import argparse
from pathlib import Path

from obgyn.cli.common import add_task, checked_dataset, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_task(parser)
    parser.add_argument("dataset", type=Path, metavar="DATASET")
    parser.add_argument("--split", choices=("train", "val", "test", "all"), default="val")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--model", type=Path, metavar="FILE", help="default: the model in use")


def run(args: argparse.Namespace) -> int:
    """Score the model, write its report, and print the main figures."""
    from obgyn.evaluation.comparison import Comparison
    from obgyn.evaluation.report import cautions, write_evaluation
    from obgyn.evaluation.scores import evaluate

    dataset = checked_dataset(args)
    with progress_bar() as progress:
        evaluation = evaluate(dataset, dataset.split(args.split), args.model, progress)
    write_evaluation(evaluation, args.out)
    print(Comparison.of([evaluation]).text())
    for caution in cautions(evaluation):
        print(caution)
    print(f"Report: {args.out / 'report.html'}")
    return 0
