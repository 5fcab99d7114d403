"""Nothing is decided, changed or carried over where the clinician can't see it."""

import pytest
import slicer
from PyQt5 import QtGui, QtWidgets

from helpers import write_picture
from obgyn.errors import WriteError
from practice import approve, draw, head_picture, write_scan


@pytest.fixture
def panel(open_panel):
    return open_panel("GestationalBiometry")


@pytest.fixture
def drawn(panel, tmp_path):
    panel.logic.open(write_scan(tmp_path / "head.dcm", 1, PatientName="Simulated^Ann"))
    draw(panel.logic, "head", 170)
    panel.desktop.chosen_path = tmp_path / "out"
    return panel


@pytest.fixture
def nuchal(open_panel, tmp_path):
    panel = open_panel("NuchalTranslucency")
    panel.logic.open(write_scan(tmp_path / "neck.dcm", 2))
    panel.logic.draw("NT", [(100, 100), (100, 103)])
    panel.logic.select_shape("NT", 0)
    return panel


# Signing


@pytest.mark.parametrize("agrees", [False, True])
def test_signing_asks_before_it_approves_another_image(nuchal, open_panel, tmp_path, agrees):
    panel = open_panel("GestationalBiometry")
    panel.logic.open(write_scan(tmp_path / "femur.dcm", 1))
    approve(panel.logic, "femur", 9)
    panel.desktop.chosen_path = tmp_path / "out"
    panel.desktop.agrees = agrees
    panel.press("sign")
    assert "neck.dcm" in panel.desktop.questions[0]
    assert bool(panel.logic.examination().signature) == agrees


def test_signing_the_image_in_view_asks_nothing(drawn):
    drawn.press("sign")
    assert drawn.desktop.questions == []
    assert drawn.logic.examination().signature


def test_a_module_that_measured_nothing_offers_no_signing(drawn, open_panel):
    assert not open_panel("NuchalTranslucency")["sign"].isVisible()


# Keys


def test_an_arrow_key_in_the_crl_box_moves_no_caliper(nuchal):
    nuchal.type("crl", "60")
    before_mm = nuchal.logic.values()["NT"]
    nuchal.press("crl")
    nuchal.key("Up")
    nuchal.key("Up")
    assert nuchal.logic.values()["NT"] == before_mm
    assert nuchal.logic.values()["CRL"] > 60


@pytest.mark.parametrize("keys", ["Ctrl+Z", "Up"])
def test_no_key_takes_an_approval_back_from_behind_another_tab(nuchal, keys):
    nuchal.press("approve")
    nuchal.type("ga_days", "12+0")
    nuchal.key(keys)
    assert nuchal.logic.case.state == "approved"


def test_a_key_too_many_at_a_worklists_end_overturns_nothing(panel, tmp_path):
    write_scan(tmp_path / "only.dcm", 1)
    panel.desktop.chosen_path = tmp_path
    panel.press("openWorklist")
    panel.key("X")
    panel.key("A")
    assert panel.logic.case.state == "rejected"
    assert panel.find("who").isVisible()


# Whose it is


def test_the_pregnancy_tab_names_its_patient(drawn, tmp_path):
    assert drawn.text("whose").startswith("Simulated Ann")
    drawn.logic.open(write_scan(tmp_path / "other.dcm", 2, patient="P-2"))
    assert "ID P-2" in drawn.find("whose").text()


def test_a_typed_pixel_size_is_not_left_beside_the_next_picture(panel, tmp_path):
    panel.logic.open(write_picture(tmp_path / "one.png", head_picture(1)))
    panel.type("scaleX", "0.2")
    panel.type("scaleY", "0.3")
    panel.press("setScale")
    panel.logic.open(write_picture(tmp_path / "two.png", head_picture(2)))
    assert panel["scaleX"].value() == 0
    assert panel["scaleY"].value() == 0


def test_a_failed_export_names_its_patient_beside_another(drawn, tmp_path, monkeypatch):
    def fail(*arguments):
        raise WriteError("The disk is full.")

    monkeypatch.setattr("obgyn_slicer.services.sharing.FolderWork.read", fail)
    drawn.press("export")
    assert drawn.text("message") == "The disk is full."
    drawn.logic.open(write_scan(tmp_path / "other.dcm", 2, patient="P-2"))
    assert drawn.text("message").startswith("Simulated Ann")


def test_a_refused_export_takes_the_last_success_away(drawn, tmp_path):
    drawn.press("export")
    drawn.logic.destination.set_folder(str(tmp_path / "head.dcm" / "below"))
    drawn.press("export")
    assert drawn.text("message")
    assert drawn.text("exported") == ""


def test_a_file_that_cannot_be_opened_is_named_beside_the_open_one(drawn, tmp_path):
    drawn.desktop.chosen_path = tmp_path / "letter.txt"
    drawn.desktop.chosen_path.write_text("Dear colleague")
    drawn.press("open")
    assert drawn.text("message").startswith("letter.txt: ")


# What is said


def test_a_disagreement_is_said_once(drawn, tmp_path):
    for reader, mm in (("Ada", 170), ("Bo", 180)):
        drawn.logic.set_reader(reader)
        drawn.logic.review.open(tmp_path, blind=True)
        approve(drawn.logic, "head", mm)
        drawn.logic.review.close()
    drawn.logic.open(tmp_path / "head.dcm")
    assert drawn.text("alerts").count("Bo approved 180.0 mm") == 1


def test_a_reopened_scene_shows_its_images_name(drawn, reopen_scene):
    reopen_scene()
    drawn.idle()
    assert drawn["image"].currentNode() is drawn.logic.volume


def test_the_name_and_the_notes_follow_a_change_of_theme(drawn):
    slicer.app.processEvents()
    drawn.desktop.window.set_dark(True)
    drawn.press("approve")
    for name in ("who", "caveat"):
        label = drawn.frame.findChild(QtWidgets.QLabel, name)
        assert label.palette().color(QtGui.QPalette.WindowText).lightness() > 128


def test_a_weights_range_does_not_read_as_two_repeats(drawn, tmp_path):
    for number, (task, mm) in enumerate([("abdomen", 150), ("femur", 33)], 2):
        drawn.logic.open(write_scan(tmp_path / f"{task}.dcm", number))
        draw(drawn.logic, task, mm)
    assert drawn.values()["EFW"]["Repeats"].startswith("range ")
