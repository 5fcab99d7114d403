import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from helpers import metrics, obgyn, row, scan_of, small_head, table, write_heads, write_labelled
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.evaluation.statistics import agreement
from obgyn.geometry.shapes import Ellipse
from obgyn.models import library
from obgyn.models.card import read_card, write_card
from obgyn.models.curves import read_curve
from obgyn.models.recipes import find_recipes, recipes_for
from obgyn.models.runtime import load_model
from obgyn.tasks.nuchal.phantom import nuchal_phantom
from obgyn.tasks.pelvic_floor.phantom import pelvic_clip
from obgyn.tasks.registry import TASKS
from obgyn.tasks.sac.phantom import sac_phantom
from obgyn.training.onnx_files import save_onnx
from obgyn.training.paper_networks import PaperNetwork
from obgyn.training.paper_teacher import PaperTeacher, architecture_of

QUICK = ("--set", "batch_size=2", "--set", "check_every=2")


def grown(ellipse, factor):
    return Ellipse.of(ellipse.centre + (ellipse.array - ellipse.centre) * factor)


@pytest.fixture
def heads(tmp_path):
    """A site that places its ellipses 6% further in."""
    labelled = [(small_head(n)[0], {"head": grown(small_head(n)[1], 0.94)}) for n in range(7)]
    return write_labelled(tmp_path / "set", "head", labelled, (0.3, 0.3)).folder


def proposed(task, frames):
    return [(frame, TASKS[task].run(scan_of(frame)).shapes[0]) for frame in frames]


def test_evaluate_gives_what_measure_gives_and_counts_refusals(tmp_path, capsys):
    labelled = [(small_head(n)[0], {"head": small_head(n)[1]}) for n in range(4)]
    labelled += [(sac_phantom(), {"head": small_head(0)[1]}), (nuchal_phantom(), {})]
    dataset = write_labelled(tmp_path / "set", "head", labelled, (0.3, 0.3))
    index = dataset.folder / "dataset.json"
    index.write_text(index.read_text().replace("Simulated", "<script>"))
    assert (
        obgyn("evaluate", "head", dataset.folder, "--split", "all", "--out", tmp_path / "report")
        == 0
    )
    assert re.search(r"HC missed +1\n", capsys.readouterr().out)
    obgyn("measure", "head", dataset.folder / "images", "--spacing", 0.3, "--out", tmp_path / "out")
    errors = [
        float(row(tmp_path / "out", "HC", f"c{n}.png")["value"])
        - small_head(n)[1].circumference((0.3, 0.3))
        for n in range(4)
    ]
    found = metrics(tmp_path / "report")
    assert (found["HC"]["mae"], found["HC"]["bias"]) == pytest.approx(
        (np.abs(errors).mean(), np.mean(errors)), abs=2e-3
    )
    assert (
        found["HC"]["n"],
        found["HC"]["missed"],
        found["cases"]["refused"],
        found["cases"]["without_the_anatomy"],
    ) == (4, 1, 1, 1)
    assert 0.75 < found["overlap"]["head"]["dice"] < 0.8
    page = (tmp_path / "report" / "report.html").read_text()
    assert ("<script>" in page, set(re.findall(r'src="(\w+):', page)), page.count("<figure>")) == (
        False,
        {"data"},
        6,
    )


def test_the_statistics_match_their_definitions_and_resample_patients():
    rng = np.random.default_rng(0)
    truths = rng.uniform(100, 300, 200)
    found = truths + np.repeat(rng.normal(1, 3, 20), 10)
    alone, grouped = (
        agreement(list(map(str, np.arange(200) // size)), truths, found) for size in (1, 10)
    )
    off = found - truths
    expected = {
        "bias": off.mean(),
        "upper_limit": off.mean() + 1.96 * off.std(ddof=1),
        "r2": np.corrcoef(truths, found)[0, 1] ** 2,
    }
    assert {name: grouped[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert np.ptp(alone["bias_ci"]) == pytest.approx(2 * 1.96 * off.std() / 200**0.5, rel=0.15)
    assert np.ptp(grouped["bias_ci"]) > 2.5 * np.ptp(alone["bias_ci"])


def test_fine_tuning_learns_a_sites_way_and_the_model_is_used_once_chosen(heads, tmp_path, capsys):
    call = (
        "train",
        "head",
        heads,
        "--steps",
        40,
        "--set",
        "batch_size=4",
        "--set",
        "learning_rate=0.002",
        "--name",
        "ours",
    )
    assert obgyn(*call) == 0
    (model,) = heads.glob("runs/*/fine-tune/model.onnx")
    card, error = read_card(model), "HC mean absolute error, mm"
    assert card.results[error] < 0.5 * card.rival_results[error]
    assert (card.patients, card.evidence) == (
        ("p0", "p1", "p2", "p3", "p4"),
        "tested on 2 held-back scans",
    )
    images = np.stack([sac_phantom()[:160, :224], small_head(0)[0][::2, ::2].repeat(2, 1)[:, :224]])
    np.testing.assert_allclose(
        load_model("head", model).predict(images)[1],
        load_model("head").predict(images)[1],
        atol=1e-3,
    )
    assert (obgyn(*call), read_card(model).sha256) == (0, card.sha256)

    def method():
        obgyn("measure", "head", *write_heads(tmp_path / "scans", 1), "--out", tmp_path / "out")
        return row(tmp_path / "out", "HC")["method"]

    assert obgyn("models", "install", model) == 0
    capsys.readouterr()
    assert obgyn("models", "use", "head", "ours") == 2
    assert (error in capsys.readouterr().out, method().startswith("head model")) == (True, True)
    assert obgyn("models", "use", "head", "ours", "--dataset", heads, "--yes") == 0
    assert (method().startswith("ours model"), obgyn("models", "list")) == (True, 0)
    assert re.search(r"\* head +ours", capsys.readouterr().out)
    assert (
        obgyn("evaluate", "head", heads, "--split", "train", "--out", tmp_path),
        "flatter" in capsys.readouterr().out,
    ) == (0, True)
    library.path_of("head", "ours").unlink()
    assert obgyn("measure", "head", tmp_path / "scans", "--out", tmp_path / "out") == 2
    assert (obgyn("models", "remove", "head", "ours"), method().startswith("head model")) == (
        0,
        True,
    )


def test_recipes_are_compared_on_the_same_folds_and_other_anatomy_is_still_refused(heads, tmp_path):
    own = tmp_path / "own.toml"
    own.write_text(
        '[tiny]\nbased_on = "head-unet"\nside = 64\n[trees]\nbased_on = "head-classical"\nside = 128\n'
    )
    out = tmp_path / "run"
    assert (
        obgyn(
            "train",
            "head",
            heads,
            "--recipe",
            own,
            "--folds",
            2,
            "--steps",
            3,
            *QUICK,
            "--out",
            out,
        )
        == 0
    )
    assert [(each["model"], each["cases"]) for each in table(out, "cross-validation.csv")] == [
        ("head-tiny", "7"),
        ("head-trees", "7"),
    ]
    patients = [
        [read_card(out / name / f"fold-{n}" / "model.onnx").patients for n in (1, 2)]
        for name in ("tiny", "trees")
    ]
    assert (patients[0], set(patients[0][0]) & set(patients[0][1])) == (patients[1], set())
    assert metrics(out / "trees")["overlap"]["head"]["dice"] > 0.9
    with pytest.raises(Refusal):
        TASKS["head"].run(scan_of(sac_phantom()), Hint(model=out / "trees" / "model.onnx"))
    assert obgyn("train", "head", heads, "--recipe", own, "--steps", 4, "--out", out) == 2


def test_training_stops_early_and_keeps_the_best_weights(heads, tmp_path):
    settings = ("--set", "learning_rate=0.3", "--set", "patience=2")
    assert (
        obgyn("train", "head", heads, *QUICK, *settings, "--steps", 20, "--out", tmp_path / "run")
        == 0
    )
    card = read_card(tmp_path / "run" / "fine-tune" / "model.onnx")
    assert [point.step for point in read_curve(tmp_path / "run" / "fine-tune" / "curve.csv")] == [
        0,
        2,
        4,
    ]
    assert card.results == pytest.approx(card.rival_results, abs=0.02)


@pytest.mark.parametrize(
    ("task", "recipe"),
    [
        ("sac", "fine-tune"),
        ("nuchal", "fine-tune"),
        ("abdomen", "fine-tune"),
        ("pelvic-floor", "fine-tune-all"),
    ],
)
def test_every_task_fine_tunes_and_then_measures(tmp_path, task, recipe):
    labelled = {
        "sac": lambda: proposed(task, [sac_phantom(20 + 2 * n) for n in range(4)]),
        "nuchal": lambda: proposed(
            task, [nuchal_phantom(1.5 + n / 2)[:: (-1) ** n] for n in range(4)]
        ),
        "abdomen": lambda: [(small_head(n)[0], {"abdomen": small_head(n)[1]}) for n in range(4)],
        "pelvic-floor": lambda: proposed(task, [frame[::-1] for frame in pelvic_clip(8)[0][2:6]]),
    }[task]()
    dataset = write_labelled(tmp_path / "set", task, labelled)
    assert (
        obgyn(
            "train",
            task,
            dataset.folder,
            "--recipe",
            recipe,
            "--steps",
            2,
            *QUICK,
            "--out",
            tmp_path / "run",
        )
        == 0
    )
    card = read_card(tmp_path / "run" / recipe / "model.onnx")
    assert all(
        np.isfinite(point.stopping_loss)
        for point in read_curve(tmp_path / "run" / recipe / "curve.csv")
    )
    assert card.results["refused"] == card.rival_results["refused"]
    assert card.results.get("mean Dice", 0) == pytest.approx(
        card.rival_results.get("mean Dice", 0), abs=0.05
    )


@pytest.mark.parametrize(
    "name",
    [
        "sac-resunet-dice",
        "sac-unet-bce",
        "sac-unetpp-jaccard",
        "sac-deeplabv3-dice",
        "pelvic-fpn",
        "pelvic-linknet",
    ],
)
def test_each_papers_network_learns_and_runs_in_onnx(tmp_path, name):
    task = "sac" if "sac" in name else "pelvic-floor"
    (recipe,) = find_recipes(task, [name], side=64, encoder="tu-resnet10t")
    frame = sac_phantom() if task == "sac" else pelvic_clip(1)[0][0]
    dataset = write_labelled(tmp_path / "set", task, proposed(task, [frame]))
    torch.manual_seed(0)
    teacher, network = (
        PaperTeacher(dataset, dataset.items, recipe),
        PaperNetwork(architecture_of(task, recipe)),
    )
    batch = torch.utils.data.default_collate(
        [teacher.example(np.random.default_rng(n)) for n in range(2)]
    )
    batch, optimiser, losses = (
        {key: each.float() for key, each in batch.items()},
        torch.optim.Adam(network.parameters()),
        [],
    )
    for _ in range(5):
        losses.append(teacher.loss(network(batch["image"][:, None])[0], None, batch))
        optimiser.zero_grad()
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0]
    path = tmp_path / "model.onnx"
    sha256 = save_onnx(network, path)
    write_card(
        replace(
            read_card(library.shipped(task)),
            architecture=network.architecture,
            sha256=sha256,
            refuses=False,
        ),
        path,
    )
    maps = TASKS[task].load_model(Hint(model=path))[0].predict(batch["image"].byte().numpy())[0]
    assert (
        np.corrcoef(maps.ravel(), network(batch["image"][:, None])[0].detach().ravel())[0, 1] > 0.99
    )


def test_the_sac_papers_twelve_experiments_are_recipes():
    papers = [recipe for recipe in recipes_for("sac") if recipe.family != "compact"]
    assert len({(recipe.family, recipe.loss) for recipe in papers}) == 12
    assert {
        (r.side, r.rotation_step, r.flips, r.learning_rate, r.folds, r.encoder) for r in papers
    } == {(512, 45, True, 1e-4, 5, "tu-resnet50.a1_in1k")}


def test_what_is_broken_is_named_before_anything_starts(heads, tmp_path, capsys):
    def error(*call):
        assert obgyn(*call) == 2
        return capsys.readouterr().err

    assert "for the task head, not sac" in error("train", "sac", heads)
    assert "no recipe pelvic-fpn" in error("train", "head", heads, "--recipe", "pelvic-fpn")
    assert "setting rate" in error("train", "head", heads, "--set", "rate=1")
    assert "for the task sac, not head" in error(
        "train", "head", heads, "--start", library.shipped("sac")
    )
    Image.new("L", (30, 20)).save(heads / "masks" / "c1.png")
    (heads / "images" / "c2.png").write_bytes((heads / "images" / "c2.png").read_bytes()[:500])
    index = json.loads((heads / "dataset.json").read_text())
    index["items"][3]["shapes"]["head"]["points"] = [[5, 5]] * 4
    index["items"][6]["patient"] = "p0"
    (heads / "dataset.json").write_text(json.dumps(index))
    message = error("train", "head", heads)
    expected = (
        "c1: its mask is 30 × 20",
        "c2: its image is damaged",
        "c3: its head has no size",
        "c6: its patient is in both",
    )
    assert (all(part in message for part in expected), (heads / "runs").exists()) == (True, False)
    model = shutil.copy(library.shipped("abdomen"), tmp_path / "model.onnx")
    write_card(replace(read_card(library.shipped("abdomen")), task="head"), model)
    assert (
        "head can't use it" in error("models", "install", model),
        library.installed("head"),
    ) == (True, [])
