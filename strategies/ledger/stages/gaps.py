"""Times of stages that closed tickets lack, or give only to the day. Times are in seconds."""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.stages.names import MOMENTS

_DAY_S = 86400


def mend(values: dict[str, Floats], titles: dict[str, str], found: Downtime) -> None:
    """Tell of each kind of gap in the columns, which are by meaning, and fill in lost arrivals."""
    closed, blank = np.isfinite(found.end), np.full(len(found.end), math.nan)
    ordered, arrived, begun, finished = (values.get(meaning, blank) for meaning in MOMENTS)
    if are_days(arrived) and not are_days(found.start):
        found.notes.append(
            f"{titles['part-arrived']!r} has no time of day, so each wait for a part ends at the "
            "start of that day, and is up to a day too short. The rest stays in the mttr beside a "
            "stock."
        )
    # Where most parts only refill a shelf, one that has not come yet was not waited for.
    awaited = closed & (arrived <= np.fmin(finished, found.end))
    is_usual = 2 * awaited.sum() > (closed & np.isfinite(arrived)).sum()
    if is_usual and (lost := closed & np.isfinite(ordered) & np.isnan(arrived)).any():
        after = first_known(begun, first_known(finished, found.end))
        usual_gap = np.maximum(after - arrived, 0)[awaited].mean()
        values["part-arrived"] = np.where(lost, after - usual_gap, arrived)
        found.warnings.append(
            f"In {lost.sum():,} of {closed.sum():,} closed tickets a part was ordered but "
            f"{titles['part-arrived']!r} is blank. It is taken to have come as long before the "
            "work as the others did on average."
        )
    has_both = {"work-started", "work-finished"} <= values.keys()
    if has_both and (halves := (closed & (np.isnan(begun) != np.isnan(finished))).sum()):
        found.notes.append(
            f"In {halves:,} of {closed.sum():,} closed tickets only one of "
            f"{titles['work-started']!r} and {titles['work-finished']!r} is filled in, so those do "
            "not measure the hands-on work."
        )


def are_days(times: Floats) -> bool:
    """Midnight falls at two times of the UTC day, if the clocks change."""
    known = times[np.isfinite(times)]
    return len(known) > 4 and not (known % 900).any() and len(np.unique(known % _DAY_S)) <= 2


def first_known(times: Floats, otherwise: Floats) -> Floats:
    return np.where(np.isnan(times), otherwise, times)
