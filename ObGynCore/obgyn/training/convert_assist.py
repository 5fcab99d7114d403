"""Fetch SAM 2.1 tiny and convert it to ONNX. It needs the `assist` extra, and goes online."""

from __future__ import annotations

import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import torch
from torch import Tensor, nn
from transformers import Sam2Config, Sam2Model

from obgyn.errors import ModelError
from obgyn.messages import Message
from obgyn.models import assist

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_SPREAD = (0.229, 0.224, 0.225)
_FEATURE_STRIDES = {"fine": 4, "middle": 8, "coarse": 16}
"""The encoder's outputs, each with the number of input pixels along one of its own."""
_ANY_BOX = (9.0, 9.0, 99.0, 99.0)
"""The decoder is traced with it."""
_OPSET = 17


class _Encoder(nn.Module):
    """A grey image of 0 to 255 to SAM's features."""

    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        self.sam = sam

    def forward(self, grey: Tensor) -> tuple[Tensor, ...]:
        mean = torch.tensor(_IMAGENET_MEAN).view(1, 3, 1, 1)
        spread = torch.tensor(_IMAGENET_SPREAD).view(1, 3, 1, 1)
        return tuple(self.sam.get_image_embeddings((grey / 255 - mean) / spread))


class _Decoder(nn.Module):
    """Features and a box to three masks, and SAM's score for each."""

    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        self.sam = sam

    def forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, box: Tensor
    ) -> tuple[Tensor, Tensor]:
        found = self.sam(
            image_embeddings=[fine, middle, coarse],
            input_boxes=box[None, None],
            multimask_output=True,
        )
        return found.pred_masks[0, 0], found.iou_scores[0, 0]


def convert() -> Path:
    """Fetch, convert and install the assist, and return its folder."""
    sam = _fetch()
    encoder = _Encoder(sam).eval()
    decoder = _Decoder(sam).eval()
    image = torch.zeros(1, 1, assist.SIDE, assist.SIDE)
    encoder_file, decoder_file = assist.PARTS
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        folder = Path(scratch)
        features = dict(zip(_FEATURE_STRIDES, encoder(image), strict=True))
        _export(encoder, {"image": image}, list(features), folder / encoder_file)
        decoder_inputs = {**features, "box": torch.tensor(_ANY_BOX)}
        _export(decoder, decoder_inputs, ["masks", "scores"], folder / decoder_file)
        assist.write_card(folder)
        return assist.install_from(folder)


def _fetch() -> Sam2Model:
    """SAM, set up for the assist's smaller input."""
    feature_sizes = []
    for stride in _FEATURE_STRIDES.values():
        feature_sizes.append([assist.SIDE // stride, assist.SIDE // stride])
    try:
        config: Any = Sam2Config.from_pretrained(assist.HUB_MODEL)
        config.vision_config.backbone_feature_sizes = feature_sizes
        config.prompt_encoder_config.image_size = assist.SIDE
        return Sam2Model.from_pretrained(
            assist.HUB_MODEL, config=config, use_safetensors=True, attn_implementation="eager"
        )
    except OSError as error:
        raise ModelError(
            Message(
                "{model} can't be fetched. Convert it elsewhere and install the copy. {error}",
                model=assist.HUB_MODEL,
                error=error,
            )
        ) from error


def _export(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            path,
            dynamo=False,
            opset_version=_OPSET,
            input_names=list(inputs),
            output_names=outputs,
        )
