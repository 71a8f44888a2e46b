"""`size` within a limit, with open keys, against a plan at every size."""

from itertools import product

import numpy as np
import pytest
from test_plan import QUICK, SMALL
from test_true_remarks import words

from strategies import InputError, load_scenario, plan, size
from strategies.search.plans import best_size

RACK, TRAY = 2 * 16 * 40_000, 30_000
"""The prices of one more rack in each zone, and of a tray."""


def at_every_size(scenario, budget):
    """Each size's goodput with its own plan, whose stock is cut to what the budget leaves."""
    found = {}
    for racks in range(1, int(budget // RACK) + 1):
        sized = load_scenario(scenario, {"cluster.racks_per_zone": racks})
        left = int((budget - racks * RACK) // scenario.cost.tray_price)
        if (result := plan(sized)).stock_trays > left:
            result = plan(load_scenario(sized, {"repair.stock.trays": left}))
        found[racks] = result.design.goodput_gpus
    return found


@pytest.mark.parametrize("seed", range(6))
def test_the_best_size_is_that_of_planning_every_one(seed):
    rng = np.random.default_rng(seed)
    keys = {"strategy": [{"block_gpus": 16}], "cost.tray_price": rng.uniform(1, 8) * TRAY}
    keys |= {"cost.crew_price": rng.uniform(1e5, 1e6)}
    scenario, budget = load_scenario(SMALL, keys), rng.uniform(3, 8) * RACK
    result, every = size(scenario, budget=budget), at_every_size(scenario, budget)
    assert result.racks_per_zone == max(every, key=every.get)
    assert result.design.goodput_gpus == pytest.approx(max(every.values()))
    assert result.purchase_price <= budget


@pytest.fixture(scope="module")
def wanted():
    return plan(load_scenario(QUICK, {"cluster.racks_per_zone": 8})).stock_trays


def test_one_tray_is_given_up_and_not_a_rack(wanted):
    budget = 8 * RACK + (wanted - 1) * TRAY
    result = size(QUICK, budget=budget)
    assert (result.racks_per_zone, result.purchase_price) == (8, budget)
    assert f"a stock of {wanted - 1}. With no budget, `sparing plan` would stock {wanted}" in (
        words(result)
    )
    assert "trays in stock" not in result.notes[0]
    goal = result.design.goodput_gpus
    assert size(QUICK, budget=budget, goodput=goal).scenario == result.scenario


def test_a_goal_that_leaves_nothing_for_the_stock_is_refused_with_the_most_that_can_be_had():
    goal, budget = size(QUICK, max_racks=8).design.goodput_gpus, 8 * RACK
    most = size(QUICK, budget=budget).design.goodput_gpus
    with pytest.raises(InputError, match=f"also buys the stock: .* is {most:,.0f}, with 7 racks"):
        size(QUICK, budget=budget, goodput=goal)


def test_sizes_that_got_no_plan_are_within_the_stated_bound(monkeypatch):
    dear = load_scenario(QUICK, {"cost.tray_price": 20 * TRAY})
    assert "most promising" not in words(size(dear, max_racks=8))
    monkeypatch.setattr(best_size, "MOST_PLANS", 1)
    result = size(dear, max_racks=8)
    (note,) = (each for each in result.findings if each.cause == "sizes_not_planned")
    unlimited = load_scenario(dear, {"repair.stock": None, "repair.crews": None})
    assert result.design.goodput_gpus + note.goodput_gpus == pytest.approx(
        size(unlimited, max_racks=7).design.goodput_gpus
    )


@pytest.mark.parametrize("keys", [{"repair.stock": None, "repair.crews": None}, {}])
def test_a_size_past_where_goodput_levels_off_names_a_smaller_one(keys):
    scenario = load_scenario(QUICK, keys | {"failures.tray_mtbf": "300 h"})
    result = size(scenario, max_racks=700)
    (note,) = (each for each in result.findings if each.cause == "goodput_levels_off")
    racks = note.evidence["racks_per_zone"]
    share, less = (
        plan(load_scenario(scenario, {"cluster.racks_per_zone": n})).design.goodput_gpus
        / result.design.goodput_gpus
        for n in (racks, racks - 1)
    )
    assert less < 0.99 <= share and f"{racks} racks a zone give {share:.1%}" in words(result)
    assert "levels off" not in words(size(scenario, max_racks=20))


@pytest.mark.long
def test_where_many_sizes_could_win_the_few_that_are_planned_come_close_to_the_best():
    scenario = load_scenario(QUICK, {"cost.tray_price": 10 * TRAY, "failures.tray_mtbf": "300 h"})
    result, every = size(scenario, budget=2e8), at_every_size(scenario, 2e8)
    assert "most promising" in words(result)
    assert result.design.goodput_gpus > 0.995 * max(every.values())


@pytest.mark.parametrize("stock", ["optimal", 13])
def test_one_more_crew_takes_the_place_of_a_rack(stock):
    prices = {"cost.tray_price": 100_000, "cost.crew_price": 80_000}
    asked, goal = load_scenario(QUICK, prices | {"repair.stock.trays": stock}), 187
    keys = ("cluster.racks_per_zone", "repair.crews", "repair.stock.trays")
    every = product((7, 8, 9), (1, 2, 3), range(11, 15) if stock == "optimal" else [stock])
    plans = (plan(load_scenario(asked, dict(zip(keys, each, strict=True)))) for each in every)
    enough = (each for each in plans if each.design.goodput_gpus >= goal)
    cheapest = min(enough, key=lambda each: each.yearly_cost)
    result = size(asked, goodput=goal)
    assert result.scenario == cheapest.scenario and cheapest.crews == 2
    assert "1 crew a zone, which falls short" in words(result)
