import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from clinic import orthanc
from obgyn.models import assist
from obgyn.tasks.head.phantom import head_phantom

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test sees or changes the models that the developer has installed."""
    home = tmp_path_factory.mktemp("home")
    (home / "pseudonym.key").write_text("0" * 64)  # Pseudonyms decide the splits.
    monkeypatch.setenv("OBGYN_HOME", str(home))


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the repository")
    return folder


@pytest.fixture(scope="session")
def head():
    """A simulated head at 0.16 mm/px, and its true ellipse: HC 192.3 mm, BPD 54 mm, OFD 68 mm."""
    return head_phantom()


@pytest.fixture(scope="session")
def converted_assist(tmp_path_factory):
    """In a process of its own, as from Slicer: torch's LLVM and the renderer's crash together."""
    home = tmp_path_factory.mktemp("online")
    command = [sys.executable, "-m", "obgyn", "models", "install", "assist", "--yes"]
    result = subprocess.run(
        command, env={**os.environ, "OBGYN_HOME": str(home)}, capture_output=True, text=True
    )
    if "can't be fetched" in result.stderr:
        pytest.skip("the model hub can't be reached")
    assert result.returncode == 0, result.stderr
    return home / "models" / "assist"


@pytest.fixture
def with_assist(converted_assist, own_home):
    assist.folder().parent.mkdir(parents=True)
    assist.folder().symlink_to(converted_assist)


@pytest.fixture(scope="session")
def running_pacs(tmp_path_factory):
    with orthanc(tmp_path_factory.mktemp("orthanc")) as server:
        yield server


@pytest.fixture
def pacs(running_pacs):
    running_pacs.clear()
    return running_pacs
