"""Times of stages that tickets lack, or give only to the day. Times are in seconds."""

from __future__ import annotations

import math
from datetime import UTC, datetime, time, tzinfo

import numpy as np

from strategies.arrays import Floats
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.stages.names import MOMENTS

_DAY_S = 86400
_USUALLY_DONE = 0.95
"""An open ticket is overdue once this share of those that needed no part would have closed."""
_FORGOTTEN, _OFTEN_LOST = 1.5, 0.1
"""It is taken to wait for a part unless it is this many times older than the longest such wait, or
under this share of arrivals lack their order."""


def mend(
    values: dict[str, Floats], titles: dict[str, str], found: Downtime, zone: tzinfo | None
) -> None:
    """Tell of each kind of gap in the columns, which are by meaning, and fill in those of parts."""
    if "part-arrived" in values:
        if _are_dates(values["part-arrived"], zone) and not are_days(found.start):
            found.notes.append(
                f"{titles['part-arrived']!r} has no time of day, so each wait for a part ends at "
                "the start of that day, and is up to a day too short. The rest stays in the mttr "
                "beside a stock."
            )
        _fill_arrivals(values, titles, found)
        _fill_orders(values, found)
    elif {"part-ordered", "work-started"} <= values.keys():
        ordered, _, begun, _ = _moments(values, found)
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


def _moments(values: dict[str, Floats], found: Downtime) -> list[Floats]:
    return [values.get(meaning, np.full(len(found.end), math.nan)) for meaning in MOMENTS]


def _fill_arrivals(values: dict[str, Floats], titles: dict[str, str], found: Downtime) -> None:
    """Give a closed ticket's order an arrival, if it was waited for as others were.

    Otherwise the part came from a shelf, and the order only refills that.
    """
    ordered, arrived, begun, finished = _moments(values, found)
    closed = np.isfinite(found.end)
    awaited = closed & (arrived <= np.fmin(finished, found.end))
    lost = closed & np.isfinite(ordered) & np.isnan(arrived)
    if not lost.any():
        return
    said = (
        f"In {lost.sum():,} of {closed.sum():,} closed tickets a part was ordered but "
        f"{titles['part-arrived']!r} is blank."
    )
    # Work that starts before the order is a diagnosis, so the part comes later.
    fitting = np.where(begun < ordered, math.nan, begun)
    after = first_known(fitting, first_known(finished, found.end))
    is_usual, delay = 2 * awaited.sum() > (closed & np.isfinite(arrived)).sum(), after - found.start
    if is_usual and lost.sum() > awaited.sum():
        is_usual = 2 * delay[lost].mean() > delay[awaited].mean()
    if not is_usual:
        found.notes.append(f"{said} Those are taken not to have waited for it.")
        return
    usual_gap = np.maximum(after - arrived, 0)[awaited].mean()
    values["part-arrived"] = np.where(
        lost, np.fmax(after - usual_gap, (ordered + after) / 2), arrived
    )
    found.warnings.append(
        f"{said} It is taken to have come as long before the work as the others did on average."
    )


def _fill_orders(values: dict[str, Floats], found: Downtime) -> None:
    """A part with no order is waited for from the failure, and so is that of an overdue ticket."""
    ordered, arrived, begun, finished = moments = _moments(values, found)
    lost = np.isnan(ordered) & np.isfinite(arrived)
    if not lost.any():
        return
    closed, times = np.isfinite(found.end), np.hstack([found.start, found.end, *moments])
    partless = np.isnan(ordered) & np.isnan(arrived)
    took = (found.end - found.start)[closed & partless]
    usual = np.quantile(took, _USUALLY_DONE) if len(took) else 0.0
    age = times[np.isfinite(times)].max() - found.start
    overdue = ~closed & partless & np.isnan(begun) & np.isnan(finished) & (age > usual)
    overdue &= age < _FORGOTTEN * np.nanmax(arrived - found.start)
    overdue &= lost.sum() >= _OFTEN_LOST * np.isfinite(arrived).sum()
    values["part-ordered"] = np.where(lost | overdue, found.start, ordered)
    if overdue.any():
        found.notes.append(
            f"{overdue.sum():,} of the {(~closed).sum():,} open tickets show no order, but are "
            "older than nearly any repair that needed no part. They are taken to wait for one, "
            "since other parts came with no order on record."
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
