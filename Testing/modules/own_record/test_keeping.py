"""Slicer's own record keeps work, and brings it back."""

import shutil
from contextlib import closing

import pytest
import slicer

from obgyn.errors import ObGynError
from obgyn.record.record import Record, own_record_path
from obgyn.scans.folders import open_scan
from own_work import (
    LAST_PERIOD,
    approved,
    as_released,
    black_clip,
    draw,
    examination,
    export_case,
    next_day,
    other_computer,
    recorded,
)


def test_an_edit_is_in_the_record_at_once_under_its_readers_name(panel, scan):
    path = scan()
    panel.logic.open(path)
    draw(panel, "femur", 50)
    assert recorded(path).shapes == panel.logic.case.shapes
    assert recorded(path).reader == "Ada"
    panel.press("undo")
    assert recorded(path).is_blank


def test_a_clips_settled_edit_is_in_the_record_after_closing(open_panel):
    panel = open_panel("PelvicFloorVideo")
    panel.press("sample")
    panel.press("measure")
    panel.drag("bladder", 0, (6, 6))
    case = panel.logic.case
    panel.desktop.quit()
    with closing(Record(own_record_path())) as record:
        (kept,) = record.cases_on(case.source)
    assert kept.lineage == case.lineage
    assert kept.shapes == case.shapes


def test_a_renamed_scan_brings_back_every_tasks_work_and_no_other_scan_does(panel, scan, tmp_path):
    path = scan()
    approved(panel, path)
    draw(panel, "crl", 30)
    next_day()
    panel.logic.open(path.rename(tmp_path / "renamed.dcm"))
    assert panel.number("CRL") == 30
    panel.choose("task", "femur")
    assert panel.text("state") == "Approved."
    assert recorded(tmp_path / "renamed.dcm").source.file == str(tmp_path / "renamed.dcm")
    panel.logic.open(scan().rename(path))
    assert panel.results() == {}


def test_a_scan_from_the_dicom_module_brings_its_work_back(panel, scan):
    path = scan()
    case = approved(panel, path)
    next_day()
    volume = slicer.util.addVolumeFromArray(open_scan(path).frames.first[None])
    volume.SetAttribute("DICOM.instanceUIDs", case.source.instance_uid)
    panel.desktop.dicom_files[case.source.instance_uid] = str(path)
    panel.logic.select(volume)
    panel.choose("task", "femur")
    assert panel.logic.case == case


def test_a_scan_that_is_loaded_twice_has_one_case(panel, scan):
    path = scan()
    approved(panel, path)
    first = panel.logic.volume
    panel.logic.open(path)
    draw(panel, "femur", 40)
    panel.logic.select(first)
    assert panel.number("FL") == 40


def test_an_older_case_file_or_scene_replaces_nothing(panel, scan, tmp_path, reopen_scene):
    path = scan()
    approved(panel, path)
    file = export_case(panel, tmp_path / "out")
    reopen_scene(meanwhile=lambda: approved(panel, path, mm=60) and next_day())
    assert panel.number("FL") == 60
    assert "newer revision" in panel.text("message")
    next_day()
    panel.logic.open(file)
    assert panel.number("FL") == 60
    assert "newer revision" in panel.text("message")
    draw(panel, "femur", 61)
    assert panel.text("message") == ""


def test_an_edit_that_an_approval_displaces_can_be_had_back(panel, scan, tmp_path, monkeypatch):
    path = scan()
    approved(panel, path)
    file = export_case(panel, tmp_path / "out")
    other_computer(monkeypatch, tmp_path / "other")
    panel.logic.open(path)
    draw(panel, "femur", 40)
    panel.logic.open(file)
    assert panel.number("FL") == 56
    assert "Undo brings back" in panel.text("message")
    panel.press("undo")
    assert panel.number("FL") == 40
    assert recorded(path).shapes == panel.logic.case.shapes


def test_a_moved_case_finds_its_scan_and_its_examination(panel, scan, tmp_path, monkeypatch):
    panel.logic.open(scan())
    panel.logic.set_examination(lmp=LAST_PERIOD, transvaginal=False)
    draw(panel, "femur", 56)
    panel.press("approve")
    file = export_case(panel, tmp_path / "out")
    (tmp_path / "moved").mkdir()
    for name in ("scans", "out"):
        shutil.move(tmp_path / name, tmp_path / "moved")
    other_computer(monkeypatch, tmp_path / "other")
    panel.logic.open(tmp_path / "moved" / "out" / file.name)
    assert panel.text("state") == "Approved."
    assert panel["transvaginal"].currentData() == "no"


def test_an_sr_finds_its_scans_through_the_record(panel, scan, tmp_path):
    approved(panel, scan())
    panel.press("addToDatabase")
    (report,) = panel.desktop.dicom_files.values()
    next_day()
    panel.logic.open(report)
    assert panel.number("FL") == 56


def test_a_case_known_by_a_black_frame_is_used_once_confirmed(panel, tmp_path, monkeypatch):
    clip = black_clip(tmp_path / "a.avi", 90)
    case = approved(panel, clip)
    as_released(case).save(tmp_path / "a.femur.case.json")
    other_computer(monkeypatch, tmp_path / "other")
    panel.logic.open(clip)
    panel.desktop.agrees = False
    with pytest.raises(ObGynError, match="isn't used"):
        panel.logic.open(tmp_path / "a.femur.case.json")
    assert panel.logic.case.is_blank
    panel.desktop.agrees = True
    for _ in range(2):
        panel.logic.open(tmp_path / "a.femur.case.json")
    assert len(panel.desktop.questions) == 2
    assert panel.text("state") == "Approved."
    panel.logic.open(black_clip(tmp_path / "b.avi", 150))
    assert panel.logic.case.is_blank


@pytest.mark.parametrize("has_files", [True, False])
def test_a_released_scenes_clips_that_start_black_are_two_examinations(
    panel, tmp_path, monkeypatch, reopen_scene, has_files
):
    from obgyn_slicer.scene import store

    for name, grey, mm in (("a", 90, 30), ("b", 150, 60)):
        panel.logic.open(black_clip(tmp_path / f"{name}.avi", grey))
        panel.logic.set_scale(0.5)
        draw(panel, "femur", mm)
        panel.press("approve")
    for stored in store.all_stored():
        stored.node.SetParameter("case", as_released(stored.read()).to_json())
        stored.node.UnsetParameter("rivals")
    if not has_files:
        for clip in tmp_path.glob("*.avi"):
            clip.unlink()
    reopen_scene(meanwhile=lambda: other_computer(monkeypatch, tmp_path / "other"))
    assert examination(panel)["FL"] == "60.0 mm"
    assert panel.logic.case.approval
    if has_files:
        assert recorded(tmp_path / "a.avi").state == "approved"
