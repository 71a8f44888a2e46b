"""The repair pipeline against the simulator, where a large site's shelf is nearly always empty.

    python benchmarks/short_stock.py SEED SITES

The cheapest plan often lies there, with far fewer crews than parts at hand would need. Each site is
the published cluster with other rates and a short stock, at its best reserve for each of a few
numbers of crews.
"""

import statistics
import sys
from itertools import pairwise

import numpy as np
from hard_repairs import at

import strategies
from strategies.model.supply.repair_times import crew_load
from strategies.search import validity
from strategies.search.design import layout_of
from strategies.studies.validation.cases import Trial
from strategies.studies.validation.checks import check

FAILURES = 6e6
STRATEGIES = [(72, 8), (72, 8), (72, 4), (36, 4), (72, 2)]
CREWS = (0.7, 1, 1.4, 2.2)
"""As multiples of those that the work which is left would keep busy."""


def draw(rng):
    """One site, with each number of crews."""
    racks, mtbf_h = int(rng.choice([64, 128, 256])), round(rng.uniform(4000, 20000))
    lead_h = int(rng.choice([168, 672, 672, 1344]))
    trays = round(rng.uniform(0.1, 1.05) * 4 * racks * 36 * lead_h / mtbf_h)
    block, spare = STRATEGIES[rng.integers(len(STRATEGIES))]
    keys = {
        "placement": None,
        "cluster.racks_per_zone": racks,
        "strategy": [{"block_gpus": block, "spare_gpus": spare}],
        "failures.tray_mtbf": f"{mtbf_h} h",
        "repair.hands_on": f"{rng.choice([1.5, 3, 6])} h",
        "repair.stock": {"trays": trays, "lead_time": f"{lead_h} h"},
        "repair.discipline": str(rng.choice(["batch"] * 4 + ["single", "independent"])),
        "repair.crews": racks - 1,
    }
    if rng.random() < 0.65:
        keys["repair.hours"] = "Mon-Fri 08:00-18:00"
    if rng.random() < 0.35:
        keys["failures.storm"] = {"share": 0.1, "lasts": "3 d", "factor": 3}
    site = strategies.load_scenario("paper", keys, model="refined")
    wanted = crew_load(layout_of(at(site, None)).zone).wanted
    counts = sorted({max(1, round(wanted * multiple)) for multiple in CREWS})
    return [strategies.load_scenario(site, {"repair.crews": crews}) for crews in counts]


def main(seed, sites):
    checks, falls = [], []
    for index in range(sites):
        scenarios = draw(np.random.default_rng([seed, index]))
        designs = [at(scenario, None) for scenario in scenarios]
        falls += [1 - more.goodput_gpus / less.goodput_gpus for less, more in pairwise(designs)]
        for scenario, design in zip(scenarios, designs, strict=True):
            name = f"site {index}, {scenario.repair.crews} crews"
            trial = Trial(name, scenario, design.reserved_blocks, ())
            checks.append(check(trial, seed=seed, failures=FAILURES))
    for label, is_busy in (("at most", False), ("over", True)):
        some = [c for c in checks if (c.crew_utilisation > validity.MOST_BUSY) == is_busy]
        misses = [c for c in some if abs(c.refined_error) > c.tolerance + c.sampling_allowance]
        for each in misses:
            warned = ", ".join(each.doubts) or "NO WARNING"
            print(f"{each.refined_error:+.1%} ± {each.half_width:.1%}  {each.change}  ({warned})")
        errors = [abs(each.refined_error) for each in some] or [0]
        print(
            f"Crews {label} {validity.MOST_BUSY:.0%} busy: {len(misses)} of {len(some)} miss; the "
            f"median error is {statistics.median(errors):.2%}, and the largest {max(errors):.1%}"
        )
    fell = sum(fall > 1e-9 for fall in falls)
    most = max(0, *falls)
    print(f"More crews lower goodput in {fell} of {len(falls)} steps, by up to {most:.2%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
