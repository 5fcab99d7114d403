"""Which module is in front. Only its shapes show, so none can change whose values are hidden."""

from __future__ import annotations

from obgyn_slicer.signals import Signal

changed: Signal[[]] = Signal()
"""A module has been entered or left."""
_entered: list[Presence] = []


class Presence:
    """One module's place. One that was never entered is being used from the Python console."""

    def __init__(self) -> None:
        self._was_left = False

    @property
    def is_entered(self) -> bool:
        """Whether the user has switched to the module, and not yet away."""
        return self in _entered

    @property
    def is_in_front(self) -> bool:
        """Whether it was entered last, or is used from the console while none is entered."""
        if _entered:
            return _entered[-1] is self
        return not self._was_left

    def enter(self) -> None:
        """Come to the front."""
        if not self.is_entered:
            _entered.append(self)
            changed.emit()

    def exit(self) -> None:
        """Leave it."""
        if self.is_entered:
            _entered.remove(self)
            self._was_left = True
            changed.emit()
