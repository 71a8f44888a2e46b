"""`size` for a cluster that has phases."""

import pytest
from test_plan import PHASES, QUICK, SMALL
from test_repair_commands import everything
from test_true_remarks import words

from strategies import InputError, cost, evaluate, fewest_spares, load_scenario, size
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
def test_a_fixed_job_is_told_of_a_purchase_that_holds_it_for_less(racks):
    keys = {"failures.phase": PHASES, "cost.tray_price": 160_000, "caveats": ["An earlier one."]}
    keys |= {"cluster.racks_per_zone": racks, "cluster.zones": 2} if racks else {}
    asked = load_scenario(QUICK, keys)
    result = fewest_spares(asked, job_gpus=640, blocking=1e-3)
    (e,) = (each.evidence for each in result.findings if each.cause == "cheaper_for_the_job")
    advice = {"repair.stock.trays": e["stock_trays"], "repair.crews": e["crews"][0]}
    advice |= {"repair.hours": e["hours"]}
    taken = fewest_spares(load_scenario(asked, advice), job_gpus=640, blocking=1e-3)
    assert taken.scenario.cluster.racks_per_zone == e["racks_per_zone"]
    saving = cost(result.scenario).yearly_cost - cost(taken.scenario).yearly_cost
    assert e["yearly_saving"] == pytest.approx(saving)
    assert saving > 0 and taken.racks_per_zone < result.racks_per_zone
    assert f"cost {e['saving']:.2%} less a year" in " ".join(result.warnings)
    assert "does not pay" not in words(result)
    assert not any(each.cause == "cheaper_for_the_job" for each in taken.findings)


def test_a_target_that_only_the_plan_s_crews_miss_is_not_called_hopeless():
    keys = {"cluster.zones": 2, "cluster.racks_per_zone": 24, "placement": None}
    keys |= {"strategy": [{"block_gpus": 72}], "repair.crews": "optimal"}
    keys["failures.phase"] = [PHASES[0] | {"lasts": "6 months"}, PHASES[1]]
    keys["cost"] = {"gpu_price": 40_000, "crew_price": 3_000_000}
    asked = load_scenario("paper", keys, model="refined")
    ample = fewest_spares(load_scenario(asked, {"repair.crews": None}), job_gpus=2000)
    with pytest.raises(InputError, match=f"{ample.scenario.cluster.racks} racks in all .*crews"):
        fewest_spares(asked, job_gpus=2000)


def test_a_purchase_that_saves_no_rack_is_not_called_more():
    keys = {"strategy": [{"block_gpus": 16}], "cost.tray_price": 300_000}
    asked = load_scenario(SMALL, keys | {"repair.crews": None, "repair.hours": None})
    result = fewest_spares(asked, job_gpus=288)
    assert "buys too little" not in " ".join(result.warnings)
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
