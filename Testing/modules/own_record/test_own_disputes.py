"""Readers who disagree, in Slicer's own record."""

from contextlib import closing
from dataclasses import replace

import pytest
import slicer
from PyQt5 import QtWidgets

from obgyn.cases.lineage import Lineage
from obgyn.errors import ObGynError
from obgyn.record.record import Record, own_record_path
from own_work import approved, draw, export_case, next_day, other_computer


@pytest.fixture
def disputed(panel, scan, tmp_path, monkeypatch):
    path = scan()
    approved(panel, path)
    file = export_case(panel, tmp_path / "out")
    other_computer(monkeypatch, tmp_path / "other")
    panel.logic.set_reader("Bea")
    approved(panel, path, mm=60)
    panel.logic.open(file)
    return path


def test_a_dispute_has_no_shapes_and_no_value_even_in_a_saved_scene(panel, disputed, reopen_scene):
    reopen_scene()
    assert "disagree" in panel.text("state")
    assert "Ada approved 56.0 mm; Bea approved 60.0 mm" in panel.text("alerts")
    assert panel.logic.values()["FL"] is None
    assert panel.logic.session.workspace.markups.nodes == {}
    assert not panel["approve"].isEnabled()
    with pytest.raises(ObGynError, match="Choose"):
        draw(panel, "femur", 30)
    panel.choose("task", "crl")
    with pytest.raises(ObGynError, match="Choose"):
        panel.logic.set_fetus("B")


def test_choosing_ends_a_dispute_for_good(panel, disputed, tmp_path):
    panel["rival"].setCurrentIndex(1)
    panel.press("choose")
    assert not panel["choose"].isVisible()
    next_day()
    panel.logic.open(next((tmp_path / "out").glob("*.case.json")))
    assert panel.number("FL") == 60
    assert panel.text("state") == "Approved."
    assert panel.logic.case.reader == "Bea"


def test_a_reader_is_chosen_by_name(panel, disputed):
    panel.logic.choose("ada")
    assert panel.number("FL") == 56


@pytest.mark.parametrize("name", ["NuchalTranslucency", "PelvicFloorVideo", "UterusKeypoints"])
def test_every_module_shows_a_dispute_and_ends_it(open_panel, name):
    panel = open_panel(name)
    slicer.selfTests[name]()
    case = panel.logic.case
    rejected = replace(case.reviewed("rejected"), reader="Bea", lineage=Lineage().next())
    with closing(Record(own_record_path())) as record:
        record.keep(case)
        record.keep(rejected)
    next_day()
    panel.desktop.agrees = False
    panel.logic.open_sample()
    assert "Bea rejected" in panel.text("alerts")
    kinds = (QtWidgets.QPushButton, QtWidgets.QToolButton, QtWidgets.QAction)
    for button in panel.frame.findChildren(kinds):
        is_left_alone = button.objectName() in ("", "choose", "sample", "cystocele", "more")
        if button.isVisible() and button.isEnabled() and not is_left_alone:
            panel.press(button.objectName())
            panel.logic.cancel()
    assert len(panel.logic.case.rivals) == 2
    panel.logic.choose(case.reader)
    assert panel.text("state") == "Approved."
    assert panel.logic.case.source.all_frames == case.source.all_frames
