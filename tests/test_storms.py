"""Storms: the model against reference values, exact chains, finer quadrature and the simulator."""

import numpy as np
import pytest
from checks import assert_cells_equal_optimize
from scipy import stats
from scipy.linalg import expm

import ctmc
from strategies import (
    InputError,
    evaluate,
    fewest_spares,
    load_scenario,
    map_regions,
    optimize,
    sensitivity,
    simulate,
    size,
    uncertainty,
)
from strategies.model.supply import storm
from strategies.model.supply.quadrature import beta_rule
from strategies.scenario.cells import Cells
from strategies.scenario.schema import StrategyId
from strategies.search import storm_table
from strategies.search.design import layout_of
from strategies.search.layouts import unplaced

WHOLE_RACKS = {"block_gpus": 72, "spare_gpus": 0}


def stormy(share=0.1, hours=48, factor=6, keys=None):
    table = {"share": share, "lasts": f"{hours} h", "factor": factor}
    changes = {"placement": None, "failures.storm": table} | (keys or {})
    return load_scenario("paper", changes, model="refined")


def log_uniform(rng, low, high):
    return float(low * (high / low) ** rng.random())


@pytest.mark.parametrize("solver", ["sparse", "closed-form"])
@pytest.mark.parametrize(
    ("table", "with_22", "best"),
    [  # From a separate implementation, itself checked against a separate simulator.
        ((0.1, 48, 6), (22, 0.663059, 0.118390), (27, 0.664920, 0.095501)),
        ((0.05, 6, 10), (22, 0.666575, 0.101018), (31, 0.684427, 0.037747)),
        ((0.2, 720, 3), (22, 0.611249, 0.178416), (32, 0.676230, 0.010863)),
    ],
)
def test_reference_values(table, with_22, best, solver):
    for reserved, expected in ((22, with_22), (None, best)):
        design = evaluate(
            stormy(*table), **WHOLE_RACKS, reserved_blocks=reserved, solver=solver
        ).design
        found = (design.reserved_blocks, design.cett, design.blocking_probability)
        assert found == pytest.approx(expected, abs=5e-7)
        assert design.cett + sum(design.losses.values()) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("many", [False, True])
@pytest.mark.parametrize(("a", "b"), [(1e-6, 1), (0.1, 3), (2, 1e-4), (5e4, 2e6), (0.5, 0.5)])
def test_the_quadrature_gives_the_moments_of_a_beta(a, b, many):
    points, weights = beta_rule(np.array([a]), np.array([b]), 12, many=many)
    for power in range(24):
        exact = np.prod([(a + k) / (a + b + k) for k in range(power)])
        assert (weights * points**power).sum() == pytest.approx(exact, rel=1e-9, abs=0)


def test_the_quadrature_error_is_small_on_random_scenarios(monkeypatch):
    rng, errors, needed = np.random.default_rng(0), [], storm._points_needed
    for n in range(40):
        keys = {
            "cluster.zones": int(log_uniform(rng, 1, 30)),
            "cluster.racks_per_zone": int(log_uniform(rng, 4, 1000)),
            "failures.tray_mtbf": f"{log_uniform(rng, 3e3, 2e5)} h",
            "repair.mttr": f"{log_uniform(rng, 0.3, 150)} h",
            "recovery.restart": "10 s",
        }
        table = (log_uniform(rng, *ends) for ends in ((0.002, 0.5), (0.3, 2000), (1.2, 300)))
        cells, curves = Cells(stormy(*table, keys)), []
        for rule in (needed, lambda *arguments: 2 * needed(*arguments) + 20):
            monkeypatch.setattr(storm, "_points_needed", rule)
            layout = unplaced(cells, StrategyId(*[(72, 0), (18, 0), (72, 2), (36, 4)][n % 4]))
            curves.append(layout.goodput_by_reserve(layout.zone.reserves))
        errors.append(np.abs(curves[0] - curves[1]).max() / curves[1].max())
    assert np.quantile(errors, 0.8) < 1e-7
    assert max(errors) < 5e-4


@pytest.mark.parametrize("hours", [1, 30, 2000])
def test_with_spare_trays_the_chance_of_one_and_of_two_blocks_out_is_exact(hours):
    """Two blocks' joint chain gives the mean of u and of its square, which the conditions keep."""
    share, factor, repair = 0.1, 8, 1 / 24
    calm = 1 / 4000 / (1 + share * (factor - 1))
    moves = []
    for regime, first, second in np.ndindex(2, 4, 4):
        here, rate = (regime, first, second), calm * factor**regime
        leaving = 1 / hours if regime else share / (1 - share) / hours
        moves += [(here, (1 - regime, first, second), leaving)]
        moves += [(here, (regime, first + 1, second), (36 - first) * rate * (first < 3))]
        moves += [(here, (regime, first, second + 1), (36 - second) * rate * (second < 3))]
        moves += [(here, (regime, 0, second), repair), (here, (regime, first, 0), repair)]
    chain = ctmc.Chain(move for move in moves if move[2])
    shares = dict(zip(chain.states, ctmc.steady_state(chain), strict=True))
    keys = {"cluster.zones": 1, "cluster.racks_per_zone": 2, "failures.rack_mtbf": "never"}
    scenario = stormy(share, hours, factor, keys | {"failures.tray_mtbf": "4000 h"})
    for reserved in (0, 1):
        exact = sum(p for (_, *failed), p in shares.items() if failed.count(3) > reserved)
        design = evaluate(scenario, block_gpus=72, spare_gpus=4, reserved_blocks=reserved).design
        assert design.blocking_probability == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize("table", [(0, 48, 6), (0.1, 48, 1), (0.1, 1e-9, 6)])
def test_a_storm_that_is_absent_mild_or_fleeting_leaves_the_blocking_unchanged(table):
    keys = {"repair.automatic": {"share": 0.5, "mttr": "1 h"}}
    steady = load_scenario("paper", keys | {"placement": None}, model="refined")
    for design in optimize(steady).ranking:
        named = {**design.strategy._asdict(), "reserved_blocks": design.reserved_blocks}
        found = evaluate(stormy(*table, keys), **named).design
        assert found.blocking_probability == pytest.approx(design.blocking_probability, rel=1e-5)
        assert table[1] < 1 or found.cett == pytest.approx(design.cett, rel=1e-9)


def test_endless_storms_are_two_steady_states_with_the_period_of_the_mean_rate():
    optimal = {"recovery.checkpoint_period": "optimal", "recovery.checkpoint_save": "30 s"}
    named = {"block_gpus": 36, "spare_gpus": 2, "reserved_blocks": 9}
    design = evaluate(stormy(0.25, 1e12, 3, optimal), **named).design
    steady = load_scenario("paper", optimal | {"placement": None}, model="refined")
    period = evaluate(steady, **named).design.checkpoint_period_h
    calm, storm_ = (
        evaluate(
            load_scenario(
                steady,
                {"failures.tray_mtbf": f"{mtbf} h", "recovery.checkpoint_period": f"{period} h"},
            ),
            **named,
        ).design.cett
        for mtbf in (30_000, 10_000)
    )
    assert design.checkpoint_period_h == pytest.approx(period, rel=1e-12)
    assert design.cett == pytest.approx(0.75 * calm + 0.25 * storm_, rel=1e-8)


def test_an_elastic_job_that_may_not_shrink_is_synchronous_in_storms_too():
    keys = {"recovery.checkpoint_period": "optimal", "recovery.checkpoint_save": "30 s"}
    whole = stormy(keys=keys | {"placement.group_gpus": 576})
    elastic = load_scenario(whole, {"recovery.scheme": "elastic", "recovery.least_share": 1})
    found, expected = (evaluate(s, **WHOLE_RACKS).design for s in (elastic, whole))
    assert found.reserved_blocks == expected.reserved_blocks
    assert found.cett == pytest.approx(expected.cett, rel=1e-9)


def test_the_chance_of_a_quiet_day_allows_for_calms():
    keys = {"cluster.zones": 1, "cluster.racks_per_zone": 10, "failures.rack_mtbf": "never"}
    design = evaluate(stormy(0.2, 12, 6, keys), **WHOLE_RACKS, reserved_blocks=0).design
    calm = 360 / 20_000 / 2
    generator = np.array([[-1 / 48 - calm, 1 / 48], [1 / 12, -1 / 12 - 6 * calm]])
    assert design.undisturbed_day_probability == pytest.approx(
        ([0.8, 0.2] @ expm(24 * generator)).sum(), rel=1e-12
    )


@pytest.mark.parametrize(
    ("table", "named", "tolerance"),
    [
        ((0.05, 1, 30), (72, 0, 22), 0.005),
        ((0.1, 48, 6), (72, 0, 22), 0.005),
        ((0.2, 720, 3), (72, 0, 22), 0.005),
        ((0.05, 6, 10), (72, 2, 5), 0.01),
        ((0.1, 48, 6), (18, 0, 34), 0.01),
    ],
)
def test_the_simulator_agrees(table, named, tolerance):
    design = dict(zip(("block_gpus", "spare_gpus", "reserved_blocks"), named, strict=True))
    run = simulate(stormy(*table), **design, precision=0.001)
    assert run.blocking_probability > 0.02
    assert run.analytic_cett == pytest.approx(run.cett, rel=tolerance)
    assert run.design.interruptions_per_h == pytest.approx(run.interruptions_per_h, rel=0.02)
    assert run.cett + sum(run.losses.values()) == pytest.approx(1, abs=1e-9)


def test_the_interval_covers_the_exact_answer_as_often_as_it_says():
    keys = {"cluster.zones": 1, "cluster.racks_per_zone": 16, "failures.tray_mtbf": "4000 h"}
    scenario = stormy(0.1, 400, 8, keys | {"recovery.restart": "1 s", "recovery.detect": "0 s"})
    runs = [
        simulate(scenario, **WHOLE_RACKS, reserved_blocks=5, hours=600_000, seed=seed, workers=1)
        for seed in range(40)
    ]
    missed = sum(
        not run.cett_interval[0] < run.analytic_cett < run.cett_interval[1] for run in runs
    )
    assert missed <= stats.binom.ppf(0.999, 40, 0.05)


@pytest.mark.parametrize(
    ("keys", "x", "y"),
    [
        ({}, "failures.tray_mtbf", "repair.mttr"),
        ({"placement.group_gpus": [2304, 576]}, "failures.storm.factor", "failures.storm.share"),
        ({"recovery.checkpoint_period": "optimal"}, "failures.storm.lasts", "recovery.restart"),
        ({"repair.crews": 20}, "failures.tray_mtbf=1e4h:5e4h", "failures.storm.factor=2:5"),
    ],
)
def test_a_cell_of_a_map_equals_optimize(keys, x, y):
    keys |= {"cluster.racks_per_zone": 64}
    assert_cells_equal_optimize(map_regions(stormy(keys=keys), x=x, y=y, points=2))


DRAIN = {"racks": 2, "lasts": "8 h"}


@pytest.mark.parametrize("seed", range(6))
def test_the_table_for_large_maps_equals_the_general_search(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    keys = {"cluster.zones": [1, 4, 40][seed % 3], "cluster.racks_per_zone": 8 * (1 + seed)}
    keys["failures.domain"] = [{"racks": n, "mtbf": "30000 h", "mttr": "9 h"} for n in (4, "site")]
    if seed % 2:
        keys["repair.automatic"] = {"share": 0.6, "mttr": "1 h"}
    keys |= [{}, {"repair.discipline": "single"}, {"maintenance": DRAIN}][seed // 2]
    table = (log_uniform(rng, *ends) for ends in ((0.01, 0.5), (1, 2000), (1.5, 50)))
    scenario = stormy(*table, keys)
    found = []
    for least in (1, np.inf):
        monkeypatch.setattr(storm_table, "_LEAST_CELLS_PER_TABLE", least)
        found.append(map_regions(scenario, points=5).stages[0].cells)
    assert (found[0].goodput_gpus != found[1].goodput_gpus).any()
    assert found[0].goodput_gpus == pytest.approx(found[1].goodput_gpus, rel=1e-5)
    assert (found[0].reserved_blocks == found[1].reserved_blocks).all()


def test_the_studies_see_the_storm():
    scenario = stormy(keys={"cluster.racks_per_zone": 32, "strategy": [{"block_gpus": 72}]})
    design = optimize(scenario).best

    def held(keys):
        return evaluate(load_scenario(scenario, keys), reserved_blocks=design.reserved_blocks)

    low, high = (held({"failures.storm.factor": 6 * f}).design.cett for f in (0.999, 1.001))
    slope = sensitivity(scenario).elasticities["failures.storm.factor"]
    assert slope == pytest.approx(np.log(high / low) / 0.002, rel=1e-3)

    ranged = load_scenario(scenario, {"failures.storm.factor": "5.9999 .. 6.0001"})
    robust = uncertainty(ranged, samples=64).best
    assert robust.expected_goodput_gpus == pytest.approx(design.goodput_gpus, rel=1e-6)
    assert size(scenario, goodput=design.goodput_gpus).racks_per_zone == 32

    needed = fewest_spares(scenario, job_gpus=7200, blocking=0.01).design
    fewer = load_scenario(scenario, {"cluster.racks_per_zone": needed.blocks_per_zone - 1})
    short = evaluate(fewer, reserved_blocks=needed.reserved_blocks - 1).design
    assert needed.blocking_probability <= 0.01 < short.blocking_probability


def test_optimize_prices_a_typical_storm_only_where_none_is_given():
    steady = load_scenario("paper", {"placement": None}, model="refined")
    result = optimize(steady)
    (finding,) = (f for f in result.findings if f.cause == "typical_storm")
    held = evaluate(stormy(), **WHOLE_RACKS, reserved_blocks=result.best.reserved_blocks).design
    assert finding.goodput_gpus == pytest.approx(result.best.goodput_gpus - held.goodput_gpus)
    safest = optimize(stormy())
    assert f"4.6% of its goodput; {safest.best.label} with " in result.notes[0]
    assert finding.evidence["best_reserved_blocks"] == [safest.best.reserved_blocks]
    assert all(f.cause != "typical_storm" for r in (safest, optimize("paper")) for f in r.findings)
    assert layout_of(result.best).zone.inputs.storm is None


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"failures.storm.share": "100%"}, "failures.storm.share = 1: .* below 100%"),
        ({"failures.storm.share": 10}, 'failures.storm.share = 10: .*"10%"'),
        ({"failures.storm.factor": "6x"}, "failures.storm.factor = .*plain number"),
        ({"failures.share": 0.1}, "did you mean failures.storm.share"),
        ({"failures.storm.tray_mtbf": "1 h"}, "give its factor"),
        ({"failures.storm.factor": 0.5}, "failures.storm.factor = 0.5: .*1 or more"),
        ({"failures.storm.lasts": 48}, "failures.storm.lasts = 48: .*unit"),
        ({"failures.storm.lasts": None}, "failures.storm.lasts is missing"),
        ({"failures.tray_mtbf": "never"}, "failures.storm has no effect"),
        ({"model": "paper"}, 'failures.storm: model = "paper" cannot honour'),
    ],
)
def test_a_storm_that_makes_no_sense_is_refused_with_its_key(keys, words):
    with pytest.raises(InputError, match=words):
        load_scenario(stormy(), keys)
