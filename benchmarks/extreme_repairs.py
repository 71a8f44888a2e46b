"""The designs of `hard_repairs.py`, with times and rates far beyond those of any real site.

    python benchmarks/extreme_repairs.py SEED DESIGNS

It looks for faults of the numerical method, which show when one time scale dwarfs another. What
matters most here is a miss that has no warning.
"""

import sys

import hard_repairs

import strategies
from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.chance import MINUTE, WEEK, between, one_of, written

ODD_HOURS = ("Mon 9-12", "daily 9-10", "daily 01:00-23:00", "Sat-Sun 0-24")


def repairs(scenario, rng):
    return {"repair.mttr": written(between(rng, 2 * MINUTE, 6 * WEEK))}


def storms(scenario, rng):
    share, factor = round(between(rng, 0.003, 0.6), 4), round(between(rng, 1.3, 100), 1)
    lasts = written(between(rng, 0.2, 52 * WEEK))
    return {"failures.storm": {"share": share, "lasts": lasts, "factor": factor}}


def automatic_repairs(scenario, rng):
    mttr = written(scenario.repair.mttr * between(rng, 1 / 300, 2))
    return {"repair.automatic": {"share": round(rng.uniform(0.05, 0.98), 2), "mttr": mttr}}


def hands_on_time(scenario, rng):
    return {"repair.hands_on": written(scenario.repair.mttr * between(rng, 1 / 300, 0.99))}


def working_hours(scenario, rng):
    usual = repair_draws.working_hours(scenario, rng)
    return {"repair.hours": one_of(rng, ODD_HOURS)} if rng.random() < 0.35 else usual


def crews(scenario, rng):
    usual = repair_draws.crews(scenario, rng)["repair.crews"]
    return {"repair.crews": max(round(usual * one_of(rng, (1, 1, 1, 0.5, 0.2, 3))), 1)}


def stock(scenario, rng):
    keys, lead_h = repair_draws.stock(scenario, rng), between(rng, 2, 60 * WEEK)
    usual = strategies.load_scenario(scenario, keys).repair.stock
    trays = round(usual.trays * lead_h / usual.lead_time * one_of(rng, (1, 1, 1, 1.5, 0.5, 0)))
    return {"repair.stock": {"trays": trays, "lead_time": written(lead_h), "share": usual.share}}


BASICS = (draws.cluster, draws.failures, repairs, draws.recovery)
FEATURES = {
    draws.small_blocks: 0.5,
    draws.spare_trays: 0.7,
    draws.visit_per_tray: 0.4,
    storms: 0.6,
    automatic_repairs: 0.3,
    hands_on_time: 0.6,
    working_hours: 0.45,
    crews: 0.7,
    stock: 0.55,
}

if __name__ == "__main__":
    hard_repairs.main(*map(int, sys.argv[1:]), BASICS, FEATURES)
