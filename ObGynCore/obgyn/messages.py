"""Sentences for the user, which a panel can translate.

Cases and exports are in English everywhere, so a message is an English string. It also remembers
its template and values, from which a panel makes it again in Slicer's language.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

CONTEXT = "ObGynBiometry"
"""Where Qt's catalogues keep these sentences."""


class Message(str):
    """`Message("The file has {count} frames.", count=3)` is that sentence, filled in.

    Write the template as a literal, so that scripts/translations.py finds it. A value that is
    itself a message is translated too; any other, such as a file's name, is left as it is.
    """

    template: str
    values: dict[str, object]

    def __new__(cls, template: str, /, **values: object) -> Self:
        message = super().__new__(cls, template.format(**values))
        message.template = template
        message.values = {name: _kept(value) for name, value in values.items()}
        return message

    def __str__(self) -> Self:
        """Itself, so that `str(error)` keeps the template of an error's message."""
        return self

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.template,), self.values


def _kept(value: object) -> object:
    """An error is kept as its message: its traceback would keep a whole scan in memory."""
    if isinstance(value, BaseException):
        return as_message(str(value))
    return value


_NOTHING = Message("")


def as_message(text: str) -> Message:
    """A sentence that may have been read from a file, so that it is translated as a value too."""
    if isinstance(text, Message):
        return text
    return Message(text.replace("{", "{{").replace("}", "}}"))


def joined(parts: Iterable[str], separator: str = " ") -> Message:
    """Several messages as one, each of which is still translated. Empty ones are left out."""
    said = [as_message(part) for part in parts if part]
    if len(said) < 2:
        return said[0] if said else _NOTHING
    values = {f"part{index}": part for index, part in enumerate(said)}
    template = separator.join(f"{{{name}}}" for name in values)
    return Message(template, **values)
