"""The packages that each purpose needs. pip reads the same files, through pyproject.toml."""

from __future__ import annotations

from pathlib import Path


def pins(*purposes: str) -> list[str]:
    """The requirements, such as `av>=14`, in the files of this folder that have these names."""
    requirements = []
    for purpose in purposes:
        text = Path(__file__).with_name(f"{purpose}.txt").read_text(encoding="utf-8")
        for line in text.splitlines():
            if line and not line.startswith("#"):
                requirements.append(line)
    return requirements
