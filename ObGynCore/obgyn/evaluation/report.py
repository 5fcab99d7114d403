"""metrics.json, cases.csv and a report.html that needs no other file."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from obgyn.evaluation import figures
from obgyn.evaluation.scores import LOOSENESS, Evaluation, Result
from obgyn.exports.measurements import number
from obgyn.files import write_text
from obgyn.tables import write_table
from obgyn.tasks.registry import TASKS

_WORST = 12
_AGREEMENT = {
    "mae": "Mean absolute error",
    "bias": "Bias",
    "lower_limit": "Lower limit of agreement",
    "upper_limit": "Upper limit of agreement",
    "r2": "R²",
    "largest": "Largest error",
}
_OVERLAP = {
    "dice": "Dice",
    "iou": "IoU",
    "recall": "Recall",
    "precision": "Precision",
    "hausdorff": "Hausdorff",
    "oks": "OKS",
}
_STYLE = """
body { font: 15px/1.4 sans-serif; max-width: 1000px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse } td, th { padding: 3px 10px; border-bottom: 1px solid #ccc; text-align: left }
small { color: #666; white-space: nowrap; display: block }
figure { display: inline-block; width: 460px; margin: 6px; vertical-align: top }
"""


def write_evaluation(evaluation: Evaluation, out: Path) -> None:
    write_text(
        out / "metrics.json", json.dumps(evaluation.metrics, indent=2, allow_nan=False) + "\n"
    )
    rows = list(map(_row, evaluation.results))
    write_table(out / "cases.csv", list(dict.fromkeys(name for row in rows for name in row)), rows)
    write_text(out / "report.html", _page(evaluation))


def _row(result: Result) -> dict[str, str]:
    row = {"id": result.item.id, "patient": result.item.patient, "refusal": result.refusal}
    for name, (truth, value, unit) in result.values.items():
        row |= {f"{name}_label_{unit}": number(truth), f"{name}_model_{unit}": number(value)}
    return row | {
        f"{shape}_{n}": f"{v:.4f}" for shape, own in result.overlaps.items() for n, v in own.items()
    }


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML."""
    lines = [
        "".join(f"<th>{cell}</th>" for cell in header),
        *("".join(f"<td>{c}</td>" for c in r) for r in rows),
    ]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _cell(own: Mapping[str, Any], key: str) -> str:
    if own.get(key) is None:
        return "–"
    digits, interval = (
        2 if key in ("hausdorff", *_AGREEMENT) and key != "r2" else 3,
        own.get(f"{key}_ci"),
    )
    return f"{own[key]:.{digits}f}" + (
        "<small>{1:.{0}f} to {2:.{0}f}</small>".format(digits, *interval) if interval else ""
    )


def cautions(evaluation: Evaluation) -> list[str]:
    counts = evaluation.metrics["cases"]
    said = {
        "trained_on": "{} of these cases are of patients that the model learned from, so the figures flatter it.",
        "from_a_proposal": "{} labels began as a model's proposal, which favours that model. Blind labels don't.",
        "given_a_box": f"The model was given the label's box, with each side moved out by up to {LOOSENESS:.0%}.",
        "without_the_anatomy": f"{{}} cases don't show the anatomy; {counts['measured_without_the_anatomy']} of them "
        "were measured all the same.",
    }
    return [text.format(counts[key]) for key, text in said.items() if counts[key]]


def _badness(result: Result, names: Sequence[str]) -> float:
    if (result.case is None) == bool(result.item.shapes):
        return 1e9
    errors = [
        abs((found or 0) - truth)
        for name, (truth, found, _) in result.values.items()
        if name in names
    ]
    return (
        max(errors)
        if errors
        else -min((own.get("dice", 1) for own in result.overlaps.values()), default=1)
    )


def _caption(result: Result, names: Sequence[str]) -> str:
    words = [result.item.id, result.refusal]
    for name, (truth, value, unit) in result.values.items():
        if name in names and value is not None:
            words.append(f"{name} {value:.1f} {unit}, label {truth:.1f}")
    overlaps = {shape: own["dice"] for shape, own in result.overlaps.items() if "dice" in own}
    words += [
        f"Dice {overlaps[shape]:.2f} ({shape})"
        for shape in sorted(overlaps, key=overlaps.__getitem__)[:1]
    ]
    return escape(" · ".join(filter(None, words)))


def _page(evaluation: Evaluation) -> str:
    metrics, card, task = evaluation.metrics, evaluation.card, TASKS[evaluation.dataset.task]
    counts, sizes = metrics["cases"], {name: own for name, own in metrics.items() if "unit" in own}
    main = [name for name in sizes if name.removesuffix("_px") in task.headline]
    title = escape(f"{card.name} {card.release} on {counts['labelled']} labelled cases")
    body = [
        f"<h1>{title}</h1><p>{escape(evaluation.dataset.credit)}. Model SHA-256 {escape(card.sha256[:16])}.</p>",
        f"<p>{counts['patients']} patients. <b>{counts['refused']} cases were refused</b>, and "
        f"{counts['asked_for_review']} asked for review. Under each figure is its 95% interval, from resampling "
        "patients. Research use only.</p>",
        *(f"<p><b>{escape(text)}</b></p>" for text in cautions(evaluation)),
        "<h2>Measurements</h2><p>Model minus label. A refused case counts as missed, and has no error.</p>",
        _table(
            ["", "Unit", "Measured", "Missed", *_AGREEMENT.values()],
            (
                [
                    name,
                    own["unit"],
                    own["n"],
                    own["missed"],
                    *(_cell(own, key) for key in _AGREEMENT),
                ]
                for name, own in sizes.items()
            ),
        ),
    ]
    plotted = [name for name in main or list(sizes)[:4] if sizes[name]["n"]]
    plots = [figures.bland_altman(evaluation, name) for name in plotted]
    errors = {
        f"{name} ({sizes[name]['unit']})": [
            abs(found - truth)
            for truth, found, _ in (
                each.values[name] for each in evaluation.results if name in each.values
            )
            if found is not None
        ]
        for name in plotted
    }
    plots += [figures.box_plot("Absolute error", errors)] if errors else []
    if shapes := metrics["overlap"]:
        keys = [key for key in _OVERLAP if any(key in own for own in shapes.values())]
        unit = "mm" if any(each.item.mm_per_px for each in evaluation.results) else "px"
        body.append(
            f"<h2>Shapes</h2><p>A shape that was missed or refused scores 0. Distances are in {unit}.</p>"
        )
        rows = (
            [name, own["n"], *(_cell(own, key) for key in keys)] for name, own in shapes.items()
        )
        body.append(_table(["", "Cases", *map(_OVERLAP.__getitem__, keys)], rows))
        values = evaluation.overlap_values()
        for key in (key for key in ("dice", "oks") if key in keys):
            groups = {
                shape: [value for _, value in values[shape, key]]
                for shape in shapes
                if (shape, key) in values
            }
            plots.append(figures.box_plot(_OVERLAP[key], groups))
    body += ["<h2>Plots</h2>", *(f'<img alt="plot" src="{plot}">' for plot in plots)]
    body.append(
        "<h2>The worst cases</h2><p>The label is blue, and the model's proposal orange.</p>"
    )
    for result in sorted(evaluation.results, key=lambda each: -_badness(each, main))[:_WORST]:
        picture = f'<img alt="overlay" src="{figures.overlay(evaluation, result)}">'
        body.append(f"<figure>{picture}<figcaption>{_caption(result, main)}</figcaption></figure>")
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
    return (
        f'<!doctype html><html lang="en"><head>{head}</head><body>\n'
        + "\n".join(body)
        + "\n</body></html>\n"
    )
