"""How far CETT jumps when a storm of no strength puts the model on its method for storms.

    python benchmarks/faint_storm.py SEED DESIGNS

The designs are those of `hard_repairs.py` and `deep_backlog.py` that have no storm of their own.
Nothing is simulated, since the true change is next to none.
"""

import statistics
import sys
from itertools import count, islice

import deep_backlog
import hard_repairs
import stormy_shelf

import strategies

FAINT = {"failures.storm": {"share": 0.05, "lasts": "2 d", "factor": 1.001}}
KINDS = {"hard_repairs": (), "deep_backlog": (stormy_shelf.BASICS, deep_backlog.FEATURES)}


def jump(trial):
    scenarios = trial.scenario, strategies.load_scenario(trial.scenario, FAINT)
    calm, stormy = (hard_repairs.at(each, trial.reserved_blocks).cett for each in scenarios)
    return abs(stormy / calm - 1)


if __name__ == "__main__":
    seed, designs = map(int, sys.argv[1:])
    for name, kinds in KINDS.items():
        trials = filter(None, (hard_repairs.draw(seed, index, *kinds) for index in count()))
        calm = (trial for trial in trials if not trial.scenario.failures.storm)
        jumps = sorted(map(jump, islice(calm, designs)))
        largest = ", ".join(f"{each:.1%}" for each in jumps[-3:])
        print(f"{name}: the median is {statistics.median(jumps):.3%}, and the largest {largest}")
