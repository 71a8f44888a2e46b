"""Plans, waits and comparisons where there is backfill, or a capacity to serve."""

import csv
from statistics import fmean

import pytest
from test_sizing_with_a_stock import SITE
from test_true_remarks import words

import strategies
from strategies import InputError, compare, cost, evaluate, load_scenario, plan, simulate, size

GIVEN = {"repair.crews": 2, "strategy": [{"block_gpus": 72}]}
SERVING = {
    "recovery": {
        "scheme": "serving",
        "capacity_gpus": 13_900,
        "detect": "1 min",
        "restart": "5 min",
    },
    "placement.group_gpus": [72],
    "strategy": [{"block_gpus": 72}],
}


@pytest.mark.parametrize(("reserved", "error"), [(10, 0.035), (30, 0.01), (80, 0.01)])
def test_an_idle_degraded_block_lends_only_its_sound_trays(reserved, error):
    """The model takes a small reserve for fresher than it is, since its size varies widely."""
    keys = GIVEN | {"repair.stock.trays": 0, "spares.backfill_value": 0.9}
    keys |= {"failures.tray_mtbf": "15000 h", "strategy": [{"block_gpus": 72, "degraded_gpus": 24}]}
    scenario = load_scenario(SITE, keys)
    design = evaluate(scenario, reserved_blocks=reserved).design
    runs = [simulate(scenario, reserved_blocks=reserved, hours=5e5, seed=n) for n in range(16)]
    assert design.backfill_gpus == pytest.approx(fmean(r.backfill_gpus for r in runs), rel=error)
    missing = 4 * design.repair.mean_backorders
    assert missing > 500
    assert design.backfill_gpus + design.job_gpus < scenario.cluster.gpus - missing * reserved / 100


@pytest.mark.parametrize("value", [0.1, 0.6])
def test_a_wait_costs_what_ending_it_would_add_to_the_value(value):
    keys = GIVEN | {"repair.stock.trays": 450, "spares.backfill_value": value}
    result = evaluate(scenario := load_scenario(SITE, keys))
    ample = evaluate(load_scenario(scenario, {"repair.stock": None})).design
    (wait,) = (each for each in result.findings if each.cause == "too_little_stock")
    assert wait.goodput_gpus == pytest.approx(ample.value_gpus - result.design.value_gpus)
    assert "counting backfill" in words(result)


def test_every_command_gives_the_hours_short_of_a_capacity():
    asked = load_scenario(SITE, SERVING)
    hours = f"{8760 * plan(asked).design.blocking_probability:,.0f}"
    for result in (plan(asked), cost(asked), size(asked, max_racks=100)):
        assert f"Fewer than 13,900 GPUs serve for {hours} hours a year." in words(result)
    assert f"(GPUs) 13,900 Hours a year short of it {hours}" in words(compare([asked]))


def test_a_capacity_that_no_plan_meets_is_named():
    with pytest.raises(InputError, match="capacity_gpus = 15,000 is never met on 14,400 GPUs"):
        plan(load_scenario(load_scenario(SITE, SERVING), {"recovery.capacity_gpus": 15_000}))
    with pytest.raises(InputError, match="13,900 is never met with up to 69 racks a zone"):
        size(load_scenario(SITE, SERVING), budget=400e6)
    with pytest.raises(InputError, match="13,900 is never met on 9,936 GPUs"):
        compare([load_scenario(SITE, SERVING)], equal="cost", target=400e6)


def test_a_what_if_is_planned_afresh_although_the_budget_cut_the_stock():
    slower = {"repair.stock.lead_time": "16 weeks"}
    result = compare([SITE], equal="cost", target=113e6, what_if=slower)
    (cut,) = result.scenarios
    uncut = load_scenario(SITE, {"cluster.racks_per_zone": cut.racks_per_zone})
    assert cut.scenario.repair.stock.trays < (trays := plan(uncut).stock_trays)
    assert cut.what_if.scenario == plan(load_scenario(uncut, slower)).scenario
    added = cut.what_if.design.goodput_gpus - cut.design.goodput_gpus
    assert cut.what_if.added_goodput_gpus == added
    assert f"Even with no change, that would choose {trays} trays in stock" in words(result)


def test_one_more_tray_than_the_budget_leaves_adds_goodput():
    trays = size(SITE, budget=113e6).scenario.repair.stock.trays
    result = compare([SITE], equal="cost", target=113e6, what_if={"repair.stock.trays": trays + 1})
    assert result.scenarios[0].what_if.added_goodput_gpus > 0
    assert "planned afresh" not in words(result)


def test_a_plan_and_its_own_choices_tie_at_equal_cost():
    keys = {"failures.tray_mtbf": "40000 h", "placement.group_gpus": [1152]}
    asked = load_scenario(SITE, keys | {"cluster.racks_per_zone": 62})
    left_open, given = compare([asked, plan(asked).scenario], equal="cost").scenarios
    assert left_open.scenario == given.scenario


def test_the_rows_of_a_comparison_say_what_is_bought():
    result = compare({"plain": "paper", "site": SITE}, what_if={"recovery.restart": "x0.5"})
    plain, site = csv.DictReader(strategies.to_text(result, "csv").splitlines())
    bought = plan(SITE)
    assert (site["stock_trays"], site["crews"]) == (str(bought.stock_trays), str(bought.crews))
    assert site["what_if.stock_trays"] and not plain["stock_trays"]


@pytest.mark.parametrize(("budget", "sizes"), [(250e6, range(36, 41)), (400e6, range(60, 64))])
def test_equal_cost_weighs_racks_against_stock_with_their_backfill(budget, sizes):
    asked = load_scenario(SITE, {"spares.backfill_value": 0.9})

    def value(racks):
        left = int((budget - racks * 2 * 72 * 40_000) // 160_000)
        sized = load_scenario(asked, {"cluster.racks_per_zone": racks})
        stock = {"repair.stock.trays": min(plan(sized).stock_trays, left)}
        return plan(load_scenario(sized, stock)).design.value_gpus

    (found,) = compare([asked], equal="cost", target=budget).scenarios
    assert found.design.value_gpus == pytest.approx(max(map(value, sizes)))


def test_equal_cost_is_not_refused_for_a_smaller_size_that_has_no_plan():
    asked = load_scenario(SITE, {"placement.group_gpus": [4032]})
    (found,) = compare([asked], equal="cost", target=400e6).scenarios
    assert found.scenario == size(asked, budget=400e6).scenario


def test_a_capacity_is_named_if_the_stock_or_a_what_if_puts_it_out_of_reach():
    serving = load_scenario(SITE, SERVING)
    with pytest.raises(InputError, match="13,900 is never met with up to 104 racks a zone"):
        size(serving, budget=600e6)
    with pytest.raises(InputError, match="with the what-if, recovery.capacity_gpus = 15,000"):
        compare([serving], what_if={"recovery.capacity_gpus": 15_000})
