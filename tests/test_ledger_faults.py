"""Small records that are easy to misread give the right answer, or a question."""

import json
import random
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from ledger_cases import CASES, FOLDER, TEN_DAYS

from strategies import InputError, fit, load_scenario, read_ledger, to_text
from strategies.cli import sparing

WINDOW = {"units": 10, "start": "2025-03-01", "end": "2025-03-11"}


def command(name, flags, verb="fit"):
    return f"{verb} {shlex.quote(str(FOLDER / name))} {flags}"


def figures(result):
    return result["failures"], result["up_hours"], result["mttr_h"]


@pytest.mark.parametrize("name", CASES)
def test_each_file_gives_its_answer(run, run_json, name):
    case = CASES[name]
    if case.asks:
        assert re.search(case.asks, run(command(name, case.flags), code=2).stderr)
    result = run_json(command(name, f"{case.flags} {case.answer}"))
    assert figures(result) == pytest.approx(case[:3])
    assert [case.warns in warning for warning in result["warnings"]] == [True] * bool(case.warns)


def test_every_file_has_a_case():
    assert {path.name for path in FOLDER.iterdir()} == {*CASES, "partly_calculated.xlsx"}


def test_a_formula_with_no_value_is_refused_by_its_cell(run):
    assert "cell C3" in run(command("partly_calculated.xlsx", TEN_DAYS), code=2).stderr


def test_the_details_of_the_answers(run_json):
    replayed = run_json(command("type_before_unit.csv", TEN_DAYS, "replay"))
    assert replayed["recorded"]["spares_for_target"] == 3
    bound = run_json(command("polls_all_up.csv", "--units 1"))["mtbf_interval_h"][0]
    assert round(bound, 2) == 65.06
    nameless = read_ledger(FOLDER / "row_without_unit.csv", **WINDOW)
    assert nameless.reading.skipped == {"no unit": 1}
    for flags in ({}, {"time_unit": "d"}):
        ledger = read_ledger(FOLDER / "serial_dates.xlsx", units=10, **flags)
        assert ledger.preview.faults[0].start == "2025-03-01 12:00"


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("health_events.jsonl", "--event-column isHealthy --state true=up --state =down"),
        ("health_events.jsonl", "--event-column isFatal --state true=down --state *=up"),
        (
            "health_events.jsonl",
            "--time-column generatedTimestamp.seconds --time-unit s --unit-column nodeName "
            "--state-column isHealthy --state true=up --state *=down",
        ),
        ("kubernetes_events.csv", "--unit-column node --time-column time --event-column event"),
        ("monitor_with_open_row.csv", "--start-column Time --end-column 'Recovery time'"),
        ("monitor_with_open_row.csv", "--start-column Time --duration-column Duration"),
        ("names_repeat.csv", "--unit-column System+node"),
        ("up_and_down_intervals.csv", "--state-column event_type"),
        ("up_and_down_intervals.csv", "--where event_type=down"),
        ("up_and_down_intervals.csv", "--skip event_type=up"),
        ("scheduled_class.csv", "--planned-column Class"),
        ("service_lives.csv", "--layout lives --start-column insert --end-column remove"),
        ("down_time_is_minutes.csv", "--duration-column 'Down Time' --duration-unit min"),
        ("down_time_is_minutes.csv", "--start-column 'Prob Started' --end-column 'Prob Fixed'"),
        ("spaced_header.tab", "--where event_type=0"),
    ],
)
def test_other_flags_that_a_user_might_try_give_the_same(run_json, name, flags):
    result = run_json(command(name, f"{CASES[name].flags} {flags}"))
    assert figures(result) == pytest.approx(CASES[name][:3])


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("service_lives.csv", "--start-column insert --end-column remove", "--layout lives"),
        ("service_lives.csv", "--start-column insert --duration-column duration", "--layout lives"),
        ("names_repeat.csv", "--unit-column node", "--unit-column 'System'"),
        ("failures_only.csv", "--state down=planned", "--state: no column"),
        ("offsets.csv", "--before-first-up down", "--before-first-up is for"),
        ("slurmctld.log", "--end-column time", "--end-column has no use"),
    ],
)
def test_a_flag_that_leaves_the_doubt_is_still_a_question(run, name, flags, words):
    assert words in run(command(name, f"{TEN_DAYS} {flags}"), code=2).stderr


def test_a_file_with_no_header_goes_by_its_columns_numbers(run, run_json):
    case, lines = CASES["coded_events.csv"], (FOLDER / "coded_events.csv").read_text().split("\n")
    Path("bare.csv").write_text("\n".join(lines[1:]))
    assert "no header" in run(f"fit bare.csv {case.flags}", code=2).stderr
    flags = f"{case.flags} {case.answer} --time-column 1 --unit-column 2 --event-column 3"
    for more in ("", "--no-header"):
        result = run_json(f"fit bare.csv {flags} {more}")
        assert (figures(result), result["ledger"]["rows"]) == (case[:3], 7)


def test_a_warning_comes_before_the_finding_and_on_standard_error(run):
    flags = f"{TEN_DAYS} --unit-column 'machine type'"
    for verb in ("fit", "replay"):
        shown = run(command("type_before_unit.csv", flags, verb))
        assert shown.stdout.startswith("Warning: 4 of 4 faults are on 'blade'")
        assert shown.stderr.startswith("Warning: 4 of 4 faults are on 'blade'")


def test_a_record_with_no_repair_times_gives_only_the_mtbf(run):
    result = fit(read_ledger(FOLDER / "failures_only.csv", **WINDOW))
    assert (result.mtbf_h, result.mttr_h, result.open_repairs) == (1200, None, 0)
    assert "no repair time is recorded" in " ".join(to_text(result).split())
    run(command("failures_only.csv", f"{TEN_DAYS} --write fitted.toml --out fit.svg"))
    written = load_scenario("fitted.toml")
    assert (written.failures.tray_mtbf, written.repair) == (1200, load_scenario("starter").repair)
    assert "no repair times" in run(command("failures_only.csv", TEN_DAYS, "replay"), code=2).stderr


def test_the_preview_shows_the_first_faults_even_while_the_fleet_is_unknown(run):
    shown = run(command("monitor_with_open_row.csv", "--preview"))
    lines = [" ".join(line.split()) for line in shown.stdout.splitlines()]
    assert "row 2 n1 2025-03-02 13:00 2025-03-02 15:00 2 h fault No ping" in lines
    assert "row 4 n3 2025-03-10 18:00 still down – fault No ping" in lines
    assert "--units" in shown.stderr
    data = json.loads(run(command("offsets.csv", f"{TEN_DAYS} --preview --format json")).stdout)
    assert [fault["hours"] for fault in data["faults"]] == [2, 4, 6]


def test_saved_options_are_used_again_and_flags_override_them(run, run_json):
    case = CASES["coded_events.csv"]
    flags = f"{case.flags} {case.answer} --unit-column 'machine ID' --skip 'machine ID=99'"
    first = run_json(command("coded_events.csv", f"{flags} --save-options site.toml"))
    assert run_json(command("coded_events.csv", "--options site.toml")) == first
    assert fit(read_ledger(FOLDER / "coded_events.csv", options="site.toml")).mtbf_h == 47
    more = "--options site.toml --units 3 --state 2=down --save-options site.toml"
    assert figures(run_json(command("coded_events.csv", more))) == (2, 134, 8)
    assert read_ledger(FOLDER / "coded_events.csv", options="site.toml").reading.units == 3


def test_a_saved_inventory_is_found_from_another_folder(run, run_json, monkeypatch):
    Path("hosts.txt").write_text("node\nn[1-10]\n")
    Path("site").mkdir()
    window = "--start 2025-03-01 --end 2025-03-11"
    run(command("offsets.csv", f"{window} --inventory hosts.txt --save-options site/o.toml"))
    monkeypatch.chdir("site")
    assert run_json(command("offsets.csv", "--options o.toml"))["up_hours"] == 2388


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("unit = 3", "unit is not an option; did you mean units"),
        ("units = 'many'", "units: .*integer"),
        ("units = ", "not valid TOML"),
        ("layout = 'rows'", "--layout rows"),
        ("columns = 3", "columns = 3"),
        ("where = ['a']", "where = "),
    ],
)
def test_a_wrong_file_of_options_is_refused_and_never_replaced(run, content, words):
    Path("o.toml").write_text(content)
    assert re.search(f"o.toml: {words}", run("fit example --options o.toml", code=2).stderr)
    assert "something else" in run("fit example --save-options o.toml", code=2).stderr
    assert Path("o.toml").read_text() == content


def test_in_python_a_question_names_the_argument():
    with pytest.raises(InputError, match="--layout is layout="):
        read_ledger(FOLDER / "service_lives.csv", **WINDOW)


@pytest.mark.parametrize("name", [name for name in CASES if not name.endswith(".xlsx")])
def test_no_damage_ends_in_a_traceback(run, name):
    case, rng = CASES[name], random.Random(name)
    junk = ["", "", ",", "\n", '"', "|", "9", "-", "\t", "1e999", "[", "{", ":", " ", "up", "?"]
    for _ in range(12):
        text = (FOLDER / name).read_text()
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(junk) + text[at + rng.choice([0, 1, 1, 17]) :]
        Path("damaged").write_text(text)
        arguments = shlex.split(f"fit damaged {case.flags} {case.answer} --preview")
        assert CliRunner().invoke(sparing, arguments, catch_exceptions=False).exit_code in (0, 2)
