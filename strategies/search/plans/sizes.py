"""Open keys where the size changes: the plan is made for the size that is reported.

A plan at every size would take too long. So a quick estimate picks a size, and plans are made only
around it. These functions also serve scenarios with nothing open, for which the estimate is exact.
"""

from __future__ import annotations

import math
from dataclasses import replace

from strategies.scenario import bills
from strategies.scenario.growth import resized
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.bisection import first_true
from strategies.search.plans.purchase import Purchase, check_prices
from strategies.search.plans.settle import settled
from strategies.search.rack_counts import RackCounts


def planned_at(scenario: Scenario, racks: int) -> Scenario:
    """The scenario at another size, with the plan for that size at its open keys."""
    return settled(resized(scenario, racks))


def ample(scenario: Scenario) -> Scenario:
    """The scenario with no limit on open stock or crews, and with the longest hours on offer."""
    if not (asked := scenario.repair.left_to_plan):
        return scenario
    check_prices(scenario)
    unlimited = {"repair.stock": None} if "repair.stock.trays" in asked else {}
    return load_scenario(Purchase.of(scenario).put_in(scenario), unlimited)


class InProportion(RackCounts):
    """Sizes whose open stock and crews are those of one plan, scaled with the racks."""

    def __init__(self, asked: Scenario, planned: Scenario, most: int) -> None:
        super().__init__(planned, most)
        self._asked = asked

    def at(self, racks: int) -> Scenario:
        own, purchase = self.scenario.cluster.most_racks, Purchase.of(self.scenario)
        scaled = replace(
            purchase,
            stock_trays=math.ceil(purchase.stock_trays * racks / own),
            crews=tuple(max(round(crews * racks / own), min(crews, 1)) for crews in purchase.crews),
        )
        return scaled.put_in(resized(self._asked, racks))


def largest_with_its_stock(scenario: Scenario, sizes: range, budget: float) -> int | None:
    """The largest of some sizes whose whole plan is within a budget."""

    def fits(racks: int) -> bool:
        return bills.amount(planned_at(scenario, racks), "cost") <= budget * (1 + 1e-12)

    within = sizes[::-1][first_true(sizes[::-1], fits) :]
    return within[0] if within else None
