"""The calls about the scene that only the desktop application answers. None needs Qt."""

from __future__ import annotations

from typing import Any

import slicer

from obgyn_slicer.scene.nodes import Node


def file_for_instance(uid: str) -> str:
    """The file of an image in Slicer's DICOM database, or an empty path."""
    database = getattr(slicer, "dicomDatabase", None)
    if not database:
        return ""
    return str(database.fileForInstance(uid))


def show_sequence_toolbar(browser: Node) -> None:
    """Let Slicer's toolbar play this clip."""
    slicer.modules.sequences.showSequenceBrowser(browser)


def interactor_of(view: Node) -> Any:
    """What takes the mouse in a slice view, or None if the view has no window."""
    manager = slicer.app.layoutManager()
    if not manager:
        return None
    widget = manager.sliceWidget(view.GetLayoutName())
    return widget.sliceView().interactor() if widget else None
