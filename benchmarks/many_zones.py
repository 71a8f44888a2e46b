"""The designs of `hard_repairs.py`, on 8 to 32 small zones that mostly have limited crews.

    python benchmarks/many_zones.py SEED DESIGNS

Any one zone can block the job, so the far tail of each zone's queue matters.
"""

import sys

import hard_repairs

from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import between, one_of, written


def zones(scenario, rng):
    return {
        "cluster.zones": one_of(rng, (8, 12, 16, 24, 32)),
        "cluster.racks_per_zone": round(between(rng, 16, 120)),
    }


def repairs(scenario, rng):
    return {"repair.mttr": written(between(rng, 8, 200))}


BASICS = (draws.cluster, zones, draws.failures, repairs, draws.recovery)
FEATURES = hard_repairs.FEATURES | {repair_draws.crews: 0.9, repair_draws.stock: 0.3}

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), BASICS, FEATURES)
