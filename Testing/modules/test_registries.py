"""A new ruler, chart or export format reaches the panel through its registry alone."""

from dataclasses import replace

from helpers import row
from obgyn.exports.exporter import CaseFile, Exporter
from obgyn.exports.registry import EXPORTERS
from obgyn.references.registry import REFERENCES
from obgyn.results.quantity import Quantity
from obgyn.tasks.one_shape import ruler_task
from obgyn.tasks.registry import TASKS


def test_a_new_ruler_is_offered_measured_and_exported(open_panel, monkeypatch, tmp_path):
    length = Quantity("HL", "HL", shapes=("HL",), plausible=(3, 100))
    monkeypatch.setitem(TASKS, "humerus", ruler_task("humerus", "Humerus: HL", length, "Click."))
    panel = open_panel("GestationalBiometry")
    panel.choose("task", "humerus")
    panel.press("sample")
    panel.press("draw")
    panel.click((200, 300), (450, 300))
    panel.logic.export(tmp_path)
    assert panel["task"].currentText() == "Humerus: HL"
    assert "HL" in panel.values()
    assert round(float(row(tmp_path, "HL")["value"]), 1) == panel.number("HL")


def test_a_new_chart_can_be_chosen(open_panel, monkeypatch):
    ours = replace(REFERENCES["hadlock"], name="ours", title="Our clinic's")
    monkeypatch.setitem(REFERENCES, "ours", ours)
    panel = open_panel("GestationalBiometry")
    panel.press("sample")
    panel.choose("chart", "ours")
    assert panel["chart"].currentText() == "Our clinic's"
    assert panel.logic.examination().facts.chart == "ours"


def test_a_new_format_has_a_check_box(open_panel, monkeypatch, tmp_path):
    def write(summary, scan, path):
        path.write_text(summary.review)

    monkeypatch.setitem(EXPORTERS, "text", Exporter("text", "Text", still=CaseFile(".txt", write)))
    panel = open_panel("GestationalBiometry")
    panel.press("sample")
    panel.logic.draw("BPD", [(200, 300), (450, 300)])
    panel.press("text")
    panel.desktop.chosen_path = tmp_path
    panel.press("export")
    assert (tmp_path / "simulated-head.txt").read_text() == panel.text("state")
