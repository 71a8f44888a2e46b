"""`sparing plan` with every part of the repair pipeline, start-up included, in default maps."""

import os
import subprocess
import sys

from measure import report

KEYS = {
    "placement": "",
    "failures.storm": '{ share = 0.1, lasts = "2 d", factor = 6 }',
    "failures.phase": '[{ lasts = "6 months", factor = 4 }, { lasts = "54 months" }]',
    "repair.hands_on": "1.5 h",
    "repair.hours": '["Mon-Fri 08:00-18:00", "24x7"]',
    "repair.crews": "optimal",
    "repair.stock": '{ trays = "optimal", lead_time = "4 weeks" }',
    "maintenance": '{ racks = 5, lasts = "4 h" }',
    "cost": "{ gpu_price = 40000, tray_price = 80000, crew_price = 600000 }",
}
"""Changes to the published example, whose six strategies stay."""
RACKS_PER_ZONE = 350


def run(*words):
    return timed(*words, "--format", "json")


def timed(*words):
    """The CPU seconds and the peak memory in MB of one command, in a process of its own."""
    line = [sys.executable, "-m", "strategies", *words]
    child = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, line)
    per_mb = 2**20 if sys.platform == "darwin" else 2**10
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_mb


def plan(racks):
    keys = KEYS | {"cluster.racks_per_zone": racks}
    settings = (word for key, value in keys.items() for word in ("--set", f"{key}={value}"))
    return run("plan", "paper", "--model", "refined", *settings)


if __name__ == "__main__":
    unit, _ = min(run("map", "paper") for _ in range(3))
    report("A default map", f"{unit:.2f} s")
    seconds, memory = min(plan(RACKS_PER_ZONE) for _ in range(2))  # The first may have to compile.
    report("plan, 100,800 GPUs", f"{seconds:.1f} s, {seconds / unit:.1f} maps", "≤ 10 maps")
    report("Its peak memory", f"{memory:,.0f} MB", "< 1,000 MB")
    larger, memory = plan(10 * RACKS_PER_ZONE)
    report("plan, 1,008,000 GPUs", f"{larger:.1f} s, {larger / seconds:.1f} times", "≤ 10 times")
    report("Its peak memory", f"{memory:,.0f} MB")
