"""Eigenvalues of many small symmetric tridiagonal matrices, compiled.

A map needs half a million of them, and only the first entry of each eigenvector. LAPACK finds whole
eigenvectors, which takes most of such a map's time.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled

_EPSILON = 2.0**-53
_MOST_SWEEPS = 60


@compiled(nogil=True)
def eigenvalues_and_first_entries(diagonals: Floats, beside: Floats) -> tuple[Floats, Floats]:
    """Implicit QL with Wilkinson's shift, applied to each row's matrix and to one unit vector.

    `beside` holds the entries next to the diagonal. The eigenvalues are in no particular order.
    """
    values, firsts, size = diagonals.copy(), np.zeros_like(diagonals), diagonals.shape[1]
    off = np.zeros(size)
    for row in range(len(values)):
        diagonal, first = values[row], firsts[row]
        off[:-1], first[0] = beside[row], 1.0
        for top in range(size - 1):
            for _ in range(_MOST_SWEEPS):
                end = top
                while end < size - 1 and abs(off[end]) > _EPSILON * (
                    abs(diagonal[end]) + abs(diagonal[end + 1])
                ):
                    end += 1
                if end == top:
                    break
                _sweep(diagonal, off, first, top, end)
    return values, firsts


@compiled(cache=False, inline="always")
def _sweep(diagonal: Floats, off: Floats, first: Floats, top: int, end: int) -> None:
    """Chase the bulge of one shifted step from `end` up to `top`, by plane rotations."""
    gap = (diagonal[top + 1] - diagonal[top]) / (2 * off[top])
    shift = diagonal[top] - off[top] / (gap + math.copysign(math.hypot(gap, 1.0), gap))
    pivot, sine, cosine, moved = diagonal[end] - shift, 1.0, 1.0, 0.0
    for i in range(end - 1, top - 1, -1):
        bulge, kept = sine * off[i], cosine * off[i]
        off[i + 1] = length = math.sqrt(bulge * bulge + pivot * pivot)
        sine, cosine = bulge / length, pivot / length
        lower = diagonal[i + 1] - moved
        turn = (diagonal[i] - lower) * sine + 2 * cosine * kept
        moved = sine * turn
        diagonal[i + 1], pivot = lower + moved, cosine * turn - kept
        first[i], first[i + 1] = (
            cosine * first[i] - sine * first[i + 1],
            sine * first[i] + cosine * first[i + 1],
        )
    diagonal[top] -= moved
    off[top], off[end] = pivot, 0.0
