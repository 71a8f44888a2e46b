"""How widely storms and weekends swing the outages of many zones, against the simulator."""

import pytest
from test_late_parts_and_crews import site, stock, with_storm

from strategies import simulate


def check(scenario, reserved, hours):
    run = simulate(scenario, reserved_blocks=reserved, hours=hours)
    assert 0.1 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_a_deep_backlog_that_keeps_most_blocks_out():
    repair = {"mttr": "120 h"} | stock(1300, 1120)
    check(with_storm(site(16, 26, 36, 1, 4100, repair), 0.05, 30, 10), reserved=21, hours=1.2e7)


def test_the_queues_of_lone_crews_move_together():
    repair = {"mttr": "157 h", "crews": 1}
    check(with_storm(site(24, 42, 2, 0, 19_900, repair), 0.052, 392, 6.7), reserved=12, hours=3e7)


def test_the_queues_of_many_crews_keep_their_own_variance():
    repair = {"mttr": "188 h", "crews": 10}
    check(with_storm(site(32, 72, 4, 0, 7490, repair), 0.13, 207, 4.6), reserved=24, hours=1e7)


@pytest.mark.parametrize(
    ("shape", "discipline", "shelf", "reserved"),
    [
        ((2, 150, 36, 2, 6000), "independent", (500, 900), 72),
        ((4, 100, 36, 2, 7000), "single", (400, 700), 44),
    ],
)
def test_a_weekend_adds_in_full_to_the_blocks_that_late_parts_keep_out(
    shape, discipline, shelf, reserved
):
    repair = {"mttr": "8 h", "discipline": discipline, "hours": "Mon-Fri 08:00-18:00"}
    check(site(*shape, repair | stock(*shelf)), reserved=reserved, hours=6e6)
