"""A task's chart as a Slicer plot, from one reused set of nodes."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer

from obgyn.tasks.task import Chart
from obgyn_slicer.translation import translated

_COLOURS = (
    (0.0, 0.45, 0.7),
    (0.9, 0.6, 0.0),
    (0.0, 0.6, 0.5),
    (0.8, 0.4, 0.7),
    (0.8, 0.35, 0.0),
    (0.35, 0.7, 0.9),
)


class Plot:
    def __init__(self) -> None:
        self.chart_node: Any = None
        self._series: list[tuple[Any, Any]] = []

    def update(self, chart: Chart) -> None:
        if self.chart_node is None or not self.chart_node.GetScene():
            self.clear()
            self.chart_node = _add("vtkMRMLPlotChartNode")
        node = self.chart_node
        node.SetTitle(translated(chart.title))
        node.SetXAxisTitle(translated(chart.x_label))
        node.SetYAxisTitle(translated(chart.y_label))
        node.RemoveAllPlotSeriesNodeIDs()
        for index, (name, values) in enumerate(chart.curves.items()):
            if index == len(self._series):
                self._series.append((_add("vtkMRMLTableNode"), _add("vtkMRMLPlotSeriesNode")))
            table, series = self._series[index]
            known = np.isfinite(values)
            slicer.util.updateTableFromArray(
                table, np.column_stack([chart.x[known], values[known]]), ["x", "y"]
            )
            series.SetName(translated(name))
            series.SetAndObserveTableNodeID(table.GetID())
            series.SetXColumnName("x")
            series.SetYColumnName("y")
            series.SetPlotType(series.PlotTypeScatter)
            series.SetMarkerStyle(
                series.MarkerStyleCircle if known.sum() < 3 else series.MarkerStyleNone
            )
            series.SetColor(*_COLOURS[index % len(_COLOURS)])
            node.AddAndObservePlotSeriesNodeID(series.GetID())

    def show(self) -> None:
        slicer.modules.plots.logic().ShowChartInLayout(self.chart_node)

    def clear(self) -> None:
        for node in [self.chart_node, *(node for pair in self._series for node in pair)]:
            if node is not None and node.GetScene():
                slicer.mrmlScene.RemoveNode(node)
        self.chart_node, self._series = None, []


def _add(kind: str) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass(kind)
    node.SetSaveWithScene(False)
    return node
