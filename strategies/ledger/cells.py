"""The columns of a table that are wanted, with an account of every row that is left out."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from copy import copy
from itertools import compress, islice
from operator import itemgetter
from typing import TypeVar

import numpy as np

from strategies.errors import InputError
from strategies.ledger.blanks import is_blank
from strategies.ledger.formats.table import RawTable

T = TypeVar("T")

_BATCH = 100
"""Rows are taken a few at a time, and looked at one by one only if some need it.

So few stay under the garbage collector's threshold, which would else walk every column each time.
"""

TOTALS = frozenset({"total", "totals", "sum", "grand total", "subtotal"})
UNREADABLE_ROW = "unreadable, by --skip-unreadable"


class Cells:
    """Text by column. Only wanted columns are kept, so that a million rows fit.

    The values of a `repeating` column are stored once each. Cells beyond the header's width are
    folded into column `overflow`, if there is one.
    """

    def __init__(
        self,
        table: RawTable,
        wanted: Iterable[int],
        repeating: Container[int] = (),
        *,
        overflow: int | None = None,
        lenient: bool = False,
    ) -> None:
        self.header, self.noun, self.lenient = list(table.header), table.noun, lenient
        self.roles: dict[str, list[int]] = {}
        self.numbers: list[int] = []
        self.columns: dict[int, list[str]] = {position: [] for position in wanted}
        self.skipped: Counter[str] = Counter()
        self.first_row = next((cells for _, cells in table.head(1)), ())
        self.total = 0
        header, width = self.header, len(self.header)
        leading = [itemgetter(n) for n in range(min(width, 3))]  # A blank row has none of them.
        while batch := list(islice(table.rows, _BATCH)):
            self.total += len(batch)
            numbers, rows = zip(*batch, strict=True)
            if (
                len(batch) < _BATCH  # Totals and footnotes come last.
                or set(map(len, rows)) != {width}
                or header in rows
                or not any(all(map(str.strip, map(cell, rows))) for cell in leading)
            ):
                batch = [(n, self._fitted(row, overflow)) for n, row in batch]
                batch = [(n, row) for n, row in batch if self._is_data(n, row)]
                numbers, rows = tuple(n for n, _ in batch), tuple(row for _, row in batch)
            self.numbers += numbers
            for position, column in self.columns.items():
                texts = map(str.strip, map(itemgetter(position), rows))
                column += map(sys.intern, texts) if position in repeating else texts
        self.total += table.skipped.total()
        self.skipped += table.skipped

    def _fitted(self, cells: Sequence[str], overflow: int | None) -> list[str]:
        width = len(self.header)
        extra = len(cells) - width
        if extra > 0 and overflow is not None:
            joined = "|".join(cells[overflow : overflow + extra + 1])
            return [*cells[:overflow], joined, *cells[overflow + extra + 1 :]]
        return list(cells) if "".join(cells[width:]).strip() else [*cells[:width], *[""] * -extra]

    def _is_data(self, number: int, row: Sequence[str]) -> bool:
        filled = [text for cell in row if (text := cell.strip())]
        if not filled or all(re.fullmatch(r":?[-=]{3,}:?", text) for text in filled):
            why = "blank"
        elif [cell.strip() for cell in row] == self.header:
            why = "a repeat of the header"
        elif _is_remark(filled, len(self.header)):
            why = "a note or a total"
        elif len(row) == len(self.header):
            return True
        elif self.lenient:
            why = UNREADABLE_ROW
        else:
            raise InputError(
                f"{self.noun} {number} has {len(row)} cells and the header {len(self.header)}; put "
                "quotes round any value that holds the separator, or pass --skip-unreadable"
            )
        self.skipped[why] += 1
        return False

    def place(self, index: int) -> str:
        return f"{self.noun} {self.numbers[index]}"

    def title(self, role: str) -> str:
        return " + ".join(self.header[position] for position in self.roles[role])

    def of(self, role: str) -> list[str]:
        return self.joined(self.roles.get(role, []))

    def put(self, role: str, texts: list[str]) -> None:
        """Add a column that was worked out from the others, so that it keeps in step with them."""
        position = -1 - len(self.columns)
        self.roles[role], self.columns[position] = [position], texts

    def joined(self, positions: Sequence[int], separator: str = " ") -> list[str]:
        """One column, or several as one; blank if none is given."""
        if len(positions) == 1:
            return self.columns[positions[0]]
        if not positions:
            return [""] * len(self.numbers)
        parts = [self.columns[position] for position in positions]
        blanks = {text for part in parts for text in set(part) if is_blank(text)}
        rows = zip(*parts, strict=True)
        if not blanks:
            return list(map(separator.join, rows))
        return [separator.join([text for text in row if text not in blanks]) for row in rows]

    def each(self, texts: Sequence[str], read: Callable[[str], T]) -> list[T]:
        """Read each distinct value of a column once, naming the row of any that cannot be read."""
        known: dict[str, T] = {}
        for text in dict.fromkeys(texts):
            try:
                known[text] = read(text)
            except InputError as error:
                raise InputError(f"{self.place(texts.index(text))}: {error}") from None
        return list(map(known.__getitem__, texts))

    def only(self, rows: Sequence[int]) -> Cells:
        """A copy with only some rows, and an account of its own."""
        part = copy(self)
        part.skipped = Counter()
        part.reorder(rows)
        return part

    def keep(self, wanted: Sequence[bool] | np.ndarray, why_not: str) -> None:
        """Drop the other rows, and count them under a reason."""
        if dropped := len(wanted) - int(np.count_nonzero(wanted)):
            self.skipped[why_not] += dropped
            self.reorder(list(compress(range(len(wanted)), wanted)))

    def reorder(self, rows: Sequence[int]) -> None:
        self.numbers = [self.numbers[row] for row in rows]
        self.columns = {n: [cells[row] for row in rows] for n, cells in self.columns.items()}


def _is_remark(filled: Sequence[str], width: int) -> bool:
    """A total, a comment, or a lone sentence in a wide table."""
    if filled[0].casefold().rstrip(":") in TOTALS:
        return not any(re.search(r"\d:\d\d|\d[-/]\d+[-/]\d", text) for text in filled)
    lone_sentence = (
        len(filled) == 1 and width > 2 and " " in filled[0] and not filled[0][0].isdigit()
    )
    return lone_sentence or filled[0].startswith(("# ", "```"))
