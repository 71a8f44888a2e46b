"""The columns of a table that are wanted, with an account of every row that is left out."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, compress, islice
from operator import itemgetter
from typing import TypeVar

from strategies.errors import InputError
from strategies.ledger.tables import RawTable
from strategies.ledger.times import BLANK

T = TypeVar("T")

_BATCH = 100
"""Rows are taken a few at a time, and looked at one by one only if some need it.

So few stay under the garbage collector's threshold, which would else walk every column each time.
"""


class Cells:
    """Text by column. Only wanted columns are kept, so a million rows fit and no user name does.

    Cells beyond the header's width are folded into column `overflow`, if there is one.
    """

    def __init__(
        self,
        table: RawTable,
        roles: Mapping[str, Sequence[int]],
        others: Iterable[int] = (),
        overflow: int | None = None,
    ) -> None:
        self.roles, wanted = roles, [*chain.from_iterable(roles.values()), *others]
        self.noun, self.numbers = table.noun, list[int]()
        self.columns: dict[int, list[str]] = {position: [] for position in wanted}
        self.skipped: Counter[str] = Counter()
        self.total = 0
        header, width = list(table.header), len(table.header)
        repeating = {n for role in ("unit", "rack", "cause") for n in roles.get(role, ())}
        while batch := list(islice(table.rows, _BATCH)):
            self.total += len(batch)
            numbers, rows = zip(*batch, strict=True)
            if (
                set(map(len, rows)) != {width}
                or header in rows
                or not all(row[0].strip() for row in rows)
            ):
                batch = [(n, self._fitted(n, row, width, overflow)) for n, row in batch]
                batch = [(n, row) for n, row in batch if self._is_data(row, header)]
                numbers, rows = tuple(n for n, _ in batch), tuple(row for _, row in batch)
            self.numbers += numbers
            for position, column in self.columns.items():
                texts = map(str.strip, map(itemgetter(position), rows))
                column += map(sys.intern, texts) if position in repeating else texts

    def _is_data(self, row: Sequence[str], header: Sequence[str]) -> bool:
        blank = not "".join(row).strip()
        if blank or row == header:
            self.skipped["blank" if blank else "a repeat of the header"] += 1
        return not blank and row != header

    def _fitted(
        self, number: int, cells: Sequence[str], width: int, overflow: int | None
    ) -> list[str]:
        extra = len(cells) - width
        if extra > 0 and overflow is not None:
            joined = "|".join(cells[overflow : overflow + extra + 1])
            return [*cells[:overflow], joined, *cells[overflow + extra + 1 :]]
        if "".join(cells[width:]).strip():
            raise InputError(
                f"{self.noun} {number} has {len(cells)} cells and the header {width}; put quotes "
                "round any value that holds the separator"
            )
        return [*cells[:width], *[""] * -extra]

    def place(self, index: int) -> str:
        return f"{self.noun} {self.numbers[index]}"

    def of(self, role: str) -> list[str]:
        return self.joined(self.roles.get(role, []))

    def joined(self, positions: Sequence[int]) -> list[str]:
        """One column, or several as one; blank if none is given."""
        if len(positions) == 1:
            return self.columns[positions[0]]
        if not positions:
            return [""] * len(self.numbers)
        rows = zip(*(self.columns[position] for position in positions), strict=True)
        return [" ".join(p for p in parts if p.casefold() not in BLANK) for parts in rows]

    def each(self, texts: Sequence[str], read: Callable[[str], T]) -> list[T]:
        """Read each distinct value of a column once, naming the row of any that cannot be read."""
        known: dict[str, T] = {}
        for text in dict.fromkeys(texts):
            try:
                known[text] = read(text)
            except InputError as error:
                raise InputError(f"{self.place(texts.index(text))}: {error}") from None
        return list(map(known.__getitem__, texts))

    def keep(self, wanted: Sequence[bool], why_not: str) -> None:
        """Drop the other rows, and count them under a reason."""
        if dropped := len(wanted) - sum(wanted):
            self.skipped[why_not] += dropped
            self.reorder(list(compress(range(len(wanted)), wanted)))

    def reorder(self, rows: Sequence[int]) -> None:
        self.numbers = [self.numbers[row] for row in rows]
        self.columns = {n: [cells[row] for row in rows] for n, cells in self.columns.items()}
