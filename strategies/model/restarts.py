"""The restart of a job of a given size, with the time to swap a reserved block in."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model import refined
from strategies.model.period import TINY
from strategies.model.supply.running import running, sound_trays
from strategies.model.zone import Held, Zone


def restarting_gpus(zone: Zone, held: Held) -> Floats:
    """The GPUs that restart together. Replicas do so alone."""
    blocks = held.blocks
    if not zone.inputs.needs.rolls_back:
        blocks = np.full_like(blocks, zone.group_blocks)
    return blocks * zone.working_trays * zone.inputs.cluster.gpus_per_tray


def plain_restart_h(zone: Zone, held: Held) -> Floats:
    """A restart for which no block is brought in."""
    least_h, table = zone.inputs.checkpoints.restart_h, zone.inputs.restarts
    return least_h + table.beyond_least_h(restarting_gpus(zone, held)) if table else least_h


def swapping_restart_h(zone: Zone, held: Held) -> Floats:
    """A restart for which a block is brought in, as after a move of the drain or a return."""
    restart_h, swap_h = plain_restart_h(zone, held), zone.inputs.swap_h
    return restart_h if swap_h is None else restart_h + swap_h


def mean_restart_h(zone: Zone, held: Held) -> Floats:
    """The restart after an interruption, with the swap time in the share that take a block down.

    A job is at work if no fault has struck within a recovery, and none has taken a block within a
    swap before that. For a synchronous job this mean therefore gives exactly the right chance.
    """
    inputs, restart_h = zone.inputs, plain_restart_h(zone, held)
    if inputs.swap_h is None:
        return restart_h
    rate = refined.interruption_rate(zone, held)
    covered = np.maximum(sound_trays(zone) * inputs.tray_rate - running(zone).outage_rate, 0)
    in_place = held.blocks * covered + inputs.job_rate
    return restart_h + inputs.swap_h * np.maximum(1 - in_place / np.maximum(rate, TINY), 0)
