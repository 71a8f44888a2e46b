import pytest
from checks import assert_cells_equal_optimize
from generators import scenarios
from hypothesis import given

from strategies import InputError, load_scenario, map_regions


@given(scenarios(extras=True))
def test_a_cell_equals_optimize_at_that_point(scenario):
    axes = {"x": "failures.tray_mtbf=100h:1e5h", "y": "repair.mttr=0.5h:400h"}
    assert_cells_equal_optimize(map_regions(scenario, points=2, **axes))


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ("failures.tray_mtbf=500h:200000h", "repair.mttr=0.1h:200h"),
        ("recovery.restart", "failures.rack_mtbf"),
        ("repair.rack_mttr", "repair.mttr"),
        ("cluster.zones=1:16", "strategy[0].llm_scale=1:1.4"),
        ("cluster.racks_per_zone=64:300", "repair.crews=2:30"),
        ("failures.job_mtbf=1h:100h", "recovery.detect=0s:5min"),
    ],
)
def test_any_two_numeric_keys_make_a_map(x, y):
    scenario = load_scenario("paper", {"placement": None}, model="refined")
    assert_cells_equal_optimize(map_regions(scenario, x=x, y=y, points=3))


def test_the_four_stages_give_the_published_regions():
    result = map_regions("paper", stage="all", points=100)
    shares = [{(r.block_gpus, r.spare_gpus): r.share for r in s.regions} for s in result.stages]
    assert set(shares[0]) == {(36, 0), (18, 0), (72, 0), (72, 8)}
    assert set(shares[1]) == set(shares[2]) == {(72, 0), (72, 8)}
    assert shares[2][72, 8] > shares[1][72, 8]
    assert shares[3] == {(72, 8): 1}

    axes = {"x": "failures.tray_mtbf=20000h:30000h", "y": "repair.mttr=25h:30h"}
    corner = [s.cells for s in map_regions("paper", stage="all", points=2, **axes).stages]
    assert [c.strategies[c.winner[0, 0]] for c in corner] == [(36, 0), (72, 0), (72, 0), (72, 8)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"x": "repair.mttr=9h:1h", "y": "recovery.restart"}, "rise"),
        ({"x": "repair.mtrr"}, "did you mean repair.mttr"),
        ({"x": "repair.mttr"}, "both axes"),
        ({"y": "repair.mttr=1:40"}, "needs a unit"),
        ({"y": "repair.crews=1:9"}, "cannot honour"),
        ({"y": "repair.rack_mttr"}, "cannot honour"),
        ({"points": 10**6}, "2 to 2,048"),
    ],
)
def test_bad_axes_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        map_regions("paper", **options)
