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
from obgyn.models import assist


class _Encoder(nn.Module):
    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        self.sam = sam

    def forward(self, grey: Tensor) -> tuple[Tensor, ...]:
        mean, spread = (
            torch.tensor(each).view(1, 3, 1, 1)
            for each in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        )
        return tuple(self.sam.get_image_embeddings((grey / 255 - mean) / spread))


class _Decoder(nn.Module):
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
    side = assist.SIDE
    try:
        config: Any = Sam2Config.from_pretrained(assist.HUB_MODEL)
        config.vision_config.backbone_feature_sizes = [
            [side // stride] * 2 for stride in (4, 8, 16)
        ]
        config.prompt_encoder_config.image_size = side
        sam = Sam2Model.from_pretrained(
            assist.HUB_MODEL, config=config, use_safetensors=True, attn_implementation="eager"
        )
    except OSError as error:
        raise ModelError(
            f"{assist.HUB_MODEL} can't be fetched. Convert it elsewhere and install the copy. {error}"
        ) from error
    encoder, decoder, image = (
        _Encoder(sam).eval(),
        _Decoder(sam).eval(),
        torch.zeros(1, 1, side, side),
    )
    features = ["fine", "middle", "coarse"]
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exports = (
            (encoder, (image,), ["image"], features),
            (
                decoder,
                (*encoder(image), torch.tensor([9.0, 9, 99, 99])),
                [*features, "box"],
                ["masks", "scores"],
            ),
        )
        for name, (module, example, inputs, outputs) in zip(assist.PARTS, exports, strict=True):
            torch.onnx.export(
                module,
                example,
                Path(scratch) / name,
                dynamo=False,
                opset_version=17,
                input_names=inputs,
                output_names=outputs,
            )
        assist.write_card(Path(scratch))
        return assist.install_from(Path(scratch))
