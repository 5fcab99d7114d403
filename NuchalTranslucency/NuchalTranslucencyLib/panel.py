"""The NT panel's own controls."""

from __future__ import annotations

from slicer.i18n import tr as _

from NuchalTranslucencyLib.logic import NuchalTranslucencyLogic
from obgyn_slicer.panel.examination import ExaminationSection
from obgyn_slicer.panel.whole import Panel
from obgyn_slicer.panel.widgets import (
    Section,
    asking_before_overwrite,
    folded,
    label,
    number_box,
    quietly,
    row,
)


class NuchalSection(Section[NuchalTranslucencyLogic]):
    def build(self) -> None:
        logic = self.logic
        self.crl = number_box("crl", 200, 1, _(" mm"), _("not given"))
        self.crl.connect(
            "valueChanged(double)", lambda mm: self.attempt(lambda: logic.set_crl(mm or None))
        )
        self.slide = self.check_box(
            "slide", _("Calipers slide along the borders"), logic.set_sliding
        )
        pick = self.button("pick", _("Click the band"), lambda: asking_before_overwrite(logic.pick))
        zoom = self.button("zoom", _("Zoom to calipers"), logic.zoom_to_calipers)
        options, inner = folded(_("Method"))
        methods = (
            (_("Network with sub-pixel edges"), "default"),
            (_("The paper's fuzzy level set and MRF"), "paper"),
        )
        self.method = self.choice("method", methods, logic.set_method)
        inner.addWidget(self.method)
        self.layout.addLayout(row(label(_("CRL")), self.crl, pick))
        self.layout.addWidget(self.slide)
        self.layout.addLayout(
            row(
                zoom,
                self.button("zoomOut", _("Whole image"), logic.zoom_out),
                self.button("plot", _("Plot"), logic.show_chart),
            )
        )
        self.layout.addWidget(options)

    def refresh(self) -> None:
        super().refresh()
        details = self.logic.case.details if self.logic.volume else {}
        quietly(self.crl, value=details.get("crl_mm", 0.0))
        quietly(self.method, currentIndex=self.method.findData(details.get("method", "default")))
        quietly(self.slide, checked=self.logic.sliding)


class NuchalTranslucencyPanel(Panel):
    logic: NuchalTranslucencyLogic
    own_sections, after_review = (NuchalSection,), (ExaminationSection,)

    def enter(self) -> None:
        super().enter()
        self.logic.take_crl()
