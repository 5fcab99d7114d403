"""Write every string of the modules as a Qt Linguist file, for a translator."""

from __future__ import annotations

import argparse
import ast
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "ObGynCore"))

from obgyn_slicer import messages  # noqa: E402


def catalogue() -> dict[str, set[str]]:
    """By context. Slicer names that of `_` after the file and its package."""
    found = defaultdict(set, {messages.CONTEXT: messages.sentences()})
    entries = [path for path in ROOT.glob("*/*.py") if path.stem == path.parent.name]
    for path in (*entries, *messages.source_files()):
        context = path.stem if path in entries else f"{path.parent.name}.{path.stem}"
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Call(ast.Name("_"), [ast.Constant(str() as text)]):
                    found[context].add(text)
    return found


def write(path: Path) -> None:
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
