"""A plan that is saved, passed on or read again says what it said before."""

import pickle

import pytest
from test_plan import QUICK
from test_repair_commands import everything
from test_true_remarks import words

from strategies import evaluate, load_scenario, plan, to_dict

DEAR_TRAYS = {"cost.tray_price": 900_000}


def test_a_plan_s_dictionary_is_a_scenario():
    result = plan(QUICK)
    assert load_scenario(to_dict(result)) == result.scenario


def test_a_plan_can_be_pickled_with_its_curves():
    result = plan(QUICK)
    copy = pickle.loads(pickle.dumps(result))
    assert to_dict(copy) == to_dict(result)
    assert copy._curves() == result._curves()


def test_a_given_stock_is_advised_to_grow_only_where_that_pays():
    saved = plan(load_scenario(QUICK, DEAR_TRAYS)).scenario
    assert "buying more does not pay" in words(plan(saved))
    assert "Raise repair.stock.trays" not in words(plan(saved))
    assert "Raise repair.stock.trays" in words(plan(load_scenario(saved, {"cost.tray_price": 1e3})))


def test_the_curve_of_an_empty_shelf_goes_on_to_a_full_one():
    result = plan(load_scenario(QUICK, {"cost.tray_price": 3e6, "repair.stock.lead_time": "400 h"}))
    (curve,) = (each for each in result._curves() if each.change == "stock")
    on_order = 32 / 900 * 400
    assert result.stock_trays < on_order / 2 and max(curve.amounts) > on_order


def test_a_markdown_page_carries_its_warnings(run):
    line = "evaluate paper --block-gpus 72 --spare-gpus 8 --reserved-blocks 5"
    page, table = run(f"{line} --format markdown"), run(line)
    assert "placement" in page.stderr and "Warnings" in page.stdout
    assert "Warnings" not in table.stdout


def test_a_smaller_zone_keeps_what_its_drain_needs():
    keys = {"cluster.racks_per_zone": [24, 4], "maintenance": {"racks": 1, "lasts": "12 h"}}
    result = plan(load_scenario(QUICK, keys | {"failures.tray_mtbf": "30000 h"}))
    large, small = (zone.reserved_blocks for zone in result.design.zones)
    (fewer,) = (a for a in result.alternatives if a.change == "reserve" and a.step < 0)
    assert fewer.reserves_by_zone == ((large - 1, 1),) and small == 1
    stepped = evaluate(result.scenario, reserved_blocks=(large - 1, 1)).design.goodput_gpus
    assert fewer.added_goodput_gpus == pytest.approx(stepped - result.design.goodput_gpus)
    assert f"Fewer spare blocks: {large - 1}/1" in words(result)


@pytest.mark.parametrize(("needed", "is_said"), [(2, True), (3, False)])
def test_redundant_parts_are_said_to_skip_the_pipeline(needed, is_said):
    fans = [{"count": 3, "needed": needed, "mtbf": "20000 h"}]
    result = evaluate(everything({"failures.tray_mtbf": None, "failures.tray_part": fans}))
    assert any("Redundant parts" in each for each in result.assumptions) == is_said


def test_more_blocks_are_not_advised_where_the_reserve_is_the_best():
    keys = {"recovery.scheme": "elastic", "recovery.least_share": 0.25}
    keys |= {"placement.group_gpus": 32, "failures.tray_mtbf": "1e7 h", "failures.rack_part": None}
    scenario = everything(keys | {"failures.rack_mtbf": "1e7 h", "placement.group_gpus": 128})
    assert "No larger reserve that is allowed does better" in words(evaluate(scenario))
    assert "Reserve more blocks" in words(evaluate(everything(), reserved_blocks=0))
