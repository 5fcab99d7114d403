"""Measure many scans into a folder, going on where an interrupted run stopped."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from obgyn.batch.outputs import Outputs, stem_of_case
from obgyn.batch.refreshing import refresh_cases, refresh_examination
from obgyn.batch.showing import Scans, beside_in, examination_of, standing_in, unsure_row
from obgyn.batch.stems import Stems
from obgyn.batch.table import Table
from obgyn.batch.work import Done, Order, Outcome, carry_out, finish
from obgyn.batch.worked import Worked, forget_folder, worked_in
from obgyn.batch.workers import workers
from obgyn.cases.case import Case
from obgyn.cases.stored import Keys, Listing
from obgyn.errors import DocumentError, ObGynError, WriteError
from obgyn.exports import tables
from obgyn.parallel import in_order
from obgyn.record.folder import FolderRecord
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Input, Scan
from obgyn.tasks.loading import load_case
from obgyn.tasks.task import Task

OrderFor: TypeAlias = Callable[[Input, Outputs], Order]


class Finished(NamedTuple):
    """What became of one input."""

    source: Input
    done: Done


@dataclass(frozen=True)
class _Job:
    order: Order
    signature: str = ""
    done: Done | None = None
    """Set from the start if there is nothing to do."""


class Batch:
    """One run of one task into a folder. Other processes may write there at the same time."""

    def __init__(self, folder: Path, task: Task, formats: Collection[str]) -> None:
        self.folder = folder
        self.task = task
        self.formats = formats
        self.notices: list[str] = []
        """What to tell the user of other files than the inputs' own, once the run has ended."""
        self._dated: set[str] = set()
        """The examinations and patients that had dates in the folder as the run began."""

    def run(
        self, inputs: Sequence[Input], order_for: OrderFor, model: str, scheduler: str | None = None
    ) -> Generator[Finished, None, None]:
        """What became of each input. Those that rest on somebody's work come last.

        `model` identifies the model, so that a run with another one measures again.
        """
        table = Table(self.folder, self.task.name)
        is_asked = tables.EXPORTER.name in self.formats
        complete = False
        try:
            touched = []
            dated: dict[str, None] = {}
            with closing(self._done_jobs(table, inputs, order_for, model, scheduler)) as jobs:
                for job in jobs:
                    finished = self._noted(table, job)
                    if finished.done.touches_others:
                        touched.append(job.order.outputs)
                    keys = finished.done.keys
                    if keys and self._goes_by_dates(keys):
                        dated[keys.examination] = None
                    yield finished
            if touched or dated:
                self._refresh_others(table, touched, dated)
            table.write(is_asked)
            complete = True
        finally:
            with suppress(ObGynError):  # The error that stopped the run is the one to report.
                if not complete:
                    table.write(is_asked)
            self.notices += table.notices
            table.close(complete)
            forget_folder()

    def _goes_by_dates(self, keys: Keys) -> bool:
        has_dates = keys.is_dated or not self._dated.isdisjoint([keys.examination, keys.patient])
        return has_dates and self.task.is_obstetric

    def _done_jobs(
        self,
        table: Table,
        inputs: Sequence[Input],
        order_for: OrderFor,
        model: str,
        scheduler: str | None,
    ) -> Generator[_Job, None, None]:
        """In two steps: a hint of the last input may change the results of the first."""
        waiting = []
        with workers(self.task, len(inputs), self.folder, scheduler) as (pool, ahead):
            for job in in_order(_work, self._jobs(table, inputs, order_for, model), pool, ahead):
                assert job.done is not None
                if job.done.is_waiting:
                    waiting.append(job)
                else:
                    yield job
            yield from in_order(partial(_finish, uuid.uuid4().hex), waiting, pool, ahead)

    def _noted(self, table: Table, job: _Job) -> Finished:
        assert job.done is not None
        order = job.order
        if job.done.rows:
            file = str(order.source.path)
            table.record(self.task.name, order.outputs.stem, file, job.done.rows, job.signature)
        return Finished(order.source, job.done)

    def _jobs(
        self, table: Table, inputs: Iterable[Input], order_for: OrderFor, model: str
    ) -> Iterator[_Job]:
        """Names are given out here, in input order, so that they never depend on timing."""
        step = uuid.uuid4().hex
        worked = worked_in(self.folder, step, work_only=True)
        self.notices += map(str, worked.record.damaged.values())
        self._dated = worked.record.dated
        stems = Stems(self.folder, table.stored_rows(), worked)
        self._note_unsure(table, worked.record)
        for given in inputs:
            file = str(given.path)
            try:
                stem = stems.claim(file, partial(_scan_at, self.task, given))
            except WriteError:
                raise
            except ObGynError as error:
                order = order_for(given, self._outputs(stem_of(file)))
                yield _Job(order, done=Done.failed(Outcome.ERROR, str(error)))
                continue
            order = replace(order_for(given, self._outputs(stem)), run=step)
            signature = order.signature(model)
            status = table.earlier_status(self.task.name, stem, signature)
            if status and _is_current(order.outputs, status, worked):
                path = order.outputs.case_path
                keys = Listing.read(path).keys if self._dated and path.exists() else None
                yield _Job(order, signature, Done(Outcome.DONE_BEFORE, keys=keys))
            else:
                yield _Job(order, signature)

    def _note_unsure(self, table: Table, record: FolderRecord) -> None:
        """Their files may hold other clips by now, so their old rows mustn't stand."""
        for case in record.unconfirmed():
            for path in record.index.files_of(case.task, case.source):
                if path.parent == self.folder and load_case(path).lineage == case.lineage:
                    stem = stem_of_case(path, case.task)
                    table.record(case.task, stem, case.source.file, [unsure_row(case)])

    def _outputs(self, stem: str) -> Outputs:
        return Outputs(self.folder, stem, self.task.name, self.formats)

    def _refresh_others(self, table: Table, shown: list[Outputs], dated: Iterable[str]) -> None:
        """The other cases on these scans, in their examinations, and in the patients' others.

        The scans of the `dated` examinations were each shown alone, and share one due date.
        """
        record = worked_in(self.folder, uuid.uuid4().hex, work_only=False).record
        done = {outputs.case_path for outputs in shown}
        keys: dict[str, None] = {}
        for key in dated:
            whole = record.index.examination(key)
            if len(whole.cases) > 1 or whole.earlier:
                keys |= dict.fromkeys([key, *(other.key for other in whole.earlier)])
        for outputs in shown:
            for case in _cases_under(record, outputs):
                examination = examination_of(record, case)
                if examination is None:
                    scans = Scans(record)
                    self.notices += refresh_cases(record, table, [case], None, scans, done)
                    continue
                keys[examination.key] = None
                keys |= dict.fromkeys(other.key for other in examination.earlier)
        for key in keys:
            self.notices += refresh_examination(record, table, record.index.examination(key), done)


def _cases_under(record: FolderRecord, outputs: Outputs) -> list[Case]:
    """The cases that count on a stem's scan, of every task."""
    try:
        stored = list(outputs.stored_of_any_task().values())
    except DocumentError:
        return []
    if not stored:
        return []
    first = stored[0]
    return [standing_in(record, first), *beside_in(record, first)]


def _work(job: _Job) -> _Job:
    return job if job.done else replace(job, done=carry_out(job.order))


def _finish(step: str, job: _Job) -> _Job:
    """Its rows get no signature, as they must be made again by a run that goes on from here."""
    assert job.done is not None
    return _Job(job.order, done=finish(replace(job.order, run=step), job.done))


def _scan_at(task: Task, given: Input) -> Scan | None:
    try:
        return task.inputs.open(given)
    except ObGynError:
        return None


def _is_current(outputs: Outputs, status: str, worked: Worked) -> bool:
    """Whether an interrupted run's result stands: nobody has reviewed or removed it since."""
    if status == Outcome.ERROR:
        return False
    if outputs.case_path.exists():
        listing = Listing.read(outputs.case_path)
        is_proposal = listing.state == "proposed"
        return is_proposal and listing.keys is not None and not worked.bears_on(listing.keys)
    if worked.scans:
        return False  # With no case file, nothing says that the work is on other scans.
    return status == Outcome.REFUSED or not outputs.saves_case
