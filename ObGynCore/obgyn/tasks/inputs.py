"""How a task finds and opens its scans."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from obgyn.scans.folders import open_scan
from obgyn.scans.inputs import find_inputs
from obgyn.scans.scan import Input, Scan


class Inputs:
    """Each file is one scan."""

    def find(self, paths: Iterable[Path], clips: bool | None = None) -> list[Input]:
        """What there is to measure in files and folders. Only a task on clips heeds `clips`."""
        return find_inputs(paths, False)

    def open(self, given: Input) -> Scan:
        """Read one of them."""
        return open_scan(given.path)


class ClipInputs(Inputs):
    """A folder of stills may be one clip."""

    def find(self, paths: Iterable[Path], clips: bool | None = None) -> list[Input]:
        """`clips` says whether such folders are clips. With None, their pictures tell."""
        return find_inputs(paths, clips)
