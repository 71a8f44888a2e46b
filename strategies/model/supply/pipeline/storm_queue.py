"""The true shape of a zone's queue for crews in storms, for blocks with no spare trays.

`history` knows how zones move together, but only the mean and the variance of each queue. One zone
on its own is a small chain of the regime and the queue's length, which gives the whole distribution
but nothing about other zones. The two are joined by quantile mapping: lengths are stretched, alike
in all of a regime's conditions, until their mixture has the distribution of that chain.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline import outages, zone_queue
from strategies.model.supply.pipeline.modulated import carried, steady_weights
from strategies.model.supply.pipeline.timetable import Timetable
from strategies.model.supply.pipeline.zone_queue import Rates, Weather

_RAREST, _TRUSTED = 1e-18, 1e-7
_MOST_ROUNDS, _TOLERANCE = 100, 1e-4


def lengths(
    blocks: int, crews: int, rates: tuple[Rates, Rates], weather: Weather, times: Timetable
) -> Floats | None:
    """P(n tickets need a crew) in calm and in storms; None if it would take too long to find."""
    on_duty = float(times.working @ times.step_h / times.step_h.sum())
    state = _steady_state(blocks, crews, rates, weather, on_duty)
    queue: Floats | None = state[:, 0]
    if not times.working.all():
        queue = zone_queue.follow_in_storms(crews, rates, weather, times, state)
    return None if queue is None else queue / queue.sum(axis=1, keepdims=True)


def _steady_state(
    blocks: int, crews: int, rates: tuple[Rates, Rates], weather: Weather, on_duty: float
) -> Floats:
    """A state of `zone_queue` for each regime, if the crews' hours were spread over the week.

    The queue's arrivals depend on the blocks that are away, in tests or under automatic repair,
    and those depend on the queue. Each is solved in turn until they agree.
    """
    tickets, faults = (np.array([[each[field]] for each in rates]) for field in range(2))
    usual, changes = rates[0], weather.changes
    damping = 1 + tickets.max() * usual.tested / usual.tests
    away, top = np.zeros((2, blocks + 1)), blocks + 1
    for done in range(_MOST_ROUNDS):
        ending = usual.work * on_duty * np.minimum(np.arange(top), crews)
        outside, raising = blocks - np.arange(top), tickets * (1 - away[:, :top])
        chance = steady_weights(raising * outside, ending, *changes)
        chance /= chance.sum()
        tests, automatic = np.zeros((2, 2, top))
        along = raising * np.maximum(outside - 1, 0)
        if usual.tested:
            entering = np.roll(usual.tested * ending * chance, -1, axis=1)
            tests = carried(entering, np.full(2, usual.tests), along, ending, *changes)
        if faults.any():
            entering = faults * np.maximum(outside * chance - tests, 0)
            leaving = usual.automatic_repairs + faults.ravel()
            automatic = carried(entering, leaving, along, ending, *changes)
        found = np.clip((tests + automatic) / np.maximum(outside * chance, 1e-300), 0, 1 - 1e-9)
        change = found - away[:, :top]
        away[:, :top] += change / damping
        if (chance * np.abs(change)).sum() < _TOLERANCE:
            break
        if not done:  # The first round has no block away, so its queue is the longest.
            top = min(top, int(np.flatnonzero(chance.sum(axis=0) > _RAREST)[-1]) + 2)
    state = np.zeros((2, 3, blocks + 2))
    state[:, :, : chance.shape[1]] = np.stack([chance, tests, automatic], axis=1)
    return state


def stretches(table: Floats, true: Floats, blocks: int) -> Floats:
    """For each regime and true length, the length of the same rank in a table of `outages`.

    Beyond the lengths that are common enough to trust, the two keep their last distance.
    """
    closed = outages.beta_binomial(blocks, table[outages.QUEUED], table[outages.EXCESS], _RAREST)
    count, found = np.arange(blocks + 1.0), np.empty((2, blocks + 1))
    for regime in range(2):
        weight = table[outages.WEIGHT] * (table[outages.STORM] == regime)
        ours, wanted = (
            _above(weight @ closed / weight.sum()),
            _above(true[regime, : blocks + 1])[1:],
        )
        known = np.flatnonzero((wanted > _TRUSTED) & (wanted < 1 - _TRUSTED))
        found[regime] = count
        if len(known):
            ranks = np.interp(-wanted[known], -ours, np.append(-1, count))
            found[regime] += np.interp(count, known, ranks - known)
    return found


def stretched(closed: Floats, stretch: Floats) -> Floats:
    """Distributions of the queue, a row for each, with their lengths moved by one of
    `stretches`."""
    above = _above(closed)
    used = np.count_nonzero(above.any(axis=0))
    width = min(np.searchsorted(stretch, used) + 1, len(stretch))
    place = np.clip(stretch[:width] + 1, 0, len(stretch) - 1e-9)
    below = place.astype(np.int64)
    moved = above[:, below] + (place - below) * (above[:, below + 1] - above[:, below])
    moved[:, -1] = 0
    result = np.zeros(closed.shape)
    result[:, :width] = np.maximum(-np.diff(moved, prepend=above[:, :1]), 0)
    return result


def _above(chances: Floats) -> Floats:
    """P(more than n) from n = −1, along the last axis."""
    above = np.zeros((*chances.shape[:-1], chances.shape[-1] + 1))
    np.cumsum(chances[..., ::-1], axis=-1, out=above[..., -2::-1])
    return above
