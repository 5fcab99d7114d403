"""A practice for the record's tests: readers who start Slicer, small scans, and their exports."""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np
import pydicom
import pytest
import slicer
from pydicom.uid import generate_uid

from clinic import everything, name_of, quantity
from helpers import table, write_dicom
from obgyn.tasks.head.phantom import head_phantom
from obgyn_slicer.keeper import own_keeper

MM_PER_PX = 0.5
STUDY_DAY = "20260601"
REPORTS = ["csv", "sr", "pdf"]
SIZE_OF = {"head": "HC", "abdomen": "AC", "femur": "FL", "crl": "CRL"}
SIZE_IN_SR = {
    "Head Circumference": "HC",
    "Abdominal Circumference": "AC",
    "Femur Length": "FL",
    "Crown Rump Length": "CRL",
}


class Slicer:
    """The application on one computer after another. Each has its own `OBGYN_HOME`."""

    def __init__(self, desktop, monkeypatch, homes):
        self.logic = None
        self._desktop = desktop
        self._monkeypatch = monkeypatch
        self._homes = homes

    def start(self, reader, computer=None):
        """Start anew, with an empty scene. Unless another is named, it is the reader's own."""
        self.quit()
        home = self._homes / (computer or reader)
        home.mkdir(parents=True, exist_ok=True)
        self._monkeypatch.setenv("OBGYN_HOME", str(home))
        self.logic = self._desktop.register("GestationalBiometry").GestationalBiometryLogic()
        self.logic.set_reader(reader)
        return self.logic

    def quit(self):
        if self.logic:
            self.logic.close()
        self.logic = None
        slicer.mrmlScene.Clear()
        slicer.app.processEvents()
        self._desktop.reset_user()
        # The record stays open until another is asked for.
        self._monkeypatch.setenv("OBGYN_HOME", str(self._homes / "nobody"))
        own_keeper()

    def save_scene(self, path):
        assert slicer.mrmlScene.WriteToMRB(str(path))

    def load_scene(self, path):
        assert slicer.mrmlScene.ReadFromMRB(str(path))
        slicer.app.processEvents()


@cache
def head_picture(number):
    """Small, and yet found by the model. Each number is another picture."""
    bpd_mm = 46 + number % 8
    return head_phantom(bpd_mm, bpd_mm + 14, 10, (MM_PER_PX, MM_PER_PX), (200, 160), seed=number)[0]


def write_scan(path, number, patient="P-1", day=STUDY_DAY, study=None, **attributes):
    """A DICOM image. A patient's images of one day are one study, unless `study` says otherwise."""
    return write_dicom(
        path,
        head_picture(number),
        mm=(MM_PER_PX, MM_PER_PX),
        PatientID=patient,
        StudyDate=day,
        StudyInstanceUID=generate_uid(entropy_srcs=[study or patient + day]),
        **attributes,
    )


def draw(logic, task, mm, mm_per_px=MM_PER_PX):
    """Draw by hand a circle or a ruler that measures so much at that scale."""
    logic.set_task(task)
    length_px = mm / mm_per_px
    if task in ("head", "abdomen"):
        radius = length_px / (2 * np.pi)
        logic.draw(task, [(100 - radius, 80), (100 + radius, 80), (100, 80 + radius)])
    else:
        logic.draw(SIZE_OF[task], [(20, 80), (20 + length_px, 80)])


def approve(logic, task, mm):
    draw(logic, task, mm)
    logic.approve()


def approve_in_worklist(slicer, reader, folder, mm):
    logic = slicer.start(reader)
    logic.review.open(folder)
    draw(logic, "head", mm)
    logic.review.approve()
    slicer.quit()


def assert_approved(found, mm, reader=None):
    assert found["status"] == "approved"
    assert float(found["value"]) == pytest.approx(mm, abs=0.002)
    if reader:
        assert found["reader"] == reader


def assert_shows_approved(logic, name, mm):
    assert logic.summary().status == "approved"
    assert logic.values()[name] == pytest.approx(mm, abs=0.002)


def dataset_items(folder):
    return json.loads((folder / "dataset.json").read_text())["items"]


def rows_named(folder, name):
    """The rows of a folder's measurements.csv that have this name."""
    return [row for row in table(folder) if row["name"] == name]


def examination_tables(folder):
    """The rows of each examination's table that has its plain name."""
    paths = sorted(folder.glob(f"examination-{'?' * 10}.csv"))
    return [table(folder, path.name) for path in paths]


def examination_rows(folder):
    """Those of the folder's one examination, by name."""
    (rows,) = examination_tables(folder)
    return {row["name"]: row for row in rows}


def case_files(folder):
    """What each case file holds, in a folder and below."""
    return [json.loads(path.read_bytes()) for path in sorted(folder.rglob("[!.]*.case.json"))]


def contents(folder, pattern="*"):
    """The bytes of each file, in a folder and below."""
    return [path.read_bytes() for path in folder.rglob(pattern) if path.is_file()]


@dataclass(frozen=True)
class StructuredReport:
    uid: str
    patient: str
    is_verified: bool
    verifiers: tuple
    sizes: tuple
    """Each size's name in the tables, and its millimetres."""
    numbers: tuple

    @classmethod
    def read(cls, path):
        dataset = pydicom.dcmread(path)
        items = [item for item in everything(dataset, kind="NUM") if item.MeasuredValueSequence]
        sizes = []
        for item in items:
            if name_of(item) in SIZE_IN_SR:
                sizes.append((SIZE_IN_SR[name_of(item)], quantity(item)[0]))
        observers = dataset.get("VerifyingObserverSequence", ())
        return cls(
            dataset.SOPInstanceUID,
            dataset.PatientID,
            dataset.VerificationFlag == "VERIFIED",
            tuple(str(observer.VerifyingObserverName).strip("^") for observer in observers),
            tuple(sizes),
            tuple(quantity(item)[0] for item in items),
        )


def structured_reports(folder):
    """Every SR in a folder and below."""
    return [StructuredReport.read(path) for path in sorted(folder.rglob("[!.]*.sr*.dcm"))]
