"""Lists of hosts in Slurm's notation, such as `tray[01-10,12],login`."""

from __future__ import annotations

import math
import re
from itertools import product

from strategies.errors import InputError

MAX_HOSTS = 1_000_000

_ITEM = re.compile(r"(?:[^,; \[\]]|\[[^\]]*\])+")
_RANGES = re.compile(r"\[([^\]]*)\]")
_RUN = re.compile(r" ?(\d{1,9})(?:-(\d{1,9}))?")


def items(hosts: str) -> list[str]:
    """The entries between the separators, with their brackets still in them."""
    return _ITEM.findall(hosts)


def count(hosts: str) -> int:
    """How many hosts a list names, without writing them out."""
    return sum(
        math.prod(
            sum(len(run) for run, _ in _runs(group, hosts)) for group in _RANGES.findall(item)
        )
        for item in items(hosts)
    )


def expand(hosts: str) -> list[str]:
    """Every name in a list. A number keeps the leading zeros of its range."""
    if count(hosts) > MAX_HOSTS:
        raise InputError(f"{hosts[:60]!r} lists over {MAX_HOSTS:,} hosts; correct it")
    names: list[str] = []
    for item in items(hosts):
        parts = [
            [f"{n:0{width}}" for run, width in _runs(part, hosts) for n in run]
            if at % 2
            else [part]
            for at, part in enumerate(_RANGES.split(item))
        ]
        names += map("".join, product(*parts))
    return names


def _runs(group: str, hosts: str) -> list[tuple[range, int]]:
    """The ranges between one pair of brackets, each with its number of digits."""
    runs = []
    for part in group.split(","):
        run = _RUN.fullmatch(part)
        if not run or int(run[2] or run[1]) < int(run[1]):
            raise InputError(f"cannot read the host list {hosts[:60]!r}; write it as n[01-04,07]")
        runs.append((range(int(run[1]), int(run[2] or run[1]) + 1), len(run[1])))
    return runs
