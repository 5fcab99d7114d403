"""The organs, the landmarks, and the four ways in which a scanner may show them."""

from __future__ import annotations

from dataclasses import dataclass, field

from obgyn.cases.options import Options
from obgyn.cases.settings import accepting
from obgyn.errors import DocumentError
from obgyn.geometry.shapes import Outline, Point, Ruler
from obgyn.messages import Message
from obgyn.results.codes import UTERUS, Code, snomed
from obgyn.tasks.part import WHITE, Colour, Part
from obgyn.tasks.subject import Subject

SUBJECT = Subject(
    "Pelvic floor ultrasound",
    procedure=snomed("363679005", "Imaging procedure"),
    site=snomed("816092008", "Pelvis"),
)

ORIGIN = Message("symphysis")
REFERENCE_LINE = "reference line"
NECK = Message("bladder neck")
RECTOCELE = Message("rectocele")
TRACKED_LANDMARKS = {
    ORIGIN: "pubis",
    REFERENCE_LINE: "pubis",
    NECK: "urethra",
    "proximal urethra": "urethra",
    "cervix": "uterus",
}
"""Each with its organ. These are places in the tissue, which a clip's frames hold wherever they
could be followed. The other landmarks are extremes of the outlines."""


def _organ(label: int, name: str, colour: Colour, code: Code | None) -> Part:
    prompt = Message("Click around the {organ}, then right-click.", organ=name)
    return Part(name, Outline, colour, prompt, mask_label=label, code=code)


_ORGAN_PARTS = (
    _organ(1, Message("pubis"), (255, 235, 60), snomed("82561000", "Symphysis pubis")),
    _organ(2, Message("urethra"), (0, 230, 230), snomed("13648007", "Urethra")),
    _organ(3, Message("bladder"), (70, 140, 255), snomed("89837001", "Bladder")),
    _organ(4, Message("uterus"), (235, 90, 235), UTERUS),
    _organ(5, Message("vagina"), (255, 160, 160), snomed("76784001", "Vagina")),
    _organ(6, Message("anus"), (255, 150, 30), snomed("53505006", "Anus")),
    _organ(7, Message("rectum"), (80, 220, 80), snomed("34402009", "Rectum")),
    _organ(8, Message("levator ani"), (255, 70, 70), None),
)
ORGANS = tuple(part.name for part in _ORGAN_PARTS)

_POINT_PROMPTS = {
    ORIGIN: Message("Click the infero-posterior margin of the symphysis."),
    NECK: Message("Click the bladder neck."),
    Message("proximal urethra"): Message(
        "Click the urethra's axis, about 15 mm from the bladder neck."
    ),
    Message("trigone"): Message("Click the bladder's base, about 15 mm behind its neck."),
    Message("lowest bladder"): Message("Click the lowest point of the bladder."),
    Message("cervix"): Message("Click the lowest point of the cervix."),
    Message("fundus"): Message("Click the fundus."),
    Message("ampulla"): Message("Click the lowest point of the rectal ampulla."),
    Message("puborectalis"): Message("Click the front of the puborectalis."),
}

PARTS = (
    *_ORGAN_PARTS,
    *(Part(name, Point, WHITE, prompt) for name, prompt in _POINT_PROMPTS.items()),
    Part(REFERENCE_LINE, Ruler, (190, 190, 190)),
    Part(
        Message("anal axis"),
        Ruler,
        WHITE,
        Message("Click the anal verge, then the top of the anal canal."),
    ),
    Part(
        Message("rectal wall"),
        Ruler,
        WHITE,
        Message("Click two points of the distal rectum's back wall, the lower one first."),
    ),
    Part(
        RECTOCELE,
        Ruler,
        WHITE,
        Message(
            "Click the line that extends the front of the internal anal sphincter, "
            "then square to it the deepest point of the pouch."
        ),
    ),
)

ORIENTATIONS = {
    "probe-top-pubis-left": (1, 1),
    "probe-top-pubis-right": (-1, 1),
    "probe-bottom-pubis-left": (1, -1),
    "probe-bottom-pubis-right": (-1, -1),
}
"""The signs that turn a picture's x and y into posterior and cranial."""
UPRIGHT = "probe-top-pubis-left"
_FRAME_RATES = (0.1, 1000)
"""Wider than any scanner's."""


@dataclass(frozen=True)
class PelvicFloorOptions(Options):
    """How the clip lies, how it is filled in between key frames, and its two measured frames."""

    orientation: str | None = field(
        default=None, metadata=accepting(ORIENTATIONS, "instead of the one that is found")
    )
    """None until it is found or chosen. Until then, the picture is taken as `UPRIGHT`."""
    between: str = field(default="flow", metadata=accepting(("flow", "linear")))
    rest_frame: int | None = field(default=None, metadata=accepting(int))
    peak_frame: int | None = field(default=None, metadata=accepting(int))
    found_rest_frame: int | None = field(default=None, metadata=accepting(int))
    found_peak_frame: int | None = field(default=None, metadata=accepting(int))
    """The frames that were last found from the curve. A frame that differs is the user's choice."""
    is_tracked: bool = field(default=False, metadata=accepting(bool))
    """Of a proposal: whether it followed the tissue. Those of release 0.2 didn't."""
    model_disagrees: bool = field(default=False, metadata=accepting(bool))
    """Of a proposal: whether the network saw the bladder neck elsewhere on Valsalva."""
    probe_row: float | None = field(default=None, metadata=accepting(float))
    """Of a proposal: the picture's row at the probe, past which no organ can be followed."""
    frame_rate: float | None = field(
        default=None,
        metadata=accepting(float, "frames a second, for a clip or a folder that has no times"),
    )
    clip: bool | None = field(
        default=None,
        metadata=accepting(
            bool, "stacks and folders of pictures are, or are not, the frames of one clip"
        ),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        lowest, highest = _FRAME_RATES
        if self.frame_rate is not None and not lowest <= self.frame_rate <= highest:
            raise DocumentError(
                Message(
                    "The frame rate must be from {lowest} to {highest} frames a second.",
                    lowest=lowest,
                    highest=highest,
                )
            )
