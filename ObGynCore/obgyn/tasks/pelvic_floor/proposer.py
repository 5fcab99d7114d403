"""Propose the organs and landmarks on every frame, and the frames of rest and Valsalva."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case, Proposal
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, Refusal
from obgyn.geometry.shapes import Drawing
from obgyn.messages import Message
from obgyn.progress import Progress, ignore_progress
from obgyn.results.findings import Phase
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor.editor import PelvicFloorEditor, edited_shapes, without_organ
from obgyn.tasks.pelvic_floor.landmarks import landmarks, own_frames
from obgyn.tasks.pelvic_floor.manoeuvre import is_fixed, phase_frame, with_fixed_frame
from obgyn.tasks.pelvic_floor.parts import (
    ORGANS,
    ORIENTATIONS,
    SUBJECT,
    TRACKED_LANDMARKS,
    PelvicFloorOptions,
)
from obgyn.tasks.proposer import Proposer

_WHOLE_CLIP = -1
"""In place of the frame that was edited."""


class PelvicFloorProposer(Proposer):
    """A network finds which way the clip lies, and outlines it at rest. The rest is tracked."""

    task_name = "pelvic-floor"
    subject = SUBJECT
    maps = ("background", *ORGANS)
    scores = ("pelvic floor", "mirrored", "upside down")
    plain_maps = maps

    def find(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        """The outlines of the frames that show the pelvic floor."""
        from obgyn.tasks.pelvic_floor.finder import NOT_FOUND, Outliner, survey
        from obgyn.tasks.pelvic_floor.tracking import track_clip

        model, method = self.load_model(hint.model)
        judge = self.judge_for(model)
        seen = survey(judge, scan, hint)
        if scan.source.stack and not PelvicFloorOptions.of(hint.options).clip:
            raise ObGynError(
                "These frames could be the slices of a 3D volume. If they are a clip, say so: "
                "tick 'This stack is a clip', or give --clip."
            )
        outliner = Outliner(model, judge, scan, seen)
        oriented = PelvicFloorOptions(orientation=seen.orientation)
        if len(scan.frames) == 1:
            still = outliner.outlined(0)
            if still is None:
                raise Refusal(NOT_FOUND)
            certainty = {0: round(still.certainty, 4)}
            return Proposal(
                method, {0: still.outlines}, seen.doubts, options=oriented, certainty=certainty
            )

        blank = Case(self.task_name, scan.source, scan.calibration, options=oriented)
        middle = np.reshape(seen.area, (2, 2)).mean(axis=0)
        tracked = track_clip(blank, scan, outliner, middle, progress)
        case = tracked.case
        if not case.shapes:
            raise Refusal(NOT_FOUND)
        _, top, _, bottom = seen.area
        _, down = ORIENTATIONS[seen.orientation]
        options = case.options.changed(
            is_tracked=True,
            model_disagrees=tracked.model_disagrees,
            probe_row=float(top if down > 0 else bottom),
        )
        doubts = (*seen.doubts, *_skipped_frames(case))
        return Proposal(method, case.shapes, doubts, options=options, certainty=tracked.certainty)

    def would_lose_work(self, case: Case) -> bool:
        """Key frames are kept, so only a decision can be lost."""
        return case.is_decided

    def adopt(
        self, case: Case, proposal: Proposal, scan: Scan, progress: Progress = ignore_progress
    ) -> Case:
        """Key frames stay, and so do the rest and Valsalva frames that the user chose."""
        fresh = case.with_proposal(proposal)
        options = PelvicFloorOptions.of(fresh.options)
        for phase in Phase:
            if is_fixed(case, phase):
                options = with_fixed_frame(options, phase, phase_frame(case, phase))
        fresh = replace(fresh, options=options)
        if not case.key_frames:
            return fresh

        shapes = dict(proposal.shapes)
        for key in case.key_frames:
            shapes[key] = {**shapes.get(key, {}), **_users_work(case, key)}
        fresh = fresh.edited(shapes=shapes, key_frames=case.key_frames)
        editor = PelvicFloorEditor()
        for name in edited_shapes(case):
            if name in ORGANS and not own_frames(case, name):
                fresh = without_organ(fresh, name)
            if editor.needs_settling(fresh, name):
                fresh = editor.settle(fresh, scan, _WHOLE_CLIP, name, progress)
        return fresh


def _users_work(case: Case, key: int) -> Drawing:
    """All of a frame on which she saw to an outline, as she saw it, and else her own landmarks."""
    drawing = case.drawing(key)
    if key not in own_frames(case, *ORGANS):
        return {name: shape for name, shape in drawing.items() if case.is_users_own(key, name)}
    kept = dict(drawing)
    for name, shape in landmarks(case, key).items():
        if case.source.frames > 1 and case.is_users_own(key, TRACKED_LANDMARKS.get(name, "")):
            kept.setdefault(name, shape)
    return kept


def _skipped_frames(case: Case) -> list[Message]:
    skipped = case.source.frames - len(case.shapes)
    if not skipped:
        return []
    message = Message(
        "{skipped} of {frames} frames don't show the pelvic floor, and have no outlines.",
        skipped=skipped,
        frames=case.source.frames,
    )
    return [message]
