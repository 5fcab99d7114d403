"""The cases inside an SR, in a private element. They make it reopen whole: with proposal, scale and every frame."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.uid import generate_uid

from obgyn import __version__, documents
from obgyn.cases.case import Case, Details
from obgyn.errors import DocumentError
from obgyn.scans.read import reading
from obgyn.scans.scan import Source

_GROUP, _CREATOR, _ELEMENT = 0x0099, "ObGynBiometry", 0x01


@dataclass(frozen=True)
class Payload:
    cases: tuple[Case, ...]
    details: Details = field(default_factory=dict)
    """The examination's."""

    @classmethod
    def of(cls, cases: Sequence[Case], details: Details) -> Payload:
        """Without the paths of this machine."""

        def nameless(source: Source) -> Source:
            return replace(source, file="", partner=source.partner and nameless(source.partner))

        return cls(tuple(replace(case, source=nameless(case.source)) for case in cases), details)

    def uid(self, *what: object) -> str:
        """The same for the same results, whenever and wherever they are written. So a PACS never holds them twice."""
        cases = tuple(replace(case, id="", decided_at="") for case in self.cases)
        digest = hashlib.sha256(
            documents.dumps(replace(self, cases=cases), "report", 1).encode()
        ).hexdigest()
        return generate_uid(entropy_srcs=[digest, __version__, *map(str, what)])

    def put_into(self, dataset: Dataset) -> None:
        packed = zlib.compress(documents.dumps(self, "report", 1).encode(), 1)
        dataset.private_block(_GROUP, _CREATOR, create=True).add_new(
            _ELEMENT, "OB", packed + b"\0" * (len(packed) % 2)
        )

    @staticmethod
    def read(path: Path) -> Payload:
        with reading(path):
            dataset = dcmread(path)
            if _CREATOR not in dataset.private_creators(_GROUP):
                raise DocumentError(
                    f"{path.name} isn't an SR of ObGynBiometry's, or has lost its private elements."
                )
            packed = dataset.private_block(_GROUP, _CREATOR)[_ELEMENT].value
            text = zlib.decompressobj().decompress(packed, documents.MAX_DOCUMENT_BYTES)
        payload = documents.loads(text, Payload, "report", 1)
        if any(case.source.study_uid != dataset.get("StudyInstanceUID") for case in payload.cases):
            raise DocumentError(
                f"{path.name} has been moved to another study than the one that was measured."
            )
        return payload
