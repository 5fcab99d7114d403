"""Texts beside the shapes, in every view of a frame."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import vtk

from obgyn.geometry.label_layout import Label, lay_out
from obgyn.geometry.lines import evenly, line_of
from obgyn.geometry.shapes import XY, Floats, Shape
from obgyn.tasks.part import Colour
from obgyn_slicer.scene import application
from obgyn_slicer.scene.markup_nodes import Canvas, NodePool, place, reveal, show_points
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.scene.screen import Screen

_TEXT_SCALE = 2.6
_BACKGROUND_OPACITY = 0.55
"""Both were chosen by eye."""
_LEADER_GREY = (125, 125, 125)
"""Duller than any shape, so that a leader line isn't taken for a ruler."""
_POINTS_PER_SCALE = 5
"""Slicer's type size is its font's, times the text's scale, the view's scale, and this."""
_VTK_DPI = 72
_ANCHORS_OF_A_CURVE = 12


class Caption(NamedTuple):
    """What is written beside a shape."""

    name: str
    text: str
    shape: Shape
    colour: Colour


class Labels:
    """Slicer writes a text only at a markup's point, so each colour has a markup of unseen ones."""

    def __init__(self) -> None:
        self.pool = NodePool()
        self._shown: object = None
        self._centres: dict[tuple[str, str], Floats] = {}
        """Where each view last had each caption."""
        self._leaders: dict[str, object] = {}
        self._used: set[str] = set()

    def show(self, captions: Sequence[Caption], shapes: Collection[Shape], canvas: Canvas) -> None:
        """Write the captions clear of the shapes. Where there is no room, the last ones go."""
        screens = {}
        for view in canvas.views:
            screen = Screen.of(canvas, view)
            if screen:
                screens[view.GetID()] = screen.shrunk(_density_of(view))
        wanted = captions, list(shapes), _placement(canvas, screens)
        if wanted == self._shown and not self.pool.has_lost_any:
            return
        self._shown = wanted
        self._used = set()
        for view_id, screen in screens.items():
            self._show_in(screen, captions, shapes, replace(canvas, view_ids=[view_id]))
        for name in self.pool.nodes.keys() - self._used:
            self.pool.hide(name)

    def clear(self) -> None:
        """Remove every text."""
        self.hide()
        self.pool.clear()

    def hide(self) -> None:
        """Show no text, but keep the nodes, which are slow to remove and to make."""
        self._shown = None
        self._centres.clear()
        self._leaders.clear()
        self.pool.hide_all()

    def _show_in(
        self, screen: Screen, captions: Sequence[Caption], shapes: Collection[Shape], canvas: Canvas
    ) -> None:
        (view,) = canvas.views
        labels = []
        for caption in captions:
            display = self._text_node(view, caption.colour).GetDisplayNode()
            size = _size_of(caption.text, display, view)
            anchors = screen.from_frame(_anchors(caption.shape))
            labels.append(Label(size, anchors, self._centres.get((view.GetID(), caption.name))))
        in_view = [shape.of(screen.from_frame(shape.array)) for shape in shapes]

        by_colour: dict[Colour, list[tuple[str, Floats]]] = {}
        for caption, placed in zip(captions, lay_out(labels, in_view, screen.size), strict=True):
            if placed is None:
                continue
            self._centres[view.GetID(), caption.name] = placed.centre
            texts = by_colour.setdefault(caption.colour, [])
            texts.append((caption.text, screen.to_frame(placed.centre)))
            if placed.needs_leader:
                self._draw_leader(caption, screen.to_frame(placed.leader), canvas)
        for colour, texts in by_colour.items():
            _write(self._text_node(view, colour), texts, canvas)
            self._used.add(_text_name(view, colour))

    def _text_node(self, view: Node, colour: Colour) -> Node:
        name = _text_name(view, colour)
        if not self.pool.has(name):
            _style(self.pool.add(name, "Fiducial", "labels", colour).GetDisplayNode())
        return self.pool.nodes[name]

    def _draw_leader(self, caption: Caption, ends: Floats, canvas: Canvas) -> None:
        name = f"{canvas.view_ids} leader of {caption.name}"
        if not self.pool.has(name):
            self.pool.add(name, "Line", "leader", _LEADER_GREY)
            self._leaders.pop(name, None)
        node = self.pool.nodes[name]
        wanted = ends.tolist(), canvas.pixel_to_ras.tolist(), canvas.transform_id
        if self._leaders.get(name) != wanted:
            self._leaders[name] = wanted
            was_modifying = node.StartModify()
            place(node, ends, canvas)
            show_points(node, False)
            node.EndModify(was_modifying)
        reveal(node, canvas)
        self._used.add(name)


def _text_name(view: Node, colour: Colour) -> str:
    return f"{view.GetID()} {colour}"


def _density_of(view: Node) -> float:
    """On a screen of high resolution, text takes so many times as many pixels."""
    interactor = application.interactor_of(view)
    if interactor is None:
        return 1.0
    return float(interactor.GetRenderWindow().GetDPI() / _VTK_DPI)


def _placement(canvas: Canvas, screens: dict[str, Screen]) -> list[object]:
    """Changes whenever the labels would have to move."""
    state: list[object] = [canvas.pixel_to_ras.tolist(), canvas.transform_id]
    for view_id, screen in screens.items():
        state += [view_id, screen.steps.tolist(), screen.origin, screen.size]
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
    return _measured(text, size_pt, bool(font.GetBold()))


@lru_cache(maxsize=256)
def _measured(text: str, size_pt: int, is_bold: bool) -> XY:
    font = vtk.vtkTextProperty()
    font.SetFontSize(size_pt)
    font.SetBold(is_bold)
    box = [0, 0, 0, 0]
    vtk.vtkFreeTypeTools.GetInstance().GetBoundingBox(font, text, _VTK_DPI, box)
    left, right, bottom, top = box
    return right - left + 1, top - bottom + 1


def _anchors(shape: Shape) -> Floats:
    """A label stands at a point, at either end of a line, or anywhere around a curve."""
    if shape.closed:
        return evenly(line_of(shape), _ANCHORS_OF_A_CURVE + 1)[1:]
    if len(shape.points) == 1:
        return shape.array
    return shape.array[[-1, 0]]
