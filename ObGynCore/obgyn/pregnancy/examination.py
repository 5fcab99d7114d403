"""One examination's table: for each fetus its sizes, ages, due date, weight and centiles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from statistics import fmean

import numpy as np

from obgyn.cases.case import Case, Details
from obgyn.errors import ObGynError, OutOfRange
from obgyn.pregnancy import growth, viability, weight
from obgyn.pregnancy.gathering import Size, examination_key, gather
from obgyn.pregnancy.growth import Distribution, attempt
from obgyn.references import dates, hadlock, intergrowth
from obgyn.tasks.nuchal import task as nuchal
from obgyn.tasks.task import Chart, Measurement

Age = tuple[float, str]
_LARGEST_DATING_CRL_MM = 84


@dataclass(frozen=True)
class Entry:
    fetus: str
    measurement: Measurement
    approved: bool
    """Whether every measurement that it rests on is."""


@dataclass(frozen=True)
class Examination:
    cases: Sequence[Case]
    details: Details
    """The dates, the charts, and for each fetus what the clinician saw, as in `A.embryo`."""
    earlier: Sequence[Examination] = ()
    """The same patient's other examinations. Only an earlier one of the same pregnancy is used."""

    def __post_init__(self) -> None:
        if len({examination_key(case) for case in self.cases}) > 1:
            raise ObGynError("These images belong to different examinations.")

    @property
    def study_date(self) -> str:
        return next((case.source.study_date for case in self.cases if case.source.study_date), "")

    def fetuses(self) -> list[Fetus]:
        return [Fetus(self, name, sizes) for name, sizes in gather(self.cases).items()]

    def table(self) -> list[Entry]:
        return [entry for fetus in self.fetuses() for entry in fetus.entries()]


@dataclass(frozen=True)
class Fetus:
    examination: Examination
    name: str
    sizes: dict[str, Size]

    @property
    def _details(self) -> Details:
        return self.examination.details

    @property
    def _mm(self) -> dict[str, float]:
        return {name: size.mm for name, size in self.sizes.items()}

    def scan_date(self) -> date | None:
        return growth.scan_date(self._details, self.examination.study_date)

    def entries(self) -> list[Entry]:
        rows: list[Entry] = []

        def add(inputs: Sequence[str], *found: Measurement) -> None:
            approved = all(self.sizes[name].approved for name in inputs if name in self.sizes)
            rows.extend(Entry(self.name, each, approved) for each in found)

        age = None
        try:
            age = self.established_age()
        except OutOfRange as error:
            add((), Measurement("GA_known", None, "", str(error)))
        if age:
            add((), Measurement("GA_known", age[0], "d", f"By {age[1]}."))
        for name, size in self.sizes.items():
            repeats = (
                f"{'Largest' if name == 'NT' else 'Mean'} of {size.count} images."
                if size.count > 1
                else ""
            )
            own = Measurement(
                name, size.mm, "mm", repeats, self._finding(name), decimals=1 + (name == "NT")
            )
            add([name], own)
            if name in growth.DATED:
                add(
                    [name],
                    attempt(
                        f"GA_{name}", "d", partial(growth.age_of, name, size.mm, self._details)
                    ),
                )
            if name in growth.RANKED and age:
                add([name], *growth.size_ranking(name, size.mm, age, self._details))
            if name == "NT" and "CRL" in self.sizes:
                add(["NT", "CRL"], *nuchal.ranking(size.mm, self._mm["CRL"]))
        add(["sac_long", "sac_third"], *self._three_diameters())
        add(["HC", "AC", "FL"], *self._weight(age))
        add(self._dating_inputs(), *self._dating())
        return rows

    def _dating_inputs(self) -> list[str]:
        """CRL up to 84 mm, then the later biometry. The sac never dates."""
        later: list[str] = [name for name in ("BPD", "HC", "AC", "FL") if name in self.sizes]
        return (
            ["CRL"]
            if "CRL" in self.sizes and (self._mm["CRL"] <= _LARGEST_DATING_CRL_MM or not later)
            else later
        )

    def ultrasound_age(self) -> Age:
        mm, inputs = self._mm, self._dating_inputs()
        if inputs == ["CRL"]:
            days, chart = growth.age_of("CRL", mm["CRL"], self._details)
            return days, f"From CRL. {chart}"
        if "HC" in inputs and not growth.uses_hadlock(self._details):
            used = "HC and FL" if "FL" in mm else "HC"
            return growth.late(
                intergrowth.age_from_head(mm["HC"], mm.get("FL")),
                f"From {used}. {intergrowth.NAME}.",
            )
        if len(inputs) == 4:
            days = hadlock.age_from_all(
                hadlock.outer_to_inner(mm["BPD"]), mm["HC"], mm["AC"], mm["FL"]
            )
            return growth.late(days, "From BPD, HC, AC and FL. Hadlock 1984.")
        days = fmean(growth.age_of(name, mm[name], {"chart": "hadlock"})[0] for name in inputs)
        return growth.late(days, f"Mean of the ages from {', '.join(inputs)}. Hadlock 1984.")

    def _first_crl(self) -> tuple[date, float, Details] | None:
        """The date and age of this pregnancy's earliest approved CRL before today, and that examination's details."""
        found = []
        for other in self.examination.earlier:
            for fetus in other.fetuses():
                crl = fetus.sizes.get("CRL")
                with suppress(OutOfRange):
                    today, then = self.scan_date(), fetus.scan_date()
                    if (
                        fetus.name == self.name
                        and crl
                        and crl.approved
                        and crl.mm <= _LARGEST_DATING_CRL_MM
                        and today
                        and then
                    ):
                        days = growth.age_of("CRL", crl.mm, self._details)[0]
                        if then < today and days + (today - then).days <= dates.OLDEST_DAYS:
                            found.append((then, days, other.details))
        return min(found, key=lambda each: each[0], default=None)

    def established_age(self) -> Age | None:
        """The age that centiles use, which never comes from today's images.

        The earliest CRL wins over the last period, unless the two agreed at the time.
        """
        first, today = self._first_crl(), self.scan_date() if self.examination.earlier else None
        given = growth.known_age(self._details, self.examination.study_date)
        if first is None or today is None or "ga_days" in self._details:
            return given
        then, days, details = first
        since = (today - then).days
        if given is None and (earlier := growth.known_age(details, then.isoformat())):
            given = earlier[0] + since, earlier[1]
        if given and abs(round(given[0] - since) - round(days)) <= dates.redating_limit_days(
            given[0] - since
        ):
            return given[0], f"{given[1]}, confirmed by the CRL of {then}"
        return days + since, f"the CRL of {then}"

    def _dating(self) -> list[Measurement]:
        if not self._dating_inputs():
            return []
        combined = attempt("GA_combined", "d", self.ultrasound_age)
        try:
            known, scanned = self.established_age(), self.scan_date()
        except OutOfRange:
            return [combined]
        found, chosen = [combined], known
        if combined.value is not None and known is None:
            chosen = combined.value, "today's ultrasound"
        elif combined.value is not None and known:
            gap, limit = (
                round(combined.value) - round(known[0]),
                dates.redating_limit_days(known[0]),
            )
            row = "ACOG 700, by the row of the earlier age, which was not checked against the primary text"
            redate = abs(gap) > limit and known[1] == "the last period"
            advice = (
                f"Ultrasound differs from {known[1]} by more than {limit} days"
                if abs(gap) > limit
                else ""
            )
            if redate:
                chosen = combined.value, "today's ultrasound, which redates"
                advice += f": redating is advised ({row})."
                advice += (
                    " This late, redating can hide growth restriction." if known[0] >= 196 else ""
                )
            elif advice:
                advice += ". Established dates stand: consider growth, or whether it is the same pregnancy."
            note = "" if advice else f"Within {limit} days: keep the dates ({row})."
            found.append(Measurement("GA_difference", gap, "days", note, advice, decimals=0))
        if chosen and scanned:
            found.append(
                Measurement(
                    "EDD",
                    dates.due_date(scanned, chosen[0]).toordinal(),
                    "date",
                    f"By {chosen[1]}.",
                )
            )
        elif chosen:
            found.append(Measurement("EDD", None, "", "A due date needs the scan date."))
        return found

    def _weight(self, age: Age | None) -> list[Measurement]:
        try:
            found = weight.estimate(self._mm, self._details)
        except OutOfRange as error:
            return [Measurement("EFW", None, "", str(error))]
        if found is None:
            return []
        own = Measurement("EFW", found.grams, "g", found.formula, decimals=0)
        if age is None or (chart := found.chart) is None:
            return [own]
        return [
            own,
            *growth.ranking("EFW", found.grams, age, lambda: (chart(age[0] / 7), found.chart_name)),
        ]

    def _finding(self, name: str) -> str:
        if name == "NT":
            return nuchal.finding(self._mm[name])
        seen = viability.Seen.of(self._details, self.name)
        return seen.crl_finding(self._mm[name]) if seen and name == "CRL" else ""

    def _three_diameters(self) -> list[Measurement]:
        if "sac_long" not in self.sizes or "sac_third" not in self.sizes:
            return []
        if self.sizes["sac_long"].pictures & self.sizes["sac_third"].pictures:
            return [
                Measurement(
                    "MSD_3",
                    None,
                    "",
                    "The third diameter must come from another image, at right angles.",
                )
            ]
        msd = fmean(self._mm[name] for name in ("sac_long", "sac_short", "sac_third"))
        seen = viability.Seen.of(self._details, self.name)
        note = "Mean of three diameters." + ("" if seen else f" {viability.UNANSWERED}")
        finding = seen.sac_finding(msd, "CRL" in self.sizes) if seen else ""
        age = attempt("GA_MSD_3", "d", partial(growth.age_of, "MSD", msd, self._details))
        return [Measurement("MSD_3", msd, "mm", note, finding), age]

    def _charted(self, name: str) -> tuple[float, Callable[[float], tuple[Distribution, str]]]:
        """A value, and its distribution at so many weeks."""
        if (
            name == "EFW"
            and (found := weight.estimate(self._mm, self._details))
            and (chart := found.chart)
        ):
            return found.grams, lambda weeks: (chart(weeks), found.chart_name)
        if name not in growth.RANKED or name not in self.sizes:
            raise ObGynError(f"There is no {name} to chart for fetus {self.name}.")
        value = growth.as_charted(name, self._mm[name], self._details)
        return value, lambda weeks: growth.expected(name, 7 * weeks, self._details)

    def growth_chart(self, name: str) -> Chart:
        age, (value, chart) = self.established_age(), self._charted(name)
        if age is None:
            raise ObGynError(
                "A growth chart needs an age from another source: give the last period or the age."
            )
        title = f"{name}, {chart(age[0] / 7)[1]}"
        rows = []
        for weeks in np.union1d(np.arange(8, 42.1, 0.25), [age[0] / 7]).tolist():
            with suppress(OutOfRange):
                centiles = [chart(weeks)[0].inv_cdf(share) for share in (0.05, 0.5, 0.95)]
                rows.append([weeks, *centiles, value if weeks == age[0] / 7 else np.nan])
        x, *curves = np.transpose(rows)
        names = ("5th centile", "50th centile", "95th centile", f"fetus {self.name}")
        return Chart(
            title, "Weeks", "g" if name == "EFW" else "mm", x, dict(zip(names, curves, strict=True))
        )
