"""A patient is known by a hash. Only a real ID links her studies."""

from __future__ import annotations

import hashlib
import re
from functools import cache
from itertools import product

_HASH_DIGITS = 24
"""96 bits, which no two patients share by chance."""

_PLACEHOLDERS = (
    "anon",
    "anonym",
    "anonyme",
    "anonymised",
    "anonymized",
    "anonymous",
    "anonymous patient",
    "de-identified",
    "deidentified",
    "default",
    "dummy",
    "emergency",
    "id",
    "n/a",
    "na",
    "nn",
    "no id",
    "no name",
    "none",
    "not available",
    "null",
    "patient",
    "patient id",
    "redacted",
    "removed",
    "temp",
    "test",
    "unknown",
)
"""What anonymisers and hurried hands put in place of an ID. Many women share each."""
_FILLER = re.compile("0*|x{2,}|9{4,}")
_USUAL_FILLERS = ("0", "000000", "00000000", "-", "XXX", "XXXX")
_PLACEHOLDER_BIRTH_DATES = ("", "19000101", "19700101", "00010101")


def patient_hash(patient_id: str, name: str, birth_date: str) -> str:
    """Empty without an ID."""
    if not patient_id:
        return ""
    identity = "\\".join([patient_id, name, birth_date])
    return hashlib.sha256(identity.encode()).hexdigest()[:_HASH_DIGITS]


def _letters_and_digits(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def is_placeholder(patient_id: str) -> bool:
    """Whether an ID names nobody, however it is spelled. ANON0042 is somebody's pseudonym."""
    plain = _letters_and_digits(patient_id)
    return bool(_FILLER.fullmatch(plain)) or plain in map(_letters_and_digits, _PLACEHOLDERS)


@cache
def placeholder_hashes() -> frozenset[str]:
    """The hashes of the usual placeholders, for cases that hold a hash and nothing else."""
    ids = set(_USUAL_FILLERS)
    for word in _PLACEHOLDERS:
        ids |= {word, word.upper(), word.title()}
    names = {"", *ids}
    for word in ids:
        names |= {f"{word}^{word}", word.replace(" ", "^")}
    identities = product(ids, names, _PLACEHOLDER_BIRTH_DATES)
    return frozenset(patient_hash(*identity) for identity in identities)
