from datetime import date
from itertools import count

import numpy as np
import pytest

from helpers import obgyn, row, table, write_dicom, write_picture
from obgyn.cases.case import Case
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import Curve, Ellipse, Ruler
from obgyn.pregnancy.examination import Examination
from obgyn.scans.calibration import Calibration
from obgyn.scans.scan import Source

_pictures = count()


def measured(
    name, mm, state="approved", day="20260601", patient="p", scale=1.0, picture=None, **details
):
    """A case on a picture of its own that measures `mm`."""
    ruler, circle = (
        Ruler(((100, 100), (100 + mm, 100))),
        Ellipse.from_axes((300, 300), mm / 2 / np.pi, mm / 2 / np.pi, 0),
    )
    task, part, shape = {
        "CRL": ("crl", "CRL", ruler),
        "FL": ("femur", "FL", ruler),
        "NT": ("nuchal", "NT", ruler),
        "BPD": ("head", "BPD", ruler),
        "third": ("sac-third", "third diameter", ruler),
        "HC": ("head", "head", circle),
        "AC": ("abdomen", "abdomen", circle),
        "MSD": ("sac", "sac", Curve.of(Ellipse.from_axes((300, 300), mm / 2, mm / 2, 0).trace(32))),
    }[name]
    source = Source(
        "x",
        (800, 600),
        digest=picture or str(next(_pictures)),
        study_uid=day,
        patient=patient,
        study_date=day,
    )
    calibration = Calibration().typed(scale) if scale else Calibration()
    return Case(task, source, calibration, {0: {part: shape}}, state=state, details=details)


def results(cases, earlier=(), fetus="A", **details):
    return {
        entry.measurement.name: entry.measurement
        for entry in Examination(cases, details, earlier).table()
        if entry.fetus == fetus
    }


def due(found):
    return date.fromordinal(found["EDD"].value)


def biometry(**options):
    return [measured(name, mm, **options) for name, mm in (("HC", 280), ("AC", 260), ("FL", 56))]


def test_weight_and_centiles_go_with_their_own_charts():
    found = results(biometry(), ga_days=210)
    assert (found["EFW"].value, found["HC_z"].value) == (
        pytest.approx(1494.7, abs=0.1),
        pytest.approx(0.17, abs=0.01),
    )
    assert (55 < found["EFW_centile"].value < 70, "2020" in found["EFW_centile"].note) == (
        True,
        True,
    )
    by_hadlock = results(biometry(), ga_days=210, chart="hadlock")
    assert (by_hadlock["HC_z"].value, 30 < by_hadlock["EFW_centile"].value < 45) == (
        pytest.approx(-0.44, abs=0.01),
        True,
    )
    assert "2017" in results(biometry()[:2], ga_days=210)["EFW_centile"].note


def test_each_chart_gets_the_bpd_that_it_expects():
    assert results([measured("BPD", 78.9)], ga_days=210)["BPD_z"].value == pytest.approx(
        0, abs=0.02
    )
    assert results([measured("BPD", 78.35)], ga_days=210, chart="hadlock")[
        "BPD_z"
    ].value == pytest.approx(0, abs=0.02)


def test_a_centile_needs_an_age_from_another_source():
    assert not [name for name in results(biometry()) if name.endswith(("_z", "_centile"))]


def test_the_sac_never_dates_the_pregnancy():
    found = results([measured("MSD", 20)], lmp="2026-03-01")
    assert (found["GA_MSD"].value, {"GA_combined", "GA_difference", "EDD"} & found.keys()) == (
        pytest.approx(45.4, abs=0.1),
        set(),
    )
    assert results([measured("MSD", 50), measured("CRL", 30)])[
        "GA_combined"
    ].value == pytest.approx(69.0, abs=0.05)


@pytest.mark.parametrize(
    ("lmp", "redated", "expected"),
    [("2026-03-17", False, date(2026, 12, 22)), ("2026-03-16", True, date(2026, 12, 29))],
)
def test_redating_needs_more_than_the_limit(lmp, redated, expected):
    found = results([measured("CRL", 30)], lmp=lmp)
    assert (bool(found["GA_difference"].finding), due(found)) == (redated, expected)


def test_the_earliest_crl_wins_and_later_size_never_redates():
    first, second = (
        Examination([measured("CRL", mm, day=day)], {})
        for mm, day in ((30, "20260112"), (70, "20260126"))
    )
    last_pregnancy = Examination([measured("CRL", 30, day="20240112")], {})
    found = results(biometry(), [second, last_pregnancy, first], lmp="2025-10-01")
    assert (found["GA_known"].value, due(found)) == (
        pytest.approx(69 + 140, abs=0.05),
        date(2026, 8, 11),
    )
    small = results([measured("HC", 200)], [first])
    assert (due(small), "Established dates stand" in small["GA_difference"].finding) == (
        date(2026, 8, 11),
        True,
    )
    assert "confirmed by the CRL" in results(biometry(), [first], lmp="2025-11-01")["GA_known"].note


def test_a_crl_over_84_mm_gives_way_to_biometry():
    assert "HC" in results([measured("CRL", 90), measured("HC", 105)])["GA_combined"].note


@pytest.mark.parametrize("lmp", ["01/02/2026", "2026-07-01", "2024-01-01", "soon"])
def test_a_wrong_date_gives_a_message_and_no_number(lmp):
    found = results(biometry(), lmp=lmp)
    assert (
        found["GA_known"].value,
        bool(found["GA_known"].note),
        {"EDD", "HC_centile"} & found.keys(),
    ) == (
        None,
        True,
        set(),
    )


def test_twins_patients_pixels_and_rejections_stay_out():
    cases = [
        measured("CRL", 30),
        measured("CRL", 40, fetus="B"),
        measured("FL", 50, scale=None),
        measured("FL", 50, "rejected"),
    ]
    assert (
        results(cases)["CRL"].value,
        results(cases, fetus="B")["CRL"].value,
        "FL" in results(cases),
    ) == (
        30,
        40,
        False,
    )
    with pytest.raises(ObGynError, match="different examinations"):
        results([measured("HC", 280), measured("AC", 260, patient="q")])


def test_repeats_are_averaged_and_the_largest_approved_nt_counts():
    cases = [
        measured("CRL", 64),
        measured("CRL", 66),
        measured("NT", 2),
        measured("NT", 2.48),
        measured("NT", 4, "corrected"),
    ]
    found = results(cases)
    assert (found["CRL"].value, found["NT"].value, found["NT_centile"].value) == pytest.approx(
        (65, 2.48, 95), abs=0.1
    )


def test_a_result_is_approved_only_if_all_its_inputs_are():
    entries = Examination([*biometry()[:2], measured("FL", 56, "corrected")], {}).table()
    assert {e.measurement.name: e.approved for e in entries}.items() >= {
        "HC": True,
        "FL": False,
        "EFW": False,
        "EDD": False,
    }.items()


CONFIRMED = {"transvaginal": True, "A.embryo": False, "A.heartbeat": False}


@pytest.mark.parametrize(
    ("third", "details", "words"),
    [
        (26, CONFIRMED, "meets a criterion"),
        (22.8, CONFIRMED, "suspicious only"),
        (26, CONFIRMED | {"transvaginal": False}, ""),
        (26, {"transvaginal": True, "A.embryo": False}, ""),
        (26, CONFIRMED | {"A.embryo": True}, ""),
        (26, CONFIRMED | {"A.heartbeat": True}, "Check the entries"),
        (None, CONFIRMED, ""),
    ],
)
def test_only_three_diameters_with_the_clinicians_answers_meet_the_threshold(third, details, words):
    found = results(
        [measured("MSD", 25.5), *([measured("third", third)] if third else [])], **details
    )
    findings = "".join(each.finding for each in found.values())
    assert words in findings if words else not findings


def test_the_third_diameter_must_come_from_another_image():
    assert (
        results(
            [measured("MSD", 26, picture="a"), measured("third", 26, picture="a")], **CONFIRMED
        )["MSD_3"].value
        is None
    )


def test_the_growth_chart_holds_the_centiles_and_the_point():
    chart = Examination(biometry(), {"ga_days": 210}).fetuses()[0].growth_chart("HC")
    at = int(np.flatnonzero(chart.x == 30)[0])
    assert ([curve[at] for curve in chart.curves.values()], chart.x[0], chart.x[-1]) == (
        pytest.approx([263.2, 278.4, 293.6, 280], abs=0.1),
        14,
        40,
    )


def test_the_command_line_gives_ages_and_with_a_hint_centiles(tmp_path, head):
    for name in ("lmp", "days", "odd", "none"):
        write_dicom(tmp_path / "in" / f"{name}.dcm", head[0])
    write_picture(tmp_path / "in" / "undated.png", head[0])
    hints = "file;LMP;GA days;spacing_mm\nlmp.dcm;31.12.2025\ndays.dcm;;21+5\n"
    hints += "odd.dcm;01/02/2026\nundated.png;2025-12-31;;0,16\n"
    (tmp_path / "hints.csv").write_text(hints)
    out = tmp_path / "out"
    assert (
        obgyn("measure", "head", tmp_path / "in", "--out", out, "--hints", tmp_path / "hints.csv")
        == 0
    )
    assert float(row(out, "GA_HC", "none.dcm")["value"]) == pytest.approx(152, abs=3)
    assert (
        row(out, "HC_centile", "lmp.dcm")["value"]
        == row(out, "HC_centile", "days.dcm")["value"]
        != ""
    )
    for name, cause in (("odd.dcm", "could be"), ("undated.png", "no date")):
        assert (
            row(out, "HC_centile", name)["value"],
            cause in row(out, "HC_centile", name)["note"],
        ) == ("", True)
    assert not [
        each
        for each in table(out)
        if each["file"].endswith("none.dcm") and "centile" in each["name"]
    ]
