"""A synchronous job that operators resize, by the rule in `[simulation.resize]`.

The hardware runs ahead of the job, so it cannot be told of a change of size. Instead it reports on
every block as a group of one, and this job keeps its own account of the blocks that it holds. Work,
saves and recoveries are those of the synchronous job, at a speed in proportion to the size.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from strategies.simulation.jit import Records, entry_point, inner, records, starts
from strategies.simulation.placement import CRASHED, JOINED, LOST, MOVED
from strategies.simulation.process import Process
from strategies.simulation.schemes.base import count_interruption, work_within
from strategies.simulation.schemes.elastic import (
    ElasticJob,
    count_pending,
    ran_until_move,
    recover,
    restart,
    run_until,
    save_and_move,
    swap_in,
)


class Holding(NamedTuple):
    """Each zone's stretch of `order` has the blocks that are held, then the idle, then the down."""

    state: Records
    zones: Records
    order: Records
    place: Records
    """Where each block is in `order`."""
    zone_of: Records


class ResizedJob(ElasticJob):
    """Its tally is in hours of the job at its starting size, which it may outgrow.

    `size` is all the time that it held, and `waiting` and `resizing` are parts of that. `blocked`
    and `resizing_h` are the same two parts in plain hours, and `resizes` is a count.
    """

    losses = "detect restart checkpoint_saves waiting resizing resizing_h resizes size shrunk"

    def __init__(self, process: Process, present: Records, start: float) -> None:
        super().__init__(process, present, start)
        rule, zone_of = process.shapes.resize, process.block_zones
        assert rule is not None
        zones = records(process.inputs.cluster.zones, ints="first up held size")
        zones["first"], zones["up"] = starts(process.zone_blocks), np.bincount(zone_of, present)
        zones["size"] = process.zone_groups * process.group_blocks
        state = records(
            1,
            floats="after takes review resized_at blocked_at",
            ints="headroom group_blocks resizing short roomy offered",
        )
        state[0] = (
            *(rule.after, rule.takes, rule.review, start, start),
            *(rule.headroom, process.group_blocks, 0, 0, 0, 0),
        )
        order = np.lexsort((-present, zone_of))
        self.holding = Holding(state, zones, order, np.argsort(order), zone_of)
        self.tally["groups"] = self.tally["present"] = zones["size"].sum()
        # This only picks among idle blocks. Runs differ through their hardware's own streams.
        self.rng = np.random.default_rng(0)
        _start(self.holding, self.rng)

    @classmethod
    def least_groups(cls, process: Process) -> int:
        """The job counts its own blocked time, so the elastic kernel must never find it blocked."""
        return 0

    def play(self, reports: Records, until: float) -> None:
        _play(self.tally, self.costs, self.state, self.holding, reports, until, self.rng)

    def totals(self) -> dict[str, float]:
        return {name: hours for name, hours in super().totals().items() if name != "shrunk"}


@entry_point
def _start(h: Holding, rng: Generator) -> None:
    for zone in h.zones:
        _count_zone(h.state[0], zone, 1)
        _hold(h, zone, rng)


@entry_point
def _play(
    tallies: Records,
    settings: Records,
    states: Records,
    h: Holding,
    reports: Records,
    until: float,
    rng: Generator,
) -> None:
    tally, costs, job, state = tallies[0], settings[0], states[0], h.state[0]
    for index in range(len(reports) + 1):
        now = reports[index].time if index < len(reports) else until
        _operate_until(tally, costs, job, h, now, rng)
        if index == len(reports):
            break
        if reports[index].kind == MOVED:
            save_and_move(tally, costs, job, now, not (state.short or state.resizing))
            continue
        was_short, struck = state.short > 0, _apply(h, reports[index], rng)
        if state.resizing:
            continue
        is_move = now == tally.moved_at
        if struck and not was_short and (ran_until_move(tally, job, now) or not is_move):
            state.blocked_at = now
        if struck and not is_move:
            if not was_short:
                count_interruption(tally, now)
            if reports[index].kind == LOST:
                swap_in(costs, job, now)
            recover(tally, costs, job, now)
        elif was_short and not state.short:
            swap_in(costs, job, now)
            restart(tally, costs, job, now)


@inner
def _apply(h: Holding, report: Records, rng: Generator) -> bool:
    """Follow a block's change, and say whether the job was struck."""
    state, block = h.state[0], report.group
    zone = h.zones[h.zone_of[block]]
    held = h.place[block] < zone.first + zone.held
    if report.kind not in (LOST, JOINED):
        return bool(held or report.kind == CRASHED)
    _count_zone(state, zone, -1)
    if report.kind == JOINED:
        _swap(h, h.place[block], zone.first + zone.up)
        zone.up += 1
    else:
        if held:
            zone.held -= 1
            _swap(h, h.place[block], zone.first + zone.held)
        zone.up -= 1
        _swap(h, h.place[block], zone.first + zone.up)
    _count_zone(state, zone, 1)
    _hold(h, zone, rng)
    return bool(held)


@inner
def _operate_until(
    tally: Records, costs: Records, job: Records, h: Holding, now: float, rng: Generator
) -> None:
    """Pass the time, and begin or end each resize that falls due.

    Nothing is decided at `now` itself, since more blocks may change at that same moment.
    """
    state = h.state[0]
    while True:
        due = math.inf
        if state.resizing:
            due = state.resized_at
        elif state.short and state.offered:
            due = max(tally.clock, state.blocked_at + state.after)
        elif state.roomy and state.offered > tally.present:
            due = max(tally.clock, state.resized_at + state.review)
        _spend(tally, costs, job, state, min(due, now))
        if due >= now:
            break
        if state.resizing:
            state.resizing, state.blocked_at = 0, due
            job.detected_at = job.restart_at = due
            job.ready_at = max(due + costs.restart, tally.paused_until)
        else:
            _resize(tally, costs, job, h, rng)


@inner
def _spend(tally: Records, costs: Records, job: Records, state: Records, end: float) -> None:
    hours, speed = end - tally.clock, tally.present / tally.groups
    tally.size += speed * hours
    count_pending(tally, costs, job, end)
    if state.resizing:
        tally.resizing += speed * hours
        tally.resizing_h += hours
    elif state.short:
        tally.waiting += speed * hours
        tally.blocked += hours
    else:
        run_until(tally, costs, job, end)
    tally.clock = end


@inner
def _resize(tally: Records, costs: Records, job: Records, h: Holding, rng: Generator) -> None:
    """Take the size that the rule offers. A running job saves its work as part of the resize."""
    state, now = h.state[0], tally.clock
    if not state.short and now > job.ready_at and tally.finished_at == math.inf:
        in_hand = work_within(costs, now - job.ready_at) - job.banked * costs.period
        tally.kept += tally.present / tally.groups * in_hand
        if tally.kept >= tally.goal:
            tally.finished_at = now + costs.save + costs.lag
    job.banked = 0.0
    tally.present, state.resizing, state.resized_at = state.offered, 1, now + state.takes
    tally.resizes += 1
    for index in range(len(h.zones)):
        zone = h.zones[index]
        _count_zone(state, zone, -1)
        zone.size = _offered(state, zone)
        _count_zone(state, zone, 1)
        _hold(h, zone, rng)


@inner
def _offered(state: Records, zone: Records) -> int:
    """The blocks in the most whole groups that leave the headroom idle."""
    return int(max(zone.up - state.headroom, 0) // state.group_blocks * state.group_blocks)


@inner
def _count_zone(state: Records, zone: Records, sign: int) -> None:
    """Add a zone to the sums over all zones, or with a sign of −1 take it out."""
    state.short += sign * (zone.up < zone.size)
    state.roomy += sign * (zone.up - zone.size > 2 * state.headroom)
    state.offered += sign * _offered(state, zone)


@inner
def _hold(h: Holding, zone: Records, rng: Generator) -> None:
    """Take or release blocks at random, until the job has its size or all that are up."""
    while zone.held < min(zone.size, zone.up):
        end = zone.first + zone.held
        _swap(h, end, end + int(rng.random() * (zone.up - zone.held)))
        zone.held += 1
    while zone.held > zone.size:
        _swap(h, zone.first + zone.held - 1, zone.first + int(rng.random() * zone.held))
        zone.held -= 1


@inner
def _swap(h: Holding, one: int, other: int) -> None:
    h.order[one], h.order[other] = h.order[other], h.order[one]
    h.place[h.order[one]], h.place[h.order[other]] = one, other


JOB = ResizedJob
