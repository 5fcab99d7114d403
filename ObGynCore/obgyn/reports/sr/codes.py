"""The codes of our reports (DICOM PS3.16). What has none gets one of the private scheme."""

from __future__ import annotations

import re

from pydicom.sr.coding import Code

PRIVATE = "99OBGYN"


def dcm(value: int, meaning: str) -> Code:
    return Code(str(value), "DCM", meaning)


def loinc(value: str, meaning: str) -> Code:
    return Code(value, "LN", meaning)


def private(name: str, meaning: str = "") -> Code:
    return Code(
        re.sub(r"[^\w.-]+", "_", name)[:64], PRIVATE, (meaning or name.replace("_", " "))[:64]
    )


COMMENT, FINDING = dcm(121106, "Comment"), dcm(121071, "Finding")
EQUATION, CITATION = dcm(121420, "Equation"), dcm(121421, "Equation Citation")
MEAN = Code("373098007", "SCT", "Mean")
AGE, CENTILE = loinc("18185-9", "Gestational Age"), dcm(125012, "Growth Percentile Rank")

MEASUREMENTS = {
    "BPD": loinc("11820-8", "Biparietal Diameter"),
    "OFD": loinc("11851-3", "Occipital-Frontal Diameter"),
    "HC": loinc("11984-2", "Head Circumference"),
    "AC": loinc("11979-2", "Abdominal Circumference"),
    "FL": loinc("11963-6", "Femur Length"),
    "CRL": loinc("11957-8", "Crown Rump Length"),
    "MSD": loinc("11850-5", "Gestational Sac Diameter"),
    "NT": loinc("33069-6", "Nuchal Translucency"),
    "cephalic_index": loinc("11823-2", "Cephalic Index"),
    "EFW": loinc("11727-5", "Estimated Weight"),
    "EFW_centile": loinc("11767-1", "EFW percentile rank"),
    "GA_combined": loinc("11888-5", "Composite Ultrasound Age"),
    "GA_known": AGE,
    "EDD": loinc("11778-8", "EDD"),
    "length": loinc("11842-2", "Uterus Length"),
    "width": loinc("11865-3", "Uterus Width"),
    "thickness": loinc("11859-6", "Uterus Height"),
    "volume": loinc("33192-6", "Uterus Volume"),
}

UNITS = {
    unit: Code(value, "UCUM", meaning)
    for unit, (value, meaning) in {
        "mm": ("mm", "millimeter"),
        "mm2": ("mm2", "square millimeter"),
        "mL": ("mL", "milliliter"),
        "px": ("{pixels}", "pixels"),
        "px2": ("{square_pixels}", "square pixels"),
        "deg": ("deg", "degree"),
        "%": ("%", "percent"),
        "d": ("d", "days"),
        "days": ("d", "days"),
        "g": ("g", "gram"),
        "SD": ("{SD}", "standard deviations"),
        "MoM": ("{MoM}", "multiples of the median"),
        "ratio": ("{ratio}", "ratio"),
    }.items()
}

_EQUATIONS = {
    ("GA_MSD", "Hellman"): loinc("11928-9", "GS, Hellman 1969"),
    ("GA_CRL", "Hadlock 1992"): loinc("11910-7", "CRL, Hadlock 1992"),
    **{
        (f"GA_{name}", "Hadlock 1984"): loinc(value, f"{name}, Hadlock 1984")
        for name, value in {
            "BPD": "11902-4",
            "HC": "11932-1",
            "AC": "11892-7",
            "FL": "11920-6",
        }.items()
    },
    **{
        (f"{name}_centile", "Hadlock 1984"): loinc(value, f"{name} by GA, Hadlock 1984")
        for name, value in {
            "BPD": "33198-3",
            "HC": "33173-6",
            "AC": "33146-2",
            "FL": "33166-0",
        }.items()
    },
    ("EFW", "Hadlock 1985, HC-AC-FL"): loinc("11746-5", "EFW by AC, FL, HC, Hadlock 1985"),
    ("EFW", "Hadlock 1985, AC-FL"): loinc("11751-5", "EFW by AC, FL, Hadlock 1985"),
    ("EFW_centile", "Hadlock 1991"): dcm(128041, "FWP by GA, Hadlock, 1991"),
}
_CHARTS = re.compile(
    r"INTERGROWTH-21st( \d{4})?|Hadlock \d{4}|Robinson-Fleming|Wright[ \w.]*?\d{4}|Hellman|30-day rule"
)


def concept(name: str, unit: str) -> Code:
    """A length in pixels never gets the standard code, under which another program might take it for millimetres."""
    if unit.startswith("px"):
        return private(f"{name}_px", f"{name.replace('_', ' ')}, in pixels")
    return MEASUREMENTS.get(name) or private(name)


def equation(name: str, note: str) -> Code | None:
    """From the chart that a value's note names."""
    standard = next(
        (code for (of, chart), code in _EQUATIONS.items() if of == name and chart in note), None
    )
    chart = _CHARTS.search(note)
    return standard or (
        private(f"{name} {chart[0]}", f"{name.replace('_', ' ')}, {chart[0]}") if chart else None
    )
