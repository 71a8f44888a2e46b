"""Blocks with spare trays that queue for crews, compiled.

A block raises a ticket at its first failed tray, and runs on its spare trays while it waits. A long
queue lasts a long time, and so uses up the spare trays of many blocks at once. The number of blocks
that are out is therefore found by a quasi-stationary decomposition:

    P(k blocks out) = Σₙ P(n tickets) × P(k blocks out, given n tickets)

1. The number of tickets is the finite-source queue of a zone's blocks for its crews.
2. At each length n, `ticket_wait` gives the hazard: the rate at which a waiting block goes out.
3. Blocks that are out are served first, so at a fixed n they form a finite-source queue of their
   own, among the n blocks with tickets.

Step 3 assumes that n changes slowly. That fails for a short queue with few crews, so there
`joint_queue` solves the chain of n and k together.

With a crew for every block the result is exact. Otherwise docs/validation.md has its error.
Queue lengths with a probability under 1e-16 are left out, or under 1e-11 in a large map.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled
from strategies.model.supply.birth_death import fill_weights
from strategies.model.supply.joint_queue import out_given_tickets
from strategies.model.supply.ticket_wait import Block, fill_outcomes

_CUTOFFS, _MANY_CELLS = (1e-16, 1e-11), 500
"""The least probability that is kept: for a few cells, and for many, which give only goodput."""
_TERM_SHARE = 1e-4
"""The smallest term that is kept in the sum over queue lengths, as a share of that."""
_FEW_CREWS, _SHORT_QUEUE = 6, 30
"""The joint chain is solved for at most this many crews, if the mean queue is shorter than this."""
_JOINT_MARGIN = 4
"""The joint chain allows this many more blocks out than the decomposition finds possible."""


@compiled(nogil=True)
def solve(
    blocks: int, crews: int, trays: int, spare_trays: int, cells: Floats
) -> tuple[Floats, Floats, Floats]:
    """In each cell: P(k blocks are out for a crew), outages per hour, and the mean busy crews.

    A row of `cells` holds the tray failure rate, a ticket's MTTR, the share of repairs that are
    automatic, the tickets per hour from a block that has none, and a factor on the hazard.
    """
    cutoff = _CUTOFFS[1] if len(cells) > _MANY_CELLS else _CUTOFFS[0]
    out = np.zeros((len(cells), blocks + 1))
    outages, busy = np.zeros(len(cells)), np.zeros(len(cells))
    shares, chance_out, running_h, hazard, weights = np.zeros((5, blocks + 1))
    for cell in range(len(cells)):
        tray_rate, mttr_h, automatic, ticket_rate, hazard_factor = cells[cell]
        if not ticket_rate > 0:
            out[cell, 0] = 1.0
            continue
        block, load = Block(trays, spare_trays, tray_rate, mttr_h, automatic), ticket_rate * mttr_h
        low, high, total = fill_weights(blocks, crews, load, cutoff, shares)
        # The joint chain and automatic repairs need even the lengths that are too short to matter.
        first = 1 if automatic > 0 or low < _SHORT_QUEUE else low
        fill_outcomes(block, crews, first, high, chance_out, running_h)
        for n in range(first, high + 1):
            hazard[n] = hazard_factor * chance_out[n] / running_h[n]
        if automatic > 0:
            low = 0
            total = _allow_for_automatic(blocks, crews, load, automatic, chance_out, shares, high)

        mean_length, longest = 0.0, 0
        for n in range(low, high + 1):
            shares[n] /= total
            mean_length += shares[n] * n
            busy[cell] += shares[n] * min(n, crews)
            if shares[n] > cutoff:
                odds, longest = hazard[n] * (1 - automatic) * mttr_h, n
                least, most, mass = fill_weights(
                    n, crews, odds, _TERM_SHARE * cutoff / shares[n], weights
                )
                blocks_out = _add_scaled(weights, least, most, shares[n] / mass, out[cell])
                outages[cell] += (shares[n] * n - blocks_out) * hazard[n]

        if crews <= _FEW_CREWS and mean_length < _SHORT_QUEUE:
            most_out = np.flatnonzero(out[cell, : longest + 1] > cutoff)[-1] + _JOINT_MARGIN
            given = out_given_tickets(
                block, blocks, crews, ticket_rate, hazard[: longest + 1], min(most_out, longest)
            )
            out[cell, : longest + 1] = 0.0
            for n in range(low, longest + 1):
                for k in range(given.shape[1]):
                    out[cell, k] += shares[n] * given[n, k]
    return out, outages, busy


@compiled(cache=False)
def _allow_for_automatic(
    blocks: int,
    crews: int,
    load: float,
    automatic: float,
    chance_out: Floats,
    weights: Floats,
    longest: int,
) -> float:
    """Replace the weights of the queue's lengths up to `longest`, and return their sum.

    A block that goes out and is then repaired automatically leaves the queue without a crew. How
    often that happens depends on the length, so the queue is shorter than a finite-source one, and
    has no known mode to start from. The weights are therefore built up as logarithms.
    """
    weights[0] = largest = total = 0.0
    for n in range(1, longest + 1):
        ratio = (blocks - n + 1) * load * (1 - chance_out[n] * automatic) / min(n, crews)
        weights[n] = weights[n - 1] + math.log(ratio)
        largest = max(largest, weights[n])
    for n in range(longest + 1):
        weights[n] = math.exp(weights[n] - largest)
        total += weights[n]
    return total


@compiled(cache=False, fastmath={"contract", "reassoc"})
def _add_scaled(weights: Floats, low: int, high: int, scale: float, out: Floats) -> float:
    """Add `scale` × `weights[k]` to `out[k]` for k from `low` to `high`; return Σ k × that."""
    moment = 0.0
    for k in range(np.uint64(low), np.uint64(high + 1)):
        out[k] += scale * weights[k]
        moment += k * weights[k]
    return scale * moment
