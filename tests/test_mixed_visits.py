"""Blocks with spare trays, automatic repairs and storms, against their whole chains."""

from dataclasses import replace

import numpy as np
import pytest

from strategies import load_scenario, simulate
from strategies.model.supply import storm
from strategies.search.design import layout_of
from strategies.search.ranking import pick


def scenario(spares, share, automatic_h, mttr_h, weather, racks=64):
    cluster = {"zones": 1, "racks_per_zone": racks, "trays_per_rack": 72, "gpus_per_tray": 1}
    keys = {"cluster": cluster, "placement": None}
    keys["failures"] = {"tray_mtbf": "5710 h", "rack_mtbf": "never", "storm": weather}
    keys["repair"] = {"mttr": f"{mttr_h} h"}
    keys["repair"]["automatic"] = {"share": share, "mttr": f"{automatic_h} h"}
    keys["strategy"] = [{"block_gpus": 72, "spare_gpus": spares}]
    return load_scenario("paper", keys, model="refined")


def drawn(seed):
    rng = np.random.default_rng(seed)
    automatic_h, mttr_h, lasts_h, factor = np.exp(rng.uniform([-2, 1, -1, 0.5], [3, 6, 6, 4.5]))
    weather = {"share": rng.uniform(0.01, 0.4), "lasts": f"{lasts_h} h", "factor": float(factor)}
    chosen = scenario(1 + seed % 4, rng.uniform(0.05, 0.95), automatic_h, mttr_h, weather, racks=2)
    return layout_of(pick(chosen, reserved_blocks=0)[0]).zone


def block_generator(zone, rate):
    """After the sound block, each kind of visit has a state for each number of failed trays."""
    inputs, last = zone.inputs, zone.spare_trays + 1
    share = inputs.automatic_share.item()
    kinds = [(0, share, inputs.automatic_mttr_h.item()), (last, 1 - share, inputs.mttr_h.item())]
    moves = np.zeros((2 * last + 1,) * 2)
    for first, chance, hours in kinds:
        moves[0, first + 1] = 72 * rate * chance
        moves[first + 1 : first + last + 1, 0] = 1 / hours
        for failed in range(1, last - 1):
            moves[first + failed, first + failed + 1] = (72 - failed) * rate
        moves[[last - 1, 2 * last - 1], first + last] = (73 - last) * rate * chance
    return moves - np.diag(moves.sum(axis=1))


def steady_state(generator):
    return np.linalg.solve(
        np.c_[np.ones(len(generator)), generator[:, 1:]].T, np.eye(len(generator))[0]
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_conditions_give_one_block_and_two_their_exact_chances_of_being_out(seed):
    zone = drawn(seed)
    weather, size = zone.inputs.storm, 2 * zone.spare_trays + 3
    ends = 1 / weather.lasts_h.item()
    begins = ends * weather.share.item() / (1 - weather.share.item())
    generator = np.kron([[-begins, begins], [ends, -ends]], np.eye(size**2))
    for regime, rate in enumerate(weather.tray_rates(zone.inputs.tray_rate)):
        one, same = block_generator(zone, rate.item()), np.eye(size)
        generator += np.kron(np.diag(np.eye(2)[regime]), np.kron(one, same) + np.kron(same, one))
    pair, out = steady_state(generator).reshape(2, size, size), [size // 2, size - 1]

    # A large zone gets enough points for the rule to hold both moments.
    conditions = storm.storm_conditions(zone.with_racks(5000))
    for regime in range(2):
        own = conditions.regime == regime
        weight, chance = conditions.weight[own, 0], conditions.chance_out[own, 0]
        assert weight @ chance == pytest.approx(pair[regime, out].sum(), rel=1e-7)
        assert weight @ chance**2 == pytest.approx(pair[regime, out][:, out].sum(), rel=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_a_constant_rate_is_found_again_from_its_chance_of_being_out(seed):
    zone, rates = drawn(seed), np.geomspace(1e-12, 10, 200)[:, None]
    chances = storm.chance_out(zone, rates)
    exact = steady_state(block_generator(zone, rates[130, 0]))[[zone.spare_trays + 1, -1]].sum()
    assert chances[130, 0] == pytest.approx(exact, rel=1e-8)
    assert storm.equivalent_tray_rate(zone, chances) == pytest.approx(rates, rel=1e-8)


@pytest.mark.parametrize("share", [0.0, 1.0])
def test_one_kind_of_visit_among_mixed_cells_fares_as_it_does_alone(share):
    zone = drawn(1).with_racks(5000)
    alone = replace(zone.inputs, automatic_share=np.zeros(1))
    alone = replace(alone, mttr_h=alone.automatic_mttr_h if share else alone.mttr_h)
    mixed = replace(zone.inputs, automatic_share=np.array([[share], [0.5]]))
    one, two = (storm.storm_conditions(zone.with_inputs(inputs)) for inputs in (alone, mixed))
    assert two.mean(two.chance_out**2)[0] == pytest.approx(one.mean(one.chance_out**2)[0], rel=1e-8)


def test_a_second_failure_in_one_brief_storm_takes_a_block_out_during_a_quick_visit_too():
    brief = {"share": 0.087, "lasts": "15 min", "factor": 99}
    run = simulate(scenario(1, 0.87, 5.44, 252, brief), reserved_blocks=6, hours=4e6)
    assert 0.05 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
