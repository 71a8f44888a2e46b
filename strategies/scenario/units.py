"""Durations, failure rates and bandwidths, as people type them. Time is in hours inside."""

from __future__ import annotations

import math
import re
import unicodedata

from strategies.errors import InputError

HOURS_PER_YEAR = 8760.0
SHORTEST_H, LONGEST_H = 1e-12, 1e15

_HOURS = {
    spelling: hours
    for spellings, hours in (
        ("us μs microsecond microseconds", 1 / 3.6e9),
        ("ms msec msecs millisecond milliseconds", 1 / 3.6e6),
        ("s sec secs second seconds", 1 / 3600),
        ("min mins minute minutes", 1 / 60),
        ("h hr hrs hour hours", 1.0),
        ("d day days", 24.0),
        ("w wk wks week weeks", 168.0),
        ("mo month months", HOURS_PER_YEAR / 12),
        ("y yr yrs year years", HOURS_PER_YEAR),
    )
    for spelling in spellings.split()
}
_MULTIPLES = {None: 1.0, "k": 1e3, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_NUMBER = (
    r"((?:[1-9]\d{0,2}(?:[, _']\d{3})+(?!\d)|\d+)(?:\.\d*)?|\.\d+)(e[+-]?\d+)?"
    r" ?(k|thousand|million|billion)?"
)
_TERM = re.compile(rf"\+?{_NUMBER} ?([a-zμ]+)\.? ?")
_FIT = re.compile(rf"{_NUMBER} ?fits?")
_RATE = re.compile(
    rf"{_NUMBER} ?(%)? ?(?:failures? ?)?(?:/|per) ?(?:{_NUMBER})? ?"
    r"(?:(?:node|unit|tray|rack|server)[- ])?([a-zμ]+)"
)
_BANDWIDTH = re.compile(rf"{_NUMBER} ?([kKMGTP])(i?)(B|b|bit)(?:/s|ps)")


def parse_duration(value: object) -> float:
    """Hours in a text such as `24h`, `20,000 hours`, `20k h` or `1 h 30 min`."""
    text = _plain(value).lower()
    hours, position = 0.0, 0
    while term := _TERM.match(text, position):
        hours += _number(*term.group(1, 2, 3)) * unit_hours(term[4], f"{term[1]} ")
        position = term.end()
    if not text or position < len(text):
        raise InputError(_remedy(text))
    return _in_range(hours)


def parse_mtbf(value: object) -> float:
    """Mean hours between failures, from a duration, a rate, or `never` (infinity)."""
    text = _plain(value).lower()
    if text == "never":
        return math.inf
    if fit := _FIT.fullmatch(text):
        failures, hours = _number(*fit.group(1, 2, 3)), 1e9
    elif rate := _RATE.fullmatch(text):
        failures = _number(*rate.group(1, 2, 3)) / (100 if rate[4] else 1)
        hours = (_number(*rate.group(5, 6, 7)) if rate[5] else 1) * unit_hours(rate[8])
    elif dotted := re.fullmatch(r"([1-9]\d{0,2})\.000 ?(h[a-z]*)", text):
        raise InputError(f'the point is ambiguous; write "{dotted[1]}000 h" or "{dotted[1]} h"')
    elif "%" in text:
        raise InputError('a percentage needs a period; write it as "12 %/year"')
    else:
        failures, hours = 1.0, parse_duration(value)
    if hours == 0:
        raise InputError('must be more than zero; for no failures write "never"')
    return _in_range(hours / failures) if failures else math.inf


def parse_bandwidth(value: object) -> float:
    """Bytes per second in a text such as `100 GB/s` or `400 Gb/s`."""
    match = _BANDWIDTH.fullmatch(_plain(value))
    amount = _number(*match.group(1, 2, 3)) if match else 0.0
    if not match or not 0 < amount < math.inf:
        raise InputError('write a bandwidth as "100 GB/s" (bytes) or "800 Gb/s" (bits)')
    scale = math.pow(1024 if match[5] else 1000, "KMGTP".index(match[4].upper()) + 1)
    return amount * scale / (1 if match[6] == "B" else 8)


def parse_amount(value: object) -> float:
    """A count or a sum of money, such as `50,000`, `50k` or `$2.5B`."""
    match = re.fullmatch(rf"\$? ?{_NUMBER}(m|b|bn)?", _plain(value).lower())
    if not match:
        raise InputError("write a positive number, such as 50000, 50k or 2.5B")
    return _number(*match.group(1, 2, 3)) * {None: 1, "m": 1e6, "b": 1e9, "bn": 1e9}[match[4]]


def parse_power(value: object) -> float:
    """Kilowatts in a text such as `50 MW`."""
    match = re.fullmatch(rf"{_NUMBER} ?([mg]?)w", _plain(value).lower())
    if not match:
        raise InputError('write a power with its unit, such as "50 MW" or "800 kW"')
    return _number(*match.group(1, 2, 3)) * {"": 1e-3, "m": 1e3, "g": 1e6}[match[4]]


def is_unit(word: str) -> bool:
    """Whether a word names a unit of time."""
    return word.lower() in _HOURS


def unit_hours(unit: str, amount: str = "") -> float:
    """The length of a named unit of time, in hours. `amount` is only quoted in error messages."""
    if unit == "m":
        raise InputError(
            f'"m" is ambiguous; write "{amount}min", "{amount}months" or "{amount}million h"'
        )
    if unit not in _HOURS:
        raise InputError(
            f'"{unit}" is not a unit of time; use ms, s, min, h, d, weeks, months or years'
        )
    return _HOURS[unit]


def exact_duration(hours: float) -> str:
    """A text that parses back to exactly `hours`, in a natural unit where that loses nothing."""
    if hours == math.inf:
        return "never"
    for unit in ("h", "min", "s", "ms"):
        text = f"{hours / _HOURS[unit]:.10g}"
        if float(text) * _HOURS[unit] == hours and (float(text) >= 1 or hours == 0):
            return f"{text} {unit}"
    return f"{float(hours)!r} h"


def short_duration(hours: float) -> str:
    """A duration to three or more figures, for reading."""
    if hours == math.inf:
        return "never"
    unit = next((unit for unit in ("h", "min", "s") if hours >= _HOURS[unit] * 0.9995), "ms")
    if unit == "min" and hours < 5 / 60 and abs(hours * 60 - round(hours * 60)) > 1e-6:
        unit = "s"
    amount = hours / _HOURS[unit]
    if hours == 0:
        return "0 s"
    return f"{amount:,.0f} {unit}" if 999 <= amount < 1e9 else f"{amount:.3g} {unit}"


def _plain(value: object) -> str:
    text = unicodedata.normalize("NFKC", str(value)).replace("’", "'").replace("−", "-")
    return " ".join(text.split())


def _number(digits: str, exponent: str | None, multiple: str | None) -> float:
    return float(re.sub("[, _']", "", digits) + (exponent or "")) * _MULTIPLES[multiple]


def _in_range(hours: float) -> float:
    if hours and not SHORTEST_H <= hours <= LONGEST_H:
        raise InputError(f"must be between {SHORTEST_H:g} h and {LONGEST_H:g} h")
    return hours


def _remedy(text: str) -> str:
    if text.startswith("-"):
        return "cannot be negative; write it without the sign"
    if re.fullmatch(_NUMBER, text):
        return f'needs a unit; write "{text} h", "{text} min", "{text} s" or "{text} d"'
    ends = re.fullmatch(r"([\d.,]+) ?([a-z]*) ?[-–] ?([\d.,]+) ?([a-z]+)", text)
    if ends and is_unit(ends[4]):
        low, high = f"{ends[1]} {ends[2] or ends[4]}", f"{ends[3]} {ends[4]}"
        return f'is not one duration; write the mean, or for an uncertain mean "{low}..{high}"'
    if re.match(r"\d+,\d", text):
        return f'the comma is ambiguous; for a decimal write "{text.replace(",", ".", 1)}"'
    return 'is not a duration; write a number and a unit, such as "24 h" or "6 min"'
