"""The centiles and z-scores past which a size or a weight is a finding."""

from __future__ import annotations

from dataclasses import dataclass, replace

from obgyn.messages import Message, joined
from obgyn.results.findings import CutOff, Finding, Side
from obgyn.results.quantity import Biometry
from obgyn.results.result import Result, Role

GORDIJN = "Gordijn 2016"
"""The consensus definition of growth restriction. UOG 2016;48:333-9."""
NO_DOPPLER = Message("Doppler was not assessed.")
SMALL_BELOW_CENTILE = 10
VERY_SMALL_BELOW_CENTILE = 3
_LARGE_FROM_CENTILE = 90
_SHORT_FEMUR_BELOW_CENTILE = 5
_SMFM = Message("SMFM, not checked against the primary text")


@dataclass(frozen=True)
class Limits:
    """The cut-offs of one size, the gravest first. Only the first that is passed is said."""

    role: Role
    """Whether they are centiles or z-scores."""
    cut_offs: tuple[CutOff, ...]

    def applied(self, rank: Result, chart: str) -> Result:
        """A z-score or a centile with its finding, which names the chart.

        It is compared as it is shown, so that a reader can check the finding.
        """
        if rank.role is not self.role or rank.number is None:
            return rank
        for cut_off in self.cut_offs:
            if cut_off.is_passed_by(round(rank.number, rank.decimals)):
                source = joined([chart, cut_off.finding.source], "; ")
                return rank.with_finding(replace(cut_off.finding, source=source))
        return rank


def _small(name: str) -> tuple[CutOff, ...]:
    very_small = Message(
        "{name} below the 3rd centile, which meets a criterion of growth restriction", name=name
    )
    small = Message("{name} below the 10th centile: small for gestational age", name=name)
    return (
        CutOff(Side.BELOW, VERY_SMALL_BELOW_CENTILE, Finding(very_small, GORDIJN, NO_DOPPLER)),
        CutOff(Side.BELOW, SMALL_BELOW_CENTILE, Finding(small, GORDIJN, NO_DOPPLER)),
    )


def _small_head(side: Side, z_score: float, statement: str) -> CutOff:
    advice = Message("Examine the brain, and scan again in 3 to 4 weeks.")
    return CutOff(side, z_score, Finding(statement, _SMFM, advice))


_LARGE = Finding(
    Message("EFW on or above the 90th centile: large for gestational age"),
    Message("the cut-off for birth weight"),
)
_SHORT_FEMUR = Finding(Message("FL below the 5th centile: a short femur"), "doi:10.1002/uog.5349")
_SMALL_HEAD = (
    _small_head(
        Side.AT_MOST,
        -5,
        Message("HC 5 SD or more below the mean, the cut-off for pathological microcephaly"),
    ),
    _small_head(
        Side.AT_MOST, -3, Message("HC 3 SD or more below the mean, the cut-off for microcephaly")
    ),
    _small_head(Side.BELOW, -2, Message("HC more than 2 SD below the mean: a small head")),
)

OF_WEIGHT = Limits(
    Role.CENTILE, (*_small(Message("EFW")), CutOff(Side.AT_LEAST, _LARGE_FROM_CENTILE, _LARGE))
)
OF_SIZES = {
    Biometry.HC: Limits(Role.Z_SCORE, _SMALL_HEAD),
    Biometry.AC: Limits(Role.CENTILE, _small(Message("AC"))),
    Biometry.FL: Limits(
        Role.CENTILE, (CutOff(Side.BELOW, _SHORT_FEMUR_BELOW_CENTILE, _SHORT_FEMUR),)
    ),
}
