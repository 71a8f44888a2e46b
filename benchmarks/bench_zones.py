"""Ten zones of different sizes against one zone, with the published example's six strategies."""

import time

from measure import report

import strategies

TEN = list(range(420, 120, -30))
CASES = {
    "constant conditions": {},
    "backfill": {"spares.backfill_value": 0.2},
    "storms": {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 6}},
    "working hours and crews": {
        "repair.hours": "Mon-Fri 08:00-18:00",
        "repair.hands_on": "1 h",
        "repair.crews": 6,
    },
}


def seconds(racks, keys):
    """The least CPU time of `optimize`. Each run has its own MTTR, so that none is remembered."""
    site = {"cluster.zones": None, "cluster.racks_per_zone": racks, "placement": None} | keys
    times = []
    for minutes in range(3):
        changes = site | {"repair.mttr": f"{1440 + minutes} min"}
        scenario = strategies.load_scenario("paper", changes, model="refined")
        start = time.process_time()
        strategies.optimize(scenario)
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    for name, keys in CASES.items():
        one, ten = seconds(TEN[:1], keys), seconds(TEN, keys)
        report(f"optimize, {name}", f"{ten:.2f} s, {ten / one:.1f} times one zone", "≤ 10 times")
