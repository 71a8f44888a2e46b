"""What each row of a ledger stands for, and so which of its columns are read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from strategies.errors import InputError
from strategies.ledger.blanks import is_blank
from strategies.ledger.columns import contents, units
from strategies.ledger.columns.candidates import Candidates, Column, best, undecided
from strategies.ledger.columns.contents import Kind
from strategies.ledger.columns.moments import Moment, Timing, title_of
from strategies.ledger.columns.signals import Signal, likeliest, signals, the_signal
from strategies.ledger.columns.titles import hint, time_unit
from strategies.ledger.options import Options
from strategies.ledger.vocabulary import (
    CLOSED_TICKET,
    OPEN_TICKET,
    Meaning,
    listed,
    usual_meaning,
    words_of,
)

LOGS = ("events", "states")
_FAILURES_ONLY = "; or if each row is a failure with no repair time, pass --layout failures"


@dataclass(slots=True)
class Choice:
    layout: str
    roles: dict[str, list[int]]
    meaning: Callable[[str], Meaning | None] = usual_meaning
    """Of the values in the `event` column of a log."""
    stages: list[int] = field(default_factory=list)
    other_durations: list[Column] = field(default_factory=list)
    """Columns that are not used, but must agree with the end."""
    notes: list[str] = field(default_factory=list)


def choose(candidates: Candidates, options: Options) -> Choice:
    """The layout and the columns. Where two readings are plausible, this raises a question."""
    unit = units.unit_columns(candidates, last_resorts_compete=options.layout == "lives")
    timing = Timing.of(candidates)
    is_log = options.layout in LOGS or (options.layout is None and _could_be_log(timing))
    likely = likeliest(candidates, signals(candidates, options.states)) if is_log else []
    layout = options.layout or _layout(timing, likely, unit)
    if layout in (*LOGS, "log"):
        signal = the_signal(candidates, likely)
        time = timing.one("time", _first_times(timing, "time", "start"))
        roles = {"time": _positions(time), "event": [signal.column.position]}
        choice = Choice(signal.layout if layout == "log" else layout, roles, signal.usual)
        choice.stages = _stages(timing, time, choice)
    else:
        choice = _spans(timing, layout, options)
    others = {"unit": unit, "rack": units.rack_column(candidates)}
    taken = {n for at in choice.roles.values() for n in at}
    others["cause"] = [
        c for c in units.cause_column(candidates) if c.named or c.position not in taken
    ]
    choice.roles |= {role: [c.position for c in found] for role, found in others.items() if found}
    _refuse_unused(candidates, choice)
    return choice


def _positions(moment: Moment) -> list[int]:
    return [column.position for column in moment]


def _could_be_log(timing: Timing) -> bool:
    """Not if it has a start and an end or a duration, and no time that could be an event's."""
    if _is_named(timing, "end") or any(column.named for column in timing.durations):
        return False
    has_finish = timing.moments["end"] or timing.durations
    return not (timing.moments["start"] and has_finish) or (
        bool(timing.moments["time"]) and not _is_named(timing, "start")
    )


def _is_named(timing: Timing, role: str) -> bool:
    return any(column.named for moment in timing.moments[role] for column in moment)


def _layout(timing: Timing, likely: list[Signal], unit: list[Column]) -> str:
    """`outages`, `failures`, or `log` for either kind of log."""
    starts, times = timing.ranked("start"), timing.ranked("time")
    _ask_if_lives(timing)
    if likely and likely[0].column.named and _is_named(timing, "time"):
        return "log"
    understood = [signal for signal in likely if signal.understood and signal.meanings]
    ends = _ends(timing, (starts or times)[0]) if starts or times else timing.ranked("end")
    durations = [column for column in timing.durations if column.rank < 2 or not understood]
    if ends or durations or (starts and timing.durations):
        is_log = times and any(_is_log_after_all(timing, s, ends, unit) for s in understood)
        return "log" if is_log else "outages"
    if starts and not (starts[0][0].rank == 2 and likely):
        if likely and likely[0].column.named:
            return "log"
        for signal in likely:
            if signal.has_ups and (signal.has_downs or times):
                raise _log_or(signal, "failures", "a failure with no repair time")
        return "failures"
    for signal in understood:
        if not signal.has_downs and not signal.says_in_service and not signal.column.named:
            raise _log_or(signal, "failures", "a failure with no repair time")
    return "log" if likely else "failures"


def _is_log_after_all(
    timing: Timing, signal: Signal, ends: list[Moment], unit: list[Column]
) -> bool:
    """For a table with a time, a state, and an end or a duration, as Zabbix's list of problems.

    In a list of tickets, `resolved` describes the row's own outage, not a return after another row.
    """
    cells = timing.candidates.cells
    meanings = list(map(signal.meanings.get, cells.columns[signal.column.position]))
    rows = list(zip(cells.joined([column.position for column in unit]), meanings, strict=True))
    went_down = {name for name, meaning in rows if meaning in (Meaning.DOWN, Meaning.PLANNED)}
    paired = any(meaning == Meaning.UP and name in went_down for name, meaning in rows)
    if not signal.has_ups or not (paired or signal.says_in_service):
        return False
    if ends and signal.has_downs:
        end, time = (cells.joined(_positions(m)) for m in (ends[0], timing.ranked("time")[0]))
        closed = [not is_blank(b) and a != b for a, b in zip(time, end, strict=True)]
        if closed == [meaning == Meaning.UP for meaning in meanings]:
            return False
    words = {value.casefold() for value in signal.meanings}
    tickets = signal.layout == "states" and words & (OPEN_TICKET | CLOSED_TICKET)
    if paired and not tickets and not timing.moments["start"]:
        return True
    raise _log_or(signal, "outages", "a whole outage")


def _log_or(signal: Signal, layout: str, what: str) -> InputError:
    return InputError(
        f"the column {signal.column.title!r} holds {listed(signal.meanings)}; pass --layout "
        f"{signal.layout} if each row says that a unit went down or is up, or --layout {layout} "
        f"if each is {what}"
    )


def failure_flags(candidates: Candidates) -> list[Column]:
    """Columns of yes and no that say whether a life ended in a failure."""
    return [
        column
        for column in candidates.all
        if "".join(words_of(column.title)).removeprefix("is") in ("failed", "failure", "fail")
        if column.sample and not column.named and contents.are_flags(column.sample)
    ]


def _ask_if_lives(timing: Timing) -> None:
    def titled(role: str, otherwise: str) -> list[str]:
        moments = timing.ranked(role) if _is_named(timing, role) else timing.ranked(otherwise)
        return [title_of(m) for m in moments if (h := hint(m[0].title)) and h.role == otherwise]

    first, last = titled("start", "installed"), titled("end", "removed")
    if (flags := failure_flags(timing.candidates)) and (timing.ranked("end") or timing.durations):
        raise InputError(
            f"{flags[0].title!r} says which rows failed, so each may be a unit's time in service; "
            "pass --layout lives if so, or else --layout outages"
        )
    has_outages = timing.ranked("start") and (timing.ranked("end") or timing.durations)
    if has_outages and not _is_named(timing, "start"):
        return
    if first and (last or (timing.durations and _is_named(timing, "start"))):
        raise InputError(
            f"{listed([*first, *last], joiner=' and ')} suggest that each row is a unit's time in "
            "service, not an outage; pass --layout lives if so, or else --layout outages"
        )


def _first_times(timing: Timing, *roles: str) -> list[Moment]:
    """The candidates of the first role that has any; failing that, the only column of moments."""
    named = [role for role in roles if _is_named(timing, role)]
    for role in named or roles:
        if found := timing.ranked(role):
            vague = role == "start" and found[0][0].rank == 2 and "time" in roles
            return found + (timing.ranked("time") if vague else [])
    only = [c for c in timing.unexplained([]) if c.role != "end"]
    if len(only) == 1:
        return [(only[0],)]
    if "start" in roles and len(opening := list(filter(_says_start, only))) == 1:
        return [(opening[0],)]
    if len(unreadable := best(timing.candidates.with_role(*roles))) == 1 and not only:
        return [(unreadable[0],)]  # Reading it will name the row and the value.
    as_log = ", or if each row is an event, pass --time-column and --event-column"
    if roles[0] == "time":
        raise timing.candidates.missing("time")
    raise timing.candidates.missing("start", as_log)


def _says_start(column: Column) -> bool:
    """Whether a title is like `ticket opened`. `started` is no sign, since work starts too."""
    return bool({"opened", "raised", "reported"} & set(words_of(column.title)))


def _ends(timing: Timing, start: Moment) -> list[Moment]:
    """A stage such as `fixed` is the end if nothing else is."""
    ends = timing.like(start, timing.moments["end"])
    filled = [moment for moment in ends if moment[0].kind is not Kind.EMPTY]
    if sure := [moment for moment in filled if min(c.rank for c in moment) < 2]:
        return sure
    last_stages = [
        moment
        for moment in timing.like(start, timing.moments["stage"])
        if {"fixed", "repaired"} & set(words_of(moment[0].title)) and not moment[0].named
    ]
    if any(_has_a_unit(column) for column in best(timing.durations) if column.rank < 2):
        return [moment for moment in ends if moment[0].rank < 2]
    resorts = [moment for moment in ends + last_stages if moment[0].kind is not Kind.EMPTY]
    return [moment for moment in ends if moment[0].rank < 2] or resorts


def _has_a_unit(duration: Column) -> bool:
    return bool(duration.sample and (duration.kind is not Kind.NUMBER or time_unit(duration.title)))


def _spans(timing: Timing, layout: str, options: Options) -> Choice:
    """The columns of a ledger in which each row is an outage, a life or a failure."""
    order = ("installed", "start", "time") if layout == "lives" else ("start", "time", "installed")
    starts = _first_times(timing, *order[: 3 if options.layout else 2])
    if len(starts) > 1 and timing.ranked("end"):
        starts = [s for s in starts if timing.like(s, timing.ranked("end"))] or starts
    start = timing.one("start", starts)
    choice = Choice(layout, {"start": _positions(start)})
    if layout == "failures":
        if options.layout is None:
            _ask_if_repairs_are_missed(timing, start)
        return choice

    ends = _ends(timing, start)
    if options.layout and not _is_named(timing, "end") and (layout == "lives" or not ends):
        failed = [moment for moment in timing.ranked("start") if moment != start]
        ends = timing.ranked("removed") or ends or (failed if layout == "lives" else [])
    durations = [c for c in timing.durations if c.kind is not Kind.EMPTY] or timing.durations
    if not ends and all(column.rank == 2 for column in durations):
        durations = best(timing.durations)
    if layout == "lives" and not durations:
        durations = timing.candidates.with_role("lifetime")
    if durations and durations[0].named and not _is_named(timing, "end"):
        ends = []
    if ends:
        end = timing.one("end", ends)
        choice.roles["end"] = _positions(end)
        if not _is_named(timing, "end"):
            vague = end[0].rank == 2 or end[0].role == "stage"
            choice.other_durations = [c for c in durations if c.rank < 2 or vague]
    elif len(durations := best(durations)) > 1:
        raise undecided("duration", (column.title for column in durations))
    elif durations:
        choice.roles["duration"] = [durations[0].position]
    else:
        raise timing.candidates.missing("end", " or --duration-column")
    choice.stages = _stages(timing, start, choice)
    return choice


def _stages(timing: Timing, start: Moment, choice: Choice) -> list[int]:
    taken = {n for at in choice.roles.values() for n in at}
    stages = timing.like(start, timing.moments["stage"])
    return [moment[0].position for moment in stages if moment[0].position not in taken]


def _ask_if_repairs_are_missed(timing: Timing, start: Moment) -> None:
    """Believe that a record has no repair times only if no other column could hold them."""
    others = timing.candidates.all
    lived = [
        c.title
        for c in others
        if c.role == "lifetime" or (c.role == "installed" and c.kind is Kind.DATE)
    ]
    if lived:
        raise InputError(
            f"with {listed(lived)}, each row could be a unit's time in service; pass --layout "
            f"lives if so{_FAILURES_ONLY}"
        )
    ends = timing.unexplained([start]) + [c for c in others if c.role == "end" and c.rank < 2]
    ends += [column for column in others if column.role == "amount"]
    if ends := [column for column in ends if not contents.are_flags(column.sample)]:
        raise InputError(
            f"no column is plainly the end, though {listed(dict.fromkeys(c.title for c in ends))} "
            f"might be; name it with --end-column or --duration-column{_FAILURES_ONLY}"
        )
    coded = [
        column.title
        for column in others
        if column.role in (None, "type") and column.sample
        if contents.are_flags(column.sample) or set(column.sample) <= set("0123")
    ]
    if coded and start[0].role != "start":
        raise InputError(
            f"if {listed(coded, joiner=' or ')} says whether a unit is down or up, name it with "
            f"--event-column or --state-column, and its values with --state{_FAILURES_ONLY}"
        )


def _refuse_unused(candidates: Candidates, choice: Choice) -> None:
    used = {n for at in (*choice.roles.values(), choice.stages) for n in at}
    labels = ("event", "status", "planned")
    for column in candidates.all:
        if column.named and column.position not in used and column.role not in labels:
            raise InputError(
                f"--{column.role}-column has no use beside the other columns; leave it out"
            )
