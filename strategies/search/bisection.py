"""Bisection for a test that is costly, and is likely to turn true near the start."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable


def first_true(sizes: range, test: Callable[[int], bool]) -> int:
    """The position at which a costly test turns true, or the length of `sizes` if it never does.

    Steps from the start double until they pass that position, and the last is then bisected.
    """
    low, high, probe, stride = 0, len(sizes), 0, 1
    while low <= probe < high:
        if test(sizes[probe]):
            high, probe = probe, probe - stride
        else:
            low, probe = probe + 1, probe + stride
        stride *= 2
    return bisect_left(sizes, True, low, high, key=test)
