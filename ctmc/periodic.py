"""The long-run behaviour of chains that take turns, such as working hours and nights."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from operator import add, mul

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, gmres, splu

from ctmc.chain import Chain, ChainError, Floats, Rates
from ctmc.evolution import SMALL_CHAIN_STATES, checked_times, evolve
from ctmc.squaring import transition_matrix
from ctmc.stationary import steady_state
from ctmc.structure import closed_class

_LARGE_CHAIN_ERROR = 1e-9
_CORRECTIONS = 6


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class PeriodicState:
    """State probabilities that repeat in every period, as `periodic_steady_state` finds them.

    Attributes
    ----------
    states
        The states, in the order of the first turn's chain. Every array follows this order.
    durations
        The length of each turn.
    starts
        The probabilities at the start of each turn, with a row for each turn.
    means
        The share of each turn that is spent in each state, with a row for each turn.
    period
        The sum of the durations.
    mean
        The share of the whole period that is spent in each state.

    Examples
    --------
    >>> from ctmc import Chain, periodic_steady_state
    >>> day = Chain([("up", "down", 0.01), ("down", "up", 0.5)])
    >>> night = Chain([("up", "down", 0.01)])
    >>> cycle = periodic_steady_state([(day, 8), (night, 16)])
    >>> cycle.period, cycle.at([0, 8, 16, 24])[:, 0].round(3).tolist()
    (24.0, [0.833, 0.978, 0.903, 0.833])
    """

    states: Sequence[Hashable]
    durations: Floats
    starts: Floats
    means: Floats
    _rates: tuple[Rates, ...] = field(repr=False)

    @property
    def period(self) -> float:
        """The sum of the durations."""
        return float(self.durations.sum())

    @property
    def mean(self) -> Floats:
        """The share of the whole period that is spent in each state."""
        return self.durations @ self.means / self.period

    def at(self, t: ArrayLike) -> Floats:
        """The probability of each state at a time, or at several.

        Parameters
        ----------
        t
            A time since the start of the first turn, or an array of times. It may be beyond the
            first period.

        Returns
        -------
        numpy.ndarray
            Probabilities in the order of `states`, with a row for each time if there are several.
        """
        times = checked_times(t)
        within = times.ravel() % self.period
        beginnings = np.r_[0.0, self.durations.cumsum()[:-1]]
        turns = np.searchsorted(beginnings, within, side="right") - 1
        found = np.empty((times.size, len(self.states)))
        for turn in np.unique(turns).tolist():
            elapsed = within[turns == turn] - beginnings[turn]
            found[turns == turn] = evolve(self._rates[turn], self.starts[turn], elapsed)[0]
        return found.reshape(*times.shape, len(self.states))


def periodic_steady_state(turns: Iterable[tuple[Chain, float]]) -> PeriodicState:
    """The probabilities that a system settles into when several chains govern it in turn, for ever.

    One chain alone may be reducible, as when nothing is repaired at night, provided that all the
    transitions together leave one closed class. With up to 500 states, small probabilities keep
    their relative accuracy, as in `transient`. With more, the errors sum to under about 1e-9.

    Parameters
    ----------
    turns
        `(chain, duration)` for each turn of one period. The chains have numeric rates and the same
        states, in any order.

    Returns
    -------
    PeriodicState
        The probabilities at the start of each turn, their means, and `at(t)` for any other time.

    Raises
    ------
    ChainError
        If the turns are not valid, or the answer depends on where the system starts.

    Examples
    --------
    A unit that is repaired only during an eight-hour day is most often down in the morning:

    >>> from ctmc import Chain, periodic_steady_state
    >>> day = Chain([("up", "down", 0.01), ("down", "up", 0.5)])
    >>> night = Chain([("up", "down", 0.01)])
    >>> cycle = periodic_steady_state([(day, 8), (night, 16)])
    >>> cycle.starts.round(3).tolist()
    [[0.833, 0.167], [0.978, 0.022]]
    >>> cycle.mean.round(3).tolist()
    [0.917, 0.083]
    """
    chains, durations = _checked(turns)
    first = chains[0]
    rates_of = cache(lambda chain: _rates_in_order(chain, first))
    rates = tuple(map(rates_of, chains))
    # Jumps expected in a period from each state. As rates, they give the chain averaged over time.
    jumps = reduce(add, map(mul, rates, durations.tolist()))
    closed_class(_chain_of(jumps, first.states))

    if len(first) <= SMALL_CHAIN_STATES:
        matrix_of = cache(lambda chain, span: transition_matrix(rates_of(chain), span))
        one_period = np.eye(len(first))
        for chain, span in zip(chains, durations.tolist(), strict=True):
            one_period = one_period @ matrix_of(chain, span)
        # x P = x says that x is the steady state of a chain whose rates are the entries of P.
        start = steady_state(_chain_of(csr_array(one_period), first.states), method="gth")
    else:
        start = _iterate(rates, durations, jumps)
    starts, means = _through_period(rates, durations, start)
    return PeriodicState(
        states=first.states, durations=durations, starts=starts[:-1], means=means, _rates=rates
    )


def _checked(turns: Iterable[tuple[Chain, float]]) -> tuple[list[Chain], Floats]:
    expected = "turns: give a list of one or more (chain, duration) pairs"
    try:
        pairs = [(chain, duration) for chain, duration in turns]
    except (TypeError, ValueError):
        raise ChainError(expected) from None
    if not pairs or not all(isinstance(chain, Chain) for chain, _ in pairs):
        raise ChainError(expected)
    durations = checked_times([duration for _, duration in pairs], "duration")
    if durations.ndim != 1 or not durations.any():
        raise ChainError("turns: each duration is one number, and at least one must be above zero")
    return [chain for chain, _ in pairs], durations.copy()


def _rates_in_order(chain: Chain, first: Chain) -> Rates:
    """The chain's rate matrix, with its states in the order of the first turn's."""
    if odd := set(chain.states) ^ set(first.states):
        raise ChainError(
            f"the state {min(odd, key=repr)!r} is in some turns and not in others; give every "
            "chain the same states, with Chain(transitions, states=...)"
        )
    order = np.array([chain.index(state) for state in first.states])
    return chain.rate_matrix()[order][:, order]


def _chain_of(rates: Rates, states: Sequence[Hashable]) -> Chain:
    entries = rates.tocoo()
    return Chain.from_arrays(states, entries.row, entries.col, entries.data)


def _through_period(
    rates: Sequence[Rates], durations: Floats, start: Floats
) -> tuple[Floats, Floats]:
    """The probabilities at the start of each turn and at the period's end, and each turn's mean."""
    starts, means = [start], []
    for turn, duration in zip(rates, durations, strict=True):
        end, mean = evolve(turn, starts[-1], np.array(duration))
        starts.append(end)
        means.append(mean)
    return np.array(starts), np.array(means)


def _iterate(rates: Sequence[Rates], durations: Floats, jumps: Rates) -> Floats:
    """Solve x P = x by GMRES, where P, the transition matrix of a period, is too large to form.

    Running period after period would stall on a chain that takes many periods to settle. Such slow
    changes follow the averaged chain, whose generator over a period is G, so I - G⁻¹ is close to
    the inverse of I - P. It serves as the preconditioner, and turns a residual into an estimate of
    the error.
    """
    size = jumps.shape[0]
    shares = averaged = steady_state(_chain_of(jumps, range(size)))
    free = np.delete(np.arange(size), averaged.argmax())
    outflow = csr_array(diags_array(jumps.sum(axis=1)) - jumps)
    factors = splu(outflow[free][:, free].T.tocsc(), permc_spec="MMD_AT_PLUS_A")

    def error_of(vector: Floats) -> Floats:
        residual = vector.copy()
        for sign in (1, -1):  # Only probabilities can be evolved, so each sign is taken alone.
            part = np.maximum(sign * vector, 0)
            if total := part.sum():
                residual -= sign * total * _through_period(rates, durations, part / total)[0][-1]
        slow = np.zeros(size)
        slow[free] = factors.solve(residual[free])
        return residual + slow - float(slow.sum()) * averaged

    operator = LinearOperator((size, size), error_of, dtype=np.float64)
    for _ in range(_CORRECTIONS):
        error = error_of(shares)
        if np.abs(error).sum() < _LARGE_CHAIN_ERROR / 10:
            return shares
        shares = np.maximum(shares - gmres(operator, error, rtol=1e-6, restart=40, maxiter=1)[0], 0)
        shares /= shares.sum()
    raise ChainError(
        f"the periodic steady state of these {size:,} states did not converge to "
        f"{_LARGE_CHAIN_ERROR:g}; lump or truncate them to {SMALL_CHAIN_STATES} or fewer"
    )
