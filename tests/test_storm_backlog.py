"""Storms that swamp the crews, whose backlog the model must follow far enough and finely enough."""

import numpy as np
import pytest

from strategies import evaluate, load_scenario, simulate
from strategies.model.supply.pipeline.merging import merged
from strategies.search.ranking import pick


def site(zones, racks, trays, strategy, failures, repair):
    cluster = {"zones": zones, "racks_per_zone": racks, "trays_per_rack": trays, "gpus_per_tray": 4}
    keys = {"cluster": cluster, "placement": None, "failures": failures, "repair": repair}
    recovery = {"detect": "10 s", "restart": "30 s", "checkpoint_save": "1 s"}
    keys |= {"strategy": [strategy], "recovery": recovery | {"checkpoint_period": "60 s"}}
    return load_scenario("paper", keys, model="refined")


def quick_repairs(repair):
    """A storm lasts for four thousand repairs, and fails five trays for each that a crew mends."""
    storm = {"share": 0.074, "lasts": "700 h", "factor": 11}
    failures = {"tray_mtbf": "4600 h", "rack_mtbf": "75000 h", "storm": storm}
    repair = {"mttr": "10 min", "crews": 1} | repair
    return site(1, 1480, 16, {"block_gpus": 16, "spare_gpus": 4}, failures, repair)


def test_a_backlog_is_followed_through_a_storm_that_lasts_for_thousands_of_repairs():
    run = simulate(quick_repairs({}), reserved_blocks=71, hours=1e6)
    assert run.blocking_probability > 0.05
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.long
def test_a_backlog_that_is_too_slow_to_follow_gets_a_warning():
    scenario = quick_repairs({"automatic": {"share": 0.1, "mttr": "0.1 s"}})
    result = evaluate(scenario, reserved_blocks=2500)
    assert "busy_crews" in [f.cause for f in result.findings if f.severity == "warning"]


def test_cett_is_steady_under_tiny_changes_though_a_backlog_has_hundreds_of_tickets():
    def cett(mtbf_h):
        storm = {"share": 0.149, "lasts": "414 h", "factor": 14.5}
        failures = {"tray_mtbf": f"{mtbf_h} h", "rack_mtbf": "54600 h", "storm": storm}
        repair = {"mttr": "9.31 h", "crews": 19, "hours": "weekdays 9-17"}
        scenario = site(4, 1544, 2, {"block_gpus": 4}, failures, repair)
        return pick(scenario, reserved_blocks=920, solver="closed-form")[0].cett

    found = [cett(7030 + change) for change in (0, 0.001, 0.002, 0.003)]
    assert max(found) / min(found) < 1.003


def test_late_parts_block_the_job_whether_or_not_storms_also_swamp_the_crews():
    storm = {"share": 0.047, "lasts": "29.9 h", "factor": 14.8}
    failures = {"tray_mtbf": "31800 h", "rack_mtbf": "18600 h", "storm": storm}
    stock = {"trays": 460, "lead_time": "2010 h", "share": 0.7}
    repair = {"mttr": "18.7 h", "crews": 2, "stock": stock}
    scenario = site(4, 152, 18, {"block_gpus": 72, "spare_gpus": 12}, failures, repair)
    run = simulate(scenario, reserved_blocks=2, hours=1e7)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_merging_keeps_the_values_of_a_point_that_weighs_less_than_a_rounding_error(seed):
    rng = np.random.default_rng(seed)
    weight, key = np.append(rng.random(7), 1e-17), np.append(np.full(7, 1e-3 * rng.random()), 0.1)
    *values, weights = merged(weight, key, np.zeros(8), np.array([key, 1 - key]))
    assert weights[1] == pytest.approx(1e-17, rel=1e-6, abs=0)
    assert np.array(values)[:, 1] == pytest.approx([0.1, 0.9], rel=1e-6)
