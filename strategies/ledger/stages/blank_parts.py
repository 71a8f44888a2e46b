"""Did a ticket with a blank order or arrival wait for a part?

Each kind of blank has two explanations. The complete tickets say how each would look, and the share
of each is fitted by maximum likelihood. Tickets then get one or the other in proportion to its
chance, so that totals come out right even where no single ticket is certain.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from strategies.arrays import Floats
from strategies.ledger.stages.timeline import Timeline
from strategies.ledger.weekly import when_worked, worked_until

_MINUTE_H = 1 / 60
_PLAUSIBLE = 3.84 / 2
"""A log-likelihood within this of the best is in the 95% interval."""
_NEARLY_ALL = 0.95
_SHARES = np.r_[0, special.expit(np.linspace(-8, 8, 81)), 1]
_SHAPES = (0.5, 0.7, 1.0, 1.5, 2.0, 4.0, 8.0, 16.0)
_ROUNDS = 50
_TINY = 1e-300


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrivals:
    """What became of the orders that have no arrival, although their tickets went on."""

    judged: np.ndarray
    """Which tickets those are."""
    wait_h: Floats
    """The wait of each one that is taken to have waited, and otherwise NaN."""
    fewest: int
    most: int
    """The 95% interval of the number that waited."""
    complete: int
    """The waits whose arrival is on record."""


def blank_arrivals(times: Timeline) -> Arrivals | None:
    """Either the part was waited for as others were, or it came from a shelf.

    Work follows a part's arrival after some lag, and follows the order itself after such a lag if
    the part was on the shelf. Lags are in working time, so a weekend is no sign of a wait.
    """
    ready, awaited, done = times.ready, times.awaited, np.fmin(times.finished, times.end)
    blank = np.isfinite(times.ordered) & np.isnan(times.arrived)
    signs = list(_signs_of_a_part(times, awaited))
    judged = blank & np.isfinite(signs).any(axis=0)
    if not judged.any():
        return None
    wait_h, complete = np.full(len(ready), math.nan), int(awaited.sum())
    unhindered = (np.isnan(times.ordered) & np.isnan(times.arrived)) | (times.arrived > done)
    left, groups = judged.copy(), []
    for sign in signs:
        rows, like = left & (sign >= ready), awaited & (times.arrived <= sign)
        if rows.any() and like.any():
            found = _explained(times, sign, rows, like, unhindered & (sign >= ready))
            groups.append((np.flatnonzero(rows), *found))
        left &= ~(rows & like.any()) & ~(sign < ready)
    if not groups:
        # With nothing to go by, only refills on record show that there was a shelf.
        most = 0 if (times.arrived > done).any() else int(left.sum())
        return Arrivals(judged=judged, wait_h=wait_h, fewest=0, most=most, complete=complete)
    at, if_waited, waits, if_shelved = (np.concatenate(each) for each in zip(*groups, strict=True))

    fits = np.array([[_fit(s, if_waited, other) for s in _SHARES] for other in if_shelved.T])
    kind, best = np.unravel_index(fits.argmax(), fits.shape)
    # The complete tickets are a sample too, and may be far fewer.
    plausible = _SHARES[fits.max(axis=0) >= fits.max() - _PLAUSIBLE * (1 + len(at) / complete)]
    weight = _SHARES[best] * if_waited
    chance = weight / (weight + (1 - _SHARES[best]) * if_shelved[:, kind] + _TINY)
    # One long wait that the draw passed over would stay in the MTTR and outweigh many repairs.
    waited = chosen(chance, chance) | (chance > _NEARLY_ALL)
    wait_h[at[waited]] = waits[waited]
    fewest, most = (round(share * len(at)) for share in plausible[[0, -1]])
    return Arrivals(
        judged=judged,
        wait_h=wait_h,
        fewest=min(fewest, int(waited.sum())),
        most=max(most, int(waited.sum())),
        complete=complete,
    )


def _signs_of_a_part(times: Timeline, awaited: np.ndarray) -> Iterator[Floats]:
    """The times by which a ticket had its part, earliest first.

    Work that starts before the order is a diagnosis, as is any at a site where parts come later.
    """
    begun = np.where(times.begun < times.ordered, math.nan, times.begun)
    in_time = (times.arrived <= begun)[awaited & np.isfinite(begun)]
    if in_time.size and in_time.mean() >= _NEARLY_ALL:
        yield begun
    yield times.finished
    yield times.end


def _explained(
    times: Timeline, sign: Floats, rows: np.ndarray, like: np.ndarray, unhindered: np.ndarray
) -> tuple[Floats, Floats, Floats]:
    """For each of `rows`: the density of its `sign` after a wait, such a wait, and two with none.

    Tickets that took a part from the shelf may lag as those `like` them did after its arrival, or
    as the `unhindered` ones did from the start.
    """
    ready, at = times.ready[rows], sign[rows]
    delays, lags = times.worked(ready, at), times.worked(times.arrived[like], sign[like])
    own = times.worked(times.ready[unhindered], sign[unhindered]) if unhindered.any() else lags
    edges = _edges(lags, max(delays.max(), lags.max(), own.max()))
    widths, bins = np.diff(edges), np.searchsorted(edges[1:], delays)
    after_part, from_start = (
        np.bincount(np.searchsorted(edges[1:], each), minlength=len(widths)) for each in (lags, own)
    )
    # One more ticket, spread over all the bins, allows for a lag that was never seen.
    if_shelved = np.column_stack(
        [((n + 1 / len(n)) / (n.sum() + 1) / widths)[bins] for n in (after_part, from_start)]
    )

    arrivals = when_worked(times.week, worked_until(times.week, at)[:, None] - edges)
    arrivals[:, 0] = at
    waits = np.maximum(arrivals - ready[:, None], 0)
    knots, survival = _survival((times.arrived - times.ready)[like], float((at - ready).max()))
    longer = np.interp(waits, knots, survival)
    density = np.cumsum(np.diff(longer) * after_part / len(lags) / widths, axis=1)

    # Multiples of irrational numbers cover the quantiles more evenly than random ones do.
    rank, each = delays.argsort(kind="stable").argsort() + 1, np.arange(len(at))
    lag = (density < (rank * math.sqrt(2) % 1 * density[:, -1])[:, None]).sum(axis=1)
    low, high = longer[each, lag], longer[each, lag + 1]
    wait = np.interp(-low - rank * math.sqrt(3) % 1 * (high - low), -survival, knots)
    wait = np.clip(wait, waits[each, lag + 1], waits[each, lag])
    return density[:, -1], wait, if_shelved


def _edges(lags: Floats, longest: float) -> Floats:
    """Bins that double in width, with narrow ones where a lag that hardly varies would fall."""
    doublings = np.arange(math.ceil(math.log2(max(longest / _MINUTE_H, 1))) + 2)
    narrow = np.quantile(lags, [0, 0.5, 1])[:, None] + [-_MINUTE_H, _MINUTE_H]
    minutes = np.unique(np.r_[2.0**doublings, narrow.ravel() // _MINUTE_H])
    # No rounded time falls on an edge.
    return np.asarray(np.r_[0, minutes[minutes > 0] + 0.005] * _MINUTE_H)


def _survival(waits: Floats, longest: float) -> tuple[Floats, Floats]:
    """Lengths, and the share of waits that are longer, to be joined by straight lines.

    The waits on record are smoothed by taking √n quantiles, and by one more wait with a heavy tail.
    """
    shares = np.linspace(0, 1, math.isqrt(len(waits)) + 1)
    quantiles, mean = np.r_[0, np.quantile(waits, shares[1:])], float(waits.mean())
    knots = np.union1d(quantiles, np.geomspace(mean / 2, 2 * max(longest, mean), 20))
    seen = 1 - np.interp(knots, quantiles, shares)
    return knots, (len(waits) * seen + mean / (mean + knots)) / (len(waits) + 1)


def _fit(share: float, if_so: Floats, if_not: Floats) -> float:
    return float(np.log(share * if_so + (1 - share) * if_not + _TINY).sum())


def overdue_tickets(times: Timeline) -> tuple[np.ndarray, Floats]:
    """The open tickets that show nothing for unusually long, and each one's chance of a wait.

    Those that wait with no order on record are as many as arrivals with no order suggest, and as
    old as waits get. Forgotten ones are of any age, and are assumed only if the ages call for it.
    """
    partless = np.isnan(times.ordered) & np.isnan(times.arrived)
    first = np.fmin(np.fmin(times.begun, times.finished), times.end)
    lags = times.worked(times.start, first)[partless & times.closed]
    usual = max(np.quantile(lags, _NEARLY_ALL), 0) if len(lags) else 0.0
    overdue = partless & np.isnan(first) & (times.worked(times.start, times.now) > usual)
    chance = np.zeros(len(overdue))
    awaited = times.awaited
    if not (overdue.any() and (unordered := int((awaited & np.isnan(times.ordered)).sum()))):
        return overdue, chance
    waits, ages = (times.arrived - times.ready)[awaited], times.now - times.start[overdue]
    going = (times.now - times.ready)[~partless & np.isnan(times.arrived) & np.isnan(first)]
    (with_none, _), (with_some, chances) = (
        max(
            (_by_age(waits, going, ages, unordered, shape, forgotten) for shape in _SHAPES),
            key=lambda found: found[0],
        )
        for forgotten in (0.0, len(ages) / 2)
    )
    chance[overdue] = chances if with_some > with_none + _PLAUSIBLE else 1
    return overdue, chance


def _by_age(
    waits: Floats, going: Floats, ages: Floats, unordered: int, shape: float, forgotten: float
) -> tuple[float, Floats]:
    """The log-likelihood for Weibull waits, and the chance that a ticket of each age is in one.

    `waits` are over and `going` are not. `forgotten` is a first guess, of which 0 stays 0.
    """
    waits, going, ages = (each / waits.mean() for each in (waits, going, ages))
    known, powers = (waits**shape).sum() + (going**shape).sum(), ages**shape
    chance = np.full(len(ages), 0.0 if forgotten else 1.0)
    for _ in range(_ROUNDS):  # Expectation and maximisation.
        rate, count = len(waits) / (known + chance @ powers), unordered + chance.sum()
        if_waiting = math.log(count) - rate * powers
        either = np.logaddexp(if_waiting, math.log(forgotten) if forgotten else -math.inf)
        chance = np.exp(if_waiting - either)
        forgotten = float((1 - chance).sum())
    of_waits = len(waits) * math.log(shape * rate) + (shape - 1) * np.log(waits).sum()
    return float(of_waits - rate * known + unordered * math.log(count) + either.sum()), chance


def chosen(chance: Floats, by: Floats) -> np.ndarray:
    """As many as the chances add up to, spread evenly in the order of `by`."""
    order, found = by.argsort(kind="stable"), np.zeros(len(chance), bool)
    found[order] = np.diff(np.floor(np.r_[0, chance[order].cumsum()] + 0.5)) > 0
    return found
