"""An examination as its file, a scene, the record and our SR hold it: format version 1."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from obgyn import documents
from obgyn.cases.approval import Signature
from obgyn.cases.lineage import Lineage
from obgyn.cases.settings import Stored
from obgyn.study.entered import Entered, Hinted
from obgyn.study.visit import Visit

FORMAT_VERSION = 1
_KIND = "examination"


@dataclass(frozen=True)
class StoredExamination:
    """The fields are those of `Entered`, with its entries in `details` and `cleared`."""

    key: str
    revision: str
    ancestors: tuple[str, ...] = ()
    details: Stored = field(default_factory=dict)
    cleared: tuple[str, ...] = ()
    unlinked: tuple[str, ...] = ()
    disputed: Mapping[str, str] = field(default_factory=dict)
    earlier: tuple[Visit, ...] = ()
    signatures: tuple[Signature, ...] = ()
    hinted: Mapping[str, Hinted] = field(default_factory=dict)
    reader: str = ""
    """In a reader's folder, whose entries these are."""

    def __post_init__(self) -> None:
        Entered.from_stored(self.details)  # A damaged file is refused as it is read.

    @staticmethod
    def of(key: str, entered: Entered) -> StoredExamination:
        """What is stored of the examination with this key."""
        entries = entered.stored()
        return StoredExamination(
            key,
            entered.lineage.revision,
            entered.lineage.ancestors,
            {name: value for name, value in entries.items() if value is not None},
            tuple(sorted(entered.cleared)),
            tuple(sorted(entered.unlinked)),
            entered.disputed,
            entered.carried,
            entered.signatures,
            entered.hinted,
        )

    @property
    def entered(self) -> Entered:
        """What it holds."""
        return replace(
            Entered.from_stored({**dict.fromkeys(self.cleared), **self.details}),
            unlinked=frozenset(self.unlinked),
            disputed=self.disputed,
            carried=self.earlier,
            signatures=self.signatures,
            hinted=self.hinted,
            lineage=Lineage(self.revision, self.ancestors),
        )

    def to_json(self) -> str:
        """The file's text."""
        return documents.dumps(self, _KIND, FORMAT_VERSION)

    @staticmethod
    def from_json(text: str | bytes) -> StoredExamination:
        """Read a file's text, or raise `DocumentError`."""
        return documents.loads(text, StoredExamination, _KIND, FORMAT_VERSION)

    @staticmethod
    def read(path: Path) -> StoredExamination:
        """Read a file, or raise `DocumentError`."""
        return documents.read(path, StoredExamination, _KIND, FORMAT_VERSION)
