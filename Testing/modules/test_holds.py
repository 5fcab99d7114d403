"""Slow steps are spread out or spared, and show just what they would have."""

from types import SimpleNamespace

import slicer

from helpers import small_head, write_dicom, write_video


def shown_markups():
    nodes = slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    return [node for node in nodes if node.GetDisplayVisibility()]


def test_the_next_image_reuses_the_markups_and_shows_none_of_the_last_ones(open_panel, tmp_path):
    panel = open_panel("GestationalBiometry")
    logic = panel.logic
    first = logic.open(write_dicom(tmp_path / "a.dcm", small_head(0)[0], mm=(0.3, 0.3)))
    logic.measure()
    values = logic.values()
    handles = panel.markup("head")
    logic.open(write_dicom(tmp_path / "b.dcm", small_head(1)[0], mm=(0.3, 0.3)))
    assert shown_markups() == []
    logic.select(first)
    assert panel.markup("head") is handles
    assert handles in shown_markups()
    assert logic.values() == values
    logic.select(None)
    assert slicer.util.getNodesByClass("vtkMRMLMarkupsNode") == []


def test_markups_are_made_ahead_one_at_a_time_and_unseen(open_panel):
    session = open_panel("PelvicFloorVideo").logic.session
    markups = session.workspace.markups
    for count in (1, 2):
        markups.prepare(session.task.parts)
        assert len(markups.nodes) == count
    assert shown_markups() == []


def test_a_dropped_video_is_read_once(open_panel, tmp_path, monkeypatch):
    from obgyn.scans import video

    readings = []
    read_video = video.read_video

    def counted(*arguments):
        readings.append(arguments)
        return read_video(*arguments)

    monkeypatch.setattr(video, "read_video", counted)
    panel = open_panel("PelvicFloorVideo")
    path = write_video(tmp_path / "a.mp4", [small_head(0)[0]] * 3)
    reader = panel.desktop.register("ObGynCore").ObGynCoreFileReader(SimpleNamespace())
    reader.load({"fileName": str(path)})
    panel.idle()
    assert panel.logic.case.source.file == str(path)
    assert len(readings) == 1
