"""Ledgers in which each row is an event, or a unit's state at one moment."""

from __future__ import annotations

from collections import Counter

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.ledger import names
from strategies.ledger.cells import Cells
from strategies.ledger.columns.candidates import Column
from strategies.ledger.columns.choice import Choice
from strategies.ledger.columns.titles import hint
from strategies.ledger.formats.table import Source
from strategies.ledger.intervals import Spans
from strategies.ledger.layouts import row_times
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.layouts.pairing import Pairs, pair_events, pair_states
from strategies.ledger.options import Options
from strategies.ledger.stages import states
from strategies.ledger.times.clock import Clock
from strategies.ledger.vocabulary import Meaning, Vocabulary


def read_log(
    cells: Cells,
    choice: Choice,
    clock: Clock,
    options: Options,
    source: Source | None,
    kinds: list[Column],
) -> Downtime:
    """`kinds` are the columns that might tell one of a unit's faults from another."""
    observed = row_times.moments(cells, clock, "time") if source and source.shows_window else None
    otherwise = "" if source else "; or if every row is a failure, pass --layout failures"
    meanings = Vocabulary(options.states, choice.meaning).require(
        set(cells.of("event")), cells.title("event"), otherwise
    )
    cells.keep(
        [meanings[text] != Meaning.IGNORE for text in cells.of("event")], "neither down nor up"
    )
    warnings = names.drop_nameless(cells)
    times = row_times.moments(cells, clock, "time")
    meaning = np.fromiter(map(meanings.__getitem__, cells.of("event")), np.int64, len(times))
    meaning[meaning == Meaning.OPEN] = Meaning.DOWN
    owners, stages = names.owners(cells), None
    observed = times if observed is None else observed
    if not source and (
        staged := states.in_log(cells.of("event"), owners, times, meaning, options.stages)
    ):
        own, stages = ~staged[0], staged[1]
        cells.put("owner", list(map(str, owners.tolist())))
        cells.keep(own, "a later stage of a repair")
        owners, times, meaning = owners[own], times[own], meaning[own]
    if options.layout == "failures":
        rows = np.flatnonzero(meaning == Meaning.DOWN)
        others = Counter({"not a failure": len(meaning) - len(rows)})
        pairs = Pairs(rows, times[rows], times[rows], np.zeros(len(rows), bool), others)
    elif choice.layout == "events":
        pairs = _events(cells, owners, times, meaning, kinds)
        if options.layout is None and not source:
            _ask_if_events_are_polls(cells, pairs, meaning)
    else:
        pairs = _states(cells, owners, times, meaning, kinds, warnings)
    if not len(meaning) and cells.total:
        warnings.append(
            f"None of the {cells.total:,} {cells.noun}s says that a unit was down or up."
        )
    elif not options.layout and Meaning.DOWN in meaning and Meaning.UP not in meaning:
        warnings.append(_never_up(cells, choice.layout, owners, times))

    cells.skipped += pairs.skipped
    cells.reorder(pairs.rows.tolist())
    found = Downtime(start=pairs.start, end=pairs.end, planned=pairs.planned, warnings=warnings)
    found.observed, found.stages = observed, stages
    _before_first_up(
        cells, found, options.before_first_up or ("up" if choice.layout == "states" else None)
    )
    if source and source.samples and len(found.start):
        found.start = np.where(found.start == found.observed.min(), found.start - 1e-3, found.start)
    if pairs.nested:
        found.notes.append(
            f"In {pairs.nested:,} cases a unit went down twice and then came up twice; it is taken "
            "to be down until the second. With --layout states the first up ends the outage."
        )
    return found


def _keys(cells: Cells, owners: Ints, positions: list[int]) -> Ints:
    kind = names.numbered(cells.joined(positions))[0] + 1
    return owners * (int(kind.max(initial=0)) + 1) + kind


def _events(cells: Cells, owners: Ints, times: Floats, meaning: Ints, kinds: list[Column]) -> Pairs:
    """An end closes a start of the same kind, provided that the ends do say which kind."""
    by_unit = pair_events(owners, times, meaning)
    if not kinds:
        return by_unit
    keys = _keys(cells, owners, [column.position for column in kinds])
    if not _ends_name_their_faults(keys, owners, meaning):
        return by_unit
    by_kind = pair_events(keys, times, meaning)
    return by_kind if by_kind.unmatched_ends <= by_unit.unmatched_ends else by_unit


def _ask_if_events_are_polls(cells: Cells, pairs: Pairs, meaning: Ints) -> None:
    """Events come in pairs. A monitor repeats `up`, and nesting would prolong its outages."""
    ups, repeats = int((meaning == Meaning.UP).sum()), pairs.skipped["an end with no start"]
    if pairs.nested and 2 * repeats > ups:
        raise InputError(
            f"{repeats:,} of {ups:,} returns under {cells.title('event')!r} are of a unit that is "
            "already up, as a monitor's polls would be; pass --layout states if the first up ends "
            "an outage, or --layout events if each start needs its own end"
        )


def _ends_name_their_faults(keys: Ints, owners: Ints, meaning: Ints) -> bool:
    starts = meaning != Meaning.UP
    return bool((np.isin(keys, keys[starts]) | ~np.isin(owners, owners[starts])).all())


def _states(
    cells: Cells,
    owners: Ints,
    times: Floats,
    meaning: Ints,
    kinds: list[Column],
    warnings: list[str],
) -> Pairs:
    """A unit has one state, unless it has one for each check, and is down while any check is."""
    tie_break = names.numbered(cells.of("cause"))[0]
    separate = cells.roles.get("check") or [column.position for column in kinds if column.named]
    if separate and ("check" in cells.roles or "" not in cells.joined(separate)):
        keys = _keys(cells, owners, separate)
        if "check" in cells.roles or _is_a_check(kinds[0], keys, owners, meaning):
            return pair_states(keys, times, meaning, tie_break)
    by_unit = pair_states(owners, times, meaning, tie_break)
    for column in kinds:
        keys = _keys(cells, owners, [column.position])
        if "" in cells.columns[column.position] or not _is_a_check(column, keys, owners, meaning):
            continue
        by_check = pair_states(keys, times, meaning, tie_break)
        if _outages(by_check, owners) == _outages(by_unit, owners):
            continue
        remedy = f"pass --cause-column '{column.title}' if it is down while any of them is"
        if not (crossed := _crossed_returns(keys, owners, times, meaning)):
            raise InputError(
                f"a unit may have a state for each {column.title!r}; {remedy}, or --ignore-column "
                f"'{column.title}' if the first up ends its outage"
            )
        warnings.append(
            f"In {crossed:,} of {int((meaning == Meaning.UP).sum()):,} returns, {column.title!r} "
            f"differs from the row before, yet each ends the outage. A unit may instead have a "
            f"state for each; {remedy}."
        )
    return by_unit


def _crossed_returns(keys: Ints, owners: Ints, times: Floats, meaning: Ints) -> int:
    """How many returns name another check than the row before; 0 unless down and up take turns.

    Separate checks would not take turns throughout a log, so one that does has one state per unit.
    """
    order = np.lexsort((times, owners))
    same_unit, is_up = np.diff(owners[order]) == 0, meaning[order] == Meaning.UP
    if (same_unit & ((is_up[1:] == is_up[:-1]) | (np.diff(times[order]) == 0))).any():
        return 0
    return int((same_unit & is_up[1:] & (np.diff(keys[order]) != 0)).sum())


def _is_a_check(column: Column, keys: Ints, owners: Ints, meaning: Ints) -> bool:
    """Whether the values name checks, which go down and up, and not the reasons for a change."""
    ups = meaning == Meaning.UP
    titled = (found := hint(column.title)) is not None and found.role == "check"
    return (
        (titled and bool(ups.any()))
        or _ends_name_their_faults(keys, owners, meaning)
        or bool(ups.any() and np.isin(keys[~ups], keys[ups]).all())
    )


def _outages(pairs: Pairs, owners: Ints) -> list[list[float]]:
    unit = owners[pairs.rows]
    merged = Spans(unit, pairs.start, pairs.end, unit)[np.isfinite(pairs.start)].merged()
    return [merged.unit.tolist(), merged.start.tolist(), merged.end.tolist()]


def _never_up(cells: Cells, layout: str, owners: Ints, times: Floats) -> str:
    """The warning for a log with no returns. A unit that fails twice in it did return."""
    problem = f"No row of {cells.title('event')!r} says that a unit came back"
    if layout == "events" and len(np.unique(np.c_[owners, times], axis=0)) > len(np.unique(owners)):
        raise InputError(
            f"{problem[0].lower()}{problem[1:]}, yet some fail again; pass --layout failures if "
            "repairs are not recorded, or --layout events if the units stayed down"
        )
    return (
        f"{problem}, so all {len(np.unique(owners)):,} that failed count as down to the end; if "
        "repairs are not recorded, pass --layout failures."
    )


def _before_first_up(cells: Cells, found: Downtime, state: str | None) -> None:
    """Settle the time before a unit's first row, if that is a return. None leaves it in doubt."""
    leading = np.isneginf(found.start)
    if state == "up":
        found.keep(cells, ~leading, "up, with no outage before it")
    elif state == "absent":
        found.planned = found.planned | leading
    if state in ("down", "absent") and leading.any():
        what = "down" if state == "down" else "out of service, as planned,"
        found.notes.append(f"A unit whose first row is a return is taken to be {what} until then.")
