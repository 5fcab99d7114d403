"""The PDF's pages: fonts, paragraphs and rows of pictures. Lengths are in mm."""

from __future__ import annotations

import io
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from fpdf import FPDF

from obgyn import __version__
from obgyn.errors import MissingPackage
from obgyn.exports.pdf.right_to_left import has_right_to_left, in_visual_order, with_letters_joined
from obgyn.study.report import NOTICE
from obgyn.tasks.part import Colour

BLACK: Colour = (0, 0, 0)
DARK_GREY: Colour = (95, 95, 95)
LIGHT_GREY: Colour = (238, 238, 238)
RULE_GREY: Colour = (200, 200, 200)
FINDING_TINT: Colour = (255, 218, 218)
"""Only findings have this colour."""
GAP_MM = 4

_CHINESE = Path(__file__).parent / "fonts" / "wqy-microhei.ttf"
_FIRST_CHINESE_LETTER = "\u2e80"
_CAPTION_MM = 5
_LINE_MM_PER_POINT = 0.47
_BAND_PADDING_MM = 0.8


class Captioned(NamedTuple):
    """A JPEG, and the line under it."""

    picture: io.BytesIO
    caption: str = ""


def _dejavu(name: str) -> Path:
    """The font that matplotlib brings. Importing that would take as long as a whole report."""
    package = find_spec("matplotlib")
    if package is None or package.origin is None:
        raise MissingPackage("A PDF needs the package matplotlib, for its fonts.")
    return Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / name


class Pages(FPDF):
    """A4, with the patient and the review state at the foot of every page."""

    def __init__(self, running_line: str) -> None:
        super().__init__(format="A4")
        self.running_line = running_line
        self.set_margins(15, 12)
        self.set_auto_page_break(True, 18)
        self.add_font("text", "", _dejavu("DejaVuSans.ttf"))
        self.add_font("text", "B", _dejavu("DejaVuSans-Bold.ttf"))
        self.add_page()

    def footer(self) -> None:
        """fpdf calls this for each page."""
        self.set_y(-15)
        self.style(7, colour=DARK_GREY)
        notice = f"{NOTICE} Version {__version__}. Page {self.page_no()}."
        for line in self.lines(f"{self.running_line}\n{notice}"):
            self.cell(0, 3.2, line, new_x="LMARGIN", new_y="NEXT")

    def style(self, size: float, bold: bool = False, colour: Colour = BLACK) -> None:
        """Choose the type of what follows."""
        self.set_font("text", "B" if bold else "", size)
        self.set_text_color(*colour)

    def lines(self, text: str, width_mm: float = 0) -> list[str]:
        """A text in the current type, wrapped, and with each line in the order of its letters."""
        self._load_font_for(text)
        room_mm = (width_mm or self.epw) - 2 * self.c_margin
        is_reversed = has_right_to_left(text)
        if is_reversed:
            text = with_letters_joined(text)
        lines = []
        for paragraph in text.splitlines():
            lines += self._wrapped(paragraph, room_mm)
        return list(map(in_visual_order, lines)) if is_reversed else lines

    def in_one_line(self, text: str) -> str:
        """The same for a text that isn't to be wrapped."""
        self._load_font_for(text)
        return in_visual_order(with_letters_joined(text)) if has_right_to_left(text) else text

    def _load_font_for(self, text: str) -> None:
        """The Chinese font takes longer to load than all the rest, so it waits for a need."""
        if max(text, default="") >= _FIRST_CHINESE_LETTER and "chinese" not in self.fonts:
            self.add_font("chinese", "", _CHINESE)
            self.set_fallback_fonts(["chinese"], exact_match=False)

    def _wrapped(self, paragraph: str, room_mm: float) -> list[str]:
        """By words, which is several times as fast as fpdf's wrapping by letters."""
        space_mm = self.get_string_width(" ")
        lines: list[list[str]] = [[]]
        used_mm = 0.0
        for word in self._words(paragraph, room_mm):
            word_mm = self.get_string_width(word)
            if lines[-1] and used_mm + word_mm > room_mm:
                lines.append([])
                used_mm = 0
            lines[-1].append(word)
            used_mm += word_mm + space_mm
        return [" ".join(words) for words in lines]

    def _words(self, paragraph: str, room_mm: float) -> list[str]:
        """A word that may be longer than a line, such as a Chinese sentence, is cut."""
        fitting = int(room_mm / self.font_size)
        words = []
        for word in paragraph.split():
            if len(word) <= fitting or self.get_string_width(word) <= room_mm:
                words.append(word)
            else:
                words += (word[start : start + fitting] for start in range(0, len(word), fitting))
        return words

    def say(self, text: str, size: float = 9, bold: bool = False, colour: Colour = BLACK) -> None:
        """A paragraph."""
        self.style(size, bold, colour)
        for line in self.lines(text):
            self.cell(0, size * _LINE_MM_PER_POINT, line, new_x="LMARGIN", new_y="NEXT")
        self.ln(0.4)

    def banner(self, text: str, tint: Colour, bold: bool = False) -> None:
        """A paragraph on a coloured band."""
        size = 9
        self.style(size, bold)
        lines = self.lines(text)
        line_mm = size * _LINE_MM_PER_POINT
        self.set_fill_color(*tint)
        for line in lines:
            self.cell(0, line_mm, line, fill=True, new_x="LMARGIN", new_y="NEXT")
        self.ln(_BAND_PADDING_MM)

    def heading(self, text: str, room_mm: float = 20) -> None:
        """A heading, on a new page unless there is so much room under it."""
        if self.will_page_break(room_mm):
            self.add_page()
        else:
            self.ln(1.5)
        self.say(text, 10, bold=True)

    @property
    def room_mm(self) -> float:
        """What is left of this page."""
        return float(self.page_break_trigger - self.y)

    def column_width_mm(self, columns: int) -> float:
        """Of each of so many things that stand side by side."""
        return float((self.epw - GAP_MM * (columns - 1)) / columns)

    def pictures(self, pictures: Sequence[Captioned], columns: int, height_mm: float) -> None:
        """Rows of pictures."""
        width_mm = self.column_width_mm(columns)
        self.style(7)
        for start in range(0, len(pictures), columns):
            if self.will_page_break(height_mm + 2 * _CAPTION_MM):
                self.add_page()
            top = self.y
            bottom = top
            for column, (picture, caption) in enumerate(pictures[start : start + columns]):
                left = self.l_margin + column * (width_mm + GAP_MM)
                self.image(picture, left, top, width_mm, height_mm, keep_aspect_ratio=True)
                self.set_xy(left, top + height_mm + 0.5)
                for line in self.lines(caption, width_mm):
                    self.cell(width_mm, 3.2, line, align="C", new_x="LEFT", new_y="NEXT")
                bottom = max(bottom, self.y)
            self.set_xy(self.l_margin, bottom + 2)
