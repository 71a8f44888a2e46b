"""Working hours as people write them, and the rules for the keys of the repair pipeline."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies import InputError, load_scenario
from strategies.scenario.hours import ALWAYS, MAX_SHIFTS, parse_week

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
WEEKDAYS, EVERY_DAY = range(5), range(7)


def on(days, start, end):
    return tuple((24 * day + start, 24 * day + end) for day in days)


SPELLINGS = {
    on(WEEKDAYS, 9, 17): [
        "Mon-Fri 09:00-17:00",
        "Monday to\nFriday 9-17",
        "weekdays 9-17",
        "Monday to Friday 9am-5pm",
        "MON - FRI, 9 AM - 5 PM",
        "M-F 9-5pm",
        "Mo-Fr 9.00-17.00",
        "Mon–Fri 0900–1700",
        "mon thru fri: 9h-17h",
        "from 9 a.m. until 5 p.m. on weekdays",
        "Mon, Tues, Weds, Thurs and Fri 09:00:00-17:00:00",
        "Mon-Fri 9-13, 12-17",
        "Mon-Wed 9-17; Thu-Fri 9-17",
        "\u00a0Mon-Fri\t９-１７\n",
    ],
    on(WEEKDAYS, 8, 16): ["8x5", "5x8", "8 × 5"],
    on(WEEKDAYS, 8.5, 17.5): ["Mon-Fri 8:30-17:30", "Mon-Fri 8h30-17h30"],
    on(WEEKDAYS, 12, 20): ["Mon-Fri noon to 8pm", "Mon-Fri 12 noon-8pm", "Mon-Fri 12pm-8pm"],
    on(WEEKDAYS, 8, 24): ["Mon-Fri 8-24", "Mon-Fri 8 - 24h", "Mon-Fri 8am-12 midnight"],
    on(WEEKDAYS, 22, 30): ["Mon-Fri 22:00-06:00", "weeknights 10pm-6am", "Mon-Fri 22-6"],
    on(EVERY_DAY, 6, 22): ["06:00-22:00", "daily 6-22", "every day 6am-10pm", "Mon-Sun 6-22"],
    on((0, 4, 5, 6), 8, 18): ["Fri-Mon 8-18"],
    (*on(range(4), 8, 18), (104, 118)): ["Mon-Fri 8-18; Fri 17-22", "Mon-Fri 8-18; Fri 8-22"],
    ((0, 120),): ["24x5", "weekdays all day", "Mon-Fri 24 hours", "Mon-Fri 00:00-23:59"],
    ((0, 6), (166, 168)): ["Sun 22:00-06:00"],
    ((0, 6), *on(range(6), 22, 30), (166, 168)): ["nightly 22:00-06:00"],
    ((8, 12), (13, 17), (128, 132)): ["Mon 8-12, 13-17; Sat 8-12", "8-12 & 13-17 Mon, 8-12 Sat"],
    (*on(WEEKDAYS, 8, 18), (128, 132)): ["8-18 Mon-Fri; Sat 8-12", "Mon-Fri 8-18; 8-12 Sat"],
    (*on(WEEKDAYS, 8, 18), (128, 132), (153, 155)): [
        separator.join(("Mon-Fri 8-18", "8-12 Sat", "Sun 9-11")) for separator in ("; ", "\n")
    ],
    ((8, 12), (13, 17), (128, 132), (152, 156)): [
        "Mon 8-12; 13-17, Sat-Sun 8-12",
        "8-12; 13-17 Mon; Sat-Sun 8-12",
        "Mon\n8-12, 13-17\nSat; Sun 8-12",
    ],
    ((8, 12), (13, 17), (56, 60), (61, 65)): ["Mon; Wed 8-12; 13-17"],
    ALWAYS.shifts: ["24x7", "24/7", "24x7x365", "always", "round the clock", "0-24", "6-18, 18-6"],
}


@pytest.mark.parametrize(
    ("text", "shifts"), [(text, shifts) for shifts, texts in SPELLINGS.items() for text in texts]
)
def test_hours_are_read_as_people_write_them(text, shifts):
    assert parse_week(text).shifts == shifts


AMBIGUOUS = ("9-5", "9:00-5:00", "09:00-5:00", "9am-5", "1pm-5", "6pm-11", "1-5pm", "10-6am")


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        *((f"Mon-Fri {times}", "use a 24-hour clock") for times in AMBIGUOUS),
        ("", "write days and times"),
        ("business hours", '"business" is not a day of the week; write days and times'),
        ("Mon-Fri 9-17 (day shift)", 'cannot read "(day shift)"; write days and times'),
        *(
            (f"Mon-Fri 9-17 {zone}", "by the site's own clock, with no time zone")
            for zone in ("(UTC)", "PST", "UTC+2", "Europe/Berlin", "local time")
        ),
        ("[Mon-Fri 8-18, 24x7]", "write each choice in quotes"),
        ("Mon-Fri 8-18; Fri 8-12", "Friday is given both a long day and a short one"),
        ("Mon-Fri 8-18; Fri-Sat 8-12", "Friday is given both"),
        ("Sat 9-12; daily 8-18", "Saturday is given both"),
        ("weekdays", 'write "Weekdays 08:00-18:00"'),
        ("9-17; Sat 9-12", 'either "9-17" or "9-12" has no days; write the days before each'),
        ("8-18 Mon-Fri; Sat 8-12; Sun", "Sun has no times"),
        ("Mon 8-12, 13-17, Sat", "Sat has no times"),
        ("8-18 Mon-Fri, Sat, Sun 8-12", '"Sat" could go with what is before it or after it'),
        ("Mon-Fri 8-12, 13-17 Sat, Sun 8-12", '"13-17" could go with'),
        ("Mon-Fri 8-18, 8-12 Sat, Sun 9-11", '"8-12" could go with'),
        ("Mon 8-12, 13-17, 18-20 Sat", '"13-17" could go with'),
        ("Mon-Fri 8x5", "already says which days"),
        ("25x7", "hours a day by days a week"),
        ("Mon 8-25", "write one from 00:00 to 24:00"),
        ("Mon 8:60-17", "is not a time of day"),
        ("Mon 13pm-5pm", "is not a time of day"),
        ("Mon 08:00-08:00", 'for a whole day write "00:00-24:00"'),
        ("Mon 24:00-06:00", "start it at 00:00 on the next day"),
        ("daily 9-17; Sun closed", "write only the days and times that are worked"),
        ("Mon-Fri 9-17 except holidays", "no holidays"),
        (", ".join(f"{h:02}:00-{h:02}:30" for h in range(7)), f"the limit is {MAX_SHIFTS}"),
    ],
)
def test_hours_that_cannot_be_read_are_refused_with_the_remedy(text, remedy):
    with pytest.raises(InputError, match=rf"repair\.hours.*{re.escape(remedy)}"):
        load_scenario("paper", {"model": "refined", "repair.hours": text})


def on_12_hours(minute):
    hour = minute // 60 % 24
    return f"{(hour - 1) % 12 + 1}:{minute % 60:02}{'pm' if hour >= 12 else 'am'}"


SHIFT = st.tuples(st.integers(0, 6), st.integers(0, 95), st.integers(1, 95))


@given(st.lists(SHIFT, min_size=1, max_size=4), st.integers(0, 6), st.booleans())
def test_any_shifts_come_back_from_their_text(shifts, more_days, times_first):
    clauses, quarters = [], set()
    for day, start, length in shifts:
        days = f"{DAYS[day]}-{DAYS[(day + more_days) % 7]}"
        times = f"{on_12_hours(15 * start)}-{on_12_hours(15 * (start + length))}"
        clauses.append(f"{times} {days}" if times_first else f"{days} {times}")
        for first in range(96 * day + start, 96 * (day + more_days + 1), 96):
            quarters |= {quarter % 672 for quarter in range(first, first + length)}
    week = parse_week("; ".join(clauses))
    assert {q for a, b in week.shifts for q in range(int(4 * a), int(4 * b))} == quarters
    assert week.share == pytest.approx(len(quarters) / 672)
    assert [b for _, b, _ in week.stretches] == [*(a for a, _, _ in week.stretches[1:]), 168]
    assert tuple((a, b) for a, b, works in week.stretches if works) == week.shifts


@pytest.mark.parametrize("seed", range(40))
def test_statements_between_semicolons_are_each_read_on_their_own(seed):
    rng, texts, shifts = random.Random(seed), [], []
    days = rng.sample(range(7), 7)
    for _ in range(rng.randint(2, 3)):
        own = [days.pop() for _ in range(rng.randint(1, 2))]
        times = sorted(rng.sample([(6, 8), (9, 12), (13, 17), (18, 22)], rng.randint(1, 3)))
        halves = [", ".join(DAYS[day] for day in own), ", ".join(f"{a}-{b}" for a, b in times)]
        texts.append(" ".join(rng.sample(halves, 2)))
        shifts += [shift for start, end in times for shift in on(own, start, end)]
    assert parse_week(rng.choice(("; ", "\n")).join(texts)).shifts == tuple(sorted(shifts))


@given(st.text("MonFriSat dlyx0123459:-,;/apmh.", max_size=24))
def test_any_text_is_read_or_refused(text):
    try:
        week = parse_week(text)
    except InputError as error:
        assert "write" in str(error) or "start it" in str(error)
    else:
        assert 0 < week.working_h <= 168


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"repair.hands_on": "25 h"}, "repair.hands_on = 25 h: it is a part of repair.mttr"),
        ({"repair.hours": ["8x5", "Mon-Fri 8-16"]}, "the same hours twice; remove one"),
        ({"repair.hours": 8}, 'must be text such as "Mon-Fri 08:00-18:00"'),
        (
            {"failures.phase": [{"lasts": "1 year", "crews": 2}]},
            "give repair.crews as a number too",
        ),
        ({"maintenance": {"racks": 256, "lasts": "4 h"}}, "none would be left for the job"),
        ({"maintenance": {"racks": 1, "lasts": "1 min"}}, "use a longer time"),
    ],
)
def test_keys_that_contradict_each_other_are_refused(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_scenario("paper", {"model": "refined", **changes})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("repair.hands_on", "24 h"),
        ("repair.hours", "8x5"),
        ("repair.stock", {"trays": 0, "lead_time": "4 weeks"}),
        ("maintenance", {"racks": 255, "lasts": "4 h"}),
    ],
)
def test_only_the_refined_model_takes_the_pipeline(key, value):
    assert load_scenario("paper", {key: value, "model": "refined"}).model == "refined"
    with pytest.raises(InputError, match=f'{key}: model = "paper" cannot honour this'):
        load_scenario("paper", {key: value})


def test_the_paper_refuses_a_rack_part_with_its_own_repair_time():
    part = {"name": "pump", "count": 1, "mtbf": "1e5 h", "mttr": "72 h"}
    changes = {"failures.rack_mtbf": None, "failures.rack_part": [part]}
    with pytest.raises(InputError, match=r'rack_part\.mttr: model = "paper" cannot'):
        load_scenario("paper", changes)
