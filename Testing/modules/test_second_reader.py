"""Coming back to a signed examination: later, or on another computer."""

import shutil
from dataclasses import replace

import pytest

from obgyn.cases.facts import Facts
from obgyn.scans.read import read_scan
from obgyn.study.approving import approve
from obgyn.tasks.registry import TASKS
from practice import draw, write_scan

SMALL_AT_32 = {"head": 270, "abdomen": 235, "femur": 53}


@pytest.fixture
def panel(open_panel):
    return open_panel("GestationalBiometry")


@pytest.fixture
def exported(panel, desktop, tmp_path):
    for number, (task, mm) in enumerate(SMALL_AT_32.items()):
        panel.logic.open(write_scan(tmp_path / "here" / "scans" / f"{number}.dcm", number))
        panel.logic.set_task(task)
        panel.logic.set_scale(1.0)
        draw(panel.logic, task, mm, mm_per_px=1.0)
    panel.logic.set_age("32+0")
    panel.logic.sign()
    panel.logic.export(tmp_path / "here" / "results", ["csv"])
    return tmp_path / "here"


def test_one_case_brings_its_whole_examination_to_another_computer(
    exported, desktop, open_panel, monkeypatch, tmp_path
):
    desktop.restart()
    moved = shutil.move(exported, tmp_path / "there")
    monkeypatch.setenv("OBGYN_HOME", str(tmp_path / "another home"))
    panel = open_panel("GestationalBiometry")

    panel.logic.open(moved / "results" / "0.head.case.json")

    assert "EFW below the 3rd centile" in panel.text("findings")
    assert panel.logic.examination().signature
    panel.press_row("images", 1)
    assert panel.logic.case.task != "head"


def test_a_study_that_is_opened_again_shows_its_work(exported, panel):
    panel.logic.open(exported / "scans")

    assert panel.logic.case.task == "head"
    assert panel.text("state").startswith("Signed by")


def proposed(path):
    return TASKS["head"].run(read_scan(path))


@pytest.mark.parametrize("is_approved", [False, True])
def test_a_case_of_a_follow_up_keeps_the_due_date_of_its_folder(panel, tmp_path, is_approved):
    first = proposed(write_scan(tmp_path / "first.dcm", 1, day="20260525"))
    replace(first, facts=Facts(due_date="2026-10-12")).save(tmp_path / "first.head.case.json")
    second = proposed(write_scan(tmp_path / "second.dcm", 2, day="20260622"))
    if is_approved:
        second = approve(second, "Ann")
    second.save(tmp_path / "second.head.case.json")

    panel.logic.open(tmp_path / "second.head.case.json")

    assert "due 2026-10-12" in panel.text("dating")
    assert "below the mean" in panel.text("findings")


@pytest.fixture
def follow_up(panel, tmp_path):
    panel.logic.open(write_scan(tmp_path / "first.dcm", 1, day="20260525"))
    draw(panel.logic, "head", 172)
    panel.type("lmp", "2026-01-12")
    panel.logic.sign()
    panel.logic.open(write_scan(tmp_path / "second.dcm", 2, day="20260622"))
    draw(panel.logic, "head", 218)
    return panel


def test_a_last_period_is_corrected_at_a_later_visit_with_a_reason(follow_up):
    follow_up.type("lmp", "2026-01-05")
    assert "give a reason" in follow_up.text("questions")

    follow_up.type("reason", "Mistyped in May")

    assert "due 2026-10-12" in follow_up.text("dating")


def test_the_reason_can_be_given_once_an_earlier_visit_is_corrected(follow_up, tmp_path):
    follow_up.logic.open(tmp_path / "first.dcm")
    follow_up.type("lmp", "2026-01-05")
    follow_up.logic.open(tmp_path / "second.dcm")
    assert "Give a reason" in follow_up.text("questions")

    follow_up.type("reason", "Mistyped in May")

    assert follow_up.text("questions") == ""
    follow_up.logic.sign()
    assert "Reason: Mistyped in May" in follow_up.logic.examination().table()[-1].note
