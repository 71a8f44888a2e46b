"""What a simulated recovery scheme must do: turn reports about groups into work and lost time."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import ClassVar

from strategies.simulation.jit import Records, inner, records
from strategies.simulation.placement import CORRUPTED, SLOWED
from strategies.simulation.process import Process

_PROGRESS = "clock kept blocked interruptions struck_at worked_at longest_stall goal finished_at"
_MAINTENANCE = "maintenance moved_at paused_until"
_BAD_TRAYS = "stragglers corruption degraded slowing slowing_now"


class Job(ABC):
    """A job that starts at `start`, at work, with the groups marked `present`.

    Its tally holds hours of the whole job's GPUs: `kept`, `blocked` and each of `losses`. Whatever
    is in none of them is lost work. Once `kept` reaches `goal`, it sets `finished_at` and stops.
    The pauses for the drain's moves are the loss `maintenance`, whatever else is under way in them.
    """

    losses: ClassVar[str] = "detect restart checkpoint_saves"
    """The names of the scheme's losses, which must be those of its analytic model."""
    struck_while_blocked: ClassVar[bool] = False
    """Whether faults still count as interruptions while the job is blocked."""

    def __init__(self, process: Process, present: Records, start: float) -> None:
        inputs, costs = process.inputs, process.inputs.checkpoints
        self.costs = records(1, floats="period save lag detect restart swap slowed_speed")
        times = (costs.save_h, costs.lag_h, costs.detect_h, costs.restart_h)
        self.costs[0] = (min(process.period_h, 1e30), *(time.item() for time in times), 0, 1)
        self.costs["swap"] = 0 if inputs.swap_h is None else inputs.swap_h
        self.costs["slowed_speed"] = inputs.slow.speed if inputs.slow else 1
        self.tally = records(
            1,
            floats=f"{_PROGRESS} {_MAINTENANCE} {_BAD_TRAYS} {self.losses}",
            ints="groups present effects",
        )
        self.tally["clock"] = self.tally["worked_at"] = start
        self.tally["goal"] = self.tally["finished_at"] = math.inf
        self.tally["moved_at"] = self.tally["paused_until"] = -math.inf
        optional = {
            "maintenance": inputs.drain,
            "stragglers": inputs.slow,
            "corruption": inputs.silent,
            "degraded": process.degraded,
        }
        self._in_use = [name for name, cause in optional.items() if cause]
        self.tally["groups"], self.tally["present"] = len(present), present.sum()

    @classmethod
    def least_groups(cls, process: Process) -> int:
        """The fewest groups with which the job still runs."""
        return 1

    @abstractmethod
    def play(self, reports: Records, until: float) -> None:
        """Live through the reports, in order, and on to `until`."""

    def totals(self) -> dict[str, float]:
        names = ["kept", "blocked", "interruptions", *self.losses.split(), *self._in_use]
        return {name: float(self.tally[name][0]) for name in names}


@inner
def count_interruption(tally: Records, now: float) -> None:
    """One failure may be reported for several groups; it counts once."""
    if now != tally.struck_at:
        tally.interruptions += 1
        tally.struck_at = now


@inner
def pause_for_move(tally: Records, costs: Records, now: float) -> None:
    """The drain moves on, so the job saves and restarts."""
    tally.moved_at, tally.paused_until = now, now + costs.save + costs.restart + costs.swap


@inner
def pace(tally: Records, costs: Records) -> float:
    """The share of its work that the job keeps, with its unfound and its missing trays."""
    return _unfound_pace(tally, costs) * float(1 - tally.slowing)


@inner
def _unfound_pace(tally: Records, costs: Records) -> float:
    if tally.effects & CORRUPTED:
        return 0.0
    return float(costs.slowed_speed) if tally.effects & SLOWED else 1.0


@inner
def keep(tally: Records, costs: Records, work: float) -> None:
    """Count work that is now safe. It is slowed or corrupt if the job is at this moment."""
    kept = work * _unfound_pace(tally, costs)
    tally.kept += kept * (1 - tally.slowing)
    tally.degraded += kept * tally.slowing
    if tally.effects & CORRUPTED:
        tally.corruption += work
    else:
        tally.stragglers += work - kept


@inner
def note_work(tally: Records, start: float, end: float) -> None:
    """The job computed from `start` to `end`; any gap before that was a stall."""
    tally.longest_stall = max(tally.longest_stall, start - tally.worked_at)
    tally.worked_at = end


@inner
def work_within(costs: Records, hours: float) -> float:
    """The work done in undisturbed hours of work and saves by turns."""
    cycles = math.floor(hours / (costs.period + costs.save))
    return float(
        cycles * costs.period + min(hours - cycles * (costs.period + costs.save), costs.period)
    )
