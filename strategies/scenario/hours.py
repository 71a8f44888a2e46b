"""Working hours, as people write them: "Mon-Fri 08:00-18:00", "weekdays 9-17" or "24x7"."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

from strategies.errors import InputError
from strategies.scenario.hours_statements import statements

WEEK_H = 168.0
MAX_SHIFTS = 42

_DAY_MIN, _WEEK_MIN = 24 * 60, 7 * 24 * 60
_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SETS = {
    **dict.fromkeys(("weekday", "weekdays", "workdays", "weeknights"), range(5)),
    **dict.fromkeys(("weekend", "weekends"), range(5, 7)),
    **dict.fromkeys(("daily", "everyday", "nightly"), range(7)),
}
_CLOCK = r"(?:\d{4}|\d{1,2}(?:[:.h]\d\d){0,2})(?: ?[ap]m|h)?"
_TOKEN = re.compile(
    rf"(?P<times>(?P<start>{_CLOCK}) ?- ?(?P<end>{_CLOCK}))(?![\d:])"
    r"|(?P<pattern>(?P<left>\d{1,2}) ?[x/*] ?(?P<right>\d{1,2}))"
    r"|(?P<days>(?P<first>[a-z]+)\.?(?: ?- ?(?P<last>[a-z]+)\.?)?)"
    r"|[ ,;:&+/]"
)
_SPELLINGS = (
    (r"[‐‑‒–—−]|\b(?:to|through|thru|until|till)\b", "-"),
    (r"×", "x"),
    (r" ?-;? ?", "-"),  # A line that ends inside a range has become a semicolon.
    (r"\b([ap])\.m\.?", r"\1m"),
    (r"\b(?:always|a?round[- ]the[- ]clock|24[x/]7[x/]365)\b", "24x7"),
    (r"\b(?:all day|24 ?h(?:ours|rs)?)\b(?! ?-)(?<!-24h)", "00:00-24:00"),
    (r"\bevery day\b", "daily"),
    (r"\b(?:12(?::00)? ?)?midnight\b", "00:00"),
    (r"\b(?:12(?::00)? ?)?noon\b", "12pm"),
    (r"-23:?59\b(?![:.])", "-24:00"),
    (r"\b(?:and|from|on|plus)\b", " "),
)
_TIME_ZONE = re.compile(
    r"\b(?:utc|gmt|[pmce][sd]?t|[cew]es?t|[bijk]st|ae[sd]t|sgt|local|pacific|mountain|central"
    r"|eastern|(?:africa|america|asia|australia|europe|us)/\w+)\b"
)
_EXAMPLES = 'write days and times, such as "Mon-Fri 08:00-18:00", "daily 22:00-06:00" or "24x7"'


@dataclass(frozen=True, slots=True)
class Week:
    """When crews work. Hours are counted from Monday at 00:00."""

    shifts: tuple[tuple[float, float], ...]
    """The start and the end of each stretch of work. They are in order, and do not touch."""

    @property
    def working_h(self) -> float:
        """The hours worked in a week."""
        return sum(end - start for start, end in self.shifts)

    @property
    def share(self) -> float:
        """The share of all hours that are worked."""
        return self.working_h / WEEK_H

    @property
    def stretches(self) -> list[tuple[float, float, bool]]:
        """The whole week in order, as a start, an end and whether crews work between them."""
        edges = [0.0, *(edge for shift in self.shifts for edge in shift), WEEK_H]
        spans = ((edges[at], edges[at + 1], at % 2 == 1) for at in range(len(edges) - 1))
        return [span for span in spans if span[0] < span[1]]


ALWAYS = Week(((0.0, WEEK_H),))


@lru_cache(maxsize=256)
def parse_week(text: str) -> Week:
    """Read working hours. A shift that ends before it starts runs on into the next day.

    Times with no days hold for every day. Shifts that overlap count once, but one that reads as an
    exception, as the Friday does in "Mon-Fri 8-18; Fri 8-12", is refused.
    """
    if text.strip().lower() == "optimal":
        raise InputError('list the hours to choose among, as in ["Mon-Fri 08:00-18:00", "24x7"]')
    clauses = _clauses(text)
    _refuse_short_days(clauses)
    in_any = set().union(*(_worked_minutes(days, times) for days, times in clauses))
    worked = bytes(minute in in_any for minute in range(_WEEK_MIN))
    shifts = tuple((run.start() / 60, run.end() / 60) for run in re.finditer(b"\x01+", worked))
    if len(shifts) > MAX_SHIFTS:
        raise InputError(f"has {len(shifts)} shifts a week, and the limit is {MAX_SHIFTS}")
    return Week(shifts)


def _refuse_short_days(clauses: list[tuple[list[int], list[tuple[int, int]]]]) -> None:
    """Hours that lie within those of more days would add nothing, so they are meant to replace."""
    for (days, times), (more_days, longer) in permutations(clauses, 2):
        shared = set(days) & set(more_days)
        fewer = len(set(days)) < len(set(more_days))
        if shared and fewer and _worked_minutes([0], times) < _worked_minutes([0], longer):
            raise InputError(
                f"{_NAMES[min(shared)].title()} is given both a long day and a short one; write "
                'each day once, as in "Mon-Thu 08:00-18:00; Fri 08:00-12:00"'
            )


def _worked_minutes(days: list[int], times: list[tuple[int, int]]) -> set[int]:
    """Each minute of the week that lies in one of some shifts, on one of some days."""
    return {
        (day * _DAY_MIN + minute) % _WEEK_MIN
        for day in set(days)
        for start, end in set(times)
        for minute in range(start, end)
    }


def _clauses(text: str) -> list[tuple[list[int], list[tuple[int, int]]]]:
    return [clause for tokens in statements(_tokens(text)) for clause in _paired(tokens)]


def _paired(tokens: list[re.Match[str]]) -> list[tuple[list[int], list[tuple[int, int]]]]:
    """Pair each run of days with its run of times, whichever of the two is written first."""
    runs: list[tuple[str, list[re.Match[str]]]] = []
    for token in tokens:
        kind = "days" if token["days"] else "times"
        if token["pattern"] and not (runs and runs[-1][0] == "days" and len(runs) % 2):
            runs += [("days", [token]), ("times", [token])]  # "24x5" gives both.
        elif token["pattern"]:
            raise InputError(f'"{token[0]}" already says which days; {_EXAMPLES}')
        elif runs and runs[-1][0] == kind and not runs[-1][1][0]["pattern"]:
            runs[-1][1].append(token)
        else:
            runs.append((kind, [token]))
    if [kind for kind, _ in runs] == ["times"]:
        return [(list(range(7)), _shifts(runs[0][1]))]
    if not runs:
        raise InputError(_EXAMPLES)
    pairs = [dict(runs[at : at + 2]) for at in range(0, len(runs), 2)]
    for pair in pairs:
        if "times" not in pair:
            _days(pair["days"][0])  # A word that is no day is the better clue.
            days = pair["days"][0][0].title()
            raise InputError(f'{days} has no times; write "{days} 08:00-18:00" or "{days} all day"')
        if "days" not in pair:
            raise InputError(
                f'either "{runs[0][1][0][0]}" or "{pair["times"][0][0]}" has no days; write the '
                'days before each shift, as in "Mon-Fri 08:00-18:00; Sat 08:00-12:00"'
            )
    return [
        ([day for token in pair["days"] for day in _days(token)], _shifts(pair["times"]))
        for pair in pairs
    ]


def _tokens(text: str) -> list[re.Match[str]]:
    lines = unicodedata.normalize("NFKC", text).lower().strip().splitlines()
    plain = " ".join("; ".join(lines).split())
    for spelling, meaning in _SPELLINGS:
        plain = re.sub(spelling, meaning, plain)
    if negation := re.search(r"\b(?:except|closed|off|not?|excluding)\b", plain):
        raise InputError(
            f'cannot read "{negation[0]}"; write only the days and times that are worked, as in '
            '"Mon-Fri 08:00-18:00". Every week is the same, with no holidays'
        )
    if zone := _TIME_ZONE.search(plain):
        raise InputError(
            f'cannot read "{zone[0]}"; write the times by the site\'s own clock, with no time zone'
        )
    if plain.startswith("["):
        raise InputError(
            'in a list, write each choice in quotes, as in ["Mon-Fri 08:00-18:00", "24x7"]; in a '
            "shell, put single quotes round the whole setting"
        )
    plain, tokens, position = " ".join(plain.split()), [], 0
    while position < len(plain):
        if not (token := _TOKEN.match(plain, position)):
            raise InputError(f'cannot read "{plain[position:]}"; {_EXAMPLES}')
        tokens += [token] if token.lastgroup else []
        position = token.end()
    return tokens


def _days(token: re.Match[str]) -> list[int]:
    if token["pattern"]:
        return list(range(_hours_by_days(token)[1]))
    if token[0] in _SETS:
        return list(_SETS[token[0]])
    if token[0] == "m-f":
        return list(range(5))
    first, last = _day(token["first"]), _day(token["last"] or token["first"])
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _day(word: str) -> int:
    stem = word if word in ("tues", "thurs") or len(word) < 4 else word.removesuffix("s")
    for day, name in enumerate(_NAMES):
        if len(stem) > 1 and name.startswith(stem):
            return day
    raise InputError(f'"{word}" is not a day of the week; {_EXAMPLES}')


def _hours_by_days(token: re.Match[str]) -> tuple[int, int]:
    """A service contract's shorthand: "8x5" and "5x8" are both eight hours on five days."""
    days, hours = sorted((int(token["left"]), int(token["right"])))
    if not 1 <= days <= 7 < hours <= 24:
        raise InputError(f'cannot read "{token[0]}" as hours a day by days a week; {_EXAMPLES}')
    return hours, days


def _shifts(tokens: list[re.Match[str]]) -> list[tuple[int, int]]:
    """Some shifts of one day. In "8-12, 1-5" the second is probably meant for the afternoon."""
    shifts = [_times(token) for token in tokens]
    for token, (earlier, _), (start, end) in zip(tokens[1:], shifts, shifts[1:], strict=False):
        if start < earlier and end <= 12 * 60 and not re.search(r"^0|m", token[0]):
            raise _ambiguous(token)
    return shifts


def _ambiguous(token: re.Match[str]) -> InputError:
    return InputError(
        f'"{token[0]}" is ambiguous; use a 24-hour clock, as in "09:00-17:00" or "22:00-06:00", '
        "or write am and pm on both times"
    )


def _times(token: re.Match[str]) -> tuple[int, int]:
    """The start and the end of a shift, in minutes from the midnight before it starts."""
    if token["pattern"]:
        hours = _hours_by_days(token)[0]
        start = 0 if hours == 24 else 8 * 60
        return start, start + hours * 60
    first, last = token["start"], token["end"]
    start, end = _minutes(first), _minutes(last)
    if _is_ambiguous(first, last):
        raise _ambiguous(token)
    if start == _DAY_MIN:
        raise InputError(f'"{token[0]}" starts as its day ends; start it at 00:00 on the next day')
    if start == end:
        raise InputError(f'"{token[0]}" has no length; for a whole day write "00:00-24:00"')
    return start, end if end > start else end + _DAY_MIN


def _is_ambiguous(first: str, last: str) -> bool:
    """Whether a time could lack its am or pm: "9-5" is an office day, or else 20 hours."""
    start, end, half_day = _minutes(first), _minutes(last), 12 * 60
    is_bare = not first.endswith("m")
    if last.startswith("0") and not last.endswith("m") and 7 * 60 <= start < half_day:
        return 4 * 60 <= end < start  # "08:30-05:30" is likelier an office day than 21 hours.
    if last.startswith("0") or (is_bare and start >= 13 * 60):
        return False
    if not last.endswith("m"):
        return end <= start and (is_bare or start < end + half_day)
    if not is_bare or first.startswith("0"):
        return False
    return end - start >= half_day if last.endswith("pm") else end <= start


def _minutes(clock: str) -> int:
    digits = re.findall(r"\d\d?", clock)
    hour, minute, second = (int(part) for part in [*digits, "0", "0"][:3])
    half = clock[-2:] if clock.endswith("m") else None
    if second or minute > 59 or (not 1 <= hour <= 12 if half else hour * 60 + minute > _DAY_MIN):
        raise InputError(f'"{clock}" is not a time of day; write one from 00:00 to 24:00')
    return (hour % 12 + 12 * (half == "pm") if half else hour) * 60 + minute
