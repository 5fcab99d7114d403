"""Propose the skull's ellipse."""

from __future__ import annotations

from obgyn.cases.case import Proposal
from obgyn.cases.hint import Hint
from obgyn.geometry.shapes import Shape
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.head.editor import diameters_on_midline
from obgyn.tasks.head.parts import HEAD
from obgyn.tasks.proposer import Proposer


class HeadProposer(Proposer):
    """A network finds the head plane, and outlines the skull on it."""

    task_name = "head"
    maps = ("head",)
    scores = ("head plane",)
    plain_maps = maps

    def find(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        """The ellipse, on a clip's best frame. If the midline leaves its axis, also BPD and OFD."""
        from obgyn.tasks.head.finder import find_head, refuse_other_plane

        model, method = self.load_model(hint.model)
        judge = self.judge_for(model)
        head = find_head(judge, scan, hint, progress)
        if head.doubts and hint.box is None and hint.click is None:
            refuse_other_plane(scan, head)
        if judge is not model:
            from obgyn.tasks.head.other_models import head_by

            head = head_by(model, scan, head)
        drawing: dict[str, Shape] = {HEAD: head.ellipse}
        if head.midline is not None:
            drawing.update(diameters_on_midline(head.ellipse, head.midline, head.pixel))
        shapes = {head.frame: drawing}
        return Proposal(method, shapes, head.doubts, certainty={head.frame: head.certainty})
