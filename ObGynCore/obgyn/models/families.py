"""The families of models, and what each gives. Reading them needs no torch.

To add a family, add its line here, and its builder to `obgyn.training.networks.registry`.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

ENCODER_STRIDE = 32
"""An ImageNet encoder halves its input five times."""

BOX_VALUES = 4
"""A box is its centre's column and row, its width and its height."""


class Output(Enum):
    """What a family's two outputs hold."""

    LOGIT_MAPS = "logit maps"
    """Maps of logits, above 0 inside a region and highest at a point; then the image's scores."""
    OUTLINE_CHANCES = "outline chances"
    """One map of each pixel's chance of lying on the outline, and no scores."""
    COORDINATES = "coordinates"
    """A box followed by the scores; then the key points. Both are shares of the input's side."""


@dataclass(frozen=True)
class Family:
    """A kind of model, as the code that runs it needs to know it."""

    name: str
    """As cards and recipes spell it."""
    output: Output = Output.LOGIT_MAPS
    looks_closer: bool = False
    """Whether it learned close views as well. If not, it is shown the whole scan, once."""
    short_decoder: bool = False
    """Whether its decoder stops short of the input's size, with one doubling for each block."""

    def map_stride(self, decoder_blocks: int) -> int:
        """The number of input pixels along one side of a map's pixel."""
        if self.short_decoder:
            return ENCODER_STRIDE >> decoder_blocks
        return 1

    def output_shapes(
        self, map_count: int, map_size: tuple[int, int], score_count: int
    ) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The shapes of the two outputs for a batch of one image."""
        if self.output is Output.COORDINATES:
            point_count = map_count - 1  # The first label is the box's.
            return (1, BOX_VALUES + score_count), (1, 2 * point_count)
        width, height = map_size
        return (1, map_count, height, width), (1, score_count)


COMPACT = Family("compact", looks_closer=True, short_decoder=True)
"""Our own family, that of every shipped model."""

_ALL = (
    COMPACT,
    Family("unet"),
    Family("unet++"),
    Family("deeplabv3"),
    Family("resunet"),
    Family("fpn"),
    Family("linknet"),
    Family("dropout-unet"),
    Family("forest", Output.OUTLINE_CHANCES),
    Family("vgg", Output.COORDINATES),
)

FAMILIES = {family.name: family for family in _ALL}
