"""Each strategy's goodput along one input."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from strategies.errors import InputError
from strategies.result import IN_JSON_IF_USED, Diagnosed
from strategies.scenario.cells import Cells, check_ranges
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.axes import Axis, parse_axis, without_parts
from strategies.search.design import Design
from strategies.search.diagnostics import backfill_counted, caveats, hands_on_clipped
from strategies.search.effort import Progress, step_of
from strategies.search.optimize import ranked
from strategies.search.plans.settle import follows_plan
from strategies.search.spot_checks import sweep_doubts
from strategies.search.winners import held_log_value, value_by_strategy

MAX_POINTS = 10_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Curve:
    """One strategy along a sweep.

    Attributes
    ----------
    block_gpus, spare_gpus, degraded_gpus
        The strategy: the GPUs in a block, and how many are spare or may be missing.
    goodput_gpus
        Its goodput at each value, with its best reserve there; 0 if it does not fit.
    """

    block_gpus: int
    spare_gpus: int
    degraded_gpus: int = field(default=0, metadata=IN_JSON_IF_USED)
    goodput_gpus: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Sweep(Diagnosed):
    """Each strategy's goodput along one key, as `sweep` returns it.

    Attributes
    ----------
    scenario, model
        The resolved `Scenario`, and the model that was used: "paper" or "refined".
    axis, values
        The key's `Axis`, and the values along it, in hours for a time.
    curves
        A `Curve` for each strategy.
    design, held_goodput_gpus
        The scenario's best `Design`, and its goodput at each value if it is held fixed.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.sweep("paper", "repair.mttr=6h:96h", points=3)
    >>> [round(goodput) for goodput in result.held_goodput_gpus]
    [61239, 61136, 40002]
    """

    _view = "sweep"
    scenario: Scenario
    model: str
    axis: Axis
    values: tuple[float, ...]
    curves: tuple[Curve, ...]
    design: Design
    held_goodput_gpus: tuple[float, ...]


@follows_plan
def sweep(
    scenario: ScenarioSource, key: str, *, points: int = 101, progress: Progress | None = None
) -> Sweep:
    """Each strategy's goodput as one key moves.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    key
        `KEY=LO:HI`, or a bare key for a range around the scenario's own value.
    points
        The number of values. They are spaced evenly in the logarithm, unless they start at zero.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> curve = strategies.sweep("paper", "repair.mttr=6h:96h", points=3).curves[0]
    >>> curve.block_gpus, curve.spare_gpus, [round(goodput) for goodput in curve.goodput_gpus]
    (72, 0, [59821, 59821, 52966])
    """
    scenario = load_scenario(scenario)
    if not 2 <= points <= MAX_POINTS:
        raise InputError(f"points = {points}: use 2 to {MAX_POINTS:,}")
    axis = parse_axis(scenario, key)
    base, notes = without_parts(scenario, [axis.key])
    cells = Cells(base, {axis.key: (along := axis.values(points))})
    check_ranges(base, {axis.key: (along[0], along[-1])})
    ranking = ranked(scenario, "closed-form")
    curves = value_by_strategy(cells, step_of(progress, "Sweeping"))
    notes += hands_on_clipped(cells, "points")
    return Sweep(
        scenario=scenario,
        model=scenario.model,
        axis=axis,
        values=tuple(along.tolist()),
        curves=tuple(
            Curve(**strategy.fields, goodput_gpus=tuple(goodput.tolist()))
            for strategy, goodput in curves.items()
        ),
        design=ranking.best,
        held_goodput_gpus=tuple(np.exp(held_log_value(cells, ranking.best)).tolist()),
        findings=(
            *notes,
            *backfill_counted(scenario, varied=axis.key == "spares.backfill_value"),
            *caveats(scenario),
            *sweep_doubts(cells, axis, ranking.best),
        ),
    )
