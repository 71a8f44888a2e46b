"""The compiled kernels, each against an answer found another way."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.linalg import expm
from scipy.optimize import brentq
from scipy.stats import gamma

import ctmc
from strategies import load_scenario
from strategies.model.supply import crews
from strategies.model.supply.joint_queue import out_given_tickets
from strategies.model.supply.ticket_wait import Block, fill_outcomes
from strategies.scenario.cells import Cells
from strategies.search import scan
from strategies.search.best import best
from strategies.search.layouts import all_layouts


def joint_chain(blocks, servers, ticket_rate, hazard, mttr_h, automatic=0.0):
    """P(n tickets, k blocks out), from the whole chain with no state left out."""
    moves = []
    for n, k in zip(*np.tril_indices(blocks + 1), strict=True):
        moves += [
            ((n, k), (n + 1, k), (blocks - n) * ticket_rate),
            ((n, k), (n, k + 1), (n - k) * hazard[n] * (1 - automatic)),
            ((n, k), (n - 1, k), (n - k) * hazard[n] * automatic),
            ((n, k), (n - 1, k), (min(n, servers) - min(k, servers)) / mttr_h),
            ((n, k), (n - 1, k - 1), min(k, servers) / mttr_h),
        ]
    chain = ctmc.Chain(move for move in moves if move[2])
    table = np.zeros((blocks + 1, blocks + 1))
    table[tuple(np.transpose(chain.states))] = ctmc.steady_state(chain)
    return table


def queue_with_one_spare_tray(blocks, servers, mttr_h):
    """The product's P(k blocks out), and the exact one. With one spare, the hazard is constant."""
    keys = {"cluster.racks_per_zone": blocks, "repair.crews": servers, "placement": None}
    keys |= {"repair.mttr": f"{mttr_h} h", "strategy": [{"block_gpus": 72, "spare_gpus": 2}]}
    (layout,) = all_layouts(Cells(load_scenario("paper", keys, model="refined")))
    exact = joint_chain(blocks, servers, 36 / 20_000, np.full(blocks + 1, 35 / 20_000), mttr_h)
    return crews.queue(layout.zone).out, exact.sum(axis=0)


@pytest.mark.parametrize(
    ("blocks", "servers", "mttr_h"),
    [(2, 1, 100), (16, 1, 30), (16, 4, 120), (24, 6, 2000), (64, 2, 2), (64, 6, 70), (20, 1, 1e6)],
)
def test_a_short_queue_for_few_crews_equals_the_exact_joint_chain(blocks, servers, mttr_h):
    found, exact = queue_with_one_spare_tray(blocks, servers, mttr_h)
    np.testing.assert_allclose(found, exact, rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize(("servers", "mttr_h"), [(8, 80), (2, 40)])
def test_the_decomposition_is_close_to_the_exact_joint_chain(servers, mttr_h):
    found, exact = queue_with_one_spare_tray(64, servers, mttr_h)
    assert 1e-6 < np.abs(np.cumsum(found - exact)).max() < 0.01


@pytest.mark.parametrize("seed", range(6))
def test_level_reduction_solves_any_hazards_and_automatic_share(seed):
    rng = np.random.default_rng(seed)
    blocks, servers = int(rng.integers(2, 20)), int(rng.integers(1, 7))
    ticket_rate, automatic = 10 ** rng.uniform(-4, -1), rng.uniform(0, 0.9)
    hazard = 10 ** rng.uniform(-5, -1, blocks + 1)
    block = Block(trays=36, spare_trays=2, tray_rate=1e-4, mttr_h=24.0, automatic_share=automatic)
    exact = joint_chain(blocks, servers, ticket_rate, hazard, 24.0, automatic)
    found = out_given_tickets(block, blocks, servers, ticket_rate, hazard, blocks)
    np.testing.assert_allclose(found, exact / exact.sum(axis=1, keepdims=True), rtol=1e-9)


@pytest.mark.parametrize("tickets", [3, 12, 40])
def test_a_waiting_block_goes_out_as_integration_over_its_wait_says(tickets):
    servers, rate, mttr_h = 2, 1 / 20_000, 24.0
    waiting = rate * np.sqrt(35 * 34) * np.array([[-1, 1], [0, -1]])
    in_repair = np.linalg.inv(np.eye(2) / mttr_h - rate * np.array([[-35, 35], [0, -34]]))

    def outcome(wait_h):
        density = gamma(tickets - servers, scale=wait_h / (tickets - servers)).pdf
        running = [
            quad(lambda t, n=n: density(t) * expm(waiting * t)[0, n], 0, 30 * wait_h)[0]
            for n in range(2)
        ]
        repair_h = (running @ in_repair).sum()
        waited_h = ((np.array(running) - [1, 0]) @ np.linalg.inv(waiting)).sum()
        return 1 - repair_h / mttr_h, waited_h + repair_h

    def excess_h(wait_h):
        chance, hours = outcome(wait_h)
        return hours + chance * mttr_h - tickets * mttr_h / servers

    wait_h = brentq(excess_h, 5 * (tickets - servers), 20 * (tickets - servers), rtol=1e-9)
    chance, hours = np.zeros((2, tickets + 1))
    fill_outcomes(Block(36, 2, rate, mttr_h, 0.0), servers, 1, tickets, chance, hours)
    assert (chance[-1], hours[-1]) == pytest.approx(outcome(wait_h), rel=1e-6)


def random_cells(rng):
    """A small map over two random inputs of a random scenario."""

    def hours(low, high):
        return f"{low * (high / low) ** rng.random()} h"

    model = "paper" if rng.random() < 0.2 else "refined"
    keys = {
        "cluster": {
            "zones": int(rng.integers(1, 9)),
            "racks_per_zone": 4 * int(rng.integers(1, 16)),
            "trays_per_rack": 12,
            "gpus_per_tray": 2,
        },
        "failures.tray_mtbf": hours(200, 1e5),
        "failures.rack_mtbf": hours(500, 1e5),
        "repair.mttr": hours(0.5, 100),
        "repair.discipline": str(rng.choice(["batch", "single", "independent"])),
        "recovery.checkpoint_period": hours(0.01, 1) if rng.random() < 0.7 else "optimal",
        "recovery.restart": hours(0.01, 2),
        "placement": {"group_gpus": [72, 48]} if rng.random() < 0.5 else None,
        "strategy": [
            {"block_gpus": block, "spare_gpus": spare}
            for block, spare in [(24, 0), (24, 6), (12, 0), (6, 2)]
        ],
    }
    spans = {
        "failures.tray_mtbf": (30, 1e6),
        "failures.rack_mtbf": (100, 1e6),
        "repair.mttr": (0.1, 500),
        "recovery.restart": (0.01, 5),
    }
    if model == "refined":
        keys["failures.domain"] = [
            {"racks": racks, "mtbf": hours(500, 1e5), "mttr": hours(1, 50)}
            for racks in (2, 4, "site")
            if rng.random() < 0.4
        ]
        if rng.random() < 0.5:
            keys["repair.automatic"] = {"share": rng.uniform(0.1, 0.9), "mttr": hours(0.05, 2)}
            spans["repair.automatic.share"] = (0.01, 1)
        if rng.random() < 0.4:
            keys["repair.crews"] = int(rng.integers(1, 10))
    x, y = rng.choice(list(spans), 2, replace=False)
    xs, ys = np.geomspace(*spans[x], 7), np.geomspace(*spans[y], 9)
    ys = rng.permutation(ys) if rng.random() < 0.5 else ys
    return Cells(load_scenario("paper", keys, model=model), {x: xs[None, :], y: ys[:, None]})


@pytest.mark.parametrize("seed", range(40))
def test_the_compiled_scan_equals_branch_and_bound(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(scan, "_CHUNK_CEILINGS", int(rng.integers(1, 1000)))
    monkeypatch.setattr(scan, "_CHUNK_PROBABILITIES", int(rng.integers(200, 3000)))
    monkeypatch.setattr(scan, "suits", lambda layout, reserves: False)
    for layout in all_layouts(random_cells(rng)):
        if layout.zone.follows_history:  # `condition_scan` is the fast path for those.
            continue
        reserved, log_cett = scan.best_reserves(layout, layout.zone.reserves)
        general = best([layout])
        np.testing.assert_allclose(log_cett, general.log_cett, rtol=1e-11, atol=1e-11)
        np.testing.assert_array_equal(reserved, general.reserved_blocks)


@pytest.mark.parametrize("seed", range(15))
def test_compiled_distributions_equal_the_sparse_solver_far_into_the_tails(seed):
    cell = Cells(random_cells(np.random.default_rng(seed)).scenario)
    for compiled, sparse in zip(all_layouts(cell), all_layouts(cell, "sparse"), strict=True):
        found, expected = np.zeros((2, compiled.zone.blocks + 1))
        found[: compiled.supply.down.size] = compiled.supply.down[0]
        expected[: sparse.supply.down.size] = sparse.supply.down[0]
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-250)
