"""Hardware that fails and returns as a record says, with a real job running on it."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from strategies.arrays import Floats, Ints
from strategies.simulation import placement
from strategies.simulation.jit import Records, entry_point, inner, records
from strategies.simulation.placement import BATCH, Placement
from strategies.simulation.process import Process
from strategies.simulation.schemes import job_type

_WORKING, _SPARE, _FAILED = range(3)


def recorded_run(
    process: Process, target: Ints, start: Floats, end: Floats, hours: float, rng: Generator
) -> dict[str, float]:
    """Totals per hour over outages of trays, and of racks, which are numbered after the trays.

    Outages of one target must not overlap. Each tray comes back when the record says, and a block
    is out while it has more failed trays than spares.
    """
    count = len(target)
    events = records(2 * count, floats="time", ints="target down")
    events["time"], events["target"] = np.clip(np.r_[start, end], 0, None), np.tile(target, 2)
    events["down"][:count] = 1
    events = events[np.argsort(events["time"], kind="stable")]
    events = events[events["time"] < hours]

    seats = placement.new_placement(process, rng)
    roles = np.arange(process.trays) >= process.trays - process.spare_trays
    trays = np.tile(roles.astype(np.int8), (process.blocks, 1))
    job, done = job_type(process)(process, seats.groups["present"], 0.0), 0
    while done < len(events):
        done += _apply(
            events[done:], trays, process.spare_trays, process.blocks_per_rack, seats, rng
        )
        job.play(placement.take_reports(seats), float(events["time"][done - 1]))
    job.play(placement.take_reports(seats), hours)
    return {name: total / hours for name, total in job.totals().items()}


@entry_point
def _apply(
    events: Records, trays: Records, spares: int, per_rack: int, p: Placement, rng: Generator
) -> int:
    """Apply events until the reports fill up; return how many were."""
    for index in range(len(events)):
        event = events[index]
        if event.target >= trays.size:
            first, count = (event.target - trays.size) * per_rack, per_rack
        else:
            first = event.target // trays.shape[1]
            count = _tray_changes(trays, first, event, spares, p)
        if count and event.down:
            placement.take_down(p, event.time, first, count, rng)
        elif count:
            placement.bring_up(p, event.time, first, count, rng)
        if p.state[0].reports >= BATCH:
            return index + 1
    return len(events)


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
    if not event.down:
        trays[block, place] = _WORKING if failed > spares else _SPARE
    elif was == _WORKING and spare >= 0:
        trays[block, spare] = _WORKING
        placement.strike(p, event.time, block)
    return int(failed == spares + 1)
