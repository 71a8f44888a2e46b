"""The designs of `stormy_shelf.py` with no storms, and with far less stock than is on order.

    python benchmarks/deep_backlog.py SEED DESIGNS

Late parts then keep many blocks out at all times, and the swings of that number block the job.
"""

import sys

import hard_repairs
import stormy_shelf

from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import between, one_of, written


def stock(scenario, rng):
    """A wait for parts in which a block loses from a tenth of its spare trays to all of them."""
    cluster, share = scenario.cluster, one_of(rng, (1, 1, 0.7))
    spares = scenario.strategy[0].spare_gpus / cluster.gpus_per_tray
    wait_h = between(rng, 0.1, 1) * spares * scenario.failures.tray_mtbf / cluster.trays_per_rack
    lead_h = wait_h * between(rng, 1.2, 10)
    trays = round(repair_draws._tickets_per_h(scenario) * share * (lead_h - wait_h))
    return {"repair.stock": {"trays": trays, "lead_time": written(lead_h), "share": share}}


FEATURES = {
    feature: chance
    for feature, chance in stormy_shelf.FEATURES.items()
    if feature not in (draws.storms, stormy_shelf.stock)
} | {stock: 1}

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), stormy_shelf.BASICS, FEATURES)
