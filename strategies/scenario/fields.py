"""The kinds of value that a scenario holds, and the base of its tables."""

from __future__ import annotations

import re
from enum import Enum
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from strategies.errors import InputError
from strategies.scenario import units


class Table(BaseModel):
    """One table of a scenario file."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def in_force(self, name: str) -> Any:
        """A key's value, or the default that applies although the saved table leaves it out."""
        return getattr(self, name)


class Kind(Enum):
    """How a numeric key is written, and whether results vary smoothly with it."""

    DURATION = "duration"
    MTBF = "mtbf"
    BANDWIDTH = "bandwidth"
    NUMBER = "number"
    SHARE = "share"
    COUNT = "count"
    THRESHOLD = "threshold"

    @property
    def smooth(self) -> bool:
        return self not in (Kind.COUNT, Kind.THRESHOLD)

    @property
    def is_time(self) -> bool:
        return self in (Kind.DURATION, Kind.MTBF)

    def parse(self, value: object) -> float:
        """The number in a value as a user writes it."""
        if self is Kind.MTBF:
            return units.parse_mtbf(value)
        if self is Kind.DURATION:
            return units.parse_duration(value)
        if self is Kind.BANDWIDTH:
            return units.parse_bandwidth(value)
        try:
            return float(str(_numeric(value)))
        except ValueError:
            raise InputError("is not a number; write one such as 4 or 0.5") from None

    def write(self, number: float) -> str | float:
        """The value as a scenario file would hold it."""
        if self.is_time:
            return units.exact_duration(number)
        if self is Kind.BANDWIDTH:
            return f"{float(number) / 1e9!r} GB/s"
        return round(number) if self is Kind.COUNT else float(number)

    def show(self, number: float) -> str:
        """The value, rounded for reading."""
        if self.is_time:
            return units.short_duration(number)
        if self is Kind.BANDWIDTH:
            return f"{number / 1e9:,.4g} GB/s"
        return f"{number:,.0f}" if self is Kind.COUNT else f"{number:.4g}"


def _positive_duration(value: object) -> float:
    if (hours := units.parse_duration(value)) == 0:
        raise InputError('must be more than zero; write a short time such as "1 s"')
    return hours


def _numeric(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError("must be a number")
    if isinstance(value, str) and (percent := re.fullmatch(r"\s*(\d*\.?\d+) ?%\s*", value)):
        return float(percent[1]) / 100
    return value


def as_list(value: Any) -> Any:
    """Let a single value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


_AS_TEXT = PlainSerializer(units.exact_duration)
_FINITE = Field(allow_inf_nan=False)
_NUMERIC = BeforeValidator(_numeric)
ANY_CASE = BeforeValidator(_word)

Duration = Annotated[float, BeforeValidator(units.parse_duration), _AS_TEXT, Kind.DURATION]
PositiveDuration = Annotated[float, BeforeValidator(_positive_duration), _AS_TEXT, Kind.DURATION]
Mtbf = Annotated[float, BeforeValidator(units.parse_mtbf), _AS_TEXT, Kind.MTBF]
Bandwidth = Annotated[
    float,
    BeforeValidator(units.parse_bandwidth),
    PlainSerializer(Kind.BANDWIDTH.write),
    Kind.BANDWIDTH,
]
Count = Annotated[int, Field(ge=1, le=10**9), _NUMERIC, Kind.COUNT]
CountOrZero = Annotated[int, Field(ge=0, le=10**9), _NUMERIC, Kind.COUNT]
Positive = Annotated[float, _FINITE, Field(gt=0, le=1e18), _NUMERIC, Kind.NUMBER]
NotNegative = Annotated[float, _FINITE, Field(ge=0, le=1e18), _NUMERIC, Kind.NUMBER]
Share = Annotated[float, _FINITE, Field(ge=0, le=1), _NUMERIC, Kind.SHARE]
Threshold = Annotated[float, _FINITE, Field(gt=0, le=1), _NUMERIC, Kind.THRESHOLD]


def _period(value: Any) -> Any:
    return "optimal" if _word(value) == "optimal" else _positive_duration(value)


def _period_text(value: float | str) -> str:
    return value if isinstance(value, str) else units.exact_duration(value)


Period = Annotated[
    float | str, BeforeValidator(_period), PlainSerializer(_period_text), Kind.DURATION
]
"""Hours, or the word `optimal`."""
