"""The search over many cells at once: who wins each, and how a design that is held fixed fares."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.scenario.candidates import candidates, check_strategy
from strategies.scenario.cells import Cells
from strategies.scenario.reserves import Reserve, reserve_from
from strategies.scenario.schema import Scenario, Strategy
from strategies.scenario.strategy_id import StrategyId
from strategies.search.best import Choice, best
from strategies.search.design import Design, layout_of, schedule_of
from strategies.search.effort import Tell, effort
from strategies.search.layouts import Layout, Stage, layouts, unplaced

_BATCH_EFFORT = 1500
"""Slow cells are solved in batches of this much `effort`, so that progress can be shown."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Winners:
    """The best design in each cell of a grid, as arrays of the grid's shape.

    Attributes
    ----------
    strategies, winner
        The strategies weighed, and each cell's best as a position in them; −1 if none can run.
    reserved_blocks, cett, goodput_gpus, value_gpus
        The winner's figures, as in a `Design`. The reserve is the largest zone's.
    margin
        The winner's relative lead over the next strategy; infinite if there is none.
    """

    strategies: tuple[StrategyId, ...]
    winner: Ints
    reserved_blocks: Ints
    cett: Floats
    goodput_gpus: Floats
    margin: Floats
    value_gpus: Floats = field(default_factory=lambda: np.empty(0))


def winners(
    cells: Cells,
    stage: Stage = "placement",
    tell: Tell | None = None,
    scored: Callable[[Any, int, Floats], None] | None = None,
) -> Winners:
    """The best strategy in each cell, with its reserve optimised there.

    `scored` is given each index into the cells, a strategy's position, and its ln value there.
    """
    order = {strategy.id: n for n, strategy in enumerate(candidates(cells.scenario))}
    winner, reserved = np.full(cells.shape, -1), np.zeros(cells.shape, dtype=np.int64)
    first, second, log_cett, log_goodput = (np.full(cells.shape, -np.inf) for _ in range(4))
    for at, strategy, choice in _choices(cells, stage, tell):
        position = order.setdefault(strategy, len(order))
        if scored:
            scored(at, position, choice.log_score)
        wins = choice.log_score > first[at]
        second[at] = np.maximum(second[at], np.minimum(first[at], choice.log_score))
        for held, new in (
            (first, choice.log_score),
            (winner, position),
            (reserved, choice.reserved_blocks),
            (log_cett, choice.log_cett),
            (log_goodput, choice.log_goodput),
        ):
            part = held[at]
            np.copyto(part, new, where=wins)
            held[at] = part  # Where the index is `...`, the part is a view and this costs nothing.
    with np.errstate(over="ignore", invalid="ignore"):
        margin = np.where(second > -np.inf, np.expm1(first - second), np.inf)
    return Winners(
        strategies=tuple(order),
        winner=winner,
        reserved_blocks=reserved,
        cett=np.exp(log_cett),
        goodput_gpus=np.exp(log_goodput),
        value_gpus=np.exp(first),
        margin=margin,
    )


def value_by_strategy(cells: Cells, tell: Tell | None = None) -> dict[StrategyId, Floats]:
    """Each strategy's value with its reserve optimised in each cell; 0 where it does not fit."""
    found: dict[StrategyId, Floats] = {}
    for at, strategy, choice in _choices(cells, "placement", tell):
        found.setdefault(strategy, np.zeros(cells.shape))[at] = np.exp(choice.log_score)
    return found


def held_log_value(cells: Cells, design: Design) -> Floats:
    """ln value in each cell of a design whose strategy and working blocks are held fixed."""
    result = np.full(cells.shape, -np.inf)
    for at, layout, reserved in held_layouts(cells, design):
        result[at] = layout.log_value(reserved)
    return result


def held_layouts(cells: Cells, design: Design) -> Iterator[tuple[Any, Layout, list[Reserve]]]:
    """The layouts that run a design's job unchanged, in cells that may differ in their counts.

    Yields an index into the cells, the layout there, and the reserve that leaves the job its
    blocks. Cells in which the job does not fit are left out. As in `evaluate`, a design may have a
    strategy that the scenario does not list, or stand outside its placement rule.
    """
    zone = layout_of(design).zone
    working = [zone.blocks_by_zone - np.array(reserved) for reserved in schedule_of(design)]
    if not design.zones:  # The same job in each zone, however many there are.
        working = [blocks[:1] for blocks in working]
    own = not is_listed(cells.scenario, design)
    for at, part in cells.by_counts():
        if not (_can_build(part.scenario, design) if own else is_listed(part.scenario, design)):
            continue
        options = layouts(part, design.strategy)
        if breaks_placement(part.scenario, design):
            options = [unplaced(part, design.strategy)]
        if not options or len(working[0]) not in (1, part.scenario.cluster.zones):
            continue
        schedule = [reserve_from(options[0].zone.blocks_by_zone - blocks) for blocks in working]
        if fitting := [o for o in options if all(map(o.zone.fits, schedule))]:
            layout = max(fitting, key=lambda layout: layout.group_gpus == design.group_gpus)
            yield at, layout, schedule


def is_listed(scenario: Scenario, design: Design) -> bool:
    return any(strategy.id == design.strategy for strategy in candidates(scenario))


def breaks_placement(scenario: Scenario, design: Design) -> bool:
    """Whether a design has no groups under a placement rule, and a job that can run without."""
    ruled = scenario.placement is not None and not scenario.recovery.needs.runs_in_groups
    return ruled and design.group_gpus is None


def _can_build(scenario: Scenario, design: Design) -> bool:
    try:
        check_strategy(scenario.cluster, Strategy.model_construct(None, **design.strategy.fields))
    except InputError:
        return False
    return True


def _choices(
    cells: Cells, stage: Stage, tell: Tell | None
) -> Iterator[tuple[Any, StrategyId, Choice]]:
    """Each strategy's best design, with the index of the cells in which the strategy fits."""
    recovery = cells.scenario.recovery
    if stage != "placement" and recovery.needs.runs_in_groups:
        raise InputError(
            f"stage {stage} has no placement rule, which {recovery.scheme} recovery needs; use "
            "stage placement"
        )
    done, total = 0, math.prod(cells.shape)
    work = effort(cells) if total > 1 else 0
    for at, part in (
        cells.in_batches(math.ceil(_BATCH_EFFORT / work)) if work else cells.by_counts()
    ):
        for strategy in candidates(part.scenario):
            if options := layouts(part, strategy.id, stage=stage):
                yield at, strategy.id, best(options)
        if tell:
            done += np.broadcast_to(0, cells.shape)[at].size
            tell(done, total)
