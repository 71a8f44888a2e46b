"""Reading and fitting a ledger, against only reading it with csv and datetime.fromisoformat."""

import csv
import random
import tempfile
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from measure import cpu_seconds, peak_mb, report

from strategies import fit, read_ledger

UNITS = 50_000
ISO = "%Y-%m-%d %H:%M:%S"
SPELLINGS = {
    "%Y-%m-%dT%H:%M:%SZ": {},
    "%m/%d/%Y %I:%M:%S %p": {},
    "%d.%m.%Y %H:%M": {},
    "%b %d, %Y %H:%M +0100": {},
    "%s": {},
    ISO: {"timezone": "Asia/Tokyo"},
}


def write(path, rows, form=ISO):
    rng = random.Random(0)
    with path.open("w") as file:
        file.write("node,rack,start,end,cause\n")
        for _ in range(rows):
            unit = rng.randrange(UNITS)
            start = datetime(2024, 1, 1) + timedelta(seconds=rng.randrange(60_000_000))
            end = start + timedelta(seconds=round(rng.expovariate(1 / 80_000)))
            cause = rng.choice(["GPU", "NIC", "host", "cable"])
            times = ",".join(
                f'"{t:{form}}"' if "," in form else f"{t:{form}}" for t in (start, end)
            )
            file.write(f"tray-{unit},rack-{unit // 18},{times},{cause}\n")


def only_read(path):
    with path.open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for row in rows:
            datetime.fromisoformat(row[2])
            datetime.fromisoformat(row[3])


def read_and_fit(path, **options):
    return fit(read_ledger(path, units=UNITS, start="2024-01-01", end="2026-01-01", **options))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path, seconds = Path(folder) / "ledger.csv", []
        for rows in (100_000, 1_000_000):
            write(path, rows)
            seconds.append(cpu_seconds(partial(read_and_fit, path), repeats=2))
            baseline = cpu_seconds(partial(only_read, path))
            what = f"Read and fit {rows:,} rows (only reading: {baseline:.2f} s)"
            report(
                what, f"{seconds[-1]:.2f} s, {seconds[-1] / baseline:.1f}×", "≤ 10×" * (rows > 1e5)
            )
        for form, options in SPELLINGS.items():
            write(path, 1_000_000, form)
            other = cpu_seconds(partial(read_and_fit, path, **options), repeats=1)
            what = f"The same with times as {datetime(2025, 3, 14, 15, 9):{form}}"
            what += "".join(f" in {zone}" for zone in options.values())
            report(what, f"{other:.2f} s, {other / seconds[1]:.1f}× ISO", "≤ 2×")
    report("A million rows over 100,000", f"{seconds[1] / seconds[0]:.1f}×", "about 10×")
    report("Peak memory of the process", f"{peak_mb():.0f} MB", "< 1 GB")
