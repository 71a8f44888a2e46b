"""Which blocks the job holds, and the reports of what happens to each of its groups.

A zone seats as many whole groups as its up blocks allow. A lost block is replaced by an idle one
chosen at random; with none to be had, its group gives up the rest of its blocks.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from strategies.arrays import Floats
from strategies.simulation.jit import Records, inner, records, starts
from strategies.simulation.process import Process

STRUCK, LOST, JOINED, CRASHED, MOVED, SWAPPED, IMPAIRED, DEGRADED = range(8)
"""A group suffered a hardware fault but has its blocks; lost its blocks; got blocks again; or
suffered a software fault. MOVED is for the whole job: the maintenance drain has moved on. Groups
that are lost by the move follow it, at the very same time. SWAPPED is STRUCK where an idle block
took the place of one that went down. IMPAIRED is for the whole job, and in place of a group it has
the effects that unfound trays now have on it. DEGRADED likewise has the speed that its blocks lose
to missing trays, in parts of `WHOLE_SPEED`."""
WHOLE_SPEED = 10**9
SLOWED, CORRUPTED = 1, 2
"""Those effects, which add."""
BATCH = 4096


class Placement(NamedTuple):
    state: Records
    blocks: Records
    """`causes` keep a block down. An up block has a `seat`, or else is `idle_at` in the pool."""
    zones: Records
    """Each has part of `blocks` and `idle` from `first`, and of `groups` from `first_group`."""
    idle: Records
    seats: Records
    groups: Records
    """Whether each is present; and, by zone, a stack of those that are missing."""
    vacated: Records
    reports: Records


def new_placement(process: Process, rng: Generator) -> Placement:
    if process.shapes.resize:  # Such a job picks its own blocks, so it must hear about them all.
        process = replace(process, reserved_blocks=0, group_blocks=1)
    sizes, zone_groups = process.zone_blocks, process.zone_groups
    state = records(1, floats="slowing", ints="group_blocks present reports")
    state[0] = (0, process.group_blocks, process.groups, 0)
    zones = records(len(sizes), ints="first blocks first_group groups idle missing")
    zones["first"], zones["blocks"] = starts(sizes), sizes
    zones["first_group"], zones["groups"] = starts(zone_groups), zone_groups
    zones["idle"] = sizes - zone_groups * process.group_blocks
    order = np.arange(process.blocks, dtype=np.int32)
    for first, size in zones[["first", "blocks"]].tolist():
        rng.shuffle(order[first : first + size])
    blocks = records(process.blocks, ints="zone causes seat idle_at slowing")
    blocks["zone"], blocks["seat"] = process.block_zones, -1
    seats = order[np.arange(process.blocks) >= np.repeat(zones["first"] + zones["idle"], sizes)]
    blocks["seat"][seats] = np.arange(len(seats))
    blocks["idle_at"][order] = np.arange(process.blocks)
    groups = records(process.groups, ints="zone present missing")
    groups["zone"], groups["present"] = np.repeat(np.arange(len(sizes)), zone_groups), 1
    reports = records(BATCH + len(seats) + 2, floats="time", ints="kind group")
    return Placement(state, blocks, zones, order, seats, groups, seats.copy(), reports)


def take_reports(placement: Placement) -> Records:
    """The reports since last time; they stay valid until the hardware runs again."""
    count = placement.state["reports"][0]
    placement.state["reports"] = 0
    return placement.reports[:count]


def blocks_down(placement: Placement) -> Floats:
    """Blocks down in each zone."""
    state, zones = placement.state[0], placement.zones
    seated = (zones["groups"] - zones["missing"]) * state["group_blocks"]
    return np.asarray(zones["blocks"] - zones["idle"] - seated, dtype=np.float64)


@inner
def report(p: Placement, now: float, kind: int, group: int) -> None:
    entry = p.reports[p.state[0].reports]
    entry.time, entry.kind, entry.group = now, kind, group
    p.state[0].reports += 1


@inner
def strike(p: Placement, now: float, block: int) -> None:
    """A fault that takes no block down, but interrupts the job if it holds this one."""
    if p.blocks[block].seat >= 0:
        report(p, now, STRUCK, p.blocks[block].seat // p.state[0].group_blocks)


@inner
def strike_any(p: Placement, now: float, rng: Generator) -> None:
    """A software fault in one of the groups that are present."""
    while p.state[0].present:
        group = int(rng.random() * len(p.groups))
        if p.groups[group].present:
            report(p, now, CRASHED, group)
            break


@inner
def take_down(p: Placement, now: float, first: int, count: int, rng: Generator) -> None:
    """Give a run of blocks one more cause to be down, and then replace those that were seated."""
    vacated = 0
    for index in range(first, first + count):
        vacated = add_cause(p, index, vacated)
    refill(p, now, vacated, True, rng)


@inner
def bring_up(p: Placement, now: float, first: int, count: int, rng: Generator) -> None:
    """Take one cause from a run of blocks, and then seat any group that fits again."""
    for index in range(first, first + count):
        remove_cause(p, index)
    for zone in range(p.blocks[first].zone, p.blocks[first + count - 1].zone + 1):
        seat_groups(p, now, zone, rng)


@inner
def add_cause(p: Placement, index: int, vacated: int) -> int:
    """Take a block down. Any seat that it had joins those `vacated`; return their new count."""
    block = p.blocks[index]
    block.causes += 1
    if block.seat >= 0:
        p.vacated[vacated], p.seats[block.seat] = block.seat, -1
        block.seat, vacated = -1, vacated + 1
        p.state[0].slowing -= block.slowing
    elif block.causes == 1:
        _leave_pool(p, block.zone, block.idle_at)
    return vacated


@inner
def remove_cause(p: Placement, index: int) -> None:
    p.blocks[index].causes -= 1
    if not p.blocks[index].causes:
        _join_pool(p, index)


@inner
def refill(p: Placement, now: float, vacated: int, is_fault: bool, rng: Generator) -> None:
    """Fill the vacated seats from the idle blocks; a group whose seat stays empty is lost."""
    state = p.state[0]
    for index in range(vacated):
        seat = p.vacated[index]
        group = seat // state.group_blocks
        zone = p.groups[group].zone
        if p.groups[group].present and p.zones[zone].idle:
            fill(p, zone, seat, rng)
            if is_fault:
                report(p, now, SWAPPED, group)
        elif p.groups[group].present:
            _dissolve(p, zone, group)
            report(p, now, LOST, group)


@inner
def seat_groups(p: Placement, now: float, zone: int, rng: Generator) -> None:
    """Seat as many of a zone's missing groups as its idle blocks allow."""
    state, pool = p.state[0], p.zones[zone]
    while pool.missing and pool.idle >= state.group_blocks:
        pool.missing -= 1
        group = p.groups[pool.first_group + pool.missing].missing
        for seat in range(group * state.group_blocks, (group + 1) * state.group_blocks):
            fill(p, zone, seat, rng)
        p.groups[group].present = 1
        state.present += 1
        report(p, now, JOINED, group)


@inner
def _dissolve(p: Placement, zone: int, group: int) -> None:
    state = p.state[0]
    for seat in range(group * state.group_blocks, (group + 1) * state.group_blocks):
        if p.seats[seat] >= 0:
            state.slowing -= p.blocks[p.seats[seat]].slowing
            _join_pool(p, p.seats[seat])
    p.groups[group].present = 0
    p.groups[p.zones[zone].first_group + p.zones[zone].missing].missing = group
    p.zones[zone].missing += 1
    state.present -= 1


@inner
def fill(p: Placement, zone: int, seat: int, rng: Generator) -> None:
    """Seat one of a zone's idle blocks, chosen at random."""
    place = p.zones[zone].first + int(rng.random() * p.zones[zone].idle)
    block = p.idle[place]
    _leave_pool(p, zone, place)
    p.blocks[block].seat, p.seats[seat] = seat, block
    p.state[0].slowing += p.blocks[block].slowing


@inner
def set_slowing(p: Placement, index: int, slowing: int) -> None:
    """Set the speed that a degraded block loses. The state has the sum over the seated blocks."""
    block = p.blocks[index]
    p.state[0].slowing += (slowing - block.slowing) * (block.seat >= 0)
    block.slowing = slowing


@inner
def _join_pool(p: Placement, index: int) -> None:
    block = p.blocks[index]
    block.seat, block.idle_at = -1, p.zones[block.zone].first + p.zones[block.zone].idle
    p.idle[block.idle_at] = index
    p.zones[block.zone].idle += 1


@inner
def _leave_pool(p: Placement, zone: int, place: int) -> None:
    p.zones[zone].idle -= 1
    last = p.idle[p.zones[zone].first + p.zones[zone].idle]
    p.idle[place], p.blocks[last].idle_at = last, place
