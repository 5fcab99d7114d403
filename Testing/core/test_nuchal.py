"""Nuchal translucency: its chart, finding the band, and placing the calipers."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import obgyn, row, scan_of, table, values, write_dicom, write_picture
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, Refusal
from obgyn.geometry.shapes import Ruler
from obgyn.phantoms.ultrasound import grid_mm, step
from obgyn.study.summary import summarise
from obgyn.tasks.nuchal.band import Band
from obgyn.tasks.nuchal.chart import centile, thickness_at
from obgyn.tasks.nuchal.edges import find_edges
from obgyn.tasks.nuchal.fuzzy_mrf import fuzzy_c_means, hmrf_em, level_set
from obgyn.tasks.nuchal.parts import NuchalOptions
from obgyn.tasks.nuchal.phantom import nuchal_phantom
from obgyn.tasks.registry import TASKS
from obgyn.training import sources

NUCHAL = TASKS["nuchal"]
MM = 0.075


@pytest.fixture(scope="module")
def neck():
    return nuchal_phantom(1.8)


def nt(frame, mm=MM, **hint):
    return values(NUCHAL, NUCHAL.run(scan_of(frame, mm=mm), Hint(**hint)))["NT"]


def by_hand(length_px, mm=0.1, crl_mm=None):
    scan = scan_of(np.zeros((200, 200), np.uint8), mm=mm)
    case = NUCHAL.new_case(scan).with_inputs(options=NuchalOptions(crl_mm=crl_mm))
    return case.with_shape(0, "NT", Ruler(((50, 50), (50, 50 + length_px))))


@pytest.mark.parametrize(
    ("crl", "expected"),
    [
        (45, (0.86, 1.18, 2.16, 3.69)),
        (55, (1.10, 1.51, 2.19, 3.38)),
        (65, (1.30, 1.78, 2.48, 3.14)),
        (75, (1.43, 1.95, 2.68, 3.16)),
        (84, (1.45, 1.98, 2.70, 3.14)),
    ],
)
def test_the_chart_gives_its_check_values(crl, expected):
    thicknesses_mm = [thickness_at(each, crl) for each in (5, 50, 95, 99)]
    assert thicknesses_mm == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("crl", [44.9, 84.1, 6.5, -60])
def test_the_chart_does_not_extrapolate(crl):
    with pytest.raises(ObGynError, match="outside"):
        centile(2, crl)
    assert values(NUCHAL, by_hand(20, crl_mm=crl)) == {"NT": 2, "CRL": crl, "NT_centile": None}


def test_an_nt_is_ranked_for_its_crl():
    expected = {
        "NT": 2.48,
        "CRL": 65,
        "NT_centile": 95,
        "NT_median": 1.78,
        "NT_95th": 2.48,
        "NT_delta": 0.7,
        "NT_MoM": 1.39,
    }
    assert values(NUCHAL, by_hand(24.8, crl_mm=65)) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("length_px", "is_flagged"), [(34.9, False), (34.96, True), (35, True), (80, True)]
)
def test_an_nt_that_reads_as_raised_is_flagged(length_px, is_flagged):
    (thickness,) = NUCHAL.measure(by_hand(length_px))
    assert bool(thickness.finding) == is_flagged


@pytest.mark.parametrize(("length_px", "is_flagged"), [(24, False), (26, True)])
def test_an_nt_above_the_95th_centile_is_flagged(length_px, is_flagged):
    results = {each.name: each for each in NUCHAL.measure(by_hand(length_px, crl_mm=65))}
    assert bool(results["NT_centile"].finding) == is_flagged


def test_without_a_scale_there_is_no_centile_and_no_flag():
    (only,) = NUCHAL.measure(by_hand(40, mm=None, crl_mm=65))
    assert only.unit == "px"
    assert not only.finding


@pytest.mark.parametrize(("mm", "is_coarse"), [(0.1, False), (0.12, True), (None, False)])
def test_a_coarse_pixel_is_pointed_out(mm, is_coarse):
    remarks = " ".join(summarise(by_hand(20, mm)).remarks)
    assert ("coarser" in remarks) == is_coarse


@given(st.floats(1, 8), st.floats(-0.5, 0.5), st.floats(0.7, 1.4))
def test_edges_are_sub_pixel_and_square_to_the_band_at_any_angle_and_aspect(
    thickness, angle, aspect
):
    pixel = (0.08, 0.08 * aspect)
    along = np.array([np.cos(angle), np.sin(angle)])
    normal = (-along[1], along[0])
    outside = np.abs((grid_mm((400, 400), pixel) - 12) @ normal) - thickness / 2
    lines = step(-outside, 0.12) * step(outside - 0.9, 0.12)
    frame = (10 + 200 * lines).astype(np.uint8)
    middle = 12 + np.linspace(-9, 9, 60)[:, None] * along
    too_short = np.array([0, (thickness / 2 - 0.15) / along[0]])
    rough = Band((middle - too_short) / pixel, (middle + too_short) / pixel)
    assert find_edges(frame, rough, pixel).thickness == pytest.approx(thickness, abs=0.04)


@pytest.mark.parametrize("true_mm", [1.2, 2.5, 4.2, 7.0])
def test_a_simulated_band_is_measured_whatever_its_width(true_mm):
    assert nt(nuchal_phantom(true_mm)) == pytest.approx(true_mm, abs=max(0.15, 0.05 * true_mm))


@pytest.mark.parametrize("axes", [1, 0, (0, 1)])
def test_the_fetus_may_face_any_way(neck, axes):
    assert nt(np.flip(neck, axes)) == pytest.approx(nt(neck), abs=0.05)


def test_pixels_need_not_be_square():
    pixel = (0.1, 0.06)
    assert nt(nuchal_phantom(1.8, pixel), pixel) == pytest.approx(1.8, abs=0.15)


def test_a_click_or_a_box_overrules_the_network(neck):
    amnion_gap = (390, 436)
    for hint in (Hint(click=amnion_gap), Hint(box=(330, 424, 460, 448))):
        calipers = NUCHAL.run(scan_of(neck, mm=MM), hint).shapes[0]["NT"].array
        assert calipers[0, 1] > 415
    left = NUCHAL.run(scan_of(neck, mm=MM), Hint(box=(180, 360, 280, 430))).shapes[0]["NT"].array
    assert 180 <= left[0, 0] <= 282


def test_no_band_no_number(head):
    with pytest.raises(Refusal, match="sagittal"):
        nt(head[0])
    with pytest.raises(Refusal, match="by hand"):
        nt(np.full((300, 400), 80, np.uint8), box=(100, 100, 300, 150))
    with pytest.raises(ObGynError, match="outside the picture"):
        nt(head[0], box=(900, 900, 1000, 950))


def test_the_papers_method_gives_its_three_figures(neck):
    case = NUCHAL.run(scan_of(neck, mm=MM), Hint(options=NuchalOptions(method="paper")))
    found = values(NUCHAL, case)
    assert found["NT"] == pytest.approx(found["band_maximum"], abs=0.001)
    assert found["NT"] == pytest.approx(1.8, abs=0.3)
    assert 0 < found["band_minimum"] < found["NT"] < found["band_area"]
    assert "HMRF" in summarise(case).method


def test_each_stage_of_the_papers_method_cleans_a_noisy_band():
    truth = np.zeros((60, 120), bool)
    truth[20:40] = True
    noise = np.random.default_rng(0).normal(0, 30, truth.shape)
    grey = np.clip(np.where(truth, 40, 140) + noise, 0, 255).astype(np.float32)
    membership = fuzzy_c_means(grey, 2)[0]
    clustered = membership > 0.5
    assert np.mean(clustered != truth) > 0.03
    assert np.mean(level_set(grey, membership) != truth) < 0.01
    assert np.mean(hmrf_em(grey, clustered) != truth) < 0.01


def test_a_raised_nt_is_flagged_in_every_export(tmp_path):
    scans = tmp_path / "in"
    write_dicom(scans / "a.dcm", nuchal_phantom(4.2), mm=(MM, MM))
    write_picture(scans / "b.png", nuchal_phantom(1.2))
    hints = tmp_path / "hints.csv"
    hints.write_text(f"file,crl_mm,spacing_mm\na.dcm,60,\nb.png,60,{MM}\n")
    out = tmp_path / "out"
    formats = "csv,case,overlay,mask"
    assert (
        obgyn("measure", "nuchal", scans, "--out", out, "--hints", hints, "--export", formats) == 0
    )

    flag = "3.5 mm or more"
    stored = json.loads((out / "a.nuchal.case.json").read_text())
    mask = Image.open(out / "a.mask.png")
    assert flag in row(out, "NT", "a.dcm")["note"]
    assert flag in stored["results"]["measurements"][0]["finding"]
    assert flag in mask.info["Description"]
    assert flag in str(Image.open(out / "a.nuchal.overlay.jpg").info["comment"])
    assert float(row(out, "NT_centile", "a.dcm")["value"]) > 99
    assert not any(each["finding"] for each in table(out) if each["file"].endswith("b.png"))
    widest_mm = np.asarray(mask).sum(axis=0).max() * MM
    assert widest_mm == pytest.approx(4.2, abs=0.3)


def test_real_readings_stay_as_accurate_as_documented(data):
    errors_mm = []
    for reading in sources.rows(data / "nuchal" / "thickness.csv"):
        frame = sources.grey(data / "nuchal" / "thickness" / reading["file"])
        errors_mm.append(nt(frame, float(reading["spacing_mm"])) - float(reading["nt_mm"]))
    assert np.abs(errors_mm).mean() < 0.12
