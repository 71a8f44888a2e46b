"""A synchronous job that operators resize."""

from dataclasses import replace

import numpy as np
import pytest
from real_records import real_record

import strategies
from strategies import InputError, load_scenario, optimize, simulate, to_text
from strategies.search.ranking import pick
from strategies.simulation.recorded import events_of, play
from strategies.studies.simulate import held_share, process_of

FREE = {"checkpoint_period": "1 s", "checkpoint_save": "0 s", "detect": "0 s", "restart": "0 s"}


def recorded_run(process, target, start, end, hours, rng):
    return play(process, events_of(target, start, end, hours), hours, rng)


def hosts(zones, size, resize, *, reserved, group=1, recovery=FREE):
    """A design of one-tray blocks, and its process."""
    cluster = {"zones": zones, "racks_per_zone": size, "trays_per_rack": 1, "gpus_per_tray": 8}
    tables = {
        "cluster": cluster,
        "failures": {"tray_mtbf": "5000 h", "rack_mtbf": "never"},
        "repair": {"mttr": "24 h"},
        "recovery": recovery,
        "placement": {"group_gpus": 8 * group},
        "simulation": {"resize": resize},
    }
    scenario = load_scenario(tables)
    design, _ = pick(scenario, reserved_blocks=reserved)
    return design, process_of(scenario, design)


def on_a_grid(up, size, *, group, after, takes, headroom, review):
    """The rule in plain Python, from each hour's up blocks: block-hours by use, and resizes."""
    size = np.broadcast_to(size, up.shape[1]).tolist()
    spent = dict.fromkeys(("kept", "waiting", "resizing"), 0)
    resized_at = waited = resizes = 0
    for hour, now in enumerate(up.tolist()):
        offer = [max(count - headroom, 0) // group * group for count in now]
        idle = [count - held for count, held in zip(now, size, strict=True)]
        if min(idle) < 0:
            due = waited >= after and sum(offer) > 0
        else:
            due = hour >= resized_at + review and max(idle) > 2 * headroom
            due = due and sum(offer) > sum(size)
        if due and hour >= resized_at:
            size, resized_at, resizes = offer, hour + takes, resizes + 1
        use = "resizing" if hour < resized_at else "waiting" if min(idle) < 0 else "kept"
        waited = waited + 1 if use == "waiting" else 0
        spent[use] += sum(size)
    return spent, resizes


@pytest.mark.parametrize("seed", range(12))
def test_the_job_follows_the_rule_as_plain_python_does(seed):
    rng, hours, blocks = np.random.default_rng(seed), 1500, 24
    zones, group, headroom, after, takes, review = (
        int(rng.integers(low, high))
        for low, high in ((1, 4), (1, 4), (0, 4), (0, 6), (1, 6), (1, 60))
    )
    rule = {"after": f"{after} h", "takes": f"{takes} h", "review": f"{review} h"}
    _, process = hosts(zones, blocks, rule | {"headroom": headroom}, reserved=6, group=group)
    # Each block goes down on even hours and comes back on odd ones, so no two changes cancel.
    spells = np.stack([rng.geometric(p, (zones * blocks, 40)) for p in (0.02, 0.1)], axis=2)
    edges = (2 * spells.reshape(zones * blocks, -1).cumsum(axis=1)).astype(float)
    start, end = edges[:, ::2], edges[:, 1::2] + 1
    grid = np.arange(hours)[:, None, None]
    down = ((start <= grid) & (grid < end)).any(axis=2).reshape(hours, zones, blocks)
    expected, resizes = on_a_grid(
        blocks - down.sum(axis=2),
        blocks - 6,
        group=group,
        after=after,
        takes=takes,
        headroom=headroom,
        review=review,
    )
    target = np.repeat(np.arange(zones * blocks), 40)
    found = recorded_run(process, target, start.ravel(), end.ravel(), hours, rng)
    assert found["resizes"] * hours == pytest.approx(resizes) and resizes > 0
    for use, block_hours in expected.items():
        assert found[use] == pytest.approx(block_hours / (hours * zones * 18), abs=1e-4)


def test_a_shrink_and_a_regrowth_worked_by_hand():
    """Four of ten blocks are down from hour 10.5 to hour 30, and the job has all ten."""
    rule = {"after": "2 h", "takes": "3 h", "headroom": 1, "review": "20 h"}
    costs = FREE | {"checkpoint_period": "2 h", "restart": "1 h"}
    _, process = hosts(1, 10, rule, reserved=0, recovery=costs)
    outages = np.arange(4), np.full(4, 10.5), np.full(4, 30.0)
    found = recorded_run(process, *outages, 50, np.random.default_rng(0))
    # It has 5 blocks from 12.5 and works from 16.5. It has 9 from 35.5 and works from 39.5.
    expected = {
        "kept": 10 + 0.5 * 19 + 0.9 * 10,
        "waiting": 2,
        "resizing": 0.5 * 3 + 0.9 * 3,
        "restart": 0.5 + 0.9,
        "size": 12.5 + 0.5 * 23 + 0.9 * 14.5,
        "interruptions": 1,
    }
    assert {name: 50 * found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("strategy", [(72, 0), (72, 8)])
def test_operators_who_never_act_leave_the_exact_model_of_a_fixed_size(strategy):
    """Software faults strike whatever the size, and faults of idle blocks never do."""
    rule = {"after": "200 h", "headroom": 100, "review": "1 h"}
    changes = {"placement": None, "failures.job_mtbf": "1 h", "simulation.resize": rule}
    result = simulate(
        load_scenario("paper", changes, model="refined"),
        block_gpus=strategy[0],
        spare_gpus=strategy[1],
        reserved_blocks=60,
        hours=60_000,
    )
    assert result.losses["resizing"] == 0
    assert result.cett == pytest.approx(result.analytic_cett, abs=0.0015)
    assert result.interruptions_per_h == pytest.approx(result.design.interruptions_per_h, rel=0.01)


def test_resizing_on_the_infinitehbd_trace():
    """Another simulator gave 95.1% with the times on a 15 min grid, so they are put on it."""
    fleet = real_record("infinitehbd").trays
    design, process = hosts(1, 400, {}, reserved=6)
    start, end = (np.ceil(4 * t) / 4 for t in (fleet.outages.start, fleet.outages.end))
    spans = replace(fleet.outages, start=start, end=end)[end > start].merged()
    rng = np.random.default_rng(0)
    found = recorded_run(process, spans.unit, spans.start, spans.end, fleet.hours, rng)
    assert held_share(design) * found["kept"] == pytest.approx(0.951, abs=0.0005)


def test_simulate_accounts_for_all_time_and_says_that_the_model_is_for_a_fixed_size():
    storm = {"share": 0.2, "lasts": "30 d", "factor": 3}
    changes = {"failures.storm": storm, "simulation.resize": {}, "cluster.zones": 1}
    scenario = load_scenario("starter", changes)
    result = simulate(scenario, block_gpus=72, spare_gpus=0, hours=100_000, work_h=50, runs=20)
    assert result.cett + sum(result.losses.values()) == pytest.approx(1, abs=1e-9)
    assert result.losses["resizing"] > 0
    assert result.run_length.finish["p50"].hours < 100
    text = to_text(result)
    assert "at a fixed size" in text and "relative error" not in text
    assert "shapes" not in " ".join(result.notes)
    said = " ".join(optimize(scenario).assumptions)
    assert "[simulation.resize]" in said and "exponential" not in said


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"recovery.scheme": "elastic", "recovery.least_share": 0.9}, "resize has no effect"),
        ({"model": "paper"}, "simulation.resize: model"),
        ({"simulation.resize.headroom": 300}, "headroom = 300.*or fewer"),
        ({"simulation.resize.review": "0 h"}, "simulation.resize.review"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused_by_name(changes, message):
    scenario = load_scenario("paper", {"simulation.resize": {}}, model="refined")
    with pytest.raises(InputError, match=message):
        simulate(load_scenario(scenario, changes), hours=100)


def test_a_run_too_short_to_forget_the_starting_size_is_warned_of():
    keys = {"placement": None, "cluster.racks_per_zone": 48, "simulation.resize": {}}
    scenario = strategies.load_scenario("paper", keys, model="refined")
    run = strategies.simulate(scenario, block_gpus=72, spare_gpus=8, reserved_blocks=2, hours=2e4)
    assert "few_resizes" in [finding.cause for finding in run.findings]


def test_a_job_that_never_runs_at_a_fixed_size_is_still_simulated():
    keys = {"model": "refined", "placement": None, "simulation.resize": {"headroom": 2}}
    design = {"block_gpus": 18, "spare_gpus": 0, "reserved_blocks": 0}
    run = simulate(load_scenario("paper", keys), **design, hours=20_000)
    assert run.analytic_cett < 1e-12 and run.cett > 0.2
