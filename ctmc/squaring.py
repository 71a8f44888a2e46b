"""State probabilities over time, by scaling and squaring a dense matrix.

The transition matrix of a very short step is found by uniformization, and squared to double the
step. No entry is ever negative, so small probabilities keep their relative accuracy (Xue and Ye,
Mathematics of Computation 82, 2013). Rows are rescaled to sum to 1 after each squaring, since the
rounding error in their sums would otherwise double each time. The work grows with the cube of the
number of states, but only with the logarithm of time and of the fastest rate.
"""

from __future__ import annotations

import math

import numpy as np

from ctmc.chain import Floats, Rates
from ctmc.uniformization import jump_chain, tick_weights

_TERMS = 22
"""Of the series for one short step. The first that is left out is under 1e-21."""


def transition_matrix(rates: Rates, time: float) -> Floats:
    """The chance of being in the column's state at `time`, having started in the row's."""
    if not rates.nnz or not time:
        return np.eye(rates.shape[0])
    jump, clock = jump_chain(rates)
    doublings = math.ceil(math.log2(time) - math.log2(_longest_step(jump, clock, time)))
    matrix = _short_step(jump, clock * math.ldexp(time, -max(doublings, 0)))
    for _ in range(doublings):
        matrix = _squared(matrix)
    return matrix


def solve(rates: Rates, start: Floats, times: Floats) -> tuple[Floats, Floats]:
    """The probabilities at each of the ascending positive times, and their means since time 0.

    The steps are powers of two, so each time is a sum of some of them and of a short remainder.
    One sequence of squarings therefore serves all the times.
    """
    jump, clock = jump_chain(rates)
    step = 2.0 ** math.floor(math.log2(_longest_step(jump, clock, float(times[0]))))
    forward, after_ticks = jump.T, [start]
    for _ in range(_TERMS - 1):
        after_ticks.append(np.asarray(forward @ after_ticks[-1]))
    covered = np.fmod(times, step)
    weights = np.array([tick_weights(clock * span, _TERMS) for span in covered])
    at, mean = weights[:, 0] @ after_ticks, weights[:, 1] @ after_ticks

    matrix = _short_step(jump, clock * step)
    mean_of_step = tick_weights(clock * step, _TERMS)[1] @ after_ticks
    while step <= times[-1]:
        rows = np.flatnonzero(np.fmod(times, 2 * step) >= step)
        if len(rows):  # Put this step in front of the span that these rows already cover.
            covered[rows] += step
            share = step / covered[rows, None]
            later = np.fmod(times[rows], step)[:, None] / covered[rows, None]
            mean[rows] = share * mean_of_step + later * (mean[rows] @ matrix)
            at[rows] = at[rows] @ matrix
        mean_of_step = (mean_of_step + mean_of_step @ matrix) / 2
        matrix, step = _squared(matrix), 2 * step
    return at, mean


def _longest_step(jump: Rates, clock: float, time: float) -> float:
    """A step that holds about one jump at most, even on a path through every state by `time`."""
    return min(1 / clock, max(time / jump.shape[0], 1e-30 / clock))


def _short_step(jump: Rates, mean_ticks: float) -> Floats:
    power = np.eye(jump.shape[0])
    matrix = np.zeros_like(power)
    for weight in tick_weights(mean_ticks, _TERMS)[0]:
        matrix += weight * power
        power = np.asarray(jump @ power)
    return matrix


def _squared(matrix: Floats) -> Floats:
    square: Floats = matrix @ matrix
    square /= square.sum(axis=1, keepdims=True)
    return square
