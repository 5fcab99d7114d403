"""Where and in which formats a module exports. The choices last from one run to the next."""

from __future__ import annotations

from collections.abc import Iterable

from obgyn.exports.registry import DEFAULT_FORMATS
from obgyn_slicer.protocols import Desktop

_FOLDER = "ExportFolder"
_FORMATS = "Formats"


class Destination:
    """`logic.destination`, which the panel's Export goes by."""

    def __init__(self, desktop: Desktop, module: str) -> None:
        self.sends_unapproved = False
        """It is never remembered."""
        self._desktop = desktop
        self._module = module

    @property
    def folder(self) -> str:
        """The module's export folder. Empty until the user has chosen one."""
        return self._desktop.setting(f"{self._module}/{_FOLDER}")

    @property
    def last_folder(self) -> str:
        """Its own, or else the one that any module last exported to."""
        return self.folder or self._desktop.setting(_FOLDER)

    def set_folder(self, folder: str) -> None:
        """Choose the folder."""
        self._desktop.remember(f"{self._module}/{_FOLDER}", folder)
        if folder:
            self._desktop.remember(_FOLDER, folder)

    @property
    def formats(self) -> list[str]:
        """The names of the chosen formats."""
        of_every_module = self._desktop.setting(_FORMATS, " ".join(DEFAULT_FORMATS))
        return self._desktop.setting(f"{self._module}/{_FORMATS}", of_every_module).split()

    def set_formats(self, names: Iterable[str]) -> None:
        """Choose the formats."""
        self._desktop.remember(f"{self._module}/{_FORMATS}", " ".join(names))
