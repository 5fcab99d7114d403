"""Whether the repeats of a size are close enough to be of one plane of one fetus."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from statistics import fmean
from typing import NamedTuple

from obgyn.messages import Message, joined
from obgyn.results.quantity import Biometry, Repeats
from obgyn.results.result import Result
from obgyn.study.questions import Question, Topic


class Agreement(Enum):
    """How well repeats agree."""

    GOOD = auto()
    POOR = auto()
    """They are averaged, and the reader is asked to look again."""
    NONE = auto()
    """They have no mean."""


class _Limits(NamedTuple):
    """Of the spread, which is the range in per cent of the mean."""

    check: float
    withhold: float


# A check is asked for past the 95% limits between two observers: Sarris 2012 for HC, AC and FL (not
# checked against the primary text), and Pexsters 2011 for CRL and MSD. The mean is withheld past
# about twice those, which is an engineering limit.
_LIMITS: dict[Biometry | None, _Limits] = {
    Biometry.HC: _Limits(4.9, 10),
    Biometry.AC: _Limits(8.8, 18),
    Biometry.FL: _Limits(11.1, 22),
    Biometry.CRL: _Limits(14.6, 30),
    Biometry.MSD: _Limits(18.8, 38),
}
_LIMITS[Biometry.BPD] = _LIMITS[Biometry.OFD] = _LIMITS[Biometry.FL]
"""They have no limits of their own, and take the widest of the later biometry."""
_OTHER_LENGTHS = _Limits(38, 38)
"""The widest limit, for a length that has none."""


def observers_limit_percent(size: Biometry) -> float:
    """How far two observers' values of a size may differ, in per cent of their mean."""
    return _LIMITS[size].check


def _spread(results: Sequence[Result]) -> float:
    values = [result.mm for result in results if result.mm is not None]
    return 100 * (max(values) - min(values)) / fmean(values)


def agreement_of(results: Sequence[Result]) -> Agreement:
    """Of the repeats of one quantity. Only lengths that are averaged are checked."""
    if len(results) < 2 or results[0].mm is None:
        return Agreement.GOOD
    quantity = results[0].quantity
    if quantity.repeats is not Repeats.MEAN or quantity.is_secondary:
        return Agreement.GOOD
    limits = _LIMITS.get(quantity.biometry, _OTHER_LENGTHS)
    spread = _spread(results)
    if spread > limits.withhold:
        return Agreement.NONE
    return Agreement.POOR if spread > limits.check else Agreement.GOOD


def would_matter(other: Result, counting: Sequence[Result]) -> bool:
    """Whether a repeat that is left out disagrees with those that count, or would replace them."""
    if other.quantity.repeats is Repeats.LARGEST and other.mm is not None:
        return all(other.mm > result.mm for result in counting if result.mm is not None)
    return any(agreement_of([other, result]) is not Agreement.GOOD for result in counting)


def question_about(results: Sequence[Result]) -> Question:
    """What to ask about repeats that agree poorly, or not at all."""
    quantity = results[0].quantity
    is_withheld = agreement_of(results) is Agreement.NONE
    differ = Message(
        "The repeats of {title} differ by {spread:.0f}%: {values}.",
        title=quantity.title,
        spread=_spread(results),
        values=joined((result.text() for result in results), ", "),
    )
    asked = Message("Check that they show the same fetus and plane.")
    if is_withheld:
        asked = Message(
            "They have no mean. Is one a twin, or a wrong plane? Label it, reject it, or choose "
            "the one that counts."
        )
    return Question(Topic.REPEATS, joined([differ, asked]), results[0].fetus, quantity, is_withheld)
