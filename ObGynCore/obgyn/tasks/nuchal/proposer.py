"""Propose the band's borders and the calipers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case, Proposal
from obgyn.cases.hint import Hint
from obgyn.geometry.shapes import Polyline, Rectangle, Ruler, Shape, bounds
from obgyn.messages import Message, joined
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.scan import Scan
from obgyn.tasks.nuchal.parts import BOX, CALIPERS, LOWER, PAPERS_METHOD, UPPER, NuchalOptions
from obgyn.tasks.proposer import Proposer

LANDMARKS = (
    Message("thalami"),
    Message("midbrain"),
    Message("IT"),
    Message("CM"),
    Message("palate"),
    Message("nasal bone"),
    Message("nasal skin"),
    Message("nasal tip"),
)
LANDMARK_SEEN_FROM = 0.8
"""The network's probability from which a landmark counts as seen."""
_STANDARD_FROM = 0.5
"""Its probability from which the plane counts as standard."""
_MOST_BORDER_POINTS = 100
_NOT_STANDARD = Message("This isn't the standard midsagittal plane.")


class NuchalProposer(Proposer):
    """A network finds the band, which is then traced by it or by the paper's method."""

    task_name = "nuchal"
    maps = ("band", "between borders", "caliper place", *LANDMARKS)
    scores = ("sagittal plane", "standard plane", "face down")

    def find(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        """The box, the borders and the calipers, with what was seen of the plane."""
        from obgyn.tasks.nuchal.finder import find_nuchal

        model, method = self.load_model(hint.model)
        if NuchalOptions.of(hint.options).by_paper:
            method = PAPERS_METHOD
        found = find_nuchal(model, scan, hint, progress)
        upper = found.band.upper.round(3)
        lower = found.band.lower.round(3)
        spread = np.linspace(0, len(upper) - 1, _MOST_BORDER_POINTS).round().astype(int)
        kept = np.union1d(spread, [found.calipers])
        shapes: dict[str, Shape] = {
            BOX: Rectangle.upright(found.box),
            UPPER: Polyline.of(upper[kept]),
            LOWER: Polyline.of(lower[kept]),
            CALIPERS: Ruler.of([upper[found.calipers], lower[found.calipers]]),
        }
        is_standard = found.seen.standard >= _STANDARD_FROM
        doubts = found.doubts if is_standard else (*found.doubts, _NOT_STANDARD)
        plane = _plane_check(is_standard, found.seen.face_down)
        checks = (plane, *_landmark_checks(found.seen.landmarks))
        certainty = {found.frame: found.certainty}
        return Proposal(method, {found.frame: shapes}, doubts, checks, certainty=certainty)

    def hint_from(self, case: Case) -> Hint:
        """The box, if it is the user's own."""
        frame = case.first_frame
        if case.is_users_own(frame, BOX):
            return Hint(box=bounds(case.shapes[frame][BOX].array), frame=frame)
        return Hint()

    def would_lose_work(self, case: Case) -> bool:
        """A box is kept, so only calipers and decisions can be lost."""
        return case.is_decided or case.is_users_own(case.first_frame, CALIPERS)

    def adopt(
        self, case: Case, proposal: Proposal, scan: Scan, progress: Progress = ignore_progress
    ) -> Case:
        """The user's box stays hers, so that measuring again searches in it."""
        hint = self.hint_from(case)
        fresh = case.with_proposal(proposal)
        if hint.box is None or hint.frame is None:
            return fresh
        if Rectangle.upright(hint.box) != fresh.drawing(hint.frame).get(BOX):
            return fresh
        return replace(fresh, key_frames={hint.frame: (BOX,)})


def _plane_check(is_standard: bool, face_down: bool) -> Message:
    """Whole sentences, as a stored check is translated only by looking it up."""
    return {
        (True, False): Message("Plane: standard, face up."),
        (True, True): Message("Plane: standard, face down."),
        (False, False): Message("Plane: not standard, face up."),
        (False, True): Message("Plane: not standard, face down."),
    }[bool(is_standard), bool(face_down)]


def _landmark_checks(chances: Mapping[str, float]) -> list[Message]:
    seen = [name for name in LANDMARKS if chances[name] >= LANDMARK_SEEN_FROM]
    unseen = [name for name in LANDMARKS if name not in seen]
    checks = []
    if seen:
        checks.append(Message("Landmarks seen: {names}.", names=joined(seen, ", ")))
    if unseen:
        checks.append(Message("Landmarks not clearly seen: {names}.", names=joined(unseen, ", ")))
    return checks
