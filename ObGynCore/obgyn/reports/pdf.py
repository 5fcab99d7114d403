"""A report as a PDF."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import matplotlib
from fpdf import FPDF
from fpdf.fonts import FontFace
from PIL import Image, ImageOps

from obgyn import __version__
from obgyn.cases.case import Case
from obgyn.exports.pictures import annotated
from obgyn.files import replacing
from obgyn.reports import pdf_content as content
from obgyn.reports.report import NOTICE, Report
from obgyn.scans.scan import Scan
from obgyn.tasks.registry import TASKS

_DEJAVU = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
_CHINESE = Path(__file__).parent / "fonts" / "wqy-microhei.ttf"
_AMBER, _GREEN, _GREY = (255, 225, 160), (214, 238, 214), (238, 238, 238)
_GAP_MM = 3
_plotting = threading.Lock()


class _Page(FPDF):
    def __init__(self, running: str, everything: str) -> None:
        """`everything` is the users' text that it will hold."""
        super().__init__(format="A4")
        self.running = running
        self.set_margins(15, 14)
        self.set_auto_page_break(True, 18)
        self.add_font("text", "", _DEJAVU / "DejaVuSans.ttf")
        self.add_font("text", "B", _DEJAVU / "DejaVuSans-Bold.ttf")
        # It takes longer to load than all the rest.
        if any(ord(letter) >= 0x2E80 for letter in everything):
            self.add_font("chinese", "", _CHINESE)
            self.set_fallback_fonts(["chinese"], exact_match=False)
        self.add_page()

    def footer(self) -> None:
        self.set_y(-14)
        self.set_font("text", "", 7)
        self.multi_cell(
            0, 3.4, f"{self.running}\n{NOTICE} Version {__version__}. Page {self.page_no()}."
        )

    def say(
        self,
        text: str,
        size: float = 9,
        bold: bool = False,
        fill: tuple[int, int, int] | None = None,
    ) -> None:
        self.set_font("text", "B" * bold, size)
        self.set_fill_color(*(fill or (255, 255, 255)))
        self.multi_cell(
            0,
            size * 0.5,
            text,
            align="L",
            fill=bool(fill),
            padding=(1, 0) if fill else 0,
            new_x="LMARGIN",
            new_y="NEXT",
        )
        self.set_fill_color(255)
        self.ln(1 if fill else 0.3)

    def heading(self, text: str, room_mm: float = 20) -> None:
        self.add_page() if self.will_page_break(room_mm) else self.ln(2.5)
        self.say(text, 10.5, bold=True)

    def grid(self, rows: list[list[str]]) -> None:
        self.set_font("text", "", 8.5)
        self.set_draw_color(200)
        widths = (2.2, *[1] * (len(rows[0]) - 1))
        style = FontFace(emphasis="BOLD", fill_color=_GREY)
        with self.table(
            rows,
            col_widths=widths,
            line_height=4.6,
            borders_layout="HORIZONTAL_LINES",
            text_align="LEFT",
            headings_style=style,
        ):
            pass
        self.ln(1)

    def pictures(
        self, captioned: Sequence[tuple[str, io.BytesIO]], columns: int, height: float
    ) -> None:
        width = (self.epw - _GAP_MM * (columns - 1)) / columns
        self.set_font("text", "", 7.5)
        for start in range(0, len(captioned), columns):
            if self.will_page_break(height + 5):
                self.add_page()
            top = self.y
            for column, (caption, picture) in enumerate(captioned[start : start + columns]):
                left = self.l_margin + column * (width + _GAP_MM)
                self.image(picture, left, top, width, height, keep_aspect_ratio=True)
                self.set_xy(left, top + height)
                self.cell(width, 4, caption, align="C")
            self.set_xy(self.l_margin, top + height + 5)


def _jpeg(picture: Image.Image) -> io.BytesIO:
    ImageOps.contain(picture, (900, 700)).save(
        packed := io.BytesIO(), "JPEG", quality=88, subsampling=0
    )
    return packed


def _images(
    report: Report, scan_of: Callable[[Case], Scan], twins: bool
) -> list[tuple[str, io.BytesIO]]:
    found = []
    for case in report.cases:
        task = TASKS[case.task]
        for (frame, _), picture in zip(
            task.shown(case), annotated(task, case, scan_of(case), line_width=2), strict=False
        ):
            sizes = [each for each in task.sizes(case).values() if each.frame == frame][:1]
            words = [
                f"{case.details.get('fetus', 'A')}:" * twins,
                *(f"{content.title(each.name)} {each.text()}" for each in sizes),
            ]
            if task.whole_clip:
                words = [
                    {
                        case.details.get("rest_frame"): "Rest,",
                        case.details.get("peak_frame"): "Valsalva,",
                    }.get(frame, ""),
                    f"frame {frame}",
                ]
            found.append(
                (
                    " ".join([*words, "(not approved)" * (case.state != "approved")]).strip(),
                    _jpeg(picture),
                )
            )
    return found


def write_pdf(report: Report, scan_of: Callable[[Case], Scan], path: Path) -> None:
    patient, remarks = content.patient(report), report.remarks()
    names = sorted({entry.fetus for entry in report.rows})
    running = f"{' · '.join(filter(None, list(patient.values())[:3]))} · {report.review}"
    page = _Page(running[:200], "".join([*patient.values(), report.review, *remarks]))
    heading = content.TITLES.get(report.cases[0].task, "Obstetric ultrasound")
    page.set_title(heading)
    page.say(heading, 16, bold=True)
    page.say(patient.pop("Patient"), 12)
    page.say("     ".join(f"{name}: {value}" for name, value in patient.items() if value))
    page.ln(1)
    page.say(report.review, bold=True, fill=_GREEN if report.approved else _AMBER)
    mixed = not report.approved and any(entry.approved for entry in report.rows)
    for name in names:
        entries = [entry for entry in report.rows if entry.fetus == name]
        page.heading("Measurements" if names == ["A"] else f"Fetus {name}")
        page.grid(content.table(entries, mixed))
        for finding in filter(None, dict.fromkeys(entry.measurement.finding for entry in entries)):
            page.say(finding, fill=_AMBER)
    if mixed:
        page.say("* Rests on a measurement that is not approved.", 8)
    images = _images(report, scan_of, names != ["A"])
    columns, height = (2, 62) if len(images) in (1, 2, 4) else (3, 44)
    page.heading("Images", height + 14)
    page.pictures(images, columns, height)
    with _plotting:
        page.pictures([("", content.drawn(chart)) for chart in content.charts(report)], 2, 54)
    page.heading("Methods and evidence")
    for line in (*remarks, *content.notes(report.rows)):
        page.say(line, 7.5)
    page.heading("Signature")
    page.ln(4)
    page.say(f"Name {'_' * 30}    Signed {'_' * 30}    Date {'_' * 14}")
    with replacing(path) as draft:
        draft.write_bytes(page.output())
