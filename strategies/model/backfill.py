"""The GPUs that other work can use while the job does not need them."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.blocks import Supply
from strategies.model.zone import Zone


def backfill_gpus(supply: Supply, reserves: Ints) -> Floats:
    """The mean working GPUs in reserved blocks that are up, with a column for each reserve."""
    if (each := supply.zone.by_zone(reserves)) is None:
        return supply.zone.zones * backfill_in_zone(supply, reserves)
    return np.asarray(sum(backfill_in_zone(own, each[..., n]) for n, own in enumerate(supply.each)))


def backfill_in_zone(supply: Supply, reserves: Ints) -> Floats:
    """The same for one zone. The reserves may have a row for each cell.

    A zone with n blocks down has R − n of its reserve idle, or none. The mean of that is the sum of
    P(at most r down) over all r below R.
    """
    zone = supply.zone
    down = supply.mean_down
    width, rows = down.shape[1], np.arange(len(down))[:, None]
    idle = np.zeros((len(down), width + 1))
    np.cumsum(down.cumsum(axis=1), axis=1, out=idle[:, 1:])
    blocks = idle[rows, np.minimum(reserves, width)] + np.maximum(reserves - width, 0)
    for domain in zone.outer_domains:
        blocks = blocks / (1 + domain.rate * domain.mttr_h)
    return np.asarray(blocks * _gpus_per_reserved_block(zone))


def most_backfill_gpus(zone: Zone, reserves: Ints) -> Floats:
    """The same if no block were ever down."""
    return (zone.site_blocks - zone.held(reserves).blocks) * _gpus_per_reserved_block(zone)


def _gpus_per_reserved_block(zone: Zone) -> int:
    return zone.working_trays * zone.inputs.cluster.gpus_per_tray
