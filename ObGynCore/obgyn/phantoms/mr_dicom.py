"""Write a simulated volume as a DICOM MR series, labelled as simulated."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from obgyn.files import replacing
from obgyn.geometry.placement import Placement
from obgyn.phantoms.dicom import simulated_identity

_ECHO_TIME_MS = 100
"""A long echo time, which marks a series as T2-weighted."""


def mr_datasets(voxels: np.ndarray, placement: Placement, study: str) -> list[Dataset]:
    """A dataset for each slice. Series of one `study` share a patient and a frame of reference."""
    pixel_mm = np.array(placement.pixel)
    directions = np.array([placement.across, placement.down]) / pixel_mm[:, None]
    datasets = []
    for index, pixels in enumerate(voxels):
        dataset = Dataset()
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
        simulated_identity(dataset, study, str(placement), index)
        dataset.SOPClassUID = uid.MRImageStorage
        dataset.Modality = "MR"
        dataset.FrameOfReferenceUID = uid.generate_uid(entropy_srcs=[study, "frame of reference"])
        dataset.SeriesDescription = f"Simulated {placement.plane} T2"
        dataset.EchoTime = _ECHO_TIME_MS
        dataset.ImagePositionPatient = _decimal_strings(placement.to_patient((0, 0), index))
        dataset.ImageOrientationPatient = _decimal_strings(directions)
        dataset.PixelSpacing = _decimal_strings(pixel_mm[::-1])
        dataset.SliceThickness = round(placement.pitch_mm, 3)
        datasets.append(dataset)
    return datasets


def write_series(folder: Path, datasets: list[Dataset]) -> Path:
    """Write each slice to a numbered file in a folder, and return the folder."""
    for index, dataset in enumerate(datasets):
        with replacing(folder / f"{index:03}.dcm") as draft:
            dataset.save_as(draft, enforce_file_format=True)
    return folder


def _decimal_strings(values: np.ndarray) -> list[str]:
    """Numbers that fit the 16 characters of a DICOM decimal string."""
    return [f"{value:.8g}" for value in np.ravel(values).round(8)]
