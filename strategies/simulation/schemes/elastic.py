"""Elastic recovery, with real checkpoints: only work that a durable save covers is kept."""

from __future__ import annotations

import math

from strategies.simulation.jit import Records, entry_point, inner, records
from strategies.simulation.placement import (
    DEGRADED,
    IMPAIRED,
    JOINED,
    LOST,
    MOVED,
    SWAPPED,
    WHOLE_SPEED,
)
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


class ElasticJob(Job):
    losses = "shrunk detect restart checkpoint_saves"

    def __init__(self, process: Process, present: Records, start: float) -> None:
        super().__init__(process, present, start)
        self.state = records(
            1,
            floats="detected_at restart_at ready_at swapped_at banked pending pending_save due",
            ints="least ran_at_move",
        )
        self.state["ready_at"] = self.state["restart_at"] = start
        self.state["least"] = self.least_groups(process)

    @classmethod
    def least_groups(cls, process: Process) -> int:
        share: float = process.inputs.scheme_settings["least_share"].item()
        return max(1, math.ceil(share * process.groups - 1e-9))

    def play(self, reports: Records, until: float) -> None:
        _play(self.tally, self.costs, self.state, reports, until)


@entry_point
def _play(
    tallies: Records, settings: Records, states: Records, reports: Records, until: float
) -> None:
    tally, costs, job = tallies[0], settings[0], states[0]
    for report in reports:
        now = report.time
        run_until(tally, costs, job, now)
        running = tally.present >= job.least
        if report.kind == IMPAIRED:
            tally.effects = report.group
        elif report.kind == DEGRADED:
            tally.slowing_now = report.group / WHOLE_SPEED
        elif report.kind == MOVED:
            save_and_move(tally, costs, job, now, running)
        elif report.kind == JOINED and not (running or ran_until_move(tally, job, now)):
            swap_in(costs, job, now)
            restart(tally, costs, job, now)
        elif report.kind == JOINED:
            if now >= job.ready_at:  # A group that comes during a recovery simply joins it.
                _save_and_regrow(tally, costs, job, now)
        elif now != tally.moved_at:
            if running:
                count_interruption(tally, now)
            if report.kind in (LOST, SWAPPED):
                swap_in(costs, job, now)
            recover(tally, costs, job, now)
        tally.present += (report.kind == JOINED) - (report.kind == LOST)
    run_until(tally, costs, job, until)


@inner
def swap_in(costs: Records, job: Records, now: float) -> None:
    """The recovery that starts now takes the swap time too, and no later fault cuts that short."""
    job.swapped_at = now + costs.detect + costs.restart + costs.swap


@inner
def recover(tally: Records, costs: Records, job: Records, now: float) -> None:
    """Drop the work that no durable save covers, and start detecting and restarting afresh."""
    restart(tally, costs, job, now)
    job.pending = job.pending_save = 0.0


@inner
def restart(tally: Records, costs: Records, job: Records, now: float) -> None:
    """Start detecting and restarting afresh. A save that is being written goes on."""
    job.detected_at = job.restart_at = now + costs.detect
    job.ready_at = max(job.restart_at + costs.restart, tally.paused_until, job.swapped_at)
    job.banked = 0.0


@inner
def save_and_move(tally: Records, costs: Records, job: Records, now: float, running: bool) -> None:
    """Save the work in hand for a move of the drain, and pause. A fresh period follows."""
    speed = tally.present / tally.groups
    if running and now > job.ready_at:
        work = work_within(costs, now - job.ready_at)
        job.pending += speed * (work - job.banked * costs.period)
        job.pending_save += speed * (now - job.ready_at - work - job.banked * costs.save)
        job.due = now + costs.save + costs.lag
    elif job.detected_at <= now < job.restart_at:  # The rest of a save to regrow is in the pause.
        job.pending_save = max(job.pending_save - speed * (job.restart_at - now), 0.0)
    pause_for_move(tally, costs, now)
    job.ran_at_move = running
    job.ready_at, job.banked = max(job.ready_at, tally.paused_until), 0.0


@inner
def ran_until_move(tally: Records, job: Records, now: float) -> bool:
    """Whether the drain is moving now, and found the job running.

    A move's losses and returns are reported zone by zone, and only their sum may block the job.
    """
    return bool(now == tally.moved_at and job.ran_at_move)


@inner
def count_pending(tally: Records, costs: Records, job: Records, now: float) -> None:
    """Keep the work of a save for a move or to regrow, once that save is durable."""
    if now >= job.due:
        keep(tally, costs, job.pending)
        tally.checkpoint_saves += job.pending_save
        job.pending = job.pending_save = 0.0


@inner
def run_until(tally: Records, costs: Records, job: Records, now: float) -> None:
    """Tally an undisturbed stretch, from the tally's clock to `now`."""
    since, tally.clock = tally.clock, now
    if tally.finished_at < math.inf:
        return
    count_pending(tally, costs, job, now)
    if tally.present < job.least:
        tally.blocked += now - since
        return
    if since <= job.ready_at < now:  # The job starts with the trays that are sound at this moment.
        tally.slowing = tally.slowing_now
    speed = tally.present / tally.groups
    tally.shrunk += (1 - speed) * (now - since)
    if since < tally.paused_until:
        tally.maintenance += speed * (min(now, tally.paused_until) - since)
        since = min(now, tally.paused_until)
    tally.detect += speed * max(0.0, min(now, job.detected_at) - since)
    tally.restart += speed * max(0.0, min(now, job.ready_at) - max(since, job.restart_at))
    if now <= job.ready_at:
        return
    note_work(tally, max(since, job.ready_at), now)
    if tally.goal < math.inf and pace(tally, costs):
        to_do = (tally.goal - tally.kept) / pace(tally, costs)
        left = max((to_do - job.pending) / speed + job.banked * costs.period, 0.0)
        saves_h = math.ceil(left / costs.period - 1e-9) * costs.save + costs.lag
        if job.ready_at + left + saves_h <= now:
            tally.finished_at = job.ready_at + left + saves_h
    durable = max((now - job.ready_at - costs.lag) // (costs.period + costs.save), 0.0)
    keep(tally, costs, speed * (durable - job.banked) * costs.period)
    tally.checkpoint_saves += speed * (durable - job.banked) * costs.save
    job.banked = durable


@inner
def _save_and_regrow(tally: Records, costs: Records, job: Records, now: float) -> None:
    """Save what is in hand, or finish the save under way, and restart at the larger size."""
    speed, cycle = tally.present / tally.groups, costs.period + costs.save
    job.pending += speed * (work_within(costs, now - job.ready_at) - job.banked * costs.period)
    job.pending_save += speed * costs.save
    job.restart_at = now + min(costs.save, cycle - (now - job.ready_at) % cycle)
    job.due, job.ready_at = job.restart_at + costs.lag, job.restart_at + costs.restart + costs.swap
    job.banked = 0.0


JOB = ElasticJob
