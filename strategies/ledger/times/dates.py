"""One date with its time of day, in any usual spelling."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from strategies.errors import InputError
from strategies.ledger.times.numbers import NUMBER

SHORT_DATE = re.compile(
    r"(?:[a-z]{3,9},? )?(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)[,T ]*(.*)", re.I
)
COMPACT = re.compile(
    r"((?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))((?:[01]\d|2[0-3])(?:[0-5]\d){1,2})?"
)

_YEAR_FIRST = re.compile(r"(\d{4})([-/.]) ?(\d{1,2})\2 ?(\d{1,2})(?!\d)[-_.,T ]*(.*)")
_DOTTED_TIME = re.compile(r"(?<=\d[ T])\d{1,2}\.\d\d(\.\d\d)?$")
_ZONED = re.compile(
    r"(?P<time>.*?\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?i:[ap]\.?m\.?))?+) ?"
    r"\(?(?P<name>[A-Z]{1,5}|(?i:utc|gmt))? ?"
    r"(?:(?P<sign>[-+−])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?\)?"
    r"(?(sign)(?: [A-Z]{2,5}| [-+]\d+| ?\(.*\)|\[.*\])?)(?P<year> \d{4})?"
)
_BEFORE_TIME = re.compile(r"(?<=[a-z]/\d{4}):| @ ")
"""What web servers and Kibana put between a date and its time of day."""
_UNIVERSAL = ("UTC", "GMT", "UT", "Z")


def moment(text: str, order: str | None, zone: tzinfo | None) -> datetime:
    """The time that a text gives. It is naive unless the text has an offset or a zone's name."""
    text = " ".join(text[:100].split())
    if "/" in text or "@" in text:
        text = _BEFORE_TIME.sub(" ", text)
    zoned = _ZONED.fullmatch(text)
    if not zoned or not (zoned["name"] or zoned["sign"]):
        return _local(text, order)
    local, name = (
        _local(zoned["time"] + (zoned["year"] or ""), order),
        (zoned["name"] or "").upper(),
    )
    if not zoned["sign"]:
        return local.replace(tzinfo=UTC if name in _UNIVERSAL else _abbreviated(name, local, zone))
    if name and name not in _UNIVERSAL and not zoned["minutes"]:
        raise InputError("POSIX and ISO read that offset's sign differently; write it as -0500")
    offset = timedelta(hours=int(zoned["hours"]), minutes=int(zoned["minutes"] or 0))
    return local.replace(tzinfo=timezone(offset if zoned["sign"] == "+" else -offset))


def abbreviation(text: str) -> str | None:
    """The name of a zone, such as CST, that a text gives in place of an offset."""
    zoned = _ZONED.fullmatch(" ".join(text[:100].split()))
    name = zoned["name"] if zoned and not zoned["sign"] else None
    return None if not name or name.upper() in _UNIVERSAL else name


def full_year(digits: str) -> int:
    """A year from four digits, or from two as POSIX reads them."""
    return int(digits) + (0 if len(digits) == 4 else 1900 if int(digits) > 69 else 2000)


def zone_named(name: str) -> tzinfo:
    """The zone of `--timezone`."""
    try:
        if offset := re.fullmatch(r"(?:UTC)?([-+]\d\d:?\d\d)", name):
            return datetime.fromisoformat(f"2000-01-01T00:00{offset[1]}").tzinfo or UTC
        return UTC if name.upper() in ("UTC", "Z") else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"--timezone {name}: use a name such as Europe/Berlin, or +02:00"
        ) from None


def _abbreviated(name: str, local: datetime, zone: tzinfo | None) -> tzinfo:
    """The offset for which `zone` used an abbreviation on that day."""
    if zone is None:
        raise InputError(
            f"{name} means different things in different places; pass --timezone with a name "
            "such as America/Chicago, or write an offset"
        )
    if isinstance(zone, timezone) and zone.utcoffset(None):
        return zone
    for hour in (0, 23):
        then = local.replace(hour=hour, minute=59 * bool(hour), tzinfo=zone, fold=bool(hour))
        if then.tzname() == name:
            return timezone(then.utcoffset() or timedelta())
    raise InputError(
        f"--timezone {zone} calls its time {local.replace(tzinfo=zone).tzname()} on that day, "
        f"not {name}; name the zone that uses {name}, or give its offset"
    )


def _local(text: str, order: str | None) -> datetime:
    if "." in text:  # 10.05 after a date is five past ten.
        text = _DOTTED_TIME.sub(lambda time: time[0].replace(".", ":"), text)
    if midnight := "24:00" in text and re.fullmatch(r"(.*[ T])24(:00(?::00)?)", text):
        return _local(f"{midnight[1]}00{midnight[2]}", order) + timedelta(days=1)
    if compact := COMPACT.fullmatch(text):
        return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
    if NUMBER.fullmatch(text):
        raise InputError("it is a plain number among dates")
    text = re.sub(r"(\d{4})[年년] ?(\d+)[月월] ?(\d+)[日일]", r"\1-\2-\3 ", text).strip()
    if short := SHORT_DATE.fullmatch(text):
        day, month, year = short[1], short[3], short[4]
        if order == "month-first":
            day, month = month, day
        elif order == "year-first":
            day, year = year, day
        text = f"{full_year(year)}-{month:0>2}-{day:0>2} {short[5]}".strip()
    elif long := _YEAR_FIRST.fullmatch(text):
        text = f"{long[1]}-{long[3]:0>2}-{long[4]:0>2} {long[5]}".strip()
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if short or long:  # dateutil would swap a day and a month that do not fit.
        datetime.fromisoformat(text[:10])
    return _spelt_out(text, order)


def _spelt_out(text: str, order: str | None) -> datetime:
    from dateutil import parser

    def refuse_zone(name: str | None, seconds: int | None) -> tzinfo | None:
        if name and name not in _UNIVERSAL:
            raise InputError(f"its zone {name} is in an unusual place; write an offset")
        return None if seconds is None else timezone(timedelta(seconds=seconds))

    # Two different defaults show whether the text left out any part of the date.
    text = re.sub(r"(?i)\b(?:UTC|GMT) ?(?=[-+]\d)", "", text)
    with warnings.catch_warnings(action="ignore"):
        one, other = (
            parser.parse(
                text,
                default=datetime(year, year - 2000, year - 2000),
                tzinfos=refuse_zone,
                yearfirst=order == "year-first",
            )
            for year in (2001, 2003)
        )
    if one != other:
        raise InputError("it lacks a year, a month or a day")
    return one
