"""The established age, redating and the due date. Every scan is on 2026-06-01 unless it says."""

from datetime import date

import pytest

from measured import biometry, examination, measured, results


def crl_visit(mm, day, state="approved", **entries):
    return examination([measured("CRL", mm, state, day=day)], **entries)


def test_the_sac_never_dates_the_pregnancy():
    found = results([measured("MSD", 20)], lmp="2026-03-01")
    assert found["GA_MSD"].value == pytest.approx(45.4, abs=0.1)
    assert "Not for setting a due date" in found["GA_MSD"].note
    assert not {"GA_combined", "GA_difference", "EDD"} & found.keys()
    with_embryo = results([measured("MSD", 50), measured("CRL", 30)])
    assert with_embryo["GA_combined"].value == pytest.approx(69.0, abs=0.05)


def test_with_no_dates_the_scan_gives_the_due_date():
    assert results([measured("CRL", 30)])["EDD"].value == date(2026, 12, 29)


@pytest.mark.parametrize(
    ("lmp", "difference", "redated", "due"),
    [
        ("2026-03-17", -7, False, date(2026, 12, 22)),
        ("2026-03-16", -8, True, date(2026, 12, 29)),
        ("2026-04-01", 8, True, date(2026, 12, 29)),
    ],
)
def test_redating_needs_more_than_the_limit(lmp, difference, redated, due):
    found = results([measured("CRL", 30)], lmp=lmp)
    assert found["GA_difference"].value == difference
    assert ("is now this scan's" in found["GA_difference"].finding) == redated
    assert found["EDD"].value == due


def test_late_redating_carries_a_warning():
    late = results(biometry(), lmp="2025-09-22")["GA_difference"]
    assert "can hide growth restriction" in late.finding
    early = results([measured("CRL", 30)], lmp="2026-03-01")["GA_difference"]
    assert "can hide" not in early.finding


def test_a_given_age_is_never_redated_and_wins_over_all_else():
    found = results(biometry(), [crl_visit(30, "20260112")], ga_days=150, lmp="2025-11-03")
    assert found["GA_known"].value == 150
    assert "Established dates stand" in found["GA_difference"].finding
    assert found["EDD"].value == date(2026, 10, 9)


def test_the_earliest_crl_wins_and_later_size_never_redates():
    first = crl_visit(30, "20260112")
    visits = [crl_visit(70, "20260126"), crl_visit(30, "20240112"), first]
    found = results(biometry(), visits, lmp="2025-10-01")
    assert found["GA_known"].value == pytest.approx(69 + 140, abs=0.05)
    assert found["EDD"].value == date(2026, 8, 11)
    small = results([measured("HC", 200)], [first])
    assert small["EDD"].value == date(2026, 8, 11)
    assert "Established dates stand" in small["GA_difference"].finding


@pytest.mark.parametrize("typed_then", [False, True])
def test_a_period_that_a_crl_confirmed_stands_whatever_the_later_size(typed_then):
    dates = {"lmp": "2025-11-01"}
    first = crl_visit(30, "20260112", **(dates if typed_then else {}))
    found = results([measured("HC", 200)], [first], **({} if typed_then else dates))
    assert found["GA_known"].value == 212
    assert "confirmed by the CRL of 2026-01-12" in found["GA_known"].note
    assert "redating is advised" not in found["GA_difference"].finding
    assert found["EDD"].value == date(2026, 8, 8)


@pytest.mark.parametrize(
    "visit",
    [
        crl_visit(30, "20260112", "corrected"),
        crl_visit(30, "20260112", "proposed"),
        crl_visit(30, "20260112", "rejected"),
        crl_visit(85, "20260212"),
        crl_visit(30, "20260601"),
        crl_visit(30, "20260701"),
        crl_visit(30, "20250101"),
    ],
    ids=["corrected", "proposed", "rejected", "too long", "today", "later", "last pregnancy"],
)
def test_only_an_approved_earlier_crl_of_this_pregnancy_dates_it(visit):
    found = results(biometry(), [visit])
    assert "GA_known" not in found
    assert "HC_centile" not in found


def test_a_crl_dates_up_to_84_mm_and_then_gives_way_to_biometry():
    assert "From CRL" in results([measured("CRL", 84), measured("HC", 105)])["GA_combined"].note
    assert "From HC" in results([measured("CRL", 85), measured("HC", 105)])["GA_combined"].note


def test_a_small_crl_is_dated_by_hadlock():
    assert results([measured("CRL", 29.9)])["GA_CRL"].equation.name == "Hadlock 1992"
    assert results([measured("CRL", 30.1)])["GA_CRL"].equation.name == "INTERGROWTH-21st"


def test_the_combined_age_follows_the_chosen_chart():
    assert "From HC and FL" in results(biometry())["GA_combined"].note
    assert "From BPD, HC, AC and FL" in results(biometry(), chart="hadlock")["GA_combined"].note
    found = results(biometry()[1:])
    mean = (found["GA_AC"].value + found["GA_FL"].value) / 2
    assert found["GA_combined"].value == pytest.approx(mean)


@pytest.mark.parametrize(
    "dates",
    [
        {"lmp": "01/02/2026"},
        {"lmp": "2026-07-01"},
        {"lmp": "2024-01-01"},
        {"lmp": "soon"},
        {"ga_days": 400},
    ],
)
def test_a_wrong_date_gives_a_message_and_no_number(dates):
    found = results(biometry(), **dates)
    assert found["GA_known"].value is None
    assert found["GA_known"].note
    assert not {"EDD", "HC_centile"} & found.keys()
