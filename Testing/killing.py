"""Stop a program in the middle of a write, a replacement, a removal or a commit."""

import builtins
import io
import os
import shutil
import sqlite3
import threading
from contextlib import contextmanager, suppress

import pytest


class Killed(BaseException):
    """Nothing catches it."""


class ThreadKilled(Exception):
    """A thread has to hand over its end, or its caller would wait for ever."""


class KillSwitch:
    """A killed program tidies nothing up, so `folder` is put back as it was at that moment."""

    def __init__(self, monkeypatch, folder):
        self.has_fired = False
        self._folder = folder
        self._at_death = folder.with_name(f"{folder.name}-at-death")
        self._writes_left = None
        self._lock = threading.RLock()
        self._watch_commits(monkeypatch)

    @contextmanager
    def armed(self, writes):
        """Let so many writes through, and kill at the next."""
        self.has_fired = False
        self._writes_left = writes
        try:
            with pytest.MonkeyPatch.context() as patch, suppress(Killed, ThreadKilled):
                for name in ("replace", "rename", "link", "unlink"):
                    patch.setattr(os, name, self._fatal(getattr(os, name)))
                opening = self._opening(io.open)
                patch.setattr(io, "open", opening)
                patch.setattr(builtins, "open", opening)
                yield
        finally:
            self._writes_left = None

    def restore(self):
        """Once the program has gone, undo whatever it did to the disk after its death."""
        if self.has_fired:
            shutil.rmtree(self._folder)
            self._at_death.rename(self._folder)

    def about_to_write(self, last_act=None):
        with self._lock:
            if self._writes_left is None:
                return
            if self._writes_left > 0:
                self._writes_left -= 1
                return
            if not self.has_fired:
                self._die(last_act)
        if threading.current_thread() is threading.main_thread():
            raise Killed
        raise ThreadKilled

    def _die(self, last_act):
        self._writes_left = None  # The copy's own writes don't count.
        if last_act:
            last_act()
        shutil.copytree(self._folder, self._at_death, ignore=shutil.ignore_patterns("*-shm"))
        self._writes_left = 0
        self.has_fired = True

    def _fatal(self, function):
        def call(*arguments, **options):
            with self._lock:
                self.about_to_write()
                return function(*arguments, **options)

        return call

    def _opening(self, real_open):
        def open_file(path, mode="r", *arguments, **options):
            file = real_open(path, mode, *arguments, **options)
            is_ours = str(path).startswith(f"{self._folder}{os.sep}")
            return _FatalFile(file, self) if is_ours and set(mode) & set("wax") else file

        return open_file

    def _watch_commits(self, monkeypatch):
        """For all of the program's life, as it may keep a connection for that long."""
        switch = self
        real_connect = sqlite3.connect

        class Connection(sqlite3.Connection):
            def __exit__(self, *error):
                if self.in_transaction:
                    switch.about_to_write()
                return super().__exit__(*error)

            def commit(self):
                switch.about_to_write()
                super().commit()

        def connect(path, *arguments, **options):
            factory = Connection if path else sqlite3.Connection  # A temporary one leaves nothing.
            return real_connect(path, *arguments, **options, factory=factory)

        monkeypatch.setattr(sqlite3, "connect", connect)


class _FatalFile:
    """Its first write may be the one that stops halfway."""

    def __init__(self, file, switch):
        self._file = file
        self._switch = switch
        self._has_written = False

    def __getattr__(self, name):
        return getattr(self._file, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._file.close()

    def write(self, content):
        def write_half():
            self._file.write(content[: len(content) // 2])
            self._file.flush()

        if not self._has_written:
            self._has_written = True
            self._switch.about_to_write(write_half)
        return self._file.write(content)
