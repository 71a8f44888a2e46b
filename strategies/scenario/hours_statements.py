"""Where one statement of working hours ends and the next begins.

A statement is some days and their times, in either order, or a pattern such as "24x5". So in
"8-18 Mon-Fri; Sat, Sun 8-12" only the punctuation says which times are Saturday's.
"""

from __future__ import annotations

import re
from itertools import groupby, pairwise
from typing import NamedTuple

from strategies.errors import InputError

_STATEMENT = re.compile("p|(d+)t+|(t+)d+")
"""In the initials of the kinds of token: a pattern, days and times."""


class _Reading(NamedTuple):
    """One way to divide the first few tokens. Of two readings, the lesser is the more natural."""

    semicolons_within: int
    ends: tuple[int, ...]


def statements(tokens: list[re.Match[str]]) -> list[list[re.Match[str]]]:
    """The tokens of each statement. Any that do not divide into statements are left as one."""
    parts = [list(part) for _, part in groupby(tokens, lambda t: t.string.count(";", 0, t.start()))]
    passages = parts[:1] or [[]]
    for previous, part in pairwise(parts):
        if all(_STATEMENT.fullmatch(_kinds(each)) for each in (previous, part)):
            passages.append(part)  # Nothing joins two statements that a semicolon parts.
        else:
            passages[-1] = passages[-1] + part
    return [statement for passage in passages for statement in _divided(passage)]


def _kinds(tokens: list[re.Match[str]]) -> str:
    return "".join(str(token.lastgroup)[0] for token in tokens)


def _divided(tokens: list[re.Match[str]]) -> list[list[re.Match[str]]]:
    kinds = _kinds(tokens)
    before = ["", *(a.string[a.end() : b.start()] for a, b in pairwise(tokens))]
    punctuated = ["," in gap or ";" in gap for gap in before]
    best = [[_Reading(0, (0,))]]  # The two best readings of the first 0, 1, 2... tokens.
    for end in range(1, len(tokens) + 1):
        readings = []
        for start in range(end):
            if not (statement := _STATEMENT.fullmatch(kinds, start, end)):
                continue
            turn = max(statement.end(1), statement.end(2))
            changes_order = start and kinds[start - 1] == kinds[start] != "p"
            if changes_order and (punctuated[turn] or not punctuated[start]):
                continue  # In "Mon 8-12, 13-17, Sat" it is likelier that Saturday lacks its times.
            within = sum(";" in gap for gap in before[start + 1 : end])
            readings += [
                _Reading(semicolons + within, (*ends, end)) for semicolons, ends in best[start]
            ]
        best.append(sorted(readings)[:2])
    if not (tokens and best[-1]):
        return [tokens]
    first, *others = best[-1]
    if others and others[0].semicolons_within == first.semicolons_within:
        doubtful = tokens[min(set(first.ends) ^ set(others[0].ends))][0]
        raise InputError(
            f'"{doubtful.title()}" could go with what is before it or after it; write the days '
            'before each shift, as in "Mon-Fri 08:00-18:00; Sat, Sun 08:00-12:00"'
        )
    return [tokens[start:end] for start, end in pairwise(first.ends)]
