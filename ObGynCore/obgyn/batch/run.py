"""Measure many scans into a folder, going on where an interrupted run stopped."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import partial

from obgyn.batch.folder import OutputFolder
from obgyn.batch.outputs import Outputs
from obgyn.batch.work import Done, Order, carry_out
from obgyn.batch.workers import workers
from obgyn.cases.case import Listing
from obgyn.cases.readers import work_files
from obgyn.errors import ObGynError
from obgyn.parallel import in_order
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Input, Source


def _work(job: tuple[Order, str, Done | None]) -> tuple[str, str, Done]:
    order, signature, known = job
    return order.outputs.stem, signature, known or carry_out(order)


def run_batch(
    folder: OutputFolder,
    inputs: Sequence[Input],
    order_for: Callable[[Input, Outputs], Order],
    model: str,
    scheduler: str | None = None,
) -> Generator[Done, None, None]:
    """What became of each input, in order. `model` identifies the model, so that another one measures again."""

    def source_of(given: Input) -> Source | None:
        with suppress(ObGynError):
            return folder.task.open(given).source
        return None

    def plan(given: Input) -> tuple[Order, str, Done | None]:
        """Names are given out here, in input order, so that they never depend on timing."""
        try:
            order = order_for(
                given, folder.outputs(folder.claim(str(given.path), partial(source_of, given)))
            )
        except ObGynError as error:
            return (
                order_for(given, folder.outputs(stem_of(str(given.path)))),
                "",
                Done.failed("error", str(error)),
            )
        signature = order.signature(model)
        status = folder.table.finished(order.outputs.stem, signature)
        return (
            order,
            signature,
            Done("done before", []) if status and _stands(order, status) else None,
        )

    has_table, complete = "csv" in folder.formats or folder.table.path.exists(), False
    try:
        with workers(folder.task, len(inputs), folder.path, scheduler) as (pool, ahead):
            for given, (stem, signature, done) in zip(
                inputs, in_order(_work, map(plan, inputs), pool, ahead), strict=True
            ):
                if done.rows:
                    folder.table.record(stem, str(given.path), done.rows, signature)
                yield done
        if has_table:
            folder.table.write()
        complete = True
    finally:
        with suppress(ObGynError):  # The error that stopped the run is the one to report.
            if has_table and not complete:
                folder.table.write()
        folder.table.close(complete)


def _stands(order: Order, status: str) -> bool:
    """Whether nobody has reviewed or removed a case since the interrupted run made it."""
    outputs = order.outputs
    if work_files(outputs.folder, order.readers, outputs.task.name, str(order.source.path)):
        return False
    if outputs.case_path.exists():
        return Listing.read(outputs.case_path).state == "proposed"
    return status == "refused" or "case" not in outputs.formats
