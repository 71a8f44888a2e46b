"""From a file to a `Ledger`: the window, the fleet, and each unit's outages."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.files import PathLike
from strategies.ledger import slurm
from strategies.ledger.faults import Faults, read_faults
from strategies.ledger.intervals import Spans, Steps
from strategies.ledger.inventory import Inventory, read_inventory
from strategies.ledger.records import Fleet, Ledger, Reading
from strategies.ledger.tables import open_table
from strategies.ledger.times import Clock

MAX_UNITS = 20_000_000
EXAMPLE = Path(__file__).with_name("synthetic_example.csv")
_COLUMNS = ("unit", "start", "end", "time", "event", "rack", "cause", "planned")


def read_ledger(
    path: PathLike,
    *,
    units: int | None = None,
    racks: int | None = None,
    inventory: PathLike | None = None,
    start: str | float | None = None,
    end: str | float | None = None,
    columns: Mapping[str, str] | None = None,
    stage_columns: Sequence[str] = (),
    where: Sequence[tuple[str, str]] | Mapping[str, str] = (),
    states: Mapping[str, str] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    time_unit: str | None = None,
    date_order: str | None = None,
    repeated_hour: str | None = None,
    decimal: str | None = None,
) -> Ledger:
    """Read failure records, or the bundled synthetic `example`. The file is never changed.

    The arguments are the flags of `sparing fit`; see docs/ledgers.md. `columns` maps roles such as
    `unit` or `start` to column names. Anything ambiguous raises `InputError`, naming the row and
    the flag that settles it.
    """
    source, notes = Path(path), []
    if str(path) == "example" and not source.is_file():
        source, racks = EXAMPLE, racks or 16
        units = units if units is not None or inventory else 288
        start, end = start or "2025-01-01", end or "2026-01-01"
        notes.append("This ledger is synthetic: invented to show the commands, not measured.")
    named, meanings = dict(columns or {}), {k.upper(): v for k, v in (states or {}).items()}
    with _blaming(path, source):
        _check_request(units, racks, named, meanings)
        clock = Clock(timezone, time_unit, date_order, repeated_hour, decimal)
        table = open_table(source, [*named.values(), *stage_columns], sheet)
        filters = list(where.items() if isinstance(where, Mapping) else where)
        faults = read_faults(table, clock, named, stage_columns, filters, meanings)
        first, last = _window(faults, clock, start, end, notes)
    notes += faults.notes + ["--where leaves out rows, but no units of the fleet."] * bool(filters)
    stock = None
    if inventory is not None:
        with _blaming(inventory, Path(inventory)):
            stock = read_inventory(Path(inventory), clock, named.get("unit"))
    if False in clock.forms and timezone is None:
        notes.append(
            "Times have no offset and are taken as UTC; --timezone allows for clock changes."
        )
    with _blaming(path, source):
        return _assemble(
            "example (synthetic)" if source == EXAMPLE else str(path),
            faults,
            stock,
            clock,
            first,
            last,
            units,
            racks,
            notes,
        )


@contextmanager
def _blaming(name: PathLike, path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {str(error).removeprefix(f'{path}: ')}") from None


def _check_request(
    units: int | None, racks: int | None, named: Mapping[str, str], states: Mapping[str, str]
) -> None:
    for flag, count in (("--units", units), ("--racks", racks)):
        if count is not None and not 1 <= count <= MAX_UNITS:
            raise InputError(f"{flag} {count}: use 1 to {MAX_UNITS:,}")
    if unknown := named.keys() - set(_COLUMNS):
        raise InputError(f"columns: {min(unknown)} is not one of {', '.join(_COLUMNS)}")
    if not set(states.values()) <= set(slurm.MEANINGS):
        raise InputError(f"--state: a state means {' or '.join(slurm.MEANINGS)}")


def _window(
    faults: Faults,
    clock: Clock,
    start: str | float | None,
    end: str | float | None,
    notes: list[str],
) -> tuple[float, float]:
    times = np.r_[faults.start, faults.end]
    times = times[np.isfinite(times)]
    if not len(times):
        if start is None or end is None:
            raise InputError("there is no outage to take the window from; pass --start and --end")
        if not clock.forms and str(start).lstrip("-").replace(".", "").isdigit():
            if clock.unit is None:
                raise InputError(f"--start {start}: say what it counts with --time-unit")
            clock.numeric = True
    first = float(times.min()) if start is None else clock.bound(start, "--start")
    # The window stops just before its end, so the default end is just after the last time.
    last = (
        float(times.max()) + 1e-3 * (faults.start.max() == times.max())
        if end is None
        else clock.bound(end, "--end")
    )
    if not first + 1 <= last:
        raise InputError(
            f"the window from {clock.show(first)} to {clock.show(last)} is empty; pass "
            "--start and --end, in order"
        )
    if start is None or end is None:
        notes.append(
            f"The window is taken from the records, {clock.show(first)} to {clock.show(last)}. Any "
            "quiet time outside it is missed; pass --start and --end."
        )
    return first, last


def _numbered(texts: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """A number for each text, alphabetically and whatever its case or form; −1 if it is blank."""
    spellings = {
        text: normalize("NFKC", text).casefold().rstrip(".") or text for text in set(texts)
    }
    shown = {spellings[text]: text for text in sorted(spellings, reverse=True) if text}
    numbers = {key: n for n, key in enumerate(sorted(shown))} | {"": -1}
    coded = {text: numbers[key] for text, key in spellings.items()}
    return np.fromiter(map(coded.__getitem__, texts), np.int64, len(texts)), tuple(
        shown[k] for k in sorted(shown)
    )


def _units(
    texts: list[str], rack: Ints, rack_names: Sequence[str], notes: list[str]
) -> tuple[Ints, tuple[str, ...]]:
    """A bare number that recurs in several racks is a slot in each; any other name has moved."""
    unit, names = _numbered(texts)
    placed, home = (unit >= 0) & (rack >= 0), np.full(len(names), -1)
    home[unit[placed]] = rack[placed]
    if not (
        shared := {names[n] for n in np.unique(unit[placed][home[unit[placed]] != rack[placed]])}
    ):
        return unit, names
    if not all(name.isdigit() for name in shared):
        notes.append(
            f"{min(shared)!r} appears in more than one rack, and is taken to "
            "be one unit that moved."
        )
        return unit, names
    notes.append("Unit numbers recur in several racks, so each rack's are taken to be its own.")
    return _numbered(
        [f"{rack_names[r]}/{t}" if t and r >= 0 else t for t, r in zip(texts, rack, strict=True)]
    )


def _assemble(
    source: str,
    faults: Faults,
    stock: Inventory | None,
    clock: Clock,
    first: float,
    last: float,
    units: int | None,
    racks: int | None,
    notes: list[str],
) -> Ledger:
    def hours(seconds: Floats) -> Floats:
        return (seconds - first) / 3600

    window, count = (last - first) / 3600, len(faults.units)
    rack, rack_names = _numbered(faults.racks + (stock.racks if stock else []))
    unit, names = _units(faults.units + (stock.units if stock else []), rack, rack_names, notes)
    cause, causes = _numbered(faults.causes)
    spans = Spans(unit[:count], hours(faults.start), hours(faults.end), cause)
    planned, skipped = np.array(faults.planned, dtype=bool), faults.skipped.copy()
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
    trays = _fleet(spans[of_trays], planned[of_trays], names, service, size)

    of_racks, rack_fleet = inside & (spans.unit < 0), None
    racks = racks or (len(rack_names) if stock and all(stock.racks) else None)
    if racks is not None and racks < len(rack_names):
        raise InputError(f"--racks {racks}: the records name {len(rack_names):,}; raise it")
    if racks:
        whole = Steps(np.array([0, window]), np.array([racks]))
        by_rack = replace(spans, unit=rack[:count])[of_racks]
        rack_fleet = _fleet(by_rack, planned[of_racks], rack_names, _always(len(rack_names)), whole)
    elif of_racks.any():
        raise InputError(
            f"{int(of_racks.sum()):,} rows name a rack and no unit, and so are outages of whole "
            "racks; say how many racks there are with --racks"
        )
    if units is None and not stock and _overfull(trays):
        raise InputError("more units are down than the fleet holds at times; pass --units")
    if np.isneginf(spans.start[inside]).any():
        notes.append("A unit whose first event is a return is taken to be down from the start.")

    rack_of = np.full(len(names), -1)
    np.maximum.at(rack_of, unit[unit >= 0], rack[unit >= 0])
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
            columns=faults.columns,
            rows=faults.rows,
            faults=unplanned,
            merged=unplanned - len(trays.outages) - (len(rack_fleet.outages) if rack_fleet else 0),
            skipped=dict(sorted((+skipped).items())),
        ),
        notes=tuple(notes),
        trays=trays,
        racks=rack_fleet,
        rack_of=rack_of,
        causes=causes,
        stage_hours=_stage_hours(faults, spans.unit, of_trays & ~planned),
        clock=clock,
        origin_s=first,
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
    spans: Spans, planned: np.ndarray, names: tuple[str, ...], service: Spans, size: Steps
) -> Fleet:
    outages = spans[~planned].merged()
    return Fleet(
        hours=float(size.times[-1]),
        names=names,
        service=service,
        size=size,
        outages=outages,
        stopped=spans.merged() if planned.any() else outages,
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
