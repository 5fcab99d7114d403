"""Typed settings that are stored as plain names and values, as files and scenes hold them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import Field, dataclass, fields
from functools import cache
from typing import Any, Self, TypeAlias

from obgyn.errors import DocumentError
from obgyn.messages import Message

Scalar: TypeAlias = str | int | float | bool
Stored: TypeAlias = Mapping[str, Scalar]
"""Only readers and writers of a format handle this."""


@dataclass(frozen=True)
class Accepts:
    """What a setting may be."""

    values: type | Collection[str]
    """Its type, or its choices."""
    help: str = ""
    """With this, `obgyn measure` has an option for it."""

    def allows(self, value: object) -> bool:
        """Whether a value fits."""
        if self.values is float:
            return isinstance(value, int | float) and math.isfinite(value)
        if isinstance(self.values, type):
            return isinstance(value, self.values)
        return isinstance(value, str) and value in self.values


def accepting(values: type | Collection[str], help: str = "") -> dict[str, Accepts]:
    """The `metadata` of a setting's field."""
    return {"accepts": Accepts(values, help)}


_fields_of: Callable[[type], tuple[Field[Any], ...]] = cache(fields)
"""A batch asks for them many times a scan."""


@dataclass(frozen=True)
class Settings:
    """A subclass declares each setting as a field with a default, and with `accepting`."""

    def __post_init__(self) -> None:
        for field in _fields_of(type(self)):
            value = getattr(self, field.name)
            if value is not field.default and not field.metadata["accepts"].allows(value):
                message = Message("{name} can't be {value}.", name=field.name, value=value)
                raise DocumentError(message)

    @classmethod
    def declared(cls) -> dict[str, Accepts]:
        """What each setting accepts, by its name."""
        return {field.name: field.metadata["accepts"] for field in _fields_of(cls)}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """The settings among stored values. Other names are ignored, and None is the default."""
        own = {}
        for field in _fields_of(cls):
            if stored.get(field.name) is not None:
                own[field.name] = stored[field.name]
        return cls(**own)

    def stored(self) -> dict[str, Scalar]:
        """The settings that aren't at their default."""
        changed = {}
        for field in _fields_of(type(self)):
            value = getattr(self, field.name)
            if value != field.default:
                changed[field.name] = value
        return changed

    def changed(self, **values: Scalar | None) -> Self:
        """With some settings changed. None gives one its default."""
        for name in values:
            if name not in self.declared():
                raise DocumentError(Message("There is no setting {name}.", name=name))
        return self.from_stored({**self.stored(), **values})
