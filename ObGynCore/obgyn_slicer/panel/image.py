"""The image and its scale."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from obgyn.scans.calibration import SPACING_RANGE_MM, format_scale
from obgyn_slicer import desktop
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.widgets import ALERT_STYLE, Section, folded, label, number_box, quietly, row
from obgyn_slicer.translation import translated


def volume_selector(
    name: str, chosen: Callable[[Any], None], signal: str = "currentNodeChanged"
) -> Any:
    selector = slicer.qMRMLNodeComboBox()
    selector.objectName = name
    selector.nodeTypes = ["vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode"]
    selector.showChildNodeTypes = selector.addEnabled = selector.removeEnabled = False
    selector.noneEnabled = True
    selector.setMRMLScene(slicer.mrmlScene)
    selector.connect(f"{signal}(vtkMRMLNode*)", chosen)
    return selector


def show_node(selector: Any, node: Any) -> None:
    if selector.currentNode() is not node:
        blocked = selector.blockSignals(True)
        selector.setCurrentNode(node)
        selector.blockSignals(blocked)


class ImageSection(Section[MeasurementLogic]):
    def build(self) -> None:
        self.selector = selector = volume_selector(
            "image", lambda node: self.attempt(lambda: self.logic.select(node))
        )
        selector.toolTip = _("A still, a stack of frames, or a sequence")
        self.layout.addLayout(row(label(_("Image")), selector, stretch=1))
        self.layout.addLayout(
            row(
                self.button(
                    "open", _("Open…"), self._open_file, _("A scan, a video or an exported case")
                ),
                self.button(
                    "openFolder",
                    _("Open a folder…"),
                    self._open_folder,
                    _("The frames of one clip, or an MR study"),
                ),
                self.button(
                    "sample",
                    _("Sample"),
                    lambda: self.logic.open_sample(False),
                    _("A simulated scan"),
                ),
            )
        )
        self.scale = label()
        self.scale.objectName = "scale"
        self.confirm = self.button("confirmScale", "", self.logic.confirm_scale)
        self.calibration, inner = folded(_("Set the scale"))
        across = number_box("scaleX", SPACING_RANGE_MM[1], 5, _(" mm"))
        down = number_box("scaleY", SPACING_RANGE_MM[1], 5, _(" mm"), _("same down"))
        known = number_box("rulerLength", 500, 1, _(" mm"))
        known.value = 50
        typed = self.button(
            "setScale", _("Set"), lambda: self.logic.set_scale(across.value, down.value or None)
        )
        clicked = self.button(
            "calibrate", _("Click two ruler marks"), lambda: self.logic.calibrate(known.value)
        )
        inner.addLayout(row(label(_("Pixel")), across, down, typed, stretch=1))
        inner.addLayout(row(known, clicked))
        for widget in (self.scale, self.confirm, self.calibration):
            self.layout.addWidget(widget)

    def _open_file(self) -> None:
        self._open(desktop.choose_file(_("Open a scan")))

    def _open_folder(self) -> None:
        self._open(desktop.choose_folder(_("Open a folder"), desktop.setting("ScanFolder")))

    def _open(self, path: str) -> None:
        if path:
            desktop.remember("ScanFolder", str(Path(path).parent))
            self.logic.open(path, wait=False)

    def refresh(self) -> None:
        volume = self.logic.volume
        show_node(self.selector, volume)
        calibration = self.logic.case.calibration if volume else None
        offered = calibration.offered if calibration and not calibration.regions else None
        quietly(
            self.scale,
            text=translated(calibration.describe()) if calibration else _("No image is selected."),
            styleSheet=ALERT_STYLE if calibration and not calibration.regions else "",
        )
        self.calibration.enabled, self.confirm.visible = (
            calibration is not None,
            offered is not None,
        )
        if offered:
            self.confirm.text = _("I have checked that {scale} is right").format(
                scale=format_scale(offered)
            )
