"""Measure many scans into a folder, going on where an interrupted run stopped."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from obgyn.batch.folder import OutputFolder
from obgyn.batch.outputs import Outputs
from obgyn.batch.work import Done, Order, Outcome, carry_out
from obgyn.batch.workers import workers
from obgyn.cases.readers import work_files
from obgyn.cases.stored import Listing
from obgyn.errors import ObGynError
from obgyn.parallel import in_order
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Input, Source
from obgyn.tasks.task import Task

OrderFor: TypeAlias = Callable[[Input, Outputs], Order]


@dataclass(frozen=True)
class _Job:
    order: Order
    signature: str = ""
    done: Done | None = None
    """Set from the start if there is nothing to do."""


def run_batch(
    folder: OutputFolder,
    inputs: Sequence[Input],
    order_for: OrderFor,
    model: str,
    scheduler: str | None = None,
) -> Generator[Done, None, None]:
    """What became of each input, in order.

    `model` identifies the model, so that a run with another one measures again.
    """
    has_table = folder.has_table
    complete = False
    jobs = map(partial(_plan, folder, order_for, model), inputs)
    try:
        with workers(folder.task, len(inputs), folder.path, scheduler) as (pool, ahead):
            for job in in_order(_work, jobs, pool, ahead):
                assert job.done is not None
                if job.done.rows:
                    file = str(job.order.source.path)
                    folder.table.record(job.order.outputs.stem, file, job.done.rows, job.signature)
                yield job.done
        if has_table:
            folder.table.write()
        complete = True
    finally:
        with suppress(ObGynError):  # The error that stopped the run is the one to report.
            if has_table and not complete:
                folder.table.write()
        folder.table.close(complete)


def _work(job: _Job) -> _Job:
    return job if job.done else replace(job, done=carry_out(job.order))


def _plan(folder: OutputFolder, order_for: OrderFor, model: str, given: Input) -> _Job:
    """Names are given out here, in input order, so that they never depend on timing."""
    file = str(given.path)
    try:
        stem = folder.stems.claim(file, partial(_source_of, folder.task, given))
    except ObGynError as error:
        order = order_for(given, folder.outputs(stem_of(file)))
        return _Job(order, done=Done.failed(Outcome.ERROR, str(error)))
    order = order_for(given, folder.outputs(stem))
    signature = order.signature(model)
    status = folder.table.earlier_status(stem, signature)
    if status and _is_current(order, status):
        return _Job(order, signature, Done(Outcome.DONE_BEFORE))
    return _Job(order, signature)


def _source_of(task: Task, given: Input) -> Source | None:
    try:
        return task.inputs.open(given).source
    except ObGynError:
        return None


def _is_current(order: Order, status: str) -> bool:
    """Whether an interrupted run's result stands: nobody has reviewed or removed it since."""
    outputs = order.outputs
    if status == Outcome.ERROR:
        return False
    if work_files(outputs.folder, order.readers, outputs.task_name, str(order.source.path)):
        return False
    if outputs.case_path.exists():
        return Listing.read(outputs.case_path).state == "proposed"
    return status == Outcome.REFUSED or not outputs.saves_case
