"""What the studies say of prices that are missing, keys that do nothing, and what is worth most."""

import pytest
from test_sizing_with_a_stock import SITE
from test_true_remarks import words

from strategies import InputError, compare, cost, evaluate, fewest_spares, load_scenario, plan
from strategies.report.words import money

GIVEN = load_scenario(SITE, {"repair.crews": 2, "repair.stock.trays": 500})
ENERGY_ALONE = {"cost.gpu_price": None, "cost.gpu_kw": 1, "cost.energy_price": 0.1}
PHASES = [
    {"name": "early", "lasts": "6 months", "factor": 2},
    {"name": "late", "lasts": "54 months"},
]


def test_an_energy_bill_does_not_stand_in_for_the_price_of_the_hardware():
    with pytest.raises(InputError, match="needs a price above zero for cost.gpu_price or"):
        plan(load_scenario(SITE, ENERGY_ALONE))
    for study in (cost, lambda scenario: compare([scenario])):
        assert "leaves out the hardware" in words(study(load_scenario(GIVEN, ENERGY_ALONE)))
        assert "leaves out the hardware" not in words(study(GIVEN))


def test_a_rack_mttr_that_no_part_uses_is_noted():
    pump = {"name": "pump", "mtbf": "1e5 h", "mttr": "72 h"}
    fan, redundant = {"name": "fan", "mtbf": "1e5 h"}, pump | {"count": 8, "needed": 7}
    for parts, is_used in (([pump], False), ([pump, fan], True), ([redundant], True)):
        base = load_scenario(GIVEN, {"failures.rack_mtbf": None, "failures.rack_part": parts})
        slow = {"repair.rack_mttr": "300 d"}
        changed, what_if = evaluate(load_scenario(base, slow)), compare([base], what_if=slow)
        assert (changed.design.cett < evaluate(base).design.cett) == is_used
        for result in (changed, what_if):
            assert ("rack_mttr is not used" not in words(result)) == is_used


def test_a_what_if_on_crews_names_a_phase_that_keeps_its_own():
    phased = load_scenario(GIVEN, {"failures.phase": [PHASES[0] | {"crews": 4}, PHASES[1]]})
    for change, own in ((3, 4), ("x2", 8)):
        result = compare([phased], what_if={"repair.crews": change})
        assert result.scenarios[0].what_if.scenario.failures.phase[0].crews == own
        assert ("Set failures.phase[0].crews too" in words(result)) == (own == 4)


def test_the_cliff_of_every_phase_is_given():
    phased = load_scenario(GIVEN, {"failures.phase": PHASES, "repair.stock.trays": 1000})
    result = evaluate(load_scenario(phased, {"strategy": [{"block_gpus": 72}]}))
    (cliff,) = (each for each in result.findings if each.cause == "spares_run_out")
    (other,) = cliff.evidence["other_phases"]
    number = [phase["name"] for phase in PHASES].index(other["phase"])
    phase = result.design.phases[number]
    worse = load_scenario(phased, {"failures.tray_mtbf": "5000 h", "failures.rack_mtbf": "10000 h"})
    held = evaluate(worse, block_gpus=72, spare_gpus=0, reserved_blocks=phase.reserved_blocks)
    fall = f"from {phase.goodput_gpus:,.0f} to {held.design.phases[number].goodput_gpus:,.0f}"
    assert f"In {phase.name} it falls {fall}" in words(result)


def test_the_upgrade_that_is_worth_most_is_named_beside_the_best_buy():
    cheap = {"name": "Cheap", "yearly_price": 1, "set": {"recovery.detect": "55 s"}}
    dear = {"name": "Dear", "yearly_price": 1e5, "set": {"recovery.restart": "1 min"}}
    result = cost(load_scenario(GIVEN, {"upgrade": [cheap, dear]}))
    share = result.upgrades[1].added_goodput_gpus / result.design.goodput_gpus
    worth = money(share * result.yearly_cost - 1e5, GIVEN)
    assert f"for its price is Cheap, and Dear is worth the most, at {worth}" in words(result)
    assert "the best buy is Dear." in words(cost(load_scenario(GIVEN, {"upgrade": [dear]})))


def test_a_cluster_for_a_fixed_job_is_priced_with_its_stock_and_crews():
    result = fewest_spares(GIVEN, job_gpus=7000, blocking=0.01)
    price = result.racks_per_zone * 2 * 72 * 40_000 + 500 * 160_000
    yearly = price / 5 + 2 * 2 * 600_000
    assert f"costs {money(price, GIVEN)} to buy, and {money(yearly, GIVEN)} a year" in words(result)


@pytest.mark.parametrize("share", [0.9, 1])
def test_a_plan_says_when_its_one_crew_has_no_work(share):
    keys = {"repair.automatic": {"share": share, "mttr": "1 h"}, "repair.stock": None}
    result = plan(load_scenario(SITE, keys))
    assert (result.crews, result.design.crew_utilisation == 0) == (1, share == 1)
    assert ("Crews have no work" in words(result)) == (share == 1)


@pytest.mark.parametrize("spare_gpus", [0, 4])
@pytest.mark.parametrize("keys", [{}, {"repair.hours": "8x5"}, {"repair.hands_on": None}])
def test_crews_with_no_work_are_never_busy(spare_gpus, keys):
    idle = load_scenario(GIVEN, keys | {"repair.automatic": {"share": 1, "mttr": "1 h"}})
    assert evaluate(idle, block_gpus=72, spare_gpus=spare_gpus).design.crew_utilisation == 0
