"""The live page with its server warm, against whole commands. All are wall times.

An update is what the page does for a changed input: it asks for the form, then for the answer.
"""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from measure import report
from explorer import serving, typed

serials = itertools.count(1)


def median_s(work, repeats=5):
    """The median of some runs, after one that warms caches."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command_s(name, folder):
    command = [sys.executable, "-m", "strategies", name, "paper"]
    return median_s(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))


def update(server, path):
    serial = next(serials)
    steps = typed({"failures.rack_mtbf": f"{10_000 + serial} h"})  # No answer is ever reused.
    assert server.ask("/form", steps=steps)["error"] is None
    answer = server.ask(path, steps=steps, serial=serial)
    assert "headline" in answer or answer["coarse"] is None


def after_a_slow_request_s(server):
    """The time of an update that takes the place of a ranking with storms and a pipeline."""
    slow = [{"do": "on", "key": name} for name in ("storms", "phases", "pipeline")]
    slow += typed({"cluster.racks_per_zone": "4096", "repair.crews": "64"})
    with ThreadPoolExecutor() as threads:
        older = threads.submit(server.ask, "/ranking", steps=slow, serial=next(serials))
        time.sleep(0.5)
        start = time.perf_counter()
        update(server, "/ranking")
        assert older.result() == {"superseded": True}
        return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    optimize_s, map_s = command_s("optimize", folder), command_s("map", folder)
with serving("paper", stderr=subprocess.DEVNULL) as server:
    picture_s = median_s(lambda: update(server, "/map"))
    ranking_s = median_s(lambda: update(server, "/ranking"))
    overtaking_s = statistics.median(after_a_slow_request_s(server) for _ in range(5))
for what, live_s, whole_s, goal in (
    ("A new ranking, against `sparing optimize`", ranking_s, optimize_s, "≤ 0.5×"),
    ("The same, while a slow one is under way", overtaking_s, optimize_s, "≤ 0.5×"),
    ("A new map, against `sparing map`", picture_s, map_s, "≤ 1×"),
):
    report(what, f"{live_s:.2f} s, {live_s / whole_s:.2f}×", goal)
