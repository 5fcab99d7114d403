"""Two patients and four modules, with scenes, deletions and layouts in any order.

OBGYN_VIEW_STEPS sets the number of steps, and OBGYN_VIEW_SEEDS which ones are taken.
"""

import os
import random

import numpy as np
import pytest
import slicer

from helpers import write_dicom
from host.panel import Panel
from obgyn.tasks.uterus.phantom import Pelvis
from pelvises import write_study
from practice import head_picture, write_scan

STEPS = int(os.environ.get("OBGYN_VIEW_STEPS", "120"))
SEEDS = list(map(int, os.environ.get("OBGYN_VIEW_SEEDS", "1").split()))
MOST_VOLUMES = 6
RULER_OF = {
    "GestationalBiometry": "BPD",
    "NuchalTranslucency": "NT",
    "PelvicFloorVideo": None,
    "UterusKeypoints": "thickness",
}
LAYOUTS = (
    "FourUpView",
    "OneUpRedSliceView",
    "OneUpYellowSliceView",
    "SideBySideView",
    "OneUp3DView",
)


def volumes():
    return slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")


def background(view):
    return view.logic.GetBackgroundLayer().GetVolumeNode()


def faces(view, volume):
    """Worked out here, so as not to trust the code that is being tested."""
    if background(view) is not volume:
        return False
    normal = [0, 0, 0]
    volume.GetKToRASDirection(normal)
    view_normal = slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 2]
    return abs(view_normal @ normal) > 0.98


class User:
    """Each `step_` is one thing that she may do."""

    def __init__(self, desktop, scans, reopen_scene, seed):
        self.desktop = desktop
        self.scans = scans
        self.reopen_scene = reopen_scene
        self.random = random.Random(seed)
        self.panels = {name: Panel(desktop, name) for name in RULER_OF}

    @property
    def panel(self):
        """That of the entered module, or None."""
        return self.panels.get(self.desktop.window.current)

    @property
    def visible(self):
        return [self.desktop.views[name] for name in self.desktop.layout.boxes]

    def any_view(self):
        return self.random.choice(list(self.desktop.views.values()))

    def any_logic(self):
        """Mostly the entered module's, and otherwise as from the console."""
        if self.panel and self.random.random() < 0.8:
            return self.panel.logic
        return self.random.choice(list(self.panels.values())).logic

    def assert_shown(self, volume):
        slicer.app.processEvents()
        assert any(faces(view, volume) for view in self.visible)

    def step_switch_module(self):
        self.desktop.window.select_module(self.random.choice([*RULER_OF, None]))

    def step_open(self):
        if len(volumes()) < MOST_VOLUMES:
            self.assert_shown(self.any_logic().open(self.random.choice(self.scans)))

    def step_select(self):
        if volumes():
            logic = self.any_logic()
            logic.select(self.random.choice(volumes()))
            self.assert_shown(logic.volume)

    def step_draw(self):
        if self.panel is None or self.panel.logic.volume is None:
            return
        ruler = RULER_OF[self.panel.name]
        if ruler is None:
            self.panel.logic.draw("bladder", [(20, 20), (60, 20), (40, 60)])
        elif self.panel.logic.case.source.placement is None or self.panel.name != "UterusKeypoints":
            self.panel.logic.draw(ruler, [(40, 20), (40, self.random.uniform(40, 60))])
        self.panel.idle()

    def step_drag(self):
        """At any module's handle, in any view. Only shapes that she sees may change."""
        markups = slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
        handled = [node for node in markups if node.GetNumberOfControlPoints()]
        if not handled or not self.visible:
            return
        view = self.random.choice(self.visible)
        start = self.random.choice(handled).GetNthControlPointPositionWorld(0)
        unseen = {}
        for panel in self.panels.values():
            if panel is not self.panel or not self.sees_shapes(view):
                unseen[panel] = panel.logic.session.workspace.case
        view.drag(start, np.add(start, 3))
        for panel, case in unseen.items():
            panel.idle()
            assert case is None or panel.logic.case.shapes == case.shapes

    def sees_shapes(self, view):
        """Whether a view faces one of the entered module's series."""
        workspace = self.panel.logic.session.workspace
        series = filter(None, (workspace.volume, workspace.partner_volume))
        return any(faces(view, volume) for volume in series)

    def step_put_in_one_view(self):
        if volumes():
            layers = self.any_view().logic.GetSliceCompositeNode()
            layers.SetBackgroundVolumeID(self.random.choice(volumes()).GetID())

    def step_put_in_all_views(self):
        if volumes():
            slicer.util.setSliceViewerLayers(background=self.random.choice(volumes()))

    def step_turn_a_view(self):
        self.any_view().node.SetOrientation(self.random.choice(["Axial", "Sagittal", "Coronal"]))

    def step_change_layout(self):
        layout = self.desktop.layout.node
        layout.SetViewArrangement(getattr(layout, f"SlicerLayout{self.random.choice(LAYOUTS)}"))

    def step_delete(self):
        """No view that shows another volume changes, while the entered module keeps its image."""
        if len(volumes()) < 2:
            return
        deleted = self.random.choice(volumes())
        is_followed = self.panel is not None and self.panel.logic.volume in (deleted, None)
        before = {view: background(view) for view in self.desktop.views.values()}
        is_followed |= self.panel is not None and deleted in map(background, self.visible)
        slicer.mrmlScene.RemoveNode(deleted)
        slicer.app.processEvents()
        for view, volume in before.items():
            assert is_followed or volume is deleted or background(view) is volume

    def step_reopen_scene(self):
        """The entered module comes back on the same picture, with the same shapes."""
        if self.random.random() < 0.6:  # It takes as long as ten other steps.
            return
        workspace = self.panel.logic.session.workspace if self.panel else None
        case = workspace.case if workspace and workspace.is_in_view else None
        self.reopen_scene()
        if case:
            assert workspace.case.source.same_scan(case.source)
            assert workspace.case.shapes == case.shapes

    def check_numbers_belong_to_the_picture(self):
        """Another picture shows only while the panel's own is seen too."""
        workspace = self.panel.logic.session.workspace
        own = (None, workspace.volume, workspace.partner_volume)
        if any(background(view) not in own for view in self.visible):
            assert workspace.volume, self.panel.logic.session.failure
            assert any(faces(view, workspace.volume) for view in self.visible)

    def check_shapes_lie_on_their_picture(self):
        for markup in slicer.util.getNodesByClass("vtkMRMLMarkupsNode"):
            display = markup.GetDisplayNode()
            for view in self.visible:
                if display.GetVisibility() and display.IsDisplayableInView(view.node.GetID()):
                    assert self.panel, markup.GetName()
                    assert self.sees_shapes(view), markup.GetName()


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """A still, a clip and an MR study of each of two patients."""
    paths = []
    for number, patient in enumerate(("Clara", "Dora")):
        folder = tmp_path_factory.mktemp(patient)
        frames = head_picture(2 + number), head_picture(4 + number)
        paths.append(write_scan(folder / "still.dcm", number, patient))
        paths.append(write_dicom(folder / "clip.dcm", *frames, PatientID=patient))
        study = write_study(folder / "mr", Pelvis(seed=number), "dicom", pixel_mm=3, slice_mm=8)
        paths += study[:2]
    return paths


@pytest.mark.parametrize("seed", SEEDS)
def test_numbers_and_shapes_belong_to_the_picture_in_view(desktop, scans, reopen_scene, seed):
    user = User(desktop, scans, reopen_scene, seed)
    steps = [name for name in vars(User) if name.startswith("step_")]
    for _ in range(STEPS):
        step = user.random.choice(steps)
        print(step, desktop.window.current)
        getattr(user, step)()
        slicer.app.processEvents()
        if user.panel:
            user.panel.idle()  # A clip or an MR study is taken up in the background.
            user.check_numbers_belong_to_the_picture()
        user.check_shapes_lie_on_their_picture()
