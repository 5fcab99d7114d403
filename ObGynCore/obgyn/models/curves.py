"""A run's learning curve, which the trainer writes and the panel reads."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from obgyn.messages import Message, joined
from obgyn.tables import read_table, write_table

CURVE = "curve.csv"


class CurvePoint(NamedTuple):
    """One check of a run."""

    step: int
    steps: int
    loss: float | None
    """The mean since the last check. There is none before the first step."""
    stopping_loss: float | None
    seconds: float

    def describe(self) -> str:
        """One line of progress."""
        progress = Message(
            "Step {step} of {steps}, {seconds:.0f} s: loss {loss:.4f}",
            step=self.step,
            steps=self.steps,
            seconds=self.seconds,
            loss=self.loss or 0,
        )
        if self.stopping_loss is None:
            return progress
        stopping = Message("on the patients kept for stopping {loss:.4f}", loss=self.stopping_loss)
        return joined([progress, stopping], ", ")


def write_curve(path: Path, curve: list[CurvePoint]) -> None:
    """Write a row for each check."""
    rows = []
    for point in curve:
        rows.append(dict(zip(CurvePoint._fields, map(_cell, point), strict=True)))
    write_table(path, CurvePoint._fields, rows)


def read_curve(path: Path) -> list[CurvePoint]:
    """Read what `write_curve` wrote."""
    curve = []
    for row in read_table(path, "step").values():
        point = CurvePoint(
            step=int(row["step"]),
            steps=int(row["steps"]),
            loss=_number(row["loss"]),
            stopping_loss=_number(row["stopping_loss"]),
            seconds=float(row["seconds"]),
        )
        curve.append(point)
    return curve


def _cell(number: float | None) -> str:
    if number is None:
        return ""
    return str(number)


def _number(cell: str) -> float | None:
    if not cell:
        return None
    return float(cell)
