"""What the folders must hold, by the ledger of the readers' decisions."""

import re
from collections import defaultdict

from clinic import pdf_text
from ledger import is_close, repeats_that_give
from machine.studies import STUDIES, STUDY_OF, TWINS, TWINS_EARLIER, scan_named
from practice import SIZE_OF, StructuredReport


def number(row):
    return float(row["value"]) if row["value"] and row["unit"] != "date" else None


def is_signed(pdf):
    return "not approved" not in pdf.lower()


def is_one_of(value, numbers):
    return any(is_close(value, each) for each in numbers)


class Checks:
    """The invariants, and the checks of what a step has just written."""

    def __init__(self, ledger, folders):
        self.ledger = ledger
        self.folders = folders

    def no_decided_work_is_gone(self):
        for project in self.folders.projects:
            present = self.folders.read_cases(project)
            assert {work for work in project.works if work.is_decided} <= present
            reports = self.folders.read_all(
                self.folders.own(project, "*.dcm"), StructuredReport.read
            )
            texts = self.folders.read_all(self.folders.own(project, "*.pdf"), pdf_text)
            signed = {report for report in reports.values() if report.is_verified}
            signed |= {text for text in texts.values() if is_signed(text)}
            assert project.signed <= signed
            project.signed = signed

    def every_approved_value_is_the_one_that_was_approved(self):
        for project in self.folders.projects:
            decisions = {work for work in project.works if work.is_decided}
            assert all(map(self.ledger.has, decisions))
            for row in self.folders.measurements(project):
                if row["status"] == "approved":
                    self.check_approved_row(row)
            for study in STUDIES:
                self.check_approved_table(study, self.folders.examination_table(project, study))
            for report in self.folders.read_all(
                self.folders.own(project, "*.dcm"), StructuredReport.read
            ).values():
                if report.is_verified:
                    self.check_verified(report)

    def all_outputs_agree(self):
        for project in self.folders.projects:
            if project.was_interrupted:
                continue
            cases = self.folders.read_all(
                project.out.glob("[!.]*.case.json"), self.folders.parse_case
            )
            for row in self.folders.measurements(project):
                work = cases.get(project.out / f"{row['output']}.{row['task']}.case.json")
                assert work is None or work.scan == scan_named(row["file"])
            for study in STUDIES:
                self.check_reports_of(project, study)

    def no_foreign_file_has_changed(self):
        for project in self.folders.projects:
            for (folder, name), content in project.foreign.items():
                assert (getattr(project, folder) / name).read_bytes() == content
            tables = {path.read_bytes() for path in project.out.rglob("*.csv")}
            assert project.users_tables <= tables

    def check_approved_row(self, row):
        approvals = self.ledger.approvals([scan_named(row["file"])], row["task"])
        own = [work for work in approvals if work.reader == row["reader"]]
        seen = [self.ledger.decisions[work].values for work in own]
        if row["name"] == SIZE_OF[row["task"]]:
            assert is_one_of(number(row), [work.mm for work in own]), row
        if number(row) is not None:
            assert is_one_of(number(row), [values.get(row["name"]) for values in seen]), row

    def check_approved_table(self, study, rows):
        by_name = {(row["fetus"], row["name"]): row for row in rows}
        assert len({row["value"] for row in rows if row["name"] == "EDD"}) <= 1, rows
        for (fetus, name), row in by_name.items():
            if name == "heart_rate" and row["value"]:
                self.check_heart_rate(study, row)
            if name == "GA_known" and number(row) is not None:
                self.check_age(study, row)
            for task in study.tasks:
                if name == SIZE_OF[task] and row["status"] == "approved":
                    self.check_approved_size(study, task, fetus, by_name)

    def check_heart_rate(self, study, row):
        """It was typed for this fetus at this visit, and is approved only if it was signed."""
        typed = study, row["fetus"], number(row)
        assert typed in self.ledger.heart_rates, row
        assert row["status"] != "approved" or typed in self.ledger.signed_heart_rates, row

    def check_age(self, study, row):
        """It comes from this patient's own last period, or from one of her own scans."""
        if row["note"].startswith("By the last period"):
            assert number(row) in map(study.age_days, study.last_periods), row
        elif not row["note"].startswith("By today's ultrasound"):
            assert study is TWINS, row
            assert "of 2026-04-01" in row["note"], row
            scans = TWINS_EARLIER.scans
            is_approved = any(self.ledger.approvals(scans, task) for task in TWINS_EARLIER.tasks)
            assert is_approved or "isn't approved" in row["note"], row

    def check_approved_size(self, study, task, fetus, by_name):
        size = by_name[fetus, SIZE_OF[task]]
        approvals = self.ledger.approvals(study.scans, task)
        own = [work for work in approvals if work.fetus == fetus]
        ways = list(repeats_that_give(number(size), own))
        assert ways, size
        centile = by_name.get((fetus, f"{SIZE_OF[task]}_centile"))
        if centile and centile["status"] == "approved" and centile["value"]:
            age_days = number(by_name[fetus, "GA_known"])
            ages_seen = [self.ledger.decisions[work].age_days for way in ways for work in way]
            assert is_one_of(age_days, ages_seen), centile

    def check_verified(self, report):
        scans = [scan for scan, study in STUDY_OF.items() if study.patient == report.patient]
        readers = set()
        for task, name in SIZE_OF.items():
            for mm in [mm for each, mm in report.sizes if each == name]:
                ways = list(repeats_that_give(mm, self.ledger.approvals(scans, task)))
                assert ways, report
                readers |= {work.reader for way in ways for work in way}
        assert set(report.verifiers) <= readers | self.ledger.signers

    def check_reports_of(self, project, study):
        """An examination's SR and PDF say what its table does, as long as they bear its name.

        A signed one stays while an image that it doesn't show is being worked on.
        """
        stem = self.folders.stems[study]
        rows = self.folders.examination_table(project, study)
        sizes = [row for row in rows if row["name"] in SIZE_OF.values() and row["value"]]
        is_approved = {row["status"] for row in rows} == {"approved"}
        paths = project.out.glob(f"{stem}.sr.dcm")
        for report in self.folders.read_all(paths, StructuredReport.read).values():
            assert report.patient == study.patient
            if report.is_verified and not is_approved:
                self.check_still_holds(report, rows)
                continue
            assert report.is_verified == is_approved
            for row in rows:
                if row["name"].endswith("_z") and row["value"]:
                    assert is_one_of(number(row), report.numbers), row
            for row in sizes:
                assert is_one_of(number(row), [mm for _, mm in report.sizes]), row
        for text in self.folders.read_all(project.out.glob(f"{stem}.pdf"), pdf_text).values():
            assert f"ID: {study.patient}" in text
            if is_signed(text) and not is_approved:
                continue
            assert is_signed(text) == is_approved
            for row in sizes:
                shown = {f"{number(row) + error:.1f} mm" for error in (-0.001, 0.001)}
                assert any(each in text for each in shown), row

    def check_still_holds(self, report, rows):
        """The table approves each of its kinds of size, and ranks an equal one equally."""
        by_name = {(row["fetus"], row["name"]): row for row in rows}
        for name, _ in report.sizes:
            assert "approved" in [row["status"] for row in rows if row["name"] == name], report
        for (fetus, name), row in by_name.items():
            z_score = by_name.get((fetus, f"{name}_z"))
            sizes = [mm for each, mm in report.sizes if each == name]
            if len(sizes) == 1 and is_close(number(row), sizes[0]) and z_score and z_score["value"]:
                assert is_one_of(number(z_score), report.numbers), z_score

    def check_rows(self, project, slot):
        """The rows that were just written show what stands in the folder."""
        by_file = defaultdict(list)
        for row in self.folders.measurements(project):
            if (scan_named(row["file"]), row["task"]) == slot:
                by_file[row["file"]].append(row)
        assert str(project.scans / slot[0]) in by_file
        for rows in by_file.values():  # A copy of the scan in another folder has rows of its own.
            self.check_rows_of_file(project, slot, rows)

    def check_rows_of_file(self, project, slot, rows):
        assert len({row["name"] for row in rows}) == len(rows), rows
        must = self.ledger.must_stand(project.works, slot)
        may = self.ledger.may_stand(project.works, slot)
        status = rows[0]["status"]
        if status == "disputed":
            assert len({work.verdict for work in may}) > 1, rows[0]
        elif status == "rejected":
            assert "rejected" in [work.state for work in may], rows[0]
            assert {work.state for work in must} <= {"rejected"}, rows[0]
        elif status == "approved" or must:
            assert status in ("approved", "needs-review"), (rows[0], must)
            mm = number(rows[0])
            assert is_one_of(mm, [work.mm for work in may if work.state == "approved"]), rows[0]
            for work in must:
                assert work.state == "approved", rows[0]
                assert is_close(mm, work.mm), rows[0]

    def check_examination(self, project, study, formats):
        """The table that was just written shows what stands, as measurements.csv does."""
        rows = self.folders.examination_table(project, study)
        assert rows, study
        stem = self.folders.stems[study]
        if "pdf" in formats and any(row["value"] for row in rows if row["name"] != "GA_known"):
            assert (project.out / f"{stem}.pdf").exists()
        if any("two different scales" in row["note"] for row in rows):
            self.check_two_scales(rows)
            return
        for task in study.tasks:
            sizes = [row for row in rows if row["name"] == SIZE_OF[task] and row["value"]]
            approved = {row["fetus"]: number(row) for row in sizes if row["status"] == "approved"}
            self.check_sizes(project, study, task, approved)

    def check_two_scales(self, rows):
        """Two readers have each set a picture's scale, so none of its examination is approved."""
        assert all(row["status"] != "approved" for row in rows)
        scales = defaultdict(set)
        for row in rows:
            if row["name"] == "source":
                picture, scale = re.search(r"(\w+\.dcm)\. .*?([\d.]+) mm/px", row["note"]).groups()
                scales[picture].add(scale)
        assert any(len(own) > 1 for own in scales.values()), scales

    def check_sizes(self, project, study, task, approved):
        standing = []
        certain = []
        for scan in study.scans:
            may = self.ledger.may_stand(project.works, (scan, task))
            standing += [work for work in may if work.state == "approved"]
            must = self.ledger.must_stand(project.works, (scan, task))
            if len({work.verdict for work in must}) > 1:
                standing = [work for work in standing if work.scan != scan]
            elif must and len({work.verdict for work in may}) == 1:
                certain += [work for work in must if work.state == "approved"][:1]
        for work in certain:
            assert work.fetus in approved, f"{work} is gone from the examination's table"
        for fetus, mm in approved.items():
            own = [work for work in standing if work.fetus == fetus]
            needed = {work.scan for work in certain if work.fetus == fetus}
            ways = repeats_that_give(mm, own)
            assert any(needed <= {work.scan for work in way} for way in ways), (fetus, mm, own)
