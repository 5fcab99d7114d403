"""Approvals in Slicer's own record."""

from contextlib import closing

import pytest

from obgyn.errors import ObGynError
from obgyn.record.record import Record, own_record_path
from obgyn.study.approving import approve
from own_work import LAST_PERIOD, approved, examination, next_day, recorded


def test_a_lapsed_approval_is_shown_isnt_sent_and_can_be_renewed(panel, scan):
    first = scan()
    approved(panel, first)
    next_day()
    approved(panel, scan(), mm=58)
    assert not panel["approveAgain"].isVisible()
    panel.logic.set_examination(lmp=LAST_PERIOD)
    assert panel.text("state").startswith("Not approved")
    assert panel.text("approveAgain") == "Approve again (2)"
    panel.logic.sharing.set_destination("dicom://PACS@127.0.0.1:1")
    with pytest.raises(ObGynError, match="Only approved"):
        panel.logic.sharing.send()
    panel.press("approve")
    with pytest.raises(ObGynError, match="Only approved"):
        panel.logic.sharing.send()
    panel.logic.set_reader("Bea")
    panel.press("approveAgain")
    assert panel.text("approveAgain") == ""
    assert recorded(first).reader == "Bea"


def test_nothing_is_sent_that_has_changed_meanwhile(panel, scan, pacs):
    case = approved(panel, scan())
    panel.logic.sharing.set_destination(pacs.dimse)
    with closing(Record(own_record_path())) as record:
        record.keep(approve(case.edited(), "Bea"))
    panel.press("send")
    assert "newer revision" in panel.text("message")
    panel.logic.sharing.send(wait=False)
    panel.logic.draw("FL", [(100, 100), (180, 100)])
    panel.idle()
    assert "Nothing was sent" in panel.text("message")
    assert pacs.files() == []


def test_an_image_has_one_fetus_through_undo_and_redo(panel, scan):
    path = scan()
    approved(panel, path)
    next_day()
    approved(panel, path, "crl", 30)
    panel.choose("fetus", "B")
    assert recorded(path).state == "corrected"
    assert recorded(path).fetus == "B"
    assert panel.logic.case.state == "corrected"
    panel.press("undo")
    assert recorded(path).fetus == "A"
    panel.press("redo")
    panel.choose("task", "femur")
    assert panel.logic.case.fetus == "B"
    assert not panel["undo"].isEnabled()


def test_a_scan_has_one_scale(panel, picture):
    panel.logic.open(picture)
    panel.logic.set_scale(0.5)
    next_day()
    approved(panel, picture)
    assert panel.number("FL") == 56
    next_day()
    approved(panel, picture, "crl", 30)
    panel.logic.set_scale(0.25)
    assert recorded(picture).state == "corrected"
    assert examination(panel)["FL"] == "28.0 mm"
    panel.press("undo")
    assert examination(panel)["FL"] == "56.0 mm"
    panel.press("redo")
    panel.choose("task", "head")
    assert panel.logic.case.calibration.mm_per_px == (0.25, 0.25)


def test_a_scale_reaches_the_case_that_another_module_has_open(panel, picture):
    from NuchalTranslucency import NuchalTranslucencyLogic

    volume = panel.logic.open(picture)
    panel.logic.set_scale(0.5)
    with closing(NuchalTranslucencyLogic()) as nuchal:
        nuchal.select(volume)
        nuchal.draw("NT", [(100, 100), (100, 108)])
        nuchal.approve()
        panel.logic.set_scale(0.25)
        nuchal.undo()
        assert nuchal.values()["NT"] == 2
        assert nuchal.case.state == "corrected"
