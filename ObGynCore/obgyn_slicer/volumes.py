"""MR volumes in the scene as scans that know their place in the patient, and back."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import permutations, product
from typing import Any

import numpy as np

from obgyn.errors import GapInSeries, ObGynError, ScanError
from obgyn.geometry.placement import Placement, slices_last
from obgyn.scans.folders import correlation, scans_in
from obgyn.scans.scan import Scan, Source
from obgyn.scans.series import open_series, volume_scan
from obgyn_slicer.images import Image
from obgyn_slicer.origins import scan_of, source_files

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
"""It is its own inverse."""


def volume_scan_of(image: Image) -> Scan:
    """The file's scan if the node still holds it, with `image` indexed like the file. Or else the node's own."""
    original = None
    if paths := source_files(image):
        try:
            original = open_series(paths[0])
        except GapInSeries:
            raise  # Slicer loads such a series with its slices evenly spaced, and so in the wrong places.
        except ObGynError:
            pass
    if (
        image.sequence
        or image.arrays[0].ndim > 2
        or (len(image.arrays) == 1 and not (original and original.source.placement))
    ):
        return scan_of(image)
    if original and _align(image, original):
        return replace(original, voxels=None)
    image.arrange((1, 1, 1), slices_last(np.array(image.volume.GetSpacing())))
    known = original.source if original else Source("", image.size)
    identity = {
        name: getattr(known, name) for name in ("modality", "patient", "study_uid", "study_date")
    }
    placement = Placement.of(LPS_TO_RAS @ image.pixel_to_ras(0))
    return volume_scan(
        np.array(image.arrays), placement, image.volume.GetName() or "volume", **identity
    )


def study_of(node: Any) -> str:
    """From the header of a node's first file, which is quick."""
    from obgyn.scans.dicom_series import dicom_headers

    with suppress(ObGynError):
        paths = source_files(Image(node))[:1]
        paths = scans_in(paths[0])[:1] if paths and paths[0].is_dir() else paths
        return next((str(header.get("StudyInstanceUID")) for _, header in dicom_headers(paths)), "")
    return ""


def _align(image: Image, original: Scan) -> bool:
    """Slicer may reverse a volume's slices as it loads them."""
    shape = (*original.source.size, original.source.frames)
    for axes, mirror in product(permutations(range(3)), product((1, -1), repeat=3)):
        if tuple(image.volume.GetImageData().GetDimensions()[axis] for axis in axes) == shape:
            image.arrange(mirror, axes)
            ours, theirs = np.array([each[::7, ::7] for each in image.arrays]), original.voxels
            if (
                theirs is not None
                and correlation(ours.astype(float), theirs[:, ::7, ::7].astype(float)) > 0.9999
            ):
                return True
    image.arrange((1, 1, 1), (0, 1, 2))
    return False


def as_placed(source: Source, image: Image) -> Source:
    """Where a series lies now. A parent transform may have registered it to its partner."""
    if source.placement is None:
        return source
    parent = image.volume.GetParentTransformNode()
    if parent and not parent.IsTransformToWorldLinear():
        raise ScanError(
            f"{image.volume.GetName()} is under a warping transform. Measure it without that."
        )
    now = Placement.of(LPS_TO_RAS @ image.pixel_to_world(0), source.placement.frame_of_reference)
    if (
        not np.allclose(now.pixel, source.placement.pixel, rtol=1e-3)
        or abs(np.dot(now.across, now.down)) > 1e-3
    ):
        raise ScanError(
            f"{image.volume.GetName()} has been stretched, which changes its sizes. Undo that to measure."
        )
    if len(image.arrays) == 1:
        now = replace(now, step=source.placement.step)
    return (
        source
        if np.allclose(now.matrix, source.placement.matrix, atol=1e-3)
        else replace(source, placement=now)
    )
