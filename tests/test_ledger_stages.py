"""Repair stages and working hours in a ledger, and the keys that `fit --write` makes of them."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from real_records import real_record
from staged_ledgers import FORMS, OFFICE, stamp, ticket, tickets, window, write

from strategies import (
    InputError,
    evaluate,
    fit,
    load_scenario,
    read_ledger,
    simulate,
    to_dict,
    write_fitted_scenario,
    write_simulated_ledger,
)
from strategies.ledger.weekly import time_to_finish, week_levels
from strategies.ledger.working_hours import FALSE_ALARMS, working_hours
from strategies.scenario.hours import parse_week
from strategies.studies.records.fitted_scenario import base_changes, fitted_scenario

HOURS = "Mon-Fri 08:00-18:00"
PROCESS = {
    "hands_on": 1.5,
    "tests": 6,
    "worked": OFFICE,
    "share": 0.3,
    "lead": 100,
    "automatic": (0.3, 0.3),
}
WINDOW = "--units 500 --start 2025-01-06 --end 2025-07-07"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    @cache
    def of(form, **process):
        path = tmp_path_factory.mktemp("stages") / "ledger.csv"
        return fit(read_ledger(write(path, tickets(**process or PROCESS), form), **window()))

    return of


def small(tmp_path, text, **options):
    (path := tmp_path / "small.csv").write_text(text)
    return read_ledger(path, units=5, start=0, end=100, time_unit="h", **options)


def stages_of(ledger):
    return {name: t.mean_h for name, t in fit(ledger).pipeline.measured.stages.items()}


def mean_downtime(scenario, count=20_000):
    """By stepping tickets through the calendar. With an empty shelf, a part takes its lead time."""
    repair, rng = scenario.repair, random.Random(1)
    work = repair.hands_on or repair.mttr
    process = {"hands_on": work, "tests": repair.mttr - work}
    if repair.hours:
        shifts = parse_week(repair.hours).shifts
        process["worked"] = {hour for a, b in shifts for hour in range(int(a), int(b))}
    starts = [168 * (n + 0.5) / count for n in range(count)]
    hours = np.mean([ticket(rng, "", start, **process).end - start for start in starts])
    hours += repair.stock.share * repair.stock.lead_time if repair.stock else 0
    quick = repair.automatic
    return hours + quick.share * (quick.mttr - hours) if quick else hours


def within(interval, value):
    return interval[0] < value < interval[1]


@pytest.mark.parametrize("form", [form for form in FORMS if form != "plain"])
def test_the_true_keys_come_back_from_every_form(fitted, form):
    result = fitted(form)
    measured, keys = result.pipeline.measured, result.pipeline.keys_with_stock
    assert (result.failures, result.warnings, result.storm) == (fitted("plain").failures, (), None)
    assert result.mttr_h == pytest.approx(fitted("plain").mttr_h, rel=1e-9)
    assert sum(t.mean_h for t in measured.stages.values()) == pytest.approx(result.mttr_h)
    assert keys.hours == HOURS
    assert within(keys.mttr_interval_h, 7.5)
    assert within(measured.hands_on.interval_h, 1.5)
    assert within(measured.part_wait.interval_h, 100)
    true = [one for one in tickets(**PROCESS) if one.labour]
    assert measured.part_share == pytest.approx(np.mean([bool(t.arrived) for t in true]), abs=0.01)
    assert measured.automatic_share == pytest.approx(0.3, abs=0.03)
    assert measured.automatic_mttr_h == pytest.approx(0.3, rel=0.12)


@pytest.mark.parametrize(
    ("form", "process", "no_shelf"),
    [
        ("times", {}, False),
        ("times", {}, True),
        ("plain", {}, False),
        ("durations", {"hands_on": 2, "tests": 20}, False),
        ("plain", {"hands_on": 7, "worked": OFFICE, "automatic": (0.6, 0.5)}, False),
    ],
)
def test_the_written_scenario_keeps_units_down_as_long(fitted, tmp_path, form, process, no_shelf):
    result = fitted(form, **process)
    write_fitted_scenario(result, tmp_path / "fitted.toml", no_shelf=no_shelf)
    scenario = load_scenario(tmp_path / "fitted.toml")
    assert (scenario.repair.stock is not None) == no_shelf
    assert mean_downtime(scenario) == pytest.approx(result.mttr_h, rel=0.02)
    assert fitted_scenario(result, scenario).repair.mttr == scenario.repair.mttr


def test_hours_alone_give_the_mttr_in_working_time_beside_automatic_repairs(fitted):
    result = fitted("plain", hands_on=7, worked=OFFICE, automatic=(0.6, 0.5))
    repair = fitted_scenario(result, load_scenario("starter")).repair
    assert (repair.hours, repair.hands_on) == (HOURS, None)
    assert within(result.pipeline.keys.mttr_interval_h, 7)
    assert (repair.automatic.share, repair.automatic.mttr) == pytest.approx((0.6, 0.5), rel=0.1)
    assert "one averaged MTTR understates blocking" in str(result)


def test_the_weekend_is_not_also_a_storm_but_a_real_storm_is_kept(tmp_path):
    found = tickets(hands_on=2, worked=OFFICE, mtbf=700)
    result = fit(read_ledger(write(tmp_path / "a.csv", found, "plain"), **window()))
    down = result.units_down
    assert result.storm is None
    # Counts below the mean are those of afternoons, which carry the sampling error of the MTTR.
    above = slice(round(down.recorded_mean), None)
    recorded = down.recorded.blocked[above]
    assert down.modelled.blocked[above] == pytest.approx(recorded, abs=0.03)
    assert down.independent.blocked[above] != pytest.approx(recorded, abs=0.15)
    rng = random.Random(0)
    starts = [rng.uniform(1000, 1400) for _ in range(900)]
    found += [ticket(rng, f"s{n}", t, hands_on=2, worked=OFFICE) for n, t in enumerate(starts)]
    result = fit(read_ledger(write(tmp_path / "b.csv", found, "plain"), **window(units=1400)))
    assert result.pipeline.keys.hours == HOURS
    assert result.storm.factor == pytest.approx(1 + 900 / 400 / (500 / 720), rel=0.35)


OWN_PIPELINE = {
    "repair.mttr": "200 h",
    "repair.hands_on": "100 h",
    "repair.hours": ["daily 6-22", "8x5"],
    "repair.crews": "optimal",
    "repair.stock": {"trays": 50, "lead_time": "4 weeks"},
    "model": "refined",
}


def test_a_base_with_a_pipeline_counts_nothing_twice(fitted):
    base = load_scenario("starter", OWN_PIPELINE)
    plain = fitted("plain", hands_on=20)
    repair = fitted_scenario(plain, base).repair
    assert (repair.hands_on, repair.hours, repair.crews, repair.stock) == (None,) * 4
    assert repair.mttr == pytest.approx(plain.mttr_h, rel=1e-5)
    assert "repair.crews, repair.hours, repair.stock" in " ".join(base_changes(plain, base))
    brief = load_scenario(base, {"repair.hands_on": "1 h"})
    assert fitted_scenario(plain, brief).repair.hands_on == 1

    scenario = fitted_scenario(fitted("times"), base)
    assert (scenario.repair.stock, scenario.repair.hours) == (base.repair.stock, HOURS)
    assert scenario.repair.mttr == pytest.approx(fitted("times").pipeline.keys_with_stock.mttr_h)
    assert any("follows from [repair.stock]" in text for text in scenario.caveats)


def test_no_stages_and_no_pattern_add_nothing(fitted):
    for result in (fitted("plain", hands_on=20), fit(read_ledger("example"))):
        assert "pipeline" not in to_dict(result)
        assert "hands" not in str(result).lower()
        with pytest.raises(InputError, match="too few waits for parts"):
            fitted_scenario(result, load_scenario("starter"), no_shelf=True)


def test_each_hour_counts_once_and_open_tickets_count_too(tmp_path):
    ledger = small(
        tmp_path,
        "node,start,part ordered,part arrived,work started,repaired,end\n"
        "a,10,12,20,11,22,25\n"  # The work stopped for the part.
        "a,10,12,20,11,22,25\n"
        "b,30,31,60,32,34,35\n"  # This part only refilled the shelf.
        "c,90,94,,,,\n",
    )
    expected = {"parts": 8 + 6, "waiting": 1 + 2 + 4, "hands_on": 3 + 2, "tests": 3 + 1}
    assert stages_of(ledger) == pytest.approx({name: h / 2 for name, h in expected.items()})


def test_states_that_sound_like_returns_continue_the_outage(tmp_path):
    ledger = small(
        tmp_path,
        "time,node,state\n10,a,down\n12,a,in repair\n13,a,repaired\n17,a,returned to service\n"
        "40,b,testing\n45,b,up\n",
    )
    assert (fit(ledger).failures, fit(ledger).planned_hours) == (1, 5)
    assert stages_of(ledger) == pytest.approx({"hands_on": 1, "tests": 4, "other": 2})


def test_unusual_names_are_given_with_a_flag(tmp_path):
    text = "time,node,state\n10,a,down\n12,a,bench\n15,a,up\n"
    assert stages_of(small(tmp_path, text, stages={"Bench": "hands on"}))["hands_on"] == 3
    text = "node,start,arrived,end,labour\na,10,14,20,90\n"
    ledger = small(tmp_path, text)
    assert fit(ledger).pipeline is None
    assert "--stage arrived=part-arrived or --stage arrived=work-started" in ledger.notes[0]
    assert "'labour' has no unit" in ledger.notes[1]
    ledger = small(tmp_path, text, stages={"arrived": "part-arrived"}, duration_unit="min")
    assert stages_of(ledger) == pytest.approx({"parts": 4, "hands_on": 1.5, "other": 4.5})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stages": {"labour": "lunch"}}, "use part-ordered"),
        ({"stages": {"labor": "hands-on"}}, "no column or state is called 'labor'"),
        ({"stages": {"labour": "hands-on"}}, "has no unit; pass --duration-unit"),
        ({"stages": {"who": "work-started"}}, "does not hold times"),
        ({"stages": {"end": "tests"}, "columns": {"end": "end"}}, "already has another use"),
    ],
)
def test_a_stage_that_cannot_be_honoured_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        small(tmp_path, "node,start,end,labour,who\na,10,20,90,Kim\n", **options)


def test_doubtful_stages_are_reported_and_cost_no_row(tmp_path):
    ledger = small(tmp_path, "node,start,end,labour (h)\na,10,20,30\nb,1,5,TBC?\nc,1,5,2\n")
    assert ledger.reading.faults == 3
    assert "'TBC?' in row 3" in ledger.warnings[0]
    assert "In 1 of 3 rows the stages" in ledger.warnings[1]


def test_a_status_today_is_no_stage(tmp_path):
    ledger = small(tmp_path, "node,start,end,status\na,1,5,closed\nb,9,,waiting for parts\n")
    assert fit(ledger).pipeline is None


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("blank") / "a.csv", tickets(hands_on=1, units=5), "plain")
    return read_ledger(path, **window())


def no_pattern(rng):
    """Starts and ends of repairs that take no notice of the week, as records distort them."""
    count, mean_h = int(10 ** rng.uniform(1.1, 3.5)), 10 ** rng.uniform(-1, 2.3)
    start, kind = rng.uniform(0, 168 * rng.integers(3, 26), count), rng.integers(7)
    if kind == 1:  # Faults are reported only in office hours.
        start = start // 168 * 168 + rng.choice(sorted(OFFICE), count) + start % 1
    end = start + mean_h * rng.lognormal(0, rng.uniform(0.1, 2), count)
    if kind == 2:  # Bare dates.
        start, end = start // 24 * 24, end // 24 * 24
    elif kind in (3, 4):  # Polls, or a batch that closes tickets, a little off its schedule.
        step = rng.choice([0.25, 1, 2, 3, 4, 6, 8, 12, 24] + [168] * int(kind == 4))
        phase = rng.integers(step + 1)
        seen = [np.ceil((t - phase) / step) * step + phase for t in (start, end)]
        start, end = seen[0] if kind == 3 else start, seen[1] + rng.normal(0, 0.02, count)
    elif kind > 4:  # Units come back in batches, at once or over a few hours.
        batches = np.sort(np.r_[rng.uniform(0, end.max(), rng.integers(3, 60)), end.max()])
        end = batches[np.searchsorted(batches, end)] + (kind - 5) * rng.uniform(0, 6, count)
    return start, np.maximum(end, start)


def false_alarms(ledger, count):
    rng = np.random.default_rng(0)
    found = (working_hours(ledger, *no_pattern(rng), of_hands_on=False) for _ in range(count))
    return [hours for hours in found if hours]


def test_false_alarms_are_as_rare_as_stated(blank):
    assert len(false_alarms(blank, 150)) <= FALSE_ALARMS * 150


@pytest.mark.parametrize(
    "text",
    [
        HOURS,
        "Sun-Thu 09:00-17:00",
        "Mon-Fri 22:00-06:00",
        "daily 06:00-22:00",
        "Mon-Fri 00:00-24:00",
    ],
)
def test_the_hours_come_back_as_text_that_a_scenario_reads(blank, text):
    worked = {hour for a, b in parse_week(text).shifts for hour in range(int(a), int(b))}
    start, end = np.array([(t.start, t.end) for t in tickets(hands_on=3, worked=worked)]).T
    assert working_hours(blank, start, end, of_hands_on=False).hours == text
    if text == HOURS:
        dates = working_hours(blank, start // 24 * 24, end // 24 * 24, of_hands_on=False)
        assert dates.hours == "Mon-Fri 00:00-24:00"


def test_hours_are_those_of_the_site_across_a_clock_change(run, run_json):
    found = tickets(hands_on=3, worked=OFFICE)
    skipped = stamp(168 * 8 + 146, 1e9)[:13]  # 2 am on the day that Chicago's clocks went forward.
    found = [one for one in found if not stamp(one.start, 1e9).startswith(skipped)]
    write("a.csv", found, "plain")
    hours = run_json(f"fit a.csv {WINDOW} --timezone America/Chicago")["pipeline"]["measured"]
    hours = hours["working_hours"]
    assert (hours["hours"], hours["timezone"], hours["inside_share"]) == (
        HOURS,
        "America/Chicago",
        1,
    )
    assert "--no-shelf goes with --write" in run(f"fit a.csv {WINDOW} --no-shelf", code=2).stderr


def test_hours_that_failures_at_night_could_not_explain_are_not_written(tmp_path):
    found = [
        t for t in tickets(hands_on=2, worked=OFFICE, mtbf=300) if int(t.start) % 168 in OFFICE
    ]
    found = [replace(t, unit=f"n{n}") for n, t in enumerate(found)]
    result = fit(read_ledger(write(tmp_path / "a.csv", found, "plain"), **window(units=5000)))
    scenario = fitted_scenario(result, load_scenario("starter"))
    assert scenario.repair.hours is None
    assert scenario.repair.mttr == pytest.approx(result.mttr_h, rel=1e-5)
    assert any("repair.hours is not written" in text for text in scenario.caveats)


def test_the_weekly_formulas_match_the_calendar():
    rng, week, count = random.Random(0), parse_week(HOURS), 20_000
    starts = [168 * (n + 0.5) / count for n in range(count)]
    found = [ticket(rng, "", t, hands_on=3, tests=5, worked=OFFICE) for t in starts]
    mean_h = np.mean([one.finished - one.start for one in found])
    assert time_to_finish(week, 3) == pytest.approx(mean_h, rel=0.015)
    start, end = np.array([(one.start, one.end) for one in found]).T
    down = np.sort([((end - t) // 168 - (start - t) // 168).sum() for t in np.arange(168) + 0.5])
    levels = down.reshape(42, -1).mean(axis=1) / down.mean()
    assert week_levels(week, 3, 5, 0) == pytest.approx(levels, rel=0.04)


def test_infinitehbd_keeps_working_hours_and_its_storm():
    ledger = real_record("infinitehbd")
    result, done = fit(ledger), ledger.trays.failures
    hours = result.pipeline.measured.working_hours
    ends = done.end[(done.end - done.start > 0.5) & (done.end <= ledger.trays.hours)]
    since = (ends - 24 - 16) % 168
    assert (hours.hours, hours.timezone) == ("Tue-Sun 16:00-03:00", None)
    assert hours.inside_share == pytest.approx(np.mean((since < 6 * 24) & (since % 24 < 11)))
    assert hours.inside_share > 0.9
    down = result.units_down
    assert down.modelled.best.recorded == pytest.approx(down.recorded.best.recorded, abs=0.002)


def test_google_repairs_end_round_the_clock():
    ledger = real_record("google")
    done = ledger.trays.failures[ledger.trays.failures.end <= ledger.trays.hours]
    assert working_hours(ledger, done.start, done.end, of_hands_on=False) is None


def test_a_ticket_s_opening_is_the_start_among_its_stages(tmp_path):
    rows = [
        "tray,ticket opened,part arrived,work started,work finished,back in service",
        *(f"t{d}," + ",".join(f"2025-01-0{d} {h}:00" for h in (10, 12, 13, 15, 18)) for d in "678"),
    ]
    (path := tmp_path / "tickets.csv").write_text("\n".join(rows))
    stages = stages_of(read_ledger(path, **window()))
    assert sorted(stages.values()) == pytest.approx([1, 2, 2, 3])


def test_repairs_that_vary_less_than_an_exponential_are_said_to(tmp_path):
    rows = (f"u{n % 5},{2 * n},{2 * n + 0.5 + n % 2}" for n in range(40))
    checks = fit(small(tmp_path, "\n".join(["unit,start,end", *rows]))).checks
    (check,) = (each for each in checks if "exponential" in each.assumption)
    assert "standard deviation is 50% of their mean" in check.finding


@pytest.mark.parametrize("worked", [OFFICE, None])
def test_a_wait_for_parts_left_in_the_mttr_comes_with_the_blocking_that_it_hides(fitted, worked):
    process = {"hands_on": 2, "tests": 10, "share": 0.4, "lead": 72}
    result = fitted("times", **process, **({"worked": worked} if worked else {}))
    base = load_scenario("paper", {"placement": None, "strategy": [{"block_gpus": 72}]})
    written = fitted_scenario(result, base)
    said = [text for text in written.caveats if "backlog after days off" in text]
    assert len(said) == bool(worked)
    if worked:
        design = evaluate(written).design
        true = evaluate(
            fitted_scenario(result, base, no_shelf=True), reserved_blocks=design.reserved_blocks
        ).design
        assert f"blocked {true.blocking_probability:.1%} of the time" in said[0]
        assert fitted_scenario(result, written).caveats == written.caveats


def test_no_shelf_says_that_it_keeps_the_stock_of_the_base(fitted):
    keys = {"repair.stock": {"trays": 230, "lead_time": "1 week"}}
    base = load_scenario("starter", keys, model="refined")
    assert "is the base's: 230" in " ".join(base_changes(fitted("times"), base, no_shelf=True))


@pytest.mark.parametrize(("block_gpus", "doubted"), [(72, True), (2, False)])
def test_a_ledger_of_whole_blocks_is_not_quietly_taken_for_trays(tmp_path, block_gpus, doubted):
    keys = {"cluster.zones": 1, "cluster.racks_per_zone": 40, "placement": None}
    base = load_scenario("paper", keys | {"strategy": [{"block_gpus": block_gpus}]})
    write_simulated_ledger(simulate(base, hours=500), path := tmp_path / "blocks.csv")
    ledger = read_ledger(path, units=40 * 72 // block_gpus, racks=40, start=0, end=8760)
    caveats = " ".join(fitted_scenario(fit(ledger), base).caveats)
    assert ("a rack holds about 1 in the record and 36" in caveats) == doubted
    assert ("A unit is taken" in caveats) == doubted
