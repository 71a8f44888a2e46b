"""The repair pipeline against the simulator, on designs that are drawn to be hard for it.

    python benchmarks/hard_repairs.py SEED DESIGNS

The scenarios are those of `sparing validate --random`, for a synchronous job. Each has at least one
wait in its repairs, and three reserves in four are cut until the job is often blocked. All of them
lie in the range for which the pipeline has a tolerance.
"""

import math
import statistics
import sys
from bisect import bisect_left
from itertools import count, islice

import numpy as np

import strategies
from strategies.scenario.reserves import listed
from strategies.search import validity
from strategies.search.design import layout_of, schedule_of, steady_states
from strategies.search.ranking import pick
from strategies.search.unequal.lattice import moved_with_largest
from strategies.studies.validation import draws, repair_draws
from strategies.studies.validation.cases import Trial
from strategies.studies.validation.checks import check

FAILURES = 6e6
BASICS = (draws.cluster, draws.failures, draws.repairs, draws.recovery)
FEATURES = {
    draws.small_blocks: 0.55,
    draws.spare_trays: 0.7,
    draws.visit_per_tray: 0.4,
    draws.storms: 0.45,
    repair_draws.automatic_repairs: 0.25,
    repair_draws.hands_on_time: 0.6,
    repair_draws.working_hours: 0.5,
    repair_draws.crews: 0.55,
    repair_draws.stock: 0.55,
    draws.swap_time: 0.1,
    draws.degraded_blocks: 0.12,
}


def cut_reserves(design, rng):
    """The most that the job may be blocked, and the largest reserve that may be used for that."""
    most_blocked = rng.uniform(0.02, validity.MOST_BLOCKED) if rng.random() < 0.75 else 0
    return most_blocked, max(each.reserved_blocks for _, each in steady_states(design))


def in_range(design):
    busiest = max(each.crew_utilisation or 0 for _, each in steady_states(design))
    return design.repair and busiest <= validity.MOST_BUSY


def draw(seed, index, basics=BASICS, features=FEATURES, reserves=cut_reserves, wanted=in_range):
    """A trial, or None if its design is not `wanted`, or is blocked too often."""
    rng = np.random.default_rng([seed, index])
    scenario, names = strategies.load_scenario(draws.START), []
    for basic in basics:
        scenario = strategies.load_scenario(scenario, basic(scenario, rng))
    for feature, chance in features.items():
        if rng.random() < chance and (keys := feature(scenario, rng)):
            scenario = strategies.load_scenario(scenario, keys)
            names.append(feature.__name__.replace("_", " "))
    design = at(scenario, None)
    if not wanted(design):
        return None
    most_blocked, largest = reserves(design, rng)
    allowed = reserves_up_to(design, largest)

    def blocked(reserved):
        return max(each.blocking_probability for _, each in steady_states(at(scenario, reserved)))

    fewest = allowed[bisect_left(allowed[:-1], True, key=lambda r: blocked(r) <= most_blocked)]
    if blocked(fewest) > validity.MOST_BLOCKED:
        return None
    return Trial(f"{index}: {', '.join(names)}", scenario, fewest, tuple(names))


def reserves_up_to(design, largest):
    """Those that the placement allows. Where zones are unequal, the others follow the largest."""
    zone = layout_of(design).zone
    in_largest = zone.reserves[zone.reserves <= largest]
    worst = max(schedule_of(design), key=zone.in_largest)
    return listed(moved_with_largest(zone, worst, in_largest))


def at(scenario, reserved):
    return pick(scenario, reserved_blocks=reserved, solver="closed-form")[0]


def main(seed, designs, *kinds):
    trials = filter(None, (draw(seed, index, *kinds) for index in count()))
    checks = [check(trial, seed=seed, failures=FAILURES) for trial in islice(trials, designs)]
    misses = [c for c in checks if abs(c.refined_error) > c.tolerance + c.sampling_allowance]
    for each in misses:
        warned = ", ".join(each.doubts) or "NO WARNING"
        print(f"{each.refined_error:+.1%} ± {each.half_width:.1%}  {each.change}  ({warned})")
    median = statistics.median(abs(each.refined_error) for each in checks)
    warned = sum(bool(each.doubts) for each in checks)
    unsure = sum(math.isinf(each.sampling_allowance) for each in checks)
    print(f"{len(misses)} of {designs} miss; {warned} warn; the median error is {median:.2%}")
    print(f"{unsure} were simulated for too few storms or lead times to tell")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
