"""The NT panel's own controls."""

from __future__ import annotations

from functools import partial

from slicer.i18n import tr as _

from NuchalTranslucencyLib import calipers
from NuchalTranslucencyLib.logic import NuchalTranslucencyLogic
from obgyn.tasks.nuchal.parts import NuchalOptions
from obgyn_slicer.panel.examination import ExaminationSection
from obgyn_slicer.panel.layout import Panel
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import folded, label, number_box, quietly, row, show_choice

_LONGEST_CRL_MM = 200
"""Well past the chart, which says so itself."""


class NuchalSection(Section[NuchalTranslucencyLogic]):
    """The CRL, help with the calipers, and the method."""

    def build(self) -> None:
        """Add the controls."""
        logic = self.logic
        self.crl = number_box("crl", _LONGEST_CRL_MM, 1, _(" mm"), _("not given"))
        self.crl.connect("valueChanged(double)", partial(self.attempt, self._set_crl))
        pick = self.overwriting_button("pick", _("Click the band"), logic.pick)
        self.slide = self.check_box(
            "slide", _("Calipers slide along the borders"), logic.set_sliding
        )
        zoom = self.button("zoom", _("Zoom to calipers"), logic.zoom_to_calipers)
        zoom_out = self.button("zoomOut", _("Whole image"), logic.zoom_out)
        plot = self.button("plot", _("Plot"), logic.show_chart)
        methods = {
            "default": _("Network with sub-pixel edges"),
            "paper": _("The paper's fuzzy level set and MRF"),
        }
        self.method = self.choice("method", methods, logic.set_method)
        box, inner = folded(_("Method"))
        inner.addWidget(self.method)
        self.layout.addLayout(row(label(_("CRL")), self.crl, pick))
        self.layout.addWidget(self.slide)
        self.layout.addLayout(row(zoom, zoom_out, plot))
        self.layout.addWidget(box)

    def _set_crl(self, crl_mm: float) -> None:
        self.logic.set_crl(crl_mm or None)

    def refresh(self) -> None:
        """Show the CRL that the centile rests on, typed or measured."""
        super().refresh()
        if self.session.workspace.dragging:
            return
        options = NuchalOptions()
        if self.session.volume:
            options = NuchalOptions.of(self.session.summary().case.options)
        quietly(self.crl, value=options.crl_mm or 0.0)
        show_choice(self.method, options.method)
        quietly(self.slide, checked=calipers.is_sliding(self.session))


class NuchalTranslucencyPanel(Panel):
    """The shared panel, with the NT's controls and the examination."""

    after_measure = (NuchalSection,)
    after_review = (ExaminationSection,)
