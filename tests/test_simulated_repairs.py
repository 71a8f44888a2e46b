"""The simulator's repair pipeline and maintenance drain, against answers found another way."""

import math
from dataclasses import replace

import numpy as np
import pytest
from reference_repairs import Zone
from scipy import linalg, stats

from strategies import (
    InputError,
    load_scenario,
    read_ledger,
    replay,
    simulate,
    to_dict,
    to_text,
    write_simulated_ledger,
)
from strategies.findings import Doubt
from strategies.scenario.hours import parse_week
from strategies.scenario.inputs import Inputs
from strategies.scenario.schema import Shapes
from strategies.simulation import hardware, runs, working_hours
from strategies.simulation.campaign import Estimate
from strategies.simulation.jit import entry_point, records
from strategies.simulation.placement import JOINED, LOST, MOVED, STRUCK
from strategies.simulation.process import Process
from strategies.simulation.schemes import job_type

WEEKDAYS = "Mon-Fri 08:00-18:00"
SMALL = {"cluster.zones": 2, "cluster.racks_per_zone": 32}
NO_RACKS = {"failures.rack_mtbf": "never"}
NO_FAILURES = NO_RACKS | {"failures.tray_mtbf": "never"}
DRAIN = {
    "maintenance": {"racks": 2, "lasts": "4 h"},
    "recovery.checkpoint_period": "1 h",
    "recovery.checkpoint_save": "6 min",
    "recovery.detect": "3 min",
    "recovery.restart": "12 min",
}
EVERYTHING = SMALL | {
    "repair.hands_on": "1.5 h",
    "repair.hours": WEEKDAYS,
    "repair.crews": 3,
    "repair.stock": {"trays": 25, "lead_time": "1 week"},
    "maintenance": {"racks": 2, "lasts": "4 h"},
}
GROUPS = {"placement": {"group_gpus": 140}}
SCHEMES = {
    "synchronous": {},
    "elastic": GROUPS | {"recovery.scheme": "elastic", "recovery.least_share": 0.5},
    "replica": GROUPS
    | {"recovery.scheme": "replica", "recovery.loss_limit": 8, "recovery.stall": "1 min"},
    "resized": {"simulation.resize": {"headroom": 2}},
}


def refined(keys):
    return load_scenario("paper", {"placement": None} | keys, model="refined")


def process(keys, *, reserved, trays=36, spares=0):
    """Made with no analytic model, which therefore cannot colour a test."""
    scenario = refined(keys)
    return Process(
        inputs=Inputs.of(scenario),
        shapes=scenario.simulation or Shapes(),
        trays=trays,
        spare_trays=spares,
        reserved_blocks=reserved,
        group_blocks=1,
        period_h=scenario.recovery.checkpoint_period or math.inf,
    )


class Sample:
    """Totals per hour from independent runs."""

    def __init__(self, rows):
        self.columns = {name: np.array([row.get(name, 0) for row in rows]) for name in rows[0]}

    def __getitem__(self, name):
        return self.columns[name].mean()

    def error(self, name):
        return stats.sem(self.columns[name])

    def assert_near(self, name, expected, *, error=0.0, within):
        """Within four standard errors, which must themselves be within a share of the answer."""
        allowed = 4 * math.hypot(self.error(name), error)
        assert abs(self[name] - expected) <= allowed <= within * expected, name


def sample(process, hours, count=32):
    return Sample([runs.steady_run(process, hours / count, 0, index) for index in range(count)])


def test_weekday_repairs_give_the_published_example_s_known_figures():
    found = sample(process({"repair.mttr": "7 h", "repair.hours": WEEKDAYS}, reserved=22), 5e5)
    found.assert_near("kept", 0.541128 * 256 / 234, within=0.01)
    found.assert_near("blocked", 0.224436, within=0.03)
    assert found["hands_on_h"] / found["tickets"] == pytest.approx(7, rel=0.005)


@pytest.mark.parametrize(("crews", "blocked"), [(1, 0.0453589), (2, 0.00486345)])
def test_hands_on_time_gives_the_blocking_of_the_product_form_network(crews, blocked):
    found = sample(process({"repair.hands_on": "1.5 h", "repair.crews": crews}, reserved=22), 1e6)
    found.assert_near("blocked", blocked, within=0.2)
    assert found["tests_h"] / found["tickets"] == pytest.approx(22.5, rel=0.005)
    assert found["crew_hours"] / found["tickets"] == pytest.approx(1.5, rel=0.005)


@pytest.mark.parametrize(
    ("trays", "cett", "interval"), [(1100, 0.2332, 0.0028), (1200, 0.6540, 0.0015)]
)
def test_a_stock_gives_the_cett_of_a_separate_simulator(trays, cett, interval):
    keys = {"repair.stock": {"trays": trays, "lead_time": "4 weeks"}}
    found, held = sample(process(keys, reserved=22), 2e6), 234 / 256
    found.assert_near("kept", cett / held, error=interval / 2 / held, within=0.025 / cett)


def test_backorders_are_the_poisson_loss_where_waiting_thins_no_demand():
    """stockpyl's poisson_loss(18, 15). So few of these 9,216 trays are down that none is missed."""
    keys = NO_RACKS | {"cluster.zones": 1, "failures.tray_mtbf": "921600 h", "repair.mttr": "1 h"}
    keys["repair.stock"] = {"trays": 18, "lead_time": "3000 h", "share": 0.5}
    found = sample(process(keys, reserved=0, trays=1), 2e8)
    found.assert_near("backorder_hours", 0.5176095282584724, within=0.06)
    found.assert_near("empty_hours", stats.poisson.sf(17, 15), within=0.04)
    assert found["part_h"] == pytest.approx(found["backorder_hours"], rel=1e-6)


def test_one_block_with_a_part_a_shift_and_tests_follows_its_periodic_chain():
    """With no stock, its states are up, waiting for the part, hands on, and tests."""
    keys = NO_RACKS | {"cluster.zones": 1, "cluster.racks_per_zone": 1}
    keys |= {"failures.tray_mtbf": "1800 h", "repair.mttr": "9 h", "repair.hands_on": "4 h"}
    keys |= {"repair.hours": "Mon-Fri 22:00-06:00; Sun 20:00-02:00"}
    keys["repair.stock"] = {"trays": 0, "lead_time": "20 h"}
    steps = []
    for start, end, working in parse_week(keys["repair.hours"]).stretches:
        rates = np.array([1 / 50, 1 / 20, working / 4, 1 / 5])
        chain = np.roll(np.diag(rates), 1, axis=1) - np.diag(rates)
        both = linalg.expm((end - start) * np.block([[chain, np.eye(4)], [np.zeros((4, 8))]]))
        steps.append((both[:4, :4], both[:4, 4:], working))
    chance = np.linalg.matrix_power(np.linalg.multi_dot([step[0] for step in steps]), 50)[0]
    shares = np.zeros((2, 4))
    for change, hours, working in steps:
        shares[int(working)] += chance @ hours / 168
        chance = chance @ change

    found = sample(process(keys, reserved=0), 1e7)
    found.assert_near("blocked", 1 - shares[:, 0].sum(), within=0.01)
    found.assert_near("part_h", shares[:, 1].sum(), within=0.02)
    found.assert_near("hours_h", shares[0, 2], within=0.02)
    found.assert_near("hands_on_h", shares[1, 2], within=0.02)
    found.assert_near("tests_h", shares[:, 3].sum(), within=0.02)
    assert found["empty_hours"] == pytest.approx(1)


def against_reference(discipline, spares, hours):
    """Each figure of a small zone with everything at once, by the simulator and the reference."""
    keys = NO_RACKS | {"cluster.zones": 1, "cluster.racks_per_zone": 1}
    keys |= {"failures.tray_mtbf": "400 h", "repair.mttr": "12 h", "repair.hands_on": "2 h"}
    keys |= {"repair.hours": "Mon-Fri 06:00-20:00", "repair.crews": 1}
    keys |= {"repair.discipline": discipline, "repair.automatic": {"share": 0.25, "mttr": "6 h"}}
    keys["repair.stock"] = {"trays": 2, "lead_time": "60 h", "share": 0.8}
    zone = Zone(
        **{"blocks": 3, "trays": 12, "spares": spares, "reserved": 0, "discipline": discipline},
        **{"tray_mtbf": 400, "hands_on": 2, "tests": 10, "crews": 1, "opens": 6, "closes": 20},
        **{"automatic_share": 0.25, "automatic_mttr": 6, "stock": 2, "lead": 60, "share": 0.8},
    )
    found = sample(process(keys, reserved=0, trays=12, spares=spares), 20 * hours)
    return found, Sample(zone.run(hours / 30, 30, seed=0))


@pytest.mark.parametrize("discipline", ["batch", "single", "independent"])
def test_everything_at_once_agrees_with_a_plain_reference(discipline):
    found, expected = against_reference(discipline, spares=2, hours=2e5)
    assert len(expected.columns) == 11
    for name in expected.columns:
        found.assert_near(name, expected[name], error=expected.error(name), within=0.25)


@entry_point
def _finishes(clock, starts, work_h):
    ends = np.empty(len(starts))
    for index, now in enumerate(starts):
        working_hours.set_time(clock, now)
        ends[index] = working_hours.time_after(clock, now, work_h)
    return ends


@pytest.mark.parametrize("hours", [WEEKDAYS, "Sat-Sun 22:00-06:00", "Mon 8-12, 13-17", "24x5"])
@pytest.mark.parametrize("work_h", [1, 10, 130])
def test_hands_on_work_ends_when_counting_the_hours_says(hours, work_h):
    week, offset, starts = parse_week(hours), 37, np.arange(0.0, 2000, 7)
    hour = (np.arange(6000) + offset) % 168
    worked = np.r_[0, np.cumsum(sum((a <= hour) & (hour < b) for a, b in week.shifts))]
    expected = np.searchsorted(worked, worked[starts.astype(int)] + work_h)
    found = _finishes(working_hours.new_clock(week, offset), starts, float(work_h))
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_shape_applies_to_each_stage_on_its_own():
    keys = SMALL | NO_RACKS | {"repair.hands_on": "2 h", "simulation.repair_time": "fixed"}
    always = runs.outages(process(keys, reserved=4), 1000, 0)
    assert [end - start for *_, start, end in always[:50]] == pytest.approx([24] * 50)
    shifts = runs.outages(process(keys | {"repair.hours": WEEKDAYS}, reserved=4), 2000, 0)
    day, hour = np.divmod([end - 22 for *_, end in shifts if end < math.inf], 24)
    assert len(day) > 100 and (day % 7 < 5).all() and (hour > 8).all() and (hour < 18.001).all()


@pytest.mark.parametrize("discipline", ["batch", "single", "independent"])
@pytest.mark.parametrize("spares", [1, 3])
def test_skipping_the_tests_that_nothing_waits_for_changes_no_total(
    discipline, spares, monkeypatch
):
    keys = EVERYTHING | {"repair.discipline": discipline, "failures.tray_mtbf": "8000 h"}
    planned = process(keys, reserved=8, spares=spares)
    skipped = runs.steady_run(planned, 5000, 0, 0)
    monkeypatch.setattr(hardware, "_most_failed_to_skip_tests", lambda _: 0)
    assert skipped == pytest.approx(runs.steady_run(planned, 5000, 0, 0), rel=1e-9)


def test_a_run_of_part_of_a_week_is_not_biased():
    keys = SMALL | {"repair.hours": WEEKDAYS, "repair.mttr": "2 h"}
    found = sample(process(keys, reserved=4), 300 * 20, count=300)
    found.assert_near("duty_hours", 50 / 168, within=0.2)


def test_the_warm_up_brings_the_orders_to_their_steady_state():
    """Too few crews thin the demand, which the first guess at the orders does not know."""
    keys = SMALL | NO_RACKS | {"repair.crews": 1, "repair.mttr": "48 h"}
    keys["repair.stock"] = {"trays": 50, "lead_time": "8 weeks"}
    short = process(keys, reserved=4)
    first, later = sample(short, 200 * 100, count=200), sample(short, 1e7)
    error = later.error("backorder_hours")
    first.assert_near("backorder_hours", later["backorder_hours"], error=error, within=0.3)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_with_no_failures_a_drain_costs_its_pauses(scheme):
    """Of each 4 h, 0.3 h is the pause, and the rest holds three saves of 0.1 h."""
    keys = SMALL | NO_FAILURES | DRAIN | SCHEMES[scheme]
    found = runs.steady_run(process(keys, reserved=4), 4000, 0, 0)
    assert found["kept"] == pytest.approx(3.4 / 4)
    assert found["maintenance"] == pytest.approx(0.3 / 4)
    assert found["checkpoint_saves"] == pytest.approx(0.3 / 4)
    assert found["interruptions"] == found["blocked"] == found["restart"] == 0


def test_between_moves_only_work_with_no_later_fault_is_kept():
    """With no periodic save, work at time s needs no fault from s − D until the move has saved."""
    keys = SMALL | NO_FAILURES | DRAIN | {"failures.job_mtbf": "3 h"}
    found = sample(replace(process(keys, reserved=4), period_h=math.inf), 5e5)
    expected = 3 * math.exp(-(0.1 + 0.25) / 3) * -math.expm1(-3.7 / 3) / 4
    found.assert_near("kept", expected, within=0.015)
    assert found["maintenance"] == pytest.approx(0.3 / 4, rel=1e-3)


@pytest.mark.parametrize(("drained", "reserved", "trays"), [(2, 5, 36), (20, 21, 36), (3, 9, 18)])
def test_the_racks_that_are_not_drained_are_down_independently(drained, reserved, trays):
    keys = SMALL | NO_RACKS | {"maintenance": {"racks": drained, "lasts": "4 h"}}
    found, per_rack = sample(process(keys, reserved=reserved, trays=trays), 8e5), 36 // trays
    down = 1 - 1 / (1 + 24 * trays / 20_000)
    covered = stats.binom.cdf(reserved - drained * per_rack, (32 - drained) * per_rack, down)
    found.assert_near("blocked", 1 - covered**2, within=0.1)
    rate = 2 * (32 * per_rack - reserved) * trays / 20_000
    assert found["interruptions"] / (1 - found["blocked"]) == pytest.approx(rate, rel=0.03)


@pytest.mark.parametrize(
    ("scheme", "script", "expected"),
    [
        # Work resumes at 1.0; saves end at 2.1 and 3.2.
        ("synchronous", [], {"kept": 2.7, "maintenance": 0.3, "restart": 0}),
        # A fault in the save loses the work, and its recovery ends at 1.0 with the pause.
        ("synchronous", [(0.75, STRUCK)], {"kept": 2, "maintenance": 0.3, "interruptions": 1}),
        # A fault after the save loses nothing, and its recovery runs on to 1.15.
        ("synchronous", [(0.9, STRUCK)], {"kept": 2.7, "restart": 0.15, "interruptions": 1}),
        # A move that blocks the job still saves, even if the blocks are back before it has.
        ("synchronous", [(0.7, LOST), (3, JOINED)], {"kept": 0.7, "blocked": 2.3, "detect": 0.05}),
        ("synchronous", [(0.7, LOST), (0.72, JOINED)], {"kept": 2.7, "maintenance": 0.28}),
        ("resized", [(0.7, LOST), (3, JOINED)], {"kept": 0.7, "blocked": 2.3, "detect": 0.05}),
        # Shrinking for a move is no interruption, and the work before it was at the full size.
        ("elastic", [(0.7, LOST)], {"kept": 0.7 + 2 * 63 / 64, "maintenance": 0.3 * 63 / 64}),
        ("replica", [(0.7, LOST)], {"kept": 0.7 + 2.8 * 63 / 64, "stall": 0}),
    ],
)
def test_a_job_lives_through_a_scripted_move(scheme, script, expected):
    planned = process(SMALL | DRAIN | SCHEMES[scheme], reserved=0)
    job = job_type(planned)(planned, np.ones(64, dtype=np.int32), 0.0)
    reports = records(1 + len(script), floats="time", ints="kind group")
    reports["time"], reports["kind"] = np.transpose([(0.7, MOVED), *script])
    job.play(reports, 4.0)
    expected = {"interruptions": 0} | expected
    assert {name: job.totals()[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_losses_sum_to_one_with_everything_at_once(scheme):
    storm = {"share": 0.1, "lasts": "2 d", "factor": 4}
    keys = EVERYTHING | SCHEMES[scheme] | {"failures.storm": storm, "recovery.restart": "3 min"}
    keys |= {"simulation.tray_lifetime": {"shape": "weibull", "k": 1.5}}
    result = simulate(refined(keys), block_gpus=72, spare_gpus=2, reserved_blocks=6, hours=1e5)
    assert result.cett + sum(result.losses.values()) == pytest.approx(1, abs=1e-4)
    assert min(result.losses.values()) >= 0
    drained = 2 / 32 * 35 / 36
    assert drained < result.losses["maintenance"] < drained + 3.01 / 240
    assert result.repair.part_h > 0 and result.repair.hours_h > 0


def test_crews_are_busy_for_a_share_of_their_own_time_on_duty():
    phases = [{"name": "new", "lasts": "1 year"}, {"name": "old", "lasts": "4 years", "crews": 6}]
    scenario = refined(EVERYTHING | NO_RACKS | {"failures.phase": phases})
    result = simulate(scenario, block_gpus=72, spare_gpus=0, reserved_blocks=12, hours=3e5)
    work_h = result.failures / result.hours * 1.5
    assert result.crew_utilisation == pytest.approx(work_h / (2 * 6 * 50 / 168), rel=0.03)
    text = to_text(result)
    assert "Waiting for working hours" in text and "the shelf, in old" in text


def test_only_the_features_in_use_are_reported():
    def run(keys):
        return simulate(refined(SMALL | keys), block_gpus=72, spare_gpus=0, hours=2e4)

    neutral = {"repair.hands_on": "24 h", "repair.hours": "24x7"}
    plain, same = run({}), run(neutral | {"maintenance": {"racks": 0, "lasts": "4 h"}})
    assert (same.cett, same.losses, same.repair) == (plain.cett, plain.losses, None)
    assert "ticket" not in to_text(plain) and "maintenance" not in plain.losses
    staged = run({"repair.hands_on": "2 h"})
    assert to_dict(staged)["repair"]["mean_backorders"] is None
    assert "Tests (h)" in to_text(staged) and "shelf" not in to_text(staged)


def test_the_interval_allows_for_a_loss_that_few_replications_hold():
    covered = {False: 0, True: 0}
    for losses in np.random.default_rng(0).gamma(0.4, 1 / 0.4, (600, 32)):
        for skewed in covered:
            found = Estimate(1.0, skewed=skewed)
            for loss in losses.tolist():
                found.add({"kept": 1 - loss / 100})
            covered[skewed] += abs(found.means["kept"] - 0.99) < found.half_width
    quantile = stats.t.ppf(0.975, 31)
    quantile += stats.skew(losses) * (2 * quantile**2 + 1) / 6 / math.sqrt(32)
    assert found.half_width == pytest.approx(quantile * stats.sem(losses) / 100)
    assert covered[False] < 0.93 * 600 < covered[True]


def test_a_run_of_few_lead_times_is_doubted():
    def doubts(hours):
        result = simulate(
            refined(EVERYTHING), block_gpus=72, spare_gpus=8, reserved_blocks=6, hours=hours
        )
        return [finding.cause for finding in result.findings]

    assert Doubt.FEW_LEAD_TIMES in doubts(168 * 40)
    assert Doubt.FEW_LEAD_TIMES not in doubts(168 * 2000)


@pytest.mark.parametrize(
    ("keys", "hours", "message"),
    [
        ({"maintenance": {"racks": 20, "lasts": "10 min"}}, 1e9, "lengthen maintenance.lasts"),
        (
            {"maintenance": {"racks": 1, "lasts": "20 min"}, "recovery.checkpoint_save": "30 min"}
            | {"recovery.checkpoint_mode": "asynchronous", "recovery.checkpoint_staging": "1 s"}
            | {"recovery.checkpoint_period": "1 h"},
            1e4,
            "maintenance.lasts = 20 min",
        ),
    ],
)
def test_a_drain_that_cannot_be_simulated_is_refused(keys, hours, message):
    with pytest.raises(InputError, match=message):
        simulate(
            refined(SMALL | keys), block_gpus=72, spare_gpus=8, reserved_blocks=24, hours=hours
        )


def test_a_rack_s_part_with_its_own_mttr_is_in_the_ledger(tmp_path):
    part = {"name": "pump", "mtbf": "2000 h", "mttr": "3 h"}
    keys = SMALL | {
        "failures.rack_mtbf": None,
        "failures.rack_part": [part],
        "simulation.repair_time": "fixed",
    }
    result = simulate(refined(keys), block_gpus=72, spare_gpus=8, hours=2000)
    write_simulated_ledger(result, path := tmp_path / "ledger.csv", hours=20_000)
    rows = [line.split(",") for line in path.read_text().splitlines() if line.startswith(",rack")]
    assert len(rows) == pytest.approx(64 * 10, rel=0.15)
    assert [float(end) - float(start) for *_, start, end in rows[:20]] == pytest.approx([3] * 20)


def test_a_replay_drains_racks_and_drops_what_the_record_already_holds():
    def run(keys):
        design = {"block_gpus": 72, "spare_gpus": 8, "reserved_blocks": 12}
        return replay(read_ledger("example"), scenario=refined(keys), **design)

    result, plain = run(EVERYTHING), run(SMALL).history
    history, said = result.history, " ".join(result.notes)
    assert all(f"repair.{key}" in said for key in ("hands_on", "hours", "stock"))
    running = 20 / 32 * 8 / 9 - history.losses["blocked"]
    costs = Inputs.of(history.scenario).checkpoints
    pauses = running * (costs.save_h + costs.restart_h).item() / 4
    assert history.losses["maintenance"] == pytest.approx(2 / 32 * 8 / 9 + pauses, rel=0.003)
    assert plain.cett - pauses * 1.1 < history.cett < plain.cett - pauses / 2
