import gzip
import math
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from helpers import metrics, obgyn, row, scan_of, values, write_picture
from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.datasets.dataset import Dataset
from obgyn.errors import ModelError, Refusal
from obgyn.geometry.contours import outlines
from obgyn.geometry.overlap import key_point_scores
from obgyn.geometry.shapes import Point, Ruler, within
from obgyn.models import library
from obgyn.models.recipes import find_recipes
from obgyn.scans.read import read_scan
from obgyn.scans.scan import Input
from obgyn.scans.series import windowed
from obgyn.tasks.uterus.anatomy import sagittal_anatomy
from obgyn.tasks.uterus.measures import sentence
from obgyn.tasks.uterus.phantom import Pelvis
from obgyn.training import uterus
from pelvises import (
    UTERUS,
    both_series,
    errors,
    loose_box,
    true_case,
    write_approved,
    write_study,
    write_volume,
)

PELVIS = Pelvis(flexion_deg=55, myoma_mm=-18, yaw_deg=5, seed=2)


@settings(max_examples=25)
@given(st.integers(0, 500))
def test_a_true_mask_gives_the_true_points(seed):
    pelvis = Pelvis.random(seed)
    placement, side, _ = pelvis.placement("sagittal", 0.5)
    points = placement.from_patient(pelvis.points)
    found = sagittal_anatomy(
        outlines(pelvis.mask(placement, side, round(points[1, 2])))[0].array * 0.8
    )
    assert np.linalg.norm(found.points - points[:, :2] * 0.8, axis=1)[::2].max() < (
        6 if pelvis.myoma_mm else 3.5
    )
    length = np.linalg.norm(np.diff(found.points, axis=0), axis=1).sum()
    assert length == pytest.approx(pelvis.truth["length_3pt"], abs=3 if pelvis.myoma_mm else 2)
    assert math.dist(*found.thickness) == pytest.approx(pelvis.truth["thickness"], abs=1.5)


@pytest.mark.parametrize("flexion", [50, -50])
@pytest.mark.parametrize("orientation", ["PIL", "ASR", "IAL"])
def test_sizes_volume_and_flexion_are_the_patients_however_the_file_lies(
    tmp_path, flexion, orientation
):
    pelvis = Pelvis(version_deg=10, flexion_deg=flexion, yaw_deg=6)
    paths = []
    for plane in ("sagittal", "axial"):
        placement, side, count = pelvis.placement(plane, 5, 4, tilt_deg=15)
        path = write_volume(
            tmp_path / f"{plane}.nrrd", np.zeros((count, side, side), np.uint8), placement
        )
        sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage(str(path)), orientation), str(path))
        image = sitk.ReadImage(str(path))
        image.SetSpacing([each * (2 if each > 4.5 else 1) for each in image.GetSpacing()])
        sitk.WriteImage(image, str(path))
        paths.append(path)
    scan = UTERUS.open(Input(*paths))
    case = true_case(scan, pelvis)
    found, truth = values(UTERUS, Case.from_json(case.to_json())), pelvis.truth
    volume = math.pi / 6 * truth["length"] * truth["thickness"] * truth["width"] / 1000
    assert found == pytest.approx(
        {**truth, "flexion": flexion, "volume": volume, "volume_3pt": found["volume_3pt"]}, abs=0.01
    )
    assert f"{'ante' if flexion > 0 else 'retro'}flexed by 50°" in sentence(case)


def test_a_point_of_two_rulers_moves_both_and_one_series_says_what_it_lacks(tmp_path):
    scan = UTERUS.open(Input(write_study(tmp_path, PELVIS).path))
    case = true_case(scan, PELVIS)
    (frame,) = case.shapes
    moved = UTERUS.drag(case, frame, "length", 0, (40.0, 50.0))
    shown = UTERUS.visible(moved, frame)
    assert {shown[name].points[0] for name in ("fundus", "length", "body")} == {(40, 50)}
    assert (moved.state, "(Not approved.)" in sentence(moved)) == ("corrected", True)
    notes = {each.name: each.note for each in UTERUS.measure(case) if each.value is None}
    assert (list(notes), "axial series" in notes["width"]) == (["width", "volume"], True)
    elsewhere = UTERUS.edit(case, frame + 1, "isthmus", Point(((70.0, 80.0),)))
    assert (list(elsewhere.shapes), values(UTERUS, elsewhere)["length"]) == (
        [frame + 1],
        values(UTERUS, case)["length"],
    )


def test_one_box_gives_all_four_on_the_command_line(with_assist, tmp_path):
    study = write_study(tmp_path / "Müller", PELVIS, "dicom")
    hint = loose_box(UTERUS.open(study), PELVIS)
    (tmp_path / "hints.csv").write_text(
        "file,x0,y0,x1,y1\n" + ",".join(map(str, [f"sagittal/{hint.frame:03}.dcm", *hint.box]))
    )
    out = tmp_path / "out"
    assert (
        obgyn(
            "measure",
            "uterus",
            tmp_path / "Müller",
            "--hints",
            tmp_path / "hints.csv",
            "--out",
            out,
            "--export",
            "csv,case,overlay,mask",
        )
        == 0
    )
    assert {name: float(row(out, name)["value"]) for name in PELVIS.truth} == pytest.approx(
        PELVIS.truth, abs=3
    )
    assert "not validated" in row(out, "width")["method"]
    assert (
        Image.open(out / "sagittal.uterus.overlay.jpg").width,
        Image.open(out / "sagittal.mask.png").getextrema(),
    ) == (1040, (0, 1))


def test_the_best_neighbouring_slice_is_found_and_a_strangers_axial_gives_no_width(
    with_assist, tmp_path
):
    study = write_study(tmp_path, PELVIS)
    voxels, placement = both_series(PELVIS)[1]
    write_volume(study.partner, np.ascontiguousarray(voxels[::-1, ::-1]), placement)
    scan = UTERUS.open(study)
    (middle, _), hint = true_case(scan, PELVIS).shapes, loose_box(scan, PELVIS)
    case = UTERUS.run(scan, replace(hint, frame=middle + 2))
    assert abs(next(iter(case.shapes)) - middle) <= 1
    assert (
        values(UTERUS, case)["width"],
        "differ where they cross" in case.proposal.doubts[0],
    ) == (None, True)


def test_a_single_picture_either_way_round_and_a_box_on_the_bladder(with_assist):
    pelvis = Pelvis(flexion_deg=-45, version_deg=5)
    placement, side, count = pelvis.placement("sagittal", 4, 1.0)
    picture = windowed(pelvis.picture(placement, side, count // 2)[None])[0]
    inside = np.argwhere(pelvis.mask(placement, side, count // 2))[:, ::-1]
    (x0, y0), (x1, y1) = inside.min(axis=0) - 5, inside.max(axis=0) + 5
    mirrored = Hint(box=(side - 1 - x1, y0, side - 1 - x0, y1), details={"anterior": "right"})
    for case in (
        UTERUS.run(scan_of(picture, mm=1.0), Hint(box=(x0, y0, x1, y1))),
        UTERUS.run(scan_of(picture[:, ::-1], mm=1.0), mirrored),
    ):
        assert values(UTERUS, case)["flexion"] == pytest.approx(-45, abs=15)
        assert max(abs(each) for each in list(errors(case, pelvis).values())[:3]) < 3.5
    with pytest.raises(Refusal, match="fluid"):
        UTERUS.run(scan_of(picture), Hint(box=(52, 134, 108, 178)))


def test_a_real_myomatous_uterus(with_assist, data):
    case = UTERUS.run(
        read_scan(data / "uterus" / "sagittal_t2_myoma.png"), Hint(box=(118, 140, 236, 268))
    )
    drawing = case.drawing(0)
    assert within(drawing["fundus"].array, (135, 143, 180, 168)).all()
    assert within(drawing["exocervix"].array, (185, 240, 215, 264)).all()
    assert [each.unit for each in UTERUS.measure(case)[:3]] == ["px"] * 3


def test_without_the_assist_a_box_says_how_to_get_it():
    with pytest.raises(ModelError, match="obgyn models install assist"):
        UTERUS.run(scan_of(np.zeros((99, 99), np.uint8)), Hint(box=(9, 9, 50, 50)))


def test_umd_with_its_quirks_becomes_key_points(tmp_path):
    for number, (mask_name, seed) in enumerate(
        [("UMD_221129_001_seq.nii.gz", 1), ("UMD221129_002_seg.nii.gz", 5)], 1
    ):
        pelvis, folder = Pelvis.random(seed), tmp_path / "UMD" / f"UMD_221129_00{number}"
        voxels, placement = pelvis.series("sagittal", 6.6, 1.2, 10)
        mask = np.array(
            [pelvis.mask(placement, voxels.shape[1], n) for n in range(len(voxels))], np.uint8
        )
        for name, array in ((f"{folder.name}_t2.nii.gz", voxels), (mask_name, mask)):
            path = write_volume(folder / name, array, placement)
            sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage(str(path)), "ASL"), str(path))
    path.write_bytes(gzip.decompress(path.read_bytes()))
    assert obgyn("dataset", "import", "umd", tmp_path / "UMD", "--out", tmp_path / "set") == 0
    items = [item for item in Dataset.open(tmp_path / "set").items if item.patient.endswith("2")]
    assert [bool(item.shapes) for item in items] == [False, True, True, True, False]
    found = values(UTERUS, items[2].case("uterus"))
    assert (found["length"], found["flexion"]) == (
        pytest.approx(pelvis.truth["length"], abs=2),
        pytest.approx(pelvis.flexion_deg, abs=8),
    )


def test_oks_follows_its_formula_and_ignores_a_rulers_direction():
    truth = {"fundus": Point(((0, 0),)), "thickness": Ruler(((0, 35), (10, 35)))}
    scores = key_point_scores(
        {"fundus": Point(((1.5, 0),)), "thickness": Ruler(((10, 35), (0, 35)))}, truth, (2, 2)
    )
    assert (scores["fundus"]["oks"], scores["thickness"]["oks"]) == pytest.approx(
        (math.exp(-9 / 98), 1)
    )
    assert key_point_scores({}, truth, (1, 1))["key points"] == {"oks": 0, "iou": 0}


@given(st.sampled_from([(1, 1), (-1, 1), (1, -1), (-1, -1)]))
def test_points_are_relabelled_after_flips(signs):
    points = (
        np.array([(10, 5), (30, 40), (35, 70), (8, 30), (35, 12), (5, 50), (60, 52)], float) * signs
    )
    papers, ours = uterus.relabelled(points, True), uterus.relabelled(points, False)
    assert all(
        papers[first].sum() < papers[second].sum() for first, second in ((0, 2), (3, 4), (5, 6))
    )
    assert ((ours[:3] == points[:3]).all(), ours[5, 0] < ours[6, 0]) == (True, True)
    assert np.linalg.det([ours[0] - ours[1], ours[3] - ours[4]]) < 0


def test_the_papers_networks_are_vgg_16_and_vgg_11():
    (recipe,) = find_recipes("uterus", ["uterus-vgg"])
    item = type("Item", (), {"details": {"plane": "axial"}, "shapes": {"width": None}})
    pair = uterus.VggPair(uterus.architecture_of(recipe, [item]))
    widths = [
        [layer.out_channels for layer in net.blocks if hasattr(layer, "out_channels")]
        for net in (pair.box, pair.points)
    ]
    assert widths == [
        [64, 64, 128, 128, 256, 256, 256, *[512] * 6],
        [64, 128, 256, 256, 512, 512, 512, 512],
    ]
    assert (pair.architecture.input_size, recipe.batch_size, recipe.learning_rate) == (
        (224, 224),
        10,
        1e-4,
    )


def test_approved_cases_train_a_model_that_replaces_the_box(tmp_path):
    write_approved(tmp_path / "cases", range(8), kind="dicom", pixel_mm=3.0, slice_mm=6)
    assert obgyn("dataset", "export", tmp_path / "cases", "--out", tmp_path / "set") == 0
    small = ("--set", "side=64", "--set", "batch_size=8", "--out", tmp_path / "run")
    light = (
        "--set",
        "pretrained=false",
        "--set",
        "encoder=tu-mobilenetv3_small_050",
        "--set",
        "learning_rate=0.004",
    )
    assert obgyn("train", "uterus", tmp_path / "set", "--steps", 420, *light, *small) == 0
    assert (
        obgyn(
            "train",
            "uterus",
            tmp_path / "set",
            "--recipe",
            "uterus-vgg",
            "--steps",
            3,
            "--set",
            "width=0.06",
            *small,
        )
        == 0
    )
    found = metrics(tmp_path / "run" / "uterus-heatmap")
    assert (found["overlap"]["key points"]["oks"] > 0.3, "r2" in found["length"]) == (True, True)
    for name in ("uterus-vgg", "uterus-heatmap"):
        assert obgyn("models", "install", tmp_path / "run" / name) == 0
    assert obgyn("models", "use", "uterus", "uterus-heatmap", "--yes") == 0
    write_study(tmp_path / "new", PELVIS, pixel_mm=3.0, slice_mm=6)
    blank = write_picture(tmp_path / "blank.png", np.zeros((80, 80), np.uint8))
    assert obgyn("measure", "uterus", tmp_path / "new", "--out", tmp_path / "out") == 0
    assert "uterus-heatmap model" in row(tmp_path / "out", "length")["method"]
    assert float(row(tmp_path / "out", "length")["value"]) == pytest.approx(
        PELVIS.truth["length"], abs=20
    )
    boxed = UTERUS.run(
        read_scan(blank), Hint(box=(20, 20, 60, 60), model=library.path_of("uterus", "uterus-vgg"))
    )
    assert {"fundus", "isthmus", "exocervix", "thickness"} <= boxed.drawing(0).keys()
