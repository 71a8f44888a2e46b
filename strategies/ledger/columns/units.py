"""Which columns name the unit, its rack and the cause of its fault."""

from __future__ import annotations

from strategies.errors import InputError
from strategies.ledger.blanks import is_blank
from strategies.ledger.columns.candidates import Candidates, Column, best, undecided
from strategies.ledger.columns.contents import Kind
from strategies.ledger.vocabulary import listed, words_of

_CAUSE_WORDS = ("cause", "rootcause", "reason", "category", "class")
_KINDS = {"gpu", "cpu", "nic", "psu", "dimm", "disk", "ssd", "fan", "switch", "cable", "blade"}
_KINDS |= {"compute", "storage", "login", "node", "server", "tray", "cluster", "smp", "numa", "vm"}
_KINDS |= {"dgx", "hgx", "v100", "a100", "h100", "h200", "b200", "gb200", "gb300", "mi300x", "tpu"}


def unit_columns(candidates: Candidates, *, last_resorts_compete: bool = False) -> list[Column]:
    """Several columns may do if they tell the same rows apart, as a name and an address would."""
    found = candidates.with_role("unit")
    if found and found[0].named:
        return found
    found = [column for column in found if not _holds_times(column)]
    kinds = [column for column in found if _holds_kinds_of_machine(column)]
    if kinds and not (found := [column for column in found if column not in kinds]):
        raise InputError(
            f"{kinds[0].title!r} holds {listed(sorted(set(kinds[0].sample)))}, which are kinds of "
            "machine or part; name the column that tells machines apart with --unit-column"
        )
    if not found:
        raise candidates.missing("unit")
    found = found if last_resorts_compete else best(found)
    found = [column for column in found if column.kind is not Kind.EMPTY] or found
    if not _all_alike(candidates, found):
        joined = ", which may be repeated for a name made of several columns"
        raise undecided("unit", (column.title for column in found), joined)
    return [min(found, key=lambda column: (column.rank, column.kind is Kind.NUMBER, column.title))]


def rack_column(candidates: Candidates) -> list[Column]:
    found = best([c for c in candidates.with_role("rack") if c.named or not _holds_times(c)])
    if not _all_alike(candidates, found):
        raise undecided("rack", (column.title for column in found))
    return sorted(found, key=lambda column: column.title)[:1]


def cause_column(candidates: Candidates) -> list[Column]:
    """The best titled. The choice only groups the failures, so it is no matter for a question."""

    def merit(column: Column) -> tuple[bool, int, int, str]:
        words = words_of(column.title)
        order = next((n for n, word in enumerate(_CAUSE_WORDS) if word in words), len(_CAUSE_WORDS))
        return column.kind is Kind.EMPTY, column.rank, order, column.title

    found = [c for c in candidates.with_role("cause") if c.named or not _holds_times(c)]
    return sorted(found, key=merit)[:1]


def _holds_times(column: Column) -> bool:
    """A name such as 10-1-12 may look like a date, but it has no time of day."""
    dated = column.kind in (Kind.DATE, Kind.TIME_OF_DAY)
    return dated and all(":" in value or value[:2] == "20" for value in column.sample)


def _holds_kinds_of_machine(column: Column) -> bool:
    words = {word for value in column.sample for word in words_of(value)}
    return bool(words) and words <= _KINDS


def _all_alike(candidates: Candidates, columns: list[Column]) -> bool:
    """Whether the values of the columns correspond one to one, blanks included."""
    if len(columns) < 2:
        return True
    rows = set(zip(*(candidates.cells.columns[c.position] for c in columns), strict=True))
    return (
        bool(rows)
        and all(len({row[n] for row in rows}) == len(rows) for n in range(len(columns)))
        and all(len(set(map(is_blank, row))) == 1 for row in rows)
    )
