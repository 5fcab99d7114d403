"""Every export format, by name."""

from collections.abc import Collection
from pkgutil import resolve_name

from obgyn.errors import ObGynError
from obgyn.exports.exporter import Exporter
from obgyn.messages import Message

_DECLARATIONS = (
    "obgyn.exports.tables:EXPORTER",
    "obgyn.exports.case_file:EXPORTER",
    "obgyn.exports.overlays:EXPORTER",
    "obgyn.exports.masks:EXPORTER",
    "obgyn.exports.dicom.exporters:SR",
    "obgyn.exports.dicom.exporters:SEG",
    "obgyn.exports.pdf.exporter:EXPORTER",
)

EXPORTERS: dict[str, Exporter] = {
    exporter.name: exporter for exporter in map(resolve_name, _DECLARATIONS)
}
DEFAULT_FORMATS = tuple(name for name, exporter in EXPORTERS.items() if exporter.is_default)


def exporters_for(formats: Collection[str]) -> list[Exporter]:
    """The exporters of some formats, in the registry's order. An unknown one is an error."""
    for name in formats:
        if name not in EXPORTERS:
            raise ObGynError(
                Message(
                    "There is no format {name}. There are {known}.",
                    name=name,
                    known=", ".join(EXPORTERS),
                )
            )
    return [exporter for name, exporter in EXPORTERS.items() if name in formats]
