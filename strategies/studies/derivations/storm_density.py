"""The density of a block's chance of being out, solved by sympy from its balance equations.

Given the history of calms and storms, each block is out with a chance u that follows a differential
equation, whose rates switch with the regime. The pair (regime, u) is a piecewise-deterministic
Markov process (Davis, 1984). Every rate here is read from the chain of a single block.
"""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import sympy as sp

from strategies.model.supply.chains import REGIMES, storm_chain

FAIL_RATES = sp.symbols("lambda_0 lambda_1", positive=True)
LEAVING = sp.symbols("q_0 q_1", positive=True)
MU, U, X, ALPHA, BETA = sp.symbols("mu u x alpha beta", positive=True)


class StormDensity(NamedTuple):
    """The steps of the solution. Each list holds the calm and then the storm."""

    drifts: list[Any]
    """du/dt."""
    chance_out: Any
    """u in terms of x, which runs from 0 at the calm's steady value of u to 1 at the storm's."""
    shapes: list[Any]
    """α and β: the rate at which the regime ends, over the rate at which u settles in it."""
    balance: list[Any]
    """The balance equations of p_0(x) and p_1(x), the joint densities of the regime and x."""
    no_net_flow: Any
    """The equation that gives p_1 in terms of p_0."""
    reduced: Any
    """The differential equation in p_0 alone."""
    shares: list[Any]
    """The regime's share of the time."""
    densities: list[Any]
    """The density of x, given the regime."""
    laws: list[tuple[Any, Any]]
    """The two parameters of the Beta law that has that density."""


@cache
def solve_storm_density() -> StormDensity:
    """State the balance equations, reduce them to one, solve it, and normalise the solution."""
    chain = storm_chain(1, FAIL_RATES, MU, LEAVING)
    rate = {(source, target): value for source, target, value in chain.transitions()}
    drifts = [rate[(r, 0), (r, 1)] * (1 - U) - rate[(r, 1), (r, 0)] * U for r in REGIMES]
    leaving = [rate[(r, 0), (other, 0)] for r, other in (REGIMES, REGIMES[::-1])]
    low, high = (sp.solve(drift, U)[0] for drift in drifts)
    chance_out = low + (high - low) * X
    speeds = [sp.factor(drift.subs(U, chance_out) / (high - low)) for drift in drifts]
    shapes = [q / -drift.diff(U) for q, drift in zip(leaving, drifts, strict=True)]
    in_shapes = sp.solve([shapes[0] - ALPHA, shapes[1] - BETA], leaving, dict=True)[0]

    # What drifts away from a point is made up by the net switches into its regime.
    joint = calm, storm = [sp.Function(f"p_{r}")(X) for r in range(2)]
    flows = [speed * density for speed, density in zip(speeds, joint, strict=True)]
    into_calm = leaving[1] * storm - leaving[0] * calm
    balance = [
        sp.Eq(sp.Derivative(flow, X), switches)
        for flow, switches in zip(flows, (into_calm, -into_calm), strict=True)
    ]
    # Their sum makes the total flow constant. Nothing flows past x = 0 or 1, so it is zero.
    (storm_from_calm,) = sp.solve(sum(flows), storm)
    (slope,) = sp.solve(balance[0].subs(storm, storm_from_calm).doit(), calm.diff(X))
    reduced = sp.Eq(calm.diff(X), sp.apart(sp.cancel(slope.subs(in_shapes) / calm), X) * calm)

    # sympy takes ln(x − 1). For x < 1 that is ln(1 − x) plus a constant, which normalising drops.
    solved = sp.dsolve(reduced, calm, hint="separable").rhs.subs(sp.log(X - 1), sp.log(1 - X))
    unscaled = [_in_powers(solved), _in_powers(storm_from_calm.subs(calm, solved))]
    masses = [_integral(density) for density in unscaled]
    densities = [sp.powsimp(density / mass) for density, mass in zip(unscaled, masses, strict=True)]
    odds = sp.gammasimp(masses[1] / masses[0]).subs({ALPHA: shapes[0], BETA: shapes[1]})
    return StormDensity(
        drifts=drifts,
        chance_out=chance_out,
        shapes=shapes,
        balance=balance,
        no_net_flow=sp.Eq(storm, sp.factor(storm_from_calm)),
        reduced=reduced,
        shares=[sp.factor(part / (1 + odds)) for part in (1, odds)],
        densities=densities,
        laws=[beta_parameters(density) for density in densities],
    )


def beta_parameters(density: Any) -> tuple[Any, Any]:
    """The a and b of the Beta law with this density in x. Any other density is a `ValueError`."""
    log_slope = sp.cancel(sp.powsimp(sp.expand_mul(density.diff(X) / density)))
    a = 1 + sp.cancel(X * log_slope).subs(X, 0)
    b = 1 + sp.cancel((X - 1) * log_slope).subs(X, 1)
    beta = X ** (a - 1) * (1 - X) ** (b - 1) / sp.beta(a, b).rewrite(sp.gamma)
    if sp.gammasimp(sp.powsimp(density / beta)) != 1:
        raise ValueError(f"{density} is not the density of a Beta law")
    return a, b


def _in_powers(expression: Any) -> Any:
    """A product with its powers of x, and those of 1 − x, gathered."""
    rest = sp.Dummy(positive=True)
    renamed = sp.factor(expression).subs(1 - X, rest).subs(X - 1, -rest)
    return sp.powsimp(sp.powdenest(sp.expand_power_exp(renamed))).subs(rest, 1 - X)


def _integral(density: Any) -> Any:
    """The integral over 0 < x < 1, in gamma functions."""
    constant, shape = density.as_independent(X)
    return constant * sp.gammasimp(sp.hyperexpand(sp.integrate(shape, (X, 0, 1), meijerg=True)))
