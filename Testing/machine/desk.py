"""A reader at Slicer: what she sees and does, all of which goes into the ledger."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest

from ledger import Seen, Work, is_close
from machine.studies import STUDY_OF, USERS_FILES, USUAL_MM, chosen, scan_named
from obgyn.errors import ObGynError
from obgyn.study.approving import why_not_signable
from obgyn.study.report import Report
from practice import StructuredReport, draw


@dataclass(frozen=True)
class Shown:
    """One task's case on the screen."""

    slot: tuple
    works: tuple
    """One, or those of the readers who disagree."""
    is_disputed: bool


class Desk:
    """One reader at one computer at a time."""

    def __init__(self, slicer, ledger, folders, counts):
        self.slicer = slicer
        self.ledger = ledger
        self.folders = folders
        self.counts = counts
        self.homes = {"Ann": set(), "Ben": set(), "shared": set()}
        """The works that were made on each computer."""
        self.reader = "Ann"
        self.computer = "Ann"
        self.worklist = None
        """The project whose worklist is open."""
        self.serial = count(1)
        self.now = datetime(2026, 6, 1, 9)

    @property
    def logic(self):
        return self.slicer.logic

    def restart(self, reader, computer):
        self.reader = reader
        self.computer = computer
        self.worklist = None
        self.slicer.start(reader, computer)

    def work_of(self, case):
        return Work.read(case.to_json(), self.folders.scans_by_uid)

    @property
    def scan(self):
        return self.folders.scans_by_uid[self.logic.case.source.instance_uid]

    def shown(self):
        case = self.logic.case
        works = tuple(map(self.work_of, case.rivals or [case]))
        return Shown((self.scan, case.task), works, bool(case.rivals))

    def shown_for_each_task(self):
        task = self.logic.task.name
        shown = []
        for other in STUDY_OF[self.scan].tasks:
            self.logic.set_task(other)
            shown.append(self.shown())
        self.logic.set_task(task)
        return shown

    def open_by(self, route, scan, choice):
        project = chosen(self.folders.projects, choice)
        self.logic.review.close()
        self.worklist = None
        self.logic.set_task("head")
        files = self.files_to_open(route, project, scan)
        if route == "worklist":
            self.open_worklist(project, scan)
        elif files:
            self.open_export(chosen(files, choice), project)
        else:
            self.logic.open(project.scans / scan)
        self.check_screen()

    def open_export(self, path, project):
        try:
            self.logic.open(path)
        except ObGynError as error:
            if "Open the scan, then the case" not in str(error):
                raise
            self.counts["(scans that had to be opened first)"] += 1
            for uid, scan in self.folders.scans_by_uid.items():
                if uid in str(error) or scan in str(error):
                    self.logic.open(project.scans / scan)
            self.logic.open(path)

    def files_to_open(self, route, project, scan):
        if route == "case":
            cases = self.folders.read_all(
                project.out.glob("[!.]*.case.json"), self.folders.parse_case
            )
            return [path for path, work in cases.items() if work.scan == scan]
        if route == "sr":
            reports = self.folders.read_all(
                self.folders.own(project, "*.dcm"), StructuredReport.read
            )
            patient = STUDY_OF[scan].patient
            return [path for path, report in reports.items() if report.patient == patient]
        return []

    def open_worklist(self, project, scan):
        self.logic.review.open(project.out)
        self.worklist = project
        self.logic.review.summary()  # The list is final once its scans have been checked.
        files = [entry.file for entry in self.logic.review.worklist.entries]
        assert len(set(files)) == len(files)
        names = list(map(scan_named, files))
        assert {name for name in names if Path(name).name not in USERS_FILES} == STUDY_OF.keys()
        self.logic.review.go_to(names.index(scan))
        assert self.scan == scan

    def check_screen(self):
        """The scan has brought its work back, as it last was."""
        works = self.homes[self.computer]
        replaced = self.ledger.replaced_in(works)
        if self.worklist:
            works = {work for work in self.worklist.works if work.reader == self.reader}
            # Where another reader has gone on from her edit, her list shows her last decision.
            others = self.ledger.replaced_in(self.worklist.works - works)
            replaced = self.ledger.replaced_in(works) - others
        for shown in self.shown_for_each_task():
            decisions = {work for work in shown.works if work.is_decided}
            assert all(map(self.ledger.has, decisions)), "nobody decided that"
            assert not decisions & replaced, "it has been replaced"
            verdicts = {work.verdict for work in decisions}
            for standing in self.ledger.must_stand(works, shown.slot):
                assert standing.verdict in verdicts, f"{standing} is gone from {shown}"

    def note(self, before, after):
        """The reader's step has turned one case into another, which is saved at once."""
        if after == before or after.is_disputed:
            return
        (work,) = after.works
        self.ledger.went_on(before.works, work)
        self.ledger.revive(work)
        self.homes[self.computer].add(work)
        if self.worklist:
            self.worklist.works.add(work)

    def turn_to(self, choice):
        """One of the scan's tasks: mostly the first."""
        first, second = STUDY_OF[self.scan].tasks
        self.logic.set_task(second if choice % 3 == 2 else first)
        return self.end_dispute(choice)

    def end_dispute(self, choice):
        """Nothing can be done to a case on which readers disagree, until one is chosen."""
        before = self.shown()
        if not before.is_disputed:
            return before
        self.counts["(disputes that were ended)"] += 1
        work = chosen(before.works, choice)
        self.ledger.take_back([each for each in before.works if each.verdict != work.verdict])
        self.ledger.revive(work)
        self.logic.choose(chosen(self.logic.case.rivals, choice).lineage.revision)
        assert self.shown().works == (work,)
        return self.shown()

    def draw(self, choice):
        before = self.turn_to(choice)
        task = self.logic.task.name
        mm = USUAL_MM[task] + 0.13 * next(self.serial)
        mm_per_px = self.logic.case.calibration.regions[0].mm_per_px[0]
        self.ledger.take_back(before.works)
        draw(self.logic, task, mm, mm_per_px)
        after = self.shown()
        self.note(before, after)
        assert after.works[0].state == "corrected"
        assert is_close(after.works[0].mm, mm)

    def decide(self, state, choice):
        before = self.turn_to(choice)
        if before.works[0].mm is None:
            self.draw(choice)
            before = self.shown()
        decision = self.expect(self.logic.case, state)
        if state == "approved":
            self.logic.approve()
        else:
            self.logic.reject()
        after = self.shown()
        assert after.works == (decision,)
        assert self.logic.summary().status == state
        self.note(before, after)

    def expect(self, case, state):
        """Enter the decision that the reader is about to make on a case, with what she sees."""
        work = self.work_of(case)
        decision = replace(work, state=state, reader=self.reader, decided_at=self.now.isoformat())
        examination = self.logic.examination()
        # A rejected case shows no values until it is approved.
        in_view = replace(case, state="corrected", approval=None)
        examination = examination.with_case(in_view)
        values = {each.name: each.number for each in examination.summary(in_view).measurements}
        ages = [each for each in examination.table() if each.name == "GA_known"]
        age_days = next((age.number for age in ages if age.fetus == work.fetus), None)
        self.ledger.decisions[decision] = Seen(values, age_days)
        self.ledger.take_back([work])
        self.ledger.taken_back.discard(decision.signature)
        self.ledger.went_on([work], decision)
        return decision

    def type_heart_rate(self):
        rate = 100 + next(self.serial)
        self.ledger.heart_rates.add((STUDY_OF[self.scan], self.logic.case.fetus, rate))
        self.logic.type_value("heart_rate", rate)
        assert self.logic.examination().signature is None

    def sign(self, choice):
        """Sign the examination, or be refused. Returns whether it is signed."""
        if self.turn_to(choice).works[0].mm is None:
            self.draw(choice)
        before = self.logic.examination()
        if why_not_signable(before):
            self.counts["(signatures that were refused)"] += 1
            with pytest.raises(ObGynError):
                self.logic.sign()
            return False
        decisions = set()
        for case in before.gathered.cases:
            if not case.is_blank and (case.state != "approved" or case in before.lapsed):
                decisions.add(self.expect(case, "approved"))
        self.logic.sign()
        self.note_signature(decisions)
        return True

    def note_signature(self, decisions):
        signed = self.logic.examination()
        assert signed.signature.reader == self.reader
        assert Report.of_examination(signed).approved
        assert decisions <= set(map(self.work_of, signed.gathered.cases))
        self.ledger.signers.add(self.reader)
        for result in signed.table():
            if result.name == "heart_rate":
                typed = STUDY_OF[self.scan], result.fetus, result.value
                self.ledger.signed_heart_rates.add(typed)
        self.homes[self.computer] |= decisions
        if self.worklist:
            self.worklist.works |= decisions

    def type_date(self, choice):
        study = STUDY_OF[self.scan]
        self.logic.set_examination(lmp=chosen([*study.last_periods, None], choice))

    def type_scale(self, choice):
        mm_per_px = round(0.49 + 0.0003 * next(self.serial), 4)
        for work in self.change_image(lambda: self.logic.set_scale(mm_per_px), choice):
            assert work.mm_per_px == mm_per_px
            assert work.state != "approved"

    def change_image(self, change, choice):
        """A change that holds for all the cases of a scan. Returns those."""
        for task in STUDY_OF[self.scan].tasks:
            self.logic.set_task(task)
            self.end_dispute(choice)
        self.turn_to(choice)
        befores = self.shown_for_each_task()
        for before in befores:
            self.ledger.take_back(before.works)
        change()
        changed = []
        for before, after in zip(befores, self.shown_for_each_task(), strict=True):
            if after.works[0].mm is not None:
                self.note(before, after)
                changed += after.works
        return changed
