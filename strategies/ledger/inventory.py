"""An inventory: every unit, with its time in service and its rack where those are known."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger.cells import Cells
from strategies.ledger.columns import Columns, header_score, recognise, require_one
from strategies.ledger.tables import open_table
from strategies.ledger.times import Clock

_ALSO = {
    "start": ("in service", "in_service", "installed", "added", "deployed"),
    "end": ("out of service", "out_of_service", "removed", "decommissioned"),
}


@dataclass(frozen=True, slots=True)
class Inventory:
    """A unit may have several rows. Times are in seconds by the ledger's clock."""

    units: list[str]
    racks: list[str]
    start: Floats
    end: Floats


def read_inventory(path: Path, ledger_clock: Clock, unit_column: str | None) -> Inventory:
    table = open_table(path, [unit_column] if unit_column else [])
    known = unit_column and header_score(table.header, [unit_column]) > header_score(
        table.header, []
    )
    columns: Columns = recognise(
        table.header, {"unit": unit_column} if known and unit_column else {}
    )
    for role, titles in _ALSO.items():
        for position, title in enumerate(columns.header):
            if title.casefold().startswith(titles) and position not in columns.roles.get(role, []):
                columns.roles.setdefault(role, []).append(position)
    roles = {
        r: found for r, found in columns.roles.items() if r in ("unit", "rack", "start", "end")
    }
    for role in dict.fromkeys(("unit", *roles)):
        require_one(columns, role)
    cells = Cells(table, [n for found in roles.values() for n in found])
    units, racks, *texts = (
        cells.joined(roles.get(r, [])) for r in ("unit", "rack", "start", "end")
    )
    if "" in units:
        raise InputError(f"{cells.place(units.index(''))} names no unit; add one")
    clock = replace(ledger_clock, forms={})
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
