"""How the network of each family in `obgyn.models.families` is built."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import segmentation_models_pytorch as smp

from obgyn.models.card import Architecture
from obgyn.training.networks.base import Network
from obgyn.training.networks.compact import CompactNetwork
from obgyn.training.networks.papers import dropout_unet, on_encoder, residual_unet
from obgyn.training.networks.vgg import VggPair

BUILDERS: dict[str, Callable[[Architecture, bool], Network]] = {
    "compact": CompactNetwork,
    "unet": partial(on_encoder, smp.Unet),
    "unet++": partial(on_encoder, smp.UnetPlusPlus),
    "deeplabv3": partial(on_encoder, smp.DeepLabV3),
    "fpn": partial(on_encoder, smp.FPN),
    "linknet": partial(on_encoder, smp.Linknet),
    "resunet": residual_unet,
    "dropout-unet": dropout_unet,
    "vgg": VggPair,
}
"""The forest isn't here, as it is no network."""


def build_network(architecture: Architecture, pretrained: bool = False) -> Network:
    """A new network, whose encoder has ImageNet's weights if `pretrained`."""
    return BUILDERS[architecture.family](architecture, pretrained)
