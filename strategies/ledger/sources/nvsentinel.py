"""NVSentinel's health events, as its data-models/protobufs/health_event.proto defines them.

Protobuf's JSON leaves out a field that is false, so a missing `isHealthy` or `isFatal` is false.
"""

from __future__ import annotations

from collections import defaultdict

from strategies.ledger.columns.titles import hint
from strategies.ledger.formats.table import RawTable, Row, Source
from strategies.ledger.options import Options
from strategies.ledger.vocabulary import YES, Meaning, words_of

_MEANINGS = {"healthy": Meaning.UP, "fatal": Meaning.DOWN, "not fatal": Meaning.IGNORE}
_ENDINGS = {
    "node": ("nodename",),
    "check": ("checkname",),
    "healthy": ("ishealthy",),
    "fatal": ("isfatal",),
    "entity": ("entitiesimpacted0entityvalue",),
    "time": (
        "generatedtimestampseconds",
        "generatedtimestamp",
        "generatedtimestampdate",
        "generatedtimestampsecondsnumberlong",
    ),
}


def recognise(table: RawTable, options: Options) -> None:
    """If the table holds health events, add a column of states and one of what was checked."""
    plain = ["".join(words_of(title)) for title in table.header]
    at = {
        name: n
        for name, endings in _ENDINGS.items()
        for n, title in reversed(list(enumerate(plain)))
        if title.endswith(endings)
    }
    chosen = options.columns.keys() & {"event", "state"} or options.layout not in (
        None,
        "states",
        "failures",
    )
    times = [
        n
        for n, title in enumerate(table.header)
        if (h := hint(title)) and h.role in ("time", "start")
    ]
    if "time" not in at and (len(times) == 1 or "time" in options.columns):
        at["time"] = times[0] if times else 0  # A column that the user names replaces it later.
    if chosen or not {"node", "time", "fatal"} <= at.keys():
        return
    width = len(table.header)
    roles = {"time": [at["time"]], "unit": [at["node"]], "event": [width], "check": [width + 1]}
    roles |= {"cause": [at["check"]]} if "check" in at else {}
    table.source = Source(name="NVSentinel", layout="states", roles=roles, meaning=_MEANINGS.get)
    table.rows = iter(_with_states(list(table.rows), at, width))
    table.header = [*table.header, "(isFatal or isHealthy)", "(check and part)"]


def _with_states(rows: list[Row], at: dict[str, int], width: int) -> list[Row]:
    """A healthy event clears its own part, such as one GPU, or every part if it names none."""
    events = []
    failing: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for number, cells in rows:
        row = [*cells[:width], *[""] * (width - len(cells))]
        field = {name: row[at[name]].strip() if name in at else "" for name in _ENDINGS}
        healthy, fatal = (field[name].casefold() in YES for name in ("healthy", "fatal"))
        state = "healthy" if healthy else "fatal" if fatal else "not fatal"
        events.append((number, row, state, (field["node"], field["check"]), field["entity"]))
        if not healthy:
            failing[field["node"], field["check"]].add(field["entity"])
    found: list[Row] = []
    for number, row, state, key, part in events:
        cleared = {p for p in failing[key] if state == "healthy" and (not part or p in ("", part))}
        found += [(number, [*row, state, f"{key[1]} {p}"]) for p in sorted(cleared or {part})]
    return found
