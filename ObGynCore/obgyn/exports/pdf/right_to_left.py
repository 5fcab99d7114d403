"""Hebrew and Arabic for a PDF, which only places letters from left to right."""

from __future__ import annotations

import unicodedata
from functools import cache
from itertools import pairwise

from fpdf.bidi import BidiParagraph

_PRESENTATION_FORMS = (*range(0xFB50, 0xFC00), *range(0xFE80, 0xFEFD))
"""Unicode's code points for each shape of an Arabic letter, and for lam with alef."""
_FORMS = {
    (False, False): "<isolated>",
    (False, True): "<initial>",
    (True, True): "<medial>",
    (True, False): "<final>",
}
"""By whether a letter joins the one before it, and the one after."""
_LAM = "\u0644"
_MIRRORED = str.maketrans("()[]<>", ")(][><")


def has_right_to_left(text: str) -> bool:
    """Whether any of its letters is written so."""
    if text.isascii():
        return False
    return any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)


def in_visual_order(line: str) -> str:
    """One line, as its letters stand from left to right (Unicode's bidirectional algorithm)."""
    placed = []
    for letter in BidiParagraph(line).get_reordered_characters():
        is_reversed = letter.embedding_level % 2
        placed.append(letter.character.translate(_MIRRORED) if is_reversed else letter.character)
    return "".join(placed)


def with_letters_joined(text: str) -> str:
    """Each Arabic letter in the shape that its neighbours give it."""
    shapes = _shapes()
    letters = _letters(text)
    bases = [index for index, letter in enumerate(letters) if not unicodedata.combining(letter[0])]
    joins_next = {}
    for index, following in pairwise(bases):
        can_lead = (letters[index], "<initial>") in shapes
        joins_next[index] = can_lead and (letters[following], "<final>") in shapes
    shaped = list(letters)
    is_joined = False
    for index in bases:
        form = _FORMS[is_joined, joins_next.get(index, False)]
        shaped[index] = shapes.get((letters[index], form), letters[index])
        is_joined = joins_next.get(index, False)
    return "".join(shaped)


def _letters(text: str) -> list[str]:
    """Lam and a following alef are written as one."""
    letters: list[str] = []
    for letter in text:
        if letters and letters[-1] == _LAM and (_LAM + letter, "<isolated>") in _shapes():
            letters[-1] += letter
        else:
            letters.append(letter)
    return letters


@cache
def _shapes() -> dict[tuple[str, str], str]:
    """The shape of a letter in a form, from Unicode's own tables."""
    shapes = {}
    for point in _PRESENTATION_FORMS:
        form, _, parts = unicodedata.decomposition(chr(point)).partition(" ")
        letter = "".join(chr(int(part, 16)) for part in parts.split())
        shapes[letter, form] = chr(point)
    return shapes
