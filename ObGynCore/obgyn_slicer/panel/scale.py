"""The image's scale: where it comes from, and giving one."""

from __future__ import annotations

from slicer.i18n import tr as _

from obgyn.messages import Message
from obgyn.scans.calibration import SPACING_RANGE_MM, Calibration, format_scale
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel import style
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import Fold, caption, group, label, quietly, row, say
from obgyn_slicer.translation import translated

_PIXEL_DECIMALS = 5
_USUAL_RULER_MM = 50
_LONGEST_RULER_MM = 500
"""Deeper than any probe reaches."""


class ScaleSection(Section[MeasurementLogic]):
    """One grey line if there is a scale. If there is none, the quickest ways to one."""

    def build(self) -> None:
        """Add the line, the offers, and the folded ways to set it."""
        self.scale = label(name="scale")
        self.offer = label(name="scaleOffer")
        self.confirm = self.button("confirmScale", _("It is right"), self.logic.confirm_scale)
        self.carry = self.button("carryScale", _("It fits"), self.logic.carry_scale)
        self.offers = group(row(self.offer, self.confirm, self.carry, stretch=0))
        self.fold = Fold("scaleFold", _("Set"))
        self._fill_fold()
        self._had_scale = True
        self.session.workspace.image_closing.connect(self._forget_pixel)
        self.layout.addLayout(row(self.scale, self.fold.button, stretch=0))
        self.layout.addWidget(self.offers)
        self.layout.addWidget(self.fold.body)

    def _fill_fold(self) -> None:
        largest_mm = SPACING_RANGE_MM[1]
        millimetres = _(" mm")
        self.across = self.number_box("scaleX", largest_mm, _PIXEL_DECIMALS, millimetres)
        self.down = self.number_box(
            "scaleY", largest_mm, _PIXEL_DECIMALS, millimetres, _("same down")
        )
        self.ruler = self.number_box("rulerLength", _LONGEST_RULER_MM, 1, millimetres)
        self.ruler.show(_USUAL_RULER_MM)
        typed = self.tool("setScale", _("Set"), self._set_scale)
        clicked = self.button("calibrate", _("Click two ruler marks"), self._calibrate)
        pixel = caption(_("Or a pixel"))
        self.fold.layout.addLayout(row(self.ruler.widget, clicked, stretch=1))
        self.fold.layout.addLayout(
            row(pixel, self.across.widget, self.down.widget, typed, stretch=1)
        )

    def _forget_pixel(self) -> None:
        """It would pass for the next picture's own."""
        self.across.show(None)
        self.down.show(None)

    def _set_scale(self) -> None:
        self.logic.set_scale(self.across.value, self.down.value or None)

    def _calibrate(self) -> None:
        self.logic.calibrate(self.ruler.value)

    def refresh(self) -> None:
        """Show where the scale comes from. The ways to set one open by themselves while needed."""
        case = self.session.workspace.case
        self.widget.visible = case is not None
        if case is None:
            return
        calibration = case.calibration
        has_scale = bool(calibration.regions)
        look = style.muted() if has_scale else style.ALERT
        quietly(self.scale, text=translated(calibration.describe()), styleSheet=look)
        self._show_offer(None if has_scale else calibration)
        self.fold.button.visible = not calibration.protected
        if has_scale != self._had_scale:
            self._had_scale = has_scale
            self.fold.button.checked = not has_scale

    def _show_offer(self, unscaled: Calibration | None) -> None:
        carried = self.logic.scales.carried
        offered = unscaled.offered if unscaled and carried is None else None
        self.offers.visible = bool(carried or offered)
        self.carry.visible = carried is not None
        self.confirm.visible = offered is not None
        if carried and carried.marks:
            question = Message(
                "By the last picture's scale, the white line is {length:g} mm. Check it against "
                "this picture's ruler, as the zoom may differ.",
                length=carried.marks.length_mm,
            )
            say(self.offer, question)
        elif offered:
            said = Message("The file says {scale}. Check that.", scale=format_scale(offered))
            say(self.offer, said)
