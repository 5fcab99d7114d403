"""Record what a release gives on the public data sets, and compare two such records.

    python benchmarks/values.py record DATA --out before
    python benchmarks/values.py record DATA --out after --only head
    python benchmarks/values.py compare before after

Only the documented command line is used, so this one file runs on any release: it measures with
the `obgyn` that its Python imports. The uterus, and a sac in a box, need the box assist.
`compare` passes over runs that only one record has, and exits with 1 if anything differs.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, dcmread, uid

Row = dict[str, str]
Hints = dict[Path, dict[str, object]]
"""The scans of a run, each with its row of the hints file."""
Key = tuple[str, str]
"""Where a row belongs (a scan or an examination), and its name."""

HINT_COLUMNS = (
    *("file", "spacing_mm", "x", "y", "x0", "y0", "x1", "y1"),
    *("slice", "crl_mm", "ga_days", "lmp", "scan_date"),
)
COMPARED_COLUMNS = ("value", "unit", "status", "finding", "note", "frame", "scale", "method")
ABOUT = "run.json"
SCAN_DATE = "2026-06-01"
BOX_MARGIN = 1.15
"""A person's box is a little larger than what it holds."""
SHAPE_TOLERANCE_PX = 0.01
VALUE_TOLERANCE = 1e-6


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


# Recording


@dataclass(frozen=True)
class Recorder:
    """Runs the command line. Each run has a folder of its own under `out`."""

    data: Path
    out: Path

    @property
    def samples(self) -> Path:
        folder = self.out / "inputs" / "samples"
        if not folder.exists():
            self.obgyn("samples", "--out", folder).check_returncode()
        return folder

    def obgyn(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "obgyn", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def measure(self, name: str, task: str, scans: Hints | Sequence[Path], *options: str) -> None:
        self.run(name, self.measure_arguments(name, task, scans, *options))

    def measure_arguments(
        self, name: str, task: str, scans: Hints | Sequence[Path], *options: str
    ) -> list[object]:
        arguments: list[object] = ["measure", task, *scans, "--export", "csv,case", *options]
        if isinstance(scans, dict):
            path = self.out / "inputs" / f"{name}.{task}.csv"
            write_hints(path, scans)
            arguments += ["--hints", path]
        return arguments

    def run(self, name: str, *commands: list[object]) -> None:
        """Run commands into one empty folder, and keep their exit statuses and times."""
        folder = self.out / name
        if (folder / ABOUT).exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        about: dict[str, object] = {"data": str(self.data), "out": str(self.out)}
        (folder / ABOUT).write_text(json.dumps(about))
        started, cpu_before = time.perf_counter(), children_cpu_s()
        results = [self.obgyn(*command, "--out", folder) for command in commands]
        cpu_s = children_cpu_s() - cpu_before
        about["exit"] = [result.returncode for result in results]
        about["cpu_s"] = round(cpu_s, 1)
        (folder / ABOUT).write_text(json.dumps(about, indent=1))
        log = "".join(result.stderr for result in results)
        (folder / "log.txt").write_text(log, encoding="utf-8")
        last_line = log.strip().rpartition("\n")[2].partition(" Results are in")[0]
        wall_s = time.perf_counter() - started
        print(f"{name}: {wall_s:.0f} s, {cpu_s:.0f} s of CPU. {last_line}", flush=True)


def children_cpu_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def write_hints(path: Path, hints: Hints) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as text:
        writer = csv.DictWriter(text, HINT_COLUMNS)
        writer.writeheader()
        for scan, hint in hints.items():
            writer.writerow({"file": f"{scan.parent.name}/{scan.name}", **hint})


def dates_for(index: int) -> dict[str, object]:
    """In turn no date, an age, and a last period. Some lie outside the charts."""
    if index % 3 == 1:
        return {"ga_days": 90 + index * 13 % 200}
    if index % 3 == 2:
        last_period = np.datetime64(SCAN_DATE) - (90 + index * 17 % 200)
        return {"lmp": str(last_period), "scan_date": SCAN_DATE}
    return {}


def box_around(points: np.ndarray) -> dict[str, object]:
    low, high = points.min(axis=0), points.max(axis=0)
    centre, half = (low + high) / 2, (high - low) / 2 * BOX_MARGIN
    x0, y0 = np.round(centre - half)
    x1, y1 = np.round(centre + half)
    return {"x0": x0, "y0": y0, "x1": x1, "y1": y1}


def other_planes(data: Path, step: int) -> list[Path]:
    """Every kind of fetal plane, for a task to measure or refuse."""
    rows = read_rows(data / "fetal-planes" / "planes.csv")
    return [data / "fetal-planes" / "images" / row["file"] for row in rows[::step]]


def abdomen_hints(data: Path) -> Hints:
    hints: Hints = {}
    for row in read_rows(data / "fetal-planes" / "abdomen_landmarks.csv"):
        ends = ("tad_1", "tad_2", "apad_1", "apad_2")
        points = np.array([[float(row[f"{end}_x"]), float(row[f"{end}_y"])] for end in ends])
        path = data / "fetal-planes" / "images" / row["file"]
        hints[path] = {"spacing_mm": row["spacing_mm"], **box_around(points)}
    return hints


def with_dates(hints: Hints) -> Hints:
    return {path: hint | dates_for(index) for index, (path, hint) in enumerate(hints.items())}


def record_head(recorder: Recorder) -> None:
    data = recorder.data
    hints: Hints = {}
    for row in read_rows(data / "hc18" / "training_set_pixel_size_and_HC.csv"):
        if row["split"] == "val":
            path = data / "hc18" / "training_set" / row["filename"]
            hints[path] = {"spacing_mm": row["pixel size(mm)"]}
    hints = with_dates(hints)
    recorder.measure("head-hc18", "head", hints)
    recorder.measure("head-hadlock", "head", hints, "--chart", "hadlock")
    others = [*other_planes(data, 2), data / "africa" / "images"]
    recorder.measure("head-other-planes", "head", [*others, data / "screens"])
    recorder.measure("head-samples", "head", [recorder.samples])


def record_abdomen(recorder: Recorder) -> None:
    hints = with_dates(abdomen_hints(recorder.data))
    recorder.measure("abdomen-boxes", "abdomen", hints)
    recorder.measure("abdomen-hadlock", "abdomen", hints, "--chart", "hadlock")
    others: Hints = {}
    for index, path in enumerate(other_planes(recorder.data, 10)):
        has_box = index % 7 != 0
        others[path] = {"x0": 150, "y0": 80, "x1": 470, "y1": 380} if has_box else {}
    recorder.measure("abdomen-other-planes", "abdomen", others)


def record_sac(recorder: Recorder) -> None:
    data = recorder.data
    cysts = sorted((data / "cysts" / "images").iterdir())
    scans = [data / "sacs", recorder.samples / "sac"]
    recorder.measure("sac-hellman", "sac", [*scans, *cysts], "--spacing", "0.15")
    rule = ("--sac-rule", "30-day")
    recorder.measure("sac-30-day", "sac", [*scans, *cysts], "--spacing", "0.15", *rule)
    pointed: Hints = {}
    for index, path in enumerate(cysts):
        mask = next((data / "cysts" / "masks").glob(f"{path.stem}.*"))
        points = np.argwhere(np.asarray(Image.open(mask).convert("L")))[:, ::-1]
        x, y = points.mean(axis=0).round()
        # With the assist a box takes seconds, so there are few.
        pointed[path] = box_around(points) if index % 8 == 0 else {"x": x, "y": y}
        if index % 3:
            pointed[path]["spacing_mm"] = 0.15
    recorder.measure("sac-clicks-and-boxes", "sac", pointed)
    recorder.measure("sac-other-planes", "sac", other_planes(data, 6))


def record_nuchal(recorder: Recorder) -> None:
    folder = recorder.data / "nuchal"
    hints: Hints = {}
    pointed: Hints = {}
    for index, row in enumerate(read_rows(folder / "thickness.csv")):
        path = folder / "thickness" / row["file"]
        hints[path] = {"spacing_mm": row["spacing_mm"]}
        if index % 3:
            hints[path]["crl_mm"] = 40 + index * 7 % 50
        box = {name: row[f"box_{name}"] for name in ("x0", "y0", "x1", "y1")}
        x = (float(row["upper_x"]) + float(row["lower_x"])) / 2
        y = (float(row["upper_y"]) + float(row["lower_y"])) / 2
        pointed[path] = hints[path] | (box if index % 2 else {"x": x, "y": y})
    samples = recorder.samples / "nuchal"
    raised: Hints = {path: {"crl_mm": 60} for path in sorted(samples.iterdir())}
    recorder.measure("nuchal-default", "nuchal", hints | raised)
    recorder.measure("nuchal-paper", "nuchal", hints | raised, "--method", "paper")
    recorder.measure("nuchal-clicks-and-boxes", "nuchal", pointed)
    planes = [folder / "images" / row["file"] for row in read_rows(folder / "planes.csv")[::4]]
    others = [*planes, *other_planes(recorder.data, 15), samples]
    recorder.measure("nuchal-other-planes", "nuchal", others)


def record_pelvic_floor(recorder: Recorder) -> None:
    data, task = recorder.data, "pelvic-floor"
    stills = sorted((data / task / "images").iterdir())[::4]
    recorder.measure("pelvic-floor-stills", task, stills, "--no-clip", "--spacing", "0.9")
    others = [*sorted((data / "symphysis" / "images").iterdir())[::10], *other_planes(data, 20)]
    recorder.measure("pelvic-floor-other-planes", task, [*others, *stills[::8]], "--no-clip")
    turned = ("--orientation", "probe-top-pubis-right")
    recorder.measure("pelvic-floor-turned", task, stills[::8], "--no-clip", *turned)
    clips = [recorder.samples / task, data / "faults" / "valsalva-upright.mp4"]
    recorder.measure("pelvic-floor-clips", task, clips, "--spacing", "0.5")


def record_uterus(recorder: Recorder) -> None:
    study = recorder.samples / "uterus" / "simulated-uterus"
    picture = recorder.data / "uterus" / "sagittal_t2_myoma.png"
    width, height = Image.open(picture).size
    middle = np.array([[0.3, 0.3], [0.7, 0.7]]) * (width, height)
    hints: Hints = {
        study: {"x0": 78, "y0": 96, "x1": 158, "y1": 162, "slice": 10},
        picture: box_around(middle),
    }
    recorder.measure("uterus-boxes", "uterus", hints)


def record_dicom(recorder: Recorder) -> None:
    """Files of real scanners, and odd ones: how they are read, scaled, or refused."""
    scans = sorted((recorder.data / "dicom").glob("*.dcm"))
    for task in ("head", "sac", "nuchal"):
        recorder.measure(f"dicom-{task}", task, scans)
    # The assist outlines anything in a box, which shows the scale of a file that has no fetus.
    boxes: Hints = {}
    for path in scans:
        header = dcmread(path, stop_before_pixels=True)
        corners = np.array([[0.3, 0.3], [0.45, 0.5]]) * (header.Columns, header.Rows)
        boxes[path] = {"slice": 0, **box_around(corners)}
    recorder.measure("dicom-boxes", "sac", boxes)
    recorder.measure("dicom-odd-files", "head", sorted((recorder.data / "faults").glob("*.dcm")))


def write_dicom(picture: Path, spacing_mm: float, patient: str, path: Path) -> None:
    """A picture as an ultrasound image of the patient's one study."""
    pixels = np.asarray(Image.open(picture).convert("L"))
    region = Dataset()
    region.RegionSpatialFormat = region.RegionDataType = 1
    region.RegionFlags = region.RegionLocationMinX0 = region.RegionLocationMinY0 = 0
    region.RegionLocationMaxY1, region.RegionLocationMaxX1 = (side - 1 for side in pixels.shape)
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3
    region.PhysicalDeltaX = region.PhysicalDeltaY = spacing_mm / 10
    image = Dataset()
    image.set_pixel_data(pixels, "MONOCHROME2", 8)
    image.SOPClassUID, image.Modality = uid.UltrasoundImageStorage, "US"
    image.PatientID, image.StudyDate = patient, SCAN_DATE.replace("-", "")
    image.StudyInstanceUID = uid.generate_uid(entropy_srcs=[patient])
    image.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[patient, "series"])
    image.SOPInstanceUID = uid.generate_uid(entropy_srcs=[patient, picture.name])
    image.SequenceOfUltrasoundRegions = [region]
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save_as(path, enforce_file_format=True)


def paired_studies(recorder: Recorder) -> tuple[Hints, Hints]:
    """Heads and abdomens of like rank in size, each pair as one study, which gives a weight."""
    planes = recorder.data / "fetal-planes"

    def diameter_mm(row: Row, axis: str) -> float:
        one, other = ([float(row[f"{axis}_{end}_{name}"]) for name in "xy"] for end in "12")
        return math.dist(one, other) * float(row["spacing_mm"])

    head_rows = read_rows(planes / "head_landmarks.csv")
    head_rows.sort(key=lambda row: diameter_mm(row, "ofd"))
    abdomen_rows = read_rows(planes / "abdomen_landmarks.csv")
    abdomen_rows.sort(key=lambda row: diameter_mm(row, "tad"))
    boxes = abdomen_hints(recorder.data)
    heads: Hints = {}
    abdomens: Hints = {}
    for index, pair in enumerate(zip(head_rows[::2], abdomen_rows[::2], strict=False)):
        patient = f"pair{index:02}"
        for row, part, hints in zip(pair, ("head", "abdomen"), (heads, abdomens), strict=True):
            picture = planes / "images" / row["file"]
            path = recorder.out / "inputs" / "studies" / f"{patient}-{part}.dcm"
            write_dicom(picture, float(row["spacing_mm"]), patient, path)
            hints[path] = boxes.get(picture, {}) | dates_for(index)
    return heads, abdomens


def record_report(recorder: Recorder) -> None:
    heads, abdomens = paired_studies(recorder)
    samples = recorder.samples
    nuchal: Hints = {path: {"crl_mm": 60} for path in sorted((samples / "nuchal").iterdir())}
    for chart in ("intergrowth", "hadlock"):
        name = f"report-{chart}-cases"
        recorder.run(
            name,
            recorder.measure_arguments(name, "head", heads, "--chart", chart),
            recorder.measure_arguments(name, "abdomen", abdomens, "--chart", chart),
            recorder.measure_arguments(name, "sac", [samples / "sac"]),
            recorder.measure_arguments(name, "nuchal", nuchal),
        )
        recorder.run(f"report-{chart}", ["report", recorder.out / name, "--export", "csv"])


GROUPS = {
    "head": record_head,
    "abdomen": record_abdomen,
    "sac": record_sac,
    "nuchal": record_nuchal,
    "pelvic-floor": record_pelvic_floor,
    "uterus": record_uterus,
    "dicom": record_dicom,
    "report": record_report,
}


def record(arguments: argparse.Namespace) -> int:
    recorder = Recorder(arguments.data.resolve(), arguments.out.resolve())
    where = [sys.executable, "-c", "import obgyn; print('Measuring with', obgyn.__path__[0])"]
    subprocess.run(where, check=True)
    for group in arguments.only or GROUPS:
        GROUPS[group](recorder)
    return 0


# Comparing


class Run:
    """One run's folder, read without the paths of the machine that made it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.about = json.loads((folder / ABOUT).read_text())

    def portable(self, text: str) -> str:
        return text.replace(self.about["out"], "OUT").replace(self.about["data"], "DATA")

    def rows(self) -> dict[Key, Row]:
        """Rows of one name in one place are numbered, so that none hides another."""
        found: dict[Key, Row] = {}
        for place, row in self._placed_rows():
            name = row.get("name") or "(no result)"
            key, count = (place, name), 1
            while key in found:
                count += 1
                key = (f"{place} #{count}", name)
            found[key] = {column: self.portable(cell) for column, cell in row.items()}
        return found

    def _placed_rows(self) -> Iterator[tuple[str, Row]]:
        for path in self.folder.glob("measurements.csv"):
            for row in read_rows(path):
                yield f"{Path(row['file']).name} {row['task']}", row
        for path in sorted(self.folder.glob("*.frames.csv")):
            for row in read_rows(path):
                for name, value in row.items():
                    yield f"{path.name} frame {row['frame']}", {"name": name, "value": value}
        for path in sorted(self.folder.glob("examination-*.csv")):
            # An examination's ID isn't promised to last, so it goes by the scans that it names.
            scans = set(re.findall(r"[\w-]+\.dcm", path.read_text(encoding="utf-8")))
            examination = "+".join(sorted(scans)) or path.name
            for row in read_rows(path):
                yield f"{examination} fetus {row['fetus']}", row

    def cases(self) -> dict[str, dict]:
        paths = sorted(self.folder.glob("*.case.json"))
        return {path.name: json.loads(path.read_text(encoding="utf-8")) for path in paths}


@dataclass(frozen=True)
class Difference:
    kind: str
    """Such as "value changed". Differences are printed by kind and name."""
    name: str
    place: str
    detail: str


def same_cell(column: str, before: str, after: str) -> bool:
    if before == after or column != "value":
        return before == after
    try:
        return math.isclose(float(before), float(after), abs_tol=VALUE_TOLERANCE)
    except ValueError:
        return False


def row_text(row: Row) -> str:
    return " | ".join(row[column] for column in COMPARED_COLUMNS[:5] if row.get(column))


def row_differences(before: dict[Key, Row], after: dict[Key, Row]) -> Iterator[Difference]:
    for key in sorted(before.keys() | after.keys()):
        place, name = key
        if key not in after:
            yield Difference("row lost", name, place, row_text(before[key]))
        elif key not in before:
            yield Difference("row added", name, place, row_text(after[key]))
        else:
            for column in COMPARED_COLUMNS:
                old, new = before[key].get(column, ""), after[key].get(column, "")
                if not same_cell(column, old, new):
                    has_grown = column == "note" and old in new
                    kind = "note extended" if has_grown else f"{column} changed"
                    yield Difference(kind, name, place, f"{old!r} -> {new!r}")


def shapes_of(case: dict) -> dict[Key, dict]:
    shapes = {}
    for frame, drawing in case.get("shapes", {}).items():
        for name, shape in drawing.items():
            shapes[f"frame {frame}", name] = shape
    return shapes


def case_differences(file: str, before: dict, after: dict) -> Iterator[Difference]:
    for name in ("doubts", "checks"):
        old = (before.get("proposal") or {}).get(name)
        new = (after.get("proposal") or {}).get(name)
        if old != new:
            yield Difference(f"{name} changed", before["task"], file, f"{old} -> {new}")
    old_shapes, new_shapes = shapes_of(before), shapes_of(after)
    for key in sorted(old_shapes.keys() | new_shapes.keys()):
        frame, name = key
        if key not in new_shapes:
            yield Difference("shape lost", name, file, frame)
        elif key not in old_shapes:
            yield Difference("shape added", name, file, frame)
        elif change := shape_change(old_shapes[key], new_shapes[key]):
            yield Difference("shape changed", name, file, f"{frame}: {change}")


def shape_change(before: dict, after: dict) -> str:
    old, new = np.array(before["points"]), np.array(after["points"])
    if before["kind"] != after["kind"] or old.shape != new.shape:
        return f"{before['kind']} of {len(old)} points -> {after['kind']} of {len(new)}"
    moved_px = np.abs(new - old).max()
    return f"moved by up to {moved_px:.2f} px" if moved_px > SHAPE_TOLERANCE_PX else ""


def run_differences(before: Run, after: Run) -> Iterator[Difference]:
    old_exit, new_exit = before.about.get("exit"), after.about.get("exit")
    if old_exit != new_exit:
        yield Difference("exit status changed", "run", "log.txt", f"{old_exit} -> {new_exit}")
    yield from row_differences(before.rows(), after.rows())
    old_cases, new_cases = before.cases(), after.cases()
    for file in sorted(old_cases.keys() | new_cases.keys()):
        if file not in new_cases:
            yield Difference("case lost", old_cases[file]["task"], file, "")
        elif file not in old_cases:
            yield Difference("case added", new_cases[file]["task"], file, "")
        else:
            yield from case_differences(file, old_cases[file], new_cases[file])


def run_names(folder: Path) -> set[str]:
    return {path.parent.name for path in folder.glob(f"*/{ABOUT}")}


def compare(arguments: argparse.Namespace) -> int:
    old_names, new_names = run_names(arguments.before), run_names(arguments.after)
    if not old_names & new_names:
        raise SystemExit("The two folders have no run in common. Record both first.")
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    print("| Run | Rows | Cases | Differences | CPU before, s | CPU after, s |")
    print("|---|---|---|---|---|---|")
    for name in sorted(old_names & new_names):
        before, after = Run(arguments.before / name), Run(arguments.after / name)
        differences = list(run_differences(before, after))
        for each in differences:
            found[each.kind, each.name].append(f"{name}, {each.place}: {each.detail}")
        counts = (len(before.rows()), len(before.cases()), len(differences))
        cells = (name, *counts, before.about.get("cpu_s"), after.about.get("cpu_s"))
        print("| " + " | ".join(map(str, cells)) + " |")
    if old_names != new_names:
        print(f"\nIn one record only: {', '.join(sorted(old_names ^ new_names))}")
    for (kind, name), lines in sorted(found.items()):
        print(f"\n{kind}: {name} ({len(lines)})")
        for line in lines[: arguments.examples or None]:
            print(f"  {line}")
    if not found:
        print("\nNothing differs.")
    return 1 if found else 0


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    modes = parser.add_subparsers(required=True)
    recording = modes.add_parser("record", help="measure the data sets and the samples")
    recording.add_argument("data", type=Path, help="folder of the public data sets")
    recording.add_argument("--out", type=Path, required=True)
    recording.add_argument("--only", nargs="+", choices=GROUPS, help="default: all")
    recording.set_defaults(mode=record)
    comparing = modes.add_parser("compare", help="print what was added, lost or changed")
    comparing.add_argument("before", type=Path)
    comparing.add_argument("after", type=Path)
    comparing.add_argument("--examples", type=int, default=3, help="of each kind; 0 prints all")
    comparing.set_defaults(mode=compare)
    arguments = parser.parse_args()
    return arguments.mode(arguments)


if __name__ == "__main__":
    sys.exit(main())
