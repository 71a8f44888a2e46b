"""Blocks with spare trays that wait both for parts and for crews, where there are no storms."""

from itertools import pairwise

import numpy as np
import pytest
from test_late_parts_and_crews import site, stock, with_storm
from test_late_spells import WEEKDAYS, chance_out, simulated_chance_out

from strategies import evaluate, load_scenario, simulate
from strategies.model.supply.pipeline import courses, outages
from strategies.model.supply.pipeline.late_batch import BATCH, INDEPENDENT, SINGLE, Block
from strategies.model.supply.pipeline.stages import Lateness
from strategies.search.ranking import pick


def followed_chance_out(block, discipline, visit, wait):
    """With unlimited crews, in units of a block's mean time between failures."""
    rate = 1 / block.trays
    shape = 1, 10, block.trays, block.spares, discipline, None, None
    repairs = courses.Repairs(*shape, rate, rate, 0.0, np.inf, visit, 0.0, 0.0, 0.0)
    table = courses.followed(repairs, Lateness(wait, block.needing, rate)).table
    return table[outages.OUT] @ table[outages.WEIGHT]


@pytest.mark.parametrize(("spares", "visit", "wait"), [(1, 0.1, 0.4), (2, 0.5, 3), (4, 0.02, 1)])
def test_a_batch_visit_that_needs_every_part_is_exact_at_any_wait(spares, visit, wait):
    block = Block(36, spares, BATCH, 1.0, 1.0)
    exact = chance_out(block, visit, wait)
    assert followed_chance_out(block, "batch", visit, wait) == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(("name", "discipline"), [("single", SINGLE), ("independent", INDEPENDENT)])
def test_a_visit_for_each_tray_is_near_one_simulated_block(name, discipline):
    """Only its ratio between limited and unlimited crews is used, so it need not be close."""
    block = Block(36, 2, discipline, 1.0, 1.0)
    simulated = simulated_chance_out(block, 0.3, 1.0)
    assert followed_chance_out(block, name, 0.3, 1.0) == pytest.approx(simulated, rel=0.1)


def one_crew(trays, **more):
    """With parts at hand this crew is never idle, and the site has about 1,000 trays on order."""
    repair = {"mttr": "24 h", "hands_on": "3 h", "crews": 1} | WEEKDAYS | stock(trays, 672)
    return site(4, 128, 36, 4, 12_000, repair | more)


@pytest.mark.parametrize("trays", [100, 500, 750])
def test_a_crew_that_is_never_idle_behind_an_empty_shelf(trays):
    run = simulate(one_crew(trays), hours=3e6)
    assert run.crew_utilisation > 0.8 and run.repair.empty_shelf_probability > 0.9
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
    assert run.design.crew_utilisation == pytest.approx(run.crew_utilisation, rel=0.02)
    assert run.design.repair.part_h == pytest.approx(run.repair.part_h, rel=0.1)


def test_each_further_tray_helps_a_crew_that_is_never_idle():
    cetts = [pick(one_crew(n), reserved_blocks=18)[0].cett for n in range(0, 1300, 100)]
    assert cetts[-1] > 2 * cetts[0]
    assert all(more >= less * (1 - 1e-4) for less, more in pairwise(cetts))


@pytest.mark.parametrize("discipline", ["single", "independent"])
def test_with_one_spare_tray_the_discipline_changes_nothing(discipline):
    repair = {"mttr": "24 h", "hands_on": "3 h", "crews": 2} | WEEKDAYS | stock(40, 200)
    batch, other = (
        pick(site(2, 60, 18, 1, 6000, repair | {"discipline": name}), reserved_blocks=11)[0]
        for name in ("batch", discipline)
    )
    assert 0.001 < batch.blocking_probability < 0.5
    assert other.cett == pytest.approx(batch.cett, rel=1e-12)


def test_the_moments_of_the_week_average_to_the_design_s_blocking_unscaled(monkeypatch):
    monkeypatch.setattr("strategies.search.week._with_mean", lambda chances, *_: chances)
    result = evaluate(one_crew(500))
    (week,), blocked = result.week, result.design.blocking_probability
    assert week.peak_blocking_probability > 1.5 * blocked > 1e-4
    assert np.dot(week.weights, week.blocking_probability) == pytest.approx(blocked, rel=0.01)


def test_swamped_crews_with_no_hands_on_time_are_reported_in_plain_numbers():
    repair = {"mttr": "24 h", "discipline": "single", "crews": 3} | stock(0, 1)
    result = evaluate(site(2, 100, 18, 3, 6000, repair))
    assert "keeps its crews 100.00% busy" in result.warnings[0]
    assert type(result.design.crew_utilisation) is float


def test_busy_crews_bring_a_warning_even_where_the_model_sees_no_shortage():
    result = evaluate(one_crew(500), reserved_blocks=100)
    assert result.design.blocking_probability < 1e-12
    assert "strained_pipeline" in [finding.cause for finding in result.findings]


def test_a_seldom_busy_crew_does_not_hide_the_wait_for_parts():
    """With `single` visits that are mostly automatic, the followed zone has too few outages."""
    repair = {"mttr": "17 h", "discipline": "single", "crews": 1} | stock(0, 528, 0.3)
    repair["automatic"] = {"share": 0.89, "mttr": "5 min"}
    run = simulate(site(1, 36, 24, 4, 6440, repair), reserved_blocks=0, hours=1e7)
    assert run.blocking_probability > 0.02
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.005)


def degraded(scenario, trays, most):
    return load_scenario(scenario, {"strategy": [{"block_gpus": trays, "degraded_gpus": most}]})


def test_fewer_crews_leave_degraded_blocks_no_more_trays():
    repair = {"mttr": "104 h", "discipline": "independent"} | stock(0, 6700)
    sites = (site(1, 72, 8, 7, 10_000, repair | {"crews": crews}) for crews in (3, 4, 5, 8))
    cetts = [pick(degraded(each, 8, 7), reserved_blocks=2)[0].cett for each in sites]
    assert cetts == sorted(cetts)
    unlimited = simulate(degraded(site(1, 72, 8, 7, 10_000, repair), 8, 7), reserved_blocks=2)
    assert cetts[-1] == pytest.approx(unlimited.cett, rel=0.01)


@pytest.mark.parametrize(
    ("shape", "repair", "reserved"),
    [
        (
            (1, 3, 8, 7, 10_000),
            {"mttr": "124 h", "automatic": {"share": 0.9, "mttr": "61 h"}} | stock(0, 3000, 0.3),
            0,
        ),
        (
            (1, 12, 72, 4, 10_000),
            {"mttr": "87 h", "crews": 1, "automatic": {"share": 0.9, "mttr": "86 h"}},
            1,
        ),
    ],
)
def test_designs_that_the_model_gets_wrong_have_a_warning(shape, repair, reserved):
    scenario = site(*shape, repair)
    scenario = degraded(scenario, 8, 7) if shape[3] == 7 else scenario
    run = simulate(scenario, reserved_blocks=reserved, hours=2e7)
    assert abs(run.analytic_cett / run.cett - 1) > 0.01
    assert evaluate(scenario, reserved_blocks=reserved).warnings


@pytest.mark.parametrize(
    ("blocks", "repair", "reserved"),
    [
        (72, {"mttr": "104 h", "crews": 3}, 6),
        (5, {"mttr": "210 h", "crews": 1} | stock(42, 12_200), 0),
    ],
)
def test_degraded_blocks_whose_trays_queue_one_by_one(blocks, repair, reserved):
    scenario = degraded(site(1, blocks, 8, 7, 10_000, repair | {"discipline": "independent"}), 8, 7)
    run = simulate(scenario, reserved_blocks=reserved, hours=2e7)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_a_wait_of_thousands_of_failures_gives_numbers():
    repair = {"mttr": "261 h", "automatic": {"share": 0.9, "mttr": "6 min"}} | stock(1, 13_000)
    design = pick(with_storm(site(2, 600, 72, 1, 181, repair), 0.01, 2.5, 1.001))[0]
    assert design.repair.empty_shelf_probability == pytest.approx(1)
    assert 0 < design.repair.part_h < 2 * 13_000


@pytest.mark.parametrize("discipline", ["single", "independent"])
def test_busy_crews_with_a_visit_for_each_tray_behind_a_backorder_a_block(discipline):
    """Exponential waits for each part would take too many blocks out, and idle the crews."""
    repair = {"mttr": "24 h", "hands_on": "6 h", "crews": 3, "discipline": discipline}
    run = simulate(site(4, 64, 36, 4, 12_000, repair | WEEKDAYS | stock(544, 1344)), hours=3e6)
    assert run.repair.mean_backorders > 256 and run.crew_utilisation > 0.8
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
