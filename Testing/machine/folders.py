"""The projects' folders, and what their files hold."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from helpers import table
from ledger import Work
from machine.studies import USERS_FILES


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


class Folders:
    """Reads the projects' files."""

    def __init__(self):
        self.projects = []
        self.scans_by_uid = {}
        self.stems = {}
        """What the names of each study's files start with."""
        self.parsed = {}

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

    def examination_table(self, project, study):
        path = project.out / f"{self.stems[study]}.csv"
        return table(project.out, path.name) if path.exists() else []
