"""The error from taking every failure of a domain to strike the mean number of replicas."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import gammaln, xlogy

from strategies.arrays import Floats
from strategies.model.workloads import workload_named
from strategies.search.design import Design, held_by, layout_of


def uneven_strikes(design: Design) -> float:
    """The time blocked by such failures, with their true spread, less that with the mean alone.

    It matters where the mean is close to the number of groups that the job can still lose.
    """
    zone = layout_of(design).zone
    inputs = zone.inputs
    if not inputs.needs.runs_in_groups or inputs.needs.rolls_back:
        return 0.0
    from strategies.model.workloads.replica import Replica

    if not isinstance(scheme := workload_named(inputs.scheme), Replica):
        return 0.0
    groups = (zone.blocks - design.reserved_blocks) // zone.group_blocks
    in_job = round(held_by(design).blocks.item()) // zone.group_blocks
    limit = int(scheme.most_lost(zone, np.array(in_job)))

    # The groups that are already missing or recovering are taken as a Poisson number.
    away = sum(design.losses[name] for name in ("shrunk", "detect", "restart"))
    absent = in_job * away / (away + design.cett + design.losses.get("stall", 0))
    room = np.arange(min(limit + 1, groups))
    weight = np.exp(xlogy(limit - room, absent) - absent - gammaln(limit - room + 1))

    error = 0.0
    for domain in zone.inner_domains:
        blocks = domain.racks * zone.blocks_per_rack
        more_than = _more_struck_than(blocks, zone.blocks, groups, zone.group_blocks)
        with_mean = more_than[0] * np.clip(more_than.sum() / more_than[0] - room, 0, 1)
        failures = zone.count_of(domain) * domain.rate
        recovering = (failures * (inputs.checkpoints.detect_h + design.restart_h)).item()
        error += recovering * float(weight @ (more_than[: len(room)] - with_mean))
    return abs(math.expm1(min(error, 1)))


def _more_struck_than(blocks: int, among: int, groups: int, group_blocks: int) -> Floats:
    """P(some blocks, taken at random from a zone's, belong to more than n groups), for each n."""
    struck = np.arange(groups + 1)
    chance = np.where(struck == 0, 1.0, 0.0)
    for taken in range(blocks):
        another = chance * np.minimum((groups - struck) * group_blocks / (among - taken), 1)
        chance -= another
        chance[1:] += another[:-1]
    return np.cumsum(chance[::-1])[::-1][1:]
