"""What the commands say about the repair pipeline, and that each of them honours its keys."""

import csv
import math
import re
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from scipy import stats

import strategies
from strategies import InputError, evaluate, load_scenario, optimize
from strategies.findings import Doubt, Note
from strategies.search import effort, winners
from strategies.search.rack_counts import RackCounts
from strategies.search.ranking import best_design, pick

WEEKDAYS = "Mon-Fri 08:00-18:00"
PLAIN = {
    "model": "refined",
    "cluster": {"zones": 2, "racks_per_zone": 24, "trays_per_rack": 8, "gpus_per_tray": 4},
    "failures": {"tray_mtbf": "6000 h", "rack_mtbf": "20000 h"},
    "repair": {"mttr": "12 h"},
    "recovery": {
        "checkpoint_period": "20 min",
        "checkpoint_save": "10 s",
        "detect": "1 min",
        "restart": "5 min",
    },
    "strategy": [{"block_gpus": 32}],
}
PUMP = [{"name": "pump", "count": 1, "mtbf": "9000 h", "mttr": "40 h"}]
PIPELINE = {
    "failures.rack_mtbf": None,
    "failures.rack_part": PUMP,
    "repair.hands_on": "2 h",
    "repair.hours": WEEKDAYS,
    "repair.crews": 2,
    "repair.stock": {"trays": 26, "lead_time": "2 weeks", "share": 0.9},
    "maintenance": {"racks": 1, "lasts": "6 h"},
    "cost": {"gpu_price": 3e4, "lifetime": "5 y", "crew_price": 1e5, "tray_price": 5e4},
}
OPEN = {
    "repair.crews": "optimal",
    "repair.stock.trays": "optimal",
    "repair.hours": [WEEKDAYS, "24x7"],
}


def plain(**changes):
    return load_scenario(PLAIN, {key.replace("__", "."): value for key, value in changes.items()})


def everything(changes=None):
    return load_scenario(load_scenario(PLAIN, PIPELINE), changes or {})


def goodput_with(scenario, reserve):
    return pick(scenario, 32, 0, reserve, solver="closed-form")[0].goodput_gpus


def finding(result, cause):
    return next((f for f in result.findings if f.cause is cause), None)


@pytest.fixture
def files(run):
    for name, scenario in (("plain", plain()), ("all", everything()), ("open", everything(OPEN))):
        Path(f"{name}.toml").write_text(tomli_w.dumps(scenario.to_dict()))


@pytest.fixture
def little_time(monkeypatch):
    """Makes even this small scenario count as slow, so that defaults fall to their lowest."""
    monkeypatch.setattr(effort, "_AFFORDABLE", 1)


def test_evaluate_says_where_a_repairs_time_goes(files, run, run_json):
    text, repair = run("evaluate all.toml").stdout, run_json("evaluate all.toml")["repair"]
    stages = {
        "Waiting for a part": "part_h",
        "Waiting for working hours": "hours_h",
        "Waiting for a crew": "crew_h",
        "Hands on": "hands_on_h",
        "Tests": "tests_h",
    }
    assert (repair["hands_on_h"], repair["tests_h"]) == pytest.approx((2, 10))
    assert sum(repair[key] for key in stages.values()) == pytest.approx(repair["total_h"])
    for name, key in stages.items():
        (row,) = (line for line in text.splitlines() if line.startswith(name))
        assert row.endswith(f"{repair[key] / repair['total_h']:.2%}")
    for words in ("Maintenance drain", WEEKDAYS, "stock of 26", "1 rack drained", "10 h in tests"):
        assert words in text


def test_what_is_not_used_is_not_mentioned(files, run, run_json):
    text = run("evaluate plain.toml").stdout + run("evaluate plain.toml --format csv").stdout
    for word in ("repair's time", "repair.", "week", "shelf", "drain", "maintenance"):
        assert word not in text.lower()
    assert not any(run_json("evaluate plain.toml").get(key) for key in ("repair", "week"))
    tests_only = run("evaluate plain.toml --set repair.hands_on=2h").stdout
    assert "Hands on" in tests_only
    assert "Waiting for" not in tests_only


def test_blocking_over_the_week_follows_a_blocks_own_equation():
    """A block is out with a chance u that obeys u' = f(1 − u) − u/MTTR, with no repairs at rest."""
    scenario = plain(repair__hours=WEEKDAYS, repair__mttr="5 h", failures__rack_mtbf="never")
    result = evaluate(scenario, reserved_blocks=2)
    (week,), fails = result.week, 8 / 6000

    def later(u, hour, hours):
        rate = fails + (hour // 24 < 5 and 8 <= hour % 24 < 18) / 5
        return fails / rate + (u - fails / rate) * math.exp(-rate * hours)

    hourly = [0.0]
    for hour in range(5 * 168):
        hourly.append(later(hourly[-1], hour % 168, 1))
    out = [later(hourly[4 * 168 + int(t)], int(t), t % 1) for t in week.times_h]
    expected = 1 - stats.binom.cdf(2, 24, out) ** 2
    assert week.blocking_probability == pytest.approx(expected, rel=1e-5)
    assert week.peak_at_h == pytest.approx(8, abs=0.5)
    assert "Monday at about 08:00" in strategies.to_text(result)


def test_the_weeks_mean_is_the_designs_blocking_in_each_phase():
    phases = [{"name": "early", "lasts": "1 y", "factor": 1.3}, {"name": "late", "lasts": "4 y"}]
    result = evaluate(everything({"failures.phase": phases}))
    assert [week.phase for week in result.week] == ["early", "late"]
    for week, phase in zip(result.week, result.design.phases, strict=True):
        mean = np.dot(week.weights, week.blocking_probability)
        assert mean == pytest.approx(phase.blocking_probability, rel=1e-6)


def test_the_figure_has_the_week_and_the_drain_only_where_they_apply():
    result = evaluate(everything())
    losses, _, week = strategies.plot(result).axes
    assert "Maintenance drain" in [label.get_text() for label in losses.get_yticklabels()]
    assert max(week.lines[0].get_ydata()) == result.week[0].peak_blocking_probability
    assert len(week.patches) == 5
    assert len(strategies.plot(evaluate(plain())).axes) == 2


def test_a_stock_that_cannot_keep_up_is_blamed_in_place_of_the_reserve():
    short, ample = everything({"repair.stock.trays": 5}), everything({"repair.stock": None})
    reserve = optimize(ample).best.reserved_blocks
    result, relieved = (evaluate(s, reserved_blocks=reserve) for s in (short, ample))
    gain = relieved.design.goodput_gpus - result.design.goodput_gpus
    assert finding(result, Note.TOO_LITTLE_STOCK).goodput_gpus == pytest.approx(gain)
    notes = " ".join(result.notes)
    assert "The stock cannot keep up" in notes
    assert "Blocks run short mostly because repairs wait for parts" in notes
    assert "fewer spare blocks" not in notes
    assert not finding(optimize(everything({"repair.stock.trays": 99})), Note.TOO_LITTLE_STOCK)


def test_short_crews_are_blamed_in_place_of_the_reserve():
    ample = everything({"repair.hands_on": "12 h", "repair.crews": None, "repair.stock": None})
    short = load_scenario(ample, {"repair.crews": 1})
    notes = " ".join(evaluate(short, reserved_blocks=optimize(ample).best.reserved_blocks).notes)
    assert "The crews cannot keep up" in notes
    assert "fewer spare blocks" not in notes


def test_a_small_reserve_is_still_blamed_when_nothing_waits_long():
    result = evaluate(everything({"repair.stock.trays": 99, "repair.crews": 9}), reserved_blocks=2)
    assert "This design has fewer spare blocks than needed" in " ".join(result.notes)


def test_the_cliff_says_what_an_ample_stock_would_keep():
    result = optimize(everything({"repair.stock.lead_time": "8 weeks", "repair.stock.trays": 90}))
    worse = {"failures.tray_mtbf": "3000 h", "failures.rack_part.pump.mtbf": "4500 h"}
    held = evaluate(
        everything({**worse, "repair.stock": None}), reserved_blocks=result.best.reserved_blocks
    )
    assert "because repairs wait for parts" in result.cliff.sentence
    assert f"ample stock it would keep {held.design.goodput_gpus:,.0f}" in result.cliff.sentence


def test_a_reserve_smaller_than_the_drain_is_explained():
    result = evaluate(everything({"maintenance.racks": 3}), reserved_blocks=2)
    assert result.design.cett == 0
    assert "The maintenance drain takes 3 blocks" in result.notes[0]


@pytest.mark.parametrize(("lasts", "warned"), [("6 weeks", True), ("12 weeks", False)])
def test_a_phase_is_held_against_the_lead_time_and_the_stock(lasts, warned):
    phases = [{"name": "early", "lasts": lasts, "factor": 3}, {"name": "late", "lasts": "50 y"}]
    result = optimize(everything({"failures.phase": phases, "repair.stock.trays": 35}))
    assert bool(finding(result, Doubt.SHORT_PHASE)) == warned
    assert ("3 times the stock's lead time" in " ".join(result.warnings)) == warned
    assert finding(result, Note.TOO_LITTLE_STOCK).where == "In early"


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ("repair.stock.trays=0:40", "repair.crews=1:3"),
        ("repair.stock.lead_time=1w:8w", "repair.stock.share=0.5:1"),
        ("maintenance.racks=0:3", "maintenance.lasts"),
        ("repair.hands_on", "failures.rack_part.pump.mttr"),
    ],
)
def test_each_cell_of_a_map_is_the_scenario_with_those_values(x, y):
    result = strategies.map_regions(everything(), x=x, y=y, points=2)
    cells = result.stages[0].cells.goodput_gpus
    for (row, column), goodput in np.ndenumerate(cells):
        values = ((result.x, result.x_values[column]), (result.y, result.y_values[row]))
        there = everything({axis.key: axis.kind.write(value) for axis, value in values})
        assert goodput == pytest.approx(best_design(there).goodput_gpus, rel=1e-6)
    assert len(np.unique(cells)) > 2


def test_hands_on_time_follows_the_mttr_down_and_says_so():
    result = strategies.sweep(everything(), "repair.mttr=1h:16h", points=3)
    lowest = optimize(everything({"repair.mttr": "1 h", "repair.hands_on": "1 h"})).best
    assert result.curves[0].goodput_gpus[0] == pytest.approx(lowest.goodput_gpus, rel=1e-6)
    assert finding(result, Note.HANDS_ON_CLIPPED).evidence["share"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("map all.toml --x repair.hours", "list several for `sparing plan`"),
        ("map plain.toml --x maintenance.racks=0:4", "add [maintenance] first"),
        ("map plain.toml --x repair.stock.trays=0:9", "add [repair.stock] first"),
        ("map all.toml --x repair.hands_on=1h:2d --y repair.crews", "shorten it"),
        ("map all.toml --x failures.rack_mtbf --y failures.rack_part.pump.mttr", "own mtbf"),
        ("map paper --x repair.hands_on", 'use model = "refined"'),
        ("uncertainty all.toml --set repair.stock.trays=9..90", "sweep a count"),
        ("size all.toml --job-gpus 9000 --set repair.stock.trays=0 --set repair.crews=1", "parts"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_the_remedy(files, run, line, remedy):
    assert remedy in run(line, code=2).stderr


def test_a_slow_map_is_coarser_says_so_and_shows_progress(little_time, monkeypatch):
    steps, axes = [], {"x": "repair.stock.trays=10:11", "y": "repair.stock.lead_time"}
    whole = strategies.map_regions(everything(), points=12, **axes)
    monkeypatch.setattr(winners, "_BATCH_EFFORT", 20)
    result = strategies.map_regions(everything(), progress=lambda *s: steps.append(s[1:]), **axes)
    assert "12 points along each axis and not the usual 200" in " ".join(result.notes)
    assert not finding(whole, Note.FEWER_POINTS)
    assert len(steps) > 4
    assert steps == sorted(set(steps))
    assert steps[-1] == (24, 24)
    batched, at_once = (r.stages[0].cells.goodput_gpus for r in (result, whole))
    assert batched == pytest.approx(at_once, rel=1e-9)
    assert len(strategies.map_regions(plain()).x_values) == 200


def test_ranges_of_the_new_keys_are_sampled(little_time):
    scenario = everything({"repair.stock.lead_time": "1 week .. 4 weeks"})
    result = strategies.uncertainty(scenario)
    assert result.samples == finding(result, Note.FEWER_POINTS).evidence["used"] == 128
    reserve = result.best.design.reserved_blocks
    nodes, weights = np.polynomial.legendre.leggauss(8)
    goodputs = [
        goodput_with(everything({"repair.stock.lead_time": f"{336 * 2**node} h"}), reserve)
        for node in nodes
    ]
    assert result.best.expected_goodput_gpus == pytest.approx(weights @ goodputs / 2, rel=1e-3)


@pytest.mark.long
def test_sensitivity_moves_every_new_key_and_is_not_misled_by_the_grids(little_time):
    """With storms, 10 h shifts gain a step of the model's grid as hands-on time passes 2 h."""
    scenario = everything({"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 3}})
    result = strategies.sensitivity(scenario)
    values = {"repair.hands_on": 2, "repair.stock.lead_time": 336, "maintenance.lasts": 6}
    for key, hours in values.items():
        low, high = (
            goodput_with(
                load_scenario(scenario, {key: f"{hours * math.exp(step)} h"}),
                result.design.reserved_blocks,
            )
            for step in (-0.02, 0.02)
        )
        assert result.elasticities[key] == pytest.approx(math.log(high / low) / 0.04, abs=2e-3)
    counts = {"repair.stock.trays", "repair.crews", "maintenance.racks"}
    assert {*values, *counts, "repair.stock.share"} <= {swing.key for swing in result.tornado}
    assert finding(result, Note.COARSE_SCAN).evidence["step"] == pytest.approx(100 ** (1 / 12))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"recovery.checkpoint_period": "optimal", "maintenance.racks": 3},
        {"recovery.checkpoint_period": "9 h", "failures.rack_part.pump.mtbf": "200 h"},
        {"repair.hours": None, "repair.stock": None, "failures.tray_mtbf": "1000000 h"},
    ],
)
def test_no_size_beats_its_bound(changes):
    sizes = RackCounts(everything(changes), 20)
    goodputs = np.array([sizes.goodput(racks) for racks in sizes.racks])
    assert (goodputs <= sizes.bound).all()
    assert goodputs[-1] > 0


def test_size_finds_the_fewest_racks_that_any_search_would():
    racks = strategies.size(everything(), goodput=500).racks_per_zone
    goodputs = strategies.sweep(everything(), f"cluster.racks_per_zone=2:{racks}").curves[0]
    assert max(goodputs.goodput_gpus[:-1]) < 500 <= goodputs.goodput_gpus[-1]
    with pytest.raises(InputError, match="sizes run from 2"):
        strategies.size(everything(), max_racks=1)


@pytest.mark.parametrize(
    "line",
    [
        "optimize {}",
        "evaluate {}",
        "cost {}",
        "map {} --points 2",
        "sensitivity {} --sweep recovery.restart --points 2",
        "uncertainty {} --set recovery.restart=4min..6.25min --samples 64",
        "simulate {} --hours 5000",
    ],
)
def test_open_keys_are_those_that_plan_chooses(files, run, run_json, line):
    plan = run_json("plan open.toml")
    chosen = {"repair.crews": plan["crews"], "repair.stock.trays": plan["stock_trays"]}
    fixed = everything({**chosen, "repair.hours": plan["hours"]})
    Path("fixed.toml").write_text(tomli_w.dumps(fixed.to_dict()))
    left_open, given = (
        list(csv.reader(run(f"{line.format(name)} --format csv").stdout.splitlines()))
        for name in ("open.toml", "fixed.toml")
    )
    assert left_open == given
    assert "what `sparing plan` chooses" in run_json(line.format("open.toml"))["notes"][0]


def test_compare_prices_a_change_of_hours_and_stock(files, run):
    changes = {"repair.hours": "24x7", "repair.stock.trays": 52}
    gain = (
        optimize(everything(changes)).best.goodput_gpus - optimize(everything()).best.goodput_gpus
    )
    line = "compare all.toml --what-if repair.hours=24x7 --what-if repair.stock.trays=x2"
    (row,) = (row for row in run(line).stdout.splitlines() if row.startswith("Added goodput"))
    assert row.endswith(f"{gain:+,.0f}")


def test_replay_says_that_the_record_replaces_the_pipeline(files, run):
    text = run("replay example --scenario all.toml").stdout
    assert "repair.stock" in text
    assert "Maintenance drain" in text


@pytest.mark.long
def test_the_report_has_the_pipeline_and_says_where_it_is_coarse(little_time, tmp_path):
    strategies.write_report(everything(), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("Waiting for working hours", "likeliest to be blocked", "Maintenance drain"):
        assert words in page
    assert re.search(r"the maps have only \d\d? points along each axis", page)
    assert "also finds where the winner changes, which is slow here" in page
    assert "could not be worked out" not in page


def test_a_comparison_says_when_unlimited_crews_are_not_charged():
    scenario = everything({"cost": {"gpu_price": 4e4, "tray_price": 8e4, "crew_price": 6e5}})
    assert not any("not charged" in note for note in strategies.compare([scenario]).notes)
    result = strategies.compare([scenario], what_if={"repair.crews": None})
    assert any("what if" in note and "not charged" in note for note in result.notes)
    assert "What if repair.crews is not set" in strategies.to_text(result)


def test_a_lead_time_is_shown_in_days():
    text = strategies.to_text(
        strategies.sweep(everything(), "repair.stock.lead_time=1w:4w", points=3)
    )
    assert "lead time 7 d to 28 d" in text
    assert "\n14 d " in text


def test_a_change_of_winner_is_placed_between_the_points_that_show_it():
    keys = {
        "repair.stock.trays": 62,
        "strategy": [{"block_gpus": 32, "spare_gpus": n} for n in (0, 4)],
    }
    result = strategies.sweep(everything(keys), "repair.stock.lead_time=30d:60d", points=201)
    first = np.argmax(np.diff([curve.goodput_gpus for curve in result.curves], axis=0)[0] > 0)
    days = float(re.search(r"from about ([\d.]+) d", strategies.to_text(result))[1])
    assert result.values[first - 1] <= 24 * days <= result.values[first]
