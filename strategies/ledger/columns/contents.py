"""What kind of thing the values of a column are."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import islice

from strategies.ledger.blanks import is_blank
from strategies.ledger.times.dates import COMPACT
from strategies.ledger.times.numbers import NUMBER
from strategies.ledger.vocabulary import NO, YES

_SAMPLE = 200
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?:[a-z]{3,9},? )?(?:\d{1,4}([-/.]) ?\d{1,2}\1 ?\d{1,4}(?!\d|\.\d)|\d{8}T\d|\d{4}[年년]"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[- /]?{_MONTH}[- /,]*\d|{_MONTH} +\d))",
    re.I,
)
_TIME_OF_DAY = re.compile(
    r"([01]?\d|2[0-4]):\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?)? ?(z|utc|[-+][\d:]+)?", re.I
)
_DURATION = re.compile(
    r"(\d+([-.]| ?d\w*,? ))?\d+:\d\d(:[\d.]+)?|PT?\d[\dDTHMS.]+"
    r"|([\d.,]+ ?(?:[smhdwy]|ms|(?:sec|min|h|day|w|mo|y)[a-z]*)\.?,? ?(?:and )?)++",
    re.I,
)


class Kind(Enum):
    EMPTY = auto()
    DATE = auto()
    """With or without a time of day."""
    TIME_OF_DAY = auto()
    """Also a duration of under a day, written as hours and minutes."""
    DURATION = auto()
    NUMBER = auto()
    TEXT = auto()


def sample_of(cells: Sequence[str]) -> list[str]:
    """Values from all along a column, which may be sorted; blanks are left out."""
    spread = [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if not is_blank(cell)]
    if len(spread) < _SAMPLE // 10 < len(cells):
        return list(islice((cell for cell in cells if cell and not is_blank(cell)), _SAMPLE))
    return spread


def kind_of(values: Iterable[str]) -> Kind:
    """The commonest kind, so that a few stray cells do not decide. Text loses a tie."""
    kinds = Counter(_kind(value[:80]) for value in values if not is_blank(value))
    if kinds[Kind.DURATION]:
        kinds[Kind.DURATION] += kinds.pop(Kind.TIME_OF_DAY, 0)
    return max(Kind, key=lambda kind: kinds[kind])


def are_flags(values: Iterable[str]) -> bool:
    """Whether every value is a yes or a no, as 1 and 0 are."""
    return all(value.casefold() in YES | NO for value in values)


def are_compact_dates(values: Iterable[str]) -> bool:
    return all(COMPACT.fullmatch(value) for value in values)


def _kind(text: str) -> Kind:
    if _DATE.match(text):
        return Kind.DATE
    if NUMBER.fullmatch(text):
        return Kind.NUMBER
    if _TIME_OF_DAY.fullmatch(text):
        return Kind.TIME_OF_DAY
    return Kind.DURATION if _DURATION.fullmatch(text) else Kind.TEXT
