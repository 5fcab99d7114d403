"""Keep libraries' chatter, and all that may name a patient, out of Slicer's log."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_LIBRARIES = ("fontTools", "fpdf", "highdicom", "matplotlib", "PIL", "pynetdicom", "urllib3")
"""Slicer's root logger takes every level, and at DEBUG these write hundreds of lines a report."""
_QUOTES_A_VALUE = "Invalid value for VR"
"""pydicom goes on to quote it, and it may be a birth date."""


def quieten_libraries() -> None:
    """Let only their warnings through, unless someone has chosen another level."""
    for name in _LIBRARIES:
        logger = logging.getLogger(name)
        if logger.level == logging.NOTSET:
            logger.setLevel(logging.WARNING)
    logging.getLogger("pydicom").addFilter(_quotes_no_value)
    warnings.filterwarnings("ignore", _QUOTES_A_VALUE)


def _quotes_no_value(record: logging.LogRecord) -> bool:
    return not record.getMessage().startswith(_QUOTES_A_VALUE)


@contextmanager
def unlogged(text: str) -> Iterator[None]:
    """Slicer logs the text of each message box, and ours may name a patient or her file."""

    def is_other(record: logging.LogRecord) -> bool:
        return record.msg != text

    logging.getLogger().addFilter(is_other)
    try:
        yield
    finally:
        logging.getLogger().removeFilter(is_other)
