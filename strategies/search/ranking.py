"""Strategies in order of their best designs, and the design that a user's arguments name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from strategies.errors import InputError, suggestion
from strategies.findings import Doubt, Finding, found
from strategies.model.supply.blocks import Solver
from strategies.result import IN_JSON_IF_USED
from strategies.scenario.candidates import candidates, check_strategy, too_small
from strategies.scenario.cells import Cells
from strategies.scenario.loading import load_scenario
from strategies.scenario.reserves import Reserve, in_each_zone, reserve_from, written
from strategies.scenario.schema import Scenario, Strategy
from strategies.scenario.strategy_id import StrategyId, id_of
from strategies.search.best import best
from strategies.search.design import Design
from strategies.search.layouts import Layout, exclusion, layouts, unplaced
from strategies.search.work_out import work_out


@dataclass(frozen=True, slots=True, kw_only=True)
class Excluded:
    """A strategy for which there is no design, as when no placement group fits it.

    Attributes
    ----------
    block_gpus, spare_gpus, degraded_gpus
        The strategy: the GPUs in a block, and how many are spare or may be missing.
    reason
        Why it was left out, in words.
    """

    block_gpus: int
    spare_gpus: int
    degraded_gpus: int = field(default=0, metadata=IN_JSON_IF_USED)
    reason: str


def rank(
    scenario: Scenario, strategies: Sequence[StrategyId] = (), *, solver: Solver = "sparse"
) -> tuple[tuple[Design, ...], tuple[Excluded, ...]]:
    """Each strategy's best design, best first, and the strategies that have none."""
    scored, excluded = _search(scenario, strategies, solver)
    return tuple(work_out(layout, reserved) for layout, reserved in scored), excluded


def best_design(
    scenario: Scenario, strategies: Sequence[StrategyId] = (), *, solver: Solver = "sparse"
) -> Design:
    """The first design that `rank` would give."""
    return work_out(*_search(scenario, strategies, solver)[0][0])


def _search(
    scenario: Scenario, strategies: Sequence[StrategyId], solver: Solver
) -> tuple[list[tuple[Layout, list[Reserve]]], tuple[Excluded, ...]]:
    """Strategies are ranked by the logarithm of goodput, which keeps its order past underflow."""
    _check_solver(solver)
    scored, excluded = [], []
    for strategy in strategies or [s.id for s in candidates(scenario)]:
        if options := layouts(Cells(scenario), strategy, solver):
            scored.append((best(options), options))
        else:
            excluded.append(Excluded(**strategy.fields, reason=exclusion(scenario, strategy)))
    if not scored:
        first = excluded[0]
        raise InputError(
            "placement.group_gpus: no strategy fits; for example, with "
            f"{id_of(first).label}, {first.reason}. Change the group size "
            "or the strategies"
        )
    scored.sort(key=lambda entry: -float(entry[0].log_score))
    return [choice.of(options) for choice, options in scored], tuple(excluded)


def pick(
    scenario: Scenario,
    block_gpus: int | None = None,
    spare_gpus: int | None = None,
    reserved_blocks: int | Sequence[int] | None = None,
    group_gpus: int | None = None,
    solver: Solver = "sparse",
    degraded_gpus: int | None = None,
) -> tuple[Design, list[Finding]]:
    """The design that the arguments name, completed with the best choices, and any warnings."""
    _check_solver(solver)
    reserved = None if reserved_blocks is None else _as_reserve(scenario, reserved_blocks)
    if group_gpus is not None:
        scenario = _with_group(scenario, group_gpus)
    strategies, cautions = _named_strategies(scenario, block_gpus, spare_gpus, degraded_gpus)
    if not (large := [s for s in strategies if not too_small(scenario, s)]):
        raise InputError(
            f"{strategies[0].label}: {too_small(scenario, strategies[0])}; choose another "
            "strategy, or lower job.working_gpus_per_block"
        )
    strategies = large
    if block_gpus is None and reserved is None:
        return best_design(scenario, strategies, solver=solver), cautions
    if len(sizes := sorted({strategy.block_gpus for strategy in strategies})) > 1:
        raise InputError(
            f"reserved_blocks = {written(reserved or 0)}: the strategies have blocks of "
            f"{', '.join(map(str, sizes))} GPUs; give block_gpus too, to say which are counted"
        )
    options = [
        layout
        for strategy in strategies
        for layout in layouts(Cells(scenario), strategy, solver)
        if reserved is None or layout.zone.fits(reserved)
    ]
    if not options:
        options = [unplaced(Cells(scenario), strategy, solver) for strategy in strategies]
        cautions.append(_off_rule(scenario, options[0], reserved))
    if reserved is None:
        return work_out(*best(options).of(options)), cautions
    return work_out(max(options, key=lambda o: o.log_value(reserved).item()), reserved), cautions


def _as_reserve(scenario: Scenario, given: int | Sequence[int]) -> Reserve:
    counts, zones = np.atleast_1d(given), scenario.cluster.zones
    if len(counts) not in (1, zones) or counts.dtype.kind not in "iufO" or (counts % 1).any():
        raise InputError(
            f"reserved_blocks = {','.join(map(str, counts))}: give one whole number for all zones"
            + f", or one for each of the {zones:,}" * (zones > 1)
        )
    return reserve_from(counts)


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
    scenario: Scenario, block_gpus: int | None, spare_gpus: int | None, degraded_gpus: int | None
) -> tuple[list[StrategyId], list[Finding]]:
    listed = candidates(scenario)
    if (spare_gpus, degraded_gpus) != (None, None):  # Either one says that the other is none.
        spare_gpus, degraded_gpus = spare_gpus or 0, degraded_gpus or 0
    if matching := [
        s.id
        for s in listed
        if block_gpus in (None, s.block_gpus)
        and spare_gpus in (None, s.spare_gpus)
        and degraded_gpus in (None, s.degraded_gpus)
    ]:
        return matching, []
    if block_gpus is None:
        named = (
            f"degraded_gpus = {degraded_gpus}" if degraded_gpus else f"spare_gpus = {spare_gpus}"
        )
        among = " among those that meet job.working_gpus_per_block" * bool(scenario.job)
        raise InputError(f"{named}: no strategy has that{among}; give block_gpus too")
    strategy = Strategy.model_construct(
        block_gpus=block_gpus, spare_gpus=spare_gpus or 0, degraded_gpus=degraded_gpus or 0
    )
    check_strategy(scenario.cluster, strategy)
    if degraded_gpus:  # Not every scenario can have such blocks.
        load_scenario(
            scenario, {"search": None, "strategy": [strategy.id.fields], "placeholders": None}
        )
    unscaled = any(s.llm_scale or s.hardware_scale for s in listed)
    return [strategy.id], [found(Doubt.UNLISTED_STRATEGY, strategy.id.label)] if unscaled else []


def _off_rule(scenario: Scenario, free: Layout, reserved: Reserve | None) -> Finding:
    """The warning for a design that breaks the placement rule; an error if it cannot run."""
    zone = free.zone
    alike = not zone.unequal and not isinstance(reserved, tuple)
    each = list(
        zip(zone.blocks_by_zone.tolist(), in_each_zone(reserved or 0, zone.zones), strict=True)
    )
    for number, (blocks, own) in enumerate(each, 1):
        if not 0 <= own < blocks:
            which = "a zone" if alike else f"zone {number}"
            raise InputError(
                f"reserved_blocks = {written(reserved or 0)}: {which} "
                f"has {blocks:,} blocks; use 0 to {blocks - 1:,}"
            )
    if sizes := [o.zone.group_blocks for o in layouts(Cells(scenario), free.strategy)]:
        # Name the zone that fits the fewest of the group sizes.
        at = int(np.argmin([sum((blocks - own) % n == 0 for n in sizes) for blocks, own in each]))
        blocks, own = each[at]
        allowed = np.unique(np.concatenate([np.arange(blocks % n, blocks, n) for n in sizes]))
        nearest = np.sort(allowed[np.argsort(np.abs(allowed - own))[:2]])
        why = (
            f"{blocks - own:,} working blocks{'' if alike else f' in zone {at + 1}'} are not whole "
            f"groups; the nearest reserves that fit are {' and '.join(map(str, nearest))}"
        )
        if own in allowed:
            why = "no one size of group divides the working blocks of every zone"
    else:
        why = exclusion(scenario, free.strategy)
    if zone.inputs.needs.runs_in_groups:
        raise InputError(f"{zone.inputs.scheme} recovery needs whole placement groups, but {why}")
    return found(Doubt.BREAKS_PLACEMENT, free.strategy.label, reason=why)
