"""Late parts, stormy queues and the blocks that run meanwhile, against chains and the simulator."""

import itertools

import numpy as np
import pytest
from scipy import stats

import ctmc
from strategies import load_scenario, simulate
from strategies.model.supply.running import running
from strategies.search.design import layout_of
from strategies.search.ranking import pick

STORM = {"share": 0.2, "lasts": "5 h", "factor": 4}
CHANGES, FACTORS = (1 / 20, 1 / 5), (1 / 1.6, 4 / 1.6)
"""For calm and storm: the rates at which they end, and their failures over the mean."""


def site(trays, racks, keys, **strategy):
    """One zone whose racks are blocks of one-GPU trays, and never fail as wholes."""
    cluster = {"zones": 1, "racks_per_zone": racks, "trays_per_rack": trays, "gpus_per_tray": 1}
    plain = {"cluster": cluster, "placement": None, "failures.rack_mtbf": "never"}
    plain["strategy"] = [{"block_gpus": trays, **strategy}]
    return load_scenario("paper", plain | keys, model="refined")


def steady(moves):
    chain = ctmc.Chain(moves)
    return np.array(chain.states), ctmc.steady_state(chain)


def test_a_tiny_site_with_no_stock_has_independent_blocks():
    stock = {"trays": 0, "lead_time": "200 h"}
    scenario = site(1, 4, {"failures.tray_mtbf": "1000 h", "repair.stock": stock})
    blocked = pick(scenario, reserved_blocks=1)[0].blocking_probability
    assert blocked == pytest.approx(stats.binom.sf(1, 4, 224 / 1224), rel=1e-6)


def test_a_tiny_site_with_a_short_stock_is_close_to_its_whole_chain():
    blocks, held, moves = 4, 2, []
    for orders, mending in itertools.product(range(held + blocks + 1), range(blocks + 1)):
        up, state = blocks - max(orders - held, 0) - mending, (orders, mending)
        if up > 0:
            moves.append((state, (orders + 1, mending + (orders < held)), up / 1000))
        if up >= 0 and orders:
            moves.append((state, (orders - 1, mending + (orders > held)), orders / 600))
        if up >= 0 and mending:
            moves.append((state, (orders, mending - 1), mending / 2))
    states, chance = steady(moves)
    exact = chance @ (np.maximum(states[:, 0] - held, 0) + states[:, 1] > 1)
    # The model has only two waits for each number of backorders, so it is not exact here.
    repair = {"mttr": "2 h", "stock": {"trays": held, "lead_time": "600 h"}}
    scenario = site(1, blocks, {"failures.tray_mtbf": "1000 h", "repair": repair})
    assert pick(scenario, reserved_blocks=1)[0].blocking_probability == pytest.approx(
        exact, rel=0.01
    )


def test_a_busy_queue_in_storms_has_the_tail_of_its_whole_chain():
    blocks, crews, moves = 80, 4, []
    for regime, queued in itertools.product(range(2), range(blocks + 1)):
        state = (regime, queued)
        moves.append((state, (1 - regime, queued), CHANGES[regime]))
        if queued < blocks:
            moves.append((state, (regime, queued + 1), (blocks - queued) * FACTORS[regime] / 600))
        if queued:
            moves.append((state, (regime, queued - 1), min(queued, crews) / 24))
    states, chance = steady(moves)
    keys = {"failures.tray_mtbf": "600 h", "failures.storm": STORM, "repair.crews": crews}
    for reserved in (6, 14, 22):
        blocked = pick(site(1, blocks, keys), reserved_blocks=reserved)[0].blocking_probability
        assert blocked == pytest.approx(chance @ (states[:, 1] > reserved), rel=2e-3)


def test_running_blocks_in_storms_equal_their_chain():
    moves = [((r, n), (1 - r, n), CHANGES[r]) for r in range(2) for n in range(3)]
    moves += [((r, n), (r, n + 1), (8 - n) * FACTORS[r] / 900) for r in range(2) for n in range(2)]
    moves += [((r, n), (r, 0), 1 / 24) for r in range(2) for n in (1, 2)]
    states, chance = steady(moves)
    scenario = site(8, 20, {"failures.tray_mtbf": "900 h", "failures.storm": STORM}, spare_gpus=1)
    for regime, zone in enumerate(layout_of(pick(scenario)[0]).zone.regimes):
        whole, damaged = (chance[(states == (regime, n)).all(axis=1)].item() for n in range(2))
        share = damaged / (whole + damaged)
        expected = [7 * FACTORS[regime] / 900 * share, share, share]
        assert np.ravel(running(zone)) == pytest.approx(expected, rel=1e-9)


EMPTY = {"stock": {"trays": 60, "lead_time": "500 h"}, "mttr": "10 h"}
AUTOMATIC = {"automatic": {"share": 0.5, "mttr": "10 min"}}
WEEKDAYS = {"repair.hours": "Mon-Fri 08:00-18:00"}
CASES = {
    "empty shelf": ({"repair": EMPTY | AUTOMATIC}, "spare_gpus", 16),
    "empty shelf, single": ({"repair": EMPTY | {"discipline": "single"}}, "spare_gpus", 40),
    "swaps": (WEEKDAYS | {"spares.swap_time": "30 min"}, "spare_gpus", 22),
    "degraded": (WEEKDAYS | {"recovery.restart": "30 min"}, "degraded_gpus", 22),
}


@pytest.mark.parametrize(("keys", "kind", "reserved"), CASES.values(), ids=CASES)
def test_blocks_whose_repairs_wait_are_within_one_percent_of_the_simulator(keys, kind, reserved):
    scenario = site(16, 200, {"failures.tray_mtbf": "5000 h"} | keys, **{kind: 2})
    run = simulate(scenario, reserved_blocks=reserved, hours=2e6)
    assert run.design.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.long
def test_blocks_with_one_spare_tray_go_out_together_when_a_busy_queue_is_long():
    """The model is nearly 1% off here, so the simulation must be good to about 0.03%."""
    keys = {"cluster.zones": 4, "failures.tray_mtbf": "7430 h"}
    keys["repair"] = {"mttr": "120 h", "hands_on": "102 h", "crews": 2}
    run = simulate(site(8, 16, keys, spare_gpus=1), reserved_blocks=1, hours=2e9)
    assert run.design.blocking_probability < 0.2
    assert run.design.crew_utilisation < 0.8
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def stormy(tray_mtbf_h, share, lasts_h, factor, **repair):
    storm = {"share": share, "lasts": f"{lasts_h} h", "factor": factor}
    return {"failures.tray_mtbf": f"{tray_mtbf_h!r} h", "failures.storm": storm, "repair": repair}


def stock(trays, lead_h):
    return {"trays": trays, "lead_time": f"{lead_h} h"}


def test_tickets_that_a_storm_holds_up_for_parts_do_not_also_wait_for_a_crew():
    keys = stormy(10900, 0.058, 239, 4.8, mttr="94 h", crews=1, stock=stock(12, 1750))
    run = simulate(site(1, 96, keys), reserved_blocks=19, hours=1.5e8)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_the_outages_of_spare_trays_outlast_the_storm_that_emptied_the_shelf():
    keys = stormy(5750, 0.041, 48, 10, mttr="40 h", hands_on="1.6 h", stock=stock(257, 654))
    scenario = load_scenario(site(16, 32, keys, spare_gpus=4), {"cluster.zones": 4})
    run = simulate(scenario, reserved_blocks=1, hours=6e6)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.parametrize("storms", [False, True])
@pytest.mark.parametrize(("spares", "held", "mtbf_h"), [(1, 1, 8000), (2, 8, 1000), (4, 6, 800)])
def test_a_site_of_one_block_with_spare_trays_equals_its_whole_chain(spares, held, mtbf_h, storms):
    moves, sizes = [], (1 + storms, held + spares + 2, spares + 2)
    for state in itertools.product(*map(range, sizes)):
        regime, orders, failed = state
        if orders - held > failed:
            continue
        rate = (16 - failed) * (FACTORS[regime] if storms else 1) / mtbf_h
        if storms:
            moves.append((state, (1 - regime, orders, failed), CHANGES[regime]))
        if failed <= spares:
            moves.append((state, (regime, orders + 1, failed + 1), rate))
        if orders:
            moves.append((state, (regime, orders - 1, failed), orders / 500))
        if failed and orders <= held:
            moves.append((state, (regime, orders, 0), 1 / 10))
    states, chance = steady(moves)
    repair = {"mttr": "10 h", "stock": stock(held, 500)}
    keys = {"failures.tray_mtbf": f"{mtbf_h} h", "repair": repair}
    scenario = site(16, 1, keys | ({"failures.storm": STORM} if storms else {}), spare_gpus=spares)
    blocked = pick(scenario, reserved_blocks=0)[0].blocking_probability
    assert blocked == pytest.approx(chance @ (states[:, 2] > spares), rel=1e-3)


@pytest.mark.parametrize("discipline", ["batch", "single", "independent"])
def test_a_few_blocks_that_share_a_short_stock_are_within_one_percent(discipline):
    repair = {"mttr": "10 h", "discipline": discipline, "stock": stock(8, 500)}
    scenario = site(16, 4, {"failures.tray_mtbf": "3000 h", "repair": repair}, spare_gpus=2)
    run = simulate(scenario, reserved_blocks=1, hours=2e8)
    assert 0.005 < run.design.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.parametrize(
    ("blocks", "spares", "held", "mtbf_h", "discipline"),
    [(1, 1, 0, 300, "batch"), (2, 1, 0, 2000, "batch"), (1, 2, 3, 300, "single")],
)
def test_blocks_that_mostly_wait_for_parts_are_mostly_out(blocks, spares, held, mtbf_h, discipline):
    repair = {"mttr": "10 h", "discipline": discipline, "stock": stock(held, 500)}
    keys = {"failures.tray_mtbf": f"{mtbf_h} h", "repair": repair}
    run = simulate(site(16, blocks, keys, spare_gpus=spares), reserved_blocks=blocks - 1, hours=1e7)
    assert run.design.blocking_probability > 0.4
    assert run.analytic_cett == pytest.approx(run.cett, abs=0.02)


@pytest.mark.parametrize("mttr_h", [200, 1000, 5000])
def test_a_crew_that_is_nearly_always_idle_costs_nothing_however_long_the_tests(mttr_h):
    def blocked(crews):
        repair = {"mttr": f"{mttr_h} h", "hands_on": "1.5 h", "crews": crews}
        scenario = site(9, 8, {"failures.tray_mtbf": "500 h", "repair": repair}, spare_gpus=2)
        return pick(scenario, reserved_blocks=7)[0].blocking_probability

    assert blocked(1) == pytest.approx(blocked(None), abs=1e-3)


def deep_backlog(crews):
    """Thousands of parts are late, and one crew could not keep up with a storm if none were."""
    keys = stormy(5000, 0.1, 48, 6, mttr="24 h", hands_on="1.5 h", stock=stock(2725, 672))
    keys |= {"placement": None, "cluster.racks_per_zone": 350, "repair.crews": crews}
    keys["strategy"] = [{"block_gpus": 72, "spare_gpus": 8}]
    return load_scenario("paper", keys, model="refined")


def test_a_deep_backlog_does_not_make_one_crew_look_better_than_several():
    one, two, eight = (pick(deep_backlog(n), reserved_blocks=160)[0].cett for n in (1, 2, 8))
    assert one < two < eight


def test_a_deep_backlog_in_storms_is_within_one_percent_of_the_simulator():
    simulated = simulate(deep_backlog(1), reserved_blocks=160, hours=4e6)
    assert simulated.analytic_cett == pytest.approx(simulated.cett, rel=0.01)


@pytest.mark.parametrize(
    "keys",
    [
        stormy(8730, 0.1, 95, 18, mttr="8 h"),
        {
            "failures.tray_mtbf": "4280 h",
            "repair": {"mttr": "1.3 h", "hands_on": "20 min", "stock": stock(1, 100)},
            "recovery.restart": "22 min",
        },
    ],
    ids=["spells that outlast a storm", "repairs that end within a restart"],
)
def test_a_job_on_one_degraded_block_is_within_half_a_percent_of_the_simulator(keys):
    scenario = site(8, 1, keys | {"failures.rack_mtbf": "10000 h"}, degraded_gpus=2)
    run = simulate(scenario, reserved_blocks=0, hours=5e7)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.005)


def test_a_large_zone_in_short_storms_does_not_jump_when_a_rate_changes_by_a_hair():
    repair = {"mttr": "165 h", "crews": 796, "hours": "daily 08:00-20:00"}
    repair |= {"automatic": {"share": 0.42, "mttr": "1.7 h"}}
    scenarios = (
        site(2, 2208, stormy(1510 + n * 1e-7, 0.035, 8.45, 9.7, **repair)) for n in range(5)
    )
    cetts = [pick(scenario, reserved_blocks=570)[0].cett for scenario in scenarios]
    assert np.ptp(cetts) < 1e-3 * min(cetts)


def test_each_further_crew_helps_a_site_whose_shelf_runs_out_in_storms():
    halls = load_scenario("site")
    keys = {"failures.phase": None, "failures.tray_mtbf": f"{halls.failures.tray_mtbf / 2} h"}
    design = {"block_gpus": 72, "spare_gpus": 4, "reserved_blocks": (15, 15, 9)}
    cett = [
        pick(load_scenario(halls, keys | {"repair.crews": n, "repair.stock.trays": 900}), **design)[
            0
        ].cett
        for n in (3, 4, 5, 6)
    ]
    assert cett == sorted(cett)
