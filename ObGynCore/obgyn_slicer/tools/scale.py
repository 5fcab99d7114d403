"""Give the open scan a scale, which holds for every measurement on it."""

from __future__ import annotations

from functools import partial

from numpy.typing import ArrayLike

from obgyn.geometry.shapes import Ruler
from obgyn.messages import Message
from obgyn.scans.calibration import Calibration
from obgyn_slicer.scene import picture
from obgyn_slicer.session import Session


def set_scale(session: Session, x_mm: float, y_mm: float | None) -> None:
    """Take a typed size of a pixel."""
    take(session, session.case.calibration.typed(x_mm, y_mm))


def confirm_scale(session: Session) -> None:
    """Take the scale that the file offers."""
    take(session, session.case.calibration.confirmed())


def calibrate(session: Session, length_mm: float, ends: ArrayLike | None = None) -> None:
    """Take the scale from two points of known distance. Without `ends`, the user clicks them."""
    if ends is None:
        # A scale that can't be replaced is refused before the clicks, not after.
        session.case.calibration.typed(1.0)
        prompt = Message(
            "Click two marks of the depth ruler that are {length:g} mm apart.", length=length_mm
        )
        session.ask_for_clicks(2, prompt, partial(calibrate, session, length_mm))
        return
    take(session, session.case.calibration.from_ruler(Ruler.of(ends), length_mm))


def take(session: Session, calibration: Calibration) -> None:
    """Give every case on the open scan this calibration."""
    case = session.settled()
    session.change_picture(case.with_inputs(calibration), picture.with_scale_of)
