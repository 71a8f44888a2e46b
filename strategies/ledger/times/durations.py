"""Durations as monitors, ticket systems and spreadsheets write them."""

from __future__ import annotations

import re

from strategies.errors import InputError
from strategies.ledger.times.numbers import NUMBER, number
from strategies.scenario.units import parse_duration, unit_hours

# Slurm writes 1-02:00:00, .NET 1.02:00:00, Python "1 day, 2:00:00" and pandas "1 days 02:00:00".
_CLOCKED = re.compile(
    r"(?:(\d{1,5})(?:[-.]| ?d(?:ays?)?,? ))?(\d{1,6}):(\d\d)(?::(\d\d(?:\.\d+)?))?", re.I
)
_ISO = re.compile(r"P(?=.*\d)(?:([\d.]+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?")
_LAST_TERM = re.compile(r"([\d.,]+) ?([a-zμ]+)\.?$", re.I)


def unit_seconds(unit: str) -> float:
    """Seconds in one unit of time, such as `min`."""
    if unit.lower() in ("ns", "nanosecond", "nanoseconds"):
        return 1e-9
    return float(f"{unit_hours(unit.lower().replace('µ', 'μ')) * 3600:.12g}")


def duration_seconds(text: str, unit: str | None, decimal: str | None) -> float:
    """Seconds in `4 h`, `1d 2h 30m`, `4:00:00`, `PT4H`, or a plain number of `unit`."""
    if parts := _CLOCKED.fullmatch(text) or _ISO.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in parts.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if not NUMBER.fullmatch(text):
        return parse_duration(_spelt_out(text)) * 3600
    if unit is None:
        raise InputError("it has no unit; pass --duration-unit s, min, h or d")
    if (value := number(text, decimal)) < 0:
        raise InputError("it is negative")
    return value * unit_seconds(unit)


def resolution_seconds(text: str, unit: str | None) -> float:
    """The value of a duration's last digit, and so how far rounding may have moved it."""
    if NUMBER.fullmatch(text):
        digits, size = text, unit_seconds(unit or "s")
    elif not _ISO.fullmatch(text) and (term := _LAST_TERM.search(_spelt_out(text))):
        digits, size = term[1], unit_seconds(term[2])
    else:
        return 60.0
    fraction = re.search(r"[.,](\d+)$", digits)
    return size / 10.0 ** len(fraction[1][:20]) if fraction else size


def _spelt_out(text: str) -> str:
    """In an outage's length `m` is minutes. Zabbix writes `M` for a month of 30 days."""
    text = re.sub(r"(\d{1,3})M(?= \d+[dh])", lambda months: f"{int(months[1]) * 30}d", text)
    text = re.sub(r"(?<=\d) ?m(?![a-zA-Z])", "min", text)
    return re.sub(r"(?<=[a-z]),? (?:and )?(?=\d)", " ", text)
