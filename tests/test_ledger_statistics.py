import math
import os
from pathlib import Path

import numpy as np
import pytest
import synthetic_ledger
from scipy import stats

import strategies
from strategies import InputError, fit, load_scenario, read_ledger, replay, simulate
from strategies.ledger import burst_test, distributions
from strategies.ledger.intervals import Spans
from strategies.ledger.reading import EXAMPLE

DATA = Path(os.environ.get("SPARING_DATA", Path(__file__).parents[2] / "shared" / "data"))


def outside(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not part of the project; SPARING_DATA names the folder that has it")
    return DATA / name


@pytest.fixture
def hours(tmp_path):
    def read(rows, units, end):
        path = tmp_path / "ledger.csv"
        path.write_text("unit,start,end\n" + "".join(f"{u},{a},{b}\n" for u, a, b in rows))
        return read_ledger(path, units=units, start=0, end=end, time_unit="h")

    return read


def test_the_infinitehbd_trace():
    ledger = read_ledger(outside("infinitehbd/fault_trace.json"), units=400, start=0, end=349)
    result, played = fit(ledger), replay(ledger, spares=17)
    assert (ledger.reading.faults, result.failures) == (584, 582)
    assert (ledger.trays.failures.start == ledger.trays.failures.end).sum() == 14
    found = (
        result.up_hours,
        result.mtbf_h,
        *result.mtbf_interval_h,
        result.mttr_h,
        result.repair_quantiles_h["p50"],
    )
    assert found == pytest.approx(
        (3_272_848.27, 5623.45, 5184.60, 6109.81, 133.25, 20.41), abs=0.005
    )
    assert round(result.repair_quantiles_h["p90"], 1) == 311.9
    assert 5 < result.dispersion.ratio < 6
    assert 2 < np.ptp(result.mtbf_widened_interval_h) / np.ptp(result.mtbf_interval_h) < 2.5
    fitted = {shape.name: shape.fitted_mean_h for shape in result.repair_shapes}
    assert next(iter(fitted)) == "mix of 3 exponentials"
    assert round(fitted["lognormal"] / result.mttr_h, 1) == 2.7

    recorded, independent = played.recorded, played.independent
    assert (round(recorded.mean_down, 2), played.most_down) == (9.26, 35)
    assert (round(recorded.variance_down, 1), round(independent.variance_down, 1)) == (53.6, 9.0)
    assert (round(recorded.blocked_share, 4), round(independent.blocked_share, 5)) == (
        0.1687,
        0.00636,
    )
    assert (recorded.spares_for_target, independent.spares_for_target) == (31, 17)
    strict = replay(ledger, target=0.999)
    assert (strict.recorded.spares_for_target, strict.independent.spares_for_target) == (33, 20)
    assert max(played.by_period, key=lambda p: p.recorded.blocked_share).start == "60 d"


def test_the_slurm_samples():
    window = {"units": 10, "start": "2025-03-01", "end": "2025-03-11"}
    ledger = read_ledger(outside("slurm/parsable.txt"), **window)
    r = fit(ledger)
    found = (
        r.failures,
        r.down_hours,
        r.planned_hours,
        r.up_hours,
        r.mtbf_h,
        *r.mtbf_interval_h,
        r.mttr_h,
    )
    assert found == pytest.approx((6, 82, 4, 2314, 385.667, 177.189, 1050.913, 14), abs=5e-4)
    assert replay(ledger).recorded.spares_for_target == 2
    with pytest.raises(InputError, match="lines 4, 5.*-P"):
        read_ledger(outside("slurm/fixed_width.txt"), **window)


def test_small_cases_that_other_tools_got_wrong(hours):
    overlap = fit(hours([("a", 2, 16), ("a", 4, 18)], 1, 24))
    assert (overlap.failures, overlap.down_hours) == (1, 16)
    edges = fit(hours([("a", -100, 20), ("a", 160, "")], 1, 168))
    assert (edges.failures, edges.down_hours, edges.mttr_h) == (1, 28, None)
    one = fit(hours([("a", 5, 15)], 10, 720))
    assert (one.mtbf_h, *one.mtbf_interval_h) == pytest.approx(
        (7190, 1290.46, 283_989.83), abs=0.005
    )
    none = fit(hours([], 10, 720))
    assert (none.mtbf_h, none.mtbf_interval_h) == (
        None,
        (pytest.approx(1951.81, abs=0.005), math.inf),
    )
    weibull = fit(hours([("a", 50, ""), ("b", 120, ""), ("c", 300, "")], 1000, 720)).weibull
    assert (weibull.shape, weibull.scale_h) == pytest.approx((0.562947, 21_751_960), rel=1e-6)


def test_kaplan_meier_equals_scipys_on_spells_counted_one_by_one(hours):
    ledger = hours([("a", 10, 20), ("a", 50, 55), ("b", -5, 5), ("b", 90, "")], 4, 100)
    curve = fit(ledger).lifetime_survival
    spells = stats.CensoredData(uncensored=[10, 30, 85], right=[45, 100, 100])
    assert curve.share == pytest.approx(
        stats.ecdf(spells).sf.evaluate(np.array(curve.hours) + 1e-9)
    )
    assert sorted(distributions.lifetimes(ledger.trays).hours) == pytest.approx(
        [10, 30, 45, 85, 100]
    )


def one_tray_blocks(**keys):
    return load_scenario(
        "starter",
        {
            "cluster": {"zones": 1, "racks_per_zone": 40, "trays_per_rack": 4, "gpus_per_tray": 8},
            "failures": {"tray_mtbf": "5000 h", "rack_mtbf": "4000 h"},
            "repair": {"mttr": "24 h", "rack_mttr": "8 h"},
            "search": {"block_gpus": [8]},
            **keys,
        },
    )


def simulated_ledger(scenario, path, seed=0, span=8760):
    strategies.write_simulated_ledger(simulate(scenario, seed=seed, hours=1000), path, hours=span)
    return read_ledger(path, units=160, racks=40, start=0, end=span)


@pytest.mark.parametrize("shape", ["exponential", {"shape": "lognormal", "sigma": 1}])
@pytest.mark.long
def test_fitting_simulated_ledgers_recovers_the_rates_as_often_as_claimed(tmp_path, shape):
    scenario = one_tray_blocks(simulation={"repair_time": shape})
    fits = [fit(simulated_ledger(scenario, tmp_path / "a.csv", seed)) for seed in range(80)]
    for truth, estimates in {
        5000: [(f.mtbf_h, f.mtbf_widened_interval_h) for f in fits],
        24: [(f.mttr_h, f.mttr_interval_h) for f in fits],
        4000: [(f.racks.mtbf_h, f.racks.mtbf_interval_h) for f in fits],
        8: [(f.racks.mttr_h, f.racks.mttr_interval_h) for f in fits],
    }.items():
        covered = sum(low <= truth <= high for _, (low, high) in estimates)
        assert stats.binomtest(covered, 80, 0.95).pvalue > 0.01, truth
        assert np.median([value for value, _ in estimates]) == pytest.approx(truth, rel=0.05)
    alarms = np.mean(
        [[check.holds is False for check in f.checks] + [bool(f.offenders.units)] for f in fits],
        axis=0,
    )
    assert (np.delete(alarms, 2) < 0.13).all()
    assert alarms[2] < 0.13 if shape == "exponential" else alarms[2] > 0.7


@pytest.mark.parametrize(
    "keys", [{}, {"search": {"block_gpus": [32], "spare_gpus": [8]}}, {"cluster.zones": 3}]
)
def test_replaying_independent_outages_gives_the_models_cett(tmp_path, keys):
    ledger = simulated_ledger(one_tray_blocks(), tmp_path / "a.csv", span=3e5)
    result = replay(ledger, scenario=load_scenario(one_tray_blocks(), keys))
    assert result.history.cett == pytest.approx(result.history.design.cett, rel=0.004)
    assert result.recorded.blocked_by_spares[:3] == pytest.approx(
        result.independent.blocked_by_spares[:3], rel=0.08
    )


def test_back_test_and_stress_on_a_record_worked_by_hand(hours):
    ledger = hours(
        [("a", 0, 10), ("b", 15, 25), ("a", 60, 80), ("b", 70, 90), ("c", 75, 85)], 9, 100
    )
    result = replay(ledger, spares=1)
    assert result.recorded.blocked_by_spares == pytest.approx([0.5, 0.15, 0.05, 0])
    assert (result.back_test.recorded.spares, result.back_test.hindsight_spares) == (1, 3)
    assert result.back_test.recorded.blocked_share == pytest.approx(0.3)
    assert replay(ledger, spares=1, stretch=2).recorded.blocked_share == pytest.approx(0.35)


def test_the_example_is_the_synthetic_ledger_and_shows_what_was_planted():
    assert EXAMPLE.read_text() == synthetic_ledger.text()
    result = fit(read_ledger("example"))
    assert "synthetic" in result.notes[0]
    assert [offender.unit for offender in result.offenders.units] == ["r07-t03"]
    assert result.checks[0].holds is False
    assert list(result.stage_quantiles_h) == ["start to diagnosed", "diagnosed to end"]


@pytest.mark.long
def test_the_fitted_scenario_is_taken_as_it_is(run, run_json):
    fitted = run_json("fit example --write fitted.toml")
    scenario = load_scenario("fitted.toml")
    span = scenario.ranges["failures.tray_mtbf"]
    assert scenario.failures.tray_mtbf == pytest.approx(fitted["mtbf_h"], rel=1e-5)
    assert [span.low, span.high] == pytest.approx(fitted["mtbf_widened_interval_h"], rel=1e-5)
    for command in ("optimize", "sensitivity", "uncertainty --samples 64", "simulate --hours 1e4"):
        assert run_json(f"{command} fitted.toml")["model"] == "refined"
    assert "--force" in run("fit example --write fitted.toml", code=2).stderr


def test_ledger_text_stays_text_and_the_file_is_never_changed(run):
    content = "node,start,end,cause\na,2025-01-01,2025-01-02,=cmd|<b>[red]$x$\x1b[2J\n"
    Path("l.csv").write_text(content)
    assert "'=cmd" in run("fit l.csv --units 2 --format csv").stdout
    assert "=cmd\\|\\<b\\>" in run("fit l.csv --units 2 --format markdown").stdout
    assert "[red]$x$ [2J" in run("fit l.csv --units 2 --out f.svg").stdout
    assert "<b>" not in fit(read_ledger("l.csv", units=2))._repr_html_()
    assert "in use" in run("fit l.csv --units 2 --write l.csv --force", code=2).stderr
    assert Path("l.csv").read_text() == content


def test_the_burst_test_of_a_very_long_record_agrees_with_shuffling_all_of_it(hours, monkeypatch):
    rng = np.random.default_rng(5)
    starts = np.r_[rng.uniform(0, 2000, 6000), rng.uniform(700, 705, 100)]
    rows = zip(range(6100), starts, starts + rng.exponential(6, 6100), strict=True)
    fleet = hours(rows, 10**6, 2000).trays
    whole = burst_test.burstiness(fleet, 0, 2000)
    monkeypatch.setattr(burst_test, "_MOST_WHOLE", 1000)
    monkeypatch.setattr(burst_test, "_SAMPLED", 1000)
    sampled = burst_test.burstiness(fleet, 0, 2000)
    assert (whole.significant, sampled.significant) == (True, True)
    assert sampled.variance_ratio == pytest.approx(whole.variance_ratio, rel=0.05)


def test_an_outage_has_the_cause_of_its_first_fault_and_of_those_the_lowest():
    unit, start, end, cause = np.array([(0, 1, 9, 0), (0, 0, 2, 2), (0, 0, 1, 1), (1, 0, 1, 3)]).T
    assert Spans(unit, start * 1.0, end * 1.0, cause).merged().cause.tolist() == [1, 3]
