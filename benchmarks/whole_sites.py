"""The designs of `hard_repairs.py`, on sites with a drain, larger domains, unequal zones or phases.

    python benchmarks/whole_sites.py SEED DESIGNS

The drain may take up to a sixth of a zone, and may move as often as every hour.
"""

import sys

import hard_repairs

from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import WEEK, between, written


def large_drain(scenario, rng):
    if (racks := scenario.cluster.least_racks) < 8:
        return {}
    drained = round(between(rng, 1, racks / 6))
    return {"maintenance": {"racks": drained, "lasts": written(between(rng, 1, 2 * WEEK))}}


SITE = {
    draws.rack_repairs: 0.3,
    draws.domains: 0.5,
    draws.short_domains: 0.25,
    draws.unequal_zones: 0.4,
    draws.phases: 0.15,
    repair_draws.rack_parts: 0.2,
    large_drain: 0.7,
}
JOB = {
    draws.software_faults: 0.3,
    draws.asynchronous_saves: 0.2,
    draws.just_in_time_saves: 0.2,
    draws.optimal_period: 0.4,
    draws.slow_trays: 0.15,
    draws.silent_trays: 0.15,
}
FEATURES = SITE | hard_repairs.FEATURES | JOB

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), hard_repairs.BASICS, FEATURES)
