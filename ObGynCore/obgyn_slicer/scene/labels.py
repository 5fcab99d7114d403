"""Texts beside the shapes, in every view of a frame."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import vtk

from obgyn.geometry.label_layout import Drawn, Label, lay_out
from obgyn.geometry.lines import evenly, line_of, stations_of
from obgyn.geometry.reshaping import Freeform
from obgyn.geometry.shapes import XY, Floats, Polyline, Shape
from obgyn.tasks.part import Colour
from obgyn_slicer.scene.markup_nodes import Canvas, NodePool, place, reveal
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.scene.screen import Screen

_TEXT_SCALE = 2.6
_BACKGROUND_OPACITY = 0.55
"""Both were chosen by eye."""
_POINTS_PER_SCALE = 5
"""Slicer's type size is its font's, times the text's scale, the view's scale, and this."""
_VTK_DPI = 72
_ANCHORS_OF_A_CURVE = 12
_LINE_STEP_PX = 12
"""Less than a label's height, so that no line passes through one unnoticed."""
_MOST_POINTS_OF_A_LINE = 150
"""Keeps the layout quick when the view is magnified."""


class Caption(NamedTuple):
    """What is written beside a shape."""

    text: str
    shape: Shape
    colour: Colour


class Labels:
    """Slicer writes a text only at a markup's point, so each colour has a markup of unseen ones."""

    def __init__(self) -> None:
        self.pool = NodePool()
        self._shown: object = None

    def show(self, captions: Sequence[Caption], shapes: Collection[Shape], canvas: Canvas) -> None:
        """Write the captions clear of the shapes. Where there is no room, the last ones go."""
        screens = {}
        for view in canvas.views:
            screen = Screen.of(canvas, view)
            if screen:
                screens[view] = screen
        wanted = captions, list(shapes), _placement(canvas, screens)
        if wanted == self._shown and not self.pool.has_lost_any:
            return
        self._shown = wanted
        unused = set(self.pool.nodes)
        for view, screen in screens.items():
            unused -= self._show_in(view, screen, captions, shapes, canvas)
        for name in unused:
            self.pool.hide(name)

    def clear(self) -> None:
        """Remove every text."""
        self._shown = None
        self.pool.clear()

    def _show_in(
        self,
        view: Node,
        screen: Screen,
        captions: Sequence[Caption],
        shapes: Collection[Shape],
        canvas: Canvas,
    ) -> set[str]:
        """Returns the names of the nodes that it used."""
        labels = []
        for caption in captions:
            display = self._node(view, caption.colour).GetDisplayNode()
            size = _size_of(caption.text, display, view)
            labels.append(Label(size, screen.from_frame(_anchors(caption.shape))))
        centres = lay_out(labels, _drawn(shapes, screen), screen.size)

        by_colour: dict[Colour, list[tuple[str, Floats]]] = {}
        for caption, centre in zip(captions, centres, strict=True):
            if centre:
                placed = caption.text, screen.to_frame(centre)
                by_colour.setdefault(caption.colour, []).append(placed)
        own_view = Canvas(canvas.frame, canvas.pixel_to_ras, canvas.transform_id, [view.GetID()])
        for colour, texts in by_colour.items():
            _write(self._node(view, colour), texts, own_view)
        return {_node_name(view, colour) for colour in by_colour}

    def _node(self, view: Node, colour: Colour) -> Node:
        name = _node_name(view, colour)
        if not self.pool.has(name):
            _style(self.pool.add(name, "Fiducial", "labels", colour).GetDisplayNode())
        return self.pool.nodes[name]


def _node_name(view: Node, colour: Colour) -> str:
    return f"{view.GetID()} {colour}"


def _placement(canvas: Canvas, screens: dict[Node, Screen]) -> list[object]:
    """Changes whenever the labels would have to move."""
    state: list[object] = [canvas.pixel_to_ras.tolist(), canvas.transform_id]
    for view, screen in screens.items():
        state += [view.GetID(), screen.steps.tolist(), screen.origin, screen.size]
    return state


def _style(display: Node) -> None:
    was_modifying = display.StartModify()
    display.SetGlyphScale(0)
    display.SetPointLabelsVisibility(True)
    display.SetTextScale(_TEXT_SCALE)
    font = display.GetTextProperty()
    font.SetJustificationToCentered()
    font.SetVerticalJustificationToCentered()
    font.SetShadow(False)
    font.SetBackgroundColor(0, 0, 0)
    font.SetBackgroundOpacity(_BACKGROUND_OPACITY)
    display.EndModify(was_modifying)


def _write(node: Node, texts: Sequence[tuple[str, Floats]], canvas: Canvas) -> None:
    was_modifying = node.StartModify()
    place(node, np.array([pixel for _, pixel in texts]), canvas)
    for index, (text, _) in enumerate(texts):
        node.SetNthControlPointLabel(index, text)
    node.EndModify(was_modifying)
    reveal(node, canvas)


def _size_of(text: str, display: Node, view: Node) -> XY:
    """How large Slicer will write a text, in the view's pixels."""
    font = display.GetTextProperty()
    scale = display.GetTextScale() * view.GetScreenScaleFactor() * _POINTS_PER_SCALE
    size_pt = int(font.GetFontSize() * scale)
    return _measured(text, size_pt, bool(font.GetBold()), _VTK_DPI)


@lru_cache(maxsize=256)
def _measured(text: str, size_pt: int, is_bold: bool, dpi: int) -> XY:
    font = vtk.vtkTextProperty()
    font.SetFontSize(size_pt)
    font.SetBold(is_bold)
    box = [0, 0, 0, 0]
    vtk.vtkFreeTypeTools.GetInstance().GetBoundingBox(font, text, dpi, box)
    left, right, bottom, top = box
    return right - left + 1, top - bottom + 1


def _anchors(shape: Shape) -> Floats:
    """A label stands at a point, at either end of a line, or anywhere around a curve."""
    if shape.closed:
        return evenly(line_of(shape), _ANCHORS_OF_A_CURVE + 1)[1:]
    return shape.array[[-1, 0]]


def _drawn(shapes: Collection[Shape], screen: Screen) -> Drawn:
    lines = [np.empty((0, 2))]
    handles = [np.empty((0, 2))]
    for shape in shapes:
        line = screen.from_frame(line_of(shape))
        count = min(int(stations_of(line)[-1] / _LINE_STEP_PX) + 1, _MOST_POINTS_OF_A_LINE)
        lines.append(evenly(line, count))
        if not isinstance(shape, Freeform | Polyline):
            handles.append(screen.from_frame(shape.handles()))
    return Drawn(np.vstack(lines), np.vstack(handles))
