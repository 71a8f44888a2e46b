"""What the words in a column of states or events mean."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from unicodedata import normalize

from strategies.errors import InputError
from strategies.ledger.blanks import BLANK
from strategies.ledger.stages.names import usual_stage


class Meaning(IntEnum):
    """What a row says of its unit. `OPEN` is an outage that had not ended at the export."""

    UP = 0
    DOWN = 1
    PLANNED = 2
    IGNORE = 3
    OPEN = 4


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


YES = _set("yes y true t 1 1.0 x")
NO = _set("no n false f 0 0.0")
VOID = _set("cancelled canceled duplicate rejected invalid void")
CLOSED_TICKET = _set("closed resolved completed complete done fixed repaired cleared recovered")
OPEN_TICKET = _set("open opened reopened new active ongoing problem firing unresolved pending") | {
    "in progress",
    "on hold",
    "work in progress",
}
OPEN_TICKET |= _set("triggered alerting acknowledged assigned investigating")
IN_SERVICE = _set(
    "up online ok available healthy ready running operational reachable alive working uptime "
    "availability production normal idle alloc allocated mix mixed pass"
) | {"in service"}

_STARTS = _set(
    "start started begin down fail failed open opened reopen reopened offline drain drained"
)
_ENDS = _set(
    "end ended stop up return returned restored recovered resolved repaired fixed close closed "
    "online resume resumed back cleared undrain"
)
# These decide only where none of the words above does: `fault_end` ends a fault.
_FAULT_NOUNS = _set(
    "failure fault problem firing outage downtime critical unreachable unavailable unavailability "
    "unhealthy notready dead lost crash crashed draining drng broken breakdown"
)
_RETURN_NOUNS = _set("repair recovery") | IN_SERVICE
_REMARKS = _set("ack acknowledged assigned comment commented update updated note escalated")
_PLANNED = re.compile(
    r"(?i)(?<![a-z])(?<!un-)(?<!not )(planned|scheduled|prevent(at)?ive|maintenance|maint\b)"
)
_UNPLANNED = re.compile(r"(?i)un-?(planned|scheduled)|not |non-|emergency|corrective")
_PLANNED_WORDS = _set(
    "planned scheduled maintenance maint preventive preventative routine downtime outage work "
    "window"
)


def words_of(text: str) -> list[str]:
    """The words of a title or a value, in lower case, with camelCase taken apart."""
    return re.findall(
        r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", text)).casefold()
    )


def sounds_planned(text: str) -> bool:
    """Whether a text mentions planned work."""
    return bool(_PLANNED.search(text)) and not _UNPLANNED.search(text)


def says_planned(text: str) -> bool:
    """Whether a text says that work was planned and nothing else, as `Scheduled downtime` does."""
    return sounds_planned(text) and set(words_of(text)) <= _PLANNED_WORDS


def says_unplanned(text: str) -> bool:
    return bool(_UNPLANNED.search(text))


@lru_cache(maxsize=4096)
def usual_meaning(text: str) -> Meaning | None:
    """The meaning of a value such as `fault_start`, `DOWN` or `NotReady`; None if it is unclear."""
    words = {word.rstrip("0123456789") for word in words_of(text)}
    if text.casefold() in IN_SERVICE:
        return Meaning.UP
    if stage := usual_stage(words_of(text)):
        return meaning_of_stage(stage)
    if words & {"not", "no"}:
        return Meaning.DOWN if words & (IN_SERVICE | {"responding"}) else None
    starts, ends = words & _STARTS, words & _ENDS
    if not starts and not ends:
        starts, ends = words & _FAULT_NOUNS, words & _RETURN_NOUNS
    if ends:
        return None if starts else Meaning.UP
    if says_planned(text) or (starts and sounds_planned(text)):
        return Meaning.PLANNED
    if starts:
        return Meaning.DOWN
    return Meaning.IGNORE if words and words <= _REMARKS else None


def meaning_of_stage(stage: str) -> Meaning:
    """What a repair's stage says on its own. A test is planned, unless it continues an outage."""
    return {"work-finished": Meaning.UP, "tests": Meaning.PLANNED}.get(stage, Meaning.DOWN)


def meaning_of_flag(title: str) -> Callable[[str], Meaning | None] | None:
    """How to read yes and no under a title such as `up`, `isHealthy` or `failed`, if it is one."""
    last = (words_of(title) or [""])[-1]
    if last not in IN_SERVICE | {"down", "failed", "offline"}:
        return None
    yes, no = (Meaning.UP, Meaning.DOWN) if last in IN_SERVICE else (Meaning.DOWN, Meaning.UP)
    return lambda text: yes if text.casefold() in YES else no if text.casefold() in NO else None


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The meanings given with `--state`, and behind them the usual ones."""

    told: Mapping[str, str]
    usual: Callable[[str], Meaning | None] = usual_meaning

    def given(self, text: str) -> Meaning | None:
        """The meaning that the user gave to this very value."""
        key = "" if text.casefold() in BLANK - {"open", "unknown", "ongoing"} else text.casefold()
        word = self.told.get(text.casefold()) or self.told.get(key.removesuffix(".0"))
        return None if word is None else _named(word)

    def get(self, text: str) -> Meaning | None:
        if (meaning := self.given(text)) is not None:
            return meaning
        return _named(self.told["*"]) if "*" in self.told else self.usual(text)

    def require(self, values: Iterable[str], title: str, otherwise: str = "") -> dict[str, Meaning]:
        """The meaning of each value, or one question about all those that have none."""
        meanings = {value: self.get(value) for value in values}
        if unknown := sorted(value for value, meaning in meanings.items() if meaning is None):
            raise InputError(
                f"the column {title!r} holds {listed(unknown)}, whose meaning is unknown; give "
                f"each one as --state '{unknown[0][:40]}=down', =up, =planned or =ignore, where "
                f"'*' stands for all the rest{otherwise}"
            )
        return {value: meaning for value, meaning in meanings.items() if meaning is not None}


def _named(word: str) -> Meaning:
    return Meaning.DOWN if word == "failed" else Meaning[word.upper()]


def listed(values: Iterable[str], most: int = 6, joiner: str = ", ") -> str:
    """The first few of some values, quoted, for a message."""
    every = list(values)
    shown = joiner.join(repr(value[:40]) for value in every[:most])
    return shown + (f" and {len(every) - most:,} more" if len(every) > most else "")
