"""Measuring one scan into a folder. It shares nothing with others, so it runs in any process."""

from __future__ import annotations

import hashlib
import logging
import warnings
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from obgyn.batch.outputs import Outputs
from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, Refusal, WriteError
from obgyn.exports.tables import Cells
from obgyn.messages import Message, joined
from obgyn.scans.calibration import same_scale
from obgyn.scans.scan import Input, Scan
from obgyn.study.summary import summarise
from obgyn.tasks.loading import latest_work

log = logging.getLogger(__name__)
_SIGNATURE_DIGITS = 16


class Outcome(StrEnum):
    """What became of a scan. The last two are also the status of its row."""

    MEASURED = "measured"
    KEPT = "kept as reviewed"
    DONE_BEFORE = "done before"
    REFUSED = "refused"
    ERROR = "error"


@dataclass(frozen=True)
class Order:
    """One scan to measure, and all that is needed for it."""

    source: Input
    outputs: Outputs
    hint: Hint
    hinted_mm: float | None = None
    """The pixel size that the hints give this scan."""
    default_mm: float | None = None
    """That of every scan with no scale."""
    readers: tuple[Path, ...] = ()
    """The folders of the readers who have reviewed the output folder."""

    def signature(self, model: str) -> str:
        """Changes with the scan or the settings. Empty if the scan can't be found."""
        files = []
        for path in (self.source.path, *self.source.files):
            try:
                status = path.stat()
            except OSError:
                return ""
            files.append((status.st_size, status.st_mtime_ns))
        formats = sorted(self.outputs.formats)
        settings = self.source.partner, self.hint, self.hinted_mm, self.default_mm, formats, model
        return hashlib.sha256(repr((files, settings)).encode()).hexdigest()[:_SIGNATURE_DIGITS]


@dataclass(frozen=True)
class Done:
    """A scan's outcome, its rows for the table, and what to tell the user."""

    outcome: Outcome
    rows: list[Cells] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)

    @classmethod
    def failed(cls, outcome: Outcome, reason: str) -> Done:
        """A scan with no result has one row, which says why."""
        return cls(outcome, [{"status": outcome.value, "note": reason}], [reason])


def carry_out(order: Order) -> Done:
    """A scan's own failure becomes its row. A folder that can't be written to stops the run."""
    # Their warnings quote header values, which may identify a patient.
    warnings.filterwarnings("ignore", module="pydicom|PIL|highdicom")
    try:
        return _measure(order)
    except WriteError:
        raise
    except Refusal as error:
        done = Done.failed(Outcome.REFUSED, str(error))
    except ObGynError as error:
        done = Done.failed(Outcome.ERROR, str(error))
    except Exception as error:
        log.exception("Measuring failed unexpectedly")
        done = Done.failed(Outcome.ERROR, f"Measuring failed unexpectedly: {error!r}")
    order.outputs.withdraw()
    return done


def _measure(order: Order) -> Done:
    outputs = order.outputs
    scan = _calibrated(outputs.task.inputs.open(order.source), order.hinted_mm, order.default_mm)
    stored = outputs.stored()
    reviewed = _reviewed(order, scan, stored)
    if reviewed is None:
        proposed = outputs.task.run(scan, order.hint)
        stored = outputs.stored()  # Someone may have exported their work here meanwhile.
        if stored and stored.has_user_work:
            reviewed = _reviewed(order, scan, stored)
        if reviewed is None:
            return Done(Outcome.MEASURED, *outputs.write(scan, summarise(proposed), stored))
    summary = summarise(reviewed.found_at(str(order.source.path)))
    return Done(Outcome.KEPT, *outputs.render(scan, summary, stored))


def _reviewed(order: Order, scan: Scan, stored: Case | None) -> Case | None:
    """A reader's work on the scan, or else the work that was exported to the folder."""
    outputs = order.outputs
    readers_work = latest_work(outputs.folder, order.readers, outputs.task, scan.source)
    if readers_work is None and stored and stored.has_user_work:
        return stored
    return readers_work


def _calibrated(scan: Scan, hinted_mm: float | None, default_mm: float | None) -> Scan:
    """A hint is about this file, and replaces its scale. `--spacing` is about many, and doesn't."""
    own = scan.calibration
    spacing = hinted_mm or default_mm
    if spacing is None:
        return scan
    if own.mm_per_px and same_scale(own.mm_per_px, (spacing, spacing * own.aspect)):
        return scan
    if own.regions and (hinted_mm is None or own.protected):
        unused = Message("The given {spacing:g} mm/px is not used.", spacing=spacing)
        return scan.calibrated(replace(own, note=joined([own.note, unused])))
    return scan.calibrated(own.typed(spacing))
