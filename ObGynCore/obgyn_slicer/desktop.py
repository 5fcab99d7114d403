"""Calls that only the desktop application answers. docs/architecture.md says how each was checked."""

from __future__ import annotations

import getpass
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer

from obgyn.errors import MissingPackage, ObGynError
from obgyn.requirements import pins
from obgyn_slicer.translation import translated

TITLE = "ObGynBiometry"
PACKAGES = pins("proposing")
PDF_PACKAGES = pins("pdf", "plots")
PACS_PACKAGES = pins("pacs")


def ensure_packages(packages: Sequence[str] = PACKAGES) -> None:
    """Offer to install what a step needs, without changing any package that is already there."""
    import importlib.metadata

    import slicer.packaging

    missing = [package for package in packages if not slicer.packaging.pip_check(package)]
    if any(
        slicer.packaging.pip_check(f"{other}>=4.10")
        for other in ("opencv-python", "opencv-contrib-python")
    ):
        # Another extension's OpenCV serves, and a second one would overwrite its files.
        missing = [package for package in missing if not package.startswith("opencv")]
    if not missing:
        return
    wanted = {package.partition(">")[0] for package in missing}
    installed = {
        each.name: each.version
        for each in reversed(list(importlib.metadata.distributions()))
        if each.name
    }
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder) / "constraints.txt"
        constraints.write_text(
            "".join(
                f"{n}=={v}\n" for n, v in installed.items() if n.replace("_", "-") not in wanted
            )
        )
        try:
            slicer.packaging.pip_ensure(missing, constraints=constraints, requester=TITLE)
        except (RuntimeError, subprocess.CalledProcessError) as error:
            raise MissingPackage(
                f"This needs {', '.join(sorted(wanted))}, not installed."
                + " You can still draw by hand." * (packages is PACKAGES)
            ) from error


def file_for_instance(uid: str) -> str:
    database = getattr(slicer, "dicomDatabase", None)
    return str(database.fileForInstance(uid)) if database else ""


def add_to_dicom_database(paths: Sequence[Path]) -> None:
    """The database keeps copies."""
    database = getattr(slicer, "dicomDatabase", None)
    if not (database and database.isOpen):
        raise ObGynError("Slicer has no DICOM database yet. Open its DICOM module once.")
    indexer = ctk.ctkDICOMIndexer()
    for path in paths:
        indexer.addFile(database, str(path), True)
    indexer.waitForImportFinished()


def confirm(question: str) -> bool:
    # Qt would take a file name that looks like markup for markup.
    lines = "<br>".join(map(escape, translated(question).splitlines()))
    return bool(slicer.util.confirmOkCancelDisplay(f"<p>{lines}</p>", windowTitle=TITLE))


def choose_file(caption: str) -> str:
    return str(qt.QFileDialog.getOpenFileName(None, caption, setting("ScanFolder")))


def choose_folder(caption: str, start: str) -> str:
    return str(qt.QFileDialog.getExistingDirectory(None, caption, start))


def setting(name: str, default: str = "") -> str:
    return str(qt.QSettings().value(f"{TITLE}/{name}", default))


def remember(name: str, value: str) -> None:
    qt.QSettings().setValue(f"{TITLE}/{name}", value)


def login_name() -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return ""


def scratch_folder() -> Path:
    return Path(slicer.app.temporaryPath) / TITLE


def show_sequence_toolbar(browser: Any) -> None:
    slicer.modules.sequences.showSequenceBrowser(browser)


def use_side_by_side_layout() -> None:
    if manager := slicer.app.layoutManager():
        manager.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView)


def copy_text(text: str) -> None:
    qt.QApplication.clipboard().setText(text)


def register_sample(name: str, thumbnail: Path, load: Callable[[], object]) -> None:
    import SampleData

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category=TITLE,
        sampleName=name,
        uris=name,
        fileNames=f"{name}.dcm",
        nodeNames=name,
        thumbnailFileName=str(thumbnail),
        customDownloader=lambda source: load(),
    )
