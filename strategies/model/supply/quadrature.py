"""Gauss-Jacobi quadrature: a few weighted points that stand for a Beta distribution."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats


def beta_rule(a: Floats, b: Floats, points: int, *, many: bool = False) -> tuple[Floats, Floats]:
    """Points in 0..1 and their weights, with a row for each Beta(a, b).

    The rule gives the exact mean of any polynomial of degree below twice its points. They are the
    eigenvalues of the Jacobi matrix, and the weights are the squared first entries of its
    eigenvectors (Golub and Welsch, 1969). The matrix is built from the distribution's canonical
    moments, which all lie in 0..1. `scipy.special.roots_jacobi` takes one distribution at a time,
    and overflows where a or b is large.

    `many` says that there are enough rules in all to repay loading a compiled solver.
    """
    a, b, k = a[:, None], b[:, None], np.arange(points)
    odd, rest_of_odd = (a + k) / (a + b + 2 * k), (b + k) / (a + b + 2 * k)
    even = (k + 1) / (a + b + 2 * k + 1)
    odd[:, 1:] *= 1 - even[:, :-1]
    even = (even * rest_of_odd)[:, :-1]

    diagonal, beside = odd + np.pad(even, [(0, 0), (1, 0)]), np.sqrt(odd[:, :-1] * even)
    if many:
        from strategies.model.supply.tridiagonal import eigenvalues_and_first_entries

        values, first_entries = eigenvalues_and_first_entries(diagonal, beside)
    else:
        matrix = np.zeros((len(a), points, points))
        matrix[:, k, k], matrix[:, k[1:], k[:-1]] = diagonal, beside
        values, vectors = np.linalg.eigh(matrix)
        first_entries = vectors[:, 0]
    return np.clip(values, 0, 1), first_entries**2
