"""Write every string of the modules as a Qt Linguist file, for a translator."""

from __future__ import annotations

import argparse
import ast
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from string import Formatter
from typing import NamedTuple
from xml.etree import ElementTree

from package import ROOT, modules

sys.path.append(str(ROOT / "ObGynCore"))

from obgyn.messages import CONTEXT

PACKAGE = ROOT / "ObGynCore" / "obgyn"
_NEVER_IN_A_PANEL = (PACKAGE / "cli", PACKAGE / "training")


class Call(NamedTuple):
    """A call of a plain name, with its first argument."""

    path: Path
    function: str
    argument: ast.expr


def _syntax() -> dict[Path, list[ast.AST]]:
    """Every node of each file whose text a panel may show."""
    nodes = {}
    for module in modules():
        for path in sorted((ROOT / module).rglob("*.py")):
            if not any(map(path.is_relative_to, _NEVER_IN_A_PANEL)):
                nodes[path] = list(ast.walk(ast.parse(path.read_bytes())))
    return nodes


def _error_names(syntax: dict[Path, list[ast.AST]]) -> set[str]:
    """`ObGynError` and every class that derives from it."""
    children = defaultdict(list)
    for nodes in syntax.values():
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                for base in node.bases:
                    children[ast.unparse(base)].append(node.name)
    names = ["ObGynError"]
    for name in names:
        names.extend(children.pop(name, ()))
    return set(names)


def text_calls() -> Iterator[Call]:
    """Each call that takes text for the user: `_`, `Message`, and the constructors of errors."""
    syntax = _syntax()
    takes_text = {"_", "Message", *_error_names(syntax)}
    for path, nodes in syntax.items():
        for node in nodes:
            match node:
                case ast.Call(ast.Name(function), [argument, *_]) if function in takes_text:
                    yield Call(path, function, argument)


def _context_of(call: Call) -> str:
    """Slicer names the context of `_` after the file, and its package if it is in one."""
    if call.function != "_":
        return CONTEXT
    if call.path.with_name("__init__.py").exists():
        return f"{call.path.parent.name}.{call.path.stem}"
    return call.path.stem


def _has_words(call: Call, text: str) -> bool:
    """A template such as `{name}: {value}` has nothing to translate."""
    if call.function != "Message":
        return True
    outside_places = "".join(piece[0] for piece in Formatter().parse(text))
    return any(map(str.isalpha, outside_places))


def catalogue() -> dict[str, set[str]]:
    """The strings of each context."""
    found = defaultdict(set)
    for call in text_calls():
        match call.argument:
            case ast.Constant(str() as text) if _has_words(call, text):
                found[_context_of(call)].add(text)
    for card in PACKAGE.glob("models/shipped/*.json"):
        found[CONTEXT].add(json.loads(card.read_bytes())["evidence"])
    return found


def write(path: Path) -> None:
    """Write the catalogue, with every translation still to do."""
    root = ElementTree.Element("TS", version="2.1")
    for name, texts in sorted(catalogue().items()):
        context = ElementTree.SubElement(root, "context")
        ElementTree.SubElement(context, "name").text = name
        for text in sorted(texts):
            message = ElementTree.SubElement(context, "message")
            ElementTree.SubElement(message, "source").text = text
            ElementTree.SubElement(message, "translation", type="unfinished")
    ElementTree.indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="FILE.ts")
    write(parser.parse_args().out)
