"""The designs of `deep_backlog.py`, with storms that at most double the failure rate.

    python benchmarks/mild_storms.py SEED DESIGNS

Storms and chance then share the spread of the backlog, and the model blends its two methods.
"""

import sys

import deep_backlog
import hard_repairs
import stormy_shelf

from strategies.studies.validation import repair_draws
from strategies.studies.validation.chance import between, written


def mild_storms(scenario, rng):
    share, factor = round(between(rng, 0.02, 0.3), 3), round(1 + between(rng, 0.05, 1), 2)
    lasts = written(between(rng, 6, 500))
    return {"failures.storm": {"share": share, "lasts": lasts, "factor": factor}}


FEATURES = deep_backlog.FEATURES | {
    repair_draws.working_hours: 0.6,
    repair_draws.crews: 0.4,
    mild_storms: 1,
}

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), stormy_shelf.BASICS, FEATURES)
