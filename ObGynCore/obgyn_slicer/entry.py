"""What Slicer asks of a module as it starts. The logic and the panel are imported only when they are first used."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget


def describe(parent: Any, title: str, help_text: str, acknowledgement: str) -> None:
    parent.title, parent.helpText, parent.acknowledgementText = title, help_text, acknowledgement
    parent.categories = [translate("qSlicerAbstractCoreModule", "Ultrasound")]
    parent.dependencies = ["ObGynCore"]
    parent.contributors = ["ObGynBiometry contributors"]


def class_of(module: str, kind: str) -> Any:
    """`XLogic` lies in XLib/logic.py, and `XPanel` in XLib/panel.py."""
    return getattr(import_module(f"{module}Lib.{kind.lower()}"), module + kind)


def offering_logic(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, by which `from X import XLogic` works."""

    def find(name: str) -> Any:
        if name != f"{module}Logic":
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return class_of(module, "Logic")

    return find


class MeasurementWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        self.logic = class_of(self.moduleName, "Logic")()
        self._panel = class_of(self.moduleName, "Panel")(self.logic, self.layout)

    def enter(self) -> None:
        self._panel.enter()

    def exit(self) -> None:
        self._panel.exit()

    def cleanup(self) -> None:
        self._panel.close()
        self.logic.close()
