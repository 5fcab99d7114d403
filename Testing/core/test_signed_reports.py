"""What the PDF and the SR say and where, and that a signed file stands for all that was signed."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from clinic import assert_valid, children, everything, name_of, pdf_text, quantity, tool
from helpers import obgyn, table, write_dicom
from measured import measured, shape_of
from obgyn.cases.case import Proposal
from obgyn.cases.method import Method
from obgyn.exports.examinations import export_examination
from obgyn.exports.pdf import document
from obgyn.exports.pdf.right_to_left import in_visual_order, with_letters_joined
from obgyn.exports.stamps import Stamp, decisions_in
from obgyn.results.quantity import Quantity
from obgyn.results.result import Result, Role
from obgyn.results.units import Unit
from obgyn.scans.read import read_scan
from obgyn.study import approving, entering
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination
from obgyn.study.report import Report
from obgyn.study.summary import summarise
from obgyn.tasks.registry import TASKS

RESTRICTED = [("HC", 283), ("AC", 234), ("FL", 57)]


def drawn(folder, sizes, patient="P", **header):
    header = {"PatientID": patient, "StudyInstanceUID": f"1.2.{ord(patient)}"} | header
    cases = []
    for number, (name, mm) in enumerate(sizes):
        frame = np.full((400, 400), 40 + number + ord(patient), np.uint8)
        path = write_dicom(folder / f"{patient}{number}.dcm", frame, mm=(1.0, 1.0), **header)
        task, part, shape = shape_of(name, mm)
        cases.append(TASKS[task].new_case(read_scan(path)).with_shape(0, part, shape))
    return cases


def with_entries(visit, typed=None, **details):
    changes = dict(entering.details("A", details))
    for name, value in (typed or {}).items():
        changes |= entering.typed_value("A", name, value, None)
    return replace(visit, entered=visit.entered.revised(changes))


def visit_of(cases, typed=None, **details):
    return with_entries(Examination(cases, Entered()), typed, **details)


def signed(visit, reader="A. Reader"):
    done = approving.sign(visit, reader)
    for case in done.cases:
        visit = visit.with_case(case)
    return replace(visit, entered=done.entered)


def export(visit, folder, *formats):
    """The files, in the order of the formats."""
    assert not export_examination(visit, folder, formats, lambda case: read_scan(case.source.file))
    return [next(folder.glob(f"examination-*.{name}*")) for name in formats]


def page_one(path):
    command = [tool("pdftotext"), "-layout", "-l", "1", path, "-"]
    return " ".join(subprocess.check_output(command, text=True).split())


def code_of(item):
    return item.ConceptNameCodeSequence[0].get("CodeValue")


@pytest.fixture(scope="module")
def restricted(tmp_path_factory):
    """The files of a signed examination at 32 weeks."""
    folder = tmp_path_factory.mktemp("restricted")
    typed = {"heart_rate": 140, "deepest_pocket": 40, "cervix": 35}
    details = {"lmp": "2025-10-20", "conclusion": "Refer today.", "presentation": "breech"}
    visit = signed(visit_of(drawn(folder, RESTRICTED), typed, **details))
    return export(visit, folder / "out", "pdf", "sr", "csv")


def test_page_one_has_dates_findings_conclusion_table_and_charts_in_that_order(restricted):
    text = page_one(restricted[0])
    expected = [
        "Approved by A. Reader, who signed on",
        "Gestational age 32w 0d · Due date 2026-07-27 By the last period.",
        "AC below the 3rd centile",
        "EFW below the 3rd centile",
        "Conclusion Refer today.",
        "Heartbeat seen",
        "EFW, 95% range",
        "Heart rate 140 /min †",
        "EFW, INTERGROWTH-21st 2020 (g)",
        "FL, INTERGROWTH-21st (mm)",
    ]
    places = [text.index(words) for words in expected]
    assert places == sorted(places)
    assert "Methods and evidence" not in text


def test_no_sentence_of_the_methods_is_said_twice(restricted):
    text = pdf_text(restricted[0])
    for sentence in ("Drawn by hand", "1 mm/px", "uncertain by weeks", "Outer to outer"):
        assert text.count(sentence) == 1


def test_the_sr_has_its_dates_and_conclusion_in_the_summary_itself(restricted):
    assert_valid(restricted[1])
    report = pydicom.dcmread(restricted[1])
    (summary,) = children(report, "Summary")
    dates = {code_of(item): str(item.Date) for item in children(summary, kind="DATE")}
    assert dates == {"11778-8": "20260727", "8665-2": "20251020"}
    assert len(everything(report, kind="DATE")) == 2
    assert children(summary, "Conclusion")[0].TextValue == "Refer today."
    assert report.VerificationFlag == "VERIFIED"


def test_each_z_score_has_the_standard_code_and_stands_under_its_centile(restricted):
    rows = {row["name"]: row["value"] for row in table(restricted[2].parent, restricted[2].name)}
    report = pydicom.dcmread(restricted[1])
    (group,) = (
        each
        for each in everything(report, "Biometry Group")
        if children(each, "Abdominal Circumference")
    )
    (centile,) = children(group, "Growth Percentile Rank")
    (z_score,) = children(centile, kind="NUM")
    assert code_of(z_score) == "125013"
    assert quantity(z_score)[0] == float(rows["AC_z"])
    assert len(everything(report, "Growth Z-score")) == sum(name.endswith("_z") for name in rows)


def test_typed_values_stand_in_their_sections_of_the_sr(restricted):
    report = pydicom.dcmread(restricted[1])
    sections = [name_of(item) for item in children(report, kind="CONTAINER")]
    assert sections[-2:] == ["Findings", "Pelvis and Uterus"]
    assert quantity(everything(report, "Cervix Length")[0]) == (35, "mm")
    assert quantity(everything(report, "Fetal Heart Rate")[0])[0] == 140
    assert everything(report, "presentation")[0].TextValue == "breech"


def test_robinsons_age_and_a_two_diameter_msd_say_what_they_are(tmp_path):
    visit = visit_of(drawn(tmp_path, [("CRL", 20), ("MSD", 30)]), chart="robinson")
    pdf, sr = export(visit, tmp_path / "out", "pdf", "sr")
    report = pydicom.dcmread(sr)
    equations = [item.ConceptCodeSequence[0] for item in everything(report, "Equation")]
    (msd,) = everything(report, "Gestational Sac Diameter")
    (method,) = children(msd, "Measurement Method")
    assert "11914-9" in [code.get("CodeValue") for code in equations]
    assert method.ConceptCodeSequence[0].CodeMeaning == "Mean of two diameters"
    assert "MSD of two diameters 30.0 mm" in page_one(pdf)


def test_repeats_that_disagree_ask_on_page_one_and_give_no_number_in_the_sr(tmp_path):
    visit = visit_of(drawn(tmp_path, [("HC", 163), ("HC", 210)]), ga_days=147)
    pdf, sr = export(visit, tmp_path / "out", "pdf", "sr")
    (question,) = visit.questions
    assert page_one(pdf).count(question.text) == 1
    assert "Not approved" in page_one(pdf)
    assert not everything(pydicom.dcmread(sr), "Head Circumference")


def test_typed_values_alone_make_a_report(tmp_path):
    blank = replace(drawn(tmp_path, [("FL", 50)])[0], shapes={})
    visit = signed(visit_of([blank], {"HC": 283, "AC": 234, "FL": 57}, ga_days=224))
    pdf, sr = export(visit, tmp_path / "out", "pdf", "sr")
    assert_valid(sr)
    assert "AC 234.0 mm †" in page_one(pdf)
    assert "AC below the 3rd centile" in page_one(pdf)
    assert pydicom.dcmread(sr).VerificationFlag == "VERIFIED"


@pytest.mark.parametrize(
    "change", [{"conclusion": "Another."}, {"typed": {"heart_rate": 90}}, {"placenta": "praevia"}]
)
def test_a_signed_file_no_longer_holds_once_anything_that_was_signed_changes(change):
    visit = signed(visit_of([measured("FL", 57)], ga_days=224, conclusion="Normal."))
    stamp = Stamp.of(Report.of_examination(visit))
    changed = with_entries(visit, **change)
    assert stamp.holds(decisions_in(visit))
    assert not stamp.holds(decisions_in(changed))
    assert not stamp.holds(decisions_in(signed(changed)))
    assert "changed since it was signed" in Report.of_examination(changed).review


def test_approved_images_do_not_approve_a_conclusion():
    report = Report.of_examination(visit_of([measured("FL", 57)], conclusion="Normal."))
    assert not report.approved
    assert "waits to be signed" in report.review


def test_a_report_with_no_centiles_says_that_growth_was_not_assessed():
    report = Report.of_examination(visit_of([measured(*size) for size in RESTRICTED]))
    assert "growth was not assessed" in report.outcome("A")


@pytest.mark.parametrize(
    ("value", "unit", "role", "text"),
    [
        (-0.004, Unit.SD, Role.Z_SCORE, "0.00 SD"),
        (-0.04, Unit.MM, Role.VALUE, "0.0 mm"),
        (1, Unit.DAYS, Role.VALUE, "1 day"),
        (-1, Unit.DAYS, Role.VALUE, "-1 day"),
        (2, Unit.DAYS, Role.VALUE, "2 days"),
        (0.01, Unit.PERCENT, Role.CENTILE, "<0.1 %"),
        (99.99, Unit.PERCENT, Role.CENTILE, ">99.9 %"),
    ],
)
def test_how_a_value_reads(value, unit, role, text):
    assert Result(Quantity("x", "X"), value, unit, role).text() == text


def test_a_stored_list_of_landmarks_seen_is_never_shown():
    case = measured("NT", 1.5)
    checks = "Plane: standard, face up.", "Landmarks seen: palate, nasal bone."
    case = replace(case, proposal=Proposal(Method("m", "1", "e"), case.shapes, checks=checks))
    assert "Plane: standard, face up." in summarise(case).checks
    assert not any("nasal bone" in check for check in summarise(case).checks)


def test_right_to_left_words_are_placed_from_the_right_and_numbers_from_the_left():
    assert in_visual_order("Patient כהן שרה · ID 123") == "Patient הרש ןהכ · ID 123"
    assert in_visual_order("שרה (12)") == "(12) הרש"


def test_arabic_letters_are_joined():
    assert with_letters_joined("سلام") == "\ufeb3\ufefc\ufee1"
    assert with_letters_joined("محمد علي") == "\ufee3\ufea4\ufee4\ufeaa \ufecb\ufee0\ufef2"


def test_a_right_to_left_name_reads_forwards_wherever_the_pdf_has_one(tmp_path):
    header = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "כהן^שרה"}
    visit = visit_of(drawn(tmp_path, [("FL", 57)], **header), conclusion="גדילה")
    (pdf,) = export(signed(visit, "לוי"), tmp_path / "out", "pdf")
    # pdftotext reads each such word from the right, as a person does.
    words = set(re.findall(r"[\u05d0-\u05ea]+", pdf_text(pdf)))
    assert words == {"כהן", "שרה", "גדילה", "לוי"}


@pytest.mark.parametrize("fault", ["a folder in its place", "an error in rendering"])
def test_one_bad_examination_does_not_stop_the_others(tmp_path, monkeypatch, capsys, fault):
    for patient in "PQ":
        (case,) = drawn(tmp_path, [("FL", 57)], patient)
        case.save(tmp_path / "cases" / f"{patient}.femur.case.json")
    out = tmp_path / "out"
    write_pdf = document.write_pdf

    def fail_for_the_first(report, scan_of, path):
        if report.cases[0].source.file.endswith("P0.dcm"):
            if fault == "an error in rendering":
                raise ValueError("no such glyph")
            path.mkdir()
        write_pdf(report, scan_of, path)

    monkeypatch.setattr(document, "write_pdf", fail_for_the_first)

    assert obgyn("report", tmp_path / "cases", "--out", out, "--export", "pdf") == 1

    (written,) = out.glob("*.pdf")
    assert "ID: Q" in pdf_text(written)
    assert "P0.dcm: " in capsys.readouterr().err


def test_triplets_with_odd_labels_and_a_long_conclusion_lose_no_word(tmp_path):
    cases = drawn(tmp_path, 3 * RESTRICTED)
    cases = [replace(case, fetus="ABC"[index // 3]) for index, case in enumerate(cases)]
    conclusion = "First line.\n\n" + 60 * "All three are small. " + 300 * "x" + "\t{The end}."
    visit = visit_of(cases, ga_days=224, conclusion=conclusion, label="左 שמאל, lower and in front")
    pdf, sr = export(visit, tmp_path / "out", "pdf", "sr")
    text = pdf_text(pdf)
    assert_valid(sr)
    assert text.count("AC 234.0 mm") == 6  # In each table, and under each image.
    assert text.count("x") >= 300
    assert "{The end}." in text
    assert "左" in text
