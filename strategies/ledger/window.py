"""The window of time over which a ledger is read."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger.faults import Faults
from strategies.ledger.options import Options
from strategies.ledger.sources import sacctmgr
from strategies.ledger.times.clock import Clock

_MONTH_S, _DECADE_S = 30 * 86400, 3650 * 86400


def window_of(faults: Faults, clock: Clock, options: Options) -> tuple[float, float]:
    """Its first and last moments in seconds: as given, or else from the records, with a note."""
    start, end = options.start, options.end
    times = np.r_[faults.start, faults.end, faults.observed]
    times = times[np.isfinite(times)]
    if start is None or end is None:
        _ask_if_unknown(faults, times, clock, options)
    elif not len(times) and not clock.forms and str(start).lstrip("-").replace(".", "").isdigit():
        if clock.unit is None:
            raise InputError(f"--start {start}: say what it counts with --time-unit")
        clock.numeric = True
    if start is not None:
        first = clock.bound(start, "--start")
    else:
        first = float((faults.observed if faults.source and faults.source.samples else times).min())
    if end is not None:
        last = clock.bound(end, "--end")
    else:  # The window stops just before its end, and must hold a failure at the very last time.
        last = float(times.max())
        last += 1e-3 * bool((faults.start[~faults.planned] == last).any())
    if not first + 1 <= last:
        raise InputError(
            f"the window from {clock.show(first)} to {clock.show(last)} is empty; pass "
            "--start and --end, in order"
        )
    if start is None or end is None:
        faults.notes.append(
            f"The window is taken from the records, {clock.show(first)} to {clock.show(last)}. Any "
            "quiet time outside it is missed; pass --start and --end."
        )
    return first, last


def _ask_if_unknown(faults: Faults, times: Floats, clock: Clock, options: Options) -> None:
    """Refuse to take the window from records that do not show it."""
    if faults.source and faults.source.name == sacctmgr.NAME:
        raise InputError(
            "Slurm returns every event that overlaps its query, however long ago it began, so the "
            "events do not show the window; pass the query's Start and End as --start and --end"
        )
    if not len(times):
        raise InputError("there is no outage to take the window from; pass --start and --end")
    if faults.source and faults.source.shows_window:
        return
    # The core leaves out a tenth of the times at each end. A short record can have long tails.
    times = np.unique(times)
    tenth = max(len(times) // 10, 1) if len(times) > 2 else 0
    low, high = times[tenth], times[-1 - tenth]
    limit = max(
        (high - low) * (1 + 60 / len(times)) * bool(tenth),
        _MONTH_S if len(times) > 3 else _DECADE_S,
    )
    for given, outlier, edge in ((options.start, times[0], low), (options.end, times[-1], high)):
        if given is None and abs(outlier - edge if tenth else times[-1] - times[0]) > limit:
            rows = np.flatnonzero((faults.start == outlier) | (faults.end == outlier))
            where = f" in {faults.place(int(rows[0]))}" if rows.size else ""
            raise InputError(
                f"most times lie from {clock.show(low)} to {clock.show(high)}, but "
                f"{clock.show(outlier)}{where} would stretch the window to "
                f"{(times[-1] - times[0]) / 86400:,.0f} days; pass --start and --end"
            )
