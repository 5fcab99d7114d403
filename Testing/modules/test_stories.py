"""Whole pregnancies give the right reports, and the same in Slicer as on the command line."""

import subprocess

import pydicom
import pytest

from clinic import everything, tool
from helpers import obgyn, table
from obgyn.record.folder import examination_stem
from obgyn.results.chart import CENTILES
from stories import STORIES
from story_drivers import CommandLine, Module, write_scans

SAID = ("fetus", "name", "value", "unit", "note", "finding")
ONLY_IN_SLICER = "signature"


def rows_by_name(rows):
    return {f"{row['fetus']} {row['name']}": row for row in rows}


def said_in(rows):
    return [[row[column] for column in SAID] for row in rows if row["name"] != ONLY_IN_SLICER]


def page_one(path):
    command = [tool("pdftotext"), "-layout", "-l", "1", path, "-"]
    return " ".join(subprocess.check_output(command, text=True).split())


def check_report(visit, rows):
    due_dates = {row["value"] for row in rows if row["name"] == "EDD"}
    assert due_dates == ({visit.due} if visit.due else set())
    by_name = rows_by_name(rows)
    found = {name: row["finding"] for name, row in by_name.items() if row["finding"]}
    assert found.keys() == visit.findings.keys()
    for name, words in visit.findings.items():
        assert words in found[name]
    for name, expected in visit.values.items():
        if expected is None:
            assert name not in by_name
        elif isinstance(expected, str):
            assert expected in by_name[name]["note"]
        else:
            assert expected[0] <= float(by_name[name]["value"]) <= expected[1], name


def check_panel(visit, panel):
    assert not visit.due or visit.due in panel.text("dating")
    assert bool(panel.text("findings")) == bool(visit.findings)
    for words in visit.findings.values():
        assert words in panel.text("findings") or words in panel.text("notes")


def check_documents(visit, rows, stem):
    """What a referring doctor must not miss is on page one, and in the signed SR."""
    first_page = page_one(stem.with_suffix(".pdf"))
    document = pydicom.dcmread(stem.with_suffix(".sr.dcm"))
    in_sr = " ".join(item.TextValue for item in everything(document, kind="TEXT"))
    assert document.VerificationFlag == "VERIFIED"
    assert "who signed on" in first_page
    assert (visit.due or "no due date") in first_page
    for words in [*visit.findings.values(), visit.entries.get("conclusion", "")]:
        assert words in first_page
        assert words in in_sr
    assert first_page.count("Heartbeat seen") == sum(
        "Heartbeat: seen" in row["note"] for row in rows
    )


def check_plot(story, panel):
    """Slicer's plot has the five centiles, and then each fetus's visits."""
    panel.choose("charted", "HC")
    panel.press("growth")
    chart = panel.logic.session.plot.chart_node
    series = [chart.GetNthPlotSeriesNode(n) for n in range(chart.GetNumberOfPlotSeriesNodes())]
    fetuses = {image.fetus for image in story.visits[-1].images}
    assert [each.GetName() for each in series[:5]] == list(CENTILES)
    points = [each.GetTableNode().GetNumberOfRows() for each in series[5:]]
    assert points == [story.charted_visits] * len(fetuses)


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story.name)
def test_a_pregnancy_from_its_first_visit_to_its_last(story, desktop, open_panel, tmp_path):
    module = Module(desktop, open_panel, tmp_path)
    command_line = CommandLine(tmp_path)
    scans = write_scans(story, tmp_path / "scans")
    for visit, own_scans in zip(story.visits, scans, strict=True):
        is_last = visit is story.visits[-1]
        module.attend(visit, own_scans, ["csv", "sr"] if is_last else ["csv"])
        command_line.attend(visit, own_scans, ["csv"])

        examination = module.panel.logic.examination()
        stem = examination_stem(examination.key)
        rows = table(module.out, f"{stem}.csv")
        check_report(visit, rows)
        check_panel(visit, module.panel)
        assert said_in(table(command_line.out, f"{stem}.csv")) == said_in(rows)

    check_documents(visit, rows, module.out / stem)
    assert obgyn("report", module.out, "--out", tmp_path / "again", "--export", "csv") == 0
    assert table(tmp_path / "again", f"{stem}.csv") == rows
    if story.charted_visits:
        check_plot(story, module.panel)
