"""The NT figures of docs/accuracy.md."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from common import parser, run, scan_of, share, table, value
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import Box, Floats, Pixels, Ruler, within
from obgyn.geometry.views import View
from obgyn.models.runtime import load_model
from obgyn.progress import ignore_progress
from obgyn.tasks.nuchal.finder import find_nuchal
from obgyn.tasks.nuchal.joint_trace import trace_box
from obgyn.tasks.nuchal.locate import overview
from obgyn.tasks.nuchal.task import LANDMARK_SEEN_FROM
from obgyn.training import sources
from obgyn.training.nuchal import LANDMARKS, boxes_by_file
from obgyn.vision.places import places_on


@dataclass(frozen=True)
class Reading:
    frame: Pixels
    spacing_mm: float
    nt_mm: float
    calipers: Floats
    box: Box | None

    def measured(self, hint: Hint) -> float:
        return value(run("nuchal", self.frame, self.spacing_mm, hint), "NT")


def readings(data: Path) -> list[Reading]:
    return [
        Reading(
            sources.grey(data / "nuchal" / "thickness" / row["file"]),
            float(row["spacing_mm"]),
            float(row["nt_mm"]),
            np.array(
                [[float(row[f"{end}_{axis}"]) for axis in "xy"] for end in ("upper", "lower")]
            ),
            tuple(float(row[f"box_{edge}"]) for edge in ("x0", "y0", "x1", "y1"))
            if row["box_x0"]
            else None,
        )
        for row in sources.rows(data / "nuchal" / "thickness.csv")
    ]


def cross_validated(cases: list[Reading], hint: Hint) -> Floats:
    """Each case measured at the edge level that is best on the other 66."""
    model, levels = load_model("nuchal", hint.model), np.arange(0.35, 0.71, 0.05)
    found = np.full((len(cases), len(levels)), np.nan)
    for index, column in np.ndindex(found.shape):
        case = cases[index]
        with suppress(Refusal):
            nuchal = find_nuchal(
                model, scan_of([case.frame], case.spacing_mm), hint, ignore_progress, levels[column]
            )
            ends = Ruler.of(
                [nuchal.band.upper[nuchal.calipers], nuchal.band.lower[nuchal.calipers]]
            )
            found[index, column] = ends.length((case.spacing_mm, case.spacing_mm))
    errors = np.abs(found - [[case.nt_mm] for case in cases])
    return np.array(
        [found[n, np.nanmean(np.delete(errors, n, 0), axis=0).argmin()] for n in range(len(cases))]
    )


def methods_report(cases: list[Reading], hint: Hint) -> None:
    paper, truth = (
        replace(hint, details={"method": "paper"}),
        np.array([case.nt_mm for case in cases]),
    )
    results = {
        "Default": [case.measured(hint) for case in cases],
        "Default, edge level left-one-out": cross_validated(cases, hint),
        "Default, in the data set's box": [
            case.measured(replace(hint, box=case.box)) for case in cases
        ],
        "Default, from a click": [
            case.measured(replace(hint, click=tuple(case.calipers.mean(0)))) for case in cases
        ],
        "Paper's method, on the band that the network finds": [
            case.measured(paper) for case in cases
        ],
        "Always the median": np.full(len(cases), np.median(truth)),
    }
    rows = []
    for name, found in results.items():
        errors = np.array(found) - truth
        numbers = (
            np.nanmean(abs(errors)),
            np.nanmedian(abs(errors)),
            np.nanmean(errors),
            np.nanmax(abs(errors)),
        )
        rows.append([name, share(np.isfinite(errors)), *(f"{number:.3f}" for number in numbers)])
    table(["Method", "Measured", "Mean absolute error, mm", "Median", "Bias", "Largest"], rows)


def widened(case: Reading, to_mm: float) -> Reading:
    """Stretch the middle 60% of the band, along its whole length, and push the skin and all below it down.

    It follows the band through the sonographer's calipers, and shares no code with the warp used in training.
    """
    height, width = case.frame.shape
    x, y = case.calipers.mean(axis=0)
    band = trace_box(case.frame, (0, y - 45, width - 1, min(y + 35, height - 1)), (x, y))
    middle = np.polyval(
        np.polyfit(*band.middle.T, 4, w=1 / (40 + abs(band.middle[:, 0] - x))), np.arange(width)
    )
    middle += y - middle[round(x)]
    across = case.calipers[1] - case.calipers[0]
    extra, span = (
        (to_mm - case.nt_mm) / case.spacing_mm * np.hypot(*across) / across[1],
        0.6 * across[1],
    )
    rows = np.arange(height + round(extra))[:, None]
    source = rows - extra * np.clip((rows - middle + span / 2) / (span + extra), 0, 1)
    columns = np.broadcast_to(np.arange(width, dtype=np.float32), source.shape)
    return replace(
        case,
        frame=cv2.remap(case.frame, columns, source.astype(np.float32), cv2.INTER_LINEAR),
        nt_mm=to_mm,
    )


def raised_report(cases: list[Reading], hint: Hint) -> None:
    rows = []
    for target in (2.5, 3.0, 4.0, 5.0, 6.5, 8.0):
        found = np.array(
            [widened(case, target).measured(hint) for case in cases if case.nt_mm < target]
        )
        errors = found - target
        numbers = (np.nanmean(abs(errors)), np.nanmedian(errors))
        close = abs(errors) < max(0.3, 0.08 * target)
        rows.append(
            [
                target,
                share(np.isfinite(found)),
                *(f"{n:.2f}" for n in numbers),
                share(close),
                share(found >= 3.5),
            ]
        )
    table(
        [
            "Widened to, mm",
            "Measured",
            "Mean absolute error",
            "Median error",
            "Within 0.3 mm or 8%",
            "Flagged",
        ],
        rows,
    )


def moved(case: Reading, degrees: float = 0, zoom: float = 1, shift: int = 0) -> Reading:
    height, width = case.frame.shape
    turn = abs(np.sin(np.radians(degrees)))
    size = (
        round((width + height * turn + shift) * zoom),
        round((height + width * turn + shift) * zoom),
    )
    view = View.around(
        ((width - shift) / 2, (height + shift) / 2), 1 / zoom, size, np.radians(degrees)
    )
    return replace(case, frame=view.sample(case.frame), spacing_mm=case.spacing_mm / zoom)


def stability_report(cases: list[Reading], hint: Hint) -> None:
    changes = {
        "Mirrored": lambda case: replace(case, frame=case.frame[:, ::-1]),
        "Face down": lambda case: replace(case, frame=case.frame[::-1]),
        "Turned +20°": lambda case: moved(case, 20),
        "Turned −20°": lambda case: moved(case, -20),
        "Moved, in a larger frame": lambda case: moved(case, shift=201),
        "Zoom 0.7": lambda case: moved(case, zoom=0.7),
        "Zoom 1.5": lambda case: moved(case, zoom=1.5),
    }
    before, rows = np.array([case.measured(hint) for case in cases]), []
    for name, change in changes.items():
        shifts = abs(np.array([change(case).measured(hint) for case in cases]) - before)
        rows.append(
            [
                name,
                share(np.isfinite(shifts)),
                f"{np.nanmedian(shifts):.3f}",
                f"{np.nanpercentile(shifts, 90):.3f}",
            ]
        )
    table(["Change", "Measured", "Median change, mm", "90th centile"], rows)


def planes_report(data: Path, hint: Hint) -> None:
    model, boxes = load_model("nuchal", hint.model), boxes_by_file(data)
    tallies: dict[str, list[bool]] = {}

    def tally(name: str, outcome: bool) -> None:
        tallies.setdefault(name, []).append(outcome)

    for row in sources.rows(data / "nuchal" / "planes.csv"):
        if row["split"] != "val":
            continue
        frame, own = sources.grey(data / "nuchal" / "images" / row["file"]), boxes[row["file"]]
        seen = overview(model, next(places_on(scan_of([frame]), 0, frame)))
        tally(
            f"A {row['plane']} plane is called so",
            (seen.standard >= 0.5) == (row["plane"] == "standard"),
        )
        if "NT" in own:
            case = run("nuchal", frame, None, hint)
            centre = case.shapes[0]["NT"].array.mean(axis=0) if case else np.full(2, np.nan)
            tally("The calipers lie in the labelled NT box", bool(within(centre, own["NT"])))
        for name in LANDMARKS if own else ():
            words = (
                "A labelled landmark is seen"
                if name in own
                else "An unlabelled landmark is not seen"
            )
            tally(words, (seen.landmarks[name] >= LANDMARK_SEEN_FROM) == (name in own))
            if name in own and name == LANDMARKS[int(Path(row["file"]).stem) % 8]:
                x0, y0, x1, y1 = map(int, own[name])
                erased, where = (
                    frame.copy(),
                    np.s_[max(0, y0 - 8) : y1 + 8, max(0, x0 - 8) : x1 + 8],
                )
                erased[where] = cv2.blur(frame, (91, 91))[where]
                again = overview(model, next(places_on(scan_of([erased]), 0, erased)))
                tally(
                    "A landmark that is blurred away is not seen",
                    again.landmarks[name] < LANDMARK_SEEN_FROM,
                )
    others = {
        "A head, abdomen, femur or thorax gets an NT": sources.fetal_planes(
            data, "val", "head", "abdomen", "femur", "thorax"
        ),
        "An ovarian cyst gets an NT": sorted((data / "cysts" / "images").iterdir()),
    }
    for name, paths in others.items():
        tallies[name] = [bool(run("nuchal", sources.grey(path), None, hint)) for path in paths]
    table(["On `val`", "Share"], ([name, share(outcomes)] for name, outcomes in tallies.items()))


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    given, model_hint = readings(args.data), Hint(model=args.model)
    for report in (methods_report, raised_report, stability_report):
        report(given, model_hint)
    planes_report(args.data, model_hint)
