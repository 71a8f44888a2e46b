"""An inventory: every unit, with its time in service and its rack where those are known."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger.cells import Cells
from strategies.ledger.columns import (
    Columns,
    header_score,
    recognise,
    require_one,
    role_of,
    words_of,
)
from strategies.ledger.tables import open_table
from strategies.ledger.times import Clock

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


def read_inventory(path: Path, ledger_clock: Clock, unit_column: str | None) -> Inventory:
    table = open_table(path, [unit_column] if unit_column else [])
    known = unit_column and header_score(table.header, [unit_column]) > header_score(
        table.header, []
    )
    columns: Columns = recognise(
        table.header, {"unit": unit_column} if known and unit_column else {}
    )
    for position, title in enumerate(columns.header):
        words = " ".join(words_of(title))
        role = next((role for role, pattern in _ALSO.items() if pattern.search(words)), None)
        if role and not role_of(title):
            columns.roles.setdefault(role, []).append(position)
        elif "date" in words.split() and not {"start", "end"} & {role_of(title)}:
            raise InputError(
                f"what the column {title!r} dates is unclear; call it start or end, or remove it"
            )
    roles = {r: at for r, at in columns.roles.items() if r in ("unit", "rack", "start", "end")}
    for role in dict.fromkeys(("unit", *roles)):
        require_one(columns, role)
    cells = Cells(table, roles)
    units, racks, *texts = map(cells.of, ("unit", "rack", "start", "end"))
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
