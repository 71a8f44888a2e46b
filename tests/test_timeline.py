"""What the simulated timeline marks beside the blocks that are down."""

import numpy as np
import pytest
from scipy import stats
from test_late_parts_and_crews import site, stock, with_storm

from figures import style
from strategies import simulate
from strategies.report.views import simulation as view
from strategies.simulation import runs

WEEKDAYS = {"mttr": "4 h", "hours": "Mon-Fri 08:00-18:00"}


def timeline(scenario, times):
    return runs.timeline(simulate(scenario, reserved_blocks=9, hours=2000)._process, times, 0)


def test_crews_are_off_duty_just_outside_their_hours():
    hours = np.arange(336) + 0.5
    working = (hours % 168 < 120) & (hours % 24 > 8) & (hours % 24 < 18)
    assert (timeline(site(2, 20, 18, 0, 9000, WEEKDAYS), hours).off_duty == ~working).all()


def test_storms_are_marked_for_their_share_of_the_time():
    scenario = with_storm(site(2, 20, 18, 0, 9000, {"mttr": "4 h"}), 0.2, 5, 3)
    found = timeline(scenario, np.arange(2000) * 50.0)
    assert stats.binomtest(found.storm.sum(), 2000, 0.2).pvalue > 1e-3
    assert not (found.shelf_empty | found.off_duty).any()


def test_the_shelf_is_marked_empty_as_often_as_poisson_orders_empty_it():
    scenario = site(2, 20, 18, 0, 720_000, {"mttr": "1 h"} | stock(2, 1000))
    empty = timeline(scenario, np.arange(2000) * 5000.0).shelf_empty
    assert stats.binomtest(empty.sum(), 2000, stats.poisson.sf(1, 1.0)).pvalue > 1e-3


@pytest.mark.parametrize(
    ("repair", "strips"),
    [({"mttr": "4 h"}, []), (WEEKDAYS | stock(0, 24), ["Shelf empty", "Crews off duty"])],
)
def test_the_figure_has_a_strip_for_just_what_happened(repair, strips):
    (axes,) = view.draw(simulate(site(2, 20, 18, 0, 9000, repair), hours=2000)).axes
    labels = [label.get_text() for child in axes.child_axes for label in child.get_yticklabels()]
    assert labels == strips


def test_a_title_never_breaks_inside_the_name_of_a_strategy():
    for length in range(30, 60):
        title = style.sheet(f"{'a ' * length}72 (4) {'b ' * 30}", "", 8.5, 5).texts[0].get_text()
        assert "72 (4)" in title
