"""The modules in the test host, with the panel open and without rendering. speed.py runs this."""

from __future__ import annotations

import gc
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from statistics import median

import numpy as np
import psutil
import slicer
from PyQt5 import QtCore

from common import MODULES, ms, seconds, table
from host.application import Desktop
from host.panel import Panel
from obgyn.errors import Refusal
from workloads import Workload

_START = """
import sys, time
sys.path[:0] = {path}
from host.application import Desktop
from host.panel import Panel
desktop, start = Desktop(), time.perf_counter()
for name in ("ObGynCore", *{modules}):
    desktop.register(name)
desktop.startup.pop()()
loaded = time.perf_counter()
Panel(desktop, name)
print(loaded - start, time.perf_counter() - loaded)
"""
_DRAGGED = {"head": "head", "nuchal": "NT", "pelvic-floor": "bladder", "uterus": "fundus"}


def start_up() -> list[list[str]]:
    script = _START.format(path=sys.path, modules=MODULES)
    runs = [
        subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.DEVNULL).split()
        for _ in range(5)
    ]
    loading, opening = np.median(np.array(runs, float), axis=0)
    return [
        ["Loading all modules at Slicer's start", f"{ms(loading)} ms"],
        ["Opening the first of them", f"{ms(opening)} ms"],
    ]


def panel_for(desktop: Desktop, workload: Workload) -> Panel:
    slicer.mrmlScene.Clear()
    panel = Panel(desktop, workload.module)
    if workload.module == "GestationalBiometry":
        panel.logic.set_task(workload.task)
    return panel


def open_and_measure(desktop: Desktop, workload: Workload) -> float:
    panel, times = panel_for(desktop, workload), []
    for path, hint in workload.scans.items():
        with suppress(Refusal):
            times.append(seconds(lambda: (panel.logic.open(path), panel.logic.measure(hint))))
    panel.close()
    return median(times)


def longest_hold(panel: Panel, action: Callable[[], object]) -> float:
    """The longest that the window would go unanswered, from an action until its background work has ended."""
    beats, timer = [time.perf_counter()], QtCore.QTimer()
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start(1)
    action()
    panel.idle()
    timer.stop()
    return float(np.diff([*beats, time.perf_counter()]).max())


def holds(desktop: Desktop, workload: Workload, out: Path) -> list[str]:
    panel, (path, hint) = panel_for(desktop, workload), next(iter(workload.scans.items()))
    logic = panel.logic
    found = [longest_hold(panel, lambda: logic.open(path, wait=False))]
    found.append(longest_hold(panel, lambda: logic.measure(hint, wait=False)))
    node = panel.markup(_DRAGGED[workload.task])
    node.InvokeEvent(node.PointStartInteractionEvent)
    start = np.array(node.GetNthControlPointPosition(0))
    found.append(
        median(
            seconds(lambda: node.SetNthControlPointPosition(0, start + n / 20))
            for n in range(1, 30)
        )
    )
    actions = (
        lambda: node.InvokeEvent(node.PointEndInteractionEvent),
        logic.approve,
        lambda: logic.export(out / workload.size, ["csv", "overlay"], True, wait=False),
        logic.undo,
    )
    found += [longest_hold(panel, action) for action in actions]
    plots = workload.task in ("nuchal", "pelvic-floor") and [
        longest_hold(panel, lambda: logic.show_chart(wait=False))
    ]
    panel.close()
    return [f"`{workload.task}`, {workload.size}", *map(ms, found), ms(plots[0]) if plots else "–"]


def after_the_box(desktop: Desktop, workload: Workload) -> list[list[str]]:
    panel, times = panel_for(desktop, workload), []
    for path, hint in workload.scans.items():
        panel.logic.open(path)
        panel.logic.go_to(hint.frame)
        panel.logic.pick_box()
        ahead = seconds(panel.logic.encoder.job.finish)
        times.append((seconds(lambda: panel.logic.measure(hint)), ahead))
    panel.close()
    measuring, ahead = np.median(times, axis=0)
    return [
        [
            f"Uterus, {workload.size}: from the box, after {ahead:.0f} s of encoding ahead",
            f"{ms(measuring)} ms",
        ]
    ]


def worklist(desktop: Desktop, workload: Workload, archive: Path, folder: Path) -> list[list[str]]:
    panel, process = panel_for(desktop, workload), psutil.Process()
    review = panel.logic.review
    rows = [
        [
            "A worklist of 10,000 measured scans opens",
            f"{seconds(lambda: review.open(archive)):.2f} s",
        ]
    ]
    folder.mkdir()
    for index, path in zip(range(240), cycle(workload.scans)):
        shutil.copy(path, folder / f"{index}.jpg")
    review.open(folder)

    def held() -> np.ndarray:
        gc.collect()
        watched = (slicer.mrmlScene, panel.view.node, panel.view.logic.GetSliceCompositeNode())
        observers = sum(str(each).count("vtkObserver") for each in watched)
        return np.array(
            [slicer.mrmlScene.GetNumberOfNodes(), observers, process.memory_info().rss // 10**6]
        )

    times, states = [], []
    for index in range(221):
        QtCore.QTimer.singleShot(150, (look := QtCore.QEventLoop()).quit)
        look.exec()
        states += [held()] if index in (20, 220) else []
        times.append(seconds(review.approve))
    review.close()
    panel.close()
    return [
        *rows,
        [
            "Approve and show the next case: median, slowest",
            f"{ms(median(times))} ms, {ms(max(times))} ms",
        ],
        [
            "After 200 cases in a row",
            "{:+} nodes, {:+} observers, {:+} MB".format(*(states[1] - states[0])),
        ],
    ]


def print_holds(desktop: Desktop, workloads: list[Workload], out: Path) -> None:
    header = [
        "Longest hold, ms",
        "Open",
        "Measure",
        "A step of a drag",
        "Release",
        "Approve",
        "Export",
        "Undo",
        "Plot",
    ]
    table(header, (holds(desktop, each, out) for each in workloads if each.task in _DRAGGED))
