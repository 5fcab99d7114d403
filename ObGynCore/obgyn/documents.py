"""Dataclasses to JSON and back, checked against their annotations.

Cases must open in a Slicer with no added package, which rules out a validation library.
"""

from __future__ import annotations

import dataclasses
import json
import math
import types
import typing
import uuid
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from obgyn.errors import DocumentError, ObGynError
from obgyn.files import file_unreadable, printable
from obgyn.messages import Message

T = TypeVar("T")

MAX_DOCUMENT_BYTES = 500_000_000
"""Far above the case of the longest clip. It keeps a wrong file from filling the memory."""
_QUOTED_CHARACTERS = 40
"""How much of a wrong value a message shows."""
_POINTS = tuple[tuple[float, float], ...]


def dumps(document: Any, kind: str, version: int, indent: int | None = None, **beside: Any) -> str:
    """A dataclass as the text of a file that names its kind and its format version."""
    return encode(document, indent, "\n", format=f"obgyn-{kind}", version=version, **beside)


def encode(document: Any, indent: int | None = None, end: str = "", **beside: Any) -> str:
    """A dataclass as JSON, with the entries of `beside` first.

    A member that has `as_json` brings its own text, which is not encoded again.
    """
    placeholder = uuid.uuid4().hex
    own_texts = []

    def plain(value: Any) -> Any:
        if not hasattr(value, "as_json"):
            return _fields(value)
        own_texts.append(value.as_json)
        return placeholder

    body = {**beside, **_fields(document)}
    text = json.dumps(body, default=plain, indent=indent, ensure_ascii=False, allow_nan=False)
    around = printable(text).split(f'"{placeholder}"')
    pieces: list[str] = []
    for before, own_text in zip(around, [*own_texts, end], strict=True):
        pieces += before, own_text
    return "".join(pieces)


def loads(text: str | bytes, cls: type[T], kind: str, version: int) -> T:
    """The dataclass in a text that `dumps` made. Any other text is a `DocumentError`."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DocumentError(
            Message("This {kind} file isn't valid JSON: {error}.", kind=kind, error=error)
        ) from error
    if not isinstance(body, dict) or body.get("format") != f"obgyn-{kind}":
        raise DocumentError(Message("This isn't an ObGynBiometry {kind} file.", kind=kind))
    if body.get("version") != version:
        raise DocumentError(
            Message(
                "This {kind} file has format version {found}, and this release reads version "
                "{version}. Update ObGynBiometry.",
                kind=kind,
                found=body.get("version"),
                version=version,
            )
        )
    return build(cls, body, kind)


def build(cls: type[T], body: Mapping[str, Any], kind: str) -> T:
    """A dataclass from parsed JSON. Entries that it has no field for are passed over."""
    try:
        return typing.cast(T, _build(cls, body, kind))
    except (ValueError, TypeError, OverflowError, ObGynError) as error:
        raise DocumentError(
            Message("This {kind} file is damaged: {error}", kind=kind, error=error)
        ) from error


def read(path: Path, cls: type[T], kind: str, version: int) -> T:
    """Like `loads`, from a file. An error names the file."""
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            limit_mb = MAX_DOCUMENT_BYTES // 10**6
            raise DocumentError(
                Message("This {kind} file is over {limit} MB.", kind=kind, limit=limit_mb)
            )
        return loads(path.read_bytes(), cls, kind, version)
    except OSError as error:
        raise DocumentError(file_unreadable(path, error)) from error
    except DocumentError as error:
        raise DocumentError(Message("{name}: {error}", name=path.name, error=error)) from error


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


@cache
def _annotations(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls)


def _build(expected: Any, value: Any, where: str) -> Any:
    """A parsed value as the type that is expected. `where` is its path in the document."""
    if type(value) is expected and expected is not float:
        return value
    if expected is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if expected == _POINTS and isinstance(value, list):
        # A clip has a million coordinates. The shapes check their own.
        return tuple((float(x), float(y)) for x, y in value)
    origin = typing.get_origin(expected)
    arguments = typing.get_args(expected)
    if origin in (types.UnionType, typing.Union):
        return _build_one_of(arguments, value, where)
    if origin is Literal and value in arguments:
        return value
    if origin is tuple and isinstance(value, list):
        return _build_tuple(arguments, value, where)
    if origin is Mapping and isinstance(value, dict):
        return _build_mapping(arguments, value, where)
    is_dataclass = isinstance(expected, type) and dataclasses.is_dataclass(expected)
    if is_dataclass and isinstance(value, dict):
        return _build_dataclass(expected, value, where)
    raise _misfit(value, where)


def _build_one_of(choices: tuple[Any, ...], value: Any, where: str) -> Any:
    """Dataclasses are told apart by their `kind`, and plain values by their type."""
    if value is None and types.NoneType in choices:
        return None
    possible = [choice for choice in choices if choice is not types.NoneType]
    if len(possible) == 1:
        return _build(possible[0], value, where)
    for choice in possible:
        if isinstance(value, dict):
            fits = getattr(choice, "kind", "") == value.get("kind")
        else:
            fits = choice is type(value)
        if fits:
            return _build(choice, value, where)
    raise _misfit(value, where)


def _build_tuple(item_types: tuple[Any, ...], value: list[Any], where: str) -> tuple[Any, ...]:
    if item_types[-1] is Ellipsis:
        item_types = (item_types[0],) * len(value)
    if len(item_types) != len(value):
        raise _misfit(value, where)
    items = []
    for item_type, item in zip(item_types, value, strict=True):
        items.append(_build(item_type, item, where))
    return tuple(items)


def _build_mapping(arguments: tuple[Any, ...], value: dict[str, Any], where: str) -> dict[Any, Any]:
    key_type, item_type = arguments
    mapping = {}
    for key, item in value.items():
        mapping[key_type(key)] = _build(item_type, item, f"{where}.{key}")
    return mapping


def _build_dataclass(cls: Any, value: dict[str, Any], where: str) -> Any:
    annotations = _annotations(cls)
    given = {}
    for field in dataclasses.fields(cls):
        name = field.name
        if name in value:
            given[name] = _build(annotations[name], value[name], f"{where}.{name}")
        elif field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            raise ValueError(Message("{where} is missing.", where=f"{where}.{name}"))
    return cls(**given)


def _misfit(value: Any, where: str) -> ValueError:
    quoted = json.dumps(value)[:_QUOTED_CHARACTERS]
    return ValueError(Message("{where} can't be {value}.", where=where, value=quoted))
