"""Only what a reader saw of a pelvic floor clip is ground truth, and all of that is learned."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from helpers import obgyn, values, write_dicom, write_labelled
from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Outline, Point, Ruler
from obgyn.geometry.views import View
from obgyn.scans.read import read_scan
from obgyn.tasks.pelvic_floor.landmarks import landmarks
from obgyn.tasks.pelvic_floor.parts import ORGANS, UPRIGHT, PelvicFloorOptions
from obgyn.tasks.pelvic_floor.phantom import pelvic_clip
from obgyn.tasks.registry import TASKS
from obgyn.training.anatomies.pelvic_floor import PelvicFloorSet
from obgyn.training.anatomies.pelvic_landmarks import bent_outlines, outlined_items, taught_shapes
from obgyn.training.pictures import Labels, Picture
from obgyn.training.transforms.prolapse import Prolapse

TASK = TASKS["pelvic-floor"]
FRAMES, TRUE_POINTS = pelvic_clip(4)
TRUE_OUTLINES = [{organ: Outline.of(each[organ]) for organ in ORGANS} for each in TRUE_POINTS]
REST = TRUE_OUTLINES[0]
SIZE = FRAMES[0].shape[::-1]
NECK = Point.of([(290, 140)])


def approve(folder, name, key_frames, count=4, **placed):
    """Write a clip and its approved case, whose frame 0 also has the `placed` shapes."""
    folder.mkdir(exist_ok=True)
    frames = [np.maximum(frame, len(name)) * (frame > 0) for frame in FRAMES[:count]]
    path = write_dicom(folder / f"{name}.dcm", *frames, mm=(0.25, 0.25), PatientID=name)
    shapes = dict(enumerate(TRUE_OUTLINES[:count]))
    shapes[0] = {**REST, **{key.replace("_", " "): shape for key, shape in placed.items()}}
    options = PelvicFloorOptions(orientation=UPRIGHT)
    case = TASK.new_case(read_scan(path))
    case = replace(case, shapes=shapes, key_frames=key_frames, options=options).reviewed("approved")
    case.save(folder / f"{name}.pelvic-floor.case.json")
    return case


def exported(folder):
    assert obgyn("dataset", "export", folder, "--out", folder.parent / "set") == 0
    return Dataset.open(folder.parent / "set")


def landmarks_of(outlines):
    return landmarks(Item("a", "a", SIZE, outlines).case(TASK.name), 0)


def test_only_the_corrected_frame_leaves_with_the_landmarks_that_she_saw(tmp_path):
    case = approve(tmp_path / "scans", "a", {2: ("bladder",)})

    (item,) = exported(tmp_path / "scans").items

    assert item.shapes.keys() == TASK.editor.visible(case, 2).keys()
    assert item.shapes["pubis"] == TRUE_OUTLINES[2]["pubis"]
    assert item.shapes["bladder neck"] == landmarks(case, 2)["bladder neck"]


def test_a_landmark_vouches_for_no_outline(tmp_path):
    approve(tmp_path / "scans", "a", {0: ("bladder neck",)}, bladder_neck=NECK)

    dataset = exported(tmp_path / "scans")

    assert [item.shapes for item in dataset.items] == [{"bladder neck": NECK}]
    scores = tmp_path / "scores"
    assert obgyn("evaluate", TASK.name, dataset.folder, "--split", "all", "--out", scores) == 0


def test_a_clip_that_was_only_approved_is_left_out_and_said_to_be(tmp_path, capsys):
    approve(tmp_path / "scans", "a", {})
    assert obgyn("dataset", "export", tmp_path / "scans", "--out", tmp_path / "set") != 0
    assert "Confirm the frames that you have checked" in capsys.readouterr().err

    approve(tmp_path / "scans", "other", {1: ORGANS})

    assert len(exported(tmp_path / "scans").items) == 1
    assert "1 approved, but with no frame corrected or confirmed" in capsys.readouterr().out


def test_an_approved_still_measures_the_same_as_ground_truth(tmp_path):
    tilted = Ruler.of([(250, 75), (630, 20)])
    case = approve(tmp_path / "scans", "a", {0: ("reference line",)}, 1, reference_line=tilted)

    (item,) = exported(tmp_path / "scans").items

    assert values(TASK, item.case(TASK.name)) == pytest.approx(values(TASK, case))


def test_a_shape_that_left_the_picture_is_no_label(tmp_path):
    approve(tmp_path / "scans", "a", {0: ("bladder",)}, cervix=Point.of([(300, -20)]))

    (item,) = exported(tmp_path / "scans").items

    assert "cervix" not in item.shapes


@pytest.mark.parametrize(
    ("name", "shift_px"),
    [
        ("symphysis", (14, 10)),
        ("symphysis", (-12, -6)),
        ("bladder neck", (12, -18)),
        ("bladder neck", (0, 20)),
        ("lowest bladder", (0, -20)),
        ("cervix", (0, -24)),
        ("ampulla", (0, -20)),
        ("puborectalis", (-16, 0)),
    ],
)
def test_the_outlines_that_are_learned_give_the_corrected_landmark(name, shift_px):
    corrected = Point.of(landmarks_of(REST)[name].array + shift_px)
    item = Item("a", "a", SIZE, {**REST, **landmarks_of(REST), name: corrected})

    (learned,) = outlined_items([item])

    miss_px = math.dist(landmarks_of(learned.shapes)[name].points[0], corrected.points[0])
    assert miss_px < math.hypot(*shift_px) / 4


def test_outlines_that_give_their_landmarks_are_learned_as_they_are():
    assert bent_outlines(Item("a", "a", SIZE, {**REST, **landmarks_of(REST)})) == REST


def test_a_landmark_alone_teaches_only_the_pixels_around_it(tmp_path):
    dataset = write_labelled(tmp_path / "set", TASK.name, [(FRAMES[0], {"bladder neck": NECK})])
    organs, _ = PelvicFloorSet.heads
    view = View.fitting((0, 0, *SIZE), (160, 128))
    logits = torch.zeros(1, len(organs.channels), 64, 80, requires_grad=True)

    shapes = taught_shapes(dataset.items[0], dataset)
    wanted = organs.encode(Labels(shapes), view, (80, 64))
    organs.loss(logits, torch.from_numpy(wanted.values[None]), torch.ones(1)).backward()

    assert math.dist(landmarks_of(organs_of(shapes))["bladder neck"].points[0], NECK.points[0]) < 5
    pull = logits.grad[0].abs().sum(0).numpy()
    taught_px = view.resized((80, 64)).to_frame(np.argwhere(pull > pull.max() / 4)[:, ::-1])
    assert np.hypot(*(taught_px - NECK.array).T).max() < 50


def organs_of(shapes):
    return {organ: shapes[organ] for organ in shapes.keys() & ORGANS}


def test_landmarks_alone_are_enough_to_fine_tune(tmp_path):
    labelled = [(frame, {"bladder neck": NECK}) for frame in FRAMES[1:]]
    dataset = write_labelled(tmp_path / "set", TASK.name, labelled)

    examples = PelvicFloorSet.of(dataset, dataset.items[:1])
    (batch,) = examples.batches(seed=0, steps=range(1), batch_size=4)

    known = batch.values["organs"].sum(1)
    assert 0 < known.mean() < 0.1
    assert batch.values["organs"][:, 1 + ORGANS.index("urethra")].max() > 0.5


@pytest.mark.parametrize("seed", range(6))
def test_a_simulated_prolapse_lowers_the_bladder_with_its_pixels_and_spares_the_pubis(seed):
    view = View.fitting((0, 0, *SIZE), (167, 118))
    rest = Picture.seen_through(view, FRAMES[0], REST).with_scan_area()

    pushed = Prolapse(descent_mm=(30, 30))(rest, np.random.default_rng(seed))

    before, after = rest.shapes["pubis"].array, pushed.shapes["pubis"].array
    assert after[:, 0].max() == pytest.approx(before[:, 0].max(), abs=3)
    assert np.ptp(after[:, 1]) == pytest.approx(np.ptp(before[:, 1]), abs=3)
    assert height_of_bladder(rest) - height_of_bladder(pushed) > 25
    assert np.median(pushed.frame[inside(pushed, "bladder")]) < 20


def height_of_bladder(picture):
    return picture.shapes["bladder"].array[:, 1].min() - picture.shapes["pubis"].array[:, 1].max()


def inside(picture, organ):
    mask = np.zeros_like(picture.frame)
    fill(mask, picture.shapes[organ].array, 1)
    return mask > 0
