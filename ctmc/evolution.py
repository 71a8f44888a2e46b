"""How state probabilities change over time, from a known start."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ctmc import radau, squaring, uniformization
from ctmc.chain import Chain, ChainError, Floats, Rates

Start = Hashable | Mapping[Hashable, float] | ArrayLike
Method = Callable[[Rates, Floats, Floats], tuple[Floats, Floats]]

SMALL_CHAIN_STATES = 500
_MOST_DENSE_STATES = 4000
_FEW_OPERATIONS, _MOST_OPERATIONS = 1e9, 1e11
_MOST_FACTORING_OPERATIONS = 2e10
_MOST_RESULTS = 200_000_000


def transient(chain: Chain, start: Start, t: ArrayLike) -> Floats:
    """The probability of each state at a time, or at several.

    Rates may differ by many orders of magnitude, times may be long, and the chain may be reducible.
    With up to 500 states, each probability has a relative error under about 1e-11, however small it
    is. With more, the errors sum to under about 1e-10, so smaller probabilities are not resolved.

    Parameters
    ----------
    chain
        A chain with numeric rates.
    start
        The state at time 0; or a dictionary of states and their probabilities; or a list or an
        array of probabilities in the order of `chain.states`.
    t
        A time, or an array of times in any order, in the unit of the rates.

    Returns
    -------
    numpy.ndarray
        Probabilities in the order of `chain.states`, with a row for each time if there are several.

    Raises
    ------
    ChainError
        If an argument is not valid, or the chain is too large to follow for so long.

    Examples
    --------
    >>> from ctmc import Chain, transient
    >>> unit = Chain([("up", "down", 1 / 1000), ("down", "up", 1 / 10)])
    >>> transient(unit, "up", 10).round(6).tolist()
    [0.993705, 0.006295]
    >>> transient(unit, "down", [0, 10, 1e9])[:, unit.index("up")].round(4).tolist()
    [0.0, 0.6295, 0.9901]
    """
    return evolve(chain.rate_matrix(), _distribution(chain, start), checked_times(t))[0]


def transient_mean(chain: Chain, start: Start, t: ArrayLike, *, since: float = 0.0) -> Floats:
    """The expected share of a span of time that is spent in each state.

    This is the mean of `transient` over the span, and is as accurate.

    Parameters
    ----------
    chain
        A chain with numeric rates.
    start
        The state or the probabilities at time 0, as for `transient`.
    t
        The end of the span, or an array of ends.
    since
        The beginning of the span. A span of no length gives the probabilities at that time.

    Returns
    -------
    numpy.ndarray
        Shares in the order of `chain.states`, with a row for each end if there are several.

    Examples
    --------
    The availability, over its first 10 hours, of a unit with an MTBF of 1,000 h and MTTR of 10 h:

    >>> from ctmc import Chain, transient_mean
    >>> unit = Chain([("up", "down", 1 / 1000), ("down", "up", 1 / 10)])
    >>> print(f"{transient_mean(unit, 'up', 10)[0]:.12f}")
    0.996331546127
    """
    rates, ends, beginning = chain.rate_matrix(), checked_times(t), checked_times(since, "since")
    if beginning.ndim or (ends < beginning).any():
        raise ChainError(f"since = {since}: give one time, no later than any end t")
    shares = evolve(rates, _distribution(chain, start), beginning)[0]
    return evolve(rates, shares, ends - beginning)[1]


def evolve(rates: Rates, start: Floats, times: Floats) -> tuple[Floats, Floats]:
    """The probabilities at the times and their means since time 0, with states on the last axis."""
    if times.size * len(start) > _MOST_RESULTS:
        raise ChainError(
            f"{times.size:,} times by {len(start):,} states is over the limit of "
            f"{_MOST_RESULTS:,} probabilities; ask for fewer times"
        )
    distinct, positions = np.unique(times.ravel(), return_inverse=True)
    found = np.tile(start, (2, len(distinct), 1))
    later = distinct > 0
    if rates.nnz and later.any():
        method = _method(rates, distinct[later])
        found[:, later] = np.maximum(method(rates, start, distinct[later]), 0)
        found /= found.sum(axis=-1, keepdims=True)
    at, mean = found[:, positions].reshape(2, *times.shape, len(start))
    return at, mean


def checked_times(t: ArrayLike, name: str = "t") -> Floats:
    """Times as an array, refused unless all are finite and not negative."""
    try:
        times = np.asarray(t, dtype=np.float64)
    except (TypeError, ValueError):
        raise ChainError(f"{name} = {t!r}: give a number, in the unit of the rates") from None
    if (bad := ~(np.isfinite(times) & (times >= 0))).any():
        raise ChainError(f"{name} = {times[bad][0]}: a time must be finite and not negative")
    return times


def _method(rates: Rates, times: Floats) -> Method:
    """The most accurate method for a small chain, and one that is quick enough for a large one."""
    size = rates.shape[0]
    if size <= SMALL_CHAIN_STATES:
        return squaring.solve
    operations = uniformization.operations(rates, times)
    if operations <= _FEW_OPERATIONS:
        return uniformization.solve
    factoring = radau.factoring_operations(rates)
    if factoring <= min(_MOST_FACTORING_OPERATIONS, operations / 20, size**3 / 100):
        return radau.solve
    if size <= _MOST_DENSE_STATES and size**3 < operations:
        return squaring.solve
    if operations <= _MOST_OPERATIONS:
        return uniformization.solve
    if factoring <= _MOST_FACTORING_OPERATIONS:
        return radau.solve
    raise ChainError(
        f"following {size:,} densely linked states to time {times[-1]:g} would take about "
        f"{operations:.0e} operations; ask for an earlier time, or lump or truncate states"
    )


def _distribution(chain: Chain, start: Start) -> Floats:
    """The probabilities that `start` stands for. A tuple is a state's label, never a list."""
    if isinstance(start, Hashable) and not isinstance(start, Mapping):
        start = {start: 1.0}
    given: object = start
    if isinstance(start, Mapping):
        given = listed = [0.0] * len(chain)
        for state, share in start.items():
            listed[chain.index(state)] = share
    try:
        shares = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise ChainError("start: give a state, or probabilities that are numbers") from None
    if shares.shape != (len(chain),):
        raise ChainError(
            f"start has the shape {shares.shape}; give one probability for each of the "
            f"{len(chain):,} states"
        )
    if not (shares.min() >= 0 and abs(shares.sum() - 1) <= 1e-9):
        raise ChainError(
            f"start: the probabilities sum to {shares.sum():.12g} and the least is "
            f"{shares.min():g}; they must sum to 1, and none may be negative"
        )
    return shares / float(shares.sum())
