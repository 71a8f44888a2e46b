"""The designs of `hard_repairs.py`, with a lead time, a repair and a storm of about one length.

    python benchmarks/quick_supplier.py SEED DESIGNS

None of the three can then be taken as brief or as lasting beside another.
"""

import sys

import hard_repairs

from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import between, one_of, written


def stock(scenario, rng):
    lead_h, share = scenario.repair.mttr * between(rng, 0.3, 12), one_of(rng, (1, 1, 0.7))
    on_order = repair_draws._tickets_per_h(scenario) * share * lead_h
    trays = round(on_order * one_of(rng, (0, 0.6, 1, 1.3, 2)))
    return {
        "repair.stock": {"trays": trays, "lead_time": written(lead_h), "share": share},
        "failures.storm.lasts": written(max(lead_h * between(rng, 0.3, 3), 8)),
    }


FEATURES = {
    draws.small_blocks: 0.3,
    draws.spare_trays: 0.25,
    draws.storms: 1,
    repair_draws.automatic_repairs: 0.15,
    repair_draws.hands_on_time: 0.5,
    repair_draws.working_hours: 0.25,
    stock: 1,
}

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), hard_repairs.BASICS, FEATURES)
