"""A layout under one choice of working hours, and its cost and goodput with any stock and crews."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from strategies.scenario import bills
from strategies.scenario.cells import Cells
from strategies.scenario.inputs import Inputs
from strategies.scenario.reserves import Reserve, listed
from strategies.scenario.schema import Scenario
from strategies.search.best import best
from strategies.search.layouts import Layout, all_layouts
from strategies.search.plans.purchase import Purchase, hours_offered
from strategies.search.ranking import rank

_LEVELS_AT_ONCE = 16
"""Stock levels solved together. With more, a storm would be interpolated as it is for a map."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Quote:
    """What one purchase costs and gives under an offer, with the best reserve in each phase."""

    offer: Offer
    purchase: Purchase
    yearly_cost: float
    goodput_gpus: float
    schedule: tuple[Reserve, ...]

    @property
    def price(self) -> float:
        """The yearly cost of a GPU of goodput."""
        return self.yearly_cost / self.goodput_gpus if self.goodput_gpus else math.inf


class Offer:
    """The choices that are for life, apart from the stock: a strategy, a group size and hours.

    Given these and the stock, each phase's goodput depends on its own crews alone. It is found on
    demand by the one search, and remembered.
    """

    def __init__(self, scenario: Scenario, layout: Layout, hours: str | None, order: int) -> None:
        self.layout, self.hours, self.order = layout, hours, order
        self.shares = [share.item() for share, _ in layout.phases]
        self.phases = [phase for _, phase in layout.phases]
        self.fixed_cost = bills.yearly_fixed(scenario)
        self.tray_cost = bills.yearly_per_tray(scenario)
        self.crew_cost = bills.yearly_per_crew(scenario, hours)
        self.lowest_quoted = math.inf
        self._solved: dict[tuple[int, int, int], tuple[float, Reserve]] = {}
        self._levels: list[dict[int, list[int]]] = [defaultdict(list) for _ in self.phases]
        """For each phase and its crews, the stocks that have been solved, in order."""

    @property
    def most_crews(self) -> int:
        """As many crews as a zone can have tickets, so that none ever waits."""
        zone = self.layout.zone
        each = zone.spare_trays if zone.inputs.discipline == "independent" else 1
        return zone.blocks * max(1, each)

    @property
    def most_stock(self) -> int:
        """A stock that never runs out.

        Parts on order are at most Poisson, with the mean that they would have if every tray always
        failed at its highest rate. This is ten standard deviations above that mean.
        """
        inputs = self.layout.zone.inputs
        assert inputs.stock is not None
        rate = max(_highest_tray_rate(phase.zone.inputs) for phase in self.phases)
        trays = inputs.cluster.racks * inputs.cluster.trays_per_rack
        mean = trays * rate * (inputs.stock.share * inputs.stock.lead_h).item()
        return min(math.ceil(mean + 10 * math.sqrt(mean) + 20), 10**9)

    def parts_wanted(self, phase: int) -> float:
        """The parts that would be on order, on average, if no tray were ever down."""
        inputs = self.phases[phase].zone.inputs
        assert inputs.stock is not None
        trays = inputs.cluster.racks * inputs.cluster.trays_per_rack
        ticketed = inputs.tray_rate * (1 - inputs.automatic_share)
        return float(trays * (ticketed * inputs.stock.share * inputs.stock.lead_h).item())

    def crews_wanted(self, phase: int) -> float:
        """The crews that would be busy in a zone if each failed tray took a visit of its own."""
        inputs = self.phases[phase].zone.inputs
        trays = inputs.cluster.most_racks * inputs.cluster.trays_per_rack
        return trays * (inputs.tray_rate * inputs.work_h).item() / bills.share_of_week(self.hours)

    def solve(self, points: Iterable[tuple[int, int, int]]) -> None:
        """Find the best reserve at some points, each a phase, its crews and the stock."""
        wanted = defaultdict(list)
        for phase, crews, trays in sorted(set(points) - self._solved.keys()):
            wanted[phase, crews].append(trays)
        for (phase, crews), levels in wanted.items():
            for first in range(0, len(levels), _LEVELS_AT_ONCE):
                some = levels[first : first + _LEVELS_AT_ONCE]
                choice = best([self.supplied(phase, crews, some)])
                scores = np.ravel(choice.log_score)
                reserves = listed(choice.schedule[0].reshape(len(scores), -1))
                for trays, log_goodput, reserved in zip(some, scores, reserves, strict=True):
                    self.remember(phase, crews, trays, math.exp(log_goodput), reserved)

    def remember(
        self, phase: int, crews: int, trays: int, goodput: float, reserve: Reserve
    ) -> None:
        self._solved[phase, crews, trays] = goodput, reserve
        insort(self._levels[phase][crews], trays)

    def supplied(self, phase: int, crews: int, levels: Sequence[int]) -> Layout:
        """The layout in one phase with some crews, and a cell for each level of stock."""
        inputs = self.phases[phase].zone.inputs
        if inputs.stock is not None:
            trays = np.array(levels, dtype=np.float64)[:, None]
            inputs = replace(inputs, stock=replace(inputs.stock, trays=trays))
        limit = crews if 0 < crews < self.most_crews else None
        return self.phases[phase].with_inputs(inputs.with_crews(limit))

    def has_solved(self, phase: int, crews: int, trays: int) -> bool:
        return (phase, crews, trays) in self._solved

    def most_goodput(self, phase: int, crews: int, trays: int) -> float:
        """A phase's goodput at a point, or else the least at nearby solved points with more.

        It is infinite if there is no such point.
        """
        if self.has_solved(phase, crews, trays):
            return self._solved[phase, crews, trays][0]
        above = (
            self._solved[phase, more, levels[bisect_left(levels, trays)]][0]
            for more, levels in self._levels[phase].items()
            if more >= crews and levels[-1] >= trays
        )
        return min(above, default=math.inf)

    def least_price(self, trays: int, crews: Sequence[int]) -> float:
        """A bound on a purchase's price, from what has been solved so far."""
        goodput = np.dot(self.shares, [self.most_goodput(*p, trays) for p in enumerate(crews)])
        return self._yearly_cost(trays, crews) / float(goodput) if goodput else math.inf

    def _yearly_cost(self, trays: int, crews: Sequence[int]) -> float:
        staff = self.crew_cost * float(np.dot(self.shares, crews))
        return self.fixed_cost + self.tray_cost * trays + staff

    def quotes(self, amounts: Sequence[tuple[int, Sequence[int]]]) -> list[Quote]:
        """A quote for each pair of a stock and the crews in every phase."""
        self.solve((*point, trays) for trays, crews in amounts for point in enumerate(crews))
        found = [self._quote(trays, tuple(crews)) for trays, crews in amounts]
        self.lowest_quoted = min([self.lowest_quoted, *(quote.price for quote in found)])
        return found

    def _quote(self, trays: int, crews: tuple[int, ...]) -> Quote:
        goodputs, schedule = zip(*(self._solved[*p, trays] for p in enumerate(crews)), strict=True)
        return Quote(
            offer=self,
            purchase=Purchase(stock_trays=trays, crews=crews, hours=self.hours),
            yearly_cost=self._yearly_cost(trays, crews),
            goodput_gpus=float(np.dot(self.shares, goodputs)),
            schedule=schedule,
        )


def offers(scenario: Scenario) -> list[Offer]:
    """Every layout under every choice of hours, in the order in which they win ties."""
    found: list[Offer] = []
    for hours in hours_offered(scenario):
        fixed = replace(Purchase.of(scenario), hours=hours).put_in(scenario)
        for layout in all_layouts(Cells(fixed)):
            found.append(Offer(scenario, layout, hours, len(found)))
        if not found:
            rank(fixed)  # Raises with the reason why no strategy fits.
    return found


def _highest_tray_rate(inputs: Inputs) -> float:
    storm, mean = inputs.storm, inputs.tray_rate
    return (storm.tray_rates(mean)[1] if storm else mean).item()
