"""The scans that a list of files and folders stands for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from obgyn.errors import ObGynError
from obgyn.scans.folders import looks_like_clip, open_scan, scans_in, walk
from obgyn.scans.scan import Input


def existing(paths: Iterable[Path]) -> Iterator[Path]:
    for given in paths:
        path = given.parent.resolve() / given.name if given.is_file() else given.resolve()
        if not path.exists():
            raise ObGynError(f"{given} doesn't exist.")
        yield path.parent if path.name.upper() == "DICOMDIR" else path


def find_inputs(paths: Iterable[Path], clips: bool | None = False) -> list[Input]:
    """`clips` says whether a folder of stills is one clip. None decides by their likeness."""
    found = []
    for path in existing(paths):
        if not path.is_dir():
            found.append(path)
        for folder in walk(path) if path.is_dir() else ():
            files = scans_in(folder)
            is_clip = files and (looks_like_clip(files) if clips is None else clips)
            found += [folder] if is_clip and all(map(_is_still, files[:2])) else files
    return list(map(Input, dict.fromkeys(found)))


def _is_still(path: Path) -> bool:
    try:
        return open_scan(path).source.frames == 1
    except ObGynError:
        return False
