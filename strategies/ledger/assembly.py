"""From faults to a `Ledger`: the fleet over time, and each unit's outages."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.ledger.faults import Faults
from strategies.ledger.intervals import Spans, Steps
from strategies.ledger.inventory import Inventory
from strategies.ledger.names import numbered
from strategies.ledger.options import MAX_UNITS, Options
from strategies.ledger.records import Fleet, Ledger, Reading
from strategies.ledger.times.clock import Clock


def assemble(
    source: str,
    faults: Faults,
    stock: Inventory | None,
    clock: Clock,
    bounds: tuple[float, float],
    options: Options,
) -> Ledger:
    """Number the units, merge their faults into outages, and count the fleet over the window."""
    (first, last), units, racks = bounds, options.units, options.racks

    def hours(seconds: Floats) -> Floats:
        return (seconds - first) / 3600

    window, count = (last - first) / 3600, len(faults.units)
    rack, rack_names = numbered(faults.racks + (stock.racks if stock else []))
    unit, names = _units(faults, faults.units + (stock.units if stock else []), rack, rack_names)
    cause, causes = numbered(faults.causes)
    spans = Spans(unit[:count], hours(faults.start), hours(faults.end), cause)
    planned, skipped = faults.planned, faults.skipped.copy()
    inside = (spans.start < window) & ((spans.end > 0) | (spans.start >= 0))

    if stock:
        if unlisted := sorted(set(unit[:count][inside].tolist()) - {-1, *unit[count:].tolist()}):
            raise InputError(f"{names[unlisted[0]]!r} is not in the inventory; add it there")
        service = Spans(unit[count:], hours(stock.start), hours(stock.end), unit[count:]).merged()
        if units not in (None, len(set(service.unit.tolist()))):
            raise InputError(f"--units {units} disagrees with the inventory; give only one")
        size = Steps.of(service.start, service.end, window)
        spans, serving = _within_service(spans, service)
        skipped["outside the unit's time in service"] += int((inside & ~serving).sum())
        inside &= serving
    else:
        service, size = _always(len(names)), _fleet_size(faults, units, len(names), first, window)
    of_trays = inside & (spans.unit >= 0)
    has_repairs = faults.layout != "failures"
    trays = _fleet(spans[of_trays], planned[of_trays], names, service, size, has_repairs)

    of_racks, rack_fleet = inside & (spans.unit < 0), None
    racks = racks or (len(rack_names) if stock and all(stock.racks) else None)
    if racks is not None and racks < len(rack_names):
        raise InputError(f"--racks {racks}: the records name {len(rack_names):,}; raise it")
    if racks:
        whole = Steps(np.array([0, window]), np.array([racks]))
        by_rack = replace(spans, unit=rack[:count])[of_racks]
        rack_fleet = _fleet(
            by_rack, planned[of_racks], rack_names, _always(len(rack_names)), whole, has_repairs
        )
    elif of_racks.any():
        raise InputError(
            f"{int(of_racks.sum()):,} rows name a rack and no unit, and so are outages of whole "
            "racks; say how many racks there are with --racks, or leave those rows out with "
            f"--skip '{faults.columns['unit']}='"
        )
    if units is None and not stock and _overfull(trays):
        raise InputError("more units are down than the fleet holds at times; pass --units")

    rack_of = np.full(len(names), -1)
    np.maximum.at(rack_of, unit[unit >= 0], rack[unit >= 0])
    if faults.layout == "lives":  # The time before and after the lives comes from no row.
        count -= int((~inside & planned).sum())
    skipped["outside the window"] += (
        count - int(inside.sum()) - skipped["outside the unit's time in service"]
    )
    unplanned = int((inside & ~planned).sum())
    return Ledger(
        reading=Reading(
            source=source,
            start=clock.show(first),
            end=clock.show(last),
            window_hours=window,
            units=trays.units,
            layout=faults.layout,
            columns=faults.columns,
            rows=faults.rows,
            faults=unplanned,
            merged=unplanned - len(trays.outages) - (len(rack_fleet.outages) if rack_fleet else 0),
            skipped=dict(sorted((+skipped).items())),
        ),
        notes=tuple(faults.notes),
        trays=trays,
        racks=rack_fleet,
        rack_of=rack_of,
        causes=causes,
        stage_hours=_stage_hours(faults, spans.unit, of_trays & ~planned),
        repair_stages=faults.repair_stages
        and faults.repair_stages.within(trays.failures, np.where(planned, -1, spans.unit), first),
        clock=clock,
        origin_s=first,
    )


def _units(
    faults: Faults, texts: list[str], rack: Ints, rack_names: Sequence[str]
) -> tuple[Ints, tuple[str, ...]]:
    """A bare number that recurs in several racks is a slot in each; any other name has moved."""
    unit, names = numbered(texts)
    placed, home = (unit >= 0) & (rack >= 0), np.full(len(names), -1)
    home[unit[placed]] = rack[placed]
    shared = [names[n] for n in np.unique(unit[placed][home[unit[placed]] != rack[placed]])]
    if not shared:
        return unit, names
    if not all(name.isdigit() for name in shared):
        faults.warnings.append(
            f"{len(shared):,} of {len(names):,} names, such as {shared[0]!r}, appear in more than "
            "one rack, and each is taken to be one unit that moved. If they are different "
            "machines, give --unit-column twice: the rack's column, then the unit's."
        )
        return unit, names
    faults.notes.append(
        "Unit numbers recur in several racks, so each rack's are taken to be its own."
    )
    return numbered(
        [f"{rack_names[r]}/{t}" if t and r >= 0 else t for t, r in zip(texts, rack, strict=True)]
    )


def _overfull(fleet: Fleet) -> bool:
    """Whether more units are ever down than in service, as a ledger's own fleet sizes may say."""
    times = fleet.down.times
    return bool((fleet.size.integral(times) < fleet.down.integral(times) - 1e-6).any())


def _always(count: int) -> Spans:
    return Spans(
        np.arange(count), np.full(count, -math.inf), np.full(count, math.inf), np.arange(count)
    )


def _fleet_size(
    faults: Faults, units: int | None, named: int, first: float, window: float
) -> Steps:
    if units is None and faults.fleet:
        start, end, sizes = map(np.array, zip(*faults.fleet, strict=True))
        size = Steps.of((start - first) / 3600, (end - first) / 3600, window, sizes)
        if 0 < size.counts.min() <= size.counts.max() <= MAX_UNITS:
            return size
    if units is None:
        raise InputError(
            f"the fleet size is unknown: {named:,} units appear here, but those that never failed "
            "count too; pass --units or --inventory"
        )
    if units < named:
        raise InputError(f"--units {units}: the records name {named:,} different units; raise it")
    return Steps(np.array([0, window]), np.array([units]))


def _within_service(spans: Spans, service: Spans) -> tuple[Spans, np.ndarray]:
    """Spans cut off where their unit left service, and whether each began while it served."""
    start = np.maximum(spans.start, -1e290)
    times, ranks = np.unique(np.r_[service.start, start], return_inverse=True)
    keys = ranks + np.r_[service.unit, spans.unit] * len(times)
    stint = np.searchsorted(keys[: len(service)], keys[len(service) :], side="right") - 1
    serving = (stint >= 0) & (service.unit[stint] == spans.unit) & (start < service.end[stint])
    end = np.where(serving, np.minimum(spans.end, service.end[stint]), spans.end)
    return replace(spans, end=end), serving | (spans.unit < 0)


def _fleet(
    spans: Spans,
    planned: np.ndarray,
    names: tuple[str, ...],
    service: Spans,
    size: Steps,
    has_repairs: bool,
) -> Fleet:
    outages = spans[~planned].merged()
    return Fleet(
        hours=float(size.times[-1]),
        names=names,
        service=service,
        size=size,
        outages=outages,
        stopped=spans.merged() if planned.any() else outages,
        repairs_recorded=has_repairs,
    )


def _stage_hours(faults: Faults, unit: Ints, chosen: np.ndarray) -> dict[str, Floats]:
    """Hours from each stage to the next, in the order in which the stages usually come."""
    known = {name: t[chosen] for name, t in faults.stages.items() if np.isfinite(t[chosen]).any()}
    if not known:
        return {}
    start, end = faults.start[chosen], faults.end[chosen]
    order = sorted(known, key=lambda name: float(np.nanmedian(known[name] - start)))
    table = np.column_stack([unit[chosen], start, *(known[name] for name in order), end])
    table = np.unique(np.where(np.isfinite(table), table, -1e300), axis=0)[:, 1:]  # No duplicates.
    gaps = np.diff(np.where(table > -1e300, table, math.nan)) / 3600
    names = ["start", *order, "end"]
    return {
        f"{names[n]} to {names[n + 1]}": gap[gap >= 0]
        for n, gap in enumerate(gaps.T)
        if (gap >= 0).any()
    }
