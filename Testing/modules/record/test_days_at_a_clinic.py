"""A second reader, and a third who chooses, come to a folder that the first has exported to."""

import pytest

from helpers import obgyn, row, write_picture
from practice import MM_PER_PX, draw, head_picture, write_scan


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def scan(tmp_path):
    return write_scan(tmp_path / "scans" / "head.dcm", 0)


@pytest.fixture
def picture(tmp_path):
    return write_picture(tmp_path / "scans" / "head.png", head_picture(0))


def approve(logic, task, mm):
    draw(logic, task, mm)
    logic.approve()


def list_of_ben(slicer, folder):
    logic = slicer.start("Ben")
    logic.review.open(folder)
    return logic


@pytest.mark.parametrize("is_approved", [True, False])
def test_a_second_reader_starts_without_the_firsts_scale_and_fetus(slicer, scan, out, is_approved):
    logic = slicer.start("Ann")
    logic.open(scan)
    logic.measure()
    logic.set_scale(0.6)
    logic.set_fetus("B")
    if is_approved:
        logic.approve()
    logic.export(out)

    case = list_of_ben(slicer, out).case

    assert case.calibration.mm_per_px == (MM_PER_PX, MM_PER_PX)
    assert case.fetus == "A"


def test_a_picture_that_only_the_first_reader_scaled_has_no_scale(slicer, picture, out):
    logic = slicer.start("Ann")
    logic.open(picture)
    logic.set_scale(0.6)
    approve(logic, "head", 150)
    logic.export(out)

    assert list_of_ben(slicer, out).case.calibration.mm_per_px is None


@pytest.mark.parametrize("option", ["--spacing", "--hints"])
def test_a_second_reader_starts_with_the_scale_that_the_run_was_given(slicer, picture, out, option):
    hints = picture.with_name("hints.csv")
    hints.write_text(f"file,spacing_mm\nhead.png,{MM_PER_PX}\n")
    given = {"--spacing": MM_PER_PX, "--hints": hints}[option]
    assert obgyn("measure", "head", picture, "--out", out, option, given) == 0
    logic = slicer.start("Ann")
    logic.open(out / "head.head.case.json")
    logic.set_scale(0.6)
    logic.approve()
    logic.export(out)

    assert list_of_ben(slicer, out).case.calibration.mm_per_px == (MM_PER_PX, MM_PER_PX)


@pytest.fixture
def disputed(slicer, scan, out):
    """The file of Ann's head. Ben has approved another in his list."""
    logic = slicer.start("Ann")
    logic.open(write_scan(scan.with_name("abdomen.dcm"), 1))
    approve(logic, "abdomen", 140)
    logic.open(scan)
    approve(logic, "head", 150)
    logic.export(out)
    approve(list_of_ben(slicer, out), "head", 160)
    slicer.quit()
    return out / "head.head.case.json"


@pytest.mark.usefixtures("disputed")
def test_report_names_the_scan_that_readers_disagree_on(out, tmp_path, capsys):
    obgyn("report", out, "--out", tmp_path / "reports", "--export", "csv")

    assert "head.dcm: Ann and Ben disagree on the head" in capsys.readouterr().err


@pytest.mark.parametrize("computer", ["Ann", "Cy"])
def test_a_case_file_that_a_worklist_disputes_doesnt_open_as_approved(slicer, disputed, computer):
    logic = slicer.start("Cy", computer)

    logic.open(disputed)

    assert logic.summary().status == "disputed"
    assert [rival.reader for rival in logic.case.rivals] == ["Ann", "Ben"]


def test_a_choice_on_an_opened_case_file_reaches_its_folder(slicer, disputed, out):
    logic = slicer.start("Cy")
    logic.open(disputed)

    logic.choose("Ben")
    logic.export(out, overwrite=True)

    assert row(out, "HC")["status"] == "approved"
    assert float(row(out, "HC")["value"]) == pytest.approx(160, abs=0.002)


def test_a_case_file_opens_as_the_decision_that_was_chosen_in_a_worklist(slicer, disputed, out):
    logic = slicer.start("Cy")
    logic.review.open(out)
    logic.review.choose("head", "Ben")
    logic = slicer.start("Ann")

    logic.open(disputed)

    assert logic.case.reader == "Ben"
    assert logic.values()["HC"] == pytest.approx(160, abs=0.002)


def test_a_case_file_opens_with_the_date_that_a_worklist_has_corrected(slicer, scan, out):
    logic = slicer.start("Ann")
    logic.open(scan)
    logic.set_examination(lmp="2026-01-12")
    approve(logic, "head", 170)
    logic.export(out)
    list_of_ben(slicer, out).set_examination(lmp="2025-12-29")
    logic = slicer.start("Cy")

    logic.open(out / "head.head.case.json")

    assert logic.summary().has_lapsed


def test_the_panel_names_each_value_that_readers_disagree_on(disputed, open_panel):
    panel = open_panel("GestationalBiometry")

    panel.logic.open(disputed)

    assert "HC: Readers disagree: Ann approved 150.0 mm" in panel.text("alerts")
    assert "BPD: Readers disagree" in panel.text("alerts")


def test_a_worklist_shows_that_readers_disagree_on_the_twin(slicer, scan, out):
    logic = slicer.start("Ann")
    logic.open(scan)
    logic.set_fetus("B")
    approve(logic, "head", 150)
    logic.export(out)
    logic = list_of_ben(slicer, out)
    approve(logic, "head", 150)

    ann, ben = logic.review.dispute("head").opinions

    assert "fetus B" in ann.describe()
    assert "fetus B" not in ben.describe()


@pytest.fixture
def unaware(slicer, scan, out):
    """Ann, with her approved head. Ben has approved another in the folder's list."""
    assert obgyn("measure", "head", scan, "--out", out) == 0
    approve(list_of_ben(slicer, out), "head", 160)
    logic = slicer.start("Ann")
    logic.open(scan)
    approve(logic, "head", 150)
    return logic


def test_an_export_brings_back_the_decision_that_disputes_it(slicer, unaware, scan, out):
    unaware.export(out)

    assert unaware.summary().status == "disputed"
    assert unaware.sharing.shared is unaware.case
    logic = slicer.start("Ann")
    logic.open(scan)
    assert logic.summary().status == "disputed"


def test_an_edit_made_during_an_export_isnt_lost_to_the_folders_decision(unaware, out):
    unaware.export(out, wait=False)
    job = unaware.sharing.work.job
    draw(unaware, "head", 170)
    job.finish()

    assert unaware.case.reader == "Ben"
    unaware.undo()
    assert unaware.values()["HC"] == pytest.approx(170, abs=0.002)


def test_an_export_from_a_worklist_brings_back_nobody_elses_decision(slicer, disputed, out):
    logic = slicer.start("Cy")
    logic.review.open(out)
    approve(logic, "head", 170)

    logic.export(out, overwrite=True)

    assert logic.summary().status == "approved"
    assert logic.case.reader == "Cy"


def test_an_export_after_overwriting_doesnt_ask_again(slicer, scan, out):
    for reader, mm in [("Ann", 150), ("Ben", 160)]:
        logic = slicer.start(reader)
        logic.open(scan)
        approve(logic, "head", mm)
        logic.export(out, overwrite=True)

    logic.export(out)

    assert logic.summary().status == "approved"
    assert float(row(out, "HC")["value"]) == pytest.approx(160, abs=0.002)


@pytest.fixture
def signed(slicer, scan, out):
    """Ann, who has exported her approved head with its date, as an SR."""
    logic = slicer.start("Ann")
    logic.open(scan)
    logic.set_examination(lmp="2026-01-12")
    approve(logic, "head", 170)
    logic.export(out, ["csv", "sr"])
    return logic


@pytest.mark.usefixtures("signed")
def test_an_export_brings_back_the_date_that_a_worklist_has_corrected(slicer, scan, out):
    list_of_ben(slicer, out).set_examination(lmp="2025-12-29")
    logic = slicer.start("Ann")
    logic.open(scan)

    logic.export(out)

    assert logic.summary().has_lapsed


def test_an_outdated_sr_opens_with_its_folders_later_date(slicer, signed, out):
    signed.set_examination(lmp="2025-12-29")
    signed.export(out)
    logic = slicer.start("Cy")

    logic.open(*out.glob("*.outdated-1.sr.dcm"))

    assert logic.summary().has_lapsed


def test_an_outdated_sr_opens_as_its_folders_later_revision(slicer, signed, out):
    draw(signed, "head", 160)
    signed.export(out)
    logic = slicer.start("Cy")

    logic.open(*out.glob("*.outdated-1.sr.dcm"))

    assert logic.summary().status == "corrected"
    assert logic.values()["HC"] == pytest.approx(160, abs=0.002)


@pytest.mark.usefixtures("disputed")
def test_report_brings_its_folders_table_up_to_a_choice(slicer, out):
    assert obgyn("report", out, "--out", out, "--export", "csv") == 0
    assert row(out, "HC")["status"] == "disputed"
    logic = slicer.start("Cy")
    logic.review.open(out)
    logic.review.choose("head", "Ben")

    assert obgyn("report", out, "--out", out, "--export", "csv") == 0

    assert row(out, "HC")["status"] == "approved"
    assert float(row(out, "HC")["value"]) == pytest.approx(160, abs=0.002)
