"""Slow steps are spread out or spared, and show just what they would have."""

import threading
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
import slicer

from helpers import small_head, write_dicom, write_video
from host import dicom_module
from obgyn.tasks.uterus.phantom import Pelvis
from pelvises import write_study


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


@pytest.fixture
def study(desktop, tmp_path):
    """The sagittal and the axial volume."""
    written = write_study(tmp_path, Pelvis.random(1), "dicom", pixel_mm=3.0)
    return [dicom_module.load_series(desktop, folder) for folder in written[:2]]


def test_a_study_from_the_dicom_module_is_read_on_a_thread(open_panel, study, monkeypatch):
    from obgyn.scans import dicom_series

    threads = []
    voxels_of = dicom_series.voxels_of

    def watched(slices):
        threads.append(threading.current_thread().name)
        return voxels_of(slices)

    monkeypatch.setattr(dicom_series, "voxels_of", watched)
    panel = open_panel("UterusKeypoints")
    dicom_module.show(panel.desktop, study[0])
    panel.idle()
    assert panel.logic.volume is study[0]
    assert panel.logic.session.workspace.partner_volume is study[1]
    assert threads == ["obgyn", "obgyn"]


def test_a_study_that_is_read_for_a_module_that_was_left_stays_unselected(open_panel, study):
    panel = open_panel("UterusKeypoints")
    panel.widget.exit()
    dicom_module.show(panel.desktop, study[0])
    panel.widget.enter()
    panel.widget.exit()
    panel.idle()
    assert panel.logic.volume is None
    panel.widget.enter()
    panel.idle()
    assert panel.logic.volume is study[0]


def test_a_clip_from_the_dicom_module_is_read_on_a_thread(open_panel, tmp_path, monkeypatch):
    from obgyn.scans import dicom

    threads = []
    read_dicom = dicom.read_dicom

    def watched(path):
        threads.append(threading.current_thread().name)
        return read_dicom(path)

    monkeypatch.setattr(dicom, "read_dicom", watched)
    panel = open_panel("PelvicFloorVideo")
    frames = [small_head(seed)[0] for seed in range(2)]
    path = write_dicom(tmp_path / "a.dcm", *frames, mm=(0.3, 0.3))
    panel.desktop.dicom_files["1.2.3"] = str(path)
    volume = slicer.util.addVolumeFromArray(np.array(frames))
    volume.SetAttribute("DICOM.instanceUIDs", "1.2.3")
    dicom_module.show(panel.desktop, volume)
    panel.idle()
    assert panel.logic.case.calibration.mm_per_px == pytest.approx((0.3, 0.3))
    assert threads == ["obgyn"]


def test_postponed_emissions_become_one_even_if_the_block_fails(desktop):
    from obgyn_slicer.signals import Signal

    heard = []
    signal = Signal()
    signal.connect(heard.append)
    with suppress(KeyError), signal.postponed():
        signal.emit(1)
        with signal.postponed():
            signal.emit(2)
        assert heard == []
        raise KeyError
    signal.emit(3)
    assert heard == [2, 3]
