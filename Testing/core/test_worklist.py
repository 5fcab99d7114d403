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

from helpers import obgyn, row, small_head, values, write_dicom, write_heads
from obgyn.cases.stored import Listing
from obgyn.errors import DocumentError, ObGynError
from obgyn.review.worklist import SavedBeside, Worklist
from obgyn.tasks.loading import load_case
from obgyn.tasks.registry import TASKS

HEAD = TASKS["head"]


def decide(worklist, index, state="approved", shift=0):
    entry = worklist.entries[index]
    prepared = worklist.prepare(entry)
    case = prepared.case
    if shift:
        x, y = case.shapes[0]["head"].points[0]
        case = HEAD.editor.drag(case, 0, "head", 0, (x + shift, y))
    worklist.save(entry, case.reviewed(state) if state else case, prepared.saved)
    return case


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
    with pytest.raises(SavedBeside, match="Theirs stands"):
        twin.save(twin.current, stale.case.reviewed("rejected"), stale.saved)
    assert first.prepare(first.current).case.shapes == own.shapes
    states = [load_case(path).state for path in first.own.glob("*.case.json")]
    assert sorted(states) == ["approved", "rejected"]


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


def test_a_replaced_scan_or_a_damaged_case_is_named_and_left_alone(tmp_path):
    scans = write_heads(tmp_path, 2)
    worklist = Worklist(tmp_path, HEAD, "one")
    decide(worklist, 0)
    decide(worklist, 1)
    shutil.copy(scans[1], scans[0])
    next(worklist.own.glob("scan1*")).write_text("{")
    worklist = Worklist(tmp_path, HEAD, "one")
    for entry, message in zip(worklist.entries, ("no longer the scan", "valid JSON"), strict=True):
        with pytest.raises(DocumentError, match=message):
            worklist.prepare(entry)
    with pytest.raises(ObGynError, match="name as the reader"):
        Worklist(tmp_path, HEAD, " ")


def save_for_ever(worklist, prepared):
    saved = b""
    for count in range(10**6):
        case = replace(prepared.case.reviewed("approved"), joined_to=str(count) * 200_000)
        saved = worklist.save(worklist.current, case, saved)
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
    sorted((Path(__file__).parents[1] / "released/0.1.0").glob("*.case.json")),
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
