"""The papers' segmentation networks, behind our own interface: one grey channel in, logits out."""

from __future__ import annotations

import segmentation_models_pytorch as smp
import torch
import torch.nn.functional as F
from monai.networks.nets.basic_unet import BasicUNet
from torch import Tensor, nn

from obgyn.models.card import Architecture
from obgyn.training.network import building

_FAMILIES = {
    "unet": smp.Unet,
    "resunet": smp.Unet,
    "unet++": smp.UnetPlusPlus,
    "deeplabv3": smp.DeepLabV3,
    "fpn": smp.FPN,
    "linknet": smp.Linknet,
}


class _ResidualBlock(nn.Module):
    """A U-Net's decoder block with a shortcut around its two convolutions (Zhang et al.'s ResUNet)."""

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


class PaperNetwork(nn.Module):
    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture, family, classes = (
            architecture,
            architecture.family,
            len(architecture.maps),
        )
        if family == "dropout-unet":
            # Instance normalisation is ours. Batch statistics that were learned under dropout don't hold without it.
            widths = (16, 32, 64, 128, 256, 16)
            self.body = BasicUNet(2, 1, classes, widths, act="relu")
            for name, block in self.body.named_children():
                if name.startswith(("down", "upcat")):
                    block.register_forward_hook(
                        lambda layer, _, output: F.dropout(output, 0.5, layer.training)
                    )
            return
        with building(architecture.encoder):
            self.body = _FAMILIES[family](
                architecture.encoder,
                encoder_weights="imagenet" if pretrained else None,
                in_channels=1,
                classes=classes,
            )
        if family == "resunet":
            decoder = self.body.get_submodule("decoder")
            decoder.blocks = nn.ModuleList(
                map(_ResidualBlock, decoder.get_submodule("blocks").children())
            )

    def forward(self, image: Tensor) -> tuple[Tensor]:
        return (self.body(image / 127.5 - 1),)
