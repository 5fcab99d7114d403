"""A chart as a Slicer plot, from one reused set of nodes."""

from __future__ import annotations

import numpy as np
import slicer

from obgyn.geometry.shapes import Floats
from obgyn.results.chart import Chart
from obgyn_slicer.scene.nodes import Node, is_in_scene
from obgyn_slicer.translation import translated

_COLOURS = (
    (0.0, 0.45, 0.7),
    (0.9, 0.6, 0.0),
    (0.0, 0.6, 0.5),
    (0.8, 0.4, 0.7),
    (0.8, 0.35, 0.0),
    (0.35, 0.7, 0.9),
)
_FEWEST_FOR_A_LINE = 3
"""A curve of fewer points is a single measurement or two, and gets markers."""


class _Curve:
    """A plot series and the table that holds its points."""

    def __init__(self) -> None:
        self.table = _add_unsaved("vtkMRMLTableNode")
        self.series = _add_unsaved("vtkMRMLPlotSeriesNode")

    def update(self, name: str, x: Floats, y: Floats, colour: tuple[float, ...]) -> None:
        known = np.isfinite(y)
        points = np.column_stack([x[known], y[known]])
        slicer.util.updateTableFromArray(self.table, points, ["x", "y"])
        series = self.series
        series.SetName(translated(name))
        series.SetAndObserveTableNodeID(self.table.GetID())
        series.SetXColumnName("x")
        series.SetYColumnName("y")
        series.SetPlotType(series.PlotTypeScatter)
        if len(points) < _FEWEST_FOR_A_LINE:
            series.SetMarkerStyle(series.MarkerStyleCircle)
        else:
            series.SetMarkerStyle(series.MarkerStyleNone)
        series.SetColor(*colour)


class Plot:
    """One chart's nodes, which are never saved. `chart_node` is None while there is no chart."""

    def __init__(self) -> None:
        self.chart_node: Node = None
        self._curves: list[_Curve] = []

    def update(self, chart: Chart) -> None:
        """Make the nodes hold this chart."""
        if not is_in_scene(self.chart_node):
            self.clear()
            self.chart_node = _add_unsaved("vtkMRMLPlotChartNode")
        node = self.chart_node
        node.SetTitle(translated(chart.title))
        node.SetXAxisTitle(translated(chart.x_label))
        node.SetYAxisTitle(translated(chart.y_label))
        node.RemoveAllPlotSeriesNodeIDs()
        for index, (name, values) in enumerate(chart.curves.items()):
            if index == len(self._curves):
                self._curves.append(_Curve())
            curve = self._curves[index]
            curve.update(name, chart.x, values, _COLOURS[index % len(_COLOURS)])
            node.AddAndObservePlotSeriesNodeID(curve.series.GetID())

    def show(self) -> None:
        """Bring the chart into the layout."""
        slicer.modules.plots.logic().ShowChartInLayout(self.chart_node)

    def clear(self) -> None:
        """Remove the nodes."""
        nodes = [self.chart_node]
        for curve in self._curves:
            nodes += [curve.table, curve.series]
        for node in filter(is_in_scene, nodes):
            slicer.mrmlScene.RemoveNode(node)
        self.chart_node = None
        self._curves = []


def _add_unsaved(class_name: str) -> Node:
    node = slicer.mrmlScene.AddNewNodeByClass(class_name)
    node.SetSaveWithScene(False)
    return node
