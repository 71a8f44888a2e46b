"""Whether a reading is believable. Each doubt is a question, or a warning that gives its size."""

from __future__ import annotations

import math
import re

import numpy as np

from strategies.errors import InputError
from strategies.ledger import names
from strategies.ledger.faults import Faults
from strategies.ledger.options import Options
from strategies.ledger.records import Ledger
from strategies.scenario.units import short_duration

_YEAR_S = 365 * 86400
_CHANCE = 0.005
"""A pattern is reported only if independent failures would show it more rarely than this."""
_LONG_LULL = 0.02
"""The share of a window below which a lull at its end hardly changes a fit."""


def check_first_returns(faults: Faults, first: float, options: Options) -> list[str]:
    """A unit whose first event is a return may have been down, or up, or not yet installed.

    It is taken as down, with a warning, if that outage would be like the others or adds little.
    """
    doubtful = np.isneginf(faults.start) & (faults.end > first)
    if faults.layout != "events" or options.before_first_up or not doubtful.any():
        return []
    row, assumed = int(doubtful.argmax()), faults.end[doubtful] - first
    known = (faults.end - faults.start)[~faults.planned]
    known = known[np.isfinite(known)]
    problem = (
        f"{faults.place(row)} is a return of {faults.units[row] or faults.racks[row]!r} with no "
        f"start before it ({len(assumed):,} in all, after {assumed.sum() / 3600:,.0f} unit-hours)"
    )
    is_usual = assumed.max() <= known.max(initial=0) and assumed.sum() <= known.sum()
    if not is_usual and assumed.sum() > 0.05 * known.sum():
        raise InputError(
            f"{problem}; say what such a unit was until then, with --before-first-up down, up or "
            "absent"
        )
    return [
        f"{problem[0].upper()}{problem[1:]}. Such a unit counts as down from the start of the "
        "window; if it was not, pass --before-first-up up or absent."
    ]


def doubts(ledger: Ledger, faults: Faults, options: Options) -> list[str]:
    """The warnings for a finished reading. A doubt that a flag must settle raises a question."""
    if faults.layout == "outages" and not faults.source and options.layout is None:
        _ask_if_rows_are_uptime(ledger, faults, options)
    if faults.layout == "failures" and options.layout is None:
        _ask_if_rows_are_polls(faults)
    found = (
        _concentrated(ledger, faults, options) or _overlapping(ledger, faults),
        _mostly_down(ledger),
        _long_outages(ledger),
        _uncovered_window(ledger, faults) or _ends_with_returns(ledger, faults, options),
    )
    return [warning for warning in found if warning]


def _ask_if_rows_are_uptime(ledger: Ledger, faults: Faults, options: Options) -> None:
    """Times in service follow one another on each unit, and fill nearly all of its time."""
    fleet = ledger.trays
    if len(faults.units) < 2 or not len(stopped := fleet.stopped):
        return
    reach = min(stopped.end.max(), fleet.hours) - max(stopped.start.min(), 0)
    if len(faults.units) < 3 or len(fleet.names) < 2:  # So few rows always fill their own reach.
        reach = 0 if options.start is not None and options.end is not None else math.inf
    # Under a day, they may as well be the stages of one outage that struck several units.
    filled = (
        stopped.hours_within(0, fleet.hours).sum()
        / len(fleet.names)
        / (reach if reach > 24 else fleet.hours)
    )
    if filled <= 0.8:
        return
    unit = names.numbered(faults.units)[0]
    order = np.lexsort((faults.start, unit))
    follows = (np.diff(unit[order]) == 0) & (np.diff(faults.start[order]) > 0)
    overlaps = follows & (faults.start[order][1:] < faults.end[order][:-1])
    if follows.any() and overlaps.sum() <= 0.1 * follows.sum():
        raise InputError(
            f"the rows fill {filled:.0%} of their units' time, as times in service would; pass "
            "--layout lives if they are, --state-column with --state VALUE=up if only some are, or "
            "--layout outages if the units really were down"
        )


def _ask_if_rows_are_polls(faults: Faults) -> None:
    """A monitor reports on each unit at a steady interval, which failures never keep."""
    unit = names.numbered(faults.units)[0]
    order = np.lexsort((faults.start, unit))
    gaps = np.diff(faults.start[order])[np.diff(unit[order]) == 0]
    if len(gaps := gaps[gaps > 0]) < 6:
        return
    step = float(np.median(gaps))
    if (steady := np.mean(np.abs(gaps - step) <= 0.05 * step)) > 0.8:
        raise InputError(
            f"{steady:.0%} of a unit's later rows come {short_duration(step / 3600)} after the one "
            "before, as a monitor's polls would; name the column that says down or up with "
            "--state-column, or if each row is a failure, pass --layout failures"
        )


def _concentrated(ledger: Ledger, faults: Faults, options: Options) -> str | None:
    """Faults on too few names suggest that the column holds a kind of machine, not a machine."""
    fleet, total = ledger.trays, ledger.reading.faults
    if not len(fleet.outages) or fleet.units < 2:
        return None
    title = faults.columns["unit"]
    remedy = f"If {title!r} does not tell machines apart, pass --unit-column."
    counts = np.bincount(fleet.outages.unit)
    expected = -fleet.units * math.expm1(len(fleet.outages) * math.log1p(-1 / fleet.units))
    most, name = int(counts.max()), fleet.names[counts.argmax()]
    overlapping = 0
    if not faults.source and total > len(fleet.outages) and 4 * most > len(fleet.outages):
        own = np.array([unit == name for unit in faults.units]) & ~faults.planned
        start, end = np.unique(np.c_[faults.start[own], faults.end[own]], axis=0).reshape(-1, 2).T
        inside = (start < ledger.origin_s + fleet.hours * 3600) & (end > ledger.origin_s)
        overlapping = int(((start[1:] < np.maximum.accumulate(end)[:-1]) & inside[1:]).sum())
    most, total = most + overlapping, len(fleet.outages) + overlapping
    # A union bound on the chance that some unit has that many.
    log_ways = math.lgamma(total + 1) - math.lgamma(most + 1) - math.lgamma(total - most + 1)
    if 2 * most > max(total, 6) and log_ways - (most - 1) * math.log(fleet.units) < math.log(
        _CHANCE
    ):
        size = f"{most:,} of {total:,} faults are on {name!r}, one of {fleet.units:,} units"
        if overlapping and "unit" not in options.columns and not re.search(r"\d", name):
            raise InputError(
                f"{size}, and some overlap; name the column that tells machines apart with "
                f"--unit-column, even if it is {title!r}"
            )
        return f"{size}. {remedy}"
    if expected > 15 and 4 * np.count_nonzero(counts) < expected:
        return (
            f"{len(fleet.outages):,} outages fall on only {np.count_nonzero(counts):,} of "
            f"{fleet.units:,} units, where chance would spread them over {expected:,.0f}. {remedy}"
        )
    return None


def _overlapping(ledger: Ledger, faults: Faults) -> str | None:
    """A machine that is down seldom fails again, but a name that several machines share does."""
    if (
        faults.source
        or faults.layout != "outages"
        or 3 * ledger.reading.merged < ledger.reading.faults
    ):
        return None
    unit = names.numbered(faults.units)[0]
    order = np.lexsort((faults.end, faults.start, unit))
    order = order[~faults.planned[order] & (unit[order] >= 0)]
    start, end = faults.start[order], faults.end[order]
    distinct = (np.diff(unit[order]) != 0) | (start[1:] > start[:-1])
    count = int((distinct & (np.diff(unit[order]) == 0) & (start[1:] < end[:-1])).sum())
    if count < 2 or 3 * count < distinct.sum() + 1:
        return None
    return (
        f"{count:,} of {int(distinct.sum()) + 1:,} faults begin while their unit is already down, "
        f"and so are no new failures. If {faults.columns['unit']!r} does not tell machines apart, "
        "pass --unit-column."
    )


def _mostly_down(ledger: Ledger) -> str | None:
    fleet, whole = ledger.trays, np.array([0, ledger.trays.hours])
    down_h, served_h = fleet.down.integral(whole).item(), fleet.size.integral(whole).item()
    failing = np.count_nonzero(np.bincount(fleet.outages.unit))
    remedy = "Check with --preview that the rows are outages, and that --units is the whole fleet."
    if 2 * down_h > served_h:
        return f"The fleet is down for {down_h / served_h:.0%} of its time. {remedy}"
    if failing >= 2 and down_h > 0.6 * failing * fleet.hours:
        share = down_h / failing / fleet.hours
        return f"The {failing:,} units that failed are down for {share:.0%} of the window. {remedy}"
    peak = int(fleet.down.counts.argmax())
    if 2 * (most := int(fleet.down.counts[peak])) > fleet.units >= 8:
        hours = np.diff(fleet.down.times)[2 * fleet.down.counts > fleet.units].sum()
        return (
            f"Most of the fleet is down for {short_duration(hours)}, and {most:,} of "
            f"{fleet.units:,} units at {ledger.when(fleet.down.times[peak])}. If that was planned, "
            "or an outage of the site or its monitor, leave it out with --skip or --state."
        )
    return None


def _long_outages(ledger: Ledger) -> str | None:
    """A few outages that hold most of the downtime decide the MTTR and the spares by themselves."""
    fleet = ledger.trays
    hours = fleet.outages.hours_within(0, fleet.hours)
    if not hours.any():
        return None
    usual = float(np.quantile(hours[hours > 0], 0.75, method="lower"))
    beyond = fleet.hours + max(fleet.hours, _YEAR_S / 3600)
    long = (hours > max(20 * usual, 24)) | (
        np.isfinite(fleet.outages.end) & (fleet.outages.end > beyond)
    )
    if 2 * hours[long].sum() <= hours.sum():
        return None
    worst = int(np.where(long, hours, -1).argmax())
    which = "One outage holds" if long.sum() == 1 else f"{int(long.sum()):,} outages hold"
    rest = f"; the others average {short_duration(hours[~long].mean())}" if not long.all() else ""
    return (
        f"{which} {hours[long].sum() / hours.sum():.0%} of the downtime. "
        f"{fleet.names[fleet.outages.unit[worst]]!r} is down for {short_duration(hours[worst])} of "
        f"the window{rest}. If it was retired or its end is wrong, leave it out with --skip, or "
        "give its time in service with --inventory."
    )


def _uncovered_window(ledger: Ledger, faults: Faults) -> str | None:
    """Time that the record does not reach counts as time in which nothing failed."""
    first, length = ledger.origin_s, ledger.trays.hours * 3600
    times = np.r_[faults.start, faults.end, faults.observed]
    if not (times := times[np.isfinite(times)]).size:
        return None
    reach = f"{ledger.clock.show(times.min())} to {ledger.clock.show(times.max())}"
    inside = times[(times >= first) & (times <= first + length)]
    if not inside.size and not len(ledger.trays.stopped):
        return f"No row lies in the window: the records run from {reach}. Check --start and --end."
    covered = (min(times.max(), first + length) - max(times.min(), first)) / length
    if faults.source and faults.source.samples:
        is_short = covered < 0.9
    else:  # The chance that n uniform times lie so close together is under n × covered^(n − 1).
        count = len(np.unique(ledger.trays.failures.start)) if covered < 0.5 else 0
        is_short = count >= 5 and count * max(covered, 0) ** (count - 1) < _CHANCE
    if not is_short:
        return None
    return (
        f"The records run from {reach}, only {max(covered, 0):.0%} of the window. If the rest was "
        "not recorded, the MTBF is too high in proportion; set --start and --end to match."
    )


def _ends_with_returns(ledger: Ledger, faults: Faults, options: Options) -> str | None:
    """An export of the tickets opened before some date lists their returns after it.

    A window that runs to the last return then ends with a lull, which looks like a falling rate.
    """
    starts, hours = np.unique(ledger.trays.failures.start), ledger.trays.hours
    if options.end is not None or faults.observed.size or len(starts) < 5:
        return None
    quiet = 1 - starts[-1] / hours
    if quiet < _LONG_LULL or (1 - quiet) ** len(starts) > _CHANCE**2:
        return None
    return (
        f"No failure is listed in the last {short_duration(quiet * hours)} of the window, where "
        f"about {quiet / (1 - quiet) * len(starts):,.0f} would be expected. If the export has only "
        f"the faults that began by {ledger.when(starts[-1])}, pass that as --end, or the MTBF is "
        "too high and the lull may be taken for a trend or for the calm after a storm."
    )
