"""The racks that are drained for maintenance, and their moves."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from strategies.simulation import placement
from strategies.simulation.jit import Records, entry_point, inner, records
from strategies.simulation.placement import Placement
from strategies.simulation.process import Process


class Drain(NamedTuple):
    state: Records
    places: Records
    """Where the drained blocks begin within each zone, which rotates through its own racks."""


def new_drain(process: Process, seats: Placement, rng: Generator) -> Drain:
    """Drain each zone's first racks. The first move comes a random part of `lasts` later."""
    state = records(1, floats="lasts next_move", ints="blocks")
    state["next_move"] = math.inf
    if given := process.inputs.drain:
        state["lasts"], state["next_move"] = given.lasts_h, given.lasts_h * (1 - rng.random())
        state["blocks"] = process.drained_blocks
        _begin(process.drained_blocks, seats, rng)
        placement.take_reports(seats)
    return Drain(state, np.zeros(len(seats.zones), dtype=np.int32))


@entry_point
def _begin(count: int, p: Placement, rng: Generator) -> None:
    for zone in p.zones:
        placement.take_down(p, 0.0, zone.first, count, rng)


@inner
def move(drain: Drain, p: Placement, rng: Generator) -> None:
    """Make the move that is due. Racks return and leave at once; net changes are reported."""
    state = drain.state[0]
    now, count = state.next_move, state.blocks
    placement.report(p, now, placement.MOVED, 0)
    for zone in range(len(p.zones)):
        drain.places[zone], vacated = _rotate(p, p.zones[zone], drain.places[zone], count)
        if vacated <= p.zones[zone].idle:
            _fill(p, p.zones[zone], vacated, rng)
        else:
            placement.refill(p, now, vacated, False, rng)
        placement.seat_groups(p, now, zone, rng)
    state.next_move = now + state.lasts


# A drain moves far more blocks than failures do. The two functions below therefore repeat
# `placement.remove_cause`, `add_cause` and `fill` for one zone, with its sums in local variables
# and with unsigned indices, which numba does not test for being negative.


@inner
def _rotate(p: Placement, zone: Records, place: int, count: int) -> tuple[int, int]:
    """Return the blocks from `place` on and drain the next. Give their place, and seats vacated."""
    first, end = zone.first, zone.first + zone.blocks
    index, top, vacated, slowing = first + place, first + zone.idle, 0, 0
    for _ in range(count):
        block = p.blocks[np.uint64(index)]
        block.causes -= 1
        if not block.causes:
            block.idle_at, p.idle[np.uint64(top)] = top, index
            top += 1
        index = index + 1 if index + 1 < end else first
    place = index - first
    for _ in range(count):
        block = p.blocks[np.uint64(index)]
        block.causes += 1
        seat = block.seat
        if seat >= 0:
            p.vacated[np.uint64(vacated)], p.seats[np.uint64(seat)], block.seat = seat, -1, -1
            vacated, slowing = vacated + 1, slowing + block.slowing
        elif block.causes == 1:
            top -= 1
            last, hole = p.idle[np.uint64(top)], block.idle_at
            p.idle[np.uint64(hole)], p.blocks[np.uint64(last)].idle_at = last, hole
        index = index + 1 if index + 1 < end else first
    zone.idle = top - first
    p.state[0].slowing -= slowing
    return place, vacated


@inner
def _fill(p: Placement, zone: Records, vacated: int, rng: Generator) -> None:
    """Give each vacated seat a random idle block, where the zone has enough of them."""
    first, idle, slowing = zone.first, zone.idle, 0
    for index in range(vacated):
        hole, idle = first + int(rng.random() * idle), idle - 1
        chosen, last = p.idle[np.uint64(hole)], p.idle[np.uint64(first + idle)]
        p.idle[np.uint64(hole)], p.blocks[np.uint64(last)].idle_at = last, hole
        block, seat = p.blocks[np.uint64(chosen)], p.vacated[np.uint64(index)]
        block.seat, p.seats[np.uint64(seat)] = seat, chosen
        slowing += block.slowing
    zone.idle = idle
    p.state[0].slowing += slowing
