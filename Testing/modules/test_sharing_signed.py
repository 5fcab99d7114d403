"""A signed examination leaves Slicer whole."""

import pydicom

from helpers import small_head, write_dicom


def test_it_is_stored_as_verified_while_an_unmeasured_image_is_open(open_panel, tmp_path):
    panel = open_panel("GestationalBiometry")
    logic = panel.logic
    study = {"mm": (0.3, 0.3), "StudyInstanceUID": "1.2.3", "PatientID": "H4711"}
    logic.open(write_dicom(tmp_path / "a.dcm", small_head(0)[0], **study))
    logic.measure()
    logic.approve()
    logic.sign()
    logic.open(write_dicom(tmp_path / "b.dcm", small_head(1)[0], **study))
    logic.sharing.add_to_database()
    (file,) = panel.desktop.dicom_files.values()
    assert pydicom.dcmread(file).VerificationFlag == "VERIFIED"
