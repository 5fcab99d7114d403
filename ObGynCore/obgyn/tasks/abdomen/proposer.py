"""Propose the abdomen's ellipse, in the user's box."""

from __future__ import annotations

from pathlib import Path

from obgyn.cases.case import Proposal
from obgyn.cases.hint import Hint
from obgyn.messages import Message
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.proposer import Proposer

ABDOMEN = Message("abdomen")
"""The ellipse's name."""


class AbdomenProposer(Proposer):
    """A network outlines the abdomen that a box holds."""

    task_name = "abdomen"
    maps = ("abdomen",)
    scores = ("abdomen plane",)

    def needs_box(self, model: Path | None) -> bool:
        """Always."""
        return True

    def find(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        """The ellipse on the skin."""
        from obgyn.tasks.abdomen.finder import find_abdomen

        model, method = self.load_model(hint.model)
        found = find_abdomen(model, scan, hint)
        return Proposal(method, {found.frame: {ABDOMEN: found.ellipse}}, found.doubts)
