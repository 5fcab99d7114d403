"""Two ways to live through a story: in Slicer, and on the command line."""

import csv
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydicom.uid import generate_uid

from helpers import obgyn, write_dicom
from obgyn.geometry.shapes import Ellipse, Ruler
from obgyn.scans.read import read_scan
from obgyn.tasks.registry import TASKS

READER = "A. Reader"
MM_PER_PX = 0.5
SIDE_PX = 240
MIDDLE = SIDE_PX / 2
TYPED = {
    "heart_rate": "heart_rate",
    "deepest_pocket_mm": "deepest_pocket",
    "cervix_mm": "cervix",
    "yolk_sac_mm": "yolk_sac",
}
"""Each quantity's name, by its column in a hints file."""
CHOSEN = ("embryo_days", "heartbeat", "transvaginal", "presentation", "placenta", "chorionicity")
"""The panel has a list for each of these."""


class Drawn(NamedTuple):
    task: str
    part: str
    is_circle: bool = False


DRAWN = {
    "HC": Drawn("head", "head", is_circle=True),
    "AC": Drawn("abdomen", "abdomen", is_circle=True),
    "FL": Drawn("femur", "FL"),
    "CRL": Drawn("crl", "CRL"),
    "NT": Drawn("nuchal", "NT"),
}
HEAD_AXES = 0.78
"""The usual ratio of BPD to OFD."""


def shape_of(image):
    length_px = image.mm / MM_PER_PX
    if not DRAWN[image.size].is_circle:
        return Ruler(((MIDDLE - length_px / 2, MIDDLE), (MIDDLE + length_px / 2, MIDDLE)))
    ratio = HEAD_AXES if image.size == "HC" else 1
    long_px = length_px / Ellipse.from_axes((0, 0), 1, ratio, 0).circumference((1, 1))
    return Ellipse.from_axes((MIDDLE, MIDDLE), long_px, ratio * long_px, 0)


def write_scans(story, folder):
    """For each visit, a plain DICOM image for each of its sizes."""
    scans = []
    greys = iter(range(40, 255))
    for visit in story.visits:
        header = {
            "SpecificCharacterSet": "ISO_IR 192",
            "PatientName": story.patient,
            "PatientID": "P-17",
            "PatientBirthDate": "19940312",
            "StudyDate": visit.day.replace("-", ""),
            "StudyInstanceUID": generate_uid(entropy_srcs=[story.name, visit.day]),
        }
        paths = []
        for number, image in enumerate(visit.images):
            frame = np.full((SIDE_PX, SIDE_PX), next(greys), np.uint8)
            path = folder / f"{visit.day}-{number}-{image.size}.dcm"
            paths.append(write_dicom(path, frame, mm=(MM_PER_PX, MM_PER_PX), **header))
        scans.append(paths)
    return scans


class CommandLine:
    """A reader's approved outlines arrive as case files. All else is said in a hints file."""

    def __init__(self, folder):
        self.cases = folder / "cases"
        self.hints = folder / "hints.csv"
        self.out = folder / "reports"

    def attend(self, visit, scans, formats):
        for image, path in zip(visit.images, scans, strict=True):
            drawn = DRAWN[image.size]
            case = TASKS[drawn.task].new_case(read_scan(path))
            case = replace(case, fetus=image.fetus, reader=READER)
            case = case.with_shape(0, drawn.part, shape_of(image)).reviewed("approved")
            case.save(self.cases / f"{path.stem}.{drawn.task}.case.json")
        self._write_hints(visit, scans)
        options = "--hints", self.hints, "--export", ",".join(formats)
        assert obgyn("report", self.cases, "--out", self.out, *options) == 0

    def _write_hints(self, visit, scans):
        """Only this visit's rows: nothing that was said at an earlier one is said again."""
        rows = {}
        for image, path in zip(visit.images, scans, strict=True):
            own = visit.of_fetus.get(image.fetus, {})
            rows.setdefault(image.fetus, {"file": path.name, "fetus": image.fetus} | own)
        rows["A"] |= visit.entries
        if visit.letter:
            day, sizes = visit.letter
            typed = {f"typed_{name}": mm for name, mm in sizes.items()}
            rows["letter"] = {"file": scans[0].name, "visit_date": day} | typed
        columns = {}
        for row in rows.values():
            columns |= row
        with self.hints.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(columns))
            writer.writeheader()
            for row in rows.values():
                writer.writerow({name: _in_words(value) for name, value in row.items()})


def _in_words(value):
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value


class Module:
    """The panel's own controls. Slicer starts anew for each visit, and opens no earlier one."""

    def __init__(self, desktop, open_panel, folder):
        self.out = folder / "exported"
        self.panel = None
        self._desktop = desktop
        self._open_panel = open_panel

    def attend(self, visit, scans, formats):
        self._desktop.restart()
        self.panel = self._open_panel("GestationalBiometry")
        self.panel.type("reader", READER)
        scan_of_fetus = {}
        for image, path in zip(visit.images, scans, strict=True):
            self._measure(image, path)
            scan_of_fetus[image.fetus] = path
        for fetus, own in reversed(visit.of_fetus.items()):
            if self.panel.logic.case.fetus != fetus:
                self._open(scan_of_fetus[fetus])
            self._enter(own)
        self._enter(visit.entries)
        if visit.letter:
            self._type_letter(*visit.letter)
        for name in formats:
            self.panel[name].setChecked(True)
        self._desktop.chosen_path = self.out
        self.panel.press("sign")
        assert self.panel.text("message") == ""

    def _open(self, path):
        self._desktop.chosen_path = path
        self.panel.press("open")

    def _measure(self, image, path):
        drawn = DRAWN[image.size]
        has_own_module = TASKS[drawn.task].has_own_module
        if has_own_module:
            self.panel = self._open_panel("NuchalTranslucency")
        self._open(path)
        if not has_own_module:
            self.panel.choose("task", drawn.task)
        self.panel.choose("fetus", image.fetus)
        self.panel.logic.set_shape(drawn.part, shape_of(image))

    def _enter(self, entries):
        for name, value in entries.items():
            if name in CHOSEN:
                self.panel.choose(name, _in_words(value))
            elif name == "conclusion":
                self.panel.type(name, value, enter=False)
            else:
                self.panel.type(TYPED.get(name, name), str(value))

    def _type_letter(self, day, sizes):
        self.panel.type("typedDay", day)
        for name, mm in sizes.items():
            self.panel.choose("typedQuantity", name)
            self.panel.type("typedValue", str(mm))
