"""The pictures of an evaluation, as data URIs."""

from __future__ import annotations

import base64
import io

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from obgyn.evaluation.scores import Evaluation, Result
from obgyn.tasks.registry import TASKS

LABEL_COLOUR, MODEL_COLOUR = "#00e0ff", "#ffb000"
_OVERLAY_WIDTH = 460


def _uri(content: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def _drawn(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    return _uri(content, "png")


def bland_altman(evaluation: Evaluation, name: str) -> str:
    own = evaluation.metrics[name]
    pairs = np.array(
        [each.values[name][:2] for each in evaluation.results if name in each.values], float
    )
    figure = Figure((4.6, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.scatter(pairs.mean(axis=1), pairs[:, 1] - pairs[:, 0], 10, alpha=0.7)
    for key, style in (("bias", "-"), ("lower_limit", "--"), ("upper_limit", "--")):
        if own[key] is not None:
            axes.axhline(own[key], color="grey", linestyle=style, linewidth=1)
    axes.set(
        title=name,
        xlabel=f"Mean of model and label ({own['unit']})",
        ylabel=f"Model − label ({own['unit']})",
    )
    return _drawn(figure)


def box_plot(title: str, groups: dict[str, list[float]]) -> str:
    figure = Figure((4.6, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.boxplot(list(groups.values()), flierprops={"markersize": 3})
    axes.set_xticks(range(1, len(groups) + 1), list(groups), rotation=30, ha="right")
    axes.set_title(title)
    return _drawn(figure)


def overlay(evaluation: Evaluation, result: Result) -> str:
    item, task = result.item, TASKS[evaluation.dataset.task]
    zoom = np.divide(item.pixel, item.pixel[0]) * _OVERLAY_WIDTH / item.size[0]
    picture = Image.fromarray(evaluation.dataset.scan(item).frames.first).convert("RGB")
    picture = picture.resize((_OVERLAY_WIDTH, max(1, round(item.size[1] * zoom[1]))))
    pen, found = ImageDraw.Draw(picture), task.visible(result.case, 0) if result.case else {}
    for drawing, colour in ((item.shapes, LABEL_COLOUR), (found, MODEL_COLOUR)):
        for shape in (
            shape for name, shape in drawing.items() if name in item.shapes or not item.shapes
        ):
            points = ((shape.trace() + 0.5) * zoom).tolist()
            pen.line(points + points[:1] * shape.closed, colour)
            for x, y in points if len(points) < 4 else ():
                pen.ellipse((x - 2, y - 2, x + 2, y + 2), colour)
    picture.save(content := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return _uri(content, "jpeg")
