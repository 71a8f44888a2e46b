"""Kubernetes' node events, from `kubectl get events` or an event exporter.

The reasons are those of pkg/kubelet/events/event.go. The kubelet and the node controller may both
report one change, so the events are read as states: the first NodeReady ends an outage.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from strategies.errors import InputError
from strategies.ledger.blanks import is_blank
from strategies.ledger.columns.contents import Kind, kind_of
from strategies.ledger.columns.titles import find, hint
from strategies.ledger.formats.table import RawTable, Row, Source
from strategies.ledger.options import Options
from strategies.ledger.vocabulary import Meaning, Vocabulary, listed, words_of

_READINESS = {"nodenotready": Meaning.DOWN, "nodeready": Meaning.UP}
_CORDON, _UNCORDON = "nodenotschedulable", "nodeschedulable"
_REASON = re.compile(r"[A-Za-z][\w -]*(?<=[A-Za-z0-9])", re.ASCII)
_AGE = re.compile(r"(\d+[smhdy])+( \(x\d+ over .*\))?")

# Titles without their punctuation, best first. Those of core/v1 and of events.k8s.io/v1 differ.
_TITLES = {
    "object": ("involvedobjectname", "regardingname", "objectname"),
    "kind": ("involvedobjectkind", "regardingkind", "objectkind"),
    "first": ("firsttimestamp", "deprecatedfirsttimestamp", "eventtime", "firstseen"),
    "last": ("serieslastobservedtime", "lasttimestamp", "deprecatedlasttimestamp", "lastseen"),
    "count": ("seriescount", "count", "deprecatedcount"),
    "message": ("message", "note"),
}


def recognise(table: RawTable, options: Options) -> None:
    """If the table holds Kubernetes events, add the columns that say which node changed when."""
    ignored = {n for name in options.ignore_columns for n in find(table.header, name)}
    plain = ["".join(words_of(title)) * (n not in ignored) for n, title in enumerate(table.header)]
    at = {name: _titled(plain, *titles) for name, titles in _TITLES.items()}
    values = [{value.casefold() for value in table.head_values(n)} for n in range(len(plain))]
    at["reason"] = [n for n, own in enumerate(values) if plain[n] and own & _READINESS.keys()]
    # `kubectl` prints the object as node/NAME.
    at["object"] += [n for n, own in enumerate(values) if any(v.startswith("node/") for v in own)]
    at["kind"] += [n for n in _titled(plain, "kind") if "node" in values[n]]
    if at["object"] and (at["first"] or at["last"]):
        at["reason"] = _titled(plain, "reason")[:1] or at["reason"]
    if len(at["reason"]) != 1 or options.layout not in (None, "states", "failures"):
        return
    if _has_spans(table, options) or len(options.columns.get("unit", ())) > 1:
        return

    _find_unit_and_time(table, plain, at, options)
    width = len(table.header)
    roles = {"time": [width], "unit": [width + 1], "event": at["reason"], "check": [width + 2]}
    table.source = Source(
        name="Kubernetes",
        layout="states",
        roles=roles,
        fixed={"unit", "time"},
        meaning=_meaning(options),
    )
    table.rows = _occurrences(table, table.rows, table.source, at, options)
    times = " or ".join(table.header[n] for n in at["first"][:1] + at["last"][:1])
    table.header = [
        *table.header,
        f"({times})",
        f"({table.header[at['object'][0]]})",
        "(condition)",
    ]


def _titled(plain: list[str], *titles: str) -> list[int]:
    return [n for title in titles for n, own in enumerate(plain) if own == title]


def _has_spans(table: RawTable, options: Options) -> bool:
    """Whether the rows are whole outages, with an event only as their cause."""
    roles = {found.role for title in table.header if (found := hint(title)) and found.rank < 2}
    is_span = "start" in roles and roles & {"end", "duration"}
    return bool(is_span or options.columns.keys() & {"end", "duration"})


def _find_unit_and_time(
    table: RawTable, plain: list[str], at: dict[str, list[int]], options: Options
) -> None:
    """For an export with titles of its own, or columns that the user names."""
    named = {
        role: [n for name in names for n in find(table.header, name)]
        for role, names in options.columns.items()
    }
    hints = {
        n: found for n, title in enumerate(table.header) if plain[n] and (found := hint(title))
    }

    def only(role: str, found: list[int]) -> list[int]:
        if len(found) != 1:
            titles = listed((table.header[n] for n in found), joiner=" or ") or "a column"
            raise InputError(
                f"these are Kubernetes events; name {titles} as their {role} with one "
                f"--{role}-column, or pass --layout events to read them as any other log"
            )
        return found

    if "unit" in named or not at["object"]:
        units = [n for n, found in hints.items() if found.role == "unit"]
        usual = [n for n in units if hints[n].rank < 2] + _titled(plain, "object")
        at["object"] = only("unit", named.get("unit") or usual or units + _titled(plain, "name"))
    if "time" not in named and not at["first"] and not at["last"]:
        dated = [n for n in range(len(plain)) if kind_of(table.head_values(n)) is Kind.DATE]
        times = [n for n, found in hints.items() if found.role == "time"]
        pair = [n for n in _titled(plain, "first", "last") if n in dated]
        if len(pair) == 2 and not times:
            at["first"], at["last"] = pair[:1], pair[1:]
        else:
            at["first"] = only("time", [n for n in times if n in dated] or times or dated)
    elif "time" in named:
        at["first"], at["last"] = only("time", named["time"]), []


def _meaning(options: Options) -> Callable[[str], Meaning | None]:
    """Other reasons are left out, cordons included, unless `--state` says what they mean."""
    meanings = _READINESS | ({_UNCORDON: Meaning.UP} if _CORDON in options.states else {})
    return lambda reason: meanings.get(
        reason.casefold(), Meaning.IGNORE if _REASON.fullmatch(reason) else None
    )


def _occurrences(
    table: RawTable, rows: Iterator[Row], source: Source, at: dict[str, list[int]], options: Options
) -> Iterator[Row]:
    """A row for the first and for the last time of each event about a node.

    Kubernetes folds repeats of an event into one record, and keeps no other time of them.
    """
    width, cordons = len(table.header) - 3, 0
    counts: dict[tuple[str, ...], int] = {}
    seen: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for number, cells in rows:
        row = [*(cell.strip() for cell in cells[:width]), *[""] * (width - len(cells))]
        field = {
            name: next((row[n] for n in found if not is_blank(row[n])), "")
            for name, found in at.items()
        }
        kind, _, node = field["object"].rpartition("/")
        kind = (kind or field["kind"]).casefold()
        if kind not in ("", "node", "event") or field["message"] == "Node is not ready":
            table.skipped["not about a node"] += 1
            continue
        if not field["reason"] or row == table.header[:width]:
            table.skipped["not an event"] += 1
            continue
        times = list(dict.fromkeys(filter(None, (field["first"], field["last"])))) or [""]
        if _AGE.fullmatch(times[0]):
            raise InputError(
                f"{table.noun} {number} gives an age, {times[0]!r}, which is rounded and is no "
                "time; export the events with `kubectl get events -A -o json`"
            )
        reason = field["reason"].casefold()
        cordons += reason == _CORDON
        if reason == "nodenotready" and field["count"].isdecimal():
            key = (node, times[0])
            counts[key] = max(counts.get(key, 0), int(field["count"][:9]))
            seen[key].update(times)
        condition = "cordoned" if reason in (_CORDON, _UNCORDON) else "not ready"
        yield from ((number, [*row, time, node, condition]) for time in times)
    if hidden := sum(max(count - len(seen[key]), 0) for key, count in counts.items()):
        source.warnings.append(
            f"Kubernetes folded {hidden:,} more NodeNotReady events into others and kept no time "
            "for them, so failures are missing; collect the events as they happen."
        )
    if cordons and Vocabulary(options.states).given(_CORDON) is None:
        source.warnings.append(
            f"Nodes were cordoned {cordons:,} times, and count as up then; pass --state "
            "NodeNotSchedulable=down, =planned or =ignore."
        )
