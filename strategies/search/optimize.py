"""The best design of each strategy, and any one design in detail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.findings import Finding, Note, found
from strategies.model.supply.blocks import Solver
from strategies.result import NOT_IN_JSON, Diagnosed
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.cliff import Cliff, find_cliff
from strategies.search.design import Design, layout_of, reserve_of, schedule_of
from strategies.search.diagnostics import diagnose
from strategies.search.plans.settle import follows_plan
from strategies.search.ranking import Excluded, pick, rank
from strategies.search.typical_storm import typical_storm
from strategies.search.unequal.lattice import moved_with_largest
from strategies.search.validity import close_call
from strategies.search.week import WeeklyBlocking, over_the_week

_CURVE_POINTS = 400


@dataclass(frozen=True, kw_only=True)
class Ranking(Diagnosed):
    """The best design of each strategy, as `optimize` returns it.

    Attributes
    ----------
    scenario, model
        The resolved `Scenario`, and the model that was used: "paper" or "refined".
    solver
        How the chains were solved.
    cluster_gpus
        All of the cluster's GPUs, spares included.
    ranking, best
        A `Design` for each strategy, most goodput first (with any backfill); and the first of them.
    excluded
        The strategies that have no design, each as an `Excluded` with its reason.
    cliff
        A `Cliff` if the best design's spares would run out at half the MTBFs, or else None.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.optimize("paper")
    >>> [(design.label, round(design.goodput_gpus)) for design in result.ranking[:2]]
    [('72 (8)', 61136), ('72 (0)', 59821)]
    """

    _view = "ranking"
    scenario: Scenario
    model: str
    solver: str
    cluster_gpus: int
    ranking: tuple[Design, ...]
    excluded: tuple[Excluded, ...]
    cliff: Cliff | None

    @property
    def best(self) -> Design:
        return self.ranking[0]


@dataclass(frozen=True, kw_only=True)
class Evaluation(Diagnosed):
    """One design, with the goodput that other reserves would give, as `evaluate` returns it.

    Attributes
    ----------
    scenario, model
        The resolved `Scenario`, and the model that was used: "paper" or "refined".
    design
        The `Design`, with its losses by cause.
    week
        With working hours, a `WeeklyBlocking` for each phase of the cluster's life, or just one if
        it has no phases. It is empty if crews always work.
    reserves, goodput_by_reserve
        Some reserves around the design's own, in blocks per zone, and the goodput with each.
        Where zones differ these are the largest zone's, and the others keep in proportion.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.evaluate("paper", block_gpus=72, spare_gpus=0)
    >>> result.design.reserved_blocks, int(result.reserves[result.goodput_by_reserve.argmax()])
    (32, 22)
    """

    _view = "evaluation"
    scenario: Scenario
    model: str
    design: Design
    week: tuple[WeeklyBlocking, ...] = ()
    reserves: Ints = field(repr=False, compare=False, metadata=NOT_IN_JSON)
    goodput_by_reserve: Floats = field(repr=False, compare=False, metadata=NOT_IN_JSON)


@follows_plan
def optimize(scenario: ScenarioSource, *, solver: Solver = "sparse") -> Ranking:
    """Rank the strategies by goodput and any backfill, each with its best reserve and group size.

    Every reserve that the placement rule allows is weighed, unless a note says otherwise. Ties
    go to the smaller reserve, then to the strategy listed first. Raises `InputError` if no
    strategy fits the placement rule.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    solver
        How the chains are solved: "sparse" by the `ctmc` library, or "closed-form" by product
        formulas, which are faster. They agree to rounding.

    Examples
    --------
    >>> import strategies
    >>> best = strategies.optimize("paper").best
    >>> best.label, best.reserved_blocks, round(best.goodput_gpus)
    ('72 (8)', 4, 61136)
    """
    return ranked(load_scenario(scenario), solver, price_a_storm=True)


def ranked(scenario: Scenario, solver: Solver, *, price_a_storm: bool = False) -> Ranking:
    designs, excluded = rank(scenario, solver=solver)
    cliff, first = find_cliff(designs), designs[0]
    rivals = designs[1:] if first.value_gpus else ()
    storm = typical_storm(scenario, designs[0], solver) if price_a_storm else []
    central = [found(Note.CENTRAL_VALUES, keys=list(scenario.ranges))] if scenario.ranges else []
    return Ranking(
        scenario=scenario,
        model=scenario.model,
        solver=solver,
        cluster_gpus=scenario.cluster.gpus,
        ranking=designs,
        excluded=excluded,
        cliff=cliff,
        findings=(
            *storm,
            *([cliff.finding] if cliff else []),
            *diagnose(scenario, designs),
            *close_call(first, ((d, 1 - d.value_gpus / first.value_gpus) for d in rivals)),
            *central,
        ),
    )


@follows_plan
def evaluate(
    scenario: ScenarioSource,
    *,
    block_gpus: int | None = None,
    spare_gpus: int | None = None,
    degraded_gpus: int | None = None,
    reserved_blocks: int | Sequence[int] | None = None,
    group_gpus: int | None = None,
    solver: Solver = "sparse",
) -> Evaluation:
    """Explain one design. Whatever is left out is chosen for the most goodput.

    A synchronous design that breaks the placement rule is evaluated as given, with a warning.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    block_gpus, spare_gpus, degraded_gpus
        The strategy: the GPUs in a block, and how many are spare or may be missing.
    reserved_blocks
        The blocks that the job does not use: one number for all zones, or a list with one for each.
    group_gpus
        One of the scenario's placement group sizes.
    solver
        How the chains are solved: "sparse" by the `ctmc` library, or "closed-form" by product
        formulas, which are faster. They agree to rounding.

    Examples
    --------
    >>> import strategies
    >>> design = strategies.evaluate("paper", block_gpus=72, spare_gpus=0).design
    >>> design.reserved_blocks, design.spares_needed, design.stranded_blocks
    (32, 22, 10)
    """
    scenario = load_scenario(scenario)
    design, cautions = pick(
        scenario, block_gpus, spare_gpus, reserved_blocks, group_gpus, solver, degraded_gpus
    )
    return evaluation_of(scenario, design, cautions)


def evaluation_of(
    scenario: Scenario, design: Design, cautions: Sequence[Finding] = ()
) -> Evaluation:
    zone = layout_of(design).zone
    own = [zone.in_largest(reserved) for reserved in schedule_of(design)]
    every = zone.reserves if zone.inputs.needs.runs_in_groups else np.arange(zone.blocks)
    reach = 2 * max(*own, design.spares_needed, zone.group_blocks, 8)
    near = every[every <= reach]
    reserves = np.union1d(near[:: 1 + len(near) // _CURVE_POINTS], own)
    cliff = find_cliff([design])
    return Evaluation(
        scenario=scenario,
        model=scenario.model,
        design=design,
        week=over_the_week(design),
        findings=(*([cliff.finding] if cliff else []), *cautions, *diagnose(scenario, [design])),
        reserves=reserves,
        goodput_by_reserve=goodput_along(design, reserves),
    )


def goodput_along(design: Design, reserves: Ints) -> Floats:
    """The goodput with some other reserves in the largest zone, held for the cluster's life."""
    layout = layout_of(design)
    if not design.zones:
        return layout.goodput_by_reserve(reserves)
    return layout.goodput_by_reserve(moved_with_largest(layout.zone, reserve_of(design), reserves))
