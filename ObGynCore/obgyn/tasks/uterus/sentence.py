"""The uterus in words, to be pasted into a report. Like every export, it is in English."""

from __future__ import annotations

from obgyn.cases.case import Case
from obgyn.tasks.uterus import measures
from obgyn.tasks.uterus.measures import Flexion

_SIZE_WORDS = {
    measures.LENGTH: "long",
    measures.LENGTH_3PT: "along its axis",
    measures.THICKNESS: "thick",
    measures.WIDTH: "wide",
}


def sentence(case: Case) -> str:
    """The sizes, the volume and the flexion. Empty if there is no result."""
    if case.state == "rejected" or case.is_blank:
        return ""
    found = {result.quantity: result for result in measures.read(case) if result.value is not None}
    sentences: list[str] = []
    if not case.shapes:
        sentences.append(measures.NOT_OBSERVABLE)

    sizes = []
    for quantity, words in _SIZE_WORDS.items():
        if quantity in found:
            sizes.append(f"{found[quantity].text(decimals=0)} {words}")
    if measures.LENGTH in found:
        sizes.append("cervix included")
    if sizes:
        sentences.append(f"The uterus is {', '.join(sizes)}.")
    if measures.VOLUME in found:
        volume = found[measures.VOLUME].text()
        sentences.append(f"Its ellipsoid volume is {volume}, from the straight length.")
    flexion = found.get(measures.FLEXION)
    if flexion and flexion.number is not None:
        sentences.append(_flexion_sentence(flexion.number))
    if sentences and case.state != "approved":
        sentences.append("(Not approved.)")
    return " ".join(sentences)


def _flexion_sentence(degrees: float) -> str:
    return {
        Flexion.STRAIGHT: "It is straight.",
        Flexion.ANTEFLEXED: f"It is anteflexed by {abs(degrees):.0f}°.",
        Flexion.RETROFLEXED: f"It is retroflexed by {abs(degrees):.0f}°.",
    }[Flexion.of(degrees)]
