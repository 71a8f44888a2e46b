"""The ways in which people and programs write that a cell has no value."""

from __future__ import annotations

BLANK = frozenset(
    {"", "-", "--", "–", "—", "?", "unknown", "open", "ongoing", "still down", "tbd"}
    | {"none", "null", "n/a", "na", "nan", "nat", "#n/a", "<none>", "<nil>", "<unknown>", "\\n"}
    | {"(empty)", "0000-00-00", "0000-00-00 00:00:00"}
)


def is_blank(text: str) -> bool:
    return text.casefold() in BLANK
