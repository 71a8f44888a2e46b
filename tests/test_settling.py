"""A queue whose crews only just keep up is followed until it really repeats."""

import numpy as np
import pytest
from test_late_parts_and_crews import site, stock, with_storm

from strategies import simulate
from strategies.model.supply.pipeline import courses, history, outages, settling
from strategies.scenario.hours import parse_week


def test_crews_that_keep_up_only_with_the_blocks_that_are_out_need_a_small_reserve():
    """Thousands of tickets wait, and it takes the queue hundreds of weeks to forget its start."""
    repair = {"mttr": "83 h", "hands_on": "18.6 h", "crews": 3, "hours": "24x5"}
    run = simulate(site(1, 6500, 4, 1, 102_000, repair), hours=1e7)
    assert run.crew_utilisation > 0.999 and run.design.reserved_blocks < 150
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_the_same_where_parts_are_late_and_a_repair_is_brief_beside_that_memory():
    repair = {"mttr": "91 min", "hands_on": "10 min", "crews": 1, "discipline": "independent"}
    run = simulate(site(1, 7652, 8, 2, 6280, repair | stock(378, 624, 0.3)), hours=1e6)
    assert run.crew_utilisation > 0.999
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_with_storms_such_a_queue_is_followed_until_its_spread_has_grown():
    """The mean is right from the start, and the spread is a hundredth of it."""
    repair = {"mttr": "69 h", "crews": 10, "hours": "Mon-Sat 06:00-22:00"}
    scenario = with_storm(site(2, 4368, 6, 1, 46_300, repair), 0.14, 200, 3.8)
    run = simulate(scenario, reserved_blocks=3100, hours=4e7)
    assert run.blocking_probability > 0.05
    assert run.design.blocking_probability == pytest.approx(run.blocking_probability, rel=0.25)


@pytest.mark.parametrize("seed", range(12))
def test_leaping_ahead_ends_where_following_every_week_does(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    blocks, spares, crews = (int(rng.integers(*ends)) for ends in ((20, 300), (1, 4), (1, 5)))
    week = parse_week("weekdays 9-17") if seed % 2 else None
    rate, discipline = 1e-4, ("batch", "single", "independent")[seed % 3]
    work_h = rng.uniform(0.7, 2.5) * crews * (week.share if week else 1) / (blocks * 18 * rate)
    shape = 1, blocks, 18, spares, discipline, crews, week
    repairs = courses.Repairs(*shape, rate, rate, 0.0, np.inf, work_h, 20.0, 0.0, 0.0)
    leapt, follow = courses.followed(repairs), history.follow

    monkeypatch.setattr(history, "_leap", lambda *_: np.inf)
    monkeypatch.setattr(
        history, "follow", lambda c, t, s: follow(c, t._replace(most_periods=9999), s)
    )
    rows = [outages.OUT, outages.EXCESS, history.TICKETS]
    assert leapt.unsettled < 1e-8
    assert leapt.table[rows] == pytest.approx(courses.followed(repairs).table[rows], rel=1e-3)


def test_a_leap_that_leads_nowhere_leaves_the_best_scenario_so_far():
    results = iter([[0.4, 0.6, 1.0], [0.4, 0.6, 1.01], [np.nan] * 3])
    found, change = settling.fixed_point(lambda _: np.array(next(results)), np.ones(3) / 2, 2, 1e-8)
    assert found.tolist() == [0.4, 0.6, 1.01] and 0 < change < 0.01
