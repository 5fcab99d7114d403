"""An output folder: it names each scan's files, and guards clinicians' work."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from obgyn.batch.outputs import DEFAULT_FORMATS, Outputs
from obgyn.batch.table import Table
from obgyn.cases.case import Case, Listing
from obgyn.cases.readers import case_name
from obgyn.errors import WouldOverwrite
from obgyn.files import names_in, printable
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Scan, Source
from obgyn.tasks.task import Task


class OutputFolder:
    def __init__(
        self,
        path: Path,
        task: Task,
        formats: Collection[str] = DEFAULT_FORMATS,
        journalled: bool = False,
    ):
        self.path, self.task, self.formats = path, task, formats
        self.table = Table(path, task.name, journalled)
        ending = case_name("", task.name)
        self._owners: dict[str, str | None] = dict(self.table.owners())
        """Each stem in the folder, with its scan by the table; None where its case says."""
        self._owners |= dict.fromkeys(
            name.removesuffix(ending) for name in names_in(path) if name.endswith(ending)
        )
        self._taken, self._claimed = set(map(str.casefold, self._owners)), set[str]()
        self._numbers = Counter[str]()
        self._stems: dict[str, list[str]] = defaultdict(list)
        for stem in self._owners:
            for base in {stem, re.sub(r"-\d+$", "", stem)}:
                self._stems[base.casefold()].append(stem)
        self._namesakes: dict[str, _Namesakes] = {}

    def outputs(self, stem: str) -> Outputs:
        return Outputs(self.path, stem, self.task, self.formats)

    def claim(self, file: str, source: Callable[[], Source | None]) -> str:
        """The stem of a scan's outputs. Scans with the same name get `name`, `name-2` and so on.

        `source` reads the scan, and is called only when a stored case might be another scan's.
        """
        base = re.sub("[\\ud800-\\udfff]", "_", stem_of(file))
        key, stem = base.casefold(), None
        if stems := self._stems.get(key):
            namesakes = self._namesakes.get(key) or _Namesakes(
                {each: self._owners[each] or self.outputs(each).case_path for each in stems}
            )
            self._namesakes |= {key: namesakes} if len(stems) > 1 else {}
            stem = namesakes.find(file, source)
        while stem is None or stem.casefold() in self._claimed:
            self._numbers[key] += 1
            stem = base if self._numbers[key] == 1 else f"{base}-{self._numbers[key]}"
            stem = None if stem.casefold() in self._taken else stem
        self._claimed.add(stem.casefold())
        return stem

    def reserve(self, case: Case, overwrite: bool = False) -> tuple[Outputs, Case | None]:
        """Where one case goes, and the case that is there now."""
        outputs = self.outputs(self.claim(case.source.file, lambda: case.source))
        stored = outputs.stored()
        if (
            stored
            and stored.has_user_work
            and (stored.id != case.id or not case.has_user_work)
            and not overwrite
        ):
            raise WouldOverwrite(
                f"The folder already holds other {stored.state} work on this scan."
            )
        return outputs, stored

    def export(self, outputs: Outputs, scan: Scan, case: Case, stored: Case | None) -> list[str]:
        """Write one case and the table. Returns why a report couldn't be made."""
        rows, problems = outputs.write(scan, case, stored)
        self.table.record(outputs.stem, case.source.file, rows)
        if "csv" in self.formats or self.table.path.exists():
            self.table.write()
        return problems


class _Namesakes:
    """The stems that scans of one name already have. On DICOM media, thousands of scans are named alike."""

    def __init__(self, owners: dict[str, str | Path]) -> None:
        """Each stem's scan, or the path of its case."""
        self._cases = {stem: owner for stem, owner in owners.items() if isinstance(owner, Path)}
        self._by_file = {
            printable(owner): (stem, False)
            for stem, owner in owners.items()
            if isinstance(owner, str)
        }
        self._by_scan: dict[object, str] | None = None
        for stem, path in self._cases.items():
            listing = Listing.read(path)
            if listing.state == "proposed" or printable(listing.file) not in self._by_file:
                self._by_file[printable(listing.file)] = stem, listing.state != "proposed"

    def find(self, file: str, source: Callable[[], Source | None]) -> str | None:
        """The stem of this file, or of this scan wherever it lay before. Never that of work on another scan."""
        stem, reviewed = self._by_file.get(printable(file), (None, False))
        if (stem and not reviewed) or not self._cases or (found := source()) is None:
            return None if reviewed else stem
        if stem and Case.load(self._cases[stem]).source.same_scan(found):
            return stem
        if self._by_scan is None:
            self._by_scan = {
                Case.load(path).source.identity: each
                for each, path in reversed(self._cases.items())
            }
        stem = self._by_scan.get(found.identity)
        return stem if stem and Case.load(self._cases[stem]).source.same_scan(found) else None
