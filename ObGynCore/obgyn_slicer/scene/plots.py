"""A chart as a Slicer plot, from one reused set of nodes."""

from __future__ import annotations

import numpy as np
import slicer

from obgyn.results.chart import Chart, Trace
from obgyn_slicer.scene.nodes import Node, is_in_scene
from obgyn_slicer.translation import translated


class _Curve:
    """A plot series and the table that holds its points."""

    def __init__(self) -> None:
        self.table = _add_unsaved("vtkMRMLTableNode")
        self.series = _add_unsaved("vtkMRMLPlotSeriesNode")

    def update(self, trace: Trace) -> None:
        known = trace.points[np.isfinite(trace.points[:, 1])]
        slicer.util.updateTableFromArray(self.table, known, ["x", "y"])
        series = self.series
        series.SetName(translated(trace.name))
        series.SetAndObserveTableNodeID(self.table.GetID())
        series.SetXColumnName("x")
        series.SetYColumnName("y")
        series.SetPlotType(series.PlotTypeScatter)
        if trace.has_markers:
            series.SetMarkerStyle(series.MarkerStyleCircle)
            series.SetLineStyle(series.LineStyleNone)
        else:
            series.SetMarkerStyle(series.MarkerStyleNone)
            series.SetLineStyle(series.LineStyleDash if trace.is_dashed else series.LineStyleSolid)
        series.SetColor(*(level / 255 for level in trace.colour))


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
        for index, trace in enumerate(chart.traces()):
            if index == len(self._curves):
                self._curves.append(_Curve())
            curve = self._curves[index]
            curve.update(trace)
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
