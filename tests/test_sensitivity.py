import math

import numpy as np
import oracle
import pytest
from checks import first_of

from strategies import InputError, load_scenario, optimize, sensitivity, sweep, to_text
from strategies.scenario.cells import with_values
from strategies.scenario.keys import numeric_keys

FREE = {"placement": None}


def moved(scenario, key, factor):
    return with_values(scenario, {key: numeric_keys(scenario)[key].value * factor})


@pytest.mark.parametrize("model", ["paper", "refined"])
@pytest.mark.parametrize("keys", [{}, FREE, FREE | {"failures.job_mtbf": "9 h"}])
def test_elasticities_match_finite_differences_of_an_independent_model(keys, model):
    scenario = load_scenario("paper", keys, model=model)
    result = sensitivity(scenario)
    design = (result.design.block_gpus, result.design.spare_gpus, result.design.reserved_blocks)
    assert {"failures.tray_mtbf", "repair.mttr", "recovery.restart"} <= result.elasticities.keys()
    for key, slope in result.elasticities.items():
        low, high = (
            oracle.goodput(moved(scenario, key, math.exp(h)), *design) for h in (-1e-4, 1e-4)
        )
        assert slope == pytest.approx(math.log(high / low) / 2e-4, abs=1e-6), key


@pytest.mark.parametrize(
    "scenario",
    first_of([load_scenario("paper", FREE), load_scenario("starter", {"repair.crews": 9})], 1),
)
def test_either_side_of_each_break_even_point_has_the_winner_named(scenario):
    result = sensitivity(scenario)
    assert result.break_even
    for point in result.break_even:
        step = 1 + math.copysign(1e-5, point.factor - 1)
        near, far = (
            optimize(moved(scenario, point.key, point.factor * f)).best for f in (1 / step, step)
        )
        assert near.label == result.design.label
        assert (far.block_gpus, far.spare_gpus) == (point.block_gpus, point.spare_gpus)


def test_the_cliff_is_flagged_unasked_with_its_distance(run):
    assert "61,631 to 6,847" in run("sensitivity paper --set placement=").stdout.split("\n")[0]
    scenario = load_scenario("paper", FREE)
    edge = sensitivity(scenario).cliff_edges[0]
    worse = moved(
        moved(scenario, "failures.tray_mtbf", edge.factor), "failures.rack_mtbf", edge.factor
    )
    cett = oracle.cett_by_reserve(worse, 72, 0)
    assert cett[22] / cett.max() == pytest.approx(0.8, abs=1e-5)


def test_the_tornado_holds_the_design_or_reoptimizes_it_over_the_stated_range():
    scenario = load_scenario(
        "paper", FREE | {"repair.mttr": {"value": "24 h", "low": "8 h", "high": "3 d"}}
    )
    swings = {s.key: s for s in sensitivity(scenario, ranges=["cluster.zones=2:8"]).tornado}
    for key, ends in (("repair.mttr", (8, 72)), ("cluster.zones", (2, 8))):
        assert swings[key].stated
        for side, value in enumerate(ends):
            there = with_values(scenario, {key: value})
            assert swings[key].held_goodput_gpus[side] == pytest.approx(
                oracle.goodput(there, 72, 0, 22)
            )
            assert swings[key].reoptimized_goodput_gpus[side] == pytest.approx(
                optimize(there).best.goodput_gpus
            )


def test_keys_at_the_end_of_their_range_get_one_sided_slopes():
    keys = {"repair.automatic": {"share": 1, "mttr": "2 h"}, "performance.hardware.power_cap": 1}
    result = sensitivity(load_scenario("starter", keys))
    assert np.isfinite(list(result.elasticities.values())).all()
    assert result.elasticities["repair.automatic.share"] > 0


def test_a_sweep_equals_optimize_for_every_strategy():
    result = sweep("paper", "recovery.restart=1min:1h", points=3)
    for n, value in enumerate(result.values):
        ranking = optimize(with_values(result.scenario, {"recovery.restart": value})).ranking
        expected = {(d.block_gpus, d.spare_gpus): d.goodput_gpus for d in ranking}
        assert {
            (c.block_gpus, c.spare_gpus): c.goodput_gpus[n] for c in result.curves
        } == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "words"), [("repair.mttr=9h:1h", "rise"), ("mttr=1h:2h", "repair.mttr")]
)
def test_a_reversed_range_or_an_unknown_key_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        sensitivity("paper", ranges=[text])


def test_a_held_design_keeps_its_job_size_and_a_sweep_warns_at_its_ends():
    held = sweep("paper", "cluster.racks_per_zone=251:257", points=7).held_goodput_gpus
    larger = load_scenario("paper", {"cluster.racks_per_zone": 257})
    assert (held[0], held[-1]) == (0, pytest.approx(oracle.goodput(larger, 72, 8, 5)))
    crews = sweep(load_scenario("paper", model="refined"), "repair.crews=1:30", points=3)
    assert "wait for crews" in crews.warnings[0]


def test_progress_names_each_step_in_turn():
    steps = []
    sensitivity("paper", progress=lambda what, done, total: steps.append((done, total)))
    assert steps == [(done, len(steps)) for done in range(4)]


def test_a_coarse_sweep_says_only_between_which_points_the_winner_changes():
    scenario = load_scenario("paper", {"placement": None})
    result = sweep(scenario, "failures.tray_mtbf=1000h:100000h", points=3)
    assert "from somewhere between 10,000 h and 100,000 h" in " ".join(to_text(result).split())
