"""The simulator on zones of unequal size, against answers found another way."""

import math
from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np
import pytest
from scipy import stats
from test_resize import FREE, on_a_grid
from test_simulated_repairs import NO_RACKS, process, sample

from strategies.simulation import drain, placement, recorded, runs
from strategies.simulation.repair_stages import crew_utilisation

RACKS, RESERVES = np.array([12, 20, 7]), (2, 4, 1)
TRAYS_H = 36 / 20_000
DOWN = 1 - 1 / (1 + 24 * TRAYS_H)
"""The chance that a whole rack with no spare trays is out."""
INSTANT = {f"recovery.{key}": value for key, value in FREE.items()}


def site(keys=(), *, racks=RACKS, reserved=RESERVES, group=1, **block):
    cluster = {"cluster.zones": len(racks), "cluster.racks_per_zone": list(map(int, racks))}
    made = process(cluster | NO_RACKS | dict(keys), reserved=reserved, **block)
    return replace(made, group_blocks=group)


@pytest.mark.parametrize(
    ("reserved", "per_rack", "drained"),
    [((2, 4, 1), 1, 0), (2, 1, 0), ((1, 1, 7), 1, 0), ((2, 3, 1), 2, 0), ((6, 7, 5), 2, 2)],
)
def test_each_zone_is_covered_with_its_own_binomial_chance(reserved, per_rack, drained):
    keys = {"maintenance": {"racks": drained, "lasts": "4 h"}}
    made = replace(site(keys, reserved=reserved, trays=36 // per_rack), samples_reserve=True)
    found, spare = sample(made, 4e5, count=12), np.broadcast_to(reserved, 3) - drained * per_rack
    down = stats.binom((RACKS - drained) * per_rack, 1 - 1 / (1 + 24 * TRAYS_H / per_rack))
    found.assert_near("blocked", 1 - down.cdf(spare).prod(), within=0.2)
    idle = sum(down.cdf(spare - 1 - fewer).sum() for fewer in range(spare.max()))
    found.assert_near("idle_blocks", idle, within=0.06)
    held_racks = RACKS.sum() - np.broadcast_to(reserved, 3).sum() / per_rack
    interruptions = found["interruptions"] / (1 - found["blocked"])
    assert interruptions == pytest.approx(held_racks * TRAYS_H, rel=0.03)


@pytest.mark.parametrize(
    ("racks", "reserved", "fours", "twos"),
    [
        ((7, 3, 5), (3, 1, 2), ([4, 3], [3], [4, 1]), ([2, 2, 2, 1], [2, 1], [2, 2, 1])),
        ((5, 5), (1, 2), ([4, 1], [4, 1]), ([2, 2, 1], [2, 2, 1])),
    ],
)
def test_domains_tile_each_zone_and_leave_a_smaller_last_one(racks, reserved, fours, twos):
    """Every state of a zone's domains is enumerated. Each is down a tenth of the time."""
    domains = [{"racks": n, "mtbf": "90 h", "mttr": "10 h"} for n in (4, "site", 2, "zone")]
    keys = {"failures.domain": domains, "failures.tray_mtbf": "never"}
    made, covered, count = site(keys, racks=racks, reserved=reserved), 0.9, 1
    for spare, large, small in zip(reserved, fours, twos, strict=True):
        chance = 0.0
        for state in product((0, 1), repeat=len(large + small)):
            down = np.repeat(state[: len(large)], large) | np.repeat(state[len(large) :], small)
            chance += (down.sum() <= spare) * math.prod(0.1 if s else 0.9 for s in state)
        covered, count = covered * 0.9 * chance, count + 1 + len(large + small)
    found = sample(made, 4e5, count=16)
    found.assert_near("blocked", 1 - covered, within=0.03)
    found.assert_near("failures", count / 100, within=0.03)
    assert made.failures_per_h == pytest.approx(count / 90)
    units = {outage[:2] for outage in runs.outages(made, 3000, 0)}
    assert len(units) == count


@pytest.mark.parametrize(
    "recovery",
    [
        FREE | {"scheme": "elastic", "least_share": 0.9},
        FREE | {"scheme": "replica", "loss_limit": 1, "stall": "0 s"},
        {"scheme": "serving", "capacity_gpus": 11 * 216, "detect": "0 s", "restart": "0 s"},
    ],
)
def test_each_zone_seats_the_groups_that_its_up_blocks_allow(recovery):
    """Groups of three blocks: the job has 4, 6 and 2 of them in its zones, and needs 11."""
    keys, least = {"recovery": recovery, "placement": {"group_gpus": 216}}, 11
    found, each = sample(site(keys, reserved=(0, 2, 1), group=3), 6e5, count=16), []
    for racks, most in zip(RACKS, (4, 6, 2), strict=True):
        up = np.arange(racks + 1)
        each.append(np.bincount(np.minimum(up // 3, most), stats.binom.pmf(up, racks, 1 - DOWN)))
    present = reduce(np.convolve, each)
    found.assert_near("blocked", present[:least].sum(), within=0.25)
    found.assert_near("kept", present[least:] @ np.arange(least, 13) / 12, within=0.02)


def test_each_zone_has_the_same_crews_for_its_own_racks():
    """Each zone is the machine-repair queue with one server."""
    made, covered, busy = site({"repair.crews": 1, "repair.mttr": "16 h"}), 1.0, 0.0
    for racks, spare in zip(RACKS, RESERVES, strict=True):
        weights = np.cumprod(np.r_[1, np.arange(racks, 0, -1) * 16 * TRAYS_H])
        covered *= weights[: spare + 1].sum() / weights.sum()
        busy += (1 - 1 / weights.sum()) / 3
    found = sample(made, 1e6, count=16)
    found.assert_near("blocked", 1 - covered, within=0.15)
    assert crew_utilisation(made, found) == pytest.approx(busy, rel=0.02)


def test_one_shelf_serves_all_zones():
    """So few of the trays are down that the orders are Poisson, with the whole site's mean."""
    keys = {"failures.tray_mtbf": f"{39 * 3600} h", "repair.mttr": "1 h"}
    keys["repair.stock"] = {"trays": 6, "lead_time": "500 h"}
    found = sample(site(keys, trays=1), 2e7, count=16)
    found.assert_near("empty_hours", stats.poisson.sf(5, 5), within=0.06)


def test_only_the_trays_that_the_job_holds_slow_it():
    keys = INSTANT | {"failures.slow": {"mtbf": "40000 h", "speed": 0.5, "found_after": "20 h"}}
    made = site(keys | {"repair.mttr": "1 min"}, reserved=(2, 14, 1))
    slowed = -math.expm1(-22 * 36 * 20 / 40_000)
    sample(made, 3e5, count=16).assert_near("stragglers", slowed / 2, within=0.06)


def test_a_zone_that_is_all_reserve_neither_blocks_the_job_nor_makes_it_swap():
    made = site(INSTANT | {"spares.swap_time": "1 h"}, reserved=(6, 20, 5))
    found = sample(made, 1e6, count=16)
    found.assert_near("restart", -math.expm1(-8 * TRAYS_H), within=0.05)
    assert found["blocked"] < 1e-4


def test_degraded_blocks_slow_the_job_by_their_share_of_failed_trays():
    """Frequent software faults restart the job, so it takes repaired trays back at once."""
    keys = INSTANT | {"failures.job_mtbf": "10 min", "repair.discipline": "independent"}
    made = replace(site(keys, spares=6), degraded=True, period_h=1e-6)
    sample(made, 2e5, count=16).assert_near("degraded", 24 / 20_024, within=0.06)


def test_a_timeline_passes_zero_as_often_as_some_zone_is_short():
    short = runs.timeline(site(), np.arange(2000) * 100.0, 0).short > 0
    expected = 1 - stats.binom.cdf(RESERVES, RACKS, DOWN).prod()
    assert stats.binomtest(short.sum(), len(short), expected).pvalue > 1e-3


def recorded_outages(rng, hours):
    """Each rack's outages as events, and whether it is down in each hour.

    They start on even hours and end on odd ones, so no two changes cancel.
    """
    spells = np.stack([rng.geometric(p, (RACKS.sum(), 40)) for p in (0.02, 0.3)], axis=2)
    edges = 2.0 * spells.reshape(RACKS.sum(), -1).cumsum(axis=1)
    start, end, grid = edges[:, ::2], edges[:, 1::2] + 1, np.arange(hours)[:, None, None]
    racks = RACKS.sum() * 36 + np.repeat(np.arange(RACKS.sum()), 40)
    events = recorded.events_of(racks, start.ravel(), end.ravel(), hours)
    return events, ((start <= grid) & (grid < end)).any(axis=2)


def by_zone(down):
    return np.add.reduceat(down.astype(int), [0, 12, 32], axis=1)


def test_a_record_is_counted_zone_by_zone():
    events, down = recorded_outages(np.random.default_rng(0), 500)
    found = recorded.blocks_down(site(trays=18), events, np.arange(500) + 0.5)
    assert (found == 2 * by_zone(down)).all()


@pytest.mark.parametrize("seed", range(3))
def test_each_zone_s_drain_rotates_through_its_own_racks(seed):
    hours, reserved = 1000, (5, 6, 4)
    events, down = recorded_outages(np.random.default_rng(seed), hours)
    made = site(INSTANT | {"maintenance": {"racks": 3, "lasts": "5 h"}}, reserved=reserved)
    rng = np.random.default_rng(seed)
    first_h = drain.new_drain(made, placement.new_placement(made, rng), rng).state["next_move"][0]
    edges = np.union1d(np.arange(hours + 1), np.arange(first_h, hours, 5))
    middles = (edges[:-1] + edges[1:]) / 2
    moves = np.ceil((middles - first_h) / 5)[:, None]
    drained = np.hstack([(np.arange(racks) - 3 * moves) % racks < 3 for racks in RACKS])
    short = (by_zone(down[middles.astype(int)] | drained) > reserved).any(axis=1)
    found = recorded.play(made, events, hours, np.random.default_rng(seed))
    assert 0.05 < found["blocked"] == pytest.approx(np.diff(edges) @ short / hours)


@pytest.mark.parametrize(("group", "headroom"), [(1, 1), (2, 0), (2, 2), (1, 8)])
def test_operators_resize_each_zone_as_plain_python_does(group, headroom):
    hours, rng = 1500, np.random.default_rng(headroom)
    events, down = recorded_outages(rng, hours)
    rule = {"after": "2 h", "takes": "3 h", "review": "20 h", "headroom": headroom}
    made = site(INSTANT | {"simulation.resize": rule}, group=group)
    expected, resizes = on_a_grid(
        RACKS - by_zone(down),
        RACKS - RESERVES,
        group=group,
        after=2,
        takes=3,
        headroom=headroom,
        review=20,
    )
    found = recorded.play(made, events, hours, rng)
    assert found["resizes"] * hours == pytest.approx(resizes) and resizes > 0
    for use, block_hours in expected.items():
        assert found[use] == pytest.approx(block_hours / (hours * 32), abs=1e-4)
