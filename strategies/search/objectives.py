"""What is wanted of a design that must be chosen before it is known which cell is the true one.

An objective turns a design's goodput in every cell, along the last axis, into a score. The search
relies on two things: more goodput never lowers a score, and twice the goodput doubles it.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from strategies.arrays import Floats

Objective = Callable[[Floats], Floats]


def expected(samples: int) -> Objective:
    """The mean over the first `samples` cells."""
    return lambda goodput: np.asarray(goodput[..., :samples].mean(axis=-1))


def quantile(samples: int, level: float) -> Objective:
    """The goodput that a share `level` of the first `samples` cells fall below."""
    return lambda goodput: np.asarray(np.quantile(goodput[..., :samples], level, axis=-1))


def least_regret(hindsight: Floats) -> Objective:
    """The worst share, over all cells, of the goodput that the best design for that cell gives."""
    return lambda goodput: np.asarray((goodput / hindsight).min(axis=-1))
