"""The command line is killed in the middle of a folder."""

import signal
import subprocess
import sys
import time

from helpers import obgyn
from practice import Slicer, case_files, draw, rows_named, write_scan


def test_a_killed_run_loses_nothing_and_the_next_one_goes_on(desktop, monkeypatch, tmp_path):
    scans = tmp_path / "scans"
    out = tmp_path / "out"
    for picture in range(30):
        write_scan(scans / f"{picture:02}.dcm", picture, f"P-{picture}")
    slicer = Slicer(desktop, monkeypatch, tmp_path / "homes")
    logic = slicer.start("Ann")
    logic.open(scans / "01.dcm")
    draw(logic, "head", 151.8)
    logic.approve()
    logic.export(out, ["csv", "sr"])
    slicer.quit()
    (signed,) = out.glob("*.sr.dcm")
    signed_bytes = signed.read_bytes()
    arguments = ["measure", "head", scans, "--out", out, "--export", "csv,case,overlay,sr"]
    process = subprocess.Popen([sys.executable, "-m", "obgyn", *arguments])
    while process.poll() is None and len(list(out.glob("*.case.json"))) < 5:
        time.sleep(0.002)

    process.kill()

    assert process.wait() == -signal.SIGKILL
    assert "approved" in [case["state"] for case in case_files(out)]
    assert obgyn(*arguments) == 0
    rows = rows_named(out, "HC")
    assert sorted(row["file"] for row in rows) == sorted(map(str, scans.iterdir()))
    assert sorted(row["output"] for row in rows) == sorted(path.stem for path in scans.iterdir())
    assert [row["value"] for row in rows if row["status"] == "approved"] == ["151.800"]
    assert signed.read_bytes() == signed_bytes
