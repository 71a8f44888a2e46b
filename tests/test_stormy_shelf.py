"""Storms that empty the shelf of blocks with no spare trays, and short jobs in working hours."""

from itertools import product

import numpy as np
import pytest
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import spsolve

from strategies import load_scenario, simulate
from strategies.model.supply.pipeline.modulated import carried
from strategies.search.ranking import pick


def site(racks, keys):
    return load_scenario(
        "paper",
        {
            "model": "refined",
            "placement": None,
            "cluster.zones": 1,
            "cluster.racks_per_zone": racks,
            "strategy": [{"block_gpus": 72}],
        }
        | keys,
    )


def exact_backorders(blocks, trays, faults, changes, repair_h, lead_h):
    """From the whole chain of the weather, the orders and the blocks under repair."""
    every = product(range(2), range(trays + blocks + 1), range(blocks + 1))
    states = [state for state in every if max(state[1] - trays, 0) + state[2] <= blocks]
    number, moves = {state: index for index, state in enumerate(states)}, []
    for index, (storm, orders, repairing) in enumerate(states):
        up = blocks - repairing - max(orders - trays, 0)
        for target, rate in (
            ((1 - storm, orders, repairing), changes[storm]),
            ((storm, orders + 1, repairing + (orders < trays)), up * faults[storm]),
            ((storm, orders - 1, repairing + (orders > trays)), orders / lead_h),
            ((storm, orders, repairing - 1), repairing / repair_h),
        ):
            moves += [(rate, number[target], index)] if rate else []
    rates, targets, sources = zip(*moves, strict=True)
    flows = coo_array((rates, (targets, sources))).tocsc()
    flows = flows - diags_array(flows.sum(axis=0))
    likely = number[0, trays, 0]
    rest = np.delete(np.arange(len(states)), likely)
    weights = np.insert(spsolve(flows[rest][:, rest], -flows[rest][:, [likely]]), likely, 1)
    return weights @ [max(orders - trays, 0) for _, orders, _ in states] / weights.sum()


@pytest.mark.parametrize(
    ("mttr_h", "lasts_h", "trays"), [(70, 180, 25), (130, 250, 30), (100, 30, 30)]
)
def test_backorders_allow_for_repairs_that_lag_behind_the_weather(mttr_h, lasts_h, trays):
    blocks, mtbf_h, lead_h, share, factor = 60, 60_000, 800, 0.15, 10
    keys = {
        "failures.tray_mtbf": f"{mtbf_h} h",
        "failures.storm": {"share": share, "lasts": f"{lasts_h} h", "factor": factor},
        "repair.mttr": f"{mttr_h} h",
        "repair.stock": {"trays": trays, "lead_time": f"{lead_h} h"},
    }
    calm = 36 / mtbf_h / (1 + share * (factor - 1))
    changes = share / (1 - share) / lasts_h, 1 / lasts_h
    exact = exact_backorders(blocks, trays, (calm, factor * calm), changes, mttr_h, lead_h)
    found = pick(site(blocks, keys))[0].repair.mean_backorders
    assert found == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_the_blocks_carried_along_balance_their_flows(seed):
    rng, count = np.random.default_rng(seed), 12
    entering, births = rng.random((2, 2, count))
    leaving, changes, deaths = rng.random(2), rng.random(2), np.arange(count) * rng.random()
    moves = np.kron([[0, changes[0]], [changes[1], 0]], np.eye(count))
    moves += np.kron(np.eye(2), np.diag(deaths[1:], -1))
    moves += np.diag((births * (np.arange(count) < count - 1)).ravel()[:-1], 1)
    balance = np.diag(moves.sum(axis=1) + np.repeat(leaving, count)) - moves
    found = carried(entering, leaving, births, deaths, *changes)
    assert found.ravel() == pytest.approx(np.linalg.solve(balance.T, entering.ravel()), rel=1e-10)


def test_an_empty_shelf_shields_the_crews_from_storms():
    keys = {
        "failures.storm": {"share": 0.1, "lasts": "200 h", "factor": 10},
        "repair.hands_on": "6 h",
        "repair.crews": 12,
    }
    stock = {"repair.stock": {"trays": 500, "lead_time": "6 weeks"}}
    run = simulate(site(400, keys | stock), hours=3e7)
    ours, at_hand = run.design.repair, pick(site(400, keys))[0].repair
    assert run.repair.crew_h < at_hand.crew_h / 5
    assert ours.crew_h == pytest.approx(run.repair.crew_h, abs=0.03 * ours.total_h)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


@pytest.mark.parametrize("hands_on", ["1 min", "4 min", "20 min"])
@pytest.mark.parametrize(
    ("spare_gpus", "discipline"), [(0, "batch"), (8, "batch"), (8, "single"), (8, "independent")]
)
def test_the_morning_rush_of_short_jobs_is_counted(hands_on, spare_gpus, discipline):
    keys = {
        "strategy": [{"block_gpus": 72, "spare_gpus": spare_gpus}],
        "repair": {"mttr": "2 h", "hands_on": hands_on, "hours": "weekdays 9-17", "crews": 3},
        "repair.discipline": discipline,
    }
    run = simulate(site(16, keys), hours=3e6)
    assert run.design.crew_utilisation == pytest.approx(run.crew_utilisation, rel=0.03)
    assert run.design.repair.hours_h == pytest.approx(run.repair.hours_h, rel=0.03)


def with_spare_trays(zones, racks, trays, block_trays, spares, keys):
    shape = {
        "cluster.zones": zones,
        "cluster.trays_per_rack": trays,
        "cluster.gpus_per_tray": 2,
        "failures.rack_mtbf": "180000 h",
        "strategy": [{"block_gpus": 2 * block_trays, "spare_gpus": 2 * spares}],
    }
    return site(racks, shape | keys)


@pytest.mark.parametrize(
    ("shape", "reserved", "mtbf_h", "storm", "repair", "stock"),
    [
        pytest.param(
            (1, 52, 36, 6, 1),
            14,
            11_500,
            {"share": 0.27, "lasts": "196 h", "factor": 2.4},
            {"mttr": "137 h", "crews": 24},
            {"trays": 8, "lead_time": "256 h"},
            id="late parts take the place of the queue",
        ),
        pytest.param(
            (1, 1680, 16, 4, 1),
            42,
            61_600,
            {"share": 0.19, "lasts": "1620 h", "factor": 9.9},
            {"mttr": "58 h", "hands_on": "2.18 h", "crews": 2},
            {"trays": 0, "lead_time": "713 h", "share": 0.3},
            id="long storms swamp the crews",
        ),
        pytest.param(
            (2, 680, 8, 8, 2),
            8,
            7_670,
            {"share": 0.023, "lasts": "386 h", "factor": 9.1},
            {"mttr": "7 h"},
            {"trays": 373, "lead_time": "589 h"},
            id="rare storms multiply the orders",
        ),
    ],
)
def test_spare_trays_behind_an_empty_shelf(shape, reserved, mtbf_h, storm, repair, stock):
    keys = {
        "failures.tray_mtbf": f"{mtbf_h} h",
        "failures.storm": storm,
        "repair": repair | {"stock": stock},
    }
    hours = 2e7 * mtbf_h / np.prod(shape[:3])
    run = simulate(with_spare_trays(*shape, keys), reserved_blocks=reserved, hours=hours)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
