"""Records whose tickets queue for parts or crews, or whose stages have gaps."""

import heapq
import random
from dataclasses import replace

import numpy as np
import pytest
from staged_ledgers import OFFICE, Ticket, after_working, tickets, window, write
from test_true_remarks import words

from strategies import fit, load_scenario, read_ledger
from strategies.studies.records.fitted_scenario import base_changes, fitted_scenario

WEEKS, UNITS, LEAD_H = 52, 5000, 336
STOCKED = load_scenario(
    "starter", {"repair.stock": {"trays": 70, "lead_time": f"{LEAD_H} h"}, "model": "refined"}
)
PROCESS = {"hands_on": 1.5, "tests": 6, "worked": OFFICE, "automatic": (0.3, 0.4)}


def queued(seed, *, shelf=None, crews=None, storm=1):
    """A failure every 4 h, or `storm` times as many in two fortnights. Each queue is in order."""
    rng, starts = random.Random(seed), [-6 * LEAD_H]
    while starts[-1] < 168 * (WEEKS + 12):
        stormy = starts[-1] // 336 in (5, 17)
        starts.append(starts[-1] + rng.expovariate((storm if stormy else 1) / 4))
    parts = [-1e9] * (shelf or 0) + sorted(t + rng.expovariate(1 / LEAD_H) for t in starts)
    free, found = [-1e9] * (crews or len(starts)), []
    for number, (start, part) in enumerate(zip(starts, parts, strict=False)):
        arrived = part if shelf is not None and part > start else None
        labour = rng.expovariate(1 / 2)
        begun = after_working(max(arrived or start, heapq.heappop(free)), 0, OFFICE)
        heapq.heappush(free, finished := after_working(begun, labour, OFFICE))
        end = finished + rng.expovariate(1 / 6)
        found.append(Ticket(f"n{number}", start, end, arrived, begun, finished, labour))
    return [one for one in found if 0 <= one.start < 168 * WEEKS]


@pytest.fixture
def fit_of(tmp_path):
    def of(found, weeks=WEEKS, units=UNITS):
        path = write(tmp_path / "ledger.csv", found, "times", weeks)
        return fit(read_ledger(path, **window(weeks, units)))

    return of


@pytest.mark.parametrize("seed", range(2))
def test_a_backlog_for_parts_is_no_storm_beside_the_stock_that_makes_it(fit_of, seed):
    result = fit_of(queued(seed, shelf=78))
    assert fitted_scenario(result, load_scenario("starter")).failures.storm
    scenario = fitted_scenario(result, STOCKED)
    assert scenario.failures.storm is None
    assert not any("storm" in caveat for caveat in scenario.caveats)
    assert any("no storm stands for them" in said for said in base_changes(result, STOCKED))


def test_bursts_of_failures_are_still_a_storm_beside_a_stock(fit_of):
    result = fit_of(queued(0, shelf=110, storm=4))
    storm = fitted_scenario(result, STOCKED).failures.storm
    assert storm.factor == pytest.approx(4, rel=0.3)
    assert storm.share == pytest.approx(4 / WEEKS, rel=0.5)
    assert not result.pipeline.storm_is_backlog


def test_the_mttr_to_use_with_crews_holds_none_of_their_queue(fit_of):
    result = fit_of(queued(0, crews=2))
    assert result.pipeline.keys.mttr_h > 16
    assert result.pipeline.unqueued_mttr_h == pytest.approx(8, rel=0.05)
    assert result.storm and "remove the storm when you add them" in words(result)


def test_the_interval_of_a_lead_time_allows_for_waits_that_share_a_queue(fit_of):
    waits = (fit_of(queued(seed, shelf=0)).pipeline.measured.part_wait for seed in range(8))
    intervals = np.array([wait.interval_h for wait in waits])
    assert ((intervals[:, 0] < LEAD_H) & (intervals[:, 1] > LEAD_H)).sum() >= 7
    assert np.ptp(intervals, axis=1).mean() < 0.15 * LEAD_H


def blanked(found, names, share):
    rng = random.Random(0)
    return [replace(one, **{n: None for n in names if rng.random() < share}) for one in found]


@pytest.mark.parametrize("share", [0.02, 0.2])
def test_blank_times_of_work_change_no_key_by_much(fit_of, share):
    found = tickets(**PROCESS)
    whole, gappy = (
        fit_of(each, 26, 500) for each in (found, blanked(found, ("begun", "finished"), share))
    )
    assert gappy.pipeline.keys.mttr_h == pytest.approx(whole.pipeline.keys.mttr_h, rel=0.1)
    assert gappy.pipeline.measured.automatic_share == pytest.approx(
        whole.pipeline.measured.automatic_share, abs=0.01
    )
    assert gappy.pipeline.measured.automatic_mttr_h < 0.5 and gappy.storm is None
    assert any("only one of" in note for note in gappy.notes)


def with_cells(path, title, change):
    header, *rows = (line.split(",") for line in path.read_text().splitlines())
    for number, row in enumerate(rows):
        row[header.index(title)] = change(number, row[header.index(title)])
    path.write_text("\n".join(map(",".join, (header, *rows))))
    return fit(read_ledger(path, **window()))


@pytest.fixture
def with_parts(tmp_path):
    return write(tmp_path / "parts.csv", tickets(**PROCESS, share=0.6, lead=100), "times")


def test_a_blank_arrival_is_still_a_wait_for_a_part(with_parts):
    whole = fit(read_ledger(with_parts, **window())).pipeline
    gappy = with_cells(with_parts, "Part arrived", lambda n, cell: cell if n % 5 else "")
    assert gappy.pipeline.measured.part_share == pytest.approx(whole.measured.part_share, abs=0.02)
    assert gappy.pipeline.keys_with_stock.mttr_h == pytest.approx(7.5, rel=0.15)
    assert any("'Part arrived' is blank" in warning for warning in gappy.warnings)


def test_arrivals_with_no_time_of_day_get_a_note(with_parts):
    result = with_cells(with_parts, "Part arrived", lambda _, cell: cell[:10])
    assert any("up to a day too short" in note for note in result.notes)


def test_a_mixture_of_quick_and_slow_repairs_is_not_called_a_heavy_tail(fit_of):
    found = [
        Ticket(f"n{n}", 4.0 * n, 4.0 * n + (300 if n % 5 < 2 else 1) + n % 7 / 10)
        for n in range(900)
    ]
    (finding,) = (c.finding for c in fit_of(found, 26).checks if "exponential" in c.assumption)
    assert finding.startswith("Repairs vary widely: their standard deviation is 12")
