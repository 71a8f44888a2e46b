"""Closed forms, by fraction-free elimination over the polynomials in a chain's rates.

sympy is imported on first use, since it takes longer to load than most numeric solves take to run.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from ctmc.chain import Chain, ChainError
from ctmc.passage import renewal_chain
from ctmc.structure import closed_class

if TYPE_CHECKING:
    from sympy import Expr

MAX_SYMBOLIC_STATES = 64


def symbolic_steady_state(chain: Chain) -> dict[Hashable, Expr]:
    """The long-run probability of each state, as an exact expression.

    Parameters
    ----------
    chain
        A chain with one closed class, of up to 64 states. Symbols count as positive.

    Returns
    -------
    dict
        A sympy expression for each state. That of a transient state is 0.

    Examples
    --------
    >>> import sympy
    >>> from ctmc import Chain, symbolic_steady_state
    >>> fail, repair = sympy.symbols("lambda mu")
    >>> symbolic_steady_state(Chain([("up", "down", fail), ("down", "up", repair)]))
    {'up': mu/(lambda + mu), 'down': lambda/(lambda + mu)}
    """
    import sympy

    members, recurrent = closed_class(chain)
    weights = _weights(recurrent)
    total = sympy.factor(sum(weights))
    return dict.fromkeys(chain.states, sympy.Integer(0)) | {
        chain.states[position]: sympy.factor(weight) / total
        for position, weight in zip(members.tolist(), weights, strict=True)
    }


def symbolic_first_passage(
    chain: Chain, start: Hashable, target: Hashable, *others: Hashable
) -> Expr:
    """Mean time from `start` until the chain first enters any of the targets, exactly.

    Parameters
    ----------
    chain
        A chain in which up to 64 states can be reached. Symbols count as positive.
    start
        The state at time 0.
    target, *others
        The states to reach. The time is 0 if `start` is one of them.

    Returns
    -------
    sympy.Expr
        The time, which is `sympy.oo` if the chain may never get there.

    Examples
    --------
    The time until both of two units are down:

    >>> import sympy
    >>> from ctmc import Chain, symbolic_first_passage
    >>> fail, repair = sympy.symbols("lambda mu")
    >>> symbolic_first_passage(Chain([(2, 1, 2 * fail), (1, 0, fail), (1, 2, repair)]), 2, 0)
    (3*lambda + mu)/(2*lambda**2)
    """
    import sympy

    if start in (target, *others):
        return sympy.Integer(0)
    cycle = renewal_chain(chain, start, (target, *others))
    if cycle is None:
        return sympy.oo
    *away, arrived = _weights(cycle)
    return sympy.factor_terms(sum(away)) / sympy.factor(arrived)


def _weights(chain: Chain) -> list[Expr]:
    """Unnormalised steady state: the balance equations with the last state pinned."""
    import sympy
    from sympy.polys.matrices import DomainMatrix

    size = len(chain)
    if size > MAX_SYMBOLIC_STATES:
        raise ChainError(
            f"closed forms are limited to {MAX_SYMBOLIC_STATES} states, not {size:,}; "
            "give the symbols values and solve in numbers"
        )
    if size == 1:
        return [sympy.Integer(1)]
    outflow = sympy.zeros(size, size)
    for source, target, rate in zip(
        chain.sources, chain.targets, chain.rates.tolist(), strict=True
    ):
        exact = sympy.sympify(rate)
        if exact.has(sympy.Float):
            exact = sympy.nsimplify(exact, rational=True)
        outflow[source, source] += exact
        outflow[target, source] -= exact
    system = DomainMatrix.from_Matrix(outflow[:-1, :])
    numerators, denominator = system[:, :-1].solve_den(-system[:, -1:])
    return [*numerators.to_Matrix(), system.domain.to_sympy(denominator)]
