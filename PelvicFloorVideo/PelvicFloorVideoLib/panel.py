"""The pelvic floor panel's own controls."""

from __future__ import annotations

from functools import partial

import qt
from slicer.i18n import tr as _

from obgyn.cases.case import Case
from obgyn.errors import ObGynError
from obgyn.messages import Message, joined
from obgyn.tasks.pelvic_floor.display import CHARTS
from obgyn.tasks.pelvic_floor.manoeuvre import times_s
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIENTATIONS, ORIGIN, UPRIGHT, PelvicFloorOptions
from obgyn.tasks.pelvic_floor.quantities import DESCENT
from obgyn_slicer.panel.layout import Panel, Rows
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import (
    Widget,
    focus_by_click,
    grid,
    heading,
    label,
    note,
    quietly,
    row,
    say,
    show_choice,
    tool_row,
)
from obgyn_slicer.tools.options import set_options
from obgyn_slicer.translation import translated
from PelvicFloorVideoLib.logic import PelvicFloorVideoLogic

_FRAME_RATE_PX = 110


def _options_of(case: Case | None) -> PelvicFloorOptions:
    if case is None:
        return PelvicFloorOptions()
    return PelvicFloorOptions.of(case.options)


class PictureSection(Section[PelvicFloorVideoLogic]):
    """What the file doesn't say: whether a stack is a clip, and which way the picture lies."""

    def build(self) -> None:
        """Add a control for each."""
        self.is_clip = self.check_box("isClip", _("This stack is a clip"), self._set_clip)
        titles = (
            _("Probe at top, pubis left"),
            _("Probe at top, pubis right"),
            _("Probe at bottom, pubis left"),
            _("Probe at bottom, pubis right"),
        )
        orientations = dict(zip(ORIENTATIONS, titles, strict=True))
        self.orientation = self.choice("orientation", orientations, self._orient)
        self.frame_rate = self.field("frameRate", self._set_frame_rate, _("Frames a second"))
        self.frame_rate.widget.toolTip = _("Frames a second: the clip's file has no times")
        self.frame_rate.widget.maximumWidth = _FRAME_RATE_PX
        controls = self.orientation, self.is_clip, self.frame_rate.widget
        self.layout.addLayout(row(*controls, stretch=0))
        open_cystocele = partial(self.logic.open_cystocele, wait=False)
        self.menu_item("cystocele", _("Open a simulated cystocele"), open_cystocele)

    def _set_frame_rate(self, text: str) -> None:
        try:
            frames_per_second = float(text.replace(",", ".")) if text else None
        except ValueError:
            raise ObGynError(Message("The frame rate must be a number, such as 25.")) from None
        self.logic.set_frame_rate(frames_per_second)

    def _set_clip(self, is_clip: bool) -> None:
        set_options(self.session, clip=is_clip)

    def _orient(self, orientation: str) -> None:
        self.ask_before_overwriting(partial(self.logic.set_orientation, orientation, wait=False))

    def refresh(self) -> None:
        """Show the case's options. While a new orientation is being measured, it stays chosen."""
        super().refresh()
        case = self.session.workspace.case
        options = _options_of(case)
        self.is_clip.visible = bool(case and case.source.stack)
        quietly(self.is_clip, checked=bool(options.clip))
        is_untimed = bool(case and case.source.frames > 1 and not case.source.times_s)
        self.frame_rate.widget.visible = is_untimed
        self.frame_rate.show(f"{options.frame_rate:g}" if options.frame_rate else "")
        if self.session.job is None:
            show_choice(self.orientation, options.orientation or UPRIGHT)


class FramesSection(Section[PelvicFloorVideoLogic]):
    """Moves through a clip, chooses its rest and Valsalva frames, and plots it."""

    def build(self) -> None:
        """Add the slider, the buttons that jump, and the plot."""
        logic = self.logic
        self.slider = qt.QSlider(qt.Qt.Horizontal)
        self.slider.objectName = "frame"
        focus_by_click(self.slider)
        self.slider.connect("valueChanged(int)", partial(self.attempt, logic.go_to))
        self.position = label(name="position")
        self.layout.addLayout(row(self.slider, self.position))
        self.jumps = {}
        buttons: list[Widget] = []
        for phase in ("rest", "peak"):
            self.jumps[phase] = self.tool(phase, "", partial(logic.go_to_phase, phase))
            use_frame = partial(logic.use_frame_as, phase)
            here = self.tool(f"{phase}Here", _("Here"), use_frame, _("Use the frame in view"))
            buttons += self.jumps[phase], here
        tip = _("The shapes on the frame in view are right as they stand")
        self.confirm = self.tool("confirm", _("Confirm"), logic.confirm_frame, tip)
        self.layout.addLayout(tool_row(*buttons, self.confirm))
        self.items = [
            self.menu_item("findPhases", _("Find rest and Valsalva again"), logic.find_phases),
            self.menu_item("nextKey", _("Next key frame"), logic.next_key_frame),
            self.menu_item("leastCertain", _("Least certain frame"), logic.least_certain_frame),
        ]
        for index, title in enumerate(CHARTS):
            text = translated(Message("Plot: {title}", title=title))
            plot = partial(logic.show_chart, index, wait=False)
            self.items.append(self.menu_item(f"plot{index}", text, plot))

    def refresh(self) -> None:
        """Show the frame in view, and the frames that are measured."""
        case = self.session.workspace.case
        self.widget.visible = bool(case and case.source.frames > 1)
        for item in self.items:
            item.visible = bool(case and case.source.frames > 1 and case.shapes)
        if case is None:
            return
        frame = self.session.frame
        quietly(self.slider, maximum=case.source.frames - 1, value=frame)
        self.position.text = translated(_position(case, frame))
        self.confirm.visible = bool(case.drawing(frame))
        options = _options_of(case)
        rest = Message("Rest: {number}", number=_numbered(options.rest_frame))
        peak = Message("Valsalva: {number}", number=_numbered(options.peak_frame))
        self.jumps["rest"].text = translated(rest)
        self.jumps["peak"].text = translated(peak)


def _numbered(frame: int | None) -> str:
    return "–" if frame is None else str(frame)


def _position(case: Case, frame: int) -> Message:
    said = [Message("Frame {number}", number=frame)]
    times = times_s(case)
    if times:
        said.append(Message("{time:.2f} s", time=times[frame]))
    if frame in case.key_frames:
        said.append(Message("key frame"))
    return joined(said, ", ")


class StrainSection(Section[PelvicFloorVideoLogic]):
    """What the descent must be read with, such as a strain that is too short."""

    def build(self) -> None:
        """Add the line."""
        self.strain = note(name="strain")
        self.layout.addWidget(self.strain)

    def refresh(self) -> None:
        """Show the descent's notes. Its doubts are among the alerts."""
        results = self.session.summary().measurements if self.session.workspace.case else ()
        said: list[str] = []
        for result in results:
            if result.quantity is DESCENT:
                said += (each.text for each in result.notes if not each.is_doubt)
        self.widget.visible = bool(said)
        say(self.strain, joined(said))


class OrgansSection(Section[PelvicFloorVideoLogic]):
    """Which shapes show, how corrections spread, and the way to a segmentation."""

    def build(self) -> None:
        """Add the controls."""
        logic = self.logic
        self.shown = {}
        for organ in ORGANS:
            show = partial(logic.set_visible, [organ])
            self.shown[organ] = self.check_box(organ, translated(organ), show)
        landmarks = [part.name for part in logic.task.parts if part.name not in ORGANS]
        show_landmarks = partial(logic.set_visible, landmarks)
        self.shown[ORIGIN] = self.check_box("landmarks", _("landmarks"), show_landmarks)
        ways = {
            "flow": _("Optical flow between key frames"),
            "linear": _("Linear interpolation between key frames"),
        }
        self.between = self.choice("between", ways, logic.set_interpolation)
        convert = self.button("segmentation", _("Convert to a segmentation"), logic.to_segmentation)
        self.layout.addWidget(heading(_("Organs, landmarks and propagation")))
        self.layout.addLayout(grid(self.shown.values()))
        self.layout.addWidget(self.between)
        self.layout.addWidget(convert)

    def refresh(self) -> None:
        """Show what is hidden, and the case's way of filling frames."""
        super().refresh()
        show_choice(self.between, _options_of(self.session.workspace.case).between)
        for name, box in self.shown.items():
            quietly(box, checked=name not in self.session.workspace.hidden)


class PelvicFloorVideoPanel(Panel):
    """The shared panel, with the controls for a clip."""

    rows = Rows(
        image=(PictureSection, FramesSection), findings=(StrainSection,), settings=(OrgansSection,)
    )
