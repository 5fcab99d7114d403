"""Every output says the same, and what is declared reaches all of them."""

import json
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pydicom
import pytest

from clinic import assert_valid, children, everything, pdf_text, quantity
from helpers import obgyn, row, small_head, table, write_dicom
from measured import entered, shape_of
from obgyn.cases.facts import Facts
from obgyn.exports.examinations import export_examination
from obgyn.exports.exporter import Exporter, ReportFile
from obgyn.exports.registry import EXPORTERS
from obgyn.exports.tables import cell
from obgyn.geometry.shapes import Ruler
from obgyn.references.reference import Reference, SizeChart
from obgyn.references.registry import REFERENCES
from obgyn.results.codes import loinc
from obgyn.results.quantity import Biometry, Quantity, Section
from obgyn.results.result import Equation
from obgyn.scans.read import read_scan
from obgyn.study.examination import Examination
from obgyn.tasks.nuchal.parts import NuchalOptions
from obgyn.tasks.one_shape import ruler_task
from obgyn.tasks.registry import TASKS

STUDY = {"StudyInstanceUID": "1.2.826.0.1.3680043.8.498.3", "PatientID": "P3"}


class Visit:
    """An examination on real DICOM files, at 1 mm a pixel."""

    def __init__(self, folder):
        self.folder = folder
        self.cases = []

    def draw(self, task, part, shape, mm=(1.0, 1.0), **fields):
        frame = np.full((600, 800), 40 + len(self.cases), np.uint8)
        path = write_dicom(self.folder / f"{len(self.cases)}.dcm", frame, mm=mm, **STUDY)
        case = TASKS[task].new_case(read_scan(path)).with_shape(0, part, shape)
        self.cases.append(replace(case, reader="A. Reader", **fields).reviewed("approved"))

    def measure(self, name, size, **options):
        self.draw(*shape_of(name, size), **options)

    def export(self, **entries):
        """Returns the examination, and keeps its three files."""
        examination = Examination(self.cases, entered(**entries))
        out = self.folder / "out"
        formats = ["csv", "sr", "pdf"]
        assert not export_examination(examination, out, formats, scan_of)
        (sr,) = out.glob("*.sr.dcm")
        assert_valid(sr)
        stem = sr.name.removesuffix(".sr.dcm")
        self.rows = table(out, f"{stem}.csv")
        self.sr = pydicom.dcmread(sr)
        self.sr_text = " ".join(each.TextValue for each in everything(self.sr, kind="TEXT"))
        self.pdf = pdf_text(out / f"{stem}.pdf")
        return examination

    def row(self, name):
        (found,) = (each for each in self.rows if each["name"] == name)
        return found


def scan_of(case):
    return read_scan(case.source.file)


@pytest.fixture
def visit(tmp_path):
    return Visit(tmp_path)


def assert_in_every_output(visit, results):
    numbers = [quantity(each)[0] for each in everything(visit.sr, kind="NUM")]
    csv_text = " ".join(f"{each['note']} {each['finding']}" for each in visit.rows)
    for result in results:
        if result.value is not None:
            assert cell(result.value) in [each["value"] for each in visit.rows], result.name
            assert result.text().replace("mm2", "mm²").replace("px2", "px²") in visit.pdf
        if result.number is not None:
            assert float(cell(result.value)) in numbers, result.name
        for said in (*result.notes, *result.findings):
            for output in (csv_text, visit.sr_text, visit.pdf):
                assert said.text in output


@pytest.mark.parametrize(
    ("sizes", "entries"),
    [
        ({"HC": 345, "AC": 382, "FL": 74}, {"ga_days": 273, "chart": "hadlock"}),
        ({"HC": 200, "AC": 150, "FL": 140}, {"lmp": "2025-11-03"}),
        ({"CRL": 50, "NT": 3.6}, {"lmp": "01/02/2026"}),
        ({"MSD": 28, "third": 26}, {"transvaginal": True, "embryo": False, "heartbeat": False}),
    ],
    ids=["large", "small with a wrong scale", "raised NT", "empty sac"],
)
def test_all_that_is_said_of_an_examination_and_its_images_is_in_every_output(
    visit, sizes, entries
):
    for name, size in sizes.items():
        visit.measure(name, size)
    examination = visit.export(**entries)
    assert_in_every_output(visit, examination.table())
    for case in visit.cases:
        assert_in_every_output(visit, examination.summary(case).measurements)


def test_values_in_pixels_and_missing_values_are_in_every_output(visit):
    visit.measure("HC", 280, mm=None)
    visit.draw("femur", "FL", Ruler(((5, 5), (-90, 5))))
    examination = visit.export()
    for case in visit.cases:
        assert_in_every_output(visit, examination.summary(case).measurements)
    assert visit.row("HC_px")["unit"] == "px"
    assert not everything(visit.sr, "Head Circumference")


def test_a_typed_crl_and_its_finding_are_in_every_output(visit):
    visit.measure("NT", 3.0, options=NuchalOptions(crl_mm=50.0))
    visit.export()
    assert visit.row("CRL")["value"] == "50.000"
    assert "above the 95th" in visit.row("NT_centile")["finding"]
    assert quantity(everything(visit.sr, "Crown Rump Length")[0]) == (50, "mm")
    assert quantity(everything(visit.sr, "Growth Percentile Rank")[0])[0] > 95
    assert "above the 95th" in everything(visit.sr, "Finding")[0].TextValue
    assert "CRL 50.0 mm" in visit.pdf
    assert "above the 95th" in visit.pdf


def test_the_sr_says_how_the_bpd_and_the_sac_were_measured(visit):
    visit.measure("BPD", 78)
    visit.measure("MSD", 20)
    visit.export()
    for words in ("Outer to outer", "Mean of two diameters", "Not for setting a due date"):
        assert words in visit.sr_text
    age = everything(everything(visit.sr, "Fetal Biometry")[0], "Gestational Age")[0]
    assert "converted to outer-to-inner" in children(age, "Equation Citation")[0].TextValue


def code_of(item):
    return item.ConceptNameCodeSequence[0].get("CodeValue")


def test_each_value_stands_under_its_own_code(visit):
    for name, size in {"HC": 280, "AC": 260, "FL": 56, "CRL": 90, "NT": 2, "MSD": 40}.items():
        visit.measure(name, size)
    visit.export(ga_days=210, chart="hadlock")
    by_code = {code_of(each): quantity(each)[0] for each in everything(visit.sr, kind="NUM")}
    codes = {
        "HC": "11984-2",
        "BPD": "11820-8",
        "OFD": "11851-3",
        "AC": "11979-2",
        "FL": "11963-6",
        "CRL": "11957-8",
        "NT": "33069-6",
        "MSD": "11850-5",
        "cephalic_index": "11823-2",
        "EFW": "11727-5",
        "EFW_centile": "11767-1",
        "GA_combined": "11888-5",
    }
    for name, code in codes.items():
        assert by_code[code] == float(visit.row(name)["value"]), name
    (due,) = everything(visit.sr, kind="DATE")
    assert code_of(due) == "11778-8"
    assert str(due.Date) == visit.row("EDD")["value"].replace("-", "")

    equations = {}
    for group in everything(visit.sr, "Biometry Group"):
        own = [
            each.ConceptCodeSequence[0].get("CodeValue") for each in everything(group, "Equation")
        ]
        equations[code_of(children(group)[0])] = own
    assert equations[codes["BPD"]] == ["11902-4", "33198-3"]
    assert equations[codes["HC"]] == ["11932-1", "33173-6"]
    assert equations[codes["AC"]] == ["11892-7", "33146-2"]
    assert equations[codes["FL"]] == ["11920-6", "33166-0"]
    assert equations[codes["MSD"]] == ["11928-9"]


def test_no_two_quantities_of_an_examination_share_a_name():
    declared = [each for task in TASKS.values() for each in task.quantities]
    obstetric = [
        each.name for task in TASKS.values() if task.is_obstetric for each in task.quantities
    ]
    assert len(declared) == len(set(declared))
    assert len(obstetric) == len(set(obstetric))


def test_a_new_ruler_is_in_the_examination_and_every_export(visit, monkeypatch):
    length = Quantity(
        "HL",
        "Humerus",
        shapes=("humerus",),
        definition="Of the shaft alone.",
        code=loinc("11966-9", "Humerus length"),
        section=Section.LONG_BONES,
    )
    monkeypatch.setitem(TASKS, "humerus", ruler_task("humerus", "Humerus", length, "Click."))
    for end in (150, 152):
        visit.draw("humerus", "humerus", Ruler(((100, 100), (end, 100))))
    assert_in_every_output(visit, visit.export().table())
    assert visit.row("HL")["value"] == "51.000"
    assert "Humerus 51.0 mm" in visit.pdf
    (section,) = children(visit.sr, "Fetal Long Bones")
    assert [quantity(each)[0] for each in everything(section, "Humerus length")] == [50, 52, 51]


def test_a_new_reference_chart_is_offered_and_falls_back_on_the_others(tmp_path, monkeypatch):
    chart = SizeChart(Equation("Flat 2000"), lambda weeks: NormalDist(100, 10))
    monkeypatch.setitem(REFERENCES, "flat", Reference("flat", "Flat", sizes={Biometry.HC: chart}))
    scan = write_dicom(tmp_path / "a.dcm", small_head(0)[0], mm=(0.3, 0.3))
    hints = tmp_path / "hints.csv"
    hints.write_text("file,ga_days\na.dcm,135\n")
    assert (
        obgyn("measure", "head", scan, "--out", tmp_path, "--hints", hints, "--chart", "flat") == 0
    )
    hc_mm = float(row(tmp_path, "HC")["value"])
    assert float(row(tmp_path, "HC_z")["value"]) == pytest.approx((hc_mm - 100) / 10, abs=1e-3)
    assert "Flat 2000" in row(tmp_path, "HC_z")["note"]
    assert "INTERGROWTH-21st" in row(tmp_path, "BPD_z")["note"]
    assert Facts(chart="flat").charts.size_chart(Biometry.HC) is chart


def test_a_new_format_is_offered_by_both_commands(tmp_path, monkeypatch):
    def write(report, scan_of, path):
        path.write_text(json.dumps([result.name for result in report.results]))

    file = ReportFile(".names.json", write)
    exporter = Exporter("names", "Names", scan_report=file, examination_report=file)
    monkeypatch.setitem(EXPORTERS, "names", exporter)
    scan = write_dicom(tmp_path / "a.dcm", small_head(0)[0], mm=(0.3, 0.3))
    out = tmp_path / "out"
    assert obgyn("measure", "head", scan, "--out", out, "--export", "case,names") == 0
    assert "HC" in json.loads((out / "a.names.json").read_text())
    assert obgyn("report", out, "--out", out, "--export", "names") == 0
    (written,) = out.glob("examination-*.names.json")
    assert "EDD" in json.loads(written.read_text())
