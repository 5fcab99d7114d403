"""Slicer's desktop application, as the protocols that a session takes.

docs/architecture.md says how each call was checked.
"""

from __future__ import annotations

import importlib.metadata
import subprocess
import tempfile
from collections.abc import Callable, Collection, Sequence
from html import escape
from pathlib import Path

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from obgyn.errors import MissingPackage, ObGynError
from obgyn.messages import Message, joined
from obgyn.requirements import pins
from obgyn_slicer.entry import TITLE
from obgyn_slicer.translation import translated

_OPENCV = "opencv-python-headless"
_OTHER_OPENCVS = ("opencv-python", "opencv-contrib-python")


class QtTimer:
    """A running `Timer`."""

    def __init__(self, interval_ms: int, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", callback)
        self._timer.start(interval_ms)

    def stop(self) -> None:
        """Make no further call, and let go of the callback."""
        self._timer.stop()
        self._timer.disconnect("timeout()", self._callback)


class QtEventLoop:
    """Slicer's `EventLoop`."""

    def every(self, interval_ms: int, callback: Callable[[], None]) -> QtTimer:
        """Call back at this interval, until the timer is stopped."""
        return QtTimer(interval_ms, callback)

    def soon(self, callback: Callable[[], None]) -> None:
        """Call back once, when the event in hand has been dealt with."""
        qt.QTimer.singleShot(0, callback)


class SlicerDesktop:
    """Slicer's `Desktop`."""

    def setting(self, name: str, default: str = "") -> str:
        """A value of the application's settings."""
        return str(qt.QSettings().value(f"{TITLE}/{name}", default))

    def remember(self, name: str, value: str) -> None:
        """Keep a value in the application's settings."""
        qt.QSettings().setValue(f"{TITLE}/{name}", value)

    def confirm(self, question: str) -> bool:
        """Ask in a dialog, in Slicer's language."""
        # Qt would take a file name that looks like markup for markup.
        lines = "<br>".join(map(escape, translated(question).splitlines()))
        return bool(slicer.util.confirmOkCancelDisplay(f"<p>{lines}</p>", windowTitle=TITLE))

    def choose_file(self, caption: str, filters: Sequence[str] = ()) -> str:
        """Ask for a file, starting where the last scan was."""
        window = slicer.util.mainWindow()
        start = self.setting("ScanFolder")
        return str(qt.QFileDialog.getOpenFileName(window, caption, start, _filter_text(filters)))

    def choose_file_or_folder(self, caption: str, filters: Sequence[str] = ()) -> str:
        """Ask in Qt's own dialog, with a button for folders. The system's takes only one kind."""
        dialog = qt.QFileDialog(slicer.util.mainWindow(), caption, self.setting("ScanFolder"))
        dialog.setOption(qt.QFileDialog.DontUseNativeDialog, True)
        dialog.setOption(qt.QFileDialog.HideNameFilterDetails, True)
        dialog.setFileMode(qt.QFileDialog.ExistingFile)
        dialog.setNameFilter(_filter_text(filters))
        folder = ""

        def take_folder() -> None:
            nonlocal folder
            folder = _folder_in(dialog)
            dialog.reject()  # To accept would enter the folder.

        buttons = dialog.findChild(qt.QDialogButtonBox)
        button = buttons.addButton(_("Open folder"), qt.QDialogButtonBox.ActionRole)
        button.objectName = "openFolder"
        button.toolTip = _("The selected folder, or else the one that is shown")
        button.connect("clicked()", take_folder)
        try:
            return str(dialog.selectedFiles()[0]) if dialog.exec_() else folder
        finally:
            dialog.deleteLater()

    def choose_folder(self, caption: str, start: str) -> str:
        """Ask for a folder."""
        return str(qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), caption, start))

    def ensure_packages(self, *purposes: str) -> None:
        """Offer to install what is missing, without changing any package that is there."""
        import slicer.packaging

        missing = [pin for pin in pins(*purposes) if not _is_installed(pin)]
        if not missing:
            return
        names = sorted(map(_package_of, missing))
        with tempfile.TemporaryDirectory() as folder:
            constraints = Path(folder) / "constraints.txt"
            constraints.write_text(_installed_versions(but=names))
            try:
                slicer.packaging.pip_ensure(missing, constraints=constraints, requester=TITLE)
            except (RuntimeError, subprocess.CalledProcessError) as error:
                said = [Message("This needs {names}, not installed.", names=", ".join(names))]
                if "proposing" in purposes:
                    said.append(Message("You can still draw by hand."))
                raise MissingPackage(joined(said)) from error

    def copy_text(self, text: str) -> None:
        """Put text on the clipboard."""
        qt.QApplication.clipboard().setText(text)

    def add_to_dicom_database(self, paths: Sequence[Path]) -> None:
        """Store copies in Slicer's own DICOM database."""
        database = getattr(slicer, "dicomDatabase", None)
        if not (database and database.isOpen):
            raise ObGynError("Slicer has no DICOM database yet. Open its DICOM module once.")
        indexer = ctk.ctkDICOMIndexer()
        for path in paths:
            indexer.addFile(database, str(path), True)
        indexer.waitForImportFinished()

    def scratch_folder(self) -> Path:
        """Our folder within Slicer's temporary one."""
        return Path(slicer.app.temporaryPath) / TITLE


def _filter_text(filters: Sequence[str]) -> str:
    """DICOM files often have no extension, so all files can always be shown."""
    all_files = _("All files") + " (*)"
    return ";;".join(dict.fromkeys([*filters, all_files]))


def _folder_in(dialog: qt.QFileDialog) -> str:
    """The folder that is selected in a file dialog, or else the one that it shows."""
    for selected in dialog.selectedFiles():
        if Path(selected).is_dir():
            return str(selected)
    return str(dialog.directory().absolutePath())


def _package_of(pin: str) -> str:
    return pin.partition(">")[0]


def _is_installed(pin: str) -> bool:
    candidates = [pin]
    if _package_of(pin) == _OPENCV:
        # Another extension's OpenCV serves, and a second one would overwrite its files.
        candidates += [pin.replace(_OPENCV, other) for other in _OTHER_OPENCVS]
    return any(map(slicer.packaging.pip_check, candidates))


def _installed_versions(but: Collection[str]) -> str:
    """A constraints file that holds every installed package where it is."""
    versions: dict[str, str] = {}
    for distribution in importlib.metadata.distributions():
        name = distribution.name
        if name and name.replace("_", "-") not in but:
            versions.setdefault(name, distribution.version)  # The first on the path is in use.
    return "".join(f"{name}=={version}\n" for name, version in versions.items())
