"""The panel as a clinician uses it: the next step, the keys, and what she types."""

import numpy as np
import pytest
import slicer
from PyQt5 import QtWidgets

from helpers import row, write_picture
from obgyn.tasks.head.phantom import head_phantom
from practice import head_picture, write_scan

MODULES = ["GestationalBiometry", "NuchalTranslucency", "PelvicFloorVideo", "UterusKeypoints"]
FEMUR = [(40, 100), (140, 100)]


@pytest.fixture
def panel(open_panel):
    return open_panel("GestationalBiometry")


@pytest.fixture
def measured(panel, tmp_path):
    panel.logic.open(write_scan(tmp_path / "head.dcm", 1, PatientName="Simulated^Head"))
    panel.press("measure")
    return panel


@pytest.fixture
def listed(panel, tmp_path):
    folder = tmp_path / "scans"
    folder.mkdir()
    for number in range(4):
        write_scan(folder / f"scan{number}.dcm", number, patient=f"P-{number}")
    panel.logic.set_reader("Ada")
    panel.desktop.chosen_path = folder
    panel.press("openWorklist")
    return panel


def assert_fits(panel):
    slicer.app.processEvents()
    assert panel.frame.heightForWidth(400) <= 700
    assert panel.frame.minimumSizeHint().width() <= 384  # It leaves room for a scroll bar.


# The page


@pytest.mark.parametrize("name", MODULES)
def test_the_main_tab_fits_with_a_result(open_panel, name):
    panel = open_panel(name)
    slicer.selfTests[name]()
    assert panel.values()
    assert_fits(panel)


def test_it_fits_a_restricted_fetus_with_all_its_findings(panel, tmp_path):
    for number in range(7):
        write_scan(tmp_path / f"{number}.dcm", number)
    panel.logic.open(tmp_path, clip=False)
    panel.press("measure")
    panel.press_row("images", 1)
    panel.choose("task", "abdomen")
    panel.logic.draw("abdomen", [(50, 80), (150, 80), (100, 35)])
    panel.press_row("images", 2)
    panel.choose("task", "femur")
    panel.logic.draw("FL", [(40, 100), (108, 100)])
    panel.logic.set_age("26+0")
    assert "EFW below the 3rd centile" in panel.text("findings")
    assert float(panel.values()["EFW"]["Centile"].lstrip("<")) < 3
    assert_fits(panel)


def test_it_names_the_patient(measured):
    assert measured.text("who") == "Simulated Head · ID P-1 · 2026-06-01"


def test_three_presses_of_one_button_give_a_signed_export(panel, tmp_path):
    panel.logic.open(write_scan(tmp_path / "head.dcm", 1))
    panel.logic.destination.set_folder(str(tmp_path / "out"))
    for step in ("measure", "approve", "sign"):
        assert panel.next_step() == step
        panel.press(step)
    assert row(tmp_path / "out", "HC")["status"] == "approved"
    assert len(list(tmp_path.glob("out/examination-*.pdf"))) == 1
    assert panel.text("state").startswith("Signed by")


def test_cancelling_the_folder_signs_nothing(measured):
    measured.press("sign")
    assert measured.logic.examination().signature is None


def test_a_double_click_on_measure_approves_nothing(panel, tmp_path):
    panel.logic.open(write_scan(tmp_path / "head.dcm", 1))
    QtWidgets.QApplication.setDoubleClickInterval(60_000)
    panel.press("measure")
    panel.press("approve")
    assert panel.logic.case.state == "proposed"


def test_after_a_refusal_the_next_step_is_to_draw(panel, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (160, 200), dtype=np.uint8)
    panel.logic.open(write_picture(tmp_path / "noise.png", noise))
    panel.press("measure")
    assert panel.text("message")
    panel.press("drawFirst")
    panel.click((50, 80), (150, 80), (100, 40))
    assert "HC in pixels" in panel.values()


@pytest.mark.parametrize(("task", "name"), [("abdomen", "AC"), ("femur", "FL")])
def test_measure_needs_no_box(measured, task, name):
    measured.choose("task", task)
    measured.press("sample")
    measured.press("measure")
    assert name in measured.values()


@pytest.mark.parametrize("task", ["abdomen", "femur"])
def test_a_box_is_offered_until_there_is_a_shape(measured, task):
    measured.choose("task", task)
    measured.press("box")
    assert "corners of a box" in measured.text("prompt")


def test_a_measurement_with_no_model_is_drawn(measured):
    measured.choose("task", "crl")
    assert measured.next_step() == "drawFirst"
    assert not measured["measure"].isVisible()


def test_the_table_follows_a_drag(measured):
    during = []
    before = measured.values()["HC"]["Value"]
    table = measured["values"]
    first = [table.item(index, 0).text() for index in range(table.rowCount())].index("HC")
    measured.drag("head", 0, (-12, 0), each_step=lambda: during.append(table.item(first, 1).text()))
    assert len({before, *during}) > 2
    assert during[-1] == measured.values()["HC"]["Value"]


def test_a_refused_send_is_said_on_the_screen(measured):
    measured.desktop.window.set_panel_height(250)
    measured.press("send")
    slicer.app.processEvents()
    assert "Set the PACS first" in measured.find("message").text()
    assert measured.is_on_screen("message")


def test_a_finding_is_shown_once(open_panel):
    panel = open_panel("NuchalTranslucency")
    panel.press("sample")
    panel.logic.draw("NT", [(300, 300), (300, 380)])
    labels = panel.frame.findChildren(QtWidgets.QLabel)
    shown = " ".join(label.text() for label in labels if label.isVisible())
    assert shown.count("3.5 mm or more") == 1


def test_an_image_that_arrives_under_a_dialog_is_not_overwritten(measured, tmp_path):
    other = write_scan(tmp_path / "other.dcm", 2, patient="P-2")
    measured.logic.drag("head", 0, (30, 80))
    measured.desktop.under_dialog = lambda: measured.logic.open(other)
    measured.press("measure")
    assert "another image was opened" in measured.text("message")
    assert measured.logic.case.is_blank


# Keys


def test_undo_and_redo_have_their_keys(measured):
    proposed = measured.values()
    measured.drag("head", 0, (-12, 0))
    dragged = measured.values()
    measured.key("Ctrl+Z")
    assert measured.values() == proposed
    measured.key("Ctrl+Y")
    assert measured.values() == dragged


def test_arrow_keys_nudge_the_selected_handle(measured):
    measured.choose("task", "femur")
    measured.logic.draw("FL", FEMUR)
    measured.click(FEMUR[1])
    for keys in ("Right", "Right", "Shift+Right", "Alt+Left"):
        measured.key(keys)
    assert measured.logic.values()["FL"] == pytest.approx(0.5 * (100 + 2 + 5 - 0.2), abs=0.01)
    measured.key("Esc")
    assert not measured.logic.can_nudge


@pytest.mark.parametrize("before", ["table", "undo", "reader", "choice"])
def test_a_worklists_keys_never_type_into_a_control(listed, before):
    if before == "table":
        listed.press_row("values", 0)
    elif before == "undo":
        listed.logic.drag("head", 0, (30, 80))
        listed.press("undo")
    elif before == "reader":
        listed.type("reader", "Ada")
    else:
        listed.press_row("values", 0)
        listed["task"].setFocus()
    for _ in range(3):
        listed.key("A")
    assert listed.logic.reader == "Ada"
    assert listed.logic.task.name == "head"
    assert listed.logic.review.worklist.counts["approved"] == 3


def test_letters_typed_into_a_field_decide_nothing(listed):
    listed.type("lmp", "xa", enter=False)
    assert listed.logic.review.worklist.counts["waiting"] == 4


# A worklist


def test_a_worklist_shows_its_cases_and_ends_on_its_summary(listed):
    for key in "AXK":
        listed.key(key)
    cases = listed["cases"]
    lines = [cases.item(index).text() for index in range(cases.count())]
    assert lines == [
        "1.  scan0 — approved",
        "2.  scan1 — rejected",
        "3.  scan2 — skipped",
        "4.  scan3 — waiting",
    ]
    listed.key("A")
    summary = listed.find("worklistCounts")
    assert summary.isVisible()
    assert summary.text() == "Ada has finished: 2 approved, 1 rejected, 1 skipped."


def test_a_click_in_the_list_shows_that_case(listed):
    listed.press_row("cases", 2)
    assert listed.find("who").isVisible()
    assert "ID P-2" in listed.text("who")


# Typing


def test_half_a_date_survives_a_refresh(measured):
    measured.type("lmp", "2026-01", enter=False)
    measured.logic.drag("head", 0, (30, 80))
    measured.logic.measure(overwrite=True)
    assert measured.text("lmp") == "2026-01"


def test_half_typed_text_never_reaches_another_patient(measured, tmp_path):
    measured.type("lmp", "2026-01-05", enter=False)
    measured.logic.open(write_scan(tmp_path / "other.dcm", 2, patient="P-2"))
    measured.key("Return")
    assert measured.text("lmp") == ""
    assert measured.logic.examination().facts.lmp is None


def test_a_refused_age_stays_to_be_mended(measured):
    measured.type("ga_days", "32+9")
    assert "Write it like 32+0" in measured.text("message")
    assert measured.text("ga_days") == "32+9"
    measured.type("ga_days", "21+0")
    assert measured.logic.examination().dating.days == 147


def test_a_conclusion_that_was_just_typed_is_signed(measured, tmp_path):
    measured.desktop.chosen_path = tmp_path / "out"
    measured.type("conclusion", "Normal growth.", enter=False)
    measured.press("sign")
    examination = measured.logic.examination()
    assert examination.conclusion == "Normal growth."
    assert examination.signature


# The scale


@pytest.fixture
def calibrated(panel, tmp_path):
    panel.logic.open(write_picture(tmp_path / "one.png", head_picture(1)))
    panel.logic.calibrate(50, [(10, 20), (10, 120)])
    return panel


def guides(panel):
    return [(guide.ruler.points, guide.text) for guide in panel.logic.session.overlay.guides]


def test_a_calibrations_marks_stay_with_their_length(calibrated, open_panel, tmp_path):
    marks = [(((10, 20), (10, 120)), "50 mm")]
    assert guides(calibrated) == marks
    calibrated.desktop.restart()
    panel = open_panel("GestationalBiometry")
    panel.logic.open(tmp_path / "one.png")
    assert guides(panel) == marks
    panel.logic.set_scale(0.4)
    assert guides(panel) == []


def test_a_scale_is_carried_only_once_the_user_has_checked_it(calibrated, tmp_path):
    calibrated.logic.open(write_picture(tmp_path / "two.png", head_picture(2)))
    calibrated.press("measure")
    assert calibrated.results()["HC"].endswith("px")
    assert guides(calibrated) == [(((10, 20), (10, 120)), "50 mm")]
    assert "the white line is 50 mm" in calibrated.text("scaleOffer")
    calibrated.press("carryScale")
    assert calibrated.logic.case.calibration.mm_per_px == (0.5, 0.5)
    assert "another picture" in calibrated.text("scale")


def test_a_typed_scale_gets_a_line_to_check_it_by(calibrated, tmp_path):
    calibrated.logic.set_scale(0.25)
    calibrated.logic.open(write_picture(tmp_path / "two.png", head_picture(2)))
    (guide,) = calibrated.logic.session.overlay.guides
    assert guide.text == "20 mm"
    assert guide.ruler.length((0.25, 0.25)) == pytest.approx(20)


def test_a_picture_of_another_size_is_offered_no_scale(calibrated, tmp_path):
    larger = head_phantom(50, 64, 10, (0.4, 0.4), (240, 200))[0]
    calibrated.logic.open(write_picture(tmp_path / "larger.png", larger))
    assert not calibrated["carryScale"].isVisible()
    assert guides(calibrated) == []
