import numpy as np
import oracle
import pytest

from strategies import InputError, load_scenario, optimize, uncertainty
from strategies.scenario import sampling
from strategies.scenario.cells import with_values

HALVED = {
    "placement": None,
    "failures.tray_mtbf": {"value": "20000 h", "low": "10000 h", "high": "20000 h"},
    "failures.rack_mtbf": {"value": "10000 h", "low": "5000 h", "high": "10000 h"},
}


@pytest.mark.parametrize("choose", ["expected", "p5", "regret"])
def test_a_robust_choice_avoids_the_cliff(choose):
    scenario = load_scenario("paper", HALVED)
    result = uncertainty(scenario, choose=choose, samples=256)
    worst = with_values(scenario, {"failures.tray_mtbf": 10_000, "failures.rack_mtbf": 5000})
    design = result.best.design
    assert result.nominal.design.label == "72 (0)"
    assert result.nominal.worst_regret > 0.85
    assert (
        oracle.goodput(worst, design.block_gpus, design.spare_gpus, design.reserved_blocks) > 47_000
    )


@pytest.mark.parametrize("model", ["paper", "refined"])
def test_every_criterion_equals_trying_every_design_on_every_sample(model):
    keys = HALVED | {"cluster.racks_per_zone": 40, "repair.mttr": "5 h .. 200 h"}
    scenario = load_scenario("paper", keys, model=model)
    drawn, ends = sampling.sample(scenario, 64, 0), sampling.corners(scenario)
    worlds = [
        with_values(scenario, {k: np.r_[drawn[k], ends[k]][n] for k in drawn}) for n in range(72)
    ]
    tables = {
        (s.block_gpus, s.spare_gpus): np.array(
            [oracle.goodput(w, s.block_gpus, s.spare_gpus, ...) for w in worlds]
        )
        for s in scenario.strategy
    }
    hindsight = np.max([table.max(axis=1) for table in tables.values()], axis=0)[:, None]
    criteria = {
        "expected": (lambda t: t[:64].mean(axis=0), lambda p: p.expected_goodput_gpus),
        "p5": (lambda t: np.quantile(t[:64], 0.05, axis=0), lambda p: p.p5_goodput_gpus),
        "regret": (lambda t: (t / hindsight).min(axis=0), lambda p: 1 - p.worst_regret),
    }
    for choose, (score, reported) in criteria.items():
        ranking = uncertainty(scenario, choose=choose, samples=64).ranking
        assert sum(p.chance_best for p in ranking) == pytest.approx(1)
        assert sorted(map(reported, ranking), reverse=True) == [reported(p) for p in ranking]
        for prospect in ranking:
            scores = score(tables[prospect.design.block_gpus, prospect.design.spare_gpus])
            assert prospect.design.reserved_blocks == scores.argmax()
            assert reported(prospect) == pytest.approx(scores.max(), rel=1e-9)
    for prospect in uncertainty(scenario, resize=True, samples=64).ranking:
        table = tables[prospect.design.block_gpus, prospect.design.spare_gpus]
        assert prospect.expected_goodput_gpus == pytest.approx(table[:64].max(axis=1).mean())


def test_sobol_indices_of_a_product_of_uniform_scales():
    keys = {
        "strategy": [{"block_gpus": 72}],
        "strategy[0].llm_scale": {"low": 1, "high": 3, "distribution": "uniform"},
        "strategy[0].hardware_scale": {"low": 1, "high": 2, "distribution": "uniform"},
    }
    alone = {"strategy[0].llm_scale": 1.5**2 / 3, "strategy[0].hardware_scale": 2**2 / 12}
    variance = sum(alone.values()) + 1 / 36
    indices = uncertainty(load_scenario("paper", keys)).sobol
    assert [index.key for index in indices] == list(alone)
    for index in indices:
        assert index.first_order == pytest.approx(alone[index.key] / variance, abs=0.002)
        assert (
            index.total_order_interval[0]
            < (alone[index.key] + 1 / 36) / variance
            < index.total_order_interval[1]
        )


def test_an_output_that_does_not_vary_ranks_nothing():
    keys = {"failures.tray_mtbf": "never", "failures.rack_mtbf": "never", "repair.mttr": "1h..9h"}
    result = uncertainty(load_scenario("paper", keys), samples=64)
    assert result.sobol == ()
    assert "does not vary" in result.notes[0]


@pytest.mark.parametrize(
    ("shape", "levels", "expected"),
    [
        ("log-uniform", [0, 0.5, 1], [4, 12, 36]),
        ("uniform", [0, 0.5, 1], [4, 20, 36]),
        ("triangular", [0, 0.25, 1], [4, 12, 36]),
        ("lognormal", [0.025, 0.5, 0.975], [4, 12, 36]),
    ],
)
def test_each_distribution_has_its_quantiles_and_survives_saving(shape, levels, expected):
    span = {"value": "12 h", "low": "4 h", "high": "36 h", "distribution": shape}
    scenario = load_scenario("paper", {"repair.mttr": span})
    assert sampling.quantiles(scenario, np.array([levels]))["repair.mttr"] == pytest.approx(
        expected
    )
    assert load_scenario(scenario.to_dict()) == scenario
    assert "central values" in optimize(scenario).notes[-1]
    assert load_scenario(scenario, {"repair.mttr": "8 h"}).ranges == {}


def test_rates_rise_as_their_mtbfs_fall():
    span = load_scenario("paper", {"failures.tray_mtbf": ["25000 FIT", "100000 FIT"]}).ranges
    assert (span["failures.tray_mtbf"].low, span["failures.tray_mtbf"].high) == (10_000, 40_000)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("9 h .. 1 h", "lower end first"),
        ("1 .. 9 h", "needs a unit"),
        ({"low": "1 h", "hihg": "9 h"}, "did you mean high"),
        ({"low": "1 h", "high": "9 h", "value": "24 h"}, "outside"),
        ("24 h", "no input is uncertain"),
    ],
)
def test_bad_ranges_are_refused(value, words):
    with pytest.raises(InputError, match=words):
        uncertainty(load_scenario("paper", {"repair.mttr": value}))
