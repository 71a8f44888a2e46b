"""Steady state by subtraction-free elimination, within the band of the rate matrix.

The method is that of Grassmann, Taksar and Heyman (Operations Research 33, 1985). Each pivot is a
sum of rates, not a difference, so every probability keeps its relative accuracy however stiff the
chain is.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ctmc.chain import ChainError

MAX_OPERATIONS = 2e10
MAX_BAND_ENTRIES = 2e8


def solve(rates: csr_array[np.float64]) -> NDArray[np.float64]:
    """The steady state of an irreducible chain, given its off-diagonal rates."""
    size = rates.shape[0]
    entries = rates.tocoo()
    place = np.argsort(reverse_cuthill_mckee(rates + rates.T, symmetric_mode=True))
    rows, columns = place[entries.row], place[entries.col]
    width = int(np.abs(rows - columns).max())
    if size * width**2 > MAX_OPERATIONS or size * (2 * width + 1) > MAX_BAND_ENTRIES:
        raise ChainError(
            f"{size:,} states with a bandwidth of {width:,} are too many for subtraction-free "
            "elimination; lump or truncate states"
        )
    # A square view of band storage. Only entries within the band may be touched.
    band = np.zeros(size * (2 * width + 1))
    matrix = as_strided(band[width:], (size, size), (2 * width * band.itemsize, band.itemsize))
    matrix[rows, columns] = entries.data

    leaving = np.empty(size)
    for last in range(size - 1, 0, -1):
        near = slice(max(0, last - width), last)
        leaving[last] = matrix[last, near].sum()
        if not leaving[last] > 0:
            raise ChainError("the rates span more than floating point can hold; rescale them")
        matrix[near, near] += np.outer(matrix[near, last], matrix[last, near] / leaving[last])
    return _substitute(matrix, leaving, width)[place]


def _substitute(
    matrix: NDArray[np.float64], leaving: NDArray[np.float64], width: int
) -> NDArray[np.float64]:
    """Find the probabilities by back-substitution.

    Each weight has its own binary exponent. Weights may then fall below the range of a float and
    rise again further along the chain, without being lost to underflow.
    """
    mantissa, exponent = np.ones(len(leaving)), np.zeros(len(leaving), dtype=np.int64)
    for state in range(1, len(leaving)):
        near = slice(max(0, state - width), state)
        inflow = mantissa[near] * matrix[near, state]
        top = exponent[near].max(where=inflow > 0, initial=-(2**40))
        total = np.ldexp(inflow, np.clip(exponent[near] - top, -2000, 0)).sum()
        mantissa[state], shift = math.frexp(total / leaving[state])
        exponent[state] = top + shift
    weights: NDArray[np.float64] = np.ldexp(mantissa, np.maximum(exponent - exponent.max(), -2000))
    return weights / float(weights.sum())
