"""Faults from a log of start and end events."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby

from strategies.errors import InputError

_STARTS = {"start", "started", "begin", "down", "fail", "failed", "open", "opened", "offline"}
_STARTS |= {"drain", "drained"}
_ENDS = {"end", "ended", "stop", "up", "return", "returned", "restored", "recovered", "resolved"}
_ENDS |= {"repaired", "fixed", "close", "closed", "online", "resume", "back"}


def starts_fault(word: str) -> bool:
    """Whether an event such as `fault_start`, `DOWN` or `returned` begins a fault or ends one."""
    words = set(re.findall("[a-z]+", word.casefold()))
    if bool(words & _STARTS) == bool(words & _ENDS):
        if word.casefold() in ("failure", "fault", "repair", "recovery"):
            return word.casefold() in ("failure", "fault")
        raise InputError(f"the event {word[:60]!r} is neither a start nor an end; write down or up")
    return bool(words & _STARTS)


def pair(
    keys: Sequence[Hashable], times: Sequence[float], starts: Sequence[bool]
) -> tuple[list[int], list[float], list[float], Counter[str], int]:
    """For each fault, the event that describes it, its start and its end; the events skipped; and
    how often a second start had to wait for a second end.

    A run of starts is closed by the ends that follow it, one for each. A key whose first event is
    an end was down from before the record began.
    """
    logs: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index in sorted(range(len(times)), key=times.__getitem__):
        logs[keys[index]].append(index)
    faults: list[tuple[int, float, float]] = []
    skipped: Counter[str] = Counter()
    nested = 0
    for log in logs.values():
        moments = []
        for time, same in groupby(log, times.__getitem__):
            events = list(same)
            opening = [n for n in events if starts[n]]
            moments.append((time, opening, len(events) - len(opening)))
            skipped["a duplicate"] += max(len(events) - len(opening) - 1, 0)
        down: list[int] = []
        for position, (time, opening, ends) in enumerate(moments):
            down += opening
            if not ends:
                continue
            distinct = len({times[n] for n in down})
            following = moments[position + 1] if position + 1 < len(moments) else None
            closes_later = following is not None and not following[1]
            if closes_later and (opening or distinct > 1):  # The next end is for the latest start.
                closing = [n for n in down if times[n] == times[down[0]]] if distinct > 1 else []
                nested += not opening
            else:
                closing = down
            if not down and position == 0:
                faults.append((log[0], -math.inf, time))
            elif not down:
                skipped["an end with no start"] += 1
            faults += [(n, times[n], time) for n in closing]
            down = down[len(closing) :]
        faults += [(n, times[n], math.inf) for n in down]
    return [f[0] for f in faults], [f[1] for f in faults], [f[2] for f in faults], +skipped, nested
