"""The steps that readers, the command line and the folders may take."""

import copy
import shutil
import sys
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pydicom
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from helpers import obgyn
from host import pythonqt
from killing import Killed, KillSwitch
from ledger import Ledger
from machine.checks import Checks
from machine.desk import Desk
from machine.folders import Folders, Project
from machine.studies import STUDIES, STUDY_OF, TWINS, USERS_FILES, chosen
from obgyn.errors import ObGynError, WouldOverwrite
from obgyn.record.folder import examination_stem
from practice import Slicer, write_scan

MOST_PROJECTS = 3

scans = st.sampled_from([*STUDY_OF, "clara/head.dcm", "clara/twin.dcm"])
readers = st.sampled_from(["Ann", "Ben"])
routes = st.sampled_from(["scan", "worklist", "case", "sr", "worklist", "case"])
choices = st.integers(0, 5)
"""An index into whatever there is to choose from."""
formats = st.sampled_from([*["csv"] * 8, "csv,mask", "csv,sr", "csv,sr", "csv,sr,pdf"])
"""A report takes as long as ten other steps, and once it is there, every run keeps it in step."""


class Practice(RuleBasedStateMachine):
    """The steps, and what must hold after each."""

    def __init__(self, desktop, folder, counts):
        super().__init__()
        self.counts = counts
        self.last_step = ""
        self.patch = pytest.MonkeyPatch()
        self.scratch = Path(tempfile.mkdtemp(dir=folder))
        self.disk = self.scratch / "disk"
        self.switch = KillSwitch(self.patch, self.disk)
        self.ledger = Ledger()
        self.folders = Folders()
        self.checks = Checks(self.ledger, self.folders)
        slicer = Slicer(desktop, self.patch, self.disk / "homes")
        self.desk = Desk(slicer, self.ledger, self.folders, counts)
        # Each decision has a time of its own, by which the ledger knows it.
        self.patch.setattr("obgyn.cases.case.datetime", SimpleNamespace(now=lambda: self.desk.now))

    @invariant()
    def the_folders_hold_what_was_decided(self):
        self.checks.all_outputs_agree()
        self.checks.every_approved_value_is_the_one_that_was_approved()
        self.checks.no_decided_work_is_gone()
        self.checks.no_foreign_file_has_changed()

    def teardown(self):
        has_failed = sys.exception() is not None
        try:
            if self.folders.projects and not has_failed:
                self.find_everything_again()
        finally:
            self.desk.slicer.quit()
            self.patch.undo()
        if not has_failed:
            shutil.rmtree(self.scratch)

    def find_everything_again(self):
        for computer, works in self.desk.homes.items():
            self.desk.restart("Ann", computer)
            for scan in sorted({work.scan for work in works}):
                self.desk.open_by("scan", scan, 0)
        for project in self.folders.projects:
            self.run_again(project, "csv")
        self.checks.no_decided_work_is_gone()
        self.checks.every_approved_value_is_the_one_that_was_approved()

    def took(self, step):
        self.counts[step] += 1
        self.last_step = step
        self.desk.now += timedelta(minutes=1)

    @initialize(out_name=st.sampled_from(["out", "."]), route=routes)
    def begin(self, out_name, route):
        project = Project(self.disk / "project", out_name)
        for picture, (scan, study) in enumerate(STUDY_OF.items()):
            path = write_scan(project.scans / scan, picture, study.patient, study.day)
            self.folders.scans_by_uid[pydicom.dcmread(path).SOPInstanceUID] = scan
            project.foreign["scans", scan] = path.read_bytes()
        project.out.mkdir(exist_ok=True)
        for name in USERS_FILES:
            project.foreign["out", name] = f"The user's own {name}".encode()
            (project.out / name).write_bytes(project.foreign["out", name])
        self.folders.projects.append(project)
        self.desk.restart("Ann", "Ann")
        for study in STUDIES:
            self.desk.logic.open(project.scans / study.scans[0])
            self.folders.stems[study] = examination_stem(self.desk.logic.case.examination_key)
        self.run_again(project, "csv")
        self.desk.restart("Ann", "Ann")
        self.desk.open_by(route, "clara/head.dcm", 0)

    # A reader's steps

    @rule(reader=readers, is_shared=st.booleans(), route=routes, scan=scans, choice=choices)
    def start_slicer(self, reader, is_shared, route, scan, choice):
        self.took("start Slicer")
        self.desk.restart(reader, "shared" if is_shared else reader)
        self.desk.open_by(route, scan, choice)

    @rule(route=routes, scan=scans, choice=choices)
    def open_image(self, route, scan, choice):
        self.took("open")
        self.desk.open_by(route, scan, choice)

    @precondition(lambda self: self.last_step != "measure")  # Or the simplest run is all of these.
    @rule()
    def measure(self):
        self.took("measure")
        self.desk.logic.set_task("head")
        before = self.desk.end_dispute(0)
        with suppress(WouldOverwrite):
            self.desk.logic.measure()
        if any(work.state != "proposed" for work in before.works):
            assert self.desk.shown() == before

    @rule(choice=choices)
    def edit(self, choice):
        self.took("edit")
        self.desk.draw(choice)

    @rule(choice=choices)
    def approve(self, choice):
        self.took("approve")
        self.desk.decide("approved", choice)

    @rule(choice=choices)
    def edit_and_approve(self, choice):
        self.took("edit and approve")
        self.desk.draw(choice)
        self.desk.decide("approved", choice)

    @rule(choice=choices)
    def reject(self, choice):
        self.took("reject")
        self.desk.decide("rejected", choice)

    @precondition(lambda self: self.desk.logic.examination().lapsed)
    @rule()
    def approve_again(self):
        self.took("approve again")
        decisions = {
            self.desk.expect(case, "approved") for case in self.desk.logic.examination().lapsed
        }
        self.desk.logic.approve_again()
        assert self.desk.logic.examination().lapsed == []
        self.desk.homes[self.desk.computer] |= decisions
        if self.desk.worklist:
            self.desk.worklist.works |= decisions

    @rule(choice=choices, is_conclusion=st.booleans())
    def type_something(self, choice, is_conclusion):
        self.took("type")
        if is_conclusion:
            self.desk.logic.set_conclusion(chosen(["Normal.", "Scan again.", None], choice))
        else:
            self.desk.type_heart_rate()

    @rule(choice=choices, formats=formats)
    def sign_and_export(self, choice, formats):
        self.took("sign and export")
        if self.desk.sign(choice):
            self.export_to(chosen(self.folders.projects, choice), formats)

    @rule(choice=choices)
    def edit_and_undo(self, choice):
        self.took("edit and undo")
        first = self.desk.turn_to(choice)
        self.desk.draw(choice)
        edited = self.desk.shown()
        self.desk.logic.undo()
        self.desk.note(edited, self.desk.shown())
        if first.works[0].is_decided:
            assert self.desk.shown() == first

    @precondition(lambda self: self.desk.worklist)
    @rule(choice=choices)
    def choose_in_worklist(self, choice):
        self.took("choose in a worklist")
        for name in self.desk.logic.review.summary().disputed[:1]:
            self.counts["(disputes that were ended)"] += 1
            opinions = self.desk.logic.review.dispute(name).opinions
            opinion = chosen(opinions, choice)
            self.ledger.take_back([self.desk.work_of(each.case) for each in opinions if each.case])
            if opinion.case:
                self.ledger.revive(self.desk.work_of(opinion.case))
            self.desk.logic.review.choose(name, opinion.reader)

    @rule(choice=choices)
    def change_date(self, choice):
        self.took("change a date")
        self.desk.type_date(choice)

    @rule(choice=choices)
    def change_scale(self, choice):
        self.took("change the scale")
        self.desk.type_scale(choice)

    @precondition(lambda self: STUDY_OF[self.desk.scan].patient == TWINS.patient)
    @rule(fetus=st.sampled_from("BA"), choice=choices)
    def say_which_twin(self, fetus, choice):
        self.took("say which twin")
        for work in self.desk.change_image(lambda: self.desk.logic.set_fetus(fetus), choice):
            assert work.fetus == fetus

    @rule(choice=choices, formats=formats, agrees=st.booleans())
    def export(self, choice, formats, agrees):
        self.took("export")
        self.export_to(chosen(self.folders.projects, choice), formats, agrees)

    @rule(choice=choices, formats=formats, agrees=st.booleans())
    def approve_and_export(self, choice, formats, agrees):
        self.took("approve and export")
        self.desk.decide("approved", choice)
        self.export_to(chosen(self.folders.projects, choice), formats, agrees)

    @rule(reader=readers, is_shared=st.booleans(), scan=scans, choice=choices, formats=formats)
    def review_and_rerun(self, reader, is_shared, scan, choice, formats):
        self.took("review and re-run")
        self.desk.restart(reader, "shared" if is_shared else reader)
        self.desk.open_by("worklist", scan, choice)
        self.desk.draw(choice)
        self.desk.decide("rejected" if choice == 5 else "approved", choice)
        self.run_again(self.desk.worklist, formats)

    def export_to(self, project, formats, agrees=False):
        self.desk.logic.set_task(STUDY_OF[self.desk.scan].tasks[0])
        if self.desk.end_dispute(0).works[0].mm is None:
            self.desk.draw(0)
        exported = []
        for case in self.desk.logic.examination().cases:
            exported += map(self.desk.work_of, case.rivals or [case])
        try:
            self.desk.logic.export(project.out, formats.split(","))
        except WouldOverwrite:
            self.counts["(exports that asked first)"] += 1
            if not agrees:
                return
            (shown,) = self.desk.shown().works
            self.ledger.take_back([work for work in project.works if work.slot == shown.slot])
            self.ledger.revive(shown)
            self.desk.logic.export(project.out, formats.split(","), overwrite=True)
        self.folders.read_cases(project)
        replaced = self.ledger.replaced_in(project.works)
        project.works |= {work for work in exported if work.is_decided} - replaced
        self.checks.check_examination(project, STUDY_OF[self.desk.scan], formats)

    @precondition(lambda self: not self.desk.worklist)
    @rule(reader=readers, is_shared=st.booleans())
    def reopen_scene(self, reader, is_shared):
        self.took("reopen a scene")
        scene = self.scratch / "scene.mrb"
        scan = self.desk.scan
        decisions = set()
        for shown in self.desk.shown_for_each_task():
            decisions |= {work for work in shown.works if work.is_decided}
        self.desk.slicer.save_scene(scene)
        self.desk.restart(reader, "shared" if is_shared else reader)
        self.desk.slicer.load_scene(scene)
        assert self.desk.scan == scan
        self.desk.check_screen()
        verdicts = set()
        for shown in self.desk.shown_for_each_task():
            verdicts |= {(shown.slot, work.verdict) for work in shown.works}
        for decision in decisions:
            is_taken_back = decision.signature in self.ledger.taken_back
            assert is_taken_back or (decision.slot, decision.verdict) in verdicts

    # The command line, and the folders

    @rule(choice=choices, formats=formats)
    def rerun(self, choice, formats):
        self.took("re-run")
        self.run_again(chosen(self.folders.projects, choice), formats)

    def run_again(self, project, formats):
        out = project.out
        measure = ["measure", "head", "--out", out, "--export"]
        assert obgyn(*measure, "csv,case", project.scans) == 0
        if formats != "csv":
            assert obgyn(*measure, f"case,{formats}", project.scans / self.desk.scan) == 0
        of_examinations = formats.replace(",mask", "")
        obgyn("report", out, "--out", out, "--export", of_examinations)
        project.was_interrupted = False
        self.folders.read_cases(project)
        for study in STUDIES:
            self.checks.check_examination(project, study, of_examinations)
        for scan in STUDY_OF:
            self.checks.check_rows(project, (scan, "head"))

    def leave_worklist(self, project):
        """Nobody moves a folder under an open worklist. Other images stay in the scene."""
        if self.desk.worklist is project:
            self.desk.open_by("scan", self.desk.scan, self.folders.projects.index(project))

    @rule(choice=choices, is_elsewhere=st.booleans())
    def move_project(self, choice, is_elsewhere):
        self.took("move a folder" if is_elsewhere else "rename a folder")
        project = chosen(self.folders.projects, choice)
        self.leave_worklist(project)
        parent = (
            self.disk / f"archive {next(self.desk.serial)}" if is_elsewhere else project.path.parent
        )
        parent.mkdir(exist_ok=True)
        project.path = project.path.rename(parent / f"project {next(self.desk.serial)}")
        if project.out == project.path and not is_elsewhere:
            scans_name = f"scans {next(self.desk.serial)}"
            project.scans.rename(project.path / scans_name)
            project.scans_name = scans_name

    @precondition(lambda self: len(self.folders.projects) < MOST_PROJECTS)
    @rule(choice=choices)
    def copy_project(self, choice):
        self.took("copy a folder")
        original = chosen(self.folders.projects, choice)
        project = copy.deepcopy(original)
        project.path = self.disk / f"copy {next(self.desk.serial)}"
        shutil.copytree(original.path, project.path, copy_function=shutil.copy)
        self.folders.projects.append(project)

    @rule(choice=choices)
    def comment_in_table(self, choice):
        self.took("comment in the table")
        project = chosen(self.folders.projects, choice)
        path = project.out / "measurements.csv"
        if path.exists() and path.read_bytes() not in project.users_tables:
            path.write_bytes(
                path.read_bytes() + f"Ask Ben about {next(self.desk.serial)}\n".encode()
            )
            project.users_tables.add(path.read_bytes())

    @rule(
        step=st.sampled_from(["export", "re-run", "approve", "export", "edit", "date", "scale"]),
        share=st.integers(0, 30),
        choice=choices,
        formats=formats,
    )
    def kill_a_write(self, step, share, choice, formats):
        self.took("kill a write")
        project = chosen(self.folders.projects, choice)
        steps = {
            "export": lambda: self.export_to(project, formats),
            "re-run": lambda: self.run_again(project, formats),
            "approve": lambda: self.desk.decide("approved", choice),
            "edit": lambda: self.desk.draw(choice),
            "date": lambda: self.desk.type_date(choice),
            "scale": lambda: self.desk.type_scale(choice),
        }
        writes_to_folder = step in ("export", "re-run")
        scan = self.desk.scan
        homes = copy.deepcopy(self.desk.homes)
        works = [set(each.works) for each in self.folders.projects]
        with self.switch.armed(
            share if writes_to_folder else share % (5 if self.desk.worklist else 1)
        ):
            try:
                steps[step]()
            except (ObGynError, AssertionError):
                if not self.switch.has_fired:
                    raise
        if not self.switch.has_fired:
            return
        self.counts["(writes that were killed)"] += 1
        self.desk.slicer.quit()
        self.switch.restore()
        pythonqt.slot_errors[:] = [e for e in pythonqt.slot_errors if not isinstance(e, Killed)]
        # What the step was writing may be there or not. All that was there before must be.
        self.desk.homes = homes
        for each, earlier in zip(self.folders.projects, works, strict=True):
            each.works = earlier
        project.was_interrupted |= writes_to_folder
        self.desk.restart(self.desk.reader, self.desk.computer)
        self.desk.open_by("scan", scan, choice)
