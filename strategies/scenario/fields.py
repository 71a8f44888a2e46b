"""The kinds of value that a scenario holds, and the base of its tables."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
)

from strategies.errors import InputError
from strategies.scenario import hours, units


class Table(BaseModel):
    """One table of a scenario file."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def in_force(self, name: str) -> Any:
        """A key's value, or the default that applies although the saved table leaves it out."""
        return getattr(self, name)


class Kind(Enum):
    """How a numeric key is written, and whether results vary smoothly with it."""

    DURATION = "duration"
    DAYS = "days"
    """A duration that people think of in days, such as a lead time."""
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
        return self in (Kind.DURATION, Kind.DAYS, Kind.MTBF)

    def parse(self, value: object) -> float:
        """The number in a value as a user writes it."""
        if self is Kind.MTBF:
            return units.parse_mtbf(value)
        if self.is_time:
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
        if self is Kind.DAYS and number >= 24:
            return f"{number / 24:,.0f} d" if number >= 2400 else f"{number / 24:.3g} d"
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


def as_list(value: Any) -> Sequence[Any]:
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
Days = Annotated[float, BeforeValidator(_positive_duration), _AS_TEXT, Kind.DAYS]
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


def _restart(value: Any) -> Any:
    if not isinstance(value, dict):
        return units.parse_duration(value)
    sizes = [str(gpus).replace(",", "").replace("_", "") for gpus in value]
    if not all(gpus.isdecimal() and 0 < int(gpus) <= 10**9 for gpus in sizes) or not (
        2 <= len(set(map(int, sizes))) == len(sizes)
    ):
        raise InputError(
            "must be a time, or a table of times for two or more different numbers of GPUs, such "
            'as { 2048 = "454 s", 16384 = "768 s" }'
        )
    return dict(
        sorted(zip(map(int, sizes), map(units.parse_duration, value.values()), strict=True))
    )


def _restart_text(value: float | dict[int, float]) -> str | dict[str, str]:
    if isinstance(value, dict):
        return {str(gpus): units.exact_duration(hours) for gpus, hours in value.items()}
    return units.exact_duration(value)


Restart = Annotated[
    float | dict[int, float],
    BeforeValidator(_restart),
    PlainSerializer(_restart_text),
    Kind.DURATION,
]
"""Hours, or hours for each of some sizes of job."""


def _count_or_optimal(least: int) -> BeforeValidator:
    def read(value: Any) -> Any:
        if _word(value) == "optimal":
            return "optimal"
        try:
            number = float(_numeric(value))
        except (TypeError, ValueError):
            number = float("nan")
        if not (least <= number <= 10**9 and number.is_integer()):
            raise InputError(f'must be a whole number from {least} to 1,000,000,000, or "optimal"')
        return int(number)

    return BeforeValidator(read)


def _not_optimal(value: Any) -> Any:
    if _word(value) == "optimal":
        raise InputError(
            'must be a number here; remove it, and repair.crews = "optimal" chooses each phase\'s'
        )
    return value


PhaseCrews = Annotated[Count, BeforeValidator(_not_optimal)]
ChosenCount = Annotated[int | Literal["optimal"], _count_or_optimal(1), Kind.COUNT]
"""A count, or the word `optimal` to have `plan` choose it."""
ChosenCountOrZero = Annotated[int | Literal["optimal"], _count_or_optimal(0), Kind.COUNT]

MAX_ZONES_LISTED = 100


def _zone_sizes(value: Any) -> Any:
    """A list of equal sizes is the same as that one size."""
    listed = as_list(value)
    if not 1 <= len(listed) <= MAX_ZONES_LISTED:
        raise InputError(f"list the racks of 1 to {MAX_ZONES_LISTED} zones")
    try:
        sizes = tuple(_count_adapter().validate_python(racks) for racks in listed)
    except ValidationError:
        raise InputError(
            "must be a whole number from 1 to 1,000,000,000, or a list with one for each zone, "
            "such as [420, 420, 260]"
        ) from None
    return sizes if len(set(sizes)) > 1 else sizes[0]


@cache
def _count_adapter() -> TypeAdapter[int]:
    return TypeAdapter(Count)


ZoneSizes = Annotated[int | tuple[int, ...], BeforeValidator(_zone_sizes), Kind.COUNT]
"""The racks in every zone, or in each of several zones that are not all alike."""

MAX_HOURS_OFFERED = 12


def _hours(value: Any) -> Any:
    offered = as_list(value)
    if not 1 <= len(offered) <= MAX_HOURS_OFFERED or not all(isinstance(t, str) for t in offered):
        raise InputError(
            f'must be text such as "Mon-Fri 08:00-18:00", or a list of up to {MAX_HOURS_OFFERED} '
            "such texts for `sparing plan` to choose among"
        )
    weeks = [hours.parse_week(text) for text in offered]
    if len(set(weeks)) < len(weeks):
        raise InputError("the list offers the same hours twice; remove one")
    return offered[0] if len(offered) == 1 else tuple(offered)


Hours = Annotated[str | tuple[str, ...], BeforeValidator(_hours)]
"""Working hours as the user wrote them, or several for `plan` to choose among."""
