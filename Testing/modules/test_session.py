"""The session, with collaborators of the test's own in place of Qt's."""

import subprocess
import sys

import pytest

from helpers import row
from host.without_qt import new_session
from obgyn.errors import MissingPackage, ObGynError

WITHOUT_QT = """
import importlib, pkgutil, sys
from pathlib import Path
folder = sys.argv[1]
sys.path[:0] = sys.argv[2:]
sys.modules.update(qt=None, ctk=None, PyQt5=None)
from host.without_qt import new_session, start_scene
start_scene(folder)
for package in ("obgyn_slicer.scene", "obgyn_slicer.tools", "obgyn_slicer.services"):
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
from obgyn_slicer.services import opening
from obgyn_slicer.services.sharing import Sharing
from obgyn_slicer.tools import deciding, drawing, proposing
session = new_session(folder, "head")
opening.open_sample(session, wait=True)
proposing.measure(session, None, overwrite=False, wait=False)
session.loop.run_until_idle()
drawing.drag(session, "head", 0, (180, 250))
session.undo()
deciding.approve(session)
Sharing(session).export(Path(folder), ["csv"], overwrite=False, wait=True)
"""


def test_a_session_measures_and_exports_with_qt_and_ctk_blocked(tmp_path):
    command = [sys.executable, "-c", WITHOUT_QT, tmp_path, *sys.path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert row(tmp_path, "HC")["status"] == "approved"
    assert float(row(tmp_path, "HC")["value"]) == pytest.approx(192.3, abs=5)


@pytest.fixture
def session(desktop, tmp_path):
    from obgyn_slicer.services import opening

    session = new_session(tmp_path, "head", "femur")
    opening.open_sample(session, wait=True)
    yield session
    session.workspace.close()


def test_without_the_packages_nothing_is_proposed_and_drawing_works(session):
    from obgyn_slicer.tools import drawing, proposing

    session.desktop.lacks = {"proposing"}
    with pytest.raises(MissingPackage):
        proposing.measure(session, None, overwrite=False, wait=False)
    assert session.job is None
    drawing.draw(session, "BPD", [(100, 100), (200, 100)])
    assert session.case.state == "corrected"


def test_a_fault_in_background_work_is_reported_and_changes_nothing(session, caplog):
    before = session.case
    session.start(lambda progress: 1 / 0, session.change)
    session.loop.run_until_idle()
    assert "failed unexpectedly" in str(session.failure)
    assert "ZeroDivisionError" in caplog.text
    assert session.case is before


def test_an_error_in_taking_a_result_is_left_as_the_failure(session):
    def refuse(result):
        raise ObGynError("It doesn't fit.")

    session.start(lambda progress: None, refuse)
    session.loop.run_until_idle()
    assert str(session.failure) == "It doesn't fit."
    assert session.job is None


def test_a_cancelled_job_delivers_nothing_and_leaves_no_timer(session):
    delivered = []
    session.start(lambda progress: "late", delivered.append)
    session.cancel()
    assert session.loop.timers == {}
    assert delivered == []


def test_a_change_is_announced_once_it_is_stored(session):
    from obgyn_slicer.tools import drawing

    stored = []
    session.case_stored.connect(lambda: stored.append(session.opened.stored.read()))
    session.desktop.remember("Reader", "Ada")
    drawing.draw(session, "BPD", [(100, 100), (200, 100)])
    assert stored == [session.case]
    assert session.case.reader == "Ada"


def test_a_task_of_another_module_is_refused(session):
    with pytest.raises(ObGynError, match="measures head, femur, not uterus"):
        session.set_task("uterus")
