"""The joint chain of a zone's tickets and its blocks that are out, solved directly and compiled.

In state (n, k), n blocks have a ticket and k of those are out. The chain is a quasi-birth-death
process, since n moves by at most one at a time. It is solved by linear level reduction (Gaver,
Jacobs and Latouche, 1984), with each state eliminated as in `ctmc.gth`. Nothing is iterated and
nothing is subtracted, so small probabilities keep their digits.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled
from strategies.model.supply.ticket_wait import Block


@compiled(cache=False, fastmath={"contract", "reassoc"})
def out_given_tickets(
    block: Block, blocks: int, crews: int, ticket_rate: float, hazard: Floats, most_out: int
) -> Floats:
    """P(k blocks are out, given n tickets), with a row for each n and a column for each k.

    A block with no ticket raises one at `ticket_rate`. Among n tickets, a block that still runs
    goes out at the rate `hazard[n]`. The chain is cut off at the last n that has a hazard, and at
    `most_out` blocks out.
    """
    longest, width = len(hazard) - 1, most_out + 1
    repair_rate, automatic = 1 / block.mttr_h, block.automatic_share
    # Rates among two adjacent levels: (n − 1, k) has the index k, and (n, k) has width + k.
    rates = np.zeros((2 * width, 2 * width))
    inflow = np.empty((longest + 1, width, width))
    for n in range(longest, 0, -1):
        _move_down_a_level(rates)
        for k in range(min(n, most_out) + 1):
            state, going_out = width + k, (n - k) * hazard[n]
            if k > 0:  # Blocks that are out have the first call on the crews.
                rates[state, k - 1] = min(k, crews) * repair_rate
            if k < n:
                rates[k, state] = (blocks - n + 1) * ticket_rate
                spare_crews = min(n, crews) - min(k, crews)
                rates[state, k] = spare_crews * repair_rate + going_out * automatic
            if k < most_out:
                rates[state, state + 1] += going_out * (1 - automatic)
        for k in range(min(n, most_out), -1, -1):
            _eliminate(rates, width + k, inflow[n, k])

    # Back-substitution: in the order of (n, k), a state is fed by the `width` states before it.
    shares = np.zeros((longest + 1) * width)
    shares[0] = 1.0
    for n in range(1, longest + 1):
        total = 0.0
        for k in range(min(n, most_out) + 1):
            share = 0.0
            for source in range(width):
                share += shares[(n - 1) * width + k + source] * inflow[n, k, source]
            shares[n * width + k] = share
            total += share
        for k in range(width):
            shares[n * width + k] /= total
    return shares.reshape(longest + 1, width)


@compiled(cache=False, inline="always")
def _move_down_a_level(rates: Floats) -> None:
    """Make the lower level the upper one, with the paths that it has gained, and clear the rest."""
    width = len(rates) // 2
    for i in range(width):
        for j in range(width):
            rates[width + i, width + j] = rates[i, j]
            rates[i, j] = rates[i, width + j] = rates[width + i, j] = 0.0


@compiled(cache=False, inline="always")
def _eliminate(rates: Floats, state: int, inflow: Floats) -> None:
    """Remove the last remaining state, and send what flowed into it on to where it led.

    Only the `len(inflow)` states before it lead to it. `inflow` is set to their rates into it,
    divided by its rate out.
    """
    first = state - len(inflow)
    start, stop = np.uint64(max(first - 1, 0)), np.uint64(state)
    rate_out = 0.0
    for target in range(start, stop):
        rate_out += rates[stop, target]
    mean_stay = 1 / rate_out
    for source in range(np.uint64(first), stop):
        share = inflow[source - np.uint64(first)] = rates[source, stop] * mean_stay
        for target in range(start, stop):
            rates[source, target] += share * rates[stop, target]
