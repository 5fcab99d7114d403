"""Long work in a process of its own, with torch in a folder of its own, so nothing that Slicer bundles changes."""

from __future__ import annotations

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import qt

import obgyn
from obgyn.files import home
from obgyn.requirements import pins

EXTRAS = {"assist": pins("torch", "assist"), "train": pins("torch", "train")}
_NOT_BUNDLED = pins("plots", "command-line")
_MODULES = {
    "assist": ("onnx", "transformers"),
    "train": ("monai", "onnx", "sklearn", "segmentation_models_pytorch"),
}
_COMMAND = "import sys; sys.path[:0] = sys.argv[1:3]; from obgyn.cli.main import main; sys.exit(main(sys.argv[3:]))"
_POLL_MS = 200
_WINDOWS = sys.platform == "win32"


def _packages(extra: str) -> Path:
    return home() / "packages" / f"{extra}-{sys.implementation.cache_tag}"


def needs_download(extra: str) -> bool:
    here = all(map(find_spec, (*_MODULES[extra], "torch", "matplotlib", "tqdm")))
    return not (here or (_packages(extra) / "complete").exists())


def consent(extra: str) -> str:
    return f"This needs torch, a download of up to 3 GB, into {_packages(extra)}." * needs_download(
        extra
    )


def commands(extra: str, arguments: Sequence[str]) -> list[list[str]]:
    """Run `obgyn` with these arguments, after installing an extra if that is still to do."""
    python, packages = shutil.which("PythonSlicer") or sys.executable, _packages(extra)
    setup = [
        [
            python,
            "-m",
            "pip",
            "install",
            "--upgrade",
            "--target",
            str(packages),
            *EXTRAS[extra],
            *_NOT_BUNDLED,
        ],
        [python, "-c", "import sys; open(sys.argv[1], 'w').close()", str(packages / "complete")],
    ]
    run = [
        python,
        "-u",
        "-c",
        _COMMAND,
        str(packages),
        str(Path(obgyn.__file__).parents[1]),
        *arguments,
    ]
    return [*(setup if needs_download(extra) else ()), run]


class Processes:
    """Commands in turn. `done` gets the text of a failure, or none, and isn't called after `cancel`."""

    def __init__(
        self, commands: Sequence[list[str]], done: Callable[[str], None], tick: Callable[[], None]
    ) -> None:
        self.share, self._waiting, self._done, self._tick = 0.0, list(commands), done, tick
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log, self._over = Path(self._folder.name) / "log.txt", False
        self._start()
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._poll)
        self._timer.start(_POLL_MS)
        atexit.register(self._kill)

    def _start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._waiting.pop(0),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={**os.environ, "PYTHONIOENCODING": "utf-8"},
                start_new_session=not _WINDOWS,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def output(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace").strip()

    def _poll(self) -> None:
        status = self._process.poll()
        if status is None:
            self._tick()
        elif status == 0 and self._waiting:
            self._start()
        else:
            output = self.output()
            self.cancel()
            _, ours, message = output.rpartition("obgyn: ")
            failure = (
                message if ours else output.rpartition("\n")[2] or f"It ended with status {status}."
            )
            self._done(failure if status else "")

    def finish(self) -> None:
        while not self._over:
            self._process.wait()
            self._poll()

    def cancel(self) -> None:
        self._over = True
        self._timer.stop()
        self._timer.disconnect("timeout()", self._poll)
        self._kill()
        atexit.unregister(self._kill)
        self._folder.cleanup()

    def _kill(self) -> None:
        # PythonSlicer is a launcher, so ending it alone would leave the work running.
        if self._process.poll() is None and _WINDOWS:
            subprocess.run(
                ["taskkill", "/T", "/F", "/PID", str(self._process.pid)],
                capture_output=True,
                check=False,
            )
        elif self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
