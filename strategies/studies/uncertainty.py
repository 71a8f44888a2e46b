"""Designs chosen before the true rates are known."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError, suggestion
from strategies.findings import Note, found
from strategies.result import NOT_IN_JSON, Diagnosed
from strategies.scenario import sampling
from strategies.scenario.candidates import candidates
from strategies.scenario.cells import Cells, Values, check_ranges
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.scenario.strategy_id import StrategyId
from strategies.search import objectives
from strategies.search.best import best
from strategies.search.design import Design
from strategies.search.diagnostics import (
    backfill_counted,
    hands_on_clipped,
    input_findings,
    local_search,
)
from strategies.search.effort import Progress, affordable, effort, fewer_than_usual, step_of
from strategies.search.layouts import layouts
from strategies.search.plans.settle import follows_plan
from strategies.search.ranged_waits import short_in_the_ranges
from strategies.search.ranking import Excluded, rank
from strategies.search.validity import doubts
from strategies.search.waits import long_waits
from strategies.search.winners import held_log_value, value_by_strategy
from strategies.search.work_out import work_out

Criterion = Literal["expected", "p5", "regret"]

MAX_SAMPLES = 200_000
MAX_SAMPLED_BLOCKS = 2_000_000_000
_DEFAULT_SAMPLES = (8192, 4096, 2048, 1024, 512, 256, 128)
"""The first is the usual number, and the others are for repairs that are slow to solve."""
_SOLVES = 4
"""About how many times each strategy is solved for each sample."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Prospect:
    """How a design fares over the ranges.

    Attributes
    ----------
    design
        The `Design`, with its figures at the central values.
    expected_goodput_gpus, p5_goodput_gpus, goodput_samples
        Its mean goodput, the 5th percentile, and the goodput in each sample.
    expected_regret, worst_regret
        The share of goodput given up against the best design for the true rates: the mean over the
        samples, and the most over the samples and the corners of the ranges.
    chance_best
        The share of samples in which it does best among the ranked designs.
    strategy_chance_best
        The share of samples in which its strategy does best, each with its job sized for them.
    """

    design: Design
    expected_goodput_gpus: float
    p5_goodput_gpus: float
    expected_regret: float
    worst_regret: float
    chance_best: float
    strategy_chance_best: float
    goodput_samples: Floats = field(repr=False, compare=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class Uncertainty(Diagnosed):
    """Each strategy's most robust design, as `uncertainty` returns it.

    Attributes
    ----------
    scenario, model
        The resolved `Scenario`, and the model that was used: "paper" or "refined".
    cluster_gpus
        All of the cluster's GPUs, spares included.
    choose, resize, samples, seed
        The arguments of the same names.
    ranking, best
        A `Prospect` for each strategy, best first by the criterion; and the first of them.
    nominal
        The `Prospect` of the design that is best at the central values.
    excluded
        The strategies that have no design, each as an `Excluded` with its reason.
    sobol
        A `SobolIndex` of the best design's goodput for each uncertain key, largest first.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> scenario = strategies.load_scenario("paper", {"repair.mttr": "12 h .. 96 h"})
    >>> result = strategies.uncertainty(scenario, samples=256)
    >>> [index.key for index in result.sobol], result.nominal.design.label
    (['repair.mttr'], '72 (8)')
    """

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
    _hindsight: Floats | None = field(default=None, repr=False, compare=False, metadata=NOT_IN_JSON)

    @property
    def best(self) -> Prospect:
        return self.ranking[0]


@follows_plan
def uncertainty(
    scenario: ScenarioSource,
    *,
    choose: Criterion = "expected",
    resize: bool = False,
    samples: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Uncertainty:
    """Choose a design before the true rates are known. With equal zones, it is the sample's best.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables. At least one key
        must be written as a range.
    choose
        "expected" for the most goodput on average, "p5" for the best 5th percentile, or "regret"
        for the least worst-case regret.
    resize
        Whether the job is sized once the rates are known. By default its size is fixed beforehand,
        as the hardware always is.
    samples, seed
        The number of quasi-random draws from the ranges, and their seed. The default is 8,192
        draws, or as few as 128, with a note, where a repair pipeline makes each slow to solve.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> scenario = strategies.load_scenario("paper", {"failures.rack_mtbf": "2000 h .. 20000 h"})
    >>> design = strategies.uncertainty(scenario, choose="p5", samples=256).best.design
    >>> design.label, design.reserved_blocks
    ('72 (0)', 32)
    """
    scenario = load_scenario(scenario)
    notes, report = [], progress or (lambda what, done, total: None)
    if samples is None:
        work = (
            _SOLVES * effort(Cells(scenario, sampling.sample(scenario, 2, 0)))
            if scenario.ranges
            else 0
        )
        samples = affordable(_DEFAULT_SAMPLES, lambda count: count * work)
        notes = fewer_than_usual(samples, _DEFAULT_SAMPLES[0], "samples", "uncertainty --samples")
    _check_request(scenario, choose, samples, seed)
    nominal, excluded = rank(scenario, solver="closed-form")
    values = _samples_and_corners(scenario, samples, seed)
    drawn = {key: every[:samples] for key, every in values.items()}
    check_ranges(scenario, {key: (v.min(), v.max()) for key, v in values.items()})

    cells = Cells(scenario, values)
    resized = value_by_strategy(cells, step_of(progress, "Solving each sample"))
    hindsight = np.maximum(np.max(list(resized.values()), axis=0), 1e-300)
    best_strategy = np.argmax(list(resized.values()), axis=0)[:samples]
    criteria = _criteria(samples, hindsight)

    def outcome(design: Design, at: Values) -> Floats:
        if not resize:
            return np.exp(held_log_value(Cells(scenario, at), design))
        by_strategy = resized if at is values else value_by_strategy(Cells(scenario, at))
        return by_strategy[design.strategy]

    chosen = []
    for done, strategy in enumerate([d.strategy for d in nominal] if resize else resized):
        report("Sizing each strategy", done, len(resized))
        design = nominal[done] if resize else _robust_design(cells, strategy, criteria[choose])
        chosen.append((design, outcome(design, values)))
    chosen.sort(key=lambda pair: -float(criteria[choose](pair[1])))
    table = np.array([goodput[:samples] for _, goodput in chosen])

    def prospect(design: Design, goodput: Floats, wins: np.ndarray) -> Prospect:
        regret = np.maximum(1 - goodput / hindsight, 0)
        strategy_wins = best_strategy == list(resized).index(design.strategy)
        return Prospect(
            design=design,
            expected_goodput_gpus=float(criteria["expected"](goodput)),
            p5_goodput_gpus=float(criteria["p5"](goodput)),
            expected_regret=float(regret[:samples].mean()),
            worst_regret=float(regret.max()),
            chance_best=float(wins.mean()),
            strategy_chance_best=float(strategy_wins.mean()),
            goodput_samples=goodput[:samples],
        )

    central, designs = outcome(nominal[0], values), [design for design, _ in chosen]
    report("Ranking the inputs", 0, 1)
    sobol = sampling.sobol_indices(scenario, lambda at: outcome(designs[0], at), samples, seed)
    shortages = short_in_the_ranges(scenario, drawn, resize, report)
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
        _hindsight=hindsight,
        findings=(
            *notes,
            *backfill_counted(scenario),
            *hands_on_clipped(Cells(scenario, drawn), "samples"),
            *([] if sobol else [found(Note.NOTHING_VARIES)]),
            *local_search(designs[0], over_samples=True),
            *long_waits(designs[0]),
            *shortages,
            *input_findings(scenario),
            *doubts(designs),
        ),
    )


def scores_of(result: Uncertainty, design: Design) -> dict[str, float]:
    """Any design's score by each criterion, on a result's own samples. More is always better."""
    assert result._hindsight is not None
    values = _samples_and_corners(result.scenario, result.samples, result.seed)
    goodput = np.exp(held_log_value(Cells(result.scenario, values), design))
    criteria = _criteria(result.samples, result._hindsight)
    return {name: float(objective(goodput)) for name, objective in criteria.items()}


def _samples_and_corners(scenario: Scenario, samples: int, seed: int) -> dict[str, Floats]:
    drawn, ends = sampling.sample(scenario, samples, seed), sampling.corners(scenario)
    return {key: np.r_[drawn[key], ends[key]] for key in drawn}


def _criteria(samples: int, hindsight: Floats) -> dict[str, objectives.Objective]:
    """The corners of the ranges follow the samples, and count only as worst cases."""
    return {
        "expected": objectives.expected(samples),
        "p5": objectives.quantile(samples, 0.05),
        "regret": objectives.least_regret(hindsight),
    }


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
        sum(set(cluster.zone_racks)) * cluster.rack_gpus // s.block_gpus
        for s in candidates(scenario)
    )
    if samples * blocks > MAX_SAMPLED_BLOCKS:
        raise InputError(
            f"samples = {samples}: with {blocks:,} blocks a zone over all strategies, use at "
            f"most {MAX_SAMPLED_BLOCKS // blocks:,}, or fewer strategies"
        )
    if seed < 0:
        raise InputError(f"seed = {seed}: use 0 or more")


def _robust_design(cells: Cells, strategy: StrategyId, objective: objectives.Objective) -> Design:
    """A strategy's best-scoring group size and reserve, worked out at the central values."""
    options = layouts(cells, strategy)
    choice = best(options, lambda goodput: objective(_in_every_cell(goodput, cells)))
    return work_out(*choice.of(layouts(Cells(cells.scenario), strategy)))


def _in_every_cell(goodput: Floats, cells: Cells) -> Floats:
    """Repeat goodput over the cells. It has one column if no uncertain key affects the strategy."""
    return np.broadcast_to(goodput, (len(goodput), *cells.shape))
