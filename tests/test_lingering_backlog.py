"""Repairs that began late keep blocks out after a storm's backlog of parts has gone."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve
from test_late_parts_and_crews import site, stock

from strategies import evaluate, load_scenario, simulate
from strategies.model.supply.pipeline import ranks


def in_storms(scenario, share, lasts_h, factor):
    storm = {"share": share, "lasts": f"{lasts_h} h", "factor": factor}
    return load_scenario(scenario, {"failures.storm": storm})


def exact_blocking(blocks, mtbf_h, mttr_h, held, lead_h, storm, reserved):
    """From the whole chain of the weather, the parts on order and the blocks under repair."""
    share, lasts_h, factor = storm
    calm = 1 / mtbf_h / (1 - share + share * factor)
    states = [
        (weather, orders, mending)
        for weather in (0, 1)
        for orders in range(held + blocks + 1)
        for mending in range(blocks - max(orders - held, 0) + 1)
    ]
    index, moves, short = {state: n for n, state in enumerate(states)}, [], []
    for n, (weather, orders, mending) in enumerate(states):
        out = mending + max(orders - held, 0)
        short.append(out > reserved)
        rates = {
            (1 - weather, orders, mending): (1 if weather else share / (1 - share)) / lasts_h,
            (weather, orders + 1, mending + (orders < held)): (blocks - out)
            * calm
            * factor**weather,
            (weather, orders - 1, mending + (orders > held)): orders / lead_h,
            (weather, orders, mending - 1): mending / mttr_h,
        }
        moves += [(rate, index[to], n) for to, rate in rates.items() if rate]
        moves.append((-sum(rates.values()), n, n))
    rate, to, start = zip(*moves, strict=True)
    flows = sparse.csc_array((rate, (to, start)))
    weights = np.r_[1, spsolve(flows[1:, 1:], -flows[1:, [0]].toarray().ravel())]
    return weights[short].sum() / weights.sum()


@pytest.mark.parametrize(
    ("blocks", "mtbf_h", "mttr_h", "held", "lead_h", "storm", "reserved"),
    [
        (92, 100, 10, 4, 8, (0.036, 8.6, 16), 14),
        (120, 400, 14, 0, 10, (0.08, 30, 13), 12),
        (100, 1200, 122, 9, 136, (0.075, 133, 6), 15),
    ],
)
def test_a_lead_time_as_short_as_a_repair_agrees_with_the_whole_chain(
    blocks, mtbf_h, mttr_h, held, lead_h, storm, reserved
):
    scenario = site(1, blocks, 1, 0, mtbf_h, {"mttr": f"{mttr_h} h"} | stock(held, lead_h))
    design = evaluate(in_storms(scenario, *storm), reserved_blocks=reserved).design
    exact = exact_blocking(blocks, mtbf_h, mttr_h, held, lead_h, storm, reserved)
    assert 0.05 < exact < 0.2
    assert design.blocking_probability == pytest.approx(exact, abs=0.005)


def test_several_zones_with_such_a_stock_agree_with_the_simulator():
    scenario = site(4, 248, 2, 0, 2470, {"mttr": "122 h"} | stock(85, 136, 0.7))
    run = simulate(in_storms(scenario, 0.075, 133, 5.6), reserved_blocks=36, hours=1.5e7)
    assert 0.05 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.007)


def test_the_orders_are_higher_after_a_storm_than_at_the_same_point_of_its_rise():
    calm, stormy = ranks._orders_behind(24.0, 24.0, 0.001, 0.01)[:, 40:200]
    assert (calm > stormy).all()
