"""Write a simulated volume as a DICOM MR series, labelled as simulated."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from obgyn.files import replacing
from obgyn.geometry.placement import Placement
from obgyn.phantoms.dicom import simulated_identity


def mr_datasets(voxels: np.ndarray, placement: Placement, study: str) -> list[Dataset]:
    """Series with the same `study` share their patient and their frame of reference."""

    def decimals(values: np.ndarray) -> list[str]:
        return [f"{value:.8g}" for value in np.ravel(values).round(8)]

    datasets, pixel = [], np.array(placement.pixel)
    for index, plane in enumerate(voxels):
        dataset = Dataset()
        dataset.set_pixel_data(plane, "MONOCHROME2", 16)
        simulated_identity(dataset, study, f"{placement}", index)
        dataset.SOPClassUID, dataset.Modality = uid.MRImageStorage, "MR"
        dataset.FrameOfReferenceUID = uid.generate_uid(entropy_srcs=[study, "frame of reference"])
        dataset.SeriesDescription, dataset.EchoTime = f"Simulated {placement.plane} T2", 100
        dataset.ImagePositionPatient = decimals(placement.to_patient((0, 0), index))
        dataset.ImageOrientationPatient = decimals(
            np.array([placement.across, placement.down]) / pixel[:, None]
        )
        dataset.PixelSpacing, dataset.SliceThickness = (
            decimals(pixel[::-1]),
            round(placement.pitch_mm, 3),
        )
        datasets.append(dataset)
    return datasets


def write_series(folder: Path, datasets: list[Dataset]) -> Path:
    for index, dataset in enumerate(datasets):
        with replacing(folder / f"{index:03}.dcm") as draft:
            dataset.save_as(draft, enforce_file_format=True)
    return folder
