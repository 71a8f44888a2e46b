"""The racks that are drained for maintenance, and their moves."""

from __future__ import annotations

import math

from numpy.random import Generator

from strategies.simulation import placement
from strategies.simulation.jit import Records, entry_point, inner, records
from strategies.simulation.placement import Placement
from strategies.simulation.process import Process


def new_drain(process: Process, seats: Placement, rng: Generator) -> Records:
    """Drain each zone's first racks. The first move comes a random part of `lasts` later."""
    drain = records(1, floats="lasts next_move", ints="first blocks")
    drain["next_move"] = math.inf
    if given := process.inputs.drain:
        drain["lasts"], drain["next_move"] = given.lasts_h, given.lasts_h * (1 - rng.random())
        drain["blocks"] = process.drained_blocks
        _begin(drain, seats, rng)
        placement.take_reports(seats)
    return drain


@entry_point
def _begin(drain: Records, p: Placement, rng: Generator) -> None:
    for zone in range(len(p.zones)):
        placement.take_down(p, 0.0, zone * p.state[0].zone_blocks, drain[0].blocks, rng)


@inner
def move(drain: Records, p: Placement, rng: Generator) -> None:
    """Make the move that is due. Racks return and leave at once; net changes are reported."""
    now, size, count = drain.next_move, p.state[0].zone_blocks, drain.blocks
    old, new = drain.first, (drain.first + count) % size
    placement.report(p, now, placement.MOVED, 0)
    for zone in range(len(p.zones)):
        vacated = 0
        for block in range(old, old + count):
            placement.remove_cause(p, zone * size + (block if block < size else block - size))
        for block in range(new, new + count):
            index = zone * size + (block if block < size else block - size)
            vacated = placement.add_cause(p, index, vacated)
        if vacated <= p.zones[zone].idle:  # The usual case, which need not find any seat's group.
            for index in range(vacated):
                placement.fill(p, zone, p.vacated[index], rng)
        else:
            placement.refill(p, now, vacated, False, rng)
        placement.seat_groups(p, now, zone, rng)
    drain.first, drain.next_move = new, now + drain.lasts
