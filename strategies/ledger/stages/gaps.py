"""Times of stages that tickets lack, or give only to the day. Times are in seconds."""

from __future__ import annotations

import math
from datetime import UTC, datetime, time, tzinfo

import numpy as np

from strategies.arrays import Floats
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.stages.blank_parts import blank_arrivals, chosen, overdue_tickets
from strategies.ledger.stages.timeline import Timeline, has_work
from strategies.ledger.times.clock import Clock

_DAY_S = 86400
_NOTICEABLE = 0.1
"""A doubt gets a warning if it is about this share of the whole. No estimate depends on it."""


def mend(values: dict[str, Floats], titles: dict[str, str], found: Downtime, clock: Clock) -> None:
    """Tell of each kind of gap in the columns, which are by meaning, and fill in those of parts."""
    if "part-arrived" in values:
        if _are_dates(values["part-arrived"], clock.zone) and not are_days(found.start):
            found.notes.append(
                f"{titles['part-arrived']!r} has no time of day, so each wait for a part ends at "
                "the start of that day, and is up to a day too short. The rest stays in the mttr "
                "beside a stock."
            )
        _fill_parts(values, titles, found, clock)
    elif {"part-ordered", "work-started"} <= values.keys():
        ordered, begun = values["part-ordered"], values["work-started"]
        if 2 * (begun < ordered).sum() > np.isfinite(ordered).sum():
            found.warnings.append(
                "Most parts were ordered after the work started, and no column says when they "
                "arrived. Any wait for them therefore counts as hands-on time."
            )
    if {"work-started", "work-finished"} <= values.keys():
        closed = np.isfinite(found.end)
        has_one = np.isnan(values["work-started"]) != np.isnan(values["work-finished"])
        if halves := (closed & has_one).sum():
            found.notes.append(
                f"In {halves:,} of {closed.sum():,} closed tickets only one of "
                f"{titles['work-started']!r} and {titles['work-finished']!r} is filled in, so "
                "those do not measure the hands-on work."
            )


def _fill_arrivals(
    values: dict[str, Floats], title: str, found: Downtime, times: Timeline
) -> float:
    """Give an order an arrival if it was waited for, and otherwise drop it as a shelf's refill.

    Returns the arrivals that were filled in for each wait that has both of its times.
    """
    if (guess := blank_arrivals(times)) is None:
        return 0.0
    waited = np.isfinite(guess.wait_h)
    shelved, blank = guess.judged & ~waited, int(guess.judged.sum())
    ready = np.fmax(values.get("part-ordered", found.start), found.start)
    values["part-arrived"] = np.where(waited, ready + 3600 * guess.wait_h, values["part-arrived"])
    values["part-ordered"] = np.where(shelved, math.nan, values["part-ordered"])
    said = f"In {blank:,} of {len(ready):,} tickets a part was ordered but {title!r} is blank."
    if waited.any():
        found.warnings.append(
            f"{said} To judge by when their work came, {waited.sum():,} of them waited for it. "
            "Their arrivals are estimated from the waits, and the delays from arrival to work, "
            "in the tickets that have one."
        )
    if shelved.any():
        found.notes.append(
            f"{said} {shelved.sum():,} of them are taken not to have waited for it, as if it came "
            "from a shelf."
        )
    if guess.most - guess.fewest > _NOTICEABLE * (guess.most + guess.complete):
        found.warnings.append(
            f"The ledger cannot tell a wait for a part from other waiting where {title!r} is "
            f"blank: from {guess.fewest:,} to {guess.most:,} of those {blank:,} orders may have "
            "been waited for, and the rest refilled a shelf. The share that waits and the mttr "
            "beside a stock are as uncertain; fill in the arrivals, or clear the refills' orders."
        )
    return float(waited.sum() / max((times.awaited & np.isfinite(times.ordered)).sum(), 1))


def _fill_orders(values: dict[str, Floats], found: Downtime, times: Timeline) -> int:
    """A part with no order is waited for from the failure, and so may an overdue ticket's be.

    Returns the number of waits that had an arrival but no order.
    """
    lost = np.isnan(times.ordered) & np.isfinite(times.arrived)
    if not lost.any():
        return 0
    overdue, chance = overdue_tickets(times)
    waiting, age = chosen(chance, times.start), times.now - times.start
    ordered = values.get("part-ordered", times.ordered)
    values["part-ordered"] = np.where(lost | waiting, found.start, ordered)
    if waiting.any():
        found.notes.append(
            f"{waiting.sum():,} of the {np.isinf(found.end).sum():,} open tickets show no order, "
            "but have gone without work for longer than nearly any repair that needed no part. "
            "They are taken to wait for one, since other parts came with no order on record."
        )
    rest_h = np.nansum(np.maximum(times.end - np.fmax(times.start, times.arrived), 0)[times.closed])
    if age[overdue].sum() > _NOTICEABLE * rest_h:
        found.warnings.append(
            f"The ledger cannot tell whether {overdue.sum():,} open tickets with no order and no "
            f"work wait for a part or were forgotten. By their ages {waiting.sum():,} are taken to "
            f"wait, which leaves {age[waiting].sum():,.0f} h out of the mttr beside a stock and "
            f"{age[overdue & ~waiting].sum():,.0f} h in it; fill in their orders, or close them."
        )
    return int((lost & times.awaited).sum())


def _fill_parts(
    values: dict[str, Floats], titles: dict[str, str], found: Downtime, clock: Clock
) -> None:
    ordered, arrived = values.get("part-ordered", math.nan), values["part-arrived"]
    only_one = np.isnan(ordered) != np.isnan(arrived)
    if not (only_one & (np.isfinite(arrived) | has_work(values, found))).any():
        return
    times = Timeline.of(values, found, clock)
    odds_of_blank = _fill_arrivals(values, titles["part-arrived"], found, times)
    times = times.with_parts(values, clock)
    if (unseen := odds_of_blank * _fill_orders(values, found, times)) >= 1:
        found.warnings.append(
            f"Some waits for a part may lack both {titles['part-ordered']!r} and "
            f"{titles['part-arrived']!r}: about {unseen:,.0f}, to judge by how often each is "
            "blank. The ledger cannot tell them from repairs that needed no part, so they stay in "
            "the mttr beside a stock."
        )


def are_days(times: Floats) -> bool:
    """Midnight falls at two times of the UTC day, if the clocks change."""
    known = times[np.isfinite(times)]
    return len(known) > 4 and not (known % 900).any() and len(np.unique(known % _DAY_S)) <= 2


def _are_dates(times: Floats, zone: tzinfo | None) -> bool:
    """A delivery that comes at one hour of each day is no bare date."""
    if not are_days(times):
        return False
    first = times[np.isfinite(times)][0]
    return first % _DAY_S == 0 or datetime.fromtimestamp(first, zone or UTC).time() == time()


def first_known(times: Floats, otherwise: Floats) -> Floats:
    return np.where(np.isnan(times), otherwise, times)
