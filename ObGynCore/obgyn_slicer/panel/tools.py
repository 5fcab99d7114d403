"""The tools that correct the selected outline."""

from __future__ import annotations

from functools import partial

import slicer
from slicer.i18n import tr as _

from obgyn.geometry.reshaping import Freeform
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import group, quietly, tool_row
from obgyn_slicer.scene.selection import Tool
from obgyn_slicer.tools.outlining import can_mark


def _titles_and_tips() -> dict[Tool, tuple[str, str]]:
    return {
        Tool.PULL: (_("Pull"), _("Drag the outline, and the part around follows")),
        Tool.POINT: (_("Point"), _("Drag one point alone")),
        Tool.REDRAW: (
            _("Redraw"),
            _("Draw along the true edge, from the outline back to it, or all the way round"),
        ),
        Tool.INCLUDE: (_("Include"), _("Click in the middle of what the outline has missed")),
        Tool.EXCLUDE: (_("Exclude"), _("Click in the middle of what doesn't belong inside")),
    }


class ToolsSection(Section[MeasurementLogic]):
    """One row, while an outline is selected or the Segment Editor has the outlines."""

    def build(self) -> None:
        """Add the tools, and the two ways to end a round trip that didn't end by itself."""
        self.buttons = {}
        for tool, (title, tip) in _titles_and_tips().items():
            self.buttons[tool] = self.tool(f"{tool}Tool", title, partial(self._choose, tool), tip)
            self.buttons[tool].checkable = True
        paint = self.tool(
            "paint",
            _("Paint…"),
            self._paint,
            _("Correct in the Segment Editor. The outlines follow when you come back"),
        )
        take = self.tool(
            "takePainting", _("Take over the painting"), self.logic.from_segment_editor
        )
        discard = self.tool("discardPainting", _("Discard it"), self.logic.painting.discard)
        tools = tool_row(*self.buttons.values(), paint)
        tools.setSpacing(0)
        self.tools = group(tools)
        self.painting = group(tool_row(take, discard))
        self.layout.addWidget(self.tools)
        self.layout.addWidget(self.painting)

    def _choose(self, tool: Tool) -> None:
        try:
            self.logic.set_tool(tool)
        finally:
            self.refresh()  # The click has toggled the button, whatever came of it.

    def _paint(self) -> None:
        self.logic.to_segment_editor()
        slicer.util.selectModule("SegmentEditor")

    def refresh(self) -> None:
        """Show the tools that apply, with the chosen one pressed."""
        overlay = self.session.overlay
        is_painting = self.logic.painting.is_under_way
        has_tools = False
        if overlay.selection and overlay.selected_layer and not is_painting:
            is_locked = overlay.selection.name in overlay.selected_layer.markups.locked
            has_tools = isinstance(overlay.selected_shape, Freeform) and not is_locked
        self.widget.visible = has_tools or is_painting
        self.tools.visible = has_tools
        self.painting.visible = is_painting
        if not has_tools:
            return
        has_assist = can_mark(self.session)
        for tool, button in self.buttons.items():
            button.visible = has_assist or not tool.marks
            quietly(button, checked=tool is overlay.tool)
