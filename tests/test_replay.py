"""Designs tested on records: the fitted one, the best in hindsight, and the back-test."""

import numpy as np
import pytest
from real_records import real_record

from strategies import (
    fit,
    load_scenario,
    optimize,
    plot,
    read_ledger,
    replay,
    to_text,
    write_fitted_scenario,
)
from strategies.scenario.cells import Cells
from strategies.search.layouts import all_layouts
from strategies.search.ranking import pick
from strategies.search.work_out import work_out
from strategies.simulation import recorded
from strategies.studies.records.hindsight import Tried
from strategies.studies.records.record_copies import Copies
from strategies.studies.simulate import process_of

USUAL = {"checkpoint_period": "optimal", "checkpoint_save": "5 s", "detect": "60 s"}
FREE = {"checkpoint_period": "1 s", "checkpoint_save": "0 s", "detect": "0 s", "restart": "0 s"}


def cluster(racks, trays=1, zones=1, **changes):
    sizes = {"zones": zones, "racks_per_zone": racks, "trays_per_rack": trays, "gpus_per_tray": 8}
    tables = {
        "cluster": sizes,
        "failures": {"tray_mtbf": "10000 h", "rack_mtbf": "never"},
        "repair": {"mttr": "24 h"},
        "recovery": USUAL | {"restart": "6 min"},
    }
    return load_scenario(tables, changes)


@pytest.fixture
def ledger_of(tmp_path):
    def read(rows, units, hours, **options):
        lines = ["unit,rack,start_h,end_h", *(",".join(map(str, row)) for row in rows)]
        (tmp_path / "record.csv").write_text("\n".join(lines))
        return read_ledger(tmp_path / "record.csv", units=units, start=0, end=hours, **options)

    return read


def bursty(seed, units, hours=3000, failures=150):
    """Steady failures, and a third as many again within 100 hours of the first half."""
    rng = np.random.default_rng(seed)
    starts = np.r_[rng.uniform(0, hours, failures), rng.uniform(500, 600, failures // 3)].round(3)
    return [(f"u{rng.integers(units)}", "", t, round(t + rng.exponential(20), 3)) for t in starts]


def test_a_record_worked_by_hand_at_a_fixed_size_resized_and_elastic(ledger_of):
    """Three of ten units are down from hour 20 to hour 60, and one is spare."""
    ledger = ledger_of([(unit, "", 20, 60) for unit in "abc"], 10, 100)
    rule = {"after": "2 h", "takes": "3 h", "headroom": 1, "review": "10 h"}
    scenario = cluster(10, recovery=FREE, **{"simulation.resize": rule})
    history = replay(ledger, scenario=scenario, reserved_blocks=1).history
    found = history.outcomes
    expected = {
        "fixed": 0.9 * 0.6,
        "resized": 0.9 * 0.2 + 0.6 * 0.35 + 0.9 * 0.37,
        "elastic": 0.9 * 0.6 + 0.7 * 0.4,
        "elastic_without_spares": 0.6 + 0.7 * 0.4,
        "best": 0.7,
    }
    assert {name: getattr(found, name).cett for name in expected} == pytest.approx(
        expected, abs=1e-4
    )
    assert (history.cett, found.best.design.reserved_blocks) == (found.fixed.cett, 3)
    assert history.in_step is None and history.model_between_bounds is None


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"placement.group_gpus": [32, 48], "placement.llm_scale": [1, 1.02]},
        {"placement.group_gpus": 32, "recovery.scheme": "elastic", "recovery.least_share": 0.9},
        {
            "placement.group_gpus": 32,
            "recovery": FREE | {"scheme": "replica", "stall": "20 s", "loss_limit": 1},
        },
    ],
    ids=["synchronous", "two group sizes", "elastic", "replica"],
)
def test_the_search_finds_what_running_every_design_finds(ledger_of, changes):
    ledger = ledger_of(bursty(len(changes), 48), 48, 3000)
    strategies = [{"block_gpus": 24}, {"block_gpus": 24, "spare_gpus": 8}, {"block_gpus": 8}]
    history = replay(ledger, scenario=cluster(8, 3, 2, strategy=strategies, **changes)).history
    scenario, copies = history.scenario, Copies(ledger, history.scenario, 0)
    designs = [
        work_out(layout, int(reserved))
        for layout in all_layouts(Cells(scenario))
        for reserved in layout.zone.reserves
    ]
    most = max(Tried(d, copies.run(process_of(scenario, d))).goodput_gpus for d in designs)
    assert history.outcomes.best.goodput_gpus == pytest.approx(most, rel=1e-9)


def test_blocks_down_are_counted_as_plain_arrays_count_them():
    rng, scenario = np.random.default_rng(1), cluster(3, 4, 2)
    process = process_of(scenario, pick(scenario, 16, 8)[0])
    target = np.arange(24 + 6)  # Each tray and each rack has one outage.
    start = rng.uniform(0, 80, 30)
    end, moments = start + rng.uniform(0, 50, 30), np.linspace(0.5, 99.5, 100)
    down = (start < moments[:, None]) & (moments[:, None] < end)
    out = down[:, :24].reshape(100, 12, 2).all(axis=2) | down[:, 24:].repeat(2, axis=1)
    found = recorded.blocks_down(process, recorded.events_of(target, start, end, 100), moments)
    assert (found == out.reshape(100, 2, 6).sum(axis=2)).all()


def test_a_fitted_file_is_tested_with_the_design_that_optimize_gives_it(ledger_of, tmp_path):
    ledger, path = ledger_of(bursty(0, 72), 72, 3000), tmp_path / "fitted.toml"
    base = load_scenario("starter", {"cluster.racks_per_zone": 12, "repair.crews": 1})
    assert write_fitted_scenario(fit(ledger), path, base=base).failures.storm
    recommended = optimize(path).best
    from_file, from_base = (replay(ledger, scenario=source).history for source in (path, base))
    for history in (from_file, from_base):
        assert history.design.strategy == recommended.strategy
        assert history.design.reserved_blocks == recommended.reserved_blocks
        assert history.design.cett == pytest.approx(recommended.cett, rel=1e-9)
    assert from_file.outcomes.as_written is None
    own = optimize(base).best
    assert from_base.outcomes.as_written.design.reserved_blocks == own.reserved_blocks
    assert from_base.as_written_model_cett == own.cett
    assert from_base.as_written_phase is None


def test_the_promise_for_a_life_of_phases_is_that_of_the_phase_that_is_replayed(ledger_of):
    phases = [{"lasts": "1 year", "factor": 8}, {"name": "mature", "lasts": "4 years"}]
    base = load_scenario("starter", {"cluster.racks_per_zone": 12, "failures.phase": phases})
    result = replay(ledger_of(bursty(0, 72), 72, 3000), scenario=base)
    mature = optimize(base).best.phases[1]
    assert result.history.outcomes.as_written.design.reserved_blocks == mature.reserved_blocks
    assert result.history.as_written_model_cett == mature.cett
    assert "in its longest phase, mature," in to_text(result, "markdown")


def test_copies_in_step_are_blocked_as_the_record_is_and_shifted_ones_less(ledger_of):
    ledger = ledger_of(bursty(3, 40), 40, 3000)
    result = replay(ledger, spares=3, scenario=cluster(200), reserved_blocks=15)
    history, in_step = result.history, result.history.in_step.planned
    assert history.copies == 5
    assert in_step.blocking_probability == pytest.approx(result.recorded.blocked_share, rel=1e-9)
    assert history.blocking_probability < in_step.blocking_probability
    between = in_step.cett <= history.design.cett <= history.cett
    assert (
        history.model_between_bounds
        == between
        == ("between the two" in to_text(result, "markdown"))
    )


def test_copies_in_step_interrupt_the_job_as_often_as_shifted_ones(ledger_of):
    rng = np.random.default_rng(0)
    rows = [(f"u{rng.integers(20)}", "", t, t + 0.01) for t in rng.uniform(0, 1999, 200).round(1)]
    ledger = ledger_of(rows, 20, 2000)
    history = replay(ledger, scenario=cluster(200), reserved_blocks=12).history
    assert history.cett < 0.8
    assert history.in_step.planned.cett == pytest.approx(history.cett, abs=0.005)


@pytest.mark.parametrize(("units", "trays", "racks"), [(16, 18, 8), (36, 6, 18), (36, 6, 6)])
@pytest.mark.parametrize("in_step", [False, True])
def test_copies_keep_the_records_downtime_for_each_tray(ledger_of, units, trays, racks, in_step):
    ledger = ledger_of([*bursty(1, units), ("u1", "", 0, 40), ("u1", "", 2900, "")], units, 3000)
    events = Copies(ledger, cluster(racks, trays), 0, in_step).layouts[0]
    change = (events["kind"] == 1) * 1 - (events["kind"] == 0)
    recorded_hours = ledger.trays.outages.hours_within(0, 3000).sum()
    assert change @ (3000 - events["time"]) == pytest.approx(recorded_hours * racks * trays / units)
    for tray in np.unique(events["target"]):
        assert set(change[events["target"] == tray].cumsum()) <= {0, 1}


def test_a_racks_outage_takes_out_all_of_its_blocks(ledger_of):
    ledger = ledger_of([("", "r1", 10, 30), ("a", "r2", 50, 55)], 8, 100, racks=2)
    scenario = cluster(2, 4, recovery=FREE)
    for reserved, blocked in ((0, 0.25), (3, 0.2), (4, 0)):
        history = replay(ledger, scenario=scenario, block_gpus=8, reserved_blocks=reserved).history
        assert history.blocking_probability == pytest.approx(blocked)


@pytest.mark.parametrize("rows", [[("a", "", 5, 6)], [("a", "", 5, 5)], [("a", "", 1999, "")]])
def test_software_faults_are_replayed_beside_however_thin_a_record(ledger_of, rows):
    scenario = cluster(10, **{"failures.job_mtbf": "2 h"})
    history = replay(ledger_of(rows, 10, 2000), scenario=scenario, reserved_blocks=9).history
    assert history.design.cett < 0.095
    assert history.cett == pytest.approx(history.design.cett, rel=0.005)


def test_the_back_test_prices_unneeded_insurance_and_admits_an_unforeseen_burst(ledger_of):
    rows = bursty(5, 200, failures=300)
    early = replay(ledger_of(rows, 200, 3000))
    test = early.back_test
    assert test.fitted_storm and test.storm.spares > test.independent.spares
    assert test.storm.running_share == pytest.approx(1 - test.storm.spares / 200)
    price = test.hindsight.running_share - test.storm.running_share
    assert f"unneeded insurance cost {price:.2%}" in to_text(early, "markdown")

    late = replay(
        ledger_of([(u, "", 3000 - b, 3000 - a) for u, _, a, b in rows if b < 3000], 200, 3000)
    )
    test = late.back_test
    assert test.fitted_storm is None and test.storm == test.independent
    assert test.most_down_after > 2 * test.most_down_before
    text = to_text(late, "markdown")
    assert f"where {test.hindsight_spares} were needed" in text and "insurance" not in text


def test_the_designs_warnings_progress_and_the_figure(ledger_of):
    steps, scenario = [], cluster(40, **{"placement.group_gpus": 64})
    result = replay(
        ledger_of(bursty(0, 20), 20, 3000),
        scenario=scenario,
        reserved_blocks=3,
        progress=lambda step, done, total: steps.append((done, total)),
    )
    assert any("breaks the placement rule" in warning for warning in result.warnings)
    assert to_text(result).startswith("Covering")
    assert steps == [(done, len(steps)) for done in range(len(steps))]
    labels = plot(result).axes[1].get_legend_handles_labels()[1]
    assert {"Copies shifted", "Copies in step", "Tested: 3"} <= set(labels)


@pytest.mark.parametrize(
    ("name", "units", "spares", "share"),
    [
        ("infinitehbd", 400, 32, 0.918),
        pytest.param("google", 12477, 143, 0.985, marks=pytest.mark.long),
    ],
)
def test_on_real_records_the_promise_holds_and_the_design_is_nearly_the_best(
    name, units, spares, share
):
    """With free checkpoints, the best design is the one that another program found."""
    ledger = real_record(name)
    free = replay(ledger, scenario=cluster(units, recovery=FREE | {"checkpoint_period": "0.01 s"}))
    best = free.history.outcomes.best
    assert (best.design.reserved_blocks, round(best.cett, 3)) == (spares, share)
    assert free.history.design.cett == pytest.approx(free.history.cett, abs=0.02)
    assert best.cett - free.history.cett < 0.02


def test_evenly_spaced_failures_favour_a_smaller_job_than_the_model_does(ledger_of):
    """With a failure every 30 min and an hour's restart, the whole cluster never does any work."""
    rng = np.random.default_rng(2)
    rows = [(f"u{rng.integers(200)}", "", t, t + 0.001) for t in np.arange(1, 400) / 2]
    ledger = ledger_of(rows, 200, 200)
    result = replay(ledger, scenario=cluster(200, **{"recovery.restart": "60 min"}))
    history = result.history
    scenario, copies = history.scenario, Copies(ledger, history.scenario, 0)
    designs = [pick(scenario, reserved_blocks=reserved)[0] for reserved in range(0, 200, 5)]
    most = max(Tried(d, copies.run(process_of(scenario, d))).goodput_gpus for d in designs)
    assert history.outcomes.best.goodput_gpus == pytest.approx(most, rel=0.02)
    assert history.outcomes.best.design.reserved_blocks > history.design.reserved_blocks + 10
    assert any("points more CETT" in warning for warning in result.warnings)
    assert "`sparing replay`" not in " ".join(result.warnings)


def test_a_window_with_no_failure_loses_nothing(ledger_of):
    history = replay(ledger_of([("a", "", 500, 510)], 10, 100), scenario=cluster(30)).history
    assert history.cett == pytest.approx(1, abs=1e-4)
