"""The maps of a review, and exact answers at round values for a reader to look up."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from strategies.arrays import Floats
from strategies.scenario.cells import Cells
from strategies.scenario.schema import Scenario
from strategies.search.axes import Axis, parse_axis, without_parts
from strategies.search.design import Design
from strategies.search.effort import effort
from strategies.search.regions import RegionMap, map_regions
from strategies.search.winners import Winners, held_log_value, winners

MAP_POINTS = 100
_AXES = ("failures.tray_mtbf", "repair.mttr")
_AFFORDABLE = 12_000
"""The `effort` that a review spends on a map that is slow to solve."""
_LEAST_POINTS = 6
_ROUND = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
_ROUND_HOURS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 36, 48, 72, 120, 168, 336, 720)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewMaps:
    """Maps, and the winners of each of their stages on a grid of round values.

    That grid has a row for each of `y_values` and a column for each of `x_values`, and holds the
    scenario's own point.
    """

    regions: RegionMap
    x_values: Floats
    y_values: Floats
    at_round_values: tuple[Winners, ...]
    held_value_gpus: Floats
    """The value there of the design that is presented."""


def review_maps(scenario: Scenario, design: Design) -> ReviewMaps:
    """A stage is left out if the next has the same winners, or if the scenario is slow to solve."""
    base, _ = without_parts(scenario, _AXES)
    work = effort(Cells(scenario))
    points = (
        int(np.clip(np.sqrt(_AFFORDABLE / work), _LEAST_POINTS, MAP_POINTS)) if work else MAP_POINTS
    )
    staged = not (work or scenario.recovery.needs.runs_in_groups)
    regions = map_regions(
        scenario, points=points, stage="all" if staged else "placement", design=design
    )
    stages = [
        stage
        for stage, following in zip(regions.stages, (*regions.stages[1:], None), strict=True)
        if following is None or not np.array_equal(stage.cells.winner, following.cells.winner)
    ]
    xs, ys = (_round_values(parse_axis(scenario, key), points // 2) for key in _AXES)
    cells = Cells(base, {_AXES[0]: xs[None, :], _AXES[1]: ys[:, None]})
    return ReviewMaps(
        regions=replace(regions, stages=tuple(stages)),
        x_values=xs,
        y_values=ys,
        at_round_values=tuple(winners(cells, stage.stage) for stage in stages),
        held_value_gpus=np.exp(held_log_value(cells, design)),
    )


def _round_values(axis: Axis, most: int) -> Floats:
    """At most this many round values along an axis, and the scenario's own."""
    values = np.outer(10.0 ** np.arange(-6, 12), _ROUND).ravel()
    if axis.key == "repair.mttr":  # Repairs are counted in shifts, days and weeks.
        values = np.r_[values[values < 1], _ROUND_HOURS, values[values > _ROUND_HOURS[-1]]]
    values = values[(values >= axis.low * (1 - 1e-9)) & (values <= axis.high * (1 + 1e-9))]
    values = values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]
    if axis.current is None:
        return np.asarray(values)
    return np.sort(np.r_[values[~np.isclose(values, axis.current, rtol=0.005)], axis.current])
