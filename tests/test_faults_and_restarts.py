"""Restarts by size, swaps, slow and silent trays, and what the job needs of a block."""

import math

import numpy as np
import pytest
from checks import assert_cells_equal_optimize

import strategies
from strategies import InputError, evaluate, load_scenario, optimize, simulate, to_text
from strategies.search.design import layout_of
from strategies.search.ranking import pick

BY_SIZE = {2048: "454 s", 4096: "545 s", 8192: "635 s", 16384: "768 s"}  # ByteRobust, Table 7.
SLOW = {"mtbf": "500000 h", "speed": 0.8, "found_after": "2 h"}
SILENT = {"mtbf": "1000000 h", "found_after": "3 h"}
ALL = {"recovery.restart": BY_SIZE, "spares.swap_time": "2 min"}
ALL |= {"failures.slow": SLOW, "failures.silent": SILENT}
ELASTIC = {"recovery.scheme": "elastic", "recovery.least_share": 0.8, "placement.group_gpus": 576}
REPLICA = {"recovery.scheme": "replica", "recovery.loss_limit": 4, "recovery.stall": "20 s"}
STORM = {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 4}}
DRAIN = {"maintenance": {"racks": 2, "lasts": "4 h"}}


def refined(keys):
    return load_scenario("paper", keys, model="refined")


def restart_s(gpus, keys=None):
    cluster = {"zones": 1, "racks_per_zone": gpus // 8, "trays_per_rack": 1, "gpus_per_tray": 8}
    keys = {"cluster": cluster, "placement": None, "strategy": [{"block_gpus": 8}]} | (keys or {})
    result = evaluate(refined({"recovery.restart": BY_SIZE} | keys), reserved_blocks=0)
    warned = any(finding.cause == "restart_extended" for finding in result.findings)
    return 3600 * result.design.restart_h, warned


def test_a_restart_is_level_below_its_table_and_extended_above_it_with_a_warning():
    assert restart_s(512) == (pytest.approx(454), False)
    assert restart_s(6144) == (pytest.approx(545 + 90 * math.log2(1.5)), False)
    assert restart_s(16384) == (pytest.approx(768), False)
    assert restart_s(65536) == (pytest.approx(768 + 2 * 133), True)
    assert restart_s(4096, {"recovery.restart_factor": 0.5})[0] == pytest.approx(272.5)


def test_a_scenario_with_all_of_these_is_saved_whole():
    scenario = refined(
        ALL | {"job.working_gpus_per_block": 32, "spares.swap_time": "1 min .. 3 min"}
    )
    assert load_scenario(scenario.to_dict()) == scenario


def test_a_spare_tray_saves_the_swap():
    scenario = refined({"spares.swap_time": "6 min", "failures.rack_mtbf": "never"})
    whole, spared = (pick(scenario, 72, spare_gpus)[0].restart_h for spare_gpus in (0, 8))
    assert whole == pytest.approx(0.2)
    assert 0.1 < spared < 0.1001


def test_unfound_trays_cost_what_an_infinite_server_queue_says():
    design = pick(refined({"failures.slow": SLOW, "failures.silent": SILENT}), 72, 8, 4)[0]
    found_at_once = refined({"failures.tray_mtbf": f"{1 / (1 / 20_000 + 3e-6)} h"})
    plain, trays = pick(found_at_once, 72, 8, 4)[0], design.job_gpus / 2
    speed, clean = 1 - 0.2 * (1 - math.exp(-trays * 2 / 5e5)), math.exp(-trays * 3 / 1e6)
    assert design.cett == pytest.approx(plain.cett * speed * clean, rel=1e-9)
    assert design.losses["corruption"] == pytest.approx(plain.cett * (1 - clean), rel=1e-9)


@pytest.mark.parametrize(
    ("keys", "spare_gpus", "reserved"),
    [
        ({"placement": None}, 0, 22),
        ({"placement": None} | STORM | DRAIN, 8, 8),
        (ELASTIC, 0, 16),
        (REPLICA | {"failures.silent": None}, 0, 32),
    ],
    ids=["synchronous", "storm and drain", "elastic", "replica"],
)
def test_all_of_them_are_within_one_percent_of_the_simulator(keys, spare_gpus, reserved):
    scenario = refined(ALL | keys)
    run = simulate(
        scenario, block_gpus=72, spare_gpus=spare_gpus, reserved_blocks=reserved, hours=6e5
    )
    assert run.cett_interval[1] / run.cett < 1.005
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
    assert run.losses.keys() == run.design.losses.keys()
    for name in run.losses.keys() & {"stragglers", "corruption", "restart"}:
        assert run.design.losses[name] == pytest.approx(run.losses[name], rel=0.05), name


def test_a_job_takes_longer_by_the_work_that_unfound_trays_cost():
    run = simulate(refined(ALL), hours=1e5, work_h=2000, runs=40)
    assert run.run_length.finish["p50"].hours == pytest.approx(2000 / run.design.ettr, rel=0.03)


@pytest.mark.parametrize("seed", range(12))
def test_the_search_is_exact_and_the_losses_sum_to_one(seed):
    rng = np.random.default_rng(seed)
    keys = ALL | {"cluster.racks_per_zone": 32, "placement.group_gpus": 144}
    keys |= {"failures.slow.mtbf": f"{10 ** rng.uniform(3.5, 6)} h"}
    keys |= {"failures.silent.found_after": f"{10 ** rng.uniform(0, 3)} h"}
    keys |= {"spares.swap_time": f"{rng.uniform(0, 30)} min"}
    keys |= [{}, STORM, DRAIN, ELASTIC | DRAIN][seed % 4]
    design = pick(refined(keys), 72 // (1 + seed % 2), 0)[0]
    layout = layout_of(design)
    every = [math.exp(layout.log_goodput(int(r)).item()) for r in layout.zone.reserves]
    assert design.goodput_gpus == pytest.approx(max(every), rel=1e-9)
    assert design.cett + sum(design.losses.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("keys", "x", "y"),
    [
        ({}, "failures.tray_mtbf", "repair.mttr"),
        (STORM, "spares.swap_time=10s:10min", "failures.slow.found_after"),
        ({}, "recovery.restart_factor=0.2:2", "failures.silent.mtbf"),
    ],
)
def test_a_cell_of_a_map_equals_optimize(keys, x, y):
    scenario = refined(ALL | keys | {"cluster.racks_per_zone": 64})
    assert_cells_equal_optimize(strategies.map_regions(scenario, x=x, y=y, points=2))


def test_the_cliff_halves_only_the_mtbfs_that_it_names():
    keys = {"placement": None, "failures.slow": SLOW | {"mtbf": "100000 h"}}
    result = optimize(refined(keys | {"strategy": [{"block_gpus": 72}]}))
    halved = {"failures.tray_mtbf": "10000 h", "failures.rack_mtbf": "5000 h"}
    fallen = pick(
        load_scenario(result.scenario, halved), reserved_blocks=result.best.reserved_blocks
    )
    assert result.cliff.goodput_gpus == pytest.approx(fallen[0].goodput_gpus, rel=1e-9)


def test_cost_prices_finding_faults_sooner():
    sooner = {"name": "Checks", "price": 1e6, "set": {"failures.silent.found_after": "20 min"}}
    scenario = refined(ALL | {"cost.gpu_price": 3e4, "upgrade": [sooner]})
    gain = optimize(load_scenario(scenario, sooner["set"])).best.goodput_gpus
    gain -= optimize(scenario).best.goodput_gpus
    assert gain > 1000
    assert f"{gain:,.0f}" in to_text(strategies.cost(scenario))


def test_blocks_that_are_too_small_for_the_job_are_left_out():
    result = optimize(load_scenario("paper", {"job.working_gpus_per_block": 36}))
    assert [design.label for design in result.ranking] == ["72 (8)", "72 (0)", "36 (0)"]
    assert "needs 36 working GPUs in a block, and it has 32" in result.excluded[0].reason
    with pytest.raises(InputError, match=r"lower job\.working_gpus_per_block"):
        evaluate(result.scenario, block_gpus=18)


def test_the_jobs_own_effective_time_leaves_out_the_spares():
    result = evaluate("paper")
    design = result.design
    assert design.ettr == pytest.approx(design.cett * 73_728 / design.job_gpus)
    assert f"{design.ettr:.2%}" in to_text(result)


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ({"recovery.restart": {2048: "9 min", 4096: "8 min"}}, "never fall"),
        ({"recovery.restart": {2048: "9 min"}}, "two or more"),
        ({"recovery.restart": {"small": "1 min", "large": "9 min"}}, "numbers of GPUs"),
        ({"recovery.restart_factor": 2}, "change recovery.restart itself"),
        (REPLICA | {"failures.silent": SILENT}, "never goes back"),
        ({"failures.slow": SLOW, "simulation.resize": {}}, "cannot run both"),
        ({"spares.swap_time": "1 min", "model": "paper"}, "refined"),
        ({"job.working_gpus_per_block": 128}, "add a larger block"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_the_remedy(keys, remedy):
    with pytest.raises(InputError, match=remedy):
        load_scenario(refined({}), keys)
