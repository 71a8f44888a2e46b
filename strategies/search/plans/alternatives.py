"""What a plan's neighbours would cost: single steps from it, its rivals, and curves through it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from strategies.result import IN_JSON_IF_USED
from strategies.scenario import bills
from strategies.scenario.loading import load_scenario
from strategies.scenario.reserves import in_each_zone, listed
from strategies.scenario.schema import Scenario
from strategies.search.plans.cheapest import NARROW, cheapest
from strategies.search.plans.offers import Offer, Quote
from strategies.search.plans.purchase import hours_offered
from strategies.search.unequal.lattice import Lattice

Change = Literal["reserve", "stock", "crews", "hours", "strategy"]

Amount = TypeVar("Amount")

KEYS: dict[Change, str] = {"stock": "repair.stock.trays", "crews": "repair.crews"}
_CURVE_POINTS = {"reserve": 41, "stock": 41, "crews": 13}
_MOST_CURVES = 4
_ROUGH = 0.01


@dataclass(frozen=True, slots=True, kw_only=True)
class Alternative:
    """A plan with one thing changed.

    A step of stock or crews holds all else but the reserve, which is chosen afresh. Other hours
    and another strategy get a whole plan of their own.

    Attributes
    ----------
    change
        What is changed: "reserve", "stock", "crews", "hours" or "strategy".
    step, phase
        By how many blocks, trays or crews, or else 0; and the phase's name, if only in one.
    block_gpus, spare_gpus, degraded_gpus, stock_trays, hours
        Its strategy, stock and working hours, as in a `Design` and a `Plan`.
    reserved_blocks, crews
        Its reserve and its crews, with one entry for each phase. Unlimited crews have none.
    reserves_by_zone
        Where zones differ in size, each zone's reserve in each phase. `reserved_blocks` is then the
        largest zone's, and a step of the reserve is taken in every zone that can take it.
    added_yearly_cost, added_goodput_gpus
        Its yearly cost and its goodput, less the plan's.
    cost_per_goodput_gpu_hour
        Its cost over its goodput.
    yearly_worth
        Its added goodput at the plan's own price, less its added cost. A loss is negative.
    """

    change: Change
    step: int
    phase: str | None
    block_gpus: int
    spare_gpus: int
    degraded_gpus: int = field(default=0, metadata=IN_JSON_IF_USED)
    stock_trays: int | None
    hours: str | None
    reserved_blocks: tuple[int, ...]
    crews: tuple[int, ...]
    added_yearly_cost: float
    added_goodput_gpus: float
    cost_per_goodput_gpu_hour: float
    yearly_worth: float
    reserves_by_zone: tuple[tuple[int, ...], ...] = field(default=(), metadata=IN_JSON_IF_USED)


@dataclass(frozen=True, slots=True, kw_only=True)
class Curve:
    """The cost of a GPU-hour of goodput against one amount, and the plan's own amount."""

    change: Change
    phase: str | None
    planned: int
    amounts: list[int]
    costs: list[float]


def alternatives(
    asked: Scenario, plan: Quote, offers: Sequence[Offer], tell: Callable[[str, int, int], None]
) -> tuple[Alternative, ...]:
    """Steps each way from the plan, and then its rivals. `tell` hears how their searches go."""
    found: list[Alternative] = []
    for change, phase, own in _amounts(asked, plan):
        size = _step(change, plan)
        amounts = _allowed(change, plan, [own + size, own - size])
        for amount, quote in zip(amounts, _varied(plan, change, phase, amounts), strict=True):
            found.append(_against(asked, plan, quote, change, amount - own, phase))
    rivals: list[tuple[Change, list[Offer]]] = [
        ("hours", [offer for offer in offers if offer.hours == hours])
        for hours in hours_offered(asked)
        if hours != plan.purchase.hours
    ]
    strategy = plan.offer.layout.strategy
    rivals.append(("strategy", [offer for offer in offers if offer.layout.strategy != strategy]))
    for change, some in rivals:
        if some:
            step = "Pricing other hours" if change == "hours" else "Pricing the next best strategy"
            rival = _rival(asked, plan, some, partial(tell, step))
            found.append(_against(asked, plan, rival, change))
    return tuple(found)


def _rival(
    asked: Scenario, plan: Quote, offers: Sequence[Offer], tell: Callable[[int, int], None]
) -> Quote:
    """The best of some offers. The nearer it comes to the plan, the more finely it is found."""

    def narrow_for(price: float) -> float:
        return min(_ROUGH, max((price / plan.price - 1) / 2, 5 * NARROW))

    first = narrow_for(min(offer.lowest_quoted for offer in offers))
    rough = cheapest(asked, offers, tell, narrow=first)
    if (finer := narrow_for(rough.price)) >= first:
        return rough
    return min(rough, cheapest(asked, offers, narrow=finer), key=lambda quote: quote.price)


def in_place_of_given(asked: Scenario, plan: Quote) -> dict[Change, Quote]:
    """The plan with the cheapest stock, and with the cheapest crews, where the scenario gives them.

    Each holds all else but the reserve. What has no price has no cheapest amount, and is left out.
    """
    fixed, offer, found = plan.purchase.put_in(asked), plan.offer, dict[Change, Quote]()
    chosen = asked.repair.left_to_plan
    if fixed.repair.stock and offer.tray_cost and KEYS["stock"] not in chosen:
        found["stock"] = cheapest(load_scenario(fixed, {KEYS["stock"]: "optimal"}), [offer])
    if fixed.repair.crews and offer.crew_cost and KEYS["crews"] not in chosen:
        own = (f"failures.phase[{index}].crews" for index in range(len(fixed.failures.phase)))
        opened = load_scenario(fixed, {**dict.fromkeys(own), KEYS["crews"]: "optimal"})
        found["crews"] = cheapest(opened, [offer])
    return found


def curves(scenario: Scenario, plan: Quote, cheaper: Mapping[Change, Quote]) -> list[Curve]:
    """A curve for each amount of the plan, which also spans the amount of any `cheaper` quote.

    That of a stock which is far too short to fill the orders goes on to one that does. Of many
    phases, only the longest few have their own.
    """
    shares, found = plan.offer.shares, []
    longest = sorted(range(len(shares)), key=lambda phase: -shares[phase])[:_MOST_CURVES]
    for change, phase, own in _amounts(scenario, plan):
        if phase is None or phase in longest:
            shown = set(_around(change, plan, own))
            if change == "stock" and 2 * own < (wanted := plan.offer.parts_wanted(longest[0])):
                ample = wanted + 2 * math.sqrt(wanted)  # The shelf is then seldom empty.
                shown |= {*map(int, np.linspace(own, ample, _CURVE_POINTS[change] // 2))}
            if other := cheaper.get(change):
                bought = other.purchase
                best = bought.stock_trays if phase is None else bought.crews[phase]
                between = np.linspace(own, best, _CURVE_POINTS[change] // 2).round()
                shown |= {*_around(change, plan, best), *map(int, between)}
            amounts = _allowed(change, plan, sorted(shown))
            costs = [_hourly(quote) for quote in _varied(plan, change, phase, amounts)]
            name = _name(scenario, phase)
            found.append(
                Curve(change=change, phase=name, planned=own, amounts=amounts, costs=costs)
            )
    return found


def _around(change: Change, plan: Quote, amount: int) -> list[int]:
    """Evenly spaced amounts on both sides of one."""
    size = plan.offer.layout.zone.group_blocks if change == "reserve" else 1
    reach = max(4, amount // size // (3 if change == "stock" else 2))
    steps = np.linspace(-reach, reach, _CURVE_POINTS[change]).round()
    return [amount + size * int(step) for step in steps]


def _amounts(scenario: Scenario, plan: Quote) -> Iterator[tuple[Change, int | None, int]]:
    """Each amount that can be stepped: its kind, its phase unless it is for life, and its value."""
    largest = map(plan.offer.layout.zone.in_largest, plan.schedule)
    yield from (("reserve", phase, reserved) for phase, reserved in enumerate(largest))
    if scenario.repair.stock is not None:
        yield "stock", None, plan.purchase.stock_trays
    yield from (("crews", phase, n) for phase, n in enumerate(plan.purchase.crews) if n)


def _step(change: Change, plan: Quote) -> int:
    """One placement group, one crew, or a round number of trays that is 1% to 2.5% of the stock."""
    if change != "stock":
        return plan.offer.layout.zone.group_blocks if change == "reserve" else 1
    least = max(plan.purchase.stock_trays / 100, 1)
    unit: int = 10 ** math.floor(math.log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)


def _allowed(change: Change, plan: Quote, amounts: Sequence[int]) -> list[int]:
    least = 1 if change == "crews" else 0
    end = plan.offer.layout.zone.blocks if change == "reserve" else math.inf
    return [amount for amount in amounts if least <= amount < end]


def _varied(plan: Quote, change: Change, phase: int | None, amounts: Sequence[int]) -> list[Quote]:
    """The plan with each of some amounts in place of its own."""
    offer, trays, crews = plan.offer, plan.purchase.stock_trays, plan.purchase.crews
    if phase is None:
        return offer.quotes([(amount, crews) for amount in amounts])

    def in_phase(schedule: tuple[Amount, ...], amount: Amount) -> tuple[Amount, ...]:
        return (*schedule[:phase], amount, *schedule[phase + 1 :])

    if change == "crews":
        return offer.quotes([(trays, in_phase(crews, amount)) for amount in amounts])
    layout = offer.supplied(phase, crews[phase], [trays])
    zone, reserved = layout.zone, plan.schedule[phase]
    reserves = np.array([zone.in_largest(reserved), *amounts])
    if zone.unequal:
        lattice = Lattice.of(zone)
        moved = np.array(reserved) - lattice.least + (reserves - reserves[0])[:, None]
        # A smaller zone gives up no block that its drain needs, which would hide the step's worth.
        drained = np.minimum(zone.drained_blocks, reserved) - lattice.least
        fewest = np.where(lattice.blocks < lattice.blocks.max(), -(-drained // lattice.step), 0)
        reserves = lattice.reserves(lattice.clipped(np.maximum(moved // lattice.step, fewest)))
    own, *goodputs = layout.value_by_reserve(reserves)
    return [
        replace(
            plan,
            schedule=in_phase(plan.schedule, amount),
            goodput_gpus=max(plan.goodput_gpus + offer.shares[phase] * float(goodput - own), 0),
        )
        for amount, goodput in zip(listed(reserves[1:]), goodputs, strict=True)
    ]


def _against(
    scenario: Scenario,
    plan: Quote,
    other: Quote,
    change: Change,
    step: int = 0,
    phase: int | None = None,
) -> Alternative:
    zone = other.offer.layout.zone
    dearer, added = other.yearly_cost - plan.yearly_cost, other.goodput_gpus - plan.goodput_gpus
    return Alternative(
        change=change,
        step=step,
        phase=_name(scenario, phase),
        **other.offer.layout.strategy.fields,
        stock_trays=other.purchase.stock_trays if scenario.repair.stock else None,
        hours=other.purchase.hours,
        reserved_blocks=tuple(map(zone.in_largest, other.schedule)),
        reserves_by_zone=tuple(in_each_zone(r, zone.zones) for r in other.schedule if zone.unequal),
        crews=tuple(filter(None, other.purchase.crews)),
        added_yearly_cost=dearer,
        added_goodput_gpus=added,
        cost_per_goodput_gpu_hour=_hourly(other),
        yearly_worth=bills.yearly_worth(added, _hourly(plan), dearer),
    )


def _hourly(quote: Quote) -> float:
    return bills.per_gpu_hour(quote.price, 1)


def _name(scenario: Scenario, phase: int | None) -> str | None:
    names = scenario.failures.phase_names
    return names[phase] if names and phase is not None else None
