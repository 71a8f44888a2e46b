"""The designs of `hard_repairs.py`, with spare trays, long storms and a shelf that is often empty.

    python benchmarks/stormy_shelf.py SEED DESIGNS

Late parts then keep blocks out in calm weather too, and a storm's backlog lasts for weeks.
"""

import sys

import hard_repairs

from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import between, one_of, written


def site(scenario, rng):
    return {
        "cluster.zones": one_of(rng, (1, 2, 4, 4, 8)),
        "cluster.racks_per_zone": round(between(rng, 24, 200)),
        "cluster.trays_per_rack": (trays := one_of(rng, (18, 36))),
        "cluster.gpus_per_tray": 72 // trays,
        "strategy": [{"block_gpus": 72, "spare_gpus": 0}],
        "failures.tray_mtbf": written(between(rng, 4000, 30000)),
        "repair.mttr": written(between(rng, 4, 72)),
    }


def stock(scenario, rng):
    lead_h, share = between(rng, 150, 1500), one_of(rng, (1, 1, 0.7))
    on_order = repair_draws._tickets_per_h(scenario) * share * lead_h
    trays = round(on_order * rng.uniform(0.1, 1.1))
    return {
        "repair.stock": {"trays": trays, "lead_time": written(lead_h), "share": share},
        "failures.storm.lasts": written(lead_h * between(rng, 0.05, 1.2)),
    }


BASICS = (draws.cluster, draws.failures, site, draws.recovery)
FEATURES = {
    draws.spare_trays: 1,
    draws.visit_per_tray: 0.25,
    draws.storms: 1,
    repair_draws.automatic_repairs: 0.15,
    repair_draws.hands_on_time: 0.3,
    repair_draws.working_hours: 0.25,
    repair_draws.crews: 0.25,
    stock: 1,
}

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), BASICS, FEATURES)
