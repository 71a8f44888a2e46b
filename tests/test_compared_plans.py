"""A comparison shows what each side buys, names ties, and says what its bill leaves out."""

import pytest
from matplotlib.text import Text
from test_true_remarks import SITE, words

from strategies import (
    InputError,
    compare,
    cost,
    evaluate,
    fewest_spares,
    load_scenario,
    plan,
    sweep,
)
from strategies.report.views import comparison

OPEN = {"repair.stock.trays": "optimal", "strategy": [{"block_gpus": 72, "spare_gpus": 4}]}
SLOWER = {"repair.stock.lead_time": "6 weeks"}


def missing(result):
    return [f.evidence["key"] for f in result.findings if f.cause == "price_missing"]


def test_a_what_if_shows_the_stock_and_the_reserve_that_go_with_it():
    asked = load_scenario(SITE, OPEN)
    result = compare({"open": asked}, what_if=SLOWER)
    before, after = plan(asked), plan(load_scenario(asked, SLOWER))
    assert after.stock_trays > before.stock_trays
    assert result.scenarios[0].what_if.scenario.repair.stock.trays == after.stock_trays
    for text, bought in zip(words(result).split("What if"), (before, after), strict=True):
        reserve = bought.design.reserved_blocks
        assert f"Spare blocks per zone {reserve} Trays in stock {bought.stock_trays:,}" in text
    drawn = [text.get_text() for text in comparison.draw(result).findobj(Text)]
    assert f"{after.design.goodput_gpus:,.0f}" in drawn
    assert not any("scenario" in key for key in comparison.records(result)[0])


def test_a_what_if_that_empties_a_given_shelf_says_so():
    notes = compare({"given": SITE}, what_if=SLOWER).notes
    assert any(note.startswith("given, what if: The stock cannot keep up") for note in notes)


@pytest.mark.parametrize(
    ("names", "options", "headline"),
    [
        ("a", {}, "As given, a gives a goodput of 61,136."),
        ("ab", {}, "As given, a and b each give a goodput of 61,136."),
        ("azb", {}, "As given, a and b each give the most goodput: 61,136, 33.3% more than z."),
        ("za", {}, "As given, a gives the most goodput: 61,136, 33.3% more than z."),
        ("ab", {"equal": "goodput"}, "For a goodput of 61,136, a and b each need 73,728 GPUs."),
    ],
)
def test_a_tie_is_not_called_a_win(names, options, headline):
    slow = load_scenario("paper", {"recovery.restart": "20 min"})
    result = compare({name: slow if name == "z" else "paper" for name in names}, **options)
    assert words(result).startswith(headline)


@pytest.mark.parametrize(
    ("changes", "keys"),
    [
        ({}, []),
        ({"cost.energy_price": 0.08}, ["cost.gpu_kw"]),
        ({"cost.rack_kw": 120}, ["cost.energy_price"]),
        ({"cost.rack_kw": 120, "cost.energy_price": 0.08}, []),
        (
            {"cost.crew_price": None, "cost.tray_price": None},
            ["cost.tray_price", "cost.crew_price"],
        ),
    ],
)
def test_every_bill_names_the_same_missing_prices(changes, keys):
    scenario = load_scenario(SITE, changes)
    assert missing(cost(scenario)) == missing(plan(scenario)) == keys
    assert missing(compare([scenario], what_if=SLOWER)) == keys
    assert missing(fewest_spares(scenario, job_gpus=2000)) == keys


@pytest.mark.parametrize(("trays", "first"), [(200, "too_little_stock"), (300, "too_few_crews")])
def test_the_costlier_wait_comes_first(trays, first):
    scenario = load_scenario(SITE, {"repair.stock.trays": trays, "repair.crews": 1})
    found = evaluate(scenario, spare_gpus=4).findings
    waits = [f for f in found if f.cause in ("too_few_crews", "too_little_stock")]
    assert len(waits) == 2
    assert waits[0].cause == first
    assert waits[0].goodput_gpus > waits[1].goodput_gpus


def test_a_what_if_need_only_suit_the_size_that_is_compared():
    small = load_scenario(
        "paper", {"placement": None, "cluster.racks_per_zone": 8}, model="refined"
    )
    drain = {"maintenance.racks": 10, "maintenance.lasts": "24 h"}
    (only,) = compare([small], equal="gpus", target=28_800, what_if=drain).scenarios
    assert only.racks_per_zone == 100
    assert only.what_if.added_goodput_gpus < 0


def test_a_limit_that_a_what_if_lifts_is_shown_as_lifted():
    changes = {"repair.hours": None, "repair.crews": None}
    text = words(compare({"given": SITE}, what_if=changes)).split("What if")[1]
    assert "Crews per zone unlimited Working hours 24x7" in text


def test_at_equal_goodput_a_what_if_s_design_is_for_the_same_racks():
    text = words(compare(["paper"], equal="goodput", what_if={"recovery.restart": "x0.1"}))
    assert "x0.1, on the same racks" in text
    assert text.rindex("Spare blocks per zone") < text.index("Or GPUs saved")


def test_a_what_if_multiplies_a_price():
    half = load_scenario(SITE).cost.gpu_price / 2
    scaled, given = (
        compare([SITE], what_if={"cost.gpu_price": value}).scenarios[0].what_if
        for value in ("x0.5", half)
    )
    assert scaled.scenario.cost.gpu_price == half
    assert scaled.yearly_worth == given.yearly_worth > 0
    with pytest.raises(InputError, match="no price or power to multiply"):
        compare([SITE], what_if={"cost.currency": "x2"})
    with pytest.raises(InputError, match="cannot vary here; try a value with `sparing compare"):
        sweep(SITE, "cost.gpu_price")


@pytest.mark.parametrize("factor", [1, 2])
def test_a_factor_on_the_crews_is_one_on_those_of_every_phase(factor):
    phases = [{"lasts": "1 y", "factor": 2, "crews": 5}, {"lasts": "4 y"}]
    scenario = load_scenario(SITE, {"failures.phase": phases, "repair.crews": 3})
    changed = compare([scenario], what_if={"repair.crews": f"x{factor}"}).scenarios[0].what_if
    crews = changed.scenario.failures.phase[0].crews, changed.scenario.repair.crews
    assert crews == (5 * factor, 3 * factor)


def test_of_two_upgrades_that_save_money_the_one_that_is_worth_more_comes_first():
    upgrades = [
        {"name": name, "set": {"cost.gpu_price": price, "recovery.restart": restart}}
        for name, price, restart in (("slight", 39_000, "359 s"), ("large", 38_000, "5 min"))
    ]
    asked = load_scenario("paper", {"cost.gpu_price": 40_000, "recovery.restart": "6 min"})
    slight, large = (cost(load_scenario(asked, {"upgrade": [u]})).upgrades[0] for u in upgrades)
    assert slight.cost_per_added_gpu_hour < large.cost_per_added_gpu_hour < 0
    assert large.yearly_cost < slight.yearly_cost
    assert large.added_goodput_gpus > slight.added_goodput_gpus
    assert cost(load_scenario(asked, {"upgrade": upgrades})).upgrades[0].name == "large"
