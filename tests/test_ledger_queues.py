"""Records whose tickets queue for parts or crews."""

import heapq
import random

import numpy as np
import pytest
from staged_ledgers import OFFICE, Ticket, after_working, window, write
from test_true_remarks import words

from strategies import fit, load_scenario, read_ledger
from strategies.studies.records.fitted_scenario import base_changes, fitted_scenario

WEEKS, UNITS, LEAD_H = 52, 5000, 336
STOCKED = load_scenario(
    "starter", {"repair.stock": {"trays": 70, "lead_time": f"{LEAD_H} h"}, "model": "refined"}
)


def queued(seed, *, shelf=None, crews=None, storm=1, stoppage=(0, 0)):
    """A failure every 4 h, or `storm` times as many in two fortnights. Each queue is in order."""
    rng, starts = random.Random(seed), [-6 * LEAD_H]
    while starts[-1] < 168 * (WEEKS + 12):
        stormy = starts[-1] // 336 in (5, 17)
        starts.append(starts[-1] + rng.expovariate((storm if stormy else 1) / 4))
    sent = (stoppage[1] if stoppage[0] < t < stoppage[1] else t for t in starts)
    parts = [-1e9] * (shelf or 0) + sorted(t + rng.expovariate(1 / LEAD_H) for t in sent)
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
    assert any("If the supplier itself stopped" in caveat for caveat in scenario.caveats)


@pytest.mark.parametrize("base", [load_scenario("starter"), STOCKED])
def test_with_no_shelf_a_stoppage_at_the_supplier_stays_a_storm(fit_of, base):
    result = fit_of(queued(0, shelf=0, stoppage=(3000, 4400)))
    scenario = fitted_scenario(result, base, no_shelf=True)
    assert scenario.failures.storm.factor == result.storm.factor > 2
    assert fitted_scenario(result, scenario) == scenario


def test_a_shelf_is_known_by_how_few_tickets_wait_however_long_they_do(fit_of):
    result = fit_of(queued(0, shelf=235, storm=4, stoppage=(5000, 6300)))
    low, high = result.pipeline.measured.part_wait.interval_h
    assert low < LEAD_H < high and result.pipeline.measured.part_share < 0.3
    scenario = fitted_scenario(result, STOCKED)
    assert scenario.failures.storm.factor < result.storm.factor / 2
    assert any("If the supplier itself stopped" in caveat for caveat in scenario.caveats)


def test_a_guess_that_there_was_no_shelf_gets_a_caveat(fit_of):
    result = fit_of(queued(0, shelf=0, stoppage=(3000, 4400)))
    lead_h = round(result.pipeline.measured.part_wait.mean_h)
    stock = {"trays": 70, "lead_time": f"{lead_h} h"}
    scenario = fitted_scenario(result, load_scenario("starter", {"repair.stock": stock}))
    assert scenario.failures.storm.factor == result.storm.factor
    assert any("If a shelf ran empty instead" in caveat for caveat in scenario.caveats)


@pytest.mark.parametrize("seed", range(4))
def test_mild_bursts_are_not_put_down_to_a_queue(fit_of, seed):
    result = fit_of(queued(seed, crews=2, storm=1.7))
    assert result.storm and result.dispersion.widening > 1
    assert "remove the storm" not in words(result)


def test_bursts_of_failures_are_still_a_storm_beside_a_stock(fit_of):
    result = fit_of(queued(0, shelf=110, storm=4))
    storm = fitted_scenario(result, STOCKED).failures.storm
    assert storm.factor == pytest.approx(4, rel=0.3)
    assert storm.share == pytest.approx(4 / WEEKS, rel=0.5)
    assert not result.pipeline.storm_is_backlog


def test_a_storm_that_the_stock_hardly_explains_gets_no_caveat_about_it(fit_of):
    result = fit_of(queued(0, shelf=235, storm=4))
    assert result.pipeline.measured.part_wait and result.pipeline.storm_with_stock != result.storm
    assert not any("supplier" in caveat for caveat in fitted_scenario(result, STOCKED).caveats)


def test_the_mttr_to_use_with_crews_holds_none_of_their_queue(fit_of):
    result = fit_of(queued(0, crews=2))
    assert result.pipeline.keys.mttr_h > 16
    assert result.pipeline.unqueued_mttr_h == pytest.approx(8, rel=0.05)
    assert result.storm and "remove the storm when you add them" in words(result)
    assert "plus any time that tickets spent in triage or approval" in words(result)


def test_the_interval_of_a_lead_time_allows_for_waits_that_share_a_queue(fit_of):
    waits = (fit_of(queued(seed, shelf=0)).pipeline.measured.part_wait for seed in range(8))
    intervals = np.array([wait.interval_h for wait in waits])
    assert ((intervals[:, 0] < LEAD_H) & (intervals[:, 1] > LEAD_H)).sum() >= 7
    assert np.ptp(intervals, axis=1).mean() < 0.15 * LEAD_H


def test_a_mixture_of_quick_and_slow_repairs_is_not_called_a_heavy_tail(fit_of):
    found = [
        Ticket(f"n{n}", 4.0 * n, 4.0 * n + (300 if n % 5 < 2 else 1) + n % 7 / 10)
        for n in range(900)
    ]
    (finding,) = (c.finding for c in fit_of(found, 26).checks if "exponential" in c.assumption)
    assert finding.startswith("Repairs vary widely: their standard deviation is 12")
