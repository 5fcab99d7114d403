"""A run's learning curve, which the trainer writes and the panel reads."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from obgyn.tables import read_table, write_table

CURVE = "curve.csv"


class CurvePoint(NamedTuple):
    step: int
    steps: int
    loss: float | None
    stopping_loss: float | None
    seconds: float

    def describe(self) -> str:
        stopping = (
            ""
            if self.stopping_loss is None
            else f", on the patients kept for stopping {self.stopping_loss:.4f}"
        )
        return f"Step {self.step} of {self.steps}, {self.seconds:.0f} s: loss {self.loss or 0:.4f}{stopping}"


def write_curve(path: Path, curve: list[CurvePoint]) -> None:
    rows = (
        {name: "" if value is None else str(value) for name, value in point._asdict().items()}
        for point in curve
    )
    write_table(path, CurvePoint._fields, rows)


def read_curve(path: Path) -> list[CurvePoint]:
    def optional(cell: str) -> float | None:
        return float(cell) if cell else None

    return [
        CurvePoint(
            int(r["step"]),
            int(r["steps"]),
            optional(r["loss"]),
            optional(r["stopping_loss"]),
            float(r["seconds"]),
        )
        for r in read_table(path, "step").values()
    ]
