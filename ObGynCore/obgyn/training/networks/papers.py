"""The papers' segmentation networks, behind our own interface: one grey channel in, logits out."""

from __future__ import annotations

from collections.abc import Callable

import segmentation_models_pytorch as smp
import torch
import torch.nn.functional as F
from monai.networks.nets.basic_unet import BasicUNet
from torch import Tensor, nn

from obgyn.models.card import Architecture
from obgyn.training.networks.base import Network, building, signed_unit_range

_DROPOUT_UNET_WIDTHS = (16, 32, 64, 128, 256, 16)
"""Ours: the head paper doesn't state them."""
_DROPOUT_UNET_SHARE = 0.5
"""The head paper drops half of each layer."""


class PaperNetwork(Network):
    """A segmentation network that gives maps at the input's size, and no scores."""

    output_names = ("maps",)

    def __init__(self, architecture: Architecture, body: nn.Module) -> None:
        super().__init__(architecture)
        self.body = body

    def forward(self, image: Tensor) -> tuple[Tensor]:
        """The logits of the maps."""
        return (self.body(signed_unit_range(image)),)


def on_encoder(
    decoder: Callable[..., nn.Module], architecture: Architecture, pretrained: bool
) -> PaperNetwork:
    """A model class of segmentation-models-pytorch, on the architecture's encoder."""
    with building(architecture.encoder):
        body = decoder(
            architecture.encoder,
            encoder_weights="imagenet" if pretrained else None,
            in_channels=1,
            classes=len(architecture.maps),
        )
    return PaperNetwork(architecture, body)


def residual_unet(architecture: Architecture, pretrained: bool) -> PaperNetwork:
    """Zhang et al.'s ResUNet: a U-Net with a shortcut around each block of its decoder."""
    network = on_encoder(smp.Unet, architecture, pretrained)
    decoder = network.body.get_submodule("decoder")
    plain_blocks = decoder.get_submodule("blocks").children()
    decoder.blocks = nn.ModuleList(map(_ResidualBlock, plain_blocks))
    return network


def dropout_unet(architecture: Architecture, pretrained: bool) -> PaperNetwork:
    """The head paper's U-Net, which has no pretrained encoder.

    Its instance normalisation is ours: batch statistics that were learned under dropout don't hold
    without it.
    """
    body = BasicUNet(2, 1, len(architecture.maps), _DROPOUT_UNET_WIDTHS, act="relu")
    for name, block in body.named_children():
        if name.startswith(("down", "upcat")):
            block.register_forward_hook(_drop_out)
    return PaperNetwork(architecture, body)


def _drop_out(block: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    return F.dropout(output, _DROPOUT_UNET_SHARE, block.training)


class _ResidualBlock(nn.Module):
    """A U-Net's decoder block, with a shortcut around its two convolutions."""

    def __init__(self, plain: nn.Module) -> None:
        super().__init__()
        first, second = (layer for layer in plain.modules() if isinstance(layer, nn.Conv2d))
        self.body = nn.Sequential(
            first,
            nn.BatchNorm2d(first.out_channels),
            nn.ReLU(),
            second,
            nn.BatchNorm2d(second.out_channels),
        )
        self.shortcut = nn.Conv2d(first.in_channels, second.out_channels, 1)

    def forward(
        self, features: Tensor, height: int, width: int, skip_connection: Tensor | None = None
    ) -> Tensor:
        features = F.interpolate(features, size=(height, width))
        if skip_connection is not None:
            features = torch.cat([features, skip_connection], 1)
        return F.relu(self.body(features) + self.shortcut(features))
