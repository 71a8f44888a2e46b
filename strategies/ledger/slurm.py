"""What is particular to the output of Slurm's `sacctmgr show event`."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from strategies.errors import InputError
from strategies.ledger.cells import Cells
from strategies.ledger.columns import Columns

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


def recognise(header: Sequence[str]) -> Columns | None:
    """The columns of Slurm's table, or None if this is not one."""
    titles = [re.sub(r"\s", "", title).casefold() for title in header]
    roles = {_ROLES[title]: [n] for n, title in enumerate(titles) if title in _ROLES}
    if not {"unit", "start", "end", "state"} <= roles.keys():
        return None
    return Columns([title.strip() for title in header], roles)


def meaning(state: str, overrides: Mapping[str, str]) -> str:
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


def refuse_cut_names(cells: Cells, names: Sequence[str]) -> None:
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


def count_hosts(hosts: str) -> int:
    """The size of a host list such as `tray[01-10,12],login`."""
    total = 0
    for item in re.findall(r"(?:[^,\[\]]|\[[^\]]*\])+", hosts):
        sizes = []
        for group in re.findall(r"\[([^\]]*)\]", item):
            spans = [re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part) for part in group.split(",")]
            if not all(span and int(span[2] or span[1]) >= int(span[1]) for span in spans):
                raise InputError(f"cannot read the host list {hosts[:60]!r}; pass --units")
            sizes.append(sum(int(s[2] or s[1]) - int(s[1]) + 1 for s in spans if s))
        total += math.prod(sizes)
    return total
