"""What is measured of the pelvic floor, and the cut-offs on Valsalva."""

from __future__ import annotations

from dataclasses import dataclass

from obgyn.messages import Message
from obgyn.results.findings import CutOff, Finding, Phase, Side
from obgyn.results.quantity import Quantity
from obgyn.results.units import Unit
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIGIN, REFERENCE_LINE

_CHANTARASORN = Message("Chantarasorn and Dietz 2012, not checked against the primary text")
_DIETZ = Message("Dietz and Lekskulchai 2007, not checked against the primary text")


def _on_valsalva(side: Side, limit: float, statement: str, source: str) -> CutOff:
    return CutOff(side, limit, Finding(statement, source), Phase.VALSALVA)


def _change_of_at_least(limit: float, statement: str, source: str) -> CutOff:
    return CutOff(Side.AT_LEAST, limit, Finding(statement, source))


BLADDER_NECK_HEIGHT = Quantity(
    "bladder_neck_height", Message("Bladder neck height"), shapes=("bladder neck", REFERENCE_LINE)
)
BLADDER_HEIGHT = Quantity(
    "bladder_height",
    Message("Bladder height"),
    shapes=("lowest bladder", REFERENCE_LINE),
    cut_off=_on_valsalva(
        Side.AT_MOST, -10, Message("Bladder 10 mm or more below the symphysis"), _DIETZ
    ),
)
CERVIX_HEIGHT = Quantity(
    "cervix_height",
    Message("Cervix height"),
    shapes=("cervix", REFERENCE_LINE),
    cut_off=_on_valsalva(
        Side.AT_MOST,
        15,
        Message("Cervix 15 mm above the symphysis or lower"),
        "Shek and Dietz 2015",
    ),
)
AMPULLA_HEIGHT = Quantity(
    "ampulla_height",
    Message("Ampulla height"),
    shapes=("ampulla", REFERENCE_LINE),
    cut_off=_on_valsalva(
        Side.AT_MOST, -15, Message("Ampulla 15 mm or more below the symphysis"), _DIETZ
    ),
)
HEIGHTS = (BLADDER_NECK_HEIGHT, BLADDER_HEIGHT, CERVIX_HEIGHT, AMPULLA_HEIGHT)
"""Each is that of its first shape, above the reference line."""

PUBIS_TO_FUNDUS = Quantity("pubis_to_fundus", Message("Pubis to fundus"), shapes=("fundus", ORIGIN))
HIATAL_DIAMETER = Quantity(
    "hiatal_ap_diameter",
    Message("Hiatal AP diameter"),
    shapes=("puborectalis", ORIGIN),
    cut_off=_on_valsalva(
        Side.AT_LEAST, 60, Message("Hiatal AP diameter of 60 mm or more"), "Pineda 2013"
    ),
)
DISTANCES = (PUBIS_TO_FUNDUS, HIATAL_DIAMETER)
"""Each is that of its first shape, from the symphysis."""

URETHRAL_INCLINATION = Quantity(
    "urethral_inclination",
    Message("Urethral inclination"),
    Unit.DEGREE,
    decimals=0,
    shapes=("bladder neck", "proximal urethra"),
)
RETROVESICAL_ANGLE = Quantity(
    "retrovesical_angle",
    Message("Retrovesical angle"),
    Unit.DEGREE,
    decimals=0,
    shapes=("proximal urethra", "bladder neck", "trigone"),
    cut_off=_on_valsalva(
        Side.AT_LEAST, 140, Message("Retrovesical angle of 140° or more"), _CHANTARASORN
    ),
)
ANORECTAL_ANGLE = Quantity(
    "anorectal_angle",
    Message("Anorectal angle"),
    Unit.DEGREE,
    decimals=0,
    shapes=("anal axis", "rectal wall"),
)
ANGLES = (RETROVESICAL_ANGLE, URETHRAL_INCLINATION, ANORECTAL_ANGLE)


def _area_of(organ: str) -> Quantity:
    name = f"{organ.replace(' ', '_')}_area"
    title = Message("Area of the {organ}", organ=organ)
    return Quantity(name, title, Unit.MM2, decimals=0, shapes=(organ,))


AREAS = {organ: _area_of(organ) for organ in ORGANS}


@dataclass(frozen=True)
class Change:
    """A quantity that is the change of another, from rest to Valsalva."""

    quantity: Quantity
    of: Quantity
    sign: int
    """-1 where a fall counts as positive."""


DESCENT = Quantity(
    "bladder_neck_descent",
    Message("Bladder neck descent"),
    cut_off=_change_of_at_least(
        25, Message("Bladder neck descent of 25 mm or more"), "Naranjo-Ortiz 2016"
    ),
)
ROTATION = Quantity(
    "urethral_rotation",
    Message("Urethral rotation"),
    Unit.DEGREE,
    decimals=0,
    cut_off=_change_of_at_least(45, Message("Urethral rotation of 45° or more"), _CHANTARASORN),
)
FUNDUS_CHANGE = Quantity(
    "pubis_to_fundus_change",
    Message("Pubis to fundus change"),
    cut_off=_change_of_at_least(
        15, Message("Pubis-to-fundus distance shortens by 15 mm or more"), "García-Mejido"
    ),
)
CHANGES = (
    Change(DESCENT, BLADDER_NECK_HEIGHT, -1),
    Change(ROTATION, URETHRAL_INCLINATION, 1),
    Change(FUNDUS_CHANGE, PUBIS_TO_FUNDUS, -1),
)

QUANTITIES = (DESCENT, ROTATION, FUNDUS_CHANGE, *HEIGHTS, *DISTANCES, *ANGLES, *AREAS.values())
