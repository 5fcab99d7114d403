import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from obgyn.errors import ModelError
from obgyn.models.card import SHIPPED, Architecture, read_card
from obgyn.models.recipes import Schedule
from obgyn.models.runtime import load_model
from obgyn.training.network import Network
from obgyn.training.onnx_files import load_network
from obgyn.training.shipped import TEACHERS
from obgyn.training.teacher import Teacher, TorchPredictor
from obgyn.training.trainer import train


@pytest.mark.parametrize("task", TEACHERS)
def test_a_shipped_model_loads_back_into_torch_with_the_same_outputs(task, head):
    model = load_model(task)
    width, height = model.architecture.input_size
    images = np.stack([head[0][::3, ::3][:height, :width], head[0][:height, 300 : 300 + width]])
    again = TorchPredictor(load_network(SHIPPED / f"{task}.onnx")).predict(images)
    for ours, theirs in zip(model.predict(images), again, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("task", TEACHERS)
def test_a_shipped_model_is_small_and_its_card_is_whole(task):
    card = read_card(SHIPPED / f"{task}.onnx")
    assert (SHIPPED / f"{task}.onnx").stat().st_size <= 5_000_000
    assert card.architecture == TEACHERS[task].architecture
    assert all([card.results, card.limits, card.training_data, card.command])


def test_a_damaged_or_misplaced_model_is_named(tmp_path):
    path = tmp_path / "Größe.onnx"
    shutil.copy(SHIPPED / "head.onnx", path)
    with pytest.raises(ModelError, match="card"):
        load_model("head", path)
    shutil.copy(SHIPPED / "head.json", path.with_suffix(".json"))
    with pytest.raises(ModelError, match="for the task head"):
        load_model("sac", path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ModelError, match="SHA-256"):
        load_model("head", path)


def test_telemetry_is_off_before_the_runtime_is_imported():
    program = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
seen = []
def note(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        seen.append(os.getenv("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(note)
import obgyn.models.runtime
assert seen == ["1"], seen
"""
    subprocess.run([sys.executable, "-c", program], check=True)


class BrightHalf(Teacher):
    architecture = Architecture(
        "tu-mobilenetv3_large_100.ra_in1k", (8, 8), ("bright",), ("left",), (64, 64)
    )

    def __init__(self, stop_after=None):
        self.stop_after, self.losses = stop_after, []

    def example(self, rng):
        left, image = rng.random() < 0.5, rng.integers(0, 40, (64, 64))
        image[:, slice(32) if left else slice(32, 64)] += 150
        return {"image": image, "left": np.array([left])}

    def loss(self, maps, scores, batch):
        if len(self.losses) == self.stop_after:
            raise KeyboardInterrupt
        loss = F.binary_cross_entropy_with_logits(
            maps[:, 0], (batch["image"][:, ::8, ::8] > 99).float()
        )
        self.losses.append(loss.item())
        return loss + F.binary_cross_entropy_with_logits(scores, batch["left"])


def test_training_learns_and_resumes_where_it_stopped(tmp_path):
    schedule = Schedule(steps=30, batch_size=4, learning_rate=0.005, check_every=15)

    def run(recipe, name):
        torch.manual_seed(0)
        return train(recipe, Network(recipe.architecture), tmp_path / name, schedule).state_dict()

    whole = BrightHalf()
    unbroken = run(whole, "a.pt")
    with pytest.raises(KeyboardInterrupt):
        run(BrightHalf(stop_after=18), "b.pt")
    torch.testing.assert_close(run(BrightHalf(), "b.pt"), unbroken)
    assert whole.losses[-1] < 0.7 * whole.losses[0]


@pytest.mark.parametrize("task", TEACHERS)
def test_a_shipped_model_goes_on_learning_from_the_public_data(task, data, tmp_path):
    network = load_network(SHIPPED / f"{task}.onnx")
    before = network.maps.weight.clone()
    after = train(
        TEACHERS[task].public(data),
        network,
        tmp_path / "checkpoint.pt",
        Schedule(steps=2, learning_rate=1e-4),
    ).maps.weight
    assert 0 < (after - before).abs().max() < 0.01
