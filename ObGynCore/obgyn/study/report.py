"""What a report says. The panel, the tables, the PDF and the SR only render it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from obgyn.cases.case import FETUSES, Case
from obgyn.errors import NoReport
from obgyn.results.chart import Chart
from obgyn.results.quantity import Section
from obgyn.results.result import Result
from obgyn.study import growth_charts
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination
from obgyn.study.lines import Line, lines_of, rows_of_image
from obgyn.study.repeats import Row
from obgyn.study.summary import LAPSED, Status, Summary, summarise
from obgyn.tasks.registry import TASKS
from obgyn.tasks.subject import PREGNANCY, Subject

NOTICE = "For research only. ObGynBiometry is not a medical device."
_UNKNOWN_READER = "a reader who was not recorded"
"""Cases of release 0.1 name none."""
_CHARTS = 2
"""So many stand in a report, or one for each fetus if there are more."""


@dataclass(frozen=True)
class Report:
    """Typed results, and the images that they rest on."""

    summaries: tuple[Summary, ...]
    """Of each image that counts."""
    rows: tuple[Row, ...]
    examination: Examination | None = None
    """With one, repeats are combined, and there is what spans images, such as the weight."""

    @classmethod
    def of(cls, *cases: Case, within: Examination | None = None) -> Report:
        """The results of one scan, for one task or several.

        `within` is the examination by whose dates and charts they are interpreted.
        """
        summarised = within.summary if within else summarise
        return cls.of_images(list(map(summarised, _reportable(cases))))

    @classmethod
    def of_images(cls, images: Sequence[Summary]) -> Report:
        """The same, from cases that have been summarised."""
        by_case = {id(summary.case): summary for summary in images}
        counting = _reportable(summary.case for summary in images)
        summaries = tuple(by_case[id(case)] for case in counting)
        rows = []
        for summary in summaries:
            rows += rows_of_image(summary)
        return cls(summaries, tuple(rows))

    @classmethod
    def of_examination(cls, examination: Examination) -> Report:
        """The results of a whole examination."""
        cases = _reportable(examination.gathered.cases)
        return cls(tuple(map(examination.summary, cases)), examination.rows, examination)

    def require_results(self) -> None:
        """Raise `NoReport` if every case is blank or rejected."""
        if not self.summaries:
            raise NoReport("There is no result to report.")

    @property
    def cases(self) -> list[Case]:
        """Those that count, as they are written to files."""
        return [summary.case for summary in self.summaries]

    @property
    def subject(self) -> Subject:
        """What it is about."""
        return self.summaries[0].task.subject

    @property
    def entered(self) -> Entered:
        """What the examination needs besides its cases, to give this report again."""
        if self.examination is None:
            return Entered()
        return self.examination.portable

    @property
    def results(self) -> list[Result]:
        """Every value, in the order of the table."""
        return [row.result for row in self.rows]

    @property
    def fetuses(self) -> list[str]:
        """The letters of those that have results. A report with no fetus has the first letter."""
        return sorted({result.fetus for result in self.results})

    @property
    def names_fetuses(self) -> bool:
        """Whether it must say whose each value is."""
        letters = set(self.fetuses)
        for case in self.cases:
            letters.update(rival.fetus for rival in case.rivals)
        return bool(letters - {FETUSES[0]})

    def rows_of(self, fetus: str) -> list[Row]:
        """One fetus's part."""
        return [row for row in self.rows if row.result.fetus == fetus]

    @cached_property
    def lines(self) -> tuple[Line, ...]:
        """The table as people read it, fetus by fetus. The pregnancy's dates stand apart."""
        rows = [row for row in self.rows if row.result.quantity.section is not Section.DATES]
        return tuple(lines_of(rows))

    def lines_of(self, fetus: str) -> list[Line]:
        """One fetus's part of those."""
        return [line for line in self.lines if line.fetus == fetus]

    @property
    def dates(self) -> list[Result]:
        """The pregnancy's age and due date, once for all fetuses. Their notes name the source."""
        dates: dict[object, Result] = {}
        for result in self.results:
            if result.quantity.section is Section.DATES:
                dates.setdefault((result.quantity, result.value), result)
        return list(dates.values())

    @property
    def approved(self) -> bool:
        """Whether every image and every row is, and nothing is in conflict."""
        if any(summary.status is not Status.APPROVED for summary in self.summaries):
            return False
        return not self._conflict and all(result.approved for result in self.results)

    @property
    def _conflict(self) -> str:
        if self.examination is None:
            return Examination(self.cases).scale_conflict if self.summaries else ""
        if self.examination.conflict:
            return f"Not approved: {self.examination.conflict}"
        return self.examination.scale_conflict

    @property
    def readers(self) -> list[str]:
        """Who approved its images."""
        names = [case.reader or _UNKNOWN_READER for case in self.cases if case.state == "approved"]
        return list(dict.fromkeys(names))

    @property
    def review(self) -> str:
        """Its review state as a sentence."""
        waiting = [summary for summary in self.summaries if summary.status is not Status.APPROVED]
        if self.approved:
            return f"Approved by {', '.join(self.readers)}."
        if all(summary.case.state == "approved" for summary in waiting):
            return self._conflict or LAPSED
        if any(summary.status is Status.DISPUTED for summary in waiting):
            return "Not approved: its readers disagree, and somebody must choose."
        if len(self.summaries) == 1:
            return waiting[0].review
        return f"Not approved: {len(waiting)} of {len(self.summaries)} images."

    def remarks(self) -> list[str]:
        """Each method with its evidence and scale, and all that must be read with the values."""
        lines = []
        for summary in self.summaries:
            task = summary.case.task.capitalize()
            lines.append(f"{task}: {summary.method}. {summary.case.calibration.describe()}")
            lines += summary.remarks
        return list(dict.fromkeys(lines))

    def findings(self, fetus: str) -> list[str]:
        """One fetus's findings."""
        texts: list[str] = []
        for row in self.rows_of(fetus):
            texts += (finding.text for finding in row.result.findings)
        return list(dict.fromkeys(texts))

    def questions(self, fetus: str) -> list[str]:
        """What the clinician must settle before one fetus's values can be relied on."""
        texts = []
        for row in self.rows_of(fetus):
            for note in row.result.notes:
                if note.is_question or note.is_doubt:
                    texts.append(note.text)
        return list(dict.fromkeys(texts))

    def notes(self, fetus: str) -> list[str]:
        """One fetus's notes, each after the titles of the values that it is about."""
        titles_by_note: dict[str, list[str]] = {}
        for row in self.rows_of(fetus):
            if row.result.notes:
                titles_by_note.setdefault(row.result.note, []).append(row.result.title)
        lines = []
        for note, titles in titles_by_note.items():
            lines.append(f"{', '.join(dict.fromkeys(titles))}: {note}")
        return lines

    def charts(self) -> list[Chart]:
        """Growth charts if there is an age to draw them by, and otherwise the tasks' own curves."""
        if self.subject is PREGNANCY:
            growth = growth_charts.most_telling(self.examination or Examination(self.cases))
            if growth:
                return growth[: max(_CHARTS, len(self.fetuses))]
        charts = []
        for summary in self.summaries:
            if summary.is_clip or not summary.task.whole_clip:
                charts += summary.task.display.charts(summary.case)
        return charts[:_CHARTS]


def _reportable(cases: Iterable[Case]) -> list[Case]:
    """The cases that have a result, in a fixed order. A picture loaded twice is reported once."""
    kept: dict[object, Case] = {}
    for case in cases:
        if case.state == "rejected" or case.is_blank:
            continue
        picture = case.task, case.source.key, case.source.content, case.first_frame, case.fetus
        if picture not in kept or case.state == "approved" or kept[picture].state != "approved":
            kept[picture] = case
    return sorted(kept.values(), key=place_in_report)


def place_in_report(case: Case) -> tuple[str, int, object]:
    """A sorting key, by which cases stand in the same order wherever they were read from."""
    return case.fetus, list(TASKS).index(case.task), case.source.identity
