"""The definition of a chain: labelled states, and transitions with numeric or symbolic rates."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

MAX_STATES = 20_000_000

Rate = Any
"""A number, or a sympy expression."""
Floats = NDArray[np.float64]
Rates: TypeAlias = "csr_array[np.float64]"
"""Rates from row to column, with an empty diagonal."""


class ChainError(ValueError):
    """The chain is badly defined, or the question has no trustworthy answer.

    It is a `ValueError`.

    Attributes
    ----------
    args
        The message, which gives the cause and a remedy.

    Examples
    --------
    >>> from ctmc import Chain, ChainError
    >>> try:
    ...     Chain([("up", "down", -1)])
    ... except ChainError as error:
    ...     print(error)
    the rate -1 from 'up' to 'down' must be finite and not negative
    """


class Chain:
    """A continuous-time Markov chain with a finite number of states.

    Parameters
    ----------
    transitions
        `(source, target, rate)` triples. A state is any hashable label, and a rate is a number or a
        sympy expression. Rates between the same two states add up. A transition with a rate of
        zero, or from a state to itself, changes no probability and is left out.
    states
        All the states, in the order that results should follow. The default is the order in which
        they first appear in `transitions`.

    Attributes
    ----------
    states
        The labels of the states.
    sources, targets
        For each transition, the positions in `states` of its two ends.
    rates
        The rate of each transition.

    Examples
    --------
    >>> from ctmc import Chain
    >>> unit = Chain([("up", "down", 0.001), ("down", "up", 0.1)])
    >>> unit.states, unit.index("down")
    (('up', 'down'), 1)
    >>> unit.rate_matrix().toarray().tolist()
    [[0.0, 0.001], [0.1, 0.0]]
    """

    def __init__(
        self,
        transitions: Iterable[tuple[Hashable, Hashable, Rate]],
        *,
        states: Iterable[Hashable] | None = None,
    ) -> None:
        triples = list(transitions)
        if states is None:
            states = dict.fromkeys(end for triple in triples for end in triple[:2])
        self.states: Sequence[Hashable] = tuple(states)
        if len(self._positions) != len(self.states):
            raise ChainError("two states have the same label; give each its own")
        self._connect(
            [self.index(source) for source, _, _ in triples],
            [self.index(target) for _, target, _ in triples],
            [rate for _, _, rate in triples],
        )

    @classmethod
    def from_arrays(
        cls, states: Sequence[Hashable], sources: ArrayLike, targets: ArrayLike, rates: ArrayLike
    ) -> Chain:
        """Build a large chain quickly, without looking up each label.

        Parameters
        ----------
        states
            The labels of the states, which may be a `range`.
        sources, targets
            For each transition, the positions in `states` of its two ends.
        rates
            The rate of each transition.

        Examples
        --------
        >>> Chain.from_arrays(["up", "down"], [0, 1], [1, 0], [0.001, 0.1])
        <Chain of 2 states and 2 transitions>
        """
        chain = cls.__new__(cls)
        chain.states = states
        chain._connect(sources, targets, rates)
        return chain

    @classmethod
    def birth_death(cls, up: ArrayLike, down: ArrayLike) -> Chain:
        """A chain on the states 0 to n that moves one state up or down at a time.

        Parameters
        ----------
        up
            n rates, where `up[i]` leads from i to i + 1.
        down
            n rates, where `down[i]` leads from i + 1 back to i.

        Examples
        --------
        >>> list(Chain.birth_death([2, 1], [5, 10]).transitions())
        [(0, 1, 2), (1, 2, 1), (1, 0, 5), (2, 1, 10)]
        """
        births, deaths = np.asarray(up), np.asarray(down)
        if births.ndim != 1 or births.shape != deaths.shape:
            raise ChainError(f"up has {births.size} rates and down {deaths.size}; give as many")
        low = np.arange(len(births))
        return cls.from_arrays(
            range(len(low) + 1), np.r_[low, low + 1], np.r_[low + 1, low], np.r_[births, deaths]
        )

    def _connect(self, sources: ArrayLike, targets: ArrayLike, rates: ArrayLike) -> None:
        if not 0 < len(self) <= MAX_STATES:
            raise ChainError(f"a chain has 1 to {MAX_STATES:,} states, not {len(self):,}")
        source, target = np.asarray(sources, dtype=np.intp), np.asarray(targets, dtype=np.intp)
        rate = np.asarray(rates)
        if source.ndim != 1 or not source.shape == target.shape == rate.shape:
            raise ChainError("sources, targets and rates must be lists of the same length")
        if rate.dtype.kind not in "iufO":
            raise ChainError("a rate is a real number or a sympy expression")
        if ((np.minimum(source, target) < 0) | (np.maximum(source, target) >= len(self))).any():
            raise ChainError(f"a transition names a position outside 0 to {len(self) - 1}")
        numeric = rate if rate.dtype != object else np.array([_number_or_one(r) for r in rate])
        if (bad := ~np.isfinite(numeric) | (numeric < 0)).any():
            at = bad.argmax()
            ends = f"{self.states[source[at]]!r} to {self.states[target[at]]!r}"
            raise ChainError(f"the rate {rate[at]} from {ends} must be finite and not negative")
        live = (numeric != 0) & (source != target)
        self.sources: NDArray[np.intp] = source[live]
        self.targets: NDArray[np.intp] = target[live]
        self.rates: NDArray[Any] = rate[live]

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        return f"<Chain of {len(self):,} states and {len(self.rates):,} transitions>"

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {state: position for position, state in enumerate(self.states)}

    def index(self, state: Hashable) -> int:
        """The position of a state in `states`, and so in every result."""
        try:
            return self._positions[state]
        except KeyError:
            raise ChainError(f"{state!r} is not a state of this chain") from None

    def transitions(self) -> Iterator[tuple[Hashable, Hashable, Rate]]:
        """Each `(source, target, rate)`."""
        for source, target, rate in zip(
            self.sources, self.targets, self.rates.tolist(), strict=True
        ):
            yield self.states[source], self.states[target], rate

    def subs(self, values: Mapping[Any, Any]) -> Chain:
        """The same chain with values put in for sympy symbols.

        Parameters
        ----------
        values
            A number or another expression for each symbol to replace.

        Examples
        --------
        >>> from sympy.abc import x
        >>> list(Chain([("up", "down", 2 * x)]).subs({x: 3}).transitions())
        [('up', 'down', 6)]
        """
        rates = [rate.subs(values) if hasattr(rate, "subs") else rate for rate in self.rates]
        return Chain.from_arrays(self.states, self.sources, self.targets, rates)

    def rate_matrix(self) -> csr_array[np.float64]:
        """Rates from row to column, with an empty diagonal."""
        try:
            rates = self.rates.astype(np.float64)
        except TypeError:
            raise ChainError(
                "the rates hold symbols; give them values with subs(), or use a symbolic solver"
            ) from None
        return csr_array((rates, (self.sources, self.targets)), shape=(len(self), len(self)))

    def adjacency(self) -> csr_array[np.float64]:
        """Non-zero where a transition leads from row to column."""
        ones = np.ones(len(self.rates))
        return csr_array((ones, (self.sources, self.targets)), shape=(len(self), len(self)))


def _number_or_one(rate: Rate) -> float:
    """A rate's value; one that holds symbols is taken to be positive."""
    if getattr(rate, "free_symbols", None):
        return 1.0
    try:
        return float(rate)
    except (TypeError, ValueError):
        raise ChainError(f"the rate {rate!r} is not a real number or a sympy expression") from None
