"""Operating regions: the best strategy over two inputs."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product
from typing import Literal

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError, suggestion
from strategies.result import NOT_IN_JSON, Result
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.search import grid, remarks
from strategies.search.axes import Axis, parse_axis, without_parts
from strategies.search.layouts import STAGES, Stage
from strategies.search.optimize import pick, rank

MAX_POINTS = 2048
NARROW_MARGIN = 0.005


@dataclass(frozen=True, slots=True, kw_only=True)
class Region:
    """A strategy and the share of a map's cells that it wins."""

    block_gpus: int
    spare_gpus: int
    share: float


@dataclass(frozen=True, slots=True, kw_only=True)
class StageMap:
    """One map. The arrays of `cells` have a row for each y value and a column for each x value."""

    stage: Stage
    regions: tuple[Region, ...]
    narrow_share: float
    """The share of cells won by less than 0.5%."""
    cells: grid.Podium = field(repr=False, compare=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class RegionMap(Result):
    """Maps of one or more stages over the same axes. `regions` are those of the last."""

    _view = "regions"
    scenario: Scenario
    model: str
    x: Axis
    y: Axis
    regions: tuple[Region, ...]
    stages: tuple[StageMap, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    x_values: Floats = field(repr=False, compare=False, metadata=NOT_IN_JSON)
    y_values: Floats = field(repr=False, compare=False, metadata=NOT_IN_JSON)


def map_regions(
    scenario: ScenarioSource,
    *,
    x: str = "failures.tray_mtbf",
    y: str = "repair.mttr",
    points: int = 200,
    stage: Stage | Literal["all"] = "placement",
    log: bool = True,
) -> RegionMap:
    """The best strategy in each cell of a grid, with its spares optimised there.

    An axis is `KEY=LO:HI`, such as `repair.mttr=1h:40h`, or a bare key. The stages add one factor
    at a time: `cett`, `llm`, `hardware`, `placement`.
    """
    scenario = load_scenario(scenario)
    if stage not in (*STAGES, "all"):
        raise InputError(f"stage = {stage!r}: {suggestion(stage, (*STAGES, 'all'))}")
    if not 2 <= points <= MAX_POINTS:
        raise InputError(f"points = {points}: use 2 to {MAX_POINTS:,} along each axis")
    across, up = parse_axis(scenario, x, log=log), parse_axis(scenario, y, log=log)
    if across.key == up.key:
        raise InputError(f"both axes are {up.key}; choose two different keys")
    xs, ys = across.values(points), up.values(points)
    base, notes = without_parts(scenario, (across.key, up.key))
    grid.check_ranges(base, {across.key: (xs[0], xs[-1]), up.key: (ys[0], ys[-1])})

    values = {across.key: xs[None, :], up.key: ys[:, None]}
    stages = tuple(_stage_map(base, values, s) for s in (STAGES if stage == "all" else (stage,)))
    if not stages[-1].regions:
        rank(scenario)  # Raises with the reason, if it is that no strategy fits.
    notes += remarks.search_edge_notes(
        scenario, [(r.block_gpus, r.spare_gpus) for r in stages[-1].regions]
    )
    if stage != "cett":
        notes += remarks.input_notes(scenario)
    return RegionMap(
        scenario=scenario,
        model=scenario.model,
        x=across,
        y=up,
        regions=stages[-1].regions,
        stages=stages,
        notes=tuple(notes),
        warnings=corner_warnings(base, values, stages[-1].cells),
        x_values=xs,
        y_values=ys,
    )


def _stage_map(scenario: Scenario, values: grid.Values, stage: Stage) -> StageMap:
    cells = grid.podium(scenario, values, stage)
    won = np.bincount(cells.winner.ravel() + 1, minlength=len(cells.strategies) + 1)[1:]
    regions = [
        Region(block_gpus=block, spare_gpus=spare, share=int(count) / cells.winner.size)
        for (block, spare), count in zip(cells.strategies, won, strict=True)
        if count
    ]
    return StageMap(
        stage=stage,
        regions=tuple(sorted(regions, key=lambda region: -region.share)),
        narrow_share=float((cells.margin < NARROW_MARGIN).mean()),
        cells=cells,
    )


def corner_warnings(scenario: Scenario, values: grid.Values, cells: grid.Podium) -> tuple[str, ...]:
    """The model's range is left first at the extremes of a map or a sweep, so those are checked."""
    reasons: dict[str, None] = {}
    for corner in product((0, -1), repeat=cells.winner.ndim):
        if cells.winner[corner] >= 0:
            there = grid.with_values(scenario, {k: v[corner] for k, v in values.items()})
            block_gpus, spare_gpus = cells.strategies[cells.winner[corner]]
            design, _ = pick(there, block_gpus, spare_gpus, int(cells.reserved_blocks[corner]))
            reasons |= dict.fromkeys(remarks.outside_validated_range(design))
    where = "In a corner of this map" if cells.winner.ndim == 2 else "At an end of this range"
    return (f"{where} {' or '.join(reasons)}. {remarks.UNVALIDATED}",) if reasons else ()
