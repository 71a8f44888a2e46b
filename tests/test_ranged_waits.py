"""A purchase that suits the central values is said to fall short where the ranges make it so."""

import numpy as np
import pytest
from scipy.special import expit
from test_decision import quick, text_of  # noqa: F401
from test_named_causes import those
from test_repair_commands import OPEN, everything

from strategies import evaluate, load_scenario, uncertainty, write_report
from strategies.findings import Note
from strategies.report.plain_words import keys_in_words
from strategies.scenario import bills
from strategies.search.larger_purchase import WORTHWHILE, cheapest_increase
from strategies.studies.review import review

LEAD = {"repair.stock.lead_time": "1 week .. 4 weeks"}
TWO = {"strategy": [{"block_gpus": 32}, {"block_gpus": 32, "spare_gpus": 4}]}


@pytest.mark.parametrize("resize", [False, True])
@pytest.mark.parametrize(
    ("wait", "key", "changes"),
    [
        ("parts", "repair.stock", LEAD | TWO | {"repair.crews": None}),
        ("crews", "repair.crews", {"repair.hands_on": "2 h .. 12 h", "repair.crews": 1}),
    ],
)
def test_the_loss_is_what_lifting_the_limit_gains(wait, key, changes, resize):
    scenario = everything(changes | {"failures.tray_mtbf": "4000 h .. 9000 h"})
    limited, free = (
        uncertainty(each, samples=128, resize=resize)
        for each in (scenario, load_scenario(scenario, {key: None}))
    )
    (note,) = (f for f in those(limited, Note.SHORT_IN_THE_RANGES) if f.evidence["wait"] == wait)
    gain = free.best.expected_goodput_gpus - limited.best.expected_goodput_gpus
    assert note.goodput_gpus == pytest.approx(gain, rel=0.01)
    assert note.strategy == free.best.design.label


def price_over_ranges(scenario, changes, resize=False):
    bought = load_scenario(scenario, changes)
    best = uncertainty(bought, samples=64, resize=resize).best
    return bills.yearly_total(bought) / best.expected_goodput_gpus


def test_with_resized_jobs_the_saving_and_the_bill_are_those_of_the_larger_stock():
    scenario = everything(LEAD | {"repair.crews": None})
    (note,) = those(uncertainty(scenario, samples=64, resize=True), Note.SHORT_IN_THE_RANGES)
    cheaper = note.evidence["cheaper"]
    now, then = (price_over_ranges(scenario, keys, True) for keys in ({}, cheaper["counts"]))
    assert cheaper["saving"] == pytest.approx(1 - then / now, rel=1e-6)
    added = (cheaper["counts"]["repair.stock.trays"] - 26) * 5e4 / 5
    assert cheaper["added_share_of_bill"] == pytest.approx(added / bills.yearly_total(scenario))


def test_only_the_phase_that_is_short_of_crews_gets_more():
    phases = [
        {"name": "burn-in", "lasts": "1 year", "factor": 4, "crews": 1},
        {"name": "mature", "lasts": "4 years", "factor": 0.1},
    ]
    keys = {"failures.phase": phases, "repair.crews": 1, "repair.stock": None, "repair.hours": None}
    scenario = everything(keys | {"repair.hands_on": "1 h .. 12 h"})
    result = uncertainty(scenario, samples=64)
    (note,) = those(result, Note.SHORT_IN_THE_RANGES)
    assert list(note.evidence["cheaper"]["counts"]) == ["failures.phase[0].crews"]
    (said,) = (each for each in result.notes if "Raising" in each)
    assert "Raising the crews of burn-in to" in keys_in_words(said, scenario)
    assert ", with repair.crews at 1, adds" in said


@pytest.mark.parametrize(
    ("key", "changes", "amounts"),
    [
        ("repair.stock.trays", LEAD | {"repair.crews": None}, range(26, 80, 3)),
        (
            "repair.crews",
            {"repair.hands_on": "2 h .. 12 h", "repair.crews": 1, "repair.stock": None},
            range(1, 7),
        ),
    ],
)
def test_the_larger_purchase_is_as_cheap_as_any(key, changes, amounts):
    scenario = everything(changes | {"failures.tray_mtbf": "4000 h .. 9000 h"})
    (note,) = those(uncertainty(scenario, samples=64), Note.SHORT_IN_THE_RANGES)
    cheaper = note.evidence["cheaper"]
    prices = [price_over_ranges(scenario, {key: amount}) for amount in amounts]
    named = price_over_ranges(scenario, cheaper["counts"])
    assert named <= min(prices) * (1 + WORTHWHILE) < prices[-1]
    assert cheaper["saving"] == pytest.approx(1 - named / prices[0], rel=1e-6)


@pytest.mark.parametrize(
    ("tray_price", "advice"),
    [
        (None, "Try raising repair.stock.trays."),
        (1e9, "At these prices, no larger purchase was found to pay."),
        (1e-6, "Raising repair.stock.trays to"),
    ],
)
def test_the_advice_follows_the_price(tray_price, advice):
    scenario = everything(LEAD | {"repair.crews": None, "cost.tray_price": tray_price})
    if tray_price == 1e9:
        scenario = load_scenario(scenario, {"repair.stock.trays": 0})
    assert any(advice in note for note in uncertainty(scenario, samples=64).notes)


@pytest.mark.parametrize("seed", range(20))
def test_the_search_for_an_increase_matches_trying_every_one(seed):
    rng = np.random.default_rng(seed)
    given, needed = int(rng.integers(0, 100)), rng.uniform(20, 400)
    width, floor = needed * rng.uniform(0.02, 0.3), rng.choice([0, 0.5, 0.9])
    scenario = everything({"repair.stock.trays": given, "cost.tray_price": rng.uniform(1e2, 1e4)})
    each = bills.yearly_per_tray(scenario)

    def goodput(trays):
        return floor + (1 - floor) * expit((trays - needed) / width)

    def price(trays):
        return (bills.yearly_total(scenario) + each * (trays - given)) / goodput(trays)

    key = "repair.stock.trays"
    found = cheapest_increase(scenario, key, given, lambda s: goodput(s.repair.stock.trays), 1)
    assert price(found) <= price(np.arange(given, 3000)).min() * (1 + 2 * WORTHWHILE)


def test_an_ample_stock_gets_no_note():
    result = uncertainty(everything(LEAD | {"repair.stock.trays": 200}), samples=64)
    assert not those(result, Note.SHORT_IN_THE_RANGES)


@pytest.mark.usefixtures("quick")
def test_a_report_says_so_on_its_first_page(tmp_path):
    write_report(everything(LEAD | OPEN), tmp_path / "report.html")
    first_page = text_of(tmp_path / "report.html")[0]
    assert "The stock is too small for part of the ranges" in first_page
    assert "Raising the stock of trays to" in first_page


@pytest.mark.usefixtures("quick")
def test_the_ranking_that_a_report_prints_names_the_plan_s_purchase():
    found = review(everything(LEAD | OPEN), {}, None, 0, lambda _: None)
    assert those(found.decision.ranged, Note.PLANNED)


@pytest.mark.usefixtures("quick")
def test_foresight_does_not_shorten_a_restart_for_a_design_that_is_not_the_best(tmp_path):
    scenario = everything({"recovery.restart": "30 min", "repair.stock": None})
    write_report(scenario, tmp_path / "report.html", reserved_blocks=12)
    (now, slower), (held, held_slower) = (
        [
            evaluate(load_scenario(scenario, {"recovery.restart": restart}), **named).design
            for restart in ("30 min", "1 h")
        ]
        for named in ({}, {"reserved_blocks": 12})
    )
    lost = 1 - held_slower.goodput_gpus / held.goodput_gpus
    assert lost < 1 - slower.goodput_gpus / now.goodput_gpus
    row = text_of(tmp_path / "report.html")[0].split("not 30 min ")[1].split()[:3]
    assert row[0] == row[-1] == f"{lost:.1%}"
