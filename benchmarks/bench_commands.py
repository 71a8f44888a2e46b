"""Whole commands, start-up included, as multiples of the CPU time of a default map.

To add a case, add a line to `VARIANTS`. Words on the command line select cases:
`python benchmarks/bench_commands.py elastic map` runs those whose names have both words.
"""

import resource
import subprocess
import sys

from measure import report

GOAL = "≤ 10 maps"
COMMANDS = ("map", "sensitivity")


def elastic(group_gpus, least_share):
    keys = {"recovery.scheme": "elastic", "recovery.least_share": least_share}
    return keys | {"placement.group_gpus": group_gpus}


def replica(group_gpus, loss_limit):
    keys = {"recovery.scheme": "replica", "recovery.stall": "10 s"}
    return keys | {"recovery.loss_limit": loss_limit, "placement.group_gpus": group_gpus}


STORM = {"failures.storm": '{ share = 0.1, lasts = "2 d", factor = 6 }'}
PHASES = {
    "failures.phase": '[{ lasts = "6 months", factor = 4 }, { lasts = "4 years" }, '
    '{ lasts = "6 months", factor = 1.5 }]'
}

VARIANTS = {
    "a storm": STORM,
    "14 crews": {"repair.crews": 14},
    "2 crews": {"repair.crews": 2},
    "2 crews, no placement rule": {"repair.crews": 2, "placement": ""},
    "elastic to 50%, groups of 2304": elastic(2304, 0.5),
    "elastic to 90%, groups of 2304": elastic(2304, 0.9),
    "elastic to 50%, groups of 288": elastic(288, 0.5),
    "elastic to 80%, groups of 288": elastic(288, 0.8),
    "elastic to 97%, groups of 288": elastic(288, 0.97),
    "replica, 1 lost at most, groups of 2304": replica(2304, 1),
    "replica, 8 lost at most, groups of 2304": replica(2304, 8),
    "replica, 4 lost at most, groups of 288": replica(288, 4),
    "replica, 20 lost at most, groups of 288": replica(288, 20),
    "replica, 100 lost at most, groups of 288": replica(288, 100),
}
"""Changes to the published example under the refined model. Every command is timed on each."""


def command_seconds(command, keys):
    """The CPU time of one command, in a process of its own."""
    line = [sys.executable, "-m", "strategies", command, "paper", "--model", "refined"]
    line += [word for key, value in keys.items() for word in ("--set", f"{key}={value}")]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*line, "--format", "json"], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    unit = min(command_seconds("map", {}) for _ in range(3))
    report("A default map", f"{unit:.2f} s")
    for name, keys in VARIANTS.items():
        for command in COMMANDS:
            if all(word in f"{command}, {name}" for word in sys.argv[1:]):
                seconds = command_seconds(command, keys)
                if seconds > 5 * unit:  # The first run after a change may have had to compile.
                    seconds = min(seconds, command_seconds(command, keys))
                report(f"{command}, {name}", f"{seconds:.1f} s, {seconds / unit:.1f} maps", GOAL)
    if all(word in "optimize, a storm and three phases" for word in sys.argv[1:]):
        seconds = min(command_seconds("optimize", STORM | PHASES) for _ in range(3))
        report("optimize, a storm and three phases", f"{seconds:.1f} s", "< 2 s")
