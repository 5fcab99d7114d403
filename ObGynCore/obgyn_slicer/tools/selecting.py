"""Select a volume without holding the window while its clip or its MR study is read."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from obgyn.errors import ObGynError
from obgyn.progress import Progress
from obgyn.scans.folders import open_scan
from obgyn.scans.scan import Scan
from obgyn.scans.series import open_series
from obgyn_slicer.scene import origins, store, volumes
from obgyn_slicer.scene.images import volume_of
from obgyn_slicer.scene.nodes import Node, is_in_scene
from obgyn_slicer.session import Session


def select_in_background(session: Session, volume: Node, is_wanted: Callable[[], bool]) -> None:
    """Select at once if there is little to read, and else afterwards, if it `is_wanted`."""
    is_known = any(stored.volume is volume for stored in store.all_stored())
    is_mr = volumes.is_on_volumes(session.task)
    find_files = volumes.series_of_study if is_mr else origins.clip_file
    open_file = open_series if is_mr else open_scan
    paths = []
    if volume is not None and not is_known:
        with suppress(ObGynError):
            paths = find_files(volume_of(volume))
    if not paths:
        session.select(volume)
        return

    def read(progress: Progress) -> dict[Path, Scan]:
        scans = {}
        for index, path in enumerate(paths):
            progress(index / len(paths))
            with suppress(ObGynError):  # Selecting meets it again, and knows what it means.
                scans[path] = open_file(path)
        return scans

    def done(scans: dict[Path, Scan]) -> None:
        if is_in_scene(volume) and is_wanted():
            with origins.already_read(scans):
                session.select(volume)

    session.select(None)  # The last patient's values must go at once.
    session.start(read, done)
