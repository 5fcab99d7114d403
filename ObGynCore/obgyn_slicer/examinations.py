"""The scene's examinations: its cases grouped, and a hidden node for each group's dates and answers."""

from __future__ import annotations

import json
from typing import Any

import slicer

from obgyn.cases.case import Case, Details
from obgyn.pregnancy.examination import Examination
from obgyn.pregnancy.gathering import examination_key
from obgyn.tasks.registry import TASKS
from obgyn_slicer.stored import stored_cases

_KEY = "ObGynBiometry.examination"
_TASKS = [name for name, task in TASKS.items() if "fetus" in task.detail_types]


def cases() -> list[tuple[Any, Case]]:
    return stored_cases(_TASKS)


def _node(key: str) -> Any:
    return next(
        (
            n
            for n in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
            if n.GetAttribute(_KEY) == key
        ),
        None,
    )


def details_of(key: str) -> Details:
    node = _node(key)
    return dict(json.loads(node.GetParameter("details"))) if node else {}


def set_details(key: str, details: Details) -> None:
    node = _node(key) or slicer.mrmlScene.AddNewNodeByClass(
        "vtkMRMLScriptedModuleNode", "examination"
    )
    node.SetAttribute(_KEY, key)
    node.SetParameter("details", json.dumps(details))


def around(case: Case) -> Examination:
    """The examination that a case belongs to, with the same patient's others."""
    everything = [other for _, other in cases() if other.id != case.id] + [case]
    groups: dict[str, list[Case]] = {}
    for each in everything:
        groups.setdefault(examination_key(each), []).append(each)
    patients = {key: max(each.source.patient for each in group) for key, group in groups.items()}
    key = examination_key(case)
    others = [
        Examination(group, details_of(other))
        for other, group in groups.items()
        if other != key and patients[key] and patients[other] == patients[key]
    ]
    return Examination(groups[key], details_of(key), others)
