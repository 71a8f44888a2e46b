"""The rows that `--where` keeps and `--skip` leaves out, and those that are no records at all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from strategies.errors import InputError
from strategies.ledger.blanks import is_blank
from strategies.ledger.cells import TOTALS, Cells
from strategies.ledger.columns.titles import find
from strategies.ledger.vocabulary import listed

Filters = dict[int, set[str]]
"""For some columns, the values that match, in lower case."""

BY_WHERE = "left out by --where"


def by_column(header: Sequence[str], pairs: Sequence[tuple[str, str]]) -> Filters:
    filters: Filters = {}
    for name, value in pairs:
        filters.setdefault(find(header, name)[0], set()).add(value.strip().casefold())
    return filters


def matching(cells: Cells, filters: Mapping[int, set[str]]) -> np.ndarray:
    """The rows that match in every column."""
    wanted = np.ones(len(cells.numbers), bool)
    for position, values in filters.items():
        wanted &= _matches(cells.columns[position], values)
    return wanted


def refuse_unmatched(cells: Cells, filters: Filters) -> None:
    """A value that no row has is more likely misspelt than meant to leave nothing."""
    for position, values in filters.items():
        texts = cells.columns[position]
        if texts and not _matches(texts, values).any():
            seen = listed(sorted(set(texts)), 8)
            raise InputError(f"--where: no row has that {cells.header[position]}; it holds {seen}")


def skip(cells: Cells, filters: Filters) -> list[str]:
    """Leave out the rows that match in any column, and note each filter that matched none."""
    matches = {at: _matches(cells.columns[at], values) for at, values in filters.items()}
    if matches:
        cells.keep(~np.any(list(matches.values()), axis=0), "left out by --skip")
    return [
        f"--skip matches no row of {cells.header[at]!r}."
        for at, m in matches.items()
        if not m.any()
    ]


def drop_remarks(cells: Cells, time_role: str) -> None:
    """Totals, and rows with no time that are plainly not outages: a lone sentence or a comment."""

    def is_remark(index: int, name: str) -> bool:
        filled = [column[index] for column in cells.columns.values() if column[index]]
        if any(cell.casefold().rstrip(":") in TOTALS or cell[0] in "#`" for cell in filled[:2]):
            return True
        return len(filled) <= 1 and (not name or " " in name)

    names, times = cells.of("unit"), cells.of(time_role)
    totals = {name for name in set(names) if name.casefold().rstrip(":") in TOTALS}
    if totals or not all(times):
        rows = enumerate(zip(names, times, strict=True))
        data = [
            name not in totals and bool(time or not is_remark(n, name)) for n, (name, time) in rows
        ]
        cells.keep(data, "a note or a total")


def _matches(texts: Sequence[str], values: set[str]) -> np.ndarray:
    found = {t for t in set(texts) if t.casefold() in values or ("" in values and is_blank(t))}
    return np.fromiter(map(found.__contains__, texts), bool, len(texts))
