"""Blocks with spare trays whose parts come late: a tray at a time, and round the week."""

import random

import numpy as np
import pytest
from test_late_parts_and_crews import site, stock, with_storm

from strategies import evaluate, simulate
from strategies.model.supply.pipeline import late_parts, late_trays, late_week
from strategies.model.supply.pipeline.late_batch import BATCH, INDEPENDENT, SINGLE, Block
from strategies.search.ranking import pick


def chance_out(block, visit, wait):
    visits, waits = np.full((2, 1, 1), float(visit)), np.full((2, 1), float(wait))
    return late_parts.outcomes(block, visits, waits)[late_parts.OUT].item()


def simulated_chance_out(block, visit, wait, outages=20_000):
    """One block with a visit for each tray, in units of its mean time between failures."""
    rng, now, out = random.Random(1), 0.0, 0.0
    for _ in range(outages):
        trays = []  # For each failed one, when it is mended and when its part comes.
        while len(trays) <= block.spares:
            failure = now + rng.expovariate(1 - len(trays) / block.trays)
            if trays and min(trays)[0] < failure:
                now = trays.pop(trays.index(min(trays)))[0]
                continue
            kind = rng.random()
            now, part = failure, failure + wait * (kind < block.needing)
            queued = block.discipline == SINGLE and 0 < len(trays) < block.spares
            if queued and block.ticketed < 1:
                kind = rng.random()  # Its visit opens later, so its kind is drawn afresh.
            start, length = (part, visit) if kind < block.ticketed else (now, block.automatic)
            start = max(start, trays[-1][0]) if queued else start
            trays.append((start + rng.expovariate(1 / length), part))
        # The last failure opens the visit that brings the block back.
        back = (max(part for _, part in trays) if kind < block.ticketed else now) + length
        out, now = out + back - now, back
    return out / now


@pytest.mark.parametrize(
    ("spares", "discipline", "needing", "visit", "wait"),
    [
        (2, INDEPENDENT, 0.3, 0.05, 4.2),
        (4, INDEPENDENT, 0.3, 0.05, 8.8),
        (2, INDEPENDENT, 0.03, 0.001, 15.0),
        (4, SINGLE, 1.0, 0.003, 2.2),
        (8, SINGLE, 0.7, 0.05, 6.6),
    ],
)
def test_a_visit_for_each_tray_agrees_with_one_simulated_block(
    spares, discipline, needing, visit, wait
):
    block = Block(72, spares, discipline, needing, 1.0)
    simulated = simulated_chance_out(block, visit, wait)
    assert chance_out(block, visit, wait) == pytest.approx(simulated, rel=0.02)


@pytest.mark.parametrize("discipline", [SINGLE, INDEPENDENT])
@pytest.mark.parametrize(
    ("spares", "needing", "ticketed", "automatic", "visit", "wait"),
    [
        (2, 0.1, 0.1, 0.05, 0.2, 8.0),
        (2, 0.2, 0.5, 0.02, 0.1, 5.0),
        (3, 0.3, 0.3, 0.1, 0.3, 4.0),
    ],
)
def test_automatic_visits_beside_waiting_tickets_agree_with_one_simulated_block(
    discipline, spares, needing, ticketed, automatic, visit, wait
):
    block = Block(72, spares, discipline, needing, ticketed, automatic)
    simulated = simulated_chance_out(block, visit, wait)
    assert chance_out(block, visit, wait) == pytest.approx(simulated, rel=0.02)


@pytest.mark.parametrize(("discipline", "reserved"), [("single", 4), ("independent", 2)])
def test_mostly_automatic_repairs_and_late_parts_agree_with_the_simulator(discipline, reserved):
    repair = {"mttr": "16 h", "discipline": discipline} | stock(0, 363)
    repair["automatic"] = {"share": 0.9, "mttr": "3 h"}
    run = simulate(site(2, 60, 36, 2, 3000, repair), reserved_blocks=reserved, hours=1e7)
    assert 0.05 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


MOSTLY_AUTOMATIC = {"discipline": "independent", "automatic": {"share": 0.8, "mttr": "4 h"}}


def test_automatic_visits_need_no_crew_where_storms_make_parts_late():
    repair = {"mttr": "7.5 h", "crews": 1} | MOSTLY_AUTOMATIC | stock(1, 111, 0.4)
    scenario = with_storm(site(1, 31, 18, 2, 2000, repair), 0.05, 43, 11)
    run = simulate(scenario, reserved_blocks=0, hours=1e7)
    assert 0.03 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_automatic_visits_pile_up_within_a_short_storm():
    """The site is one block, so the job is blocked whenever that is out."""
    repair = {"mttr": "42 h"} | MOSTLY_AUTOMATIC | stock(0, 427, 0.7)
    scenario = with_storm(site(1, 1, 36, 2, 1940, repair), 0.03, 4.5, 12)
    run = simulate(scenario, reserved_blocks=0, hours=2e8)
    assert run.design.blocking_probability == pytest.approx(run.blocking_probability, rel=0.02)


def test_a_spell_of_many_thousands_of_failures_is_followed_to_its_end():
    """Visits are instant and parts never come, so a block that needs one ends by going out."""
    block = Block(3, 2, INDEPENDENT, 1e-3, 1.0)
    spell = late_trays._solve(block, 1e-7, 1e6)
    # One failure in 1,000 needs a part. The two sound trays fail until one does, and then the last.
    assert spell.outages == pytest.approx(1e-3, rel=0.01)
    assert spell.length == pytest.approx(1e-3 * (1000 * 3 / 2 + 3), rel=0.01)


@pytest.mark.parametrize(("spares", "needing"), [(1, 1.0), (2, 0.3), (4, 0.7)])
def test_crews_that_always_work_give_the_exact_chance_at_every_hour(spares, needing):
    """Times are in steps: a block fails every 400, a visit takes 30, and a part 200."""
    block, always = Block(18, spares, BATCH, needing, 1.0), np.full(late_week._STEPS, 1 / 30)
    rates = late_week._Rates(1 / 400 / 18, always, 1e9, 1e9)
    out = late_week._follow(block, rates, 200)
    assert out == pytest.approx(chance_out(block, 30 / 400, 199.5 / 400), rel=0.003)


WEEKDAYS = {"hours": "Mon-Fri 08:00-18:00"}


@pytest.mark.parametrize(
    ("shape", "repair", "reserved"),
    [
        pytest.param(
            (3, 168, 24, 2, 1340),
            {"mttr": "54 min", "hands_on": "32 min"} | WEEKDAYS | stock(0, 93, 0.3),
            40, id="a lead time about as long as the weekend",
        ),
        pytest.param(
            (4, 480, 4, 1, 2510),
            {"mttr": "9 h", "hands_on": "1.35 h", "hours": "24x5", "crews": 2} | stock(50, 55),
            6, id="blocks that are out pass Monday's queue",
        ),
        pytest.param(
            (2, [480, 400], 4, 1, 2510),
            {"mttr": "9 h", "hands_on": "1.35 h", "hours": "24x5", "crews": 2} | stock(30, 55),
            4, id="unequal zones",
        ),
    ],
)  # fmt: skip
def test_late_parts_and_rests_overlap_as_in_the_simulator(shape, repair, reserved):
    run = simulate(site(*shape, repair), reserved_blocks=reserved, hours=3e6)
    assert 0.05 < run.blocking_probability < 0.2
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_a_shorter_lead_time_never_lowers_goodput():
    repair = {"mttr": "4 h", "hands_on": "1 h"} | WEEKDAYS
    cetts = [
        pick(site(2, 200, 18, 2, 5000, repair | stock(0, lead_h)), reserved_blocks=4)[0].cett
        for lead_h in np.geomspace(0.01, 150, 40)
    ]
    at_hand = pick(site(2, 200, 18, 2, 5000, repair), reserved_blocks=4)[0].cett
    assert np.all(np.diff(cetts) < 0)
    assert cetts[0] == pytest.approx(at_hand, rel=1e-4)


def test_the_model_warns_where_a_weekend_takes_out_enough_blocks_to_upset_the_demand_for_parts():
    repair = {"mttr": "0.726 h", "hands_on": "0.537 h", "hours": "24x5"} | stock(125, 554, 0.05)
    result = evaluate(site(2, 100, 72, 4, 1591, repair), reserved_blocks=30)
    assert "late_parts" in [f.cause for f in result.findings if f.severity == "warning"]
