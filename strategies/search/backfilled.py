"""The best reserve where idle blocks are worth something.

Value is a sum of goodput and backfill, which no bound on a product prunes well. So every reserve is
evaluated.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.backfill import backfill_gpus
from strategies.search.layouts import Layout

_ENTRIES_AT_ONCE = 500_000


def best_reserves(layout: Layout, reserves: Ints) -> tuple[Ints, Floats, Floats]:
    """In each cell of a steady state: the reserve with the most value, its ln CETT and ln value."""
    assert layout.backfill_value is not None
    inputs = layout.zone.inputs
    solved, peak, worth = np.broadcast_arrays(
        np.arange(inputs.size).reshape(inputs.shape),
        layout.peak_goodput * layout.throughput,
        layout.backfill_value,
    )
    # Cells that differ only in their scales, or in the value of backfill, share one solution.
    shape, order = solved.shape, np.argsort(solved.ravel(), kind="stable")
    solved, peak, worth = (array.ravel()[order] for array in (solved, peak, worth))
    found, first = np.empty((3, len(order))), 0
    for supply in layout.supply.chunks():
        size = supply.zone.inputs.size
        log_cett = layout.workload.log_kept(supply, reserves) + np.log(layout.job_share(reserves))
        log_cett, idle = (
            np.broadcast_to(table, (size, len(reserves)))
            for table in (log_cett, backfill_gpus(supply, reserves))
        )
        start, end = np.searchsorted(solved, [first, first + size])
        for top in range(start, end, step := max(1, _ENTRIES_AT_ONCE // len(reserves))):
            some = slice(top, min(top + step, end))
            rows = solved[some] - first
            value = peak[some, None] * np.exp(log_cett[rows]) + worth[some, None] * idle[rows]
            index = value.argmax(axis=1)
            found[:, order[some]] = index, log_cett[rows, index], value.max(axis=1)
        first += size
    index, log_cett, value = found.reshape(3, *shape)
    with np.errstate(divide="ignore"):
        return reserves[index.astype(np.int64)], log_cett + np.log(layout.throughput), np.log(value)
