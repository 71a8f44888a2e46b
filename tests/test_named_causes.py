"""A shortage of parts or crews, and a key that a study changes, are named where they matter."""

import pytest

import strategies
from strategies import evaluate, load_scenario, optimize
from strategies.findings import Note

SITE = {
    "model": "refined",
    "cluster": {"zones": 4, "racks_per_zone": 350, "trays_per_rack": 18, "gpus_per_tray": 4},
    "failures": {"tray_mtbf": "20000 h", "rack_mtbf": "30000 h"},
    "repair": {
        "mttr": "24 h",
        "hands_on": "1.5 h",
        "hours": "Mon-Fri 08:00-18:00",
        "crews": 3,
        "stock": {"trays": 850, "lead_time": "4 weeks"},
    },
    "recovery": {
        "checkpoint_period": "optimal",
        "checkpoint_save": "5 s",
        "detect": "60 s",
        "restart": "6 min",
    },
    "strategy": [{"block_gpus": 72}],
    "cost": {"gpu_price": 4e4, "tray_price": 1.6e5, "crew_price": 6e5},
}
HALF_THE_MTBF = {"failures.tray_mtbf": "10000 h", "failures.rack_mtbf": "15000 h"}


def site(*changes):
    return load_scenario(SITE, {key: value for each in changes for key, value in each.items()})


def those(result, cause):
    return [finding for finding in result.findings if finding.cause == cause]


def test_the_cliff_names_the_stock_first_where_the_stock_costs_more():
    more_crews, more_stock = (
        optimize(site(HALF_THE_MTBF, {key: None})).best.goodput_gpus
        for key in ("repair.crews", "repair.stock")
    )
    assert more_stock > 1.1 * more_crews
    sentence = optimize(site()).cliff.sentence
    assert "because repairs wait for parts and its crews" in sentence
    assert "more spares" not in sentence
    assert f"An ample stock and the best reserve would keep at least {more_stock:,.0f}" in sentence


def test_the_cliff_blames_the_crews_where_the_stock_is_ample():
    sentence = optimize(site({"repair.stock.trays": 3000})).cliff.sentence
    assert "crews cannot keep up" in sentence
    assert "stock" not in sentence


def test_a_shortage_that_the_plan_accepts_is_priced_without_advice_to_buy_more():
    phases = [
        {"name": "early", "lasts": "6 months", "factor": 2.5},
        {"name": "late", "lasts": "9 y"},
    ]
    life = {"failures.phase": phases, "repair.hours": None}
    planned = optimize(site(life, {"repair.stock.trays": "optimal"}))
    given = optimize(site(life, {"repair.stock.trays": planned.scenario.repair.stock.trays}))
    (shortage,), (same,) = (those(each, Note.TOO_LITTLE_STOCK) for each in (planned, given))
    assert (shortage.where, shortage.goodput_gpus) == ("In early", same.goodput_gpus)
    assert "Raise repair.stock.trays" in " ".join(given.notes)
    assert "Raise repair.stock.trays" not in " ".join(planned.notes)


def test_a_simulation_says_which_of_its_figures_are_the_models():
    short = site({"repair.stock.trays": 500})
    (modelled,) = those(evaluate(short), Note.TOO_LITTLE_STOCK)
    (shown,) = those(strategies.simulate(short, hours=20_000), Note.TOO_LITTLE_STOCK)
    assert (shown.where, shown.goodput_gpus) == ("By the model", modelled.goodput_gpus)


@pytest.mark.parametrize(("mttr", "cut"), [("1 h", 1), ("x0.05", 1), ("1.5 h", 0)])
def test_a_what_if_that_cuts_the_hands_on_time_says_so(mttr, cut):
    result = strategies.compare([site()], what_if={"repair.mttr": mttr})
    assert " ".join(result.notes).count("what if: repair.hands_on would be longer") == cut


@pytest.mark.parametrize(("hands_on", "cut"), [("20 min", []), ("75 min", ["Fast"])])
def test_an_upgrade_says_if_it_cuts_the_hands_on_time_that_those_before_it_leave(hands_on, cut):
    upgrades = [
        {"name": "Tool", "price": 1, "set": {"repair.hands_on": hands_on}},
        {"name": "Fast", "price": 1e9, "set": {"repair.mttr": "1 h"}},
    ]
    result = strategies.cost(site({"upgrade": upgrades}))
    assert [step.name for step in result.upgrades] == ["Tool", "Fast"]
    assert [finding.where for finding in those(result, Note.HANDS_ON_CLIPPED)] == cut


def test_an_upgrade_that_saves_money_is_drawn_beside_the_line_that_it_is_judged_by():
    lean = {"repair.stock.lead_time": "1 week", "repair.stock.trays": 300}
    result = strategies.cost(site({"upgrade": [{"name": "Lean", "price": 1e6, "set": lean}]}))
    lines = {line.get_label(): line for line in strategies.plot(result).axes[0].lines}
    (step,) = result.upgrades
    assert step.yearly_cost < 0
    assert list(lines["At the cluster's own price"].get_xdata()) == [step.yearly_cost, 0]


def test_a_wait_is_blamed_for_a_shortage_only_if_it_causes_most_of_it():
    blamed = []
    for crews in (4, 6, 8, 12):
        best = optimize(site({"repair.stock": None, "repair.crews": crews})).best
        reserved = best.reserved_blocks - 2
        limited, free = (
            evaluate(site({"repair.stock": None, "repair.crews": each}), reserved_blocks=reserved)
            for each in (crews, None)
        )
        mostly = free.design.blocking_probability < limited.design.blocking_probability / 2
        for finding in those(limited, Note.TOO_FEW_SPARES):
            assert ("crews" in finding.evidence["waits_for"]) == mostly
            blamed.append(mostly)
    assert set(blamed) == {False, True}


@pytest.mark.parametrize(
    ("hours", "when"), [("daily 6-22", "each day"), ("daily 22-6", "each day"), ("24x5", "on Mon")]
)
def test_no_day_is_named_as_the_worst_if_all_are_alike(hours, when):
    result = evaluate(site({"repair.hours": hours, "repair.stock": None, "repair.crews": None}))
    assert f"likeliest to be blocked {when}" in " ".join(strategies.to_text(result).split())
