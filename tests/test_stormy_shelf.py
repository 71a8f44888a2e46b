"""Spare trays, long storms, and a shelf that is empty in calm weather too."""

import pytest
from test_late_parts_and_crews import site, stock, with_storm

from strategies import load_scenario, simulate, sweep
from strategies.search import validity
from strategies.search.ranking import pick


def stormy(mttr_h=18.7, **repair):
    repair |= {"mttr": f"{mttr_h} h"} | stock(198, 447)
    return with_storm(site(2, 83, 36, 6, 7860, repair), 0.044, 372, 5.6)


def test_calm_weather_is_not_given_a_storm_s_backlog():
    run = simulate(stormy(), reserved_blocks=4, hours=2e7)
    assert 0.05 < run.blocking_probability < 0.15
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.parametrize("mttr_h", [3, 18.7, 60])
def test_crews_that_nothing_waits_for_change_the_method_but_hardly_the_answer(mttr_h):
    """Limited crews are followed through the weather's history, and unlimited ones are not."""
    limited, unlimited = (
        pick(scenario, reserved_blocks=4)[0]
        for scenario in (stormy(mttr_h, crews=82), stormy(mttr_h))
    )
    assert limited.blocking_probability > 0.05
    assert limited.cett == pytest.approx(unlimited.cett, rel=0.005)


def test_many_cells_solved_together_equal_each_one_alone():
    curve = sweep(stormy(), "repair.mttr=4h:64h", points=33).curves[0].goodput_gpus
    for index, mttr_h in ((0, 4), (16, 16), (32, 64)):
        assert curve[index] == pytest.approx(pick(stormy(mttr_h))[0].goodput_gpus, rel=1e-6)


@pytest.mark.long
def test_a_standing_backlog_is_told_apart_from_what_follows_a_storm():
    """This design is outside the range. On a grid too coarse for its calm, the error is 10%."""
    repair = {"mttr": "8.4 h", "hands_on": "4.97 h", "crews": 11, "hours": "weekdays 9-17"}
    scenario = with_storm(site(12, 89, 36, 3, 6240, repair | stock(690, 851)), 0.057, 800, 9.7)
    scenario = load_scenario(scenario, {"failures.rack_mtbf": "8590 h"})
    run = simulate(scenario, reserved_blocks=39, hours=1e7)
    assert 0.2 < run.blocking_probability < 0.3
    assert validity.doubts([run.design])
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.04)
