"""`sparing report` for the whole site against that for the published example, start-up included."""

import tempfile
from pathlib import Path

from measure import report
from bench_plan import timed

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        page, seconds = Path(folder, "report.html"), {}
        for preset in ("paper", "site"):  # The first run of each may have to compile.
            seconds[preset] = min(timed("report", preset, "--out", page)[0] for _ in range(2))
        ratio = seconds["site"] / seconds["paper"]
        report("report paper", f"{seconds['paper']:.1f} s")
        report("report site", f"{seconds['site']:.1f} s, {ratio:.1f} times that", "≤ 6 times")
        report("Its size", f"{page.stat().st_size / 1e6:.2f} MB", "< 3 MB")
