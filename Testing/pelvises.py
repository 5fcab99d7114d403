"""Simulated pelvises as files, with their true points as approved cases."""

from functools import lru_cache

import numpy as np
import SimpleITK as sitk

from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.geometry.shapes import Point, Ruler, bounds
from obgyn.phantoms.mr_dicom import mr_datasets, write_series
from obgyn.scans.scan import Input
from obgyn.tasks.registry import TASKS
from obgyn.tasks.uterus.parts import POINTS
from obgyn.tasks.uterus.phantom import Pelvis

UTERUS = TASKS["uterus"]
PLANES = ("sagittal", "axial")


@lru_cache(maxsize=4)
def both_series(pelvis, pixel_mm=1.5, slice_mm=None):
    """Each series is tilted by up to 20°, and has slices of 3 to 6 mm."""
    tilts = np.random.default_rng(pelvis.seed).uniform(-20, 20, 2)
    return [
        pelvis.series(plane, slice_mm or 3 + pelvis.seed % 4, pixel_mm, tilt)
        for plane, tilt in zip(PLANES, tilts, strict=True)
    ]


def write_volume(path, voxels, placement):
    image, steps = sitk.GetImageFromArray(voxels), placement.matrix[:3, :3]
    image.SetSpacing(np.linalg.norm(steps, axis=0).tolist())
    image.SetDirection((steps / np.linalg.norm(steps, axis=0)).ravel().tolist())
    image.SetOrigin(placement.origin)
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, str(path))
    return path


def write_study(folder, pelvis, kind="nrrd", **options):
    """The sagittal series and the axial one."""
    return Input(
        *(
            write_series(folder / plane, mr_datasets(*series, str(pelvis.seed)))
            if kind == "dicom"
            else write_volume(folder / f"t2_{plane}.{kind}", *series)
            for plane, series in zip(PLANES, both_series(pelvis, **options), strict=True)
        )
    )


def true_case(scan, pelvis):
    source = scan.source
    points, thickness = (
        source.placement.from_patient(each) for each in (pelvis.points, pelvis.rulers["thickness"])
    )
    marks = {name: Point.of([point[:2]]) for name, point in zip(POINTS, points, strict=True)}
    shapes = {round(points[1, 2]): {**marks, "thickness": Ruler.of(thickness[:, :2])}}
    if source.partner:
        width = source.partner.placement.from_patient(pelvis.rulers["width"])
        shapes[source.frames + round(width[0, 2])] = {"width": Ruler.of(width[:, :2])}
    return Case("uterus", source, scan.calibration, shapes, state="approved")


def write_approved(folder, seeds, **options):
    for seed in seeds:
        pelvis = Pelvis.random(seed)
        scan = UTERUS.open(write_study(folder / f"woman{seed}", pelvis, **options))
        true_case(scan, pelvis).save(folder / f"{seed}.uterus.case.json")
    return folder


def loose_box(scan, pelvis):
    """Each side is up to 15% of the uterus too far out, and the slice is up to one from the middle."""
    placement, rng = scan.source.placement, np.random.default_rng([pelvis.seed, 1])
    middle = round(placement.from_patient(pelvis.points[1])[2])
    corners = np.reshape(
        bounds(np.argwhere(pelvis.mask(placement, scan.source.size[0], middle))[:, ::-1]), (2, 2)
    )
    loose = corners + (corners - corners.mean(axis=0)) * rng.uniform(0, 0.3, (2, 2))
    return Hint(box=bounds(loose), frame=middle + int(rng.integers(-1, 2)))


def errors(case, pelvis):
    found = UTERUS.sizes(case)
    return {
        name: found[name].value - truth if name in found else np.nan
        for name, truth in pelvis.truth.items()
    }
