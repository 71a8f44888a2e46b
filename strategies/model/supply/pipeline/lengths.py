"""A block's chance of being out, as the length of repair that would give it.

With s spare trays the odds of being out go with that length to the power s + 1. Two waits that
follow one another therefore add as lengths, and not as chances.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats


def length_for(out: Floats, spares: int) -> Floats:
    """In no particular unit."""
    out = np.clip(out, 1e-280, 1 - 1e-12)
    return np.asarray((out / (1 - out)) ** (1 / (spares + 1)))


def chance_out(length: Floats, spares: int) -> Floats:
    odds = length ** (spares + 1)
    return np.asarray(odds / (1 + odds))
