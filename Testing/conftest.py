from pathlib import Path

import pytest
from hypothesis import settings

from obgyn.phantoms.head import head_phantom

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test sees or changes the models that the developer has installed."""
    monkeypatch.setenv("OBGYN_HOME", str(tmp_path / "home"))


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
