"""What is measured of the pelvic floor, and the cut-offs on Valsalva."""

from __future__ import annotations

from obgyn.messages import Message
from obgyn.results.findings import CutOff, Finding, Phase, Side
from obgyn.results.quantity import Quantity
from obgyn.results.units import Unit
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIGIN, RECTOCELE, REFERENCE_LINE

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

PUBIS_TO_FUNDUS = Quantity(
    "pubis_to_fundus", Message("Pubis to fundus"), shapes=("fundus", ORIGIN), is_detail=True
)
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

RECTOCELE_DEPTH = Quantity(
    "rectocele_depth",
    Message("Rectocele depth"),
    shapes=(RECTOCELE,),
    cut_off=_on_valsalva(
        Side.AT_LEAST, 10, Message("Rectocele 10 mm deep or more"), "PMID 25944658"
    ),
)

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
    is_detail=True,
)
ANGLES = (RETROVESICAL_ANGLE, URETHRAL_INCLINATION, ANORECTAL_ANGLE)


def _area_of(organ: str) -> Quantity:
    name = f"{organ.replace(' ', '_')}_area"
    title = Message("Area of the {organ}", organ=organ)
    return Quantity(name, title, Unit.MM2, decimals=0, shapes=(organ,), is_detail=True)


AREAS = {organ: _area_of(organ) for organ in ORGANS}


DESCENT = Quantity(
    "bladder_neck_descent",
    Message("Bladder neck descent"),
    cut_off=_change_of_at_least(
        25, Message("Bladder neck descent of 25 mm or more"), "Naranjo-Ortiz 2016"
    ),
    change_of=BLADDER_NECK_HEIGHT,
    row_title=Message("Bladder neck, descent"),
)
ROTATION = Quantity(
    "urethral_rotation",
    Message("Urethral rotation"),
    Unit.DEGREE,
    decimals=0,
    cut_off=_change_of_at_least(45, Message("Urethral rotation of 45° or more"), _CHANTARASORN),
    change_of=URETHRAL_INCLINATION,
    row_title=Message("Urethral angle, rotation"),
)
FUNDUS_CHANGE = Quantity(
    "pubis_to_fundus_change",
    Message("Pubis to fundus change"),
    is_detail=True,
    change_of=PUBIS_TO_FUNDUS,
    row_title=Message("Pubis to fundus, shortening"),
)
FUNDUS_CUT_OFF = _change_of_at_least(
    15,
    Message(
        "With the cervix low, the pubis-to-fundus distance shortens by 15 mm or more, "
        "which favours uterine prolapse over cervical elongation"
    ),
    "García-Mejido",
)
"""It tells two causes of a low cervix apart, and says nothing of a woman who has none."""
CHANGE_SIGNS = {DESCENT: -1, ROTATION: 1, FUNDUS_CHANGE: -1}
"""-1 where a fall from rest to Valsalva counts as positive."""

QUANTITIES = (*CHANGE_SIGNS, *HEIGHTS, RECTOCELE_DEPTH, *DISTANCES, *ANGLES, *AREAS.values())
