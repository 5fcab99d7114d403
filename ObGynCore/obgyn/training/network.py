"""The one network family: an ImageNet encoder, a short U-Net decoder for maps, and whole-image scores."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoderBlock
from segmentation_models_pytorch.encoders import get_encoder
from torch import Tensor, nn

from obgyn.errors import ModelError
from obgyn.models.card import Architecture


@contextmanager
def building(encoder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(
            f"The weights of {encoder} can't be fetched. Offline, set pretrained=false. {error}"
        ) from error
    except (KeyError, RuntimeError, ValueError, TypeError) as error:
        raise ModelError(
            f"This network can't be built on the encoder {encoder}: {str(error)[:200]}"
        ) from error


class _Float32Conv(nn.Conv2d):
    """On a CPU, the gradients of strided or 5 x 5 depthwise convolutions take up to 50 times longer in bfloat16."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float()).to(input.dtype)


class Network(nn.Module):
    """Grey images of 0 to 255, shaped (n, 1, height, width), to logits of maps and of scores.

    The decoder stops short of full size. Trained on soft edges, its logits are nearly linear across
    a border, so interpolating them places it to a fraction of a pixel at a fraction of the cost.
    """

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        with building(architecture.encoder):
            self.encoder = get_encoder(
                architecture.encoder, in_channels=1, weights=pretrained or None
            )
        for layer in self.encoder.modules():
            if (
                type(layer) is nn.Conv2d
                and layer.groups > 1
                and (layer.stride[0] > 1 or layer.kernel_size[0] > 3)
            ):
                layer.__class__ = _Float32Conv
        *skips, deepest = self.encoder.out_channels
        widths = architecture.decoder_channels
        self.neck = nn.Sequential(
            nn.Conv2d(deepest, widths[0], 1, bias=False), nn.BatchNorm2d(widths[0]), nn.ReLU()
        )
        self.decoder = nn.ModuleList(
            UnetDecoderBlock(before, skip, after)
            for before, skip, after in zip(
                (widths[0], *widths), reversed(skips), widths, strict=False
            )
        )
        self.maps = nn.Conv2d(widths[-1], len(architecture.maps), 3, padding=1)
        self.scores = nn.Sequential(nn.Dropout(0.2), nn.Linear(deepest, len(architecture.scores)))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        centred = image - image.mean((2, 3), keepdim=True)
        spread = (centred.square().mean((2, 3), keepdim=True) + 16).sqrt()
        *skips, deepest = self.encoder(centred / spread)
        features = self.neck(deepest)
        for block, skip in zip(self.decoder, reversed(skips), strict=False):
            features = block(features, skip.shape[2], skip.shape[3], skip)
        # Sub-pixel borders need more digits than bfloat16 has.
        with torch.autocast(image.device.type, enabled=False):
            return self.maps(features.float()), self.scores(deepest.float().mean((2, 3)))
