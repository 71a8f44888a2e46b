"""Operating regions: the best strategy over two inputs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError, suggestion
from strategies.findings import Finding, Note, found
from strategies.result import IN_JSON_IF_USED, NOT_IN_JSON, Diagnosed
from strategies.scenario.cells import Cells, check_ranges, with_values
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.scenario.strategy_id import id_of
from strategies.search.axes import Axis, parse_axis, without_parts
from strategies.search.diagnostics import caveats, hands_on_clipped, input_findings, narrow_search
from strategies.search.effort import Progress, affordable, effort, fewer_than_usual, step_of
from strategies.search.layouts import STAGES, Stage
from strategies.search.plans.settle import follows_plan
from strategies.search.ranking import pick, rank
from strategies.search.validity import doubts
from strategies.search.winners import Winners, winners

MAX_POINTS = 2048
NARROW_MARGIN = 0.005
_DEFAULT_POINTS = (200, 100, 64, 48, 32, 24, 16, 12)
"""The first is the usual number, and the others are for repairs that are slow to solve."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Region:
    """The part of a map that one strategy wins.

    Attributes
    ----------
    block_gpus, spare_gpus, degraded_gpus
        The strategy: the GPUs in a block, and how many are spare or may be missing.
    share
        The share of the map's cells that it wins.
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
    """

    stage: Stage
    regions: tuple[Region, ...]
    narrow_share: float
    cells: Winners = field(repr=False, compare=False, metadata=NOT_IN_JSON)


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
        The regions of the last stage, largest first.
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


@follows_plan
def map_regions(
    scenario: ScenarioSource,
    *,
    x: str = "failures.tray_mtbf",
    y: str = "repair.mttr",
    points: int | None = None,
    stage: Stage | Literal["all"] = "placement",
    log: bool = True,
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
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> mttr = "repair.mttr=1h:40h"
    >>> result = strategies.map_regions("paper", y=mttr, points=20, stage="hardware")
    >>> [(region.block_gpus, region.spare_gpus, region.share) for region in result.regions]
    [(72, 8, 0.5425), (72, 0, 0.4575)]
    """
    scenario = load_scenario(scenario)
    if stage not in (*STAGES, "all"):
        raise InputError(f"stage = {stage!r}: {suggestion(stage, (*STAGES, 'all'))}")
    if points is not None and not 2 <= points <= MAX_POINTS:
        raise InputError(f"points = {points}: use 2 to {MAX_POINTS:,} along each axis")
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
    stages = tuple(_stage_map(cells, each, progress) for each in wanted)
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
        stages=stages,
        findings=(*notes, *corner_doubts(cells, last.cells)),
        x_values=xs,
        y_values=ys,
    )


def default_points(scenario: Scenario, across: Axis, up: Axis, stages: int) -> int:
    """The number of values along each axis of a map, unless the user says."""
    ends = {across.key: across.values(2)[None, :], up.key: up.values(2)[:, None]}
    check_ranges(scenario, {key: (along.min(), along.max()) for key, along in ends.items()})
    work = stages * effort(Cells(scenario, ends))
    return affordable(_DEFAULT_POINTS, lambda n: work * len(across.values(n)) * len(up.values(n)))


def _stage_map(grid: Cells, stage: Stage, progress: Progress | None) -> StageMap:
    cells = winners(grid, stage, step_of(progress, f"Mapping stage {stage}"))
    won = np.bincount(cells.winner.ravel() + 1, minlength=len(cells.strategies) + 1)[1:]
    regions = [
        Region(**strategy.fields, share=int(count) / cells.winner.size)
        for strategy, count in zip(cells.strategies, won, strict=True)
        if count
    ]
    return StageMap(
        stage=stage,
        regions=tuple(sorted(regions, key=lambda region: -region.share)),
        narrow_share=float((cells.margin < NARROW_MARGIN).mean()),
        cells=cells,
    )


def corner_doubts(cells: Cells, won: Winners) -> list[Finding]:
    """Warnings for the winners in a map's corners, or at a sweep's ends.

    Checking every cell would be slow, and the extremes are the likeliest to lie outside the range
    in which the model is validated.
    """
    designs = []
    for corner in product((0, -1), repeat=won.winner.ndim):
        if won.winner[corner] >= 0:
            there = with_values(cells.scenario, {k: v[corner] for k, v in cells.values.items()})
            named = won.strategies[won.winner[corner]]
            one_number = not (there.failures.phase or there.cluster.unequal)
            reserved = int(won.reserved_blocks[corner]) if one_number else None
            designs.append(
                pick(
                    there,
                    named.block_gpus,
                    named.spare_gpus,
                    reserved,
                    solver="closed-form",
                    degraded_gpus=named.degraded_gpus,
                )[0]
            )
    where = "In a corner of this map" if won.winner.ndim == 2 else "At an end of this range"
    return [replace(finding, where=where) for finding in doubts(designs)]
