"""The GPUs that other work can use while the job does not need them."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.supply.blocks import Supply
from strategies.model.zone import Zone


def backfill_gpus(supply: Supply, reserves: Ints) -> Floats:
    """The mean working GPUs in reserved blocks that are up, with a column for each reserve.

    A zone with n blocks down has R − n of its reserve idle, or none. The mean of that is the sum of
    P(at most r down) over all r below R.
    """
    zone = supply.zone
    if zone.has_conditions:
        conditions, each = supply.by_condition
        down = conditions.mean(
            np.broadcast_to(each.down, (len(conditions.cell), each.down.shape[1]))
        )
    else:
        down = supply.down
    width = down.shape[1]
    idle = np.zeros((len(down), width + 1))
    np.cumsum(down.cumsum(axis=1), axis=1, out=idle[:, 1:])
    blocks = idle[:, np.minimum(reserves, width)] + np.maximum(reserves - width, 0)
    for domain in zone.outer_domains:
        blocks = blocks / (1 + domain.rate * domain.mttr_h)
    return np.asarray(blocks * _gpus_per_reserved_block(zone))


def most_backfill_gpus(zone: Zone, reserves: Ints) -> Floats:
    """The same if no block were ever down."""
    return (reserves * _gpus_per_reserved_block(zone)).astype(np.float64)


def _gpus_per_reserved_block(zone: Zone) -> int:
    """Over all zones."""
    return zone.zones * zone.working_trays * zone.inputs.cluster.gpus_per_tray
