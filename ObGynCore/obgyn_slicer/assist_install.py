"""Install the box assist from Slicer. torch goes into a folder of its own, so nothing that Slicer bundles changes."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import obgyn
from obgyn.errors import ModelError
from obgyn.models import assist
from obgyn.tasks.task import Progress

PACKAGES = ("onnx>=1.17", "torch>=2.9", "torchvision", "transformers>=5")
CONSENT = f"{assist.CONSENT} Converting needs torch, a download of up to 3 GB, which is removed afterwards."
_CONVERT = "import sys; sys.path[:0] = sys.argv[1:]; from obgyn.training.convert_assist import convert; convert()"


def commands(packages: str) -> list[list[str]]:
    python = shutil.which("PythonSlicer") or sys.executable
    return [
        [python, "-m", "pip", "install", "--target", packages, *PACKAGES],
        [python, "-c", _CONVERT, packages, str(Path(obgyn.__file__).parents[1])],
    ]


def install(progress: Progress) -> None:
    assist.home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=assist.home(), ignore_cleanup_errors=True) as packages:
        for step, command in enumerate(commands(packages)):
            _run(command, lambda: progress(0.1 + 0.7 * step))  # noqa: B023


def _run(command: list[str], tick: Callable[[], None]) -> None:
    windows = sys.platform == "win32"
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=not windows,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        try:
            while process.poll() is None:
                tick()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
        finally:
            # PythonSlicer is a launcher, so ending it alone would leave the work running.
            if process.poll() is None and windows:
                subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
            elif process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if process.returncode:
            log.seek(0)
            last = (log.read().strip().splitlines() or [""])[-1]
            raise ModelError(
                f"The box assist couldn't be installed: {last} It can be converted elsewhere and copied here."
            )
