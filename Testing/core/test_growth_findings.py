"""Growth findings on both sides of their cut-offs, viability, twins, and the serial charts."""

from itertools import pairwise

import numpy as np
import pytest

from measured import biometry, examination, measured, results
from obgyn.errors import ObGynError, OutOfRange
from obgyn.references import intergrowth, viability
from obgyn.references.choice import Charts
from obgyn.references.registry import REFERENCES
from obgyn.results.quantity import Biometry
from obgyn.study import entering, series
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination
from obgyn.study.growth_charts import growth_chart
from obgyn.study.report import Report

PERIOD = {"lmp": "2026-01-05"}
DAY_AT_WEEKS = {20: "20260525", 30: "20260803", 31: "20260810", 32: "20260817"}


def on_centile(size, weeks, centile):
    return intergrowth.size_for_age(size, weeks).inv_cdf(centile / 100)


def typed(ga_days, entries=None, **values_by_fetus):
    """An examination with typed values, and an image on which nothing is drawn."""
    changes = dict(entering.details("A", {"ga_days": ga_days, **(entries or {})}))
    for fetus, values in values_by_fetus.items():
        for name, value in values.items():
            changes |= entering.typed_value(fetus, name, value, None)
    return Examination([measured("FL", 30, "rejected")], Entered().revised(changes))


def row(visit, name):
    (found,) = (result for result in visit.table() if result.name == name)
    return found


def weight_on(centile, weeks=32):
    return intergrowth.WeightForAge.for_hadlock(weeks).inv_cdf(centile / 100)


def assert_says(result, words):
    if words:
        assert words in result.finding
    else:
        assert result.findings == ()


@pytest.mark.parametrize("chart", REFERENCES)
def test_the_age_rises_with_the_crl_from_2_mm_and_never_jumps(chart):
    ages = [Charts(chart).age(Biometry.CRL, tenths / 10).days for tenths in range(20, 841)]
    steps = [later - earlier for earlier, later in pairwise(ages)]
    assert ages[0] == pytest.approx(40.1, abs=0.05)
    assert min(steps) > 0
    assert max(steps) < 0.35
    with pytest.raises(OutOfRange):
        Charts(chart).age(Biometry.CRL, 1.9)


@pytest.mark.parametrize(
    ("size", "centile", "words"),
    [
        ("AC", 2.9, "below the 3rd centile"),
        ("AC", 3.1, "small for gestational age"),
        ("AC", 9.9, "small for gestational age"),
        ("AC", 10.1, ""),
        ("FL", 4.9, "a short femur"),
        ("FL", 5.1, ""),
    ],
)
def test_a_small_size(size, centile, words):
    found = results([measured(size, on_centile(size, 30, centile))], ga_days=210)
    assert_says(found[f"{size}_centile"], words)


@pytest.mark.parametrize(
    ("mm", "words"),
    [
        (260.1, ""),
        (259.7, "a small head"),
        (250.8, "a small head"),
        (250.5, "3 SD or more"),
        (232.0, "5 SD or more"),
    ],
)
def test_a_small_head(mm, words):
    assert_says(results([measured("HC", mm)], ga_days=210)["HC_z"], words)


@pytest.mark.parametrize(
    ("centile", "words"),
    [
        (2.8, "below the 3rd centile"),
        (3.2, "small for gestational age"),
        (10.2, ""),
        (89.8, ""),
        (90.2, "large for gestational age"),
    ],
)
def test_a_small_or_large_weight(centile, words):
    assert_says(row(typed(224, A={"EFW": weight_on(centile)}), "EFW_centile"), words)


def test_a_growth_finding_names_its_chart_and_rule_and_the_missing_doppler():
    finding = results(biometry(283, 234, 57), ga_days=224)["EFW_centile"].finding
    assert "(INTERGROWTH-21st 2020; Gordijn 2016)" in finding
    assert finding.endswith("Doppler was not assessed.")


def test_a_weight_has_its_range():
    visit = typed(210, A={"EFW": 1500})
    (line,) = (line for line in Report.of_examination(visit).lines if line.range_text)
    assert line.range_text == "1275 g to 1725 g"
    assert line.value.is_typed


@pytest.mark.parametrize(
    ("then", "now", "weeks", "words", "is_criterion"),
    [
        (70, 15, 32, "from centile 70.0 on 2026-05-25 to 15.0", False),
        (70, 8, 32, "crossed more than two quartiles", True),
        (70, 8, 31, "crossed more than two quartiles", False),
    ],
)
def test_crossing_centiles(then, now, weeks, words, is_criterion):
    finding = ac_after(then, now, weeks).finding
    assert words in finding
    assert ("criteria of late growth restriction" in finding) is is_criterion


def test_a_fall_of_under_50_centile_points_is_no_crossing():
    assert "crossed" not in ac_after(55, 8, 32).finding


def ac_after(then, now, weeks):
    first = [measured("AC", on_centile("AC", 20, then), day=DAY_AT_WEEKS[20])]
    today = [measured("AC", on_centile("AC", weeks, now), day=DAY_AT_WEEKS[weeks])]
    return results(today, [examination(first, **PERIOD)])["AC_centile"]


def test_the_visit_that_set_the_date_is_charted_and_never_ranked():
    first = examination(biometry(172.5, 160, 31.3, day=DAY_AT_WEEKS[20]))
    today = examination(biometry(294, 262, 59, day=DAY_AT_WEEKS[32]), [first])
    assert "crossed" not in row(today, "AC_centile").finding
    assert growth_chart(today, "AC").points["Fetus A"][:, 1] == pytest.approx([160, 262])
    with pytest.raises(ObGynError, match="another source"):
        growth_chart(first, "AC")


def test_the_weights_chart_has_five_centiles_and_every_visit_of_each_twin():
    def twins(weeks, *sizes):
        day = DAY_AT_WEEKS[weeks]
        return [*biometry(*sizes, day=day), *biometry(*sizes, day=day, fetus="B")]

    first = examination(twins(20, 172.5, 147.7, 31.3), **PERIOD)
    chart = growth_chart(examination(twins(30, 278.4, 253.8, 55.5), [first]), "EFW")
    (at,) = np.flatnonzero(chart.x == 30)
    centiles = [curve[at] for curve in chart.curves.values()]
    assert centiles == pytest.approx([1175, 1252, 1435, 1649, 1760], abs=0.6)
    assert list(chart.points) == ["Fetus A", "Fetus B"]
    assert chart.points["Fetus B"] == pytest.approx(np.array([[20, 317], [30, 1423]]), abs=0.6)


def test_the_nt_is_charted_against_the_crl():
    chart = growth_chart(examination([measured("CRL", 65), measured("NT", 2.9)]), "NT")
    assert chart.points["Fetus A"] == pytest.approx(np.array([[65, 2.9]]))
    assert np.interp(65, chart.x, chart.curves["95th centile"]) == pytest.approx(2.48, abs=0.01)


@pytest.mark.parametrize(
    ("smaller_g", "percent", "words"),
    [(1610, 19.5, ""), (1600, 20, "20% or more"), (1500, 25, "25% or more")],
)
def test_discordant_weights(smaller_g, percent, words):
    found = row(typed(217, A={"EFW": smaller_g}, B={"EFW": 2000}), "EFW_discordance")
    assert found.value == pytest.approx(percent)
    assert found.fetus == "A"
    assert_says(found, words)


def test_weights_of_2111_and_1276_g_differ_by_40_percent():
    found = row(typed(224, A={"EFW": 2111}, B={"EFW": 1276}), "EFW_discordance")
    assert found.text() == "39.6 %"
    assert "selective restriction" in found.finding


@pytest.mark.parametrize("chorionicity", ["monochorionic", "dichorionic", None])
def test_two_signs_count_only_in_monochorionic_twins(chorionicity):
    entries = {"chorionicity": chorionicity}
    visit = typed(224, entries, A={"EFW": 2050}, B={"EFW": weight_on(6)})
    has_finding = "selective restriction" in row(visit, "EFW_discordance").finding
    assert has_finding is (chorionicity == "monochorionic")


@pytest.mark.parametrize(
    ("larger", "smaller", "words"), [(60, 54, "10% or more"), (60, 54.1, ""), (20, 16, "")]
)
def test_discordant_crls_are_a_finding_only_at_11_to_14_weeks(larger, smaller, words):
    visit = examination([measured("CRL", larger), measured("CRL", smaller, fetus="B")])
    found = row(visit, "CRL_discordance")
    assert found.value == pytest.approx(100 * (larger - smaller) / larger)
    assert_says(found, words)


def test_a_twin_with_no_heartbeat_is_not_compared():
    cases = [measured("CRL", 60), measured("CRL", 30, fetus="B")]
    visit = Examination(cases, Entered().changed("B", heartbeat=False))
    assert "CRL_discordance" not in [result.name for result in visit.table()]


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"heartbeat": True}, "seen"),
        ({"heartbeat": False}, "not seen"),
        ({"embryo": False}, "no embryo seen"),
        ({}, "not recorded"),
    ],
)
def test_the_heartbeat_is_always_stated(entries, words):
    found = results([measured("CRL", 15)], transvaginal=False, **entries)
    assert found["heartbeat"].value == words


def test_a_later_fetus_with_no_heartbeat_has_that_finding_and_sizes_only():
    found = results(biometry(250, 200, 48), ga_days=224, heartbeat=False)
    assert [name for name in found if found[name].findings] == ["heartbeat"]
    assert found["heartbeat"].findings == (viability.NO_HEARTBEAT,)
    assert not {"EDD", "AC_centile", "EFW_centile", "GA_difference"} & found.keys()


@pytest.mark.parametrize(
    ("name", "ga_days", "passes", "doesnt"),
    [
        ("heart_rate", 42, 99, 100),
        ("heart_rate", 47, 119, 120),
        ("heart_rate", 200, 109, 110),
        ("heart_rate", 200, 161, 160),
        ("deepest_pocket", 200, 19, 20),
        ("deepest_pocket", 200, 80, 79),
        ("cervix", 140, 25, 26),
        ("yolk_sac", 50, 7.1, 7),
        ("EFW", 280, 4000, 3999),
    ],
)
def test_the_cut_offs_of_typed_values(name, ga_days, passes, doesnt):
    assert row(typed(ga_days, A={name: passes}), name).findings
    assert not row(typed(ga_days, A={name: doesnt}), name).findings


def test_a_cut_off_holds_only_at_its_ages():
    assert not row(typed(66, A={"heart_rate": 175}), "heart_rate").findings
    late_cervix = row(typed(240, A={"cervix": 20}), "cervix")
    assert not late_cervix.findings
    assert "no cut-off" in late_cervix.note


def test_an_empty_sac_of_two_diameters_says_that_no_criterion_was_applied():
    found = results([measured("MSD", 30)], transvaginal=True, embryo=False)
    assert found["MSD_3"].value is None
    assert "need three diameters" in found["MSD_3"].note


def test_only_the_sizes_that_were_typed_are_marked_at_a_later_visit():
    day = DAY_AT_WEEKS[20]
    entries = entering.details("A", PERIOD) | entering.typed_value("A", "FL", 31, None)
    first = Examination([measured("HC", 172, day=day)], Entered().revised(entries))
    context = examination(biometry(day=DAY_AT_WEEKS[30]), [first]).context("A")
    assert [each.is_typed for each in series.of_size(context, Biometry.FL)] == [True, False]
    assert [each.is_typed for each in series.of_size(context, Biometry.HC)] == [False, False]


def test_twins_that_are_alike_and_both_very_small_are_not_selectively_restricted():
    visit = typed(224, A={"EFW": 1300}, B={"EFW": 1320})
    assert row(visit, "EFW_discordance").findings == ()
    assert [each.fetus for each in visit.table() if "3rd centile" in each.finding] == ["A", "B"]
