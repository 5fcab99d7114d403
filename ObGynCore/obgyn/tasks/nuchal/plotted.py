"""Each fetus's NT, plotted against its CRL among the centiles."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

import numpy as np

from obgyn.errors import ObGynError
from obgyn.geometry.shapes import Floats
from obgyn.messages import Message
from obgyn.results.chart import Chart, fetus_name, outer_curves
from obgyn.results.units import Unit
from obgyn.tasks.context import Context
from obgyn.tasks.nuchal import chart
from obgyn.tasks.nuchal.measures import NT
from obgyn.tasks.nuchal.ranking import crl_for

_CENTILES = {Message("5th centile"): 5, Message("50th centile"): 50, Message("95th centile"): 95}
"""An NT's finding goes by the 95th, so these stand in place of a growth chart's five."""
_CRLS_MM = np.linspace(chart.CRLS.low, chart.CRLS.high, 14)


def against_crl(contexts: Mapping[str, Context]) -> Chart:
    """The chart of all fetuses. Raises `ObGynError` if none has an NT and a CRL that it covers."""
    points: dict[str, Floats] = {}
    for fetus, context in contexts.items():
        nt = context.sizes.get(NT)
        crl = crl_for(nt.given, context) if nt else None
        if nt and crl and crl.mm is not None and chart.CRLS.low <= crl.mm <= chart.CRLS.high:
            points[fetus_name(fetus)] = np.array([[crl.mm, nt.mm]])
    if not points:
        raise ObGynError("The NT chart needs an NT in millimetres, and a CRL of 45 to 84 mm.")
    title = Message("{name}, {chart}", name=NT.title, chart=chart.EQUATION.name)
    x_label = Message("CRL (mm)")
    return Chart(title, x_label, Unit.MM, _CRLS_MM, _curves(), outer_curves(_CENTILES), points)


@cache
def _curves() -> dict[str, Floats]:
    curves: dict[str, Floats] = {}
    for name, centile in _CENTILES.items():
        curves[name] = np.array([chart.thickness_at(centile, crl_mm) for crl_mm in _CRLS_MM])
    return curves
