import numpy as np
import pytest

from helpers import write_dicom, write_picture
from own_work import BIOMETRY


@pytest.fixture
def panel(open_panel):
    panel = open_panel(BIOMETRY)
    panel.logic.set_reader("Ada")
    return panel


@pytest.fixture
def scan(tmp_path):
    """Writes a new, plain DICOM image at 0.5 mm/px."""
    greys = iter(range(40, 200))

    def scan(patient="P1", study="1.2", day="20260601"):
        frame = np.full((400, 500), next(greys), np.uint8)
        path = tmp_path / "scans" / f"{frame[0, 0]}.dcm"
        header = {"PatientID": patient, "StudyInstanceUID": study, "StudyDate": day}
        return write_dicom(path, frame, mm=(0.5, 0.5), **header)

    return scan


@pytest.fixture
def picture(tmp_path):
    return write_picture(tmp_path / "a.png", np.full((300, 400), 70, np.uint8))
