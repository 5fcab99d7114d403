"""The package works once it is installed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import row, small_head, write_dicom

ROOT = Path(__file__).parents[2]
RUN_INSTALLED = """
import sys
from obgyn.cli import main

assert main.__file__.startswith(sys.argv[1])
sys.exit(main.main(sys.argv[2:]))
"""


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", *map(str, arguments), "--quiet", "--no-deps"], check=True
    )


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_measures_outside_the_checkout(tmp_path, way):
    if way == "wheel":
        pip("wheel", ROOT, "--wheel-dir", tmp_path)
    elif not (ROOT / ".git").exists():
        pytest.skip("this is no git clone")
    site = tmp_path / "site"
    scan = write_dicom(tmp_path / "a.dcm", small_head(0)[0], mm=(0.3, 0.3))
    pip("install", "--target", site, next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"))
    assert (site / "bin" / "obgyn").exists()
    arguments = ["measure", "head", scan, "--out", "out", "--export", "csv,pdf"]
    command = [sys.executable, "-c", RUN_INSTALLED, site, *arguments]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)}, check=True)
    assert float(row(tmp_path / "out", "HC")["value"]) == pytest.approx(161, abs=5)
    assert (tmp_path / "out" / "a.pdf").exists()
