import re
from xml.etree import ElementTree

import pytest
import slicer
from PyQt5 import QtCore, QtWidgets

import translations


class Language(QtCore.QTranslator):
    """Every string of the catalogue between guillemets, but for those in `own`."""

    def __init__(self, path):
        super().__init__()
        self.own = {}
        contexts = ElementTree.parse(path).getroot()
        self.known = {
            (each.findtext("name"), text.text) for each in contexts for text in each.iter("source")
        }

    def isEmpty(self):
        return False

    def translate(self, context, text, comment=None, count=-1):
        return self.own.get(text, f"«{text}»") if (context, text) in self.known else None


@pytest.fixture
def language(desktop, tmp_path):
    translations.write(tmp_path / "all.ts")
    desktop.qt.installTranslator(language := Language(tmp_path / "all.ts"))
    yield language
    desktop.qt.removeTranslator(language)


def texts(panel):
    for widget in panel.frame.findChildren(QtWidgets.QWidget):
        yield widget.toolTip()
        if isinstance(widget, QtWidgets.QLabel | QtWidgets.QAbstractButton):
            yield widget.text()
        elif isinstance(widget, QtWidgets.QGroupBox):
            yield widget.title()
        elif isinstance(widget, QtWidgets.QTableWidget):
            for cell in (widget.item(row, 0) for row in range(widget.rowCount())):
                yield cell.toolTip()


@pytest.mark.parametrize(
    "name", ["GestationalBiometry", "NuchalTranslucency", "PelvicFloorVideo", "UterusKeypoints"]
)
def test_no_sentence_of_a_panel_stays_english(language, open_panel, name):
    panel = open_panel(name)
    slicer.selfTests[name]()
    panel.logic.undo()
    panel.widget.enter()
    shown = set(texts(panel))
    assert sum("«" in text for text in shown) > 50
    outside = (re.sub(r"«.*»|</?p>", "", line) for text in shown for line in text.splitlines())
    assert [text for text in outside if re.search(r"[A-Za-z]{2,} [a-z]{2,}", text)] == []


def test_values_keep_their_places_and_a_case_stays_english(language, open_panel):
    from obgyn_slicer.translation import translated

    language.own = {
        "Approved.": "Freigegeben.",
        "This case is for the task {0}, not {1}.": "Nicht {1}, sondern {0}.",
        "The file is cut off: it ends after {0} of {1} frames.": "Nur {0} Bilder.",
    }
    assert (
        translated("Approved. This case is for the task 7, not 8.")
        == "Freigegeben. Nicht 8, sondern 7."
    )
    assert "3 of 9" in translated("The file is cut off: it ends after 3 of 9 frames.")
    panel = open_panel("GestationalBiometry")
    panel.press("sample")
    panel.press("measure")
    assert "«" in panel.text("notes")
    assert "«" not in panel.logic.case.to_json()
