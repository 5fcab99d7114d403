"""Ground truth, training and models."""

from __future__ import annotations

import qt
from slicer.i18n import tr as _

from obgyn.models import assist, library
from obgyn.models.recipes import recipes_for
from obgyn_slicer import desktop
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.widgets import (
    Section,
    asking_before_overwrite,
    fill_table,
    folded,
    label,
    refill,
    results_table,
    row,
    say,
)
from obgyn_slicer.translation import translated


class LearningSection(Section[MeasurementLogic]):
    def build(self) -> None:
        learning, (box, layout) = (
            self.logic.learning,
            folded(_("Ground truth, training and models")),
        )
        rules = (
            (_("Usual consensus"), ""),
            (_("Intersection"), "intersection"),
            (_("Mean"), "mean"),
        )
        self.consensus = self.choice("consensus", rules)
        self.consensus.toolTip = _(
            "How several readers' shapes become one. Usual is intersection for the sac only"
        )
        others = (
            (_("No other format"), ""),
            ("CVAT", "cvat"),
            ("COCO", "coco"),
            ("Slicer", "slicer"),
        )
        self.format = self.choice("otherFormat", others)
        self.dataset, self.in_use = label(), label()
        self.dataset.objectName, self.in_use.objectName = "dataset", "modelInUse"
        self.recipe, self.model = self.choice("recipe", ()), self.choice("model", ())
        layout.addLayout(row(self.consensus, self.format))
        layout.addLayout(
            row(
                self.button("groundTruth", _("Export ground truth…"), self._export),
                self.button("chooseDataset", _("Choose a dataset…"), self._choose),
            )
        )
        layout.addWidget(self.dataset)
        train = self.button(
            "train", _("Train"), lambda: learning.train(self.recipe.currentData, wait=False)
        )
        self.trainable = self.group(
            row(
                self.recipe,
                train,
                self.button("curves", _("Curves"), learning.show_curves),
                stretch=0,
            ),
            row(self.in_use),
            row(self.model, self.button("useModel", _("Compare and use…"), self._use), stretch=0),
            row(
                self.button("installModel", _("Install…"), self._install),
                self.button("removeModel", _("Remove"), self._remove),
                self.button(
                    "defaultModel", _("Use the default"), lambda: learning.use(library.DEFAULT)
                ),
            ),
            within=layout,
        )
        self.layout.addWidget(box)
        self.progress, self.status, self.failure = qt.QProgressBar(), label(), label(alert=True)
        self.progress.objectName = "learningProgress"
        self.status.objectName, self.failure.objectName = "learningStatus", "learningFailure"
        self.running = self.group(
            row(self.progress, self.button("cancelLearning", _("Cancel"), learning.cancel))
        )
        self.table = results_table("comparison", ["", _("In use"), _("New")])
        for widget in (self.status, self.failure, self.table):
            self.layout.addWidget(widget)
        self._seen: object = None

    def _export(self) -> None:
        worklist = self.logic.review.worklist
        source = str(worklist.folder) if worklist else ""
        source = source or desktop.choose_folder(
            _("The folder of approved cases"), desktop.setting("ExportFolder")
        )
        if source and (
            out := desktop.choose_folder(
                _("An empty folder for the dataset"), self.logic.learning.dataset
            )
        ):
            rule, formats = (
                self.consensus.currentData or None,
                list(filter(None, [self.format.currentData])),
            )
            export = self.logic.learning.export_ground_truth
            asking_before_overwrite(
                lambda overwrite: export(source, out, rule, formats, overwrite, wait=False)
            )

    def _choose(self) -> None:
        if folder := desktop.choose_folder(_("A dataset's folder"), self.logic.learning.dataset):
            self.logic.learning.set_dataset(folder)

    def _install(self) -> None:
        if path := desktop.choose_file(_("An ONNX model, with its card beside it")):
            self.logic.learning.install(path)

    def _remove(self) -> None:
        name = self.model.currentData
        if name == library.DEFAULT or desktop.confirm(
            _("Remove the model {name}?").format(name=name)
        ):
            self.logic.learning.remove(name)

    def _use(self) -> None:
        learning, task, name = self.logic.learning, self.logic.task, self.model.currentData

        def ask() -> None:
            rows = learning.comparison.rows()[1:] if learning.comparison else []
            lines = [f"{title}: {before} → {after}" for title, before, after in rows]
            lines = lines or [_("It has not been compared with the model in use.")]
            if task is self.logic.task and desktop.confirm(
                "\n".join([*lines, _("Use {name}?").format(name=name)])
            ):
                learning.use(name)

        learning.compare(name, ask, wait=False)

    def refresh(self) -> None:
        learning, task = self.logic.learning, self.logic.task
        self.running.visible = learning.job is not None
        self.progress.value = round(100 * learning.job.share) if learning.job else 0
        say(self.status, learning.status)
        say(self.failure, str(learning.failure or ""))
        seen = (task, learning.revision, self.logic.volume)
        if seen == self._seen:
            return
        self._seen, self.trainable.visible = seen, task.has_model
        self.dataset.text = _("Dataset: {folder}").format(
            folder=_short(learning.dataset) or _("none")
        )
        rows = learning.comparison.rows()[1:] if learning.comparison else []
        fill_table(self.table, [(cells, cells[0]) for cells in rows])
        self.table.visible = bool(rows)
        if task.has_model:
            chosen = library.chosen(task.name)
            self.in_use.text = _("In use: {name}, {evidence}").format(
                name=chosen, evidence=translated(library.describe(task.name, chosen))
            )
            refill(
                self.recipe,
                [recipe.name for recipe in recipes_for(task.name)],
                self.recipe.currentData,
            )
            refill(self.model, learning.models(), learning.newest or chosen)


def _short(path: str) -> str:
    return path if len(path) < 40 else f"…{path[-38:]}"


class AssistSection(Section[MeasurementLogic]):
    def build(self) -> None:
        learning, (box, layout) = self.logic.learning, folded(_("Box assist"))
        self.state = label()
        self.state.objectName = "assistState"
        download = self.button(
            "installAssist", _("Download…"), lambda: learning.install_assist(wait=False)
        )
        layout.addWidget(self.state)
        layout.addLayout(
            row(download, self.button("copyAssist", _("Install from a folder…"), self._copy))
        )
        self.layout.addWidget(box)

    def _copy(self) -> None:
        if folder := desktop.choose_folder(_("The folder of a converted box assist"), ""):
            self.logic.learning.install_assist(folder)

    def refresh(self) -> None:
        self.widget.visible = self.logic.task.name in ("sac", "uterus")
        self.state.text = (
            _("Installed: a box is outlined by SAM 2.1.")
            if assist.is_installed()
            else _("Not installed.")
        )
