"""The record: which copy counts, what an approval covers, and who is the same patient."""

import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import scan_of, small_head, write_dicom, write_video
from measured import biometry, measured
from obgyn.cases.approval import ApprovedValue
from obgyn.cases.history import History
from obgyn.cases.lineage import Lineage
from obgyn.errors import RecordError, WouldOverwrite
from obgyn.geometry.shapes import Ruler
from obgyn.record.folder import EARLIER_FOLDER, FolderRecord
from obgyn.record.matching import confirmed_on
from obgyn.record.merging import chosen, latest_cases, merged_entries, standing
from obgyn.record.record import Record
from obgyn.scans.read import read_scan
from obgyn.study.approving import approve, approve_again
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination
from obgyn.study.examination_file import StoredExamination
from obgyn.study.report import Report
from obgyn.study.summary import Status, summarise
from obgyn.tasks.loading import case_from_json, load_case
from obgyn.tasks.registry import TASKS

SCAN = scan_of(np.full((200, 200), 50, np.uint8), mm=1.0)
LMP = Entered().changed("A", lmp="2025-11-03")


def femur(mm, case=None, reader="A", scan=SCAN):
    case = case or TASKS["femur"].new_case(scan)
    return replace(case.with_shape(0, "FL", Ruler(((10, 10), (10 + mm, 10)))), reader=reader)


def length(case):
    return summarise(case).measurements[0].value


def approved_visit(cases, entered, earlier=()):
    visit = Examination(cases, entered, earlier)
    for case in cases:
        visit = visit.with_case(approve(case, "A", visit))
    return visit


def by_name(visit):
    return {result.name: result for result in visit.table()}


@pytest.fixture
def record(tmp_path):
    record = Record(tmp_path / "record.sqlite")
    yield record
    record.close()


# Merging


def test_a_descendant_replaces_its_ancestor():
    first = approve(femur(50), "A")
    second = femur(52, first)
    assert standing([first, second]) == second
    assert standing([second, first]) == second


def test_a_decision_counts_before_another_readers_later_edit():
    decided = approve(femur(50, reader="B"), "B")
    assert standing([decided, femur(60)]) == decided


@pytest.mark.parametrize(
    "other", [approve(femur(56), "B"), femur(50, reader="B").reviewed("rejected")]
)
def test_readers_who_disagree_give_no_value(other):
    summary = summarise(standing([approve(femur(50), "A"), other]))
    (result,) = summary.measurements
    assert summary.status is Status.DISPUTED
    assert result.value is None
    assert "A approved 50.0 mm; B " in result.note


def test_readers_who_agree_are_no_dispute():
    assert length(standing([approve(femur(50), "A"), approve(femur(50), "B")])) == 50


def test_a_choice_ends_a_dispute_wherever_the_other_copies_lie():
    copies = [approve(femur(50), "A"), approve(femur(56), "B")]
    copies.append(chosen(standing(copies), " b "))
    assert length(standing(copies)) == 56
    assert summarise(standing(copies)).status is Status.APPROVED


def test_a_disputed_repeat_keeps_a_report_from_being_approved():
    one = measured("FL", 50, picture="x")
    other = replace(measured("FL", 56, picture="x"), reader="B")
    report = Report.of_examination(Examination([standing([one, other]), measured("FL", 52)]))
    assert not report.approved
    assert "disagree" in report.review
    assert "Readers disagree" in by_name(report.examination)["FL"].note


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from("eeaar")), max_size=9), st.randoms())
def test_merging_depends_on_no_order_and_loses_no_latest_decision(steps, random):
    copies = [femur(40)]
    for number, (parent, step) in enumerate(steps):
        case = copies[parent % len(copies)]
        if step == "e":
            copies.append(femur(41 + number, case))
        else:
            copies.append(case.reviewed("approved" if step == "a" else "rejected"))
    shuffled = [case_from_json(case.to_json()) for case in random.sample(copies, len(copies))]
    assert standing(shuffled) == standing(copies)
    assert standing([*copies, *shuffled]) == standing(copies)
    counting = standing(copies)
    shown = {case.verdict for case in counting.rivals or [counting]}
    assert {case.verdict for case in latest_cases(copies) if case.is_decided} <= shown


def test_a_readers_earlier_decision_without_ancestors_never_comes_back():
    first = replace(femur(50), state="approved", decided_at="2026-01-01T10:00", lineage=Lineage())
    second = replace(femur(52, first), state="approved", decided_at="2026-01-02T10:00")
    second = replace(second, lineage=Lineage())
    assert standing([first, second]) == second
    assert length(standing([first, femur(54, second)])) == 54


def test_undo_is_a_later_revision_than_what_it_took_back():
    history = History(femur(50))
    history.push(femur(60, history.case))
    undone = history.case
    history.undo()
    assert length(standing([undone, history.case])) == 50


def test_entries_that_differ_are_disputed_and_the_others_are_merged():
    other = Entered().changed("A", lmp="2025-10-01", chart="hadlock")
    merged = merged_entries([LMP, other])
    assert merged.facts.lmp is None
    assert merged.facts.chart == "hadlock"
    assert "2025-10-01 or 2025-11-03" in by_name(Examination(biometry(), merged))["GA_known"].note
    settled = merged.changed("A", lmp="2025-11-03")
    assert merged_entries([other, settled, LMP]) == settled
    assert not settled.disputed


# Approvals


def test_a_changed_date_takes_back_what_rests_on_it_and_no_size():
    visit = approved_visit(biometry(), LMP)
    assert Report.of_examination(visit).approved
    changed = replace(visit, entered=LMP.changed("A", lmp="2025-10-20"))
    found = by_name(changed)
    assert not Report.of_examination(changed).approved
    assert changed.summary(changed.cases[0]).status is Status.NEEDS_REVIEW
    for name in ("GA_known", "HC_centile", "EFW_centile", "EDD"):
        assert not found[name].approved, name
    for name in ("HC", "GA_HC", "EFW"):
        assert found[name].approved, name


def test_approving_again_names_the_new_reader():
    visit = replace(approved_visit(biometry(), Entered()), entered=LMP)
    for case in approve_again(visit, "B"):
        visit = visit.with_case(case)
    assert Report.of_examination(visit).review == "Approved by B."
    assert visit.lapsed == []


def test_an_answer_takes_back_the_approval_of_the_value_that_it_makes_a_finding():
    alive = Entered().changed("A", transvaginal=True, embryo=True, heartbeat=True)
    visit = approved_visit([measured("CRL", 9)], alive)
    changed = replace(visit, entered=alive.changed("A", heartbeat=False))
    assert not by_name(changed)["CRL"].approved
    assert not Report.of_examination(changed).approved
    assert len(changed.lapsed) == 1


def test_another_crl_takes_back_the_approval_of_the_nts_centile():
    crl = measured("CRL", 70, "corrected")
    visit = approved_visit([crl, measured("NT", 2.4, "corrected")], Entered())
    shorter = crl.with_shape(0, "CRL", Ruler(((100, 100), (150, 100))))
    visit = visit.with_case(approve(shorter, "B", visit))
    assert by_name(visit)["NT_centile"].findings
    assert not by_name(visit)["NT_centile"].approved
    assert by_name(visit)["NT"].approved
    assert not Report.of_examination(visit).approved
    (renewed,) = approve_again(visit, "B")
    assert Report.of_examination(visit.with_case(renewed)).review == "Approved by B."


def test_a_change_that_alters_no_result_takes_nothing_back():
    visit = approved_visit(biometry(), LMP)
    for entered in (LMP.changed("A", sac_rule="30-day"), LMP.changed("A", lmp="3.11.2025")):
        assert Report.of_examination(replace(visit, entered=entered)).approved
        assert replace(visit, entered=entered).lapsed == []


def test_an_approval_that_kept_no_inputs_lapses_when_a_date_is_entered():
    assert Report.of_examination(Examination(biometry())).approved
    assert not Report.of_examination(Examination(biometry(), LMP)).approved


def test_another_fetus_takes_the_approval_back():
    assert approve(femur(50), "A").with_fetus("B").state == "corrected"


def as_an_earlier_release_computed(case, name, number):
    def changed(values):
        return tuple(replace(each, number=number) if each.name == name else each for each in values)

    approval = case.approval
    approval = replace(approval, values=changed(approval.values), table=changed(approval.table))
    return replace(case, approval=approval)


@pytest.mark.parametrize(("name", "number"), [("FL", 55.0), ("FL_centile", 12.0), ("EFW", 1400.0)])
def test_approved_values_stand_when_this_release_computes_others(name, number):
    visit = approved_visit(biometry(state="corrected"), LMP)
    computed = by_name(visit)[name]
    visit = visit.with_case(as_an_earlier_release_computed(visit.cases[-1], name, number))
    result = by_name(visit)[name]
    assert result.value == number
    assert f"This release gives {computed.text()}" in result.note
    assert Report.of_examination(visit).approved
    visit = visit.with_case(approve(visit.cases[-1], "A", visit))
    assert by_name(visit)[name] == computed


def test_an_approved_value_survives_its_file():
    case = approve(femur(50), "A")
    assert case_from_json(case.to_json()).approval.values[0] == ApprovedValue("A", "FL", "mm", 50.0)


def test_one_picture_with_two_scales_is_not_approved():
    cases = [measured("HC", 280, picture="x"), measured("FL", 56, picture="x", scale=0.9)]
    report = Report.of_examination(Examination(cases))
    assert "two different scales" in report.review
    assert not any(result.approved for result in report.results)
    assert {summary.status for summary in report.summaries} == {Status.NEEDS_REVIEW}


def test_an_examinations_file_gives_the_same_report_without_the_earlier_visit():
    first = Examination([measured("CRL", 30, day="20260112")])
    visit = approved_visit(biometry(), Entered(), [first])
    text = StoredExamination.of(visit.key, visit.portable).to_json()
    elsewhere = Examination(visit.cases, StoredExamination.from_json(text).entered)
    assert elsewhere.table() == visit.table()
    assert "CRL of 2026-01-12" in by_name(elsewhere)["GA_known"].note


# Identity


def keep_visit(record, path, mm, **header):
    frame = np.full((200, 200), 20 + mm, np.uint8)
    scan = read_scan(write_dicom(path, frame, mm=(1, 1), **header))
    case = TASKS["crl"].new_case(scan).with_shape(0, "CRL", Ruler(((10, 10), (10 + mm, 10))))
    record.keep(approve(case, "A"))
    return case


@pytest.mark.parametrize(
    ("patient_id", "is_linked"),
    [
        ("4711", True),
        ("ANON0042", True),
        ("Anonymous", False),
        ("ANON", False),
        ("n/a", False),
        ("", False),
        ("000000", False),
        ("--", False),
    ],
)
def test_only_a_real_id_links_studies(record, tmp_path, patient_id, is_linked):
    patient = {"PatientID": patient_id, "PatientName": "Anonymous", "PatientBirthDate": ""}
    keep_visit(record, tmp_path / "a.dcm", 30, StudyDate="20260112", **patient)
    later = keep_visit(record, tmp_path / "b.dcm", 60, StudyDate="20260201", **patient)
    assert ("GA_known" in by_name(record.examination(later.examination_key))) == is_linked


def test_a_placeholder_is_known_in_a_case_that_holds_only_its_hash(tmp_path):
    names = {"PatientID": "Anonymous", "PatientName": "Anonymous", "PatientBirthDate": ""}
    source = read_scan(write_dicom(tmp_path / "a.dcm", small_head(0)[0], **names)).source
    assert replace(source, is_anonymous=None).linked_patient == ""


def test_an_unlinked_visit_dates_nothing(record, tmp_path):
    first = keep_visit(record, tmp_path / "a.dcm", 30, StudyDate="20260112", PatientID="7")
    later = keep_visit(record, tmp_path / "b.dcm", 60, StudyDate="20260201", PatientID="7")
    key = later.examination_key
    record.keep_entries(
        key, record.examination(key).portable.with_link(first.examination_key, False)
    )
    assert "GA_known" not in by_name(record.examination(key))


def clip(path, seed, first=None):
    frames = [small_head(seed)[0]] * 6
    if first is not None:
        frames[0] = first
    return read_scan(write_video(path, frames))


def test_two_clips_that_start_black_share_no_work(record, tmp_path):
    black = np.zeros((320, 420), np.uint8)
    one = clip(tmp_path / "a.mp4", 0, black)
    other = clip(tmp_path / "b.mp4", 1, black)
    record.keep(approve(femur(50, scan=one), "A"))
    assert one.source.identity == other.source.identity
    assert record.work_on("femur", other).standing is None
    (tmp_path / "a.mp4").rename(tmp_path / "c.mp4")
    found = record.work_on("femur", read_scan(tmp_path / "c.mp4")).standing
    assert found.source.file == str(tmp_path / "c.mp4")


def test_stacks_that_start_alike_are_different_scans():
    black = np.zeros((320, 420), np.uint8)
    one, other = (scan_of(black, small_head(seed)[0], black) for seed in (0, 1))
    assert not one.source.same_scan(other.source)


def test_a_case_that_knows_only_a_black_first_frame_waits_for_a_person(record, tmp_path):
    scan = clip(tmp_path / "a.mp4", 0, np.zeros((320, 420), np.uint8))
    old = replace(femur(50, scan=scan), source=replace(scan.source, content=""))
    record.keep(old.reviewed("approved"))
    found = record.work_on("femur", scan)
    assert found.standing is None
    record.keep(confirmed_on(found.unsure[0], scan))
    assert record.work_on("femur", scan).standing.state == "approved"
    assert record.work_on("femur", scan).unsure == ()


def test_a_case_that_knows_a_first_frame_with_echoes_finds_its_clip(record, tmp_path):
    scan = clip(tmp_path / "a.mp4", 0)
    record.keep(replace(femur(50, scan=scan), source=replace(scan.source, content="")))
    assert record.work_on("femur", scan).standing.source == scan.source


# Keeping


def test_the_record_keeps_decided_revisions_and_the_latest(record):
    case = approve(femur(50), "A")
    record.keep(case)
    for mm in (51, 52, 53):
        case = femur(mm, case)
        record.keep(case)
    record.close()
    found = Record(record.path).work_on("femur", SCAN)
    assert sorted(map(length, found.copies)) == [50, 53]
    assert length(found.standing) == 53


def test_a_reader_sees_only_her_own_work(record):
    record.keep(approve(femur(50), "A"))
    record.keep_entries("key", LMP, "A")
    assert record.work_on("femur", SCAN, "B").standing is None
    assert record.entries("key", "B") == Entered()
    assert length(record.work_on("femur", SCAN, "a").standing) == 50


def test_deleting_a_patient_leaves_nothing_of_her_and_all_of_the_others(record, tmp_path):
    hers = [
        keep_visit(record, tmp_path / f"hers{mm}.dcm", mm, PatientID="7", PatientName="Doe^Jane")
        for mm in (30, 60)
    ]
    other = keep_visit(record, tmp_path / "other.dcm", 40, PatientID="8")
    record.keep_entries(hers[0].examination_key, LMP)
    assert b"Doe" not in b"".join(path.read_bytes() for path in tmp_path.glob("record*"))
    record.delete_patient(hers[1])
    left = b"".join(path.read_bytes() for path in tmp_path.glob("record*"))
    assert b"hers" not in left
    assert b"2025-11-03" not in left
    assert [visit.key for visit in record.examinations()] == [other.examination_key]
    record.delete_all()
    assert record.count() == 0


def test_a_damaged_record_is_named_and_left_as_it_is(record):
    record.path.write_bytes(b"not a database" * 100)
    with pytest.raises(RecordError, match="is damaged"):
        record.keep(femur(50))
    assert record.path.read_bytes() == b"not a database" * 100


def test_a_locked_record_is_named_and_works_again_afterwards(record):
    record.keep(femur(50))
    other = sqlite3.connect(record.path)
    other.execute("BEGIN EXCLUSIVE")
    with pytest.raises(RecordError, match="is locked"):
        record.keep(femur(52))
    other.close()
    record.keep(femur(52))


def test_a_record_of_a_later_release_is_left_alone(record):
    other = sqlite3.connect(record.path)
    other.execute("PRAGMA user_version = 99")
    other.close()
    with pytest.raises(RecordError, match="later release"):
        record.count()


def test_a_folder_never_loses_a_decision_to_a_later_file(tmp_path):
    folder = FolderRecord(tmp_path)
    path = tmp_path / "a.femur.case.json"
    approved = approve(femur(50), "A")
    folder.put(approved, path)
    with pytest.raises(WouldOverwrite):
        folder.put(femur(60, reader="B"), path)
    folder.keep(femur(60, reader="B"))
    folder.put(femur(52, approved), path)
    (earlier,) = (tmp_path / EARLIER_FOLDER).iterdir()
    assert load_case(earlier) == approved
    copies = FolderRecord(tmp_path).index.work_on("femur", SCAN).copies
    assert sorted(map(length, copies)) == [52, 60]


@pytest.mark.parametrize("written", ["near", r"C:\Users\x\project\scans\a.dcm", r"C:\gone\b.dcm"])
def test_a_moved_folders_case_finds_its_scan(tmp_path, written):
    project = tmp_path / "project"
    scan = read_scan(write_dicom(project / "scans" / "a.dcm", small_head(0)[0]))
    case = femur(50, scan=scan)
    (case if written == "near" else case.found_at(written)).save(project / "a.femur.case.json")
    project = project.rename(tmp_path / "renamed")
    folder = FolderRecord(project)
    (visit,) = folder.examinations()
    assert folder.scan_of(visit.cases[0]).source.file == str(project / "scans" / "a.dcm")
