"""Splits and folds. None ever divides a patient's cases."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from obgyn.datasets.dataset import Item, Split
from obgyn.errors import DocumentError
from obgyn.messages import Message

_HELD_BACK_SHARE = 0.2
"""Of the patients, for testing. The customary fifth."""
_STOPPING_SHARE = 0.15
"""Of the training cases, for telling when to stop. Chosen by hand."""
_LOT_BYTES = 6
"""As many as a float holds exactly."""


def with_splits(items: Sequence[Item]) -> list[Item]:
    """The items, each with a split. A fifth of the patients who have none are held back.

    The pseudonym decides, so a patient's split lasts as the dataset grows.
    """
    splits: dict[str, Split] = {item.patient: item.split for item in items if item.split}
    none_given = not splits
    patients = list(_case_counts(items, "val"))
    for patient in patients:
        is_held_back = _lot("val", patient) < _HELD_BACK_SHARE
        splits.setdefault(patient, "val" if is_held_back else "train")
    if none_given and patients:
        # However few the patients, one is held back, unless she is the only one.
        splits[patients[0]] = "val"
        splits[patients[-1]] = "train"
    return [replace(item, split=item.split or splits[item.patient]) for item in items]


def for_stopping(items: Sequence[Item], seed: int) -> tuple[list[Item], list[Item]]:
    """The cases to fit, and those that only say when to stop.

    So the held-back cases never steer training.
    """
    counts = _case_counts(items, seed)
    if len(counts) < 2:
        raise DocumentError(
            "Training needs the cases of at least two patients, besides those that are held back."
        )
    chosen = set()
    total = 0
    for patient, count in counts.items():
        if total + count <= _STOPPING_SHARE * len(items):
            chosen.add(patient)
            total += count
    if not chosen:
        chosen.add(min(counts, key=counts.__getitem__))
    return _apart(items, chosen)


def folds(items: Sequence[Item], count: int, seed: int) -> list[tuple[list[Item], list[Item]]]:
    """For each fold, the cases of all the others, and its own."""
    counts = _case_counts(items, seed)
    if not 2 <= count <= len(counts):
        raise DocumentError(
            Message(
                "There must be from 2 folds to one for each of the {patients} patients, not "
                "{count}.",
                patients=len(counts),
                count=count,
            )
        )
    sizes = [0] * count
    members: list[set[str]] = [set() for _ in range(count)]
    # Placing the patients with the most cases first keeps the folds even.
    for patient in sorted(counts, key=counts.__getitem__, reverse=True):
        smallest = sizes.index(min(sizes))
        members[smallest].add(patient)
        sizes[smallest] += counts[patient]
    return [_apart(items, patients) for patients in members]


def _lot(draw: object, patient: str) -> float:
    """A number from 0 to 1 that looks random, and is always the same for a patient in one draw."""
    digest = hashlib.sha256(f"{draw}/{patient}".encode()).digest()
    return float(int.from_bytes(digest[:_LOT_BYTES]) / 256**_LOT_BYTES)


def _case_counts(items: Sequence[Item], draw: object) -> dict[str, int]:
    """Each patient's number of cases, in the order of their lots."""
    counts = Counter(item.patient for item in items)
    return {patient: counts[patient] for patient in sorted(counts, key=partial(_lot, draw))}


def _apart(items: Sequence[Item], patients: Collection[str]) -> tuple[list[Item], list[Item]]:
    """The cases of all others, and those of the patients."""
    others = []
    theirs = []
    for item in items:
        if item.patient in patients:
            theirs.append(item)
        else:
            others.append(item)
    return others, theirs
