import numpy as np
import pytest
from checks import first_of
from scipy.stats import binom

from strategies import (
    InputError,
    compare,
    cost,
    evaluate,
    fewest_spares,
    load_scenario,
    optimize,
    size,
)

PRICES = {"cost": {"gpu_price": 30_000, "gpu_kw": 1, "rack_kw": 28, "energy_price": 0.1}}
FRAGILE = {"failures.tray_mtbf": "1500 h", "placement.group_gpus": 576, **PRICES}


def every_size(scenario, most):
    goodputs = np.zeros(most + 1)
    for racks in range(9, most + 1):
        sized = load_scenario(scenario, {"cluster.racks_per_zone": racks})
        goodputs[racks] = optimize(sized, solver="closed-form").best.goodput_gpus
    return goodputs


@pytest.mark.parametrize(
    "keys",
    first_of(
        [
            {"model": "refined"},
            {"model": "paper"},
            {"model": "refined", "recovery.scheme": "elastic", "recovery.least_share": 0.6},
        ],
        1,
    ),
)
def test_size_equals_a_scan_of_every_size(keys):
    scenario = load_scenario("paper", FRAGILE | keys)
    goodputs = every_size(scenario, 90)
    for goal in np.linspace(goodputs[12], goodputs.max() * (1 - 1e-9), 4):
        assert size(scenario, goodput=goal).racks_per_zone == np.argmax(goodputs >= goal)
    for most in (20, 47, 90):
        best = np.argmax(goodputs[: most + 1] >= goodputs[: most + 1].max() * (1 - 1e-9))
        assert size(scenario, power_kw=most * 400 + 399).racks_per_zone == best
        assert size(scenario, budget=most * 4 * 72 * 30_000).racks_per_zone == best


def test_nearby_sizes_strand_nothing():
    result = size("paper", goodput=55_000)
    assert result.unstranded
    for point in result.unstranded:
        sized = load_scenario("paper", {"cluster.racks_per_zone": point.racks_per_zone})
        assert optimize(sized).best.stranded_blocks == 0


@pytest.mark.parametrize(
    ("keys", "options", "words"),
    [
        ({}, {"goodput": 1e6}, "ceiling is about 146,.*interrupted too often"),
        ({}, {"goodput": 1e5, "max_racks": 100}, "still rising"),
        (
            {"model": "refined", "repair.crews": 2, "strategy": [{"block_gpus": 72}]},
            {"goodput": 1e6},
            "crews",
        ),
        ({}, {"power_kw": 1e4}, "cost.gpu_kw"),
        (PRICES, {"budget": 5}, "one rack in each zone"),
        ({}, {"max_racks": 5}, "no strategy fits"),
        ({}, {}, "give a goal"),
    ],
)
def test_a_goal_out_of_reach_gets_its_ceiling_and_cause(keys, options, words):
    with pytest.raises(InputError, match=words):
        size(load_scenario("paper", keys), **options)


def test_fewest_spares_equal_the_binomial():
    result = fewest_spares("paper", job_gpus=64_512, blocking=0.001)
    (found,) = (p for p in result.ranking if p.design.label == "72 (0)")
    spares = np.arange(99)
    blocked = 1 - binom.cdf(spares, 224 + spares, 24 / (24 + 1 / (36 / 20_000 + 1e-4))) ** 4
    assert found.design.reserved_blocks == np.argmax(blocked <= 0.001)
    power = {"failures.domain": [{"racks": "zone", "mtbf": "999 h", "mttr": "1 h"}]}
    with pytest.raises(InputError, match="out of reach.*0.399%"):
        fewest_spares(load_scenario("paper", power, model="refined"), job_gpus=9000, blocking=0.001)


def test_costs_and_upgrades_recover_no_hour_twice():
    def faster(name, restart, price):
        return {"name": name, "yearly_price": price, "set": {"recovery": {"restart": restart}}}

    upgrades = [
        faster("one minute", "1 min", 9e6),
        faster("three", "3 min", 1e6),
        faster("again", "3 min", 2e6),
    ]
    result = cost(load_scenario("paper", PRICES | {"upgrade": upgrades}))
    yearly = 73_728 * 30_000 / 5 + 102_400 * 8760 * 0.1
    assert result.cost_per_goodput_gpu_hour == pytest.approx(yearly / 8760 / 61_136.0493)
    assert sum(result.yearly_losses.values()) == pytest.approx(yearly * (1 - result.design.cett))
    assert [step.name for step in result.upgrades] == ["three", "one minute", "again"]
    best = optimize(load_scenario("paper", {"recovery.restart": "1 min"})).best
    assert sum(s.added_goodput_gpus for s in result.upgrades[:2]) == pytest.approx(
        best.goodput_gpus - 61_136.0493
    )
    assert result.upgrades[2].cost_per_added_gpu_hour is None


def test_more_crews_are_charged_for():
    keys = {
        "repair.crews": 11,
        "cost.crew_price": 5e5,
        "upgrade": [{"name": "crews", "set": {"repair.crews": 15}}],
    }
    (step,) = cost(load_scenario("gb200-nvl72", keys)).upgrades
    assert step.yearly_cost == pytest.approx(4 * 4 * 5e5)


@pytest.mark.parametrize(
    ("equal", "field"),
    [("gpus", "cluster_gpus"), ("power", "power_kw"), ("cost", "purchase_price")],
)
def test_compare_makes_the_measure_equal_within_a_rack_a_zone(equal, field):
    other = load_scenario("hgx-h100", {"cost.gpu_price": 25_000, "cost.gpu_kw": 1.3})
    first, second = compare(["gb200-nvl72", other], equal=equal, mfu=0.4).scenarios
    slack = getattr(first, field) - getattr(second, field)
    assert 0 <= slack < getattr(second, field) / second.racks_per_zone
    p = first.productivity
    assert p.scheduling_goodput * p.runtime_goodput * p.program_goodput == pytest.approx(p.overall)
    assert p.overall == pytest.approx(0.4 * first.design.goodput_gpus / first.cluster_gpus)


@pytest.mark.long
def test_three_generations_at_one_goodput_and_the_worth_of_a_faster_restart():
    result = compare(
        ["hgx-h100", "gb200-nvl72", "nvl576"],
        equal="goodput",
        target=50_000,
        what_if={"recovery.restart": "x0.5"},
    )
    for c in result.scenarios:
        assert c.racks_per_zone == size(c.name, goodput=50_000).racks_per_zone
        faster = optimize(load_scenario(c.scenario, {"recovery.restart": "3 min"})).best
        assert c.what_if.added_goodput_gpus == pytest.approx(
            faster.goodput_gpus - c.design.goodput_gpus
        )
        assert c.what_if.racks_per_zone < c.racks_per_zone
    assert evaluate(c.scenario).design == c.design


def test_a_change_to_the_bills_counts_for_upgrades_and_what_ifs():
    cheaper = {"name": "power", "price": 1e6, "set": {"cost.energy_price": 0.04}}
    (step,) = cost(load_scenario("gb200-nvl72", {"upgrade": [cheaper]})).upgrades
    saving = 73_728 * 1.7 * 8760 * 0.04
    assert (step.pays, step.yearly_cost) == (True, pytest.approx(2e5 - saving))
    (only,) = compare(["gb200-nvl72"], what_if=cheaper["set"]).scenarios
    assert only.what_if.yearly_worth == pytest.approx(saving)
    slower = {"recovery.restart": "x10"}
    (only,) = compare(["gb200-nvl72"], equal="goodput", target=5e4, what_if=slower).scenarios
    assert only.what_if.racks_per_zone is None


def test_an_upgrade_that_adds_goodput_and_saves_money_has_no_negative_price():
    both = {"name": "both", "set": {"cost.energy_price": 0.04, "recovery.restart": "1 min"}}
    result = cost(load_scenario("gb200-nvl72", {"upgrade": [both]}))
    assert result.upgrades[0].yearly_cost < 0 < result.upgrades[0].added_goodput_gpus
    assert "saves money" in str(result)


def test_sizing_refuses_a_domain_that_cannot_follow_and_ends_for_replicas():
    halls = {"failures.domain": [{"racks": 512, "mtbf": "9 y", "mttr": "1 h"}]}
    with pytest.raises(InputError, match="spans zones"):
        size(load_scenario("paper", halls, model="refined"), goodput=3e4)
    keys = {"recovery.scheme": "replica", "recovery.stall": "10 s", "recovery.loss_limit": 4}
    with pytest.raises(InputError, match="out of reach"):
        size(load_scenario("paper", keys, model="refined"), goodput=1e6)
