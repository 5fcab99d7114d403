"""What a signer must be shown, and what a referring doctor must be told."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from measured import biometry, measured
from obgyn.errors import ObGynError
from obgyn.study.questions import Topic
from obgyn.study.report import Report
from pregnancies import DUE, PERIOD, by_name, changed, crl, day, signed, sized, visit

A_WEEK_LATE = "2026-01-12"


def topics(examination):
    return [question.topic for question in examination.questions]


def asked(examination):
    return " ".join(Report.of_examination(examination).open_questions())


# A repeat that an approved one displaces


@pytest.mark.parametrize(
    ("name", "approved", "other"), [("AC", 274, 235), ("HC", 163, 210), ("NT", 1.5, 3.8)]
)
def test_signing_never_drops_an_unapproved_repeat_that_says_something_else(name, approved, other):
    examination = visit([measured(name, approved), measured(name, other, "corrected")])

    assert topics(examination) == [Topic.UNAPPROVED_REPEAT]
    with pytest.raises(ObGynError, match=f"another {name}, {other:.1f}"):
        signed(examination)


@pytest.mark.parametrize(
    ("name", "approved", "other", "state"),
    [("AC", 274, 270, "corrected"), ("AC", 274, 235, "rejected"), ("NT", 1.5, 1.2, "corrected")],
)
def test_a_repeat_that_agrees_or_is_rejected_holds_up_nothing(name, approved, other, state):
    assert signed(visit([measured(name, approved), measured(name, other, state)])).signature


def test_a_mean_of_repeats_that_agree_poorly_stays_a_caution_once_it_is_signed():
    examination = signed(visit([measured("AC", 274), measured("AC", 235)]))

    (caution,) = Report.of_examination(examination).cautions()
    assert "The repeats of AC differ by 15%" in caution


def test_a_question_names_its_twin():
    heads = [measured("HC", 170), measured("HC", 163, fetus="B"), measured("HC", 210, fetus="B")]

    assert asked(visit(heads)).startswith("Fetus B: The repeats of HC")


# From visit to visit


def twins(weeks, first, second):
    when = f"{day(weeks):%Y%m%d}"
    return [*biometry(*first, day=when), *biometry(*second, day=when, fetus="B")]


@pytest.fixture
def discordant():
    return visit(twins(32, (299, 292, 63.6), (283, 229, 57)), lmp=PERIOD)


def test_twins_that_have_changed_places_are_asked_about(discordant):
    later = visit(twins(36, (305, 285, 62), (325, 330, 70)), discordant)

    assert topics(later) == [Topic.FOLLOW_UP]
    assert "fetus B had the smaller AC, and today fetus A has" in asked(later)
    assert signed(later).signature


def test_twins_that_keep_their_places_are_not(discordant):
    assert not visit(twins(36, (325, 330, 70), (305, 285, 62)), discordant).questions


@pytest.mark.parametrize(("ac_mm", "expected"), [(220, [Topic.FOLLOW_UP]), (240, [])])
def test_a_size_that_falls_by_more_than_observers_differ_is_asked_about(ac_mm, expected):
    first = visit(sized(29, on=29), lmp=PERIOD)

    assert topics(visit([measured("AC", ac_mm, day=f"{day(31):%Y%m%d}")], first)) == expected


def test_a_survivors_report_says_that_its_twin_has_died():
    first = visit([crl(55, on=12), crl(54, on=12, fetus="B")], lmp=PERIOD)
    first = replace(first, entered=first.entered.changed("B", heartbeat=False))

    later = visit(sized(20, on=20), first)

    assert f"Fetus B had no heartbeat on {day(12)}." in by_name(later)["EDD"].note


def test_every_report_says_that_a_date_from_a_late_scan_is_uncertain():
    late = visit(sized(29, on=29))
    following = visit([measured("HC", 300, day=f"{day(33):%Y%m%d}")], late)

    assert "can hide growth restriction" in by_name(late)["EDD"].note
    assert "can hide growth restriction" in by_name(following)["EDD"].note
    assert "uncertain" not in by_name(visit(sized(20, on=20)))["EDD"].note


# A last period that is corrected at a later visit


@pytest.fixture
def mistyped():
    return signed(visit(sized(20, on=20), lmp=A_WEEK_LATE))


def test_a_corrected_period_asks_for_a_reason_and_then_dates(mistyped):
    later = visit(sized(29, on=29), mistyped, lmp=PERIOD)
    assert later.due_date == DUE + timedelta(7)
    assert f"the due date would be {DUE}" in asked(later)

    explained = changed(later, {"reason": "Mistyped"})

    assert explained.due_date == DUE
    assert not explained.questions
    assert f"It was {DUE + timedelta(7)}" in by_name(explained)["EDD"].note


def test_the_first_scan_judges_a_corrected_period(mistyped):
    later = visit(sized(29, on=29), mistyped, lmp="2025-12-01", reason="Her diary")

    assert later.due_date == visit(sized(20, on=20)).due_date
    assert later.dating.replaces_period


def test_a_report_by_the_last_period_names_the_one_that_it_goes_by(mistyped):
    second = visit(sized(29, on=29), mistyped, lmp=PERIOD)
    third = visit([measured("HC", 300, day=f"{day(33):%Y%m%d}")], mistyped, second)

    assert second.pregnancy.last_period == date.fromisoformat(A_WEEK_LATE)
    assert third.pregnancy.last_period == date.fromisoformat(A_WEEK_LATE)
