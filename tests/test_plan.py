"""`plan` against trying every combination, and the other commands against `plan`."""

import json
from itertools import groupby, product
from types import SimpleNamespace

import numpy as np
import pytest
from checks import first_of
from scipy.stats import poisson

import strategies
from strategies import InputError, load_scenario, plan
from strategies.scenario.cells import Cells
from strategies.search import condition_scan
from strategies.search.best import best
from strategies.search.layouts import all_layouts
from strategies.search.plans import cheapest, offers, settle

HOURS = {"Mon-Fri 08:00-18:00": 50, "24x7": 168}
SMALL = {
    "cluster": {"zones": 2, "racks_per_zone": 4, "trays_per_rack": 4, "gpus_per_tray": 4},
    "failures": {"tray_mtbf": "900 h", "rack_mtbf": "9000 h"},
    "repair": {
        "mttr": "12 h",
        "hands_on": "8 h",
        "crews": "optimal",
        "hours": list(HOURS),
        "stock": {"trays": "optimal", "lead_time": "100 h"},
    },
    "recovery": {
        "checkpoint_period": "0.5 h",
        "checkpoint_save": "0.01 h",
        "detect": "0.03 h",
        "restart": "0.1 h",
    },
    "strategy": [{"block_gpus": 16}, {"block_gpus": 16, "spare_gpus": 4, "llm_scale": 1.1}],
    "cost": {"gpu_price": 40_000, "tray_price": 30_000, "crew_price": 20_000},
}
QUICK = load_scenario(SMALL, {"strategy": [{"block_gpus": 16}], "repair.hours": "24x7"})
PHASES = [
    {"name": "early", "lasts": "1 year", "factor": 3},
    {"name": "late", "lasts": "4 years", "factor": 0.6},
]
STORM_AND_DRAIN = {
    "failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 4},
    "maintenance": {"racks": 1, "lasts": "12 h"},
}


def every_combination(scenario, most_trays):
    """The cost of a GPU-hour by hours, stock and crews, from the settled scenarios' own goodput."""
    cost, phases, found = scenario.cost, scenario.failures.phase, {}
    shares = np.array([phase.lasts for phase in phases] or [1.0])
    shares, levels = shares / shares.sum(), np.arange(most_trays + 1.0)
    for hours in scenario.repair.hours:
        goodput = {}
        for crews in range(1, 5):
            keys = {"repair.hours": hours, "repair.crews": crews, "repair.stock.trays": 0}
            cells = Cells(load_scenario(scenario, keys), {"repair.stock.trays": levels})
            goodput[crews] = np.exp(
                [[best([p]).log_score for _, p in layout.phases] for layout in all_layouts(cells)]
            )
        for crews in product(goodput, repeat=len(shares)):
            life = sum(shares[k] * goodput[n][:, k] for k, n in enumerate(crews)).max(axis=0)
            yearly = (128 * cost.gpu_price + levels * cost.tray_price) / 5
            yearly += 2 * (shares @ crews) * cost.crew_price * HOURS[hours] / 168
            found |= {(hours, n, crews): price for n, price in enumerate(yearly / life / 8760)}
    return found


@pytest.mark.parametrize("seed", first_of(range(8), 4))
def test_a_plan_equals_trying_every_combination(seed):
    random = np.random.default_rng(seed)
    keys = {
        "failures.tray_mtbf": f"{random.uniform(900, 2500)} h",
        "repair.hands_on": f"{random.uniform(2, 12)} h",
        "cost.tray_price": 10 ** random.uniform(3.5, 5.3),
        "cost.crew_price": 10 ** random.uniform(3, 5.3),
        "failures.phase": PHASES if seed % 2 else None,
        "placement": {"group_gpus": [16, 48], "llm_scale": [1, 1.05]} if seed > 3 else None,
    }
    if seed in (2, 3, 5):
        keys |= STORM_AND_DRAIN | {"repair.stock.lead_time": "50 h"}
    if seed == 6:
        keys |= {"recovery.scheme": "elastic", "recovery.least_share": 0.5}
    if seed == 7:
        keys |= {"recovery.scheme": "replica", "recovery.stall": "10 s", "recovery.loss_limit": 1}
    scenario = load_scenario(SMALL, keys)
    result, prices = plan(scenario), every_combination(scenario, 22)
    crews = tuple(phase.crews for phase in result.phases) or (result.crews,)
    assert (result.hours, result.stock_trays, crews) == min(prices, key=prices.get)
    assert result.cost_per_goodput_gpu_hour == pytest.approx(min(prices.values()), rel=1e-9)
    assert all(other.yearly_worth <= 1e-6 for other in result.alternatives)


def test_a_large_stock_is_the_best_of_all_although_cost_has_a_dip_for_each_reserve():
    keys = {
        "placement": None,
        "strategy": [{"block_gpus": 72, "spare_gpus": 8}],
        "repair": {"mttr": "24 h", "hands_on": "1.5 h", "hours": "Mon-Fri 8-18", "crews": 2},
        "repair.stock": {"trays": "optimal", "lead_time": "4 weeks"},
        "cost": {"gpu_price": 40_000, "tray_price": 80_000},
    }
    scenario = load_scenario("paper", keys, model="refined")
    (offer,) = offers.offers(scenario)
    for offer.tray_cost in np.geomspace(2000, 20_000, 25):
        assert cheapest._narrow_width(offer, cheapest.NARROW) > 1  # So the search ends by descent.
        every = offer.quotes([(trays, (2,)) for trays in range(850, 1300)])
        least = min(every, key=lambda quote: quote.price)
        assert cheapest.cheapest(scenario, [offer]).purchase == least.purchase
        for narrow in (0.001, 0.01):  # As for an alternative.
            rough = cheapest.cheapest(scenario, [offer], narrow=narrow)
            assert rough.price <= least.price * (1 + narrow / 8)


@pytest.mark.parametrize("seed", range(8))
def test_the_scan_over_conditions_equals_the_general_search(seed, monkeypatch):
    """Odd seeds have so many interruptions that the smaller reserves are never looked at."""
    random = np.random.default_rng(seed)
    keys = {
        "cluster.racks_per_zone": 300 if seed % 2 else 40,
        "recovery.restart": "3 h" if seed % 2 else "0.01 h",
        "failures.tray_mtbf": f"{random.uniform(1500, 4000)} h",
        "repair.hands_on": "1 h",
        "repair.crews": int(random.integers(2, 5)),
        "repair.hours": "Mon-Fri 08:00-18:00" if seed < 6 else None,
        "repair.stock.trays": 0,
        "strategy": [{"block_gpus": 8}, {"block_gpus": 16, "spare_gpus": 4}],
        "placement": {"group_gpus": 24} if seed == 2 else None,
    }
    scenario = load_scenario(SMALL, keys | (STORM_AND_DRAIN if seed < 4 else {}))
    for layout in all_layouts(Cells(scenario, {"repair.stock.trays": np.array([0.0, 15, 300])})):
        reserves = layout.zone.reserves
        positions, log_cett = condition_scan.best_positions(layout, layout.zone, reserves)
        with monkeypatch.context() as patch:
            patch.setattr(condition_scan, "suits", lambda layout: False)
            general = best([layout])
        assert reserves[positions].tolist() == general.reserved_blocks.tolist()
        assert log_cett == pytest.approx(general.log_cett, abs=1e-9)


def test_the_chance_of_an_empty_shelf_is_a_poisson_tail_in_each_phase():
    """Palm's theorem. Repairs are so quick that nearly every tray is always running."""
    keys = {"repair.mttr": "0.01 h", "repair.hands_on": None, "repair.crews": 1}
    keys |= {"repair.stock.trays": 22, "failures.phase": PHASES}
    result = plan(load_scenario(QUICK, keys))
    expected = poisson.sf(21, 32 * 100 / 900 * np.array([3, 0.6]))
    chances = [phase.empty_shelf_probability for phase in result.phases]
    assert chances == pytest.approx(expected, rel=0.1, abs=0)  # A block that waits cannot fail.
    assert result.empty_shelf_probability == chances[1]
    assert f"empty shelf is {chances[0]:.2%} in early, then" in " ".join(str(result).split())


@pytest.mark.parametrize("seed", range(12))
def test_the_search_needs_only_that_more_never_gives_less(seed, monkeypatch):
    """Goodput is a random staircase here, so cost over goodput has many dips and ties."""
    random, shape = np.random.default_rng(seed), (3, 5, 61)
    jumps = random.exponential(size=shape) * (random.random(shape) < 0.04)
    table = 60 + 3 * jumps.cumsum(axis=1).cumsum(axis=2)

    def solve(offer, points):
        for phase, crews, trays in points:
            offer.remember(phase, crews, trays, table[phase, min(crews, 4), min(trays, 60)], 0)

    monkeypatch.setattr(offers.Offer, "solve", solve)
    scenario = load_scenario(QUICK, {"failures.phase": [*PHASES, {"lasts": "5 years"}]})
    scenario = load_scenario(scenario, {"repair.stock.lead_time": "400 h"})
    quote = cheapest.cheapest(scenario, offers.offers(scenario))
    shares = np.array([0.1, 0.4, 0.5])
    _, trays, crews = min(
        ((1_024_000 + 6000 * n + 40_000 * shares @ c) / (shares @ table[range(3), c, n]), n, c)
        for n in range(61)
        for c in product(range(1, 5), repeat=3)
    )
    assert (quote.purchase.stock_trays, quote.purchase.crews) == (trays, crews)


def test_equal_prices_go_to_the_smaller_bill_and_then_to_the_first_listed():
    def quote(cost, order):
        return SimpleNamespace(price=2.0, yearly_cost=cost, offer=SimpleNamespace(order=order))

    assert cheapest._better(quote(9, 0), quote(8, 1)).yearly_cost == 8
    for hours in (["Mon-Fri 8-18", "Tue-Sat 8-18"], ["Tue-Sat 8-18", "Mon-Fri 8-18"]):
        never = {"repair.hours": hours, "failures.tray_mtbf": "never"}
        result = plan(load_scenario(QUICK, never))
        assert (result.hours, result.stock_trays, result.crews) == (hours[0], 0, 1)


def test_given_values_stay_and_are_noted_if_others_would_pay():
    keys = {"repair.crews": 4, "repair.stock.trays": 90, "failures.phase": PHASES}
    result = plan(load_scenario(QUICK, keys | {"failures.phase[0].crews": 3}))
    assert (result.stock_trays, [phase.crews for phase in result.phases]) == (90, [3, 4])
    assert (result.crews, result.technicians, result.chosen) == (4, 34, ())  # 8 × 168 / 40 = 33.6
    noted = {f.evidence["key"] for f in result.findings if f.cause == "given_not_cheapest"}
    assert noted == {"repair.crews", "repair.stock.trays"}
    assert sum("remove the phases' own crews" in text for text in result.notes) == 1


def test_a_stock_that_is_far_too_small_is_shown_beside_the_cheapest():
    def given(trays):
        return load_scenario(QUICK, {"repair.crews": 1, "repair.stock.trays": trays})

    costs = [strategies.cost(given(trays)).cost_per_goodput_gpu_hour for trays in range(16)]
    best, result = int(np.argmin(costs)), plan(given(0))
    (note,) = (f.evidence for f in result.findings if f.evidence.get("key") == "repair.stock.trays")
    assert 4 < note["stock_trays"] == best < 15
    assert note["saving"] == pytest.approx(1 - costs[best] / costs[0])
    assert any(f"but {best} trays in stock would make" in text for text in result.notes)
    (curve,) = (curve for curve in result._curves() if curve.change == "stock")
    assert curve.amounts[0] == 0 and curve.amounts[-1] > best
    assert min(curve.costs) == pytest.approx(costs[best])


def test_each_alternative_is_what_evaluating_it_gives():
    result = plan(load_scenario(SMALL, {"cluster.racks_per_zone": 12}))
    changes = {other.change for other in result.alternatives}
    assert changes == {"reserve", "stock", "crews", "hours", "strategy"}
    for other in result.alternatives:
        keys = {"repair.stock.trays": other.stock_trays, "repair.crews": other.crews[0]}
        scenario = load_scenario(result.scenario, keys | {"repair.hours": other.hours})
        named = {"spare_gpus": other.spare_gpus, "reserved_blocks": other.reserved_blocks[0]}
        goodput = strategies.evaluate(scenario, block_gpus=16, **named).design.goodput_gpus
        yearly = (384 * 40_000 + other.stock_trays * 30_000) / 5
        yearly += 2 * other.crews[0] * 20_000 * HOURS[other.hours] / 168
        assert result.design.goodput_gpus + other.added_goodput_gpus == pytest.approx(goodput)
        assert result.yearly_cost + other.added_yearly_cost == pytest.approx(yearly)
        assert other.cost_per_goodput_gpu_hour == pytest.approx(yearly / goodput / 8760)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"cost": None}, r"gpu_price.*tray_price.*crew_price.*add them under \[cost\]"),
        ({"cost.tray_price": None}, "cost.tray_price"),
        ({"cost.crew_price": 0}, "cost.crew_price"),
        ({"repair.crews": None}, "repair.hours.*set repair.crews"),
        ({"placement.group_gpus": 7}, "no strategy fits"),
        ({"failures.job_mtbf": "0.1 s"}, "can never run"),
    ],
)
def test_what_cannot_be_planned_is_refused_by_name(keys, named):
    for study in (plan, strategies.optimize):
        with pytest.raises(InputError, match=named):
            study(load_scenario(SMALL, keys))


def test_missing_and_placeholder_prices_are_named():
    keys = {"repair.crews": 2, "repair.stock.trays": 9, "cost": {"gpu_price": 1}}
    result = plan(load_scenario(QUICK, keys | {"placeholders": ["cost.gpu_price"]}))
    notes = " ".join(result.notes)
    assert "cost.tray_price is missing" in notes
    assert "cost.crew_price is missing" in notes
    assert "placeholder prices: cost.gpu_price" in notes
    assert str(result).count("no price") == 4  # A step each way of the stock and of the crews.


def test_progress_never_goes_back_within_a_step():
    heard = []
    plan(SMALL, progress=lambda *report: heard.append(report))
    steps = [list(group) for _, group in groupby(heard, key=lambda report: report[0])]
    assert len(steps) == 4
    for step in steps:
        shares = [done / total for _, done, total in step]
        assert shares == sorted(shares)
        assert 0 <= shares[0] <= shares[-1] <= 1


RANGED = load_scenario(QUICK, {"failures.tray_mtbf": "800 h .. 1000 h", "failures.phase": PHASES})
STUDIES = {
    "optimize": strategies.optimize,
    "evaluate": strategies.evaluate,
    "cost": strategies.cost,
    "map": lambda s: strategies.map_regions(s, points=2),
    "sweep": lambda s: strategies.sweep(s, "repair.stock.trays=0:9", points=3),
    "sensitivity": strategies.sensitivity,
    "uncertainty": lambda s: strategies.uncertainty(s, samples=64),
    "simulate": lambda s: strategies.simulate(scenario=s, hours=20_000),
    "compare": lambda s: strategies.compare([s]),
}


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_uses_the_plans_choice_and_says_so(name):
    planned, result = plan(RANGED), STUDIES[name](RANGED)
    assert sum("`sparing plan` chooses" in note for note in result.notes) == 1
    result = result.scenarios[0] if name == "compare" else result
    assert result.scenario == planned.scenario
    assert (getattr(result, "design", None) or planned.design).label == planned.design.label


def test_a_scenario_is_planned_once(monkeypatch):
    searches, search = [], settle.search
    monkeypatch.setattr(settle, "search", lambda s: searches.append(s) or search(s))
    for study in (strategies.optimize, strategies.evaluate, strategies.cost):
        study(load_scenario(QUICK, {"name": "Planned once"}))
    assert len(searches) == 1


def plan_at(racks):
    return plan(load_scenario(QUICK, {"cluster.racks_per_zone": racks}))


def test_a_size_has_the_plan_for_that_size():
    result = strategies.size(QUICK, goodput=400)
    own, smaller = plan_at(result.racks_per_zone), plan_at(result.racks_per_zone - 1)
    assert result.scenario == own.scenario
    assert smaller.design.goodput_gpus < 400 <= result.design.goodput_gpus
    assert strategies.compare([QUICK], equal="goodput", target=400).scenarios[0].scenario == (
        own.scenario
    )
    spares = strategies.fewest_spares(QUICK, job_gpus=320)
    (note,) = (f for f in spares.findings if f.cause == "planned")
    assert spares.scenario.repair == plan_at(note.evidence["racks_per_zone"]).scenario.repair


def test_a_budget_pays_for_the_stock_too():
    budget = 10 * 32 * 40_000 + 1000  # Ten racks a zone, and not one tray.
    result = strategies.size(QUICK, budget=budget)
    assert result.scenario == plan_at(9).scenario
    assert result.purchase_price == 9 * 32 * 40_000 + 30_000 * result.scenario.repair.stock.trays
    given = load_scenario(QUICK, {"repair.stock.trays": 100, "repair.crews": 4})
    for racks, spare in ((10, 0), (9, -1)):
        target = 10 * 32 * 40_000 + 100 * 30_000 + spare
        (sized,) = strategies.compare([given], equal="cost", target=target).scenarios
        assert sized.racks_per_zone == racks


def test_an_upgrade_is_planned_afresh_and_hands_on_time_follows_its_mttr():
    changes = {"repair.mttr": "2 h", "repair.stock.lead_time": "10 h"}
    upgrade = {"name": "Quick", "set": changes}
    (step,) = strategies.cost(load_scenario(QUICK, {"upgrade": [upgrade]})).upgrades
    after = plan(load_scenario(QUICK, changes | {"repair.hands_on": "2 h"}))
    assert step.design.goodput_gpus == pytest.approx(after.design.goodput_gpus)
    assert step.yearly_cost == pytest.approx(after.yearly_cost - plan(QUICK).yearly_cost)


def test_the_command_prints_draws_and_reloads(run, tmp_path):
    path = tmp_path / "open.json"
    path.write_text(json.dumps(RANGED.to_dict()))
    data = json.loads(run(f"plan {path} --format json --out {tmp_path / 'plan.svg'}").stdout)
    fixed = {"design", "stock_trays", "crews", "hours", "technicians", "cost_per_goodput_gpu_hour"}
    assert fixed <= data.keys()
    assert strategies.optimize(data["scenario"]).best.cett == pytest.approx(data["design"]["cett"])
    assert f"stock {data['stock_trays']} tray" in run(f"plan {path}").stdout
    rows = run(f"plan {path} --format csv").stdout.splitlines()
    assert len(rows) == 2 + len(data["alternatives"])
    assert (tmp_path / "plan.svg").stat().st_size


def test_unused_features_add_nothing():
    result = plan(load_scenario("paper", {"cost.gpu_price": 40_000}))
    assert "stock" not in result.yearly_cost_parts
    assert not any(word in str(result).lower() for word in ("stock", "crew", "technician", "shelf"))
