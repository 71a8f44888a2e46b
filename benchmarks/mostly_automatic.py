"""The designs of `hard_repairs.py`, with spare trays, mostly automatic repairs and a short stock.

    python benchmarks/mostly_automatic.py SEED DESIGNS

Trays fail often, so automatic visits fill the spare trays that tickets with late parts leave.
"""

import sys

import hard_repairs

from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import between, one_of, written


def site(scenario, rng):
    return {
        "cluster.zones": one_of(rng, (1, 2, 4, 8, 16)),
        "cluster.racks_per_zone": round(between(rng, 30, 250)),
        "cluster.trays_per_rack": (trays := one_of(rng, (18, 36, 72))),
        "cluster.gpus_per_tray": (gpus := 72 // trays),
        "strategy": [{"block_gpus": 72, "spare_gpus": gpus * one_of(rng, (1, 2, 2, 3, 4))}],
        "failures.tray_mtbf": written(between(rng, 1500, 12000)),
        "repair.mttr": written(between(rng, 4, 48)),
        "repair.discipline": one_of(rng, ("batch", "single", "independent")),
    }


def automatic(scenario, rng):
    hours = min(between(rng, 0.5, 6), scenario.repair.mttr)
    return {"repair.automatic": {"share": round(rng.uniform(0.5, 0.92), 2), "mttr": written(hours)}}


def stock(scenario, rng):
    lead_h, share = between(rng, 100, 1500), one_of(rng, (1, 1, 0.7, 0.4))
    trays = round(repair_draws._tickets_per_h(scenario) * share * lead_h * rng.uniform(0.3, 1.1))
    return {"repair.stock": {"trays": trays, "lead_time": written(lead_h), "share": share}}


BASICS = (draws.cluster, draws.failures, site, automatic, draws.recovery)
FEATURES = {
    draws.storms: 0.4,
    repair_draws.hands_on_time: 0.5,
    repair_draws.working_hours: 0.4,
    repair_draws.crews: 0.35,
    stock: 1,
}

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), BASICS, FEATURES)
