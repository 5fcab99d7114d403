"""Outline a sac with a model that can't refuse, such as a paper's network.

The shipped model judges the anatomy for it. That model has seen no real sac, so it is asked only
whether the outline holds a fluid space that could be one.
"""

from __future__ import annotations

from dataclasses import replace

from obgyn.cases.hint import Hint
from obgyn.cases.method import Method
from obgyn.errors import Refusal
from obgyn.geometry.contours import closed_contours, enclosed_area
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import bounds
from obgyn.models.predictor import Predictor
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.sac.finder import Sac, find_sac
from obgyn.tasks.sac.fluid_edge import OUTLINE_POINTS
from obgyn.tasks.sac.spaces import depth_inside
from obgyn.vision.places import hinted_point, places
from obgyn.vision.whole import whole_map

_SMALLEST_AREA_PX2 = 16
"""An outline that is no larger is noise. Chosen by hand."""


def sac_by(
    predictor: Predictor,
    judge: Predictor,
    method: Method,
    scan: Scan,
    hint: Hint,
    progress: Progress,
) -> Sac:
    """Outline a sac with `predictor`. `judge` may refuse it, and gives the certainty."""
    if predictor.architecture.traits.looks_closer:
        sac = find_sac(predictor, method, scan, hint, progress)
    else:
        sac = _largest(predictor, method, scan, hint, progress)
    around_sac = Hint(box=bounds(sac.outline), frame=sac.frame)
    judged = find_sac(judge, method, scan, around_sac, progress, assisted=False)
    distinct_doubts = tuple(dict.fromkeys(sac.doubts + judged.doubts))
    return replace(sac, certainty=judged.certainty, doubts=distinct_doubts)


def _largest(
    predictor: Predictor, method: Method, scan: Scan, hint: Hint, progress: Progress
) -> Sac:
    """The largest outline on any frame, of those that hold the hinted point if there is one."""
    point = hinted_point(scan, hint)
    sacs = []
    for place in places(scan, hint, progress):
        logits, view = whole_map(predictor, place)
        for curve in closed_contours(logits):
            outline = view.to_frame(curve)
            if point is not None and depth_inside(outline, point) < 0:
                continue
            if enclosed_area(outline) > _SMALLEST_AREA_PX2:
                points = resampled(outline, OUTLINE_POINTS)
                sacs.append(Sac(place.index, points, method, certainty=0.0, doubts=()))
    if not sacs:
        raise Refusal(
            "This model found no gestational sac. "
            "Draw the outline by hand, or use the default model."
        )
    return max(sacs, key=lambda sac: enclosed_area(sac.outline))
