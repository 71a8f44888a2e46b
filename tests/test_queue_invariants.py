"""What the numerical steps of a followed queue must leave unchanged."""

import numpy as np
import pytest
from test_late_parts_and_crews import site, stock

from strategies import load_scenario, simulate
from strategies.search.ranking import pick

BRIEF_JOBS = {"mttr": "153 h", "hours": "weekdays 9-17", "crews": 1}


def test_a_crew_keeps_its_capacity_where_its_jobs_are_brief_beside_the_tests():
    scenario = site(2, 712, 16, 1, 3790, BRIEF_JOBS | {"hands_on": "3.35 min"})
    run = simulate(scenario, reserved_blocks=140, hours=1e6)
    assert 0.05 < run.blocking_probability < 0.25
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_briefer_jobs_never_lower_goodput():
    repairs = (BRIEF_JOBS | {"hands_on": f"{minutes} min"} for minutes in np.linspace(1, 5, 21))
    cetts = [pick(site(2, 712, 16, 1, 3790, r), reserved_blocks=140)[0].cett for r in repairs]
    assert np.all(np.diff(cetts) < 0)


@pytest.mark.parametrize(("spares", "reserved"), [(0, 40), (2, 4)])
def test_the_day_on_which_the_working_week_starts_does_not_matter(spares, reserved):
    repair = {"mttr": "12 h", "hands_on": "1 h", "crews": 5} | stock(100, 400)
    storm = {"failures.storm": {"share": 0.05, "lasts": "48 h", "factor": 5}}
    first, second = (
        pick(
            load_scenario(site(2, 100, 18, spares, 12_000, repair | {"hours": hours}), storm),
            reserved_blocks=reserved,
        )[0]
        for hours in ("Mon-Fri 08:00-18:00", "Thu-Mon 08:00-18:00")
    )
    assert first.blocking_probability > 0.001
    assert first.blocking_probability == pytest.approx(second.blocking_probability, rel=1e-6)


@pytest.mark.parametrize("crews", [16, 17])
def test_a_queue_that_forms_only_in_the_worst_storms_still_counts(crews):
    repair = {"mttr": "556 h", "crews": crews, "hours": "Sat-Sun 0-24"}
    storm = {"failures.storm": {"share": 0.5, "lasts": "58.5 h", "factor": 50}}
    scenario = load_scenario(site(16, 80, 1, 0, 14300, repair), storm)
    run = simulate(scenario, reserved_blocks=20, hours=5e7)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
