"""Records with blank orders and arrivals, each against the same record with no blanks."""

import random
import re

import numpy as np
import pytest
from staged_ledgers import OFFICE, after_working, tickets, window, write

from strategies import fit, read_ledger
from strategies.ledger.weekly import when_worked, worked_until
from strategies.scenario.hours import parse_week

OPENED, ORDERED, ARRIVED, BEGUN = 1, 2, 3, 4


def whole_and_gappy(
    folder, seed, *, refills=False, arrivals=0, orders=0, weeks=25 + 88 / 168, units=500, **process
):
    """With `refills` every swap has an order. `arrivals` and `orders` are the shares left blank."""
    process = {"hands_on": 1.5, "tests": 6, "worked": OFFICE} | process
    found = tickets(seed, weeks=weeks, units=units, **process)
    path, rng = write(folder / "ledger.csv", found, "times", weeks), random.Random(seed)
    whole = fit(read_ledger(path, **window(weeks, units)))
    header, *rows = (line.split(",") for line in path.read_text().splitlines())
    for row in rows:
        if refills and row[BEGUN]:
            row[ORDERED] = row[OPENED]
        if (draw := rng.random()) < arrivals:
            row[ARRIVED] = ""
        elif draw > 1 - orders:
            row[ORDERED] = ""
    path.write_text("\n".join(map(",".join, (header, *rows))))
    return whole, fit(read_ledger(path, **window(weeks, units)))


def agree(whole, gappy):
    was, now = whole.pipeline, gappy.pipeline
    return (
        now.measured.part_share == pytest.approx(was.measured.part_share, abs=0.05)
        and now.measured.part_wait.mean_h == pytest.approx(was.measured.part_wait.mean_h, rel=0.2)
        and now.keys_with_stock.mttr_h == pytest.approx(was.keys_with_stock.mttr_h, rel=0.15)
        and bool(now.storm_with_stock) <= bool(was.storm_with_stock)
    )


def is_in_doubt(result):
    return any("cannot tell" in warning for warning in result.warnings)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "site",
    [
        {"share": 0.2, "lead": 12, "refills": True},
        {"share": 0.8, "lead": 12, "refills": True, "arrivals": 0.3},
        {"share": 0.6, "lead": 5, "arrivals": 0.8},
        {"share": 0.6, "lead": 600, "orders": 1 / 12},
    ],
    ids=[
        "a weekend is no wait",
        "refills among waits",
        "short waits stay short",
        "a few blank orders",
    ],
)
def test_blanks_change_no_key_by_much(tmp_path, seed, site):
    assert agree(*whole_and_gappy(tmp_path, seed, **site))


def test_waits_that_look_just_like_refills_get_a_warning(tmp_path):
    whole, gappy = whole_and_gappy(tmp_path, 0, share=0.01, lead=0.1, refills=True)
    assert is_in_doubt(gappy) and not is_in_doubt(whole)
    assert gappy.pipeline.keys_with_stock.mttr_h == pytest.approx(7.5, rel=0.1)


def test_tickets_that_may_lack_both_times_get_a_warning(tmp_path):
    _, gappy = whole_and_gappy(tmp_path, 0, share=0.6, lead=100, arrivals=0.2, orders=0.2)
    assert any("may lack both 'Part ordered' and 'Part arrived'" in w for w in gappy.warnings)


def test_the_waits_that_lack_both_times_are_counted_without_bias(tmp_path):
    said = true = 0
    for seed in range(8):
        found = tickets(seed, hands_on=1.5, tests=6, worked=OFFICE, share=0.6, lead=72)
        path, rng = write(tmp_path / "ledger.csv", found, "times"), random.Random(seed)
        header, *rows = (line.split(",") for line in path.read_text().splitlines())
        for row in (row for row in rows if row[ARRIVED]):
            for column in (ORDERED, ARRIVED):
                row[column] *= rng.random() > 0.3
            true += not (row[ORDERED] or row[ARRIVED])
        path.write_text("\n".join(map(",".join, (header, *rows))))
        warnings = " ".join(fit(read_ledger(path, **window(26, 500))).warnings)
        said += int(re.search(r"'Part arrived': about (\d+)", warnings)[1])
    assert said == pytest.approx(true, rel=0.15)


def test_working_time_is_turned_back_into_the_time_of_the_week():
    week, rng = parse_week("Mon-Fri 08:00-18:00"), np.random.default_rng(0)
    starts, hours = rng.uniform(-400, 400, 50), rng.exponential(30, 50)
    stepped = [after_working(*pair, OFFICE) for pair in zip(starts, hours, strict=True)]
    assert when_worked(week, worked_until(week, starts) + hours) == pytest.approx(stepped)


@pytest.mark.long
def test_random_sites_agree_or_get_a_warning(tmp_path):
    missed, warned = [], []
    for seed in range(2000, 2400):
        rng = random.Random(seed)
        whole, gappy = whole_and_gappy(
            tmp_path,
            seed,
            share=rng.uniform(0.1, 0.9),
            lead=rng.choice([4, 12, 48, 150, 600]),
            worked=rng.choice([OFFICE, OFFICE, None]),
            automatic=(rng.choice([0, 0.3]), 0.4),
            refills=rng.random() < 0.4,
            arrivals=rng.choice([0, 0.05, 0.3, 0.7]),
            orders=rng.choice([0, 0, 0.05, 0.25]),
            weeks=rng.choice([12, 25, 40]) + rng.choice([30, 88, 160]) / 168,
            units=rng.choice([150, 500]),
        )
        missed += [] if agree(whole, gappy) else [seed]
        warned += [seed] if is_in_doubt(gappy) else []
    assert set(missed) <= set(warned)
    assert len(missed) <= 0.1 * 400 and len(warned) <= 0.6 * 400
