"""What a row stands for, the flags that reach any ordinary file, and the checks on the result."""

import json
import re

import ledger_exports as exports
import pytest

from strategies import InputError, fit, read_ledger

TEN_DAYS = {"units": 10, "start": "2025-03-01", "end": "2025-03-11"}


@pytest.fixture
def read(tmp_path):
    """Lines are separated by `;`, and `@5` stands for the time 5 hours after 2025-03-02."""

    def load(text, **options):
        for hour in range(99, -1, -1):
            text = text.replace(f"@{hour}", f"2025-03-0{2 + hour // 24} {hour % 24:02}:00")
        (tmp_path / "a").write_text(text.replace(";", "\n"))
        return read_ledger(tmp_path / "a", **TEN_DAYS | options)

    return load


def hours(ledger):
    result = fit(ledger)
    return result.failures, pytest.approx(result.down_hours), pytest.approx(result.planned_hours)


NESTED = "time,node,{};@0,a,down;@1,a,down;@2,a,up;@5,a,up"
TO_THE_END = 9 * 24


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (NESTED.format("event"), {}, (1, 5, 0)),
        (NESTED.format("State"), {}, (1, 2, 0)),
        (NESTED.format("node_status"), {}, (1, 2, 0)),
        (NESTED.format("ping"), {}, (1, 2, 0)),
        (NESTED.format("status"), {"columns": {"event": "status"}}, (1, 2, 0)),
        (NESTED.format("status"), {"layout": "events"}, (1, 5, 0)),
        (NESTED.format("event"), {"columns": {"state": "event"}}, (1, 2, 0)),
        ("time,node,up;@0,a,1;@1,a,0;@2,a,0;@4,a,1", {}, (1, 3, 0)),
        ("ts,host,is_healthy;@1,a,False;@4,a,True", {}, (1, 3, 0)),
        ("time,node,state;@0,a,idle;@1,a,drain*;@2,a,maint;@4,a,alloc", {}, (1, 3, 0)),
        ("time,node,state;@1,a,Maintenance;@4,a,Available", {}, (0, 0, 3)),
        ("time,node,event;@0,a,Opened;@1,a,Acknowledged;@4,a,Resolved;@6,a,Closed", {}, (1, 4, 0)),
        ("time,host,status;@0,a,PROBLEM;@4,a,OK", {}, (1, 4, 0)),
        ("time,host,event,duration;@0,a,down,;@4,a,up,4h", {}, (1, 4, 0)),
        ("node,status,start,end;a,UP,@0,@2;a,DOWN,@2,@5;a,MAINT,@5,@6;a,UP,@6,", {}, (1, 3, 1)),
        ("node,start,end,available;a,@0,@2,yes;a,@2,@5,no;a,@5,,yes", {}, (1, 3, 0)),
        ("node,start,end,status;a,@0,@2,up;b,@5,@6,up;c,@0,,down", {}, (3, 3 + TO_THE_END, 0)),
        ("node,start,end,status;a,@0,@2,online;b,@5,@6,online", {}, (2, 3, 0)),
        ("node,start,end,Category;a,@0,@2,Planned;b,@5,@6,Failure", {}, (1, 1, 2)),
        (
            "node,start,end,state,cause;a,@0,@2,1,2;b,@5,@6,2,1;c,@0,@4,3,1",
            {"states": {1: "down", 2: "planned", 3: "ignore"}},
            (1, 2, 1),
        ),
        ("node,start,end,unplanned;a,@0,@2,no;b,@5,@6,yes", {}, (1, 1, 2)),
        ("node,start,end,class;a,@0,@2,PM;b,@5,@6,CM", {"states": {"PM": "planned"}}, (1, 1, 2)),
        ("node,start,end,cause;a,@0,@2,7;b,@5,@6,8", {"states": {7: "planned"}}, (1, 1, 2)),
        ("node,start,end,x;a,@0,@2,PM;b,@5,@6,CM", {"states": {"PM": "planned"}}, (1, 1, 2)),
        ("node,start,end,x;a,@0,@2,scheduled;b,@5,@6,unscheduled", {}, (1, 1, 2)),
        ("node,start,end,cause,category;a,@0,@2,fan,cooling", {}, (1, 2, 0)),
        ("host,ip host,server,start,end;a,x,1,@0,@2;b,y,2,@0,@1", {}, (2, 3, 0)),
        ("node,start,end,downtime (h);a,@0,2025-03-02 02:20,2", {}, (1, 7 / 3, 0)),
        ("node,Downtime Start,Downtime End;a,@0,@2", {}, (1, 2, 0)),
        ("node,failed,Repair time;a,@0,2h", {}, (1, 2, 0)),
        ("node,failed,Repair time;a,@0,@2", {}, (1, 2, 0)),
        ("host,clock,r_clock;a,1740873600,1740880800;b,1740873600,0", {}, (2, 2 + TO_THE_END, 0)),
        ("timestamp,hostname,xid;@0,a,79;@4,a,48", {}, (2, 0, 0)),
        (
            "node,start,end;a,@0,@2;b,soon,@1;c,@5,@4;d,@1,@2,x",
            {"skip_unreadable": True},
            (1, 2, 0),
        ),
        ("node,start,end;(name),(UTC),(UTC);a,@0,@2;b,@0,@1", {"skip_rows": [2, "4-9"]}, (1, 2, 0)),
        (
            "node,start,end,env;a,@0,@2,prod;b,x,y,test",
            {"skip": {"env": ["test", "dev"]}},
            (1, 2, 0),
        ),
        ("node,start,end,stop;a,@0,@2,@3", {"ignore_columns": ["stop"]}, (1, 2, 0)),
        ("node start end;a @0 @2;b @1", {}, (2, 1 + TO_THE_END, 0)),
        ("NODE   START              END   CAUSE;a      @0         bad fan", {}, (1, TO_THE_END, 0)),
        ("| node | start | end |;|---|---|---|;| a | @0 | @2 |", {}, (1, 2, 0)),
        ("# node,start,end;a,@0,@2", {}, (1, 2, 0)),
        ("a @0 @2;b @1 @2", {"columns": {"unit": 1, "start": 2, "end": 3}}, (2, 3, 0)),
    ],
)
def test_ledgers_that_need_no_question(read, text, options, expected):
    assert hours(read(text, **options)) == expected


RETURN_FIRST = "time,node,event;@0,a,down;@2,a,up;@6,b,up"
TWO_CHECKS = "time,node,check,status;@0,a,gpu,down;@1,a,ping,ok;@4,a,gpu,ok"
DISAGREE = "node,start,end,duration (h);a,@0,@9,2"
LIVES = "node,start,end;a,2025-03-01,@0;a,@6,2025-03-11;b,2025-03-01,2025-03-11"


@pytest.mark.parametrize(
    ("text", "flag", "options", "expected"),
    [
        (RETURN_FIRST, "30 unit-hours.*--before-first-up", {"before_first_up": "up"}, (1, 2, 0)),
        (RETURN_FIRST, "--before-first-up", {"before_first_up": "down"}, (1, 32, 0)),
        (RETURN_FIRST, "--before-first-up", {"before_first_up": "absent"}, (1, 2, 30)),
        (TWO_CHECKS, "--cause-column 'check'", {"columns": {"cause": "check"}}, (1, 4, 0)),
        (TWO_CHECKS, "--ignore-column 'check'", {"ignore_columns": ["check"]}, (1, 1, 0)),
        (DISAGREE, "row 2.*--end-column", {"columns": {"end": "end"}}, (1, 9, 0)),
        (DISAGREE, "--duration-column", {"columns": {"duration": "duration (h)"}}, (1, 2, 0)),
        (LIVES, "99% of their units' time.*--layout lives", {"layout": "lives"}, (1, 6, 0)),
        (LIVES, "--layout outages", {"layout": "outages"}, (3, 474, 0)),
        (
            "node,state,start,end;a,up,@0,@2;a,down,@2,@5;a,standby,@5,@9",
            "'standby'.*--state",
            {"states": {"standby": "planned"}},
            (1, 3, 4),
        ),
        (
            "node,state,start,end;a,Betrieb,@0,@2;a,Störung,@2,@5;a,Betrieb,@5,@9",
            "end to end.*--state",
            {"states": {"Betrieb": "up", "*": "down"}},
            (1, 3, 0),
        ),
        (
            "slot,installed,failed;a,2025-02-01,@0;a,@3,",
            "'installed'.*--layout lives",
            {"layout": "lives"},
            (1, 3, 0),
        ),
        (
            "node,start,uptime (h);a,2025-03-01,24;a,@3,213",
            "--layout lives",
            {"layout": "lives"},
            (1, 3, 0),
        ),
        (
            "Building,node,start,end;1,7,@0,@2;2,7,@1,@2",
            "--unit-column 'Building'",
            {"columns": {"unit": "Building,node"}},
            (2, 3, 0),
        ),
        (
            "device,box,start,end;GPU,1,@0,@2;NIC,2,@0,@1;GPU,3,@5,@6",
            "kinds of machine.*--unit-column",
            {"columns": {"unit": "box"}},
            (3, 4, 0),
        ),
        (
            "node,mode,start,end;a,green,@0,@2;a,red,@2,@5;a,green,@5,@9",
            "--state-column mode",
            {"columns": {"state": "mode"}, "states": {"green": "up", "red": "down"}},
            (1, 3, 0),
        ),
        (
            "serial,start,end,failed;a,2025-03-01,@0,1;b,2025-03-01,2025-03-11,0",
            "--layout lives",
            {"layout": "lives"},
            (1, TO_THE_END, 0),
        ),
        (
            "node,start,end,event;a,2025-03-01,@0,DBE;a,@6,2025-03-11,",
            "--layout lives",
            {"layout": "lives"},
            (1, 6, 0),
        ),
        (
            "node,failed,mins lost;a,@0,30",
            "--duration-column",
            {"columns": {"duration": 3}},
            (1, 0.5, 0),
        ),
        (
            "node,state,start,end;a,node is up,@0,@2;a,down,@2,@5;a,node is up,@5,@9",
            "end to end.*--state",
            {"states": {"node is up": "up"}},
            (1, 3, 0),
        ),
        ("node,start,Down Time;a,@0,90", "--duration-unit", {"duration_unit": "min"}, (1, 1.5, 0)),
        ("node,failed,RTS;a,@0,@2", "'RTS'.*--end-column", {"columns": {"end": "RTS"}}, (1, 2, 0)),
        ("node,failed,edited;a,@0,@2", "--layout failures", {"layout": "failures"}, (1, 0, 0)),
        ("time,node,event;@0,a,fail;@5,a,fail", "--layout", {"layout": "failures"}, (2, 0, 0)),
        ("time,node,event;@0,a,DBE;@5,a,OTB", "--layout", {"layout": "failures"}, (2, 0, 0)),
        ("time,node,status;@0,a,Resolved", "--layout", {"layout": "failures"}, (1, 0, 0)),
        (
            "time,node,value;@0,a,0;@5,a,1",
            "'value'.*--state-column",
            {"columns": {"state": "value"}, "states": {0: "down", 1: "up"}},
            (1, 5, 0),
        ),
        (
            "node,start,end,cause;a,@0,@2,Maintenance;b,@0,@1,GPU",
            "1 of 2 rows.*--state 'Maintenance=planned'",
            {"states": {"Maintenance": "planned"}},
            (1, 1, 2),
        ),
        (
            "node,start,end,state;a,@0,@2,up;a,@5,@6,down",
            "--state 'up=up'",
            {"states": {"up": "up"}},
            (1, 1, 0),
        ),
        (
            "node,opened,resolved,state;a,@0,,Closed;b,@0,@1,Closed",
            "row 2 is 'Closed' but has no end.*--skip-unreadable",
            {"skip_unreadable": True},
            (1, 1, 0),
        ),
        (
            "node,start,duration,status;a,@0,1h,open;b,@5,1h,closed",
            "--state 'open=open'",
            {"states": {"open": "open"}},
            (2, 1 + TO_THE_END, 0),
        ),
        (
            "cluster,host,time,event;x,n1,@0,down;y,n1,@1,down;x,n1,@2,up;y,n1,@3,up",
            "'n1' does under 'x' and 'y'.*--ignore-column 'cluster'",
            {"where": {"cluster": "y"}},
            (1, 2, 0),
        ),
        (
            "machine,box,start,end;big,1,@0,@5;big,2,@1,@6;big,3,@2,@7;big,4,@9,@10",
            "4 of 4 faults are on 'big'.*--unit-column",
            {"columns": {"unit": "box"}},
            (4, 16, 0),
        ),
    ],
)
def test_a_doubt_is_a_question_that_its_flag_settles(read, text, flag, options, expected):
    with pytest.raises(InputError, match=flag):
        read(text)
    assert hours(read(text, **options)) == expected


def test_lives_that_end_without_a_failure_leave_no_exposure(read):
    lives = "slot,installed,removed,failed;a,@0,@10,0;a,@12,@20,1;a,@23,,0;b,2025-02-01,@0,0"
    assert hours(read(lives, layout="lives")) == (1, 3, 24 + 2 + TO_THE_END)


def rows(count, line):
    return "node,start,end;" + ";".join(map(line, range(count)))


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (rows(8, lambda n: f"n1,@{n * 12},@{n * 12 + 1}"), {"end": "2025-03-06"}, "8 of 8 faults"),
        (
            rows(90, lambda n: f"n{n % 3},@{n},@{n + 1}"),
            {"units": 500, "end": "2025-03-06"},
            "90 outages fall on only 3 of 500 units",
        ),
        (rows(7, lambda n: f"n{n},@0,@3"), {}, "down for 3 h, and 7 of 10 units at 2025-03-02"),
        (rows(7, lambda n: f"n{n},2025-03-01,2025-03-10"), {}, "down for 63% of its time"),
        (rows(3, lambda n: f"n{n},2025-03-01,2025-03-10"), {}, "3 units .* 90% of the window"),
        (rows(9, lambda n: f"n{n},@{n * 9},@{n * 9 + 1}"), {"start": "2024-03-01"}, "only 1% of"),
        (rows(1, lambda n: "a,2015-03-02,2015-03-03"), {}, "No row lies in the window"),
        ("node,start,end;a,@0,;b,@4,", {}, "No outage has an end, so all 2"),
        ("node,rack,start,end;n1,A,@0,@1;n1,B,@0,@2", {}, "1 of 1 names.*more than one rack"),
        ("[2025-03-02T00:00:00.000] sched: backfill", {}, "None of the 1 lines"),
        ("node,start,end;x1,@0,@2;x1,@1,@3;y1,@1,@4;y1,@2,@9", {}, "2 of 4 faults begin while"),
        ("node,start,end,work;a,@0,@2,Planned;b,@0,@1,Hardware", {}, "'work' sounds planned in 1"),
        ("NodeName|TimeStart|TimeEnd;a|@0|@2", {}, "no State column"),
        ("time,node,event;@0,a,down", {}, "says that a unit came back"),
        ("node,start,end,cause;a,@0,@1,found in maintenance;b,@0,@1,fan", {}, "in 1 of 2 rows"),
        (
            "node,start,end,duration (h);a,@0,@9,1;"
            + ";".join(f"n{n},@{n * 20},@{n * 20 + 1},1" for n in range(5)),
            {},
            "In 1 of 6 rows compared, such as row 2",
        ),
        (
            "site,host,start,end;x,n1,@0,@1;y,n1,@3,@4",
            {"columns": {"unit": "host"}},
            "1 of 1 names recur",
        ),
    ],
)
def test_an_implausible_reading_warns_with_its_size(read, text, options, words):
    assert re.search(words, " ".join(read(text, **options).warnings))


def test_ordinary_records_raise_no_doubt_with_or_without_a_window(tmp_path):
    for seed in range(40):
        outages = exports.history(seed)[:: seed % 8 + 1]
        (tmp_path / "a").write_text(exports.table("node,start,end", outages))
        for window in ({}, {"start": exports.FIRST, "end": exports.LAST}):
            assert read_ledger(tmp_path / "a", units=exports.UNITS, **window).warnings == ()


@pytest.mark.parametrize("stray", ["1970-01-02,1970-01-03", "@3,2052-03-02", "2019-06-01,"])
def test_a_stray_time_never_sets_the_window(read, stray):
    text = rows(12, lambda n: f"n{n % 6},@{n * 8},@{n * 8 + 1}") + f";x,{stray}"
    with pytest.raises(InputError, match="row 14 would stretch the window.*--start and --end"):
        read(text, start=None, end=None)


OUTAGE = {"down": "@0", "up": "@2"}


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ({"hits": {"total": 1, "hits": [{"_source": {"host": {"name": "a"}, **OUTAGE}}]}}, {}),
        ([{"labels": {"node": "a"}, "startsAt": "@0", "endsAt": "@2"}], {}),
        ([{"node": "a", "outages": [OUTAGE]}, {"node": "b", "outages": []}], {}),
        ({"node": "a", **OUTAGE, "parts": [{"name": "fan"}]}, {}),
        ({"created": "@9", "items": [{"node": "a", **OUTAGE}], "links": [{"next": 2}]}, {}),
        (
            {"old": [{"node": "b", **OUTAGE}] * 2, "new": [{"node": "a", **OUTAGE}]},
            {"records": "new"},
        ),
        ([{"hosts": [{"name": "a"}], **OUTAGE}], {"columns": {"unit": "hosts.0.name"}}),
        ([["node", "start", "end"], ["a", "@0", "@2"]], {}),
    ],
)
def test_records_anywhere_in_json(read, content, options):
    faults = read(json.dumps(content), **options).preview.faults
    assert [(fault.unit, fault.hours) for fault in faults] == [("a", 2)]


def test_a_window_that_ends_with_returns_alone_warns_unless_its_end_is_given(read):
    text = rows(40, lambda n: f"n{n},@{n},@{n + 40}")
    whole = {"units": 400, "start": None}
    (warning,) = read(text, **whole, end=None).warnings
    assert "last 40 h of the window, where about 41 would be expected" in warning
    assert read(text, **whole, end="2025-03-03 16:00").warnings == ()
