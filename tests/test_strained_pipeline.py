"""Repairs at the extremes of their time scales, where the model's numerical method is strained."""

from itertools import product

import numpy as np
import pytest

from strategies import evaluate, load_scenario, simulate
from strategies.model.supply.pipeline.merging import merged
from strategies.search.ranking import pick
from strategies.search.validity import estimated_error


def site(zones, racks, trays, strategy, failures, repair):
    cluster = {"zones": zones, "racks_per_zone": racks, "trays_per_rack": trays, "gpus_per_tray": 4}
    keys = {"cluster": cluster, "placement": None, "failures": failures, "repair": repair}
    recovery = {"detect": "10 s", "restart": "30 s", "checkpoint_save": "1 s"}
    keys |= {"strategy": [strategy], "recovery": recovery | {"checkpoint_period": "60 s"}}
    return load_scenario("paper", keys, model="refined")


def warnings_of(scenario, reserved):
    findings = evaluate(scenario, reserved_blocks=reserved).findings
    return [finding.cause for finding in findings if finding.severity == "warning"]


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
    assert "busy_crews" in warnings_of(scenario, 2500)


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


def test_automatic_repairs_do_not_hide_what_brief_storms_do_to_slow_tickets():
    storm = {"share": 0.0094, "lasts": "1.3 h", "factor": 45}
    failures = {"tray_mtbf": "35000 h", "rack_mtbf": "41000 h", "storm": storm}
    repair = {"mttr": "540 h", "hands_on": "9 h", "hours": "weekdays 9-17"}
    repair |= {"automatic": {"share": 0.58, "mttr": "7 h"}}
    scenario = site(2, 728, 18, {"block_gpus": 72}, failures, repair)
    run = simulate(scenario, reserved_blocks=108, hours=1e7)
    assert run.blocking_probability > 0.1
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_storms_are_followed_for_longer_than_a_repair_that_takes_years():
    storm = {"share": 0.185, "lasts": "950 h", "factor": 4}
    failures = {"tray_mtbf": "240000 h", "rack_mtbf": "never", "storm": storm}
    repair = {"mttr": "460 h", "hours": "Mon 9-12"}
    run = simulate(
        site(1, 2000, 2, {"block_gpus": 8}, failures, repair), reserved_blocks=400, hours=1e9
    )
    assert 0.02 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def chance_out(trays, spares, rate, work_h, tests_h, share, automatic_h):
    """From the whole chain of a block with a visit for each tray. A state counts those by stage."""
    running = [s for s in product(range(spares + 1), repeat=3) if sum(s) <= spares]
    number = {state: n for n, state in enumerate([*running, "work", "tests", "automatic"])}
    moves = [("work", "tests", 1 / work_h), ("tests", (0, 0, 0), 1 / tests_h)]
    moves.append(("automatic", (0, 0, 0), 1 / automatic_h))
    for state in running:
        (work, tests, automatic), failing = state, (trays - sum(state)) * rate
        after = (work + 1, tests, automatic), (work, tests, automatic + 1)
        ticket, quick = ("work", "automatic") if sum(state) == spares else after
        moves += [(state, ticket, failing * (1 - share)), (state, quick, failing * share)]
        moves.append((state, (work - 1, tests + 1, automatic), work / work_h))
        moves.append((state, (work, tests - 1, automatic), tests / tests_h))
        moves.append((state, (work, tests, automatic - 1), automatic / automatic_h))
    generator = np.zeros((len(number),) * 2)
    for source, target, speed in moves:
        if speed:
            generator[number[source], [number[target], number[source]]] += speed, -speed
    generator[:, 0] = 1
    return np.linalg.solve(generator.T, np.eye(len(number))[0])[-3:].sum()


@pytest.mark.parametrize(("spares", "automatic_h"), [(2, 4), (3, 20), (8, 300)])
def test_a_visit_for_each_tray_keeps_tests_and_automatic_repairs_apart(spares, automatic_h):
    repair = {"mttr": "100 h", "hands_on": "30 h", "discipline": "independent"}
    repair |= {"automatic": {"share": 0.6, "mttr": f"{automatic_h} h"}}
    strategy = {"block_gpus": 144, "spare_gpus": 4 * spares}
    scenario = site(1, 1, 36, strategy, {"tray_mtbf": "2000 h", "rack_mtbf": "never"}, repair)
    exact = chance_out(36, spares, 1 / 2000, 30, 70, 0.6, automatic_h)
    assert pick(scenario)[0].blocking_probability == pytest.approx(exact, rel=1e-6)


def storms(share, hours, factor):
    return {"storm": {"share": share, "lasts": f"{hours} h", "factor": factor}}


@pytest.mark.parametrize(
    ("shape", "spares", "failures", "repair", "reserved", "cause"),
    [
        pytest.param(
            (2, 32, 18), 2, {"tray_mtbf": "2700 h"},
            {"mttr": "7 min", "hours": "Mon 9-12", "discipline": "single"}
            | {"stock": {"trays": 17, "lead_time": "80 h"}},
            7, "late_parts", id="a rest longer than the lead time",
        ),
        pytest.param(
            (1, 572, 8), 2, {"tray_mtbf": "1880 h"},
            {"mttr": "5 min", "stock": {"trays": 0, "lead_time": "3940 h"}},
            488, "late_parts", id="most blocks out for parts",
        ),
        pytest.param(
            (1, 540, 8), 4, {"tray_mtbf": "3100 h"} | storms(0.186, 126, 16),
            {"mttr": "300 h", "hands_on": "41 h", "hours": "daily 9-10"},
            149, "storm_repairs", id="many storms within one repair",
        ),
        pytest.param(
            (1, 476, 36), 14, {"tray_mtbf": "5030 h"},
            {"mttr": "1610 h", "hands_on": "64 h", "discipline": "independent"}
            | {"automatic": {"share": 0.18, "mttr": "290 h"}, "hours": "Tue, Fri 8-16"},
            70, "visit_per_tray", id="too many spares to keep the stages apart",
        ),
    ],
)  # fmt: skip
def test_the_model_warns_where_it_is_known_to_miss(
    shape, spares, failures, repair, reserved, cause
):
    strategy = {"block_gpus": 4 * shape[2], "spare_gpus": 4 * spares}
    scenario = site(*shape, strategy, {"rack_mtbf": "100000 h"} | failures, repair)
    assert pick(scenario, reserved_blocks=reserved)[0].blocking_probability < 0.2
    assert cause in warnings_of(scenario, reserved)


def test_a_drained_rack_holds_no_working_block_so_its_faults_do_not_stop_the_job():
    failures = {"tray_mtbf": "17000 h", "rack_mtbf": "300 h"}
    scenario = site(4, 344, 8, {"block_gpus": 8}, failures, {"mttr": "10 min"})
    drained = load_scenario(scenario, {"maintenance": {"racks": 80, "lasts": "4 h"}})
    run = simulate(drained, reserved_blocks=4 * 80 + 12, hours=2e5)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.003)


def test_crews_for_a_long_slow_queue_that_never_waits_are_as_good_as_unlimited_ones():
    def blocked(crews):
        repair = {"mttr": "103 h", "hours": "Tue, Fri 8-16", "crews": crews}
        repair |= {"automatic": {"share": 0.3, "mttr": "1 h"}}
        failures = {"tray_mtbf": "5240 h", "rack_mtbf": "never"}
        scenario = site(1, 12384, 2, {"block_gpus": 8}, failures, repair)
        return pick(scenario, reserved_blocks=2900, solver="closed-form")[0].blocking_probability

    assert 0.01 < blocked(None) < 0.2
    assert blocked(4796) == pytest.approx(blocked(None), abs=0.005)


def test_the_estimate_covers_a_deep_backlog_that_keeps_hundreds_of_blocks_out():
    repair = {"mttr": "42 min", "discipline": "single"}
    repair |= {"stock": {"trays": 0, "lead_time": "2720 h"}}
    failures = {"tray_mtbf": "7630 h", "rack_mtbf": "never"}
    scenario = site(1, 2200, 8, {"block_gpus": 32, "spare_gpus": 8}, failures, repair)
    run = simulate(scenario, reserved_blocks=890, hours=1e7)
    assert abs(run.analytic_cett / run.cett - 1) < estimated_error(run.design)


def test_moves_that_often_block_a_small_zone_get_a_warning():
    failures, repair = {"tray_mtbf": "5940 h", "rack_mtbf": "never"}, {"mttr": "756 h"}
    keys = {"maintenance": {"racks": 1, "lasts": "15 min"}}
    keys |= {"recovery.detect": "5 min", "recovery.restart": "7 min"}
    scenario = load_scenario(site(1, 5, 4, {"block_gpus": 8}, failures, repair), keys)
    run = simulate(scenario, reserved_blocks=4, hours=3e6)
    assert 0.03 < run.analytic_cett / run.cett - 1 < estimated_error(run.design)
    assert "blocking_moves" in warnings_of(scenario, 4)


def test_blocks_that_are_hardly_ever_up_still_get_their_figures():
    repair = {"mttr": "24 h", "discipline": "single", "stock": {"trays": 0, "lead_time": "8000 h"}}
    strategy, failures = (
        {"block_gpus": 72, "spare_gpus": 20},
        {"tray_mtbf": "50 h", "rack_mtbf": "never"},
    )
    design = evaluate(site(2, 1, 18, strategy, failures, repair)).design
    assert design.repair.mean_backorders == pytest.approx(2 * 6, rel=0.05)
