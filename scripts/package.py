"""Make the zip that people drop on Slicer, laid out as CMake installs it, and the catalogue's entry."""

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
    return re.findall(
        r"add_subdirectory\((\w+)\)", (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    )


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
    files = {name: ROOT / module / name for module in modules() for name in listed(module)}
    with zipfile.ZipFile(out / f"{NAME}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, path in (*files.items(), ("LICENSE.txt", ROOT / "LICENSE.txt")):
            archive.write(path, f"{NAME}/{name}")
    return out / f"{NAME}.zip"


def write_entry(out: Path, repository: str) -> Path:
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
    (out / f"{NAME}.json").write_text(json.dumps(entry, indent=2) + "\n", encoding="utf-8")
    return out / f"{NAME}.json"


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
