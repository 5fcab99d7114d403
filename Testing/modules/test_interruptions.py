"""What happens to the scene while the modules work, and what they leave in it."""

import gc
import subprocess
import sys
import threading

import pytest
import slicer
import vtk

from helpers import small_head, write_dicom, write_heads
from obgyn.scans.scan import Scan


@pytest.mark.parametrize("name", ["GestationalBiometry", "NuchalTranslucency", "PelvicFloorVideo"])
@pytest.mark.parametrize(
    "meanwhile",
    [lambda volume: slicer.mrmlScene.RemoveNode(volume), lambda volume: slicer.mrmlScene.Clear()],
    ids=["delete", "close"],
)
def test_the_image_goes_during_inference(open_panel, name, meanwhile):
    panel = open_panel(name)
    panel.press("sample")
    panel.logic.measure(wait=False)
    meanwhile(panel.logic.volume)
    for thread in (each for each in threading.enumerate() if each.name == "obgyn"):
        thread.join()
    panel.idle()
    assert panel.logic.volume is None
    assert panel.results() == {}
    assert panel.text("who") == "No scan is open"
    assert "Measuring was stopped" in panel.text("message")
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    panel.press("sample")
    panel.press("measure")
    assert panel.results()


QUITTING = """
import sys, time
sys.path[:0] = sys.argv[1:]
from host.application import Desktop
from host.panel import Panel
logic = Panel(Desktop(), "GestationalBiometry").logic
logic.open_sample()
scan = logic.session.opened.scan_for(logic.case)
from obgyn_slicer.jobs import Job
def work(progress):
    while logic.task.run(scan):
        progress(0.5)
job = Job(logic.session.loop, work, print)
while not job.share:
    time.sleep(0.005)
"""


def test_quitting_during_inference_is_no_crash():
    result = subprocess.run(
        [sys.executable, "-c", QUITTING, *sys.path], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr


def test_opening_runs_in_the_background_and_can_be_cancelled(open_panel, desktop, tmp_path):
    panel = open_panel("GestationalBiometry")
    desktop.chosen_path = write_dicom(tmp_path / "a.dcm", small_head(0)[0])
    panel.logic.open(desktop.chosen_path, wait=False)
    assert panel["cancel"].isEnabled()
    panel["cancel"].click()
    panel.idle()
    assert not slicer.util.getNodesByClass("vtkMRMLVolumeNode")
    panel.press("open")
    assert panel.logic.volume.GetName() == "a"


def test_a_bad_file_leaves_the_open_case_as_it_is(open_panel, desktop, tmp_path):
    panel = open_panel("GestationalBiometry")
    panel.press("sample")
    panel.press("measure")
    case = panel.logic.case
    contents = {
        "empty.dcm": ("", "empty"),
        "newer.json": (
            case.to_json().replace('"version": 1', '"version": 9'),
            "Update ObGynBiometry",
        ),
        "<b>cut.json": (case.to_json()[:200], "<b>cut.json: This case file isn't valid JSON"),
    }
    for name, (content, said) in contents.items():
        desktop.chosen_path = tmp_path / name
        desktop.chosen_path.write_text(content)
        panel.press("open")
        assert said in panel.text("message")
        assert panel.logic.case is case


def test_cases_in_a_row_leave_no_node_observer_or_scan(open_panel, tmp_path):
    write_heads(tmp_path, 12)
    panel = open_panel("GestationalBiometry")
    panel.logic.review.open(tmp_path)

    def held_after(count):
        for _ in range(count):
            panel.logic.drag("head", 0, (90, 160))
            panel.key("A")
        gc.collect()
        scans = sum(type(each) is Scan for each in gc.get_objects())
        return slicer.mrmlScene.GetNumberOfNodes(), desktop_observers(panel), scans

    (*before, scans_before), (*after, scans_after) = held_after(2), held_after(8)
    assert after == before
    assert scans_after <= scans_before + 3  # The next case may or may not be ready.


@pytest.mark.parametrize("name", ["GestationalBiometry", "PelvicFloorVideo", "UterusKeypoints"])
def test_a_closed_scenes_volumes_leave_memory(open_panel, name):
    panel = open_panel(name)
    panel.logic.open_sample()
    pixels = vtk.vtkWeakReference()
    pixels.Set(panel.logic.volume.GetImageData())
    slicer.mrmlScene.Clear()
    panel.logic.open_sample()  # Slicer's slice view keeps its last picture until it has another.
    panel.idle()
    gc.collect()
    assert pixels.Get() is None


def desktop_observers(panel):
    watched = (slicer.mrmlScene, panel.view.node, panel.view.logic.GetSliceCompositeNode())
    return [str(each).count("vtkObserver") for each in watched]
