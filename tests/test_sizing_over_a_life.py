"""`size` for a cluster that has phases."""

import pytest
from test_plan import PHASES, QUICK, SMALL
from test_repair_commands import everything
from test_true_remarks import words

from strategies import InputError, cost, evaluate, fewest_spares, load_scenario, plan, size
from strategies.search.plans.sizes import ample

MTBF_H = {"tray": 20_000, "rack": 10_000}


@pytest.mark.parametrize("racks", [256, [256, 128, 192, 256]])
def test_the_stranded_blocks_of_each_phase_are_shown(racks):
    keys = {"failures.phase": PHASES, "cluster.racks_per_zone": racks}
    keys["strategy"] = [{"block_gpus": 72, "spare_gpus": 0}]
    result = size(load_scenario("paper", keys, model="refined"), goodput=12_000)
    shown = words(result).split("Stranded blocks per zone ")[1].split(" Job MTBF")[0].split(" → ")
    assert len(shown) == len(PHASES)
    if racks == 256:
        for text, phase in zip(shown, PHASES, strict=True):
            faster = {f"failures.{u}_mtbf": f"{h / phase['factor']} h" for u, h in MTBF_H.items()}
            alone = evaluate(load_scenario(result.scenario, faster | {"failures.phase": None}))
            assert int(text) == alone.design.stranded_blocks


@pytest.mark.parametrize("racks", [None, [12, 8]])
def test_a_fixed_job_gets_a_purchase_that_holds_it_for_less_than_the_plan_s(racks, monkeypatch):
    keys = {"failures.phase": PHASES, "cost.tray_price": 160_000, "caveats": ["An earlier one."]}
    keys |= {"cluster.racks_per_zone": racks, "cluster.zones": 2} if racks else {}
    asked = load_scenario(QUICK, keys)
    result = fewest_spares(asked, job_gpus=640, blocking=1e-3)
    (e,) = (each.evidence for each in result.findings if each.cause == "bought_for_the_job")
    early, late = e["crews"]
    assert early > late
    advice = {"repair.stock.trays": e["stock_trays"], "repair.crews": late}
    advice |= {"failures.phase[0].crews": early}
    typed = fewest_spares(load_scenario(asked, advice), job_gpus=640, blocking=1e-3)
    assert (typed.scenario, typed.ranking) == (result.scenario, result.ranking)

    monkeypatch.setattr("strategies.studies.fewest_spares._with_enough", lambda *_: None)
    planned = fewest_spares(asked, job_gpus=640, blocking=1e-3)
    assert planned.scenario.cluster.racks_per_zone == e["with_the_plan"]["racks_per_zone"]
    dearer = cost(planned.scenario).yearly_cost / cost(result.scenario).yearly_cost - 1
    assert dearer > 0 and planned.scenario.cluster.racks > result.scenario.cluster.racks
    assert f"cost {dearer:.2%} more a year" in words(result)
    assert "does not pay" not in words(result)


def test_a_target_that_no_plan_meets_gets_a_purchase_that_does():
    keys = {"cost.crew_price": 2e6, "failures.tray_mtbf": "300 h", "failures.phase": PHASES}
    result = fewest_spares(load_scenario(QUICK, keys), job_gpus=400)
    assert "the target cannot be met" in words(result)
    assert result.design.blocking_probability <= 0.01


def test_unequal_zones_keep_the_file_s_proportions_whatever_size_is_planned():
    keys = {"cluster.racks_per_zone": [30, 13], "strategy": [{"block_gpus": g} for g in (16, 8)]}
    result = fewest_spares(load_scenario(QUICK, keys), job_gpus=160)
    for each in result.ranking:
        large, small = (zone.racks for zone in each.design.zones)
        assert small == round(large * 13 / 30)


def test_a_target_that_only_the_plan_s_crews_miss_is_met_with_more():
    keys = {"cluster.zones": 2, "cluster.racks_per_zone": 24, "placement": None}
    keys |= {"strategy": [{"block_gpus": 72}], "repair.crews": "optimal"}
    keys["failures.phase"] = [PHASES[0] | {"lasts": "6 months"}, PHASES[1]]
    keys["cost"] = {"gpu_price": 40_000, "crew_price": 3_000_000}
    asked = load_scenario("paper", keys, model="refined")
    result = fewest_spares(asked, job_gpus=2000)
    assert result.design.blocking_probability <= 0.01
    least = fewest_spares(ample(asked), job_gpus=2000).racks_per_zone
    bought = plan(load_scenario(asked, {"cluster.racks_per_zone": least}))
    with pytest.raises(InputError, match="out of reach"):
        fewest_spares(bought.scenario, job_gpus=2000)


def test_a_purchase_that_saves_no_rack_is_not_called_more():
    keys = {"strategy": [{"block_gpus": 16}], "cost.tray_price": 300_000}
    asked = load_scenario(SMALL, keys | {"repair.crews": None, "repair.hours": None})
    result = fewest_spares(asked, job_gpus=288)
    assert "enough for the job" not in words(result)
    assert "Raise repair.stock.trays" not in " ".join(result.notes)


def test_a_strategy_that_the_one_purchase_holds_back_is_named():
    keys = {"strategy": [{"block_gpus": 16}, {"block_gpus": 8}]}
    asked = load_scenario(QUICK, keys | {"failures.phase": PHASES, "cost.tray_price": 160_000})
    planned, free = (fewest_spares(s, job_gpus=640, blocking=1e-3) for s in (asked, ample(asked)))
    (note,) = (each for each in planned.findings if each.cause == "one_purchase_for_all")
    racks, fewer = (
        next(p.racks_per_zone for p in result.ranking if p.design.label == note.strategy)
        for result in (planned, free)
    )
    assert fewer < racks
    assert f"would take {fewer} racks a zone, and not {racks}." in words(planned)


def test_a_strategy_that_the_one_purchase_rules_out_is_named():
    keys = {"repair.crews": "optimal", "repair.stock": None, "repair.hands_on": "12 h"}
    keys |= {"cost.crew_price": 3e6, "failures.tray_mtbf": "2000 h"}
    keys["strategy"] = [{"block_gpus": 32}, {"block_gpus": 4}, {"block_gpus": 32, "spare_gpus": 8}]
    result = fewest_spares(everything(keys | {"repair.hours": None}), job_gpus=1280, blocking=1e-3)
    (note,) = (each for each in result.findings if each.cause == "one_purchase_for_all")
    assert note.strategy not in [each.design.label for each in result.ranking]
    assert f"With unlimited crews, {note.strategy} would take" in words(result)
