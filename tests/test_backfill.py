"""Other work on the reserved blocks: its amount, and how it changes each answer."""

import math

import numpy as np
import pytest
from checks import assert_cells_equal_optimize, first_of
from scipy import stats

import strategies
from strategies import load_scenario, optimize, simulate, to_text
from strategies.search.design import layout_of
from strategies.search.ranking import pick
from strategies.search.work_out import work_out

STORM = {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 6}}
LIFE = {"failures.phase": [{"lasts": "6 months", "factor": 3}, {"lasts": "54 months"}]}
HOURS = {"repair.hours": "Mon-Fri 08:00-18:00", "maintenance": {"racks": 1, "lasts": "8 h"}}
ELASTIC = {"recovery.scheme": "elastic", "recovery.least_share": 0.8, "placement.group_gpus": 144}


def valued(value, keys=None):
    return load_scenario("paper", {"spares.backfill_value": value} | (keys or {}), model="refined")


def test_the_reference_values():
    designs = {design.label: design for design in optimize(valued(0)).ranking}
    assert designs["72 (0)"].backfill_gpus == pytest.approx(5993.63, abs=0.005)
    assert designs["72 (8)"].backfill_gpus == pytest.approx(867.204, abs=0.0005)
    assert [optimize(valued(value)).best.label for value in (0.249, 0.25)] == ["72 (8)", "72 (0)"]


def test_backfill_is_the_mean_reserve_that_is_up():
    down = 1 - 1 / (1 + 24 * 36 / 20_000) / (1 + 24 / 10_000)
    idle = stats.binom.pmf(np.arange(32), 256, down) @ (32 - np.arange(32))
    design = pick(valued(0.3), 72, 0)[0]
    assert design.backfill_gpus == pytest.approx(4 * 72 * idle, rel=1e-9)
    assert design.value_gpus == pytest.approx(design.goodput_gpus + 0.3 * 4 * 72 * idle)


@pytest.mark.parametrize("value", first_of([0.1, 0, 0.3], 1))
def test_sensitivity_gives_the_value_at_which_the_winner_changes(value):
    result = strategies.sensitivity(valued(value))
    point = next(p for p in result.break_even if p.key == "spares.backfill_value")
    assert point.value == pytest.approx(0.2496, abs=5e-5)
    assert "0.2496" in to_text(result)


@pytest.mark.parametrize("seed", first_of(range(10), 5))
def test_the_search_equals_trying_every_reserve(seed):
    value = np.random.default_rng(seed).uniform(0, 1.1)
    keys = {"cluster.racks_per_zone": 16, "placement": None, "failures.tray_mtbf": "3000 h"}
    design = pick(valued(value, keys | [{}, STORM, HOURS, LIFE, ELASTIC][seed % 5]), 72, 0)[0]
    best = 0
    for share, phase in layout_of(design).phases:
        best += share * max(work_out(phase, int(r)).value_gpus for r in phase.zone.reserves)
    assert design.value_gpus == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("keys", [{}, STORM | HOURS | {"repair.mttr": "7 h"}, ELASTIC])
def test_backfill_is_within_one_percent_of_the_simulator(keys):
    run = simulate(valued(0.3, keys), block_gpus=72, spare_gpus=0, reserved_blocks=32, hours=5e5)
    assert run.design.backfill_gpus == pytest.approx(run.backfill_gpus, rel=0.01)


@pytest.mark.parametrize("y", ["repair.mttr", "spares.backfill_value=0.01:0.9"])
def test_a_cell_of_a_map_equals_optimize(y):
    assert_cells_equal_optimize(strategies.map_regions(valued(0.3), y=y, points=3))


def test_every_command_makes_the_same_recommendation():
    scenario = valued(0.3, {"cost.gpu_price": 4e4, "repair.mttr": "23.9 h .. 24.1 h"})
    best = optimize(scenario).best
    cost, plan = strategies.cost(scenario), strategies.plan(scenario)
    robust = strategies.uncertainty(scenario, samples=64).best
    for design in (cost.design, plan.design, robust.design):
        assert (design.label, design.reserved_blocks) == (best.label, best.reserved_blocks)
    assert robust.expected_goodput_gpus == pytest.approx(best.value_gpus, rel=1e-4)
    price = 73_728 * 4e4 / (5 * 8760) / best.value_gpus
    for result in (cost, plan):
        assert result.cost_per_goodput_gpu_hour == pytest.approx(price)
        assert any("includes backfill" in note for note in result.notes)


def test_size_is_for_the_jobs_own_goodput_and_says_so():
    plain, with_backfill = (strategies.size(valued(value), goodput=9000) for value in (None, 0.95))
    assert with_backfill.design == plain.design
    assert with_backfill.scenario.backfill_value == 0.95
    assert "job's own goodput" in with_backfill.notes[0]


def test_a_value_that_makes_a_small_job_best_is_said_in_words():
    result = optimize(valued(0.8))
    assert result.best.job_gpus < optimize(valued(0)).best.job_gpus
    assert any("Backfill is worth so much" in note for note in result.notes)
    assert not any("worth so much" in note for note in optimize(valued(0.3)).notes)


def test_backfill_that_is_not_used_adds_nothing_to_the_output(run):
    result = optimize(load_scenario("paper", model="refined"))
    assert math.isclose(result.best.value_gpus, result.best.goodput_gpus)
    assert "ackfill" not in to_text(result) + run("optimize paper --format csv").stdout
