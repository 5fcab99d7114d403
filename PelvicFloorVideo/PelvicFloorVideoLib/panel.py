"""The pelvic floor panel's own controls."""

from __future__ import annotations

from functools import partial

import qt
from slicer.i18n import tr as _

from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIENTATIONS, ORIGIN, UPRIGHT
from obgyn.tasks.pelvic_floor.task import CHART_TITLES
from obgyn_slicer.panel.whole import Panel
from obgyn_slicer.panel.widgets import Section, asking_before_overwrite, folded, label, quietly, row
from obgyn_slicer.translation import translated
from PelvicFloorVideoLib.logic import PelvicFloorVideoLogic


class PelvicFloorSection(Section[PelvicFloorVideoLogic]):
    def build(self) -> None:
        logic = self.logic
        self.is_clip = self.check_box(
            "isClip", _("This stack is a clip"), lambda yes: logic.set_details(clip=yes)
        )
        words = [_("Probe at top, pubis left"), _("Probe at top, pubis right")]
        words += (_("Probe at bottom, pubis left"), _("Probe at bottom, pubis right"))
        self.orientation = self.choice(
            "orientation", zip(words, ORIENTATIONS, strict=True), self._orient
        )
        self.layout.addWidget(self.is_clip)
        self.layout.addWidget(self.orientation)
        self.layout.addWidget(self._frame_controls())
        self.layout.addWidget(self._options())

    def _frame_controls(self) -> qt.QWidget:
        logic, self.frames = self.logic, qt.QWidget()
        layout = qt.QVBoxLayout(self.frames)
        layout.setContentsMargins(0, 0, 0, 0)
        self.slider, self.position = qt.QSlider(qt.Qt.Horizontal), label()
        self.slider.objectName, self.position.objectName = "frame", "position"
        self.slider.connect(
            "valueChanged(int)", lambda frame: self.attempt(lambda: logic.go_to(frame))
        )
        layout.addLayout(row(self.slider, self.position))
        next_key = self.button("nextKey", _("Next key frame"), logic.next_key_frame)
        layout.addLayout(
            row(
                next_key,
                self.button("leastCertain", _("Least certain frame"), logic.least_certain_frame),
            )
        )
        self.phases = {
            phase: self.button(phase, "", partial(logic.go_to_phase, phase))
            for phase in ("rest", "peak")
        }
        for phase, jump in self.phases.items():
            layout.addLayout(
                row(
                    jump,
                    self.button(
                        f"{phase}Here", _("Use this frame"), partial(logic.use_frame_as, phase)
                    ),
                )
            )
        charts = self.choice(
            "chart", ((translated(title), index) for index, title in enumerate(CHART_TITLES))
        )
        layout.addLayout(
            row(
                charts,
                self.button(
                    "plot", _("Plot"), lambda: logic.show_chart(charts.currentData, wait=False)
                ),
                stretch=0,
            )
        )
        return self.frames

    def _options(self) -> qt.QWidget:
        logic, (options, layout), grid = (
            self.logic,
            folded(_("Organs, landmarks and propagation")),
            qt.QGridLayout(),
        )
        self.shown = {
            organ: self.check_box(organ, translated(organ), partial(logic.set_visible, [organ]))
            for organ in ORGANS
        }
        self.shown[ORIGIN] = self.check_box("landmarks", _("landmarks"), logic.show_landmarks)
        for index, box in enumerate(self.shown.values()):
            grid.addWidget(box, index // 3, index % 3)
        ways = (
            (_("Optical flow between key frames"), "flow"),
            (_("Linear interpolation between key frames"), "linear"),
        )
        self.between = self.choice("between", ways, logic.set_interpolation)
        layout.addLayout(grid)
        layout.addWidget(self.between)
        layout.addWidget(
            self.button("segmentation", _("Convert to a segmentation"), logic.to_segmentation)
        )
        return options

    def _orient(self, orientation: str) -> None:
        asking_before_overwrite(
            lambda overwrite: self.logic.set_orientation(orientation, overwrite, wait=False)
        )
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        logic, case = self.logic, self.logic.workspace.case
        details = case.details if case else {}
        self.is_clip.visible = bool(case and case.source.stack)
        self.frames.visible = bool(case and case.source.frames > 1)
        quietly(self.is_clip, checked=bool(details.get("clip")))
        quietly(self.between, currentIndex=self.between.findData(details.get("between", "flow")))
        if not logic.job:
            quietly(
                self.orientation,
                currentIndex=self.orientation.findData(details.get("orientation", UPRIGHT)),
            )
        for name, box in self.shown.items():
            quietly(box, checked=name not in logic.workspace.hidden)
        if case is None:
            return
        frame, times = logic.frame, case.source.times_s
        quietly(self.slider, maximum=case.source.frames - 1, value=frame)
        words = [_("Frame {number}").format(number=frame), f"{times[frame]:.2f} s" if times else ""]
        self.position.text = ", ".join(
            filter(None, [*words, _("key frame") if frame in case.key_frames else ""])
        )
        for phase, text in (
            ("rest", _("Rest: frame {number}")),
            ("peak", _("Valsalva: frame {number}")),
        ):
            self.phases[phase].text = text.format(number=details.get(f"{phase}_frame", "–"))


class PelvicFloorVideoPanel(Panel):
    own_sections = (PelvicFloorSection,)
