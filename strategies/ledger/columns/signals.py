"""Which column of a log says whether a unit went down or came up."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from strategies.ledger.columns import contents
from strategies.ledger.columns.candidates import Candidates, Column, undecided
from strategies.ledger.columns.contents import Kind
from strategies.ledger.vocabulary import (
    IN_SERVICE,
    Meaning,
    Vocabulary,
    meaning_of_flag,
    usual_meaning,
    words_of,
)

_MOST_VALUES = 1000


@dataclass(frozen=True, slots=True)
class Signal:
    """A column, with the meaning of each of its values where that is known."""

    column: Column
    usual: Callable[[str], Meaning | None]
    meanings: Mapping[str, Meaning | None]

    @property
    def titled(self) -> bool:
        return self.column.role in ("event", "status")

    @property
    def understood(self) -> bool:
        known = [meaning is not None for value, meaning in self.meanings.items() if value]
        return all(known) and (bool(known) or self.titled)

    @property
    def has_ups(self) -> bool:
        return Meaning.UP in self.meanings.values()

    @property
    def has_downs(self) -> bool:
        return bool({Meaning.DOWN, Meaning.PLANNED} & set(self.meanings.values()))

    @property
    def says_in_service(self) -> bool:
        """Whether it says that units are up, which `resolved` or `closed` says only of a ticket."""
        is_flag = self.usual is not usual_meaning and self.has_ups
        return is_flag or any(value.casefold() in IN_SERVICE for value in self.meanings)

    @property
    def layout(self) -> str:
        """A status holds until the next row. Events nest: each start needs its own end."""
        is_level = {"status", "state"} & set(words_of(self.column.title))
        if is_level or self.column.role == "status" or self.usual is not usual_meaning:
            return "states"
        return "events" if self.titled or not self.says_in_service else "states"


def signals(candidates: Candidates, told: Mapping[str, str]) -> list[Signal]:
    """The columns with such a title, and the others in which some value says that a unit is up."""
    titled = candidates.with_role("event", "status")
    if titled and titled[0].named:
        return [_signal(candidates, titled[0], told)]
    is_empty = not candidates.cells.numbers
    found = [
        _signal(candidates, c, told)
        for c in titled
        if is_empty or c.kind in (Kind.TEXT, Kind.NUMBER)
    ]
    others = [
        _signal(candidates, column, told)
        for column in candidates.all
        if column not in titled and not column.named and column.role != "unit"
        if column.kind is Kind.TEXT or (column.kind is Kind.NUMBER and len(set(column.sample)) <= 4)
    ]
    return found + [signal for signal in others if signal.has_ups]


def likeliest(candidates: Candidates, found: list[Signal]) -> list[Signal]:
    """Those that could be the log's own. More than one means that they disagree."""
    understood = [signal for signal in found if signal.understood]
    titled = [signal for signal in understood if signal.titled]
    likely = [s for s in titled if s.column.rank < 2] or titled or understood
    if not any(signal.has_downs for signal in likely):
        # That nothing failed is believed only if no other column could say otherwise.
        return [s for s in found if s in likely or s.titled or s.has_downs] or found
    likely += [s for s in found if s.titled and not s.understood and s.has_downs and s.has_ups]
    likely.sort(key=lambda signal: (signal.layout, signal.column.title))
    if len(likely) == 1:
        return likely
    texts = candidates.cells.columns
    readings = {tuple(map(s.meanings.get, texts[s.column.position])) for s in likely}
    return likely if len(readings) > 1 else likely[:1]


def the_signal(candidates: Candidates, likely: list[Signal]) -> Signal:
    if not likely:
        raise candidates.missing("event")
    if len(likely) > 1:
        raise undecided("event", (signal.column.title for signal in likely), " or --state-column")
    return likely[0]


def _signal(candidates: Candidates, column: Column, told: Mapping[str, str]) -> Signal:
    as_flag = meaning_of_flag(column.title) if contents.are_flags(column.sample) else None
    vocabulary = Vocabulary(told, as_flag or usual_meaning)
    values = sorted(candidates.values(column))
    if column.role not in ("event", "status"):
        values = values[:_MOST_VALUES]
        if not any(vocabulary.given(value) is not None for value in values):
            vocabulary = Vocabulary({}, vocabulary.usual)  # `*` is for the column that is meant.
    return Signal(column, vocabulary.usual, {value: vocabulary.get(value) for value in values})
