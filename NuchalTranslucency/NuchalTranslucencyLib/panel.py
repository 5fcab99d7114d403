"""The NT panel's own controls."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from slicer.i18n import tr as _

from NuchalTranslucencyLib import calipers
from NuchalTranslucencyLib.logic import NuchalTranslucencyLogic
from obgyn.tasks.nuchal.parts import NuchalOptions
from obgyn_slicer.panel.layout import Panel
from obgyn_slicer.panel.pregnancy.rows import PREGNANCY_ROWS
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import caption, captioned, quietly, row, show_choice, tool_row

_LONGEST_CRL_MM = 200
"""Well past the chart, which says so itself."""


class CalipersSection(Section[NuchalTranslucencyLogic]):
    """The CRL that ranks the NT, and help with the calipers."""

    def build(self) -> None:
        """Add the controls."""
        logic = self.logic
        self.crl = self.number_box("crl", _LONGEST_CRL_MM, 1, _(" mm"), _("not given"))
        self.crl.widget.connect("valueChanged(double)", partial(self.attempt, self._set_crl))
        self.pick = self.overwriting_tool("pick", _("Click the band"), logic.pick)
        self.slide = self.check_box("slide", _("Slide"), logic.set_sliding)
        self.slide.toolTip = _("Dragged calipers stay on the borders")
        self.zoom = self.tool("zoom", _("Zoom to calipers"), logic.zoom_to_calipers)
        self.zoom_out = self.tool("zoomOut", _("Whole image"), logic.zoom_out)
        self.plot = self.menu_item("plot", _("Plot the thickness"), logic.show_chart)
        self.layout.addLayout(row(caption(_("CRL")), self.crl.widget, self.pick, stretch=1))
        self.layout.addLayout(tool_row(self.zoom, self.zoom_out, self.slide))

    def _set_crl(self, crl_mm: float) -> None:
        self.logic.set_crl(crl_mm or None)

    def refresh(self) -> None:
        """Show the CRL that the centile rests on, typed or measured."""
        super().refresh()
        case = self.session.workspace.case
        for control in (self.zoom, self.zoom_out, self.slide, self.plot):
            control.visible = bool(case and case.shapes)
        if case is None:
            return
        self.pick.visible = not self.session.is_blind
        self.crl.show(NuchalOptions.of(self.session.summary().case.options).crl_mm)
        quietly(self.slide, checked=calipers.is_sliding(self.session))


class MethodSection(Section[NuchalTranslucencyLogic]):
    """How the open image is measured."""

    def build(self) -> None:
        """Add the methods."""
        methods = {
            "default": _("Network with sub-pixel edges"),
            "paper": _("The paper's fuzzy level set and MRF"),
        }
        self.method = self.choice("method", methods, self.logic.set_method)
        self.layout.addWidget(captioned(_("This image's method"), self.method))

    def refresh(self) -> None:
        """Show the case's."""
        super().refresh()
        if self.session.volume:
            show_choice(self.method, NuchalOptions.of(self.session.case.options).method)


class NuchalTranslucencyPanel(Panel):
    """The shared panel, with a pregnancy and the NT's controls."""

    rows = replace(PREGNANCY_ROWS, tools=(CalipersSection,), models=(MethodSection,))
