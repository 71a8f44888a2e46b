"""The bundled example ledger, which this script prints. Nothing in it was measured."""

import random
from datetime import datetime, timedelta

CAUSES = {"GPU": (5, 30), "network": (3, 8), "host": (2, 16)}  # Weight, and median hours to repair.


def text():
    rng, rows = random.Random(2026), []

    def add(rack, slot, start, hours, cause, planned="no"):
        diagnosed = start + hours * rng.uniform(0.1, 0.4) if slot and planned == "no" else None
        times = [
            ""
            if t is None or t >= 8760
            else f"{datetime(2025, 1, 1) + timedelta(hours=t):%Y-%m-%dT%H:%MZ}"
            for t in (start, diagnosed, start + hours)
        ]
        node = f"r{rack:02}-t{slot:02}" if slot else ""
        rows.append((times[0], ",".join([node, f"r{rack:02}", *times, cause, planned])))

    for rack in range(1, 17):
        for slot in range(1, 19):
            mtbf, now = 900 if (rack, slot) == (7, 3) else 14_000, 0.0  # One repeat offender.
            while (now := now + rng.expovariate(1 / mtbf)) < 8760:
                (cause,) = rng.choices(list(CAUSES), [weight for weight, _ in CAUSES.values()])
                hours = CAUSES[cause][1] * rng.lognormvariate(0, 1.1)
                add(rack, slot, now, hours, cause)
                now += hours
            if rng.random() < 0.09:  # A bad driver, in May.
                add(rack, slot, 3100 + rng.uniform(0, 110), rng.uniform(20, 90), "GPU")
        for _ in range(rng.choice([0, 1, 1, 2])):
            add(rack, 0, rng.uniform(0, 8700), rng.expovariate(1 / 10), "cooling")
        add(rack, 1, 6000 + 24 * rack, 3, "firmware", "yes")
    title = "# SYNTHETIC: invented outages of 288 trays in 16 racks during 2025. Not real data."
    return (
        "\n".join(
            [title, "node,rack,start,diagnosed,end,cause,planned", *(r for _, r in sorted(rows))]
        )
        + "\n"
    )


if __name__ == "__main__":
    print(text(), end="")  # noqa: T201
