"""`size` for a cluster that has phases."""

import pytest
from test_plan import PHASES, QUICK
from test_true_remarks import words

from strategies import InputError, evaluate, fewest_spares, load_scenario, size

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


def test_a_fixed_job_is_told_what_ample_supplies_would_save():
    asked = load_scenario(QUICK, {"failures.phase": PHASES, "cost.tray_price": 160_000})
    ample = load_scenario(asked, {"repair.stock": None, "repair.crews": None})
    result, unlimited = (
        fewest_spares(each, job_gpus=640, blocking=1e-3) for each in (asked, ample)
    )
    (note,) = (each for each in result.findings if each.cause == "fewer_racks_if_ample")
    saved = result.scenario.cluster.racks - unlimited.scenario.cluster.racks
    assert note.evidence["racks_saved"] == saved > 0
    assert f"{unlimited.racks_per_zone} racks a zone, {saved} fewer in all" in words(result)
    assert not any(each.cause == "fewer_racks_if_ample" for each in unlimited.findings)


def test_a_target_that_only_the_plan_s_crews_miss_is_not_called_hopeless():
    keys = {"cluster.zones": 2, "cluster.racks_per_zone": 24, "placement": None}
    keys |= {"strategy": [{"block_gpus": 72}], "repair.crews": "optimal"}
    keys["failures.phase"] = [PHASES[0] | {"lasts": "6 months"}, PHASES[1]]
    keys["cost"] = {"gpu_price": 40_000, "crew_price": 3_000_000}
    asked = load_scenario("paper", keys, model="refined")
    ample = fewest_spares(load_scenario(asked, {"repair.crews": None}), job_gpus=2000)
    with pytest.raises(InputError, match=f"{ample.scenario.cluster.racks} racks in all .*crews"):
        fewest_spares(asked, job_gpus=2000)
