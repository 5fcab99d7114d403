"""Enter what was seen of a fetus, type values, and write the conclusion."""

from __future__ import annotations

from functools import partial

import qt
from slicer.i18n import tr as _

from obgyn.cases.facts import Chorionicity
from obgyn.messages import Message
from obgyn.results.quantity import Quantity
from obgyn.results.result import Result
from obgyn.study import typed
from obgyn.study.entered import TypedValue
from obgyn.study.examination import Examination
from obgyn_slicer.examination_logic import ExaminationLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import (
    Widget,
    focus_by_click,
    group,
    heading,
    pairs,
    quietly,
    refill,
    row,
    say,
    show_choice,
)
from obgyn_slicer.translation import translated

_ANSWERS = {"": None, "yes": True, "no": False}
_CONCLUSION_HEIGHT_PX = 56
_KEEP_EVERY_MS = 1000
"""While the conclusion is being typed. No more than this can be lost."""


class ObservationsSection(Section[ExaminationLogic]):
    """They are of the open image's fetus."""

    def build(self) -> None:
        """Add a control for each answer, choice and value that no task measures."""
        self.title = heading(name="observed")
        self.answers = {name: self._question(name) for name in ("embryo", "heartbeat")}
        self.transvaginal = self._question("transvaginal")
        controls = {
            _("Embryo"): self.answers["embryo"],
            _("Heartbeat"): self.answers["heartbeat"],
            _("Transvaginal"): self.transvaginal,
        }
        self.choices = {}
        for choice in typed.CHOICES:
            name = choice.quantity.name
            titles = {"": _("not said"), **choice.options}
            self.choices[name] = self.choice(name, titles, partial(self._set_choice, name))
            controls[translated(choice.quantity.title)] = self.choices[name]
        self.values = {}
        for quantity in typed.ONLY_TYPED:
            take = partial(self._type, quantity.name)
            self.values[quantity] = self.field(quantity.name, take, quantity.unit.value)
            controls[translated(quantity.title)] = self.values[quantity].widget
        self.layout.addWidget(self.title)
        self.layout.addLayout(pairs(controls))
        self.layout.addWidget(self._twin_controls())

    def _twin_controls(self) -> Widget:
        self.label = self.field("label", self._set_label, _("where it lies"))
        titles = {"": _("Chorionicity not said")}
        titles |= {kind.value: kind.caption for kind in Chorionicity}
        self.chorionicity = self.choice("chorionicity", titles, self._set_chorionicity)
        self.for_twins = group(row(self.label.widget, self.chorionicity))
        return self.for_twins

    def _question(self, name: str) -> Widget:
        titles = {"": _("not said"), "yes": _("yes"), "no": _("no")}
        return self.choice(name, titles, partial(self._set_answer, name))

    def _set_answer(self, name: str, answer: str) -> None:
        self.logic.set_examination(**{name: _ANSWERS[answer]})

    def _set_choice(self, name: str, value: str) -> None:
        self.logic.set_answer(name, value or None)

    def _type(self, name: str, text: str) -> None:
        self.logic.type_value(name, text or None)

    def _set_label(self, text: str) -> None:
        self.logic.set_label(text or None)

    def _set_chorionicity(self, value: str) -> None:
        self.logic.set_chorionicity(value or None)

    def refresh(self) -> None:
        """Show what was entered for this fetus."""
        examination = self.session.reporting.examination()
        self.widget.visible = examination is not None
        if examination is None:
            return
        fetus = self.session.case.fetus
        pregnancy = examination.pregnancy
        has_twins = len({fetus, *pregnancy.fetuses}) > 1
        say(self.title, Message("Seen of fetus {name}", name=fetus) if has_twins else _("Seen"))
        answers = examination.answers(fetus).stored()
        for name, box in self.answers.items():
            _show_answer(box, answers.get(name))
        _show_answer(self.transvaginal, examination.facts.transvaginal)
        for name, box in self.choices.items():
            show_choice(box, answers.get(name, ""))
        for quantity, field in self.values.items():
            field.show(_typed_today(examination, fetus, quantity))
        self.for_twins.visible = has_twins
        self.label.show(pregnancy.labels.get(fetus, ""))
        show_choice(
            self.chorionicity, pregnancy.chorionicity.value if pregnancy.chorionicity else ""
        )


def _show_answer(box: Widget, answer: object) -> None:
    for word, value in _ANSWERS.items():
        if value is answer:
            show_choice(box, word)


def _typed_today(examination: Examination, fetus: str, quantity: Quantity) -> str:
    for each in examination.entered.typed:
        is_hers = each.fetus == fetus or quantity in typed.OF_THE_MOTHER
        if is_hers and each.name == quantity.name and each.day is None:
            return f"{each.value:g}"
    return ""


class TypedSizesSection(Section[ExaminationLogic]):
    """A size that has no image here: today's, or an earlier visit's from a letter."""

    def build(self) -> None:
        """Add the row that types one, and the list of those that were typed."""
        self._typed: list[TypedValue] = []
        titles = {}
        for name, quantity in typed.typable().items():
            if quantity not in typed.ONLY_TYPED:
                titles[name] = quantity.title
        self.day = self.scratch_field("typedDay", _("today, or a date"))
        self.quantity = self.choice("typedQuantity", titles)
        self.value = self.scratch_field("typedValue", _("value"))
        self.value.widget.connect("returnPressed()", partial(self.attempt, self._add))
        add = self.tool("addTyped", _("Add"), self._add)
        self.listed = self.choice("typedValues", {})
        remove = self.tool("removeTyped", _("Remove"), self._remove)
        self.while_any = group(row(self.listed, remove, stretch=0))
        self.layout.addWidget(heading(_("Type a size, as from a letter")))
        self.layout.addLayout(
            row(self.day.widget, self.quantity, self.value.widget, add, stretch=0)
        )
        self.layout.addWidget(self.while_any)

    def _add(self) -> None:
        if self.value.text:
            self._enter(self.day.text, self.quantity.currentData, self.value.text, None)
            self.value.discard()

    def _remove(self) -> None:
        chosen = self._typed[self.listed.currentIndex]
        self._enter(str(chosen.day or ""), chosen.name, None, chosen.fetus)

    def _enter(self, day: str, name: str, value: str | None, fetus: str | None) -> None:
        if day:
            self.logic.type_visit(day, {name: value}, fetus)
        else:
            self.logic.type_value(name, value, fetus)

    def refresh(self) -> None:
        """List what was typed at this visit."""
        examination = self.session.reporting.examination()
        self.widget.visible = examination is not None
        if examination is None:
            return
        listed = []
        for each in examination.entered.typed:
            if each.day or typed.quantity_named(each.name) not in typed.ONLY_TYPED:
                listed.append(each)
        self.while_any.visible = bool(listed)
        if listed != self._typed:
            self._typed = listed
            refill(self.listed, dict(enumerate(map(_typed_in_words, listed))))


def _typed_in_words(value: TypedValue) -> Message:
    quantity = typed.quantity_named(value.name)
    return Message(
        "{day}, fetus {fetus}: {title} {value}",
        day=value.day or Message("Today"),
        fetus=value.fetus,
        title=quantity.title,
        value=Result(quantity, value.value, quantity.unit).text(),
    )


class ConclusionSection(Section[ExaminationLogic]):
    """The clinician's own text. It is kept as she types, and before anything else that she does."""

    def build(self) -> None:
        """Add the text."""
        self._typed_for: object = None
        self.text = qt.QPlainTextEdit()
        self.text.objectName = "conclusion"
        self.text.placeholderText = _("Your conclusion, for the report's first page")
        self.text.tabChangesFocus = True
        self.text.setFixedHeight(_CONCLUSION_HEIGHT_PX)
        focus_by_click(self.text)
        self.text.connect("textChanged()", self._on_typed)
        self.frame.leaving_controls.connect(self._keep)
        self.layout.addWidget(self.text)

    def _on_typed(self) -> None:
        if self._typed_for is None:
            self._typed_for = self.session.workspace.opened
            qt.QTimer.singleShot(_KEEP_EVERY_MS, self._keep_unasked)

    def _keep_unasked(self) -> None:
        if self._typed_for:
            self.attempt(self._keep)

    def _keep(self) -> None:
        typed_for = self._typed_for
        self._typed_for = None
        if typed_for and typed_for is self.session.workspace.opened:
            self.logic.set_conclusion(self.text.plainText.strip() or None)

    def refresh(self) -> None:
        """Show the conclusion, but leave alone what is being typed."""
        examination = self.session.reporting.examination()
        self.widget.visible = examination is not None
        if examination is None or self._typed_for is self.session.workspace.opened:
            return
        self._typed_for = None
        if self.text.plainText.split() != examination.conclusion.split():
            quietly(self.text, plainText=examination.conclusion)
