"""Long work in a process of its own, which can be cancelled with its children."""

from __future__ import annotations

import atexit
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from obgyn.messages import Message
from obgyn_slicer.protocols import EventLoop

_POLL_MS = 200
"""How often a process is looked at. Chosen by hand: such work takes minutes."""
_ERROR_PREFIX = "obgyn: "
"""What the command line puts before a message for the user."""


class Processes:
    """Runs commands in turn, until one fails.

    `done` gets the text of a failure, or none, unless they were cancelled. `tick` is called
    meanwhile.
    """

    def __init__(
        self,
        loop: EventLoop,
        commands: Sequence[list[str]],
        done: Callable[[str], None],
        tick: Callable[[], None] | None = None,
    ) -> None:
        self.share = 0.0
        """How much of the work is done, from 0 to 1, for whoever knows."""
        self._waiting = list(commands)
        self._done = done
        self._tick = tick
        self._is_over = False
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._folder.name) / "log.txt"
        self.process = self._start_next()
        self._timer = loop.every(_POLL_MS, self._poll)
        atexit.register(self._kill)

    def finish(self) -> None:
        """Wait for the last command, and deliver the outcome."""
        while not self._is_over:
            self.process.wait()
            self._poll()

    def cancel(self) -> None:
        """End the running command, and start no other."""
        self._is_over = True
        self._timer.stop()
        self._kill()
        atexit.unregister(self._kill)
        self._folder.cleanup()

    def _start_next(self) -> subprocess.Popen[bytes]:
        with self._log.open("ab") as log:
            return subprocess.Popen(
                self._waiting.pop(0),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={**os.environ, "PYTHONIOENCODING": "utf-8"},
                start_new_session=sys.platform != "win32",
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def _poll(self) -> None:
        status = self.process.poll()
        if status is None:
            if self._tick:
                self._tick()
        elif status == 0 and self._waiting:
            self.process = self._start_next()
        else:
            failure = self._failure(status) if status else ""
            self.cancel()
            self._done(failure)

    def _failure(self, status: int) -> str:
        """Our own last message, or else the last line."""
        output = self._log.read_text(encoding="utf-8", errors="replace").strip()
        if _ERROR_PREFIX in output:
            return output.rpartition(_ERROR_PREFIX)[2]
        last_line = output.rpartition("\n")[2]
        return last_line or Message("It ended with status {status}.", status=status)

    def _kill(self) -> None:
        # PythonSlicer is a launcher, so ending it alone would leave the work running.
        if self.process.poll() is not None:
            return
        if sys.platform == "win32":
            command = ["taskkill", "/T", "/F", "/PID", str(self.process.pid)]
            subprocess.run(command, capture_output=True, check=False)
        else:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
