import ast
import re
from xml.etree import ElementTree

import pytest
import slicer
from PyQt5 import QtCore, QtWidgets

import translations
from obgyn.errors import ScanError
from obgyn.messages import CONTEXT, Message, joined


class Language(QtCore.QTranslator):
    """Every string of the catalogue between guillemets, but for those in `own`."""

    def __init__(self, path):
        super().__init__()
        self.own = {}
        self.known = set()
        for context in ElementTree.parse(path).getroot():
            for source in context.iter("source"):
                self.known.add((context.findtext("name"), source.text))

    def isEmpty(self):
        return False

    def translate(self, context, text, comment=None, count=-1):
        if context == CONTEXT and text in self.own:
            return self.own[text]
        if (context, text) in self.known:
            return f"«{text}»"
        return None


@pytest.fixture(scope="module")
def catalogue_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("translations") / "all.ts"
    translations.write(path)
    return path


@pytest.fixture
def language(desktop, catalogue_file):
    language = Language(catalogue_file)
    desktop.qt.installTranslator(language)
    yield language
    desktop.qt.removeTranslator(language)


@pytest.fixture
def translated(language):
    from obgyn_slicer.translation import translated

    return translated


def texts(panel):
    for widget in panel.frame.findChildren(QtWidgets.QWidget):
        if widget.objectName() == "sentence":
            continue  # It is for pasting into a report, and English like every export.
        yield widget.toolTip()
        if isinstance(widget, QtWidgets.QLabel | QtWidgets.QAbstractButton):
            yield widget.text()
        elif isinstance(widget, QtWidgets.QGroupBox):
            yield widget.title()
        elif isinstance(widget, QtWidgets.QTableWidget):
            for row in range(widget.rowCount()):
                yield widget.item(row, 0).toolTip()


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
    english = []
    for line in "\n".join(shown).splitlines():
        outside = re.sub(r"«.*»|</?p>", "", line)
        if re.search(r"[A-Za-z]{2,} [a-z]{2,}", outside):
            english.append(outside)
    assert english == []


def test_values_keep_their_places(language, translated):
    language.own = {
        "Approved.": "Freigegeben.",
        "It is for {own}, not {other}.": "Nicht {other}, sondern {own}.",
    }
    message = joined(["Approved.", Message("It is for {own}, not {other}.", own=7, other=8)])
    assert translated(message) == "Freigegeben. Nicht 8, sondern 7."


@pytest.mark.parametrize(
    "wording",
    [
        "Nur {read} Bilder.",
        "{read} von {all} oder {more}.",
        "{read} von {all:.0%}.",
        "{read} von {all.real}.",
        "{read} von {all",
    ],
)
def test_a_translation_that_would_misreport_a_value_is_not_used(language, translated, wording):
    language.own = {"{read} of {all} frames.": wording}
    assert translated(Message("{read} of {all} frames.", read=3, all=9)) == "3 of 9 frames."


def test_a_value_is_translated_only_if_it_is_a_message_or_an_error(language, translated):
    language.own = {"head": "Kopf", "It is empty.": "Sie ist leer."}
    template = "{file}, {part}: {error}"
    message = Message(template, file="head", part=Message("head"), error=ScanError("It is empty."))
    assert translated(message) == "head, Kopf: Sie ist leer."


def test_braces_in_a_files_name_are_no_places(translated):
    assert translated(joined(["a{0}.dcm", "{"])) == "a{0}.dcm {"


def test_a_case_stays_english(language, open_panel):
    panel = open_panel("GestationalBiometry")
    panel.press("sample")
    panel.press("measure")
    assert "«" in panel.text("notes")
    assert "«" not in panel.logic.case.to_json()


def test_the_catalogue_has_templates_errors_and_a_panels_own_words(language):
    assert (CONTEXT, "{name} is installed, and not yet in use.") in language.known
    assert (CONTEXT, "Open or select an image first.") in language.known
    assert ("panel.steps", "Draw by hand") in language.known
    assert ("NuchalTranslucency", "Nuchal Translucency") in language.known


def test_no_text_for_the_user_is_put_together_outside_a_template():
    untranslatable = []
    for call in translations.text_calls():
        if isinstance(call.argument, ast.JoinedStr | ast.BinOp):
            untranslatable.append(f"{call.path}:{call.argument.lineno}")
    assert untranslatable == []
