"""The designs of `hard_repairs.py`, with long storms and with reserves that outlast most of them.

    python benchmarks/rare_blocking.py SEED DESIGNS

Each reserve is one at which the model has the job blocked from 0.02% to 4% of the time. That finds
a tail which the model has too short, and which a reserve cut until the job is often blocked hides.
"""

import sys

import hard_repairs

from strategies.search.design import layout_of
from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import between, written


def storms(scenario, rng):
    keys = draws.storms(scenario, rng)
    if rng.random() < 0.6:
        keys["failures.storm"]["lasts"] = written(between(rng, 100, 1500))
    return keys


def large_reserves(design, rng):
    return between(rng, 2e-4, 0.04), layout_of(design).zone.blocks - 1


FEATURES = {
    draws.small_blocks: 0.3,
    draws.spare_trays: 0.35,
    draws.visit_per_tray: 0.2,
    storms: 0.9,
    repair_draws.automatic_repairs: 0.15,
    repair_draws.hands_on_time: 0.75,
    repair_draws.working_hours: 0.5,
    repair_draws.crews: 0.9,
    repair_draws.stock: 0.85,
}

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), hard_repairs.BASICS, FEATURES, large_reserves)
