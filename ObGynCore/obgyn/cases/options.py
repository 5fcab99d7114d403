"""What a task needs to know of one image, besides its shapes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Self

from obgyn.cases.settings import Settings, accepting


@dataclass(frozen=True)
class Options(Settings):
    """The options of every task. One that has more declares a subclass."""

    observable: bool = field(default=True, metadata=accepting(bool))
    """False if the user has said that the scan doesn't show the anatomy."""

    @classmethod
    def of(cls, options: Options) -> Self:
        """Options as this class, with defaults for those that they don't have."""
        if type(options) is cls:
            return options
        return cls.from_stored(options.stored())

    def own(self) -> Self:
        """These options without what was copied into them from other images."""
        return self

    def updated(self, other: Options) -> Options:
        """These options, overruled by those that `other` sets."""
        kind = type(other) if isinstance(other, type(self)) else type(self)
        return kind.from_stored(self.stored() | other.stored())

    def without(self, other: Options) -> Self:
        """These options, with the default for each that `other` sets."""
        return self.from_stored(self.stored() | dict.fromkeys(other.stored()))
