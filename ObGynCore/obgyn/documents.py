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
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypeVar

from obgyn.errors import DocumentError, ObGynError
from obgyn.files import printable

T = TypeVar("T")

MAX_DOCUMENT_BYTES = 500_000_000
_POINTS = tuple[tuple[float, float], ...]


def dumps(document: Any, kind: str, version: int, indent: int | None = None, **beside: Any) -> str:
    return encode(document, indent, "\n", format=f"obgyn-{kind}", version=version, **beside)


def encode(document: Any, indent: int | None = None, end: str = "", **beside: Any) -> str:
    """A member that has `as_json` brings its own text."""
    body = {**beside, **_fields(document)}
    mark, ready = uuid.uuid4().hex, []

    def plain(value: Any) -> Any:
        if not hasattr(value, "as_json"):
            return _fields(value)
        ready.append(value.as_json)
        return mark

    text = printable(
        json.dumps(body, default=plain, indent=indent, ensure_ascii=False, allow_nan=False)
    )
    return "".join(chain.from_iterable(zip(text.split(f'"{mark}"'), [*ready, end], strict=True)))


def loads(text: str | bytes, cls: type[T], kind: str, version: int) -> T:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DocumentError(f"This {kind} file isn't valid JSON: {error}.") from error
    if not isinstance(body, dict) or body.get("format") != f"obgyn-{kind}":
        raise DocumentError(f"This isn't an ObGynBiometry {kind} file.")
    if body.get("version") != version:
        raise DocumentError(
            f"This {kind} file has format version {body.get('version')}, and this release reads version {version}. "
            "Update ObGynBiometry."
        )
    return build(cls, body, kind)


def build(cls: type[T], body: Mapping[str, Any], kind: str) -> T:
    try:
        return typing.cast(T, _build(cls, body, kind))
    except (ValueError, TypeError, OverflowError, ObGynError) as error:
        raise DocumentError(f"This {kind} file is damaged: {error}") from error


def read(path: Path, cls: type[T], kind: str, version: int) -> T:
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise DocumentError(f"This {kind} file is over {MAX_DOCUMENT_BYTES // 10**6} MB.")
        return loads(path.read_bytes(), cls, kind, version)
    except OSError as error:
        raise DocumentError(f"{path.name} can't be opened: {error.strerror}.") from error
    except DocumentError as error:
        raise DocumentError(f"{path.name}: {error}") from error


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


@cache
def _annotations(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls)


def _build(expected: Any, value: Any, where: str) -> Any:
    if expected == _POINTS and isinstance(value, list):
        # A clip has a million coordinates. The shapes check their own.
        return tuple((float(x), float(y)) for x, y in value)
    origin, args = typing.get_origin(expected), typing.get_args(expected)
    if origin in (types.UnionType, typing.Union):
        if value is None and types.NoneType in args:
            return None
        options = [arg for arg in args if arg is not types.NoneType]
        if len(options) > 1 and isinstance(value, dict):
            options = [arg for arg in options if getattr(arg, "kind", "") == value.get("kind")]
        elif len(options) > 1:
            options = [arg for arg in options if arg is type(value)]
        if len(options) == 1:
            return _build(options[0], value, where)
    elif origin is Literal:
        if value in args:
            return value
    elif origin is tuple and isinstance(value, list):
        each = [args[0]] * len(value) if args[-1] is Ellipsis else args
        if len(each) == len(value):
            return tuple(_build(arg, item, where) for arg, item in zip(each, value, strict=True))
    elif origin is Mapping and isinstance(value, dict):
        return {
            args[0](key): _build(args[1], item, f"{where}.{key}") for key, item in value.items()
        }
    elif (
        isinstance(expected, type)
        and dataclasses.is_dataclass(expected)
        and isinstance(value, dict)
    ):
        given = {}
        for field in dataclasses.fields(expected):
            if field.name in value:
                given[field.name] = _build(
                    _annotations(expected)[field.name], value[field.name], f"{where}.{field.name}"
                )
            elif (
                field.default is dataclasses.MISSING
                and field.default_factory is dataclasses.MISSING
            ):
                raise ValueError(f"{where}.{field.name} is missing.")
        return expected(**given)
    elif expected is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    elif type(value) is expected and expected is not float:
        return value
    raise ValueError(f"{where} can't be {json.dumps(value)[:40]}.")
