"""Operating regions: the best strategy over two inputs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError, suggestion
from strategies.findings import Finding, Note, found
from strategies.result import IN_JSON_IF_USED, NOT_IN_JSON, Diagnosed
from strategies.scenario.cells import Cells, check_ranges
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.scenario.strategy_id import StrategyId, id_of
from strategies.search.axes import Axis, parse_axis, without_parts
from strategies.search.cover import Contenders
from strategies.search.design import Design, reserve_of
from strategies.search.diagnostics import caveats, hands_on_clipped, input_findings, narrow_search
from strategies.search.effort import Progress, affordable, effort, fewer_than_usual, step_of
from strategies.search.layouts import STAGES, Stage
from strategies.search.plans.settle import follows_plan
from strategies.search.ranking import pick, rank
from strategies.search.spot_checks import corner_doubts
from strategies.search.winners import Winners, breaks_placement, held_log_value, is_listed, winners

MAX_POINTS = 2048
NARROW_MARGIN = 0.005
_ROUNDING = 1e-12
_DEFAULT_POINTS = (200, 100, 64, 48, 32, 24, 16, 12)
"""The first is the usual number, and the others are for repairs that are slow to solve."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Region:
    """The part of a map that goes to one strategy.

    Attributes
    ----------
    block_gpus, spare_gpus, degraded_gpus
        The strategy: the GPUs in a block, and how many are spare or may be missing.
    share
        The share of the map's cells that it has.
    """

    block_gpus: int
    spare_gpus: int
    degraded_gpus: int = field(default=0, metadata=IN_JSON_IF_USED)
    share: float


@dataclass(frozen=True, slots=True, kw_only=True)
class StageMap:
    """The map of one stage.

    Attributes
    ----------
    stage
        The last factor that the objective includes; see `map_regions`.
    regions
        A `Region` for each strategy that wins anywhere, largest first.
    narrow_share
        The share of cells won by less than 0.5%.
    cells
        The `Winners`, with a row for each y value and a column for each x value.
    tolerance
        The share of a cell's best value that the strategy shown there may give up.
    shown
        A `Region` for each of the fewest strategies that keep every cell within the tolerance,
        largest first. They include the scenario's own winner, unless it is their best in no cell.
    shown_cells
        The best of those in each cell, as a position in `cells.strategies`; −1 if none can run.
    shortfall
        The largest share of a cell's best value that the strategy shown there does give up.
    own_winner
        The best strategy at the scenario's own point, or None if that is not on the map.
    """

    stage: Stage
    regions: tuple[Region, ...]
    narrow_share: float
    cells: Winners = field(repr=False, compare=False, metadata=NOT_IN_JSON)
    tolerance: float
    shown: tuple[Region, ...]
    shown_cells: Ints = field(repr=False, compare=False, metadata=NOT_IN_JSON)
    shortfall: float
    own_winner: StrategyId | None = field(metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class RegionMap(Diagnosed):
    """Maps of one or more stages over the same axes, as `map_regions` returns them.

    Attributes
    ----------
    scenario, model
        The resolved `Scenario`, and the model that was used: "paper" or "refined".
    x, y, x_values, y_values
        Each `Axis`, and the values along it.
    stages
        A `StageMap` for each stage that was asked for.
    regions
        The regions of the last stage's exact winners, largest first.
    design, given_up
        The `Design` that was held fixed, and the share of each cell's best value that it gives up,
        with a row for each y value. That is 1 where its job cannot run, and 0 where it does at
        least as well as the best. Both are None if no design was given.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.map_regions("paper", points=8, stage="all")
    >>> [stage.stage for stage in result.stages], result.stages[0].cells.winner.shape
    (['cett', 'llm', 'hardware', 'placement'], (8, 8))
    """

    _view = "regions"
    scenario: Scenario
    model: str
    x: Axis
    y: Axis
    regions: tuple[Region, ...]
    stages: tuple[StageMap, ...]
    x_values: Floats = field(repr=False, compare=False, metadata=NOT_IN_JSON)
    y_values: Floats = field(repr=False, compare=False, metadata=NOT_IN_JSON)
    design: Design | None = field(default=None, metadata=IN_JSON_IF_USED)
    given_up: Floats | None = field(default=None, repr=False, compare=False, metadata=NOT_IN_JSON)


@follows_plan
def map_regions(
    scenario: ScenarioSource,
    *,
    x: str = "failures.tray_mtbf",
    y: str = "repair.mttr",
    points: int | None = None,
    stage: Stage | Literal["all"] = "placement",
    log: bool = True,
    tolerance: float = 0.005,
    design: Design | None = None,
    progress: Progress | None = None,
) -> RegionMap:
    """The best strategy in each cell of a grid, with its spares optimised there.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    x, y
        Each axis as `KEY=LO:HI`, or as a bare key for a range around the scenario's own value.
    points
        The number of values along each axis. The default is 200, or as few as 12, with a note,
        where a repair pipeline makes each cell slow to solve.
    stage
        What is maximised. Each stage adds a factor to the one before: "cett" alone, the "llm"
        scale, the "hardware" scale, and the "placement" rule. "all" gives the four maps.
    log
        Whether to space values evenly in the logarithm. An axis from zero never is.
    tolerance
        The figure and the text show the fewest strategies of which one is within this share of the
        best in every cell. With 0 they show the exact winners, which the data always hold.
    design
        A `Design` from `optimize` or `evaluate`. The result then says what it gives up in each
        cell, with its strategy and the size of its job held fixed.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> mttr = "repair.mttr=1h:40h"
    >>> result = strategies.map_regions("paper", y=mttr, points=20, stage="hardware")
    >>> [(region.block_gpus, region.spare_gpus, region.share) for region in result.regions]
    [(72, 8, 0.5425), (72, 0, 0.4575)]
    >>> held = strategies.map_regions("paper", points=20, design=strategies.optimize("paper").best)
    >>> held.given_up.shape, round(float(held.given_up.min()), 6)
    ((20, 20), 0.0)
    """
    scenario = load_scenario(scenario)
    if stage not in (*STAGES, "all"):
        raise InputError(f"stage = {stage!r}: {suggestion(stage, (*STAGES, 'all'))}")
    if points is not None and not 2 <= points <= MAX_POINTS:
        raise InputError(f"points = {points}: use 2 to {MAX_POINTS:,} along each axis")
    if not 0 <= tolerance < 1:
        raise InputError(
            f"tolerance = {tolerance:g}: use a share from 0 to below 1, such as 0.005 for 0.5%"
        )
    cautions = [] if design is None else _check_design(scenario, design, stage)
    across, up = parse_axis(scenario, x, log=log), parse_axis(scenario, y, log=log)
    if across.key == up.key:
        raise InputError(f"both axes are {up.key}; choose two different keys")
    base, notes = without_parts(scenario, (across.key, up.key))
    wanted = STAGES if stage == "all" else (stage,)
    if points is None:
        points = default_points(base, across, up, len(wanted))
        notes += fewer_than_usual(
            points, _DEFAULT_POINTS[0], "points along each axis", "map --points"
        )
    xs, ys = across.values(points), up.values(points)
    check_ranges(base, {across.key: (xs[0], xs[-1]), up.key: (ys[0], ys[-1])})

    cells = Cells(base, {across.key: xs[None, :], up.key: ys[:, None]})
    on_map = all(a.current is not None and a.low <= a.current <= a.high for a in (across, up))
    stages = []
    for each in wanted:
        contenders = Contenders(cells.shape, tolerance)
        won = winners(cells, each, step_of(progress, f"Mapping stage {each}"), contenders.add)
        own = _own_winner(scenario, each) if on_map else None
        stages.append(_stage_map(each, won, contenders, own))
    notes += hands_on_clipped(cells, "cells")
    notes += [found(Note.LOCAL_SEARCH)] if scenario.cluster.unequal else []
    last = stages[-1]
    if not last.regions:
        rank(scenario)  # Raises with the reason, if it is that no strategy fits.
    notes += narrow_search(scenario, [id_of(r) for r in last.regions])
    notes += caveats(scenario) if stage == "cett" else input_findings(scenario)
    if empty := float((last.cells.winner < 0).mean()):
        notes.append(found(Note.NOTHING_RUNS, share_of_cells=empty))
    return RegionMap(
        scenario=scenario,
        model=scenario.model,
        x=across,
        y=up,
        regions=last.regions,
        stages=tuple(stages),
        findings=(*notes, *cautions, *corner_doubts(cells, last.cells)),
        x_values=xs,
        y_values=ys,
        design=design,
        given_up=None if design is None else _given_up(cells, design, contenders.best),
    )


def default_points(scenario: Scenario, across: Axis, up: Axis, stages: int) -> int:
    """The number of values along each axis of a map, unless the user says."""
    ends = {across.key: across.values(2)[None, :], up.key: up.values(2)[:, None]}
    check_ranges(scenario, {key: (along.min(), along.max()) for key, along in ends.items()})
    work = stages * effort(Cells(scenario, ends))
    return affordable(_DEFAULT_POINTS, lambda n: work * len(across.values(n)) * len(up.values(n)))


def _own_winner(scenario: Scenario, stage: Stage) -> StrategyId | None:
    there = winners(Cells(scenario), stage)
    return there.strategies[int(there.winner)] if there.winner >= 0 else None


def _stage_map(
    stage: Stage, cells: Winners, contenders: Contenders, own: StrategyId | None
) -> StageMap:
    keep = cells.strategies.index(own) if own in cells.strategies else None
    shown, shortfall = contenders.fewest(cells.winner, keep)
    return StageMap(
        stage=stage,
        regions=_regions(cells.strategies, cells.winner),
        narrow_share=float((cells.margin < NARROW_MARGIN).mean()),
        cells=cells,
        tolerance=contenders.tolerance,
        shown=_regions(cells.strategies, shown),
        shown_cells=shown,
        shortfall=shortfall,
        own_winner=own,
    )


def _regions(strategies: tuple[StrategyId, ...], positions: Ints) -> tuple[Region, ...]:
    counts = np.bincount(positions.ravel() + 1, minlength=len(strategies) + 1)[1:]
    regions = [
        Region(**strategy.fields, share=int(count) / positions.size)
        for strategy, count in zip(strategies, counts, strict=True)
        if count
    ]
    return tuple(sorted(regions, key=lambda region: -region.share))


def _check_design(scenario: Scenario, design: Design, stage: str) -> list[Finding]:
    """Refuse a design that cannot be mapped, and warn of an irregular one as `evaluate` does."""
    if not isinstance(design, Design):
        raise InputError(
            f"design: give a Design and not {type(design).__name__}, such as "
            "optimize(scenario).best or evaluate(scenario).design"
        )
    if stage not in ("placement", "all"):
        raise InputError(
            f"stage = {stage!r}: what a design gives up counts every factor; use stage placement "
            "or all"
        )
    if len(design.phases) != len(scenario.failures.phase):
        raise InputError(
            f"design: it has {len(design.phases)} phases of life and the scenario has "
            f"{len(scenario.failures.phase)}; take it from optimize or evaluate on this scenario"
        )
    if is_listed(scenario, design) and not breaks_placement(scenario, design):
        return []
    reserved = reserve_of(design) if breaks_placement(scenario, design) else None
    return pick(scenario, reserved_blocks=reserved, solver="closed-form", **design.strategy.fields)[
        1
    ]


def _given_up(cells: Cells, design: Design, log_best: Floats) -> Floats:
    held = held_log_value(cells, design)
    gap = np.subtract(held, log_best, np.full(cells.shape, -np.inf), where=held > -np.inf)
    return np.where(gap < -_ROUNDING, -np.expm1(np.minimum(gap, 0)), 0.0)
