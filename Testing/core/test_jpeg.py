"""DICOM's JPEG family is read with what Slicer bundles, to the pixels that python-gdcm gave."""

import shutil
import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from obgyn.errors import ScanError
from obgyn.phantoms.dicom import ultrasound_dataset
from obgyn.scans.read import read_scan

PYDICOMS_FILES = Path(pydicom.__file__).parent / "data" / "test_files"
SIZE = (24, 40)
needs_dcmtk = pytest.mark.skipif(not shutil.which("dcmcjpeg"), reason="DCMTK isn't installed")


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("SC_rgb_jpeg_gdcm.dcm", "612b58dd5d"),
        ("examples_ybr_color.dcm", "a273cbb980"),
        ("SC_rgb_jpeg_app14_dcmd.dcm", "cdd933e05e"),
        ("SC_rgb_dcmtk_+eb+cy+np.dcm", "61b09acf2e"),
        ("examples_jpeg2k.dcm", "87048de5b4"),
        ("GDCMJ2K_TextGBR.dcm", "37bb744b98"),
        ("693_J2KI.dcm", "631b0a9f09"),
        ("MR_small_jpeg_ls_lossless.dcm", "79c907d065"),
    ],
)
def test_the_pixels_are_those_that_stored_cases_know(name, digest):
    """The digests are those of release 0.2.0, with python-gdcm 3.2.6."""
    assert read_scan(PYDICOMS_FILES / name).source.digest.startswith(digest)


def plain_and_lossless(folder, pixels, photometric, bits, *options):
    dataset = ultrasound_dataset([np.zeros(SIZE, np.uint8)] * 2, (0.2, 0.2))
    dataset.set_pixel_data(pixels, photometric, bits)
    dataset.save_as(folder / "plain.dcm", enforce_file_format=True)
    subprocess.run(["dcmcjpeg", *options, "plain.dcm", "jpeg.dcm"], cwd=folder, check=True)
    return folder / "plain.dcm", folder / "jpeg.dcm"


@needs_dcmtk
@settings(max_examples=15)
@given(
    kind=st.sampled_from(
        [
            ("MONOCHROME2", "u1", 8),
            ("MONOCHROME1", "u1", 8),
            ("MONOCHROME2", "u2", 12),
            ("MONOCHROME2", "i2", 16),
            ("RGB", "u1", 8),
            ("YBR_FULL", "u1", 8),
        ]
    ),
    predictor=st.integers(1, 7),
)
def test_a_lossless_clip_reads_as_its_original(tmp_path_factory, kind, predictor):
    photometric, dtype, bits = kind
    shape = (3, *SIZE) if photometric.startswith("MONO") else (3, *SIZE, 3)
    pixels = np.random.default_rng(predictor).integers(0, 2**bits, shape).astype(dtype)
    folder = tmp_path_factory.mktemp("clip")
    options = "+el", "+sv", str(predictor)
    plain, jpeg = plain_and_lossless(folder, pixels, photometric, bits, *options)
    assert np.array_equal(list(read_scan(jpeg).frames), list(read_scan(plain).frames))


@needs_dcmtk
def test_a_lossless_frame_that_is_cut_off_is_refused(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, SIZE, np.uint8)
    _, path = plain_and_lossless(tmp_path, pixels, "MONOCHROME2", 8)
    dataset = pydicom.dcmread(path)
    frame = next(generate_frames(dataset.PixelData))
    dataset.PixelData = encapsulate([frame[: len(frame) // 2]])
    dataset.save_as(path)
    with pytest.raises(ScanError, match="damaged"):
        read_scan(path)


def write_colour_jpeg(path, **attributes):
    """Dark above and bright below."""
    pixels = np.zeros((*SIZE, 3), np.uint8)
    pixels[16:] = 200
    encoded = BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=100)
    dataset = ultrasound_dataset([pixels[..., 0]], (0.2, 0.2))
    dataset.set_pixel_data(pixels, "YBR_FULL", 8)
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    dataset.add_new("PixelData", "OB", encapsulate([encoded.getvalue()]))
    dataset.update(attributes)
    dataset.save_as(path, enforce_file_format=True)
    return path, pixels[..., 0]


def test_a_header_that_claims_colour_planes_does_not_scramble_a_jpeg(tmp_path):
    path, grey = write_colour_jpeg(tmp_path / "a.dcm", PlanarConfiguration=1)
    assert np.array_equal(read_scan(path).frames.first, grey)


def test_a_jpeg_of_another_size_than_its_header_is_refused(tmp_path):
    path, _ = write_colour_jpeg(tmp_path / "a.dcm", Rows=SIZE[1], Columns=SIZE[0])
    with pytest.raises(ScanError, match="size that the header gives"):
        read_scan(path)
