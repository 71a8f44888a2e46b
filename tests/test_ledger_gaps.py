"""Records whose stages have blank cells, missing columns or forgotten tickets."""

import math
import random
from dataclasses import replace

import pytest
from staged_ledgers import OFFICE, Ticket, after_working, tickets, window, write
from test_true_remarks import words

from strategies import fit, load_scenario, read_ledger
from strategies.studies.records.fitted_scenario import fitted_scenario

WEEKS = 25 + 88 / 168
"""To a Thursday afternoon. After a weekend, open tickets may wait for a part or only for Monday."""
PROCESS = {"hands_on": 1.5, "tests": 6, "worked": OFFICE, "automatic": (0.3, 0.4), "weeks": WEEKS}


@pytest.fixture
def fit_of(tmp_path):
    def of(found, **flags):
        path = write(tmp_path / "ledger.csv", found, "times", WEEKS)
        return fit(read_ledger(path, **window(WEEKS), **flags))

    return of


def blanked(found, names, share):
    rng = random.Random(0)
    return [replace(one, **{n: None for n in names if rng.random() < share}) for one in found]


@pytest.mark.parametrize("share", [0.02, 0.2])
def test_blank_times_of_work_change_no_key_by_much(fit_of, share):
    found = tickets(**PROCESS)
    whole, gappy = fit_of(found), fit_of(blanked(found, ("begun", "finished"), share))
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
    return fit(read_ledger(path, **window(WEEKS)))


@pytest.fixture
def with_parts(tmp_path):
    return write(tmp_path / "parts.csv", tickets(**PROCESS, share=0.6, lead=100), "times", WEEKS)


@pytest.mark.parametrize("blank", [1, 3])
def test_a_blank_arrival_is_still_a_wait_for_a_part(with_parts, blank):
    whole = fit(read_ledger(with_parts, **window(WEEKS))).pipeline
    gappy = with_cells(with_parts, "Part arrived", lambda n, cell: cell * (n % 5 >= blank))
    assert gappy.pipeline.measured.part_share == pytest.approx(whole.measured.part_share, abs=0.02)
    assert gappy.pipeline.keys_with_stock.mttr_h == pytest.approx(7.5, rel=0.15)
    assert any("'Part arrived' is blank" in warning for warning in gappy.warnings)


def test_arrivals_with_no_time_of_day_get_a_note(with_parts):
    result = with_cells(with_parts, "Part arrived", lambda _, cell: cell[:10])
    assert any("up to a day too short" in note for note in result.notes)


def test_a_delivery_at_one_hour_of_each_day_is_no_bare_date(with_parts):
    result = with_cells(with_parts, "Part arrived", lambda _, c: c and f"{c[:10]} 10:00:00")
    assert not any("no time of day" in note for note in result.notes)


def test_bare_dates_are_known_by_the_sites_own_midnight(fit_of):
    found = tickets(**PROCESS, share=0.6, lead=100)
    dated = [replace(one, arrived=one.arrived and one.arrived // 24 * 24) for one in found]
    result = fit_of(dated, timezone="Asia/Tokyo")
    assert any("up to a day too short" in note for note in result.notes)


@pytest.mark.parametrize("every", [50, 5])
def test_tickets_with_no_work_on_record_are_not_all_automatic(fit_of, every):
    found = tickets(**PROCESS)
    gappy = fit_of(
        [
            one if n % every else replace(one, begun=None, finished=None)
            for n, one in enumerate(found)
        ]
    )
    assert gappy.pipeline.keys.mttr_h == pytest.approx(7.5, rel=0.15)
    assert gappy.pipeline.measured.automatic_share == pytest.approx(0.3, abs=0.04)
    assert gappy.pipeline.measured.automatic_mttr_h < 0.8 and gappy.storm is None


def test_automatic_repairs_that_are_not_much_quicker_all_count(fit_of):
    found = tickets(hands_on=2, tests=8, automatic=(0.3, 2), weeks=WEEKS)
    truth = sum(one.labour is None for one in found) / len(found)
    assert fit_of(found).pipeline.measured.automatic_share == pytest.approx(truth, abs=0.005)


@pytest.mark.parametrize("title", ["Part ordered", "Part arrived"])
def test_either_time_of_a_part_is_enough(fit_of, title):
    found = tickets(**PROCESS, share=0.6, lead=500)
    whole, result = fit_of(found).pipeline, fit_of(found, stages={title: "none"})
    measured = result.pipeline.measured
    assert measured.part_share == pytest.approx(whole.measured.part_share, abs=0.01)
    assert measured.part_wait.mean_h == pytest.approx(whole.measured.part_wait.mean_h, rel=0.02)
    repair = fitted_scenario(result, load_scenario("starter"), no_shelf=True).repair
    assert repair.hours == "Mon-Fri 08:00-18:00"
    assert repair.mttr == pytest.approx(whole.keys_with_stock.mttr_h, rel=0.1)
    assert any("show no order" in note for note in result.notes) == (title == "Part ordered")


def test_a_blank_order_is_still_a_wait_for_a_part(with_parts):
    whole = fit(read_ledger(with_parts, **window(WEEKS))).pipeline
    gappy = with_cells(with_parts, "Part ordered", lambda n, cell: cell if n % 5 else "").pipeline
    assert gappy.measured.part_share == pytest.approx(whole.measured.part_share, abs=0.01)
    assert gappy.keys_with_stock.mttr_h == pytest.approx(whole.keys_with_stock.mttr_h, rel=0.05)


def test_orders_that_mostly_have_no_arrival_refill_a_shelf(tmp_path):
    path = write(tmp_path / "shelf.csv", tickets(**PROCESS, share=0.15, lead=100), "times", WEEKS)
    whole = fit(read_ledger(path, **window(WEEKS))).pipeline.measured
    opened = [line.split(",")[1] for line in path.read_text().splitlines()[1:]]
    result = with_cells(path, "Part ordered", lambda n, _: opened[n])
    assert result.pipeline.measured.part_share == pytest.approx(whole.part_share, abs=0.01)
    assert any("taken not to have waited" in note for note in result.notes)


def test_a_blank_arrival_after_a_diagnosis_is_not_hands_on_time(tmp_path):
    found = [
        replace(one, begun=after_working(one.start, 0, OFFICE)) if one.arrived else one
        for one in tickets(**PROCESS, share=0.6, lead=300)
    ]
    path = write(tmp_path / "diagnosed.csv", found, "times", WEEKS)
    begun = [line.split(",")[4] for line in path.read_text().splitlines()[1:]]
    whole = with_cells(path, "Part ordered", lambda n, c: c and begun[n] and f"{begun[n][:-2]}59")
    unread = fit(read_ledger(path, **window(WEEKS), stages={"Part arrived": "none"}))
    assert any("therefore counts as hands-on time" in warning for warning in unread.warnings)
    gappy = with_cells(path, "Part arrived", lambda n, cell: cell if n % 10 else "")
    assert gappy.pipeline.keys.hands_on_h == pytest.approx(whole.pipeline.keys.hands_on_h, rel=0.1)


def test_forgotten_tickets_are_not_months_of_labour(fit_of):
    found = tickets(**PROCESS)
    worked = [one for one in found if one.labour][:5]
    forgotten = [replace(one, unit=f"x{one.unit}", finished=None, end=math.inf) for one in worked]
    result = fit_of([one for one in found if int(one.unit[1:]) < 490] + forgotten)
    assert result.pipeline.keys.hands_on_h == pytest.approx(1.5, rel=0.1)
    assert "That leaves out 5 open tickets" in words(result)


@pytest.mark.parametrize("every", [500, 4])
def test_blank_orders_do_not_make_forgotten_tickets_wait_for_parts(tmp_path, every):
    found = [one for one in tickets(**PROCESS, share=0.6, lead=50) if int(one.unit[1:]) < 490]
    first = next(n for n, one in enumerate(found) if one.arrived)
    found += [Ticket(f"x{n}", 100.0 * n, math.inf) for n in range(10)]
    path = write(tmp_path / "forgotten.csv", found, "times", WEEKS)
    gappy = with_cells(path, "Part ordered", lambda n, cell: cell * bool((n - first) % every))
    assert gappy.pipeline.measured.part_wait.mean_h == pytest.approx(50, rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_parts_that_lie_over_a_weekend_are_no_storm(fit_of, seed):
    found = tickets(seed, **PROCESS, share=0.5, lead=24)
    assert fit_of(found, stages={"Part arrived": "none"}).storm is None


def test_blank_work_is_not_quick_merely_because_others_wait_for_parts(fit_of):
    found = tickets(hands_on=2, tests=6, share=0.3, lead=300, weeks=WEEKS)
    gappy = [replace(t, begun=None, finished=None) if n % 5 else t for n, t in enumerate(found)]
    assert fit_of(gappy).pipeline.measured.automatic_share == 0
