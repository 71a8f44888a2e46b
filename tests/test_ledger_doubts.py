"""A small doubt is a warning with its size, and a large one is a question."""

import json

import pytest

from strategies import InputError, fit, read_ledger

TEN_DAYS = {"units": 10, "start": "2025-03-02", "end": "2025-03-12"}
FIVE = "".join(f";n{n},@{n * 9},@{n * 9 + 2},fan" for n in range(5))
SERVICES = "time,node,status,service;@0,a,down,ssh;@2,a,up,web;@5,a,down,web;@9,a,up,nfs"
EVENTS = "time,node,event;@10,a,down;@16,a,up"
AGES = "host,started,state,duration;a,@0,Resolved,2h;b,@50,{},10h"


@pytest.fixture
def read(tmp_path):
    """Lines are separated by `;`, and `@5` stands for the time 5 hours into the window."""

    def load(text, **options):
        for hour in range(99, -1, -1):
            text = text.replace(f"@{hour}", f"2025-03-0{2 + hour // 24} {hour % 24:02}:00")
        (tmp_path / "a").write_text(text.replace(";", "\n"))
        return read_ledger(tmp_path / "a", **TEN_DAYS | options)

    return load


def polls(down, up):
    return "time,node,ping" + "".join(f";@{n},a,{down if n in (3, 4) else up}" for n in range(9))


@pytest.mark.parametrize(
    ("text", "failures", "down_hours", "warning"),
    [
        (SERVICES, 2, 6, "In 2 of 2 returns, 'service' differs"),
        (f"{EVENTS};@3,b,up", 1, 9, "after 3 unit-hours). Such a unit counts as down"),
        (f"node,start,end,cause{FIVE};b,@20,@23,Maintenance", 6, 13, "planned in 1 of 6 rows"),
        ("node,start,end,type;a,@0,@2,CM;b,@20,@23,PM", 2, 5, "planned in 1 of 2 rows"),
        (AGES.format("Snoozed"), 2, 12, "--state 'Snoozed=open'"),
        ("env,host,start,end;x,n1,@0,@2;y,n1,@1,@3", 1, 3, "more than one 'env'"),
        ("location,host,start,end;x,n1,@0,@2;y,n1,@1,@3", 1, 3, "more than one 'location'"),
    ],
)
def test_a_small_doubt_is_a_warning(read, text, failures, down_hours, warning):
    ledger = read(text)
    assert (fit(ledger).failures, fit(ledger).down_hours) == pytest.approx((failures, down_hours))
    assert warning in " ".join(ledger.warnings)


@pytest.mark.parametrize(
    ("text", "flag", "options", "failures", "down_hours"),
    [
        (f"{SERVICES};@12,a,up,ssh", "--cause-column", {"ignore_columns": ["service"]}, 2, 6),
        (f"{EVENTS};@7,b,up", "--before-first-up", {"before_first_up": "up"}, 1, 6),
        (f"{EVENTS};@4,b,up;@4,c,up", "--before-first-up", {"before_first_up": "up"}, 1, 6),
        (
            "node,start,end,cause;a,@0,@2,Maintenance;b,@5,@6,",
            "--state 'Maintenance=planned'",
            {"states": {"Maintenance": "down"}},
            2,
            3,
        ),
        (
            polls("down", "up").replace("ping", "event"),
            "--layout states",
            {"layout": "states"},
            1,
            2,
        ),
        (
            polls("red", "green"),
            "polls would.*--state-column",
            {"columns": {"state": "ping"}, "states": {"red": "down", "green": "up"}},
            1,
            2,
        ),
    ],
)
def test_a_large_doubt_is_a_question(read, text, flag, options, failures, down_hours):
    with pytest.raises(InputError, match=flag):
        read(text)
    result = fit(read(text, **options))
    assert (result.failures, result.down_hours) == pytest.approx((failures, down_hours))


@pytest.mark.parametrize(
    ("text", "failures", "down_hours"),
    [
        (polls("FAIL", "PASS"), 1, 2),
        ("node,start,end,Work type;a,@0,@2,Corrective;b,@5,@9,Preventive", 1, 2),
        (AGES.format("Triggered"), 2, 2 + 190),
        (AGES.format("Work in Progress"), 2, 2 + 190),
        ("node|start|end;a|01/Mar/2025:21:00:00 -0400|@3 UTC", 1, 2),
        ("node|start|end;a|Mar 2, 2025 @ 01:00:00.000|Mar 2, 2025 @ 03:00:00.000", 1, 2),
    ],
)
def test_other_programs_words_need_no_flag(read, text, failures, down_hours):
    result = fit(read(text))
    assert (result.failures, result.down_hours) == pytest.approx((failures, down_hours))


def test_a_series_goes_by_its_node_before_its_exporter(read):
    series = [
        {
            "metric": {"__name__": "up", "instance": "proxy:80", "kubernetes_node": node},
            "values": [[1740873600 + 3600 * n, "0" if n == 1 else "1"] for n in range(4)],
        }
        for node in "ab"
    ]
    assert fit(read(json.dumps(series))).failures == 2
