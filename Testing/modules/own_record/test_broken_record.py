"""Work goes on while Slicer's own record can't be used."""

import sqlite3
import sys
import threading
import time
from contextlib import closing, contextmanager

import pytest
import slicer

from obgyn.record.record import Record, own_record_path
from own_work import BIOMETRY, approved, draw, next_day, recorded


@contextmanager
def damaged(path):
    path.write_bytes(b"This is no database. " * 100)
    yield "is damaged"
    assert path.read_bytes() == b"This is no database. " * 100
    path.unlink()


@contextmanager
def locked(path):
    with closing(Record(path)) as record:
        record.count()
    with closing(sqlite3.connect(path)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        yield "is locked"


@contextmanager
def unwritable(path):
    """Permissions wouldn't stop a test that runs as root."""
    path.mkdir()
    yield "is read-only, or can't be opened"
    path.rmdir()


def uses_of_the_record_by_the_window(monkeypatch):
    """A list that grows with each write, and each failed read, on the main thread."""
    uses = []

    def counting(method):
        def counted(keeper, *arguments):
            answer = method(keeper, *arguments)
            has_failed = method.__name__ == "_write" or keeper._read_problem
            if has_failed and threading.current_thread() is threading.main_thread():
                uses.append(method)
            return answer

        return counted

    for name in ("_ask", "_write"):
        method = getattr(sys.modules["obgyn_slicer.keeper"].Keeper, name)
        monkeypatch.setattr(f"obgyn_slicer.keeper.Keeper.{name}", counting(method))
    return uses


@pytest.mark.parametrize("fault", [damaged, locked, unwritable])
def test_work_goes_on_without_the_record_and_is_kept_later(panel, scan, fault, monkeypatch):
    path = scan()
    with fault(own_record_path()) as words:
        approved(panel, path)
        assert words in panel.text("message")
        uses = uses_of_the_record_by_the_window(monkeypatch)
        for mm in range(40, 50):
            draw(panel, "femur", mm)
            panel.logic.set_examination(ga_days=150 + mm)
        if fault is locked:  # Each use holds the window for 0.25 s, and there were 20 edits.
            assert len(uses) < 8
        next_day()
        panel.logic.open(path)
        panel.choose("task", "femur")
        assert panel.number("FL") == 49
    deadline = time.monotonic() + 20
    while panel.text("message"):
        assert time.monotonic() < deadline
        slicer.app.processEvents()
    assert recorded(path).shapes == panel.logic.case.shapes
    assert panel.text("ga_days") == "28+3"


def test_the_self_test_leaves_the_record_alone(panel):
    for _ in range(2):
        slicer.selfTests[BIOMETRY]()
    with closing(Record(own_record_path())) as record:
        assert record.count() == 0
