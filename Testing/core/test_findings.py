"""Each cut-off on both its sides, and what a finding needs besides a size."""

from dataclasses import replace

import pytest

from measured import examination, measured, results
from obgyn.cases.case import Case
from obgyn.geometry.shapes import Rectangle
from obgyn.references import viability
from obgyn.results.findings import Phase
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination
from obgyn.study.summary import summarise
from obgyn.tasks.nuchal.measures import RAISED
from obgyn.tasks.nuchal.parts import NuchalOptions
from obgyn.tasks.nuchal.ranking import ABOVE_THE_95TH
from obgyn.tasks.pelvic_floor import quantities as pelvic

NO_EMBRYO = {"transvaginal": True, "embryo": False, "heartbeat": False}
NO_HEARTBEAT = {"transvaginal": True, "embryo": True, "heartbeat": False}


def findings(cases, **entries):
    return [finding for result in results(cases, **entries).values() for finding in result.findings]


def sac(mm):
    """Three diameters of exactly that size."""
    case = measured("MSD", mm)
    rectangle = Rectangle.upright((288, 288, 288 + mm, 288 + mm))
    shapes = {0: {**case.shapes[0], "sac rectangle": rectangle}}
    return [replace(case, shapes=shapes), measured("third", mm)]


@pytest.mark.parametrize(
    ("mm", "expected"),
    [
        (15.99, []),
        (16, [viability.SUSPICIOUS_SAC]),
        (24.99, [viability.SUSPICIOUS_SAC]),
        (25, [viability.FAILED_BY_SAC]),
    ],
)
def test_the_sacs_criteria_are_unrounded(mm, expected):
    assert findings(sac(mm), **NO_EMBRYO) == expected


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (NO_EMBRYO | {"transvaginal": False}, []),
        (NO_EMBRYO | {"transvaginal": None}, []),
        (NO_EMBRYO | {"heartbeat": None}, [viability.FAILED_BY_SAC]),
        (NO_EMBRYO | {"embryo": None}, []),
        (NO_EMBRYO | {"embryo": True}, [viability.NO_HEARTBEAT]),
        (NO_EMBRYO | {"heartbeat": True}, [viability.CONTRADICTION]),
    ],
)
def test_a_large_sac_needs_the_clinicians_answers(entries, expected):
    assert findings(sac(26), **entries) == expected


def test_a_measured_embryo_contradicts_an_empty_sac():
    assert findings([*sac(26), measured("CRL", 8)], **NO_EMBRYO) == [viability.CONTRADICTION]


def test_two_diameters_meet_no_criterion():
    assert findings([measured("MSD", 30)], **NO_EMBRYO) == []


def test_the_third_diameter_must_come_from_another_image():
    cases = [measured("MSD", 26, picture="a"), measured("third", 26, picture="a")]
    assert results(cases, **NO_EMBRYO)["MSD_3"].value is None


def test_the_mean_of_three_is_approved_only_with_both_images():
    found = results([measured("MSD", 24), measured("third", 30, "corrected")])
    assert found["MSD_3"].value == pytest.approx(26, abs=0.1)
    assert not found["MSD_3"].approved


@pytest.mark.parametrize(
    ("mm", "entries", "expected"),
    [
        (6.99, NO_HEARTBEAT, [viability.SUSPICIOUS_CRL]),
        (7, NO_HEARTBEAT, [viability.FAILED_BY_CRL]),
        (20, NO_HEARTBEAT | {"heartbeat": True}, []),
        (20, NO_HEARTBEAT | {"heartbeat": None}, []),
        (9, NO_HEARTBEAT | {"embryo": None}, [viability.FAILED_BY_CRL]),
        (20, NO_HEARTBEAT | {"transvaginal": False}, [viability.NO_HEARTBEAT_UNCONFIRMED]),
    ],
)
def test_an_embryo_with_no_heartbeat(mm, entries, expected):
    assert findings([measured("CRL", mm)], **entries) == expected


def test_one_twins_answers_never_count_for_the_other():
    cases = [measured("CRL", 9), measured("CRL", 9, fetus="B")]
    table = Examination(cases, Entered().changed("B", **NO_HEARTBEAT)).table()
    assert [result.fetus for result in table if result.findings] == ["B"]


def test_one_long_repeat_is_no_failed_pregnancy():
    longer = measured("CRL", 7.2)
    visit = examination([longer, measured("CRL", 6.4)], **NO_HEARTBEAT)
    assert visit.summary(longer).findings == []
    assert [result.findings for result in visit.table() if result.findings] == [
        (viability.SUSPICIOUS_CRL,)
    ]


@pytest.mark.parametrize(("mm", "expected"), [(3.494, []), (3.496, [RAISED])])
def test_an_nt_that_reads_3_50_is_flagged(mm, expected):
    assert findings([measured("NT", mm)]) == expected


def test_an_nt_in_pixels_is_never_flagged():
    assert findings([measured("NT", 40, scale=None)]) == []


def nt_with_crl(mm, crl_mm, measured_crl=False, **fields) -> Case:
    options = NuchalOptions(crl_mm=crl_mm, crl_is_measured=measured_crl)
    return measured("NT", mm, options=options, **fields)


@pytest.mark.parametrize(("mm", "expected"), [(2.46, []), (2.50, [ABOVE_THE_95TH])])
def test_the_95th_centile(mm, expected):
    assert findings([nt_with_crl(mm, 65)]) == expected


def test_a_typed_crl_ranks_the_nt_and_dates_nothing():
    found = results([nt_with_crl(3.0, 50)])
    assert found["CRL"].value == 50
    assert found["CRL"].approved
    assert found["NT_centile"].findings == (ABOVE_THE_95TH,)
    assert not {"GA_CRL", "GA_combined", "EDD"} & found.keys()


def test_a_typed_crl_stands_beside_a_measured_one():
    found = results([nt_with_crl(3.0, 50), measured("CRL", 65)])
    assert found["CRL"].value == 65
    assert found["CRL_typed"].value == 50
    assert "CRL of 50 mm" in found["NT_centile"].note


def test_a_crl_typed_on_one_repeat_ranks_the_largest():
    found = results([nt_with_crl(2.0, 50), measured("NT", 3.0)])
    assert found["NT_delta"].value == pytest.approx(3.0 - found["NT_median"].value)


def test_a_crl_typed_on_one_repeat_ranks_the_other_on_its_own_image_too():
    other = measured("NT", 3.0)
    visit = examination([nt_with_crl(2.0, 50), other, measured("CRL", 60)])
    of_image = {result.name: result for result in visit.summary(other).measurements}
    of_examination = {result.name: result for result in visit.table()}
    assert of_image["NT_centile"].value == of_examination["NT_centile"].value


def test_an_unapproved_crl_gives_an_unapproved_centile_and_none_on_the_approved_image():
    nt = measured("NT", 3.0)
    visit = examination([nt, measured("CRL", 50, "corrected")])
    assert not {result.name: result for result in visit.table()}["NT_centile"].approved
    assert [result.name for result in visit.summary(nt).measurements] == ["NT"]


def test_an_exported_nt_keeps_its_centile_without_the_crls_image():
    nt = measured("NT", 3.0)
    exported = examination([nt, measured("CRL", 50.04)]).completed(nt)
    assert exported.options == NuchalOptions(crl_mm=50.0, crl_is_measured=True)
    assert summarise(exported).findings == [ABOVE_THE_95TH.text]
    assert findings([exported]) == [ABOVE_THE_95TH]


@pytest.mark.parametrize(
    "crl", [measured("CRL", 50, "rejected"), measured("CRL", 50, fetus="B")], ids=["rejected", "B"]
)
def test_the_copy_of_a_crl_goes_when_that_crl_no_longer_counts(crl):
    nt = nt_with_crl(3.0, 50, measured_crl=True)
    assert "NT_centile" not in results([nt, crl])
    assert examination([nt, crl]).completed(nt).options == NuchalOptions()


def test_the_copy_of_a_crl_gives_way_to_its_correction():
    found = results([nt_with_crl(3.0, 50, measured_crl=True), measured("CRL", 70)])
    assert "CRL of 70 mm" in found["NT_centile"].note


@pytest.mark.parametrize(
    ("quantity", "phase", "passes", "doesnt"),
    [
        (pelvic.DESCENT, None, 25, 24.9),
        (pelvic.ROTATION, None, 45, 44.9),
        (pelvic.RECTOCELE_DEPTH, Phase.VALSALVA, 10, 9.9),
        (pelvic.BLADDER_HEIGHT, Phase.VALSALVA, -10, -9.9),
        (pelvic.CERVIX_HEIGHT, Phase.VALSALVA, 15, 15.1),
        (pelvic.AMPULLA_HEIGHT, Phase.VALSALVA, -15, -14.9),
        (pelvic.HIATAL_DIAMETER, Phase.VALSALVA, 60, 59.9),
        (pelvic.RETROVESICAL_ANGLE, Phase.VALSALVA, 140, 139.9),
    ],
)
def test_the_pelvic_floors_cut_offs(quantity, phase, passes, doesnt):
    result = Result(quantity, passes, quantity.unit, phase=phase)
    assert result.against_cut_off().findings
    assert not replace(result, value=doesnt).against_cut_off().findings
    assert not replace(result, phase=Phase.REST).against_cut_off().findings
    assert not replace(result, unit=Unit.PX).against_cut_off().findings
