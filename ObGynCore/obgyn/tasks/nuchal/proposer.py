"""Propose the band's borders and the calipers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case, Proposal
from obgyn.cases.hint import Hint
from obgyn.geometry.shapes import Box, Drawing, Floats, Polyline, Rectangle, Ruler, bounds
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.scan import Scan
from obgyn.tasks.nuchal.landmarks import LANDMARKS
from obgyn.tasks.nuchal.parts import BOX, CALIPERS, LOWER, PAPERS_METHOD, UPPER, NuchalOptions
from obgyn.tasks.proposer import Proposer

_MOST_BORDER_POINTS = 100
"""A border is thinned to about this many points, which keeps a case's file small."""
_DECIMALS = 3
"""Points are kept to a thousandth of a pixel."""


class NuchalProposer(Proposer):
    """A network finds the band, which is then traced by it or by the paper's method."""

    task_name = "nuchal"
    maps = ("band", "between borders", "caliper place", *LANDMARKS)
    scores = ("sagittal plane", "standard plane", "face down")

    def find(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        """The box, the borders and the calipers, with what was seen of the plane."""
        from obgyn.tasks.nuchal.finder import find_nuchal, find_nuchal_by_paper

        model, method = self.load_model(hint.model)
        if NuchalOptions.of(hint.options).by_paper:
            method = PAPERS_METHOD
            found = find_nuchal_by_paper(model, scan, hint, progress)
        else:
            found = find_nuchal(model, scan, hint, progress)
        shapes = _shapes(found.box, found.band.upper, found.band.lower, found.calipers)
        certainty = {found.frame: found.certainty}
        return Proposal(
            method, {found.frame: shapes}, found.doubts, found.checks, certainty=certainty
        )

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


def _shapes(box: Box, upper: Floats, lower: Floats, calipers: int) -> Drawing:
    """The borders keep the pair of points on which the calipers rest."""
    upper = upper.round(_DECIMALS)
    lower = lower.round(_DECIMALS)
    evenly_spread = np.linspace(0, len(upper) - 1, _MOST_BORDER_POINTS).round().astype(int)
    kept = np.union1d(evenly_spread, [calipers])
    return {
        BOX: Rectangle.upright(box),
        UPPER: Polyline.of(upper[kept]),
        LOWER: Polyline.of(lower[kept]),
        CALIPERS: Ruler.of([upper[calipers], lower[calipers]]),
    }
