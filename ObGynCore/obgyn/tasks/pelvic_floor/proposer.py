"""Propose the organs' outlines on every frame, and the frames of rest and Valsalva."""

from __future__ import annotations

from dataclasses import replace

from obgyn.cases.case import Case, Proposal
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.messages import Message, joined
from obgyn.progress import Progress, ignore_progress
from obgyn.results.findings import Phase
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor.editor import edited_organs, without_organ
from obgyn.tasks.pelvic_floor.key_frames import propagate
from obgyn.tasks.pelvic_floor.manoeuvre import phase_frame, rest_and_peak
from obgyn.tasks.pelvic_floor.parts import ORGANS, SUBJECT, PelvicFloorOptions
from obgyn.tasks.proposer import Proposer


class PelvicFloorProposer(Proposer):
    """A network finds which way the clip lies, then outlines each frame."""

    task_name = "pelvic-floor"
    subject = SUBJECT
    maps = ("background", *ORGANS)
    scores = ("pelvic floor", "mirrored", "upside down")
    plain_maps = maps

    def find(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        """The outlines of the frames that show the pelvic floor."""
        from obgyn.tasks.pelvic_floor.finder import outline_clip, survey

        model, method = self.load_model(hint.model)
        judge = self.judge_for(model)
        seen = survey(judge, scan, hint)
        if scan.source.stack and not PelvicFloorOptions.of(hint.options).clip:
            raise ObGynError(
                "These frames could be the slices of a 3D volume. If they are a clip, say so: "
                "tick 'This stack is a clip', or give --clip."
            )
        shapes, certainty = outline_clip(model, judge, scan, seen, progress)
        oriented = PelvicFloorOptions(orientation=seen.orientation)
        case = Case(self.task_name, scan.source, scan.calibration, shapes, options=oriented)
        case = replace(case, options=oriented.updated(rest_and_peak(case)))
        doubts = (*seen.doubts, *_missing_outlines(case))
        return Proposal(method, shapes, doubts, options=case.options, certainty=certainty)

    def would_lose_work(self, case: Case) -> bool:
        """Key frames are kept, so only a decision can be lost."""
        return case.is_decided

    def adopt(
        self, case: Case, proposal: Proposal, scan: Scan, progress: Progress = ignore_progress
    ) -> Case:
        """Key frames stay, and so do the rest and Valsalva frames that the user chose."""
        fresh = case.with_proposal(proposal)
        fresh = replace(fresh, options=fresh.options.updated(_chosen_frames(case)))
        if not case.key_frames:
            return fresh
        shapes = dict(proposal.shapes)
        for key in case.key_frames:
            shapes[key] = {**shapes.get(key, {}), **case.drawing(key)}
        fresh = fresh.edited(shapes=shapes, key_frames=case.key_frames)
        for organ in edited_organs(case):
            if any(organ in case.drawing(key) for key in case.key_frames):
                fresh = propagate(fresh, scan, organ, None, progress)
            else:
                fresh = without_organ(fresh, organ)
        return fresh


def _chosen_frames(case: Case) -> PelvicFloorOptions:
    """Rest and Valsalva, as far as they aren't those that were proposed."""
    current = PelvicFloorOptions.of(case.options)
    proposed = PelvicFloorOptions()
    if case.proposal:
        proposed = PelvicFloorOptions.of(case.proposal.options)
    chosen = PelvicFloorOptions()
    if current.rest_frame != proposed.rest_frame:
        chosen = replace(chosen, rest_frame=current.rest_frame)
    if current.peak_frame != proposed.peak_frame:
        chosen = replace(chosen, peak_frame=current.peak_frame)
    return chosen


def _missing_outlines(case: Case) -> list[Message]:
    doubts = []
    skipped = case.source.frames - len(case.shapes)
    if skipped:
        doubts.append(
            Message(
                "{skipped} of {frames} frames don't show the pelvic floor, and have no outlines.",
                skipped=skipped,
                frames=case.source.frames,
            )
        )
    without_pubis = sum("pubis" not in drawing for drawing in case.shapes.values())
    if 0 < without_pubis < len(case.shapes):
        doubts.append(
            Message(
                "The pubis is missing on {count} frames, "
                "which can't be chosen as rest or Valsalva.",
                count=without_pubis,
            )
        )
    measured_frames = dict.fromkeys(phase_frame(case, phase) for phase in Phase)
    for frame in measured_frames:
        missing = joined((organ for organ in ORGANS if organ not in case.drawing(frame)), ", ")
        if missing:
            doubts.append(
                Message("Not found on frame {frame}: {organs}.", frame=frame, organs=missing)
            )
    return doubts
