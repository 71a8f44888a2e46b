"""Timing, and the line that reports a measurement against its goal."""

import resource
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

MAP = {"x": "failures.tray_mtbf=500h:200000h", "y": "repair.mttr=0.1h:200h", "stage": "cett"}


def cpu_seconds(work, repeats=3):
    """The least CPU time of a few runs, over all threads."""
    best = float("inf")
    for _ in range(repeats):
        start = time.process_time()
        work()
        best = min(best, time.process_time() - start)
    return best


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def report(what, value, goal=""):
    print(f"{what:<66}{value:>26}  {goal}", flush=True)
