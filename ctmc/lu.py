"""Steady state by sparse LU, with an estimate of its own relative error.

The most probable state is pinned at 1 and the rest are solved without row exchanges. The system is
then an M-matrix, whose only subtractions are on the diagonal, so the tails stay accurate.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import splu

_EPSILON = float(np.finfo(np.float64).eps) / 2
_NEAR_UNDERFLOW = 1e-290
_MOST_JUMPS = 1e10
_ATTEMPTS = 3


def solve(rates: csr_array[np.float64]) -> tuple[NDArray[np.float64], float]:
    """The steady state, and the worst relative error to expect of an entry (infinite if unsafe)."""
    pin = _likely_mode(rates)
    for _ in range(_ATTEMPTS):
        weights, error = _solve_pinned(rates, pin)
        heaviest = int(np.nan_to_num(np.abs(weights)).argmax())
        if not abs(weights[heaviest]) > 10:
            break
        pin = heaviest
    return (weights / weights.sum() if error < math.inf else weights), error


def _likely_mode(rates: csr_array[np.float64]) -> int:
    """Guess the most probable state, from detailed balance along the edges of a spanning tree.

    The guess is exact for a reversible chain. `height` is a state's log probability, less that of
    the state `above` it in the tree.
    """
    size = rates.shape[0]
    both_ways = rates.sign().multiply(rates.T.sign())
    order, parent = breadth_first_order(both_ways, 0)
    child = order[1:]
    if not len(child):
        return int(rates.sum(axis=1).argmin())
    height, above = np.zeros(size), np.zeros(size, dtype=np.intp)
    above[child] = parent[child]
    height[child] = np.log(rates[parent[child], child]) - np.log(rates[child, parent[child]])
    while above.any():  # Each pass doubles the length of the path summed towards the root.
        height, above = height + height[above], above[above]
    return int(height.argmax())


def _solve_pinned(rates: csr_array[np.float64], pin: int) -> tuple[NDArray[np.float64], float]:
    size = rates.shape[0]
    free = np.delete(np.arange(size), pin)
    leaving: NDArray[np.float64] = rates.sum(axis=1)[free]
    system = (diags_array(leaving) - rates[free][:, free]).T.tocsc()
    try:
        factors = splu(
            system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
    except RuntimeError:  # A pivot cancelled to zero.
        return np.zeros(size), math.inf
    solved = factors.solve(rates[[pin]].toarray()[0, free])
    weights = np.insert(solved, pin, 1.0)
    # The mean number of jumps from each state to the pinned one. It is huge if the chain has a
    # second group of states that it rarely leaves, even if that group's weights underflowed to 0.
    jumps = factors.solve(leaving, trans="T")  # type: ignore[call-overload]
    if not ((solved >= 0) & (solved < 1e200) & (jumps > 0) & (jumps < _MOST_JUMPS)).all():
        return weights, math.inf
    # The first-order effect on each entry of one rounding error in every pivot.
    held = solved > _NEAR_UNDERFLOW
    growth = factors.solve(leaving * solved)[held] / solved[held]
    return weights, _EPSILON * float(np.abs(growth).max(initial=1.0))
