"""Single runs. Each depends only on its arguments, so it can be done anywhere, in any order."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from strategies.arrays import Bools, Floats
from strategies.scenario.hours import WEEK_H
from strategies.simulation import hardware, operations, placement, storms, visits
from strategies.simulation.jit import Records
from strategies.simulation.process import Process
from strategies.simulation.schemes import job_type
from strategies.simulation.schemes.base import Job

_STEADY, _FINISH, _TRACE = range(3)
_RESERVE_SAMPLES = 200


class _Cluster:
    """Hardware with a random stream of its own.

    A run that is measured starts at a random time of the week, so that no length of run favours
    any part of it. A trace's warm-up ends on a Monday at 00:00.
    """

    def __init__(self, process: Process, seed: int, stream: tuple[int, int], log: bool = False):
        self.process = process
        self.rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))
        self.hardware = hardware.new_hardware(process, self.rng, log=log)
        week_hour = -process.warm_up_h % WEEK_H
        if process.inputs.week and stream[0] != _TRACE:
            week_hour = self.rng.uniform(0, WEEK_H)
        self.ops = operations.new_operations(process, self.hardware.placement, week_hour, self.rng)
        self.now = 0.0
        self.log: list[Records] = []

    def new_job(self) -> Job:
        present = self.hardware.placement.groups["present"]
        job = job_type(self.process)(self.process, present, self.now)
        job.tally["effects"] = self.hardware.latent.state["effects"]
        job.tally["slowing_now"] = self.hardware.degradation["reported"] / placement.WHOLE_SPEED
        return job

    def run(self, until: float, job: Job | None = None) -> None:
        while self.now < until:
            self.now = hardware.advance(self.hardware, self.ops, until, self.rng)
            reports = placement.take_reports(self.hardware.placement)
            if job:
                job.play(reports, self.now)
            if len(self.hardware.log):
                self.log.append(self.hardware.log[: self.hardware.state["logged"][0]].copy())

    def sound_share_of_idle(self) -> float:
        """The share of the idle blocks' working GPUs that is there. Only degraded ones lack any."""
        blocks = self.hardware.placement.blocks
        if not self.hardware.degradation["in_use"][0]:
            return 1.0
        failed = self.hardware.blocks["failed"][(blocks["seat"] < 0) & (blocks["causes"] == 0)]
        return float(1 - failed.sum() / max(len(failed), 1) / self.hardware.state["trays"][0])

    def totals(self) -> dict[str, float]:
        staged = {}
        if self.ops is not None:
            staged = operations.totals(self.ops, self.now)
            staged |= visits.ticket_totals(self.hardware.visits, self.ops, self.now)
        return staged | {
            "failures": float(self.hardware.state["failures"][0]),
            "crew_hours": visits.crew_hours(
                self.hardware.visits, staged.get("duty_hours", self.now)
            ),
            "storm_hours": storms.storm_hours(self.hardware.weather, self.now),
        }


def steady_run(process: Process, hours: float, seed: int, index: int) -> dict[str, float]:
    """Totals per hour over `hours` that follow a warm-up."""
    cluster = _Cluster(process, seed, (_STEADY, index))
    job = cluster.new_job()
    cluster.run(process.warm_up_h, job)
    before = job.totals() | cluster.totals()
    end, sampled = cluster.now + hours, {}
    if process.samples_reserve:
        idle, reserves = [], process.zone_reserves
        for time in np.sort(cluster.rng.uniform(cluster.now, end, _RESERVE_SAMPLES)):
            cluster.run(time, job)
            down = placement.blocks_down(cluster.hardware.placement)
            idle.append(np.maximum(reserves - down, 0).sum() * cluster.sound_share_of_idle())
        sampled["idle_blocks"] = float(np.mean(idle))
    cluster.run(end, job)
    after = job.totals() | cluster.totals()
    return sampled | {name: (after[name] - before[name]) / hours for name in after}


def finishing_run(
    process: Process, work_h: float, most_h: float, seed: int, index: int
) -> tuple[float, float]:
    """Hours to finish some work on warm hardware, and the longest stall; infinite past `most_h`."""
    cluster = _Cluster(process, seed, (_FINISH, index))
    cluster.run(process.warm_up_h)
    job, start = cluster.new_job(), cluster.now
    job.tally["goal"] = work_h
    while job.tally["finished_at"][0] == math.inf and cluster.now < start + most_h:
        cluster.run(cluster.now + max((cluster.now - start) / 8, work_h / 2), job)
    return float(job.tally["finished_at"][0]) - start, float(job.tally["longest_stall"][0])


class Timeline(NamedTuple):
    """The state of a cluster at each of some times."""

    short: Floats
    """Blocks down less those reserved, in the zone where that is most."""
    storm: Bools
    shelf_empty: Bools
    off_duty: Bools


def timeline(process: Process, times_h: Floats, seed: int) -> Timeline:
    """The times count from the end of a warm-up."""
    cluster, rows = _Cluster(process, seed, (_TRACE, 0)), []
    reserves, ops = process.zone_reserves, cluster.ops
    for time in process.warm_up_h + times_h:
        cluster.run(time)
        short = (placement.blocks_down(cluster.hardware.placement) - reserves).max()
        empty = off_duty = False
        if ops is not None:
            shelf = ops.shelf.state[0]
            empty = bool(process.lead_h) and shelf["on_order"] >= shelf["trays"]
            off_duty = not ops.clock.state["pace"][0]
        rows.append((short, cluster.hardware.weather["extra_ticks"][0] > 0, empty, off_duty))
    shortfalls, *flags = np.array(rows, dtype=float).T
    return Timeline(shortfalls, *(flag > 0 for flag in flags))


def outages(process: Process, hours: float, seed: int) -> list[tuple[int, int, float, float]]:
    """Each outage that touches `hours` after a warm-up: level, unit, start and end.

    The level is −1 for a block that is out for trays and else its place among the failure domains,
    of which racks are the first. An open end is infinite.
    """
    cluster, warm = _Cluster(process, seed, (_TRACE, 0), log=True), process.warm_up_h
    cluster.run(warm + hours)
    began, found = {}, []
    for time, level, unit, down in np.concatenate(cluster.log).tolist():
        if down:
            began[level, unit] = time - warm
        else:
            found.append((level, unit, began.pop((level, unit)), time - warm))
    found += [(*key, start, math.inf) for key, start in began.items()]
    return sorted((outage for outage in found if outage[3] > 0), key=lambda outage: outage[2])
