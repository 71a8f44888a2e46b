"""Stages that a table of outages gives in further columns, as times or as durations."""

from __future__ import annotations

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.ledger.cells import Cells
from strategies.ledger.columns import contents
from strategies.ledger.columns.contents import Kind
from strategies.ledger.columns.titles import find, hint, time_unit
from strategies.ledger.layouts import row_times
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.options import Options
from strategies.ledger.stages.gaps import are_days, first_known, mend
from strategies.ledger.stages.names import LENGTHS, MOMENTS, Stage, possible_stages, usual_stage
from strategies.ledger.stages.spans import StageSpans, gathered
from strategies.ledger.times.clock import UNREADABLE, Clock
from strategies.ledger.vocabulary import listed, words_of

_ROUNDING_S = 60


@dataclass(slots=True)
class StageColumns:
    """The columns whose titles are stages, or that `--stage` names."""

    meanings: dict[int, str] = field(default_factory=dict)
    named: set[int] = field(default_factory=set)
    unclear: list[int] = field(default_factory=list)
    states: dict[str, str] = field(default_factory=dict)
    """The rest of `--stage`, which names no column and so must name states."""
    reserved: set[int] = field(default_factory=set)
    """Those that must not be taken for the start or the end of the outage itself."""
    chosen: dict[str, list[int]] = field(default_factory=dict)
    """For each meaning, the column to read, or a date and its time of day."""

    @classmethod
    def of(
        cls, header: Sequence[str], options: Options, taken: dict[str, list[int]]
    ) -> StageColumns:
        """`taken` are the columns that the user named for other roles."""
        found = cls()
        for name, meaning in options.stages.items():
            try:
                positions = find(header, name)
            except InputError:
                found.states[name] = meaning
                continue
            found.meanings |= dict.fromkeys(positions, meaning)
        found.named = set(found.meanings)
        others = {n for role, at in taken.items() if role != "stage" for n in at}
        if both := sorted(found.named & others):
            raise InputError(f"--stage: {header[both[0]]!r} already has another use; leave it out")
        others |= {n for name in options.ignore_columns for n in find(header, name)}
        told = set(found.meanings.values())
        for n, title in enumerate(header):
            if n in others or n in found.named:
                continue
            usual = usual_stage(words := words_of(title))
            if usual == "tests" and words[-1].startswith(("start", "beg")):
                usual = "work-finished"
            if usual and usual not in told:
                found.meanings[n] = usual
            elif possible_stages(words):
                found.unclear.append(n)
        found.meanings = {n: word for n, word in found.meanings.items() if word != "none"}
        roles = {n: h.role for n, title in enumerate(header) if (h := hint(title))}
        rest = {*taken, *(r for n, r in roles.items() if n not in {*found.meanings, *others})}
        # `Repair started` is the outage's own start, if nothing else is.
        rivals = {"start": {"start", "time"}, "end": {"end", "duration"}}
        found.reserved = {
            n
            for n in found.meanings
            if n in found.named or rivals.get(roles.get(n, ""), set()) & rest
        }
        return found

    def choose(self, cells: Cells, options: Options) -> list[str]:
        """Keep those whose values fit their meaning. The notes say why others are left unread."""
        used = {n for at in cells.roles.values() for n in at}
        dated = _kind(cells, cells.roles["start"][0]) is Kind.DATE
        notes = [
            _unread(cells, [n], "could mean more than one stage", possible_stages(words_of(title)))
            for n in self.unclear
            if n not in used and (title := cells.header[n])
            if _fits(cells, n, possible_stages(words_of(title))[0], dated)
        ]
        for meaning in (*MOMENTS, *LENGTHS):
            at = [n for n, word in self.meanings.items() if word == meaning and n not in used]
            if [_kind(cells, n) for n in at] == [Kind.DATE, Kind.TIME_OF_DAY]:
                self.chosen[meaning] = at
                continue
            for n in at:
                if n in self.named and not _fits(cells, n, meaning, dated):
                    raise InputError(
                        f"--stage {cells.header[n]}={meaning}: the column does not hold "
                        f"{'times' if meaning in MOMENTS else 'durations'}; a column of times is "
                        f"{', '.join(MOMENTS)}, and one of durations is {', '.join(LENGTHS)}"
                    )
            at = [n for n in at if _fits(cells, n, meaning, dated)]
            if len(at) > 1 and at[0] in self.named:
                raise InputError(f"--stage gives {len(at)} columns as {meaning}; name one")
            if len(at) > 1:
                notes.append(_unread(cells, at, "could each be the same stage", (meaning,)))
            elif at and meaning in LENGTHS and _lacks_unit(cells, at[0], options):
                problem = (
                    f"{cells.header[at[0]]!r} has no unit; pass --duration-unit s, min, h or d"
                )
                if at[0] in self.named:
                    raise InputError(problem)
                notes.append(f"The column {problem} to have it read as a stage of the repair.")
            elif at:
                self.chosen[meaning] = at
        return notes


def _kind(cells: Cells, position: int) -> Kind:
    return contents.kind_of(contents.sample_of(cells.columns[position]))


def _fits(cells: Cells, position: int, meaning: str, dated: bool) -> bool:
    """`dated` says that the outages' own times are dates, and not plain numbers."""
    kind = _kind(cells, position)
    if kind is Kind.NUMBER and contents.are_flags(contents.sample_of(cells.columns[position])):
        return meaning in LENGTHS and time_unit(cells.header[position]) is not None
    if meaning in MOMENTS:
        return kind is (Kind.DATE if dated else Kind.NUMBER)
    return kind in (Kind.NUMBER, Kind.DURATION, Kind.TIME_OF_DAY)


def _lacks_unit(cells: Cells, position: int, options: Options) -> bool:
    unit = time_unit(cells.header[position]) or options.duration_unit
    return unit is None and _kind(cells, position) is Kind.NUMBER


def _unread(cells: Cells, positions: list[int], why: str, meanings: tuple[str, ...]) -> str:
    titles = [cells.header[n] for n in positions]
    flags = " or ".join(f"--stage {shlex.quote(f'{titles[0]}={word}')}" for word in meanings)
    return f"{listed(titles, joiner=' and ')} {why}, so no key is fitted to that; pass {flags}."


def read_columns(
    columns: StageColumns, cells: Cells, clock: Clock, found: Downtime, options: Options
) -> StageSpans | None:
    """The stages of each fault. A cell that cannot be read costs its stage, and not its row."""
    values = {
        meaning: _values(cells, at, meaning, clock, options, found.warnings)
        for meaning, at in columns.chosen.items()
    }
    for meaning in ("work-started", "work-finished"):
        if meaning in values and are_days(values[meaning]):
            del values[meaning]
            found.notes.append(
                f"{cells.header[columns.chosen[meaning][0]]!r} has no time of day, so it cannot "
                "measure the hands-on work."
            )
    if not {"part-arrived", "work-started"} & values.keys() and "part-ordered" in values:
        del values["part-ordered"]
        found.notes.append("No column says when a part arrived, so the wait for it is unknown.")
    if not values:
        return None
    titles = {meaning: cells.header[at[0]] for meaning, at in columns.chosen.items()}
    cells.roles |= {meaning: columns.chosen[meaning] for meaning in values}
    mend(values, titles, found, clock)
    by_stage = _laid_out(values, found)
    if odd := int(_inconsistent(values, found).sum()):
        found.warnings.append(
            f"In {odd:,} of {len(found.start):,} rows the stages are out of order or do not fit "
            "within the outage, and only what fits is counted; check --stage and --duration-unit."
        )
    untimed = frozenset(LENGTHS[meaning] for meaning in values if meaning in LENGTHS)
    no_arrivals = "part-ordered" in values and not {"part-arrived", "parts"} & values.keys()
    return StageSpans(gathered(by_stage), frozenset(by_stage), untimed, no_arrivals)


def _values(
    cells: Cells, at: list[int], meaning: str, clock: Clock, options: Options, warnings: list[str]
) -> Floats:
    """Seconds, with NaN for a blank."""
    texts, lenient = cells.joined(at), replace(clock, lenient=True)
    if meaning in MOMENTS:
        values = lenient.read(texts, cells.place)[0]
    else:
        unit = time_unit(cells.header[at[0]]) or options.duration_unit
        values = row_times.durations(cells, lenient, texts, unit or "h")
        if unit is None:  # A bare number among durations with units says nothing.
            is_bare = cells.each(texts, lambda text: contents.kind_of([text]) is Kind.NUMBER)
            values[np.array(is_bare, bool) & (values > 0)] = UNREADABLE
    if (rows := np.flatnonzero(values == UNREADABLE)).size:
        warnings.append(
            f"{len(rows):,} of {len(texts):,} cells under {cells.header[at[0]]!r} cannot be read "
            f"and count as blank, such as {texts[rows[0]][:40]!r} in {cells.place(int(rows[0]))}."
        )
    return np.where(np.isfinite(values), values, math.nan)


def _laid_out(values: dict[str, Floats], found: Downtime) -> dict[Stage, tuple[Floats, Floats]]:
    """The start and the end of each stage. One that has begun in an open ticket is still going."""
    start, end = found.start, found.end
    blank = np.full(len(start), math.nan)
    ordered, arrived, begun, finished = (values.get(meaning, blank) for meaning in MOMENTS)
    parts, waiting, labour, tests = (
        np.where(values.get(meaning, blank) > 0, values.get(meaning, blank), math.nan)
        for meaning in LENGTHS
    )
    if_open = np.where(np.isinf(end), math.inf, math.nan)
    stages: dict[Stage, tuple[Floats, Floats]] = {}

    if "parts" in values:
        stages[Stage.PARTS] = start, start + parts
    elif {"part-ordered", "part-arrived"} & values.keys():
        until = arrived if "part-arrived" in values else begun
        until = first_known(until, np.where(np.isnan(finished), if_open, math.nan))
        # A part that came after the work was done only refilled a shelf.
        until = np.where(until > np.fmin(finished, end), math.nan, until)
        stages[Stage.PARTS] = ordered, np.where(until > np.maximum(ordered, start), until, math.nan)

    if "work-finished" in values:
        stages[Stage.TESTS] = finished, end
    elif "tests" in values:
        finished = np.where(np.isinf(end), math.nan, end - tests)
        stages[Stage.TESTS] = finished, end
    work_end = first_known(finished, if_open if "work-finished" in values else end)

    if "hands-on" in values:
        last = first_known(finished, np.where(np.isinf(end), math.nan, end))
        stages[Stage.HANDS_ON] = last - labour, last
    elif "work-started" in values:
        stages[Stage.HANDS_ON] = begun, work_end
        if Stage.TESTS not in stages:
            found.notes.append(
                "No column says when the work finished, so any tests count as hands-on time."
            )

    if "waiting" in values:
        ready = start + np.nan_to_num(parts)
        stages[Stage.WAITING] = ready, ready + waiting
    elif "work-started" in values:
        stages[Stage.WAITING] = start, first_known(begun, if_open)
    return {
        stage: (np.clip(first, start, end), np.minimum(last, end))
        for stage, (first, last) in stages.items()
    }


def _inconsistent(values: dict[str, Floats], found: Downtime) -> np.ndarray:
    work = [values[m] for m in ("work-started", "work-finished") if m in values]
    latest = np.fmax.accumulate([found.start, *work], axis=0)
    odd = (np.array([*work, found.end]) < latest - _ROUNDING_S).any(axis=0)
    lengths = sum(np.nan_to_num(values[m]) for m in LENGTHS if m in values)
    return np.asarray(odd | (lengths > 1.05 * (found.end - found.start) + 5 * _ROUNDING_S))
