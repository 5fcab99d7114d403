"""Examinations, from the scene and the records together, and a hidden node for each one's entries.

Such a node has the attribute `ObGynBiometry.examination`, and the parameters `examination` and
`details`, of which releases 0.1 and 0.2 wrote only the second. Saved scenes depend on these names.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from obgyn.cases.case import Case
from obgyn.record.merging import merged_entries, standing
from obgyn.record.record import Record, by_case
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination
from obgyn.study.examination_file import StoredExamination
from obgyn.tasks.registry import TASKS
from obgyn_slicer.keeper import Entries, own_keeper
from obgyn_slicer.scene import copies, store
from obgyn_slicer.scene.nodes import Node, add_data_node, data_nodes
from obgyn_slicer.scene.scope import EVERYONE, Scope
from obgyn_slicer.scene.store import CaseNode

_KEY = "ObGynBiometry.examination"
_FROM_A_COPY = "(a copy)"
"""In place of a reader's name. Entries from a file or a scene count in nobody's worklist."""


@dataclass(frozen=True)
class EntriesNode:
    """The node that holds what was entered for an examination."""

    node: Node

    @property
    def key(self) -> str:
        """The examination's."""
        return str(self.node.GetAttribute(_KEY))

    @property
    def is_of_earlier_release(self) -> bool:
        """Whether it has no revision."""
        return not self.node.GetParameter("examination")

    def read(self) -> Entered:
        """The entries."""
        if self.is_of_earlier_release:
            return Entered.from_stored(json.loads(self.node.GetParameter("details")))
        return StoredExamination.from_json(self.node.GetParameter("examination")).entered

    def write(self, key: str, entered: Entered) -> None:
        """Replace them."""
        self.node.SetAttribute(_KEY, key)
        self.node.SetParameter("examination", StoredExamination.of(key, entered).to_json().strip())
        self.node.SetParameter("details", json.dumps(entered.stored()))
        store.versions.of_scene += 1


def all_entries() -> list[EntriesNode]:
    """Those of the scene, oldest first."""
    return list(map(EntriesNode, data_nodes(_KEY)))


def obstetric_cases() -> list[CaseNode]:
    """The cases of the scene's volumes that belong to examinations."""
    return store.stored_for(_obstetric_tasks())


def _obstetric_tasks() -> list[str]:
    return [name for name, task in TASKS.items() if task.is_obstetric]


# Keeping entries


def enter(case: Case, entered: Entered, reader: str, scope: Scope) -> None:
    """Keep a reader's revision of what is entered for a case's examination."""
    if copies.is_fresh(case):
        own_keeper().keep(case)  # A later visit finds this one by its cases.
    own_keeper().keep_entries(Entries(case.examination_key, entered, reader))
    store.versions.of_record += 1
    put_in_scene(case.examination_key, entered)
    scope.entries_kept.emit(case)


def take_in(key: str, entered: Entered) -> None:
    """Add a copy from a file or a scene to the record, unless that has all that it says."""
    keeper = own_keeper()
    known = keeper.read(lambda record: record.entries(key), Entered())
    merged = merged_entries([known, entered])
    if merged != known or merged.lineage != known.lineage:
        keeper.keep_entries(Entries(key, entered, _FROM_A_COPY))
        store.versions.of_record += 1


def put_in_scene(key: str, entered: Entered) -> None:
    """Merge entries into the scene, so that a saved one gives the same report anywhere."""
    if entered == Entered() and not entered.is_revised:
        return
    for stored in all_entries():
        if stored.key == key:
            there = stored.read()
            merged = merged_entries([entered, there])
            if merged != there or merged.lineage != there.lineage:
                stored.write(key, merged)
            return
    EntriesNode(add_data_node("examination", _KEY, key)).write(key, entered)


# Putting an examination together


def recorded_around(case: Case, scope: Scope) -> list[Examination]:
    """What each record has of a case's examination, and of the same patient's others."""
    key = case.examination_key

    def question(record: Record) -> list[Examination]:
        own = record.examination(key, scope.reader, at_hand=[case])
        return [own, *own.earlier]

    return scope.ask(question)


def around(case: Case, scope: Scope, recorded: Sequence[Examination] | None = None) -> Examination:
    """The examination that a case belongs to, with the same patient's others.

    `recorded` saves reading the records again. It may be older than the scene.
    """
    if recorded is None:
        recorded = recorded_around(case, scope)
    cases = copies.at_hand(scope, _obstetric_tasks())
    entries = []
    for waiting in own_keeper().waiting_entries:
        if scope.is_of(waiting.reader):
            entries.append((waiting.key, waiting.entered))
    for visit in recorded:
        cases += filter(scope.admits, copies.decisions_in(visit.cases))
        entries.append((visit.key, visit.entered))
    if scope is EVERYONE:  # The scene's don't say whose they are.
        entries += [(stored.key, stored.read()) for stored in all_entries()]
    return assembled(case, cases, entries)


def assembled(
    case: Case, cases: Iterable[Case], entries: Sequence[tuple[str, Entered]]
) -> Examination:
    """A case's examination and her others, from copies of any cases and entries.

    The case takes the place of its own copies.
    """
    others = []
    for copy in cases:
        if copy.task != case.task or not copy.source.same_scan(case.source):
            others.append(copy)
    groups: dict[str, list[Case]] = defaultdict(list)
    for counts in (*filter(None, map(standing, by_case(others))), case):
        groups[counts.examination_key].append(counts)

    def visit(key: str) -> Examination:
        own = [entered for its_key, entered in entries if its_key == key]
        return Examination(groups[key], merged_entries(own))

    patient = _patient_of(groups[case.examination_key])
    earlier = []
    for key in sorted(groups.keys() - {case.examination_key}):
        if patient and _patient_of(groups[key]) == patient:
            earlier.append(visit(key))
    return replace(visit(case.examination_key), earlier=earlier)


def _patient_of(cases: list[Case]) -> str:
    """A picture that was joined to a study names none."""
    return max(case.source.linked_patient for case in cases)
