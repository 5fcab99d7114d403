"""Every chart against its published tables and its check values."""

import csv
from datetime import date
from statistics import NormalDist

import pytest

from obgyn.errors import OutOfRange
from obgyn.references import dates, hadlock, intergrowth, robinson, sac_rules

AT_ODDS = "intergrowth21/efw2017_g_zscores"
TABLES = {
    **{
        f"intergrowth21/{name.lower()}_mm_{kind}": (
            lambda weeks, name=name: intergrowth.size_for_age(name, weeks),
            0.1,
        )
        for name in ("HC", "BPD", "OFD", "AC", "FL")
        for kind in ("centiles", "zscores")
    },
    "intergrowth21/crl_mm_centiles": (intergrowth.crl_for_age, 0.051),
    "intergrowth21/ga_days_from_crl_centiles": (intergrowth.age_from_crl, 0.51),
    "intergrowth21/efw2017_g_centiles": (intergrowth.WeightForAge.for_head_and_abdomen, 0.51),
    "intergrowth21/efw2020_hadlock_g_centiles": (intergrowth.WeightForAge.for_hadlock, 0.51),
    "hadlock1991/efw_g_centiles": (hadlock.WeightForAge, 2),
}


def rows(path):
    with path.open(encoding="utf-8", newline="") as text:
        return list(csv.DictReader(text))


def test_every_published_table_is_checked(data):
    assert {f"{path.parent.name}/{path.stem}" for path in (data / "charts").glob("*/*.csv")} == {
        *TABLES,
        AT_ODDS,
    }


@pytest.mark.parametrize("name", TABLES)
def test_every_published_row(data, name):
    chart, tolerance = TABLES[name]
    wrong = []
    for row in rows(data / "charts" / f"{name}.csv"):
        (_, at), *cells = row.items()
        for column, printed in cells:
            share = int(column[1:]) / 100 if column[0] == "p" else NormalDist().cdf(int(column[1:]))
            distribution = chart(float(at))
            value = distribution.inv_cdf(share)
            assert NormalDist().cdf(distribution.zscore(value)) == pytest.approx(share)
            if abs(value - float(printed)) > tolerance:
                wrong.append((at, column, printed, value))
    assert wrong == []


def test_the_2017_z_table_is_at_odds_with_its_own_centile_table(data):
    """No equation can give both. Ours gives the centile table, and this one's medians."""
    printed, centiles = (
        rows(data / "charts" / f"{n}.csv") for n in (AT_ODDS, "intergrowth21/efw2017_g_centiles")
    )
    low, high = float(printed[-1]["z-2"]), float(printed[-1]["z-1"])
    assert float(centiles[-1]["p3"]) - (low + (high - low) * (NormalDist().inv_cdf(0.03) + 2)) > 15
    for row in printed:
        chart = intergrowth.WeightForAge.for_head_and_abdomen(float(row["ga_weeks"]))
        ours = [chart.inv_cdf(NormalDist().cdf(z)) for z in range(-3, 4)]
        assert ours[3] == pytest.approx(float(row["z0"]), abs=0.51)
        assert ours == pytest.approx([float(row[f"z{z}"]) for z in range(-3, 4)], rel=0.016)


@pytest.mark.parametrize(
    ("chart", "inputs", "expected", "tolerance"),
    [
        (
            lambda mm: sac_rules.HELLMAN.age(mm).days,
            (5, 10, 20, 30),
            (30.4, 35.4, 45.4, 55.4),
            0.05,
        ),
        (lambda mm: sac_rules.THIRTY_DAYS.age(mm).days, (5, 10, 20, 30), (35, 40, 50, 60), 0),
        (
            lambda mm: intergrowth.age_from_crl(mm).mean,
            (15, 30, 45, 60, 84),
            (58.6, 69.0, 78.2, 86.8, 99.7),
            0.05,
        ),
        (
            lambda mm: robinson.age_from_crl(mm).days,
            (15, 30, 45, 60, 84),
            (55.5, 68.6, 78.7, 87.2, 98.9),
            0.05,
        ),
        (hadlock.age_from_crl, (15, 30, 45, 60, 84), (55.0, 69.0, 79.3, 87.4, 100.3), 0.05),
        (lambda days: intergrowth.crl_for_age(days).mean, (70, 84, 98), (32.6, 55.6, 80.6), 0.05),
        (intergrowth.age_from_head, (100, 175, 250, 300), (99.3, 141.5, 189.8, 230.7), 0.05),
        (lambda fl: intergrowth.age_from_head(250, fl), (55,), (200.5,), 0.05),
        (
            lambda name: intergrowth.size_for_age(name, 20).mean,
            ("HC", "BPD", "OFD", "AC", "FL"),
            (172.5, 48.4, 60.7, 147.7, 31.3),
            0.1,
        ),
        (hadlock.outer_to_inner, (48.4, 79.1), (46.6, 76.5), 0.1),
        (lambda mm: hadlock.age_from("HC", mm) / 7, (100, 175, 300), (14.66, 20.02, 33.26), 0.005),
        (
            lambda pair: hadlock.age_from(*pair),
            (("BPD", 45.04), ("AC", 147.83), ("FL", 30.18)),
            (137, 140, 135),
            0.5,
        ),
        (lambda mm: hadlock.age_from_all(*mm) / 7, ((75, 280, 260, 56),), (29.651,), 0.001),
        (
            lambda name: hadlock.size_for_age(name, 20).mean,
            ("BPD", "HC", "AC", "FL"),
            (46.3, 176.8, 149.1, 32.7),
            0.05,
        ),
        (
            lambda name: hadlock.size_for_age(name, 30).mean,
            ("BPD", "HC", "AC", "FL"),
            (75.7, 284.4, 260.2, 58.4),
            0.05,
        ),
        (lambda hc: hadlock.weight_g(260, 56, hc), (280, None), (1494.7, 1513.4), 0.05),
        (lambda hc: intergrowth.weight_g(hc, 260), (290,), (1499,), 0.5),
        (
            intergrowth.WeightForAge.for_hadlock(30).inv_cdf,
            (0.03, 0.5, 0.97),
            (1175, 1435, 1760),
            0.51,
        ),
        (
            intergrowth.WeightForAge.for_head_and_abdomen(30).inv_cdf,
            (0.03, 0.5, 0.97),
            (1106, 1396, 1783),
            0.51,
        ),
        (
            hadlock.WeightForAge(40).inv_cdf,
            (0.03, 0.1, 0.5, 0.9, 0.97),
            (2714, 3004, 3619, 4234, 4524),
            2,
        ),
        (
            dates.redating_limit_days,
            (62, 63, 111, 112, 153, 154, 195, 196),
            (5, 7, 7, 10, 10, 14, 14, 21),
            0,
        ),
    ],
)
def test_check_values(chart, inputs, expected, tolerance):
    assert list(map(chart, inputs)) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    ("chart", "values"),
    [
        (lambda mm: sac_rules.HELLMAN.age(mm).days, (1, 70)),
        (lambda mm: robinson.age_from_crl(mm).days, (4.9,)),
        (intergrowth.age_from_crl, (14.9, 95.1)),
        (hadlock.age_from_crl, (84.1,)),
        (intergrowth.age_from_head, (60, 90, 360, 5000)),
        (lambda weeks: intergrowth.size_for_age("HC", weeks), (13.9, 40.1)),
        (lambda mm: hadlock.age_from("FL", mm), (5, 95)),
        (intergrowth.WeightForAge.for_hadlock, (17.9, 41.1)),
        (lambda ac_mm: intergrowth.weight_g(350, ac_mm), (401,)),
    ],
)
def test_no_chart_extrapolates(chart, values):
    for value in values:
        with pytest.raises(OutOfRange, match="outside"):
            chart(value)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-21",
        "20260321",
        "2026/3/21",
        "21.03.2026",
        "21/03/2026",
        "3/21/2026",
        "21 Mar 2026",
        "March 21, 2026",
        "2026-03-21 00:00:00",
    ],
)
def test_dates_as_people_write_them(text):
    assert dates.parse_date(text, "date") == date(2026, 3, 21)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2026", "2026-01-02 or 2026-02-01"),
        ("2026-02-30", "isn't a date"),
        ("21.03.26", "isn't"),
        ("46102", "isn't"),
    ],
)
def test_an_ambiguous_or_impossible_date_gets_a_message(text, cause):
    with pytest.raises(OutOfRange, match=cause):
        dates.parse_date(text, "date")
