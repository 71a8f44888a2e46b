"""Serving, and standby counts and shares of whole domains that papers have published."""

import math

import numpy as np
import pytest
from checks import assert_cells_equal_optimize
from scipy import stats

import strategies
from strategies import InputError, evaluate, fewest_spares, load_scenario, simulate, to_text

SERVING = {"scheme": "serving", "detect": "1 min", "restart": "10 min"}
STORM = {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 4}}


def hosts(count, down, recovery=None, gpus=8, trays=1):
    """One zone of replicas of one rack, each of whose trays is down for a share of the time."""
    return {
        "cluster": {
            "zones": 1,
            "racks_per_zone": count,
            "trays_per_rack": trays,
            "gpus_per_tray": gpus,
        },
        "failures": {"tray_mtbf": f"{24 * (1 - down) / down} h", "rack_mtbf": "never"},
        "repair": {"mttr": "24 h"},
        "recovery": SERVING | {"detect": "0 s", "restart": "0 s"} | (recovery or {}),
        "placement": {"group_gpus": gpus * trays},
        "strategy": [{"block_gpus": gpus * trays}],
    }


def served(keys=None):
    keys = {"recovery": SERVING, "placement.group_gpus": 576} | (keys or {})
    return load_scenario("paper", keys, model="refined")


@pytest.mark.parametrize(("count", "short"), [(67, 0.001295), (68, 0.000121)])
def test_the_textbooks_shortfall_of_64_replicas(count, short):
    design = evaluate(hosts(count, 0.007, {"capacity_gpus": 512})).design
    assert design.reserved_blocks == 0
    assert design.blocking_probability == pytest.approx(short, abs=5e-7)


def test_size_gives_the_fewest_racks_and_the_hours_a_year_short():
    result = fewest_spares(hosts(8, 0.007), job_gpus=512, blocking=0.001)
    assert (result.racks_per_zone, result.design.job_gpus) == (68, 544)
    assert f"{8760 * stats.binom.sf(4, 68, 0.007):.3g} hours a year" in to_text(result)
    assert evaluate(result.scenario).design == result.design


def test_a_replica_that_restarts_does_not_serve():
    design = evaluate(hosts(70, 0.007, {"capacity_gpus": 512, "restart": "20 h"})).design
    serving = 0.993 * math.exp(-20 * 0.007 / (24 * 0.993))
    assert design.blocking_probability == pytest.approx(stats.binom.cdf(63, 70, serving), rel=1e-6)


@pytest.mark.parametrize(("machines", "standbys"), [(128, 2), (256, 2), (512, 3), (1024, 4)])
def test_byterobusts_standbys(machines, standbys):
    # Table 5 of arXiv 2509.16293. It does not give the chance of being down; this one fits all.
    result = fewest_spares(hosts(8, 0.0012), job_gpus=8 * machines, blocking=0.01)
    assert result.racks_per_zone == machines + standbys


@pytest.mark.parametrize(("gpus", "down", "whole"), [(64, 0.001, 0.94), (32, 0.004, 0.88)])
def test_the_share_of_whole_domains(gpus, down, whole):
    # Arfeen et al., arXiv 2504.06095, second-hand: domains that are hurt are dropped.
    design = evaluate(hosts(100, down, gpus=1, trays=gpus)).design
    assert design.cett == pytest.approx(whole, abs=0.007)


@pytest.mark.parametrize("keys", [{}, STORM, {"spares.swap_time": "5 min", "repair.crews": 16}])
def test_serving_is_within_one_percent_of_the_simulator(keys):
    scenario = served(keys | {"recovery.capacity_gpus": 68_000})
    run = simulate(scenario, block_gpus=72, spare_gpus=0, hours=4e5)
    assert run.design.blocking_probability > 0.003
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
    assert run.losses.keys() == run.design.losses.keys()
    assert "heckpoint" not in to_text(run) + to_text(evaluate(scenario))


@pytest.mark.parametrize("seed", range(6))
def test_the_losses_sum_to_one_even_if_the_capacity_is_out_of_reach(seed):
    capacity = int(np.random.default_rng(seed).uniform(50_000, 80_000))
    for design in strategies.optimize(served({"recovery.capacity_gpus": capacity})).ranking:
        assert design.cett + sum(design.losses.values()) == pytest.approx(1)
        assert design.job_gpus >= capacity or design.blocking_probability == 1


def test_a_shortfall_that_rows_make_too_low_is_warned_of_with_a_bound():
    row = {"racks": 8, "mtbf": "5000 h", "mttr": "6 h"}
    keys = {"cluster.zones": 2, "cluster.racks_per_zone": 64, "failures.domain": [row]}
    keys |= {"placement.group_gpus": 72, "recovery.capacity_gpus": 8000}
    scenario = served(keys | {"strategy": [{"block_gpus": 36}]})
    (warning,) = (f for f in evaluate(scenario).findings if f.cause == "shortfall_too_low")
    run = simulate(scenario, hours=1e6)
    assert 1.2 * run.design.blocking_probability < run.blocking_probability
    assert 8760 * run.blocking_probability < warning.evidence["most_h"]
    assert "never met" in evaluate(served({"recovery.capacity_gpus": 80_000})).notes[0]


def test_a_cell_of_a_map_equals_optimize():
    assert_cells_equal_optimize(strategies.map_regions(served(), points=2))


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ({"recovery.checkpoint_period": "5 min"}, "has no effect"),
        ({"recovery.checkpoint_mode": "asynchronous"}, "has no effect"),
        ({"maintenance": {"racks": 1, "lasts": "4 h"}}, "whole job"),
        ({"failures.slow": {"mtbf": "1e5 h", "speed": 0.8, "found_after": "1 h"}}, "whole job"),
        ({"placement": None}, "set placement"),
    ],
)
def test_what_has_no_meaning_in_serving_is_refused(keys, remedy):
    with pytest.raises(InputError, match=remedy):
        served(keys)
