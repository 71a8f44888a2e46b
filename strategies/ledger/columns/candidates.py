"""The columns that could matter, each with the evidence of its title and its values."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from strategies.errors import InputError
from strategies.ledger.cells import Cells
from strategies.ledger.columns import contents
from strategies.ledger.columns.contents import Kind
from strategies.ledger.columns.titles import Hint, find, hint
from strategies.ledger.formats.table import RawTable
from strategies.ledger.options import Options
from strategies.ledger.times.clock import SERIAL_DAYS
from strategies.ledger.vocabulary import listed, says_planned, usual_meaning

NAMED = -1
"""The rank of a column that the user named, which is above that of any title."""

_FEW_VALUES = 4


@dataclass(frozen=True, slots=True)
class Column:
    position: int
    title: str
    role: str | None
    rank: int
    kind: Kind
    sample: tuple[str, ...]

    @property
    def named(self) -> bool:
        return self.rank == NAMED


def named_roles(table: RawTable, options: Options) -> dict[str, list[int]]:
    """The positions of the columns that the user named, by role."""
    names = options.columns | ({"stage": options.stage_columns} if options.stage_columns else {})
    fixed = table.source.fixed if table.source else set()
    roles: dict[str, list[int]] = {}
    for role, titles in names.items():
        try:
            found = [n for title in titles for n in find(table.header, title)]
        except InputError as error:
            raise InputError(f"--{role}-column: {error}") from None
        if role not in fixed:
            roles["status" if role == "state" else role] = found
    return roles


def worth_keeping(table: RawTable, options: Options) -> list[int]:
    """The columns with a known title, and those whose first rows hold times or maybe states."""
    ignored = {n for name in options.ignore_columns for n in find(table.header, name)}
    return [
        n
        for n, title in enumerate(table.header)
        if n not in ignored and (hint(title) or _has_telling_values(sorted(table.head_values(n))))
    ]


def _has_telling_values(values: list[str]) -> bool:
    kind = contents.kind_of(values[:: len(values) // 50 + 1])
    if kind in (Kind.DATE, Kind.TIME_OF_DAY):
        return True
    if kind is Kind.NUMBER:
        return len(values) <= _FEW_VALUES + 1 or _are_epoch_times(values)
    return len(values) <= _FEW_VALUES + 1 or any(
        usual_meaning(value[:80]) is not None or says_planned(value) for value in values[:200]
    )


def _are_epoch_times(values: Iterable[str]) -> bool:
    return all(v[0] in "12" and len(v.partition(".")[0]) in (10, 13, 16, 19) for v in values if v)


class Candidates:
    """The kept columns of a table. One that the user named has that role and no other."""

    def __init__(
        self, table: RawTable, cells: Cells, kept: Iterable[int], named: dict[str, list[int]]
    ) -> None:
        self.table, self.cells = table, cells
        self.all = [self._column(n, Hint(role, NAMED)) for role, at in named.items() for n in at]
        taken = {column.position for column in self.all}
        self.all += [self._column(n, hint(table.header[n])) for n in kept if n not in taken]

    def _column(self, position: int, found: Hint | None) -> Column:
        sample = contents.sample_of(self.cells.columns[position])
        role, rank = found or (None, 3)
        if not sample and role in ("event", "status"):  # `open` is a blank only as a time.
            sample = [text for text in set(self.cells.columns[position]) if text.isalpha()]
            if sample:
                return Column(
                    position, self.table.header[position], role, rank, Kind.TEXT, tuple(sample)
                )
        title = self.table.header[position]
        column = Column(position, title, role, rank, contents.kind_of(sample), tuple(sample))
        dated = role != "unit" and column.kind is Kind.NUMBER and contents.are_compact_dates(sample)
        return replace(column, kind=Kind.DATE) if dated else column

    def give_role(self, role: str, positions: list[int]) -> None:
        """Add columns whose role is known from the program that wrote them."""
        known = {column.position for column in self.all}
        self.all += [self._column(n, Hint(role, 0)) for n in positions if n not in known]

    def with_role(self, *roles: str) -> list[Column]:
        """Those that the user named for the roles; failing that, all that could fill them."""
        found = [column for column in self.all if column.role in roles]
        return [column for column in found if column.named] or found

    def values(self, column: Column) -> set[str]:
        return set(self.cells.columns[column.position])

    def holds_moments(self, column: Column) -> bool:
        """Whether the values are plainly moments: dates, or programs' numbers for them."""
        if column.kind is not Kind.NUMBER:
            return column.kind is Kind.DATE
        whole = [value.partition(".")[0] for value in column.sample]
        serial = all(v.isdecimal() and SERIAL_DAYS[0] < int(v[:9]) < SERIAL_DAYS[1] for v in whole)
        in_workbook = self.table.serial_origin is not None
        return (_are_epoch_times(v for v in whole if v != "0") and set(whole) != {"0"}) or (
            serial and in_workbook
        )

    def missing(self, role: str, otherwise: str = "") -> InputError:
        """The question to ask when no column will do for a role."""
        if self.table.numbered:
            first = listed(self.cells.first_row, 12)
            return InputError(
                f"the file has no header, and its first row is {first}; give the {role}'s column "
                f"by its number, counting from 1, with --{role}-column{otherwise}"
            )
        return InputError(
            f"none of the columns {listed(self.table.header, 30)} looks like the {role}; name it "
            f"with --{role}-column{otherwise}"
        )


def best(columns: list[Column]) -> list[Column]:
    """Leave out the last resorts if there is anything better."""
    return [column for column in columns if column.rank < 2] or columns


def undecided(role: str, titles: Iterable[str], otherwise: str = "") -> InputError:
    """The question to ask when several columns would do for a role."""
    return InputError(
        f"the {role} could be {listed(titles, joiner=' or ')}; choose with --{role}-column"
        f"{otherwise}"
    )
