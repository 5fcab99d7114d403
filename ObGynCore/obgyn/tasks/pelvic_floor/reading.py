"""A case's results: each value at rest and on Valsalva, and what changes between them."""

from __future__ import annotations

from dataclasses import replace

from obgyn.cases.case import Case
from obgyn.messages import Message
from obgyn.results.findings import Note, Phase
from obgyn.results.quantity import Quantity
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.tasks.pelvic_floor import doubts, quantities
from obgyn.tasks.pelvic_floor.manoeuvre import NeckCurve, phase_frame, times_s, trigone_is_checked
from obgyn.tasks.pelvic_floor.measures import on_frame
from obgyn.tasks.pelvic_floor.parts import RECTOCELE

_FULL_STRAIN_S = 6
"""A Valsalva reaches 80% of its descent only at 5 to 6 s (doi:10.1007/s00192-011-1533-x)."""
_LEAST_ROTATION_DEG = -90
"""A prolapse may turn the urethra over, and nothing turns it so far the other way."""
_SAME_STRAIN_MM = 2
"""Strains that differ by less are as good as each other. Chosen by hand."""
_SHORT_OF_PEAK_MM = 4
"""A frame misses the peak of its strain if the neck is so much higher. Chosen by hand."""

_NO_STRAIN = Message("The bladder neck hardly moves: the clip may hold no Valsalva.")
_LOWER_ELSEWHERE = Message("The bladder neck lies lower on other frames than on the one chosen.")
_NO_TIMES = Message("The clip has no times, so the strain's length is unknown: give a frame rate.")
_ELONGATION = Message(
    "With the cervix low, a shortening under 15 mm favours cervical elongation (García-Mejido)."
)


def read(case: Case) -> list[Result]:
    """The changes, then each value at rest and on Valsalva. One frame gives each value once."""
    rest_frame = phase_frame(case, Phase.REST)
    peak_frame = phase_frame(case, Phase.VALSALVA)
    on_valsalva = on_frame(case, peak_frame) | _deepest_rectocele(case)
    if rest_frame == peak_frame:
        # These have no phase, and so no finding: one frame can't be known to show Valsalva.
        return doubts.attached(list(on_valsalva.values()), doubts.of_single_frame(case, peak_frame))
    at_rest = on_frame(case, rest_frame)
    at_rest.pop(quantities.RECTOCELE_DEPTH, None)

    results = []
    for change in quantities.CHANGE_SIGNS:
        if change.change_of in at_rest and change.change_of in on_valsalva:
            results += _changed(change, at_rest[change.change_of], on_valsalva[change.change_of])
    for quantity in at_rest | on_valsalva:
        is_rough = quantity is quantities.RETROVESICAL_ANGLE and not trigone_is_checked(case)
        for phase, values in ((Phase.REST, at_rest), (Phase.VALSALVA, on_valsalva)):
            if quantity in values:
                results.append(replace(values[quantity], phase=phase, is_rough=is_rough))

    curve = NeckCurve.of(case)
    has_low_cervix = _has_low_cervix(results)
    for index, result in enumerate(results):
        if result.quantity is quantities.DESCENT and curve:
            results[index] = replace(result, notes=(*_strain_notes(case, curve), *result.notes))
        if result.quantity is quantities.FUNDUS_CHANGE and has_low_cervix:
            results[index] = _with_cause_of_low_cervix(result)
    results = [doubts.without_unchecked_ampulla(case, result) for result in results]
    results = [doubts.with_doubt_if_borderline(case, result) for result in results]
    return doubts.attached(results, doubts.of_manoeuvre(case, curve))


def _deepest_rectocele(case: Case) -> dict[Quantity, Result]:
    """It is drawn by hand on whichever frame shows the pouch best."""
    depths = []
    for frame, drawing in case.shapes.items():
        if RECTOCELE in drawing:
            depths.append(on_frame(case, frame, areas=False).get(quantities.RECTOCELE_DEPTH))
    deepest = max(filter(None, depths), key=lambda depth: depth.number or 0, default=None)
    return {quantities.RECTOCELE_DEPTH: deepest} if deepest else {}


def _changed(change: Quantity, start: Result, end: Result) -> list[Result]:
    if start.number is None or end.number is None or start.unit is not end.unit:
        return []
    difference = quantities.CHANGE_SIGNS[change] * (end.number - start.number)
    if end.unit is Unit.DEGREE:
        difference = (difference - _LEAST_ROTATION_DEG) % 360 + _LEAST_ROTATION_DEG
    return [replace(end, quantity=change, value=difference, places=start.places + end.places)]


def _has_low_cervix(results: list[Result]) -> bool:
    for result in results:
        if result.quantity is quantities.CERVIX_HEIGHT and result.against_cut_off().findings:
            return True
    return False


def _with_cause_of_low_cervix(shortening: Result) -> Result:
    if shortening.mm is None:
        return shortening
    if quantities.FUNDUS_CUT_OFF.is_passed_by(shortening.mm):
        return shortening.with_finding(quantities.FUNDUS_CUT_OFF.finding)
    return replace(shortening, notes=(*shortening.notes, Note(_ELONGATION)))


def _strain_notes(case: Case, curve: NeckCurve) -> list[Note]:
    """How many strains the clip has, and whether the one that is measured is long enough."""
    strains = curve.strains()
    if not strains:
        return [Note(_NO_STRAIN)]
    peak_frame = phase_frame(case, Phase.VALSALVA)
    measured = min(
        strains,
        key=lambda strain: max(strain.first_frame - peak_frame, peak_frame - strain.last_frame),
    )
    lowest_mm = min(strain.lowest_mm for strain in strains)

    said = []
    if measured.lowest_mm > lowest_mm + _SAME_STRAIN_MM:
        said.append(
            Message("Of the clip's {count} strains, another goes lower.", count=len(strains))
        )
    elif len(strains) > 1:
        said.append(Message("The best of {count} strains.", count=len(strains)))
    if curve.height_mm(peak_frame) > measured.lowest_mm + _SHORT_OF_PEAK_MM:
        said.append(_LOWER_ELSEWHERE)
    times = times_s(case)
    if not times:
        said.append(_NO_TIMES)
        return list(map(Note, said))
    duration_s = round(times[measured.last_frame] - times[measured.first_frame], 1)
    if duration_s < _FULL_STRAIN_S:
        said.append(
            Message(
                "The strain lasts {duration:.1f} s. Under {full} s, descent may be incomplete.",
                duration=duration_s,
                full=_FULL_STRAIN_S,
            )
        )
    return list(map(Note, said))
