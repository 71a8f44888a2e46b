"""Blocks that run on without their failed trays, beside blocks with spare trays."""

import json
import math
import pickle

import numpy as np
import pytest
from checks import assert_cells_equal_optimize

import ctmc
import strategies
from strategies import InputError, evaluate, load_scenario, optimize, simulate, to_text
from strategies.model.supply.running import failed_trays
from strategies.search.design import layout_of
from strategies.search.ranking import pick
from strategies.search.work_out import work_out

BOTH = {
    "strategy": None,
    "search": {"block_gpus": [72], "spare_gpus": [0, 4], "degraded_gpus": [4]},
}
BOTH |= {"placement": None, "performance": {"llm": {}, "degraded_overhead": 0.05}}
STORM = {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 4}}
HOURS = {"repair": {"mttr": "12 h", "hands_on": "2 h", "hours": "Mon-Fri 08:00-18:00", "crews": 6}}
ELASTIC = {"recovery.scheme": "elastic", "recovery.least_share": 0.8, "placement.group_gpus": 576}


def both(keys=None):
    return load_scenario("paper", BOTH | (keys or {}), model="refined")


def test_a_degraded_block_has_the_chain_of_one_with_spare_trays():
    spared, degraded = (
        evaluate(both(), reserved_blocks=3, **{key: 4}).design
        for key in ("spare_gpus", "degraded_gpus")
    )
    assert (degraded.label, degraded.spare_gpus, degraded.degraded_gpus) == ("72 (-4)", 0, 4)
    assert degraded.blocking_probability == spared.blocking_probability
    assert (degraded.job_gpus, degraded.losses["spare_trays"]) == (4 * 253 * 72, 0)
    moves = [(n, (n + 1) % 3, (36 - n) / 20_000) for n in range(3)] + [
        (1, 0, 1 / 24),
        (2, 0, 1 / 24),
    ]
    sound = ctmc.steady_state(ctmc.Chain(moves, states=range(3))) @ np.array([36, 35, 34])
    assert degraded.interruptions_per_h == pytest.approx(4 * 253 * (sound / 20_000 + 1 / 10_000))
    assert pickle.loads(pickle.dumps(degraded.strategy)) == degraded.strategy != spared.strategy


@pytest.mark.parametrize("discipline", ["batch", "single", "independent"])
def test_the_failed_trays_of_a_running_block_equal_its_chain(discipline):
    zone = layout_of(pick(both({"repair.discipline": discipline}), degraded_gpus=4)[0]).zone
    mending = {"batch": (0, 1), "single": (1, 1), "independent": (1, 2)}[discipline]
    moves = [(n, (n + 1) % 3, (36 - n) / 20_000) for n in range(3)]
    moves += [(1, 0, 1 / 400), (2, mending[0], mending[1] / 400)]
    expected = ctmc.steady_state(ctmc.Chain(moves, states=range(3)))
    assert failed_trays(zone, np.array([400.0])).ravel() == pytest.approx(expected, rel=1e-9)


def test_domains_that_run_degraded_lose_little():
    # Arfeen et al., arXiv 2504.06095, second-hand: with 0.4% of GPUs down, domains of 32 lose 12%
    # if those that are hurt are dropped, and at most 3% if they run on.
    tables = {
        "cluster": {"zones": 1, "racks_per_zone": 1024, "trays_per_rack": 32, "gpus_per_tray": 1},
        "failures": {"tray_mtbf": f"{24 / 0.004} h", "rack_mtbf": "never"},
        "repair": {"mttr": "24 h", "discipline": "independent"},
        "recovery": dict.fromkeys(("detect", "restart", "checkpoint_save"), "0 s"),
        "strategy": [{"block_gpus": 32, "degraded_gpus": 4}],
    }
    design = evaluate(load_scenario(tables, {"recovery.checkpoint_period": "1 s"})).design
    assert design.losses["degraded"] == pytest.approx(0.004, rel=0.02)
    assert design.cett > 0.97


@pytest.mark.parametrize(
    "keys",
    [{}, STORM | HOURS, ELASTIC, {"cluster.zones": 1, "cluster.racks_per_zone": 8}],
    ids=["plain", "storm and hours", "elastic", "small"],
)
def test_degraded_blocks_are_within_one_percent_of_the_simulator(keys):
    scenario = both(keys)
    run = simulate(scenario, degraded_gpus=4, hours=2e8 / scenario.cluster.racks)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
    assert run.losses.keys() == run.design.losses.keys()
    assert run.design.losses["degraded"] == pytest.approx(run.losses["degraded"], rel=0.25)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_is_exact_and_the_losses_sum_to_one(seed):
    rng = np.random.default_rng(seed)
    keys = {"cluster.racks_per_zone": 16, "failures.tray_mtbf": f"{10 ** rng.uniform(3, 4)} h"}
    life = {"failures.phase": [{"lasts": "6 months", "factor": 3}, {"lasts": "54 months"}]}
    keys |= [{}, STORM, life, {"spares.backfill_value": 0.4}][seed % 4]
    design = pick(both(keys), degraded_gpus=4)[0]
    best = 0
    for share, phase in layout_of(design).phases:
        best += share * max(work_out(phase, int(r)).value_gpus for r in phase.zone.reserves)
    assert design.value_gpus == pytest.approx(best, rel=1e-9)
    assert design.cett + sum(design.losses.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("keys", "y"),
    [
        ({}, "repair.mttr"),
        (STORM, "performance.degraded_overhead"),
        ({"repair.crews": 9}, "repair.mttr"),
    ],
)
def test_a_cell_of_a_map_equals_optimize(keys, y):
    assert_cells_equal_optimize(strategies.map_regions(both(keys), y=y, points=2))


def test_a_search_takes_a_span_of_degraded_gpus_in_place_of_spares():
    keys = {"search": {"block_gpus": [36], "degraded_gpus": {"min": 0, "max": 8, "step": 4}}}
    assert {d.label for d in optimize(both(keys)).ranking} == {"36 (0)", "36 (-4)", "36 (-8)"}


def test_every_command_tells_degraded_blocks_from_whole_ones(run, run_json, tmp_path):
    scenario = both({"cost.gpu_price": 4e4, "repair.mttr": "23 h .. 25 h"})
    best = optimize(scenario).best
    assert best.label == "72 (-4)"
    robust = strategies.uncertainty(scenario, samples=64)
    assert math.isclose(robust.best.expected_goodput_gpus, best.goodput_gpus, rel_tol=1e-3)
    for result in (
        robust,
        strategies.plan(scenario),
        strategies.sensitivity(scenario),
        strategies.sweep(scenario, "repair.mttr", points=3),
        strategies.map_regions(scenario, points=4),
        strategies.fewest_spares(scenario, job_gpus=9000),
    ):
        assert "72 (-4)" in to_text(result) or "run on without up to 4" in to_text(result)
    (tmp_path / "both.json").write_text(json.dumps(scenario.to_dict()))
    assert run_json("evaluate both.json --degraded-gpus 4")["degraded_gpus"] == 4
    assert run_json("evaluate both.json --spare-gpus 0")["degraded_gpus"] == 0
    run("map both.json --points 4 --data cells.csv")
    assert "degraded_gpus" in (tmp_path / "cells.csv").read_text()
    assert "degraded" not in run("optimize paper --format csv").stdout


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        (
            {"search": None, "strategy": [{"block_gpus": 72, "spare_gpus": 2, "degraded_gpus": 2}]},
            "only one",
        ),
        ({"search.degraded_gpus": [3]}, "multiple of 2"),
        ({"search.degraded_gpus": None}, "no strategy has degraded_gpus"),
        ({"model": "paper"}, "refined"),
        ({"simulation.resize": {}}, "remove one"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_the_remedy(keys, remedy):
    with pytest.raises(InputError, match=remedy):
        load_scenario(both(), keys)
