"""What made a proposal."""

from __future__ import annotations

from dataclasses import dataclass

from obgyn.messages import Message


@dataclass(frozen=True)
class Method:
    """A model or an algorithm, and how far it has been tested."""

    name: str
    release: str
    evidence: str
    sha256: str = ""

    def describe(self) -> Message:
        """As every output names it."""
        return Message(
            "{name} {release}, {evidence}",
            name=self.name,
            release=self.release,
            # A card holds its evidence as plain text, which a catalogue may know all the same.
            evidence=Message(self.evidence.replace("{", "{{").replace("}", "}}")),
        )
