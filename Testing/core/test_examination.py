"""Gathering an examination's images, and weighing its fetuses."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import obgyn, row, table, write_dicom, write_picture
from measured import biometry, examination, measured, results
from obgyn.cases.facts import Facts
from obgyn.errors import DocumentError, ObGynError
from obgyn.geometry.shapes import Curve, Ruler
from obgyn.study.entered import Entered
from obgyn.study.growth_charts import growth_chart
from obgyn.study.report import Report
from obgyn.study.summary import Status, summarise


def test_weight_and_centiles_go_with_their_own_charts():
    found = results(biometry(), ga_days=210)
    assert found["EFW"].value == pytest.approx(1494.7, abs=0.1)
    assert found["HC_z"].value == pytest.approx(0.17, abs=0.01)
    assert found["HC_centile"].value == pytest.approx(56.8, abs=0.4)
    assert 55 < found["EFW_centile"].value < 70
    assert found["EFW_centile"].equation.name == "INTERGROWTH-21st 2020"

    by_hadlock = results(biometry(), ga_days=210, chart="hadlock")
    assert by_hadlock["HC_z"].value == pytest.approx(-0.44, abs=0.01)
    assert 30 < by_hadlock["EFW_centile"].value < 45

    without_femur = results(biometry()[:2], ga_days=210)
    assert without_femur["EFW_centile"].equation.name == "INTERGROWTH-21st 2017"


def test_a_weight_without_the_head_has_no_centile():
    found = results(biometry()[1:], ga_days=210)
    assert found["EFW"].value == pytest.approx(1513.4, abs=0.1)
    assert "EFW_centile" not in found


def test_a_fetus_too_large_to_date_is_still_weighed():
    found = results(biometry(345, 382, 74), ga_days=273)
    assert found["GA_AC"].value is None
    assert found["EFW"].value == pytest.approx(4130, abs=10)
    assert found["EFW_centile"].value > 95


def test_a_femur_too_short_to_date_is_still_weighed():
    found = results(biometry(175, 150, 12))
    assert found["GA_FL"].value is None
    assert found["EFW"].value == pytest.approx(201, abs=1)


@pytest.mark.parametrize(
    ("cases", "reason"),
    [
        (biometry(fl=140), "Check the scale"),
        (biometry(70, 55, 8), "under 14 weeks"),
        (biometry(175, 150)[:2], "Before 22 weeks"),
        (biometry(360, 420)[:2], "formula without FL"),
    ],
)
def test_no_weight_where_no_formula_holds(cases, reason):
    weight = results(cases)["EFW"]
    assert weight.value is None
    assert reason in weight.note


def test_each_chart_gets_the_bpd_that_it_expects():
    by_intergrowth = results([measured("BPD", 78.9)], ga_days=210)
    assert by_intergrowth["BPD_z"].value == pytest.approx(0, abs=0.02)
    by_hadlock = results([measured("BPD", 78.35)], ga_days=210, chart="hadlock")
    assert by_hadlock["BPD_z"].value == pytest.approx(0, abs=0.02)
    assert by_hadlock["GA_BPD"].value == pytest.approx(212.5, abs=0.1)


def test_a_centile_needs_an_age_from_another_source():
    assert not [name for name in results(biometry()) if name.endswith(("_z", "_centile"))]


def test_twins_pixels_and_rejections_stay_out_of_a_fetuss_sizes():
    cases = [
        measured("CRL", 30),
        measured("CRL", 40, fetus="B"),
        measured("FL", 50, scale=None),
        measured("FL", 50, "rejected"),
    ]
    assert results(cases)["CRL"].value == 30
    assert results(cases, fetus="B")["CRL"].value == 40
    assert "FL" not in results(cases)
    assert results(cases)["FL_px"].text() == "50.0 px"


def test_two_patients_make_no_examination():
    with pytest.raises(ObGynError, match="different examinations"):
        results([measured("HC", 280), measured("AC", 260, patient="q")])


def test_a_twin_sac_counts_for_the_next_letter():
    case = measured("MSD", 20, fetus="B")
    twin = Curve.of(case.shapes[0]["sac"].array * 1.5)
    case = replace(case, shapes={0: {**case.shapes[0], "twin sac": twin}})
    assert results([case], fetus="B")["MSD"].value == pytest.approx(20, abs=0.1)
    assert results([case], fetus="C")["MSD"].value == pytest.approx(30, abs=0.1)
    assert {"MSD_twin", "GA_MSD_twin"} <= {each.name for each in summarise(case).measurements}


def test_repeats_are_averaged_and_the_largest_approved_nt_counts():
    cases = [
        measured("CRL", 64),
        measured("CRL", 66),
        measured("NT", 2),
        measured("NT", 2.48),
        measured("NT", 4, "corrected"),
    ]
    found = results(cases)
    assert found["CRL"].value == pytest.approx(65)
    assert found["CRL"].note == "Mean of 2 images. They give 64.0 mm, 66.0 mm."
    assert found["NT"].value == pytest.approx(2.48)
    assert found["NT_centile"].value == pytest.approx(95, abs=0.1)


def test_a_picture_that_is_loaded_twice_counts_once():
    cases = [measured("FL", 50, picture="a"), measured("FL", 50, picture="a"), measured("FL", 56)]
    assert results(cases)["FL"].value == pytest.approx(53)


def test_a_repeat_with_no_value_is_named_beside_the_others():
    off_the_picture = replace(measured("FL", 50), shapes={0: {"FL": Ruler(((5, 5), (-90, 5)))}})
    found = results([measured("FL", 50), off_the_picture])
    assert found["FL"].value == 50
    assert "outside the picture" in found["FL"].note
    assert "outside the picture" in results([off_the_picture])["FL"].note


@given(st.permutations([*biometry(), measured("FL", 58), measured("HC", 250, "proposed")]))
def test_the_order_of_the_images_changes_no_value(cases):
    found = results(cases, ga_days=210)
    assert found["HC"].value == pytest.approx(280)
    assert found["FL"].value == pytest.approx(57)
    assert list(found) == list(results(biometry(), ga_days=210))


def test_a_result_is_approved_only_if_all_its_inputs_are():
    found = results([*biometry()[:2], measured("FL", 56, "corrected")], ga_days=210)
    assert found["HC"].approved
    assert found["HC_centile"].approved
    for name in ("FL", "FL_centile", "GA_FL", "EFW", "EFW_centile", "EDD"):
        assert not found[name].approved


def test_a_proposal_that_an_approved_value_displaced_leaves_the_report():
    approved = measured("HC", 280)
    report = Report.of_examination(examination([approved, measured("HC", 250, "proposed")]))
    assert [case.id for case in report.cases] == [approved.id]
    assert report.approved


def test_one_unapproved_image_makes_the_report_unapproved_unless_it_is_left_out():
    whole = examination([measured("HC", 280), measured("FL", 56, "corrected")], ga_days=210)
    assert Report.of_examination(whole).review == "Not approved: 1 of 2 images."
    sent = Report.of_examination(whole.approved_only())
    names = {result.name for result in sent.results}
    assert sent.approved
    assert "HC_centile" in names
    assert "FL" not in names


def test_a_rejected_case_gives_no_value():
    assert summarise(measured("HC", 280, "rejected")).measurements == ()


def test_an_implausible_proposal_needs_review():
    assert summarise(measured("FL", 140, "proposed")).status is Status.NEEDS_REVIEW
    assert summarise(measured("FL", 60, "proposed")).status is Status.PROPOSED


def test_the_files_facts_count_until_they_are_overruled_or_cleared():
    case = measured("HC", 280, facts=Facts(lmp="2025-11-03", chart="hadlock"))
    assert results([case])["GA_known"].value == 210
    assert results([case])["HC_z"].equation.name == "Hadlock 1984"
    assert results([case], lmp="2025-11-10")["GA_known"].value == 203
    assert "GA_known" not in results([case], lmp=None)


def test_files_that_differ_on_a_date_give_a_message_and_no_centile():
    cases = [
        measured("HC", 280, facts=Facts(lmp="2025-11-03")),
        measured("FL", 56, facts=Facts(lmp="2025-10-03")),
    ]
    assert "another lmp" in results(cases)["GA_known"].note
    assert "HC_centile" not in results(cases)
    assert "HC_centile" in results(cases, lmp="2025-11-03")


def test_an_image_reads_as_its_examination_does():
    case = measured("HC", 280, facts=Facts(lmp="2025-10-03"))
    visit = examination([case], lmp="2025-11-03", chart="hadlock")
    of_image = {result.name: result.value for result in visit.summary(case).measurements}
    of_examination = {result.name: result.value for result in visit.table()}
    assert of_image.items() <= of_examination.items()
    assert "HC_centile" in of_image
    assert summarise(visit.completed(case)).measurements == visit.summary(case).measurements


def test_entries_are_stored_by_name_and_come_back():
    entered = Entered().changed("B", lmp="2026-01-05", heartbeat=False, ga_days=None)
    assert entered.stored() == {"lmp": "2026-01-05", "B.heartbeat": False, "ga_days": None}
    assert Entered.from_stored(entered.stored()) == entered
    with pytest.raises(DocumentError, match="no colour"):
        entered.changed("A", colour="red")


def test_the_growth_chart_holds_the_centiles_and_the_point():
    chart = growth_chart(examination(biometry(), ga_days=210), "HC")
    (at,) = np.flatnonzero(chart.x == 30)
    values = [curve[at] for curve in chart.curves.values()]
    assert values == pytest.approx([261.0, 266.6, 278.4, 290.2, 295.8], abs=0.1)
    assert chart.points["Fetus A"] == pytest.approx(np.array([[30, 280]]))
    assert chart.x[0] == 14
    assert chart.x[-1] == 40


def test_the_command_line_gives_ages_and_with_a_hint_centiles(tmp_path, head):
    for name in ("lmp", "days", "odd", "none"):
        write_dicom(tmp_path / "in" / f"{name}.dcm", head[0])
    write_picture(tmp_path / "in" / "undated.png", head[0])
    hints = tmp_path / "hints.csv"
    hints.write_text(
        "file;LMP;GA days;spacing_mm\nlmp.dcm;31.12.2025\ndays.dcm;;21+5\n"
        "odd.dcm;01/02/2026\nundated.png;2025-12-31;;0,16\n"
    )
    out = tmp_path / "out"
    assert obgyn("measure", "head", tmp_path / "in", "--out", out, "--hints", hints) == 0
    assert float(row(out, "GA_HC", "none.dcm")["value"]) == pytest.approx(152, abs=3)
    by_period = row(out, "HC_centile", "lmp.dcm")["value"]
    assert by_period != ""
    assert by_period == row(out, "HC_centile", "days.dcm")["value"]
    for name, cause in (("odd.dcm", "could be"), ("undated.png", "no date")):
        assert row(out, "HC_centile", name)["value"] == ""
        assert cause in row(out, "HC_centile", name)["note"]
    undated = [each["name"] for each in table(out) if each["file"].endswith("none.dcm")]
    assert "HC_centile" not in undated
