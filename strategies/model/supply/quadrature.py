"""Gauss-Jacobi quadrature: a few weighted points that stand for a Beta distribution."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats


def beta_rule(a: Floats, b: Floats, points: int) -> tuple[Floats, Floats]:
    """Points in 0..1 and their weights, with a row for each Beta(a, b).

    The rule gives the exact mean of any polynomial of degree below twice its points. They are the
    eigenvalues of the Jacobi matrix, and the weights are the squared first entries of its
    eigenvectors (Golub and Welsch, 1969). The matrix is built from the distribution's canonical
    moments, which all lie in 0..1. `scipy.special.roots_jacobi` takes one distribution at a time,
    and overflows where a or b is large.
    """
    a, b, k = a[:, None], b[:, None], np.arange(points)
    odd, rest_of_odd = (a + k) / (a + b + 2 * k), (b + k) / (a + b + 2 * k)
    even = (k + 1) / (a + b + 2 * k + 1)
    odd[:, 1:] *= 1 - even[:, :-1]
    even = (even * rest_of_odd)[:, :-1]

    matrix = np.zeros((len(a), points, points))
    matrix[:, k, k] = odd
    matrix[:, k[1:], k[1:]] += even
    matrix[:, k[1:], k[:-1]] = np.sqrt(odd[:, :-1] * even)
    values, vectors = np.linalg.eigh(matrix)
    return np.clip(values, 0, 1), vectors[:, 0] ** 2
