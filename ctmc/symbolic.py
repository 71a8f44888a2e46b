"""Closed forms, by fraction-free elimination over the polynomials in a chain's rates.

sympy is imported on first use, since it takes longer to load than most numeric solves take to run.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from ctmc.chain import Chain, ChainError
from ctmc.passage import renewal_chain
from ctmc.structure import require_irreducible

if TYPE_CHECKING:
    from sympy import Expr

MAX_SYMBOLIC_STATES = 64


def symbolic_steady_state(chain: Chain) -> dict[Hashable, Expr]:
    """The probability of each state, as an exact expression. Symbols count as positive."""
    import sympy

    require_irreducible(chain)
    weights = _weights(chain)
    total = sympy.factor(sum(weights))
    return {
        state: sympy.factor(weight) / total
        for state, weight in zip(chain.states, weights, strict=True)
    }


def symbolic_first_passage(
    chain: Chain, start: Hashable, target: Hashable, *others: Hashable
) -> Expr:
    """Mean time from `start` until the chain first enters any of the targets, exactly."""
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
