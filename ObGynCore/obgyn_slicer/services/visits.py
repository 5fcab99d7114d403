"""The patient's other visits, and whether they count for the open examination."""

from __future__ import annotations

from dataclasses import dataclass

from obgyn.errors import ObGynError, OutOfRange
from obgyn.messages import Message, joined
from obgyn.references.dates import parse_date
from obgyn.study.examination import Examination
from obgyn_slicer.scene import examinations
from obgyn_slicer.services.examination import current
from obgyn_slicer.session import Session


@dataclass(frozen=True)
class Visit:
    """Another examination with the same patient's ID."""

    key: str
    date: str
    """As year-month-day. Empty if it has none."""
    gives: str
    """What it gives this examination while it is linked, in words."""
    is_linked: bool


def visits_of(examination: Examination) -> list[Visit]:
    """Those that aren't known to be later, oldest first, whether they are linked or not."""
    linked = {other.key for other in examination.linked}
    visits = []
    for other in examination.earlier:
        if not all(case.is_blank for case in other.cases):
            crls = [(crl.fetus, crl.mm) for crl in other.approved_crls()]
            visits.append(Visit(other.key, _date_of(other), _giving(crls), other.key in linked))

    # Of some, there are only the values that this examination's file carried.
    at_hand = {other.key for other in examination.earlier}
    carried = examination.entered.carried
    for key in sorted({crl.examination for crl in carried} - at_hand):
        own = [crl for crl in carried if crl.examination == key]
        date = _spelled(own[0].study_date or own[0].facts.scan_date or "")
        gives = _giving([(crl.fetus, crl.mm) for crl in own])
        visits.append(Visit(key, date, gives, key not in examination.entered.unlinked))
    today = _date_of(examination)
    earlier = [visit for visit in visits if not today or visit.date <= today]
    return sorted(earlier, key=_order)


def set_link(session: Session, visit: Visit | str, is_linked: bool) -> None:
    """Let another visit, or the one with this key, count for the open examination or not."""
    key = visit if isinstance(visit, str) else visit.key
    case = session.settled()
    examination = current(session)
    if key not in [each.key for each in visits_of(examination)]:
        raise ObGynError("That isn't one of this patient's earlier visits.")
    scope = session.opened.scope
    for other in examination.earlier:
        if is_linked and other.key == key and examination.key in other.entered.unlinked:
            entered = other.entered.with_link(examination.key, True)
            examinations.enter(other.cases[0], entered, session.signature, scope)
    entered = examination.entered.with_link(key, is_linked)
    examinations.enter(case, entered, session.signature, scope)
    session.publish()


def _order(visit: Visit) -> tuple[str, str]:
    return visit.date, visit.key


def _date_of(examination: Examination) -> str:
    return _spelled(examination.study_date or examination.facts.scan_date or "")


def _spelled(text: str) -> str:
    try:
        return parse_date(text, Message("scan date")).isoformat()
    except OutOfRange:
        return ""


def _giving(crls: list[tuple[str, float]]) -> Message:
    if not crls:
        return Message("no approved CRL")
    said = []
    for fetus, mm in crls:
        crl = Message("CRL {mm:.1f} mm", mm=mm)
        if len(crls) > 1:
            crl = Message("{fetus}: {text}", fetus=fetus, text=crl)
        said.append(crl)
    return joined(said, ", ")
