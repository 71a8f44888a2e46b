"""Crews, kinds of repair and recovery schemes in the analytic model."""

import itertools

import numpy as np
import pytest
from checks import assert_cells_equal_optimize
from hypothesis import given
from hypothesis import strategies as st

import ctmc
from strategies import InputError, evaluate, load_scenario, map_regions, optimize
from strategies.search import validity

SMALL = {"cluster.zones": 1, "cluster.racks_per_zone": 12, "placement": None}


def refined(keys):
    return load_scenario("paper", keys, model="refined")


def test_crews_and_automatic_repairs_equal_the_full_two_class_chain():
    size, crews, fail, share, quick, slow = 12, 2, 36 / 2000, 0.4, 3.0, 24.0
    moves = []
    for a, t in itertools.product(range(size + 1), repeat=2):
        if (up := size - a - t) >= 0:
            moves += [((a, t), (a + 1, t), up * fail * share), ((a, t), (a - 1, t), a / quick)]
            moves += [((a, t), (a, t + 1), up * fail * (1 - share))]
            moves += [((a, t), (a, t - 1), min(t, crews) / slow)]
    chain = ctmc.Chain(move for move in moves if move[2])
    shares = dict(zip(chain.states, ctmc.steady_state(chain), strict=True))
    keys = {"failures.tray_mtbf": "2000 h", "failures.rack_mtbf": "never", "repair.crews": crews}
    scenario = refined(SMALL | keys | {"repair.automatic": {"share": share, "mttr": "3 h"}})
    for reserved in (0, 3, 9):
        design = evaluate(scenario, block_gpus=72, spare_gpus=0, reserved_blocks=reserved).design
        blocked = sum(p for state, p in shares.items() if sum(state) > reserved)
        assert design.blocking_probability == pytest.approx(blocked, rel=1e-10)
    busy = sum(p * min(t, crews) for (_, t), p in shares.items())
    assert design.crew_utilisation == pytest.approx(busy / crews, rel=1e-10)


def test_spare_trays_under_two_kinds_of_visit_equal_their_chain():
    rate, kinds = 1 / 3000, {"automatic": (0.8, 0.5), "ticket": (0.2, 100.0)}
    moves = [(0, (kind, 1), 36 * rate * share) for kind, (share, _) in kinds.items()]
    for (kind, (_, mean)), n in itertools.product(kinds.items(), range(1, 5)):
        moves += [((kind, n), (kind, n + 1) if n < 4 else "out", (36 - n) * rate)]
        moves += [((kind, n), 0, 1 / mean)]
    keys = {"failures.tray_mtbf": "3000 h", "repair.mttr": "100 h"}
    scenario = refined(keys | {"repair.automatic": {"share": 0.8, "mttr": "0.5 h"}})
    found = evaluate(scenario, block_gpus=72, spare_gpus=8).design.tray_outage_mtbf_h
    assert found == pytest.approx(ctmc.mean_first_passage(ctmc.Chain(moves), 0, "out"), rel=1e-12)


def mixed(share):
    """Automatic repairs of 30 minutes, with tickets as slow as keeps the mean at 24 h."""
    keys = {"repair.automatic": {"share": share, "mttr": "0.5 h"}, "repair.rack_mttr": "24 h"}
    return refined(keys | {"repair.mttr": f"{(24 - 0.5 * share) / (1 - share)} h"})


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5, 0.7, 0.9])
def test_one_composite_mttr_is_within_one_percent_whatever_the_mix(share):
    for design in optimize(refined({})).ranking:
        named = {
            key: getattr(design, key) for key in ("block_gpus", "spare_gpus", "reserved_blocks")
        }
        tolerance = 0.01 if design.spare_gpus else 1e-12
        assert evaluate(mixed(share), **named).design.cett == pytest.approx(
            design.cett, rel=tolerance
        )


def test_crews_that_cannot_keep_up_are_named():
    assert "crews cannot keep up" in " ".join(optimize(refined({"repair.crews": 2})).notes)
    busy = optimize(refined({"repair.crews": 6}))  # Spare trays hide the wait, at a cost of 0.2%.
    assert "too_few_crews" not in [finding.cause for finding in busy.findings]
    assert validity.doubts([busy.best]) == []
    ample = optimize(refined({"repair.crews": 200}))
    assert ample.warnings == ()
    assert ample.best.cett == pytest.approx(optimize(refined({})).best.cett, rel=1e-12)


def test_leaving_the_validated_range_brings_a_warning():
    assert "whole racks" in optimize(refined({"failures.rack_mtbf": "1000 h"})).warnings[0]
    unplaced = load_scenario("paper", {"placement": None})
    blocked = evaluate(unplaced, block_gpus=18, spare_gpus=0, reserved_blocks=12)
    assert "the paper's model" in blocked.warnings[0]
    small = refined({"strategy": [{"block_gpus": 18}]})
    assert "corner" in map_regions(small, x="failures.rack_mtbf=300h:1e4h", points=3).warnings[0]


SITE = [{"racks": size, "mtbf": "9000 h", "mttr": "9 h"} for size in (8, "zone", 512)]


@pytest.mark.parametrize(
    "keys", [{}, {"failures.domain": SITE}, {"recovery.checkpoint_period": "optimal"}]
)
def test_elastic_with_a_least_share_of_one_is_synchronous(keys):
    elastic = optimize(refined(keys | {"recovery.scheme": "elastic", "recovery.least_share": 1}))
    for found, expected in zip(elastic.ranking, optimize(refined(keys)).ranking, strict=True):
        assert found.reserved_blocks == expected.reserved_blocks
        assert found.cett == pytest.approx(expected.cett, rel=1e-11)
        assert found.losses == pytest.approx({**expected.losses, "shrunk": 0}, abs=1e-11)


def test_replicas_that_may_lose_none_are_synchronous_without_lost_work():
    keys = {"recovery.scheme": "replica", "recovery.loss_limit": 0, "recovery.stall": "0 s"}
    named = {"block_gpus": 72, "spare_gpus": 8, "reserved_blocks": 4}
    whole = evaluate(refined({}), **named).design
    running = whole.cett + whole.losses["lost_work"] + whole.losses["checkpoint_saves"]
    assert evaluate(refined(keys), **named).design.cett == pytest.approx(running * 250 / 250.05)


SCHEMES = st.one_of(
    st.floats(0.05, 1).map(lambda s: {"recovery.scheme": "elastic", "recovery.least_share": s}),
    st.integers(0, 30).map(
        lambda n: {
            "recovery.scheme": "replica",
            "recovery.loss_limit": n,
            "recovery.stall": "1 min",
        }
    ),
)


@given(SCHEMES, st.sampled_from([100, 1000, 20_000]), st.sampled_from(["2 s", "2 h"]))
@pytest.mark.long
def test_the_bounded_search_equals_every_reserve_and_losses_sum_to_one(scheme, mtbf, restart):
    keys = {"cluster.racks_per_zone": 8, "placement.group_gpus": 72, "recovery.restart": restart}
    keys |= {"failures.tray_mtbf": f"{mtbf} h", "strategy": [{"block_gpus": 18}]}
    scenario = refined(keys | scheme | {"recovery.checkpoint_period": "1 h"})
    every = [evaluate(scenario, block_gpus=18, reserved_blocks=r).design for r in range(0, 32, 4)]
    assert optimize(scenario).best.cett == pytest.approx(max(d.cett for d in every), rel=1e-12)
    for design in every:
        assert design.cett + sum(design.losses.values()) == pytest.approx(1, abs=1e-9)
    assert np.all([share >= 0 for design in every for share in design.losses.values()])


@pytest.mark.parametrize(
    ("keys", "y"),
    [
        ({"recovery.scheme": "elastic", "recovery.least_share": 0.8}, "repair.mttr"),
        ({"recovery.scheme": "elastic", "recovery.least_share": 0.8}, "recovery.least_share"),
        (
            {"recovery.scheme": "replica", "recovery.loss_limit": 3, "recovery.stall": "9 s"},
            "recovery.stall",
        ),
    ],
)
def test_maps_use_the_schemes(keys, y):
    scenario = refined(keys | {"failures.domain": SITE})
    assert_cells_equal_optimize(
        map_regions(scenario, x="failures.tray_mtbf=5000h:9e4h", y=y, points=2)
    )
    with pytest.raises(InputError, match="stage placement"):
        map_regions(scenario, stage="cett")


def test_a_checkpoint_given_by_its_size_matches_the_textbook():
    keys = {
        "failures": {"tray_mtbf": "never", "rack_mtbf": "never", "job_mtbf": "3.75 h"},
        "recovery.checkpoint_save": None,
        "recovery.model_parameters": 175e9,
        "recovery.bytes_per_parameter": 14,
        "recovery.checkpoint_bandwidth": "100 GB/s",
        "recovery.checkpoint_period": "optimal",
    }
    scenario = refined(keys)
    save_s = scenario.recovery.write_h * 3600
    design = optimize(scenario).best
    assert save_s == pytest.approx(24.5)
    assert (2 * save_s * design.job_mtbf_h * 3600) ** 0.5 == pytest.approx(813.3, abs=0.05)
    assert design.checkpoint_period_h * 3600 == pytest.approx(797.08, abs=0.005)


@pytest.mark.parametrize(("crews", "mttr"), [(1, 30), (2, 60), (4, 120)])
def test_one_spare_tray_and_few_crews_are_close_to_the_exact_joint_chain(crews, mttr):
    moves = []
    for n in range(17):
        for out in range(n + 1):
            moves += [((n, out), (n + 1, out), (16 - n) * 36 / 20_000)]
            moves += [((n, out), (n, out + 1), (n - out) * 35 / 20_000)]
            moves += [((n, out), (n - 1, out - 1), min(out, crews) / mttr)]
            moves += [((n, out), (n - 1, out), (min(n, crews) - min(out, crews)) / mttr)]
    chain = ctmc.Chain(move for move in moves if move[2])
    shares = zip(chain.states, ctmc.steady_state(chain), strict=True)
    keys = {"cluster.racks_per_zone": 16, "failures.rack_mtbf": "never", "repair.mttr": f"{mttr} h"}
    scenario = refined(SMALL | keys | {"repair.crews": crews})
    design = evaluate(scenario, block_gpus=72, spare_gpus=2, reserved_blocks=2).design
    exact = sum(share for (_, out), share in shares if out > 2)
    assert design.blocking_probability == pytest.approx(exact, rel=0.005)


@pytest.mark.parametrize(
    "keys", [{"failures.tray_mtbf": "never"}, {"repair.automatic": {"share": 1, "mttr": "9 h"}}]
)
def test_crews_with_no_tickets_change_nothing(keys):
    idle = optimize(refined(keys | {"repair.crews": 2})).best
    assert idle.cett == pytest.approx(optimize(refined(keys)).best.cett, rel=1e-12)
    assert idle.crew_utilisation == 0


def test_replica_losses_sum_to_one_when_a_rack_is_a_whole_zone():
    keys = {"cluster.racks_per_zone": 1, "failures.rack_mtbf": "50 h", "placement.group_gpus": 72}
    keys |= {"recovery.scheme": "replica", "recovery.stall": "1 h", "recovery.loss_limit": 2}
    for design in optimize(refined(keys | {"repair.mttr": "1 y"})).ranking:
        assert design.cett + sum(design.losses.values()) == pytest.approx(1, abs=1e-12)
