"""The PDF's pages: fonts, text, tables and rows of pictures. Lengths are in mm."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
from fpdf import FPDF
from fpdf.fonts import FontFace

from obgyn import __version__
from obgyn.study.report import NOTICE
from obgyn.tasks.part import WHITE, Colour

_DEJAVU = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
_CHINESE = Path(__file__).parent / "fonts" / "wqy-microhei.ttf"
_FIRST_CHINESE_LETTER = "\u2e80"
_GREY: Colour = (238, 238, 238)
_GAP_MM = 3
_CAPTION_MM = 5


class Captioned(NamedTuple):
    """A JPEG, and the line under it."""

    picture: io.BytesIO
    caption: str = ""


class Pages(FPDF):
    """A4, with the patient and the review state at the foot of every page."""

    def __init__(self, running_line: str, users_text: str) -> None:
        """`users_text` is all the names and remarks that the pages will hold."""
        super().__init__(format="A4")
        self.running_line = running_line
        self.set_margins(15, 14)
        self.set_auto_page_break(True, 18)
        self.add_font("text", "", _DEJAVU / "DejaVuSans.ttf")
        self.add_font("text", "B", _DEJAVU / "DejaVuSans-Bold.ttf")
        # This font takes longer to load than all the rest.
        if max(users_text, default="") >= _FIRST_CHINESE_LETTER:
            self.add_font("chinese", "", _CHINESE)
            self.set_fallback_fonts(["chinese"], exact_match=False)
        self.add_page()

    def footer(self) -> None:
        """fpdf calls this for each page."""
        self.set_y(-14)
        self.set_font("text", "", 7)
        notice = f"{NOTICE} Version {__version__}. Page {self.page_no()}."
        self.multi_cell(0, 3.4, f"{self.running_line}\n{notice}")

    def say(self, text: str, size: float = 9, bold: bool = False) -> None:
        """A paragraph."""
        self.set_font("text", "B" if bold else "", size)
        self.multi_cell(0, size / 2, text, align="L", new_x="LMARGIN", new_y="NEXT")
        self.ln(0.3)

    def banner(self, text: str, colour: Colour, bold: bool = False) -> None:
        """A paragraph on a coloured band."""
        self.set_font("text", "B" if bold else "", 9)
        self.set_fill_color(*colour)
        self.multi_cell(
            0, 4.5, text, align="L", fill=True, padding=(1, 0), new_x="LMARGIN", new_y="NEXT"
        )
        self.set_fill_color(*WHITE)
        self.ln(1)

    def heading(self, text: str, room_mm: float = 20) -> None:
        """A heading, on a new page unless there is so much room under it."""
        if self.will_page_break(room_mm):
            self.add_page()
        else:
            self.ln(2.5)
        self.say(text, 10.5, bold=True)

    def grid(self, rows: list[list[str]]) -> None:
        """A table, whose first row is its heading and whose first column is the widest."""
        self.set_font("text", "", 8.5)
        self.set_draw_color(200)
        self.set_fill_color(*WHITE)
        widths = [1.0] * len(rows[0])
        widths[0] = 2.2
        with self.table(
            col_widths=tuple(widths),
            line_height=4.6,
            borders_layout="HORIZONTAL_LINES",
            text_align="LEFT",
            headings_style=FontFace(emphasis="BOLD", fill_color=_GREY),
        ) as table:
            for row in rows:
                table.row(row)
        self.ln(1)

    def pictures(self, pictures: Sequence[Captioned], columns: int, height_mm: float) -> None:
        """Rows of pictures."""
        width_mm = (self.epw - _GAP_MM * (columns - 1)) / columns
        self.set_font("text", "", 7.5)
        for start in range(0, len(pictures), columns):
            if self.will_page_break(height_mm + _CAPTION_MM):
                self.add_page()
            top = self.y
            for column, (picture, caption) in enumerate(pictures[start : start + columns]):
                left = self.l_margin + column * (width_mm + _GAP_MM)
                self.image(picture, left, top, width_mm, height_mm, keep_aspect_ratio=True)
                self.set_xy(left, top + height_mm)
                self.cell(width_mm, 4, caption, align="C")
            self.set_xy(self.l_margin, top + height_mm + _CAPTION_MM)
