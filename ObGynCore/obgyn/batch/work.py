"""Measuring one scan into a folder. It shares nothing with the others, so it can run in any process."""

from __future__ import annotations

import hashlib
import logging
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

from obgyn.batch.outputs import Outputs
from obgyn.cases.hint import Hint
from obgyn.cases.readers import latest_work
from obgyn.errors import ObGynError, Refusal, WriteError
from obgyn.exports.measurements import Row
from obgyn.scans.calibration import same_scale
from obgyn.scans.scan import Input, Scan
from obgyn.tasks.registry import TASKS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    source: Input
    outputs: Outputs
    hint: Hint
    hinted_mm: float | None = None
    default_mm: float | None = None
    readers: tuple[Path, ...] = ()
    """The folders of the readers who have reviewed the output folder."""

    def signature(self, model: str) -> str:
        """Changes with the scan or the settings."""
        try:
            files = [
                (each.st_size, each.st_mtime_ns)
                for each in map(Path.stat, (self.source.path, *self.source.files))
            ]
        except OSError:
            return ""
        settings = (
            self.source.partner,
            self.hint,
            self.hinted_mm,
            self.default_mm,
            sorted(self.outputs.formats),
            model,
        )
        return hashlib.sha256(repr((files, settings)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Done:
    outcome: str
    rows: list[Row]
    messages: list[str] = field(default_factory=list)

    @classmethod
    def failed(cls, status: str, reason: str) -> Done:
        return cls(status, [{"status": status, "note": reason}], [reason])


def carry_out(order: Order) -> Done:
    """A scan's own failure becomes its row. A folder that can't be written to stops the run."""
    # Their warnings quote header values, which may identify a patient.
    warnings.filterwarnings("ignore", module="pydicom|PIL|highdicom")
    outputs, file = order.outputs, str(order.source.path)
    task = TASKS[outputs.task.name]
    try:
        scan = _calibrated(task.open(order.source), order.hinted_mm, order.default_mm)
        stored, case = outputs.stored(), None
        if not (stored and stored.has_user_work):
            reviewed = latest_work(outputs.folder, order.readers, task.name, scan.source)
            case = None if reviewed else task.run(scan, order.hint)
            stored = outputs.stored()  # Someone may have exported their work here meanwhile.
        if stored and stored.has_user_work:
            reviewed, case = (
                latest_work(outputs.folder, order.readers, task.name, scan.source) or stored,
                None,
            )
        if case is None:
            assert reviewed
            return Done(
                "kept as reviewed",
                *outputs.write(scan, task.check(reviewed).found_at(file), stored, False),
            )
        return Done("measured", *outputs.write(scan, case, stored))
    except WriteError:
        raise
    except ObGynError as error:
        status, reason = "refused" if isinstance(error, Refusal) else "error", str(error)
    except Exception as error:
        log.exception("Measuring failed unexpectedly")
        status, reason = "error", f"Measuring failed unexpectedly: {error!r}"
    outputs.withdraw()
    return Done.failed(status, reason)


def _calibrated(scan: Scan, hinted_mm: float | None, default_mm: float | None) -> Scan:
    """A hint is about this one file, and replaces its scale. `--spacing` is about many, and never does."""
    own, spacing = scan.calibration, hinted_mm or default_mm
    if spacing is None or (
        own.mm_per_px and same_scale(own.mm_per_px, (spacing, spacing * own.aspect))
    ):
        return scan
    if own.regions and (hinted_mm is None or own.protected):
        return scan.calibrated(
            replace(own, note=f"{own.note} The given {spacing:g} mm/px is not used.".strip())
        )
    return scan.calibrated(own.typed(spacing))
