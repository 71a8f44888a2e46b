"""Replica recovery: each group recovers on its own while the others pause briefly and go on."""

from __future__ import annotations

import math

import numpy as np

from strategies.simulation import containers
from strategies.simulation.jit import Records, entry_point, inner, records
from strategies.simulation.placement import IMPAIRED, JOINED, LOST, MOVED, SWAPPED
from strategies.simulation.process import Process
from strategies.simulation.schemes.base import (
    Job,
    count_interruption,
    keep,
    note_work,
    pace,
    pause_for_move,
    work_within,
)


class ReplicaJob(Job):
    losses = "shrunk detect restart stall checkpoint_saves"
    struck_while_blocked = True

    def __init__(self, process: Process, present: Records, start: float) -> None:
        super().__init__(process, present, start)
        settings, groups = process.inputs.scheme_settings, len(present)
        self.state = records(
            1,
            floats="stall stalled_until run_h recoveries recovery_h detect_share",
            ints="least recovering",
        )
        self.state["stall"] = settings.get("stall", 0)
        self.state["least"] = self.least_groups(process)
        # The queue of recovering groups is in order of readiness.
        self.queue = containers.new_queues(groups, 1)
        self.ready_at = np.full(groups + 1, math.inf)

    @classmethod
    def least_groups(cls, process: Process) -> int:
        return max(1, process.groups - int(process.inputs.scheme_settings["loss_limit"].item()))

    def play(self, reports: Records, until: float) -> None:
        _play(self.tally, self.costs, self.state, self.queue, self.ready_at, reports, until)


@entry_point
def _play(
    tallies: Records,
    settings: Records,
    states: Records,
    queue: Records,
    ready_at: Records,
    reports: Records,
    until: float,
) -> None:
    tally, costs, job = tallies[0], settings[0], states[0]
    for report in reports:
        now, group = report.time, report.group
        _run_until(tally, costs, job, queue, ready_at, now)
        if report.kind == IMPAIRED:
            tally.effects = report.group
            continue
        if report.kind == MOVED:
            pause_for_move(tally, costs, now)
            job.run_h = 0.0
            continue
        if report.kind != JOINED and now != tally.moved_at:
            count_interruption(tally, now)
            job.stalled_until = now + job.stall
        ready = now + costs.detect + costs.restart + costs.swap * (report.kind in (JOINED, SWAPPED))
        if queue[group].next != group:
            ready = max(ready, ready_at[group])
            containers.unlink(queue, group)
            job.recovering -= 1
        if report.kind != LOST:
            ready_at[group], later = ready, tally.groups
            while queue[later].previous != tally.groups and ready_at[queue[later].previous] > ready:
                later = queue[later].previous
            containers.insert_before(queue, later, group)
            job.recovering += 1
            job.recoveries += 1
            job.recovery_h += ready - now
            job.detect_share = job.recoveries * costs.detect / max(job.recovery_h, 1e-300)
        tally.present += (report.kind == JOINED) - (report.kind == LOST)
    _run_until(tally, costs, job, queue, ready_at, until)


@inner
def _run_until(
    tally: Records, costs: Records, job: Records, queue: Records, ready_at: Records, now: float
) -> None:
    while tally.clock < now and tally.finished_at == math.inf:
        first = queue[tally.groups].next
        stalled = tally.clock < job.stalled_until
        end = min(now, ready_at[first], job.stalled_until if stalled else math.inf)
        if tally.clock < tally.paused_until:
            end = min(end, tally.paused_until)
        _spend(tally, costs, job, end, stalled)
        if ready_at[first] <= end:
            containers.unlink(queue, first)
            job.recovering -= 1


@inner
def _spend(tally: Records, costs: Records, job: Records, end: float, stalled: bool) -> None:
    start, hours, tally.clock = tally.clock, end - tally.clock, end
    if tally.present - job.recovering < job.least:
        tally.blocked += hours
        return
    speed = (tally.present - job.recovering) / tally.groups
    tally.shrunk += hours * (1 - tally.present / tally.groups)
    if start < tally.paused_until:
        tally.maintenance += hours * tally.present / tally.groups
        return
    if job.recovering and hours > 0:
        recovering = hours * job.recovering / tally.groups
        detecting = recovering * job.detect_share
        tally.detect += detecting
        tally.restart += recovering - detecting
    if stalled:
        tally.stall += speed * hours
    elif hours > 0:
        work = speed * (work_within(costs, job.run_h + hours) - work_within(costs, job.run_h))
        kept = work * pace(tally, costs)
        if tally.kept + kept >= tally.goal:
            tally.finished_at = start + hours * (tally.goal - tally.kept) / kept
        note_work(tally, start, end)
        job.run_h += hours
        keep(tally, costs, work)
        tally.checkpoint_saves += speed * hours - work


JOB = ReplicaJob
