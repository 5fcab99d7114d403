"""An output folder: it names each scan's files, and guards clinicians' work."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from obgyn.batch.outputs import Outputs
from obgyn.batch.stems import Owner, Stems
from obgyn.batch.table import Table
from obgyn.cases.case import Case
from obgyn.cases.readers import case_name
from obgyn.errors import WouldOverwrite
from obgyn.exports import tables
from obgyn.exports.registry import DEFAULT_FORMATS
from obgyn.files import names_in
from obgyn.messages import Message
from obgyn.scans.scan import Scan
from obgyn.study.summary import Summary
from obgyn.tasks.task import Task

_OTHER_WORK = {
    "approved": Message("The folder already holds other approved work on this scan."),
    "rejected": Message("The folder already holds other rejected work on this scan."),
}
_OTHER_CORRECTIONS = Message("The folder already holds other corrected work on this scan.")


class OutputFolder:
    """One task's files in a folder. `journalled` lets an interrupted run go on."""

    def __init__(
        self,
        path: Path,
        task: Task,
        formats: Collection[str] = DEFAULT_FORMATS,
        journalled: bool = False,
    ) -> None:
        self.path = path
        self.task = task
        self.formats = formats
        self.table = Table(path, task.name, journalled)
        owners: dict[str, Owner] = dict(self.table.owners())
        ending = case_name("", task.name)
        for name in names_in(path):
            if name.endswith(ending):
                owners[name.removesuffix(ending)] = path / name
        self.stems = Stems(owners)

    @property
    def has_table(self) -> bool:
        """Whether measurements.csv is written. One that is there is always kept up to date."""
        return tables.EXPORTER.name in self.formats or self.table.path.exists()

    def outputs(self, stem: str) -> Outputs:
        """The files of a stem."""
        return Outputs(self.path, stem, self.task.name, self.formats)

    def reserve(self, case: Case, overwrite: bool = False) -> tuple[Outputs, Case | None]:
        """Where one case goes, and the case that is there now. May raise `WouldOverwrite`."""
        outputs = self.outputs(self.stems.claim(case.source.file, lambda: case.source))
        stored = outputs.stored()
        if stored and stored.has_user_work and not overwrite:
            is_later_state = stored.id == case.id and case.has_user_work
            if not is_later_state:
                raise WouldOverwrite(_OTHER_WORK.get(stored.state, _OTHER_CORRECTIONS))
        return outputs, stored

    def export(
        self, outputs: Outputs, scan: Scan, summary: Summary, stored: Case | None
    ) -> list[str]:
        """Write one case and the table. Returns why a report couldn't be made."""
        written = outputs.write(scan, summary, stored)
        self.table.record(outputs.stem, summary.case.source.file, written.rows)
        if self.has_table:
            self.table.write()
        return written.problems
