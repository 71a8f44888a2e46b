"""A storm that never comes, or changes no rate, gives the result of no storm."""

import pytest
from test_late_parts_and_crews import site, stock, with_storm

from strategies import sweep
from strategies.search.ranking import pick

SITES = {
    "an empty shelf": (site(2, 40, 18, 2, 6000, {"mttr": "24 h"} | stock(0, 300)), 8),
    "no spare trays": (site(2, 40, 18, 0, 6000, {"mttr": "24 h"} | stock(40, 300)), 14),
    "a deep backlog": (
        site(2, 50, 36, 3, 12_000, {"mttr": "9 h", "discipline": "single"} | stock(60, 550)),
        3,
    ),
    "busy crews": (site(4, 200, 18, 0, 6000, {"mttr": "10 h", "hands_on": "4 h", "crews": 3}), 19),
}


@pytest.mark.parametrize("name", SITES)
@pytest.mark.parametrize(("share", "factor"), [(0, 50), (0.1, 1), (1e-9, 50), (0.1, 1.0001)])
def test_against_no_storm(name, share, factor):
    scenario, reserved = SITES[name]
    calm, stormy = (
        pick(each, reserved_blocks=reserved)[0]
        for each in (scenario, with_storm(scenario, share, 48, factor))
    )
    assert 0.03 < calm.blocking_probability < 0.4
    assert stormy.cett == pytest.approx(calm.cett, rel=0.003)


def test_a_sweep_of_the_share_starts_at_no_storm():
    scenario = SITES["an empty shelf"][0]
    result = sweep(with_storm(scenario, 0.05, 48, 50), "failures.storm.share=0:0.1", points=3)
    first = result.curves[0].goodput_gpus[0]
    assert first == pytest.approx(pick(scenario)[0].goodput_gpus, rel=1e-3)
