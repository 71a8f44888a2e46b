"""What is particular to the output of Slurm's `sacctmgr show event`."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from strategies.errors import InputError
from strategies.ledger import spans
from strategies.ledger.cells import Cells
from strategies.ledger.times import Clock

MEANINGS = ("failed", "planned", "up")
_FAILED = frozenset(("DOWN", "DRAIN", "DRAINED", "DRAINING", "DRNG", "FAIL", "FAILING", "FAILG"))
_POWERED_DOWN = frozenset(("POWER_DOWN", "POWERED_DOWN", "POWERING_DOWN"))
_ROLES = {
    "nodename": "unit",
    "timestart": "start",
    "start": "start",
    "timeend": "end",
    "end": "end",
    "state": "state",
    "reason": "cause",
    "cluster": "cluster",
    "clusternodes": "hosts",
}


def roles(header: Sequence[str]) -> dict[str, list[int]]:
    """The roles of the columns of Slurm's table; none if this is not one."""
    titles = [title.strip().casefold().replace("cluster nodes", "clusternodes") for title in header]
    found = {_ROLES[title]: [n] for n, title in enumerate(titles) if title in _ROLES}
    return (
        found
        if {"unit", "start", "end", "state"} <= found.keys() and "planned" not in titles
        else {}
    )


def take_cluster_rows(
    cells: Cells, clock: Clock, states: Mapping[str, str], fixed_width: bool
) -> list[tuple[float, float, int]]:
    """Drop the rows that are not a node's outage, and return the fleet sizes among them."""
    names, clusters, fleet = cells.of("unit"), cells.of("cluster"), set()
    if fixed_width:
        _refuse_cut_names(cells, names)
    hosts = [
        text * (not name and text[-1:] != "+")
        for name, text in zip(names, cells.of("hosts"), strict=True)
    ]
    if any(hosts):
        start, end = spans.between(cells, clock, cells.of("start"), cells.of("end"))
        sizes = enumerate(cells.each(hosts, _count_hosts))
        fleet = {(clusters[n], float(start[n]), float(end[n]), size) for n, size in sizes if size}
    cells.keep([bool(name) for name in names], "a cluster event")
    cells.keep(
        cells.each(cells.of("state"), lambda s: _meaning(s, states) != "up"), "up, by --state"
    )
    return [span[1:] for span in sorted(fleet)]


def planned(cells: Cells, states: Mapping[str, str]) -> list[bool]:
    return cells.each(cells.of("state"), lambda state: _meaning(state, states) == "planned")


def _meaning(state: str, overrides: Mapping[str, str]) -> str:
    """Whether a node state is `failed`, `planned` or `up`."""
    state = state.upper()
    words = set(re.findall("[A-Z_]+", state))
    if told := overrides.get(state) or next(
        (overrides[w] for w in sorted(words) if w in overrides), None
    ):
        return told
    if "$" in state or words & {"MAINT", "MAINTENANCE"}:
        return "planned"
    if words & _FAILED:
        return "failed"
    if words & _POWERED_DOWN or state == "IDLE~":
        return "planned"
    raise InputError(
        f"the state {state!r} is unknown; say what it means with --state '{state}=failed', "
        "=planned or =up"
    )


def _refuse_cut_names(cells: Cells, names: Sequence[str]) -> None:
    """A name that the fixed-width form cut may stand for several nodes."""
    lines = defaultdict(list)
    for number, name in zip(cells.numbers, names, strict=True):
        if name.endswith("+"):
            lines[name].append(number)
    for name, numbers in lines.items():
        if len(numbers) > 1:
            raise InputError(
                f"lines {', '.join(map(str, numbers[:10]))} have a node name that was cut to "
                f"{name!r}, and may be different nodes; run sacctmgr again with -P"
            )


def _count_hosts(hosts: str) -> int:
    """The size of a host list such as `tray[01-10,12],login`."""
    total = 0
    for item in re.findall(r"(?:[^,\[\]]|\[[^\]]*\])+", hosts):
        sizes = []
        for group in re.findall(r"\[([^\]]*)\]", item):
            runs = [re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part) for part in group.split(",")]
            if not all(span and int(span[2] or span[1]) >= int(span[1]) for span in runs):
                raise InputError(f"cannot read the host list {hosts[:60]!r}; pass --units")
            sizes.append(sum(int(s[2] or s[1]) - int(s[1]) + 1 for s in runs if s))
        total += math.prod(sizes)
    return total
