"""A reserve: the blocks that the job leaves unused, in every zone alike or zone by zone."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from strategies.arrays import Ints

Reserve = int | tuple[int, ...]
"""One number for every zone, or a number for each zone in the scenario's order."""


def in_each_zone(reserve: Reserve, zones: int) -> tuple[int, ...]:
    return reserve if isinstance(reserve, tuple) else (reserve,) * zones


def reserve_from(counts: Iterable[int]) -> Reserve:
    """The reserve that has these blocks in its zones: one number if they are all the same."""
    each = tuple(map(int, counts))
    return each[0] if len(set(each)) == 1 else each


def listed(reserves: Ints) -> list[Reserve]:
    """An array with an entry, or a row of zones, for each reserve."""
    return [reserve_from(np.atleast_1d(reserve)) for reserve in reserves]


def written(reserve: Reserve) -> str:
    """As `--reserved-blocks` takes it."""
    return ",".join(map(str, reserve)) if isinstance(reserve, tuple) else str(reserve)
