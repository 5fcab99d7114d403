"""The scans that a list of files and folders stands for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from obgyn.errors import ObGynError
from obgyn.messages import Message
from obgyn.scans.folders import looks_like_clip, open_scan, scans_in, walk
from obgyn.scans.scan import Input


def existing(paths: Iterable[Path]) -> Iterator[Path]:
    """Each path in full, or an error for one that doesn't exist. A DICOMDIR means its folder."""
    for given in paths:
        path = given.resolve()
        if given.is_file():
            path = given.parent.resolve() / given.name  # A link to a file keeps its own name.
        if not path.exists():
            raise ObGynError(Message("{path} doesn't exist.", path=given))
        if path.name.upper() == "DICOMDIR":
            path = path.parent
        yield path


def find_inputs(paths: Iterable[Path], clips: bool | None = False) -> list[Input]:
    """Each file that is named, and each scan in and below the folders, once.

    `clips` says whether a folder of stills is one clip. None decides by their likeness.
    """
    return list(dict.fromkeys(each_input(paths, clips)))


def each_input(paths: Iterable[Path], clips: bool | None) -> Iterator[Input]:
    """The same, one folder at a time, for a caller that may stop early."""
    for path in existing(paths):
        if not path.is_dir():
            yield Input(path)
            continue
        for folder in walk(path):
            files = scans_in(folder)
            if _are_frames(files, clips):
                yield Input(folder)
            else:
                yield from map(Input, files)


def _are_frames(files: list[Path], clips: bool | None) -> bool:
    if not files:
        return False
    if clips is None:
        clips = looks_like_clip(files)
    return clips and all(map(_is_still, files[:2]))


def _is_still(path: Path) -> bool:
    try:
        return open_scan(path).source.frames == 1
    except ObGynError:
        return False
