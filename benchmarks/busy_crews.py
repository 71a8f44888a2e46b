"""The designs of `hard_repairs.py`, with spare trays, a short stock, and crews over 80% busy.

    python benchmarks/busy_crews.py SEED DESIGNS

They lie outside the range that has a tolerance, but the cheapest plan is often one of them.
"""

import math
import sys

import hard_repairs

from strategies.search import validity
from strategies.search.design import layout_of
from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import between


def few_crews(scenario, rng):
    usual = repair_draws.crews(scenario, rng)["repair.crews"]
    return {"repair.crews": math.ceil(usual * between(rng, 0.1, 0.7))}


def short_stock(scenario, rng):
    stock = repair_draws.stock(scenario, rng)["repair.stock"]
    return {"repair.stock": stock | {"trays": round(stock["trays"] * rng.uniform(0.2, 1))}}


def is_busy(design):
    """A visit for each tray is left out where the pipeline does not follow the queue for it."""
    zone = layout_of(design).zone
    followed = zone.follows_history or zone.inputs.discipline == "batch"
    return followed and zone.spare_trays and (design.crew_utilisation or 0) > validity.MOST_BUSY


FEATURES = {
    draws.small_blocks: 0.3,
    draws.spare_trays: 1,
    draws.visit_per_tray: 0.3,
    draws.storms: 0.35,
    repair_draws.automatic_repairs: 0.2,
    repair_draws.hands_on_time: 0.7,
    repair_draws.working_hours: 0.5,
    few_crews: 1,
    short_stock: 1,
}
KINDS = hard_repairs.BASICS, FEATURES, hard_repairs.cut_reserves, is_busy

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), *KINDS)
