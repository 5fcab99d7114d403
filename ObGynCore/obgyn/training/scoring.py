"""Score a network by its targets' own metrics, without a task's finder."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from obgyn.geometry.views import View
from obgyn.models.predictor import Predictor
from obgyn.training.examples import split_outputs
from obgyn.training.pictures import Picture
from obgyn.training.targets.base import Head, Target


def score_targets(
    predictor: Predictor, heads: Sequence[Head], pictures: Iterable[Picture]
) -> dict[str, float]:
    """Each target's mean metric on one look at each picture, under a title such as `cyst Dice`."""
    figures = defaultdict(list)
    for picture in pictures:
        view = View.fitting(picture.area, predictor.architecture.input_size)
        outputs = predictor.predict(view.sample(picture.frame)[None])
        for head, logits in split_outputs(heads, outputs):
            if not isinstance(head, Target) or not head.trust_in(picture.labels):
                continue
            figure = head.metric(head.decode(logits[0], view), picture.labels, view)
            if not math.isnan(figure):
                figures[f"{head.name} {head.metric_name}"].append(figure)
    return {title: fmean(values) for title, values in figures.items()}
