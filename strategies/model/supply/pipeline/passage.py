"""How a state that is left at a constant rate fares over one step of time. Compiled."""

from __future__ import annotations

import math

from strategies.jit import inner


@inner
def passage(rate: float, step: float) -> tuple[float, float, float]:
    """For a state that is left at this rate: the chance of staying for a whole step, and the
    mean time in that step from its start and from a random point in it."""
    decay = rate * step
    if decay < 1e-4:
        return 1 - decay + decay**2 / 2, step * (1 - decay / 2), step * (0.5 - decay / 6)
    stay = -math.expm1(-decay) / rate
    return math.exp(-decay), stay, (1 - stay / step) / rate
