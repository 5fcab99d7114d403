"""Two readers, two patients, twins and moving folders, in any order of steps.

OBGYN_MACHINE_STEPS sets the number of steps, and OBGYN_MACHINE_SEED which ones are taken.
"""

import copy
import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pydicom
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from clinic import pdf_text
from helpers import obgyn, table
from host import pythonqt
from killing import Killed, KillSwitch
from ledger import Ledger, Seen, Work, is_close, repeats_that_give
from obgyn.errors import ObGynError, WouldOverwrite
from obgyn.record.folder import examination_stem
from practice import SIZE_OF, Slicer, StructuredReport, case_files, draw, rows_named, write_scan

STEPS = int(os.environ.get("OBGYN_MACHINE_STEPS", "200"))
SEED = int(os.environ.get("OBGYN_MACHINE_SEED", "1"))
STEPS_IN_A_RUN = 40
MOST_PROJECTS = 3


@dataclass(frozen=True)
class Study:
    patient: str
    day: str
    scans: tuple
    tasks: tuple
    last_periods: tuple = ()
    """Those that may be typed. No two patients have one in common."""

    def age_days(self, last_period):
        return (date.fromisoformat(self.day) - date.fromisoformat(last_period)).days


TWINS = Study(
    "Clara",
    "20260601",
    ("clara/head.dcm", "clara/twin.dcm"),
    ("head", "femur"),
    ("2026-01-12", "2026-01-05"),
)
TWINS_EARLIER = Study("Clara", "20260401", ("clara/early.dcm",), ("crl", "head"))
SINGLETON = Study(
    "Dora", "20260601", ("dora/head.dcm",), ("head", "femur"), ("2026-01-01", "2026-01-20")
)
STUDIES = (TWINS, TWINS_EARLIER, SINGLETON)
STUDY_OF = {scan: study for study in STUDIES for scan in study.scans}
USUAL_MM = {"head": 160, "femur": 28, "crl": 45}
USERS_FILES = ("head.pdf", "twin.sr.dcm", "head.mask.png", "notes.csv")

scans = st.sampled_from([*STUDY_OF, "clara/head.dcm", "clara/twin.dcm"])
readers = st.sampled_from(["Ann", "Ben"])
routes = st.sampled_from(["scan", "worklist", "case", "sr", "worklist", "case"])
choices = st.integers(0, 5)
"""An index into whatever there is to choose from."""
formats = st.sampled_from([*["csv"] * 8, "csv,mask", "csv,sr", "csv,sr", "csv,sr,pdf"])
"""A report takes as long as ten other steps, and once it is there, every run keeps it in step."""


def chosen(options, choice):
    return options[choice % len(options)]


def scan_named(path):
    return "/".join(Path(path).parts[-2:])


def number(row):
    return float(row["value"]) if row["value"] and row["unit"] != "date" else None


def is_signed(pdf):
    return "not approved" not in pdf.lower()


def is_one_of(value, numbers):
    return any(is_close(value, each) for each in numbers)


@dataclass
class Project:
    """A folder, and all that it must hold."""

    path: Path
    out_name: str
    scans_name: str = "scans"
    works: set = field(default_factory=set)
    """Each that was ever written to it."""
    signed: set = field(default_factory=set)
    foreign: dict = field(default_factory=dict)
    """The bytes of the user's own files, by their paths within `out` or `scans`."""
    users_tables: set = field(default_factory=set)
    was_interrupted: bool = False

    @property
    def out(self):
        return self.path / self.out_name

    @property
    def scans(self):
        return self.path / self.scans_name


@dataclass(frozen=True)
class Shown:
    """One task's case on the screen."""

    slot: tuple
    works: tuple
    """One, or those of the readers who disagree."""
    is_disputed: bool


class Practice(RuleBasedStateMachine):
    """The steps, and what must hold after each."""

    def __init__(self, desktop, folder, counts):
        super().__init__()
        self.counts = counts
        self.last_step = ""
        self.patch = pytest.MonkeyPatch()
        self.scratch = Path(tempfile.mkdtemp(dir=folder))
        self.disk = self.scratch / "disk"
        self.slicer = Slicer(desktop, self.patch, self.disk / "homes")
        self.switch = KillSwitch(self.patch, self.disk)
        self.ledger = Ledger()
        self.projects = []
        self.homes = {"Ann": set(), "Ben": set(), "shared": set()}
        """The works that were made on each computer."""
        self.reader = "Ann"
        self.computer = "Ann"
        self.worklist = None
        """The project whose worklist is open."""
        self.serial = count(1)
        self.scans_by_uid = {}
        self.stems = {}
        """What the names of each study's files start with."""
        self.parsed = {}
        self.now = datetime(2026, 6, 1, 9)
        # Each decision has a time of its own, by which the ledger knows it.
        self.patch.setattr("obgyn.cases.case.datetime", SimpleNamespace(now=lambda: self.now))

    def teardown(self):
        has_failed = sys.exception() is not None
        try:
            if self.projects and not has_failed:
                self.find_everything_again()
        finally:
            self.slicer.quit()
            self.patch.undo()
        if not has_failed:
            shutil.rmtree(self.scratch)

    def find_everything_again(self):
        for computer, works in self.homes.items():
            self.restart("Ann", computer)
            for scan in sorted({work.scan for work in works}):
                self.open_by("scan", scan, 0)
        for project in self.projects:
            self.run_again(project, "csv")
        self.no_decided_work_is_gone()
        self.every_approved_value_is_the_one_that_was_approved()

    @property
    def logic(self):
        return self.slicer.logic

    def took(self, step):
        self.counts[step] += 1
        self.last_step = step
        self.now += timedelta(minutes=1)

    @initialize(out_name=st.sampled_from(["out", "."]), route=routes)
    def begin(self, out_name, route):
        project = Project(self.disk / "project", out_name)
        for picture, (scan, study) in enumerate(STUDY_OF.items()):
            path = write_scan(project.scans / scan, picture, study.patient, study.day)
            self.scans_by_uid[pydicom.dcmread(path).SOPInstanceUID] = scan
            project.foreign["scans", scan] = path.read_bytes()
        project.out.mkdir(exist_ok=True)
        for name in USERS_FILES:
            project.foreign["out", name] = f"The user's own {name}".encode()
            (project.out / name).write_bytes(project.foreign["out", name])
        self.projects.append(project)
        self.restart("Ann", "Ann")
        for study in STUDIES:
            self.logic.open(project.scans / study.scans[0])
            self.stems[study] = examination_stem(self.logic.case.examination_key)
        self.run_again(project, "csv")
        self.restart("Ann", "Ann")
        self.open_by(route, "clara/head.dcm", 0)

    # The screen

    def restart(self, reader, computer):
        self.reader = reader
        self.computer = computer
        self.worklist = None
        self.slicer.start(reader, computer)

    def work_of(self, case):
        return Work.read(case.to_json(), self.scans_by_uid)

    @property
    def scan(self):
        return self.scans_by_uid[self.logic.case.source.instance_uid]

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
        project = chosen(self.projects, choice)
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
            for uid, scan in self.scans_by_uid.items():
                if uid in str(error) or scan in str(error):
                    self.logic.open(project.scans / scan)
            self.logic.open(path)

    def files_to_open(self, route, project, scan):
        if route == "case":
            cases = self.read_all(project.out.glob("[!.]*.case.json"), self.parse_case)
            return [path for path, work in cases.items() if work.scan == scan]
        if route == "sr":
            reports = self.read_all(self.own(project, "*.dcm"), StructuredReport.read)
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

    # A reader's steps

    @rule(reader=readers, is_shared=st.booleans(), route=routes, scan=scans, choice=choices)
    def start_slicer(self, reader, is_shared, route, scan, choice):
        self.took("start Slicer")
        self.restart(reader, "shared" if is_shared else reader)
        self.open_by(route, scan, choice)

    @rule(route=routes, scan=scans, choice=choices)
    def open_image(self, route, scan, choice):
        self.took("open")
        self.open_by(route, scan, choice)

    @precondition(lambda self: self.last_step != "measure")  # Or the simplest run is all of these.
    @rule()
    def measure(self):
        self.took("measure")
        self.logic.set_task("head")
        before = self.end_dispute(0)
        with suppress(WouldOverwrite):
            self.logic.measure()
        if any(work.state != "proposed" for work in before.works):
            assert self.shown() == before

    @rule(choice=choices)
    def edit(self, choice):
        self.took("edit")
        self.draw(choice)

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

    @rule(choice=choices)
    def approve(self, choice):
        self.took("approve")
        self.decide("approved", choice)

    @rule(choice=choices)
    def edit_and_approve(self, choice):
        self.took("edit and approve")
        self.draw(choice)
        self.decide("approved", choice)

    @rule(choice=choices)
    def reject(self, choice):
        self.took("reject")
        self.decide("rejected", choice)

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

    @precondition(lambda self: self.logic.examination().lapsed)
    @rule()
    def approve_again(self):
        self.took("approve again")
        decisions = {self.expect(case, "approved") for case in self.logic.examination().lapsed}
        self.logic.approve_again()
        assert self.logic.examination().lapsed == []
        self.homes[self.computer] |= decisions
        if self.worklist:
            self.worklist.works |= decisions

    @rule(choice=choices)
    def edit_and_undo(self, choice):
        self.took("edit and undo")
        first = self.turn_to(choice)
        self.draw(choice)
        edited = self.shown()
        self.logic.undo()
        self.note(edited, self.shown())
        if first.works[0].is_decided:
            assert self.shown() == first

    @precondition(lambda self: self.worklist)
    @rule(choice=choices)
    def choose_in_worklist(self, choice):
        self.took("choose in a worklist")
        for name in self.logic.review.summary().disputed[:1]:
            self.counts["(disputes that were ended)"] += 1
            opinions = self.logic.review.dispute(name).opinions
            opinion = chosen(opinions, choice)
            self.ledger.take_back([self.work_of(each.case) for each in opinions if each.case])
            if opinion.case:
                self.ledger.revive(self.work_of(opinion.case))
            self.logic.review.choose(name, opinion.reader)

    @rule(choice=choices)
    def change_date(self, choice):
        self.took("change a date")
        self.type_date(choice)

    def type_date(self, choice):
        study = STUDY_OF[self.scan]
        self.logic.set_examination(lmp=chosen([*study.last_periods, None], choice))

    @rule(choice=choices)
    def change_scale(self, choice):
        self.took("change the scale")
        self.type_scale(choice)

    def type_scale(self, choice):
        mm_per_px = round(0.49 + 0.0003 * next(self.serial), 4)
        for work in self.change_image(lambda: self.logic.set_scale(mm_per_px), choice):
            assert work.mm_per_px == mm_per_px
            assert work.state != "approved"

    @precondition(lambda self: STUDY_OF[self.scan].patient == TWINS.patient)
    @rule(fetus=st.sampled_from("BA"), choice=choices)
    def say_which_twin(self, fetus, choice):
        self.took("say which twin")
        for work in self.change_image(lambda: self.logic.set_fetus(fetus), choice):
            assert work.fetus == fetus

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

    @rule(choice=choices, formats=formats, agrees=st.booleans())
    def export(self, choice, formats, agrees):
        self.took("export")
        self.export_to(chosen(self.projects, choice), formats, agrees)

    @rule(choice=choices, formats=formats, agrees=st.booleans())
    def approve_and_export(self, choice, formats, agrees):
        self.took("approve and export")
        self.decide("approved", choice)
        self.export_to(chosen(self.projects, choice), formats, agrees)

    @rule(reader=readers, is_shared=st.booleans(), scan=scans, choice=choices, formats=formats)
    def review_and_rerun(self, reader, is_shared, scan, choice, formats):
        self.took("review and re-run")
        self.restart(reader, "shared" if is_shared else reader)
        self.open_by("worklist", scan, choice)
        self.draw(choice)
        self.decide("rejected" if choice == 5 else "approved", choice)
        self.run_again(self.worklist, formats)

    def export_to(self, project, formats, agrees=False):
        self.logic.set_task(STUDY_OF[self.scan].tasks[0])
        if self.end_dispute(0).works[0].mm is None:
            self.draw(0)
        exported = []
        for case in self.logic.examination().cases:
            exported += map(self.work_of, case.rivals or [case])
        try:
            self.logic.export(project.out, formats.split(","))
        except WouldOverwrite:
            self.counts["(exports that asked first)"] += 1
            if not agrees:
                return
            (shown,) = self.shown().works
            self.ledger.take_back([work for work in project.works if work.slot == shown.slot])
            self.ledger.revive(shown)
            self.logic.export(project.out, formats.split(","), overwrite=True)
        self.read_cases(project)
        replaced = self.ledger.replaced_in(project.works)
        project.works |= {work for work in exported if work.is_decided} - replaced
        self.check_examination(project, STUDY_OF[self.scan], formats)

    @precondition(lambda self: not self.worklist)
    @rule(reader=readers, is_shared=st.booleans())
    def reopen_scene(self, reader, is_shared):
        self.took("reopen a scene")
        scene = self.scratch / "scene.mrb"
        scan = self.scan
        decisions = set()
        for shown in self.shown_for_each_task():
            decisions |= {work for work in shown.works if work.is_decided}
        self.slicer.save_scene(scene)
        self.restart(reader, "shared" if is_shared else reader)
        self.slicer.load_scene(scene)
        assert self.scan == scan
        self.check_screen()
        verdicts = set()
        for shown in self.shown_for_each_task():
            verdicts |= {(shown.slot, work.verdict) for work in shown.works}
        for decision in decisions:
            is_taken_back = decision.signature in self.ledger.taken_back
            assert is_taken_back or (decision.slot, decision.verdict) in verdicts

    # The command line, and the folders

    @rule(choice=choices, formats=formats)
    def rerun(self, choice, formats):
        self.took("re-run")
        self.run_again(chosen(self.projects, choice), formats)

    def run_again(self, project, formats):
        out = project.out
        measure = ["measure", "head", "--out", out, "--export"]
        assert obgyn(*measure, "csv,case", project.scans) == 0
        if formats != "csv":
            assert obgyn(*measure, f"case,{formats}", project.scans / self.scan) == 0
        of_examinations = formats.replace(",mask", "")
        obgyn("report", out, "--out", out, "--export", of_examinations)
        project.was_interrupted = False
        self.read_cases(project)
        for study in STUDIES:
            self.check_examination(project, study, of_examinations)
        for scan in STUDY_OF:
            self.check_rows(project, (scan, "head"))

    def leave_worklist(self, project):
        """Nobody moves a folder under an open worklist. Other images stay in the scene."""
        if self.worklist is project:
            self.open_by("scan", self.scan, self.projects.index(project))

    @rule(choice=choices, is_elsewhere=st.booleans())
    def move_project(self, choice, is_elsewhere):
        self.took("move a folder" if is_elsewhere else "rename a folder")
        project = chosen(self.projects, choice)
        self.leave_worklist(project)
        parent = self.disk / f"archive {next(self.serial)}" if is_elsewhere else project.path.parent
        parent.mkdir(exist_ok=True)
        project.path = project.path.rename(parent / f"project {next(self.serial)}")
        if project.out == project.path and not is_elsewhere:
            scans_name = f"scans {next(self.serial)}"
            project.scans.rename(project.path / scans_name)
            project.scans_name = scans_name

    @precondition(lambda self: len(self.projects) < MOST_PROJECTS)
    @rule(choice=choices)
    def copy_project(self, choice):
        self.took("copy a folder")
        original = chosen(self.projects, choice)
        project = copy.deepcopy(original)
        project.path = self.disk / f"copy {next(self.serial)}"
        shutil.copytree(original.path, project.path, copy_function=shutil.copy)
        self.projects.append(project)

    @rule(choice=choices)
    def comment_in_table(self, choice):
        self.took("comment in the table")
        project = chosen(self.projects, choice)
        path = project.out / "measurements.csv"
        if path.exists() and path.read_bytes() not in project.users_tables:
            path.write_bytes(path.read_bytes() + f"Ask Ben about {next(self.serial)}\n".encode())
            project.users_tables.add(path.read_bytes())

    @rule(
        step=st.sampled_from(["export", "re-run", "approve", "export", "edit", "date", "scale"]),
        share=st.integers(0, 30),
        choice=choices,
        formats=formats,
    )
    def kill_a_write(self, step, share, choice, formats):
        self.took("kill a write")
        project = chosen(self.projects, choice)
        steps = {
            "export": lambda: self.export_to(project, formats),
            "re-run": lambda: self.run_again(project, formats),
            "approve": lambda: self.decide("approved", choice),
            "edit": lambda: self.draw(choice),
            "date": lambda: self.type_date(choice),
            "scale": lambda: self.type_scale(choice),
        }
        writes_to_folder = step in ("export", "re-run")
        scan = self.scan
        homes = copy.deepcopy(self.homes)
        works = [set(each.works) for each in self.projects]
        with self.switch.armed(share if writes_to_folder else share % (5 if self.worklist else 1)):
            try:
                steps[step]()
            except (ObGynError, AssertionError):
                if not self.switch.has_fired:
                    raise
        if not self.switch.has_fired:
            return
        self.counts["(writes that were killed)"] += 1
        self.slicer.quit()
        self.switch.restore()
        pythonqt.slot_errors[:] = [e for e in pythonqt.slot_errors if not isinstance(e, Killed)]
        # What the step was writing may be there or not. All that was there before must be.
        self.homes = homes
        for each, earlier in zip(self.projects, works, strict=True):
            each.works = earlier
        project.was_interrupted |= writes_to_folder
        self.restart(self.reader, self.computer)
        self.open_by("scan", scan, choice)

    # Reading the folders

    def read_all(self, paths, parse):
        """What each file holds, by its path. The same bytes are parsed once."""
        found = {}
        for path in sorted(paths):
            key = parse.__name__, hashlib.sha256(path.read_bytes()).digest()
            if key not in self.parsed:
                self.parsed[key] = parse(path)
            found[path] = self.parsed[key]
        return found

    def parse_case(self, path):
        return Work.read(path.read_bytes(), self.scans_by_uid)

    def read_cases(self, project):
        paths = project.path.rglob("[!.]*.case.json")
        works = set(self.read_all(paths, self.parse_case).values())
        project.works |= works
        return works

    def own(self, project, pattern):
        """The package's own files in the output folder and below. Hidden ones are drafts."""
        paths = []
        for path in project.out.rglob(pattern):
            is_users = path.name in USERS_FILES or project.scans in path.parents
            if not is_users and not path.name.startswith("."):
                paths.append(path)
        return paths

    def measurements(self, project):
        path = project.out / "measurements.csv"
        if not path.exists() or path.read_bytes() in project.users_tables:
            return []
        return table(project.out)

    # The invariants

    @invariant()
    def no_decided_work_is_gone(self):
        for project in self.projects:
            present = self.read_cases(project)
            assert {work for work in project.works if work.is_decided} <= present
            reports = self.read_all(self.own(project, "*.dcm"), StructuredReport.read)
            texts = self.read_all(self.own(project, "*.pdf"), pdf_text)
            signed = {report for report in reports.values() if report.is_verified}
            signed |= {text for text in texts.values() if is_signed(text)}
            assert project.signed <= signed
            project.signed = signed

    @invariant()
    def every_approved_value_is_the_one_that_was_approved(self):
        for project in self.projects:
            decisions = {work for work in project.works if work.is_decided}
            assert all(map(self.ledger.has, decisions))
            for row in self.measurements(project):
                if row["status"] == "approved":
                    self.check_approved_row(row)
            for study in STUDIES:
                self.check_approved_table(study, self.examination_table(project, study))
            for report in self.read_all(self.own(project, "*.dcm"), StructuredReport.read).values():
                if report.is_verified:
                    self.check_verified(report)

    @invariant()
    def all_outputs_agree(self):
        for project in self.projects:
            if project.was_interrupted:
                continue
            cases = self.read_all(project.out.glob("[!.]*.case.json"), self.parse_case)
            for row in self.measurements(project):
                work = cases.get(project.out / f"{row['output']}.{row['task']}.case.json")
                assert work is None or work.scan == scan_named(row["file"])
            for study in STUDIES:
                self.check_reports_of(project, study)

    @invariant()
    def no_foreign_file_has_changed(self):
        for project in self.projects:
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

    def examination_table(self, project, study):
        path = project.out / f"{self.stems[study]}.csv"
        return table(project.out, path.name) if path.exists() else []

    def check_approved_table(self, study, rows):
        by_name = {(row["fetus"], row["name"]): row for row in rows}
        for (fetus, name), row in by_name.items():
            if name == "GA_known" and number(row) is not None:
                self.check_age(study, row)
            for task in study.tasks:
                if name == SIZE_OF[task] and row["status"] == "approved":
                    self.check_approved_size(study, task, fetus, by_name)

    def check_age(self, study, row):
        """It comes from this patient's own last period, or this fetus's own approved CRL."""
        if number(row) in map(study.age_days, study.last_periods):
            return
        assert study is TWINS, row
        crls = self.ledger.approvals(TWINS_EARLIER.scans, "crl")
        assert row["fetus"] in [work.fetus for work in crls], row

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
        assert set(report.verifiers) <= readers

    def check_reports_of(self, project, study):
        """An examination's SR and PDF say what its table does, as long as they bear its name.

        A signed one stays while an image that it doesn't show is being worked on.
        """
        stem = self.stems[study]
        rows = self.examination_table(project, study)
        sizes = [row for row in rows if row["name"] in SIZE_OF.values() and row["value"]]
        is_approved = {row["status"] for row in rows} == {"approved"}
        paths = project.out.glob(f"{stem}.sr.dcm")
        for report in self.read_all(paths, StructuredReport.read).values():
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
        for text in self.read_all(project.out.glob(f"{stem}.pdf"), pdf_text).values():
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
        for row in self.measurements(project):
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
        rows = self.examination_table(project, study)
        assert rows, study
        stem = self.stems[study]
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


def test_no_order_of_steps_loses_or_mixes_up_decided_work(desktop, tmp_path):
    counts = Counter()

    @seed(SEED)
    def practice():
        return Practice(desktop, tmp_path, counts)

    limits = settings(
        max_examples=max(1, STEPS // STEPS_IN_A_RUN),
        stateful_step_count=STEPS_IN_A_RUN + 1,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    try:
        run_state_machine_as_test(practice, settings=limits)
    finally:
        steps = sum(taken for step, taken in counts.items() if not step.startswith("("))
        print(f"\n{steps} steps with the seed {SEED}: {dict(counts)}")


def test_a_killed_run_loses_nothing_and_the_next_one_goes_on(desktop, monkeypatch, tmp_path):
    scans = tmp_path / "scans"
    out = tmp_path / "out"
    for picture in range(30):
        write_scan(scans / f"{picture:02}.dcm", picture, f"P-{picture}")
    slicer = Slicer(desktop, monkeypatch, tmp_path / "homes")
    logic = slicer.start("Ann")
    logic.open(scans / "01.dcm")
    draw(logic, "head", 151.8)
    logic.approve()
    logic.export(out, ["csv", "sr"])
    slicer.quit()
    (signed,) = out.glob("*.sr.dcm")
    signed_bytes = signed.read_bytes()
    arguments = ["measure", "head", scans, "--out", out, "--export", "csv,case,overlay,sr"]
    process = subprocess.Popen([sys.executable, "-m", "obgyn", *arguments])
    while process.poll() is None and len(list(out.glob("*.case.json"))) < 5:
        time.sleep(0.002)

    process.kill()

    assert process.wait() == -signal.SIGKILL
    assert "approved" in [case["state"] for case in case_files(out)]
    assert obgyn(*arguments) == 0
    rows = rows_named(out, "HC")
    assert sorted(row["file"] for row in rows) == sorted(map(str, scans.iterdir()))
    assert sorted(row["output"] for row in rows) == sorted(path.stem for path in scans.iterdir())
    assert [row["value"] for row in rows if row["status"] == "approved"] == ["151.800"]
    assert signed.read_bytes() == signed_bytes
