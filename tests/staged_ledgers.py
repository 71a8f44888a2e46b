"""Ledgers from a known repair process, stepped through the calendar hour by hour."""

import csv
import math
import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

MONDAY = datetime(2025, 1, 6)
OFFICE = frozenset(24 * day + hour for day in range(5) for hour in range(8, 18))


@dataclass
class Ticket:
    """Hours since MONDAY. A stage that the ticket did not go through is None."""

    unit: str
    start: float
    end: float
    arrived: float | None = None
    begun: float | None = None
    finished: float | None = None
    labour: float | None = None


def after_working(time, hours, worked):
    """When so many hours of work are done, given the hours of the week that are worked."""
    while True:
        left = math.floor(time) + 1 - time
        if worked is None or math.floor(time) % 168 in worked:
            if hours < left:
                return time + hours
            hours -= left
        time = math.floor(time) + 1.0


def ticket(rng, unit, start, *, hands_on, tests=0, worked=None, share=0, lead=0, automatic=(0, 0)):
    if rng.random() < automatic[0]:
        return Ticket(unit, start, start + rng.expovariate(1 / automatic[1]))
    arrived = start + rng.expovariate(1 / lead) if rng.random() < share else None
    labour = rng.expovariate(1 / hands_on)
    begun = after_working(arrived or start, 0, worked)
    finished = after_working(begun, labour, worked)
    end = finished + (rng.expovariate(1 / tests) if tests else 0)
    return Ticket(unit, start, end, arrived, begun, finished, labour)


def tickets(seed=0, *, units=500, mtbf=2000, weeks=26, **process):
    rng, found = random.Random(seed), []
    for unit in range(units):
        time = rng.expovariate(1 / mtbf)
        while time < 168 * weeks:
            found.append(ticket(rng, f"n{unit}", time, **process))
            time = found[-1].end + rng.expovariate(1 / mtbf)
    return sorted(found, key=lambda one: one.start)


def window(weeks=26, units=500):
    return {"units": units, "start": "2025-01-06", "end": stamp(168 * weeks, math.inf)}


def stamp(hours, until):
    """Blank for what had not happened when the ledger was exported."""
    if hours is None or hours > until:
        return ""
    return f"{MONDAY + timedelta(hours=hours):%Y-%m-%d %H:%M:%S}"


def _plain(one, until):
    return [{"node": one.unit, "start": stamp(one.start, until), "end": stamp(one.end, until)}]


def _times(one, until):
    times = {
        "Opened": one.start,
        "Part ordered": one.arrived and one.start,
        "Part arrived": one.arrived,
        "Technician on site": one.begun,
        "Repair finished": one.finished,
        "Returned to service": one.end,
    }
    return [{"Host": one.unit, **{title: stamp(time, until) for title, time in times.items()}}]


def _durations(one, until):
    filled = one.end <= until and one.labour is not None
    lengths = {
        "Waiting for parts (h)": filled and one.arrived and one.arrived - one.start,
        "Labour minutes": filled and 60 * one.labour,
        "Test time (h)": filled and one.end - one.finished,
    }
    return [_plain(one, until)[0] | {k: f"{v:.4f}" if v else "" for k, v in lengths.items()}]


def _steps(one):
    steps = [
        ("down", one.start),
        ("Waiting for parts", one.arrived and one.start),
        ("awaiting technician", one.arrived or (one.begun and one.start)),
        ("In repair", one.begun),
        ("burn-in", one.finished),
        ("up", one.end),
    ]
    return [(state, time) for state, time in steps if time is not None]


def _log(title):
    return lambda one, until: [
        {"time": stamp(time, until), "node": one.unit, title: state}
        for state, time in _steps(one)
        if time <= until
    ]


def _spans(one, until):
    steps = _steps(one)
    return [
        {"node": one.unit, "state": state, "start": stamp(time, until), "end": stamp(end, until)}
        for (state, time), (_, end) in pairwise(steps)
        if time <= until
    ]


FORMS = {
    "plain": _plain,
    "times": _times,
    "durations": _durations,
    "states": _log("state"),
    "events": _log("event"),
    "spans": _spans,
}


def write(path, found, form, weeks=26):
    rows = [row for one in found for row in FORMS[form](one, 168 * weeks)]
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
