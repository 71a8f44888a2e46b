"""What the title of a column suggests that it holds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from strategies.errors import InputError, suggestion
from strategies.ledger.vocabulary import words_of


class Hint(NamedTuple):
    """A role, and how surely the title points to it.

    Besides the roles that a user can name, there are `system` and `model`, which group units;
    `installed`, `removed` and `lifetime`, which bound a time in service; `check`, one of
    several things that are watched on a unit; and `amount`, some length of time.

    Rank 0 is a usual title, and 1 is particular to some system. Rank 2 is a last resort: it is
    taken only where no column has a better title for the role.
    """

    role: str
    rank: int


def _by_word(rank: int, **roles: str) -> dict[str, Hint]:
    return {word: Hint(role, rank) for role, words in roles.items() for word in words.split()}


_HINTS = (
    _by_word(
        0,
        unit="node host hostname nodename asset unit server tray machine device serial",
        start="start started begin began from down failed fail opened open offline",
        end="end ended stop finish finished to until up returned return restored recovered "
        "resolved closed close back online",
        duration="duration downtime",
        time="when",
        event="event action transition",
        status="status state",
        rack="rack domain cabinet",
        cause="cause reason rootcause category class faulttypeclass",
        planned="planned scheduled maintenance plannedunplanned planneddowntime plannedoutage",
        type="type kind outagetype",
        stage="detected acknowledged diagnosed dispatched arrived repaired replaced fixed "
        "validated tested",
    )
    | _by_word(
        1,
        unit="nodenum nodenumz nodeid hostid machineid cmdb ci cmdbci configurationitem fqdn "
        "nodelist hostlist",
        start="starts starttime startdate timestart begintime",
        end="ends endtime enddate timeend stoptime recovery resolution cleared resumed rclock",
        duration="ttr timetorepair",
        time="clock eventtime",
        installed="insert inserted install installed commissioned deployed added inservice "
        "firstseen",
        removed="remove removed removal decommissioned decom retired uninstalled outofservice "
        "lastseen",
        planned="unplanned unscheduled",
        lifetime="uptime lifetime life",
        model="partition group pool queue row aisle",
        system="system cluster site platform datacenter datacentre dc cell region zone facility "
        "chassis enclosure pod superpod hall room building campus fleet farm island",
        type="classification",
    )
    | _by_word(
        2,
        unit="slot location sn gpu blade sled instance resource computer target disk drive xname",
        start="created occurred reported raised",
        end="completed",
        duration="elapsed length",
        cause="problem trigger xid",
        check="check service alert alertname monitor sensor",
    )
)
_TIME_WORDS = {"time", "date", "timestamp", "datetime", "ts"}
_UNIT_WORDS = {
    word: unit
    for unit, words in {
        "d": "d day days",
        "h": "h hr hrs hour hours",
        "min": "min mins minutes",
        "s": "s sec secs seconds",
        "ms": "ms millis milliseconds",
        "us": "us usec micros microseconds",
        "ns": "ns nanos nanoseconds",
    }.items()
    for word in words.split()
}
_FILLER = {"at", "on", "id", "name", "utc", "since", "tag", "number", "num", "nr", "no", "is", "in"}
_FILLER |= {"service", "local", "epoch", "unix"}
_CONTEXT = {"outage", "fault", "failure", "incident", "repair", "went", "came", "type", "event"}
_CONTEXT |= {"prob", "problem"}
_WRAPPERS = {"value", "display_value", "$date", "seconds", "$numberlong"}


@lru_cache(maxsize=4096)
def hint(title: str) -> Hint | None:
    """The role that a title suggests, if any."""
    words = words_of(title)
    if found := _usual(words):
        return found
    # A nested key goes by its last part, as in `labels.node` or `generatedTimestamp.seconds`.
    parts = [part for part in title.split(".") if part.casefold() not in _WRAPPERS]
    if "." in title and parts and not any(part.isdigit() for part in parts):
        words = words_of(" ".join(parts[-2 if parts[-1].casefold() in _FILLER else -1 :]))
    found = _usual(words) or _loose(words)
    return found and Hint(found.role, 2)


def _usual(words: list[str]) -> Hint | None:
    if words[:2] == ["down", "time"] and not {"start", "end"} & set(words):
        # A moment, unless it has a unit. Its values may yet show it to be a length.
        return Hint("duration" if _UNIT_WORDS.keys() & set(words) else "start", 0)
    if words == ["up", "time"]:
        return _HINTS["up"]
    if "".join(words) in _HINTS:
        return _HINTS["".join(words)]
    kept = [word for word in words if word not in _FILLER and word not in _UNIT_WORDS]
    core = [word for word in kept if word not in _TIME_WORDS]
    timed = len(core) < len(kept)
    if timed and core in ([], ["event"]):
        return Hint("time", 0)
    if timed and core in (["failure"], ["fault"]):
        return Hint("start", 0)
    if core in (["fault", "type"], ["failure", "type"]):
        return Hint("cause", 0)
    if core == ["event", "type"]:
        return Hint("event", 0)
    hints = {_HINTS.get(word) for word in core if word not in _CONTEXT}
    if None in hints or len({found.role for found in hints if found}) != 1:
        return None
    found = min(filter(None, hints))
    if "type" in core and found.role == "unit":
        return Hint("model", 1)
    return None if timed and found.role in ("unit", "system", "model", "check") else found


def _loose(words: list[str]) -> Hint | None:
    """Titles with a word too many, such as `node status` or `downtime start`."""
    if {"created", "completed"} & set(words) and "by" not in words:
        return _HINTS["created" if "created" in words else "completed"]
    if "repair" in words and set(words) - {"repair"} <= _TIME_WORDS | _UNIT_WORDS.keys():
        return Hint("end" if "date" in words else "duration", 2)
    if words and set(words) <= {"hours", "minutes", "seconds", "days", "down"}:
        return Hint("duration", 2)
    for extra in ({"node", "host", "server", "machine"}, {"down", "downtime"}, {"affected"}):
        rest = [word for word in words if word not in extra]
        found = _usual(rest) if 0 < len(rest) < len(words) else None
        if found and found.role not in ("type", "cause", "check"):
            return found
    return Hint("amount", 2) if {"mins", "minutes", "hrs", "hours"} & set(words) else None


def time_unit(title: str) -> str | None:
    """The unit that a title such as `start (h)` or `hours` names."""
    words = words_of(title)
    spelt_out = [word for word in words[:1] if len(word) > 3 and word.endswith("s")]
    return next((_UNIT_WORDS[w] for w in (*words[1:], *spelt_out) if w in _UNIT_WORDS), None)


def find(header: Sequence[str], name: str) -> list[int]:
    """The column that the user names, or the columns of a name such as `System+node`.

    A column may go by its number, and a nested JSON key by the end of its name.
    """
    wanted, titles = name.strip().casefold(), [title.casefold() for title in header]
    found = [n for n, title in enumerate(header) if title == name.strip()]
    found = found or [n for n, title in enumerate(titles) if title == wanted]
    found = found or [n for n, title in enumerate(titles) if title.endswith(f".{wanted}")]
    found = found or [
        n
        for n, title in enumerate(titles)
        if title.removeprefix(f"{wanted}.") in _WRAPPERS - {title}
    ]
    if len(found) > 1:
        numbers = " or ".join(f"{n + 1} ({header[n]})" for n in found)
        raise InputError(f"several columns are called {name!r}; give its number, {numbers}")
    if found:
        return found
    if wanted.isdecimal() and 1 <= int(wanted[:9]) <= len(header):
        return [int(wanted) - 1]
    if len(parts := re.split("[+,]", name)) > 1:
        return [position for part in parts for position in find(header, part)]
    raise InputError(f"no column is called {name!r}; {suggestion(name, header)}")
