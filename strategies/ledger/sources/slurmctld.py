"""The log of Slurm's controller. The messages are those of slurmctld 22.05.

A node has two independent conditions. It is DOWN until it is "returned to service", and it is
drained until an operator resumes it. It is out of service while either holds.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from strategies.errors import InputError
from strategies.ledger import hostlists
from strategies.ledger.formats.table import MAX_ROWS, RawTable, Row, Source, too_many_rows
from strategies.ledger.sources import slurm_states
from strategies.ledger.vocabulary import Meaning

# The log file's own form, or that of syslog and journalctl. `grep` may put a file's name first.
_LINE = re.compile(
    r"(?:[\w./-]+:)?\[(?P<own>\d{4}-\d\d-\d\d[T ][^\]]+)\] (?P<text>.*)"
    r"|(?P<syslog>.{15,40}?) \S+ slurmctld(?:\[\d+\])?: (?P<message>.*)"
)
_SET = re.compile(r"[Nn]ode (\S+) state (?:set )?to ([\w*$@^~#%!+-]+)(?: with reason: ?(.*))?")
_REASON = re.compile(r"node (\S+) reason set to: (.*)")
_RETURNED = re.compile(r"(?<!front end )[Nn]ode (\S+) returned to service")
_FAILURES = {
    "Not responding": re.compile(r"Nodes? (\S+) not responding, setting DOWN"),
    "Node unexpectedly rebooted": re.compile(r"Node (\S+) unexpectedly rebooted"),
    "ResumeTimeout reached": re.compile(r"[Nn]odes? (\S+) not resumed by ResumeTimeout"),
}
_RETURN = "returned to service"


class _Change(NamedTuple):
    line: int
    time: str
    node: str
    state: str
    reason: str


def is_log(text: str) -> bool:
    lines = [line for line in _plain(text[:20_000]).split("\n")[:20] if line.strip()]
    return 2 * sum(bool(_LINE.match(line)) for line in lines) > len(lines)


def read_log(text: str) -> RawTable:
    """A row for each change in a node's condition, and for the log's first and last times."""
    changes: list[_Change] = []
    reasons: dict[str, str] = {}
    bounds: list[tuple[str, int]] = []
    others = 0
    for number, line in enumerate(_plain(text).rstrip("\n").split("\n"), 1):
        before = len(changes)
        if parts := _LINE.match(line):
            time, message = parts["own"] or parts["syslog"], parts["text"] or parts["message"] or ""
            if not bounds and not re.search(r"\d{4}", time):
                raise InputError(
                    f"line {number}: {time!r} has no year; use the controller's own log file, or "
                    "`journalctl -u slurmctld -o short-iso`"
                )
            for hosts, state, reason in _changes_in(message, reasons) if "ode" in message else ():
                changes += (
                    _Change(number, time, n, state, reason) for n in hostlists.expand(hosts)
                )
            if len(changes) > MAX_ROWS:
                raise too_many_rows()
            if len(changes) == before:
                ordered = sorted([*bounds, (time, number)])
                bounds = ordered[:1] + ordered[1:][-1:]
        others += len(changes) == before
    roles = {"time": [0], "unit": [1], "event": [2], "cause": [3], "check": [4]}
    source = Source(name="slurmctld", layout="states", roles=roles, meaning=_meaning)
    source.shows_window = True
    changes.sort(key=lambda change: change.time)  # Rotated logs may be joined in any order.
    rows = iter([*_rows(changes), *((n, [time, "", "", "", ""]) for time, n in bounds)])
    table = RawTable(["time", "node", "state", "reason", "condition"], rows, "line", source=source)
    table.skipped["neither down nor up"] = others - len(bounds)
    return table


def _plain(text: str) -> str:
    """Without what copying from a terminal or a web page adds: colours and no-break spaces."""
    return re.sub(r"\x1b\[[\d;]*[mK]", "", text).replace("\xa0", " ")


def _changes_in(message: str, reasons: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    """The hosts, state and reason in a message. An operator's reason is logged just before."""
    if found := _REASON.search(message):
        reasons[found[1]] = found[2].strip()
    elif found := _SET.search(message):
        yield found[1], found[2], found[3] or reasons.pop(found[1], "")
    elif found := _RETURNED.search(message):
        yield found[1], _RETURN, ""
    else:
        for reason, pattern in _FAILURES.items():
            if found := pattern.search(message):
                yield found[1], "DOWN", reason


def _rows(changes: list[_Change]) -> list[Row]:
    """Each change under the conditions that it affects.

    A return to service leaves a drain in place, except after a reboot with `nextstate=resume`,
    which the log does not show. So it ends a drain unless an operator's resume is still to come.
    """
    rows: list[Row] = []
    resumed_later: dict[str, bool] = {}
    for change in reversed(changes):
        if change.state == _RETURN:
            conditions = ["down"] if resumed_later.get(change.node) else ["down", "drain"]
        elif _meaning(change.state) == Meaning.UP:
            conditions, resumed_later[change.node] = ["down", "drain"], True
        elif "DOWN" in slurm_states.names_in(change.state):
            conditions = ["down"]
        else:
            conditions, resumed_later[change.node] = ["drain"], False
        rows += [(change.line, [*change[1:], condition]) for condition in conditions]
    return rows[::-1]


def _meaning(state: str) -> Meaning | None:
    """A resumed node is marked as not responding until its next ping, so `IDLE*` is up here."""
    if state == _RETURN:
        return Meaning.UP
    if not state or any(name.startswith("POW") for name in slurm_states.names_in(state)):
        return Meaning.IGNORE
    meaning = slurm_states.meaning(state)
    return Meaning.UP if slurm_states.meaning(state.rstrip("*~#%!")) == Meaning.UP else meaning
