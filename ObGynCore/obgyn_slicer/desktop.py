"""Slicer's desktop application, as the protocols that a session takes.

docs/architecture.md says how each call was checked.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from html import escape
from pathlib import Path
from typing import TypeVar

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from obgyn.errors import Cancelled, ObGynError
from obgyn.progress import Progress
from obgyn_slicer import logs, packages
from obgyn_slicer.entry import TITLE
from obgyn_slicer.jobs import Job, failure_of
from obgyn_slicer.translation import translated

T = TypeVar("T")
_PROGRESS_STEPS = 100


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

    def __init__(self) -> None:
        logs.quieten_libraries()

    def setting(self, name: str, default: str = "") -> str:
        """A value of the application's settings."""
        return str(qt.QSettings().value(f"{TITLE}/{name}", default))

    def remember(self, name: str, value: str) -> None:
        """Keep a value in the application's settings."""
        qt.QSettings().setValue(f"{TITLE}/{name}", value)

    def confirm(self, question: str) -> bool:
        """Ask in a dialog, in Slicer's language."""
        text = _as_markup(question)
        with logs.unlogged(text):
            return bool(slicer.util.confirmOkCancelDisplay(text, windowTitle=TITLE))

    def inform(self, message: str) -> None:
        """Say something in a dialog, where no panel can."""
        text = _as_markup(message)
        with logs.unlogged(text):
            slicer.util.infoDisplay(text, windowTitle=TITLE)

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
        packages.ensure(*purposes)

    def wait_for(self, caption: str, work: Callable[[Progress], T]) -> T:
        """Do work on a thread, under a dialog that can cancel it. Slicer goes on drawing.

        It is for calls from Slicer that need their result before they return.
        """
        window = slicer.util.mainWindow()
        dialog = qt.QProgressDialog(caption, _("Cancel"), 0, _PROGRESS_STEPS, window)
        dialog.windowTitle = TITLE
        dialog.autoReset = False
        finished: list[Future[T]] = []

        def done(future: Future[T]) -> None:
            finished.append(future)
            dialog.accept()

        def show_progress() -> None:
            dialog.value = round(job.share * _PROGRESS_STEPS)

        job = Job(QtEventLoop(), work, done, show_progress)
        dialog.exec_()
        job.cancel()
        dialog.deleteLater()
        if not finished:
            raise Cancelled("Cancelled.")
        failure = failure_of(finished[0])
        if failure:
            raise failure
        return finished[0].result()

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


def _as_markup(message: str) -> str:
    """Qt would take a file name that looks like markup for markup."""
    lines = "<br>".join(map(escape, translated(message).splitlines()))
    return f"<p>{lines}</p>"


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
