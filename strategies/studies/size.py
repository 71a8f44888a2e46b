"""How many racks: the fewest for a goodput, or the best within a budget.

Goodput is not monotonic in racks, so every size is evaluated unless a bound rules it out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from strategies.errors import InputError
from strategies.findings import Note, found
from strategies.result import NOT_IN_JSON, Diagnosed
from strategies.scenario import bills
from strategies.scenario.growth import resized, size_in_words, zone_step
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Cluster, Scenario
from strategies.search.cliff import NO_GOODPUT
from strategies.search.design import Design, layout_of
from strategies.search.diagnostics import diagnose
from strategies.search.effort import Progress
from strategies.search.plans.best_size import PlannedSize, best_size
from strategies.search.plans.goal_size import goal_size
from strategies.search.plans.settle import settled, with_choices
from strategies.search.plans.sizes import InProportion, ample
from strategies.search.rack_counts import RackCounts
from strategies.search.ranking import best_design
from strategies.search.waits import long_waits
from strategies.studies.cost import unpriced_stock
from strategies.studies.size_notes import about_plan, nearly_as_good

_CANNOT_KEEP_UP: dict[str, str] = {
    Note.TOO_FEW_CREWS: "The crews cannot keep up with more racks; raise repair.crews",
    Note.TOO_LITTLE_STOCK: "The stock cannot keep up with more racks; raise repair.stock.trays",
}
_OVERSIZE = 4
"""Unless told otherwise, sizes are tried up to this many times the one where the bound peaks."""
_MOST_RACKS_PAST_PEAK = 20_000
_NEARBY = 3
_LONG_SCAN = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Point:
    """The best goodput at one size.

    Attributes
    ----------
    racks_per_zone, goodput_gpus
        The size, and the goodput of its best design.
    """

    racks_per_zone: int
    goodput_gpus: float


@dataclass(frozen=True, kw_only=True)
class Sizing(Diagnosed):
    """The size chosen and its best design, as `size` returns them.

    Attributes
    ----------
    scenario, model
        The `Scenario` at the size that was chosen, and the model that was used.
    goal
        The goal and the limits that were given, by argument name.
    racks_per_zone, cluster_gpus
        The size that was chosen.
    power_kw, purchase_price
        The whole cluster's power, and its price with any stock; None where `[cost]` gives none.
    design
        The best `Design` at that size.
    nearby, unstranded
        A `Point` for each size close to it, and the nearest whose best design strands no block.
    curve
        `Point`s spread over sizes up to twice as large.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.size("paper", max_racks=40)
    >>> result.racks_per_zone, result.design.label, round(result.design.goodput_gpus)
    (40, '72 (8)', 10746)
    """

    _view = "size"
    scenario: Scenario
    model: str
    goal: dict[str, float]
    racks_per_zone: int
    cluster_gpus: int
    power_kw: float | None
    purchase_price: float | None
    design: Design
    unstranded: tuple[Point, ...]
    nearby: tuple[Point, ...]
    curve: tuple[Point, ...]
    _given: Cluster | None = field(default=None, repr=False, compare=False, metadata=NOT_IN_JSON)
    """The cluster before it was resized, whose proportions are not rounded."""


def size(
    scenario: ScenarioSource,
    *,
    goodput: float | None = None,
    power_kw: float | None = None,
    budget: float | None = None,
    max_racks: int | None = None,
    progress: Progress | None = None,
) -> Sizing:
    """The fewest racks per zone that reach `goodput`, or else the most goodput within the limits.

    The number of zones stays as it is. Unequal ones grow in proportion, and every count of racks is
    then the largest zone's. A goal that is out of reach raises `InputError`, with the ceiling and
    its cause. Stock, crews and hours that the scenario leaves open are planned for the size that is
    reported, and the stock counts towards `budget`. Backfill has no part in either.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    goodput
        The goodput to reach, in GPUs.
    power_kw, budget
        Limits on the whole cluster's power and on its purchase price, by the figures in `[cost]`.
    max_racks
        A limit on the racks in each zone.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.size("paper", goodput=10_000)
    >>> result.racks_per_zone, round(result.design.goodput_gpus)
    (37, 10591)
    """
    scenario = load_scenario(scenario)
    if value := scenario.backfill_value:
        plain = load_scenario(scenario, {"spares.backfill_value": None})
        result = size(
            plain,
            goodput=goodput,
            power_kw=power_kw,
            budget=budget,
            max_racks=max_racks,
            progress=progress,
        )
        return replace(
            result,
            scenario=load_scenario(result.scenario, {"spares.backfill_value": value}),
            findings=(found(Note.BACKFILL_LEFT_OUT), *result.findings),
            notes=(),
        )
    asked = {"goodput": goodput, "power_kw": power_kw, "budget": budget, "max_racks": max_racks}
    goal = {name: value for name, value in asked.items() if value is not None}
    if not goal:
        raise InputError("give a goal: a goodput, a power or money budget, or a job size")
    for name, value in goal.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name} = {value}: must be a finite number above zero")
    limits = [
        bills.racks_within(ample(scenario), measure, amount)
        for measure, amount in (("power", power_kw), ("cost", budget))
        if amount is not None
    ]
    most = min([*limits, *([max_racks] if max_racks else [])], default=None)
    sizes = unlimited = RackCounts(ample(scenario), most, progress)
    racks = sizes.best() if goodput is None else _reach(sizes, goodput, most is not None)
    if (design := sizes.design(racks)) is None:
        raise InputError(
            f"no strategy fits the placement rule within {size_in_words(scenario, sizes.racks[-1])}"
        )
    _check_capacity(design, unlimited)
    left_open, notes = scenario, []
    if scenario.repair.left_to_plan:
        if goodput is None:
            best = best_size(sizes, scenario, budget, progress)
        else:
            best = _reach_with_plans(scenario, goodput, racks, int(sizes.racks[-1]), budget)
        left_open, racks = best.asked, best.asked.cluster.most_racks
        notes = [found(Note.PLANNED_FOR_ONE_SIZE), *about_plan(best)]
        sizes = InProportion(scenario, settled(best.asked), racks)
        design = best_design(sizes.scenario, solver="closed-form")
        _check_capacity(design, unlimited)
    sized = sizes.at(racks)

    zone = layout_of(design).zone
    reach = max(8 * sizes.step, min(3 * zone.group_blocks // (2 * zone.blocks_per_rack), 150))
    around = RackCounts(scenario, racks + reach).racks
    nearby = {int(n): d for n in around[around >= racks - reach] if (d := sizes.design(n))}
    clean = sorted(
        (n for n, d in nearby.items() if not d.losses["stranded_blocks"]),
        key=lambda n: abs(n - racks),
    )
    chosen = [n for n in clean if n < racks][:_NEARBY] + [n for n in clean if n > racks][:_NEARBY]
    multiples = [found(Note.RACK_MULTIPLES, racks=sizes.step)] if sizes.step > 1 else []
    if goodput is None:
        notes += nearly_as_good(scenario, unlimited, racks, design.goodput_gpus, budget)
    return Sizing(
        scenario=sized,
        model=scenario.model,
        goal=goal,
        racks_per_zone=racks,
        cluster_gpus=sized.cluster.gpus,
        power_kw=bills.power_kw(sized),
        purchase_price=bills.purchase_price(sized),
        design=design,
        unstranded=_points({n: nearby[n].goodput_gpus for n in chosen if scenario.placement}),
        nearby=_points({n: d.goodput_gpus for n, d in nearby.items()}),
        curve=_points(
            {n: sizes.goodput(n) for n in RackCounts(scenario, 2 * racks).spread(2 * racks, 90)}
        ),
        _given=scenario.cluster,
        findings=tuple(
            with_choices(
                left_open,
                sized,
                [*notes, *diagnose(sized, [design]), *unpriced_stock(sized), *multiples],
            )
        ),
    )


def _check_capacity(design: Design, sizes: RackCounts) -> None:
    if (capacity := sizes.scenario.recovery.capacity_gpus) and design.goodput_gpus < NO_GOODPUT:
        raise InputError(
            f"recovery.capacity_gpus = {capacity:,} is never met with up to "
            f"{size_in_words(sizes.scenario, sizes.racks[-1])}; lower it, or raise the limit"
        )


def for_goodput(scenario: Scenario, goal: float) -> PlannedSize:
    """The fewest racks per zone that reach a goodput; `InputError` if no size does."""
    sizes = RackCounts(ample(scenario))
    racks = _reach(sizes, goal, limited=False)
    if not scenario.repair.left_to_plan:
        return PlannedSize(resized(scenario, racks), None, sizes.goodput(racks))
    return _reach_with_plans(scenario, goal, racks, int(sizes.racks[-1]))


def _reach_with_plans(
    scenario: Scenario, goal: float, least: int, most: int, budget: float | None = None
) -> PlannedSize:
    sizes = range(least, min(most, max(_OVERSIZE * least, 256)) + 1, zone_step(scenario))
    return goal_size(scenario, goal, sizes, most, budget)


def _reach(sizes: RackCounts, goal: float, limited: bool) -> int:
    """The fewest of some sizes that reach a goodput; `InputError` if none does.

    Sizes are tried in rising order, skipping those whose upper bound is below the goal. `limited`
    says that the user set the largest size. Otherwise the search stops some way past the size at
    which the bound stops rising.
    """
    possible = sizes.racks[sizes.bound >= goal]
    peak = int(sizes.racks[np.argmax(sizes.bound >= sizes.bound[-1] * (1 - 1e-9))])
    last = int(sizes.racks[-1])
    if not limited:
        last = min(last, max(_OVERSIZE * peak, 256), peak + _MOST_RACKS_PAST_PEAK)
    for tried, racks in enumerate(possible[possible <= last]):
        # Give up on a long scan if a sample of sizes all miss the goal by 5%. A cluster can leave
        # racks idle, so no size does much better than the next larger one in the sample.
        if tried == _LONG_SCAN and _sampled_ceiling(sizes, peak, last) < 0.95 * goal:
            break
        if sizes.goodput(racks) >= goal * (1 - 1e-11):  # Solvers differ in the last digits.
            return int(racks)
    raise InputError(_out_of_reach(sizes, goal, peak, last))


def _sampled_ceiling(sizes: RackCounts, peak: int, last: int) -> float:
    """The most goodput among some evenly spread sizes and those already evaluated."""
    sampled = {*sizes.spread(last, 30), *sizes.spread(min(last, 3 * peak // 2), 60)}
    return max([*map(sizes.goodput, sampled), *sizes.goodputs.values()])


def _out_of_reach(sizes: RackCounts, goal: float, peak: int, last: int) -> str:
    ceiling = _sampled_ceiling(sizes, peak, last)
    racks = min((n for n, g in sizes.goodputs.items() if g >= 0.999 * ceiling), default=last)
    design = sizes.design(racks)
    limit = size_in_words(sizes.scenario, last)
    words = f"a goodput of {goal:,.0f} is out of reach with up to {limit}"
    if design is None:
        return f"{words}: no strategy fits the placement rule"
    waits = long_waits(sizes.design(min(2 * racks, last)) or design)
    waits = [finding for finding in waits if finding.cause in _CANNOT_KEEP_UP]
    if waits:
        cause = ". ".join(_CANNOT_KEEP_UP[finding.cause] for finding in waits)
    elif racks > 0.9 * last:
        cause = "It is still rising there; raise the limit on racks, power or money, or add zones"
    else:
        cause = (
            f"Larger jobs are interrupted too often: this one already is every "
            f"{60 * design.job_mtbf_h:.3g} min. Shorten recovery.restart, recovery.detect or the "
            "checkpoint period, or raise the MTBFs"
        )
    return (
        f"{words}: the ceiling is about {ceiling:,.0f}, at {racks:,} racks "
        f"with {design.label}. {cause}"
    )


def _points(goodputs: dict[int, float]) -> tuple[Point, ...]:
    return tuple(Point(racks_per_zone=n, goodput_gpus=g) for n, g in sorted(goodputs.items()))
