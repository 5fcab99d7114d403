"""A reader's work in a worklist is kept, resumed, and never mixed with another's."""

import json
import multiprocessing
import os
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from helpers import (
    obgyn,
    row,
    small_head,
    values,
    write_clips_that_start_alike,
    write_dicom,
    write_heads,
)
from obgyn.cases.facts import Facts
from obgyn.cases.stored import Listing
from obgyn.errors import DocumentError, ObGynError, ScanError
from obgyn.geometry.shapes import Ruler
from obgyn.record.folder import EARLIER_FOLDER, FolderRecord
from obgyn.record.record import Record
from obgyn.review import worklist as worklist_module
from obgyn.review.own_work import SavedBeside
from obgyn.review.worklist import Worklist
from obgyn.scans.read import read_scan
from obgyn.study.approving import approve
from obgyn.study.entered import Entered
from obgyn.tasks.loading import load_case
from obgyn.tasks.registry import TASKS

HEAD = TASKS["head"]
RELEASED = Path(__file__).parents[1] / "released"


def decide(worklist, index, state="approved", shift=0):
    entry = worklist.entries[index]
    prepared = worklist.prepare(entry)
    case = prepared.case
    if shift:
        x, y = case.shapes[0]["head"].points[0]
        case = HEAD.editor.drag(case, 0, "head", 0, (x + shift, y))
    worklist.save(case.reviewed(state) if state else case)
    return case


def statuses(worklist):
    return {entry.name: entry.status for entry in worklist.entries}


def shown(worklist, index=0):
    return worklist.prepare(worklist.entries[index]).case


def approve_in(worklist, index):
    """As the panel does, with the examination that the reader sees."""
    case = shown(worklist, index)
    examination = worklist.record.index.examination(case.examination_key, worklist.reader, [case])
    worklist.save(approve(case, worklist.reader, examination))
    return case


def enter(worklist, case, **values):
    key = case.examination_key
    entered = worklist.record.index.entries(key, worklist.reader)
    worklist.save_entries(key, entered.changed("A", **values))


def test_a_reader_resumes_with_counts_and_finishes(tmp_path):
    write_heads(tmp_path / "Größe", 4)
    worklist = Worklist(tmp_path / "Größe", HEAD, "A. Reader")
    decide(worklist, 0)
    edited = decide(worklist, 1, None, shift=6)
    worklist.skip(worklist.entries[2])
    worklist.prepare(worklist.entries[3])
    worklist.go_to(1)
    moved = (tmp_path / "Größe").rename(tmp_path / "mounted elsewhere")
    again = Worklist(moved, HEAD, " a.  reader")
    statuses = [entry.status for entry in again.entries]
    assert statuses == ["approved", "corrected", "skipped", "waiting"]
    assert again.position == 1
    assert again.following() == 3
    assert again.prepare(again.current).case.shapes == edited.shapes
    decide(again, 1)
    decide(again, 3, "rejected")
    last = Worklist(moved, HEAD, "A. Reader")
    assert last.finished
    assert last.following() is None
    assert +last.counts == {"approved": 2, "skipped": 1, "rejected": 1}
    decide(last, 2)
    assert Worklist(moved, HEAD, "A. Reader").counts["approved"] == 3


def test_a_batch_runs_output_is_listed_least_certain_first_and_follows_the_review(tmp_path):
    scans = write_heads(tmp_path / "scans", 2)
    out = tmp_path / "out"
    write_dicom(tmp_path / "scans" / "y-cut.dcm", small_head(3)[0][:, :290], mm=(0.3, 0.3))
    write_dicom(tmp_path / "scans" / "z-blank.dcm", np.zeros((200, 200), np.uint8))
    obgyn("measure", "head", tmp_path / "scans", "--out", out)
    worklist = Worklist(out, HEAD, "one")
    corrected = decide(worklist, 0, shift=9)
    worklist.sort(least_certain_first=True)
    assert [entry.name for entry in Worklist(out, HEAD, "one").entries][:2] == ["z-blank", "y-cut"]
    assert "No axial plane" in worklist.prepare(worklist.current).message
    obgyn("measure", "head", *scans, "--out", out)
    found = row(out, "HC", "scan0.dcm")
    assert found["status"] == "approved"
    assert found["reader"] == "one"
    assert float(found["value"]) == pytest.approx(values(HEAD, corrected)["HC"], abs=1e-3)


def test_two_readers_never_see_or_overwrite_each_other(tmp_path):
    write_heads(tmp_path, 1)
    first, second, twin = (
        Worklist(tmp_path, HEAD, name) for name in ("one/..", "one:..", "ONE/..")
    )
    stale = twin.prepare(twin.current)
    own = decide(first, 0, shift=8)
    assert second.prepare(second.current).case.shapes == own.proposal.shapes
    decide(second, 0, shift=-8)
    with pytest.raises(SavedBeside, match="Theirs stays"):
        twin.save(stale.case.reviewed("rejected"))
    assert first.prepare(first.current).case.shapes == own.shapes
    states = [load_case(path).state for path in first.own.glob("*.case.json")]
    assert sorted(states) == ["approved", "rejected"]
    dispute = first.dispute("scan0")
    assert {opinion.reader for opinion in dispute.opinions} == {"ONE/..", "one/.. (2)", "one:.."}
    first.choose(dispute, "one/.. (2)")
    assert first.summary().disputed == ()


def test_blind_mode_hides_the_proposal_and_keeps_the_batch_runs_scale_and_dates(tmp_path):
    (scan,) = write_heads(tmp_path / "scans", 1)
    (tmp_path / "hints.csv").write_text("file,spacing_mm,ga_days\nscan0.dcm,0.25,140\n")
    obgyn("measure", "head", scan, "--out", tmp_path / "out", "--hints", tmp_path / "hints.csv")
    Worklist(tmp_path / "out", HEAD, "one").set_blind(True)
    worklist = Worklist(tmp_path / "out", HEAD, "one")
    case = worklist.prepare(worklist.current).case
    assert case.proposal is None
    assert case.shapes == {}
    assert case.calibration.mm_per_px == (0.25, 0.25)
    assert case.facts.ga_days == 140


def test_a_damaged_case_is_named_and_left_alone(tmp_path):
    write_heads(tmp_path, 1)
    worklist = Worklist(tmp_path, HEAD, "one")
    decide(worklist, 0)
    damaged = next(worklist.own.glob("scan0*"))
    damaged.write_text("{")
    worklist = Worklist(tmp_path, HEAD, "one")
    with pytest.raises(DocumentError, match="valid JSON"):
        worklist.prepare(worklist.current)
    assert worklist.summary().damaged == (damaged.name,)
    assert damaged.read_text() == "{"
    with pytest.raises(ObGynError, match="name as the reader"):
        Worklist(tmp_path, HEAD, " ")


def test_a_path_that_holds_another_patient_gives_her_nothing_and_loses_nothing(tmp_path):
    first, skipped = write_heads(tmp_path / "scans", 2)
    worklist = Worklist(tmp_path / "scans", HEAD, "one")
    own = decide(worklist, 0, shift=9)
    shown(worklist, 1)
    worklist.skip(worklist.entries[1])
    first.rename(tmp_path / "aside.dcm")
    write_dicom(first, small_head(5)[0], mm=(0.3, 0.3))
    write_dicom(skipped, small_head(6)[0], mm=(0.3, 0.3))
    worklist = Worklist(tmp_path / "scans", HEAD, "one")
    assert statuses(worklist) == {"scan0": "waiting", "scan1": "waiting"}
    assert worklist.summary().missing == ("scan0",)
    other = decide(worklist, 0, "rejected")
    assert other.state == "proposed"
    assert other.shapes != own.proposal.shapes
    (tmp_path / "aside.dcm").rename(tmp_path / "scans" / "z.dcm")
    worklist = Worklist(tmp_path / "scans", HEAD, "one")
    assert statuses(worklist) == {"scan0": "rejected", "scan1": "waiting", "z": "approved"}
    assert shown(worklist, 2).shapes == own.shapes


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("out", ["scans", "out"])
def test_work_follows_scans_that_are_moved_renamed_and_swapped(tmp_path, monkeypatch, out, is_long):
    write_heads(tmp_path / "project" / "scans", 4)
    obgyn("measure", "head", tmp_path / "project" / "scans", "--out", tmp_path / "project" / out)
    worklist = Worklist(tmp_path / "project" / out, HEAD, "one")
    own = decide(worklist, 0, shift=9)
    decide(worklist, 1, "rejected")
    worklist.skip(worklist.entries[2])
    scans = (tmp_path / "project").rename(tmp_path / "moved") / "scans"
    (scans / "scan0.dcm").rename(scans / "z.dcm")
    (scans / "scan1.dcm").rename(scans / "scan0.dcm")
    (scans / "scan2.dcm").rename(scans / "y.dcm")
    if is_long:
        monkeypatch.setattr(worklist_module, "_SCANS_CHECKED_AT_ONCE", 0)
    worklist = Worklist(tmp_path / "moved" / out, HEAD, "one")
    assert worklist.is_checked is not is_long
    if is_long:
        assert shown(worklist, 0).state == "rejected"
        worklist.take_checked(worklist.check())
    expected = {"z": "approved", "scan0": "rejected", "y": "skipped", "scan3": "waiting"}
    assert statuses(worklist) == expected
    assert len(worklist.entries) == 4
    assert shown(worklist, list(statuses(worklist)).index("z")).shapes == own.shapes


@pytest.mark.parametrize("name", ["scan0.dcm", "renamed.dcm"])
def test_a_case_of_the_first_release_with_a_windows_path_is_listed_once_as_approved(tmp_path, name):
    (scan,) = write_heads(tmp_path, 1)
    case = HEAD.run(read_scan(scan))
    case = case.with_shape(0, "head", small_head(3)[1])
    stored = json.loads(case.found_at("C:\\scans\\scan0.dcm").to_json())
    for later in ("listing", "keys", "revision", "ancestors", "reader", "decided_at", "near"):
        del stored[later]
    (tmp_path / "scan0.head.case.json").write_text(json.dumps(stored | {"state": "approved"}))
    scan.rename(tmp_path / name)
    worklist = Worklist(tmp_path, HEAD, "one")
    assert [entry.status for entry in worklist.entries] == ["approved"]
    assert shown(worklist).shapes == case.shapes
    worklist.save(shown(worklist))
    assert shown(Worklist(tmp_path, HEAD, "one")).reader == ""


def test_a_copied_folder_of_the_last_release_lists_its_own_scans_and_each_readers_work(tmp_path):
    folder = shutil.copytree(RELEASED / "0.2.0" / "worklist", tmp_path / "copy")
    worklist = Worklist(folder, HEAD, "Reader A")
    assert [Path(entry.file).parent for entry in worklist.entries] == [folder] * 5
    assert worklist.current.name == "head-4"
    assert worklist.current.status == "skipped"
    assert worklist.entries[0].status == "approved"
    assert worklist.summary().disputed
    assert shown(worklist).reader == "Reader A"


def test_looking_for_a_scan_brings_no_others_into_the_list(tmp_path):
    measured, other = write_heads(tmp_path / "scans", 2)
    obgyn("measure", "head", measured, "--out", tmp_path / "out")
    measured.rename(tmp_path / "scans" / "z.dcm")
    elsewhere = Record(None)
    elsewhere.keep(replace(HEAD.run(read_scan(other)).reviewed("approved"), reader="one"))
    for _ in range(2):
        assert statuses(Worklist(tmp_path / "out", HEAD, "one", elsewhere)) == {"z": "waiting"}


def test_a_long_list_opens_without_opening_a_scan(tmp_path, monkeypatch):
    write_heads(tmp_path, 3)
    worklist = Worklist(tmp_path, HEAD, "one")
    for index in range(3):
        decide(worklist, index)
    monkeypatch.setattr(worklist_module, "_SCANS_CHECKED_AT_ONCE", 2)
    monkeypatch.setattr(HEAD.inputs, "open", None)
    assert Worklist(tmp_path, HEAD, "one").counts == {"approved": 3}


def test_a_scan_that_is_gone_is_named(tmp_path):
    (scan,) = write_heads(tmp_path / "scans", 1)
    obgyn("measure", "head", scan, "--out", tmp_path / "out")
    decide(Worklist(tmp_path / "out", HEAD, "one"), 0)
    scan.unlink()
    worklist = Worklist(tmp_path / "out", HEAD, "one")
    assert statuses(worklist) == {"scan0": "approved"}
    assert worklist.summary().missing == ("scan0",)
    with pytest.raises(ScanError, match="can't be found"):
        shown(worklist)


def test_two_clips_that_start_alike_are_two_entries(tmp_path):
    write_clips_that_start_alike(tmp_path)
    worklist = Worklist(tmp_path, HEAD, "one")
    first = shown(worklist, 0).with_shape(1, "head", small_head(0)[1])
    worklist.save(first.reviewed("approved"))
    worklist = Worklist(tmp_path, HEAD, "one")
    assert statuses(worklist) == {"a": "approved", "b": "waiting"}
    assert not shown(worklist, 1).has_user_work
    decide(worklist, 1, "rejected")
    worklist = Worklist(tmp_path, HEAD, "one")
    assert statuses(worklist) == {"a": "approved", "b": "rejected"}
    assert worklist.summary().disputed == ()


def test_work_that_knows_only_a_blank_first_frame_is_kept_and_asked_about(tmp_path):
    write_clips_that_start_alike(tmp_path)
    worklist = Worklist(tmp_path, HEAD, "one")
    case = shown(worklist, 1).with_shape(1, "head", small_head(1)[1]).reviewed("approved")
    worklist.save(replace(case, source=replace(case.source, content="")))
    worklist = Worklist(tmp_path, HEAD, "one")
    assert statuses(worklist) == {"a": "waiting", "b": "waiting"}
    assert worklist.summary().unsure == ("b",)
    assert worklist.prepare(worklist.entries[0]).unsure == ()
    prepared = worklist.prepare(worklist.entries[1])
    assert not prepared.case.has_user_work
    worklist.confirm(prepared, *prepared.unsure)
    worklist = Worklist(tmp_path, HEAD, "one")
    assert statuses(worklist) == {"a": "waiting", "b": "approved"}
    assert shown(worklist, 1).shapes == case.shapes
    assert worklist.summary().unsure == ()


def test_her_later_revision_counts_wherever_it_lies_and_anothers_never(tmp_path):
    write_heads(tmp_path, 2)
    worklist = Worklist(tmp_path, HEAD, "one")
    decide(worklist, 0)
    later = shown(worklist).with_shape(0, "head", small_head(3)[1])
    replace(later, facts=Facts(ga_days=150)).save(tmp_path / "exported.head.case.json")
    enter(worklist, later, ga_days=150)
    exported = worklist.record.index.entries(later.examination_key)
    worklist.record.put_entries(later.examination_key, exported)
    elsewhere = Record(None)
    second = replace(shown(worklist, 1).reviewed("rejected"), reader="One")
    elsewhere.keep(second)
    elsewhere.keep_entries(second.examination_key, Entered().changed("A", ga_days=99), "One")
    worklist = Worklist(tmp_path, HEAD, "one", elsewhere)
    assert statuses(worklist) == {"scan0": "corrected", "scan1": "rejected"}
    assert shown(worklist).shapes == later.shapes
    assert statuses(Worklist(tmp_path, HEAD, "one"))["scan1"] == "rejected"
    assert FolderRecord(tmp_path).index.entries(second.examination_key).facts.ga_days == 99
    other = Worklist(tmp_path, HEAD, "two", elsewhere)
    assert other.counts == {"waiting": 2}
    assert shown(other).shapes == later.proposal.shapes
    assert shown(other).facts == Facts()
    assert other.record.index.entries(later.examination_key, "two") == Entered()


def test_another_task_is_saved_in_her_name_and_a_changed_decision_stays(tmp_path):
    (scan,) = write_heads(tmp_path, 1)
    worklist = Worklist(tmp_path, HEAD, "one")
    femur = TASKS["femur"].new_case(read_scan(scan))
    worklist.save(femur.with_shape(0, "FL", Ruler(((9, 9), (99, 9)))).reviewed("approved"))
    assert statuses(worklist) == {"scan0": "waiting"}
    assert shown(Worklist(tmp_path, TASKS["femur"], "one")).reader == "one"
    decide(worklist, 0)
    decide(worklist, 0, "rejected")
    (earlier,) = (tmp_path / EARLIER_FOLDER).iterdir()
    assert load_case(earlier).state == "approved"


def test_a_proposal_that_was_prepared_ahead_is_in_no_examination(tmp_path):
    for n in range(2):
        identity = {"StudyInstanceUID": "1.2.3", "PatientID": "P1"}
        write_dicom(tmp_path / f"{n}.dcm", small_head(n)[0], mm=(0.3, 0.3), **identity)
    worklist = Worklist(tmp_path, HEAD, "one")
    shown(worklist, 1)
    case = approve_in(worklist, 0)
    for record in (worklist.record, FolderRecord(tmp_path)):
        assert len(record.index.examination(case.examination_key, "one").cases) == 1


def test_a_lapsed_approval_counts_as_undecided(tmp_path):
    write_heads(tmp_path, 1)
    worklist = Worklist(tmp_path, HEAD, "one")
    enter(worklist, shown(worklist), ga_days=140)
    case = approve_in(worklist, 0)
    assert worklist.finished
    enter(worklist, case, ga_days=170)
    assert not worklist.finished
    worklist = Worklist(tmp_path, HEAD, "one")
    assert worklist.counts == {"lapsed": 1}
    approve_in(worklist, 0)
    assert Worklist(tmp_path, HEAD, "one").counts == {"approved": 1}


def test_the_summary_names_disagreements_and_choosing_ends_them(tmp_path):
    write_heads(tmp_path, 3)
    one = Worklist(tmp_path, HEAD, "One")
    two = Worklist(tmp_path, HEAD, "Two")
    own = decide(one, 0, shift=9)
    decide(two, 0, "rejected")
    for worklist, ga_days in ((one, 140), (two, 150)):
        decide(worklist, 1)
        enter(worklist, shown(worklist, 2), ga_days=ga_days)
        approve_in(worklist, 2)
    summary = two.summary()
    assert summary.counts == {"approved": 2, "rejected": 1}
    assert str(summary) == "2 approved, 1 rejected.\nReaders disagree on scan0, scan2."
    first, second = (opinion.describe() for opinion in two.dispute("scan0").opinions)
    assert first.startswith(f"One: HC {values(HEAD, own)['HC']:.1f} mm")
    assert second == "Two: rejected"
    with pytest.raises(ObGynError, match="One, Two"):
        two.choose(two.dispute("scan0"), "Three")
    two.choose(two.dispute("scan0"), "one")
    two.choose(two.dispute("scan2"), "two")
    assert one.summary().disputed == ()
    examinations = {e.key: e for e in FolderRecord(tmp_path).examinations()}
    (chosen,) = examinations[own.examination_key].cases
    assert chosen.shapes == own.shapes
    assert chosen.reader == "One"
    assert examinations[shown(two, 2).examination_key].facts.ga_days == 150
    assert shown(two).state == "rejected"


def save_for_ever(worklist, prepared):
    case = prepared.case
    for count in range(10**6):
        case = replace(case.reviewed("approved"), hinted={"filler": str(count) * 200_000})
        worklist.save(case)
        (worklist.folder / ".saved").write_text("yes")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("delay_s", [0.0, 0.004, 0.013])
def test_killing_the_process_while_it_saves_leaves_a_whole_case(tmp_path, delay_s):
    write_heads(tmp_path, 1)
    worklist = Worklist(tmp_path, HEAD, "one")
    process = multiprocessing.get_context("fork").Process(
        target=save_for_ever, args=(worklist, worklist.prepare(worklist.current))
    )
    process.start()
    while process.is_alive() and not (tmp_path / ".saved").exists():
        time.sleep(0.002)
    time.sleep(delay_s)
    os.kill(process.pid, signal.SIGKILL)
    process.join()
    again = Worklist(tmp_path, HEAD, "one")
    assert len(again.entries) == 1
    assert again.prepare(again.current).case.state == "approved"


@pytest.mark.parametrize(
    "path",
    sorted((RELEASED / "0.1.0").glob("*.case.json")),
    ids=lambda p: p.name,
)
def test_a_case_of_the_first_release_opens_whole(path):
    stored = json.loads(path.read_text())
    case = load_case(path)
    assert values(TASKS[case.task], case) == pytest.approx(
        {m["name"]: m["value"] for m in stored["results"]["measurements"]}
    )
    assert Listing.read(path) == case.listing
    assert json.loads(case.to_json())["proposal"] == stored["proposal"]
