"""One patient's work never counts for another who looks alike to a program."""

import numpy as np
import pytest

from helpers import obgyn, write_video
from practice import (
    MM_PER_PX,
    approve,
    assert_shows_approved,
    case_files,
    dataset_items,
    examination_tables,
    head_picture,
    rows_named,
    write_scan,
)

# Two patients' videos start alike


@pytest.fixture
def videos(scans):
    """Of one name and length, and each with a black first frame."""
    paths = []
    for number in (0, 5):
        picture = head_picture(number)
        (scans / str(number)).mkdir(parents=True)
        frames = [np.zeros_like(picture), picture, picture, picture]
        paths.append(write_video(scans / str(number) / "clip.mp4", frames))
    return paths


def approve_video(logic, video, mm):
    logic.open(video)
    logic.set_scale(MM_PER_PX)
    logic.go_to(2)
    approve(logic, "head", mm)


@pytest.mark.parametrize("is_in_its_place", [False, True])
def test_a_video_doesnt_get_the_approval_of_one_that_starts_alike(
    slicer, videos, out, is_in_its_place
):
    first, second = videos
    logic = slicer.start("Ann")
    approve_video(logic, first, 151.8)
    logic.export(out)
    if is_in_its_place:
        second = second.replace(first)

    assert obgyn("measure", "head", second, "--out", out, "--spacing", MM_PER_PX) == 0

    statuses = [each["status"] for each in rows_named(out, "HC") if each["file"] == str(second)]
    assert set(statuses) - {"approved"}
    if not is_in_its_place:
        assert "approved" not in statuses
    assert "approved" in [case["state"] for case in case_files(out)]


@pytest.mark.parametrize("is_next_day", [False, True])
def test_a_video_opens_without_the_work_on_one_that_starts_alike(slicer, videos, is_next_day):
    logic = slicer.start("Ann")
    approve_video(logic, videos[0], 151.8)
    if is_next_day:
        logic = slicer.start("Ann")

    logic.open(videos[1])

    assert logic.values() == {}
    logic.open(videos[0])
    assert_shows_approved(logic, "HC", 151.8)


def test_videos_that_start_alike_are_two_examinations(slicer, videos, out, tmp_path):
    logic = slicer.start("Ann")
    for video, mm in zip(videos, (151.8, 190), strict=True):
        approve_video(logic, video, mm)
        logic.export(out)

    assert obgyn("report", out, "--out", tmp_path / "reports", "--export", "csv") == 0

    sizes = []
    for rows in examination_tables(tmp_path / "reports"):
        sizes += [float(each["value"]) for each in rows if each["name"] == "HC"]
    assert sorted(sizes) == pytest.approx([151.8, 190], abs=0.002)


# Women without a real ID


def approve_crl_then_head(slicer, scans, out, patient):
    """In two studies that bear one ID and name. Returns the logic, at the head."""
    logic = slicer.start("Ann")
    logic.open(write_scan(scans / "crl.dcm", 1, patient, "20260301", PatientName=patient))
    approve(logic, "crl", 50)
    logic.export(out)
    logic.open(write_scan(scans / "head.dcm", 2, patient, PatientName=patient))
    approve(logic, "head", 175)
    logic.export(out)
    return logic


@pytest.mark.parametrize("patient", ["Anonymous", "ANON", "N/A", "", "anonymized"])
def test_a_woman_without_a_real_id_isnt_dated_by_anothers_crl(
    slicer, scans, out, tmp_path, patient
):
    logic = approve_crl_then_head(slicer, scans, out, patient)

    assert "HC_z" not in logic.values()
    assert rows_named(out, "HC_z") == []
    assert obgyn("report", out, "--out", tmp_path / "reports", "--export", "csv") == 0
    for rows in examination_tables(tmp_path / "reports"):
        assert "HC_z" not in [each["name"] for each in rows]


def test_a_woman_with_a_real_id_is_dated_by_her_own_crl_next_day(slicer, scans, out):
    z_score = approve_crl_then_head(slicer, scans, out, "P-1").values()["HC_z"]
    logic = slicer.start("Ann")

    logic.open(scans / "head.dcm")

    assert logic.values()["HC_z"] == pytest.approx(z_score)
    assert logic.summary().status == "approved"


def test_ten_anonymous_women_are_ten_patients_of_a_dataset(slicer, scans, out, tmp_path):
    logic = slicer.start("Ann")
    for number in range(10):
        path = scans / f"{number}.dcm"
        logic.open(write_scan(path, number, "Anonymous", study=path.name, PatientName="Anonymous"))
        approve(logic, "head", 170)
        logic.export(out, [])

    assert obgyn("dataset", "export", out, "--out", tmp_path / "truth") == 0

    assert len({item["patient"] for item in dataset_items(tmp_path / "truth")}) == 10
