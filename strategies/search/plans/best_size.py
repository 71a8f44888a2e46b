"""The size with the most goodput within some limits, where each size has a plan of its own.

No plan gives more than unlimited crews, the longest hours and all the stock that the budget leaves.
So a size needs a plan only if it could beat the best so far with those.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from strategies.scenario import bills
from strategies.scenario.cells import Cells
from strategies.scenario.growth import resized
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.effort import Progress
from strategies.search.plans.purchase import STOCK, Purchase
from strategies.search.plans.settle import settled
from strategies.search.plans.sizes import InProportion, ample
from strategies.search.rack_counts import RackCounts
from strategies.search.winners import winners

MOST_PLANS = 6
_GUIDED = 60
"""Of many sizes that could win, so many with the highest ceilings are weighed, and as many more."""
_MOST_TRAYS = 10**9


class PlannedSize(NamedTuple):
    asked: Scenario
    """The scenario at that size. Its keys are still open, but for amounts unlike the plan's."""
    wanted: Purchase | None
    """What the plan would buy, if the budget cuts its stock or a goal takes more."""
    goodput_gpus: float
    untried_gpus: float = 0.0
    """The most that any size could give which got no plan, if that is more."""
    for_a_goal: tuple[str, ...] = ()
    """The keys that were open, if a goal has set them in place of the plan."""


def best_size(
    unlimited: RackCounts, scenario: Scenario, budget: float | None, progress: Progress | None
) -> PlannedSize:
    """`unlimited` has the sizes to choose from, with no limit on what the scenario leaves open.

    Where many could win, the next to be planned is the one that does best with the best plan so
    far, in proportion.
    """
    most, ceilings = int(unlimited.racks[-1]), unlimited
    if budget is not None and STOCK in scenario.repair.left_to_plan:
        ceilings = _Ceilings(scenario, most, budget, progress)
    first = ceilings.best()
    best = planned_size(scenario, first, budget)

    def could_win(racks: int) -> bool:
        return ceilings.goodput(racks) > best.goodput_gpus * (1 + 1e-9)

    hopeful = ceilings.racks[ceilings.bound > best.goodput_gpus]
    rivals = [int(racks) for racks in hopeful if racks != first and could_win(racks)]
    guided_by = None
    for done in range(1, MOST_PLANS):
        if not rivals:
            break
        if progress:
            progress("Planning the best sizes", done, MOST_PLANS)
        if len(rivals) <= MOST_PLANS - done:
            rivals.sort(key=ceilings.goodput)
        elif guided_by is not best:
            guided_by, guide = best, _Guide(scenario, settled(best.asked), most, budget)
            rivals.sort(key=ceilings.goodput)
            some = {*rivals[-_GUIDED:], *sorted(rivals)[:: math.ceil(len(rivals) / _GUIDED)]}
            rivals.sort(key=lambda racks: guide.goodput(racks) if racks in some else 0)
        best = max(best, planned_size(scenario, rivals.pop(), budget), key=_more_for_fewer_racks)
        rivals = list(filter(could_win, rivals))
    return best._replace(untried_gpus=max(map(ceilings.goodput, rivals), default=0.0))


def _more_for_fewer_racks(size: PlannedSize) -> tuple[float, int]:
    return float(f"{size.goodput_gpus:.9g}"), -size.asked.cluster.most_racks


def planned_size(scenario: Scenario, racks: int, budget: float | None = None) -> PlannedSize:
    """One size with its own plan, whose stock is cut to what the budget leaves."""
    asked, wanted = resized(scenario, racks), None
    plan = Purchase.of(settled(asked))
    if plan.stock_trays > (affordable := _trays_within(asked, budget)):
        asked, wanted = load_scenario(asked, {STOCK: affordable}), plan
    return PlannedSize(asked, wanted, float(winners(Cells(settled(asked))).goodput_gpus))


def _trays_within(sized: Scenario, budget: float | None) -> int:
    """The most trays that the budget leaves for the stock."""
    if budget is None or not (sized.cost and sized.cost.tray_price):
        return _MOST_TRAYS
    left = budget * (1 + 1e-12) - bills.hardware_price(sized)
    return min(max(math.floor(left / sized.cost.tray_price), 0), _MOST_TRAYS)


class _Ceilings(RackCounts):
    """Sizes with no limit on what is open, but for the stock that a budget leaves."""

    def __init__(
        self, asked: Scenario, most: int, budget: float, progress: Progress | None
    ) -> None:
        super().__init__(ample(asked), most, progress)
        self._stocked, self._budget = Purchase.of(asked).put_in(asked), budget

    def at(self, racks: int) -> Scenario:
        sized = resized(self._stocked, racks)
        return load_scenario(sized, {STOCK: _trays_within(sized, self._budget)})


class _Guide(InProportion):
    """Sizes with one plan in proportion, as far as a budget allows."""

    def __init__(self, asked: Scenario, planned: Scenario, most: int, budget: float | None) -> None:
        super().__init__(asked, planned, most)
        self._budget = budget

    def at(self, racks: int) -> Scenario:
        sized = super().at(racks)
        affordable = _trays_within(sized, self._budget)
        fits = Purchase.of(sized).stock_trays <= affordable
        return sized if fits else load_scenario(sized, {STOCK: affordable})
