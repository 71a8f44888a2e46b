"""The price of each loss, and which upgrades pay."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from strategies.errors import InputError
from strategies.findings import Finding, Note, found
from strategies.result import Diagnosed
from strategies.scenario import bills
from strategies.scenario.cells import following_mttr
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario, Upgrade
from strategies.scenario.units import HOURS_PER_YEAR
from strategies.search.design import Design
from strategies.search.diagnostics import backfill_counted, hands_on_cut, input_findings
from strategies.search.plans.purchase import no_price
from strategies.search.plans.settle import settled, with_choices
from strategies.search.ranking import best_design
from strategies.search.validity import doubts
from strategies.search.waits import long_waits


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """An upgrade, priced on top of those ranked before it, with the design re-optimised.

    Attributes
    ----------
    name
        The upgrade's name in the scenario.
    yearly_cost
        Its own price per year, plus any change that it makes to the cluster's bills.
    design, added_goodput_gpus
        The best `Design` with it, and the goodput that it adds.
    cost_per_added_gpu_hour
        None if it adds nothing. Unless it then saves money, later steps are priced without it.
    pays
        Whether its goodput, at the cluster's own price, is worth more than it costs.
    """

    name: str
    yearly_cost: float
    added_goodput_gpus: float
    cost_per_added_gpu_hour: float | None
    pays: bool
    design: Design


@dataclass(frozen=True, kw_only=True)
class Costs(Diagnosed):
    """The price of goodput, of each loss and of each upgrade, as `cost` returns them.

    Attributes
    ----------
    scenario, model
        The resolved `Scenario`, and the model that was used: "paper" or "refined".
    currency
        The label of every sum of money.
    design
        The best `Design`, before any upgrade.
    yearly_cost, yearly_cost_parts
        The cluster's cost per year, and its parts: hardware, energy, crews and any stock.
    cost_per_goodput_gpu_hour
        The cost over the goodput. Throughput scales above 1 lower it, and so does backfill.
    cost_per_kept_gpu_hour
        The cost over the real GPU-hours that end up as kept work, with no scales.
    yearly_losses
        The part of the yearly cost that each of the design's losses takes.
    upgrades
        A `Step` for each upgrade, best value first.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.cost(strategies.load_scenario("paper", {"cost.gpu_price": 40_000}))
    >>> round(result.yearly_cost_parts["hardware"]), round(result.cost_per_kept_gpu_hour, 2)
    (589824000, 1.33)
    """

    _view = "costs"
    scenario: Scenario
    model: str
    currency: str
    design: Design
    yearly_cost: float
    yearly_cost_parts: Mapping[str, float]
    cost_per_goodput_gpu_hour: float
    cost_per_kept_gpu_hour: float
    yearly_losses: Mapping[str, float]
    upgrades: tuple[Step, ...]


def cost(scenario: ScenarioSource) -> Costs:
    """Price the best design's goodput and losses, and rank the upgrades by goodput per dollar.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables. It needs prices in
        `[cost]`, and may list `[[upgrade]]` tables.

    Examples
    --------
    >>> import strategies
    >>> faster = {"name": "Faster restart", "price": 5e6, "set": {"recovery.restart": "2 min"}}
    >>> priced = strategies.load_scenario("paper", {"cost.gpu_price": 40_000, "upgrade": [faster]})
    >>> step = strategies.cost(priced).upgrades[0]
    >>> round(step.added_goodput_gpus), step.pays
    (6432, True)
    """
    return costs_of(load_scenario(scenario))


def costs_of(asked: Scenario, given: Design | None = None) -> Costs:
    """`cost`; or the costs of a given design, for which no upgrade is priced."""
    scenario = settled(asked)
    parts = bills.yearly_costs(scenario)
    if scenario.cost is None or not (yearly := sum(parts.values())):
        raise InputError("cost: nothing has a price; add [cost] with gpu_price or rack_price")
    design = given or best_design(scenario)
    if not design.goodput_gpus:
        raise no_price(scenario)
    hourly = bills.per_gpu_hour(yearly, design.value_gpus)
    lifetime_h = scenario.cost.lifetime
    steps, cuts = ((), []) if given else _rank_upgrades(asked, design, lifetime_h, hourly)
    notes = long_waits(design) + input_findings(scenario) + backfill_counted(scenario)
    notes += [
        found(Note.UPGRADES_OVERLAP, upgrades=[one.name, other.name], key=min(shared))
        for one, other in combinations(scenario.upgrade, 2)
        if (shared := one.set.keys() & other.set.keys())
    ]
    notes += cuts + bill_findings(scenario)
    return Costs(
        scenario=scenario,
        model=scenario.model,
        currency=scenario.cost.currency,
        design=design,
        yearly_cost=yearly,
        yearly_cost_parts=parts,
        cost_per_goodput_gpu_hour=hourly,
        cost_per_kept_gpu_hour=bills.per_gpu_hour(yearly, scenario.cluster.gpus * design.cett),
        yearly_losses={name: share * yearly for name, share in design.losses.items()},
        upgrades=steps,
        findings=(
            *with_choices(asked, scenario, notes),
            *doubts([design, *(step.design for step in steps)]),
        ),
    )


def bill_findings(scenario: Scenario) -> list[Finding]:
    """What the yearly bill leaves out or assumes."""
    prices, notes = scenario.cost, missing_prices(scenario)
    assert prices is not None
    if prices.crew_price and scenario.repair.crews is None:
        notes.append(found(Note.CREWS_NOT_CHARGED))
    years = sum(phase.lasts for phase in scenario.failures.phase) / HOURS_PER_YEAR
    lifetime_years = prices.lifetime / HOURS_PER_YEAR
    if years and not math.isclose(years, lifetime_years, rel_tol=0.01):
        notes.append(found(Note.LIVES_DIFFER, phases_years=years, lifetime_years=lifetime_years))
    return notes


def missing_prices(scenario: Scenario) -> list[Finding]:
    """What the scenario describes but does not price, if it has a yearly bill at all."""
    if scenario.cost is None or not bills.yearly_total(scenario):
        return []
    notes = unpriced_stock(scenario)
    if not bills.hardware_price(scenario):
        notes.insert(0, found(Note.PRICE_MISSING, key="cost.gpu_price", item="hardware"))
    if any(crews for _, crews in bills.crews_by_phase(scenario)) and not scenario.cost.crew_price:
        notes.append(found(Note.PRICE_MISSING, key="cost.crew_price", item="crews"))
    if bool(power := bills.power_kw(scenario)) != bool(scenario.cost.energy_price):
        key = "cost.energy_price" if power else "cost.gpu_kw"
        notes.append(found(Note.PRICE_MISSING, key=key, item="energy"))
    return notes


def unpriced_stock(scenario: Scenario) -> list[Finding]:
    """A stock that has no price, in a scenario that has other prices."""
    if (
        scenario.repair.stock
        and bills.yearly_total(scenario)
        and not bills.yearly_per_tray(scenario)
    ):
        return [found(Note.PRICE_MISSING, key="cost.tray_price", item="stock")]
    return []


def _rank_upgrades(
    scenario: Scenario, design: Design, lifetime_h: float, hourly: float
) -> tuple[tuple[Step, ...], list[Finding]]:
    """Rank the upgrades greedily: take the best, apply it, and price the rest again on top of it.

    Two upgrades that cut the same loss are therefore not both credited with all of it. Keys that
    the scenario leaves open are planned afresh with each upgrade. The findings name the steps that
    also cut the hands-on time.
    """
    left, steps = list(scenario.upgrade), []
    cuts: list[Finding] = []
    while left:
        trials = [_try(scenario, design, upgrade, lifetime_h, hourly) for upgrade in left]
        index = min(range(len(left)), key=lambda n: _precedence(trials[n][0], hourly))
        step, upgraded = trials[index]
        steps.append(step)
        cuts += [replace(f, where=step.name) for f in hands_on_cut(scenario, left.pop(index).set)]
        if step.cost_per_added_gpu_hour is not None or step.pays:
            scenario, design = upgraded, step.design
    return tuple(steps), cuts


def _precedence(step: Step, hourly: float) -> tuple[float, float]:
    """The sort key: upgrades that save money, then the cheapest goodput, then the useless.

    Of those that save money, the one that is worth most comes first.
    """
    price = step.cost_per_added_gpu_hour
    if step.pays and (price is None or price < 0):
        return -math.inf, -bills.yearly_worth(step.added_goodput_gpus, hourly, step.yearly_cost)
    return math.inf if price is None else price, -step.added_goodput_gpus


def _try(
    scenario: Scenario, design: Design, upgrade: Upgrade, lifetime_h: float, hourly: float
) -> tuple[Step, Scenario]:
    """Price one upgrade on top of a scenario; also return the scenario with it applied."""
    try:
        upgraded = load_scenario(scenario, following_mttr(scenario, upgrade.set))
        better = best_design(settled(upgraded))
    except InputError as error:
        raise InputError(f'upgrade "{upgrade.name}": {error}') from None
    bill = bills.yearly_total(settled(upgraded)) - bills.yearly_total(settled(scenario))
    yearly = bill + upgrade.yearly_price + upgrade.price * HOURS_PER_YEAR / lifetime_h
    added, negligible = better.value_gpus - design.value_gpus, 1e-9 * design.value_gpus
    price = bills.per_gpu_hour(yearly, added) if added > negligible else None
    step = Step(
        name=upgrade.name,
        yearly_cost=yearly,
        added_goodput_gpus=added,
        cost_per_added_gpu_hour=price,
        pays=bills.yearly_worth(added, hourly, yearly) > bills.yearly_worth(negligible, hourly, 0),
        design=better,
    )
    return step, upgraded
