import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

from strategies import InputError, evaluate, load_scenario, simulate, to_dict
from strategies.simulation import runs
from strategies.studies.simulate import process_of

SMALL = {"cluster.zones": 2, "cluster.racks_per_zone": 32, "placement": None}
RACK = {"block_gpus": 72, "spare_gpus": 0, "reserved_blocks": 3}
SHAPES = {
    "fixed": ("fixed", stats.uniform(24 - 1e-6, 2e-6)),
    "lognormal": ({"shape": "lognormal", "sigma": 1.0}, stats.lognorm(1, scale=24 / math.exp(0.5))),
    "weibull": ({"shape": "weibull", "k": 0.5}, stats.weibull_min(0.5, scale=12)),
    "mixed": (
        {"shape": "mixed-exponential", "shares": [0.8, 0.2], "relative_means": [1, 30]},
        None,
    ),
}


def refined(keys):
    return load_scenario("paper", keys, model="refined")


def assert_agrees(result):
    """Within twice the 95% interval, which is four standard errors."""
    spread = result.cett_interval[1] - result.cett
    assert abs(result.cett - result.analytic_cett) < 2 * spread < 0.01 * result.cett


@pytest.mark.parametrize(
    "keys",
    [
        {"recovery.checkpoint_save": "1 min"},
        {"recovery.scheme": "elastic", "recovery.least_share": 0.93, "placement.group_gpus": 576},
        {"recovery.scheme": "replica", "recovery.loss_limit": 4, "recovery.stall": "1 min"},
    ],
)
def test_every_loss_agrees_with_the_model(keys):
    result = simulate(
        refined(keys),
        block_gpus=72,
        spare_gpus=0,
        reserved_blocks=0 if len(keys) > 1 else 32,
        hours=2e6,
    )
    assert result.losses == pytest.approx(result.design.losses, abs=0.002)
    assert result.cett + sum(result.losses.values()) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("keys", "reserved", "group"),
    [
        ({}, 32, 32),
        ({"recovery.scheme": "elastic", "recovery.least_share": 0.5}, 0, 8),
        ({"recovery.scheme": "replica", "recovery.loss_limit": 4, "recovery.stall": "9 s"}, 0, 32),
    ],
)
def test_the_job_is_interrupted_by_the_racks_that_it_holds(keys, reserved, group):
    """Racks are down independently, and a zone holds the whole groups that its up racks make."""
    scenario = refined(keys | {"placement.group_gpus": 72 * group})
    result = simulate(scenario, block_gpus=72, spare_gpus=0, reserved_blocks=reserved, hours=2e6)
    up = np.arange(257)
    chance = stats.binom.pmf(up, 256, 1 / (1 + 24 * 36 / 20_000) / (1 + 24 / 10_000))
    held = chance @ np.minimum(up // group * group, 256 - reserved)
    per_rack = 36 / 20_000 + 1 / 10_000
    assert result.interruptions_per_h == pytest.approx(4 * held * per_rack, rel=0.003)
    assert result.design.interruptions_per_h == pytest.approx(4 * (256 - reserved) * per_rack)


def test_crews_are_as_busy_as_the_exact_queue_says():
    result = simulate(refined(SMALL | {"repair.crews": 2}), **RACK | {"reserved_blocks": 6})
    assert_agrees(result)
    assert result.crew_utilisation == pytest.approx(result.design.crew_utilisation, rel=0.005)


def test_crews_that_are_overwhelmed_starve_the_running_blocks_in_the_model_too():
    scenario = refined({"repair.crews": 2, "cluster.racks_per_zone": 283})
    result = simulate(scenario, block_gpus=72, spare_gpus=8, reserved_blocks=31, hours=3e5)
    assert min(result.blocking_probability, result.design.blocking_probability) > 0.97


@pytest.mark.long
def test_intervals_cover_the_exact_value_95_times_in_100():
    scenario = refined(SMALL)
    with ThreadPoolExecutor(1) as pool:
        results = [simulate(scenario, **RACK, seed=s, hours=1e5, executor=pool) for s in range(300)]
    covered = sum(r.cett_interval[0] <= r.analytic_cett <= r.cett_interval[1] for r in results)
    assert stats.binomtest(covered, 300, 0.95).pvalue > 0.01


def test_the_seed_decides_the_result_and_the_workers_do_not():
    def run(seed, workers):
        with ThreadPoolExecutor(workers) as pool:
            return to_dict(simulate("paper", seed=seed, work_h=24, runs=20, executor=pool))

    assert run(0, 1) == run(0, 3) != run(1, 3)


@pytest.mark.long
def test_a_local_dask_cluster_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    options = {"hours": 1e5, "work_h": 24, "runs": 10}
    alone = to_dict(simulate("paper", **options))
    with (
        distributed.LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert to_dict(simulate("paper", **options, executor=client.get_executor())) == alone


@pytest.mark.parametrize("name", SHAPES)
def test_every_repair_shape_keeps_its_mean(name):
    shape, expected = SHAPES[name]
    scenario = refined(SMALL | {"simulation.repair_time": shape})
    process = process_of(scenario, evaluate(scenario, **RACK).design)
    hours = np.array(
        [end - start for *_, start, end in runs.outages(process, 3e5, 0) if end < math.inf]
    )
    assert hours.mean() == pytest.approx(24, abs=4 * stats.sem(hours) + 1e-6)
    if name == "fixed":
        assert np.ptp(hours) < 1e-6
    elif expected:
        assert stats.kstest(hours, expected.cdf).pvalue > 0.001
    # With no queue and no spare trays, blocking depends on the mean alone.
    assert_agrees(simulate(scenario, **RACK, precision=0.002))


@pytest.mark.parametrize("k", [0.5, 3.0])
def test_weibull_lifetimes_keep_their_mean_from_the_first_hour(k):
    keys = {"simulation.tray_lifetime": {"shape": "weibull", "k": k}, "failures.rack_mtbf": "never"}
    named = {"block_gpus": 72, "spare_gpus": 0, "reserved_blocks": 32}
    early, late = (simulate(refined(keys), **named, hours=hours) for hours in (2e4, 1e6))
    for result in (early, late):
        rate = 1024 / (20_000 / 36 + 24)
        assert result.failures / result.hours == pytest.approx(rate, rel=0.02)


def test_weibull_lifetimes_of_shape_one_are_exponential_with_spare_trays_too():
    keys = {
        "simulation.tray_lifetime": {"shape": "weibull", "k": 1},
        "failures.tray_mtbf": "2000 h",
    }
    assert_agrees(simulate(refined(SMALL | keys), **RACK | {"spare_gpus": 4, "reserved_blocks": 5}))


def test_run_length_of_one_checkpoint_has_its_known_distribution():
    keys = {
        "failures": {"tray_mtbf": "never", "rack_mtbf": "never", "job_mtbf": "10 h"},
        "recovery": {
            "checkpoint_period": "5 h",
            "checkpoint_save": "1 h",
            "detect": "0 s",
            "restart": "2 h",
        },
    }
    rng, finish, stall = np.random.default_rng(1), np.zeros(40_000), np.zeros(40_000)
    for n in range(len(finish)):
        setback, waited = 0, 0.0
        while (gap := rng.exponential(10)) < setback + 6:
            finish[n] += gap
            stall[n] = max(stall[n], waited + 2 * bool(setback) * (gap > 2))
            setback, waited = 2, waited + gap if gap < setback else 0.0
        finish[n] += setback + 6
        stall[n] = max(stall[n], waited + setback)
    length = simulate(refined(SMALL | keys), **RACK, work_h=5, runs=3000).run_length
    for name, q in (("p50", 0.5), ("p90", 0.9), ("p99", 0.99)):
        for found, sample in ((length.finish, finish), (length.longest_stall, stall)):
            low, high = found[name].interval_h
            assert found[name].hours == pytest.approx(np.quantile(sample, q), abs=high - low + 1e-9)


@pytest.mark.parametrize(
    "scheme",
    [
        {"recovery.scheme": "elastic", "recovery.least_share": 0.5},
        {"recovery.scheme": "replica", "recovery.loss_limit": 9, "recovery.stall": "9 s"},
    ],
)
def test_long_jobs_finish_at_the_steady_rate(scheme):
    result = simulate(refined(scheme), block_gpus=72, spare_gpus=0, work_h=2000, runs=100)
    kept = result.cett * 73_728 / result.design.job_gpus
    assert result.run_length.finish["p50"].hours == pytest.approx(2000 / kept, rel=0.005)


def test_ctrl_c_reports_what_there_is():
    def press(what, done, total):
        if done == 5:
            raise KeyboardInterrupt

    result = simulate("paper", progress=press)
    assert (result.interrupted, result.replications) == (True, 5)
    assert "Stopped early" in result.warnings[0]


def test_hardware_that_never_fails_loses_only_its_saves():
    result = simulate(refined({"failures": {"tray_mtbf": "never", "rack_mtbf": "never"}}))
    assert result.cett == pytest.approx(result.analytic_cett, rel=1e-6)
    assert result.failures == 0


@pytest.mark.parametrize(
    ("keys", "options", "words"),
    [
        ({}, {"block_gpus": 18, "spare_gpus": 0, "reserved_blocks": 0}, "never gets to save"),
        ({"failures.job_mtbf": "1 s"}, {}, "never gets to save"),
        ({}, {"precision": 1e-9}, "precision: reaching it would take"),
        ({}, {"hours": 1e15}, "the limit is"),
        ({}, {"work_h": 1e12}, "the limit is"),
        ({}, {"hours": 10, "precision": 0.1}, "only one"),
        ({}, {"hours": math.nan}, "above zero"),
        ({}, {"runs": 5}, "amount of work"),
        ({"simulation.repair_time": "lognormal"}, {}, "sigma is missing"),
        ({"simulation.repair_time": {"shape": "fixed", "k": 2}}, {}, "k has no effect"),
    ],
)
def test_impossible_or_endless_requests_end_with_a_message(keys, options, words):
    with pytest.raises(InputError, match=words):
        simulate(refined(keys), **options)


def test_the_command_has_the_promised_keys(run_json):
    data = run_json("simulate paper --seed 0 --hours 20000")
    assert {
        "cett",
        "cett_interval",
        "analytic_cett",
        "blocking_probability",
        "failures",
    } <= data.keys()
    assert (data["model"], data["hours"]) == ("paper", 20_000)
    assert data["analytic_cett"] == pytest.approx(0.68542, abs=1e-5)
