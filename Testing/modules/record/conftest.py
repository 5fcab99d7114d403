"""A project with its scans and its output folder, and Slicer on the readers' computers."""

import pytest

from helpers import obgyn
from practice import Slicer, write_scan

pytest.register_assert_rewrite("machine")


@pytest.fixture
def slicer(desktop, monkeypatch, tmp_path):
    application = Slicer(desktop, monkeypatch, tmp_path / "homes")
    yield application
    application.quit()


@pytest.fixture
def project(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def scans(project):
    return project / "scans"


@pytest.fixture
def out(project):
    return project / "out"


@pytest.fixture
def scan(scans):
    return write_scan(scans / "a.dcm", 0)


@pytest.fixture
def measured(scan, out):
    """The case file of a proposal on that scan."""
    assert obgyn("measure", "head", scan, "--out", out) == 0
    return out / "a.head.case.json"
