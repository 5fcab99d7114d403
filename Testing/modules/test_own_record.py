"""Slicer's own record, through the panels."""

import shutil
import sqlite3
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
import slicer
from PyQt5 import QtWidgets

from helpers import table, write_dicom, write_picture, write_video
from obgyn.cases.lineage import Lineage
from obgyn.errors import ObGynError
from obgyn.record.folder import FolderRecord
from obgyn.record.record import Record, own_record_path
from obgyn.scans.folders import open_scan
from obgyn.study.approving import approve

BIOMETRY = "GestationalBiometry"
LAST_PERIOD = "2025-11-03"


@pytest.fixture
def panel(open_panel):
    panel = open_panel(BIOMETRY)
    panel.logic.set_reader("Ada")
    return panel


@pytest.fixture
def scan(tmp_path):
    """Writes a new, plain DICOM image at 0.5 mm/px."""
    greys = iter(range(40, 200))

    def scan(patient="P1", study="1.2", day="20260601"):
        frame = np.full((400, 500), next(greys), np.uint8)
        path = tmp_path / "scans" / f"{frame[0, 0]}.dcm"
        header = {"PatientID": patient, "StudyInstanceUID": study, "StudyDate": day}
        return write_dicom(path, frame, mm=(0.5, 0.5), **header)

    return scan


@pytest.fixture
def picture(tmp_path):
    return write_picture(tmp_path / "a.png", np.full((300, 400), 70, np.uint8))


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


# Keeping, and bringing back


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


# Disputes


@pytest.fixture
def disputed(panel, scan, tmp_path, monkeypatch):
    path = scan()
    approved(panel, path)
    file = export_case(panel, tmp_path / "out")
    other_computer(monkeypatch, tmp_path / "other")
    panel.logic.set_reader("Bea")
    approved(panel, path, mm=60)
    panel.logic.open(file)
    return path


def test_a_dispute_has_no_shapes_and_no_value_even_in_a_saved_scene(panel, disputed, reopen_scene):
    reopen_scene()
    assert "disagree" in panel.text("state")
    assert "Ada approved 56.0 mm; Bea approved 60.0 mm" in panel.text("alerts")
    assert panel.logic.values()["FL"] is None
    assert panel.logic.session.workspace.markups.nodes == {}
    assert not panel["approve"].isEnabled()
    with pytest.raises(ObGynError, match="Choose"):
        draw(panel, "femur", 30)
    panel.choose("task", "crl")
    with pytest.raises(ObGynError, match="Choose"):
        panel.logic.set_fetus("B")


def test_choosing_ends_a_dispute_for_good(panel, disputed, tmp_path):
    panel["rival"].setCurrentIndex(1)
    panel.press("choose")
    assert not panel["choose"].isVisible()
    next_day()
    panel.logic.open(next((tmp_path / "out").glob("*.case.json")))
    assert panel.number("FL") == 60
    assert panel.text("state") == "Approved."
    assert panel.logic.case.reader == "Bea"


def test_a_reader_is_chosen_by_name(panel, disputed):
    panel.logic.choose("ada")
    assert panel.number("FL") == 56


@pytest.mark.parametrize("name", ["NuchalTranslucency", "PelvicFloorVideo", "UterusKeypoints"])
def test_every_module_shows_a_dispute_and_ends_it(open_panel, name):
    panel = open_panel(name)
    slicer.selfTests[name]()
    case = panel.logic.case
    rejected = replace(case.reviewed("rejected"), reader="Bea", lineage=Lineage().next())
    with closing(Record(own_record_path())) as record:
        record.keep(case)
        record.keep(rejected)
    next_day()
    panel.desktop.agrees = False
    panel.logic.open_sample()
    assert "Bea rejected" in panel.text("alerts")
    kinds = (QtWidgets.QPushButton, QtWidgets.QToolButton, QtWidgets.QAction)
    for button in panel.frame.findChildren(kinds):
        is_left_alone = button.objectName() in ("", "choose", "sample", "cystocele", "more")
        if button.isVisible() and button.isEnabled() and not is_left_alone:
            panel.press(button.objectName())
            panel.logic.cancel()
    assert len(panel.logic.case.rivals) == 2
    panel.logic.choose(case.reader)
    assert panel.text("state") == "Approved."
    assert panel.logic.case.source.all_frames == case.source.all_frames


# Examinations


def test_leaving_an_empty_date_field_enters_nothing(panel, scan):
    panel.logic.open(scan())
    panel["lmp"].editingFinished.emit()
    assert not panel.logic.examination().entered.is_revised


def test_yesterdays_images_and_dates_count_and_are_exported(panel, scan, tmp_path):
    panel.logic.open(scan())
    panel.logic.set_examination(lmp=LAST_PERIOD)
    draw(panel, "femur", 56)
    panel.press("approve")
    next_day()
    approved(panel, scan(), mm=58)
    assert examination(panel)["FL"] == "57.0 mm"
    assert panel["lmp"].text() == LAST_PERIOD
    panel.logic.export(tmp_path / "out", ["csv", "sr"])
    assert len({row["file"] for row in table(tmp_path / "out")}) == 2


def test_an_earlier_visit_is_shown_and_can_be_unlinked(panel, scan):
    approved(panel, scan(study="1.1", day="20260112"), "crl", 30)
    next_day()
    later = scan()
    approved(panel, later)
    assert panel.text("visits") == "2026-01-12: CRL 30.0 mm"
    assert examination(panel)["Gestational age"] == "29w 6d"
    panel.press("link")
    next_day()
    panel.logic.open(later)
    panel.choose("task", "femur")
    assert "unlinked" in panel.text("visits")
    assert "Gestational age" not in examination(panel)
    (visit,) = panel.logic.linked_visits()
    panel.logic.set_link(visit, True)
    assert examination(panel)["Gestational age"] == "29w 6d"
    assert panel.text("state") == "Approved."


def test_a_placeholder_links_no_visit(panel, scan):
    approved(panel, scan("Anonymous", "1.1", "20260112"), "crl", 30)
    approved(panel, scan("Anonymous"))
    assert panel.logic.linked_visits() == []
    assert "Gestational age" not in examination(panel)


def test_a_scene_carries_the_earlier_visit(panel, scan, tmp_path, monkeypatch, reopen_scene):
    approved(panel, scan(study="1.1", day="20260112"), "crl", 30)
    next_day()
    approved(panel, scan())
    before = examination(panel)
    reopen_scene(meanwhile=lambda: other_computer(monkeypatch, tmp_path / "other"))
    assert examination(panel) == before
    assert panel.text("state") == "Approved."
    assert "2026-01-12" in panel.text("visits")


def test_on_a_worklists_volume_only_its_reader_counts(panel, scan, tmp_path):
    from obgyn_slicer.scene import loading
    from obgyn_slicer.session import Assignment

    path = scan()
    approved(panel, path)
    panel.logic.set_examination(lmp=LAST_PERIOD)
    session = panel.logic.session
    kept = []
    session.case_kept.connect(kept.append)
    volume = loading.load(loading.Decoded.of(open_scan(path)), session.task)
    session.assignment = Assignment("Bea", session.task, False, volume, FolderRecord(tmp_path))
    panel.logic.select(volume)
    assert panel.logic.case.is_blank
    assert panel["lmp"].text() == ""
    draw(panel, "crl", 30)
    assert "FL" not in examination(panel)
    assert [case.reader for case in kept] == ["Bea"]
    panel.logic.set_fetus("B")
    assert recorded(path).state == "approved"


# Approvals


def test_a_lapsed_approval_is_shown_isnt_sent_and_can_be_renewed(panel, scan):
    first = scan()
    approved(panel, first)
    next_day()
    approved(panel, scan(), mm=58)
    assert not panel["approveAgain"].isVisible()
    panel.logic.set_examination(lmp=LAST_PERIOD)
    assert panel.text("state").startswith("Not approved")
    assert panel.text("approveAgain") == "Approve again (2)"
    panel.logic.sharing.set_destination("dicom://PACS@127.0.0.1:1")
    with pytest.raises(ObGynError, match="Only approved"):
        panel.logic.sharing.send()
    panel.press("approve")
    with pytest.raises(ObGynError, match="Only approved"):
        panel.logic.sharing.send()
    panel.logic.set_reader("Bea")
    panel.press("approveAgain")
    assert panel.text("approveAgain") == ""
    assert recorded(first).reader == "Bea"


def test_nothing_is_sent_that_has_changed_meanwhile(panel, scan, pacs):
    case = approved(panel, scan())
    panel.logic.sharing.set_destination(pacs.dimse)
    with closing(Record(own_record_path())) as record:
        record.keep(approve(case.edited(), "Bea"))
    panel.press("send")
    assert "newer revision" in panel.text("message")
    panel.logic.sharing.send(wait=False)
    panel.logic.draw("FL", [(100, 100), (180, 100)])
    panel.idle()
    assert "Nothing was sent" in panel.text("message")
    assert pacs.files() == []


def test_an_image_has_one_fetus_through_undo_and_redo(panel, scan):
    path = scan()
    approved(panel, path)
    next_day()
    approved(panel, path, "crl", 30)
    panel.choose("fetus", "B")
    assert recorded(path).state == "corrected"
    assert recorded(path).fetus == "B"
    assert panel.logic.case.state == "corrected"
    panel.press("undo")
    assert recorded(path).fetus == "A"
    panel.press("redo")
    panel.choose("task", "femur")
    assert panel.logic.case.fetus == "B"
    assert not panel["undo"].isEnabled()


def test_a_scan_has_one_scale(panel, picture):
    panel.logic.open(picture)
    panel.logic.set_scale(0.5)
    next_day()
    approved(panel, picture)
    assert panel.number("FL") == 56
    next_day()
    approved(panel, picture, "crl", 30)
    panel.logic.set_scale(0.25)
    assert recorded(picture).state == "corrected"
    assert examination(panel)["FL"] == "28.0 mm"
    panel.press("undo")
    assert examination(panel)["FL"] == "56.0 mm"
    panel.press("redo")
    panel.choose("task", "head")
    assert panel.logic.case.calibration.mm_per_px == (0.25, 0.25)


def test_a_scale_reaches_the_case_that_another_module_has_open(panel, picture):
    from NuchalTranslucency import NuchalTranslucencyLogic

    volume = panel.logic.open(picture)
    panel.logic.set_scale(0.5)
    with closing(NuchalTranslucencyLogic()) as nuchal:
        nuchal.select(volume)
        nuchal.draw("NT", [(100, 100), (100, 108)])
        nuchal.approve()
        panel.logic.set_scale(0.25)
        nuchal.undo()
        assert nuchal.values()["NT"] == 2
        assert nuchal.case.state == "corrected"


# Deleting


def test_a_patients_work_is_deleted_after_a_question_and_stays_so(panel, scan, reopen_scene):
    other = scan("P2", "1.3")
    earlier = scan(study="1.1", day="20260112")
    path = scan()
    for each in (other, earlier, path):
        approved(panel, each)
    panel.logic.set_examination(lmp=LAST_PERIOD)
    assert panel["recordPath"].text() == str(own_record_path())
    panel.desktop.agrees = False
    panel.press("deletePatient")
    assert recorded(path)
    panel.desktop.agrees = True
    panel.press("deletePatient")
    assert not panel["undo"].isEnabled()
    reopen_scene()
    assert panel.results() == {}
    assert panel["lmp"].text() == ""
    assert recorded(path) is None
    assert recorded(earlier) is None
    assert recorded(other)
    panel.press("deleteAll")
    reopen_scene()
    assert recorded(other) is None


# A record that doesn't work


@contextmanager
def damaged(path):
    path.write_bytes(b"This is no database. " * 100)
    yield "is damaged"
    assert path.read_bytes() == b"This is no database. " * 100
    path.unlink()


@contextmanager
def locked(path):
    with closing(Record(path)) as record:
        record.count()
    with closing(sqlite3.connect(path)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        yield "is locked"


@contextmanager
def unwritable(path):
    """Permissions wouldn't stop a test that runs as root."""
    path.mkdir()
    yield "is read-only, or can't be opened"
    path.rmdir()


def uses_of_the_record_by_the_window(monkeypatch):
    """A list that grows with each write, and each failed read, on the main thread."""
    uses = []

    def counting(method):
        def counted(keeper, *arguments):
            answer = method(keeper, *arguments)
            has_failed = method.__name__ == "_write" or keeper._read_problem
            if has_failed and threading.current_thread() is threading.main_thread():
                uses.append(method)
            return answer

        return counted

    for name in ("_ask", "_write"):
        method = getattr(sys.modules["obgyn_slicer.keeper"].Keeper, name)
        monkeypatch.setattr(f"obgyn_slicer.keeper.Keeper.{name}", counting(method))
    return uses


@pytest.mark.parametrize("fault", [damaged, locked, unwritable])
def test_work_goes_on_without_the_record_and_is_kept_later(panel, scan, fault, monkeypatch):
    path = scan()
    with fault(own_record_path()) as words:
        approved(panel, path)
        assert words in panel.text("message")
        uses = uses_of_the_record_by_the_window(monkeypatch)
        for mm in range(40, 50):
            draw(panel, "femur", mm)
            panel.logic.set_examination(ga_days=150 + mm)
        if fault is locked:  # Each use holds the window for 0.25 s, and there were 20 edits.
            assert len(uses) < 8
        next_day()
        panel.logic.open(path)
        panel.choose("task", "femur")
        assert panel.number("FL") == 49
    deadline = time.monotonic() + 20
    while panel.text("message"):
        assert time.monotonic() < deadline
        slicer.app.processEvents()
    assert recorded(path).shapes == panel.logic.case.shapes
    assert panel.text("ga_days") == "28+3"


def test_the_self_test_leaves_the_record_alone(panel):
    for _ in range(2):
        slicer.selfTests[BIOMETRY]()
    with closing(Record(own_record_path())) as record:
        assert record.count() == 0
