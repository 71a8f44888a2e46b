"""A shelf that is always empty, as the cheapest one often is: late parts then relieve the crews."""

from itertools import pairwise

import numpy as np
import pytest

from strategies import evaluate, load_scenario, plan, simulate
from strategies.search.ranking import pick

BRING_UP = {
    "model": "refined",
    "placement": None,
    "strategy": [{"block_gpus": 72, "spare_gpus": 8}],
    "failures.tray_mtbf": "5000 h",
    "repair.hands_on": "1.5 h",
    "repair.hours": "Mon-Fri 08:00-18:00",
    "repair.stock": {"trays": 979, "lead_time": "4 weeks"},
}
"""With parts at hand this is work for seven crews a zone, and with its backlog for about one."""


def with_crews(crews, keys=None):
    return load_scenario("paper", BRING_UP | {"repair.crews": crews} | (keys or {}))


@pytest.mark.parametrize("crews", [1, 2, 6])
def test_the_best_reserve_keeps_its_promise_even_if_the_crews_cannot_keep_up(crews):
    run = simulate(with_crews(crews), hours=3e5)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.02 if crews == 1 else 0.01)
    assert run.design.crew_utilisation == pytest.approx(run.crew_utilisation, abs=0.03)
    if crews > 1:
        ours, theirs = run.design.repair, run.repair
        assert ours.part_h == pytest.approx(theirs.part_h, rel=0.02)
        waits_h = theirs.hours_h + theirs.crew_h
        assert ours.hours_h + ours.crew_h == pytest.approx(waits_h, rel=0.15)


def test_a_plan_hires_the_crews_that_a_backlog_still_needs():
    # At half this price, a third crew earns what it costs as nearly as a simulation can tell.
    prices = {"cost": {"gpu_price": 40_000, "crew_price": 1_200_000}}
    assert plan(with_crews("optimal", prices)).crews == 2


@pytest.mark.parametrize("discipline", ["batch", "single", "independent"])
def test_crews_for_which_nothing_ever_waits_are_as_good_as_unlimited_ones(discipline):
    keys = {"repair.hands_on": None, "repair.discipline": discipline, "repair.stock.trays": 4000}
    limited, unlimited = (pick(with_crews(crews, keys))[0] for crews in (250, None))
    assert limited.repair.empty_shelf_probability > 0.99
    assert limited.repair.crew_h < 1e-3
    assert limited.cett == pytest.approx(unlimited.cett, rel=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_no_further_crew_or_stock_lowers_goodput(seed):
    rng = np.random.default_rng(seed)
    mtbf_h = rng.uniform(4000, 15000)
    on_order = 4 * 64 * 36 * 672 / mtbf_h
    keys = {
        "cluster.racks_per_zone": 64,
        "failures.tray_mtbf": f"{mtbf_h} h",
        "repair.hands_on": f"{rng.uniform(3, 10)} h",
        "strategy": [{"block_gpus": 72, "spare_gpus": int(rng.choice([2, 4, 8]))}],
    }

    def design(crews, share):
        stock = {"repair.stock.trays": round(share * on_order)}
        return pick(with_crews(crews, keys | stock), solver="closed-form")[0]

    table = [[design(n, share) for share in (0.2, 0.5, 0.8, 1.2)] for n in (1, 2, 4, 8, None)]
    for by_crews in zip(*table, strict=True):
        for fewer, more in pairwise(by_crews):
            assert more.goodput_gpus >= fewer.goodput_gpus * (1 - 1e-9)
    for by_stock in table:
        for less, more in pairwise(by_stock):
            if (more.crew_utilisation or 0) < 0.99:  # With crews never idle, see validation.md.
                assert more.goodput_gpus >= less.goodput_gpus * (1 - 1e-9)


def test_a_job_that_never_runs_is_blocked_with_a_chance_of_no_more_than_one():
    keys = {"strategy": [{"block_gpus": 72, "spare_gpus": 0}], "failures.tray_mtbf": "20000 h"}
    keys |= {"repair.hands_on": "3 h", "repair.stock.trays": 10}
    designs = [pick(with_crews(None, keys), reserved_blocks=n)[0] for n in range(4)]
    assert all(1 - 1e-14 < design.blocking_probability <= 1 for design in designs)


def whole_zones(racks, trays, block_gpus, failures, repair):
    """Two zones of blocks with no spare trays."""
    cluster = {"zones": 2, "racks_per_zone": racks, "trays_per_rack": trays, "gpus_per_tray": 4}
    keys = {"cluster": cluster, "placement": None, "failures": failures, "repair": repair}
    return load_scenario(
        "paper", keys | {"strategy": [{"block_gpus": block_gpus}]}, model="refined"
    )


def test_a_backlog_does_not_hide_the_queue_of_a_storm_that_outlasts_the_lead_time():
    storm = {"share": 0.2, "lasts": "1800 h", "factor": 4.3}
    failures = {"tray_mtbf": "44000 h", "rack_mtbf": "9600 h", "storm": storm}
    repair = {"mttr": "17 h", "crews": 1, "stock": {"trays": 6, "lead_time": "300 h"}}
    run = simulate(whole_zones(52, 18, 36, failures, repair), reserved_blocks=10, hours=1e8)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.long
def test_few_crews_can_save_parts_since_the_blocks_that_wait_out_a_storm_do_not_fail():
    storm = {"share": 0.03, "lasts": "500 h", "factor": 3.4}
    failures = {"tray_mtbf": "9700 h", "rack_mtbf": "26000 h", "storm": storm}
    repair = {"mttr": "22 h", "stock": {"trays": 1200, "lead_time": "1600 h", "share": 0.3}}
    few, unlimited = (
        simulate(whole_zones(696, 16, 64, failures, repair | crews), reserved_blocks=34, hours=1e7)
        for crews in ({"crews": 42}, {})
    )
    assert few.cett > 1.005 * unlimited.cett
    assert few.analytic_cett > 1.005 * unlimited.analytic_cett


@pytest.mark.parametrize(("crews", "is_said"), [("optimal", True), (3, False)])
def test_a_plan_that_chooses_crews_for_storms_and_a_stock_says_what_it_assumes(crews, is_said):
    storm = {"share": 0.2, "lasts": "50 h", "factor": 3}
    failures = {"tray_mtbf": "44000 h", "rack_mtbf": "9600 h", "storm": storm}
    repair = {"mttr": "17 h", "crews": crews, "stock": {"trays": 6, "lead_time": "300 h"}}
    prices = {"cost": {"gpu_price": 40_000, "crew_price": 600_000}}
    text = str(plan(load_scenario(whole_zones(16, 18, 72, failures, repair), prices)))
    assert ("a queue for crews saves parts" in " ".join(text.split())) == is_said


def test_a_shallow_backlog_in_short_storms_is_within_one_percent_of_the_simulator():
    keys = {"failures.storm": {"share": 0.1, "lasts": "9 h", "factor": 7.5}}
    keys |= {"failures.tray_mtbf": "17400 h", "cluster.racks_per_zone": 64, "repair.hours": None}
    keys |= {"strategy": [{"block_gpus": 72, "spare_gpus": 2}], "repair.stock.trays": 223}
    run = simulate(with_crews(1, keys | {"repair.hands_on": "3 h"}), hours=1e7)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_several_backorders_for_each_block_in_storms_get_a_warning_though_seldom_blocked():
    keys = {"failures.storm": {"share": 0.07, "lasts": "3 h", "factor": 2.6}}
    keys |= {"failures.tray_mtbf": "8240 h", "cluster.racks_per_zone": 128, "repair.hours": None}
    keys |= {"repair.discipline": "single", "repair.stock.trays": 223}
    result = evaluate(with_crews(None, keys))
    assert result.design.blocking_probability < 0.02
    assert [f.cause for f in result.findings if f.severity == "warning"] == ["late_parts"]
