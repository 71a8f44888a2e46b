"""State probabilities over time, by uniformization.

The chain is rewritten as a discrete one that jumps at the ticks of a Poisson clock, some jumps
leading back to the same state (Jensen, Skandinavisk Aktuarietidskrift 36, 1953). Nothing is
subtracted, but each tick costs a product with the matrix, so the work grows with time multiplied
by the fastest rate.
"""

from __future__ import annotations

import math
from typing import cast

import numpy as np
from scipy.sparse import diags_array

from ctmc.chain import Floats, Rates

_OVERHEAD = 5000
"""The fixed cost of one product with a sparse matrix, counted in multiplications."""


def jump_chain(rates: Rates) -> tuple[Rates, float]:
    """The transition matrix of one tick, and the clock's rate."""
    leaving: Floats = rates.sum(axis=1)
    clock = 1.02 * float(leaving.max())
    return cast(Rates, rates / clock + diags_array(1 - leaving / clock)), clock


def tick_weights(mean_ticks: float, count: int) -> tuple[Floats, Floats]:
    """The chance of 0 to `count` - 1 ticks at the end of a span, and at a random moment in it."""
    mode, ticks = int(mean_ticks), np.arange(1, count + 1)
    # Ratios to the likeliest count neither overflow nor lose digits, as factorials would.
    below = np.cumprod(ticks[:mode][::-1] / mean_ticks)[::-1]
    at_end = np.concatenate([below, [1.0], np.cumprod(mean_ticks / ticks[mode:-1])])
    at_end /= at_end.sum()
    return at_end, np.cumsum((at_end / ticks)[::-1])[::-1]


def operations(rates: Rates, times: Floats) -> float:
    """About how many multiplications `solve` would take."""
    ticks = float(rates.sum(axis=1).max()) * float(times[-1])
    return (ticks + 10 * math.sqrt(ticks * len(times))) * (rates.nnz + _OVERHEAD)


def solve(rates: Rates, start: Floats, times: Floats) -> tuple[Floats, Floats]:
    """The probabilities at each of the ascending positive times, and their means since time 0."""
    jump, clock = jump_chain(rates)
    forward = jump.T.tocsr()
    at, integral = np.zeros((2, len(times), len(start)))
    for row, span in enumerate(np.diff(times, prepend=0.0)):
        shares = at[row - 1] if row else start
        # The chance of more ticks than this is under 1e-20.
        count = int(clock * span + 10 * math.sqrt(clock * span)) + 25
        for at_end, within in zip(*tick_weights(clock * span, count), strict=True):
            at[row] += at_end * shares
            integral[row] += span * within * shares
            shares = forward @ shares
    return at, integral.cumsum(axis=0) / times[:, None]
