"""Open scans, cases and reports in the background."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from obgyn.cases.case import Case
from obgyn.errors import DocumentError, MissingPackage, ObGynError
from obgyn.messages import Message
from obgyn.progress import Progress
from obgyn.samples import SAMPLES, Sample
from obgyn.scans.scan import Input, Scan
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task
from obgyn_slicer.scene import loading, store
from obgyn_slicer.scene.loading import Decoded
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.scene.volumes import is_on_volumes
from obgyn_slicer.services import examination, reopening
from obgyn_slicer.services.reopening import FoundCase, StoredWork
from obgyn_slicer.session import Session

T = TypeVar("T")


def open_path(session: Session, path: Path, wait: bool) -> Node:
    """Load a scan or a folder, or a case or an SR with its scans. Returns the volume."""
    path = path.absolute()
    if reopening.is_stored_work(path):
        return _read(session, reopening.reader_of(path), _show_work, wait)
    task = session.task

    def read(progress: Progress) -> Decoded:
        return Decoded.of(task.inputs.open(_input(task, path)), progress)

    return _read(session, read, _show_scan, wait)


def open_sample(session: Session, wait: bool) -> Node:
    """Load the task's simulated scan, or else the first. Returns the volume."""
    own = [sample for sample in SAMPLES if sample.task == session.task.name]
    sample = (own or SAMPLES)[0]
    folder = session.desktop.scratch_folder()

    def read(progress: Progress) -> Decoded:
        return Decoded.of(sample_scan(sample, folder), progress)

    return _read(session, read, _show_scan, wait)


def sample_scan(sample: Sample, folder: Path) -> Scan:
    """Write a simulated scan into a folder, and read it like any other."""
    inputs = TASKS[sample.task].inputs
    return inputs.open(inputs.find([sample.write(folder)])[0])


def _input(task: Task, path: Path) -> Input:
    """An MR study's folder opens with both its series."""
    if not is_on_volumes(task) or not path.is_dir():
        return Input(path)
    found = task.inputs.find([path])
    if len(found) != 1:
        raise ObGynError(
            Message(
                "{name} holds {count} sagittal series. Open one's folder, or one of its files.",
                name=path.name,
                count=len(found),
            )
        )
    return found[0]


def _read(
    session: Session, read: Callable[[Progress], T], show: Callable[[Session, T], Node], wait: bool
) -> Node:
    """Read in the background. If that needs a package, offer it, and read again."""
    volume = None

    def try_to_read(progress: Progress) -> T | None:
        try:
            return read(progress)
        except MissingPackage:
            return None

    def done(found: T | None) -> None:
        nonlocal volume
        if found is None:
            session.desktop.ensure_packages("proposing")
            session.start(read, done)
        else:
            volume = show(session, found)

    session.stop_work()
    session.start(try_to_read, done)
    if wait:
        session.wait()
    return volume


def _show_scan(session: Session, decoded: Decoded) -> Node:
    volume = loading.load(decoded, session.task)
    session.select(volume)
    return volume


def _show_work(session: Session, work: StoredWork) -> Node:
    own = [found for found in work.cases if found.case.task in session.tasks]
    own = own or work.cases[:1]  # Which is then refused, with the reason.
    for found in work.cases:
        if found.decoded and found not in own:
            # Another module's part of the same examination.
            store.attach(loading.show(found.decoded), found.case)
    for found in own:
        _show_case(session, found)
    examination.adopt(session, work.entered)
    return session.volume


def _show_case(session: Session, found: FoundCase) -> None:
    case = found.case
    if case.task != session.task.name:
        session.set_task(case.task)
    if found.decoded:
        volumes = loading.show(found.decoded)
        store.attach(volumes, session.task.new_case(found.decoded.scan))
        session.select(volumes[0])
    elif session.volume and _fits(case, session.case):
        case = replace(case, source=session.case.source)
    else:
        raise DocumentError(
            Message(
                "The case's scan is no longer at {file}. Open the scan, then the case.",
                file=case.source.file,
            )
        )
    session.change(case)
    session.show_measured()


def _fits(case: Case, open_one: Case) -> bool:
    """Whether a case was made on the scan of the open one, and needs no series that this lacks."""
    has_its_frames = case.source.all_frames <= open_one.source.all_frames
    return case.source.same_scan(open_one.source) and has_its_frames
