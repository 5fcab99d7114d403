"""Outline with a model that can't refuse, such as a paper's network. The shipped model judges the anatomy for it."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from obgyn.cases.case import Method
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.contours import closed_contours, enclosed_area
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import bounds
from obgyn.models.predictor import Predictor
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.sac.finder import POINTS, Sac, find_sac
from obgyn.vision.places import hinted_point, places
from obgyn.vision.whole import whole_map


def sac_by(
    predictor: Predictor,
    judge: Predictor,
    method: Method,
    scan: Scan,
    hint: Hint,
    progress: Progress,
) -> Sac:
    """The shipped model has seen no real sac, so it is asked only whether this one is a fluid space that could be."""
    if predictor.architecture.family == "compact":
        found = find_sac(predictor, method, scan, hint, progress)
    else:
        found = _largest(predictor, method, scan, hint, progress)
    judged = find_sac(
        judge,
        method,
        scan,
        Hint(box=bounds(found.outline), frame=found.frame),
        progress,
        assisted=False,
    )
    return replace(
        found, certainty=judged.certainty, doubts=tuple(dict.fromkeys(found.doubts + judged.doubts))
    )


def _largest(
    predictor: Predictor, method: Method, scan: Scan, hint: Hint, progress: Progress
) -> Sac:
    point, found = hinted_point(scan, hint), []
    for place in places(scan, hint, progress):
        logits, view = whole_map(predictor, place)
        for curve in map(view.to_frame, closed_contours(logits)):
            inside = (
                point is None
                or cv2.pointPolygonTest(curve.astype(np.float32), point.tolist(), False) >= 0
            )
            if inside and enclosed_area(curve) > 16:
                found.append(Sac(place.index, resampled(curve, POINTS), method, 0.0, ()))
    if not found:
        raise Refusal(
            "This model found no gestational sac. Draw the outline by hand, or use the default model."
        )
    return max(found, key=lambda sac: enclosed_area(sac.outline))
