"""The whole distribution of a zone's queue for crews over a week. Compiled.

It is for blocks with no spare trays, each of which is up, in the queue, in tests or under automatic
repair. Given the queue's length, the blocks outside it are taken as independent. That is exact if
there are no tests or automatic repairs, if no ticket waits, and if crews never go home.

A state has a column for each length of the queue, and three rows: its chance, and that chance times
the mean number of blocks in tests and under automatic repair.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.jit import compiled, inner, inner_loops
from strategies.model.supply.chains import log_weights
from strategies.model.supply.pipeline.timetable import Timetable

_CHANCE, _TESTS, _AUTOMATIC = range(3)
_RAREST = 1e-16
_TOLERANCE, _MOST_WEEKS = 1e-6, 400
_MOST_WORK, _LEAST_WEEKS = 3e7, 12
"""The most states × steps that one cell may take, and the weeks that must fit in that."""
_RAREST_IN_STORMS, _STORMY_TOLERANCE, _LEAST_STORMY_WEEKS = 1e-11, 2e-3, 4
"""In storms the result only corrects that of `history`, and starts from a closer guess."""
_NEGLIGIBLE_TICKETS = 1e-7
"""The weather need not be followed over a time in which it moves the queue by less than this."""


class Rates(NamedTuple):
    """Per hour, for one block or one crew."""

    tickets: float
    automatic_faults: float
    work: float
    tested: float
    """The share of tickets that go on to tests."""
    tests: float
    automatic_repairs: float


class Weather(NamedTuple):
    storm_share: float
    regime_h: float
    """The time in which the weather's correlation with the past falls by a factor of e."""

    @property
    def changes(self) -> tuple[float, float]:
        """The rates at which storms begin and end."""
        return self.storm_share / self.regime_h, (1 - self.storm_share) / self.regime_h


class Followed(NamedTuple):
    """Each table has a row for each step of the timetable that has a weight."""

    queue: Floats
    """P(n tickets need a crew)."""
    out: Floats
    """P(n blocks are out)."""
    unsettled: float


def follow(blocks: int, crews: int, rates: Rates, times: Timetable) -> Followed | None:
    """The week that repeats; None for a zone so large and busy that it would take too long."""
    on_duty, week_h = times.working @ times.step_h, times.step_h.sum()
    in_tests = rates.tickets * rates.tested / rates.tests
    in_automatic = rates.automatic_faults / rates.automatic_repairs
    cycle = 1 + in_tests + in_automatic
    odds = rates.tickets / cycle / rates.work * week_h / on_duty

    # It starts from the steady state of crews that are spread evenly over the week.
    state = np.zeros((3, blocks + 2))
    chance = np.exp(log_weights(blocks, max(odds, 1e-300), crews))
    state[_CHANCE, :-1] = _at_week_start(chance / chance.sum(), rates.tickets / cycle, times)
    outside = state[_CHANCE, :-1] * np.arange(blocks, -1, -1) / cycle
    state[_TESTS, :-1], state[_AUTOMATIC, :-1] = outside * in_tests, outside * in_automatic

    arrivals = blocks * rates.tickets * week_h
    width = min(np.count_nonzero(chance > _RAREST) + 20 * math.sqrt(arrivals), blocks + 1)
    outside_rate = _outside_rate(rates)
    jumps = arrivals + crews * rates.work * on_duty + outside_rate * week_h
    weeks = min(_MOST_WORK / width / (jumps + 2 * len(times.step_h)), _MOST_WEEKS)
    if weeks < _LEAST_WEEKS:
        return None
    queue, out = np.zeros((2, np.count_nonzero(times.weight), blocks + 1))
    buffers = np.zeros((3, *state.shape))
    unsettled = _repeat(crews, rates, outside_rate, times, int(weeks), state, buffers, queue, out)
    used = np.flatnonzero(out.any(axis=0))[-1] + 1
    return Followed(queue[:, :used].copy(), out[:, :used].copy(), unsettled)


def _at_week_start(chance: Floats, raising: float, times: Timetable) -> Floats:
    """A queue's chances over all time, moved to where a fluid queue stands as the week starts.

    A long queue is slow to forget its start, and only a few weeks of it may be followed.
    """
    count, step_h = np.arange(len(chance)), times.step_h
    added_h = step_h * (1 - times.working * step_h.sum() / (times.working @ step_h))
    mean_h = np.average(np.cumsum(added_h) - added_h / 2, weights=step_h)
    below = int(mean_h * raising * (chance @ count[::-1]))
    return np.roll(chance, -min(max(below, 0), int(np.argmax(chance > _RAREST))))


def _outside_rate(rates: Rates) -> float:
    """The fastest rate at which the blocks outside the queue change their states."""
    automatic = rates.automatic_faults + rates.automatic_repairs if rates.automatic_faults else 0.0
    return max(rates.tests if rates.tested else 0.0, automatic)


def follow_in_storms(
    crews: int, rates: tuple[Rates, Rates], weather: Weather, times: Timetable, state: Floats
) -> Floats | None:
    """The share of all time in each regime with each length; None if that would take too long.

    `state` is a first guess, with a state for calm and one for storm.
    """
    blocks, week_h, outside_rate = state.shape[2] - 2, times.step_h.sum(), _outside_rate(rates[1])
    arrivals = blocks * (rates[0].tickets + rates[1].tickets) * week_h
    width = np.count_nonzero(state[:, _CHANCE].sum(axis=0) > _RAREST_IN_STORMS) + arrivals / 4
    jumps = arrivals + 2 * (crews * rates[0].work * times.working + outside_rate) @ times.step_h
    weeks = min(_MOST_WORK / min(width, blocks) / (jumps + 4 * len(times.step_h)), _MOST_WEEKS)
    if weeks < _LEAST_STORMY_WEEKS:
        return None
    queue, buffers = np.zeros((2, blocks + 2)), np.zeros((3, *state.shape[1:]))
    pieces = _pieces(blocks, rates, weather, times)
    _repeat_in_storms(
        crews, rates, outside_rate, weather, times, pieces, int(weeks), state, buffers, queue
    )
    return queue


def _pieces(blocks: int, rates: tuple[Rates, Rates], weather: Weather, times: Timetable) -> Ints:
    """The times that the weather changes in each step.

    A regime that takes nearly all of the time leaves the other very brief spells, and following
    those would take millions of pieces although they hardly move the queue.
    """
    share = weather.storm_share
    moved_per_h = share * (1 - share) * blocks * (rates[1].tickets - rates[0].tickets)
    per_h = min(3 / weather.regime_h, moved_per_h / _NEGLIGIBLE_TICKETS)
    return (per_h * times.step_h).astype(np.int64) + 1


@compiled(nogil=True)
def _repeat_in_storms(
    crews: int,
    rates: tuple[Rates, Rates],
    outside_rate: float,
    weather: Weather,
    times: Timetable,
    pieces: Ints,
    weeks: int,
    state: Floats,
    buffers: Floats,
    queue: Floats,
) -> None:
    """Run weeks until they repeat, and leave the last in `queue`.

    The regimes go their own ways for a short time, and then exchange some chance (Strang, 1968).
    """
    blocks, before = state.shape[2] - 2, 0.0
    low, high = blocks - blocks, blocks
    for _ in range(weeks):
        queue[:] = 0.0
        after = 1e-300
        for step in range(len(times.step_h)):
            hours, work = times.step_h[step] / pieces[step], rates[0].work * times.working[step]
            for _ in range(pieces[step]):
                _change_weather(state, low, high, weather, hours / 2)
                lowest, highest = blocks, 0
                for regime in range(2):
                    window = _window(state[regime], low, high, _RAREST_IN_STORMS)
                    numbers = crews, work, hours, outside_rate, _RAREST_IN_STORMS
                    window = _advance(state[regime], buffers, window, rates[regime], *numbers)
                    lowest, highest = min(lowest, window[0]), max(highest, window[1])
                low, high = lowest, highest
                _change_weather(state, low, high, weather, hours / 2)
            for regime in range(2):
                for length in range(low, high + 1):
                    chance = times.weight[step] * state[regime, _CHANCE, length]
                    queue[regime, length] += chance
                    after += chance * length**2
        if abs(after - before) < _STORMY_TOLERANCE * after:
            break
        before = after


@inner_loops
def _change_weather(state: Floats, low: int, high: int, weather: Weather, hours: float) -> None:
    forgotten = -math.expm1(-hours / weather.regime_h)
    for row in range(3):
        for length in range(np.uint64(low), np.uint64(high + 1)):
            calm, stormy = state[0, row, length], state[1, row, length]
            moved = forgotten * (weather.storm_share * (calm + stormy) - stormy)
            state[0, row, length], state[1, row, length] = calm - moved, stormy + moved


@inner_loops
def _advance(
    state: Floats,
    buffers: Floats,
    window: tuple[int, int],
    rates: Rates,
    crews: int,
    work: float,
    hours: float,
    outside_rate: float,
    rarest: float,
) -> tuple[int, int]:
    """Move a state on by some hours. The `window` has its shortest and its longest queue."""
    blocks, (low, high), stage, other = state.shape[1] - 2, window, buffers[0], buffers[1]
    fastest = (blocks - low) * rates.tickets + crews * work + outside_rate
    parts = int(fastest * hours + min(3 * fastest * hours, 2)) + 1
    for _ in range(parts):
        # Shu and Osher's (1988) third-order step, which keeps every chance positive.
        low, high, part_h = max(low - 3, 0), min(high + 3, blocks), hours / parts
        numbers = low, high, crews, rates, work, part_h, buffers[2]
        _euler(state, state, 0.0, stage, *numbers)
        _euler(stage, state, 3 / 4, other, *numbers)
        _euler(other, state, 1 / 3, stage, *numbers)
        for row in range(3):
            for length in range(np.uint64(low), np.uint64(high + 1)):
                state[row, length] = stage[row, length]
        low, high = _window(state, low, high, rarest)
    return low, high


@compiled(nogil=True)
def _repeat(
    crews: int,
    rates: Rates,
    outside_rate: float,
    times: Timetable,
    weeks: int,
    state: Floats,
    buffers: Floats,
    queue: Floats,
    out: Floats,
) -> float:
    """Run weeks until they repeat, and record one more. Returns the last relative change."""
    blocks = state.shape[1] - 2
    low, high = _window(state, blocks - blocks, blocks, _RAREST)
    before, change, settled, row = 0.0, 1.0, False, 0
    for week in range(weeks):
        for step in range(len(times.step_h)):
            work, hours = rates.work * times.working[step], times.step_h[step]
            numbers = crews, work, hours, outside_rate, _RAREST
            low, high = _advance(state, buffers, (low, high), rates, *numbers)
            if settled and times.weight[step] > 0:
                _record(state, low, high, queue[row], out[row])
                row += 1
        if settled:
            break
        after = 1e-300
        for length in range(low, high + 1):
            after += (state[_CHANCE, length] * length + state[_TESTS, length]) * (length + 1)
        change, before = abs(after - before) / after, after
        settled = change < _TOLERANCE or week == weeks - 2
    return change


@inner
def _window(state: Floats, low: int, high: int, rarest: float) -> tuple[int, int]:
    """Drop the negligible lengths at either end."""
    while high > low + 4 and state[_CHANCE, high] < rarest:
        state[_CHANCE, high] = state[_TESTS, high] = state[_AUTOMATIC, high] = 0.0
        high -= 1
    while low < high - 4 and state[_CHANCE, low] < rarest:
        state[_CHANCE, low] = state[_TESTS, low] = state[_AUTOMATIC, low] = 0.0
        low += 1
    return low, high


@inner_loops
def _euler(
    now: Floats,
    start: Floats,
    kept: float,
    result: Floats,
    low: int,
    high: int,
    crews: int,
    rates: Rates,
    work: float,
    step_h: float,
    flows: Floats,
) -> None:
    """A share `kept` of `start`, plus the rest of `now` after one of Euler's steps.

    It first finds the `flows`: for each row of a state, the net flow into each length from the one
    below. No length then depends on another's result, so the processor can take several at once.
    """
    blocks, moved, one = now.shape[1] - 2, (1 - kept) * step_h, np.uint64(1)
    for row in range(3):
        flows[row, low] = flows[row, high + 1] = 0.0
    for at in range(np.uint64(low), np.uint64(high)):
        above, length = at + one, float(np.int32(at))
        chance, tests, automatic = now[_CHANCE, at], now[_TESTS, at], now[_AUTOMATIC, at]
        outside, ended = blocks - length, work * min(length + 1, crews)
        raised = rates.tickets * max(outside * chance - tests - automatic, 0.0)
        # A block that joins the queue was up, so the other blocks outside it go along as they are.
        along = raised * (outside - 1) / max(outside * chance, 1e-300)
        flows[_CHANCE, above] = raised - ended * now[_CHANCE, above]
        flows[_TESTS, above] = along * tests - ended * now[_TESTS, above]
        flows[_AUTOMATIC, above] = along * automatic - ended * now[_AUTOMATIC, above]

    for at in range(np.uint64(low), np.uint64(high + 1)):
        above, length = at + one, float(np.int32(at))
        chance, tests, automatic = now[_CHANCE, at], now[_TESTS, at], now[_AUTOMATIC, at]
        up = max((blocks - length) * chance - tests - automatic, 0.0)
        ended = work * min(length + 1, crews) * now[_CHANCE, above] * (length < high)
        chance_in = flows[_CHANCE, at] - flows[_CHANCE, above]
        tests_in = flows[_TESTS, at] - flows[_TESTS, above]
        tests_in += rates.tested * ended - rates.tests * tests
        automatic_in = flows[_AUTOMATIC, at] - flows[_AUTOMATIC, above]
        automatic_in += rates.automatic_faults * up - rates.automatic_repairs * automatic
        result[_CHANCE, at] = kept * start[_CHANCE, at] + (1 - kept) * chance + moved * chance_in
        result[_TESTS, at] = kept * start[_TESTS, at] + (1 - kept) * tests + moved * tests_in
        result[_AUTOMATIC, at] = (
            kept * start[_AUTOMATIC, at] + (1 - kept) * automatic + moved * automatic_in
        )


@inner_loops
def _record(state: Floats, low: int, high: int, queue: Floats, out: Floats) -> None:
    """The blocks out are those in the queue, and a binomial number of the others."""
    blocks = state.shape[1] - 2
    for length in range(low, high + 1):
        chance, outside = state[_CHANCE, length], blocks - length
        if chance < _RAREST:
            continue
        queue[length] = chance
        away = (state[_TESTS, length] + state[_AUTOMATIC, length]) / max(outside * chance, 1e-300)
        if away < 1e-100:
            out[length] += chance
            continue
        away = min(away, 1 - 1e-12)
        odds, middle = away / (1 - away), int(outside * away)
        ways = math.lgamma(outside + 1.0) - math.lgamma(middle + 1.0)
        ways -= math.lgamma(outside - middle + 1.0)
        peak = chance * math.exp(ways + middle * math.log(odds) + outside * math.log1p(-away))
        count, weight = middle, peak
        while count <= outside and weight > _RAREST / 100:
            out[length + count] += weight
            weight *= odds * (outside - count) / (count + 1)
            count += 1
        count, weight = middle, peak
        while count > 0 and weight > _RAREST / 100:
            weight *= count / (odds * (outside - count + 1))
            count -= 1
            out[length + count] += weight
