"""A block with spare trays and `batch` visits, followed round the week while its parts come late.

A wait for parts and a weekend can overlap, so the two do not add up. What a wait costs also depends
on the hour at which it ends. Here every part is late by the same time. It holds where there are no
storms, and for unlimited crews: `late_crews` adds their queue.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner, inner_loops
from strategies.model.supply.pipeline import courses, history, outages, stock
from strategies.model.supply.pipeline.courses import Repairs
from strategies.model.supply.pipeline.late_batch import BATCH, Block
from strategies.model.supply.pipeline.lengths import chance_out, length_for
from strategies.model.supply.pipeline.orders import Shelf
from strategies.model.supply.pipeline.passage import passage
from strategies.model.supply.pipeline.waits import felt_waits
from strategies.scenario.hours import WEEK_H

_STEP_H = 0.5
_STEPS = round(WEEK_H / _STEP_H)
_DELAYS = np.unique(np.round(1.25 ** np.arange(37))).astype(np.int64)
_WAITS_H = np.r_[0, _DELAYS - 0.5] * _STEP_H
"""The waits that are followed. A part is claimed within a step, and comes at the end of one."""
_FADES_FROM_H = _WAITS_H[-1] / 2
"""Longer waits and repairs take many weeks to follow, and the hour hardly matters to them."""
_MOST_SPARES = 16
"""The work grows with their square."""
_MOST_WEEKS, _TOLERANCE = 2000, 1e-4
_WORK, _TESTS, _AUTOMATIC = range(3)


class Weekly(NamedTuple):
    out: Floats
    """A block's chance of being out, in each condition and at each of a backlog's nodes."""
    strength: Floats
    """How far that is to be heeded at each node, from 0 to 1."""


class _Rates(NamedTuple):
    """Per step."""

    failing: float
    """Of one tray."""
    work: Floats
    """Of the hands-on work in each step of the week."""
    tests: float
    automatic: float


def applies(repairs: Repairs, block: Block) -> bool:
    """With one spare tray, a `Shelf` gives every discipline as `batch`."""
    calm = repairs.week is not None and not repairs.storm_share
    return calm and 0 < block.spares <= _MOST_SPARES and block.discipline == BATCH


def in_table(repairs: Repairs, shelf: Shelf, backlog: stock.Backlog) -> Weekly | None:
    """For the conditions of `courses.table_of`. None if this does not apply."""
    block = shelf.block
    if not applies(repairs, block) or backlog.nodes[0].shape[1] == 1:
        return None
    waits, strength = waits_at(shelf, backlog)
    if not strength.any():
        return None
    waits_h = waits / (block.trays * shelf.calm_rate)
    place = np.interp(waits_h * (strength > 0), _WAITS_H, np.arange(len(_WAITS_H)))
    below = np.minimum(place.astype(np.int64), len(_WAITS_H) - 2)
    lengths = np.zeros((len(_WAITS_H), courses.course_of(repairs).table.shape[1]))
    for point in np.union1d(below, below + 1).tolist():
        lengths[point] = _lengths(repairs, block, point)
    between = lengths[below].T + (place - below) * (lengths[below + 1] - lengths[below]).T
    return Weekly(chance_out(between, block.spares), strength)


def waits_at(shelf: Shelf, backlog: stock.Backlog) -> tuple[Floats, Floats]:
    """The one wait that stands for each node, in the units of `late_parts`, and its `strength`.

    An outage takes a wait after each of its failures, and only the last is that of a block out.
    """
    backorders, waits = backlog.nodes[0][[stock.BACKORDERS, stock.WAIT]]
    running, out = np.maximum(felt_waits(shelf, backorders, waits), 0)
    last = 1 / (shelf.block.spares + 1)
    felt = running ** (1 - last) * out**last
    longest_h = np.maximum(felt / (shelf.block.trays * shelf.calm_rate), shelf.repair_h)
    return felt, np.clip(2 - longest_h / _FADES_FROM_H, 0, 1)


@lru_cache(maxsize=4096)
def _lengths(repairs: Repairs, block: Block, point: int) -> Floats:
    """The `length_for` each of a course's conditions, at one of the waits.

    The course is the finer of the two, so only what the wait adds is taken from here.
    """
    known = courses.course_of(repairs).table[outages.OUT]
    prompt, late = _chances(repairs, block, 0), _chances(repairs, block, point)
    added = np.maximum(late - prompt, 0) / np.maximum(1 - prompt, 1e-12)
    return length_for(known + (1 - known) * added, block.spares)


@lru_cache(maxsize=256)
def _chances(repairs: Repairs, block: Block, point: int) -> Floats:
    rates, times_h = _rates(repairs)
    delay = int(_DELAYS[point - 1]) if point else 0
    out = _follow(block, rates, delay)
    return np.asarray(np.interp(times_h, (np.arange(_STEPS) + 1) * _STEP_H, out, period=WEEK_H))


@lru_cache(maxsize=64)
def _rates(repairs: Repairs) -> tuple[_Rates, Floats]:
    """The rates, and the time of each of the course's conditions. Both start with its timetable."""
    course = courses.course_of(repairs)
    times, steps = course.times, course.table[history.STEP].astype(np.int64)
    ends_h, edges_h = np.r_[0, np.cumsum(times.step_h)], np.arange(_STEPS + 1) * _STEP_H
    worked_h = np.interp(edges_h, ends_h, np.r_[0, np.cumsum(times.step_h * times.working)])
    work, times_h = np.maximum(np.diff(worked_h), 0) / repairs.work_h, ends_h[steps + 1]
    tests, automatic = (_STEP_H / max(h, 1e-6) for h in (repairs.tests_h, repairs.automatic_h))
    return _Rates(_STEP_H * repairs.calm_rate, work, tests, automatic), times_h


@compiled(nogil=True)
def _follow(block: Block, rates: _Rates, delay: int) -> Floats:
    """The chance of being out after each step, once the week repeats. `delay` is in steps.

    `ready` has the chances by failed trays and stage of a visit that can go on, and `stalled` those
    of a ticket that lacks a part. `claims` has what stalled in each of the last steps.
    """
    last = block.spares + 1
    ready, stalled = np.zeros((last + 1, 3)), np.zeros((last + 1, 2))
    claims, out = np.zeros((max(delay, 1), last + 1, 2)), np.zeros(_STEPS)
    failing = rates.failing * (block.trays - np.arange(last + 1.0)) * (np.arange(last + 1) < last)
    passages = np.empty((_STEPS, last + 1, 3, 3))
    for step in range(_STEPS):
        for failed in range(last + 1):
            passages[step, failed, _WORK] = passage(failing[failed] + rates.work[step], 1.0)
            passages[step, failed, _TESTS] = passage(failing[failed] + rates.tests, 1.0)
            passages[step, failed, _AUTOMATIC] = passage(failing[failed] + rates.automatic, 1.0)
    waiting = np.empty((last + 1, 3))
    for failed in range(last + 1):
        waiting[failed] = passage(failing[failed], 1.0)
    needing = block.needing if delay else 0.0
    kept = _kept_stalled(block, failing, waiting, delay)
    ready[0, _WORK], calm = 1.0, 0
    for week in range(_MOST_WEEKS):
        change = total = 0.0
        for step in range(_STEPS):
            slot = claims[(week * _STEPS + step) % len(claims)]
            _deliver(kept, slot, stalled, ready)
            ends = rates.work[step], rates.tests, rates.automatic
            _advance(block, needing, failing, ends, passages[step], waiting, ready, stalled, slot)
            now = ready[last].sum() + stalled[last].sum()
            change, total, out[step] = change + abs(now - out[step]), total + now, now
        # Nothing need change while the first parts are on their way.
        calm = calm + 1 if change <= _TOLERANCE * total else 0
        if calm * _STEPS > delay:
            break
    return out


@compiled(cache=False)
def _kept_stalled(block: Block, failing: Floats, waiting: Floats, delay: int) -> Floats:
    """For a ticket that stalls with some failed trays, its chances of each number when the part
    comes, and of having needed no other."""
    last = block.spares + 1
    kept = np.zeros((last + 1, last + 1))
    for first in range(1, last + 1):
        for step in range(delay):
            added = 1.0 * (step == 0)
            for failed in range(first, last + 1):
                through, stay, half_stay = waiting[failed]
                time = kept[first, failed] * stay + added * half_stay
                kept[first, failed] = kept[first, failed] * through + added * stay
                added = time * failing[failed] * _unneeded(block, block.needing, failed + 1)
    return kept


@inner
def _unneeded(block: Block, needing: float, failed: int) -> float:
    """The chance that the failure that leads to this many leaves a ticket, but needs no part."""
    return max((block.ticketed if failed in (1, block.spares + 1) else 1.0) - needing, 0.0)


@inner_loops
def _deliver(kept: Floats, claims: Floats, stalled: Floats, ready: Floats) -> None:
    """The parts for the `claims` of one step come."""
    last = len(kept) - 1
    for first in range(1, last + 1):
        for failed in range(first, last + 1):
            for stage in range(2):
                chance, now = kept[first, failed] * claims[first, stage], stage * (failed < last)
                stalled[failed, now] -= chance
                ready[failed, now] += chance


@inner_loops
def _advance(
    block: Block,
    needing: float,
    failing: Floats,
    ends: tuple[float, float, float],
    passages: Floats,
    waiting: Floats,
    ready: Floats,
    stalled: Floats,
    claims: Floats,
) -> None:
    """One step, through the failed trays in order. What a state gets is spread evenly over it."""
    working, testing, mending = ends
    last, mended = block.spares + 1, 0.0
    work = ready[0, _WORK] * waiting[0, 1] * failing[0]
    tests = automatic = stalled_work = stalled_tests = 0.0
    ready[0, _WORK] -= work
    for failed in range(1, last + 1):
        if failed in (1, last):  # A visit opens.
            work, stalled_work = work + tests + automatic, stalled_work + stalled_tests
            tests = stalled_tests = 0.0
            automatic = (work + stalled_work) * (1 - block.ticketed)
        claims[failed, _WORK] = needing * (work + stalled_work)
        claims[failed, _TESTS] = needing * (tests + stalled_tests)
        unneeded = _unneeded(block, needing, failed)
        added = claims[failed, _WORK] + unneeded * stalled_work
        stalled_work = _pass(stalled[failed], _WORK, added, waiting[failed])
        added = claims[failed, _TESTS] + unneeded * stalled_tests
        stalled_tests = _pass(stalled[failed], _TESTS, added, waiting[failed])
        work = _pass(ready[failed], _WORK, unneeded * work, passages[failed, _WORK])
        added = unneeded * tests + work * working
        tests = _pass(ready[failed], _TESTS, added, passages[failed, _TESTS])
        automatic = _pass(ready[failed], _AUTOMATIC, automatic, passages[failed, _AUTOMATIC])
        mended += tests * testing + automatic * mending
        rate = failing[failed]
        work, tests, automatic = work * rate, tests * rate, automatic * rate
        stalled_work, stalled_tests = stalled_work * rate, stalled_tests * rate
    ready[0, _WORK] += mended


@inner
def _pass(chances: Floats, stage: int, added: float, factors: Floats) -> float:
    """Move one state on by a step, given its `passage`. Returns the time that is spent in it."""
    time = chances[stage] * factors[1] + added * factors[2]
    chances[stage] = chances[stage] * factors[0] + added * factors[1]
    return float(time)
