"""A record's outages laid onto a cluster, in as many copies as it takes to fill it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.ledger.intervals import Spans
from strategies.ledger.records import Ledger
from strategies.scenario.schema import Scenario
from strategies.simulation import campaign, recorded
from strategies.simulation.jit import Records
from strategies.simulation.process import Process

MAX_OUTAGES = 5_000_000
MOST_LAYOUTS, LEAST_LAYOUTS = 16, 2
_OUTAGES_IN_ALL_LAYOUTS = 500_000
_MOST_ARRANGEMENTS = 32


@dataclass(frozen=True)
class Copies:
    """Some random layouts of a record on a cluster. Every design is run over the same ones.

    Each copy but the first is shifted by a random time, and what then runs past the end of the
    window comes round to its beginning. With `in_step`, nothing is shifted.
    """

    ledger: Ledger
    scenario: Scenario
    seed: int
    in_step: bool = False

    @property
    def trays(self) -> int:
        return self.scenario.cluster.racks * self.scenario.cluster.trays_per_rack

    @property
    def span(self) -> int:
        """The trays that one copy fills: whole racks, unless the record is smaller than one."""
        units, size = self.ledger.trays.units, self.scenario.cluster.trays_per_rack
        return units // size * size or units

    @property
    def count(self) -> int:
        return math.ceil(self.trays / self.span)

    @property
    def work(self) -> float:
        """About how many outages, faults, drain moves and trays one run has to go through."""
        ledger = self.ledger
        outages = len(ledger.trays.outages) + (len(ledger.racks.outages) if ledger.racks else 0)
        faults = ledger.trays.hours / self.scenario.failures.job_mtbf
        drain = self.scenario.maintenance
        moves = ledger.trays.hours / drain.lasts if drain and drain.racks else 0
        return outages * self.trays / self.span + faults + moves + self.trays / 10

    @cached_property
    def layouts(self) -> list[Records]:
        """The events of each layout. Many outages need fewer layouts to average out chance."""
        if self.work > MAX_OUTAGES:
            moves = ", moves of the maintenance drain" if self.scenario.maintenance else ""
            raise InputError(
                f"filling the cluster takes over {MAX_OUTAGES:,} outages{moves} and software "
                "faults; use a smaller cluster or a shorter window"
            )
        count = int(np.clip(_OUTAGES_IN_ALL_LAYOUTS // self.work, LEAST_LAYOUTS, MOST_LAYOUTS))
        return [self._layout(np.random.default_rng([self.seed, n])) for n in range(count)]

    def run(self, process: Process) -> campaign.Estimate:
        """A job's totals per hour, averaged over the layouts."""
        campaign.check_size(process, 0, "")
        campaign.check_drain(process, self.ledger.trays.hours * len(self.layouts), "the replay")
        found = campaign.Estimate(self.ledger.trays.hours)
        if process.period_h == math.inf:  # With no failure to fear, it saves once, at the end.
            costs = process.inputs.checkpoints
            last_h = found.run_h * (1 - 1e-9) - (costs.save_h + costs.lag_h).item()
            process = replace(process, period_h=max(last_h, 1e-9))
        for number, events in enumerate(self.layouts):
            rng = np.random.default_rng([self.seed, number, 1])
            found.add(recorded.play(process, events, self.ledger.trays.hours, rng))
        return found

    def _layout(self, rng: Generator) -> Records:
        hours = self.ledger.trays.hours
        placed = self._placed(rng)
        shifts = np.r_[0, rng.uniform(0, hours, self.count - 1)]
        shifted = _rotated(placed, shifts[placed.cause], hours)
        faults = rng.uniform(0, hours, rng.poisson(hours / self.scenario.failures.job_mtbf))
        if not self.in_step:
            return recorded.events_of(shifted.unit, shifted.start, shifted.end, hours, faults)
        # Failures at one instant would interrupt the job only once, and so flatter it. The other
        # copies therefore also interrupt at their shifted times, without taking anything down.
        later = placed[(placed.cause > 0) & (placed.start >= 0)]
        echoes = (later.start + shifts[later.cause]) % hours
        return recorded.events_of(
            placed.unit, placed.start, placed.end, hours, faults, (later.unit, echoes)
        )

    def _placed(self, rng: Generator) -> Spans:
        """Every copy's outages, on trays and then racks. `cause` holds the number of the copy."""
        ledger, cluster = self.ledger, self.scenario.cluster
        size, copy = cluster.trays_per_rack, np.arange(self.count)[:, None]
        drawn = [self._arrangement(rng) for _ in range(min(self.count, _MOST_ARRANGEMENTS))]
        slots, racks = (np.stack(each) for each in zip(*drawn, strict=True))
        slot = slots[copy % len(drawn), ledger.trays.outages.unit]
        tray = slot + copy * self.span
        parts = [(ledger.trays.outages, tray, (slot >= 0) & (tray < self.trays))]
        if ledger.racks:
            place = racks[copy % len(drawn), ledger.racks.outages.unit]
            first, end = (-(-n * self.span // size) for n in (copy, copy + 1))
            fits = first + place < np.minimum(end, cluster.racks)
            parts.append((ledger.racks.outages, self.trays + first + place, fits))
        columns = []
        for outages, target, fits in parts:
            start, end_h = outages.start, np.minimum(outages.end, ledger.trays.hours)
            copies, which = np.nonzero(fits)
            columns.append((target[fits], start[which], end_h[which], copies))
        return Spans(*(np.concatenate(column) for column in zip(*columns, strict=True)))

    def _arrangement(self, rng: Generator) -> tuple[Ints, Ints]:
        """Each unit's tray within a copy, or −1 if it is left out; and each rack's place.

        Units that shared a rack still do, if they fit.
        """
        ledger, size = self.ledger, self.scenario.cluster.trays_per_rack
        named = len(ledger.racks.names) if ledger.racks else 0
        racks = self.span // size
        rack_at = rng.permutation(max(int(ledger.rack_of.max(initial=-1)) + 1, named, racks, 1))
        slot = np.full(ledger.trays.units, -1)
        order = rng.permutation(np.flatnonzero(ledger.rack_of >= 0))
        order = order[np.argsort(ledger.rack_of[order], kind="stable")]
        rack = ledger.rack_of[order]
        seat = np.arange(len(order)) - np.searchsorted(rack, rack)
        fits = (seat < size) & (rack_at[rack] < racks)
        slot[order[fits]] = rack_at[rack[fits]] * size + rng.permutation(size)[seat[fits]]
        free = rng.permutation(np.setdiff1d(np.arange(self.span), slot))
        slot[rng.permutation(np.flatnonzero(slot < 0))[: len(free)]] = free
        return slot, rack_at


def _rotated(spans: Spans, shift: Floats, hours: float) -> Spans:
    start, end = np.maximum(spans.start, 0) + shift, spans.end + shift
    within, wraps = start < hours, end >= hours
    unit = np.r_[spans.unit[within], spans.unit[wraps]]
    first = np.r_[start[within], np.maximum(start[wraps] - hours, 0)]
    both = Spans(unit, first, np.r_[end[within], end[wraps] - hours], unit)
    return both[both.end > 0].merged()
