"""A few busy crews make blocks with spare trays go out together."""

import pytest
from test_late_parts_and_crews import site

from strategies import simulate
from strategies.search.ranking import pick


@pytest.mark.parametrize("crews", [1, 2])
def test_small_zones_whose_crews_are_just_inside_the_range(crews):
    repair = {"mttr": "48 h", "hands_on": f"{19.5 * crews} h", "crews": crews}
    run = simulate(site(16, 20, 18, 1, 7500, repair), reserved_blocks=3, hours=6e6)
    assert 0.75 < run.crew_utilisation < 0.8 and run.blocking_probability > 0.02
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_brief_tests_give_most_of_the_blocking_that_is_exact_for_none():
    """The two are solved by different methods. Uncorrected, the first has under a third of it."""
    repair = {"mttr": "22 h", "crews": 1}
    brief, exact = (
        pick(site(16, 20, 18, 1, 7500, repair | more), reserved_blocks=3)[0].blocking_probability
        for more in ({"hands_on": "21.99 h"}, {})
    )
    assert 0.7 * exact < brief < exact
