"""The chain that follows a block's claims for parts, where several of them wait at once."""

import numpy as np
import pytest
from test_late_parts_and_crews import site, stock, with_storm

from strategies import simulate
from strategies.model.supply.pipeline import cell, earlier_claims, one_block, outages, solve
from strategies.model.supply.pipeline.late_batch import BATCH, Block
from strategies.model.supply.pipeline.orders import steady_orders
from strategies.model.supply.pipeline.stock import constant_waits
from strategies.model.supply.pipeline.surroundings import Stretch
from strategies.search.design import layout_of
from strategies.search.ranking import pick


@pytest.mark.parametrize(
    ("spares", "needing", "ticketed", "visit"),
    [(1, 1.0, 1.0, 0.03), (3, 0.3, 0.5, 0.4), (8, 0.1, 0.3, 0.01)],
)
def test_a_batch_visit_needs_no_correction(spares, needing, ticketed, visit):
    """Only its last claim matters, so the chain must give the exact answer of `late_batch`."""
    _, odds, sound = earlier_claims.errors(Block(36, spares, BATCH, needing, ticketed), visit)
    assert odds == pytest.approx(1, rel=1e-4)
    assert sound == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize("discipline", ["batch", "single", "independent"])
@pytest.mark.parametrize(
    ("spares", "mtbf_h", "share"), [(3, 4500, 1), (6, 3500, 1), (3, 5000, 0.6)]
)
def test_a_long_steady_queue_gives_the_outages_of_a_constant_wait(
    discipline, spares, mtbf_h, share
):
    repair = {"mttr": "6 h", "discipline": discipline} | stock(600, 650, share)
    zone = layout_of(pick(site(4, 121, 36, spares, mtbf_h, repair), reserved_blocks=60)[0]).zone
    (shelf,), (at_hand,) = cell.shelves_of(zone), solve.tables_with_parts_at_hand(zone)
    sound, table = constant_waits(shelf, at_hand).sound, solve.solve(zone).table
    orders = steady_orders(shelf, sound)
    longest = np.searchsorted(orders.sum(axis=0).cumsum(), 1 - 1e-6) - shelf.trays_held
    followed = one_block.follow(shelf, Stretch(), sound, orders, 1.2 * longest)
    constant = table[outages.OUT] @ table[outages.WEIGHT]
    assert followed.means[one_block.OUT, 0] == pytest.approx(constant, rel=0.01)


@pytest.mark.parametrize("discipline", ["single", "independent"])
def test_mild_storms_behind_a_deep_backlog_agree_with_the_simulator(discipline):
    repair = {"mttr": "12 h", "discipline": discipline} | stock(575, 651)
    repair["automatic"] = {"share": 0.67, "mttr": "1 h"}
    scenario = with_storm(site(4, 121, 36, 3, 2730, repair), 0.24, 5, 2.8)
    run = simulate(scenario, reserved_blocks=15 if discipline == "independent" else 28, hours=4e6)
    assert 0.05 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)
