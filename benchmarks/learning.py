"""Fine-tuning on a second site, and the papers' methods beside ours, through `obgyn train` and `obgyn evaluate`."""

from __future__ import annotations

import argparse
import json
import time
from functools import partial
from pathlib import Path

import numpy as np

from common import landmark_ellipse, obgyn, table
from obgyn.datasets.dataset import Item
from obgyn.datasets.writing import Reading, write_dataset
from obgyn.training import sources

FITTED_HEADS = 30
PAPERS = {"head-classical": "head", "head-unet": "head", "pelvic-fpn": "pelvic-floor"}
IMPORTS = {"head": ("hc18", "hc18"), "pelvic-floor": ("pfus1", "pelvic-floor")}


def second_site(data: Path, out: Path) -> None:
    """Whole patients are drawn for training until they have 30 heads. The others are held back."""
    folder = data / "fetal-planes"
    patients = {row["file"]: row["patient"] for row in sources.rows(folder / "planes.csv")}
    rows = sources.rows(folder / "head_landmarks.csv")
    owners = [patients[row["file"]] for row in rows]
    fitted: set[str] = set()
    for patient in np.random.default_rng(0).permutation(sorted(set(owners))):
        if sum(owner in {*fitted, patient} for owner in owners) <= FITTED_HEADS:
            fitted.add(patient)

    def head(row: dict[str, str]) -> list[tuple[Item, np.ndarray]]:
        frame, patient = sources.grey(folder / "images" / row["file"]), patients[row["file"]]
        shapes, scale = {"head": landmark_ellipse(row)}, (float(row["spacing_mm"]),) * 2
        split = "train" if patient in fitted else "val"
        return [
            (Item(Path(row["file"]).stem, patient, frame.shape[::-1], shapes, scale, split), frame)
        ]

    credit = "Landmarks: Di Vece et al., doi:10.5522/04/30819911.v2, CC BY-NC-SA 4.0"
    write_dataset(out, [Reading(row["file"], partial(head, row)) for row in rows], "head", credit)


def figures(task: str, dataset: Path, out: Path, model: Path | None = None) -> list[str]:
    obgyn("evaluate", task, dataset, "--out", out, *(["--model", model] if model else []))
    metrics = json.loads((out / "metrics.json").read_bytes())

    def cell(own: dict, key: str, digits: int) -> str:
        interval = own.get(f"{key}_ci")  # There is none for under three groups of patients.
        spread = " ({1:.{0}f} to {2:.{0}f})".format(digits, *interval) if interval else ""
        return f"{own[key]:.{digits}f}{spread}" if own else "–"

    hc, cases, overlap = metrics.get("HC", {}), metrics["cases"], metrics["overlap"]
    dice = cell(overlap.get("mean") or overlap["head"], "dice", 3)
    return [
        cases["labelled"],
        cases["refused"],
        cell(hc, "mae", 2),
        cell(hc, "bias", 2),
        dice,
        cases["median_ms"],
    ]


def trained(task: str, dataset: Path, recipe: str, work: Path) -> tuple[Path, str]:
    """The model, and how long the command took. A finished run isn't repeated."""
    took = work / recipe / "minutes.txt"
    if not took.exists():
        start = time.perf_counter()
        obgyn("train", task, dataset, "--recipe", recipe, "--out", work, "--minutes", 55)
        took.write_text(f"{(time.perf_counter() - start) / 60:.1f}")
    return work / recipe / "model.onnx", took.read_text()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="folder of the public data sets (docs/shipped-models.md)"
    )
    parser.add_argument("recipes", nargs="+", choices=("fine-tune", *PAPERS))
    parser.add_argument(
        "--work", type=Path, default=Path("runs/learning"), help="for the datasets and the runs"
    )
    args = parser.parse_args()
    rows = {}
    for recipe in args.recipes:
        task = PAPERS.get(recipe, "head")
        name = task if recipe in PAPERS else "second-site"
        dataset = args.work / name / "dataset"
        if not dataset.exists() and recipe in PAPERS:
            kind, folder = IMPORTS[task]
            obgyn("dataset", "import", kind, args.data / folder, "--out", dataset)
        elif not dataset.exists():
            second_site(args.data, dataset)
        model, minutes = trained(task, dataset, recipe, args.work / name)
        if (name, "shipped") not in rows:
            rows[name, "shipped"] = [*figures(task, dataset, args.work / name / "shipped"), "–"]
        rows[name, recipe] = [
            *figures(task, dataset, model.with_name("evaluation"), model),
            minutes,
        ]
    header = [
        "Scans",
        "Refused",
        "HC error, mm",
        "HC bias, mm",
        "Dice",
        "A scan, ms",
        "Training, min",
    ]
    table(["Data", "Model", *header], ([*key, *row] for key, row in rows.items()))
