"""From a ledger's table to its faults, each with a unit, a start and an end."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger import events, slurm
from strategies.ledger.cells import Cells
from strategies.ledger.columns import Columns, recognise, require_one
from strategies.ledger.tables import RawTable
from strategies.ledger.times import BLANK, Clock
from strategies.scenario.units import parse_duration, unit_hours

_INFINITEHBD = {"node_id", "event_time", "event_type", "fault_type.class", "fault_type.desc"}
_YES = frozenset(("yes", "y", "true", "t", "1", "1.0", "x", "planned", "scheduled", "maintenance"))
_NO = frozenset(("no", "n", "false", "f", "0", "0.0", "unplanned", "unscheduled")) | BLANK
_TOTALS = frozenset(("total", "totals", "sum", "grand total", "subtotal"))

T = TypeVar("T")


@dataclass(slots=True, kw_only=True)
class Faults:
    """Times are in seconds by the ledger's clock. A fault with no unit is its rack's."""

    units: list[str]
    racks: list[str]
    causes: list[str]
    planned: list[bool]
    start: Floats = field(init=False)
    end: Floats = field(init=False)
    rows: int
    skipped: Counter[str]
    stages: dict[str, Floats] = field(default_factory=dict)
    fleet: list[tuple[float, float, int]] = field(default_factory=list)
    """Spans of time with a number of units, where the ledger itself gives them."""


def read_faults(
    table: RawTable,
    clock: Clock,
    named: Mapping[str, str],
    stages: Sequence[str],
    where: Sequence[tuple[str, str]],
    states: Mapping[str, str],
) -> Faults:
    from_slurm = None if named or stages else slurm.recognise(table.header)
    if states and not from_slurm:
        raise InputError("--state is for Slurm's events; leave it out")
    columns = from_slurm or recognise(table.header, named, stages)
    roles = columns.roles
    logged = "start" not in roles and {"time", "event"} <= roles.keys()
    ending = "duration" if "end" not in roles and "duration" in roles else "end"
    timed = ("time",) if logged else ("start", ending)
    for role in set(roles) & (
        {"start", "end", "duration", "time", "event"} - {*timed, *["event"] * logged}
    ):
        if role in named:
            raise InputError(f"--{role}-column has no use beside the other columns; leave it out")
        del roles[role]
    for role in dict.fromkeys(("unit", *timed, *roles)):
        require_one(columns, role)

    kinds = [
        n for n, title in enumerate(columns.header) if title.casefold().startswith("fault_type.")
    ]
    filters = [(columns.find(name), value.strip().casefold()) for name, value in where]
    wanted = {
        *(n for found in roles.values() for n in found),
        *columns.stages,
        *kinds,
        *dict(filters),
    }
    cells = Cells(table, wanted, roles["cause"][0] if from_slurm and "cause" in roles else None)
    if {title.casefold() for title in columns.header} >= _INFINITEHBD:
        clock.unit = clock.unit or "d"
    clock.unit = clock.unit or ("s" if from_slurm else columns.time_unit(timed[0]))

    def column(role: str) -> list[str]:
        return cells.joined(roles.get(role, []))

    totals = {name for name in set(column("unit")) if name.casefold().rstrip(":") in _TOTALS}
    if totals or not all(column(timed[0])):
        rows = enumerate(zip(column("unit"), column(timed[0]), strict=True))
        data = [
            name not in totals and (bool(time) or not _is_remark(cells, n, name))
            for n, (name, time) in rows
        ]
        cells.keep(data, "a note or a total")
    clock.survey(
        [column(r) for r in timed if r != "duration"] + [cells.columns[n] for n in columns.stages],
        cells.place,
    )
    fleet = _slurm_rows(cells, columns, clock, states, table.fixed_width) if from_slurm else []
    for position in dict(filters):
        allowed = {value for n, value in filters if n == position}
        matches = [cell.casefold() in allowed for cell in cells.columns[position]]
        if matches and not any(matches):
            seen = ", ".join(map(repr, sorted(set(cells.columns[position]))[:8]))
            raise InputError(
                f"--where: no row has that {columns.header[position]}; it holds {seen}"
            )
        cells.keep(matches, "left out by --where")

    units, racks, causes = column("unit"), column("rack"), column("cause")
    if not all(units):
        for index, (unit, rack) in enumerate(zip(units, racks, strict=True)):
            if not unit and not rack:
                raise InputError(f"{cells.place(index)} names no unit and no rack; add one")
    if from_slurm:
        planned = _each(cells, column("state"), lambda s: slurm.meaning(s, states) == "planned")
        if len(set(column("cluster"))) > 1:
            units = cells.joined([*roles["cluster"], *roles["unit"]], "/")
    else:
        planned = _each(cells, column("planned"), _yes)
    found = Faults(
        units=units,
        racks=racks,
        causes=causes,
        planned=planned,
        rows=cells.total,
        skipped=cells.skipped,
        fleet=fleet,
    )
    if logged:
        _pair_events(
            found,
            cells,
            clock,
            column("time"),
            column("event"),
            cells.joined(kinds or roles.get("cause", [])),
        )
    else:
        lasts_in = columns.time_unit("duration") or clock.unit if ending == "duration" else None
        found.start, found.end = _spans(
            cells, clock, column("start"), column(ending), ending, lasts_in
        )
        found.stages = {
            columns.header[n]: clock.read(cells.columns[n], cells.place)[0] for n in columns.stages
        }
    return found


def _is_remark(cells: Cells, index: int, name: str) -> bool:
    """A row with no time that is plainly not an outage: a lone sentence, a comment or a total."""
    filled = [column[index] for column in cells.columns.values() if column[index]]
    if any(cell.casefold().rstrip(":") in _TOTALS or cell.startswith("#") for cell in filled[:2]):
        return True
    return len(filled) <= 1 and (not name or " " in name)


def _each(cells: Cells, texts: Sequence[str], read: Callable[[str], T]) -> list[T]:
    """Read a column of few distinct values, naming the row of any that cannot be read."""
    known: dict[str, T] = {}
    for text in dict.fromkeys(texts):
        try:
            known[text] = read(text)
        except InputError as error:
            raise InputError(f"{cells.place(texts.index(text))}: {error}") from None
    return [known[text] for text in texts]


def _yes(text: str) -> bool:
    if text.casefold() not in _YES | _NO:
        raise InputError(f"planned is {text[:60]!r}; write yes or no")
    return text.casefold() in _YES


def _required(cells: Cells, times: Floats, what: str) -> Floats:
    if (missing := np.flatnonzero(np.isnan(times))).size:
        raise InputError(f"{cells.place(int(missing[0]))} has no {what}; add it, or remove the row")
    return times


def _spans(
    cells: Cells,
    clock: Clock,
    starts: list[str],
    ends: list[str],
    ending: str = "end",
    unit: str | None = None,
) -> tuple[Floats, Floats]:
    early, late = clock.read(starts, cells.place)
    _required(cells, early, "start")
    if ending == "duration":
        start = clock.settled(early, late, starts, cells.place)
        return start, start + np.array(_each(cells, ends, lambda text: _lasting(text, unit)))
    first, last = clock.read(ends, cells.place)
    # An outage that seems to end before it starts can only have run across the repeated hour.
    across = first < early
    start = clock.settled(early, np.where(across | (late > last), early, late), starts, cells.place)
    end = clock.settled(np.where(first < start, last, first), last, ends, cells.place)
    if (backwards := np.flatnonzero(end < start)).size:
        row = int(backwards[0])
        hint = (
            "correct it"
            if clock.numeric or clock.zone
            else "if the clocks changed, pass --timezone"
        )
        raise InputError(
            f"{cells.place(row)} ends ({ends[row]}) before it starts ({starts[row]}); {hint}"
        )
    return start, np.where(np.isnan(end), math.inf, end)


def _lasting(text: str, unit: str | None) -> float:
    if text.casefold() in BLANK:
        return math.inf
    if not text[-1].isdigit():
        return parse_duration(text) * 3600
    if unit is None:
        raise InputError(f"the duration {text[:60]!r} has no unit; pass --time-unit")
    unit_hours(unit.lower())
    decimal = text.replace(",", ".") if len(text.rpartition(",")[2]) != 3 else text
    return parse_duration(f"{decimal} {unit}") * 3600


def _pair_events(
    found: Faults, cells: Cells, clock: Clock, texts: list[str], words: list[str], kinds: list[str]
) -> None:
    times = _required(
        cells, clock.settled(*clock.read(texts, cells.place), texts, cells.place), "time"
    )
    starts, kinds = _each(cells, words, events.starts_fault), [kind.casefold() for kind in kinds]
    opened, closed = (
        {k for k, s in zip(kinds, starts, strict=True) if s == side} for side in (True, False)
    )
    if "" in closed or len(closed & opened) < len(closed) / 2:  # Ends do not say which fault.
        kinds = [""] * len(kinds)
    names = [
        (u.casefold(), "" if u else r.casefold())
        for u, r in zip(found.units, found.racks, strict=True)
    ]
    rows, start, end, skipped = events.pair(
        list(zip(names, kinds, strict=True)), times.tolist(), starts
    )
    found.start, found.end = np.array(start, dtype=np.float64), np.array(end, dtype=np.float64)
    found.skipped += skipped
    for name in ("units", "racks", "causes", "planned"):
        values = getattr(found, name)
        setattr(found, name, [values[row] for row in rows])


def _slurm_rows(
    cells: Cells, columns: Columns, clock: Clock, states: Mapping[str, str], fixed_width: bool
) -> list[tuple[float, float, int]]:
    """Drop the rows that are not a node's outage, and return the fleet sizes among them."""

    def column(role: str) -> list[str]:
        return cells.joined(columns.roles.get(role, []))

    names, hosts, fleet = column("unit"), column("hosts"), set()
    if fixed_width:
        slurm.refuse_cut_names(cells, names)
    if listed := [n for n, text in enumerate(hosts) if text and not names[n] and text[-1] != "+"]:
        start, end = _spans(cells, clock, column("start"), column("end"))
        sizes = _each(
            cells,
            [
                text if not name and text[-1:] != "+" else ""
                for name, text in zip(names, hosts, strict=True)
            ],
            slurm.count_hosts,
        )
        clusters = column("cluster")
        fleet = {(clusters[n], float(start[n]), float(end[n]), sizes[n]) for n in listed}
    cells.keep([bool(name) for name in names], "a cluster event")
    cells.keep(
        _each(cells, column("state"), lambda s: slurm.meaning(s, states) != "up"), "up, by --state"
    )
    return [span[1:] for span in sorted(fleet)]
