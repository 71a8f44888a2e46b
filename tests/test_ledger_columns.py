"""The order of the columns, and columns that say nothing, never change an answer silently."""

import csv
import io
import random
from datetime import datetime, timedelta

import pytest
from ledger_cases import CASES, FOLDER

from strategies import InputError, read_ledger

TEN_DAYS = {"units": 10, "start": "2025-03-01", "end": "2025-03-11"}
MARCH = TEN_DAYS | {"end": "2025-04-01"}
FLAGS = {
    "names_repeat.csv": TEN_DAYS | {"columns": {"unit": ["System", "node"]}},
    "service_lives.csv": TEN_DAYS | {"layout": "lives"},
    "year_first.csv": MARCH | {"date_order": "year-first"},
    "down_time_is_minutes.csv": MARCH,
    "polls_all_up.csv": {"units": 1},
    "coded_events.csv": {
        **{"units": 2, "time_unit": "us", "start": 0, "end": 1.8e11},
        "states": {"1": "down", "0": "up", "2": "ignore"},
    },
}
TABLES = [name for name in CASES if name.endswith(".csv")]
TITLES = """
    node|host|machine type|serial|slot|location|instance|system|cluster|rack|start|end|opened|closed
    |resolved|from|to|down|up|failed|fixed|Down Time|duration|downtime (h)|elapsed|time|date|created
    |timestamp|event|action|status|state|type|class|category|reason|cause|check|service|planned
    |maintenance|detected|replaced|installed|removed|id|name|value|comment|severity|kind|object
    |first|last|count|message"""
TITLES = [title.strip() for title in TITLES.split("|")]


def some_time(rng):
    return datetime(2025, 3, 1) + timedelta(minutes=rng.randrange(14_000))


VALUES = [
    lambda rng: "",
    lambda rng: "same",
    lambda rng: rng.choice(["red", "green", "blue"]),
    lambda rng: f"x{rng.randrange(1000)}",
    lambda rng: str(rng.randrange(2, 500)),
    lambda rng: f"{rng.uniform(0, 9):.3f}",
    lambda rng: f"{some_time(rng):%Y-%m-%d %H:%M}",
    lambda rng: f"{some_time(rng):%H:%M}",
    lambda rng: rng.choice(["link went down again", "came back up", "see the ticket"]),
]


def outcome(path, rows, name):
    """Failures, up hours and downtime, or None for a question that names a flag."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    path.write_text(buffer.getvalue())
    try:
        fleet = read_ledger(path, **FLAGS.get(name, TEN_DAYS)).trays
    except InputError as question:
        assert " --" in str(question), rows
        return None
    down = fleet.outages.hours_within(0, fleet.hours).sum()
    return len(fleet.failures), round(fleet.up_hours().item(), 6), round(down, 6)


def columns_of(name):
    return list(zip(*csv.reader((FOLDER / name).read_text().splitlines()), strict=True))


@pytest.mark.parametrize("name", TABLES)
def test_the_order_of_the_columns_never_matters(tmp_path, name):
    columns, rng = columns_of(name), random.Random(name)
    for _ in range(8):
        rng.shuffle(columns)
        found = outcome(tmp_path / name, zip(*columns, strict=True), name)
        assert found[:2] == pytest.approx(CASES[name][:2])


# To a record with no ends, a column of times called `end` is not irrelevant.
@pytest.mark.parametrize("name", [name for name in TABLES if name != "failures_only.csv"])
def test_irrelevant_columns_give_the_same_answer_or_a_question(tmp_path, name, trials=80):
    original, rng, answered = columns_of(name), random.Random(name), 0
    expected = outcome(tmp_path / name, zip(*original, strict=True), name)
    for _ in range(trials):
        columns = list(original)
        for title in rng.sample(TITLES, rng.randint(1, 3)):
            value = rng.choice(VALUES)
            columns.append((title, *(value(rng) for _ in original[0][1:])))
        rng.shuffle(columns)
        rows = list(zip(*columns, strict=True))
        found = outcome(tmp_path / name, rows, name)
        assert found in (expected, None), rows
        answered += found is not None
    assert answered > trials / 3
