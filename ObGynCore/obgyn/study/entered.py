"""What the clinician has entered for an examination."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from obgyn.cases.facts import Facts
from obgyn.cases.settings import Scalar, Settings, accepting
from obgyn.errors import DocumentError
from obgyn.messages import Message

FETUS_LETTERS = "ABCD"
"""One more than an image can be given, as a twin sac counts for the next letter."""


@dataclass(frozen=True)
class Answers(Settings):
    """What the clinician saw of one fetus. None is "not said"."""

    embryo: bool | None = field(default=None, metadata=accepting(bool))
    heartbeat: bool | None = field(default=None, metadata=accepting(bool))


@dataclass(frozen=True)
class Entered:
    """Facts that overrule those of the cases' files, and the answers for each fetus."""

    facts: Facts = field(default_factory=Facts)
    answers: Mapping[str, Answers] = field(default_factory=dict)
    cleared: frozenset[str] = frozenset()
    """The facts that were removed, so that a file's copy of one doesn't come back."""

    def answers_for(self, fetus: str) -> Answers:
        """What was seen of a fetus."""
        return self.answers.get(fetus, Answers())

    def changed(self, fetus: str, /, **values: Scalar | None) -> Entered:
        """With some facts, or some answers for a fetus, changed. None removes one."""
        stored = self.stored()
        for name, value in values.items():
            if name in Facts.declared():
                stored[name] = value
            elif name in Answers.declared():
                stored[_answer_key(fetus, name)] = value
            else:
                raise DocumentError(Message("An examination has no {name}.", name=name))
        return self.from_stored(stored)

    def over(self, other: Entered) -> Entered:
        """These entries, and those of `other` on which these are silent."""
        return self.from_stored(other.stored() | self.stored())

    def stored(self) -> dict[str, Scalar | None]:
        """As a scene or an SR holds it. A cleared fact is None."""
        stored: dict[str, Scalar | None] = dict.fromkeys(sorted(self.cleared))
        stored |= self.facts.stored()
        for fetus, answers in self.answers.items():
            for name, value in answers.stored().items():
                stored[_answer_key(fetus, name)] = value
        return stored

    @staticmethod
    def from_stored(stored: Mapping[str, Any]) -> Entered:
        """Read that form, or raise `DocumentError`."""
        answers = {}
        for fetus in FETUS_LETTERS:
            given = {name: stored.get(_answer_key(fetus, name)) for name in Answers.declared()}
            own = Answers.from_stored(given)
            if own != Answers():
                answers[fetus] = own
        cleared = [name for name in Facts.declared() if name in stored and stored[name] is None]
        return Entered(Facts.from_stored(stored), answers, frozenset(cleared))


def _answer_key(fetus: str, name: str) -> str:
    return f"{fetus}.{name}"
