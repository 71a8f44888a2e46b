import itertools
import json
import math
from pathlib import Path

import numpy as np
import oracle
import pytest
from generators import scenarios
from hypothesis import given

from strategies import InputError, evaluate, load_scenario, optimize
from strategies.model.supply.blocks import Supply
from strategies.search.design import layout_of

REFERENCE = json.loads((Path(__file__).parent / "reference" / "designs.json").read_text())
PUBLISHED = [  # Quirk et al., MLSys 2026: inter-block spares %, CETT %, goodput.
    ("72 (8)", 1.4, 68.5, 61_134),
    ("72 (0)", 8.6, 68.8, 59_821),
    ("36 (4)", 1.0, 67.8, 57_330),
    ("36 (0)", 4.7, 68.0, 56_110),
    ("18 (2)", 0.9, 66.0, 50_307),
    ("18 (0)", 2.6, 66.4, 49_912),
]


def test_the_published_table():
    for design, (label, spares, cett, goodput) in zip(
        optimize("paper").ranking, PUBLISHED, strict=True
    ):
        assert design.label == label
        assert round(100 * design.inter_block_spare_share, 1) == spares
        assert 100 * design.cett == pytest.approx(cett, abs=0.06)
        assert design.goodput_gpus == pytest.approx(goodput, abs=4)


@pytest.mark.parametrize("solver", ["sparse", "closed-form"])
@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: case["name"])
def test_reference_rankings(case, solver):
    ranking = optimize(case["scenario"], solver=solver).ranking
    for design, expected in zip(ranking, case["ranking"], strict=True):
        found = {key: getattr(design, key) for key in expected}
        assert found == pytest.approx(expected, rel=1e-9, abs=0)


@given(scenarios())
def test_the_search_equals_trying_every_reserve(scenario):
    for design in optimize(scenario).ranking:
        cett = oracle.cett_by_reserve(scenario, design.block_gpus, design.spare_gpus)
        job = (len(cett) - np.arange(len(cett))) * (design.block_gpus - design.spare_gpus)
        groups = scenario.placement.group_gpus if scenario.placement else [None]
        working = design.block_gpus - design.spare_gpus
        allowed = np.any([job % (g or 1) == 0 for g in groups if not g or g % working == 0], axis=0)
        assert allowed[design.reserved_blocks]
        assert design.cett == pytest.approx(cett[allowed].max(), rel=1e-9, abs=1e-200)
        assert cett[design.spares_needed] == pytest.approx(cett.max(), rel=1e-9, abs=1e-200)


@given(scenarios(extras=True))
def test_losses_sum_to_one_solvers_agree_and_spares_never_raise_blocking(scenario):
    for design in optimize(scenario).ranking:
        assert design.cett + sum(design.losses.values()) == pytest.approx(1, abs=1e-12)
        assert min(design.losses.values()) >= 0
        zone = layout_of(design).zone
        solved, closed = (Supply(zone, solver) for solver in ("sparse", "closed-form"))
        down, same = (
            np.r_[s.down[0], np.zeros(zone.blocks)][: zone.blocks + 1] for s in (solved, closed)
        )
        assert same == pytest.approx(down, rel=1e-9, abs=1e-280)
        assert (np.diff(-np.expm1(solved.log_covered(np.arange(zone.blocks)))) <= 0).all()


def test_nested_domains_equal_an_enumeration_of_every_state():
    rates = {
        "tray": (300, 20),
        "rack": (100, 7),
        "row": (80, 5),
        "zone": (200, 3),
        "site": (500, 9),
    }
    domains = [
        {"racks": size, "mtbf": f"{rates[name][0]} h", "mttr": f"{rates[name][1]} h"}
        for name, size in (("row", 2), ("zone", "zone"), ("site", "site"))
    ]
    scenario = load_scenario(
        "paper",
        {
            "cluster": {"zones": 3, "racks_per_zone": 4, "trays_per_rack": 2, "gpus_per_tray": 1},
            "failures": {"tray_mtbf": "300 h", "rack_mtbf": "100 h", "domain": domains},
            "repair": {"mttr": "20 h", "rack_mttr": "7 h"},
            "strategy": [{"block_gpus": 1}],
            "placement": None,
        },
        model="refined",
    )
    down = {name: mttr / (mtbf + mttr) for name, (mtbf, mttr) in rates.items()}
    chances = np.array([down["tray"]] * 8 + [down["rack"]] * 4 + [down["row"]] * 2)
    states = np.array(list(itertools.product([False, True], repeat=14)))
    weight = np.where(states, chances, 1 - chances).prod(axis=1)
    out = states[:, :8] | states[:, 8:12].repeat(2, axis=1) | states[:, 12:].repeat(4, axis=1)
    for reserved in range(8):
        zone_up = weight[out.sum(axis=1) <= reserved].sum() * (1 - down["zone"])
        design = evaluate(scenario, block_gpus=1, reserved_blocks=reserved).design
        blocked = 1 - zone_up**3 * (1 - down["site"])
        assert design.blocking_probability == pytest.approx(blocked, rel=1e-12)


def test_rows_and_zone_power_match_the_independent_figure():
    domains = [
        {"racks": 8, "mtbf": "50000 h", "mttr": "12 h"},
        {"racks": 256, "mtbf": "20000 h", "mttr": "4 h"},
    ]
    scenario = load_scenario("paper", {"failures.domain": domains}, model="refined")
    design = evaluate(scenario, block_gpus=72, spare_gpus=8, reserved_blocks=4).design
    assert design.cett == pytest.approx(0.6522, abs=5e-5)


def test_a_large_domain_holds_blocks_as_exact_arithmetic_says():
    domain = {"racks": 16, "mtbf": "10 h", "mttr": "1 s"}
    quiet = {"tray_mtbf": "never", "rack_mtbf": "never", "domain": [domain]}
    scenario = load_scenario("paper", {"failures": quiet}, model="refined")
    design = evaluate(scenario, block_gpus=18, spare_gpus=0, reserved_blocks=1000).design
    held = 16 * (1 - math.comb(1000, 64) / math.comb(1024, 64))
    assert design.interruptions_per_h == pytest.approx(4 * held / 10, rel=1e-10)


@pytest.mark.parametrize("model", ["paper", "refined"])
def test_the_optimal_period_beats_its_neighbours_and_honours_a_floor(model):
    def design(period, floor=None):
        keys = {"recovery.checkpoint_period": period, "recovery.checkpoint_period_floor": floor}
        return optimize(load_scenario("paper", keys, model=model)).best

    best = design("optimal")
    for factor in (0.99, 1.01):
        assert design(f"{best.checkpoint_period_h * factor} h").cett < best.cett
    assert design("optimal", "250 s").cett == design("250 s").cett


def test_the_scale_formulas_give_the_published_scales():
    formulas = {"llm": {}, "hardware": {}}
    listed = [{"block_gpus": b, "spare_gpus": s} for b in (72, 36, 18) for s in (0, b // 9)]
    fitted = optimize(load_scenario("paper", {"performance": formulas, "strategy": listed}))
    for design, given_ in zip(fitted.ranking, optimize("paper").ranking, strict=True):
        assert round(design.llm_scale, 2) == given_.llm_scale
        assert round(design.hardware_scale, 3) == given_.hardware_scale
    numbers_win = optimize(load_scenario("paper", {"performance": formulas}))
    assert numbers_win.ranking == optimize("paper").ranking


def test_a_measured_table_is_interpolated_but_never_extended():
    def scale(block):
        keys = {"performance.llm.measured": {"18": 1.0, "72": 1.2}}
        keys["strategy"] = [{"block_gpus": block}]
        return optimize(load_scenario("paper", keys)).best.llm_scale

    assert scale(36) == pytest.approx(1.1)
    with pytest.raises(InputError, match="covers 18 to 72"):
        scale(12)


def test_group_sizes_are_weighed_with_their_scales():
    def best(scales):
        keys = {"placement": {"group_gpus": [2304, 576], "llm_scale": scales}}
        return optimize(load_scenario("paper", keys)).best

    assert (best([1, 1]).group_gpus, best([1, 1]).label) == (576, "72 (0)")
    assert best([1, 0.9]).group_gpus == 2304


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"model": "refined"}, "fewer spare blocks than needed: 18 (2) has 16 of 17"),
        ({"failures.tray_mtbf": "1500 h", "placement": None}, "smaller job"),
        ({"strategy": None}, "No throughput scales"),
        ({"placement": None}, "72 (0) falls from 61,631 to 6,847"),
        ({"placement": None}, "72 (8) falls only to 47,777"),
    ],
)
def test_findings_are_said_when_they_apply(keys, words):
    assert words in " ".join(optimize(load_scenario("paper", keys)).notes)
    assert optimize("paper").notes == ()


def test_misfits_are_excluded_with_the_reason():
    result = optimize(load_scenario("paper", {"placement.group_gpus": 72}))
    assert [(e.block_gpus, e.spare_gpus) for e in result.excluded] == [(72, 8), (36, 4), (18, 2)]
    assert "64 working GPUs" in result.excluded[0].reason
    with pytest.raises(InputError, match="no strategy fits.*a zone has 256"):
        optimize(load_scenario("paper", {"placement.group_gpus": 2304 * 100}))


def test_a_design_off_the_placement_rule_is_evaluated_with_a_warning():
    result = evaluate("paper", block_gpus=72, spare_gpus=0, reserved_blocks=22)
    assert result.design.goodput_gpus == pytest.approx(61_631.28647651424, rel=1e-9)
    assert "0 and 32" in result.warnings[0]


@pytest.mark.parametrize("solver", ["sparse", "closed-form"])
@pytest.mark.parametrize("model", ["paper", "refined"])
def test_hardware_that_never_fails_and_hardware_that_never_works(model, solver):
    def best(mtbf):
        keys = {"failures.tray_mtbf": mtbf, "failures.rack_mtbf": mtbf, "placement": None}
        return optimize(load_scenario("paper", keys, model=model), solver=solver).best

    assert best("never").cett == pytest.approx(250 / 250.05, rel=1e-12)
    assert best("never").reserved_blocks == 0
    assert 0 <= best("1 s").cett < 1e-100


def test_ten_million_gpus_get_an_answer():
    keys = {"cluster.racks_per_zone": 35_000, "recovery.checkpoint_period": "optimal"}
    scenario = load_scenario("paper", keys)
    best = optimize(scenario).best
    rival = evaluate(scenario, block_gpus=best.block_gpus, solver="closed-form").design
    assert scenario.cluster.gpus > 10_000_000
    assert best.goodput_gpus == pytest.approx(rival.goodput_gpus, rel=1e-9)


def test_a_winner_at_the_edge_of_the_search_is_named():
    poor = load_scenario("nvl576", {"failures.tray_mtbf": "2000 h"})
    assert "288 (24) has the most spare trays" in " ".join(optimize(poor).notes)
    assert "most spare trays" not in " ".join(optimize("nvl576").notes)
