"""What matters to the best design, and how far each input can move before it stops being best."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from strategies.errors import InputError
from strategies.findings import Note, found
from strategies.result import IN_JSON_IF_USED, Diagnosed
from strategies.scenario import keys
from strategies.scenario.cells import Cells, check_ranges
from strategies.scenario.fields import Kind
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.axes import parse_axis
from strategies.search.cliff import Cliff, limited_by_crews, over_the_cliff
from strategies.search.design import Design
from strategies.search.diagnostics import backfill_counted
from strategies.search.directions import FINE, Direction, Scan, allowed, first_change, moved
from strategies.search.effort import Progress, Tell, affordable, effort, step_of
from strategies.search.optimize import ranked
from strategies.search.plans.settle import follows_plan
from strategies.search.waits import waits_behind
from strategies.search.winners import held_layouts, held_log_value, winners

BOTH_MTBFS = "Tray and rack MTBF"
_BACKFILL, _GOAL = "spares.backfill_value", "recovery.capacity_gpus"
_SCALES, _FEW_BARS = ("cluster", "strategy", "placement", "performance"), 7
_STEP, _GRID_STEP = 1e-5, 4e-3
_SCAN_POINTS, _COARSE_ZOOMS = (96, 48, 24, 12), 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Swing:
    """Goodput at the low and the high end of a key's range: one bar of the tornado.

    Attributes
    ----------
    key, low, high
        The dotted key and the ends of its range, in hours for a time.
    stated
        False for a default range: half to double for times, counts, storms and phases, else ±10%.
    held_goodput_gpus, reoptimized_goodput_gpus
        The goodput at both ends, with the design held fixed and with the best design there.
    """

    key: str
    low: float
    high: float
    stated: bool
    held_goodput_gpus: tuple[float, float]
    reoptimized_goodput_gpus: tuple[float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class BreakEven:
    """Where another strategy starts to win as one key moves.

    Attributes
    ----------
    key, value, factor
        The dotted key, its value there (in hours for a time), and that over its present value.
    block_gpus, spare_gpus, degraded_gpus
        The strategy that wins beyond it.
    """

    key: str
    value: float
    factor: float
    block_gpus: int
    spare_gpus: int
    degraded_gpus: int = field(default=0, metadata=IN_JSON_IF_USED)


@dataclass(frozen=True, slots=True, kw_only=True)
class Edge:
    """Where the design, held fixed, keeps under 80% of what more spare blocks would restore.

    Attributes
    ----------
    key
        The dotted key that moves, or "Tray and rack MTBF" if those move together.
    value, factor
        Its value there (in hours for a time; None for several keys), and that over its present
        value.
    limited_by_crews
        Whether it is the crews that cannot keep up there, so that spare racks would do little.
    waits_for
        Which waits, of "parts" and "crews", are behind most of the loss there.
    phase
        The phase of the cluster's life that goes over the cliff, if the life has phases.
    """

    key: str
    value: float | None
    factor: float
    limited_by_crews: bool
    waits_for: tuple[str, ...] = ()
    phase: str | None


@dataclass(frozen=True, kw_only=True)
class Sensitivity(Diagnosed):
    """What matters to the best design, as `sensitivity` returns it.

    Attributes
    ----------
    scenario, model
        The resolved `Scenario`, and the model that was used: "paper" or "refined".
    design
        The best `Design`.
    elasticities
        d ln goodput / d ln value for each key, with the design held fixed; largest first.
    tornado
        A `Swing` for each key, widest first.
    break_even, cliff_edges
        Each `BreakEven` and each `Edge` within 100 times of a key's value, nearest first.
    cliff
        A `Cliff` if the design's spares would run out at half the MTBFs, or else None.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.sensitivity("paper")
    >>> round(result.elasticities["recovery.restart"], 3)
    -0.143
    """

    _view = "sensitivity"
    scenario: Scenario
    model: str
    design: Design
    elasticities: Mapping[str, float]
    tornado: tuple[Swing, ...]
    break_even: tuple[BreakEven, ...]
    cliff_edges: tuple[Edge, ...]
    cliff: Cliff | None


@follows_plan
def sensitivity(
    scenario: ScenarioSource,
    *,
    ranges: Sequence[str] = (),
    progress: Progress | None = None,
) -> Sensitivity:
    """Elasticities, a tornado, break-even points and the distance to the cliff.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    ranges
        Ranges for the tornado, each as `KEY=LO:HI`. Any other key takes the scenario's range, or
        else a default.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> widest = strategies.sensitivity("paper", ranges=["recovery.restart=1min:1h"]).tornado[0]
    >>> widest.key, [round(goodput) for goodput in widest.held_goodput_gpus]
    ('recovery.restart', [69393, 26754])
    """
    scenario = load_scenario(scenario)
    stated = {key: (span.low, span.high) for key, span in scenario.ranges.items()}
    for text in ranges:
        axis = parse_axis(scenario, text)
        stated[axis.key] = (axis.low, axis.high)
    for key, span in stated.items():
        check_ranges(scenario, {key: span})
    report = progress or (lambda what, done, total: None)
    report("Searching", 0, 4)
    ranking = ranked(scenario, "closed-form")
    design = ranking.best
    inputs = _inputs(scenario, design)
    report("Moving each input", 1, 4)
    tornado = _tornado(scenario, design, inputs, stated)
    work, scan, notes = effort(Cells(scenario)), FINE, []
    if work:
        points = affordable(_SCAN_POINTS, lambda points: 2 * len(inputs) * points * work)
        scan = Scan(points=points, zooms=_COARSE_ZOOMS)
        notes = [found(Note.COARSE_SCAN, step=scan.step, precision=scan.precision)]
    report("Finding break-even points", 2, 4)
    tell = step_of(progress, "Finding break-even points") if work else None
    break_even = _break_even(scenario, design, inputs, scan, tell)
    report("Finding the cliff", 3, 4)
    return Sensitivity(
        scenario=scenario,
        model=scenario.model,
        design=design,
        elasticities=_elasticities(scenario, design, inputs, on_grids=work > 0),
        tornado=tornado,
        break_even=break_even,
        cliff_edges=_edges(scenario, design, inputs, scan),
        cliff=ranking.cliff,
        findings=(*ranking.findings, *notes, *backfill_counted(scenario)),
    )


def for_review(scenario: Scenario, design: Design, *, is_best: bool) -> Sensitivity:
    """The same for any design, with no findings. Only the best has break-even points.

    A scenario that is slow to solve gets only a tornado, of its costliest rates and times.
    """
    stated = {key: (span.low, span.high) for key, span in scenario.ranges.items()}
    inputs, quick = _inputs(scenario, design), is_quick(scenario)
    if not quick:
        inputs = [each for each in inputs if not each.name.startswith(_SCALES)]
    return Sensitivity(
        scenario=scenario,
        model=scenario.model,
        design=design,
        elasticities=_elasticities(scenario, design, inputs, on_grids=False) if quick else {},
        tornado=_tornado(scenario, design, inputs, stated, None if quick else _FEW_BARS),
        break_even=_break_even(scenario, design, inputs, FINE, None) if quick and is_best else (),
        cliff_edges=_edges(scenario, design, inputs, FINE) if quick else (),
        cliff=None,
    )


def is_quick(scenario: Scenario) -> bool:
    return not effort(Cells(scenario))


def _inputs(scenario: Scenario, design: Design) -> list[Direction]:
    """The keys that can be moved by a factor: continuous ones with a finite value above zero.

    Of the scales that strategies give for themselves, only the chosen design's are included.
    """
    if design.goodput_gpus == 0:
        raise InputError("the job can never run, so nothing matters yet; see `sparing optimize`")
    own = [f"strategy[{n}]." for n, s in enumerate(scenario.strategy) if s.id == design.strategy]
    return [
        Direction(name, {name: key.value})
        for name, key in keys.numeric_keys(scenario).items()
        if key.kind.smooth and key.value is not None and 0 < key.value < math.inf
        if not name.startswith("strategy") or name.startswith(tuple(own))
    ]


def _elasticities(
    scenario: Scenario, design: Design, inputs: list[Direction], on_grids: bool
) -> dict[str, float]:
    """Central differences; one-sided for a key that sits at the end of what is allowed.

    The repair pipeline is solved `on_grids` that gain or lose a point as an input moves, often at
    a round value. Goodput then jumps a little. That spoils only one of three slopes side by side,
    so their median is taken. A stock adds frequent jumps of about a millionth, so the step is wide.
    """
    step, intervals = (_GRID_STEP, 3) if on_grids else (_STEP, 1)
    ends = [[allowed(scenario, d, 1 + side * step) for d in inputs] for side in (-1, 1)]
    factors = np.linspace(ends[0], ends[1], intervals + 1, axis=1)
    logs = held_log_value(moved(scenario, inputs, factors), design)
    slopes = np.median(np.diff(logs) / np.diff(np.log(factors)), axis=1)
    named = zip((d.name for d in inputs), slopes.tolist(), strict=True)
    return dict(sorted(named, key=lambda item: -abs(item[1])))


def _tornado(
    scenario: Scenario,
    design: Design,
    inputs: list[Direction],
    stated: Mapping[str, tuple[float, float]],
    bars: int | None = None,
) -> tuple[Swing, ...]:
    """A bar for each input; or only so many `bars`, for those that can cost the design most."""
    known, spans = keys.numeric_keys(scenario), {}
    for direction in inputs:
        wide = known[direction.name].kind not in (Kind.NUMBER, Kind.SHARE)
        wide |= direction.name.startswith(("failures.storm", "failures.phase"))
        low, high = (allowed(scenario, direction, f) for f in ((0.5, 2) if wide else (0.9, 1.1)))
        value = direction.values[direction.name]
        spans[direction.name] = (value * low, value * high)
    for name, key in known.items():
        if key.value and name.startswith(("repair", "recovery", "maintenance")) and name != _GOAL:
            if key.kind is Kind.COUNT:
                most = scenario.cluster.least_racks - 1 if name == "maintenance.racks" else math.inf
                spans[name] = (math.ceil(key.value / 2), min(2 * key.value, most))
            elif key.kind is Kind.THRESHOLD:
                spans[name] = (0.9 * key.value, min(1.1 * key.value, 1))
    spans, swings = {**spans, **stated}, []
    ends = {key: Cells(scenario, {key: np.array(span, np.float64)}) for key, span in spans.items()}
    as_held = {name: np.exp(held_log_value(cells, design)).tolist() for name, cells in ends.items()}
    costliest = sorted(spans, key=lambda name: min(as_held[name]))[:bars]
    for name in (name for name in spans if name in costliest):
        span, held, best = spans[name], as_held[name], winners(ends[name]).value_gpus.tolist()
        swings.append(
            Swing(
                key=name,
                low=span[0],
                high=span[1],
                stated=name in stated,
                held_goodput_gpus=(held[0], held[1]),
                reoptimized_goodput_gpus=(best[0], best[1]),
            )
        )
    return tuple(sorted(swings, key=lambda s: -np.ptp([*s.held_goodput_gpus, design.value_gpus])))


def _break_even(
    scenario: Scenario, design: Design, inputs: list[Direction], scan: Scan, tell: Tell | None
) -> tuple[BreakEven, ...]:
    def dethroned(cells: Cells) -> np.ndarray:
        result = winners(cells, tell=tell)
        own = result.strategies.index(design.strategy)
        return np.asarray((result.winner != own) & (result.value_gpus > 0))

    changes = [(d, f, f) for d, f in first_change(scenario, inputs, dethroned, scan)]
    if scenario.backfill_value == 0:  # No factor moves a zero, so the scan starts just above it.
        for start in (1e-3, 0.1):
            rising = [Direction(_BACKFILL, {_BACKFILL: start})]
            if found_at := first_change(scenario, rising, dethroned, scan):
                changes.append((*found_at[-1], math.inf))
                break
    points = []
    for direction, moved_by, factor in changes:
        value = direction.values[direction.name] * moved_by
        beyond = winners(Cells(scenario, {direction.name: np.array([value])}))
        winner = beyond.strategies[beyond.winner[0]]
        points.append(BreakEven(key=direction.name, value=value, factor=factor, **winner.fields))
    return tuple(sorted(points, key=lambda point: abs(math.log(point.factor))))


def _edges(
    scenario: Scenario, design: Design, inputs: list[Direction], scan: Scan
) -> tuple[Edge, ...]:
    """How far each failure or repair input can move before the design is over the cliff."""
    hardware = [
        d for d in inputs if d.name.startswith(("failures", "repair")) and "job" not in d.name
    ]
    both = {
        key: value
        for direction in hardware
        for key, value in direction.values.items()
        if key.startswith(("failures.tray", "failures.rack")) and key.endswith("mtbf")
    }

    def fallen(cells: Cells) -> np.ndarray:
        ((_, layout, reserved),) = held_layouts(cells, design)
        over = (over_the_cliff(phase, r)[0] for _, phase, r in layout.in_phases(reserved))
        return np.asarray(np.any([np.broadcast_to(cliff, cells.shape) for cliff in over], axis=0))

    def edge(direction: Direction, factor: float) -> Edge:
        there = {key: np.asarray(value * factor) for key, value in direction.values.items()}
        ((_, layout, reserved),) = held_layouts(Cells(scenario, there), design)
        falls = [
            (phase, r, *over_the_cliff(phase, r)) for _, phase, r in layout.in_phases(reserved)
        ]
        index = int(np.argmax([over for _, _, over, _, _ in falls]))
        phase, reserve, _, held, restored = falls[index]
        return Edge(
            key=direction.name,
            value=there[direction.name].item() if direction.name in there else None,
            factor=factor,
            limited_by_crews=limited_by_crews(phase, reserve, (restored - held).item()),
            waits_for=waits_behind(phase, reserve, (restored - held).item()),
            phase=design.phases[index].name if design.phases else None,
        )

    together = [Direction(BOTH_MTBFS, both)] if len(both) > 1 else []
    edges = [edge(*point) for point in first_change(scenario, together + hardware, fallen, scan)]
    return tuple(sorted(edges, key=lambda edge: abs(math.log(edge.factor))))
