"""What the tests of Slicer's own record do through a panel."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import slicer

from helpers import write_video
from obgyn.cases.lineage import Lineage
from obgyn.record.record import Record, own_record_path
from obgyn.scans.folders import open_scan

BIOMETRY = "GestationalBiometry"
LAST_PERIOD = "2025-11-03"


def draw(panel, task, mm):
    panel.choose("task", task)
    panel.logic.draw(panel["part"].currentData(), [(100, 100), (100 + 2 * mm, 100)])


def approved(panel, path, task="femur", mm=56):
    panel.logic.open(path)
    draw(panel, task, mm)
    panel.press("approve")
    return panel.logic.case


def next_day():
    slicer.mrmlScene.Clear()


def examination(panel):
    rows = panel["examination"]
    return {rows.item(row, 0).text(): rows.item(row, 1).text() for row in range(rows.rowCount())}


def recorded(path, task="femur"):
    with closing(Record(own_record_path())) as record:
        return record.work_on(task, open_scan(path)).standing


def export_case(panel, folder):
    stem = panel.logic.export(folder, ["csv"])
    return folder / f"{stem}.{panel.logic.task.name}.case.json"


def other_computer(monkeypatch, home):
    next_day()
    monkeypatch.setenv("OBGYN_HOME", str(home))


def black_clip(path, grey):
    frames = [np.zeros((160, 320), np.uint8)] + [np.full((160, 320), grey, np.uint8)] * 5
    return write_video(path, frames, codec="mjpeg")


def as_released(case):
    """As release 0.2 kept it."""
    source = replace(case.source, content="")
    return replace(case, source=source, approval=None, lineage=Lineage(""))
