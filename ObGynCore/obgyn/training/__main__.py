"""Train one of the shipped models from the public data."""

from __future__ import annotations

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import cv2
import torch

from obgyn.errors import ObGynError
from obgyn.models.card import SHIPPED, Card, write_card
from obgyn.training.network import Network
from obgyn.training.onnx_files import load_network, save_onnx
from obgyn.training.shipped import TEACHERS
from obgyn.training.trainer import train


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m obgyn.training", description=__doc__)
    parser.add_argument("model", choices=TEACHERS)
    parser.add_argument("data", type=Path, help="folder of the public data sets")
    parser.add_argument(
        "--out", type=Path, required=True, help="folder for the model, its card and the checkpoint"
    )
    parser.add_argument("--steps", type=int, help="default: as many as the shipped model had")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("obgyn").setLevel(logging.INFO)
    cv2.setNumThreads(1)
    torch.manual_seed(args.seed)
    try:
        teacher = TEACHERS[args.model].public(args.data)
    except ObGynError as error:
        parser.error(str(error))
    steps = args.steps or teacher.schedule.steps
    path = args.out / f"{args.model}.onnx"
    network = Network(teacher.architecture, pretrained=teacher.start is None)
    if teacher.start:
        network.load_state_dict(load_network(SHIPPED / f"{teacher.start}.onnx").state_dict())
    network = train(
        teacher, network, path.with_suffix(".pt"), replace(teacher.schedule, steps=steps), args.seed
    )
    card = Card(
        name=args.model,
        release="1",
        task=teacher.task,
        architecture=teacher.architecture,
        sha256=save_onnx(network, path),
        command=f"{parser.prog} {args.model} DATA --out OUT --steps {steps} --seed {args.seed}",
        training_data=(*teacher.training_data, "Encoder: ImageNet weights from timm, Apache-2.0"),
        limits=teacher.limits,
    )
    write_card(card, path)


if __name__ == "__main__":
    main()
