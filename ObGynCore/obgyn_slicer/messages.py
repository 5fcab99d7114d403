"""Every sentence that can be shown, read from the source, so that no second list of them has to be kept."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

CONTEXT = "ObGynBiometry"
SENTENCE_END = re.compile(r"((?<!\bal\.)(?<=[.?])\s+(?![a-z])|\s*\n\s*)")
_CORE = Path(__file__).parents[1]
_NEVER_SHOWN = {
    "cli",
    "phantoms",
    "sr",
    "pdf.py",
    "pdf_content.py",
    "report.py",
    "messages.py",
    "translation.py",
}
_WORDS = re.compile(
    r"[A-Z].*[a-z].*[.?:…]|[^<>_]*\b[A-Za-z]{2,}[^<>]* [^<>]*|[^<>]* [a-z]{2,}[^<>]*"
)
_NAME = re.compile(r"[A-Za-z][a-z]+([_ ][a-z\d]+)*")


def source_files() -> list[Path]:
    """In a checkout each module has its own folder. Once installed, all share one."""
    panels = _CORE.glob("../*/*Lib/panel.py" if _CORE.name == "ObGynCore" else "*Lib/panel.py")
    ours = [each.parent.resolve() for each in panels]
    return sorted(
        path
        for folder in (_CORE / "obgyn", _CORE / "obgyn_slicer", *ours)
        for path in folder.rglob("*.py")
    )


def sentences() -> set[str]:
    """With {0}, {1} and so on where values go."""
    found = {
        json.loads(card.read_bytes())["evidence"]
        for card in _CORE.glob("obgyn/models/shipped/*.json")
    }
    for path in source_files():
        if _NEVER_SHOWN.isdisjoint(path.parts[-2:]):
            has_names = not {"tasks", "pregnancy"}.isdisjoint(path.parts[-3:])
            for text in _texts(ast.parse(path.read_bytes())):
                if has_names and _NAME.fullmatch(text):
                    found.add(text.replace("_", " "))
                found.update(
                    _numbered(each)
                    for each in SENTENCE_END.split(text.strip())[::2]
                    if _WORDS.fullmatch(each)
                )
    return found


def _texts(node: ast.AST) -> Iterator[str]:
    match node:
        case (
            ast.Expr(ast.Constant())
            | ast.Call(ast.Name("_"))
            | ast.Call(ast.Attribute(ast.Name("re")))
        ):
            return
        case ast.Constant(str() as text):
            yield text
        case ast.JoinedStr(parts):
            yield "".join(
                str(part.value) if isinstance(part, ast.Constant) else "{}" for part in parts
            )
            for part in parts:
                if isinstance(part, ast.FormattedValue):
                    yield from _texts(part.value)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _texts(child)


def _numbered(sentence: str) -> str:
    numbers = count()
    return re.sub(r"\{\}", lambda _: f"{{{next(numbers)}}}", sentence)
