"""The chains, each defined once. Rates may be numbers or sympy symbols."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from ctmc import Chain
from strategies.arrays import Floats
from strategies.scenario.schema import Discipline

OUT = "out"
REGIMES = ("calm", "storm")


def spare_tray_chain(
    trays: Any, spare_trays: int, fail_rate: Any, repair_rate: Any, discipline: Discipline
) -> Chain:
    """Failed trays in a block, from 0 until one more than its spares takes it `OUT`."""
    states = [*range(spare_trays + 1), OUT]
    failures = [(n, states[n + 1], (trays - n) * fail_rate) for n in range(spare_trays + 1)]
    repairs = [
        (n, 0 if discipline == "batch" else n - 1, visits * repair_rate)
        for n in range(1, spare_trays + 1)
        for visits in [n if discipline == "independent" else 1]
    ]
    return Chain([*failures, *repairs], states=states)


def step_rates(
    down: Any, units: Any, fail_rate: Any, repair_rate: Any, crews: int | None = None
) -> tuple[Any, Any]:
    """The rate from `down` units down to one more, and the rate back."""
    in_repair = down + 1 if crews is None else np.minimum(down + 1, crews)
    return (units - down) * fail_rate, in_repair * repair_rate


def log_weights(units: int, odds: float, crews: int | None = None) -> Floats:
    """ln P(n down) less that of the likeliest n, where `odds` is failure rate × repair time."""
    up, back = step_rates(np.arange(units), units, odds, 1.0, crews)
    with np.errstate(divide="ignore"):
        weights = np.r_[0.0, np.cumsum(np.log(up / back))]
    return np.asarray(weights - weights.max())


def spare_block_chain(
    units: int,
    fail_rate: Any,
    repair_rate: Any,
    crews: int | None = None,
    span: range | None = None,
) -> Chain:
    """Units down among `units`, with state 0 at the start of `span` if one is given."""
    span = span or range(units + 1)
    down = np.arange(span.start, span.stop - 1)
    return Chain.birth_death(*step_rates(down, units, fail_rate, repair_rate, crews))


def storm_chain(
    blocks: int, fail_rates: Sequence[Any], repair_rate: Any, leaving: Sequence[Any], zones: int = 1
) -> Chain:
    """The regime, which all zones share, and then the blocks down in each zone.

    `fail_rates` holds a block's outage rate in each of `REGIMES`, and `leaving` the rate at which
    each ends. There are 2·(blocks + 1)^zones states, so this serves only for small clusters.
    """
    states: list[tuple[Any, ...]] = list(product(REGIMES, *[range(blocks + 1)] * zones))
    steps = []
    for state in states:
        regime = REGIMES.index(state[0])
        steps.append((state, (REGIMES[1 - regime], *state[1:]), leaving[regime]))
        for zone, down in enumerate(state[1:], start=1):
            if down != blocks:
                worse = (*state[:zone], down + 1, *state[zone + 1 :])
                up, back = step_rates(down, blocks, fail_rates[regime], repair_rate)
                steps += [(state, worse, up), (worse, state, back)]
    return Chain(steps, states=states)
