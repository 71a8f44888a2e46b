"""Designs chosen before the true rates are known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, get_args

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError, suggestion
from strategies.model.schemes import scheme_of
from strategies.result import NOT_IN_JSON, Result
from strategies.scenario import keys
from strategies.scenario.candidates import candidates
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.search import grid, remarks
from strategies.search.design import Design
from strategies.search.layouts import Layout
from strategies.search.optimize import Excluded, pick, rank
from strategies.studies import sampling

Criterion = Literal["expected", "p5", "regret"]

MAX_SAMPLES = 200_000
MAX_SAMPLED_BLOCKS = 2_000_000_000
_TABLE_ENTRIES = 5_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Prospect:
    """How a design fares over the ranges. `design` holds its figures at the central values.

    Regret is the share of goodput given up against the best design for each sample's true rates.
    """

    design: Design
    expected_goodput_gpus: float
    p5_goodput_gpus: float
    expected_regret: float
    worst_regret: float
    chance_best: float
    """The share of samples in which it does best among the ranked designs."""
    goodput_samples: Floats = field(repr=False, compare=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class Uncertainty(Result):
    """Each strategy's most robust design, best first, and the design that ignores the ranges."""

    _view = "uncertainty"
    scenario: Scenario
    model: str
    cluster_gpus: int
    choose: Criterion
    resize: bool
    samples: int
    seed: int
    ranking: tuple[Prospect, ...]
    nominal: Prospect
    excluded: tuple[Excluded, ...]
    sobol: tuple[sampling.SobolIndex, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    assumptions: tuple[str, ...]

    @property
    def best(self) -> Prospect:
        return self.ranking[0]


def uncertainty(
    scenario: ScenarioSource,
    *,
    choose: Criterion = "expected",
    resize: bool = False,
    samples: int = 8192,
    seed: int = 0,
) -> Uncertainty:
    """Choose by expected goodput, by its 5th percentile, or by the least worst-case regret.

    The hardware and the job's size are both fixed beforehand. With `resize`, only the hardware is,
    and the job is sized once the rates are known. The search over reserves is exact for the sample.
    """
    scenario = load_scenario(scenario)
    _check_request(scenario, choose, samples, seed)
    nominal, excluded = rank(scenario, solver="closed-form")
    drawn, ends = sampling.sample(scenario, samples, seed), sampling.corners(scenario)
    values = {key: np.r_[drawn[key], ends[key]] for key in drawn}
    grid.check_ranges(scenario, {key: (v.min(), v.max()) for key, v in values.items()})

    resized = grid.goodput_by_strategy(scenario, values)
    hindsight = np.maximum(np.max(list(resized.values()), axis=0), 1e-300)
    score = partial(_score, choose, samples, hindsight)

    def outcome(design: Design, at: grid.Values) -> Floats:
        if not resize:
            return np.exp(grid.held_log_goodput(scenario, at, design))
        by_strategy = resized if at is values else grid.goodput_by_strategy(scenario, at)
        return by_strategy[design.block_gpus, design.spare_gpus]

    if resize:
        chosen = [(design, outcome(design, values)) for design in nominal]
    else:
        chosen = _robust_designs(scenario, values, score)
    chosen.sort(key=lambda pair: -float(score(pair[1])))
    table = np.array([goodput[:samples] for _, goodput in chosen])

    def prospect(design: Design, goodput: Floats, best: np.ndarray) -> Prospect:
        regret = np.maximum(1 - goodput / hindsight, 0)
        return Prospect(
            design=design,
            expected_goodput_gpus=float(goodput[:samples].mean()),
            p5_goodput_gpus=float(_score("p5", samples, hindsight, goodput)),
            expected_regret=float(regret[:samples].mean()),
            worst_regret=float(regret.max()),
            chance_best=float(best.mean()),
            goodput_samples=goodput[:samples],
        )

    central, designs = outcome(nominal[0], values), [design for design, _ in chosen]
    sobol = sampling.sobol_indices(scenario, partial(outcome, designs[0]), samples, seed)
    return Uncertainty(
        scenario=scenario,
        model=scenario.model,
        cluster_gpus=scenario.cluster.gpus,
        choose=choose,
        resize=resize,
        samples=samples,
        seed=seed,
        ranking=tuple(prospect(*pair, table.argmax(axis=0) == n) for n, pair in enumerate(chosen)),
        nominal=prospect(nominal[0], central, central[:samples] >= table.max(axis=0) * (1 - 1e-12)),
        excluded=excluded,
        sobol=sobol,
        notes=(
            *([] if sobol else ["Goodput does not vary over these ranges, so no input is ranked."]),
            *remarks.input_notes(scenario),
        ),
        warnings=remarks.warnings(scenario, designs),
        assumptions=(
            "The job is resized once the true rates are known; only the hardware is fixed."
            if resize
            else "The hardware and the job's size are both fixed before the true rates are known.",
            "The uncertain inputs are independent of each other.",
            *remarks.assumptions(scenario, designs[0]),
        ),
    )


def _check_request(scenario: Scenario, choose: str, samples: int, seed: int) -> None:
    if choose not in get_args(Criterion):
        raise InputError(f"choose = {choose!r}: {suggestion(choose, get_args(Criterion))}")
    if not scenario.ranges:
        raise InputError(
            'no input is uncertain; give one a range, as in tray_mtbf = "10000 h .. 40000 h" or '
            "--set failures.tray_mtbf=10000h..40000h"
        )
    if not 64 <= samples <= MAX_SAMPLES:
        raise InputError(f"samples = {samples}: use 64 to {MAX_SAMPLES:,}")
    cluster = scenario.cluster
    blocks = sum(
        cluster.racks_per_zone * cluster.rack_gpus // s.block_gpus for s in candidates(scenario)
    )
    if samples * blocks > MAX_SAMPLED_BLOCKS:
        raise InputError(
            f"samples = {samples}: with {blocks:,} blocks a zone over all strategies, use at "
            f"most {MAX_SAMPLED_BLOCKS // blocks:,}, or fewer strategies"
        )
    if seed < 0:
        raise InputError(f"seed = {seed}: use 0 or more")


def _score(choose: Criterion, samples: int, hindsight: Floats, goodput: Floats) -> Floats:
    """Higher is better, and never lower for more goodput. Corners count only as worst cases."""
    if choose == "regret":
        return np.asarray((goodput / hindsight).min(axis=-1))
    drawn = goodput[..., :samples]
    return np.asarray(drawn.mean(axis=-1) if choose == "expected" else np.quantile(drawn, 0.05, -1))


def _robust_designs(
    scenario: Scenario, values: grid.Values, score: Callable[[Floats], Floats]
) -> list[tuple[Design, Floats]]:
    """Each strategy's best-scoring group size and reserve, with its goodput in every sample."""
    best: dict[grid.StrategyId, tuple[float, int, int | None, Floats]] = {}
    for layout in grid.all_layouts(keys.vary(scenario, values)):
        strategy = (layout.strategy.block_gpus, layout.strategy.spare_gpus)
        points, reserved, goodput = _best_reserve(layout, grid.shape_of(values), score)
        if strategy not in best or (points, -reserved) > (best[strategy][0], -best[strategy][1]):
            best[strategy] = (points, reserved, layout.group_gpus, goodput)
    return [
        (pick(scenario, *strategy, reserved, group, "closed-form")[0], goodput)
        for strategy, (_, reserved, group, goodput) in best.items()
    ]


def _best_reserve(
    layout: Layout, shape: tuple[int, ...], score: Callable[[Floats], Floats]
) -> tuple[float, int, Floats]:
    """Score a few reserves, then all those that their stretch's upper bound does not rule out."""
    zone = layout.zone

    def best_of(reserves: Ints) -> tuple[float, int, Floats]:
        found = []
        for part in np.array_split(reserves, 1 + len(reserves) * shape[0] // _TABLE_ENTRIES):
            table = _rows(grid.log_goodputs(layout, part), shape)
            points = score(table)
            found.append(
                (float(points.max()), int(part[points.argmax()]), table[points.argmax()].copy())
            )
        return max(found, key=lambda entry: entry[0])

    knots, bounds = scheme_of(zone).stretch_ceilings(zone)
    incumbent = best_of(knots)
    if len(knots) == len(zone.reserves):
        return incumbent
    upper = score(_rows(grid.as_goodput(layout, np.moveaxis(bounds, -1, 0)), shape))
    open_stretches = upper >= incumbent[0] - 1e-12 * abs(incumbent[0])
    return best_of(zone.reserves[open_stretches[np.searchsorted(knots, zone.reserves)]])


def _rows(log_goodput: Floats, shape: tuple[int, ...]) -> Floats:
    return np.broadcast_to(
        np.exp(log_goodput).reshape(len(log_goodput), -1), (len(log_goodput), *shape)
    )
