"""What every format is read into: a header, and numbered rows of text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice

from strategies.errors import InputError
from strategies.ledger.vocabulary import Meaning, usual_meaning

MAX_ROWS = 3_000_000
MOST_COLUMNS = 300
HEADER_WITHIN = 50

Row = tuple[int, Sequence[str]]
"""A number by which the user can find it, and its cells."""


@dataclass(slots=True, kw_only=True)
class Source:
    """A program whose output was recognised, and what is therefore known without guessing."""

    name: str
    layout: str
    roles: dict[str, list[int]]
    fixed: set[str] = field(default_factory=set)
    """Roles whose columns were derived from the user's choice, and so are not replaced by it."""
    meaning: Callable[[str], Meaning | None] = usual_meaning
    time_unit: str | None = None
    shows_window: bool = False
    """Its first and last rows are the bounds of what was observed, not the first and last fault."""
    samples: bool = False
    """It samples each unit's state, so a unit that is down in the first sample failed earlier."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(slots=True)
class RawTable:
    header: Sequence[str]
    rows: Iterator[Row]
    noun: str = "row"
    fixed_width: bool = False
    numbered: bool = False
    """The file has no header, so the columns are called 1, 2, 3 and so on."""
    serial_origin: datetime | None = None
    """Day 0 of a workbook's dates."""
    uncalculated: dict[int, str] = field(default_factory=dict)
    """For each column of a workbook, a cell whose formula has no saved value."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows that were left out before `rows`, by reason."""
    source: Source | None = None

    def head(self, count: int = 1000) -> list[Row]:
        """The first rows, which stay in `rows`."""
        first = list(islice(self.rows, count))
        self.rows = chain(first, self.rows)
        return first

    def head_values(self, position: int) -> set[str]:
        """The different values in the first rows of a column."""
        return {cells[position].strip() for _, cells in self.head() if position < len(cells)}


def too_many_rows() -> InputError:
    return InputError(f"more than the limit of {MAX_ROWS:,} rows; split it by period or by cluster")
