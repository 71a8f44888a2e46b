"""An exact 512 × 512 map against trying every reserve with scipy.stats.binom; then scaling."""

import subprocess
import sys
import time
import tracemalloc
from functools import partial

import numpy as np
from measure import MAP, cpu_seconds, peak_mb, report
from scipy.stats import binom

from strategies import load_scenario, map_regions, optimize

SAMPLE = 1500


def every_reserve(mtbf, mttr):
    """The best CETT of the six published strategies at one point, under the paper's model."""
    best = 0.0
    for trays, spares in ((36, 0), (36, 4), (18, 0), (18, 2), (9, 0), (9, 1)):
        blocks = 256 * 36 // trays
        life = mtbf / trays
        for n in range(1, spares + 1):
            life += (1 + life / mttr) * mtbf / (trays - n)
        working = blocks - np.arange(blocks)
        up = binom.cdf(blocks - working, blocks, mttr / (1 / (1 / life + 1e-4) + mttr))
        rate, period = 4 * working * ((trays - spares) / mtbf + 1e-4), 250 / 3600
        kept = period / (np.expm1(rate * period) / rate * (1 + rate * 7 / 60) + 0.05 / 3600)
        best = max(best, (working / blocks * (1 - spares / trays) * up**4 * kept).max())
    return best


def maps():
    result = map_regions("paper", points=512, **MAP)
    rows, columns = np.random.default_rng(0).integers(512, size=(2, SAMPLE))
    points = list(zip(result.x_values[columns], result.y_values[rows], strict=True))
    expected = [every_reserve(*point) for point in points]
    np.testing.assert_allclose(result.stages[0].cells.cett[rows, columns], expected, rtol=1e-9)
    baseline = cpu_seconds(lambda: [every_reserve(*p) for p in points]) * 512**2 / SAMPLE
    report(f"Every reserve with scipy.stats.binom, scaled from {SAMPLE} cells", f"{baseline:.0f} s")
    for model, goal in (("paper", 1000), ("refined", 250)):
        scenario = load_scenario("paper", model=model)
        seconds = cpu_seconds(partial(map_regions, scenario, points=512, **MAP))
        report(
            f"512 × 512 map, {model}", f"{seconds:.2f} s, {baseline / seconds:.0f}×", f"≥ {goal}×"
        )
    report("Peak memory of the process", f"{peak_mb():.0f} MB", "< 500 MB")


def start_up():
    times = []
    for _ in range(5):
        start = time.perf_counter()
        command = [sys.executable, "-m", "strategies", "optimize", "paper"]
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    report("sparing optimize paper, wall time, median of 5", f"{np.median(times):.2f} s", "< 1 s")


def scaling():
    for racks in (350, 3500, 35_000):
        scenario = load_scenario("paper", {"cluster.racks_per_zone": racks}, model="refined")
        seconds = cpu_seconds(partial(optimize, scenario))
        tracemalloc.start()
        optimize(scenario)
        megabytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        what = f"optimize, refined, {scenario.cluster.gpus:,} GPUs"
        report(what, f"{seconds:.2f} s, {megabytes:.1f} MB", "≤ 10× a step")


if __name__ == "__main__":
    maps()
    start_up()
    scaling()
