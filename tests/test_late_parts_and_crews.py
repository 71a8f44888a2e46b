"""Blocks that wait for parts raise no tickets, so a short stock also shortens the crews' queue."""

from math import comb, factorial, prod

import numpy as np
import pytest

from strategies import evaluate, load_scenario, simulate
from strategies.search.ranking import pick


def site(zones, racks, trays, spares, mtbf_h, repair):
    """Each rack is one block, and never fails as a whole."""
    cluster = {"zones": zones, "racks_per_zone": racks, "trays_per_rack": trays, "gpus_per_tray": 1}
    keys = {"cluster": cluster, "placement": None, "repair": repair}
    keys["failures"] = {"tray_mtbf": f"{mtbf_h} h", "rack_mtbf": "never"}
    keys["strategy"] = [{"block_gpus": trays, "spare_gpus": spares}]
    return load_scenario("paper", keys, model="refined")


def stock(trays, lead_h, share=1.0):
    return {"stock": {"trays": trays, "lead_time": f"{lead_h} h", "share": share}}


def closed_network(blocks, crews, work, elsewhere):
    """P(n need a crew, m are down otherwise), for times in units of a block's MTBF."""
    weights = np.zeros((blocks + 1, blocks + 1))
    for n in range(blocks + 1):
        queued = work**n * factorial(n) / prod(min(k, crews) for k in range(1, n + 1))
        for m in range(blocks + 1 - n):
            weights[n, m] = comb(blocks, n) * comb(blocks - n, m) * queued * elsewhere**m
    return weights / weights.sum()


@pytest.mark.parametrize(
    ("crews", "lead_h", "share", "reserved"),
    [(1, 450, 1.0, 28), (1, 100, 0.5, 12), (2, 60, 1.0, 15)],
)
def test_with_no_stock_a_zone_is_a_closed_network(crews, lead_h, share, reserved):
    repair = {"mttr": "39 h", "hands_on": "6 h", "crews": crews}
    repair |= {"automatic": {"share": 0.4, "mttr": "1 h"}} | stock(0, lead_h, share)
    design = pick(site(1, 40, 72, 0, 10_800, repair), reserved_blocks=reserved)[0]
    exact = closed_network(40, crews, 0.6 * 6 / 150, (0.4 + 0.6 * (33 + share * lead_h)) / 150)
    tickets, others = np.indices(exact.shape)
    busy, waiting = (
        (exact * n).sum() for n in (tickets.clip(max=crews), (tickets - crews).clip(0))
    )
    blocked = exact[tickets + others > reserved].sum()
    assert 0.02 < blocked < 0.5
    assert design.blocking_probability == pytest.approx(blocked, abs=0.005)
    assert design.crew_utilisation == pytest.approx(busy / crews, rel=0.005)
    assert design.repair.crew_h == pytest.approx(6 * waiting / busy, rel=0.02)


@pytest.mark.parametrize(("racks", "reserved"), [(72, 20), ([72, 40, 56], 16)])
def test_a_stock_that_is_seldom_enough_agrees_with_the_simulator(racks, reserved):
    repair = {"mttr": "164 h", "crews": 6} | stock(8, 932, 0.3)
    run = simulate(site(3, racks, 2, 0, 4500, repair), reserved_blocks=reserved, hours=2e7)
    assert 0.02 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
    if racks == 72:
        assert run.design.crew_utilisation == pytest.approx(run.crew_utilisation, rel=0.02)
    assert ("the model's are the largest zone's" in " ".join(str(run).split())) == (racks != 72)


def test_crews_that_only_late_parts_save_from_being_swamped():
    """With parts at hand, these blocks would keep every crew at work."""
    repair = {"mttr": "24 h", "crews": 8}
    assert evaluate(site(2, 200, 18, 2, 6000, repair)).design.crew_utilisation > 0.99
    run = simulate(site(2, 200, 18, 2, 6000, repair | stock(0, 600)), hours=2e6)
    assert run.crew_utilisation < 0.8
    assert run.design.crew_utilisation == pytest.approx(run.crew_utilisation, rel=0.1)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.parametrize("spares", [0, 2])
def test_an_ample_stock_changes_nothing(spares):
    repair = {"mttr": "24 h", "crews": 3}
    without, ample = (
        pick(site(2, 30, 18, spares, 6000, repair | more), reserved_blocks=3)[0]
        for more in ({}, stock(10_000, 600))
    )
    for figure in ("cett", "blocking_probability", "crew_utilisation"):
        assert getattr(ample, figure) == pytest.approx(getattr(without, figure), rel=1e-9)


def test_crews_that_are_never_short_leave_the_weekend_s_backlog_whole():
    repair = {"mttr": "79 h", "hours": "Mon-Fri 08:00-18:00"} | stock(0, 1500, 0.7)
    many, unlimited = (
        pick(site(1, 5328, 2, 0, 3510, repair | crews), reserved_blocks=2338)[0]
        for crews in ({"crews": 984}, {})
    )
    assert unlimited.blocking_probability > 0.1
    assert many.cett == pytest.approx(unlimited.cett, rel=0.002)


def test_slow_automatic_visits_are_not_taken_for_tickets_that_wait():
    repair = {"mttr": "87 h", "automatic": {"share": 0.75, "mttr": "150 h"}} | stock(0, 5140)
    run = simulate(site(1, 620, 8, 3, 1580, repair), reserved_blocks=288, hours=1e7)
    assert run.blocking_probability > 0.01
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_visits_in_two_stages_queue_less_than_exponential_ones_at_any_wait():
    repair = {"mttr": "3000 h", "hands_on": "342 h", "discipline": "single"} | stock(94, 1210, 0.3)
    run = simulate(site(1, 892, 18, 12, 29_700, repair), reserved_blocks=16, hours=2e7)
    assert run.blocking_probability > 0.01
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.parametrize(
    ("spares", "hours", "crews"),
    [(1, "24x7", 12), (0, "Mon-Fri 8-18", 20), (0, "Mon-Fri 8-18", 100)],
)
def test_crews_behind_a_deep_backlog_are_as_busy_as_in_the_simulator(spares, hours, crews):
    repair = {"mttr": "72 h", "hours": hours, "crews": crews} | stock(0, 4000)
    run = simulate(site(2, 100, 18, spares, 3000, repair), hours=1e6)
    assert run.design.crew_utilisation == pytest.approx(run.crew_utilisation, rel=0.05)


def test_a_rare_ticket_waits_about_one_lead_time_for_its_part():
    repair = {"mttr": "72 h", "automatic": {"share": 0.999, "mttr": "10 h"}} | stock(0, 100)
    storm = {"failures.storm": {"share": 0.02, "lasts": "1000 h", "factor": 4}}
    design = pick(load_scenario(site(1, 60, 18, 2, 6000, repair), storm))[0]
    assert design.repair.part_h == pytest.approx(100, rel=0.01)


def test_a_small_estimate_does_not_stand_alone_where_crews_are_never_idle():
    repair = {"mttr": "24 h", "discipline": "single", "crews": 3} | stock(0, 100)
    findings = evaluate(site(2, 100, 18, 3, 6000, repair)).findings
    assert {"busy_crews", "strained_pipeline"} <= {finding.cause for finding in findings}


def with_storm(scenario, share, lasts_h, factor):
    storm = {"share": share, "lasts": f"{lasts_h} h", "factor": factor}
    return load_scenario(scenario, {"failures.storm": storm})


def test_a_storm_s_queue_for_crews_does_not_hide_the_blocks_that_wait_for_parts():
    """Storms swamp the one crew, but it is their backorders that block the job."""
    repair = {"mttr": "1.9 h", "hands_on": "32 min", "crews": 1} | stock(704, 444)
    scenario = with_storm(site(2, 156, 36, 0, 6870, repair), 0.05, 604, 3.1)
    run = simulate(scenario, reserved_blocks=78, hours=5e6)
    assert run.blocking_probability > 0.02
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_the_model_warns_where_fewer_crews_seem_to_help():
    repair = {"mttr": "21.5 h", "crews": 347} | stock(1166, 184)
    scenario = with_storm(site(1, 3408, 4, 0, 1670, repair), 0.09, 332, 3.5)
    quick = {f"recovery.{key}": "5 s" for key in ("detect", "restart", "checkpoint_save")}
    result = evaluate(load_scenario(scenario, quick), reserved_blocks=1262)
    assert "busy_crews" in [f.cause for f in result.findings if f.severity == "warning"]


def test_an_elastic_job_grows_back_after_a_brief_storm_and_not_during_it():
    keys = {"placement": {"group_gpus": 18}, "recovery.scheme": "elastic"}
    keys |= {"recovery.least_share": 0.75, "recovery.restart": "10 min"}
    cluster = site(16, 11, 18, 0, 3630, {"mttr": "11.6 h", "hands_on": "2 h"})
    scenario = load_scenario(with_storm(cluster, 0.032, 6, 72), keys)
    run = simulate(scenario, reserved_blocks=0, hours=2e6)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.005)


@pytest.mark.parametrize(("spares", "discipline"), [(1, "batch"), (2, "independent")])
def test_a_stalled_ticket_that_an_automatic_visit_replaces_takes_no_crew(spares, discipline):
    repair = {"mttr": "46 h", "hands_on": "4 h", "crews": 3, "discipline": discipline}
    repair |= {"automatic": {"share": 0.87, "mttr": "2 h"}} | stock(120, 480)
    run = simulate(with_storm(site(1, 200, 72, spares, 1860, repair), 0.1, 14, 4), hours=5e5)
    assert run.design.crew_utilisation == pytest.approx(run.crew_utilisation, abs=0.08)


def test_only_the_mean_wait_for_a_crew_adds_to_a_long_wait_for_parts():
    """Counting the crews' rare long delays in full would put CETT 1.5% too low."""
    repair = {"mttr": "10.5 h", "crews": 2, "hours": "weekdays 9-17"}
    repair |= {"automatic": {"share": 0.42, "mttr": "42 min"}} | stock(168, 1360, 0.7)
    scenario = with_storm(site(8, 37, 36, 3, 20_700, repair), 0.182, 11.6, 3.6)
    run = simulate(scenario, reserved_blocks=3, hours=1.5e7)
    assert 0.05 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.005)
