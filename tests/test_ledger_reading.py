import csv
import io
import json
import os
import random
import tempfile
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from strategies import InputError, fit, read_ledger, replay, to_dict, to_text
from strategies.ledger import tables
from strategies.ledger.intervals import Spans

WINDOW = {"units": 10, "start": "2025-03-01", "end": "2025-04-01"}
ROWS = [
    ("n1", datetime(2025, 3, 2, 6), datetime(2025, 3, 3, 6, 30), "GPU"),
    ("n1", datetime(2025, 3, 3, 0), datetime(2025, 3, 4, 0), "NIC, port 2"),
    ("n2", datetime(2025, 3, 14, 15), datetime(2025, 3, 14, 17), "GPU"),
    ("nœud", datetime(2025, 3, 31, 12), None, "fan"),
]
EXPECTED = (3, 7440 - 56, 28)


def load(content, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ledger"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_ledger(path, **options)


def figures(content, **options):
    result = fit(load(content, **options))
    return (
        result.failures,
        pytest.approx(result.up_hours),
        result.mttr_h and pytest.approx(result.mttr_h),
    )


def table(
    header=("node", "start", "end", "cause"), form="%Y-%m-%d %H:%M", delimiter=",", rows=ROWS
):
    buffer = io.StringIO()
    lines = [[n, a.strftime(form), b.strftime(form) if b else "", c] for n, a, b, c in rows]
    csv.writer(buffer, delimiter=delimiter).writerows([header, *lines])
    return buffer.getvalue()


def workbook(*sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title in sheets:
        sheet = book.create_sheet(title)
        for row in [("Outages, March",), (), ("Host", "Failed at", "Returned", "Reason"), *ROWS]:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


EVENTS = [(n, t.isoformat(), e) for n, a, b, _ in ROWS for t, e in ((a, "DOWN"), (b, "up")) if t]
RECORDS = [{"host": n, "down": str(a), "up": b and str(b), "x": {"y": 1}} for n, a, b, _ in ROWS]
SAME = {
    **{f"separator {d!r}": table(delimiter=d) for d in ",;\t|"},
    **{f"encoding {e}": table().encode(e) for e in ("utf-8-sig", "utf-16", "cp1252")},
    **{
        f"dates {form}": table(form=form)
        for form in (
            *("%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%Y/%m/%d %H:%M"),
            *("%d %b %Y %H:%M", "%B %d, %Y %I:%M%p", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M UTC"),
        )
    },
    "other names": table(("Asset ID", "TimeStart", "returned_at", "Root cause")),
    "letter case": table().replace("n1", "N1", 1).replace("node", "NODE"),
    "title, blanks and a total": f"Node outages, start of March\n\n{table()}\n,,,\nTotal,4,3,4\n",
    "duplicates": table(rows=ROWS * 2),
    "two files joined": table(rows=ROWS[:2]) + table(rows=ROWS[2:]),
    "date and time apart": "node,start date,start time,end date,end time\n"
    + "".join(f"{n},{a:%F,%T},{f'{b:%F,%T}' if b else ','}\n" for n, a, b, _ in ROWS),
    "durations": "node,start,duration (h)\n"
    + "".join(f"{n},{a},{(b - a).total_seconds() / 3600 if b else ''}\n" for n, a, b, _ in ROWS),
    "events": "host,timestamp,event\n" + "".join(",".join(event) + "\n" for event in EVENTS),
    "json": json.dumps({"outages": RECORDS}),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "xlsx": workbook("March"),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_records_however_they_were_saved(name):
    assert figures(SAME[name], **WINDOW) == EXPECTED


def test_merged_and_skipped_rows_are_counted():
    reading = load(table(rows=ROWS * 2) + "\nn3,2024-01-01,2024-01-02,old\n", **WINDOW).reading
    assert (reading.rows, reading.faults, reading.merged) == (10, 8, 5)
    assert reading.skipped == {"blank": 1, "outside the window": 1}


def test_flags_name_other_columns_and_filter_rows():
    content = table(("box", "t0", "t1", "why"))
    with pytest.raises(InputError, match="--unit-column"):
        load(content, **WINDOW)
    named = {"unit": "BOX", "start": "t0", "end": "t1"}
    assert figures(content, **WINDOW, columns=named) == EXPECTED
    assert figures(content, **WINDOW, columns=named, where={"why": "gpu"})[0] == 2


def test_decimal_commas():
    options = {"units": 1, "start": 0, "end": 2000, "time_unit": "h"}
    assert figures("node;start;end\na;1,5;1.001,250\n", **options) == (1, 1000.25, 999.75)
    assert figures("node;start;end\na;1,500;2,000\n", **options, decimal="comma")[2] == 0.5


CLOCK_CHANGE = "node,start,end\na,2025-11-02 01:50{},2025-11-02 01:10{}\n"
NOVEMBER = {"units": 1, "start": "2025-11-01", "end": "2025-11-03"}


def test_a_clock_change_is_settled_by_offsets_or_by_the_zone():
    assert figures(CLOCK_CHANGE.format("-04:00", "-05:00"), **NOVEMBER)[2] == 1 / 3
    zoned = figures(CLOCK_CHANGE.format("", ""), **NOVEMBER, timezone="America/New_York")
    assert zoned == (1, 49 - 1 / 3, 1 / 3)


NEW_YORK = NOVEMBER | {"timezone": "America/New_York"}


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (CLOCK_CHANGE.format("", ""), NOVEMBER, "row 2 ends .* --timezone"),
        ("node,start,end\na,2025-11-02 01:30,2025-11-02 09:00", NEW_YORK, "row 2.*--repeated-hour"),
        ("node,start,end\na,2025-03-09 02:30,", NEW_YORK, "row 2.*skipped"),
        (CLOCK_CHANGE.format("-04:00", ""), NOVEMBER, "has none.*--timezone"),
        ("node,start,end\na,01/02/2025,01/03/2025", WINDOW, "row 2.*--date-order"),
        ("node,start,end\na,13/02/2025,\nb,02/13/2025,", WINDOW, "row 2 .* but row 3"),
        ("node,start,end\na,March 3,", WINDOW, "lacks a year"),
        ("node,start,end\na,2025-03-03 10:00 CST,", WINDOW, "write an offset"),
        ("node,start,end\na,1,2", {"units": 1}, "row 2.*--time-unit"),
        ("node;start;end\na;1,500;2,000", {"units": 1, "time_unit": "h"}, "row 2.*--decimal"),
        ("node,start,end\na,2025-03-03,\nb,,", WINDOW, "row 3 has no start"),
        ('node,start,end,cause\na,2025-03-03,,"fan\nb,2025-03-04,,x', WINDOW, "row 2.*quote"),
        ("node,host,start,end\n", WINDOW, "'node' or 'host'; choose with --unit-column"),
        ("node,rack,start,end\n,r1,2025-03-03,", WINDOW, "--racks"),
        (table(), {}, "fleet size is unknown.*--units"),
        (table(), WINDOW | {"units": 2}, "name 3 different"),
        (table(), WINDOW | {"end": "2025-02-01"}, "empty"),
        (table(), WINDOW | {"where": {"cause": "GUP"}}, "no row has that cause"),
        (workbook("March", "Copy"), WINDOW, "--sheet"),
        (workbook("March")[:900], WINDOW, "not a readable"),
        ("", WINDOW, "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_ambiguous_is_refused_with_the_row_and_the_flag(content, options, words):
    with pytest.raises(InputError, match=words):
        load(content, **options)


def test_files_past_the_limits_are_refused_unread(tmp_path, monkeypatch):
    path = tmp_path / "huge.csv"
    path.touch()
    os.truncate(path, tables.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 250 MB"):
        read_ledger(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", b" " * 3_000_000)
    monkeypatch.setattr(tables, "MAX_UNPACKED_BYTES", 2_000_000)
    with pytest.raises(InputError, match="unpacks to 3 MB"):
        read_ledger(path)


def test_an_inventory_gives_each_units_time_in_service(tmp_path):
    path = tmp_path / "inventory.csv"
    path.write_text(
        "Host;In service;Retired\nn1;;2025-03-03\nn2;2025-03-11;\nnœud;;\nquiet;;\n", "utf-8"
    )
    window = {"start": "2025-03-01", "end": "2025-04-01", "inventory": path}
    assert figures(table(), **window) == (3, 24 * (2 + 21 + 31 + 31) - 32, 16)
    with pytest.raises(InputError, match="'n9' is not in the inventory"):
        load(table() + "n9,2025-03-05,,x", **window)


SLURM = [
    ("c", "", "2025-02-01T00:00:00", "2025-03-06T00:00:00", "", "t[01-04]", "Registered", ""),
    ("c", "", "2025-03-06T00:00:00", "Unknown", "", "t[01-04,07],g[1-2]x[1-2]", "Registered", ""),
    ("c", "t01", "2025-03-02T00:00:00", "2025-03-02T06:00:00", "DOWN*", "", "fan | psu", "ann(7)"),
    (
        "c",
        "t02",
        "2025-03-03T00:00:00",
        "2025-03-03T05:00:00",
        "IDLE~",
        "",
        "Powered down",
        "ann(7)",
    ),
]
SLURM_HEADER = (
    "Cluster",
    "NodeName",
    "TimeStart",
    "TimeEnd",
    "State",
    "Cluster Nodes",
    "Reason",
    "User",
)
SLURM_FORMS = {
    "-P": "".join("|".join(row) + "\n" for row in [SLURM_HEADER, *SLURM]),
    "-p": "".join("|".join(row) + "|\n" for row in [SLURM_HEADER, *SLURM]),
    "fixed": "".join(
        "".join(f"{c:>26} " for c in row) + "\n" for row in [SLURM_HEADER, ["-" * 26] * 8, *SLURM]
    ),
}


@pytest.mark.parametrize("form", SLURM_FORMS)
def test_slurm_events_in_each_form_give_their_own_fleet_size(form):
    content, window = SLURM_FORMS[form], {"start": "2025-03-01", "end": "2025-03-11"}
    result = fit(load(content, **window))
    assert (result.failures, result.up_hours, result.planned_hours) == (
        1,
        120 * 4 + 120 * 9 - 11,
        5,
    )
    assert list(result.by_cause) == ["fan | psu"]
    assert "ann" not in to_text(result, "json").replace("planned", "")
    with pytest.raises(InputError, match="'FUTUR' is unknown.*--state"):
        load(content.replace("DOWN*", "FUTUR"), **window)
    assert (
        fit(load(content.replace("DOWN*", "FUTUR"), **window, states={"futur": "up"})).failures == 0
    )


def test_slurm_seconds_since_1970_take_dates_for_the_window():
    content = (
        "Cluster|NodeName|TimeStart|TimeEnd|State|StateRaw\nc|t|1740873600|1740880800|DOWN|1\n"
    )
    assert figures(content, **WINDOW) == (1, 7438, 2)


SPANS = st.lists(st.tuples(st.integers(0, 3), st.integers(-5, 40), st.integers(0, 9)), max_size=25)


@given(SPANS)
def test_merging_equals_marking_every_half_hour(spans):
    unit, start, length = np.array(spans, dtype=np.int64).reshape(-1, 3).T
    merged = Spans(unit, start * 1.0, (start + length) * 1.0, unit).merged()
    marks = {(u, t) for u, a, n in spans for t in range(2 * a, 2 * (a + n) + 1)}
    starts = sorted((u, t / 2) for u, t in marks if (u, t - 1) not in marks)
    ends = sorted(t / 2 for u, t in marks if (u, t + 1) not in marks)
    assert list(zip(merged.unit, merged.start, strict=True)) == starts
    assert sorted(merged.end) == ends


@given(SPANS, st.randoms(use_true_random=False), st.booleans())
def test_row_order_never_matters(spans, rng, as_events):
    if as_events:
        header = "unit,time_h,event,cause"
        rows = [
            f"u{u},{t},{e},c{n % 2}" for u, a, n in spans for t, e in ((a, "down"), (a + n, "up"))
        ]
    else:
        header, rows = (
            "unit,start_h,end_h,cause",
            [f"u{u},{a},{a + n},c{n % 2}" for u, a, n in spans],
        )

    def answer():
        rng.shuffle(rows)
        ledger = load("\n".join([header, *rows]), units=5, start=0, end=36)
        results = [to_dict(fit(ledger)), to_dict(replay(ledger))]
        return [{**r, "ledger": {**r["ledger"], "source": ""}} for r in results]

    assert answer() == answer()


@settings(max_examples=400)
@given(st.sampled_from([*SAME.values(), *SLURM_FORMS.values()]), st.integers(0, 2**32))
def test_no_damage_ends_in_a_traceback(content, seed):
    rng, data = (
        random.Random(seed),
        bytearray(content.encode() if isinstance(content, str) else content),
    )
    junk = [
        b"",
        b",",
        b"\n",
        b'"',
        b"|",
        b"9",
        b"-",
        b"\0",
        b"\xff",
        b"1e999",
        b"[",
        b"{",
        b"+",
        b":",
        b" ",
    ]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 12])] = rng.choice(junk)
    try:
        ledger = load(bytes(data), **rng.choice([WINDOW, {"units": 10}]))
        text = to_text(fit(ledger)) + to_text(replay(ledger), "json")
    except InputError as error:
        text = str(error)
    assert "ledger" in text


A, B, C, D = "2025-03-02 08:00", "2025-03-02 12:00", "2025-03-05 08:00", "2025-03-05 10:00"
TIMES = "n1,2025-03-02,23:00,2025-03-03,03:00"


@pytest.mark.parametrize(
    ("lines", "options", "failures", "down"),
    [
        (f"host,failed,detected,downtime (h)/n1,{A},2025-03-02 08:05,4", {}, 1, 4),
        (f"id,host,created,acknowledged,completed/1,n1,{A},2025-03-02 08:05,{B}", {}, 1, 4),
        (f"host,start,detected,repaired/n1,{A},2025-03-02 08:05,{B}", {}, 1, 4),
        (f"host,start,end,Replaced/n1,{A},{B},GPU", {}, 1, 4),
        (f"Node,Down Date,Down Time,Up Date,Up Time/{TIMES}", {}, 1, 4),
        (f"Node,Start Date,Time,End Date,Time/{TIMES}", {}, 1, 4),
        (
            f"Node,Start Date,Start Time,End Date,End Time/{TIMES}",
            {"columns": {"start": "Start Date"}},
            1,
            4,
        ),
        (f"node,type,start,end/n1,Planned,{A},{B}/n2,Unplanned,{C},{D}", {}, 1, 2),
        (f"Node Name,Start,End,State,Planned/n1,{A},{B},Closed,yes/n2,{C},{D},Closed,no", {}, 1, 2),
        (f"node,status,opened,closed/n1,Cancelled,{A},/n2,Closed,{C},{D}", {}, 1, 2),
        (f"rack,tray,start,end/R1,1,{A},{B}/R2,1,{A},{B}", {}, 2, 8),
        (f"node,rack,start,end/-,R1,{A},{B}", {"racks": 2}, 0, 0),
        ("node;start;end/n1;14.03.2025 10.05;14.03.2025 10.35", {}, 1, 0.5),
        ("node,start,end/n1,2025-03-02 20:00,2025-03-02 24:00", {}, 1, 4),
        (f"node;start;duration (h)/n1;{A};1,250", {"decimal": "comma"}, 1, 1.25),
        (f"node,start,duration/n1,{A},26:30:00", {}, 1, 26.5),
        (
            f"time,node,event,cause/{A},n1,down,GPU/{B},n1,up,/{C},n1,down,fan/{D},n1,up,",
            {"where": {"cause": "GPU"}},
            1,
            4,
        ),
        (
            (f"time,node,event,reason/{A},a,down,GPU/{B},a,up,GPU/{C},b,down,PSU/{D},b,up,new PSU"),
            {},
            2,
            6,
        ),
        (f"time,node,event/{A},n1,maintenance_start/{B},n1,maintenance_end", {}, 0, 0),
        (
            f"NodeName|Start|End|State|Reason/n1|{A}|{B}|MAINT|x/n2|{C}|{D}|DOWN|y",
            {"columns": {"cause": "Reason"}},
            1,
            2,
        ),
    ],
)
def test_ledgers_as_operators_keep_them(lines, options, failures, down):
    result = fit(load(lines.replace("/", "\n"), **WINDOW, **options))
    assert (result.failures, result.down_hours) == (failures, pytest.approx(down))


def test_a_slurm_cluster_that_is_filtered_out_leaves_the_fleet():
    content = SLURM_FORMS["-P"] + "other||2025-02-01T00:00:00|Unknown||x[01-90]|Registered|\n"
    ledger = load(content, start="2025-03-01", end="2025-03-05", where={"Cluster": "c"})
    assert ledger.reading.units == 4


@pytest.mark.parametrize(
    ("merge", "words"), [("C2:C3", "C2:C3 are merged"), (None, "never calculated")]
)
def test_workbook_cells_that_would_read_as_blank_are_refused(merge, words):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in [("node", "start", "end"), ("n1", A, B if merge else "=B2+1"), ("n2", A, B)]:
        book.active.append(row)
    if merge:
        book.active.merge_cells(merge)
    book.save(buffer)
    with pytest.raises(InputError, match=words):
        load(buffer.getvalue(), **WINDOW)
