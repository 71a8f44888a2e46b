"""A zone followed through working hours and storms, compiled.

Given the history of the weather, a zone is described by one block's chain and by the excess
variance of its queue for crews. That description is a *scenario* here. At each step every scenario
splits into one in calm and one in a storm, and those with a like number of failed trays are merged,
as in a Gaussian-sum filter. The week repeats until nothing changes. With no storms there is one
scenario, and with no queue either the result is the block's exact periodic steady state.
"""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.jit import compiled, inner, inner_loops
from strategies.model.supply.pipeline import crew_shares, outages, settling
from strategies.model.supply.pipeline.merging import merge, workspace
from strategies.model.supply.pipeline.queueing import crews_at_work
from strategies.model.supply.pipeline.scenarios import (
    ALL,
    EARLIER_STORM,
    EXCESS,
    ORDERS,
    OTHER_ROWS,
    UNQUEUED,
    URGENT,
    WEIGHT,
    Site,
)
from strategies.model.supply.pipeline.stages import CLOCK, FAILURE, URGENT_WORK, BlockChain
from strategies.model.supply.pipeline.timetable import Timetable

MISSING, RAISED, STALLED = range(outages.ROWS, outages.ROWS + 3)
STEP, QUEUE_EXCESS, TICKETS, AT_WORK = range(outages.ROWS + 3, outages.ROWS + 7)
"""Further rows of the result: a block's mean failed trays, counted while it runs; the net rate at
which failures and parts add to a zone's tickets that need a crew; its tickets that lack a part; the
step of the timetable; and the excess variance of the tickets that need a crew, their number, and
the crews that are at work."""

_LONGEST_SERIES = 20.0
_EVEN_DEVIATIONS = 6.0
"""The standard deviations, either side of the mean, within which bins are about equally wide."""
_AVERAGING = 0.5
"""A block stays out about as long as a queue keeps its length, so it sees half the variance.
The other half counts too, but only in proportion: a block that is out is itself in the queue."""


def follow(chain: BlockChain, times: Timetable, site: Site) -> tuple[Floats, float]:
    """A table of `outages` over one period, and the relative change that was left in the last."""
    states, most = len(chain.failed), 4 * site.bins + 8
    now = np.zeros((states + OTHER_ROWS, most))
    count = 2 if site.storm_share > 0 else 1
    working = float(times.weight @ times.working)
    guess = settling.first_guess(chain, site, working, np.zeros((4, states + 4)))
    now[:states, :count] = guess[:, None]
    now[ORDERS, :count] = now[EARLIER_STORM, :count] = site.storm_share
    now[WEIGHT, :2] = 1 - site.storm_share, site.storm_share
    table, left = np.zeros((AT_WORK + 1, most * np.count_nonzero(times.weight))), math.inf
    if site.crews and count == 1 and (left := _leap(chain, times, site, now)) < site.tolerance:
        times = times._replace(most_periods=2)
    least = settling.least_periods(chain, times, site, guess)
    recorded, change = _repeat(chain, times, site, now, 1, count, least, table)
    return table[:, :recorded].copy(), min(change, left)


def _leap(chain: BlockChain, times: Timetable, site: Site, now: Floats) -> float:
    """With no storms, move `now` to the period that repeats. Returns the change that is left."""
    once, unused = times._replace(most_periods=1), np.zeros((0, 0))

    def after_a_period(scenario: Floats) -> Floats:
        now[:ORDERS, 0] = scenario
        _repeat(chain, once, site, now, 1, 1, 0, unused)
        return now[:ORDERS, 0].copy()

    start, states = now[:ORDERS, 0].copy(), len(chain.failed)
    now[:ORDERS, 0], change = settling.fixed_point(after_a_period, start, states, site.tolerance)
    return change


@compiled(nogil=True)
def _repeat(
    chain: BlockChain,
    times: Timetable,
    site: Site,
    start: Floats,
    calm: int,
    count: int,
    least: int,
    table: Floats,
) -> tuple[int, float]:
    """Run at least `least` periods until they repeat, and record one more, with its change.

    Of the `count` scenarios in `start`, the first `calm` are in calm. The first is changed to
    what it is at the end. If there may be only one period, no columns are recorded.
    """
    # The arrays are made here because numba, unlike numpy, aligns them for vector instructions.
    now, other = start.copy(), np.zeros(start.shape)
    buffers = np.zeros((len(chain.rate) + 3 * len(chain.failed), now.shape[1]))
    queues = np.zeros((3, crew_shares.QUEUE_ROWS, now.shape[1]))
    work = workspace(site.bins + 2, len(now) - 1)
    before, change, recorded, settled = (0.0, 0.0), 1.0, count - count, False
    for period in range(least + times.most_periods):
        for step in range(len(times.step_h)):
            step_h, working = times.step_h[step], times.working[step]
            _advance(chain, site, now, calm, count, step_h, working, buffers, queues)
            kept = _weather_kept(times.weather_h[step], site)
            if settled and times.weight[step] > 0:
                _record(chain, site, now, calm, count, math.sqrt(kept), queues[0], table, recorded)
                for at in range(recorded, recorded + count):
                    table[outages.WEIGHT, at] *= times.weight[step]
                    table[AT_WORK, at] *= working
                    table[STEP, at] = step
                recorded += count
            if kept < 1:
                calm, count = _change_weather(
                    chain, site, now, calm, count, kept, other, buffers, work
                )
                now, other = other, now
        if settled:
            break
        after = _spread_of_outages(chain, now, count)
        change = abs(after[0] - before[0]) / after[0] + abs(after[1] - before[1]) / after[1] / 2
        settled = change < site.tolerance or period == least + times.most_periods - 2
        before, settled = after, settled and period >= least
    for row in range(len(start)):
        start[row, 0] = now[row, 0]
    return recorded, change


@inner
def _weather_kept(hours: float, site: Site) -> float:
    """The correlation between two regimes in a row that gives long spans their true variance."""
    return max((2 * site.regime_h - hours) / (2 * site.regime_h + hours), 0.0) if hours else 1.0


@inner_loops
def _advance(
    chain: BlockChain,
    site: Site,
    now: Floats,
    calm: int,
    count: int,
    step_h: float,
    working: float,
    buffers: Floats,
    queues: Floats,
) -> None:
    """Move every scenario on by one step, in which its regime and its service rates are fixed."""
    moves, states = len(chain.rate), len(chain.failed)
    rates = buffers[:moves]
    for move in range(moves):
        rate, driver = chain.rate[move], chain.driver[move]
        in_calm = site.calm_rate if driver == FAILURE else 1.0 if driver == CLOCK else working
        in_storm = site.storm_rate if driver == FAILURE else in_calm
        for at in range(count):
            rates[move, at] = rate * (in_calm if at < calm else in_storm)
    if site.crews:
        crew_shares.share_out_crews(chain, site, now, calm, count, step_h, working, rates, queues)
    _uniformize(chain, now, count, step_h, rates, buffers[moves : moves + 3 * states])
    forgotten, delivered = -math.expm1(-step_h / site.repair_h), -math.expm1(-step_h / site.lead_h)
    for at in range(count):
        change = forgotten * ((at >= calm) - now[EARLIER_STORM, at])
        now[ORDERS, at] += delivered * (now[EARLIER_STORM, at] + change / 2 - now[ORDERS, at])
        now[EARLIER_STORM, at] += change


@inner_loops
def _uniformize(
    chain: BlockChain, now: Floats, count: int, step_h: float, rates: Floats, buffers: Floats
) -> None:
    """The chain's chances after a step, as a Poisson mixture of jumps (Jensen, 1953)."""
    states, moves = len(chain.failed), len(chain.rate)
    staying, term, after = buffers[:states], buffers[states : 2 * states], buffers[2 * states :]
    for state in range(states):
        for at in range(count):
            staying[state, at] = 0.0
    for move in range(moves):
        source = np.uint64(chain.source[move])
        for at in range(count):
            staying[source, at] += rates[move, at]
    fastest = 1e-300
    for state in range(states):
        for at in range(count):
            fastest = max(fastest, staying[state, at])
    for state in range(states):
        for at in range(count):
            staying[state, at] = 1 - staying[state, at] * (1 / fastest)

    parts = int(fastest * step_h / _LONGEST_SERIES) + 1
    jumps, least = fastest * step_h / parts, 1e-12 if count == 1 else 1e-5
    for _ in range(parts):
        chance = math.exp(-jumps)
        left, made = 1 - chance, 0
        for state in range(states):
            for at in range(count):
                term[state, at] = now[state, at]
                now[state, at] *= chance
        while left > 0:
            made += 1
            chance *= jumps / made
            if made > 2 and made > jumps and chance < least:
                chance = left
            left -= chance
            for state in range(states):
                for at in range(count):
                    after[state, at] = term[state, at] * staying[state, at]
            for move in range(moves):
                source, target = np.uint64(chain.source[move]), np.uint64(chain.target[move])
                for at in range(count):
                    after[target, at] += term[source, at] * rates[move, at] * (1 / fastest)
            for state in range(states):
                for at in range(count):
                    now[state, at] += chance * after[state, at]
            term, after = after, term


@inner_loops
def _change_weather(
    chain: BlockChain,
    site: Site,
    now: Floats,
    calm: int,
    count: int,
    kept: float,
    merged: Floats,
    buffers: Floats,
    work: Floats,
) -> tuple[int, int]:
    """Split and merge the scenarios into `merged`. Returns how many are in calm, and in all."""
    states = len(chain.failed)
    failed, position, weight = buffers[0, :count], buffers[1, :count], buffers[2, :count]
    for at in range(count):
        failed[at] = 0.0
    for state in range(states):
        counted = chain.failed[state]
        if not chain.queued[state]:
            counted *= site.lasting[0] if chain.in_tests[state] else site.lasting[1]
        for at in range(count):
            failed[at] += now[state, at] * counted
    _place(failed, now[WEIGHT], site.bins, position)

    start = end = count - count  # numba would compile `merge` a second time for a literal 0.
    for regime in range(2):
        for at in range(count):
            stormy = site.storm_share + kept * ((at >= calm) - site.storm_share)
            weight[at] = now[WEIGHT, at] * (stormy if regime else 1 - stormy)
        start, end = end, merge(weight, failed, position, now, work, merged, end)
    for at in range(end):
        total = 0.0
        for state in range(states):
            merged[state, at] = max(merged[state, at], 0.0)
            total += merged[state, at]
        for state in range(states):
            merged[state, at] /= total
    return start, end


@inner
def _place(failed: Floats, weight: Floats, bins: int, position: Floats) -> None:
    """Spread the scenarios over the bins by the roots of their failed trays.

    The scale shrinks far from the mean. Otherwise the rarest scenarios would leave the likely ones
    only a bin or two, and the result would jump about as the inputs change.
    """
    mean = variance = 0.0
    for at in range(len(failed)):
        position[at] = math.sqrt(failed[at])
        mean += weight[at] * position[at]
    for at in range(len(failed)):
        variance += weight[at] * (position[at] - mean) ** 2
    low, high, reach = 1.0, -1.0, _EVEN_DEVIATIONS**2 * variance + 1e-200
    for at in range(len(failed)):
        position[at] = (position[at] - mean) / math.sqrt(reach + (position[at] - mean) ** 2)
        low, high = min(low, position[at]), max(high, position[at])
    for at in range(len(failed)):
        position[at] = (position[at] - low) / max(high - low, 1e-100) * bins


@inner_loops
def _spread_of_outages(chain: BlockChain, now: Floats, count: int) -> tuple[float, float]:
    """The mean and the mean square of a block's failed trays, by which convergence is judged."""
    mean = square = 1e-300
    for at in range(count):
        failed = 0.0
        for state in range(len(chain.failed)):
            failed += now[state, at] * chain.failed[state]
        mean += now[WEIGHT, at] * failed
        square += now[WEIGHT, at] * failed**2
    return mean, square


@inner_loops
def _record(
    chain: BlockChain,
    site: Site,
    now: Floats,
    calm: int,
    count: int,
    kept: float,
    queue: Floats,
    table: Floats,
    first: int,
) -> None:
    """Write a column of the result for each scenario, from column `first`."""
    crew_shares.ticket_moments(chain, site, now, count, ALL, queue)
    for at in range(count):
        column, out, open_tickets, flow, raised, urgent = first + at, 0.0, 0.0, 0.0, 0.0, 0.0
        waiting = 0.0
        for state in range(len(chain.failed)):
            waiting += now[state, at] * chain.out[state] * chain.stalled[state]
            out += now[state, at] * chain.out[state]
            urgent += now[state, at] * chain.out[state] * chain.queued[state] * site.queueing
            table[MISSING, column] += now[state, at] * chain.failed[state] * (1 - chain.out[state])
            table[STALLED, column] += now[state, at] * chain.stalled[state] * site.queueing
            open_tickets += now[state, at] * (chain.queued[state] + chain.in_tests[state])
        open_tickets += table[STALLED, column] / site.queueing
        rate = site.calm_rate if at < calm else site.storm_rate
        for move in range(len(chain.rate)):
            source, target = chain.source[move], chain.target[move]
            moving, added = chain.rate[move] * now[source, at], chain.queued[target]
            if chain.driver[move] == FAILURE:
                flow += moving * chain.out[target]
                raised += moving * (added - chain.queued[source]) * rate
            elif chain.stalled[target] < chain.stalled[source]:
                raised += moving * (added - chain.queued[source])
        row = EXCESS[URGENT]
        excess = now[row, at] + 2 * now[row + 1, at] + now[row + 2, at]
        # The longer that queue is, the fewer blocks are left to be out and `waiting` for a part.
        excess *= (1 - waiting / max(1 - urgent / site.queueing, 1e-12)) ** 2
        tickets, variance = queue[crew_shares.MEAN, at], queue[crew_shares.VARIANCE, at]
        queued = tickets / site.queueing
        if site.spares:
            # Outages grow about as the open tickets do, to the power of the spare trays.
            row, queued = EXCESS[ALL], out
            in_tickets = now[row, at] + 2 * now[row + 1, at] + now[row + 2, at]
            slope = site.spares * out * (1 - out) / max(open_tickets, 1e-100)
            seen = site.undelayed * (_AVERAGING + (1 - _AVERAGING) / site.spares)
            excess += seen * min(slope, 1.0) ** 2 * in_tickets
        served = first_served = 1.0
        if site.crews:
            served = crews_at_work(tickets, variance + now[row, at], site.crews)[0]
            spread = urgent * (1 - urgent / site.queueing) + now[EXCESS[URGENT], at]
            first_served = crews_at_work(urgent, spread, site.crews)[0]
        table[outages.OUT, column], table[outages.QUEUED, column] = out, queued
        table[outages.DAMAGED, column] = max(1 - now[0, at], out)
        table[outages.EXCESS, column] = max(excess, 0.0)
        table[outages.FLOW, column] = flow * rate
        table[outages.CLEARING, column] = _ending(chain, now[:, at], first_served) - flow * rate
        table[RAISED, column] = raised * site.queueing
        table[outages.EARLIER_STORM, column] = now[EARLIER_STORM, at]
        table[outages.ORDERS, column] = now[ORDERS, at]
        if site.crews and site.regime_h < math.inf and not site.spares:
            table[outages.SURGE, column] = tickets / site.queueing - now[UNQUEUED, at]
        table[outages.STORM, column] = site.storm_share + kept * ((at >= calm) - site.storm_share)
        table[outages.WEIGHT, column] = now[WEIGHT, at]
        table[QUEUE_EXCESS, column] = max(now[row, at], 0.0)
        table[TICKETS, column], table[AT_WORK, column] = tickets, served * tickets


@inner
def _ending(chain: BlockChain, chances: Floats, served: float) -> float:
    """Outages that end per block and working hour, if this share of their tickets has a crew."""
    ending = 0.0
    for move in range(len(chain.rate)):
        source, target = chain.source[move], chain.target[move]
        if chain.out[source] > chain.out[target]:
            speed = served if chain.driver[move] == URGENT_WORK else 1.0
            ending += speed * chain.rate[move] * chances[source]
    return ending
