"""The patient's other visits, and whether they count for the open examination."""

from __future__ import annotations

from dataclasses import dataclass
from operator import attrgetter

from obgyn.errors import ObGynError
from obgyn.messages import Message, joined
from obgyn.results.result import Result
from obgyn.study import typed
from obgyn.study import visit as stored
from obgyn.study.examination import Examination
from obgyn.study.weight import EFW
from obgyn_slicer.scene import examinations
from obgyn_slicer.services.examination import current
from obgyn_slicer.session import Session


@dataclass(frozen=True)
class Visit:
    """Another examination with the same patient's ID, or a letter's, as a list shows it."""

    key: str
    date: str
    """As year-month-day. Empty if it has none."""
    gives: str
    """What it gives this examination while it is linked, in words."""
    is_linked: bool
    is_letter: bool = False
    """Whether it was typed. Such a one is removed, and not unlinked."""


def visits_of(examination: Examination) -> list[Visit]:
    """Those that aren't known to be later, oldest first, whether they are linked or not."""
    pregnancy = examination.pregnancy
    today = pregnancy.today
    counting = {(visit.key, visit.day) for visit in pregnancy.earlier}
    unlinked = set(today.unlinked)
    for visit in pregnancy.earlier:
        unlinked.update(visit.unlinked)

    visits = []
    for visit in examination.other_visits:
        known_from = visit.typed_on or str(visit.day or "")
        is_later = today.day and known_from > str(today.day)
        if is_later or not (visit.fetuses or visit.details):
            continue
        is_linked = visit.key not in unlinked and today.key not in visit.unlinked
        gives = _giving(visit)
        if is_linked and today.day and visit.day and (visit.key, visit.day) not in counting:
            gives = Message("another pregnancy")
        visits.append(Visit(visit.key, str(visit.day or ""), gives, is_linked, visit.is_letter))
    return sorted(visits, key=attrgetter("date", "key"))


def set_link(session: Session, visit: Visit | str, is_linked: bool) -> None:
    """Let another visit, or the one with this key, count for the open examination or not."""
    key = visit if isinstance(visit, str) else visit.key
    case = session.settled()
    examination = current(session)
    if key == examination.key:
        raise ObGynError("That visit was typed here. Remove it instead.")
    if key not in [each.key for each in visits_of(examination)]:
        raise ObGynError("That isn't one of this patient's earlier visits.")
    scope = session.opened.scope
    counting = {each.key for each in examination.pregnancy.earlier}
    for other in examination.earlier if is_linked else ():
        unlinked = examination.key if other.key == key else key
        if unlinked in other.entered.unlinked and other.key in (key, *counting):
            entered = other.entered.with_link(unlinked, True)
            examinations.enter(other.cases[0], entered, session.signature, scope)
    entered = examination.entered.with_link(key, is_linked)
    examinations.enter(case, entered, session.signature, scope)
    session.publish()


def _giving(visit: stored.Visit) -> Message:
    quantities = typed.typable()
    said = []
    for size in visit.sizes:
        quantity = quantities.get(size.name)
        if quantity is None or not size.is_vouched_for:
            continue
        if quantity.biometry or quantity is EFW or visit.is_letter:
            value = Result(quantity, size.value, quantity.unit).text()
            text = Message("{title} {value}", title=quantity.title, value=value)
            if len(visit.fetuses) > 1:
                text = Message("{fetus}: {text}", fetus=size.fetus, text=text)
            said.append(text)
    return joined(said, ", ") or Message("no approved size")
