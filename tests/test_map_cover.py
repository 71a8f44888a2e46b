"""The fewest strategies that a map shows, and what one design gives up on it."""

import csv
import io
import json
from itertools import combinations

import numpy as np
import pytest
from click.testing import CliRunner

from strategies import InputError, evaluate, load_scenario, map_regions, optimize, to_dict, to_text
from strategies.cli import flags
from strategies.cli.map import command
from strategies.report.views import regions as view
from strategies.scenario.cells import Cells, with_values
from strategies.search import cover
from strategies.search.ranking import best_design
from strategies.search.winners import value_by_strategy


def fewest_by_trial(values, tolerance, keep):
    """The size of the smallest set of rows, with `keep` in it, that is near each column's best."""
    near = values >= (1 - tolerance) * values.max(axis=0)
    useful = sorted({*np.flatnonzero(near.any(axis=1)), *keep})
    return next(
        size
        for size in range(1, len(useful) + 1)
        for rows in combinations(useful, size)
        if set(keep) <= set(rows) and near[list(rows)].any(axis=0).all()
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_cover_is_as_small_as_any_that_trial_finds(seed):
    rng = np.random.default_rng(seed)
    values, tolerance = rng.uniform(0.9, 1, (11, 30)), rng.uniform(0.01, 0.06)
    keep = [int(values[:, 0].argmax())] * (seed % 2)
    contenders = cover.Contenders((31,), tolerance)
    for strategy, row in enumerate(np.log(values)):
        contenders.add(np.arange(12), strategy, row[:12])
        contenders.add(np.arange(12, 31), strategy, np.r_[row[12:], -np.inf])
    shown, shortfall = contenders.fewest(np.r_[values.argmax(axis=0), -1], *keep)
    assert shown[-1] == -1
    rows = sorted(set(shown[:-1]))
    assert len(rows) == fewest_by_trial(values, tolerance, keep)
    assert set(keep) <= set(rows)
    np.testing.assert_array_equal(values[shown[:-1], np.arange(30)], values[rows].max(axis=0))
    assert shortfall == pytest.approx((1 - values[rows].max(axis=0) / values.max(axis=0)).max())
    assert shortfall <= tolerance


def test_a_crowded_map_shows_few_strategies_and_keeps_the_exact_ones_in_its_data():
    tolerance = 0.005
    axes = {"x": "failures.tray_mtbf", "y": "repair.mttr", "points": 14}
    result, exact = (map_regions("nvl576", tolerance=t, **axes) for t in (tolerance, 0))
    (stage,), scenario = result.stages, result.scenario
    grid = {result.x.key: result.x_values[None, :], result.y.key: result.y_values[:, None]}
    by_strategy = value_by_strategy(Cells(scenario, grid))
    values = np.array([by_strategy[s].ravel() for s in stage.cells.strategies])
    own = stage.cells.strategies.index(best_design(scenario, solver="closed-form").strategy)
    assert len(stage.shown) == fewest_by_trial(values, tolerance, [own]) < len(stage.regions)
    assert own in stage.shown_cells
    kept = values[stage.shown_cells.ravel(), np.arange(14 * 14)] / values.max(axis=0)
    assert stage.shortfall == pytest.approx(1 - kept.min())
    assert "wins" not in view.finding(stage)
    assert f"largest shortfall is {100 * stage.shortfall:.2g}%" in " ".join(to_text(result).split())

    assert exact.stages[0].shown == exact.regions == result.regions
    assert view.cells_csv(result) == view.cells_csv(exact)
    assert to_text(result, "csv") == to_text(exact, "csv")


def test_too_many_near_ties_are_refused(monkeypatch):
    monkeypatch.setattr(cover, "MAX_NEAR_TIES", 20)
    with pytest.raises(InputError, match="fewer points or a smaller tolerance"):
        map_regions("paper", points=5, tolerance=0.9)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({}, {}),
        ({}, {"block_gpus": 72, "spare_gpus": 0, "reserved_blocks": 32}),
        ({}, {"block_gpus": 72, "spare_gpus": 0, "reserved_blocks": 25}),  # Not whole groups.
        ({"placement": None}, {"block_gpus": 72, "spare_gpus": 4}),  # Not a listed strategy.
        ({"spares.backfill_value": 0.3, "model": "refined"}, {}),
    ],
)
def test_what_a_design_gives_up_is_evaluate_against_optimize_in_each_cell(keys, named):
    scenario = load_scenario("paper", keys)
    evaluation = evaluate(scenario, solver="closed-form", **named)
    design = evaluation.design
    result = map_regions(scenario, x="failures.tray_mtbf=2000h:4e4h", points=2, design=design)
    held = design.strategy.fields | {"reserved_blocks": design.reserved_blocks}
    for row, column in np.ndindex(2, 2):
        point = {result.x.key: result.x_values[column], result.y.key: result.y_values[row]}
        there = with_values(scenario, point)
        own = evaluate(there, solver="closed-form", **held).design.value_gpus
        lost = max(1 - own / optimize(there, solver="closed-form").best.value_gpus, 0)
        assert result.given_up[row, column] == pytest.approx(lost, rel=1e-8, abs=1e-11)
    irregular = [w for w in evaluation.warnings if "whole groups" in w or "not list" in w]
    assert set(irregular) <= set(result.warnings)


def test_the_job_keeps_its_size_as_the_cluster_changes_and_loses_all_where_it_does_not_fit():
    scenario = load_scenario("paper", {"placement": None})
    design = optimize(scenario, solver="closed-form").best
    result = map_regions(scenario, x="cluster.racks_per_zone=128:300", points=2, design=design)
    np.testing.assert_array_equal(result.given_up[:, 0], 1)
    there = with_values(scenario, {"cluster.racks_per_zone": 300, "repair.mttr": 1})
    own = evaluate(there, reserved_blocks=design.reserved_blocks + 44, **design.strategy.fields)
    assert own.design.job_gpus == design.job_gpus
    best = optimize(there, solver="closed-form").best
    assert result.given_up[0, 1] == pytest.approx(1 - own.design.value_gpus / best.value_gpus)
    assert view.given_up_finding(result).endswith("100% at worst")


def run(*arguments):
    flags.accept_percentages(command)
    return CliRunner().invoke(command, ["paper", "--points", "4", *arguments])


def test_a_design_is_in_the_output_only_if_asked_for(tmp_path):
    plain = map_regions("paper", points=4)
    for text in (to_text(plain), to_text(plain, "csv"), view.cells_csv(plain), *to_dict(plain)):
        assert not any(word in text for word in ("given_up", "gives up", "design"))

    cells = tmp_path / "cells.csv"
    ran = run("--spare-gpus", "0", "--tolerance", "2%", "--format", "json", "--data", str(cells))
    data = json.loads(ran.stdout)
    assert (data["design"]["spare_gpus"], data["stages"][0]["tolerance"]) == (0, 0.02)
    rows = list(csv.DictReader(io.StringIO(cells.read_text())))
    assert [float(row["given_up"]) for row in rows] == np.ravel(data["given_up"]).tolist()
    (region,) = csv.DictReader(io.StringIO(run("--gives-up", "--format", "csv").stdout))
    lost = map_regions("paper", points=4, design=optimize("paper").best).given_up
    assert float(region["most_given_up"]) == pytest.approx(lost.max())
    text = " ".join(run("--gives-up", "--format", "markdown").stdout.split())
    assert f"gives up less than 1% on {(lost < 0.01).mean():.0%} of the map" in text


def test_settings_that_cannot_be_honoured_are_refused():
    ranking = optimize("paper", solver="closed-form")
    phased = load_scenario(
        "paper", {"failures.phase": [{"name": "a", "lasts": "1 y"}]}, model="refined"
    )
    for scenario, options, words in (
        ("paper", {"tolerance": -0.1}, "from 0 to below 1"),
        ("paper", {"tolerance": float("nan")}, "from 0 to below 1"),
        ("paper", {"design": ranking}, "not Ranking"),
        ("paper", {"design": ranking.best, "stage": "cett"}, "use stage placement"),
        (phased, {"design": ranking.best}, "0 phases of life"),
    ):
        with pytest.raises(InputError, match=words):
            map_regions(scenario, points=2, **options)
    assert "exact winners" in str(run("--tolerance", "1%", "--format", "csv").exception)
