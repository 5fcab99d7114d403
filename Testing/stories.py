"""Ten invented pregnancies, visit by visit: what is measured and entered, and what must be said.

Unless a story says otherwise its due date is 2026-10-12, so 12+0 is March 30, 20+0 is May 25 and
32+0 is August 17. The sizes come from the published INTERGROWTH-21st tables.
"""

from dataclasses import dataclass, field

LAST_PERIOD = "2026-01-05"
DUE = "2026-10-12"


@dataclass(frozen=True)
class Image:
    size: str
    mm: float
    fetus: str = "A"


@dataclass(frozen=True)
class Visit:
    day: str
    images: list[Image]
    due: str | None
    """The one due date that its report must give, or None if it must give none."""
    entries: dict = field(default_factory=dict)
    """What is entered for the examination, by the columns of a hints file."""
    of_fetus: dict = field(default_factory=dict)
    """The same for each fetus."""
    letter: tuple[str, dict] | None = None
    """The day and the sizes of an earlier visit elsewhere."""
    findings: dict = field(default_factory=dict)
    """Words of the finding on each row that has one, by fetus and name. No other row has any."""
    values: dict = field(default_factory=dict)
    """For some rows: words of the note, the range of the value, or None if there is no row."""


@dataclass(frozen=True)
class Story:
    name: str
    patient: str
    visits: list[Visit]
    charted_visits: int
    """How many points each fetus has on the last report's chart of HC."""


def biometry(hc, ac, fl, fetus="A"):
    return [Image("HC", hc, fetus), Image("AC", ac, fetus), Image("FL", fl, fetus)]


MEDIAN_AT_20 = (172.5, 147.7, 31.3)
MEDIAN_AT_29 = (269.6, 243.6, 53.4)
MEDIAN_AT_32 = (294.4, 273.9, 59.4)
NEAR_THE_MEDIAN = (40, 60)
ALIVE = {"heartbeat": True}
BOTH_ALIVE = {"A": ALIVE, "B": ALIVE}
BELOW_THE_3RD = "below the 3rd centile"

NORMAL = Story(
    "normal",
    "Normal^Story",
    [
        Visit(
            "2026-03-30",
            [Image("CRL", 55), Image("CRL", 56), Image("NT", 1.5)],
            DUE,
            {"lmp": LAST_PERIOD},
            {"A": {"heart_rate": 165}},
            values={
                "A CRL": (55.4, 55.6),
                "A heartbeat": "Heartbeat: seen",
                "A NT_centile": NEAR_THE_MEDIAN,
            },
        ),
        Visit(
            "2026-05-25",
            biometry(*MEDIAN_AT_20),
            DUE,
            of_fetus={"A": {"cervix_mm": 38, "placenta": "posterior"}},
            values={"A heartbeat": "not recorded", "A HC_centile": NEAR_THE_MEDIAN},
        ),
        Visit(
            "2026-08-17",
            biometry(*MEDIAN_AT_32),
            DUE,
            {"conclusion": "Growth and fluid are normal. No further scan is planned."},
            {"A": {"heart_rate": 142, "presentation": "cephalic", "deepest_pocket_mm": 48}},
            values={
                "A GA_known": (224, 224),
                "A EFW": (1770, 1780),
                "A EFW_low": (1504, 1513),
                "A EFW_high": (2035, 2047),
                "A EFW_centile": NEAR_THE_MEDIAN,
            },
        ),
    ],
    charted_visits=2,
)

REDATED = Story(
    "redated",
    "Redated^Story",
    [
        Visit(
            "2026-05-04",
            biometry(*MEDIAN_AT_20),
            "2026-09-21",
            {"lmp": LAST_PERIOD},
            {"A": ALIVE},
            findings={"A GA_difference": "The due date is now this scan's"},
            values={"A HC_centile": None, "A EFW_centile": None},
        ),
        Visit(
            "2026-07-27",
            biometry(*MEDIAN_AT_29),
            "2026-09-21",
            {"conclusion": "A small fetus by the date agreed in May. Doppler today, please."},
            {"A": ALIVE},
            findings={
                "A HC_z": "a small head",
                "A AC_centile": BELOW_THE_3RD,
                "A FL_centile": "a short femur",
                "A EFW_centile": BELOW_THE_3RD,
            },
            values={"A GA_known": (223.5, 224.5), "A EFW_centile": (0, 1)},
        ),
    ],
    charted_visits=2,
)

IVF = Story(
    "IVF",
    "סיפור^הפריה",
    [
        Visit(
            "2026-03-30",
            [Image("CRL", 40)],
            DUE,
            {"transfer_date": "2026-01-24", "embryo_days": 5},
            {"A": ALIVE},
            findings={"A GA_difference": "Established dates stand"},
            values={"A GA_known": (84, 84)},
        ),
        Visit(
            "2026-05-25",
            biometry(*MEDIAN_AT_20),
            DUE,
            of_fetus={"A": ALIVE},
            values={"A GA_known": (140, 140), "A AC_centile": NEAR_THE_MEDIAN},
        ),
    ],
    charted_visits=1,
)

EARLY_RESTRICTION = Story(
    "early restriction",
    "Early^Story",
    [
        Visit(
            "2026-07-06",
            biometry(232, 186, 44),
            DUE,
            {"due_date": DUE},
            {"A": ALIVE},
            letter=("2026-05-25", {"HC": 174, "AC": 150, "FL": 32}),
            findings={"A AC_centile": "crossed more than two quartiles", "A EFW_centile": "3rd"},
        ),
        Visit(
            "2026-07-27",
            biometry(256, 208, 50),
            DUE,
            {"conclusion": "Slow growth and little fluid. Referred to the fetal medicine unit."},
            {"A": {"heart_rate": 148, "deepest_pocket_mm": 15, "presentation": "breech"}},
            findings={
                "A AC_centile": BELOW_THE_3RD,
                "A EFW_centile": "Doppler was not assessed",
                "A deepest_pocket": "under 2 cm",
            },
        ),
    ],
    charted_visits=3,
)

LATE_RESTRICTION = Story(
    "late restriction",
    "Late^Story",
    [
        Visit("2026-05-25", biometry(175, 152, 32), DUE, {"lmp": LAST_PERIOD}, {"A": ALIVE}),
        Visit(
            "2026-09-14",
            biometry(312, 288, 64.5),
            DUE,
            {"conclusion": "Growth has slowed since the scan at 20 weeks."},
            {"A": ALIVE | {"presentation": "cephalic"}},
            findings={
                "A AC_centile": "meets the criteria of late growth restriction",
                "A EFW_centile": "small for gestational age",
            },
            values={"A EFW_centile": (3, 10)},
        ),
    ],
    charted_visits=2,
)

LARGE = Story(
    "large",
    "قصة^السلام",
    [
        Visit(
            "2026-08-17",
            biometry(302, 284, 60.5),
            DUE,
            {"ga_days": "32+0"},
            {"A": ALIVE},
            values={"A GA_known": (224, 224)},
        ),
        Visit(
            "2026-09-14",
            biometry(330, 350, 69),
            DUE,
            {"conclusion": "A large fetus with much fluid. Please test for diabetes."},
            {"A": ALIVE | {"deepest_pocket_mm": 90}},
            findings={"A EFW_centile": "large for gestational age", "A deepest_pocket": "8 cm"},
        ),
    ],
    charted_visits=2,
)

DICHORIONIC = Story(
    "dichorionic twins",
    "Dichorionic^Story",
    [
        Visit(
            "2026-03-30",
            [Image("CRL", 62), Image("CRL", 50, "B")],
            "2026-10-08",
            {"chorionicity": "dichorionic"},
            {"A": ALIVE | {"label": "left"}, "B": ALIVE | {"label": "right"}},
            findings={"B CRL_discordance": "10% or more"},
            values={"B CRL_discordance": (19.3, 19.4)},
        ),
        Visit(
            "2026-05-21",
            [*biometry(*MEDIAN_AT_20), *biometry(*MEDIAN_AT_20, "B")],
            "2026-10-08",
            of_fetus=BOTH_ALIVE,
            values={
                "A HC_centile": (48, 54),
                "B HC_centile": (48, 54),
                "B label": "right",
            },
        ),
    ],
    charted_visits=1,
)

MONOCHORIONIC = Story(
    "monochorionic twins",
    "Monochorionic^Story",
    [
        Visit(
            "2026-05-25",
            [*biometry(174, 150, 32), *biometry(172, 146, 31, "B")],
            DUE,
            {"lmp": LAST_PERIOD, "chorionicity": "monochorionic"},
            {"A": ALIVE | {"label": "lower"}, "B": ALIVE | {"label": "upper"}},
        ),
        Visit(
            "2026-08-17",
            [*biometry(299, 292, 63.6), *biometry(283, 229, 57, "B")],
            DUE,
            {"conclusion": "The upper twin has fallen far behind. Admitted for Doppler."},
            {"A": {"heart_rate": 140}, "B": {"heart_rate": 152}},
            findings={
                "A EFW_centile": "large for gestational age",
                "B AC_centile": BELOW_THE_3RD,
                "B EFW_centile": BELOW_THE_3RD,
                "B EFW_discordance": "selective restriction",
            },
            values={"B EFW_discordance": (39, 40.5)},
        ),
    ],
    charted_visits=2,
)

MISCARRIAGE = Story(
    "miscarriage",
    "Miscarriage^Story",
    [
        Visit(
            "2026-02-23",
            [Image("CRL", 5)],
            None,
            {"lmp": LAST_PERIOD, "transvaginal": True},
            {"A": {"heartbeat": False, "yolk_sac_mm": 5}},
            findings={"A CRL": "suspicious only"},
        ),
        Visit(
            "2026-03-09",
            [Image("CRL", 9)],
            None,
            {"transvaginal": True, "conclusion": "Missed miscarriage. The options were discussed."},
            {"A": {"heartbeat": False}},
            findings={"A CRL": "meets a criterion of failed pregnancy"},
            values={"A heartbeat": "not seen", "A CRL_centile": None, "A GA_difference": None},
        ),
    ],
    charted_visits=0,
)

SECOND_PREGNANCY = Story(
    "second pregnancy",
    "Second^Story",
    [
        Visit("2024-09-02", [Image("HC", 172.5)], "2025-01-20", {"lmp": "2024-04-15"}),
        Visit("2026-03-30", [Image("CRL", 55)], DUE, of_fetus={"A": ALIVE}),
        Visit(
            "2026-05-25",
            biometry(*MEDIAN_AT_20),
            DUE,
            of_fetus={"A": ALIVE},
            values={"A HC_centile": NEAR_THE_MEDIAN, " LMP": None},
        ),
    ],
    charted_visits=1,
)

STORIES = [
    NORMAL,
    REDATED,
    IVF,
    EARLY_RESTRICTION,
    LATE_RESTRICTION,
    LARGE,
    DICHORIONIC,
    MONOCHORIONIC,
    MISCARRIAGE,
    SECOND_PREGNANCY,
]
