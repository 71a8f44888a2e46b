"""Put the plan's choice at the keys that a scenario leaves open, for every other study."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

from strategies.findings import Finding, Note, found
from strategies.result import Diagnosed
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.plans.cheapest import cheapest
from strategies.search.plans.offers import Offer, Quote, offers
from strategies.search.plans.purchase import Purchase, check_prices, no_price

Study = TypeVar("Study", bound=Callable[..., Diagnosed])

_ADVICE = {Note.TOO_FEW_CREWS: "repair.crews", Note.TOO_LITTLE_STOCK: "repair.stock.trays"}
"""Notes that would tell the reader to raise a key."""


def follows_plan(study: Study) -> Study:
    """Let a function of a scenario take one with open keys. Its result notes what was chosen."""

    @wraps(study)
    def run(scenario: ScenarioSource, *arguments: Any, **options: Any) -> Diagnosed:
        asked = load_scenario(scenario)
        fixed = settled(asked)
        result = study(fixed, *arguments, **options)
        if fixed is asked:
            return result
        return replace(
            result, findings=tuple(with_choices(asked, fixed, result.findings)), notes=()
        )

    return cast(Study, run)


def settled(scenario: Scenario) -> Scenario:
    """The scenario with the plan's choice at each open key; itself, if it has none."""
    if not scenario.repair.left_to_plan:
        return scenario
    return _purchase(_ByValue(scenario)).put_in(scenario)


def with_choices(asked: Scenario, fixed: Scenario, findings: Iterable[Finding]) -> list[Finding]:
    """Some findings, after a note of what `fixed` has at any keys that `asked` leaves open."""
    if not (keys := asked.repair.left_to_plan):
        return list(findings)
    bought, racks = Purchase.of(fixed).evidence, fixed.cluster.racks_per_zone
    note = found(Note.PLANNED, keys=keys, **bought, racks_per_zone=racks)
    return [note, *marked_as_planned(asked, findings)]


def marked_as_planned(
    asked: Scenario, findings: Iterable[Finding], also: Iterable[str] = ()
) -> list[Finding]:
    """The findings, with a mark on any that is about a wait which the plan chose to accept.

    It would `also` accept the waits for some keys that the scenario gives.
    """
    keys = {*asked.repair.left_to_plan, *also}
    chosen = [cause for cause, key in _ADVICE.items() if key in keys]
    return [
        replace(each, evidence={**each.evidence, "planned": True}) if each.cause in chosen else each
        for each in findings
    ]


def search(
    scenario: Scenario, tell: Callable[[int, int], None] | None = None
) -> tuple[Quote, list[Offer]]:
    """The cheapest quote, and all the offers with what has been solved of each."""
    check_prices(scenario)
    every = offers(scenario)
    quote = cheapest(scenario, every, tell)
    if quote.price == float("inf"):
        raise no_price(scenario)
    return quote, every


class _ByValue(str):
    """A scenario as the key of a cache. Its tables hold dictionaries, so it has no hash."""

    scenario: Scenario

    def __new__(cls, scenario: Scenario) -> _ByValue:
        key = super().__new__(cls, scenario.model_dump_json(exclude={"upgrade"}))
        key.scenario = scenario
        return key


@lru_cache(maxsize=256)
def _purchase(key: _ByValue) -> Purchase:
    return search(key.scenario)[0].purchase
