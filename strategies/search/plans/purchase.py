"""What a plan buys beside the racks, and the prices that choosing it needs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from strategies.errors import InputError
from strategies.scenario import bills
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario

STOCK, CREWS, HOURS = "repair.stock.trays", "repair.crews", "repair.hours"


@dataclass(frozen=True, slots=True, kw_only=True)
class Purchase:
    """Stock, crews and working hours, whether the scenario gives them or a plan chose them."""

    stock_trays: int
    """Zero if the scenario has no stock."""
    crews: tuple[int, ...]
    """Those on duty in a zone, in each phase of the cluster's life. Zero stands for no limit."""
    hours: str | None

    @classmethod
    def of(cls, scenario: Scenario) -> Purchase:
        """What the scenario gives. An open count is zero, and open hours are the longest."""
        repair = scenario.repair
        trays = repair.stock.trays if repair.stock else 0
        return cls(
            stock_trays=trays if isinstance(trays, int) else 0,
            crews=tuple(crews for _, crews in bills.crews_by_phase(scenario)),
            hours=max(hours_offered(scenario), key=bills.share_of_week),
        )

    @property
    def evidence(self) -> dict[str, Any]:
        """The purchase as a finding gives it."""
        return {"stock_trays": self.stock_trays, "crews": list(self.crews), "hours": self.hours}

    def keys_unlike(self, other: Purchase) -> list[str]:
        """The scenario's keys at which two purchases differ."""
        same = {
            STOCK: self.stock_trays == other.stock_trays,
            CREWS: self.crews == other.crews,
            HOURS: self.hours == other.hours,
        }
        return [key for key in same if not same[key]]

    def put_in(self, scenario: Scenario) -> Scenario:
        """The scenario with these values at the keys that it leaves open."""
        shares = [share for share, _ in bills.crews_by_phase(scenario)]
        usual = self.crews[shares.index(max(shares))]
        values = {STOCK: self.stock_trays, CREWS: usual or None, HOURS: self.hours}
        changes: dict[str, object] = {key: values[key] for key in scenario.repair.left_to_plan}
        if CREWS in changes:
            own = ((index, crews) for index, crews in enumerate(self.crews) if crews != usual)
            changes |= {f"failures.phase[{index}].crews": crews for index, crews in own}
        return load_scenario(scenario, changes)


def hours_offered(scenario: Scenario) -> tuple[str | None, ...]:
    hours = scenario.repair.hours
    return hours if isinstance(hours, tuple) else (hours,)


def check_prices(scenario: Scenario) -> None:
    """Refuse to choose without the prices to weigh. What is free has no best amount."""
    cost, repair, asked = scenario.cost, scenario.repair, scenario.repair.left_to_plan
    missing = []
    if not bills.hardware_price(scenario):
        missing.append("cost.gpu_price or cost.rack_price (what the cluster itself costs)")
    if STOCK in asked and not (cost and cost.tray_price):
        missing.append("cost.tray_price (one tray for the stock)")
    if {CREWS, HOURS} & set(asked) and not (cost and cost.crew_price):
        missing.append("cost.crew_price (a year of one crew on duty round the clock)")
    if missing:
        subject = f"{', '.join(asked)}: the choice" if asked else "cost: a plan"
        otherwise = f", or give {'each key' if asked[1:] else 'the key'} one value" * bool(asked)
        raise InputError(
            f"{subject} is made for the lowest cost of goodput, and needs a price above zero for "
            f"{' and for '.join(missing)}; add {'them' if missing[1:] else 'it'} under "
            f"[cost]{otherwise}"
        )
    if HOURS in asked and repair.crews is None:
        raise InputError(
            "repair.hours: longer hours cost nothing while crews are unlimited, so there is no "
            'choice to make; set repair.crews to a number or to "optimal", or list one choice'
        )


def no_price(scenario: Scenario) -> InputError:
    """The error for a cluster that gives no goodput at all."""
    if capacity := scenario.recovery.capacity_gpus:
        return InputError(
            f"recovery.capacity_gpus = {capacity:,} is never met on {scenario.cluster.gpus:,} "
            "GPUs, so their goodput has no price; lower it, or find the racks with "
            "`sparing size --job-gpus`"
        )
    return InputError(
        "the job can never run, so its goodput has no price; check the units of the MTBFs and the "
        "times"
    )
