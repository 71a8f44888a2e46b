"""State probabilities over time, by implicit steps, for chains that are both large and stiff.

Each step applies the (4, 5) Padé approximant of the exponential, which is what the Radau IIA method
of order 9 does to a linear equation (Hairer and Wanner, Solving Ordinary Differential Equations II,
section IV.5). It damps fast transitions whatever the step, so steps double as the chain settles.
A step is accepted only if two half steps agree with it. A Markov chain never magnifies an error in
its probabilities, so the final error is at most the sum of the steps' errors.
"""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from ctmc.chain import Chain, ChainError, Floats, Rates
from ctmc.stationary import steady_state

Complexes = NDArray[np.complex128]

_STEP_ERROR = 1e-10
"""Allowed between a step and its two halves. The halves are kept, and are some 500 times closer."""
_SETTLED = 1e-11
_MOST_STEPS = 20_000
_MOST_JUMPS_IN_A_STEP = 1e14
"""Beyond this, rounding makes the matrix of a step singular."""


def factoring_operations(rates: Rates) -> float:
    """The multiplications of one LU factorisation in a banded order; a sparse one needs fewer."""
    size = rates.shape[0]
    links = csr_array(rates + rates.T + eye_array(size))
    place = np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True))
    widths = place - np.minimum.reduceat(place[links.indices], links.indptr[:-1])
    return float(np.square(widths, dtype=np.float64).sum())


def solve(rates: Rates, start: Floats, times: Floats) -> tuple[Floats, Floats]:
    """The probabilities at each of the ascending positive times, and their means since time 0."""
    stepper = _Stepper(rates)
    longest = _MOST_JUMPS_IN_A_STEP / stepper.fastest
    at, means = np.zeros((2, len(times), len(start)))
    shares, integral, now, step = start, np.zeros(len(start)), 0.0, 1 / stepper.fastest
    for row, time in enumerate(times.tolist()):
        for _ in range(_MOST_STEPS):
            left = time - now
            if step >= longest and stepper.has_settled(shares):
                span, end, mean = left, shares, shares
            else:
                span = min(step, left)
                end, mean, error = stepper.checked_step(shares, span)
                if not error <= _STEP_ERROR:
                    step = span / 2
                    continue
                if error < _STEP_ERROR / 20 and span == step < longest:
                    step *= 2
            shares, integral, now = end, integral + span * mean, now + span
            if span == left or now >= time:
                break
        else:
            raise ChainError(
                f"{_MOST_STEPS:,} steps reached only time {now:g} of {time:g}; ask for an earlier "
                "time, or lump the states that the fastest rates join"
            )
        at[row], means[row], now = shares, integral / time, time
    return at, means


@cache
def _partial_fractions() -> list[tuple[complex, complex]]:
    """The approximant's poles and residues. One pole stands for each conjugate pair."""
    top = Polynomial([math.comb(4, k) / math.perm(9, k) for k in range(5)])
    bottom = Polynomial([(-1) ** k * math.comb(5, k) / math.perm(9, k) for k in range(6)])
    poles = [pole for pole in map(complex, bottom.roots()) if pole.imag >= 0]
    return [(p, complex((2 if p.imag else 1) * top(p) / bottom.deriv()(p))) for p in poles]


class _Stepper:
    """Steps of one chain, with the factorisations of the latest step sizes kept."""

    def __init__(self, rates: Rates) -> None:
        size = rates.shape[0]
        self._leaving: Floats = rates.sum(axis=1)
        self.fastest = float(self._leaving.max())
        self._generator = (rates - diags_array(self._leaving)).T.tocsc()
        self._edges = edges = rates.tocoo()
        ones, columns = np.ones(edges.nnz), np.arange(edges.nnz)
        into, out_of = (
            csr_array((ones, (ends, columns)), shape=(size, edges.nnz))
            for ends in (edges.col, edges.row)
        )
        self._incidence = into - out_of
        self._factors = lru_cache(maxsize=12)(self._factorise)
        self._steady_state = cache(self._find_steady_state)

    def checked_step(self, shares: Floats, span: float) -> tuple[Floats, Floats, float]:
        """The end and the mean of two half steps, and their distance from one whole step."""
        whole, whole_mean = self._step(shares, span)
        middle, first_mean = self._step(shares, span / 2)
        end, second_mean = self._step(middle, span / 2)
        mean = (first_mean + second_mean) / 2
        return end, mean, float(np.abs(end - whole).sum() + np.abs(mean - whole_mean).sum())

    def has_settled(self, shares: Floats) -> bool:
        """Whether the chain is at its steady state, from which it cannot move away again."""
        steady = self._steady_state()
        return steady is not None and bool(np.abs(shares - steady).sum() < _SETTLED)

    def _find_steady_state(self) -> Floats | None:
        edges = self._edges
        with suppress(ChainError):
            states = range(edges.shape[0])
            return steady_state(Chain.from_arrays(states, edges.row, edges.col, edges.data))
        return None

    def _step(self, shares: Floats, span: float) -> tuple[Floats, Floats]:
        end, mean = np.zeros((2, len(shares)))
        for pole, residue in _partial_fractions():
            term = residue * self._solve(shares, span, pole)
            end += term.real
            mean += (term / pole).real
        return end / end.sum(), mean / mean.sum()

    def _factorise(self, span: float, pole: complex) -> Any:
        system = span * self._generator - diags_array(np.full(self._generator.shape[0], pole))
        return splu(system.tocsc(), permc_spec="MMD_AT_PLUS_A")

    def _solve(self, shares: Floats, span: float, pole: complex) -> Complexes:
        """Solve (span Qᵀ - pole) x = shares.

        Rounding on the diagonal of Q acts as a leak of about 1e-16 of the probability at each
        jump. In a step of many jumps, iterative refinement puts that probability back.
        """
        factors = self._factors(span, pole)
        solution: Complexes = factors.solve(shares.astype(np.complex128))
        jumps = span * float(np.abs(solution) @ self._leaving)
        for _ in range(12 if jumps > 100 else 0):
            inflow = self._net_inflow(solution.real) + 1j * self._net_inflow(solution.imag)
            correction = factors.solve(shares + pole * solution - span * inflow)
            solution += correction
            if np.abs(correction).sum() < 1e-13:
                break
        return solution

    def _net_inflow(self, shares: Floats) -> Floats:
        """Qᵀ x, summed so that large flows that cancel do not swamp the small ones.

        Each flow is split into a multiple of one power of two, whose sums are exact, and a small
        rest (Rump, Ogita and Oishi, SIAM Journal on Scientific Computing 31, 2008).
        """
        flows = shares[self._edges.row] * self._edges.data
        large = math.ldexp(4.0, math.frexp(float(np.abs(flows).sum()))[1])
        coarse = (flows + large) - large
        return np.asarray(self._incidence @ coarse + self._incidence @ (flows - coarse))
