"""From a ledger's table to its faults, each with a unit, a start and an end."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger import events, slurm, spans
from strategies.ledger.cells import Cells
from strategies.ledger.columns import Columns, recognise, settle
from strategies.ledger.tables import RawTable
from strategies.ledger.times import BLANK, Clock

_INFINITEHBD = {"node_id", "event_time", "event_type", "fault_type.class", "fault_type.desc"}
_YES = {"yes", "y", "true", "t", "1", "1.0", "x"}
_NO = {"no", "n", "false", "f", "0", "0.0", "unplanned", "unscheduled"} | BLANK
_PLANNED = re.compile(r"(?i)(?<![a-z])(?<!un-)(?<!not )(planned|scheduled|maintenance)")
_UNPLANNED = re.compile(r"(?i)un-?(planned|scheduled)|not |emergency|corrective")
_TOTALS = {"total", "totals", "sum", "grand total", "subtotal"}
_VOID = {"cancelled", "canceled", "duplicate", "rejected", "invalid", "void"}


@dataclass(slots=True, kw_only=True)
class Faults:
    """Times are in seconds by the ledger's clock. A fault with no unit is its rack's."""

    units: list[str]
    racks: list[str]
    causes: list[str]
    planned: list[bool]
    start: Floats
    end: Floats
    rows: int
    skipped: Counter[str]
    columns: dict[str, str]
    stages: dict[str, Floats] = field(default_factory=dict)
    fleet: list[tuple[float, float, int]] = field(default_factory=list)
    """Spans of time with a number of units, where the ledger itself gives them."""
    notes: list[str] = field(default_factory=list)


def read_faults(
    table: RawTable,
    clock: Clock,
    named: Mapping[str, str],
    stages: Sequence[str],
    where: Sequence[tuple[str, str]],
    states: Mapping[str, str],
) -> Faults:
    columns, from_slurm = recognise(table.header, named, stages), slurm.roles(table.header)
    if from_slurm:
        columns.roles = from_slurm | {role: columns.roles[role] for role in named}
    elif states:
        raise InputError("--state is for Slurm's events; leave it out")
    timed = settle(columns, named)
    filters: dict[int, set[str]] = {}
    for name, value in where:
        filters.setdefault(columns.find(name), set()).add(value.strip().casefold())
    kinds = [
        n for n, title in enumerate(columns.header) if title.casefold().startswith("fault_type.")
    ]
    overflow = from_slurm.get("cause", [None])[0]
    cells = Cells(table, columns.roles, [*columns.stages, *kinds, *filters], overflow)
    _drop_remarks(cells, timed[0])
    if not stages:  # "Replaced" may as well hold a part's name as a time.
        columns.stages = [n for n in columns.stages if _holds_times(cells.columns[n])]
    _set_clock(clock, cells, columns, timed, "s" if from_slurm else None)

    fleet = []
    if from_slurm:
        own = {n: filters.pop(n) for n in from_slurm.get("cluster", []) if n in filters}
        cells.keep(_matching(cells, columns, own), "left out by --where")
        fleet = slurm.take_cluster_rows(cells, clock, states, table.fixed_width)
    if timed == ("time",):  # The filter waits for the pairing: an end need not repeat the cause.
        rows, start, end, notes = _paired(
            cells, clock, cells.joined(kinds) if kinds else cells.of("cause")
        )
        wanted = np.array(_matching(cells, columns, filters), dtype=bool)[rows]
        cells.skipped["left out by --where"] += int((~wanted).sum())
        cells.reorder(list(compress(rows, wanted)))
        start, end = start[wanted], end[wanted]
    else:
        cells.keep(_matching(cells, columns, filters), "left out by --where")
        if "status" in columns.roles:
            cells.keep(
                [status.casefold() not in _VOID for status in cells.of("status")], "cancelled"
            )
        (start, end), notes = _row_spans(cells, clock, columns), []

    planned = slurm.planned(cells, states) if from_slurm else _planned(cells)
    if not from_slurm and not any(planned) and any(map(_sounds_planned, set(cells.of("cause")))):
        notes.append(
            "Some causes sound planned, but count as failures; mark them in a planned column."
        )
    units, racks = _names(cells)
    return Faults(
        units=units,
        racks=racks,
        causes=cells.of("cause"),
        planned=planned,
        start=start,
        end=end,
        rows=cells.total,
        skipped=cells.skipped,
        columns={
            r: " + ".join(columns.header[n] for n in at) for r, at in sorted(columns.roles.items())
        },
        stages={
            columns.header[n]: clock.read(cells.columns[n], cells.place)[0] for n in columns.stages
        },
        fleet=fleet,
        notes=notes,
    )


def _drop_remarks(cells: Cells, time_role: str) -> None:
    """Totals, and rows with no time that are plainly not outages: a lone sentence or a comment."""

    def remark(index: int, name: str) -> bool:
        filled = [column[index] for column in cells.columns.values() if column[index]]
        if any(cell.casefold().rstrip(":") in _TOTALS or cell[0] in "#`" for cell in filled[:2]):
            return True
        return len(filled) <= 1 and (not name or " " in name)

    names, times = cells.of("unit"), cells.of(time_role)
    totals = {name for name in set(names) if name.casefold().rstrip(":") in _TOTALS}
    if totals or not all(times):
        rows = enumerate(zip(names, times, strict=True))
        data = [
            name not in totals and bool(time or not remark(n, name)) for n, (name, time) in rows
        ]
        cells.keep(data, "a note or a total")


def _holds_times(texts: Sequence[str]) -> bool:
    return all(text.casefold() in BLANK or re.search(r"\d", text) for text in texts)


def _set_clock(
    clock: Clock, cells: Cells, columns: Columns, timed: tuple[str, ...], unit: str | None
) -> None:
    moments = [role for role in timed if role != "duration"]
    if len(units := {columns.time_unit(role) for role in moments} - {None}) > 1:
        raise InputError("the start and the end are in different units; write both in one")
    if {title.casefold() for title in columns.header} >= _INFINITEHBD:
        unit = "d"
    clock.unit = clock.unit or unit or next(iter(units), None)
    clock.survey(
        [*map(cells.of, moments), *(cells.columns[n] for n in columns.stages)], cells.place
    )


def _matching(cells: Cells, columns: Columns, filters: Mapping[int, set[str]]) -> list[bool]:
    wanted = [True] * len(cells.numbers)
    for position, allowed in filters.items():
        matches = [cell.casefold() in allowed for cell in cells.columns[position]]
        if matches and not any(matches):
            seen = ", ".join(map(repr, sorted(set(cells.columns[position]))[:8]))
            raise InputError(
                f"--where: no row has that {columns.header[position]}; it holds {seen}"
            )
        wanted = [before and match for before, match in zip(wanted, matches, strict=True)]
    return wanted


def _row_spans(cells: Cells, clock: Clock, columns: Columns) -> tuple[Floats, Floats]:
    if "end" in columns.roles:
        return spans.between(cells, clock, cells.of("start"), cells.of("end"))
    # Seconds since 1970 say nothing of the unit of a duration beside them.
    unit = columns.time_unit("duration") or (None if clock.epoch else clock.unit)
    start = spans.moments(cells, clock, cells.of("start"), "start")
    return start, start + spans.durations(cells, clock, cells.of("duration"), unit)


def _names(cells: Cells) -> tuple[list[str], list[str]]:
    def name(text: str) -> str:
        if re.search(r"\[\d+[-,]|, ?\w+\d$", text):
            raise InputError(f"{text[:60]!r} is a list of units; give each a row of its own")
        return "" if text.casefold() in BLANK else text

    units, racks = cells.of("unit"), cells.of("rack")
    if len(set(cells.of("cluster"))) > 1:
        units = [
            f"{cluster}/{unit}" for cluster, unit in zip(cells.of("cluster"), units, strict=True)
        ]
    units = cells.each(units, name)
    if not all(units):
        racks = cells.each(racks, name)
        for index, (unit, rack) in enumerate(zip(units, racks, strict=True)):
            if not unit and not rack:
                raise InputError(f"{cells.place(index)} names no unit and no rack; add one")
    return units, racks


def _sounds_planned(text: str) -> bool:
    return bool(_PLANNED.search(text)) and not _UNPLANNED.search(text)


def _planned(cells: Cells) -> list[bool]:
    """From a column of yes and no; failing that, from a type or an event that says so."""

    def yes(text: str) -> bool:
        if (
            text.casefold() not in _YES | _NO
            and not _PLANNED.search(text)
            and not _UNPLANNED.search(text)
        ):
            raise InputError(f"planned is {text[:60]!r}; write yes or no")
        return text.casefold() in _YES or _sounds_planned(text)

    if "planned" in cells.roles:
        return cells.each(cells.of("planned"), yes)
    said = [n for role in ("type", "event", "status") for n in cells.roles.get(role, [])]
    return cells.each(cells.joined(said), _sounds_planned)


def _paired(
    cells: Cells, clock: Clock, kinds: list[str]
) -> tuple[list[int], Floats, Floats, list[str]]:
    """The row that describes each fault of a log of events, its start and its end; and notes."""
    times = spans.moments(cells, clock, cells.of("time"), "time")
    starts = cells.each(cells.of("event"), events.starts_fault)
    owners = [
        (u.casefold(), r.casefold() * (not u or u.isdigit()))
        for u, r in zip(*_names(cells), strict=True)
    ]
    keys = [(owner, kind.casefold()) for owner, kind in zip(owners, kinds, strict=True)]
    opened, failing = set(compress(keys, starts)), set(compress(owners, starts))
    if any(key not in opened and key[0] in failing for key in keys):  # Ends do not say which fault.
        keys = [(owner, "") for owner in owners]
    rows, start, end, skipped, nested = events.pair(keys, times.tolist(), starts)
    cells.skipped += skipped
    note = (
        f"In {nested:,} cases a unit went down twice and then came up twice; it is taken "
        "to be down until the second."
    )
    return (
        rows,
        np.array(start, dtype=np.float64),
        np.array(end, dtype=np.float64),
        [note] * bool(nested),
    )
