"""What the clinician has entered for an examination."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from obgyn.cases.facts import Facts
from obgyn.cases.lineage import Lineage, fingerprint
from obgyn.cases.settings import Scalar, Settings, Stored, accepting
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
class EarlierCrl:
    """An approved CRL of another of the patient's examinations, with that examination's dates."""

    examination: str
    fetus: str
    mm: float
    study_date: str
    details: Stored = field(default_factory=dict)

    def __post_init__(self) -> None:
        Facts.from_stored(self.details)  # A damaged file is refused as it is read.

    @property
    def facts(self) -> Facts:
        """Those of its examination."""
        return Facts.from_stored(self.details)


def _unentered() -> Lineage:
    return Lineage(fingerprint())


@dataclass(frozen=True)
class Entered:
    """Facts that overrule those of the cases' files, and the answers for each fetus."""

    facts: Facts = field(default_factory=Facts)
    answers: Mapping[str, Answers] = field(default_factory=dict)
    cleared: frozenset[str] = frozenset()
    """The facts that were removed, so that a file's copy of one doesn't come back."""
    unlinked: frozenset[str] = frozenset()
    """The keys of examinations that have this patient's ID, and aren't to count for this one."""
    disputed: Mapping[str, str] = field(default_factory=dict)
    """Entries on which two copies differ, each with their values. Neither counts."""
    carried: tuple[EarlierCrl, ...] = ()
    """Copies of earlier values, which count where their own examinations aren't at hand."""
    lineage: Lineage = field(default_factory=_unentered, compare=False)

    @property
    def is_revised(self) -> bool:
        """Whether it has been changed by a release that keeps approvals' inputs."""
        return bool(self.lineage.ancestors)

    def answers_for(self, fetus: str) -> Answers:
        """What was seen of a fetus."""
        return self.answers.get(fetus, Answers())

    def changed(self, fetus: str, /, **values: Scalar | None) -> Entered:
        """A revision with some facts, or some answers for a fetus, changed. None removes one."""
        changes = {}
        for name, value in values.items():
            if name in Facts.declared():
                changes[name] = value
            elif name in Answers.declared():
                changes[_answer_key(fetus, name)] = value
            else:
                raise DocumentError(Message("An examination has no {name}.", name=name))
        disputed = {name: said for name, said in self.disputed.items() if name not in changes}
        changed = replace(self.with_entries(self.stored() | changes), disputed=disputed)
        return self if changed == self else replace(changed, lineage=self.lineage.next())

    def with_link(self, examination: str, is_linked: bool) -> Entered:
        """A revision in which another examination counts for this one, or doesn't."""
        unlinked = self.unlinked - {examination} if is_linked else self.unlinked | {examination}
        return replace(self, unlinked=unlinked, lineage=self.lineage.next())

    def with_entries(self, stored: Mapping[str, Any]) -> Entered:
        """The same revision with other facts and answers."""
        read = self.from_stored(stored)
        return replace(self, facts=read.facts, answers=read.answers, cleared=read.cleared)

    def stored(self) -> dict[str, Scalar | None]:
        """Its facts and answers by name. A cleared fact is None."""
        stored: dict[str, Scalar | None] = dict.fromkeys(sorted(self.cleared))
        stored |= self.facts.stored()
        for fetus, answers in self.answers.items():
            for name, value in answers.stored().items():
                stored[_answer_key(fetus, name)] = value
        return stored

    @staticmethod
    def from_stored(stored: Mapping[str, Any]) -> Entered:
        """Read that form, which is all that release 0.2 kept. Its revision follows from it."""
        answers = {}
        for fetus in FETUS_LETTERS:
            given = {name: stored.get(_answer_key(fetus, name)) for name in Answers.declared()}
            own = Answers.from_stored(given)
            if own != Answers():
                answers[fetus] = own
        cleared = [name for name in Facts.declared() if name in stored and stored[name] is None]
        lineage = Lineage(fingerprint(*sorted(map(str, stored.items()))))
        return Entered(Facts.from_stored(stored), answers, frozenset(cleared), lineage=lineage)


def _answer_key(fetus: str, name: str) -> str:
    return f"{fetus}.{name}"
