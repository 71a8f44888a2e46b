"""The one design that a review presents, and its nearest rival by the same criterion."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from strategies.findings import Finding
from strategies.scenario.schema import Scenario
from strategies.search.design import Design, schedule_of
from strategies.search.optimize import Ranking
from strategies.search.ranking import pick
from strategies.studies.uncertainty import Criterion, Uncertainty, scores_of, uncertainty

_STRATEGY = ("block_gpus", "spare_gpus", "degraded_gpus")


@dataclass(frozen=True, slots=True, kw_only=True)
class Contender:
    """A design and its score by the decision's criterion, of which more is always better."""

    design: Design
    score: float
    goodput_gpus: float
    """With any backfill; the mean over any ranges."""
    p5_goodput_gpus: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """What `optimize` recommends or, where inputs have ranges, `uncertainty`; or the user's own."""

    presented: Contender
    is_named: bool
    """Whether the user named any part of the design."""
    contenders: tuple[Contender, ...]
    """Each strategy's best design, and the presented one, best first."""
    ranged: Uncertainty | None
    cautions: tuple[Finding, ...]

    @property
    def design(self) -> Design:
        return self.presented.design

    @property
    def is_best(self) -> bool:
        return self.contenders[0] is self.presented

    @property
    def rival(self) -> Contender | None:
        """The best of the other designs."""
        return next((each for each in self.contenders if each is not self.presented), None)


def decide(
    ranking: Ranking,
    named: Mapping[str, Any],
    choose: Criterion | None,
    seed: int,
    asked: Scenario | None = None,
) -> Decision:
    """`named` has any of the arguments by which `evaluate` takes a design.

    `asked` is the ranking's scenario before any open keys were settled.
    """
    scenario, ranged = ranking.scenario, None
    if scenario.ranges or choose:
        ranged = uncertainty(asked or scenario, choose=choose or "expected", seed=seed)

    def contender(design: Design) -> Contender:
        if ranged is None:
            return Contender(design=design, score=design.value_gpus, goodput_gpus=design.value_gpus)
        scores = scores_of(ranged, design)
        return Contender(
            design=design,
            score=scores[ranged.choose],
            goodput_gpus=scores["expected"],
            p5_goodput_gpus=scores["p5"],
        )

    contenders = list(map(contender, ranking.ranking)) if ranged is None else _ranked(ranged)
    presented, cautions = contenders[0], list[Finding]()
    if named:
        design, cautions = pick(scenario, **named)
        matching = [each for each in contenders if _same(each.design, design)]
        if ranged and "reserved_blocks" not in named:  # The criterion chooses what is left out.
            matching = [each for each in contenders if _has(each.design, design, named)]
        presented = matching[0] if matching else contender(design)
        if not matching:
            contenders.insert(sum(each.score >= presented.score for each in contenders), presented)
    return Decision(
        presented=presented,
        is_named=bool(named),
        contenders=tuple(contenders),
        ranged=ranged,
        cautions=tuple(cautions),
    )


def _ranked(ranged: Uncertainty) -> list[Contender]:
    return [
        Contender(
            design=p.design,
            score={
                "expected": p.expected_goodput_gpus,
                "p5": p.p5_goodput_gpus,
                "regret": 1 - p.worst_regret,
            }[ranged.choose],
            goodput_gpus=p.expected_goodput_gpus,
            p5_goodput_gpus=p.p5_goodput_gpus,
        )
        for p in ranged.ranking
    ]


def _same(one: Design, other: Design) -> bool:
    return all(
        name(one) == name(other)
        for name in (lambda d: d.strategy, lambda d: d.group_gpus, schedule_of)
    )


def _has(design: Design, picked: Design, named: Mapping[str, Any]) -> bool:
    """Whether a design has all that was named. Spare or degraded GPUs each imply the other."""
    keys = set(named) | ({*_STRATEGY[1:]} if named.keys() & _STRATEGY[1:] else set())
    return all(getattr(design, key) == getattr(picked, key) for key in keys)
