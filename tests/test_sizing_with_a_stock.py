"""Sizes for a job, a goodput or a budget where the stock has a say in the answer."""

import pytest
from test_true_remarks import words

from strategies import compare, cost, evaluate, fewest_spares, load_scenario, optimize, plan, size

SITE = {
    "cluster": {"zones": 2, "racks_per_zone": 100, "trays_per_rack": 18, "gpus_per_tray": 4},
    "failures": {"tray_mtbf": "10000 h", "rack_mtbf": "20000 h"},
    "repair": {
        "mttr": "24 h",
        "hands_on": "2 h",
        "crews": "optimal",
        "stock": {"trays": "optimal", "lead_time": "8 weeks"},
    },
    "recovery": {
        "checkpoint_period": "optimal",
        "checkpoint_save": "5 s",
        "detect": "60 s",
        "restart": "6 min",
    },
    "strategy": [{"block_gpus": 72}, {"block_gpus": 72, "spare_gpus": 4}],
    "cost": {"gpu_price": 40_000, "tray_price": 160_000, "crew_price": 600_000},
}


def at(scenario, racks):
    return load_scenario(scenario, {"cluster.racks_per_zone": racks})


@pytest.mark.parametrize("target", [0.005, 0.011, 0.015, 0.05])
def test_the_fewest_racks_are_found_although_more_drain_the_shelf(target):
    keys = {"failures.tray_mtbf": "5000 h", "repair.crews": 1, "repair.stock.trays": 581}
    scenario, working = load_scenario(SITE, keys | {"strategy": [{"block_gpus": 72}]}), 49
    blocking = {
        racks: evaluate(at(scenario, racks), reserved_blocks=racks - working).design
        for racks in range(working, 110)
    }
    blocking = {racks: design.blocking_probability for racks, design in blocking.items()}
    assert blocking[69] > 2 * blocking[61]
    fewest = min(racks for racks in blocking if blocking[racks] <= target)
    assert fewest_spares(scenario, job_gpus=7000, blocking=target).racks_per_zone == fewest


def test_a_job_does_not_get_the_stock_of_a_far_larger_cluster():
    phases = [{"lasts": "6 months", "factor": 2}, {"lasts": "54 months"}]
    asked = load_scenario(SITE, {"failures.phase": phases, "repair.stock.lead_time": "16 weeks"})
    result = fewest_spares(asked, job_gpus=12_000, blocking=0.05)
    trays = result.scenario.repair.stock.trays
    fewer = load_scenario(result.scenario, {"repair.stock.trays": trays - 1})
    assert "enough for the job" in words(result)
    assert fewest_spares(fewer, job_gpus=12_000, blocking=0.05).racks_per_zone > (
        result.racks_per_zone
    )


def test_a_few_more_trays_take_the_place_of_a_whole_group_of_racks():
    keys = {"failures.tray_mtbf": "40000 h", "placement.group_gpus": [1152]}
    asked, goal = load_scenario(SITE, keys), 6790
    result = size(asked, goodput=goal)
    planned = plan(at(asked, result.racks_per_zone))
    assert planned.design.goodput_gpus < goal <= optimize(result.scenario).best.goodput_gpus
    assert f"would choose {planned.stock_trays} trays in stock" in words(result)
    plans = (plan(at(asked, racks)) for racks in range(result.racks_per_zone, 80))
    by_plan = next(each for each in plans if each.design.goodput_gpus >= goal)
    assert cost(result.scenario).yearly_cost < 0.85 * by_plan.yearly_cost
    assert size(asked, goodput=goal, budget=result.purchase_price).scenario == result.scenario
    assert compare([asked], equal="goodput", target=goal).scenarios[0].scenario == result.scenario


@pytest.mark.parametrize("budget", [113e6, 150e6, 200e6])
def test_equal_cost_and_a_budget_give_one_answer(budget):
    sized, compared = size(SITE, budget=budget), compare([SITE], equal="cost", target=budget)
    assert compared.scenarios[0].scenario == sized.scenario
    assert sized.purchase_price <= budget
    assert ("The budget leaves" in words(compared)) == ("The budget leaves" in words(sized))
    assert words(sized).startswith("Of the plans for each size within the limit")
