"""Let the box assist work on the slices while the user is still looking at them."""

from __future__ import annotations

from importlib.util import find_spec

from obgyn.models import assist
from obgyn.progress import Progress
from obgyn_slicer.jobs import Job
from obgyn_slicer.session import Session
from obgyn_slicer.tools.proposing import proposer_of

_NEEDED_MODULES = ("onnxruntime", "cv2", "contourpy")


class SliceEncoder:
    """Encodes slices that no box has asked for yet. It stops when measuring begins."""

    def __init__(self, session: Session) -> None:
        self.job: Job | None = None
        self._session = session
        session.measuring_started.connect(self.stop)
        session.workspace.image_closing.connect(self.stop)

    def start(self) -> None:
        """Begin at the slice in view, if the assist is going to be needed."""
        self.stop()
        if not self._is_useful():
            return
        session = self._session
        case = session.case
        frame = session.frame
        scan = session.opened.scan_for(case)

        def work(progress: Progress) -> None:
            from obgyn.tasks.uterus.assisted import encode_ahead

            encode_ahead(case, scan, frame, progress)

        # A failure here comes again, with its message, when the user measures.
        self.job = Job(session.loop, work, lambda _: self.stop())

    def stop(self) -> None:
        """Leave the processor to other work. What is encoded stays."""
        if self.job:
            self.job.cancel()
            self.job = None

    def _is_useful(self) -> bool:
        session = self._session
        if not assist.is_installed() or not proposer_of(session).needs_box(None):
            return False
        if not session.case.is_blank or session.is_blind:
            return False
        has_its_series = bool(session.case.source.partner) == bool(session.opened.partner)
        return has_its_series and all(map(find_spec, _NEEDED_MODULES))
