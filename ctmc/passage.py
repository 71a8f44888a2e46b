"""Mean first-passage times."""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, connected_components

from ctmc.chain import Chain
from ctmc.stationary import steady_state

_ALWAYS_GTH_STATES = 500


def mean_first_passage(chain: Chain, start: Hashable, target: Hashable, *others: Hashable) -> float:
    """Mean time from `start` until the chain first enters any of the targets.

    A linear solve would lose every digit when the target is rare, so the time is read from the
    steady state of a chain that starts again on each arrival.

    Parameters
    ----------
    chain
        A chain with numeric rates.
    start
        The state at time 0.
    target, *others
        The states to reach. The time is 0 if `start` is one of them.

    Returns
    -------
    float
        The time, in the unit of the rates. It is infinite if the chain may never get there, or if
        it exceeds the range of a float.

    Examples
    --------
    The hours until both of two units are down, with an MTBF of 1,000 h and an MTTR of 10 h:

    >>> from ctmc import Chain, mean_first_passage
    >>> pair = Chain([(2, 1, 2 / 1000), (1, 0, 1 / 1000), (1, 2, 1 / 10)])
    >>> round(mean_first_passage(pair, 2, 0))
    51500
    """
    if start in (target, *others):
        return 0.0
    cycle = renewal_chain(chain, start, (target, *others))
    if cycle is None:
        return math.inf
    shares = steady_state(cycle, method="gth" if len(cycle) <= _ALWAYS_GTH_STATES else "auto")
    return float(shares[:-1].sum()) / float(shares[-1]) if shares[-1] else math.inf


def renewal_chain(chain: Chain, start: Hashable, targets: tuple[Hashable, ...]) -> Chain | None:
    """Merge the targets into a last state that leads back to `start` at rate 1.

    The passage time is then the odds against being in that state. States that cannot be reached
    are dropped, and the result is None unless arrival is certain.
    """
    end, first = len(chain), chain.index(start)
    merged = np.arange(end)
    merged[[chain.index(state) for state in targets]] = end
    kept = merged[chain.sources] != end
    source = np.r_[chain.sources[kept], end]
    target = np.r_[merged[chain.targets[kept]], first]
    rate = np.r_[chain.rates[kept], 1]

    whole = Chain.from_arrays(range(end + 1), source, target, rate)
    reached = np.sort(breadth_first_order(whole.adjacency(), end, return_predecessors=False))
    live = np.isin(source, reached)
    cycle = Chain.from_arrays(
        range(len(reached)),
        np.searchsorted(reached, source[live]),
        np.searchsorted(reached, target[live]),
        rate[live],
    )
    classes, _ = connected_components(cycle.adjacency(), connection="strong")
    return cycle if classes == 1 else None
