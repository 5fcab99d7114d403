"""The figures of docs/performance.md. Run it on an idle machine, under Linux, with the box assist installed."""

from __future__ import annotations

import csv
import os
import pickle
import subprocess
import sys
import tempfile
import time
import zlib
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from statistics import median

import speed_modules
import workloads
from common import ms, parser, seconds, table
from helpers import write_dicom
from host.application import Desktop
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.reports.examinations import write_report
from obgyn.reports.report import Report
from obgyn.tasks.registry import TASKS
from obgyn.tasks.uterus import outlines
from obgyn.training import sources
from workloads import Workload

_WITH_PEAK_MEMORY = """
import re, resource, sys
from obgyn.cli.main import main
main(sys.argv[1:])
own = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
"""


def command(task: str, scans: dict[Path, Hint], out: Path, *options: object) -> tuple[float, int]:
    """Wall time from a cold start, and the peak memory of the largest process, in MB."""
    out.mkdir()
    with (out / "hints.txt").open("w", newline="") as file:
        rows = (
            [path, *(h.click or [""] * 2), *(h.box or [""] * 4), h.frame]
            for path, h in scans.items()
        )
        csv.writer(file).writerows([["file", "x", "y", "x0", "y0", "x1", "y1", "slice"], *rows])
    first = next(iter(scans))
    arguments = (
        "measure",
        task,
        first.parent if len(scans) > 1 else first,
        "--out",
        out,
        "--hints",
        out / "hints.txt",
    )
    start = time.perf_counter()
    call = [sys.executable, "-c", _WITH_PEAK_MEMORY, *map(str, (*arguments, *options))]
    peak_kb = int(subprocess.check_output(call, stderr=subprocess.DEVNULL))
    return time.perf_counter() - start, peak_kb // 1000


def repeated(scans: dict[Path, Hint], count: int, folder: Path) -> dict[Path, Hint]:
    folder.mkdir()
    found = {}
    for index, (path, hint) in zip(range(count), cycle(scans.items())):
        (own := folder / f"{index}{path.suffix}").hardlink_to(path)
        found[own] = hint
    return found


def through_api(workload: Workload) -> float:
    task, times = TASKS[workload.task], []
    for path, hint in workload.scans.items():
        with suppress(Refusal):
            times.append(
                seconds(lambda: task.measure(task.run(task.open(task.inputs([path])[0]), hint)))
            )
    return median(times)


def interfaces(desktop: Desktop, workload: Workload, folder: Path) -> list[object]:
    folder.mkdir()
    scans = workload.scans
    cold, _ = command(workload.task, dict([next(iter(scans.items()))]), folder / "one")
    scans = repeated(scans, 300, folder / "scans") if len(scans) == workloads.STILLS else scans
    whole, memory = command(workload.task, scans, folder / "all")
    api = through_api(workload)
    outlines._encoded.clear()  # Or the module would find the uterus's slices encoded.
    times = api, speed_modules.open_and_measure(desktop, workload), whole / len(scans), cold
    return [f"`{workload.task}`, {workload.size}", *map(ms, times), memory]


def archives(heads: Workload, folder: Path) -> list[list[str]]:
    rows = []
    for count in (1000, 10_000):
        whole, memory = command(
            "head", repeated(heads.scans, count, folder / f"in{count}"), folder / f"out{count}"
        )
        rows.append([f"{count:,} heads on the command line", f"{whole:.1f} s, {memory} MB"])
    return rows


def reports(heads: Workload, folder: Path) -> list[list[str]]:
    task = TASKS["head"]
    scan = task.open(
        task.inputs([write_dicom(folder / "head.dcm", sources.grey(next(iter(heads.scans))))])[0]
    )
    report, rows = Report.of(task.run(scan, Hint(details={"ga_days": 140}))), []
    for kind in ("sr", "pdf"):
        paths = [
            folder / f"{n}.{kind}" for n in range(6)
        ]  # An SR that is up to date isn't written again.
        first, *later = (
            seconds(lambda: write_report(report, kind, path, lambda _: scan)) for path in paths
        )
        rows.append(
            [
                f"A head's {kind.upper()}; the first, with its imports",
                f"{ms(median(later))} ms; {ms(first)} ms",
            ]
        )
    return rows


def refusal(folder: Path) -> list[list[str]]:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    packer = zlib.compressobj(1)
    pixels = b"".join(packer.compress(bytes(30_001)) for _ in range(30_000)) + packer.flush()
    chunks = (
        chunk(b"IHDR", (30_000).to_bytes(4) * 2 + b"\x08\0\0\0\0"),
        chunk(b"IDAT", pixels),
        chunk(b"IEND", b""),
    )
    (folder / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    whole, memory = command("head", {folder / "huge.png": Hint()}, folder / "refused")
    return [["A PNG of 30,000 × 30,000 is refused", f"{whole:.2f} s, {memory} MB"]]


def main() -> None:
    arguments = parser(__doc__)
    arguments.description += " --model is a trained uterus model to time as well."
    arguments.add_argument("--only", choices=("papers", "interfaces", "holds", "others"))
    arguments.add_argument(
        "--work", type=Path, default=Path("runs/speed"), help="keeps the scans between runs"
    )
    args = arguments.parse_args()
    print(f"{os.cpu_count()} cores\n", flush=True)
    if args.only in (
        None,
        "papers",
    ):  # In a process of its own: torch and the test host's renderer crash together.
        subprocess.run([sys.executable, Path(__file__).with_name("speed_papers.py")], check=True)
    work, desktop = args.work.resolve(), Desktop()
    if not (work / "list").exists():
        found = workloads.write(args.data, work)
        (work / "list").write_bytes(pickle.dumps(found))
    found = pickle.loads((work / "list").read_bytes())
    with tempfile.TemporaryDirectory(dir=work) as name:
        folder, heads, studies = Path(name), found[0], found[-2:]
        if args.only in (None, "holds"):
            speed_modules.print_holds(desktop, found, folder)
        if args.only in (None, "interfaces"):
            header = [
                "A scan, ms",
                "Python API",
                "Module",
                "Command, in a folder",
                "Command, alone",
                "Its memory, MB",
            ]
            table(
                header, (interfaces(desktop, each, folder / str(n)) for n, each in enumerate(found))
            )
        if args.only in (None, "others"):
            rows = (
                speed_modules.start_up()
                + archives(heads, folder)
                + reports(heads, folder)
                + refusal(folder)
            )
            rows += speed_modules.worklist(desktop, heads, folder / "out10000", folder / "review")
            for each in studies:
                rows += speed_modules.after_the_box(desktop, each)
                if args.model:
                    scans = [
                        TASKS["uterus"].open(TASKS["uterus"].inputs([path])[0])
                        for path in each.scans
                    ]
                    times = [
                        seconds(lambda: TASKS["uterus"].run(scan, Hint(model=args.model)))
                        for scan in scans * 2
                    ]
                    rows.append(
                        [f"Uterus, {each.size}: by a trained model", f"{ms(median(times))} ms"]
                    )
            table(["What", "Result"], rows)


if __name__ == "__main__":
    main()
