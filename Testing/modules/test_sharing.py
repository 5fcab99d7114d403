import io

import pydicom
import pytest
import slicer
from PyQt5 import QtWidgets

from clinic import assert_valid, everything, pdf_text, quantity
from helpers import row, small_head, write_dicom, write_picture
from obgyn.tasks.nuchal.phantom import nuchal_phantom

STUDY = {"StudyInstanceUID": "1.2.826.0.1.3680043.8.498.2", "PatientID": "P2"}


@pytest.fixture
def panel(open_panel, tmp_path):
    panel = open_panel("GestationalBiometry")
    panel.logic.open(
        write_dicom(tmp_path / "scans" / "head.dcm", small_head(0)[0], mm=(0.3, 0.3), **STUDY)
    )
    panel.press("measure")
    panel.drag("head", 0, (-9, 3))
    return panel


def export(panel, folder, *formats):
    panel.desktop.chosen_path = folder
    for name in formats:
        panel[name].setChecked(True)
    panel.press("export")


def test_panel_clipboard_csv_sr_and_pdf_agree_and_the_button_remembers(panel, open_panel, tmp_path):
    out = tmp_path / "out"
    export(panel, out, "sr", "pdf")
    panel.desktop.quit()
    panel = open_panel("GestationalBiometry")
    panel.drag("head", 1, (7, 0))
    panel.press("approve")
    export(panel, tmp_path / "not asked for")
    panel.press("copyTable")
    shown, (sr,), (pdf,) = panel.results()["HC"], out.glob("*.sr.dcm"), out.glob("*.pdf")
    assert_valid(sr)
    value, unit = quantity(everything(pydicom.dcmread(sr), "Head Circumference")[0])
    assert f"{value:.1f} {unit}" == shown
    assert value == float(row(out, "HC")["value"])
    assert f"HC {shown}" in pdf_text(pdf)
    lines = QtWidgets.QApplication.clipboard().text().splitlines()
    assert lines[0] == f"HC\t{shown}\t\t"
    assert lines[-1][:9] == "Approved."


def test_an_sr_reopens_as_the_same_editable_examination(panel, open_panel, tmp_path):
    panel.logic.set_examination(ga_days=130)
    head = panel.logic.case
    panel = open_panel("NuchalTranslucency")
    panel.logic.open(
        write_dicom(tmp_path / "scans" / "nt.dcm", nuchal_phantom(), mm=(0.075, 0.075), **STUDY)
    )
    panel.press("measure")
    before = panel.logic.examination().table()
    panel.logic.export(tmp_path / "out", ["sr"])
    panel.press("addToDatabase")
    (stored,) = panel.desktop.dicom_files.values()
    panel.desktop.dicom_files |= {
        pydicom.dcmread(path).SOPInstanceUID: str(path) for path in (tmp_path / "scans").iterdir()
    }
    panel.desktop.restart()
    panel = open_panel("GestationalBiometry")
    panel.logic.open(stored)
    assert panel.logic.case == head
    assert panel.logic.examination().table() == before
    size = panel.number("HC")
    panel.drag("head", 0, (-9, 0))
    assert abs(panel.number("HC") - size) > 2


@pytest.mark.parametrize("name", ["PelvicFloorVideo", "UterusKeypoints"])
def test_other_modules_reopen_their_sr(open_panel, tmp_path, name):
    panel = open_panel(name)
    slicer.selfTests[name]()
    case = panel.logic.case
    stem = panel.logic.export(tmp_path, ["sr"])
    slicer.mrmlScene.Clear()
    panel.logic.open(tmp_path / f"{stem}.sr.dcm")
    assert panel.logic.case == case


def test_only_approved_results_go_and_only_where_the_user_said(panel, pacs):
    def send():
        panel.press("send")
        return panel.text("message") + panel.text("exported")

    assert "Set the PACS first" in send()
    for address in (pacs.dimse.replace("PACS", "OTHER"), pacs.dimse):
        panel.type("pacs", address)
        if "OTHER" in address:
            assert "Only approved" in send()
            panel.press("approve")
            assert "refused the connection" in send()
    panel.logic.set_task("femur")
    panel.logic.draw("FL", [(100, 100), (200, 100)])
    panel.logic.set_task("head")
    assert "stored" in send()
    assert "stored" in send()
    (document,) = map(pydicom.dcmread, map(io.BytesIO, pacs.files()))
    assert document.VerificationFlag == "VERIFIED"
    assert everything(document, "Femur Length") == []


def test_a_picture_says_why_it_has_no_sr(panel, tmp_path):
    panel.logic.open(write_picture(tmp_path / "a.png", small_head(1)[0]))
    panel.press("measure")
    export(panel, tmp_path / "out", "sr")
    assert "isn't a DICOM image" in panel.text("exported")
