"""A folder that already holds a clip's case is brought up to date without parsing it."""

import _pyio
import io
import os

import numpy as np
import pytest

from helpers import row, write_dicom
from obgyn.batch.exporting import plan_export
from obgyn.batch.refreshing import refresh_without_examination
from obgyn.batch.table import Table
from obgyn.cases.stored import StoredCase
from obgyn.geometry.shapes import Outline
from obgyn.record.folder import FolderRecord
from obgyn.scans.folders import open_scan
from obgyn.study.approving import approve
from obgyn.tasks.registry import TASKS

FORMATS = ["case", "csv"]


@pytest.fixture
def scan(tmp_path):
    frames = np.random.default_rng(0).integers(0, 255, (3, 120, 160), np.uint8)
    return open_scan(write_dicom(tmp_path / "clip.dcm", *frames, mm=(0.5, 0.5)))


def with_bladder(case, side_px):
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * side_px + 20
    return case.with_shape(0, "bladder", Outline.of(corners)).edited()


def export(out, case, scan):
    plan_export(out, case, None, FORMATS).run(lambda case: scan)


def test_an_export_over_an_earlier_revision_parses_no_case(scan, tmp_path, monkeypatch):
    out = tmp_path / "out"
    first = approve(with_bladder(TASKS["pelvic-floor"].new_case(scan), 30), "Ann")
    export(out, first, scan)
    later = with_bladder(first, 60)
    with monkeypatch.context() as patch:
        patch.setattr(StoredCase, "read", lambda path: pytest.fail(f"{path.name} was parsed"))
        export(out, later, scan)
    (file,) = out.glob("*.case.json")
    assert TASKS["pelvic-floor"].load(file).shapes == later.shapes
    assert len(list(out.glob("obgyn-earlier/*.case.json"))) == 1


def test_a_case_file_has_the_same_bytes_on_windows(scan, tmp_path, monkeypatch):
    case = with_bladder(TASKS["pelvic-floor"].new_case(scan), 30)
    with monkeypatch.context() as windows:
        windows.setattr(io, "open", _pyio.open)  # Unlike the built-in one, it asks `os`.
        windows.setattr(os, "linesep", "\r\n")
        case.save(tmp_path / "a.case.json")
    assert case.is_saved_in(tmp_path / "a.case.json")


def test_a_readers_later_work_reaches_the_rows_of_a_clip(scan, tmp_path):
    out = tmp_path / "out"
    first = with_bladder(TASKS["pelvic-floor"].new_case(scan), 30)
    export(out, first, scan)
    area = float(row(out, "bladder_area")["value"])
    FolderRecord(out).keep(approve(with_bladder(first, 60), "Ann"))
    table = Table(out)
    assert refresh_without_examination(FolderRecord(out), table) == []
    table.write()
    assert row(out, "bladder_area")["status"] == "approved"
    assert float(row(out, "bladder_area")["value"]) == pytest.approx(4 * area, rel=0.01)
