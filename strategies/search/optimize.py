"""The best design of each strategy, and any one design in detail."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError, suggestion
from strategies.model.blocks_down import Solver, blocks_down
from strategies.model.schemes import scheme_of
from strategies.result import NOT_IN_JSON, Result
from strategies.scenario.candidates import candidates, check_strategy, label
from strategies.scenario.inputs import Inputs
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario, Strategy
from strategies.search import remarks
from strategies.search.cliff import Cliff, find_cliff
from strategies.search.design import Design, layout_of, work_out
from strategies.search.layouts import Layout, exclusion, layouts, unplaced

_CURVE_POINTS = 400


@dataclass(frozen=True, slots=True, kw_only=True)
class Excluded:
    """A strategy that no placement group fits."""

    block_gpus: int
    spare_gpus: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class Ranking(Result):
    """The best design of each strategy, best first."""

    _view = "ranking"
    scenario: Scenario
    model: str
    solver: str
    cluster_gpus: int
    ranking: tuple[Design, ...]
    excluded: tuple[Excluded, ...]
    cliff: Cliff | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    assumptions: tuple[str, ...]

    @property
    def best(self) -> Design:
        return self.ranking[0]


@dataclass(frozen=True, kw_only=True)
class Evaluation(Result):
    """One design, with the goodput that other reserves would give."""

    _view = "evaluation"
    scenario: Scenario
    model: str
    design: Design
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    assumptions: tuple[str, ...]
    reserves: Ints = field(repr=False, compare=False, metadata=NOT_IN_JSON)
    goodput_by_reserve: Floats = field(repr=False, compare=False, metadata=NOT_IN_JSON)


def optimize(scenario: ScenarioSource, *, solver: Solver = "sparse") -> Ranking:
    """Rank the strategies by goodput, each with its best reserve and group size.

    Every reserve that the placement rule allows is weighed. Ties go to the smaller reserve, then to
    the strategy listed first. Raises `InputError` if no strategy fits the placement rule.
    """
    scenario = load_scenario(scenario)
    designs, excluded = rank(scenario, solver=solver)
    cliff = find_cliff(designs, solver)
    central = [remarks.CENTRAL_VALUES] if scenario.ranges else []
    return Ranking(
        scenario=scenario,
        model=scenario.model,
        solver=solver,
        cluster_gpus=scenario.cluster.gpus,
        ranking=designs,
        excluded=excluded,
        cliff=cliff,
        notes=(*([cliff.sentence] if cliff else []), *remarks.notes(scenario, designs), *central),
        warnings=remarks.warnings(scenario, designs),
        assumptions=remarks.assumptions(scenario, designs[0]),
    )


def evaluate(
    scenario: ScenarioSource,
    *,
    block_gpus: int | None = None,
    spare_gpus: int | None = None,
    reserved_blocks: int | None = None,
    group_gpus: int | None = None,
    solver: Solver = "sparse",
) -> Evaluation:
    """Explain one design. Whatever is left out is chosen for the most goodput.

    A design that breaks the placement rule is evaluated as given, with a warning.
    """
    scenario = load_scenario(scenario)
    design, cautions = pick(scenario, block_gpus, spare_gpus, reserved_blocks, group_gpus, solver)
    layout = layout_of(design)
    zone = layout.zone
    every = np.arange(zone.blocks) if zone.inputs.scheme == "synchronous" else zone.reserves
    reach = 2 * max(design.reserved_blocks, design.spares_needed, zone.group_blocks, 8)
    near = every[every <= reach]
    reserves = np.union1d(near[:: 1 + len(near) // _CURVE_POINTS], [design.reserved_blocks])
    curve = scheme_of(zone).log_output(zone, blocks_down(zone, solver), reserves)
    cliff = find_cliff([design], solver)
    return Evaluation(
        scenario=scenario,
        model=scenario.model,
        design=design,
        notes=(*([cliff.sentence] if cliff else []), *remarks.notes(scenario, [design])),
        warnings=(*cautions, *remarks.warnings(scenario, [design])),
        assumptions=remarks.assumptions(scenario, design),
        reserves=reserves,
        goodput_by_reserve=np.exp(layout.log_goodput(curve)),
    )


def rank(
    scenario: Scenario, strategies: list[Strategy] | None = None, *, solver: Solver = "sparse"
) -> tuple[tuple[Design, ...], tuple[Excluded, ...]]:
    """Each strategy's best design, best first, and the strategies that have none."""
    _check_solver(solver)
    inputs = Inputs.of(scenario)
    scored, excluded = [], []
    for strategy in strategies or candidates(scenario):
        if options := layouts(scenario, inputs, strategy):
            scored.append(_best_design(options, solver))
        else:
            reason = exclusion(scenario, strategy)
            excluded.append(
                Excluded(
                    block_gpus=strategy.block_gpus, spare_gpus=strategy.spare_gpus, reason=reason
                )
            )
    if not scored:
        first = excluded[0]
        raise InputError(
            "placement.group_gpus: no strategy fits; for example, with "
            f"{label(first.block_gpus, first.spare_gpus)}, {first.reason}. Change the group size "
            "or the strategies"
        )
    scored.sort(key=lambda entry: -entry[0])
    return tuple(design for _, design in scored), tuple(excluded)


def _best_design(options: list[Layout], solver: Solver) -> tuple[float, Design]:
    down = blocks_down(options[0].zone, solver)
    choices = []
    for layout in options:
        reserved, output = scheme_of(layout.zone).choose(layout.zone, down)
        choices.append((float(layout.log_goodput(output)), int(reserved), layout))
    score, reserve, best = max(choices, key=lambda choice: (choice[0], -choice[1]))
    return score, work_out(best, down, reserve)


def pick(
    scenario: Scenario,
    block_gpus: int | None = None,
    spare_gpus: int | None = None,
    reserved_blocks: int | None = None,
    group_gpus: int | None = None,
    solver: Solver = "sparse",
) -> tuple[Design, list[str]]:
    """The design that the arguments name, completed with the best choices, and any warnings."""
    _check_solver(solver)
    if group_gpus is not None:
        scenario = _with_group(scenario, group_gpus)
    strategies, cautions = _named_strategies(scenario, block_gpus, spare_gpus)
    if block_gpus is None:
        if reserved_blocks is not None:
            raise InputError("reserved_blocks: a count of blocks needs block_gpus too")
        return rank(scenario, strategies, solver=solver)[0][0], cautions
    inputs = Inputs.of(scenario)
    options = [
        layout
        for strategy in strategies
        for layout in layouts(scenario, inputs, strategy)
        if reserved_blocks is None or reserved_blocks in layout.zone.reserves
    ]
    if not options:
        options = [unplaced(scenario, inputs, strategy) for strategy in strategies]
        cautions.append(_off_rule(scenario, options[0], reserved_blocks))
    designs = [
        _best_design([layout], solver)[1]
        if reserved_blocks is None
        else work_out(layout, blocks_down(layout.zone, solver), reserved_blocks)
        for layout in options
    ]
    return max(designs, key=lambda d: (d.goodput_gpus, -d.reserved_blocks)), cautions


def _check_solver(solver: str) -> None:
    if solver not in get_args(Solver):
        raise InputError(f"solver = {solver!r}: {suggestion(solver, get_args(Solver))}")


def _with_group(scenario: Scenario, group_gpus: int) -> Scenario:
    placement = scenario.placement
    if placement is None or group_gpus not in placement.group_gpus:
        raise InputError(f"group_gpus = {group_gpus}: add it to placement.group_gpus first")
    index = placement.group_gpus.index(group_gpus)
    scale = placement.llm_scale[index] if placement.llm_scale else None
    return load_scenario(
        scenario, {"placement.group_gpus": group_gpus, "placement.llm_scale": scale}
    )


def _named_strategies(
    scenario: Scenario, block_gpus: int | None, spare_gpus: int | None
) -> tuple[list[Strategy], list[str]]:
    listed = candidates(scenario)
    if found := [
        s
        for s in listed
        if block_gpus in (None, s.block_gpus) and spare_gpus in (None, s.spare_gpus)
    ]:
        return found, []
    if block_gpus is None:
        raise InputError(f"spare_gpus = {spare_gpus}: no strategy has that; give block_gpus too")
    strategy = Strategy.model_construct(block_gpus=block_gpus, spare_gpus=spare_gpus or 0)
    check_strategy(scenario.cluster, strategy)
    if any(s.llm_scale or s.hardware_scale for s in listed):
        return [strategy], [
            f"{label(block_gpus, strategy.spare_gpus)} is not a listed strategy, so its scales "
            "come from [performance], or are 1; its goodput may not compare with theirs."
        ]
    return [strategy], []


def _off_rule(scenario: Scenario, free: Layout, reserved: int | None) -> str:
    """The warning for a design that breaks the placement rule; an error if it cannot run."""
    zone = free.zone
    if reserved is not None and not 0 <= reserved < zone.blocks:
        raise InputError(
            f"reserved_blocks = {reserved}: a zone has {zone.blocks:,} blocks; use 0 to "
            f"{zone.blocks - 1:,}"
        )
    if fitting := layouts(scenario, zone.inputs, free.strategy):
        allowed = np.unique(np.concatenate([layout.zone.reserves for layout in fitting]))
        nearest = np.sort(allowed[np.argsort(np.abs(allowed - (reserved or 0)))[:2]])
        why = (
            f"{zone.blocks - (reserved or 0):,} working blocks are not whole groups; the nearest "
            f"reserves that fit are {' and '.join(map(str, nearest))}"
        )
    else:
        why = exclusion(scenario, free.strategy)
    if zone.inputs.scheme != "synchronous":
        raise InputError(f"{zone.inputs.scheme} recovery needs whole placement groups, but {why}")
    return f"This design breaks the placement rule, and is evaluated as given: {why}."
