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
    key: str,
    given: int,
    goodput: Callable[[Scenario], float],
    most_goodput: float,
) -> int:
    """The count for a key that is cheapest, or the `given` one if no larger is found to pay.

    No count gives more than `most_goodput`, so the search ends where even that would cost too
    much. It then narrows in around the cheapest step, and may miss a dip elsewhere.
    """

    def bought(count: int) -> Scenario:
        return load_scenario(scenario, {key: count})

    @cache
    def price(count: int) -> float:
        gpus = goodput(larger := bought(count))
        return bills.yearly_total(larger) / gpus if gpus > 0 else math.inf

    def rounded(count: float) -> int:
        """A round number shows that it rests on a sample."""
        digits = math.floor(math.log10(max(2 * _PRECISION * count, 1)))
        return max(int(round(count, -digits)), given)

    steps = [given]
    for doublings in range(_MOST_STEPS):
        steps.append(rounded(steps[-1] + math.ceil(_FIRST_STEP * max(given, 1)) * 2**doublings))
        best = min(steps[:-1], key=price)
        if bills.yearly_total(bought(steps[-1])) / most_goodput > (1 - WORTHWHILE) * price(best):
            break
    low, high = steps[max(steps.index(best) - 1, 0)], steps[steps.index(best) + 1]
    narrowed = minimize_scalar(
        lambda count: min(price(rounded(count)), 2 * price(best)),
        bounds=(low, high),
        method="bounded",
        options={"xatol": max(_PRECISION * best, 0.5)},
    )
    best = min(best, rounded(narrowed.x), key=price)
    return best if price(best) < (1 - WORTHWHILE) * price(given) else given
