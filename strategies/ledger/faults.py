"""From a ledger's table to its faults, each with a unit, a start and an end."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError, suggestion
from strategies.ledger import filters, names
from strategies.ledger.cells import UNREADABLE_ROW, Cells
from strategies.ledger.columns.candidates import Candidates, Column, named_roles, worth_keeping
from strategies.ledger.columns.choice import LOGS, Choice, choose
from strategies.ledger.columns.contents import Kind
from strategies.ledger.columns.titles import hint, time_unit
from strategies.ledger.formats.table import RawTable, Source
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.layouts.lives import read_lives
from strategies.ledger.layouts.logs import read_log
from strategies.ledger.layouts.outages import read_outages
from strategies.ledger.layouts.planned import labels, mark_planned, unclaimed
from strategies.ledger.options import Options
from strategies.ledger.sources import sacctmgr
from strategies.ledger.stages import states
from strategies.ledger.stages.columns import StageColumns, read_columns
from strategies.ledger.stages.names import MOMENTS
from strategies.ledger.stages.spans import StageSpans
from strategies.ledger.times.clock import Clock
from strategies.ledger.vocabulary import Meaning, Vocabulary, listed, meaning_of_stage

_INFINITEHBD = {"node_id", "event_time", "event_type", "fault_type.class", "fault_type.desc"}
_TIMES = ("start", "end", "time")
_INTERNAL = ("name", "system", "check", "owner")


@dataclass(slots=True, kw_only=True)
class Faults:
    """Times are in seconds by the ledger's clock. A fault with no unit is its rack's."""

    layout: str
    source: Source | None
    units: list[str]
    racks: list[str]
    causes: list[str]
    planned: np.ndarray
    start: Floats
    end: Floats
    observed: Floats
    """Other times that the record covers."""
    noun: str
    numbers: list[int]
    """The row, line or record of each fault."""
    rows: int
    skipped: Counter[str]
    columns: dict[str, str]
    stages: dict[str, Floats]
    repair_stages: StageSpans | None
    fleet: list[tuple[float, float, int]]
    """Spans of time with a number of units, where the ledger itself gives them."""
    notes: list[str]
    warnings: list[str]

    def place(self, index: int) -> str:
        return f"{self.noun} {self.numbers[index]}"


def read_faults(table: RawTable, clock: Clock, options: Options) -> Faults:
    source, where = table.source, filters.by_column(table.header, options.where)
    staged = StageColumns()
    if not source:
        staged = StageColumns.of(table.header, options, named_roles(table, options))
    implied = {v: meaning_of_stage(s).name.lower() for v, s in staged.states.items() if s != "none"}
    candidates, choice = _columns(
        table, replace(options, states=implied | options.states), where, staged
    )
    if choice.layout in LOGS:
        options = replace(options, states=implied | options.states)
    cells = candidates.cells
    filters.drop_remarks(cells, "time" if choice.layout in LOGS else "start")
    filters.refuse_unmatched(cells, where)
    if choice.layout == "outages" and not source:
        choice.notes += staged.choose(cells, options)
    _refuse_needless(candidates, choice, options, staged)
    _refuse_unused_stages(candidates, choice, options, staged)
    _set_clock(clock, table, cells, choice, staged)

    for_causes = unclaimed(candidates, options.states)
    fleet, warnings = [], []
    if source and source.name == sacctmgr.NAME:
        own = {n: where.pop(n) for n in cells.roles.get("cluster", []) if n in where}
        cells.keep(filters.matching(cells, own), filters.BY_WHERE)
        fleet = sacctmgr.take_cluster_rows(cells, clock, table.fixed_width)
    later = _filter_early(candidates, choice, where, options)
    names.put_names(cells, options.unit_lists or ("expand" if fleet else None))
    if choice.layout not in LOGS:
        warnings += names.drop_nameless(cells)
    warnings += names.check_systems(candidates)

    found = _downtime(candidates, choice, clock, options)
    found.keep(cells, filters.matching(cells, later), filters.BY_WHERE)
    if choice.layout != "lives":
        mark_planned(candidates, found, Vocabulary(options.states), for_causes)
    if unreadable := cells.skipped[UNREADABLE_ROW]:
        warnings.append(
            f"{unreadable:,} of {cells.total:,} rows could not be read and are left out. If they "
            "are failures, the MTBF is too high."
        )
    repair_stages = _repair_stages(candidates, choice, staged, clock, found, options)
    return Faults(
        layout="failures" if options.layout == "failures" else choice.layout,
        source=source,
        units=cells.of("name"),
        racks=names.racks_of(cells),
        causes=cells.of("cause"),
        planned=found.planned,
        start=found.start,
        end=found.end,
        observed=found.observed[np.isfinite(found.observed)],
        noun=cells.noun,
        numbers=cells.numbers,
        rows=cells.total,
        skipped=cells.skipped,
        columns={role: cells.title(role) for role in sorted(cells.roles) if role not in _INTERNAL},
        stages={
            cells.header[n]: clock.read(cells.columns[n], cells.place)[0] for n in choice.stages
        },
        repair_stages=repair_stages,
        fleet=fleet,
        notes=[*(source.notes if source else ()), *choice.notes, *clock.notes, *found.notes],
        warnings=[*(source.warnings if source else ()), *warnings, *found.warnings],
    )


def _columns(
    table: RawTable, options: Options, where: filters.Filters, staged: StageColumns
) -> tuple[Candidates, Choice]:
    """Read the columns that could matter, and choose among them."""
    source, named = table.source, named_roles(table, options)
    skipped = filters.by_column(table.header, options.skip)
    kept = [] if source else [n for n in worth_keeping(table, options) if n not in staged.reserved]
    roles = _source_roles(table, source, named, options) if source else named
    kinds = [
        n for n, title in enumerate(table.header) if title.casefold().startswith("fault_type.")
    ]
    asked_for = [*(n for at in roles.values() for n in at), *where, *skipped]
    wanted = dict.fromkeys([*kept, *kinds, *asked_for, *staged.meanings, *staged.unclear])
    timed = (*_TIMES, "stage", "installed", "removed")
    repeating = {n for n in wanted if not (h := hint(table.header[n])) or h.role not in timed}
    repeating -= {n for n, meaning in staged.meanings.items() if meaning in MOMENTS}
    is_slurm = source is not None and source.name == sacctmgr.NAME
    overflow = source.roles.get("cause", [None])[0] if source and is_slurm else None
    cells = Cells(table, wanted, repeating, overflow=overflow, lenient=options.skip_unreadable)
    notes = filters.skip(cells, skipped)
    _refuse_uncalculated(table, [*(n for n in kept if hint(table.header[n])), *asked_for])

    candidates = Candidates(table, cells, [*kept, *kinds], named)
    if source:
        candidates.give_role("cause", roles.get("cause", []))
        choice = Choice(source.layout, roles, source.meaning, stages=roles.pop("stage", []))
    else:
        choice = choose(candidates, options)
    cells.roles, choice.notes = choice.roles, notes
    return candidates, choice


def _source_roles(
    table: RawTable, source: Source, named: dict[str, list[int]], options: Options
) -> dict[str, list[int]]:
    """A known program's columns, but for those that the user names or sets aside."""
    if options.layout not in (None, source.layout, "failures" if source.layout in LOGS else None):
        raise InputError(f"--layout {options.layout}: this is {source.name}'s output; leave it out")
    ignored = filters.by_column(table.header, [(name, "") for name in options.ignore_columns])
    optional = ("cause", "cluster", "hosts")
    roles = {r: at for r, at in source.roles.items() if r not in optional or at[0] not in ignored}
    signal = "event" if source.layout in LOGS else "state"
    for role, at in named.items():
        if role in ("start", "end", "duration", "stage") if signal == "event" else role == "time":
            raise InputError(f"--{role}-column has no use in {source.name}'s output; leave it out")
        roles[signal if role in ("event", "status") else role] = at
    if "duration" in named:
        roles.pop("end", None)
    return roles


def _refuse_uncalculated(table: RawTable, positions: list[int]) -> None:
    for position in positions:
        if cell := table.uncalculated.get(position):
            raise InputError(
                f"the formula in cell {cell} was never calculated; open the workbook in a "
                f"spreadsheet and save it, or pass --ignore-column '{table.header[position]}'"
            )


def _refuse_needless(
    candidates: Candidates, choice: Choice, options: Options, staged: StageColumns
) -> None:
    """A setting that could change nothing shows that the ledger is not read as the user thinks."""
    if options.before_first_up and (choice.layout not in LOGS or options.layout == "failures"):
        raise InputError("--before-first-up is for a log of events or states; leave it out")
    has_durations = choice.other_durations or staged.chosen.keys() - MOMENTS.keys()
    if options.duration_unit and "duration" not in choice.roles and not has_durations:
        raise InputError(
            "--duration-unit needs a column of durations; name it with --duration-column"
        )
    is_generic = choice.layout not in LOGS and not candidates.table.source
    if (
        options.states
        and is_generic
        and not _any_state_is_found(candidates, Vocabulary(options.states))
    ):
        raise InputError(
            f"--state: no column of states holds {listed(options.states, joiner=' or ')}; name it "
            "with --state-column, or leave --state out"
        )


def _refuse_unused_stages(
    candidates: Candidates, choice: Choice, options: Options, staged: StageColumns
) -> None:
    if not options.stages:
        return
    if candidates.table.source or (options.layout or choice.layout) in ("failures", "lives"):
        raise InputError("--stage is for a table of outages, events or states; leave it out")
    if choice.layout in LOGS and staged.named:
        title = candidates.cells.header[min(staged.named)]
        raise InputError(
            f"--stage: {title!r} is a column, but a log gives its stages as states; name those"
        )
    texts = [column for column in candidates.all if column.kind is Kind.TEXT]
    held = {value.casefold() for column in texts for value in candidates.values(column)}
    if unknown := [name for name in staged.states if name not in held]:
        raise InputError(
            f"--stage: no column or state is called {unknown[0]!r}; "
            f"{suggestion(unknown[0], candidates.cells.header)}"
        )


def _repair_stages(
    candidates: Candidates,
    choice: Choice,
    staged: StageColumns,
    clock: Clock,
    found: Downtime,
    options: Options,
) -> StageSpans | None:
    """The stages of the faults that are left, from wherever the ledger has them."""
    cells = candidates.cells
    if found.stages:
        spans, owners = found.stages.spans, np.array(cells.of("owner"), np.int64)
        fault = np.full(max(spans.unit.max(), owners.max(initial=0)) + 1, -1)
        fault[owners[~found.planned]] = np.flatnonzero(~found.planned)
        spans = replace(spans, unit=fault[spans.unit])
        return replace(found.stages, spans=spans[spans.unit >= 0])
    if choice.layout != "outages" or candidates.table.source or not len(found.start):
        return None
    texts = [c.position for c in labels(candidates) if c.role != "cause"]
    return read_columns(staged, cells, clock, found, options) or states.in_rows(
        cells, texts, found, options.stages
    )


def _any_state_is_found(candidates: Candidates, vocabulary: Vocabulary) -> bool:
    """Whether `--state` has a column to act on. An unknown one can only mark planned work."""
    titled = [
        c for c in candidates.all if c.role in ("event", "status", "type", "cause", "planned")
    ]
    if not candidates.cells.numbers or (titled and "*" in vocabulary.told):
        return True
    return any(
        meaning == Meaning.PLANNED or (meaning is not None and column in titled)
        for column in titled + labels(candidates)
        for meaning in map(vocabulary.given, candidates.values(column))
    )


def _set_clock(
    clock: Clock, table: RawTable, cells: Cells, choice: Choice, staged: StageColumns
) -> None:
    roles = [role for role in _TIMES if role in cells.roles]
    if len(units := {time_unit(cells.header[cells.roles[r][0]]) for r in roles} - {None}) > 1:
        raise InputError("the start and the end are in different units; write both in one")
    unit = table.source.time_unit if table.source else None
    if {title.casefold() for title in table.header} >= _INFINITEHBD:
        unit = "d"
    clock.unit = clock.unit or unit or next(iter(units), None)
    clock.serial_origin = table.serial_origin
    stages = [*choice.stages, *(at[0] for word, at in staged.chosen.items() if word in MOMENTS)]
    clock.survey([*map(cells.of, roles), *(cells.columns[n] for n in stages)], cells.place)


def _filter_early(
    candidates: Candidates, choice: Choice, where: filters.Filters, options: Options
) -> filters.Filters:
    """Apply `--where`, and return the filters that must wait until a log's rows are paired.

    The row that ends an outage need not repeat the cause or the severity of the row that began it.
    """
    cells = candidates.cells
    if choice.layout not in LOGS or not where:
        cells.keep(filters.matching(cells, where), filters.BY_WHERE)
        return {}
    of_units = {c.position for c in candidates.with_role("system") + candidates.with_role("model")}
    early = {n: values for n, values in where.items() if n in {*of_units, *cells.roles["unit"]}}
    cells.keep(filters.matching(cells, early), filters.BY_WHERE)
    vocabulary = Vocabulary(options.states, choice.meaning)
    known = np.array(cells.each(cells.of("event"), lambda t: vocabulary.get(t) is not None), bool)
    cells.keep(known | filters.matching(cells, where), filters.BY_WHERE)
    return where


def _downtime(candidates: Candidates, choice: Choice, clock: Clock, options: Options) -> Downtime:
    cells, source = candidates.cells, candidates.table.source
    if choice.layout in LOGS:
        return read_log(cells, choice, clock, options, source, _fault_kinds(candidates, choice))
    if source:
        return sacctmgr.read_events(cells, clock, options.states)
    unit = options.duration_unit
    if "duration" in cells.roles and not unit:
        # Seconds since 1970 say nothing of the unit of a duration beside them.
        of_times = clock.unit if clock.numeric else options.time_unit
        unit = time_unit(cells.title("duration")) or (None if clock.epoch else of_times)
    if choice.layout == "lives":
        return read_lives(candidates, clock, options, unit)
    return read_outages(candidates, choice, clock, options, unit)


def _fault_kinds(candidates: Candidates, choice: Choice) -> list[Column]:
    """The columns of a log that might tell one of a unit's faults from another."""
    if candidates.table.source:
        return []
    typed = [c for c in candidates.all if c.title.casefold().startswith("fault_type.")]
    cause = [c for c in candidates.all if [c.position] == choice.roles.get("cause")][:1]
    if choice.layout == "events":
        return typed or cause
    return cause if cause and cause[0].named else cause + candidates.with_role("check")
