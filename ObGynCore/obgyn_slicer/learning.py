"""From approved cases to a model in use: ground truth, training, comparing and installing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from obgyn.errors import ModelError, ObGynError, WouldOverwrite
from obgyn.files import safe_name
from obgyn.models import assist, library
from obgyn.models.curves import CURVE, CurvePoint, read_curve
from obgyn.models.recipes import find_recipes
from obgyn.progress import Progress
from obgyn.tasks.task import Chart
from obgyn_slicer import desktop, processes
from obgyn_slicer.errands import Errands
from obgyn_slicer.plots import Plot

if TYPE_CHECKING:
    from obgyn.evaluation.comparison import Comparison
    from obgyn_slicer.logic import MeasurementLogic


class Learning(Errands):
    """`logic.learning`, for the module's current task."""

    def __init__(self, logic: MeasurementLogic) -> None:
        super().__init__(logic)
        self.curve: list[CurvePoint] = []
        self.plot = Plot()
        self.comparison: Comparison | None = None
        self.newest = ""
        """The model that was last installed."""

    @property
    def _task(self) -> str:
        return self._logic.task.name

    @property
    def dataset(self) -> str:
        """The folder that is trained and compared on. It is remembered for each task."""
        return desktop.setting(f"Dataset/{self._task}")

    def set_dataset(self, folder: str | Path) -> None:
        from obgyn.datasets.dataset import Dataset

        self.status = Dataset.open(Path(folder)).describe()
        desktop.remember(f"Dataset/{self._task}", str(Path(folder).resolve()))
        self._changed()

    def export_ground_truth(
        self,
        source: str | Path,
        out: str | Path,
        consensus: str | None = None,
        formats: Collection[str] = (),
        overwrite: bool = False,
        wait: bool = True,
    ) -> None:
        """`source` is a worklist's folder, or one that cases were exported to."""
        desktop.ensure_packages()
        from obgyn.datasets.dataset import INDEX
        from obgyn.datasets.ground_truth import export_ground_truth

        task, out = self._task, Path(out).resolve()
        if (out / INDEX).exists() and not overwrite:
            raise WouldOverwrite(f"{out} already holds a dataset, which would be replaced.")

        def work(progress: Progress) -> str:
            return export_ground_truth(
                [Path(source)], out, task, consensus, formats, False, overwrite, progress
            )

        def done(report: str) -> None:
            desktop.remember(f"Dataset/{task}", str(out))
            self.status = report

        self._in_thread("Exporting ground truth…", work, done, wait)

    def train(self, recipe: str = "", steps: int | None = None, wait: bool = True) -> None:
        """Train on `dataset`, and install the result without switching to it. A cancelled run resumes."""
        desktop.ensure_packages()
        from obgyn.datasets.dataset import Dataset

        if not self.dataset:
            raise ObGynError("Export ground truth, or choose a dataset, first.")
        task, dataset = self._task, Dataset.open(Path(self.dataset))
        recipes = find_recipes(
            task, [recipe] if recipe else [], **({"steps": steps} if steps else {})
        )[:1]
        chosen, out = recipes[0], dataset.run_folder(recipes)
        run = out / safe_name(chosen.name)
        fetches = f"It downloads {chosen.encoder} from huggingface.co." * bool(
            chosen.encoder and chosen.pretrained
        )
        if (question := f"{processes.consent('train')} {fetches}".strip()) and not desktop.confirm(
            f"{question} Go on?"
        ):
            return

        def tick() -> None:
            with suppress(
                ObGynError, OSError, ValueError
            ):  # There is no curve before the first check.
                curve = read_curve(max(run.rglob(CURVE), key=lambda path: path.stat().st_mtime))
                if curve != self.curve and self.job:
                    self.curve, self.status = curve, curve[-1].describe()
                    self.job.share = curve[-1].step / curve[-1].steps
                    if self.plot.chart_node:
                        self.plot.update(self._chart())
                    self._logic.notify()

        def done() -> None:
            from obgyn.evaluation.comparison import recorded
            from obgyn.tasks.installing import install

            self.curve = read_curve(run / CURVE) if (run / CURVE).exists() else []
            _, self.newest = install(run, task)
            self.comparison = recorded(task, library.path_of(task, self.newest))
            self.status = f"{self.newest} is installed, and not yet in use. Its report is {run / 'report.html'}."

        self.curve, self.comparison = [], None
        arguments = [
            "train",
            task,
            self.dataset,
            "--recipe",
            recipe or chosen.name,
            "--steps",
            str(chosen.steps),
        ]
        self._in_process("Training…", "train", [*arguments, "--out", str(out)], tick, done, wait)

    def _chart(self) -> Chart:
        steps, _, fitted, stopping, _ = np.array(self.curve, float).T
        return Chart(
            "Learning curves",
            "Step",
            "Loss",
            steps,
            {"fitted cases": fitted, "kept for stopping": stopping},
        )

    def show_curves(self) -> None:
        if not self.curve:
            raise ObGynError("There is no curve yet. It starts at training's first check.")
        self.plot.update(self._chart())
        self.plot.show()

    def models(self) -> list[str]:
        return [library.DEFAULT, *library.installed(self._task)]

    def install(self, path: str | Path) -> str:
        """Add a model to the list, without switching to it. Returns its name."""
        from obgyn.tasks.installing import install

        desktop.ensure_packages()
        _, self.newest = install(Path(path), self._task)
        self.status = f"{self.newest} is installed, and not yet in use."
        self._changed()
        return self.newest

    def compare(
        self, name: str, then: Callable[[], None] = lambda: None, wait: bool = True
    ) -> None:
        """Set `comparison`: on `dataset` if there is one, or else from the model's card if it was made there."""
        desktop.ensure_packages()
        from obgyn.datasets.dataset import Dataset
        from obgyn.evaluation.comparison import compare, recorded

        task, folder, path = self._logic.task, self.dataset, library.path_of(self._task, name)

        def work(progress: Progress) -> Comparison | None:
            if not folder:
                return recorded(task.name, path)
            return compare(Dataset.open(Path(folder)).checked(task), path, progress)

        def done(comparison: Comparison | None) -> None:
            self.comparison = comparison
            self.status = (
                "" if comparison else "To compare it with the model in use, choose a dataset."
            )
            self._changed()
            then()

        self.comparison = None
        self._in_thread("Comparing…", work, done, wait)

    def use(self, name: str) -> None:
        """Switch, here and on the command line. Cases that are already measured keep their model's name."""
        library.choose(self._task, name)
        self.status = ""
        self._logic.review.forget_prepared()
        self._changed()

    def remove(self, name: str) -> None:
        library.remove(self._task, name)
        self.comparison = None
        self.use(library.chosen(self._task))

    def install_assist(self, source: str | Path | None = None, wait: bool = True) -> None:
        """Copy a converted box assist from a folder, or else ask, download and convert it."""
        if source:
            assist.install_from(Path(source))
            self._changed()
        elif desktop.confirm(f"{assist.CONSENT} {processes.consent('assist')} Go on?"):
            arguments = ["models", "install", "assist", "--yes"]
            self._in_process(
                "Installing the box assist…", "assist", arguments, lambda: None, lambda: None, wait
            )

    def _in_process(
        self,
        status: str,
        extra: str,
        arguments: Sequence[str],
        tick: Callable[[], None],
        done: Callable[[], None],
        wait: bool,
    ) -> None:
        def finished(failure: str) -> None:
            self._finished(ModelError(failure) if failure else None, done)

        self._begin(
            status,
            lambda: processes.Processes(processes.commands(extra, arguments), finished, tick),
            wait,
        )
