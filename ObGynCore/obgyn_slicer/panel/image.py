"""The image and its scale."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from slicer.i18n import tr as _

from obgyn.messages import Message
from obgyn.scans.calibration import SPACING_RANGE_MM, format_scale
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.section import Section, show_node
from obgyn_slicer.panel.widgets import ALERT_STYLE, Widget, folded, label, number_box, quietly, row
from obgyn_slicer.translation import translated

_PIXEL_DECIMALS = 5
_USUAL_RULER_MM = 50
_LONGEST_RULER_MM = 500
"""Deeper than any probe reaches."""


class ImageSection(Section[MeasurementLogic]):
    """Selects or opens an image, and shows and sets its scale."""

    def build(self) -> None:
        """Add the selector, the buttons that open, and the scale."""
        self.selector = self.volume_selector("image", self.logic.select)
        self.selector.toolTip = _("A still, a stack of frames, or a sequence")
        open_file = self.button(
            "open", _("Open…"), self._open_file, _("A scan, a video or an exported case")
        )
        open_folder = self.button(
            "openFolder",
            _("Open a folder…"),
            self._open_folder,
            _("The frames of one clip, or an MR study"),
        )
        open_sample = partial(self.logic.open_sample, wait=False)
        sample = self.button("sample", _("Sample"), open_sample, _("A simulated scan"))
        self.scale = label(name="scale")
        self.confirm = self.button("confirmScale", "", self.logic.confirm_scale)
        self.calibration = self._calibration()
        self.layout.addLayout(row(label(_("Image")), self.selector, stretch=1))
        self.layout.addLayout(row(open_file, open_folder, sample))
        self.layout.addWidget(self.scale)
        self.layout.addWidget(self.confirm)
        self.layout.addWidget(self.calibration)

    def _calibration(self) -> Widget:
        largest_mm = SPACING_RANGE_MM[1]
        self.across = number_box("scaleX", largest_mm, _PIXEL_DECIMALS, _(" mm"))
        self.down = number_box("scaleY", largest_mm, _PIXEL_DECIMALS, _(" mm"), _("same down"))
        self.ruler = number_box("rulerLength", _LONGEST_RULER_MM, 1, _(" mm"))
        self.ruler.value = _USUAL_RULER_MM
        typed = self.button("setScale", _("Set"), self._set_scale)
        clicked = self.button("calibrate", _("Click two ruler marks"), self._calibrate)
        box, layout = folded(_("Set the scale"))
        layout.addLayout(row(label(_("Pixel")), self.across, self.down, typed, stretch=1))
        layout.addLayout(row(self.ruler, clicked))
        return box

    def _set_scale(self) -> None:
        self.logic.set_scale(self.across.value, self.down.value or None)

    def _calibrate(self) -> None:
        self.logic.calibrate(self.ruler.value)

    def _open_file(self) -> None:
        self._open(self.desktop.choose_file(_("Open a scan")))

    def _open_folder(self) -> None:
        start = self.desktop.setting("ScanFolder")
        self._open(self.desktop.choose_folder(_("Open a folder"), start))

    def _open(self, path: str) -> None:
        if path:
            self.desktop.remember("ScanFolder", str(Path(path).parent))
            self.logic.open(path, wait=False)

    def refresh(self) -> None:
        """Show the selected image, and where its scale comes from."""
        show_node(self.selector, self.session.volume)
        case = self.session.workspace.case
        self.calibration.enabled = case is not None
        if case is None:
            quietly(self.scale, text=_("No image is selected."), styleSheet="")
            self.confirm.visible = False
            return
        has_scale = bool(case.calibration.regions)
        style = "" if has_scale else ALERT_STYLE
        quietly(self.scale, text=translated(case.calibration.describe()), styleSheet=style)
        offered = None if has_scale else case.calibration.offered
        self.confirm.visible = offered is not None
        if offered:
            checked = Message("I have checked that {scale} is right", scale=format_scale(offered))
            self.confirm.text = translated(checked)
