"""The stages of a repair, and the titles and states that usually stand for them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import IntEnum


class Stage(IntEnum):
    """Where two stages cover the same time, the one with the lower number has it."""

    PARTS = 0
    HANDS_ON = 1
    TESTS = 2
    WAITING = 3


LENGTHS = {
    "parts": Stage.PARTS,
    "waiting": Stage.WAITING,
    "hands-on": Stage.HANDS_ON,
    "tests": Stage.TESTS,
}
"""What `--stage` calls a column of durations, or a state."""
MOMENTS = {
    "part-ordered": Stage.PARTS,
    "part-arrived": Stage.WAITING,
    "work-started": Stage.HANDS_ON,
    "work-finished": Stage.TESTS,
}
"""What `--stage` calls a column of times, or an event, and the stage that begins then."""
STAGE_MEANINGS = (*MOMENTS, *LENGTHS, "none")

_PART = r"(?:(?:spare|replacement) )?(?:parts?|spares?|replacement|rma)"
_CREW = r"(?:technician|tech|engineer|crew|field engineer|(?:remote|smart) hands)"
_WORK = r"(?:(?:repair |actual )?work|repair|hands on|labou?r|replacement|swap)"
_TEST = r"(?:tests?|testing|burn ?in|validation|validating|verification|soak(?: test)?)"
_WAIT = r"(?:a?wait(?:ing|ed)?|pending|hold|delay)"
_BEGUN, _DONE = r"(?:start(?:ed)?|beg[aiu]n)", r"(?:finish(?:ed)?|end(?:ed)?|completed?|done)"
_USUAL = {
    "part-ordered": rf"{_PART} (?:order(?:ed)?|request(?:ed)?)|(?:order(?:ed)?|requested) {_PART}",
    "part-arrived": rf"{_PART} (?:arriv(?:ed|al)|received|deliver(?:ed|y))",
    "work-started": rf"{_WORK} {_BEGUN}|{_BEGUN} {_WORK}|{_CREW} (?:arriv(?:ed|al)|{_BEGUN})"
    rf"|(?:{_CREW} |arrived )?(?:on)?site",
    "work-finished": rf"{_WORK} {_DONE}|{_DONE} {_WORK}|repaired|fixed|(?:{_PART} )?replaced",
    "parts": rf"{_WAIT} {_PART}|{_PART} {_WAIT}",
    "waiting": rf"{_WAIT} (?:{_CREW}|repair)|{_CREW} {_WAIT}",
    "hands-on": r"hands(?: work)?|(?:actual )?labou?r|wrench|touch|worked|repairing"
    r"|(?:in|under) repair|being repaired|repair progress",
    "tests": rf"(?:under |post repair )?{_TEST}(?: {_TEST}| {_BEGUN})?",
}
_PATTERNS = {
    meaning: re.compile(pattern.replace("hands on", "hands")) for meaning, pattern in _USUAL.items()
}
_IDLE_WORDS = re.compile(
    r"\b(?:at|on|for|of|a|the|u|total|time|date|timestamp|datetime|ts|utc|local|duration|spent"
    r"|d|days?|h|hrs?|hours?|mins?|minutes|s|secs?|seconds|(?<!burn )in(?! repair$))\b"
)
_UNCLEAR = {
    "arrived": ("part-arrived", "work-started"),
    "arrival": ("part-arrived", "work-started"),
    "ordered": ("part-ordered", "none"),
    "wait": ("parts", "waiting"),
    "waiting": ("parts", "waiting"),
    "hold": ("parts", "waiting"),
    "repair": ("hands-on", "none"),
    "work": ("hands-on", "none"),
}


def usual_stage(words: Sequence[str]) -> str | None:
    """What a title or a state says of a repair, as `--stage` would put it."""
    core = _core(words)
    if core == "site" and "on" not in words:
        return None
    return next((meaning for meaning, usual in _PATTERNS.items() if usual.fullmatch(core)), None)


def possible_stages(words: Sequence[str]) -> tuple[str, ...]:
    """The meanings of a title such as `arrived`, which has more than one."""
    return _UNCLEAR.get(_core(words), ())


def _core(words: Sequence[str]) -> str:
    return " ".join(_IDLE_WORDS.sub("", " ".join(words)).split())
