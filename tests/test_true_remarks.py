"""Notes and warnings about waits, close calls and hopeless designs say what is so."""

import pytest
from matplotlib.text import Text

import strategies
from strategies import InputError, evaluate, load_scenario, optimize, simulate

SITE = {
    "cluster": {"zones": 4, "racks_per_zone": 120, "trays_per_rack": 18, "gpus_per_tray": 4},
    "failures": {"tray_mtbf": "12000 h", "rack_mtbf": "40000 h", "job_mtbf": "48 h"},
    "repair": {
        "mttr": "12 h",
        "hands_on": "3 h",
        "hours": "Mon-Fri 08:00-18:00",
        "crews": 2,
        "stock": {"trays": 340, "lead_time": "3 weeks"},
    },
    "recovery": {
        "checkpoint_period": "optimal",
        "checkpoint_save": "10 s",
        "detect": "1 min",
        "restart": "6 min",
    },
    "strategy": [{"block_gpus": 72, "spare_gpus": spare} for spare in (0, 4, 8)],
    "cost": {"gpu_price": 4e4, "tray_price": 1.2e5, "crew_price": 7e5},
}
STORMY = {
    "failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 5},
    "repair.automatic": {"share": 0.4, "mttr": "30 min"},
    "repair.stock.trays": 220,
}
HOPELESS = {"block_gpus": 72, "spare_gpus": 0, "reserved_blocks": 1}


def finding(result, cause):
    return next((each for each in result.findings if each.cause == cause), None)


def words(result):
    return " ".join(str(result).split())


def test_an_empty_shelf_smooths_the_waits_that_a_storm_causes():
    scenario = load_scenario(SITE, STORMY)
    run = simulate(scenario, spare_gpus=4, hours=3e5)
    assert run.design.repair.crew_h == pytest.approx(run.repair.crew_h, rel=0.15)
    assert run.design.repair.hours_h == pytest.approx(run.repair.hours_h, rel=0.05)
    assert "rougher than the goodput" in words(evaluate(scenario, spare_gpus=4))
    assert "rougher than the goodput" not in words(evaluate(SITE, spare_gpus=4))


def test_the_cost_of_a_wait_says_when_it_is_for_other_reserves():
    result, ample = evaluate(SITE, **HOPELESS), load_scenario(SITE, {"repair.crews": None})
    with_crews, without = (evaluate(each, spare_gpus=0).design for each in (SITE, ample))
    gain = without.goodput_gpus - with_crews.goodput_gpus
    assert finding(result, "too_few_crews").goodput_gpus == pytest.approx(gain)
    assert "unlimited crews would give, with the best reserve in each case" in words(result)


def test_the_cost_of_a_wait_for_the_design_as_it_stands_does_not():
    scenario, design = load_scenario(SITE, STORMY), {"spare_gpus": 4, "reserved_blocks": 0}
    result = evaluate(load_scenario(scenario, {"repair.crews": 1}), **design)
    freed = evaluate(load_scenario(scenario, {"repair.crews": None}), **design).design
    gain = freed.goodput_gpus - result.design.goodput_gpus
    assert finding(result, "too_few_crews").goodput_gpus == pytest.approx(gain)
    assert "unlimited crews would give. Raise" in words(result)


def test_crews_that_are_often_idle_are_not_said_to_fall_behind():
    result = evaluate(load_scenario(SITE, STORMY | {"repair.crews": 1, "repair.stock": None}))
    evidence = finding(result, "too_few_crews").evidence
    assert evidence["crews_wanted"] >= 1 and result.design.crew_utilisation < 0.9
    assert "Waiting for crews costs" in words(result)


def test_a_hopeless_reserve_is_blamed_and_not_the_units_or_a_cliff():
    result = evaluate(SITE, **HOPELESS)
    assert finding(result, "too_few_spares")
    assert not finding(result, "job_hardly_runs") and not finding(result, "spares_run_out")
    assert "100.00%, against 100.00%" not in words(result)


def test_its_simulation_names_the_reserve_and_gives_no_error_between_two_zeros():
    said = words(simulate(SITE, **HOPELESS, hours=3e5))
    assert "72 (0) has 1 of 25" in said and "relative error" not in said


def test_a_refusal_gives_the_remedies_that_fit():
    short = load_scenario(SITE, {"repair.stock.trays": 100})
    with pytest.raises(InputError, match=r"more blocks, raise repair\.stock\.trays, or simulate"):
        simulate(short, spare_gpus=4, reserved_blocks=0, hours=1e4)
    with pytest.raises(InputError, match="hour. Shorten the checkpoint period, or simulate"):
        simulate(load_scenario("paper", {"failures.job_mtbf": "1 s"}), hours=10)


@pytest.mark.parametrize("study", [optimize, strategies.plan])
def test_a_lead_that_is_within_the_estimated_errors_is_called_open(study):
    scenario = load_scenario(SITE, STORMY | {"repair.crews": 1})
    close, (first, second, _) = finding(study(scenario), "close_call"), optimize(scenario).ranking
    assert (close.strategy, close.evidence["rival"]) == (first.label, second.label)
    assert close.evidence["shortfall"] == pytest.approx(
        1 - second.goodput_gpus / first.goodput_gpus
    )
    assert close.evidence["estimated_error"] > close.evidence["shortfall"]


def test_a_close_lead_between_designs_inside_the_range_is_not():
    assert not finding(optimize(load_scenario("paper", model="refined")), "close_call")


def test_a_sweep_s_table_has_the_scenario_s_own_value():
    scenario = load_scenario(SITE, {"repair.stock": None, "repair.hours": None})
    rows = str(strategies.sweep(scenario, "repair.crews=1:20")).splitlines()
    assert "2" in [row.split()[0] for row in rows if row.strip()]


def test_a_coarse_map_s_figure_says_so():
    def texts(points):
        figure = strategies.plot(strategies.map_regions("paper", points=points))
        return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))

    assert "only 12 × 12 points" in texts(12) and "points, so" not in texts(60)


def test_a_map_with_no_placement_rule_names_no_stage_after_one():
    assert "placement" in str(strategies.map_regions("paper", points=3)).split("Cells")[1]
    unplaced = strategies.map_regions(load_scenario("paper", {"placement": None}), points=3)
    assert "placement" not in str(unplaced).split("Cells")[1].split("\n\n")[0]


def test_a_plan_s_figure_marks_the_amounts_whose_cost_is_off_its_scale():
    keys = {"repair.crews": "optimal", "repair.stock": None, "strategy": SITE["strategy"][:1]}
    axes = strategies.plot(strategies.plan(load_scenario(SITE, keys))).axes[0]
    curve, marks, _ = axes.get_lines()
    top = axes.get_ylim()[1]
    assert list(marks.get_xdata()) == [x for x, y in curve.get_xydata() if y > top] != []
    assert set(marks.get_ydata()) == {top}


def test_the_error_of_a_job_that_hardly_runs_is_not_given_as_no_gpus():
    keys = {"failures.phase": None, "failures.tray_mtbf": "11800 h", "maintenance": None}
    scenario = load_scenario("site", keys | {"repair.stock.lead_time": "724 h"})
    result = evaluate(scenario, block_gpus=72, spare_gpus=4, reserved_blocks=1)
    (warning,) = (each for each in result.warnings if each.startswith("The error in goodput"))
    assert result.design.goodput_gpus < 0.5
    assert "(0 GPUs)" not in warning


def test_a_plan_names_the_strategies_that_placement_leaves_out():
    keys = {"placement": {"group_gpus": [1152]}, "cost.gpu_price": 40_000}
    keys["strategy"] = [{"block_gpus": 72}, {"block_gpus": 72, "spare_gpus": 4}]
    scenario = load_scenario("paper", keys)
    result, (expected,) = strategies.plan(scenario), optimize(scenario).excluded
    assert result.excluded == (expected,)
    assert expected.reason in words(result)


def test_upgrades_that_only_save_money_are_ranked_by_their_worth_and_drawn():
    keys = {"placement": None, "strategy": [{"block_gpus": 72}], "repair.crews": 40}
    keys |= {"repair.stock": {"trays": 2000, "lead_time": "4 weeks"}}
    keys["cost"] = {"gpu_price": 40_000, "crew_price": 100_000, "tray_price": 80_000}
    keys["upgrade"] = [
        {"name": "Fewer crews", "set": {"repair.crews": 24}},
        {"name": "Less stock", "set": {"repair.stock.trays": 1280}},
    ]
    result = strategies.cost(load_scenario("paper", keys, model="refined"))
    first, second = result.upgrades
    assert first.name == "Less stock"
    assert first.added_goodput_gpus < second.added_goodput_gpus < 0
    assert "saving $17.92M a year and giving up" in words(result)  # 720 trays and 64 crews.
    shown = {text.get_text() for text in strategies.plot(result).findobj(Text)}
    assert {"1. Less stock", "2. Fewer crews"} <= shown


def test_optimal_crews_for_one_phase_are_refused_with_the_remedy():
    with pytest.raises(InputError, match=r'repair\.crews = "optimal" chooses each phase'):
        load_scenario("site", {"failures.phase[0].crews": "optimal"})


def test_the_advice_names_the_crews_that_the_busy_phase_uses():
    phases = [{"lasts": "1 y", "factor": 3, "crews": 2}, {"lasts": "1 y"}]
    keys = {"failures.phase": phases, "repair.crews": 40, "repair.stock": None}
    short = evaluate(load_scenario(SITE, keys), block_gpus=72, spare_gpus=0)
    assert "Raise failures.phase[0].crews." in words(short)
    assert "repair.crews is not used" not in words(short)
    raised = load_scenario(short.scenario, {"failures.phase[0].crews": 40})
    assert "Raise " not in words(evaluate(raised, block_gpus=72, spare_gpus=0))


def test_crews_that_no_phase_uses_are_said_to_be_unused():
    scenario = load_scenario(SITE, {"failures.phase": [{"lasts": "1 y", "crews": 9}]})
    assert "repair.crews is not used" in words(evaluate(scenario, block_gpus=72, spare_gpus=0))
