"""Cases that measure a given size, with no scan behind them."""

from itertools import count

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.shapes import Curve, Ellipse, Ruler
from obgyn.scans.calibration import Calibration
from obgyn.scans.scan import Source
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination
from obgyn.tasks.registry import TASKS

_pictures = count()


def shape_of(name, mm):
    """The task, the part and the shape that give a size, at 1 mm a pixel."""
    ruler = Ruler(((100, 100), (100 + mm, 100)))
    radius = mm / 2 / np.pi
    circle = Ellipse.from_axes((300, 300), radius, radius, 0)
    sac = Curve.of(Ellipse.from_axes((300, 300), mm / 2, mm / 2, 0).trace(32))
    return {
        "CRL": ("crl", "CRL", ruler),
        "FL": ("femur", "FL", ruler),
        "NT": ("nuchal", "NT", ruler),
        "BPD": ("head", "BPD", ruler),
        "third": ("sac-third", "third diameter", ruler),
        "HC": ("head", "head", circle),
        "AC": ("abdomen", "abdomen", circle),
        "MSD": ("sac", "sac", sac),
    }[name]


def measured(
    name, mm, state="approved", day="20260601", patient="p", scale=1.0, picture=None, **fields
):
    """A case on a picture of its own that measures `mm`."""
    task, part, shape = shape_of(name, mm)
    digest = picture or str(next(_pictures))
    source = Source("x", (800, 600), digest=digest, study_uid=day, patient=patient, study_date=day)
    calibration = Calibration().typed(scale) if scale else Calibration()
    fields.setdefault("options", TASKS[task].options())
    return Case(task, source, calibration, {0: {part: shape}}, state=state, **fields)


def entered(**entries):
    """Entries as if they had been made before any approval. Answers are for fetus A."""
    return Entered.from_stored(Entered().changed("A", **entries).stored())


def examination(cases, earlier=(), **entries):
    return Examination(cases, entered(**entries), earlier)


def results(cases, earlier=(), fetus="A", **entries):
    """One fetus's part of the table, by name."""
    table = examination(cases, earlier, **entries).table()
    return {result.name: result for result in table if result.fetus == fetus}


def biometry(hc=280, ac=260, fl=56, **options):
    return [measured(name, mm, **options) for name, mm in (("HC", hc), ("AC", ac), ("FL", fl))]
