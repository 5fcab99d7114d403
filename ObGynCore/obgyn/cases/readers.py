"""Where each reader's work on a folder is kept. No two readers share a file."""

from __future__ import annotations

import hashlib
import os
import unicodedata
from pathlib import Path

from obgyn.errors import ObGynError
from obgyn.files import safe_name
from obgyn.scans.folders import REVIEW_FOLDER, stem_of

_NAME_LETTERS = 40
_HASH_DIGITS = 10


def _marked(name: str, identity: str) -> str:
    """A short name that people can read, made unique by a hash."""
    digest = hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", identity))).hexdigest()
    return f"{name[:_NAME_LETTERS]}-{digest[:_HASH_DIGITS]}"


def plain_name(reader: str) -> str:
    """A reader's name, however it was spaced and capitalised."""
    return unicodedata.normalize("NFC", " ".join(reader.split()).casefold())


def reader_folder(folder: Path, reader: str) -> Path:
    """Where a reader's work on a folder lies."""
    name = plain_name(reader)
    if not name:
        raise ObGynError("Give your name as the reader first.")
    return folder / REVIEW_FOLDER / _marked(safe_name(name), name)


def reader_folders(folder: Path) -> list[Path]:
    """The folders of all who have worked on a folder."""
    return sorted(path for path in (folder / REVIEW_FOLDER).glob("*/") if path.is_dir())


def key_of(folder: Path, file: str) -> str:
    """The start of a scan's file names. Within the folder, it is the same wherever that lies."""
    relative = file.removeprefix(f"{folder}{os.sep}").replace("\\", "/")
    return _marked(stem_of(file), relative)


def case_name(stem: str, task: str) -> str:
    """The name of a case's file."""
    return f"{stem}.{task}.case.json"
