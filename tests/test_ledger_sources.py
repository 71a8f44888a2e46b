"""Each source's export of one known history gives that history's answer."""

import json
import re
from pathlib import Path

import ledger_exports as exports
import pytest
from ledger_exports import WINDOW

from strategies import InputError, fit, read_ledger
from strategies.ledger import hostlists
from strategies.ledger.sources import slurm_states

OUTAGES = exports.history()
TEN_DAYS = {"units": 10, "start": "2025-03-01", "end": "2025-03-11"}

# Each question that the export raises, in order, with the flags that answer it.
DIALOGUES = {
    "lanl": {
        "'nodenum' or 'nodenumz'; choose with --unit-column": "--ignore-column nodenum",
        "--unit-column 'System' --unit-column 'nodenumz'": "--unit-column System+nodenumz",
    },
    "failure_trace_archive": {"--state 0=down --state 1=up": "--state 0=down --state 1=up"},
    "google_machine_events": {
        "no header.*--unit-column": "--unit-column 2",
        "--time-column": "--time-column 1 --event-column 3",
        "--time-unit": "--time-unit us",
        "'0', '1', '2'.*--state": "--state 0=up --state 1=down --state 2=ignore",
    },
    "titan": {
        "'SN' or 'location'; choose with --unit-column": "--unit-column location",
        "--layout lives": "--layout lives",
    },
    "servicenow": {"'closed_at' or 'resolved_at'.*--end-column": "--end-column resolved_at"},
    **{
        name: {}
        for name in (
            *("open_science_grid", "zabbix", "servicenow_outages", "nvsentinel", "sacctmgr"),
            *("kubernetes_json", "kubernetes_watch", "kubernetes_csv", "kubernetes_table"),
            *("prometheus_up", "prometheus_conditions", "slurmctld", "slurmctld_journal"),
        )
    },
}


def window_of(name):
    in_microseconds = f"--units {exports.UNITS} --start 0 --end {exports.DAYS * 86400}e6"
    return in_microseconds if name == "google_machine_events" else WINDOW


@pytest.mark.parametrize("name", DIALOGUES)
def test_an_export_gives_the_true_history_after_its_questions(run, run_json, name):
    Path("export").write_text(getattr(exports, name)(OUTAGES))
    line = f"fit export {window_of(name)}"
    for question, flags in DIALOGUES[name].items():
        assert re.search(question, run(line, code=2).stderr)
        line += f" {flags}"
    result = run_json(line)
    found = result["failures"], result["up_hours"], result["mttr_h"]
    assert found == pytest.approx(exports.answer(OUTAGES), rel=1e-12)
    assert [w for w in result["warnings"] if "name no unit" not in w] == []


@pytest.fixture
def read(tmp_path):
    def load(content, **options):
        (tmp_path / "export").write_text(content)
        return read_ledger(tmp_path / "export", **TEN_DAYS | options)

    return load


def hours(ledger):
    result = fit(ledger)
    return result.failures, pytest.approx(result.down_hours), pytest.approx(result.planned_hours)


@pytest.mark.parametrize("name", ["prometheus_up", "slurmctld"])
def test_a_continuous_record_shows_its_own_window(read, name):
    ledger = read(getattr(exports, name)(OUTAGES), units=exports.UNITS, start=None, end=None)
    assert fit(ledger).up_hours == pytest.approx(exports.answer(OUTAGES)[1])


# All that `node_state_string_compact` of Slurm 22.05 returns for a base state and two flags.
SLURM_STATES = """
    ALLOC ALLOC! ALLOC# ALLOC$ ALLOC% ALLOC* ALLOC+ ALLOC@ ALLOC^ ALLOC~ BOOT BOOT* BOOT^ COMP COMP!
    COMP# COMP$ COMP% COMP* COMP@ COMP^ COMP~ DOWN DOWN! DOWN# DOWN$ DOWN% DOWN* DOWN~ DRAIN DRAIN!
    DRAIN# DRAIN$ DRAIN% DRAIN* DRAIN~ DRNG DRNG! DRNG# DRNG$ DRNG% DRNG* DRNG@ DRNG^ DRNG~ FAIL
    FAIL* FAILG FAILG* FUTR FUTR! FUTR# FUTR% FUTR* FUTR~ IDLE IDLE! IDLE# IDLE% IDLE* IDLE~ INVAL
    MAINT MAINT* MIX MIX! MIX# MIX$ MIX% MIX* MIX- MIX@ MIX^ MIX~ NPC PLND RESM RESV UNK UNK*"""


def test_every_state_that_sacctmgr_prints_has_a_meaning():
    assert [state for state in SLURM_STATES.split() if slurm_states.meaning(state) is None] == []


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ("DOWN DOWN$ BOOT^ DRAIN", (1, 4, 0)),
        ("BOOT BOOT^ IDLE", (0, 0, 2)),
        ("DRAIN$ DRAIN$ DOWN", (1, 1, 2)),
        ("DOWN IDLE DOWN$", (1, 1, 1)),
        ("DOWN MAINT INVAL", (2, 2, 1)),
        ("UNK FUTR IDLE~ IDLE%", (0, 0, 3)),
        ("DOWN UNK DOWN*", (1, 3, 0)),
    ],
)
def test_slurm_states_that_follow_one_another_an_hour_each(read, states, expected):
    rows = [
        f"n1|2025-03-02T0{n}:00:00|2025-03-02T0{n + 1}:00:00|{state}"
        for n, state in enumerate(states.split())
    ]
    assert hours(read("\n".join(["NodeName|TimeStart|TimeEnd|State", *rows[::-1]]))) == expected


@pytest.mark.parametrize(
    ("hosts", "names"),
    [
        ("g[08-10,3]", "g08 g09 g10 g3"),
        ("r[1-2]n[1,3]-ib,login", "r1n1-ib r1n3-ib r2n1-ib r2n3-ib login"),
        ("n[9-10]", "n9 n10"),
    ],
)
def test_host_lists(hosts, names):
    assert (hostlists.expand(hosts), hostlists.count(hosts)) == (names.split(), len(names.split()))


def test_lists_of_units_in_an_ordinary_table(read):
    table = 'node,start,end\n"{}",2025-03-02 00:00,2025-03-02 01:00\n'.format
    for cell, count in {"n1, n2": 2, "n1 n2;n3": 3, "g[1-4]": 4, "Rack 3 tray 4": 1}.items():
        assert hours(read(table(cell))) == (count, count, 0)
    with pytest.raises(InputError, match="row 2.*--unit-lists"):
        read(table("R1, U12"))
    assert [fit(read(table("R1, U12"), unit_lists=w)).failures for w in ("expand", "keep")] == [
        2,
        1,
    ]
    with pytest.raises(InputError, match="lists over 1,000,000 hosts"):
        read(table("n[1-9999]x[1-9999]"))


def test_a_drained_node_that_reboots_stays_out_until_it_is_resumed(read):
    messages = [
        "update_node: node g1 reason set to: bad DIMM",
        "update_node: node g1 state set to DRAINED",
        "error: Nodes g1 not responding, setting DOWN",
        "node g1 returned to service",
        "update_node: node g1 state set to IDLE",
    ]
    ledger = read("".join(f"[2025-03-02T0{n}:00:00.000] {m}\n" for n, m in enumerate(messages)))
    assert (hours(ledger), list(fit(ledger).by_cause)) == ((1, 3, 0), ["bad DIMM"])
    with pytest.raises(InputError, match="no year.*short-iso"):
        read("Mar  2 00:00:00 head slurmctld[9]: node g1 returned to service\n")


def kubernetes(*events):
    items = [
        {
            "involvedObject": {"kind": "Node", "name": "n1"},
            "reason": reason,
            "count": count,
            "firstTimestamp": f"2025-03-02T0{first}:00:00Z",
            "lastTimestamp": f"2025-03-02T0{last}:00:00Z",
        }
        for reason, count, first, last in events
    ]
    return json.dumps({"items": items})


def test_kubernetes_folds_repeats_into_one_event(read):
    twice = read(kubernetes(("NodeNotReady", 2, 0, 5), ("NodeReady", 2, 1, 7)))
    assert (hours(twice), twice.warnings) == ((2, 3, 0), ())
    often = read(kubernetes(("NodeNotReady", 5, 0, 5), ("NodeReady", 5, 1, 7)))
    assert "folded 3 more" in often.warnings[0]


def test_kubernetes_cordons_count_only_as_the_user_says(read):
    events = kubernetes(
        ("NodeNotSchedulable", 1, 0, 0),
        ("NodeNotReady", 1, 2, 2),
        ("NodeReady", 1, 3, 3),
        ("NodeSchedulable", 1, 6, 6),
    )
    assert (hours(read(events)), "cordoned 1" in read(events).warnings[0]) == ((1, 1, 0), True)
    assert hours(read(events, states={"NodeNotSchedulable": "down"})) == (1, 6, 0)
    assert hours(read(events, states={"NodeNotSchedulable": "planned"})) == (1, 1, 5)


def test_kubectls_own_table_has_only_ages(read):
    with pytest.raises(InputError, match="line 2 gives an age.*-o json"):
        read(
            "LAST SEEN   TYPE     REASON         OBJECT    MESSAGE\n"
            "9m15s       Normal   NodeNotReady   node/n3   Node n3 status is now: NodeNotReady\n"
        )


def series(values, name="up", **labels):
    """A sample an hour from 2025-03-01; a dot is a missing one."""
    pairs = [[1740787200 + 3600 * n, value] for n, value in enumerate(values) if value != "."]
    return {"__name__": name, "instance": "n1:9100", **labels}, pairs


OWN_WINDOW = {"start": None, "end": None}


def test_a_series_that_starts_down_failed_before_the_window(read):
    assert hours(read(exports.matrix([series("0011101111")]), **OWN_WINDOW)) == (1, 3, 0)


def test_gaps_in_a_series_are_reported_or_settled(read):
    gappy = exports.matrix([series("11..11011111")])
    assert "no samples for 2.0 h" in read(gappy, **OWN_WINDOW).warnings[0]
    assert hours(read(gappy, **OWN_WINDOW)) == (1, 1, 0)
    assert hours(read(gappy, **OWN_WINDOW, states={"missing": "down"})) == (2, 3, 0)
    only_down = exports.matrix([series(".000....00")])
    with pytest.raises(InputError, match="--state missing=up"):
        read(only_down)
    assert hours(read(only_down, states={"missing": "up"}, end="2025-03-01 10:00")) == (2, 5, 0)


def test_a_series_whose_name_does_not_say_which_value_is_up(read):
    result = exports.matrix([series("0001100", "gpu_fault")])
    with pytest.raises(InputError, match="'0', '1'.*--state"):
        read(result)
    ledger = read(result, states={"1": "down", "0": "up"})
    assert (hours(ledger), "only 2% of the window" in ledger.warnings[0]) == ((1, 2, 0), True)


def test_a_unit_with_several_series(read):
    result = exports.matrix([series("11011111", job="node"), series("11111001", job="dcgm")])
    assert "several series" in read(result, **OWN_WINDOW).warnings[0]
    assert hours(read(result, **OWN_WINDOW)) == (2, 3, 0)
    assert hours(read(result, **OWN_WINDOW, where={"job": "node"})) == (1, 1, 0)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"status":"error","errorType":"bad_data","error":"too many points"}', "too many points"),
        ('{"data":{"resultType":"vector","result":[]}}', "query_range"),
        ('{"data":{"resultType":"matrix","result":[]}}', "no samples"),
        ('{"data":{"resultType":"matrix","result":[{"values":3}]}}', "damaged"),
        ("- Class: SCHEDULED\n  ID: 1\n", "YAML.*yq"),
    ],
)
def test_exports_that_cannot_be_read_say_how_to_make_one_that_can(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content)


def test_a_log_that_was_filtered_to_its_failures_gives_an_mtbf(read):
    log = "".join(
        f"[2025-03-0{day}T00:00:00.000] error: Nodes g1 not responding, setting DOWN\n"
        for day in (2, 5)
    )
    assert "--layout failures" in read(log).warnings[0]
    result = fit(read(log, layout="failures"))
    assert (result.mtbf_h, result.mttr_h) == (1200, None)


@pytest.mark.parametrize(
    "content",
    [
        "[2025-03-02T03:00:00] update_node: node g1 state set to IDLE\n"
        "[2025-03-02T00:00:00] update_node: node g1 reason set to: maintenance\n"
        "[2025-03-02T00:00:00] update_node: node g1 state set to DRAINED\n",
        "NodeName|TimeStart|TimeEnd|State|Reason\ng1|1740873600|1740884400|DRAIN|maintenance\n",
    ],
)
def test_slurms_reasons_can_mark_planned_work(read, content):
    assert (hours(read(content)), "sounds planned" in read(content).warnings[0]) == (
        (1, 3, 0),
        True,
    )
    assert hours(read(content, states={"maintenance": "planned"})) == (0, 0, 3)
    assert hours(read(content, states={"maintenance": "ignore"})) == (0, 0, 0)


def test_prometheus_responses_may_follow_one_another(read):
    halves = (exports.matrix([series(values)]) for values in ("....0011", "11100"))
    ledger = read("".join(halves), **OWN_WINDOW)
    assert (hours(ledger), ledger.warnings) == ((1, 3, 0), ())


@pytest.mark.parametrize(
    ("source", "name"),
    {
        "Zabbix": "zabbix",
        "ServiceNow": "servicenow",
        "LANL": "lanl",
        "Failure Trace Archive": "failure_trace_archive",
        "Google": "google_machine_events",
        "OLCF": "titan",
        "Open Science Grid": "open_science_grid",
    }.items(),
)
def test_the_manuals_flags_read_each_export(run_json, source, name):
    manual = (Path(__file__).parent.parent / "docs/ledgers.md").read_text(encoding="utf-8")
    flags = re.findall("`(--.*?)`", re.search(rf"^\| {source}.*", manual, re.M)[0])[-1]
    Path("export").write_text(getattr(exports, name)(OUTAGES))
    result = run_json(f"fit export {window_of(name)} {flags}")
    assert result["up_hours"] == pytest.approx(exports.answer(OUTAGES)[1], rel=1e-12)
