"""Whether one more crew or stocked tray ever lowers goodput, on the designs of `hard_repairs.py`.

    python benchmarks/more_supply.py SEED DESIGNS

The reserve stays as drawn. A fall can be real or an error of the model; see docs/validation.md.
"""

import sys
from itertools import count, islice

from hard_repairs import at, draw

import strategies

ROUNDING = 1e-9


def one_more(scenario):
    """The value of each limited supply, raised by one."""
    repair = scenario.repair
    if repair.stock:
        yield "repair.stock.trays", repair.stock.trays + 1
    if repair.crews:
        yield "repair.crews", repair.crews + 1


def main(seed, designs):
    trials = filter(None, (draw(seed, index) for index in count()))
    falls = {}
    for trial in islice(trials, designs):
        before = at(trial.scenario, trial.reserved_blocks).goodput_gpus
        for key, value in one_more(trial.scenario):
            after = at(
                strategies.load_scenario(trial.scenario, {key: value}), trial.reserved_blocks
            )
            fall = 1 - after.goodput_gpus / before
            falls.setdefault(key, []).append(fall)
            if fall > ROUNDING:
                print(f"{-fall:+.4%} with {key} = {value}  {trial.name}", flush=True)
    for key, each in falls.items():
        fell = sum(fall > ROUNDING for fall in each)
        print(f"{key}: goodput fell in {fell} of {len(each)}, by at most {max(0, *each):.3%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
