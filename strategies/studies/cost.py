"""The price of each loss, and which upgrades pay."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from strategies.errors import InputError
from strategies.result import Result
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario, Upgrade
from strategies.scenario.units import HOURS_PER_YEAR
from strategies.search import remarks
from strategies.search.design import Design
from strategies.search.optimize import rank
from strategies.studies import bills


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """An upgrade, priced on top of those ranked before it, with the design re-optimised."""

    name: str
    yearly_cost: float
    """Its own price per year, plus any change that it makes to the cluster's bills."""
    added_goodput_gpus: float
    cost_per_added_gpu_hour: float | None
    """None if it adds nothing. Unless it then saves money, it is not applied."""
    pays: bool
    """Whether its goodput, at the cluster's own price, is worth more than it costs."""
    design: Design


@dataclass(frozen=True, kw_only=True)
class Costs(Result):
    """Money is in the scenario's currency."""

    _view = "costs"
    scenario: Scenario
    model: str
    currency: str
    design: Design
    yearly_cost: float
    yearly_cost_parts: Mapping[str, float]
    cost_per_goodput_gpu_hour: float
    yearly_losses: Mapping[str, float]
    upgrades: tuple[Step, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    assumptions: tuple[str, ...]


def cost(scenario: ScenarioSource) -> Costs:
    """Price the best design's goodput and losses, and rank the upgrades by goodput per dollar."""
    scenario = load_scenario(scenario)
    parts = bills.yearly_costs(scenario)
    if scenario.cost is None or not (yearly := sum(parts.values())):
        raise InputError("cost: nothing has a price; add [cost] with gpu_price or rack_price")
    design = rank(scenario)[0][0]
    if not design.goodput_gpus:
        raise InputError(
            "the job can never run, so its goodput has no price; see `sparing optimize`"
        )
    hourly = yearly / (design.goodput_gpus * HOURS_PER_YEAR)
    steps = _rank_upgrades(scenario, design, scenario.cost.lifetime, hourly)
    notes = remarks.input_notes(scenario)
    notes += [
        f'"{one.name}" and "{other.name}" both set {min(shared)}; only one of them need be bought.'
        for one, other in combinations(scenario.upgrade, 2)
        if (shared := one.set.keys() & other.set.keys())
    ]
    if scenario.cost.crew_price and scenario.repair.crews is None:
        notes.append("cost.crew_price is not charged while repair.crews is unlimited.")
    return Costs(
        scenario=scenario,
        model=scenario.model,
        currency=scenario.cost.currency,
        design=design,
        yearly_cost=yearly,
        yearly_cost_parts=parts,
        cost_per_goodput_gpu_hour=hourly,
        yearly_losses={name: share * yearly for name, share in design.losses.items()},
        upgrades=steps,
        notes=tuple(notes),
        warnings=tuple(
            dict.fromkeys(
                w
                for d in (design, *(s.design for s in steps))
                for w in remarks.warnings(scenario, [d])
            )
        ),
        assumptions=(
            (
                f"Purchases are spread evenly over {scenario.cost.lifetime / HOURS_PER_YEAR:.3g} "
                "years, with no discounting."
            ),
            "Every GPU is powered and paid for, idle or not.",
        ),
    )


def _rank_upgrades(
    scenario: Scenario, design: Design, lifetime_h: float, hourly: float
) -> tuple[Step, ...]:
    """Greedily, each against what is left, so that no hour is recovered twice."""
    left, steps = list(scenario.upgrade), []
    while left:
        trials = [_try(scenario, design, upgrade, lifetime_h, hourly) for upgrade in left]
        index = min(range(len(left)), key=lambda n: _precedence(trials[n][0]))
        step, upgraded = trials[index]
        steps.append(step)
        del left[index]
        if step.cost_per_added_gpu_hour is not None or step.pays:
            scenario, design = upgraded, step.design
    return tuple(steps)


def _precedence(step: Step) -> tuple[float, float]:
    """Savings come first, then the cheapest goodput, and last what does neither."""
    price = step.cost_per_added_gpu_hour
    return (
        -math.inf if step.pays else math.inf
    ) if price is None else price, -step.added_goodput_gpus


def _try(
    scenario: Scenario, design: Design, upgrade: Upgrade, lifetime_h: float, hourly: float
) -> tuple[Step, Scenario]:
    try:
        upgraded = load_scenario(scenario, upgrade.set)
        better = rank(upgraded)[0][0]
    except InputError as error:
        raise InputError(f'upgrade "{upgrade.name}": {error}') from None
    bill = sum(bills.yearly_costs(upgraded).values()) - sum(bills.yearly_costs(scenario).values())
    yearly = bill + upgrade.yearly_price + upgrade.price * HOURS_PER_YEAR / lifetime_h
    added = better.goodput_gpus - design.goodput_gpus
    price = yearly / (added * HOURS_PER_YEAR) if added > 1e-9 * design.goodput_gpus else None
    step = Step(
        name=upgrade.name,
        yearly_cost=yearly,
        added_goodput_gpus=added,
        cost_per_added_gpu_hour=price,
        pays=added * HOURS_PER_YEAR * hourly - yearly
        > 1e-9 * hourly * HOURS_PER_YEAR * design.goodput_gpus,
        design=better,
    )
    return step, upgraded
