"""Classes of the whole image, such as its plane."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from monai.metrics.confusion_matrix import compute_confusion_matrix_metric, get_confusion_matrix
from torch import Tensor

from obgyn.geometry.shapes import Floats
from obgyn.geometry.views import View
from obgyn.training.losses import binary_cross_entropy
from obgyn.training.pictures import Labels
from obgyn.training.targets.base import Encoded, Target


@dataclass(frozen=True)
class ClassTarget(Target):
    """A score for each class, whose name is its channel's."""

    exclusive: bool = False
    """Whether an image is of exactly one of the classes. If not, each is a yes or a no."""
    smoothing: float = 0.02
    """The share of each label that is spread over all answers, which bounds the scores."""

    reads_scores = True
    metric_name = "accuracy"

    def encode(self, labels: Labels, view: View, map_size: tuple[int, int]) -> Encoded:
        """Of exclusive classes, it is enough to list the one that is true."""
        answers = np.zeros(len(self.channels))
        known = np.zeros(len(self.channels))
        for index, name in enumerate(self.channels):
            answers[index] = labels.classes.get(name, False)
            known[index] = name in labels.classes
        if self.exclusive:
            known[:] = answers.any()
        return Encoded.of(answers, known * self.trust_in(labels))

    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        """Cross entropy, in which an unknown class counts as no loss."""
        if self.exclusive:
            each = F.cross_entropy(logits, values, reduction="none", label_smoothing=self.smoothing)
            return (each * weights[:, 0]).mean()
        smoothed = values * (1 - self.smoothing) + self.smoothing / 2
        return (binary_cross_entropy(logits, smoothed) * weights).mean()

    def decode(self, logits: Floats, view: View) -> Labels:
        """The likeliest class, or each class that is likelier than not."""
        chosen = logits > 0
        if self.exclusive:
            chosen = np.arange(len(logits)) == logits.argmax()
        return Labels(classes=dict(zip(self.channels, chosen.tolist(), strict=True)))

    def metric(self, found: Labels, true: Labels, view: View) -> float:
        """The share of the known answers that are right. Exclusive classes are one answer."""
        names = [name for name in self.channels if name in true.classes]
        if self.exclusive:
            names = [name for name in names if true.classes[name]]
        if not names:
            return math.nan
        found_answers = torch.tensor([found.classes[name] for name in names]).float()
        true_answers = torch.tensor([true.classes[name] for name in names]).float()
        counts = get_confusion_matrix(found_answers[None, None], true_answers[None, None])
        return float(compute_confusion_matrix_metric("accuracy", counts))
