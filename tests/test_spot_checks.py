"""A sweep warns of what `optimize` and `evaluate` would at its rows, and not only at its ends."""

import pytest
from test_late_parts_and_crews import site
from test_true_remarks import SITE, STORMY

import strategies
from strategies import evaluate, load_scenario, optimize
from strategies.search.validity import doubts

STOCKS = range(0, 1001, 100)


def with_stock(trays):
    keys = {"repair.crews": None, "repair.hours": None, "repair.stock.trays": trays}
    keys["strategy"] = [{"block_gpus": 72, "spare_gpus": 4}]
    return load_scenario(load_scenario(SITE, STORMY), keys)


@pytest.fixture(scope="module")
def sweep():
    return strategies.sweep(with_stock(400), "repair.stock.trays=0:1000", points=len(STOCKS))


def check(sweep, subject, designs):
    in_doubt = {trays: found[0] for trays, design in designs.items() if (found := doubts([design]))}
    worst = max(in_doubt, key=lambda trays: in_doubt[trays].goodput_gpus)
    (warning,) = (each for each in sweep.findings if (each.where or "").startswith(subject))
    assert warning.where.endswith(f"from {min(in_doubt)} to {max(in_doubt)}, such as at {worst}")
    assert warning.goodput_gpus == pytest.approx(in_doubt[worst].goodput_gpus)


def test_the_winners_inside_the_range(sweep):
    check(sweep, "Inside", {trays: optimize(with_stock(trays)).best for trays in STOCKS[1:-1]})


def test_the_design_that_is_held_fixed(sweep):
    reserved = sweep.design.reserved_blocks
    held = {trays: evaluate(with_stock(trays), reserved_blocks=reserved).design for trays in STOCKS}
    check(sweep, "With the design held fixed", held)


def test_a_range_with_no_doubtful_row_has_no_warning():
    assert not strategies.sweep(with_stock(900), "repair.stock.trays=800:1000", points=5).warnings


def test_a_held_design_keeps_its_job_in_each_of_any_number_of_zones():
    assert (
        min(strategies.sweep(with_stock(900), "cluster.zones=1:4", points=4).held_goodput_gpus) > 0
    )


def test_a_held_job_need_not_fit_at_every_row():
    result = strategies.sweep(with_stock(900), "cluster.racks_per_zone=4:200", points=6)
    assert max(result.held_goodput_gpus) > 0
    assert result.held_goodput_gpus[0] == 0


@pytest.fixture(scope="module")
def over_crews():
    keys = {"repair.hands_on": "1.5 h", "repair.hours": "Mon-Fri 08:00-18:00", "repair.crews": 4}
    keys["strategy"] = [{"block_gpus": 72, "spare_gpus": 8}]
    return strategies.sweep(load_scenario("paper", keys, model="refined"), "repair.crews=1:40")


def test_the_rows_of_a_count_are_even_in_its_logarithm(over_crews):
    rows = [line.split()[0] for line in str(over_crews).splitlines() if line[:2].strip().isdigit()]
    assert rows[-10:] == ["1", "2", "3", "4", "6", "9", "13", "19", "28", "40"]


def test_a_held_design_that_also_wins_is_not_warned_of_twice(over_crews):
    assert over_crews.held_goodput_gpus[:2] == pytest.approx(over_crews.curves[0].goodput_gpus[:2])
    places = {each.where.partition(",")[0] for each in over_crews.findings if each.where}
    assert places == {"At an end of this range", "Inside this range"}


def test_an_inner_row_keeps_the_warning_that_goes_with_a_small_estimate():
    repair = {"mttr": "24 h", "discipline": "independent", "crews": 3}
    scenario = site(2, 40, 18, 2, 6000, repair)
    result = strategies.sweep(scenario, "repair.mttr=10h:160h", points=3)
    inside = [each.cause for each in result.findings if (each.where or "").startswith("Inside")]
    there = doubts([optimize(load_scenario(scenario, {"repair.mttr": "40 h"})).best])
    assert inside == [each.cause for each in there] == ["busy_crews", "strained_pipeline"]


def test_a_warning_about_one_phase_still_names_it():
    phases = [
        {"name": "bring-up", "lasts": "1 month", "factor": 4},
        {"name": "mature", "lasts": "5 years"},
    ]
    repair = {"mttr": "24 h", "discipline": "independent", "crews": 5}
    scenario = load_scenario(site(2, 40, 18, 3, 8000, repair), {"failures.phase": phases})
    swept = strategies.sweep(scenario, "repair.mttr=20h:30h", points=3)
    for result in (swept, strategies.compare({"a": scenario})):
        places = [each.where for each in result.findings if each.cause == "strained_pipeline"]
        assert places
        assert all(place.endswith(", in bring-up") for place in places)
