"""Where each reader's work on a folder is kept. No two readers share a file, so none can overwrite another's."""

from __future__ import annotations

import hashlib
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.errors import ObGynError
from obgyn.files import safe_name
from obgyn.scans.folders import REVIEW_FOLDER, stem_of
from obgyn.scans.scan import Source


def _marked(name: str, identity: str) -> str:
    return f"{name[:40]}-{hashlib.sha256(os.fsencode(unicodedata.normalize('NFC', identity))).hexdigest()[:10]}"


def plain_name(reader: str) -> str:
    return unicodedata.normalize("NFC", " ".join(reader.split()).casefold())


def reader_folder(folder: Path, reader: str) -> Path:
    if not plain_name(reader):
        raise ObGynError("Give your name as the reader first.")
    return folder / REVIEW_FOLDER / _marked(safe_name(plain_name(reader)), plain_name(reader))


def reader_folders(folder: Path) -> list[Path]:
    return sorted(path for path in (folder / REVIEW_FOLDER).glob("*/") if path.is_dir())


def key_of(folder: Path, file: str) -> str:
    """The start of a scan's file names. For a scan inside the folder, it doesn't depend on where that is mounted."""
    return _marked(stem_of(file), file.removeprefix(f"{folder}{os.sep}").replace("\\", "/"))


def case_name(stem: str, task: str) -> str:
    return f"{stem}.{task}.case.json"


def work_files(folder: Path, readers: Sequence[Path], task: str, file: str) -> list[Path]:
    """The readers' cases of a scan, the latest first. `folder` is resolved."""
    paths = (each / case_name(key_of(folder, file), task) for each in readers)
    return sorted(filter(Path.exists, paths), key=os.path.getmtime, reverse=True)


def latest_work(folder: Path, readers: Sequence[Path], task: str, source: Source) -> Case | None:
    """The latest decision that a reader made on a scan, or else the latest edit."""
    cases = map(Case.load, work_files(folder, readers, task, source.file))
    own = [case for case in cases if case.has_user_work and case.source.same_scan(source)]
    return max(own, key=lambda case: case.state in ("approved", "rejected"), default=None)
