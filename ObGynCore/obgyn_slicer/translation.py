"""Messages in Slicer's language.

A panel's own words go through Slicer's `_`. Messages of the logic and of `obgyn` are stored in cases and exports,
which read the same everywhere, so they are translated only as they are shown, a sentence at a time.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache

from slicer.i18n import translate

from obgyn_slicer.messages import CONTEXT, SENTENCE_END, sentences

_JOINTS = (": ", "; ", ", ")
_PLACE = re.compile(r"\{(\d+)\}")


def translated(text: str) -> str:
    # Each catalogue has this sentence. Without one, there is nothing to look up.
    return (
        _translated(text, mark)
        if (mark := translate(CONTEXT, "Approved.")) != "Approved."
        else text
    )


@lru_cache(maxsize=2048)
def _translated(text: str, language: str) -> str:
    pieces = SENTENCE_END.split(text)
    pieces[::2] = [_sentence(each, language) for each in pieces[::2]]
    return "".join(pieces)


def _sentence(text: str, language: str) -> str:
    if not text or (whole := translate(CONTEXT, text)) != text:
        return text and whole
    for pattern, wording in _with_places(language):
        if found := pattern.fullmatch(text):
            values = [_sentence(each, language) for each in found.groups()]
            return _PLACE.sub(lambda place: values[int(place[1])], wording)  # noqa: B023
    for joint in (each for each in _JOINTS if each in text):
        return joint.join(_sentence(each, language) for each in text.split(joint, 1))
    return _sentence(text[:-1], language) + "." if text.endswith(".") else text


@cache
def _with_places(language: str) -> list[tuple[re.Pattern[str], str]]:
    """The wordiest first. A translation that drops or invents a place would misreport a value, and isn't used."""
    found = []
    for source in sorted(
        filter(_PLACE.search, sentences()), key=lambda each: -len(_PLACE.sub("", each))
    ):
        wording = translate(CONTEXT, source)
        if wording != source and sorted(_PLACE.findall(wording)) == sorted(_PLACE.findall(source)):
            found.append(
                (re.compile("(.*?)".join(map(re.escape, _PLACE.split(source)[::2]))), wording)
            )
    return found
