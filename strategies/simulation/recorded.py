"""Hardware that fails and returns as a record says, with a real job running on it."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from strategies.arrays import Floats, Ints
from strategies.simulation import drain, placement
from strategies.simulation.drain import Drain
from strategies.simulation.jit import Records, entry_point, inner, records
from strategies.simulation.placement import BATCH, Placement
from strategies.simulation.process import Process
from strategies.simulation.schemes import job_type

_WORKING, _SPARE, _FAILED = range(3)
_RETURNS, _FAILS, _INTERRUPTS, _CRASHES = range(4)


def events_of(
    target: Ints,
    start: Floats,
    end: Floats,
    hours: float,
    faults: Floats | None = None,
    interruptions: tuple[Ints, Floats] | None = None,
) -> Records:
    """Outages of trays, and of racks, which are numbered after the trays, as events in order.

    Outages of one target must not overlap. `faults` are the times of software faults.
    `interruptions` are targets and times of faults that take nothing down.
    """
    parts = [(target, start, _FAILS), (target, end, _RETURNS)]
    if faults is not None:
        parts.append((np.zeros(len(faults), dtype=np.int64), faults, _CRASHES))
    if interruptions is not None:
        parts.append((*interruptions, _INTERRUPTS))
    events = records(sum(len(part[0]) for part in parts), floats="time", ints="target kind")
    events["target"] = np.concatenate([part[0] for part in parts])
    events["time"] = np.concatenate([part[1] for part in parts]).clip(0)
    events["kind"] = np.repeat([part[2] for part in parts], [len(part[0]) for part in parts])
    events = events[np.argsort(events["time"], kind="stable")]
    return events[events["time"] < hours]


def blocks_down(process: Process, events: Records, moments: Floats) -> Ints:
    """The blocks down at each of some moments (rows) in each zone (columns)."""
    down = np.zeros((len(moments), process.inputs.cluster.zones), dtype=np.int64)
    sizes = process.trays, process.spare_trays, process.blocks_per_rack, process.block_zones
    _count_changes(events, moments, np.zeros(process.blocks, dtype=np.int64), *sizes, down)
    return down.cumsum(axis=0)


def interruptions(events: Records, rng: Generator) -> tuple[Floats, Floats]:
    """The time of each fault, and the share of the cluster that a job must hold to be struck.

    A hardware fault strikes a job with a chance of its share. A software fault strikes any job.
    """
    faults = events[events["kind"] != _RETURNS]
    return faults["time"], rng.random(len(faults)) * (faults["kind"] != _CRASHES)


def play(process: Process, events: Records, hours: float, rng: Generator) -> dict[str, float]:
    """The job's totals per hour over some events.

    Each tray comes back when the record says, and a block is out while it has more failed trays
    than spares. Any maintenance drain moves on as it does in a simulation.
    """
    seats = placement.new_placement(process, rng)
    roles = np.arange(process.trays) >= process.trays - process.spare_trays
    trays = np.tile(roles.astype(np.int8), (process.blocks, 1))
    drained = drain.new_drain(process, seats, rng)
    job, done, now = job_type(process)(process, seats.groups["present"], 0.0), 0, -1.0
    sizes = process.spare_trays, process.blocks_per_rack
    while now < hours:
        applied, now = _apply(events[done:], hours, trays, *sizes, drained, seats, rng)
        done += applied
        job.play(placement.take_reports(seats), now)
    return {name: total / hours for name, total in job.totals().items()}


@entry_point
def _apply(
    events: Records,
    hours: float,
    trays: Records,
    spares: int,
    per_rack: int,
    drained: Drain,
    p: Placement,
    rng: Generator,
) -> tuple[int, float]:
    """Apply events and moves until the reports fill up; return how many events, and the time."""
    index = 0
    while index < len(events) or drained.state[0].next_move < hours:
        now = drained.state[0].next_move
        if index == len(events) or now < events[index].time:
            drain.move(drained, p, rng)
        else:
            now = events[index].time
            _apply_event(events[index], trays, spares, per_rack, p, rng)
            index += 1
        if p.state[0].reports >= BATCH:
            return index, now
    return index, hours


@inner
def _apply_event(
    event: Records, trays: Records, spares: int, per_rack: int, p: Placement, rng: Generator
) -> None:
    size = trays.shape[1]
    is_rack = event.target >= trays.size
    first = (event.target - trays.size) * per_rack if is_rack else event.target // size
    count = per_rack if is_rack else 1
    if event.kind == _CRASHES:
        placement.strike_any(p, event.time, rng)
    elif event.kind == _INTERRUPTS:
        if is_rack or trays[first, event.target % size] == _WORKING:
            for block in range(first, first + count):
                placement.strike(p, event.time, block)
    elif not (is_rack or _tray_changes(trays, first, event, spares, p)):
        pass
    elif event.kind == _FAILS:
        placement.take_down(p, event.time, first, count, rng)
    else:
        placement.bring_up(p, event.time, first, count, rng)


@inner
def _tray_changes(trays: Records, block: int, event: Records, spares: int, p: Placement) -> int:
    """Record a tray's change; return 1 if that takes its block out or brings it back."""
    size = trays.shape[1]
    place = event.target % size
    was, trays[block, place] = trays[block, place], _FAILED
    failed, spare = 0, -1
    for tray in range(size):
        failed += trays[block, tray] == _FAILED
        spare = tray if trays[block, tray] == _SPARE else spare
    if event.kind == _RETURNS:
        trays[block, place] = _WORKING if failed > spares else _SPARE
    elif was == _WORKING and spare >= 0:
        trays[block, spare] = _WORKING
        placement.strike(p, event.time, block)
    return int(failed == spares + 1)


@entry_point
def _count_changes(
    events: Records,
    moments: Floats,
    failed: Ints,
    trays: int,
    spares: int,
    per_rack: int,
    block_zones: Ints,
    changes: Ints,
) -> None:
    """Add up each zone's change in blocks down since the moment before.

    A rack's outage counts, in each of its blocks, as one more failed tray than there are spares.
    """
    moment, all_trays = 0, len(failed) * trays
    for event in events:
        while moment < len(moments) and moments[moment] < event.time:
            moment += 1
        if moment == len(moments) or event.kind > _FAILS:
            continue
        first, count, weight = event.target // trays, 1, 1
        if event.target >= all_trays:
            first, count, weight = (event.target - all_trays) * per_rack, per_rack, spares + 1
        for block in range(first, first + count):
            was_out = failed[block] > spares
            failed[block] += weight if event.kind == _FAILS else -weight
            changes[moment, block_zones[block]] += int(failed[block] > spares) - int(was_out)
