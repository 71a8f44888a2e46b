"""The repairs of `hard_repairs.py`, for elastic jobs, replicas and serving.

python benchmarks/other_workloads.py SEED DESIGNS
"""

import sys

import hard_repairs

from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import one_of


def workload(scenario, rng):
    kinds = (draws.elastic, draws.elastic, draws.replicas, draws.replicas, draws.serving)
    return one_of(rng, kinds)(scenario, rng)


FEATURES = {
    feature: chance
    for feature, chance in hard_repairs.FEATURES.items()
    if feature is not draws.degraded_blocks
} | {repair_draws.maintenance: 0.25, workload: 1, draws.degraded_blocks: 0.12}

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), hard_repairs.BASICS, FEATURES)
