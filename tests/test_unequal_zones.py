"""Zones of unequal size, and domains that do not divide a zone."""

import json
from itertools import product

import numpy as np
import pytest
from checks import first_of
from scipy.stats import binom

import strategies
from strategies import InputError, load_scenario
from strategies.model.supply.blocks import Supply
from strategies.model.supply.conditions import Conditions, together
from strategies.model.zone import Zone
from strategies.scenario import bills, growth, sampling
from strategies.scenario.cells import Cells
from strategies.scenario.inputs import Inputs
from strategies.scenario.strategy_id import StrategyId
from strategies.search.design import layout_of, reserve_of
from strategies.search.layouts import layouts
from strategies.search.rack_counts import RackCounts
from strategies.search.ranking import best_design, pick
from strategies.search.unequal import exact
from strategies.search.unequal.lattice import Lattice, moved_with_largest
from strategies.search.winners import winners

RACKS = {"model": "refined", "placement": None, "strategy": [{"block_gpus": 72}]}
STORM = {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 6}}
HOURS = {"repair.hours": "Mon-Fri 08:00-18:00", "repair.mttr": "7 h", "repair.hands_on": "2 h"}
STOCK = {"repair.stock": {"trays": 12, "lead_time": "1 week"}}
ELASTIC = {"recovery.scheme": "elastic", "recovery.least_share": 0.8, "placement.group_gpus": 144}
REPLICA = {"recovery.scheme": "replica", "recovery.loss_limit": 2, "recovery.stall": "10 s"}
REPLICA |= {"placement.group_gpus": 144}


def site(racks, *more):
    keys = RACKS | {"cluster.zones": None, "cluster.racks_per_zone": racks}
    for each in more:
        keys |= each
    return load_scenario("paper", keys)


def every_reserve(zone):
    lattice = Lattice.of(zone)
    return lattice.reserves(np.array(list(product(*map(range, lattice.most + 1)))))


def small_site(seed):
    """Two to four zones with at most a few thousand combinations of reserves."""
    rng = np.random.default_rng(seed)
    per_rack, zones = int(rng.choice([1, 2, 4])), int(rng.integers(2, 5))
    most = round(3000 ** (1 / zones)) // per_rack
    racks = [*rng.integers(1, max(most, 2), zones - 1).tolist(), max(most, 2)]
    block = {"block_gpus": 72 // per_rack, "spare_gpus": int(rng.choice([0, 0, 2]))}
    keys = {
        "strategy": [block],
        "failures.tray_mtbf": f"{10 ** rng.uniform(2.3, 4.3)} h",
        "failures.rack_mtbf": f"{10 ** rng.uniform(1, 3.5)} h",
        "repair.mttr": f"{10 ** rng.uniform(-0.5, 1.5)} h",
        "recovery.restart": f"{10 ** rng.uniform(-1, 0.7)} h",
    }
    optional = {
        "spares.backfill_value": rng.uniform(0, 0.9),
        "failures.domain": [{"racks": 2, "mtbf": "300 h", "mttr": "4 h"}] * (most > 2),
        "placement.group_gpus": (block["block_gpus"] - block["spare_gpus"]) * min(per_rack, 2),
        "recovery.checkpoint_period": "optimal",
        "repair.crews": 2,
    }
    return site(racks, keys, {key: v for key, v in optional.items() if rng.random() < 0.35})


def test_the_published_example_in_three_halls():
    design = strategies.optimize(site([420, 420, 260])).best
    assert [(z.racks, z.reserved_blocks) for z in design.zones] == [(420, 32), (420, 32), (260, 22)]
    assert design.cett == pytest.approx(0.685755, abs=5e-7)
    assert (design.blocks_per_zone, design.reserved_blocks) == (420, 32)
    up = 1 / ((1 + 24 * 36 / 20_000) * (1 + 24 / 10_000))
    short = [binom.sf(z.reserved_blocks, z.blocks, 1 - up) for z in design.zones]
    assert [z.short_probability for z in design.zones] == pytest.approx(short, rel=1e-8)
    assert design.blocking_probability == pytest.approx(1 - np.prod(1 - np.array(short)), rel=1e-8)


def test_a_list_of_equal_zones_is_the_plain_scenario():
    listed = load_scenario("paper", {"cluster.zones": None, "cluster.racks_per_zone": [256] * 4})
    assert listed == load_scenario("paper")
    assert "zones" not in strategies.to_dict(strategies.optimize(listed))["ranking"][0]


@pytest.mark.parametrize("seed", first_of(range(400), 40))
def test_the_search_equals_brute_force(seed):
    design = best_design(small_site(seed), solver="closed-form")
    layout = layout_of(design)
    values = layout.value_by_reserve(every_reserve(layout.zone))
    assert design.value_gpus == pytest.approx(values.max(), rel=1e-10)
    assert design.cett + sum(design.losses.values()) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("seed", first_of(range(200), 25))
def test_branch_and_bound_finds_the_best_from_a_poor_start(seed):
    layout = layout_of(best_design(small_site(seed), solver="closed-form"))
    lattice, peak = Lattice.of(layout.zone), layout.peak_goodput.item()
    start = lattice.most // 2

    def value(point):
        return layout.value_by_reserve(lattice.reserves(point[None])).item()

    worth = 0 if layout.backfill_value is None else layout.backfill_value.item() / peak
    found = exact.improved(layout, layout.supply, lattice, worth, start)
    values = layout.value_by_reserve(every_reserve(layout.zone))
    assert value(found) == pytest.approx(values.max(), rel=1e-10)


@pytest.mark.parametrize("seed", first_of(range(20), 2))
@pytest.mark.parametrize(
    "conditions",
    [STORM, HOURS, STOCK, STORM | HOURS | STOCK | {"repair.crews": 1}, ELASTIC, REPLICA],
    ids=["storm", "hours", "stock", "all", "elastic", "replica"],
)
def test_the_local_search_equals_brute_force_and_says_what_it_is(conditions, seed):
    rng = np.random.default_rng(seed)
    rates = {"failures.tray_mtbf": f"{10 ** rng.uniform(3.3, 4.5)} h"}
    result = strategies.optimize(
        site([14, *rng.integers(4, 13, 2).tolist()], rates, conditions), solver="closed-form"
    )
    layout = layout_of(result.best)
    values = layout.value_by_reserve(every_reserve(layout.zone))
    assert result.best.value_gpus == pytest.approx(values.max(), rel=1e-9)
    assert result.best.cett + sum(result.best.losses.values()) == pytest.approx(1, abs=1e-9)
    assert "local_search" in [finding.cause for finding in result.findings]


@pytest.mark.parametrize("extra", [{}, STORM, {"spares.backfill_value": 0.3}])
def test_many_cells_at_once_equal_each_alone(extra):
    scenario = site([60, 41, 17], extra, {"strategy": [{"block_gpus": 36}]})
    mtbfs, mttrs = np.geomspace(2000, 50_000, 9), np.geomspace(1, 40, 8)
    won = winners(Cells(scenario, {"failures.tray_mtbf": mtbfs, "repair.mttr": mttrs[:, None]}))
    for row, column in ((0, 0), (7, 0), (3, 5), (7, 8)):
        keys = {"failures.tray_mtbf": f"{mtbfs[column]} h", "repair.mttr": f"{mttrs[row]} h"}
        alone = best_design(load_scenario(scenario, keys), solver="closed-form")
        assert won.value_gpus[row, column] == pytest.approx(alone.value_gpus, rel=1e-7)
        assert won.reserved_blocks[row, column] == alone.reserved_blocks


@pytest.mark.parametrize("solver", ["sparse", "closed-form"])
def test_short_domains_equal_every_state_enumerated(solver):
    rows = [
        {"racks": 2, "mtbf": "50 h", "mttr": "5 h"},
        {"racks": 4, "mtbf": "90 h", "mttr": "7 h"},
    ]
    scenario = site(7, {"cluster.zones": 1, "failures.domain": rows, "failures.rack_mtbf": "99 h"})
    units = [(range(n, min(n + 2, 7)), 5 / 55) for n in (0, 2, 4, 6)]
    units += [(range(4), 7 / 97), (range(4, 7), 7 / 97)]
    units += [(range(n, n + 1), 24 / 123) for n in range(7)]
    expected, out = np.zeros(15), 1 - 1 / (1 + 24 * 18 / 20_000)
    for state in product((False, True), repeat=len(units)):
        chance = np.prod([p if down else 1 - p for (_, p), down in zip(units, state, strict=True)])
        racks = len({r for (own, _), down in zip(units, state, strict=True) if down for r in own})
        expected += chance * binom.pmf(np.arange(15) - 2 * racks, 14 - 2 * racks, out)
    zone = Zone.of(Inputs.of(scenario), StrategyId(36, 0))
    assert Supply(zone, solver).down[0] == pytest.approx(expected, rel=1e-9)


def test_joined_conditions_keep_each_size_s_own_distribution():
    def conditions(weights, regimes, chances):
        columns = {"weight": np.array(weights)[:, None], "chance_out": np.array(chances)[:, None]}
        return Conditions(cell=np.zeros(len(weights), int), regime=np.array(regimes), **columns)

    one = conditions([0.5, 0.3, 0.2], [0, 0, 1], [0.1, 0.2, 0.6])
    other = conditions([0.1, 0.7, 0.15, 0.05], [0, 0, 1, 1], [0.3, 0.05, 0.4, 0.7])
    joint, rows = together([one, other])
    for own, its_rows in zip((one, other), rows, strict=True):
        assert np.bincount(its_rows, joint.weight[:, 0]) == pytest.approx(own.weight[:, 0])
        assert (own.regime[its_rows] == joint.regime).all()
    assert one.chance_out[rows[0][rows[1] == 0]].tolist() == [[0.2]]  # The worst go together.


@pytest.mark.parametrize(
    "extra",
    [
        {"failures.domain": [{"racks": 8, "mtbf": "20000 h", "mttr": "6 h"}]},
        STORM | HOURS | {"repair.crews": 1},
        STORM | HOURS | {"repair.stock": {"trays": 45, "lead_time": "1 week"}},
        ELASTIC | {"failures.domain": [{"racks": "zone", "mtbf": "2000 h", "mttr": "6 h"}]},
        REPLICA | {"spares.backfill_value": 0.2},
    ],
    ids=["short domains", "crews", "stock", "elastic", "replica"],
)
def test_the_model_agrees_with_the_simulator(extra):
    result = strategies.simulate(site([60, 41, 17], extra), precision=0.002)
    assert result.cett == pytest.approx(result.analytic_cett, rel=0.01)
    assert (result.backfill_gpus or 0) == pytest.approx(result.design.backfill_gpus or 0, rel=0.05)


@pytest.mark.parametrize("scheme", [{}, ELASTIC, REPLICA])
def test_equal_zones_solved_one_by_one_equal_the_same_solved_together(scheme):
    levels = [{"racks": size, "mtbf": "3000 h", "mttr": "6 h"} for size in (4, "zone", "site")]
    layout = layout_of(best_design(site([20] * 3, scheme, {"failures.domain": levels})))
    apart = layout.goodput_by_reserve(np.array([[0] * 3, [2] * 3, [6] * 3]))
    assert apart == pytest.approx(layout.goodput_by_reserve(np.array([0, 2, 6])), rel=1e-10)


def test_a_site_grows_in_proportion_to_the_fewest_racks_that_reach_a_goal():
    scenario = site([30, 20, 10], {"cost.gpu_kw": 1})
    result = strategies.size(scenario, goodput=2500)
    goodputs = [best_design(growth.resized(scenario, n)).goodput_gpus for n in range(2, 26)]
    assert result.racks_per_zone == 2 + np.argmax(np.array(goodputs) >= 2500)
    racks = result.racks_per_zone
    assert result.scenario.cluster.zone_racks == (racks, round(racks * 2 / 3), round(racks / 3))
    sizes = RackCounts(scenario, 25)
    assert (sizes.bound[-len(goodputs) :] >= goodputs).all()
    assert bills.racks_within(scenario, "power", 72 * 120) == 60
    assert bills.racks_within(scenario, "power", 72 * 120 - 1) == 59


def rows(racks, mtbf):
    return {"failures.domain": [{"racks": racks, "mtbf": mtbf, "mttr": "24 h"}]}


@pytest.mark.parametrize(
    "extra", [rows(12, "3000 h"), rows(8, "1500 h") | STORM], ids=["constant", "storm"]
)
def test_the_local_search_leaps_to_a_reserve_that_covers_a_domain(extra):
    scenario = site([96, 24], extra)
    (layout,) = layouts(Cells(scenario), StrategyId(72, 0))
    most = layout.goodput_by_reserve(every_reserve(layout.zone)).max()
    many = Cells(scenario, {"repair.mttr": np.full(65, scenario.repair.mttr)})
    assert winners(many).goodput_gpus == pytest.approx(most, rel=1e-6)


def test_a_tiny_zone_does_not_keep_the_site_from_being_small():
    scenario = site([400, 1])
    goodputs = [best_design(growth.resized(scenario, n)).goodput_gpus for n in range(1, 13)]
    least = 1 + np.argmax(np.array(goodputs) >= 500)
    assert strategies.size(scenario, goodput=500, max_racks=12).racks_per_zone == least > 1
    with pytest.raises(InputError, match="up to 3 racks in the largest zone"):
        strategies.size(scenario, goodput=500, max_racks=3)


def test_a_sweep_varies_one_zone_and_keeps_it_larger_than_the_drain():
    scenario = site([14, 40, 9], {"maintenance": {"racks": 2, "lasts": "12 h"}})
    result = strategies.sweep(scenario, "cluster.racks_per_zone[2]", points=2)
    assert "over racks in zone 3 from 3 to 90" in str(result)
    for key in ("cluster.zones", "cluster.racks_per_zone"):
        with pytest.raises(InputError, match=r"vary one zone's racks"):
            strategies.sweep(scenario, key)


def test_size_names_every_zone_of_a_strategy_that_gives_more_for_each_rack():
    keys = {"strategy": [{"block_gpus": 72, "llm_scale": 2}, {"block_gpus": 18, "llm_scale": 1}]}
    scenario = site([30, 20, 10], keys, {"failures.tray_mtbf": "3000 h"})
    result = strategies.fewest_spares(scenario, job_gpus=72 * 25, blocking=0.01)
    racks = "/".join(str(zone.racks) for zone in result.ranking[1].design.zones)
    assert f"72 (0) takes {racks} racks but" in str(result)


def test_size_gives_the_stranded_blocks_of_each_phase():
    phases = [{"name": "early", "lasts": "1 y", "factor": 8}, {"name": "late", "lasts": "4 y"}]
    scenario = site([12, 8], {"failures.phase": phases, "placement.group_gpus": 288})
    result = strategies.size(scenario, goodput=300, max_racks=12)
    (row,) = (line for line in str(result).splitlines() if line.startswith("Stranded"))
    assert row.count("→") == len(result.design.phases) - 1 == 1


def test_replay_names_the_zone_that_is_too_small_to_resize(tmp_path):
    path = tmp_path / "ledger.csv"
    rows = (f"t{n % 18},{40 * n},{40 * n + 1 + n % 7}" for n in range(1, 40))
    path.write_text("\n".join(["unit,start_h,end_h", *rows]))
    ledger = strategies.read_ledger(path, units=18, start=0, end=1700)
    assert "A zone of 2 blocks is too small" in str(
        strategies.replay(ledger, scenario=site([9, 2]))
    )


def test_the_timeline_of_unequal_reserves_is_short_just_above_zero():
    result = strategies.simulate(site([14, 40, 3]), reserved_blocks=(3, 7, 1), hours=2000)
    (axes,) = strategies.plot(result).axes
    (curve,) = (line for line in axes.lines if "less the zone's reserve" in line.get_label())
    assert min(curve.get_ydata()) == -1  # The smallest reserve, when nothing is down.


@pytest.mark.parametrize("extra", [{}, rows(6, "2000 h")], ids=["racks", "rows"])
def test_the_fewest_racks_for_a_job_equal_brute_force(extra):
    scenario = site([30, 20, 10], extra)
    result = strategies.fewest_spares(scenario, job_gpus=72 * 25, blocking=0.01)

    def least_blocked(racks):
        layout = layout_of(best_design(growth.resized(scenario, racks)))
        reserves = every_reserve(layout.zone)
        reserves = reserves[layout.zone.held(reserves).blocks == 25]
        return -np.expm1(layout.supply.log_all_covered(reserves).max())

    assert result.design.job_gpus == 72 * 25
    assert result.design.blocking_probability == pytest.approx(least_blocked(result.racks_per_zone))
    assert result.design.blocking_probability <= 0.01 < least_blocked(result.racks_per_zone - 1)


def test_a_robust_design_has_the_best_mean_of_all():
    scenario = site([12, 9, 5], {"failures.tray_mtbf": "2000 h .. 30000 h"})
    result = strategies.uncertainty(scenario, samples=64)
    (layout,) = layouts(Cells(scenario, sampling.sample(scenario, 64, 0)), StrategyId(72, 0))
    means = layout.goodput_by_reserve(every_reserve(layout.zone)).reshape(64, -1).mean(axis=0)
    assert result.best.expected_goodput_gpus == pytest.approx(means.max(), rel=1e-9)


def test_the_flag_gives_each_zone_its_reserve_and_the_result_opens_again(run, tmp_path):
    path = tmp_path / "site.json"
    path.write_text(json.dumps(site([420, 420, 260]).to_dict()))
    command = "evaluate site.json --format json --reserved-blocks"
    path.write_text(run(f"{command} 30,33,20").stdout)
    zones = json.loads(path.read_text())["zones"]
    assert [(z["racks"], z["blocks"], z["reserved_blocks"]) for z in zones] == [
        (420, 420, 30),
        (420, 420, 33),
        (260, 260, 20),
    ]
    assert reserve_of(strategies.evaluate(path, reserved_blocks=25).design) == 25
    for bad, remedy in (("30,33", "each of the 3"), ("1,1,260", "zone 3 has 260"), ("a", "32,32")):
        assert remedy in run(f"{command} {bad}", code=2).stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cluster.zones": 4}, "set cluster.zones = 3"),
        ({"cluster.racks_per_zone": [4, 0, 2]}, r"such as \[420"),
        ({"cluster.racks_per_zone": []}, "1 to 100 zones"),
        ({"model": "paper"}, "racks_per_zone, as a list"),
        ({"failures.domain": [{"racks": 30, "mtbf": "1 y", "mttr": "1 h"}]}, '"zone" or "site"'),
        ({"maintenance": {"racks": 10, "lasts": "1 d"}}, "has 10 racks"),
        ({"placement.group_gpus": 72 * 11}, "the smallest zone has 10"),
    ],
)
def test_what_cannot_hold_is_refused_with_a_remedy(keys, message):
    with pytest.raises(InputError, match=message):
        strategies.optimize(site([30, 20, 10], keys))


def test_the_site_preset_is_within_two_percent_of_the_simulator():
    result = strategies.simulate("site", precision=0.003)
    assert result.cett == pytest.approx(result.analytic_cett, rel=0.02)


def test_no_zone_s_reserve_falls_as_the_largest_one_s_grows():
    keys = {"cluster.racks_per_zone": [600, 520, 320], "cluster.zones": 3}
    scenario = load_scenario("paper", keys | {"placement.group_gpus": 576}, model="refined")
    design = pick(scenario, 72, 0)[0]
    reserves = moved_with_largest(layout_of(design).zone, reserve_of(design), np.arange(200))
    assert (reserves[:, 0] == np.arange(200)).all()
    assert (np.diff(reserves, axis=0) >= 0).all()
    assert (reserves[::8] % 8 == 0).all()


@pytest.mark.parametrize("reserved", [(6, 2, 4), (2, 6, 4)])
def test_zones_of_one_size_keep_whole_groups_as_their_reserves_move(reserved):
    keys = {"cluster.racks_per_zone": [26, 26, 16], "cluster.zones": 3, "placement.group_gpus": 288}
    zone = layout_of(pick(load_scenario("paper", keys, model="refined"), 72, 0)[0]).zone
    assert all(map(zone.fits, map(tuple, moved_with_largest(zone, reserved, zone.reserves))))
