"""No chart answers outside its range."""

from obgyn.errors import OutOfRange


def require(value: float, low: float, high: float, unit: str, what: str, chart: str) -> None:
    if not low <= value <= high:
        raise OutOfRange(
            f"{what} of {value:.4g} {unit} is outside {chart}, which covers {low:g} to {high:g} {unit}."
        )
