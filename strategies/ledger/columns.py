"""Which column of a ledger is which."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from strategies.errors import InputError, suggestion

_ROLES = {
    "unit": "node host hostname nodename asset unit server tray machine device serial",
    "start": "start started begin began from down failed fail opened open offline",
    "end": "end ended stop finish finished to until up returned return restored recovered resolved "
    "closed close back online",
    "duration": "duration downtime",
    "time": "when",
    "event": "event action status state transition",
    "rack": "rack domain cabinet",
    "cause": "cause reason rootcause category class faulttypeclass",
    "planned": "planned scheduled maintenance plannedunplanned planneddowntime plannedoutage",
    "type": "type kind outagetype",
}
_STAGES = (
    "detected acknowledged diagnosed dispatched arrived repaired replaced fixed validated tested"
)
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_ROLE_OF |= dict.fromkeys(_STAGES.split(), "stage")
_LAST_RESORTS = {"start": {"created"}, "end": {"completed", "repaired", "fixed"}}
_TIME_WORDS = {"time", "date", "timestamp", "datetime", "ts"}
_UNIT_WORDS = {
    word: unit
    for unit, words in (("h", "h hr hrs hour hours"), ("d", "d day days"))
    for word in words.split()
} | {
    "min": "min",
    "mins": "min",
    "secs": "s",
    "minutes": "min",
    "s": "s",
    "sec": "s",
    "seconds": "s",
    "ms": "ms",
}
_FILLER = {
    "at",
    "on",
    "id",
    "name",
    "utc",
    "since",
    "tag",
    "number",
    "no",
    "is",
    "in",
    "service",
    "local",
}
_CONTEXT = {"outage", "fault", "failure", "incident", "repair", "went", "came", "type", "event"}


@dataclass(slots=True)
class Columns:
    """Positions in the header. A time may be two columns: a date, then a time of day."""

    header: Sequence[str]
    roles: dict[str, list[int]] = field(default_factory=dict)
    stages: list[int] = field(default_factory=list)

    def find(self, name: str) -> int:
        """A column that the user names. A nested JSON field may go by the end of its name."""
        wanted, names = name.strip().casefold(), [title.casefold() for title in self.header]
        found = [n for n, title in enumerate(names) if title == wanted]
        found = found or [n for n, title in enumerate(names) if title.endswith(f".{wanted}")]
        if len(found) > 1:
            raise InputError(f"several columns are called {name!r}; rename all but one")
        if not found:
            raise InputError(f"no column is called {name!r}; {suggestion(name, self.header)}")
        return found[0]

    def time_unit(self, role: str) -> str | None:
        """The unit that a header such as `start (h)` names."""
        words = words_of(self.header[self.roles[role][0]])
        return next((_UNIT_WORDS[w] for w in words[1:] if w in _UNIT_WORDS), None)


def role_of(title: str) -> str | None:
    words = words_of(title)
    if words[:2] == ["down", "time"]:  # A moment, unless it has a unit.
        return "duration" if _UNIT_WORDS.keys() & set(words) else "start"
    if "".join(words) in _ROLE_OF:
        return _ROLE_OF["".join(words)]
    kept = [w for w in words if w not in _FILLER and w not in _UNIT_WORDS]
    core = [w for w in kept if w not in _TIME_WORDS]
    timed = len(core) < len(kept)
    if timed and core in ([], ["event"]):
        return "time"
    if core in (["failure"], ["fault"], ["repair"]) and timed:
        return None if core == ["repair"] else "start"
    if core in (["fault", "type"], ["failure", "type"]):
        return "cause"
    if core == ["event", "type"]:
        return "event"
    core = [w for w in core if w not in _CONTEXT]
    found = {_ROLE_OF.get(word) for word in core}
    return found.pop() if len(found) == 1 else None


def header_score(cells: Sequence[str], named: Sequence[str]) -> int:
    """How many different roles and user-named columns a row holds."""
    titles = {cell.strip().casefold() for cell in cells[:300] if len(cell) < 80}
    roles = {role_of(cell) for cell in cells[:300] if len(cell) < 80} - {None}
    return len(roles) + 2 * len(titles & {name.strip().casefold() for name in named})


def recognise(
    header: Sequence[str], named: Mapping[str, str], stages: Sequence[str] = ()
) -> Columns:
    """Roles from the user's names first, and from the usual names for the rest."""
    columns = Columns([title.strip() for title in header])
    columns.roles = {role: [columns.find(name)] for role, name in named.items()}
    columns.stages = [columns.find(name) for name in stages]
    taken = {*columns.stages, *(found[0] for found in columns.roles.values())}
    for position, title in enumerate(columns.header):
        role = None if position in taken else role_of(title)
        if role == "stage" and not stages:
            columns.stages.append(position)
        elif role and role != "stage" and role not in named:
            columns.roles.setdefault(role, []).append(position)
    for role, words in _LAST_RESORTS.items():
        lacking = not columns.roles.keys() & ({role, "duration"} if role == "end" else {role})
        found = [n for n, title in enumerate(columns.header) if words & set(words_of(title))]
        if lacking and not {"time", "event"} <= columns.roles.keys() and set(found) - taken:
            columns.roles[role] = found
            columns.stages = [n for n in columns.stages if n not in found]
    for role in ("start", "end"):  # A date may be followed by its time of day.
        after = columns.roles.get(role, [len(header)])[-1] + 1
        if len(columns.roles.get(role, [])) == 1 and after < len(header):
            dated, timed = "date" in words_of(header[after - 1]), "time" in words_of(header[after])
            if dated and timed and role_of(header[after]) in ("time", role_of(header[after - 1])):
                columns.roles[role].append(after)
    return columns


def settle(columns: Columns, named: Mapping[str, str]) -> tuple[str, ...]:
    """Keep the roles of one layout, and return those that hold times.

    A ledger is a log of events, or has a start and an end, or a start and a duration.
    """
    roles = columns.roles
    timed: tuple[str, ...] = (
        "start",
        "duration" if "duration" in roles and "end" not in roles else "end",
    )
    if "start" not in roles and {"time", "event"} <= roles.keys():
        timed = ("time",)
    elif "event" in roles and "event" not in named:
        roles["status"] = roles.pop("event")[:1]
    used = {*timed, "event"} if timed == ("time",) else set(timed)
    for role in sorted(roles.keys() & {"start", "end", "duration", "time", "event"} - used):
        if role in named:
            raise InputError(f"--{role}-column has no use beside the other columns; leave it out")
        del roles[role]
    for role in dict.fromkeys(("unit", *timed, *sorted(roles.keys() - {"type"}))):
        require_one(columns, role)
    return timed


def require_one(columns: Columns, role: str) -> None:
    """Refuse a role that no column, or more than one, could fill."""
    found = columns.roles.get(role, [])
    titles = [columns.header[n] for n in found]
    if role in ("start", "end", "time") and len(found) == 2:
        kinds = [{"date", "time"}.intersection(words_of(title)) for title in titles]
        if kinds in ([{"date"}, {"time"}], [{"time"}, {"date"}]):
            found.sort(key=lambda n: "time" in words_of(columns.header[n]))
            return
    if not found:
        known = ", ".join(map(repr, columns.header[:20]))
        raise InputError(
            f"none of the columns {known} looks like the {role}; name it with --{role}-column"
        )
    if len(found) > 1:
        raise InputError(
            f"the {role} could be {' or '.join(map(repr, titles))}; choose with --{role}-column"
        )


def words_of(title: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).casefold())
