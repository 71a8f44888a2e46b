"""The limits in the figure of `size`, and the marks above the figure of `plan`."""

import pytest

from strategies import load_scenario, plan, plot, size

RACK_KW, RACK_PRICE = 100, 1e6
SITE = {
    "model": "refined",
    "placement": None,
    "cluster.zones": 2,
    "cluster.racks_per_zone": 24,
    "strategy": [{"block_gpus": 72}],
    "cost": {"rack_kw": RACK_KW, "rack_price": RACK_PRICE, "tray_price": 1e5, "crew_price": 6e5},
}
STOCK = {"repair.stock": {"trays": 40, "lead_time": "4 d"}}


def site(keys=None):
    return load_scenario("paper", SITE | (keys or {}))


def rules(axes):
    lines = [line for line in axes.get_lines() if line.get_label().startswith("The ")]
    return {line.get_label(): line.get_xdata()[0] for line in lines}


def shaded_from(axes):
    return [patch.get_x() for patch in axes.patches]


def subtitle(figure):
    return " ".join(figure.texts[1].get_text().split())


@pytest.mark.parametrize(
    ("keys", "goal", "name", "racks"),
    [
        ({}, {"power_kw": 4250}, "limit of 4.25 MW", 21),
        ({}, {"power_kw": 900}, "limit of 900 kW", 4),
        ({}, {"budget": 41e6}, "budget of $41.00M", 20),
        (STOCK, {"budget": 41e6}, "budget of $41.00M", 18),
        ({}, {"max_racks": 17}, "limit of 17 racks", 17),
        ({"cluster.racks_per_zone": [24, 12]}, {"power_kw": 3000}, "limit of 3 MW", 20),
    ],
)
def test_a_limit_is_drawn_at_the_last_size_that_it_allows(keys, goal, name, racks):
    result = size(site(keys), **goal)
    figure = plot(result)
    assert result.racks_per_zone == racks
    for axes in figure.axes:
        assert rules(axes) == {f"The {name}": racks}
        assert shaded_from(axes) == [racks]
    assert f" {racks} racks " in subtitle(figure)
    assert ("less $4.00M for the stock" in subtitle(figure)) == (keys is STOCK)


@pytest.mark.parametrize("goal", [{}, {"goodput": 100}, {"max_racks": 4}])
def test_what_a_limit_allows_of_unequal_zones_does_not_depend_on_the_size_chosen(goal):
    result = size(site({"cluster.racks_per_zone": [42, 26]}), power_kw=6800, **goal)
    assert "6.8 MW allows 42 racks in the largest zone" in " ".join(str(result).split())


def test_the_text_says_which_limit_holds_the_size_down():
    said = " ".join(str(size(site(), power_kw=7000, budget=41e6)).split())
    assert "The budget of $41.00M allows 20 racks a zone. The limit of 7 MW allows 35 racks" in said


def test_the_tightest_limit_is_shaded_and_a_distant_one_is_only_named():
    figure = plot(size(site(), power_kw=7000, max_racks=20, budget=1e9))
    sample, nearby = figure.axes
    assert rules(sample) == {"The limit of 20 racks": 20, "The limit of 7 MW": 35}
    assert rules(nearby) == {"The limit of 20 racks": 20}
    assert shaded_from(sample) == [20]
    assert sample.get_xlim()[1] < 50
    assert "The budget of $1.00B allows 500 racks a zone." in subtitle(figure)


def test_a_goal_alone_draws_no_limit():
    figure = plot(size(site(), goodput=2000))
    assert not any(rules(axes) or shaded_from(axes) for axes in figure.axes)
    assert subtitle(figure).endswith("optimised at each size.")


def test_marks_off_a_plan_s_scale_have_their_phase_s_colour_and_do_not_hide_each_other():
    phases = [{"name": "new", "lasts": "2 y", "factor": 1.3}, {"name": "old", "lasts": "3 y"}]
    keys = {"failures.phase": phases, "failures.tray_mtbf": "4000 h", "repair.crews": "optimal"}
    axes = plot(plan(site(keys))).axes[0]
    top, lines = axes.get_ylim()[1], axes.get_lines()
    marks = {line.get_color(): line for line in lines if line.get_marker() == "^"}
    places = []
    for curve in (line for line in lines if line.get_label() in ("In new", "In old")):
        own = marks[curve.get_color()]
        assert list(own.get_xdata()) == [x for x, y in curve.get_xydata() if y > top] != []
        places += map(tuple, own.get_xydata())
    assert len({x for x, _ in places}) < len(set(places)) == len(places)
    legend = [text.get_text() for text in axes.get_legend().get_texts()]
    assert legend == ["In new", "In old", "Costs more than the scale shows", "The plan"]
