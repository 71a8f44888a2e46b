"""Life phases, against separate steady scenarios for each phase."""

import itertools
from operator import attrgetter

import numpy as np
import pytest
from checks import assert_cells_equal_optimize, first_of

from strategies import (
    InputError,
    compare,
    cost,
    evaluate,
    fewest_spares,
    load_scenario,
    map_regions,
    optimize,
    plot,
    sensitivity,
    simulate,
    size,
    to_dict,
    to_text,
    uncertainty,
)
from strategies.scenario import sampling

PHASES = [
    {"name": "bring-up", "lasts": "6 months", "factor": 4},
    {"name": "mature", "lasts": "54 months"},
]
STORM = {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 6}}


def life(keys=None):
    changes = {"placement": None, "failures.phase": PHASES} | (keys or {})
    return load_scenario("paper", changes, model="refined")


def steady(scenario, factor):
    mtbf = f"{scenario.failures.tray_mtbf / factor} h"
    return load_scenario(scenario, {"failures.phase": None, "failures.tray_mtbf": mtbf})


@pytest.mark.parametrize(
    ("spare", "cett", "reserves"), [(0, 0.657466, [59, 22]), (8, 0.638212, [7, 4])]
)
def test_reference_values(spare, cett, reserves):
    result = evaluate(life(), block_gpus=72, spare_gpus=spare)
    design = result.design
    assert design.cett == pytest.approx(cett, abs=5e-7)
    assert [phase.reserved_blocks for phase in design.phases] == reserves
    assert design.reserved_blocks == reserves[1]
    assert design.cett + sum(design.losses.values()) == pytest.approx(1, abs=1e-12)
    saved = to_dict(result)["phases"]
    assert [phase["name"] for phase in saved] == ["bring-up", "mature"]
    assert {"reserved_blocks", "cett", "goodput_gpus"} <= saved[0].keys()


@pytest.mark.parametrize(
    "keys",
    [
        STORM | {"recovery.checkpoint_period": "optimal"},
        {"placement.group_gpus": 576, "repair.crews": 40},
        {"placement.group_gpus": 576, "recovery.scheme": "elastic", "recovery.least_share": 0.8},
    ],
)
@pytest.mark.parametrize("reserved", first_of([16, None], 1))
def test_a_life_is_the_mean_of_its_phases(keys, reserved):
    scenario, named = life(keys), {"block_gpus": 72, "spare_gpus": 0, "reserved_blocks": reserved}
    design = evaluate(scenario, **named).design
    young, old = (evaluate(steady(scenario, factor), **named).design for factor in (4, 1))
    assert [p.reserved_blocks for p in design.phases] == [
        young.reserved_blocks,
        old.reserved_blocks,
    ]
    assert design.phases[0].checkpoint_period_h == pytest.approx(young.checkpoint_period_h)
    assert design.goodput_gpus == pytest.approx(0.1 * young.goodput_gpus + 0.9 * old.goodput_gpus)
    for name, share in design.losses.items():
        assert share == pytest.approx(0.1 * young.losses[name] + 0.9 * old.losses[name])


def test_one_group_size_serves_the_whole_life():
    groups = {"placement": {"group_gpus": [2304, 1728, 4608], "llm_scale": [1, 1.02, 1.04]}}
    named = {"block_gpus": 72, "spare_gpus": 0}
    each = [evaluate(life(groups), **named, group_gpus=g).design for g in (2304, 1728, 4608)]
    best = max(each, key=lambda design: design.goodput_gpus)
    assert evaluate(life(groups), **named).design == best


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ("failures.tray_mtbf", "repair.mttr"),
        ("failures.phase[bring-up].factor", "failures.phase[0].lasts=1mo:20y"),
    ],
)
def test_a_cell_of_a_map_equals_optimize(x, y):
    assert_cells_equal_optimize(map_regions(life(), x=x, y=y, points=3))


@pytest.mark.parametrize("choose", ["expected", "p5"])
def test_a_robust_schedule_equals_trying_every_pair_of_reserves(choose):
    keys = {"cluster.racks_per_zone": 10, "strategy": [{"block_gpus": 72}]}
    scenario = life(keys | {"repair.mttr": "5 h .. 100 h"})
    tables = [
        [
            evaluate(
                steady(load_scenario(scenario, {"repair.mttr": f"{h} h"}), f)
            ).goodput_by_reserve
            for h in sampling.sample(scenario, 64, 0)["repair.mttr"]
        ]
        for f in (4, 1)
    ]
    young, old = np.array(tables)
    score = {"expected": np.mean, "p5": lambda goodput: np.quantile(goodput, 0.05)}[choose]
    pairs = itertools.product(range(10), repeat=2)
    best = max(pairs, key=lambda pair: score(0.1 * young[:, pair[0]] + 0.9 * old[:, pair[1]]))
    found = uncertainty(scenario, choose=choose, samples=64).best
    assert tuple(phase.reserved_blocks for phase in found.design.phases) == best


def test_the_studies_and_the_simulator_see_the_phases():
    scenario = life({"cluster.racks_per_zone": 32, "strategy": [{"block_gpus": 72}]})
    design = optimize(scenario).best
    young, old = design.phases
    slope = sensitivity(scenario).elasticities["failures.phase[0].lasts"]
    assert slope == pytest.approx(0.09 * (young.cett - old.cett) / design.cett, rel=1e-6)
    assert size(scenario, goodput=design.goodput_gpus).racks_per_zone == 32
    needed = fewest_spares(scenario, job_gpus=7200)
    assert needed.design.blocking_probability <= 0.01 < needed.design.phases[0].blocking_probability
    assert "In bring-up, the job is blocked" in " ".join(needed.notes)
    run = simulate(scenario)
    assert run.cett == pytest.approx(design.cett, abs=0.002)
    assert abs(run.cett - old.cett) > 0.01
    assert run.cett + sum(run.losses.values()) == pytest.approx(1, abs=1e-9)


def test_a_cliff_in_a_short_phase_is_not_hidden_by_the_mean():
    scenario = life({"placement.group_gpus": 4608, "strategy": [{"block_gpus": 72}]})
    cliff, alone = (optimize(s).cliff for s in (scenario, steady(scenario, 4)))
    assert cliff.sentence == f"In bring-up: {alone.sentence}"
    assert sensitivity(scenario).cliff_edges[0].phase == "bring-up"


def test_a_job_s_own_ratios_are_taken_phase_by_phase():
    scenario = life({"strategy": [{"block_gpus": 72}]})
    whole, young, old = compare(
        [scenario, steady(scenario, 4), steady(scenario, 1)], mfu=0.4
    ).scenarios
    for figure in ("effective_training_time_ratio", "productivity.scheduling_goodput"):
        get = attrgetter(figure)
        assert get(whole) == pytest.approx(0.1 * get(young) + 0.9 * get(old))


def test_a_phase_that_needs_very_many_spares_is_no_floor_on_blocking():
    scenario = life({"failures.phase[0].factor": 100, "strategy": [{"block_gpus": 72}]})
    alone = fewest_spares(steady(scenario, 100), job_gpus=18432, blocking=0.1)
    assert fewest_spares(scenario, job_gpus=18432).racks_per_zone == alone.racks_per_zone


def test_a_life_that_differs_from_the_cost_s_lifetime_is_noted():
    priced = life({"cost.gpu_price": 1, "strategy": [{"block_gpus": 72}]})
    assert not cost(priced).notes[1:]
    assert "last 5 years in all" in cost(load_scenario(priced, {"cost.lifetime": "3 y"})).notes[-1]


def test_the_schedule_is_shown_only_where_there_are_phases():
    result = optimize(life())
    assert "59, then 22 spare blocks" in to_text(result)
    assert "The schedule for 72 (0)" in to_text(result)
    assert plot(result).axes[0].get_xlabel() == "Months in service"
    assert plot(evaluate(life({"placement.group_gpus": 576}))).axes
    assert "phase" not in to_text(optimize("paper")).lower()
    assert "phase" not in to_text(optimize("paper"), "csv")


def test_a_phase_that_is_not_much_longer_than_a_repair_is_warned_of():
    assert not any("steady state" in warning for warning in optimize(life()).warnings)
    short = optimize(life({"failures.phase[0].lasts": "3 d"}))
    assert any("bring-up lasts only 3 times the MTTR" in warning for warning in short.warnings)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"failures.phase[0].factor": 0}, r"phase\[0\].factor = 0: .*greater than 0"),
        ({"failures.phase[0].lasts": "0 d"}, r"phase\[0\].lasts .*more than zero"),
        ({"failures.phase[0].name": "mature"}, r"phase\[1\].name .*its own name"),
        ({"failures.phase": PHASES[0]}, r"each written \[\[failures.phase\]\]"),
        ({"model": "paper"}, 'failures.phase: model = "paper" cannot honour'),
    ],
)
def test_a_phase_that_makes_no_sense_is_refused_with_its_key(keys, words):
    with pytest.raises(InputError, match=words):
        load_scenario(life(), keys)


def test_phases_written_as_plain_tables_are_shown_the_right_brackets(tmp_path):
    (tmp_path / "a.toml").write_text('[failures.phase]\nlasts = "1 y"\n' * 2)
    with pytest.raises(InputError, match=r"as \[\[failures.phase\]\]"):
        load_scenario(tmp_path / "a.toml")
