"""The box assist: SAM 2.1 tiny, which outlines whatever a box encloses. It is too large to ship."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from obgyn import documents
from obgyn.errors import ModelError
from obgyn.files import home, replacing, write_text
from obgyn.messages import Message

HUB_MODEL = "facebook/sam2.1-hiera-tiny"
SIDE = 512
"""Half of SAM's own input. That is a quarter of the pixels, for a CPU's sake."""
PARTS = ("encoder.onnx", "decoder.onnx")
CARD = "assist.json"
CONSENT = Message(
    "The box assist downloads {model} (about 160 MB, Apache-2.0) from huggingface.co, "
    "and converts it once.",
    model=HUB_MODEL,
)
_VERSION = 1


@dataclass(frozen=True)
class AssistCard:
    """What a converted assist was made from, and the SHA-256 of each of its files."""

    source: str
    side: int
    sha256: Mapping[str, str]


def folder() -> Path:
    """Where the assist is installed."""
    return home() / "models" / "assist"


def is_installed() -> bool:
    """Whether a whole copy is in place."""
    return (folder() / CARD).is_file()


def sha256(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_card(where: Path) -> None:
    """Write the card of the converted files in a folder."""
    card = AssistCard(HUB_MODEL, SIDE, {name: sha256(where / name) for name in PARTS})
    text = documents.dumps(card, "assist-card", _VERSION, indent=2)
    write_text(where / CARD, text)


def verified(where: Path) -> AssistCard:
    """The card of the assist in a folder, once every file has been found to match it."""
    for name in (CARD, *PARTS):
        if not (where / name).is_file():
            raise ModelError(
                Message(
                    "{folder} holds no converted box assist: {name} is missing.",
                    folder=where,
                    name=name,
                )
            )
    card = documents.read(where / CARD, AssistCard, "assist-card", _VERSION)
    for name in PARTS:
        path = where / name
        if sha256(path) != card.sha256.get(name):
            raise ModelError(
                Message("{path} is damaged: it doesn't match the SHA-256 on its card.", path=path)
            )
    return card


def install_from(source: Path) -> Path:
    """Copy a converted assist into place, and return its folder."""
    verified(source)
    # The card comes last, so that half a copy isn't taken for a whole one.
    for name in (*PARTS, CARD):
        with replacing(folder() / name) as draft:
            shutil.copyfile(source / name, draft)
    return folder()
