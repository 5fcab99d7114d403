"""The uterus paper's networks, which give coordinates: one for a box, and one for key points."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torchvision.models.vgg import make_layers

from obgyn.models.card import Architecture
from obgyn.models.families import BOX_VALUES, ENCODER_STRIDE
from obgyn.training.networks.base import Network, signed_unit_range

_WIDTHS = (64, 128, 256, 512, 512)
_VGG_16_DEPTHS = (2, 2, 3, 3, 3)
_VGG_11_DEPTHS = (1, 1, 2, 2, 2)
"""The channels and convolutions of each block, from Simonyan and Zisserman."""
_FEWEST_CHANNELS = 4
_COORDINATE_SCALE = 0.1
"""Coordinates start in the middle of the input, and move this much for each unit of output."""


def vgg_widths(share: float) -> tuple[int, ...]:
    """The channels of each block of a VGG that has a share of the published ones."""
    return tuple(max(_FEWEST_CHANNELS, round(width * share)) for width in _WIDTHS)


class Vgg(Network):
    """Five blocks and one dense layer. Batch normalisation is ours, to train from nothing."""

    def __init__(
        self, architecture: Architecture, depths: tuple[int, ...], coordinates: int, scores: int
    ) -> None:
        super().__init__(architecture)
        self.coordinate_count = coordinates
        widths = architecture.decoder_channels
        layers: list[int | str] = []
        for width, depth in zip(widths, depths, strict=True):
            layers += [width] * depth
            layers.append("M")  # Max pooling.
        self.blocks = make_layers(layers, batch_norm=True)
        cells = (architecture.input_size[0] // ENCODER_STRIDE) ** 2
        self.head = nn.Linear(widths[-1] * cells, coordinates + scores)
        nn.init.zeros_(self.head.weight)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The coordinates, as shares of the input's side, and the logits of the scores."""
        features = self.blocks(signed_unit_range(image).expand(-1, 3, -1, -1))
        with torch.autocast(image.device.type, enabled=False):
            values = self.head(features.float().flatten(1))
        coordinates = 0.5 + _COORDINATE_SCALE * values[:, : self.coordinate_count]
        return coordinates, values[:, self.coordinate_count :]


class VggPair(Network):
    """VGG-16 for the box, and VGG-11 for the points. They share a file, and each runs alone."""

    output_names = ("box", "points")

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        """The paper's networks start from nothing, whatever `pretrained` says."""
        super().__init__(architecture)
        _, (_, point_values) = architecture.output_shapes
        self.box = Vgg(architecture, _VGG_16_DEPTHS, BOX_VALUES, len(architecture.scores))
        self.points = Vgg(architecture, _VGG_11_DEPTHS, point_values, 0)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The box followed by the scores, and the points."""
        points, _ = self.points(image)
        return torch.cat(self.box(image), 1), points
