"""The scene's examinations: its cases grouped, and a hidden node for each group's dates and answers."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import slicer

from obgyn.cases.case import Case, Details
from obgyn.pregnancy.examination import Examination
from obgyn.pregnancy.gathering import examination_key
from obgyn.tasks.registry import TASKS
from obgyn_slicer.scene import store

_KEY = "ObGynBiometry.examination"
_TASKS = [name for name, task in TASKS.items() if "fetus" in task.detail_types]


def cases() -> list[tuple[Any, Case]]:
    return [(each.node, each.read()) for each in store.stored_for(_TASKS)]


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


def adopt(case: Case, details: Details) -> None:
    """Take a report's facts. What the user has entered in this scene stands."""
    key = examination_key(case)
    set_details(key, {**details, **details_of(key)})


def completed(case: Case) -> Case:
    """The case with its examination's charts and CRL, for showing and exporting."""
    if case.task not in _TASKS:
        return case
    chosen = details_of(examination_key(case))
    added = {name: chosen[name] for name in ("chart", "sac_rule") if name in chosen}
    if "crl_mm" in TASKS[case.task].detail_types and "crl_mm" not in case.details:
        for fetus in around(case).fetuses():
            crl = fetus.sizes.get("CRL")
            if fetus.name == case.details.get("fetus", "A") and crl and crl.approved:
                added |= {"crl_mm": round(crl.mm, 1), "crl_is_measured": True}
    return replace(case, details={**case.details, **added}) if added else case
