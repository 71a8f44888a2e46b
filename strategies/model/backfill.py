"""The GPUs that other work can use while the job does not need them."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model.period import TINY
from strategies.model.supply.blocks import Supply
from strategies.model.supply.running import running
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
    trays = zone.working_trays - (_missing_trays(zone, reserves, blocks) if zone.degraded else 0)
    return np.asarray(blocks * (trays * zone.inputs.cluster.gpus_per_tray))


def _missing_trays(zone: Zone, reserves: Ints, idle: Floats) -> Floats:
    """Those of a degraded block among so many `idle` ones.

    A block comes back whole, and loses trays steadily until it lacks the usual number. The job
    takes it at a random time.
    """
    block = running(zone)
    missing, outage_rate, failures = (
        np.broadcast_to(each, (*zone.inputs.shape, 1)).reshape(-1, 1)
        for each in (block.missing, block.outage_rate, zone.trays * zone.inputs.tray_rate)
    )
    taken = np.maximum(zone.blocks - reserves, 0) * outage_rate / np.maximum(idle, TINY)
    turns = np.maximum(taken * missing / np.maximum(failures, TINY), TINY)
    return np.asarray(missing * -np.expm1(-turns) / turns)


def most_backfill_gpus(zone: Zone, reserves: Ints) -> Floats:
    """The same if no block were ever down."""
    block_gpus = zone.working_trays * zone.inputs.cluster.gpus_per_tray
    return (zone.site_blocks - zone.held(reserves).blocks) * block_gpus
