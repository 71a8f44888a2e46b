"""The steady state of a chain of a million states, against its 17-digit answer."""

import time

from measure import peak_mb, report
from reference_chains import CASES, build

from ctmc import steady_state

if __name__ == "__main__":
    (case,) = (case for case in CASES if case["id"] == "N4")
    chain, down = build(case["kind"], case["inputs"])
    start = time.process_time()
    blocked = steady_state(chain)[down > case["inputs"]["R"]].sum()
    seconds, error = time.process_time() - start, abs(blocked / float(case["value"]) - 1)
    report(f"Steady state of {len(chain):,} states", f"{seconds:.1f} s, {peak_mb():.0f} MB")
    report(f"Relative error of a tail of {blocked:.1e}", f"{error:.1e}", f"≤ {case['rtol']}")
    assert error <= case["rtol"]
