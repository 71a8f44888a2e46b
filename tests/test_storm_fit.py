"""The equivalent storm of a record, its phases, and the scenario that is written from them."""

import dataclasses
import math
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from checks import first_of
from real_records import real_record
from scipy import stats

import strategies
from strategies import fit, load_scenario, optimize, read_ledger, replay, simulate
from strategies.ledger.storm_fit import fit_storm
from strategies.ledger.trend import fit_phases
from strategies.ledger.units_down import UnitsDown, storm_inputs
from strategies.studies.records.fitted_scenario import base_changes, fitted_scenario

STORM = {"share": 0.1, "lasts": "48 h", "factor": 6}


def one_tray_blocks(units, keys=()):
    cluster = {"zones": 1, "racks_per_zone": units, "trays_per_rack": 1, "gpus_per_tray": 8}
    tables = {"cluster": cluster, "search": {"block_gpus": [8]}, "failures.rack_mtbf": "never"}
    return load_scenario("starter", tables | dict(keys))


def simulated(folder, scenario, hours, count):
    """Ledgers that the simulator writes for a scenario, one for each seed."""
    run, path = simulate(scenario, seed=0, hours=20), folder / "simulated.csv"
    for seed in range(count):
        strategies.write_simulated_ledger(dataclasses.replace(run, seed=seed), path, hours=hours)
        units = scenario.cluster.racks
        yield read_ledger(path, units=units, racks=units, start=0, end=hours)


def written(folder, units, hours, starts, lengths, names=None, **options):
    """A ledger in which each outage is on a unit chosen at random, unless it is named."""
    names = np.random.default_rng(0).integers(units, size=len(starts)) if names is None else names
    rows = (
        f"n{name},{start:.6f},{'' if start + length > hours else f'{start + length:.6f}'}\n"
        for name, start, length in zip(names, starts, lengths, strict=True)
    )
    (path := folder / "written.csv").write_text("unit,start_h,end_h\n" + "".join(rows))
    return read_ledger(path, start=0, end=hours, **(options or {"units": units}))


def steady(count, hours, mttr_h, seed=1):
    rng = np.random.default_rng(seed)
    return rng.uniform(0, hours, count), rng.exponential(mttr_h, count)


def test_the_distribution_of_units_down_is_that_of_the_joint_chain():
    units, mtbf_h, mttr_h, (share, lasts_h, factor) = 12, 300, 20, (0.15, 30, 7)
    calm = 1 / mtbf_h / (1 - share + share * factor)
    counts = np.arange(units + 1)
    up, down = np.diag(units - counts[:-1], 1), np.diag(counts[1:] / mttr_h, -1)
    ends = np.eye(units + 1) / lasts_h
    rates = np.block(
        [[calm * up + down, ends * share / (1 - share)], [ends, calm * factor * up + down]]
    )
    balance = np.c_[rates - np.diag(rates.sum(axis=1)), np.ones(len(rates))]
    exact = np.linalg.lstsq(balance.T, np.r_[np.zeros(len(rates)), 1])[0].reshape(2, -1).sum(axis=0)

    model = UnitsDown(mtbf_h=mtbf_h, mttr_h=mttr_h, sizes=(units,), size_shares=(1.0,))
    blocked = model.blocked(counts[:9], storm_inputs(share, lasts_h, factor))
    assert blocked == pytest.approx(1 - np.cumsum(exact)[:9], rel=1e-4)


@pytest.mark.long
def test_about_one_in_twenty_ledgers_with_no_storm_gets_one_at_most(tmp_path):
    cases = [
        (16, "300 h", "24 h", 4000, "exponential"),
        (100, "2000 h", "24 h", 2000, "fixed"),
        (400, "5000 h", "130 h", 3000, {"shape": "lognormal", "sigma": 1.5}),
        (2000, "5000 h", "100 h", 600, {"shape": "weibull", "k": 0.4}),
    ]
    storms = phases = 0
    for units, mtbf, mttr, hours, shape in cases:
        keys = {"failures.tray_mtbf": mtbf, "repair.mttr": mttr, "simulation.repair_time": shape}
        for ledger in simulated(tmp_path, one_tray_blocks(units, keys), hours, 25):
            storms += fit_storm(ledger.trays, 0, hours) is not None
            phases += bool(fit_phases(ledger.trays))
    assert max(storms, phases) <= stats.binom.ppf(0.9, 100, 0.05)


@pytest.mark.parametrize(
    ("units", "hours", "storm"),
    [
        (16, 4e5, STORM),
        (400, 1e5, STORM),
        (3000, 2e4, {"share": 0.05, "lasts": "6 h", "factor": 10}),
    ],
)
@pytest.mark.long
def test_a_simulated_storm_is_recovered(tmp_path, units, hours, storm):
    keys = {"failures.tray_mtbf": "2000 h", "failures.storm": storm}
    truth = one_tray_blocks(units, keys)
    fitted = fitted_scenario(fit(next(simulated(tmp_path, truth, hours, 1))), truth)
    best = optimize(truth).best
    for reserved in (best.reserved_blocks // 2, best.reserved_blocks):
        true, found = (
            strategies.evaluate(s, block_gpus=8, spare_gpus=0, reserved_blocks=reserved).design
            for s in (truth, fitted)
        )
        assert found.blocking_probability == pytest.approx(
            true.blocking_probability, rel=0.25, abs=0.002
        )
    chosen = optimize(fitted).best.reserved_blocks
    held = strategies.evaluate(truth, block_gpus=8, spare_gpus=0, reserved_blocks=chosen).design
    assert held.cett == pytest.approx(best.cett, abs=0.002)


def test_a_stretch_is_fitted_the_same_each_time_and_on_nothing_outside_it(tmp_path):
    starts, lengths = steady(600, 8000, 24)
    starts[:150] = np.linspace(6000, 6200, 150)
    fleet = written(tmp_path, 400, 8000, starts, lengths).trays
    assert fit_storm(fleet, 0, 5000) is None
    storm = fit_storm(fleet, 0, 8000)
    assert storm == fit_storm(fleet, 0, 8000)
    assert storm.share == pytest.approx(200 / 8000, rel=0.35)
    assert storm.shares().sum() == pytest.approx(1)
    assert 1 - storm.shares()[:6].sum() == pytest.approx(storm.blocked(np.array([5])).item())


def test_an_empty_start_and_a_growing_fleet_are_no_storm(tmp_path):
    starts, lengths = steady(6000, 1000, 200)
    assert fit(written(tmp_path, 19_000, 1000, starts, lengths)).storm is None

    inventory = tmp_path / "inventory.csv"
    rows = "".join(f"n{n},{0 if n < 200 else 2000},\n" for n in range(1000))
    inventory.write_text("unit,start_h,end_h\n" + rows)
    starts, lengths = steady(3000, 4000, 50)
    names = np.random.default_rng(2).integers(1000, size=3000)
    served = (names < 200) | (starts > 2000)
    columns = (starts[served], lengths[served], names[served])
    grown = fit(written(tmp_path, 1000, 4000, *columns, inventory=inventory))
    assert (grown.storm, grown.phases) == (None, ())
    down = grown.units_down
    assert down.modelled.blocked == pytest.approx(down.recorded.blocked, abs=0.1)


def test_units_that_pile_up_unrepaired_get_their_spares(tmp_path):
    starts, lengths = steady(3000, 8000, 10)
    lengths[::30] = math.inf
    result = fit(written(tmp_path, 2000, 8000, starts, lengths))
    down = result.units_down
    assert not result.burstiness.significant
    assert down.independent.best.recorded + 0.1 < down.recorded.best.recorded
    assert down.modelled.best.recorded > down.recorded.best.recorded - 0.02


def test_units_that_were_down_throughout_still_need_their_spares(tmp_path):
    starts, lengths = steady(1000, 4000, 10)
    names = np.r_[np.arange(30), np.random.default_rng(2).integers(30, 1000, size=970)]
    starts[:30], lengths[:30] = -100, math.inf
    result = fit(written(tmp_path, 1000, 4000, starts, lengths, names))
    scenario = fitted_scenario(result, one_tray_blocks(1000))
    assert result.storm is None
    assert optimize(scenario).best.reserved_blocks >= result.units_down.recorded.best.spares > 30
    assert any("already down when the window opened" in text for text in scenario.caveats)


@pytest.mark.parametrize(("count", "mttr_h"), [(0, 1), (1, 5), (9, 5), (200, 0), (200, 1e9)])
def test_a_record_with_too_little_to_test_gets_no_storm(tmp_path, count, mttr_h):
    starts, lengths = steady(count, 1000, mttr_h)
    result = fit(written(tmp_path, 500, 1000, starts, lengths))
    assert result.storm is None
    assert "to test for storms" in " ".join(str(result).split()) or not count


def test_with_no_repair_times_the_base_keeps_its_repairs_and_bursts_are_a_caveat(run):
    days = [1 + n % 28 for n in range(40)] + [14] * 60
    rows = "".join(f"n{n},2025-02-{day:02} 10:{n % 60:02}\n" for n, day in enumerate(days))
    Path("l.csv").write_text("node,failed_at\n" + rows)
    said = run("fit l.csv --units 500 --scenario starter --set repair.crews=9 --write f.toml")
    scenario = load_scenario("f.toml")
    assert "keeps its own [repair]" in said.stderr
    assert (scenario.repair.crews, scenario.repair.mttr, scenario.failures.storm) == (9, 24, None)
    assert any("without repair times" in text for text in scenario.caveats)


def test_batches_at_one_instant_interrupt_the_job_once(tmp_path):
    starts, lengths = steady(6000, 2000, 8)
    starts[:3000] = np.repeat(starts[:300], 10)
    ledger, base = written(tmp_path, 3000, 2000, starts, lengths), one_tray_blocks(3000)
    result = fit(ledger)
    history = replay(ledger, scenario=base).history
    assert history.design.cett == pytest.approx(history.cett, abs=0.02)
    without = fitted_scenario(dataclasses.replace(result, storm=None), base)
    assert optimize(without).best.cett < history.cett - 0.08


def test_a_bring_up_is_suggested_as_phases_that_can_be_pasted(run, tmp_path):
    starts, lengths = steady(1100, 8000, 24)
    starts[:300] /= 8  # 400 in the first eighth, and 700 in the rest: four times the rate.
    written(tmp_path, 400, 8000, starts, lengths)
    said = run("fit written.csv --units 400 --start 0 --end 8000 --write f.toml").stdout
    pasted = said[said.index("[[failures.phase]]") :].split("\n\n")[0]
    Path("f.toml").write_text(Path("f.toml").read_text() + "\n" + pasted)
    scenario = load_scenario("f.toml")
    early, late = scenario.failures.phase
    assert (early.lasts, early.factor / late.factor) == pytest.approx((1000, 4), rel=0.15)
    mean = (early.lasts * early.factor + late.lasts * late.factor) / 8000
    assert mean == pytest.approx(1, abs=0.02)
    assert any("trends" in text for text in scenario.caveats)


def test_storms_are_not_taken_for_a_trend(tmp_path):
    scenario = one_tray_blocks(400, {"failures.tray_mtbf": "5000 h", "failures.storm": STORM})
    trends = sum(bool(fit_phases(each.trays)) for each in simulated(tmp_path, scenario, 8760, 40))
    assert trends <= 2


def test_nothing_in_the_base_is_counted_on_top_of_the_record():
    extras = {
        "failures.domain": [{"racks": 8, "mtbf": "50000 h", "mttr": "12 h"}],
        "failures.storm": STORM,
        "failures.phase": [{"lasts": "1 year", "factor": 4}, {"lasts": "4 years"}],
        "repair.crews": 3,
        "repair.automatic": {"share": 0.5, "mttr": "10 min"},
        "upgrade": [{"name": "reboots", "set": {"repair.automatic.share": 0.9}}],
    }
    own = {"failures.job_mtbf": "50 h", "caveats": ["Prices are last year's."]}
    result, base = fit(read_ledger("example")), load_scenario("starter", extras | own)
    once = fitted_scenario(result, base)
    assert once == fitted_scenario(result, load_scenario("starter", own))
    assert once == fitted_scenario(result, once)
    assert (once.failures.job_mtbf, once.caveats[0]) == (50, "Prices are last year's.")
    said = " ".join(base_changes(result, base))
    assert all(key in said for key in [*extras, "failures.job_mtbf"])


def test_the_storm_is_reported_and_written(run, run_json):
    storm = run_json("fit example --scenario paper --write f.toml")["storm"]
    tables = tomllib.loads(Path("f.toml").read_text())
    found = load_scenario(tables).failures.storm
    assert (found.share, found.lasts, found.factor) == (
        storm["share"],
        storm["lasts_h"],
        storm["factor"],
    )
    assert tables["model"] == "refined"
    assert "No fit foresees a storm that is not in the record" in run("optimize f.toml").stderr


@pytest.mark.parametrize(
    "command",
    [
        "optimize",
        "evaluate --block-gpus 72 --spare-gpus 0",
        "simulate --hours 100",
        "map --points 5",
        "map --points 5 --stage cett",
        "sensitivity",
        "sensitivity --sweep repair.mttr",
        "uncertainty --samples 64",
        "size --job-gpus 1000",
        "cost --set cost.gpu_price=1",
        "compare paper",
    ],
)
@pytest.mark.long
def test_every_command_repeats_a_caveat_as_text(run, command):
    text = "<b>{x}</b> [red]"
    starter = load_scenario("starter", {"caveats": text, "repair.mttr": "12 h .. 48 h"})
    Path("c.toml").write_text(tomli_w.dumps(starter.to_dict()))
    assert text in run(f"{command} c.toml").stderr
    assert "<b>" not in optimize(starter)._repr_html_()


@pytest.mark.parametrize("name", first_of(["infinitehbd", "google"], 1))
def test_the_promise_holds_on_the_real_records(name):
    ledger = real_record(name)
    quick = {"recovery.restart": "3 min"}
    scenario = fitted_scenario(fit(ledger), one_tray_blocks(ledger.reading.units, quick))
    design, history = optimize(scenario).best, replay(ledger, scenario=scenario).history
    assert history.design.reserved_blocks == design.reserved_blocks
    assert design.cett == pytest.approx(history.cett, abs=0.02)
    assert history.cett > history.outcomes.best.cett - 0.02
