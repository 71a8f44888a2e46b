"""Dates, zones and durations in the spellings that people and programs use."""

import io
import random
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from strategies import InputError, read_ledger
from strategies.ledger.times.clock import Clock
from strategies.ledger.times.durations import duration_seconds

MARCH = {"units": 10, "start": "2025-03-01", "end": "2025-04-01"}
CHICAGO = ZoneInfo("America/Chicago")


def seconds(texts, **options):
    clock = Clock(**options)
    clock.survey([texts], str)
    return clock.settled(*clock.read(texts, str), texts, str).tolist()


def some_moments(count=300):
    """Over a year and a half, with noon, midnight and both changes of the clocks among them."""
    rng, first = random.Random(0), datetime(2024, 1, 1, tzinfo=UTC)
    edges = [datetime(2024, 3, 10, 7, tzinfo=UTC), datetime(2024, 11, 3, 5, tzinfo=UTC)]
    near = [edge + timedelta(minutes=30 * n) for edge in edges for n in range(48)]
    return near + [first + timedelta(seconds=rng.randrange(47_000_000)) for _ in range(count)]


@pytest.mark.parametrize(
    "form",
    [
        *("%FT%TZ", "%F %T.%f", "%F %T,000", "%Y/%m/%d %T", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ"),
        *("%m/%d/%Y %I:%M:%S %p", "%-m/%-d/%y %-I:%M:%S%p", "%d.%m.%Y %T", "%d/%m/%y %-H:%M:%S"),
        *("%d-%b-%Y %T", "%d-%b-%y %T", "%b %-d, %Y %I:%M:%S %p", "%a %b %d %T UTC %Y", "%c"),
        *("%a, %d %b %Y %T GMT", "%A %d/%m/%Y %T", "%F %T +0000 UTC", "%Y年%m月%d日 %T", "%F-%T"),
    ],
)
def test_a_column_of_dates_is_read_as_it_was_written(form):
    moments = some_moments()
    assert seconds([m.strftime(form) for m in moments]) == [m.timestamp() for m in moments]


@pytest.mark.parametrize(
    "form",
    [
        *("%FT%T%z", "%F %T %z", "%F %T %Z%z", "%F %T %z %Z", "%F %T UTC %z", "%F %T GMT%z"),
        *("%a %b %d %Y %T GMT%z (Central Time)", "%b %d, %Y %I:%M:%S %p %z", "%F %T (UTC%z)"),
        *("%F %T %Z", "%a %b %d %T %Z %Y", "%m/%d/%Y %I:%M:%S %p %Z"),
    ],
)
def test_offsets_and_the_abbreviations_of_a_named_zone(form):
    moments = some_moments()
    texts = [moment.astimezone(CHICAGO).strftime(form) for moment in moments]
    zone = None if "%z" in form else "America/Chicago"
    assert seconds(texts, zone_name=zone) == [moment.timestamp() for moment in moments]


def test_local_times_agree_with_zoneinfo_in_either_repeated_hour():
    local = [moment.astimezone(CHICAGO) for moment in some_moments()]
    for fold, which in enumerate(("first", "second")):
        found = seconds([f"{t:%F %T}" for t in local], zone_name=CHICAGO.key, repeated_hour=which)
        assert found == [moment.replace(fold=fold).timestamp() for moment in local]


def test_fractions_of_a_second_are_kept():
    found = seconds(["1970-01-01T00:00:01.5Z", "1970-01-01T00:00:02.123456789Z"])
    assert found == pytest.approx([1.5, 2.123456789], rel=1e-12)


@pytest.mark.parametrize(("unit", "size"), [("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)])
def test_counts_since_1970_need_no_unit(unit, size):
    truth = [int(moment.timestamp()) for moment in some_moments()]
    texts = [str(value * size) for value in truth]
    assert seconds(texts) == seconds(texts, unit=unit) == pytest.approx(truth, abs=1e-6)


@pytest.mark.parametrize(
    ("texts", "options", "words"),
    [
        (["2025-03-02 10:00 CST"], {}, "--timezone"),
        (["2025-03-02 10:00 CST"], {"zone_name": "Europe/Berlin"}, "calls its time CET"),
        (["2025-07-02 10:00 CST"], {"zone_name": "America/Chicago"}, "calls its time CDT"),
        (["2025-03-02 10:00 CST", "2025-07-02 10:00 CDT"], {"zone_name": "-06:00"}, "CDT and CST"),
        (["2025-03-02 10:00 EST+5"], {}, "sign"),
        (["25/03/14", "25/03/20"], {}, "--date-order year-first"),
        (["24.12.30", "25.01.02"], {}, "--date-order year-first"),
        (["25-03-14"], {"years": range(2025, 2026)}, "--date-order year-first"),
        (["03/14/2025"], {"date_order": "day-first"}, "not a time"),
        (["0", "0", "1200000000000"], {}, "--time-unit"),
    ],
)
def test_times_that_are_in_doubt(texts, options, words):
    with pytest.raises(InputError, match=words):
        seconds(texts, **options)


def test_a_short_year_comes_last_where_that_fits_the_record_or_the_window():
    expected = seconds(["2025-03-14", "2025-03-20"])
    assert seconds(["14/03/25", "20/03/25"]) == expected
    assert seconds(["14/03/25"], years=range(2025, 2026)) == expected[:1]
    assert seconds(["25.03.14", "25.03.20"], date_order="year-first") == expected
    assert seconds(["25-Mar-14", "25-Mar-20"], date_order="year-first") == expected


@pytest.mark.parametrize(
    "text",
    [
        *("26.5 h", "1d 2h 30m", "26h30m", "1590m", "26:30", "1-02:30:00", "1.02:30:00", "95400s"),
        *("1 day, 2:30:00", "1 days 02:30:00", "P1DT2H30M", "1 Day 2 Hours 30 Minutes", "1590"),
        *("1 day, 2 hours and 30 minutes", "26:30:00.000"),
    ],
)
def test_durations(text):
    assert duration_seconds(text, "min", "point") == pytest.approx(26.5 * 3600)


def test_zabbix_months_have_thirty_days():
    assert duration_seconds("1M 2d 3h", None, "point") == (32 * 24 + 3) * 3600


@pytest.fixture
def read(tmp_path):
    def load(content, **options):
        (tmp_path / "a").write_bytes(content.encode() if isinstance(content, str) else content)
        faults = read_ledger(tmp_path / "a", **MARCH | options).preview.faults
        return [(fault.start, fault.hours) for fault in faults]

    return load


def workbook(*rows, epoch=None, formats=()):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.epoch = epoch or book.epoch
    for row in rows:
        book.active.append(row)
    for cell in formats:
        book.active[cell].number_format = "h:mm"
    book.save(buffer)
    return buffer.getvalue()


NOON, HEADER = datetime(2025, 3, 1, 12), ("node", "start", "end")


@pytest.mark.parametrize(
    "content",
    [
        workbook(HEADER, ("a", 45717.5, 45718.75)),
        workbook(HEADER, ("a", NOON, 45718.75)),
        workbook(HEADER, ("a", 45717.5 - 1462, 45718.75 - 1462), epoch=CALENDAR_MAC_1904),
        workbook(("node", "start", "duration"), ("a", NOON, 1.25), formats=["C2"]),
        workbook(
            ("node", "start", "duration"),
            ("a", NOON, 1.25),
            formats=["C2"],
            epoch=CALENDAR_MAC_1904,
        ),
        workbook((*HEADER, "downtime"), ("a", NOON, 45718.75, 1.25)),
        workbook((*HEADER, "cost"), ("a", NOON, 45718.75, "=C2*9")),
        workbook(
            ("node", "start date", "start time", "end date", "end time"),
            ("a", datetime(2025, 3, 1), time(12), datetime(2025, 3, 2), time(18)),
        ),
        "node,start,end\na,45717.5,45718.75",
        "node;start;end\na;45717,5;45718,75",
    ],
    ids=range(10),
)
def test_dates_and_durations_from_spreadsheets(read, content):
    assert read(content) == [("2025-03-01 12:00", 30)]


def test_a_spreadsheets_dates_are_local_and_may_bound_the_window(read):
    content = workbook(HEADER, ("a", 45725, 45726))  # The clocks went forward that day.
    assert read(content, timezone=CHICAGO.key, start=45717, end=45740) == [("2025-03-09", 23)]


@pytest.mark.parametrize(
    "end",
    ["9999-12-31", "0001-01-01T00:00:00", "1970-01-01 00:00:00", "0000-00-00 00:00:00", "\\N"],
)
def test_placeholders_for_an_open_end(read, end):
    assert read(f"node,start,end\na,2025-03-02,{end}") == [("2025-03-02", None)]


def test_one_date_for_both_times_of_day(read):
    content = "Date,Node,Start time,End time\n2025-03-02,a,23:00,01:30\n2025-03-04,b,08:00,"
    assert read(content) == [("2025-03-02 23:00", 2.5), ("2025-03-04 08:00", None)]


def test_an_empty_column_has_no_times():
    assert np.array(seconds([])).size == 0
