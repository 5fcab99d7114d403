"""What Slicer asks of a module as it starts. The logic and the panel load on first use."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

TITLE = "ObGynBiometry"


def describe(parent: Any, title: str, help_text: str, acknowledgement: str) -> None:
    """Fill in what Slicer's list of modules and a module's help show."""
    parent.title = title
    parent.helpText = help_text
    parent.acknowledgementText = acknowledgement
    parent.categories = [translate("qSlicerAbstractCoreModule", "Ultrasound")]
    parent.dependencies = ["ObGynCore"]
    parent.contributors = ["ObGynBiometry contributors"]


def class_of(module: str, kind: str) -> Any:
    """Import a module's class: `XLogic` lies in XLib/logic.py, and `XPanel` in XLib/panel.py."""
    return getattr(import_module(f"{module}Lib.{kind.lower()}"), module + kind)


def offering_logic(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, by which `from X import XLogic` works."""

    def find(name: str) -> Any:
        if name != f"{module}Logic":
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return class_of(module, "Logic")

    return find


class MeasurementWidget(ScriptedLoadableModuleWidget):
    """Passes Slicer's calls on to the module's panel."""

    def setup(self) -> None:
        """Build the panel, when the module is first opened."""
        super().setup()
        self.logic = class_of(self.moduleName, "Logic")()
        self._panel = class_of(self.moduleName, "Panel")(self.logic, self.layout)
        if self.parent.isEntered:  # Reload builds it again, and calls no `enter`.
            self.enter()

    def enter(self) -> None:
        """The user has switched to the module."""
        self.logic.following.enter()
        self._panel.enter()

    def exit(self) -> None:
        """The user has switched to another module."""
        self.logic.following.exit()
        self._panel.exit()

    def cleanup(self) -> None:
        """Slicer is closing, or reloading the module."""
        self._panel.close()
        self.logic.close()
