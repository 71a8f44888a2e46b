"""Do repairs end only in part of the week?

Each candidate is a run of days with the same whole hours on each. Under the null hypothesis a
repair's length does not depend on when in the week it began, which gives the share of ends to
expect inside a candidate. Chernoff's bound, times the number of candidates, limits the chance that
any holds as many more as the best one does. Ends that come in batches count for fewer.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import UTC, timedelta
from functools import cache

import numpy as np
from scipy import special

from strategies.arrays import Floats, Ints
from strategies.ledger.records import Ledger
from strategies.ledger.times.bulk import EPOCH
from strategies.ledger.times.clock import Clock

FALSE_ALARMS = 0.01
MOST_AT_ANY_HOUR = 0.15
"""The rate of ends outside the hours may be this share of what it would be with no pattern."""
QUICK_H = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0)
"""Automatic repairs end at any hour, so the test is repeated without repairs up to each length."""
FEWEST_WEEKS, FEWEST_ENDS = 3, 12

_WEEK, _DAY = 168, 24
_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_FEWEST_DAYS, _SHORTEST_SHIFT, _LONGEST_SHIFT = 4, 6, 20
_BUSY, _LEAST_BUSY_SHARE = 0.2, 0.8
_BATCH_H = 8
_THURSDAY_H = 72
"""The hour of the week at which 1970 began."""


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkingHours:
    """The part of the week in which repairs end, all or nearly all.

    Attributes
    ----------
    hours, timezone
        The hours, as `repair.hours` takes them, and their time zone. That is None if the ledger's
        times are plain numbers, whose 0 then stands for Monday at 00:00.
    of_hands_on, longer_than_h
        Whether the hands-on work was tested, and not the whole repair; and the length up to which
        quick repairs were left out.
    repairs, inside_share, expected_share
        The ends tested, the share of them inside the hours, and the share that chance would give.
    p_value
        An upper bound on the chance of so strong a pattern in any hours, if there is none.
    """

    hours: str
    timezone: str | None
    of_hands_on: bool
    longer_than_h: float
    repairs: int
    inside_share: float
    expected_share: float
    p_value: float


def local_hours(ledger: Ledger, hours: Floats) -> Floats:
    """Hours of the window, as hours by the ledger's wall clock since some Monday at 00:00."""
    return wall_hours(ledger.clock, ledger.origin_s / 3600 + hours)


def wall_hours(clock: Clock, since: Floats) -> Floats:
    """The same for hours since the clock's own 0."""
    if clock.numeric and not clock.epoch:
        return since
    if (zone := clock.zone) is not None:

        def offset_h(day: float) -> float:
            noon = (EPOCH + timedelta(days=day + 0.5)).replace(tzinfo=UTC)
            return (noon.astimezone(zone).utcoffset() or timedelta()).total_seconds() / 3600

        # Clocks change at night on a weekend, so one offset for each day is near enough.
        days, day_of = np.unique(since // _DAY, return_inverse=True)
        since = since + np.array([offset_h(day) for day in days.tolist()])[day_of]
    return since + _THURSDAY_H


def working_hours(
    ledger: Ledger, start: Floats, end: Floats, *, of_hands_on: bool
) -> WorkingHours | None:
    """Test repairs that began and ended at these hours of the window."""
    if ledger.trays.hours < FEWEST_WEEKS * _WEEK or len(end) < FEWEST_ENDS:
        return None
    first, last = (np.floor(local_hours(ledger, t) + 1e-6).astype(np.int64) for t in (start, end))
    for quick_h in QUICK_H[:1] if of_hands_on else QUICK_H:
        slow = end - start > quick_h
        if slow.sum() < FEWEST_ENDS:
            break
        if found := _test(first[slow], last[slow], last[~slow]):
            text, inside, expected, p_value = found
            clock = ledger.clock
            return WorkingHours(
                hours=text,
                timezone=None if clock.numeric and not clock.epoch else clock.zone_name or "UTC",
                of_hands_on=of_hands_on,
                longer_than_h=quick_h,
                repairs=int(slow.sum()),
                inside_share=inside,
                expected_share=expected,
                p_value=p_value,
            )
    return None


def hours_kept(start: Floats, end: Floats) -> str | None:
    """The same test for a ledger that is still being read, whose times are in wall hours."""
    if len(end) < FEWEST_ENDS or np.ptp(end) < FEWEST_WEEKS * _WEEK:
        return None
    first, last = (np.floor(t + 1e-6).astype(np.int64) for t in (start, end))
    found = _test(first, last, last[:0])
    return found[0] if found else None


def _test(first: Ints, last: Ints, quick: Ints) -> tuple[str, float, float, float] | None:
    """The hours, the shares of ends inside them as seen and as expected, and the p-value."""
    counts = _by_week(last)
    ends = counts.sum(axis=0)
    if _is_even(ends):
        return None
    if (best := _likeliest(ends, np.bincount(quick % _WEEK, minlength=_WEEK))) is None:
        return None
    texts, held = _candidates()[0], _candidates()[1][best] > 0
    starts, lengths = (np.bincount(h % _WEEK, minlength=_WEEK) for h in (first, last - first))
    by_chance = np.fft.irfft(np.fft.rfft(starts) * np.fft.rfft(lengths), _WEEK) / len(last) ** 2
    expected = min(max(float(by_chance[held].sum()), float(held.mean())), 1.0)
    inside = float(ends[held].sum() / ends.sum())
    seen = float(held[last % _WEEK].mean())
    if inside <= expected or 1 - min(inside, seen) > MOST_AT_ANY_HOUR * (1 - expected):
        return None
    divergence = special.rel_entr([inside, 1 - inside], [expected, 1 - expected]).sum()
    p_value = len(texts) * len(QUICK_H) * math.exp(-divergence * ends.sum() / _batching(counts))
    return (texts[best], seen, expected, p_value) if p_value <= FALSE_ALARMS else None


def _is_even(ends: Floats) -> bool:
    """Whether even the quietest hours have too many ends. No candidate leaves out under a day."""
    return bool(np.sort(ends)[:_DAY].mean() > 2 * MOST_AT_ANY_HOUR * ends.mean())


def _by_week(hours: Ints) -> Floats:
    """The ends in each hour of each week that has any. A rare, huge batch counts for less."""
    week = np.unique(hours // _WEEK, return_inverse=True)[1]
    size = (int(week.max()) + 1) * _WEEK
    counts = np.bincount(week * _WEEK + hours % _WEEK, minlength=size).reshape(-1, _WEEK)
    return np.asarray(np.minimum(counts, 3 * np.quantile(counts[counts > 0], 0.99)))


def _batching(counts: Floats) -> float:
    """How many times more the counts vary from week to week than independent ends would."""
    if len(counts) < FEWEST_WEEKS:
        return math.inf
    blocks = counts.reshape(len(counts), -1, _BATCH_H).sum(axis=2)
    return max(float(blocks.var(axis=0, ddof=1).sum() / blocks.mean(axis=0).sum()), 1.0)


def _likeliest(ends: Floats, quick: Ints) -> int | None:
    """The candidate that best tells hours in which ends come from hours in which few do.

    A backlog makes mornings far busier than afternoons. So an hour is asked to reach only the mean
    rate of the week, as every working hour does, and not the mean rate of the working hours.
    """
    cells = _candidates()[1]
    if not (allowed := np.flatnonzero(_are_worked_throughout(ends))).size:
        return None
    totals = cells @ np.column_stack([np.full(_WEEK, 1 / _WEEK), ends, quick])
    (share, inside, inside_quick), outside_rate = totals[allowed].T, 0.05
    of_quick: Floats | float = 0.0
    for _ in range(3):
        score = inside * -math.log(outside_rate) - ends.sum() * share * (1 - outside_rate)
        best = int(np.argmax(score + of_quick))
        outside = (1 - inside[best] / ends.sum()) / (1 - share[best])
        outside_rate = min(max(outside, 0.01), 0.5)
        # Some of the quick repairs are tickets too, and the afternoon may have no others.
        high = (inside_quick[best] + 1) / share[best]
        low = (quick.sum() - inside_quick[best] + 1) / (1 - share[best])
        if quick.any() and high > low:
            of_quick = inside_quick * math.log(high / low) - share * (high - low)
    return int(allowed[best])


def _are_worked_throughout(ends: Floats) -> np.ndarray:
    """Whether each candidate has ends on nearly all of its days and times of day.

    Bare dates, a monitor's polls and a daily or weekly batch leave gaps that no shift would. Whole
    days stay open to them, since their days still mean something.
    """
    by_day = ends.reshape(7, _DAY)
    busy_days = by_day.sum(axis=1) > _BUSY * ends.sum() / 7
    busy_times = by_day.sum(axis=0) > _BUSY * ends.sum() / _DAY
    days, times = _days_and_times()
    length = times @ np.ones(_DAY)
    is_whole, has_times = length == _DAY, times @ busy_times >= _LEAST_BUSY_SHARE * length
    return np.asarray((is_whole | has_times) & (days @ ~busy_days <= ~is_whole))


@cache
def _days_and_times() -> tuple[Floats, Floats]:
    """1 for each day, and for each time of day, that a candidate holds."""
    cells = _candidates()[1].reshape(-1, 7, _DAY)
    days, times = cells.sum(axis=2) >= _SHORTEST_SHIFT, cells.sum(axis=1) > 0
    return days.astype(np.float64), times.astype(np.float64)


@cache
def _candidates() -> tuple[list[str], Floats]:
    """Each candidate's text, and 1 for each hour of the week that it holds."""
    runs = [(day, count) for count in range(_FEWEST_DAYS, 7) for day in range(7)]
    lengths = range(_SHORTEST_SHIFT, _LONGEST_SHIFT + 1)
    shifts = [(hour, length) for length in lengths for hour in range(_DAY)]
    shifts = [(hour, n) for hour, n in shifts if not (8 <= hour < 12 and hour + n >= 28)]
    # Those left out, such as 09:00-05:00, are refused as ambiguous in a scenario.
    shapes = [(*run, *shift) for run in [*runs, (0, 7)] for shift in shifts]
    shapes += [(*run, 0, _DAY) for run in runs]
    texts = [
        f"{'daily' if count == 7 else f'{_DAYS[day]}-{_DAYS[(day + count - 1) % 7]}'} "
        f"{hour:02}:00-{(hour + length - 1) % _DAY + 1:02}:00"
        for day, count, hour, length in shapes
    ]
    day, count, hour, length = np.array(shapes, np.int16).T[:, :, None]
    since = (np.arange(_WEEK, dtype=np.int16) - day * _DAY - hour) % _WEEK
    return texts, ((since // _DAY < count) & (since % _DAY < length)).astype(np.float64)
