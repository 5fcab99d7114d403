"""However a file reached the scene, its scale comes from the file."""

import numpy as np
import pytest
import slicer

from helpers import write_dicom, write_picture
from obgyn.errors import MissingPackage
from obgyn.phantoms.dicom import region

RULER = [(200, 300), (325, 300)]


@pytest.fixture
def logic(open_panel):
    return open_panel("GestationalBiometry").logic


def added(array, *files, spacing=1.0):
    """A volume as Add Data leaves it."""
    kind = "vtkMRMLVectorVolumeNode" if array.ndim == 4 else None
    volume = slicer.util.addVolumeFromArray(
        np.ascontiguousarray(array), np.diag([-spacing, -spacing, 1, 1]), "scan", kind
    )
    if files:
        volume.AddDefaultStorageNode()
        volume.GetStorageNode().SetFileName(str(files[0]))
        for file in files:
            volume.GetStorageNode().AddFileName(str(file))
    return volume


def bpd(logic):
    logic.draw("BPD", RULER)
    return logic.summary().measurements[0].text()


def test_add_data_of_a_dicom_with_two_regions(logic, tmp_path, head):
    regions = [region((0, 0, 799, 599), (0.16, 0.16)), region((300, 200, 500, 400), (0.16, 0.16))]
    logic.select(
        added(
            head[0], write_dicom(tmp_path / "a.dcm", head[0], SequenceOfUltrasoundRegions=regions)
        )
    )
    assert bpd(logic) == "20.0 mm"


def test_the_dicom_modules_sequence_of_one_colour_frame(logic, desktop, tmp_path, head):
    desktop.dicom_files["1.2.3"] = str(write_dicom(tmp_path / "a.dcm", head[0]))
    item = added(np.dstack([head[0]] * 3)[None])
    item.SetAttribute("DICOM.instanceUIDs", "1.2.3")
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode")
    sequence.SetDataNodeAtValue(item, "0")
    slicer.mrmlScene.RemoveNode(item)
    logic.select(sequence)
    assert bpd(logic) == "20.0 mm"


def test_a_stack_of_images_with_different_zooms(logic, tmp_path, head):
    frames = [head[0], head[0][::-1]]
    files = [
        write_dicom(tmp_path / f"{n}.dcm", frames[n], mm=(mm, mm), StudyInstanceUID="1.2")
        for n, mm in enumerate((0.16, 0.32))
    ]
    logic.select(added(np.stack(frames), *files))
    for frame, length in enumerate(("20.0 mm", "40.0 mm")):
        logic.go_to(frame)
        assert bpd(logic) == length
        assert list(logic.case.shapes) == [frame]


def test_a_pictures_dpi_is_never_a_scale(logic, tmp_path, head):
    logic.select(
        added(head[0], write_picture(tmp_path / "a.jpg", head[0], dpi=(96, 96)), spacing=0.2646)
    )
    assert bpd(logic) == "125.0 px"
    assert logic.case.calibration.offered is None


def test_a_volume_without_a_file_offers_its_spacing(open_panel, head):
    panel = open_panel("GestationalBiometry")
    panel.logic.select(added(head[0], spacing=0.16))
    assert bpd(panel.logic) == "125.0 px"
    panel.press("confirmScale")
    assert panel.results()["BPD"] == "20.0 mm"


def test_a_flipped_load_gives_the_same_shapes_on_the_same_anatomy(
    logic, tmp_path, head, reopen_scene
):
    frame = np.roll(head[0], (-40, 60), (0, 1))
    path = write_picture(tmp_path / "a.bmp", frame)
    logic.open(path)
    logic.measure()
    shapes = logic.case.shapes
    logic.select(added(frame[::-1], path))
    logic.measure()
    reopen_scene()
    assert logic.case.shapes == shapes
    x, y = shapes[0]["head"].centre
    assert logic.session.workspace.markups.nodes["head"].GetNthControlPointPosition(
        4
    ) == pytest.approx((-x, y - 599, 0))


def test_replaced_pixels_lose_the_files_scale_and_the_old_shapes(logic, tmp_path, head):
    volume = logic.open(write_dicom(tmp_path / "a.dcm", head[0]))
    logic.measure()
    slicer.util.updateVolumeFromArray(volume, head[0][150:450, 200:600].repeat(2, 0).repeat(2, 1))
    assert logic.case.shapes == {}
    assert bpd(logic) == "125.0 px"


def test_missing_packages_are_offered_with_the_installed_ones_pinned(logic, desktop, monkeypatch):
    monkeypatch.setattr(slicer.packaging, "pip_check", lambda package: package.startswith("av"))
    logic.open_sample()
    assert not desktop.install_offers
    with pytest.raises(MissingPackage, match=r"onnxruntime.*draw by hand"):
        logic.measure()
    ((packages, pins),) = desktop.install_offers
    assert len(packages) == 3
    assert f"numpy=={np.__version__}" in pins
