"""An inventory: every unit, with its time in service and its rack where those are known."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger import names
from strategies.ledger.cells import Cells
from strategies.ledger.columns.candidates import undecided
from strategies.ledger.columns.titles import find, hint
from strategies.ledger.formats.table import RawTable
from strategies.ledger.options import Options
from strategies.ledger.tables import open_table
from strategies.ledger.times.clock import Clock
from strategies.ledger.vocabulary import listed, words_of

_ALSO = {
    "start": re.compile(r"\b(in service|install|added|deploy|commission)"),
    "end": re.compile(r"\b(out of service|remov|retire|decommission)"),
}


@dataclass(frozen=True, slots=True)
class Inventory:
    """A unit may have several rows. Times are in seconds by the ledger's clock."""

    units: list[str]
    racks: list[str]
    start: Floats
    end: Floats


def read_inventory(path: Path, ledger_clock: Clock, ledger_options: Options) -> Inventory:
    """The unit's columns have the same titles as in the ledger, or else a usual one."""
    unit_titles = ledger_options.columns.get("unit", [])
    table = open_table(path, Options(columns={"unit": unit_titles}))
    roles = _roles(table, unit_titles)
    cells = Cells(table, [position for at in roles.values() for position in at])
    cells.roles = roles
    names.put_names(cells, ledger_options.unit_lists)
    units, racks, texts = (
        cells.of("name"),
        names.racks_of(cells),
        [*map(cells.of, ("start", "end"))],
    )
    if "" in units:
        raise InputError(f"{cells.place(units.index(''))} names no unit; add one")
    clock = replace(ledger_clock, forms={}, notes=[], lenient=False)
    clock.survey(texts, cells.place)
    if any(map(any, texts)) and (clock.numeric and not clock.epoch) != (
        ledger_clock.numeric and not ledger_clock.epoch
    ):
        raise InputError("its times and the ledger's must both be dates, or both plain numbers")
    start, end = (clock.settled(*clock.read(t, cells.place), t, cells.place) for t in texts)
    if (backwards := np.flatnonzero(end < start)).size:
        raise InputError(f"{cells.place(int(backwards[0]))} ends before it starts; correct it")
    return Inventory(
        units, racks, np.nan_to_num(start, nan=-math.inf), np.nan_to_num(end, nan=math.inf)
    )


def _roles(table: RawTable, unit_titles: list[str]) -> dict[str, list[int]]:
    if table.numbered and len(table.header) == 1:  # A bare list of hosts.
        return {"unit": [0]}
    ranked: dict[str, list[tuple[int, int]]] = {}
    for position, title in enumerate(table.header):
        words, (role, rank) = " ".join(words_of(title)), hint(title) or (None, 1)
        if role not in ("start", "end", "unit", "rack") or rank == 2:
            role = next((own for own, pattern in _ALSO.items() if pattern.search(words)), role)
        if role in ("unit", "rack") or (
            role in ("start", "end") and (rank < 2 or _ALSO[role].search(words))
        ):
            ranked.setdefault(role, []).append((rank, position))
        elif "date" in words.split():
            raise InputError(
                f"what the column {title!r} dates is unclear; call it start or end, or remove it"
            )
    roles = {role: [n for rank, n in at if rank == min(at)[0]] for role, at in ranked.items()}
    for role in roles.keys() & {"start", "end"}:
        roles[role] = sorted(
            (n for _, n in ranked[role]), key=lambda n: "time" in words_of(table.header[n])
        )
        parts = [{"date", "time"}.intersection(words_of(table.header[n])) for n in roles[role]]
        if len(parts) > 1 and parts != [{"date"}, {"time"}]:
            raise _several(role, table, roles[role])
    if len(roles.get("rack", ())) > 1:
        raise _several("rack", table, roles["rack"])
    with suppress(InputError):
        if unit_titles and not any(map(str.isdigit, unit_titles)):
            return roles | {"unit": [n for title in unit_titles for n in find(table.header, title)]}
    if "unit" not in roles:
        raise InputError(
            f"none of the columns {listed(table.header, 20)} looks like the unit; call it node, or "
            "as --unit-column does"
        )
    if len(roles["unit"]) > 1:
        raise undecided("unit", (table.header[n] for n in roles["unit"]))
    return roles


def _several(role: str, table: RawTable, positions: list[int]) -> InputError:
    titles = listed((table.header[n] for n in positions), joiner=" or ")
    return InputError(f"the {role} could be {titles}; rename all but one")
