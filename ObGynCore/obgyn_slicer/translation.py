"""Messages in Slicer's language.

A panel's own words go through Slicer's `_`. Messages of the session and of `obgyn` stay English in
cases and exports, and are translated only as they are shown.
"""

from __future__ import annotations

from string import Formatter

from slicer.i18n import translate

from obgyn.messages import CONTEXT, Message


def translated(text: str) -> str:
    """A message from its translated template and its values. A plain string is looked up whole."""
    if not text:
        return ""
    if not isinstance(text, Message):
        return str(translate(CONTEXT, text))
    values = dict(text.values)
    for name, value in values.items():
        if isinstance(value, Message):
            values[name] = translated(value)
    return _wording(text.template).format(**values)


def _wording(template: str) -> str:
    """A translation that drops or invents a place would misreport a value, and isn't used."""
    wording = str(translate(CONTEXT, template))
    if wording == template or _places(wording) == _places(template):
        return wording
    return template


def _places(template: str) -> set[object] | None:
    """Each place with its format, or None if the braces don't match."""
    try:
        pieces = list(Formatter().parse(template))
    except ValueError:
        return None
    return {(name, form, conversion) for _, name, form, conversion in pieces if name is not None}
