"""Splits and folds. None ever divides a patient's cases."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from obgyn.datasets.dataset import Item
from obgyn.errors import DocumentError

_HELD_BACK, _FOR_STOPPING = 0.2, 0.15


def _lot(patient: str, draw: object) -> float:
    return int.from_bytes(hashlib.sha256(f"{draw}/{patient}".encode()).digest()[:6]) / 2**48


def _in_drawn_order(items: Sequence[Item], draw: object) -> list[tuple[str, int]]:
    return sorted(
        Counter(item.patient for item in items).items(), key=lambda each: _lot(each[0], draw)
    )


def with_splits(items: Sequence[Item]) -> list[Item]:
    """Hold back a fifth of the patients who have no split. The pseudonym decides, so a patient's split lasts."""
    given = {item.patient: item.split for item in items if item.split}
    patients = [patient for patient, _ in _in_drawn_order(items, "val") if patient not in given]
    held = {patient for patient in patients if _lot(patient, "val") < _HELD_BACK}
    if not given and patients:
        held = (held | {patients[0]}) - {patients[-1]}
    return [
        replace(
            item,
            split=item.split
            or given.get(item.patient)
            or ("val" if item.patient in held else "train"),
        )
        for item in items
    ]


def for_stopping(items: Sequence[Item], seed: int) -> tuple[list[Item], list[Item]]:
    """The cases to fit, and those that only say when to stop. So the held-back cases never steer training."""
    patients = _in_drawn_order(items, seed)
    if len(patients) < 2:
        raise DocumentError(
            "Training needs the cases of at least two patients, besides those that are held back."
        )
    kept, count = set(), 0
    for patient, own in patients:
        if count + own <= _FOR_STOPPING * len(items):
            kept.add(patient)
            count += own
    kept = kept or {min(patients, key=lambda each: each[1])[0]}
    return [item for item in items if item.patient not in kept], [
        item for item in items if item.patient in kept
    ]


def folds(items: Sequence[Item], count: int, seed: int) -> list[tuple[list[Item], list[Item]]]:
    """For each fold, the cases of all the others, and its own."""
    patients = _in_drawn_order(items, seed)
    if not 2 <= count <= len(patients):
        raise DocumentError(
            f"There must be from 2 folds to one for each of the {len(patients)} patients, not {count}."
        )
    sizes, fold_of = [0] * count, {}
    for patient, own in sorted(patients, key=lambda each: -each[1]):
        fold = fold_of[patient] = sizes.index(min(sizes))
        sizes[fold] += own
    return [
        (
            [i for i in items if fold_of[i.patient] != fold],
            [i for i in items if fold_of[i.patient] == fold],
        )
        for fold in range(count)
    ]
