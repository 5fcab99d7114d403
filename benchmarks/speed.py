"""The figures of docs/performance.md. Run it on an idle machine, under Linux."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from common import parser, run, table
from obgyn.phantoms.pelvic_floor import pelvic_clip
from obgyn.phantoms.sac import sac_phantom
from obgyn.scans.read import read_scan
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Hint
from obgyn.training import sources

ROOT = Path(__file__).parents[1]
sys.path += [str(ROOT / name) for name in ("Testing", "GestationalBiometry", "NuchalTranslucency", "PelvicFloorVideo")]
Rows = list[list[str]]

_BASELINE = """
import statistics, timeit, torch, segmentation_models_pytorch as smp
network, image = smp.{}.eval(), torch.rand(1, 3, {size}, {size})
with torch.inference_mode():
    print(statistics.median(timeit.repeat(lambda: network(image), number=1, repeat=15)[3:]))
"""
_WITH_PEAK_MEMORY = """
import re, sys
from obgyn.cli.main import main
main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def baseline(network: str, size: int) -> float:
    return float(subprocess.check_output([sys.executable, "-c", _BASELINE.format(network, size=size)]))


def command(*arguments: object) -> tuple[float, str]:
    """Wall time from a cold start, and peak memory."""
    with tempfile.TemporaryDirectory() as out:
        call = [sys.executable, "-c", _WITH_PEAK_MEMORY, "measure", *map(str, arguments), "--out", out]
        start = time.perf_counter()
        peak_kb = int(subprocess.check_output(call, stderr=subprocess.DEVNULL))
        return time.perf_counter() - start, f"{peak_kb / 1000:.0f} MB"


def ms(time_s: float, against: float = 0) -> str:
    return f"{1000 * time_s:.1f} ms" + (f", {against / time_s:.1f} times faster" if against else "")


def stills(data: Path, scratch: Path) -> Rows:
    unet = baseline('Unet("resnet50", encoder_weights=None)', 512)
    rows = [["ResNet-50 U-Net, 512 × 512, eager torch", ms(unet), ""]]
    heads, necks = (
        sorted((data / "hc18" / "training_set").glob("*.jpg")),
        sorted((data / "nuchal" / "thickness").iterdir()),
    )
    sac = scratch / "sac.jpg"
    Image.fromarray(sac_phantom()).save(sac, quality=90)
    for task, paths, count in (("head", heads, 1000), ("nuchal", necks, 200), ("sac", [sac], 200)):
        (scratch / task).mkdir()
        for index, path in enumerate(islice(cycle(paths), count)):
            shutil.copy(path, scratch / task / f"{index}{path.suffix}")
        cold = median(command(task, paths[0])[0] for _ in range(3))
        rows.append([f"{task}: first result from a cold command", f"{cold:.2f} s", ""])
        for formats in ("csv", "csv,case,overlay"):
            whole, memory = command(task, scratch / task, "--export", formats)
            rows.append(
                [f"{task}: a file of {count}, to {formats}", ms(whole / count, unet * (task != "nuchal")), memory]
            )
        frames = list(map(sources.grey, islice(cycle(paths), 40)))
        large = [np.asarray(Image.fromarray(frame).resize(np.multiply(frame.shape[::-1], 4))) for frame in frames[:10]]
        calls = [("one image", frames, Hint()), ("one image of 16 times the pixels", large, Hint())]
        calls += [("the paper's method", frames, Hint(details={"method": "paper"}))] * (task == "nuchal")
        for name, images, hint in calls:
            times = [seconds(lambda: run(task, image, None, hint)) for image in images]
            rows.append([f"{task}: Python API, {name}", ms(median(times)), ""])
    return rows


def write_clip(path: Path, count: int) -> Path:
    from helpers import write_video

    rng, frames = np.random.default_rng(0), []
    for frame in pelvic_clip(50)[0]:
        noisy = np.clip(frame * rng.normal(1, 0.08, frame.shape), 0, 255).astype(np.uint8)
        frames.append(np.pad(noisy, ((134, 134), (160, 160))))
    return write_video(
        path, list(islice(cycle(frames + frames[::-1]), count)), codec="libx264", options={"preset": "veryfast"}
    )


def clips(scratch: Path) -> Rows:
    task, fpn = TASKS["pelvic-floor"], baseline('FPN("resnet50", encoder_weights=None, classes=9)', 128)
    short, long = write_clip(scratch / "short.mp4", 300), write_clip(scratch / "long.mp4", 3000)
    each = median(seconds(lambda: task.propose(read_scan(short))) for _ in range(3)) / 300
    rows = [["ResNet-50 FPN, 128 × 128, eager torch", ms(fpn), ""]]
    rows.append(
        [
            "pelvic-floor: a frame of 300 at 960 × 720, decoding to outlines",
            f"{ms(each, fpn)} ({1 / each:.0f} frames/s)",
            "",
        ]
    )
    for count, path in ((300, short), (3000, long)):
        whole, memory = command("pelvic-floor", path)
        rows.append([f"pelvic-floor: command on {count} frames, with the overlay video", f"{whole:.1f} s", memory])
    return rows


def modules(scratch: Path) -> Rows:
    """The module's own time, with the panel open and without rendering."""
    from host.application import Desktop
    from host.panel import Panel

    desktop, rows = Desktop(), []
    for name, part in (("GestationalBiometry", "head"), ("NuchalTranslucency", "NT"), ("PelvicFloorVideo", "bladder")):
        panel = Panel(desktop, name)
        logic, is_clip = panel.logic, name == "PelvicFloorVideo"
        logic.open(scratch / "short.mp4") if is_clip else logic.open_sample()
        logic.measure()
        rows.append([f"{name}: measure", ms(seconds(logic.measure)), ""])
        if is_clip:
            rows.append([f"{name}: step a frame", ms(median(seconds(lambda: logic.go_to(n)) for n in range(60))), ""])
        node = panel.markup(part)
        for edit in ("first", "second")[: 1 + is_clip]:
            node.InvokeEvent(node.PointStartInteractionEvent)
            start = np.array(node.GetNthControlPointPosition(0))
            moves = [
                seconds(lambda: node.SetNthControlPointPosition(0, start + np.array([n / 20, 0, 0])))
                for n in range(1, 40)
            ]
            release = seconds(lambda: (node.InvokeEvent(node.PointEndInteractionEvent), logic.wait()))
            if edit == "first":
                rows.append([f"{name}: update during a drag", ms(median(moves)), ""])
            if is_clip:
                rows.append([f"{name}: propagate the {edit} edit through 300 frames", ms(release), ""])
                logic.go_to(200)
        panel.close()
    return rows


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=("stills", "clips"))
    args = arguments.parse_args()
    print(f"{os.cpu_count()} cores\n")
    with tempfile.TemporaryDirectory() as folder:
        found = stills(args.data, Path(folder)) if args.only != "clips" else []
        found += clips(Path(folder)) + modules(Path(folder)) if args.only != "stills" else []
        table(["What", "Time", "Peak memory"], found)
