"""The stock and crews that keep one given design under a blocking target.

A plan may shrink its job, so it can buy too little for a job whose size is fixed.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace

from strategies.scenario.schema import Scenario
from strategies.search.bisection import first_true
from strategies.search.design import Design, reserve_of
from strategies.search.plans.offers import offers
from strategies.search.plans.purchase import Purchase


def enough_for(asked: Scenario, design: Design, target: float) -> Purchase:
    """For a design that meets the target with ample supplies, at the size that `asked` has.

    Open hours are the longest. Open crews use up no more than half of the margin to the target.
    They are the fewest that do so in all phases alike, and then each phase gives up what it can,
    from the longest on. An open stock is the least that then meets the target.
    """
    purchase, left_open, reserved = (
        Purchase.of(asked),
        asked.repair.left_to_plan,
        reserve_of(design),
    )
    wanted = design.strategy, design.group_gpus, purchase.hours
    offer = next(
        each
        for each in offers(asked)
        if (each.layout.strategy, each.layout.group_gpus, each.hours) == wanted
    )

    def blocked(trays: int, crews: tuple[int, ...]) -> float:
        total = 0.0
        for phase, share in enumerate(offer.shares):
            layout = offer.supplied(phase, crews[phase], [trays])
            total += share * layout.workload.operate(layout.supply, reserved).blocked.item()
        return total

    open_stock, crews = "repair.stock.trays" in left_open, purchase.crews
    trays = offer.most_stock if open_stock else purchase.stock_trays
    if "repair.crews" in left_open:
        phases, halfway = len(crews), (design.blocking_probability + target) / 2
        choices = range(1, offer.most_crews)
        most = 1 + first_true(choices, lambda n: blocked(trays, (n,) * phases) <= halfway)
        crews = (most,) * phases
        for phase in sorted(range(phases), key=lambda phase: -offer.shares[phase]):
            fewer = [(*crews[:phase], n, *crews[phase + 1 :]) for n in range(1, most + 1)]
            crews = fewer[bisect_left(fewer[:-1], True, key=lambda c: blocked(trays, c) <= halfway)]
    if open_stock:
        trays = bisect_left(range(trays), True, key=lambda n: blocked(n, crews) <= target)
    return replace(purchase, stock_trays=trays, crews=crews)
