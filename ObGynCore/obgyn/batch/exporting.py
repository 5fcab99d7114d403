"""Export a case, with all of its examination, to an output folder."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from obgyn.batch.folder import OutputFolder
from obgyn.batch.outputs import Outputs
from obgyn.cases.case import Case
from obgyn.exports import case_file
from obgyn.exports.examinations import export_examination
from obgyn.exports.exporter import ScanOf
from obgyn.exports.registry import exporters_for
from obgyn.record.folder import FolderRecord
from obgyn.study.examination import Examination
from obgyn.study.summary import summarise
from obgyn.tasks.registry import TASKS


@dataclass(frozen=True)
class ExportPlan:
    """An export that has been checked, and can run on any thread."""

    stem: str
    """What the names of the open case's files start with."""
    _output: OutputFolder
    _outputs: Outputs
    _case: Case
    _stored: Case | None
    _examination: Examination | None
    _formats: Collection[str]

    def run(self, scan_of: ScanOf) -> list[str]:
        """Write the files, and return what to tell the user."""
        examination = self._examination
        summary = examination.summary(self._case) if examination else summarise(self._case)
        messages = self._output.export(self._outputs, scan_of(self._case), summary, self._stored)
        if examination:
            FolderRecord(self._output.path).put_entries(examination.key, examination.portable)
            messages += export_examination(examination, self._output.path, self._formats, scan_of)
        return messages


def plan_export(
    folder: Path,
    case: Case,
    examination: Examination | None,
    formats: Collection[str],
    overwrite: bool = False,
) -> ExportPlan:
    """Check an export. Raises `WouldOverwrite` if the case would replace other work."""
    own_formats = {case_file.EXPORTER.name}
    for exporter in exporters_for(formats):
        if not (examination and exporter.scan_report and exporter.examination_report):
            own_formats.add(exporter.name)
    output = OutputFolder(folder, TASKS[case.task], own_formats)
    outputs, stored = output.reserve(case, overwrite)
    return ExportPlan(outputs.stem, output, outputs, case, stored, examination, formats)
