"""Deleting from Slicer's own record."""

from obgyn.record.record import own_record_path
from own_work import LAST_PERIOD, approved, recorded


def test_a_patients_work_is_deleted_after_a_question_and_stays_so(panel, scan, reopen_scene):
    other = scan("P2", "1.3")
    earlier = scan(study="1.1", day="20260112")
    path = scan()
    for each in (other, earlier, path):
        approved(panel, each)
    panel.logic.set_examination(lmp=LAST_PERIOD)
    assert panel["recordPath"].text() == str(own_record_path())
    panel.desktop.agrees = False
    panel.press("deletePatient")
    assert recorded(path)
    panel.desktop.agrees = True
    panel.press("deletePatient")
    assert not panel["undo"].isEnabled()
    reopen_scene()
    assert panel.results() == {}
    assert panel["lmp"].text() == ""
    assert recorded(path) is None
    assert recorded(earlier) is None
    assert recorded(other)
    panel.press("deleteAll")
    reopen_scene()
    assert recorded(other) is None
