"""What a session needs of the application around it. desktop.py has Slicer's answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol


class Timer(Protocol):
    """A repeated call."""

    def stop(self) -> None:
        """Make no further call."""


class EventLoop(Protocol):
    """The main thread, on which alone the scene may be touched."""

    def every(self, interval_ms: int, callback: Callable[[], None]) -> Timer:
        """Call back at this interval, until the timer is stopped."""

    def soon(self, callback: Callable[[], None]) -> None:
        """Call back once, when the event in hand has been dealt with."""


class Desktop(Protocol):
    """The user's settings and answers, and what lies outside the scene."""

    def setting(self, name: str, default: str = "") -> str:
        """A remembered value."""

    def remember(self, name: str, value: str) -> None:
        """Keep a value for later runs."""

    def confirm(self, question: str) -> bool:
        """Ask, and return whether the user agrees."""

    def inform(self, message: str) -> None:
        """Say something that no panel is there to show."""

    def choose_file(self, caption: str, filters: Sequence[str] = ()) -> str:
        """Ask for a file. The path is empty if the user cancels.

        A filter is such as `Models (*.onnx)`. The first is chosen, and one for all files is added.
        """

    def choose_file_or_folder(self, caption: str, filters: Sequence[str] = ()) -> str:
        """Like `choose_file`, but a folder will do too."""

    def choose_folder(self, caption: str, start: str) -> str:
        """Ask for a folder. The path is empty if the user cancels."""

    def ensure_packages(self, *purposes: str) -> None:
        """Offer what these files of `obgyn.requirements` list, or raise `MissingPackage`."""

    def copy_text(self, text: str) -> None:
        """Put text on the clipboard."""

    def add_to_dicom_database(self, paths: Sequence[Path]) -> None:
        """Store copies of DICOM files."""

    def scratch_folder(self) -> Path:
        """A folder for files that need not last."""
