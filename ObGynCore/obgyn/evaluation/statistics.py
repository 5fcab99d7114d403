"""Figures with 95% intervals. Patients are resampled, not cases, as one patient's cases are alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from obgyn.geometry.shapes import Floats

_RESAMPLES = 1000


def _with_intervals(
    patients: Sequence[str],
    terms: ArrayLike,
    figures: Callable[[Floats, Floats], dict[str, Floats]],
) -> dict[str, Any]:
    """`figures` takes the count of cases and the mean of each term, for many resamples at once."""
    names, patient = np.unique(patients, return_inverse=True)
    sums = np.array(
        [np.bincount(patient, term) for term in (np.ones(len(patient)), *np.asarray(terms, float))]
    )
    rng, count = np.random.default_rng(0), len(names)
    drawn = [
        sums @ np.bincount(rng.integers(count, size=count), minlength=count)
        for _ in range(_RESAMPLES)
    ]
    totals = np.column_stack([sums.sum(axis=1), *drawn])
    found: dict[str, Any] = {}
    with np.errstate(all="ignore"):
        for name, values in figures(totals[0], totals[1:] / totals[0]).items():
            known = np.isfinite(values)
            found[name] = round(float(values[0]), 4) if known[0] else None
            usable = count > 2 and known[0] and known.mean() > 0.8
            found[f"{name}_ci"] = (
                np.percentile(values[known], [2.5, 97.5]).round(4).tolist() if usable else None
            )
    return found


def mean_of(name: str, patients: Sequence[str], values: Sequence[float]) -> dict[str, Any]:
    return _with_intervals(patients, [values], lambda _, means: {name: means[0]})


def agreement(patients: Sequence[str], truths: ArrayLike, values: ArrayLike) -> dict[str, Any]:
    """R² is that of the linear regression, as in the uterus paper. Limits are Bland and Altman's."""
    x, y = np.asarray(truths, float), np.asarray(values, float)
    off = y - x
    x, y = x - x.mean(), y - y.mean()

    def figures(count: Floats, means: Floats) -> dict[str, Floats]:
        mae, bias, squares, mean_x, mean_y, xx, yy, xy = means
        spread = np.sqrt(np.maximum(squares - bias**2, 0) * count / (count - 1))
        r2 = (xy - mean_x * mean_y) ** 2 / np.round((xx - mean_x**2) * (yy - mean_y**2), 12)
        return {
            "mae": mae,
            "bias": bias,
            "sd": spread,
            "lower_limit": bias - 1.96 * spread,
            "upper_limit": bias + 1.96 * spread,
            "r2": np.where(count > 2, r2, np.nan),
        }

    found = _with_intervals(patients, [abs(off), off, off**2, x, y, x * x, y * y, x * y], figures)
    return found | {"largest": round(float(abs(off).max()), 4)}
