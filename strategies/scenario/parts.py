"""The failure rate of a tray or a rack, built up from its parts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from strategies.arrays import Floats
from strategies.scenario.schema import Part


def failure_rate(parts: Sequence[Part], mttr_h: float) -> Floats:
    """Failures per hour of a unit that stops when any kind of part has fewer than it needs.

    Redundant parts all run, and each is swapped on its own while the unit keeps going, in its
    `mttr` or else in `mttr_h`. Their rate is one over the mean time from all good to too few.
    """
    total = np.zeros(())
    for part in parts:
        rate = 1 / np.asarray(part.mtbf)
        swap_h = mttr_h if part.mttr is None else part.mttr
        step = lifetime = np.zeros(())
        with np.errstate(divide="ignore", over="ignore"):
            for failed in range(part.count - (part.needed or part.count) + 1):
                step = (1 + failed * step / swap_h) / ((part.count - failed) * rate)
                lifetime = lifetime + step
        total = total + 1 / lifetime
    return total
