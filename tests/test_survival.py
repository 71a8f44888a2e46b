"""The mean wait for a part, in a record that ends while many waits are open."""

import numpy as np
import pytest

from strategies import fit, read_ledger
from strategies.ledger.repair_time import _part_wait

WAITS = {
    "steady": lambda rng, n: rng.uniform(900, 1100, n),
    "gamma": lambda rng, n: rng.gamma(6, 1000 / 6, n),
    "exponential": lambda rng, n: rng.exponential(1000, n),
}


@pytest.mark.parametrize("shape", WAITS)
def test_the_interval_holds_the_true_mean_whatever_the_shape(shape):
    held = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        waits, left = WAITS[shape](rng, 1000), rng.uniform(0, 3000, 1000)
        found = _part_wait(np.minimum(waits, left), waits <= left, np.ones(1000, bool))
        held += found.interval_h[0] < 1000 < found.interval_h[1]
    assert held >= 182


def test_a_steady_supplier_is_not_given_a_wait_longer_than_any_on_record(tmp_path):
    start, rows = (
        np.datetime64("2025-01-06T00:00"),
        ["tray,failed,part ordered,part arrived,returned"],
    )
    for unit in range(216):
        hours = 10 * unit + np.array([0, 0, 1000 + unit % 3, 1012 + unit % 3])
        times = [str(start + np.timedelta64(h, "h")) * (h < 2160) for h in hours.tolist()]
        rows.append(",".join([f"tray{unit}", *times]))
    (path := tmp_path / "ledger.csv").write_text("\n".join(rows))
    result = fit(read_ledger(path, units=5000, start="2025-01-06", end="2025-04-06"))
    assert result.pipeline.measured.part_wait.mean_h == pytest.approx(1001, abs=0.5)


def test_waits_that_are_written_down_only_when_a_ticket_closes_are_not_taken_as_short(tmp_path):
    rng, start = np.random.default_rng(0), np.datetime64("2025-01-06T00:00")
    rows = ["tray,failed,returned,parts wait (h)"]
    for unit, failed in enumerate(rng.integers(0, 2100, 1200).tolist()):
        wait = 1 + int(rng.exponential(1000))
        times = [str(start + np.timedelta64(h, "h")) for h in (failed, failed + wait + 10)]
        closed = failed + wait + 10 < 2160
        rows.append(f"tray{unit},{times[0]},{times[1] * closed},{str(wait) * closed}")
    (path := tmp_path / "ledger.csv").write_text("\n".join(rows))
    result = fit(read_ledger(path, units=12_000, start="2025-01-06", end="2025-04-04"))
    low, high = result.pipeline.measured.part_wait.interval_h
    assert low < 1000 < high
