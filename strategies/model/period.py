"""Pieces that the checkpoint formulas of both models share."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats

TINY = 1e-100
"""Stands in for a rate of zero, where a formula divides by the rate."""


def log_exprel(x: Floats) -> Floats:
    """ln((e^x − 1)/x) for x ≥ 0, with no overflow and no trouble at zero."""
    x = np.maximum(x, TINY)
    result: Floats = x + np.log(-np.expm1(-x) / x)
    return result


def best_exposure(cost: Floats) -> Floats:
    """The optimal checkpoint period, as the expected interruptions in one period: x = λ·Tc.

    In both models, setting dη/dTc to zero gives 1 − e^x·(1 − x) = cost, where `cost` is close to
    λ·Ts. The root is 1 + W((cost − 1)/e), with Lambert's W. That loses digits near its branch
    point, so small costs use its series in p = √(2·cost), whose first term is Young's √(2·Ts/λ).
    """
    p = np.sqrt(2 * cost)
    x: Floats = p * (1 + p * (-1 / 3 + p * (11 / 72 + p * (-43 / 540 + p * 769 / 17280))))
    if (large := p > 0.02).any():
        from scipy.special import lambertw

        x[large] = 1 + lambertw((cost[large] - 1) / np.e, 0).real
    return x
