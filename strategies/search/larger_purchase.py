"""The larger stock, or the extra crews, that make goodput cheapest by some measure of goodput."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from scipy.optimize import minimize_scalar

from strategies.scenario import bills
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario

WORTHWHILE = 1e-3
"""A smaller saving, as a share of the cost of goodput, is not looked for."""
_FIRST_STEP = 0.25
"""The first step adds this share of what is given, and each later step is twice as long."""
_MOST_STEPS = 20
_PRECISION = 0.01


def cheapest_increase(
    scenario: Scenario,
    given: dict[str, int],
    goodput: Callable[[Scenario], float],
    most_goodput: float,
) -> dict[str, int]:
    """The `given` counts with one number added to each, which is zero if none is found to pay.

    No number gives more than `most_goodput`, so the search ends where even that would cost too
    much. It then narrows in around the cheapest step, and may miss a dip elsewhere.
    """
    least = min(given.values())

    def counts(more: int) -> dict[str, int]:
        return {key: number + more for key, number in given.items()}

    def bought(more: int) -> Scenario:
        return load_scenario(scenario, counts(more))

    @cache
    def price(more: int) -> float:
        gpus = goodput(larger := bought(more))
        return bills.yearly_total(larger) / gpus if gpus > 0 else math.inf

    def rounded(more: float) -> int:
        """So that the count is a round number, which shows that it rests on a sample."""
        digits = math.floor(math.log10(max(2 * _PRECISION * (least + more), 1)))
        return max(int(round(least + more, -digits)) - least, 0)

    steps = [0]
    for doublings in range(_MOST_STEPS):
        steps.append(rounded(steps[-1] + math.ceil(_FIRST_STEP * max(least, 1)) * 2**doublings))
        best = min(steps[:-1], key=price)
        if bills.yearly_total(bought(steps[-1])) / most_goodput > (1 - WORTHWHILE) * price(best):
            break
    low, high = steps[max(steps.index(best) - 1, 0)], steps[steps.index(best) + 1]
    narrowed = minimize_scalar(
        lambda more: min(price(rounded(more)), 2 * price(best)),
        bounds=(low, high),
        method="bounded",
        options={"xatol": max(_PRECISION * (least + best), 0.5)},
    )
    best = min(best, rounded(narrowed.x), key=price)
    return counts(best) if price(best) < (1 - WORTHWHILE) * price(0) else given
