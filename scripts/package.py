"""Make the zip that is dropped on Slicer, laid out as CMake does, and the catalogue's entry."""

from __future__ import annotations

import argparse
import json
import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
NAME = "ObGynBiometry"
SCHEMA = "https://raw.githubusercontent.com/Slicer/Slicer/main/Schemas/slicer-extension-catalog-entry-schema-v1.0.1.json#"


def modules() -> list[str]:
    """The names of the modules that CMake builds."""
    cmake_lists = (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    return re.findall(r"add_subdirectory\((\w+)\)", cmake_lists)


def listed(module: str) -> list[str]:
    """The files that are installed of a module, relative to its folder."""
    names = []
    for path in sorted((ROOT / module).rglob("*")):
        relative = path.relative_to(ROOT / module)
        is_hidden = any(part.startswith(".") or part == "__pycache__" for part in relative.parts)
        if path.is_file() and not is_hidden and path.name != "CMakeLists.txt":
            names.append(relative.as_posix())
    return names


def write_zip(out: Path) -> Path:
    """Write every module's files into one folder of a zip, and return its path."""
    path = out / f"{NAME}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for module in modules():
            for name in listed(module):
                archive.write(ROOT / module / name, f"{NAME}/{name}")
        archive.write(ROOT / "LICENSE.txt", f"{NAME}/LICENSE.txt")
    return path


def write_entry(out: Path, repository: str) -> Path:
    """Write the file that Slicer's catalogue takes, and return its path."""
    entry = {
        "$schema": SCHEMA,
        "build_dependencies": [],
        "build_subdirectory": ".",
        "category": "Ultrasound",
        "scm_revision": "main",
        "scm_type": "git",
        "scm_url": repository,
        "tier": 1,
    }
    path = out / f"{NAME}.json"
    path.write_text(json.dumps(entry, indent=2) + "\n", encoding="utf-8")
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", metavar="DIR")
    parser.add_argument(
        "--repository",
        metavar="URL",
        help="the public git address; also writes the catalogue's entry",
    )
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    print(write_zip(args.out))
    if args.repository:
        print(write_entry(args.out, args.repository))
