"""One plan: the racks to reserve, the trays to stock and the technicians to hire."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from strategies.findings import Finding, Note, found
from strategies.result import NOT_IN_JSON, Diagnosed
from strategies.scenario import bills
from strategies.scenario.candidates import candidates
from strategies.scenario.hours import WEEK_H
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.scenario.strategy_id import id_of
from strategies.search.cliff import find_cliff
from strategies.search.design import Design, steady_states
from strategies.search.diagnostics import backfill_counted, diagnose
from strategies.search.layouts import exclusion
from strategies.search.plans.alternatives import (
    KEYS,
    Alternative,
    Change,
    Curve,
    alternatives,
    curves,
    in_place_of_given,
)
from strategies.search.plans.offers import Quote
from strategies.search.plans.purchase import Purchase
from strategies.search.plans.settle import marked_as_planned, search
from strategies.search.ranking import Excluded, best_design
from strategies.search.validity import close_call, doubts
from strategies.studies.cost import bill_findings

WORKING_WEEK_H = 40.0
_NOTICEABLE_SAVING = 1e-4


@dataclass(frozen=True, slots=True, kw_only=True)
class PhasePlan:
    """A plan in one phase of the cluster's life. The plan's `design` has the rest of its figures.

    Attributes
    ----------
    name
        The phase's name.
    reserved_blocks, crews, technicians, empty_shelf_probability
        As in a `Design` and a `Plan`, for this phase alone.
    """

    name: str
    reserved_blocks: int
    crews: int | None
    technicians: int | None
    empty_shelf_probability: float | None


@dataclass(frozen=True, kw_only=True)
class Plan(Diagnosed):
    """What to reserve, stock and staff for the cheapest goodput, as `plan` returns it.

    Attributes
    ----------
    scenario, model
        The `Scenario` with the plan's choice at each open key, and the model that was used.
    chosen
        The keys that were open. The others are as the scenario gave them.
    design
        The `Design`: the strategy, the group size and the reserve.
    stock_trays, empty_shelf_probability
        The trays that fill the site's shelf, and the share of time for which it is empty; None if
        parts never run out.
    crews, hours
        The crews on duty in each zone, and when they work; None for no limit, and for always.
    technicians, working_week_h
        The people that the whole site's crews take, at one for each crew on duty; and the hours
        that each works in a week. `technicians` is None if crews are unlimited.
    phases
        A `PhasePlan` for each `[[failures.phase]]`. If there are any, `crews`, `technicians` and
        `empty_shelf_probability` are those of the longest, and costs are means over the life.
    currency, purchase_price
        The label of every sum of money, and what the hardware and the stock cost to buy.
    yearly_cost, yearly_cost_parts
        The cost per year, and its parts: hardware, energy, crews and any stock.
    cost_per_goodput_gpu_hour
        The cost over the goodput, which is what the plan makes least.
    alternatives
        An `Alternative` for one step more and less of the reserve, the stock and the crews, for
        each other choice of hours, and for the next best strategy.
    excluded
        An `Excluded` for each strategy that has no design, as when no placement group fits it.
    findings, notes, warnings, assumptions
        Each `Finding` about the result, the same in words, and what the numbers rest on.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.plan(strategies.load_scenario("paper", {"cost.gpu_price": 40_000}))
    >>> result.design.label, round(result.cost_per_goodput_gpu_hour, 2)
    ('72 (8)', 1.1)
    """

    _view = "plan"
    scenario: Scenario
    model: str
    chosen: tuple[str, ...]
    design: Design
    stock_trays: int | None
    empty_shelf_probability: float | None
    crews: int | None
    hours: str | None
    technicians: int | None
    working_week_h: float
    phases: tuple[PhasePlan, ...]
    currency: str
    purchase_price: float | None
    yearly_cost: float
    yearly_cost_parts: Mapping[str, float]
    cost_per_goodput_gpu_hour: float
    alternatives: tuple[Alternative, ...]
    excluded: tuple[Excluded, ...]
    _curves: Callable[[], list[Curve]] = field(repr=False, compare=False, metadata=NOT_IN_JSON)


def plan(
    scenario: ScenarioSource, *, progress: Callable[[str, int, int], None] | None = None
) -> Plan:
    """Choose the strategy, the reserve, and any open stock, crews and hours, for cheapest goodput.

    Stock and crews are open where the scenario says "optimal", and hours where it lists several.
    Raises `InputError` if a price that the choice needs is missing.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables. It needs prices in
        `[cost]`.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import strategies
    >>> keys = {"repair.crews": "optimal", "cost.gpu_price": 40_000, "cost.crew_price": 600_000}
    >>> keys |= {"placement": None, "strategy": [{"block_gpus": 72}]}
    >>> result = strategies.plan(strategies.load_scenario("paper", keys, model="refined"))
    >>> result.crews, result.technicians, result.design.reserved_blocks
    (16, 269, 24)
    """
    asked, report = load_scenario(scenario), progress or (lambda what, done, total: None)
    quote, offers = search(asked, lambda done, total: report("Searching", done, total))
    purchase = quote.purchase
    scenario = purchase.put_in(asked)
    assert scenario.cost is not None
    report("Working out the design", 0, 1)
    design = best_design(scenario, [quote.offer.layout.strategy], solver="closed-form")
    findings = _design_findings(scenario, design)
    others = alternatives(asked, quote, offers, report)
    cheaper = in_place_of_given(asked, quote)

    parts, shares = bills.yearly_costs(scenario), quote.offer.shares
    crews = purchase.crews[shares.index(max(shares))]
    hourly = bills.per_gpu_hour(sum(parts.values()), design.value_gpus)
    return Plan(
        scenario=scenario,
        model=scenario.model,
        chosen=tuple(asked.repair.left_to_plan),
        design=design,
        stock_trays=purchase.stock_trays if scenario.repair.stock else None,
        empty_shelf_probability=_empty_shelf(design),
        crews=crews or None,
        hours=purchase.hours,
        technicians=people_for(scenario, crews, purchase.hours),
        working_week_h=WORKING_WEEK_H,
        phases=tuple(
            PhasePlan(
                name=phase.name,
                reserved_blocks=phase.reserved_blocks,
                crews=own or None,
                technicians=people_for(scenario, own, purchase.hours),
                empty_shelf_probability=_empty_shelf(steady),
            )
            for phase, own, (_, steady) in zip(
                design.phases, purchase.crews, steady_states(design), strict=False
            )
        ),
        currency=scenario.cost.currency,
        purchase_price=bills.purchase_price(scenario),
        yearly_cost=sum(parts.values()),
        yearly_cost_parts=parts,
        cost_per_goodput_gpu_hour=hourly,
        alternatives=others,
        excluded=tuple(
            Excluded(**each.id.fields, reason=exclusion(scenario, each.id))
            for each in candidates(scenario)
            if all(offer.layout.strategy != each.id for offer in offers)
        ),
        findings=(
            *_price_findings(scenario),
            *backfill_counted(scenario, "The goodput that is priced or added"),
            *_given_not_cheapest(asked, quote, cheaper),
            *marked_as_planned(asked, findings, also=_given_is_enough(quote, cheaper)),
            *_rival_doubts(asked, design, hourly, others),
        ),
        _curves=partial(curves, scenario, quote, cheaper),
    )


def _rival_doubts(
    asked: Scenario, design: Design, hourly: float, others: Sequence[Alternative]
) -> list[Finding]:
    """The warnings about the next best strategy, which is behind by what its goodput costs."""
    rivals = [
        (_design_of(asked, other), 1 - hourly / other.cost_per_goodput_gpu_hour)
        for other in others
        if other.change == "strategy"
    ]
    return [*doubts([rival for rival, _ in rivals]), *close_call(design, rivals)]


def _design_findings(scenario: Scenario, design: Design) -> list[Finding]:
    cliff = find_cliff([design])
    central = [found(Note.CENTRAL_VALUES, keys=list(scenario.ranges))] if scenario.ranges else []
    return [*([cliff.finding] if cliff else []), *diagnose(scenario, [design]), *central]


def _design_of(asked: Scenario, other: Alternative) -> Design:
    """A rival's design, with the stock, crews and hours of its own plan."""
    purchase = Purchase(
        stock_trays=other.stock_trays or 0,
        crews=other.crews or Purchase.of(asked).crews,
        hours=other.hours,
    )
    strategy = id_of(other)
    return best_design(purchase.put_in(asked), [strategy], solver="closed-form")


def _empty_shelf(design: Design) -> float | None:
    return design.repair.empty_shelf_probability if design.repair else None


def people_for(scenario: Scenario, crews: int, hours: str | None) -> int | None:
    """Each crew on duty takes a person, or as many as share its hours."""
    each = max(1.0, bills.share_of_week(hours) * WEEK_H / WORKING_WEEK_H)
    return math.ceil(round(crews * scenario.cluster.zones * each, 6)) or None


def _price_findings(scenario: Scenario) -> list[Finding]:
    notes = bill_findings(scenario)
    if guessed := [key for key in scenario.placeholders if key.partition(".")[0] == "cost"]:
        notes.append(found(Note.PLACEHOLDER_PRICES, keys=guessed))
    return notes


def _given_is_enough(quote: Quote, cheaper: Mapping[Change, Quote]) -> list[str]:
    """The keys that the scenario gives, and whose cheapest amounts are no larger."""
    own = quote.purchase
    return [
        KEYS[change]
        for change, other in cheaper.items()
        if other.purchase.stock_trays <= own.stock_trays
        and all(map(operator.le, other.purchase.crews, own.crews))
    ]


def _given_not_cheapest(
    asked: Scenario, quote: Quote, cheaper: Mapping[Change, Quote]
) -> list[Finding]:
    """Stock or crews that the scenario gives, where another amount would pay noticeably."""
    return [
        found(
            Note.GIVEN_NOT_CHEAPEST,
            key=KEYS[change],
            stock_trays=other.purchase.stock_trays,
            crews=list(other.purchase.crews),
            phases_have_own=change == "crews" and any(p.crews for p in asked.failures.phase),
            saving=saving,
        )
        for change, other in cheaper.items()
        if (saving := 1 - other.price / quote.price) > _NOTICEABLE_SAVING
    ]
