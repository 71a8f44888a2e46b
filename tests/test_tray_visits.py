"""Blocks whose failed trays each have their own visit, with automatic repairs or crews."""

import numpy as np
import pytest
from test_late_parts_and_crews import site, with_storm

import ctmc
from strategies import evaluate, load_scenario, simulate
from strategies.model.supply.spare_tray import outage_rate
from strategies.scenario.cells import Cells
from strategies.search.layouts import all_layouts
from strategies.search.ranking import pick

DISCIPLINES = ["single", "independent"]


def exact_run_h(discipline, trays, spares, mtbf_h, mttr_h, share, automatic_h):
    """From the block's whole chain. A state is its failed trays and its open automatic visits."""
    most_visits, moves = 1 if discipline == "single" else spares, []

    def move(start, rate, failed, automatic, tickets):
        if failed > spares:
            moves.append((start, "out", rate))
        elif automatic + tickets < min(failed, most_visits):
            moves.append((start, (failed, automatic + 1), rate * share))
            moves.append((start, (failed, automatic), rate * (1 - share)))
        else:
            moves.append((start, (failed, automatic), rate))

    for failed in range(spares + 1):
        for automatic in range(min(failed, most_visits) + 1):
            state, tickets = (failed, automatic), min(failed, most_visits) - automatic
            move(state, (trays - failed) / mtbf_h, failed + 1, automatic, tickets)
            if automatic:
                move(state, automatic / automatic_h, failed - 1, automatic - 1, tickets)
            if tickets:
                move(state, tickets / mttr_h, failed - 1, automatic, tickets - 1)
    return ctmc.mean_first_passage(ctmc.Chain(moves), (0, 0), "out")


def mixed(discipline, mttr_h, share, automatic_h):
    automatic = {"share": share, "mttr": f"{automatic_h} h"}
    return {"mttr": f"{mttr_h} h", "discipline": discipline, "automatic": automatic}


@pytest.mark.parametrize("seed", range(20))
def test_a_block_with_two_kinds_of_visit_runs_as_long_as_its_whole_chain_says(seed):
    rng = np.random.default_rng(seed)
    discipline, spares = DISCIPLINES[seed % 2], int(rng.integers(2, 9))
    mtbf_h, mttr_h, share = 10 ** rng.uniform(2, 6), 10 ** rng.uniform(0, 3), rng.uniform(0, 1)
    times = mttr_h, share, mttr_h * 10 ** rng.uniform(-3, 0)
    design = pick(site(1, 4, 18, spares, mtbf_h, mixed(discipline, *times)), reserved_blocks=0)[0]
    exact = exact_run_h(discipline, 18, spares, mtbf_h, *times)
    assert design.tray_outage_mtbf_h == pytest.approx(exact, rel=1e-7)


@pytest.mark.parametrize("discipline", DISCIPLINES)
def test_each_cell_of_a_map_has_its_own_rate_even_with_one_kind_of_visit(discipline, monkeypatch):
    monkeypatch.setattr("strategies.model.supply.tray_visits._CHUNK_ENTRIES", 20)
    shares, mtbfs_h = np.array([0, 0.4, 1]), np.array([[500], [1e5], [np.inf]])
    scenario = site(1, 4, 18, 3, 1000, mixed(discipline, 40, 0.5, 2))
    axes = {"repair.automatic.share": shares[None, :], "failures.tray_mtbf": mtbfs_h}
    (layout,) = all_layouts(Cells(scenario, axes))
    exact = [
        [1 / exact_run_h(discipline, 18, 3, mtbf_h, 40, share, 2) for share in shares]
        for mtbf_h in mtbfs_h[:2, 0]
    ]
    np.testing.assert_allclose(outage_rate(layout.zone)[..., 0], [*exact, [0] * 3], rtol=1e-8)


@pytest.mark.parametrize("discipline", DISCIPLINES)
@pytest.mark.parametrize("mttr_h", [2, 100, 600])
def test_a_limit_on_crews_that_is_hardly_reached_changes_nothing(discipline, mttr_h):
    repair = {"mttr": f"{mttr_h} h", "discipline": discipline}
    crews = 23 if discipline == "independent" else 7
    limited, free = (
        pick(site(1, 8, 36, 3, 20_000 * 5, each), reserved_blocks=1)[0].tray_outage_mtbf_h
        for each in (repair | {"crews": crews}, repair)
    )
    assert limited == pytest.approx(free, rel=1e-4)


@pytest.mark.parametrize(
    ("shape", "repair", "reserved"),
    [
        pytest.param((8, 8, 36, 2, 20_000), {"mttr": "37 h", "crews": 1}, 0, id="one crew"),
        pytest.param((16, 28, 8, 2, 8000), {"mttr": "33 h", "crews": 1}, 0, id="one busy crew"),
        pytest.param(
            (8, 8, 72, 4, 10_000),
            mixed("independent", 52, 0.49, 1) | {"crews": 2},
            0,
            id="two crews and automatic repairs",
        ),
    ],
)
def test_a_block_with_several_tickets_is_likely_to_be_in_a_long_queue(shape, repair, reserved):
    scenario = site(*shape, repair | {"discipline": "independent"})
    run = simulate(scenario, reserved_blocks=reserved, hours=2e7)
    assert run.blocking_probability > 0.015
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.007)


@pytest.mark.parametrize("discipline", DISCIPLINES)
def test_crews_that_cannot_keep_up_with_the_trays_leave_the_job_blocked(discipline):
    scenario = site(2, 100, 18, 3, 6000, {"mttr": "40 h", "discipline": discipline, "crews": 2})
    run = simulate(scenario, reserved_blocks=30, hours=2e6)
    assert 0.3 < run.blocking_probability < 0.9
    assert run.design.blocking_probability == pytest.approx(run.blocking_probability, abs=0.05)
    assert evaluate(scenario, reserved_blocks=30).warnings


def test_slow_tickets_among_quick_repairs_take_blocks_out_in_storms():
    scenario = with_storm(site(24, 87, 16, 3, 3744, mixed("single", 169, 0.71, 1)), 0.05, 126, 12)
    run = simulate(scenario, reserved_blocks=6, hours=2e6)
    assert run.blocking_probability > 0.05
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.parametrize("discipline", DISCIPLINES)
def test_the_briefest_tests_change_nothing(discipline):
    scenario = site(4, 30, 18, 3, 6000, {"mttr": "24 h", "discipline": discipline, "crews": 2})
    staged = load_scenario(scenario, {"repair.hands_on": "23.99999 h"})
    plain, other = (pick(each, reserved_blocks=1)[0] for each in (scenario, staged))
    assert plain.blocking_probability > 0.001
    assert other.cett == pytest.approx(plain.cett, rel=1e-5)


@pytest.mark.parametrize("automatic_h", [0.5, 20])
def test_leaving_out_unlikely_numbers_of_automatic_repairs_changes_nothing(
    automatic_h, monkeypatch
):
    from strategies.model.supply.pipeline import cell, courses, outages

    repair = {"mttr": "24 h", "discipline": "independent", "crews": 220}
    repair["automatic"] = {"share": 0.3, "mttr": f"{automatic_h} h"}
    (layout,) = all_layouts(Cells(site(2, 20, 1024, 24, 1800, repair)))
    (repairs,) = cell.repairs_of(layout.zone)
    short = courses.followed(repairs).table[outages.OUT]
    monkeypatch.setattr(courses, "most_automatic", lambda mean: np.inf)
    assert short == pytest.approx(courses.followed(repairs).table[outages.OUT], rel=1e-3)
    assert short > 1e-4
