"""The scene's examinations: its cases grouped, and a hidden node for what was entered for each.

Such a node has the attribute `ObGynBiometry.examination`, and the parameter `details`. Saved scenes
depend on these names.
"""

from __future__ import annotations

import json
from collections import defaultdict

from obgyn.cases.case import Case
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination, examination_key
from obgyn.tasks.registry import TASKS
from obgyn_slicer.scene import store
from obgyn_slicer.scene.nodes import Node, add_data_node, data_nodes
from obgyn_slicer.scene.store import CaseNode

_KEY = "ObGynBiometry.examination"


def obstetric_cases() -> list[CaseNode]:
    """The cases of the scene's volumes that belong to examinations."""
    return store.stored_for([name for name, task in TASKS.items() if task.is_obstetric])


def entered_for(key: str) -> Entered:
    """What the user has entered for the examination with this key."""
    node = _node(key)
    if node is None:
        return Entered()
    return Entered.from_stored(json.loads(node.GetParameter("details")))


def enter(key: str, entered: Entered) -> None:
    """Replace what is entered for an examination."""
    node = _node(key) or add_data_node("examination", _KEY, key)
    node.SetParameter("details", json.dumps(entered.stored()))


def _node(key: str) -> Node:
    for node in data_nodes(_KEY):
        if node.GetAttribute(_KEY) == key:
            return node
    return None


def around(case: Case) -> Examination:
    """The examination that a case belongs to, with the same patient's others."""
    groups: dict[str, list[Case]] = defaultdict(list)
    for stored in obstetric_cases():
        other = stored.read()
        if other.id != case.id:
            groups[examination_key(other)].append(other)
    key = examination_key(case)
    own = [*groups.pop(key, []), case]
    patient = _patient_of(own)
    others = []
    for other_key, cases in groups.items():
        if patient and _patient_of(cases) == patient:
            others.append(Examination(cases, entered_for(other_key)))
    return Examination(own, entered_for(key), others)


def _patient_of(cases: list[Case]) -> str:
    """A picture that was joined to a study names none."""
    return max(case.source.patient for case in cases)
