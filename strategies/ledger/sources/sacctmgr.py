"""The output of Slurm's `sacctmgr show event`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.ledger import hostlists
from strategies.ledger.cells import Cells
from strategies.ledger.formats.table import RawTable, Source
from strategies.ledger.layouts import row_times
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.options import Options
from strategies.ledger.sources import slurm_states
from strategies.ledger.times.clock import Clock
from strategies.ledger.vocabulary import Meaning, Vocabulary

NAME = "sacctmgr"

_ROLES = {
    "nodename": "unit",
    "timestart": "start",
    "start": "start",
    "timeend": "end",
    "end": "end",
    "duration": "duration",
    "state": "state",
    "reason": "cause",
    "cluster": "cluster",
    "clusternodes": "hosts",
}


def recognise(table: RawTable, options: Options) -> None:
    """Mark the table as Slurm's if it has Slurm's titles, and states that are not another's."""
    titles = [t.casefold().replace("cluster nodes", "clusternodes") for t in table.header]
    if "time start" in titles:  # Older releases put spaces in their titles.
        titles = [title.replace(" ", "") for title in titles]
    roles = {_ROLES[title]: [n] for n, title in enumerate(titles) if title in _ROLES}
    if "end" in roles:
        roles.pop("duration", None)
    needed = (
        {"unit", "start"} if {"timestart", "timeend"} <= set(titles) else {"unit", "start", "state"}
    )
    if not needed <= roles.keys() or "planned" in titles:
        return
    if not roles.keys() & {"end", "duration"} or options.layout not in (None, "outages"):
        return
    states = {s.upper() for n in roles.get("state", []) for s in table.head_values(n)} - {
        "",
        "STATE",
    }
    foreign = "UP" in states or (states and all(slurm_states.meaning(s) is None for s in states))
    if "timestart" in titles or not foreign:
        table.source = Source(name=NAME, layout="outages", roles=roles, time_unit="s")


def take_cluster_rows(
    cells: Cells, clock: Clock, fixed_width: bool
) -> list[tuple[float, float, int]]:
    """Drop the rows that name no node, and return the spans of time and fleet sizes among them."""
    names, clusters, fleet = cells.of("unit"), cells.of("cluster"), set()
    if fixed_width:
        _refuse_cut_names(cells, names)
    rows = [
        row
        for row, (name, hosts) in enumerate(zip(names, cells.of("hosts"), strict=True))
        if hosts and not name and hosts[-1] != "+"
    ]
    if rows:
        own = cells.only(rows)
        start, end = row_times.spans(own, clock, "s")
        sizes = own.each(own.of("hosts"), hostlists.count)
        fleet = set(zip(own.of("cluster"), start.tolist(), end.tolist(), sizes, strict=True))
    cells.keep([bool(name) for name in names], "a cluster event")
    if len(set(filter(None, clusters))) > 1 and len(set(cells.of("cluster"))) > 1:
        cells.roles["system"] = cells.roles["cluster"]
    return [span[1:] for span in sorted(fleet) if span[3]]


def read_events(cells: Cells, clock: Clock, told: Mapping[str, str]) -> Downtime:
    """The rows in which a node was failed or set aside."""
    start, end = row_times.spans(cells, clock, "s")
    if "state" not in cells.roles:
        warning = (
            f"There is no State column, so all {len(start):,} events count as faults, planned work "
            "too; add State to sacctmgr's format."
        )
        return Downtime(
            start=start, end=end, planned=np.zeros(len(start), bool), warnings=[warning]
        )
    vocabulary, states = Vocabulary(told), cells.of("state")
    meaning = np.array(cells.each(states, lambda state: _meaning(state, vocabulary)), np.int64)
    continues = {
        state: slurm_states.may_continue_outage(state) and _told(state, vocabulary) is None
        for state in set(states)
    }
    _continue_outages(cells.of("unit"), start, end, meaning, [continues[s] for s in states])
    kept = (meaning != Meaning.UP) & (meaning != Meaning.IGNORE)
    by_flag = np.array([_told(state, vocabulary) is not None for state in states], bool)
    cells.skipped["up, by --state"] += int((~kept & by_flag).sum())
    cells.skipped["a state in which the node is up"] += int((~kept & ~by_flag).sum())
    cells.reorder(np.flatnonzero(kept).tolist())
    return Downtime(start=start[kept], end=end[kept], planned=meaning[kept] == Meaning.PLANNED)


def _told(state: str, vocabulary: Vocabulary) -> Meaning | None:
    """`--state DRAIN=planned` also covers `DRAIN*`."""
    given = map(vocabulary.given, (state, *sorted(slurm_states.names_in(state))))
    return next((meaning for meaning in given if meaning is not None), None)


def _meaning(state: str, vocabulary: Vocabulary) -> Meaning:
    for meaning in (_told(state, vocabulary), slurm_states.meaning(state), vocabulary.given("*")):
        if meaning is not None:
            return meaning
    raise InputError(
        f"the state {state.upper()!r} is unknown; say what it means with "
        f"--state '{state.upper()}=failed', =planned or =up"
    )


def _continue_outages(
    units: list[str], start: Floats, end: Floats, meaning: Ints, may_continue: list[bool]
) -> None:
    """Mark as failed each row that may continue an outage, and follows on from one."""
    affected = {unit for unit, flag in zip(units, may_continue, strict=True) if flag}
    down_until: dict[str, float] = {}
    for row in np.lexsort((np.array(may_continue), start)).tolist() if affected else ():
        if (unit := units[row]) in affected:
            if may_continue[row] and start[row] <= down_until.get(unit, -np.inf):
                meaning[row] = Meaning.DOWN
            if meaning[row] == Meaning.DOWN:
                down_until[unit] = max(end[row], down_until.get(unit, -np.inf))


def _refuse_cut_names(cells: Cells, names: list[str]) -> None:
    """A name that the fixed-width form cut may stand for several nodes."""
    lines = defaultdict(list)
    for number, name in zip(cells.numbers, names, strict=True):
        if name.endswith("+"):
            lines[name].append(number)
    for name, numbers in lines.items():
        if len(numbers) > 1 or "[" in name:
            raise InputError(
                f"lines {', '.join(map(str, numbers[:10]))} have a node name that was cut to "
                f"{name!r}, and may be different nodes; run sacctmgr again with -P"
            )
