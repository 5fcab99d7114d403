"""Every format reads to the same grey frames, and a file that can't be read says why."""

import struct
import zlib

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import ExifTags, Image, ImageDraw
from pydicom import dcmread, uid
from pydicom.pixels import convert_color_space

from helpers import write_dicom, write_picture, write_video
from obgyn.errors import ScanError
from obgyn.phantoms.dicom import ultrasound_dataset
from obgyn.scans.area import scan_area
from obgyn.scans.folders import open_scan, scans_in
from obgyn.scans.read import read_scan

RAMP = (np.add.outer(np.arange(48) * 2, np.arange(64) * 2.5)).astype(np.uint8)
RAMP[0, :2] = 0, 255
STEPS = [np.full((48, 64), 20 + 5 * index, np.uint8) for index in range(40)]


def differs_by(frame, expected=RAMP):
    return np.abs(frame.astype(int) - expected).mean()


@pytest.mark.parametrize("name", ["a.png", "A.JPG", "a.tif", "a.bmp", "Größe 超声 1.png"])
@pytest.mark.parametrize("colour", [False, True])
def test_pictures(tmp_path, name, colour):
    path = write_picture(tmp_path / name, np.dstack([RAMP] * 3) if colour else RAMP)
    assert differs_by(read_scan(path).frames[0]) < 1


def test_a_16_bit_picture_is_not_clipped(tmp_path):
    path = write_picture(tmp_path / "a.png", RAMP.astype(np.uint16) * 257)
    assert differs_by(read_scan(path).frames[0]) == 0


def test_a_picture_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    path = write_picture(tmp_path / "a.jpg", np.rot90(RAMP), exif=exif)
    assert differs_by(read_scan(path).frames[0]) < 1


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii", "Größe.nii.gz"])
def test_a_volumes_spacing_is_only_offered(tmp_path, name):
    pixels = RAMP.astype(np.float32)
    pixels[0, 0] = np.nan
    image = sitk.GetImageFromArray(np.stack([pixels] * 3))
    image.SetSpacing((0.25, 0.5, 1))
    sitk.WriteImage(image, str(tmp_path / name))
    scan = read_scan(tmp_path / name)
    assert len(scan.frames) == 3
    assert differs_by(scan.frames[2]) == 0
    assert scan.calibration.mm_per_px is None
    assert scan.calibration.confirmed().mm_per_px == (0.25, 0.5)


@pytest.mark.parametrize(
    "form", ["RGB", "YBR_FULL", "MONOCHROME1", "RLE", "deflated", "no preamble"]
)
def test_every_form_of_a_dicom_gives_the_same_grey(tmp_path, form):
    dataset = ultrasound_dataset([RAMP], (0.2, 0.2))
    colour = np.dstack([RAMP] * 3)
    if form in ("RGB", "YBR_FULL"):
        dataset.set_pixel_data(convert_color_space(colour, "RGB", form), form, 8)
    elif form == "MONOCHROME1":
        dataset.set_pixel_data(255 - RAMP, form, 8)
    elif form == "RLE":
        dataset.compress(uid.RLELossless)
    elif form == "deflated":
        dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    else:
        del dataset.file_meta
    if form == "no preamble":
        dataset.save_as(tmp_path / "IM0001", implicit_vr=True)
    else:
        dataset.save_as(tmp_path / "IM0001", enforce_file_format=True)
    scan = read_scan(tmp_path / "IM0001")
    assert differs_by(scan.frames[0]) == 0
    assert scan.calibration.mm_per_px == pytest.approx((0.2, 0.2))


def test_every_real_file_decodes_and_twins_agree(data):
    scans = {path.name: read_scan(path) for path in scans_in(data / "dicom")}
    assert len(scans) == 11
    for scan in scans.values():
        assert sum(frame.std() > 1 for frame in scan.frames) == scan.source.frames
    for twin in ("OBXXXX1A_expb.dcm", "OBXXXX1A_rle_2frame.dcm"):
        assert differs_by(scans[twin].frames[0], scans["OBXXXX1A.dcm"].frames[0]) == 0
    assert scans["examples_ybr_color.dcm"].source.times_s[-1] == pytest.approx(29 * 0.033333)


@pytest.mark.parametrize(
    ("attributes", "times"),
    [
        ({}, (0, 0.04, 0.08)),
        ({"FrameTimeVector": [0, 30, 70], "FrameIncrementPointer": 0x00181065}, (0, 0.03, 0.1)),
        ({"FrameTime": None, "CineRate": 10}, (0, 0.1, 0.2)),
        ({"FrameTime": None, "RecommendedDisplayFrameRate": 30}, None),
    ],
)
def test_dicom_frame_times_are_true_or_absent(tmp_path, attributes, times):
    scan = read_scan(write_dicom(tmp_path / "a.dcm", *STEPS[:3], **attributes))
    assert scan.source.times_s == pytest.approx(times)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "mpeg4"), ("a.mp4", "libx264"), ("a.avi", "mjpeg"), ("a.avi", "libx264")],
)
def test_any_frame_of_a_video_can_be_reached(tmp_path, name, codec):
    scan = read_scan(write_video(tmp_path / name, STEPS, codec=codec, options={"g": "12"}))
    assert [frame.mean() for frame in scan.frames] == pytest.approx(
        [step.mean() for step in STEPS], abs=2
    )
    assert [scan.frames[n].mean() for n in (39, 11, 12, 25)] == pytest.approx(
        [215, 75, 80, 145], abs=2
    )
    assert scan.source.times_s[-1] == pytest.approx(1.56)
    assert scan.source.note == ""


def test_a_video_keeps_its_uneven_times(tmp_path):
    scan = read_scan(write_video(tmp_path / "a.mp4", STEPS[:4], [0, 30, 100, 400]))
    assert scan.source.times_s == pytest.approx((0, 0.03, 0.1, 0.4))


@pytest.mark.parametrize("name", ["a.dcm", "a.avi", "a.mp4"])
def test_a_cut_off_clip_gives_its_readable_frames(tmp_path, name):
    frames = list(np.random.default_rng(0).integers(0, 255, (40, 48, 64), np.uint8))
    path = tmp_path / name
    if name == "a.dcm":
        write_dicom(path, *frames)
    elif name == "a.mp4":
        write_video(path, frames, movflags="faststart")
    else:
        write_video(path, frames)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    scan = read_scan(path)
    assert 15 < scan.source.frames < 30
    assert len(list(scan.frames)) == scan.source.frames
    assert f"after {scan.source.frames} of 40 frames" in scan.source.note


def test_a_folder_of_frames_is_in_natural_order(tmp_path):
    for index in (1, 2, 10):
        write_picture(tmp_path / f"f{index}.png", STEPS[index])
    scan = open_scan(tmp_path)
    assert [frame[0, 0] for frame in scan.frames] == [25, 30, 70]
    assert scan.source.times_s is None


def huge_png():
    chunk = b"IHDR" + struct.pack(">IIBBBBB", 30_000, 30_000, 8, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n\0\0\0\x0d"
        + chunk
        + struct.pack(">I", zlib.crc32(chunk))
        + b"\0\0\0\0IDAT"
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"just text", "isn't a DICOM"),
        (b"KRETZFILE 1.0   ", "Kretz.*export"),
        (huge_png(), "limit"),
    ],
)
def test_an_unreadable_file_names_its_cause(tmp_path, content, cause):
    (tmp_path / "a.dcm").write_bytes(content)
    with pytest.raises(ScanError, match=cause):
        read_scan(tmp_path / "a.dcm")


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.dcm", "a.nrrd", "a.mp4"])
def test_half_a_file_is_an_error(tmp_path, head, name):
    path = tmp_path / name
    frame = head[0]
    if name == "a.dcm":
        write_dicom(path, frame)
    elif name == "a.nrrd":
        sitk.WriteImage(sitk.GetImageFromArray(frame), str(path))
    elif name == "a.mp4":
        write_video(path, [frame])
    else:
        write_picture(path, frame)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ScanError, match=r"damaged|cut off"):
        read_scan(path)


def test_a_vendors_3d_dicom_says_what_to_export(tmp_path):
    dataset = dcmread(write_dicom(tmp_path / "a.dcm", RAMP))
    del dataset.PixelData, dataset.Rows
    dataset.private_block(0x7FE1, "KRETZ_US", create=True)
    dataset.save_as(tmp_path / "a.dcm")
    with pytest.raises(ScanError, match=r"Kretz.*2D DICOM"):
        read_scan(tmp_path / "a.dcm")


def test_the_scan_area_leaves_out_text_banners_and_bars(head):
    screen = Image.new("L", (1400, 900))
    screen.paste(Image.fromarray(head[0]), (300, 200))
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 1400, 70), 70)
    pen.multiline_text((10, 10), "Gen OB C5-1 28Hz\n" * 25, 255, font_size=22)
    screen.paste(Image.linear_gradient("L").resize((24, 400)), (1340, 200))
    assert scan_area(np.asarray(screen)) == pytest.approx((300, 200, 1100, 790), abs=25)
