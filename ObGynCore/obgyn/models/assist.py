"""The box assist: SAM 2.1 tiny, which outlines whatever a box encloses. Too large to ship, it is installed."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from obgyn import documents
from obgyn.errors import ModelError
from obgyn.files import home, replacing

HUB_MODEL = "facebook/sam2.1-hiera-tiny"
SIDE = 512
"""Half of SAM's own input. That is a quarter of the pixels, for a CPU's sake."""
PARTS = ("encoder.onnx", "decoder.onnx")
CARD = "assist.json"
CONSENT = f"The box assist downloads {HUB_MODEL} (about 160 MB, Apache-2.0) from huggingface.co, and converts it once."
_VERSION = 1


@dataclass(frozen=True)
class AssistCard:
    source: str
    side: int
    sha256: Mapping[str, str]


def folder() -> Path:
    return home() / "models" / "assist"


def is_installed() -> bool:
    return (folder() / CARD).is_file()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_card(where: Path) -> None:
    card = AssistCard(HUB_MODEL, SIDE, {name: sha256(where / name) for name in PARTS})
    (where / CARD).write_text(
        documents.dumps(card, "assist-card", _VERSION, indent=2), encoding="utf-8"
    )


def verified(where: Path) -> AssistCard:
    for name in (CARD, *PARTS):
        if not (where / name).is_file():
            raise ModelError(f"{where} holds no converted box assist: {name} is missing.")
    card = documents.read(where / CARD, AssistCard, "assist-card", _VERSION)
    for name in PARTS:
        if sha256(where / name) != card.sha256.get(name):
            raise ModelError(
                f"{where / name} is damaged: it doesn't match the SHA-256 on its card."
            )
    return card


def install_from(source: Path) -> Path:
    """Copy a converted assist into place. The card comes last, so that half a copy isn't taken for one."""
    verified(source)
    for name in (*PARTS, CARD):
        with replacing(folder() / name) as draft:
            shutil.copyfile(source / name, draft)
    return folder()
