"""Elastic and replica recovery, against enumeration, exact chains and the simulator."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom, poisson

import ctmc
from strategies import evaluate, load_scenario, optimize, simulate
from strategies.model.workloads.groups import missing_states
from strategies.model.workloads.returns import returns_of
from strategies.model.workloads.strikes import at_most_struck
from strategies.scenario.cells import Cells
from strategies.search.best import best
from strategies.search.design import layout_of
from strategies.search.layouts import all_layouts

SCENARIOS = Path(__file__).parent / "scenarios"


def quick_repair(keys=None):
    return load_scenario(SCENARIOS / "elastic_quick_repair.toml", keys or {})


def small(zones, racks, group_blocks, keys=None):
    """Blocks of one rack and 32 GPUs, each of which fails at 0.01 an hour and is down for 5 h."""
    shape = {"cluster.zones": zones, "cluster.racks_per_zone": racks}
    rates = {"failures.tray_mtbf": "400 h", "failures.rack_mtbf": "never"}
    rest = {"repair": {"mttr": "5 h"}, "placement.group_gpus": 32 * group_blocks}
    (layout,) = all_layouts(Cells(quick_repair(shape | rates | rest | (keys or {}))))
    return layout


def random_scenario(seed, scheme):
    """From 0.01 to 0.8 faults in a recovery, and repairs from 10 minutes to two days."""
    rng = np.random.default_rng(seed)

    def one_of(*options):
        return options[rng.integers(len(options))]

    def between(low, high):
        return low * (high / low) ** rng.random()

    zones, racks, trays = one_of(1, 2, 4, 8), one_of(16, 32, 64), one_of(4, 8)
    recovery_h = between(2, 40) / 60
    faults = between(0.01, 0.8) / recovery_h
    mtbf = zones * racks * trays / faults
    mttr = max(1 / 6, min(between(1 / 6, one_of(2, 48)), 0.03 * mtbf / trays))
    failures = {"tray_mtbf": f"{mtbf} h", "rack_mtbf": f"{mtbf / trays * between(10, 100)} h"}
    if rng.random() < 0.25:
        failures["domain"] = [{"racks": "zone", "mtbf": f"{200 * zones / faults} h", "mttr": "2 h"}]
    repair = {"mttr": f"{mttr} h"}
    if rng.random() < 0.4:
        repair["automatic"] = {"share": rng.uniform(0.3, 0.95), "mttr": "10 min"}
    recovery = {
        "scheme": scheme,
        "detect": f"{0.2 * recovery_h} h",
        "restart": f"{0.8 * recovery_h} h",
        "checkpoint_save": f"{between(1, 100)} s",
    }
    period = {"checkpoint_period": f"{min(between(0.05, 2), 1 / faults)} h"}
    if scheme == "elastic":
        recovery |= {"least_share": one_of(0.25, 0.5, 0.75)} | one_of(
            period,
            {"checkpoint_period": "optimal"},
            {"checkpoint_mode": "just-in-time", "step_time": "10 s"},
            {"checkpoint_mode": "asynchronous", "checkpoint_staging": "1 s"} | period,
        )
    else:
        recovery |= {"loss_limit": one_of(3, 8, 20), "stall": f"{between(2, 120)} s"} | period
    block = trays // one_of(1, 1, 2)
    return load_scenario(
        {
            "cluster": {
                "zones": zones,
                "racks_per_zone": racks,
                "trays_per_rack": trays,
                "gpus_per_tray": 1,
            },
            "failures": failures,
            "repair": repair,
            "recovery": recovery,
            "placement": {"group_gpus": block * one_of(1, 2, 3, 4, 8)},
            "strategy": [{"block_gpus": block}],
        }
    )


def error_estimate(design):
    layout = layout_of(design)
    return layout.workload.error_estimate(layout.supply, design.reserved_blocks)


def simulated_error(scenario, **design):
    """The model's relative error, the 95% interval of that, and the model's own estimate."""
    faults = evaluate(scenario, **design).design.interruptions_per_h
    run = simulate(scenario, hours=4e5 / faults, **design)
    spread = run.cett_interval[1] / run.cett - 1
    return run.analytic_cett / run.cett - 1, spread, error_estimate(run.design)


@pytest.mark.parametrize(("reserved", "most"), [(0, 8), (0, 2), (2, 3), (4, 0)])
def test_missing_groups_match_every_state_enumerated(reserved, most):
    power = {"failures.domain": [{"racks": "zone", "mtbf": "90 h", "mttr": "10 h"}]}
    supply, reserves = small(3, 6, 2, power).supply, np.array([reserved])
    held = (6 - reserved) // 2
    zone = [(held - min(held, (6 - n) // 2), 0.9 * binom.pmf(n, 6, 5 / 105)) for n in range(7)]
    exact = np.zeros(3 * held + 1)
    for state in itertools.product([*zone, (held, 0.1)], repeat=3):
        missing, chances = zip(*state, strict=True)
        exact[sum(missing)] += np.prod(chances)
    states = missing_states(supply, reserves, np.array([most]))
    assert states.missing.tolist() == list(range(most + 1))
    assert states.chance == pytest.approx(exact[: most + 1], rel=1e-10, abs=0)
    assert states.beyond.item() == pytest.approx(exact[most + 1 :].sum(), rel=1e-10, abs=0)

    returns = returns_of(supply, reserves, np.array([most]))
    for power in range(4):
        moment = exact[: most + 1] @ np.arange(most + 1) ** power
        assert (returns.chance * returns.missing**power).sum() == pytest.approx(moment, rel=1e-9)


@pytest.mark.parametrize(("group_blocks", "reserved"), [(1, 0), (1, 2), (3, 0), (2, 2)])
@pytest.mark.parametrize("rare", [1, 1e-4])
def test_returns_match_the_exact_chain_of_a_recovery_without_faults(group_blocks, reserved, rare):
    """From the steady state, six blocks with two kinds of repair go through 23 minutes."""
    keys = {"repair.automatic": {"share": 0.8, "mttr": "15 min"}}
    layout = small(1, 6, group_blocks, keys | {"failures.tray_mtbf": f"{400 / rare} h"})
    states = [(quick, slow) for quick in range(7) for slow in range(7 - quick)]
    repairs = [((q, s), (q - 1, s), q / 0.25) for q, s in states if q]
    repairs += [((q, s), (q, s - 1), s / 5) for q, s in states if s]
    failures = [
        ((q, s), after, (6 - q - s) * rate * rare)
        for q, s in states
        for after, rate in (((q + 1, s), 0.008), ((q, s + 1), 0.002))
        if q + s < 6
    ]
    whole, mending = ctmc.Chain(repairs + failures), ctmc.Chain(repairs)
    steady = dict(zip(whole.states, ctmc.steady_state(whole), strict=True))
    start = np.array([steady[state] for state in mending.states])
    later = dict(zip(mending.states, ctmc.transient(mending, start, 23 / 60), strict=True))

    def missing(state):
        return max(0, -((reserved - sum(state)) // group_blocks))

    groups = np.array([(6 - reserved) // group_blocks])
    returns = returns_of(layout.supply, np.array([reserved]), groups)
    regained = sum((steady[state] - later[state]) * missing(state) for state in states)
    rate = sum(later[old] * speed for old, new, speed in repairs if missing(new) < missing(old))
    # The model is exact to first order in the share of blocks that are down.
    share_down = rare * (0.008 * 0.25 + 0.002 * 5)
    assert returns.regained.item() == pytest.approx(regained, rel=share_down, abs=0)
    assert returns.rate.item() == pytest.approx(rate, rel=share_down, abs=0)


@pytest.mark.parametrize(
    ("most", "groups", "single", "shared"),
    [
        (0, 8, 0.01, 0),
        (3, 256, 0.004, 0),
        (7, 7, 1, 0),
        (30, 256, 0.004, 0),
        (1900, 5000, 0.5, 0),
        (4, 10**9, 0, 1.5),
    ],
)
def test_groups_struck_are_binomial_or_poisson(most, groups, single, shared):
    arrays = (np.array([value], dtype=float) for value in (groups, single, shared, 2))
    exact = poisson.cdf(most // 2, shared) * binom.cdf(most, groups, -np.expm1(-single))
    assert at_most_struck(np.array([most]), *arrays).item() == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize(
    "keys",
    [{}, {"repair.automatic": None}, {"repair.automatic": None, "repair.mttr": "10 min"}],
)
def test_groups_that_return_within_a_recovery_cost_what_the_simulator_finds(keys):
    run = simulate(quick_repair(keys), hours=1e6)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.002)
    assert run.design.losses == pytest.approx(run.losses, abs=0.002)
    assert error_estimate(run.design) < 0.01


def test_quick_repairs_favour_the_smaller_group():
    scenario = load_scenario(SCENARIOS / "elastic_wrong_winner.toml")
    assert optimize(scenario).best.group_gpus == 512
    smaller, larger = (simulate(scenario, block_gpus=32, group_gpus=gpus) for gpus in (512, 672))
    assert smaller.goodput_gpus > 1.03 * larger.goodput_gpus


def test_an_elastic_job_that_is_never_short_is_synchronous():
    scenario = load_scenario(SCENARIOS / "elastic_false_cliff.toml")
    whole = load_scenario(
        scenario, {"recovery.scheme": "synchronous", "recovery.least_share": None}
    )
    design = optimize(scenario).best
    assert design.cett == pytest.approx(optimize(whole).best.cett, rel=1e-6)
    assert error_estimate(design) < 1e-6


@pytest.mark.parametrize("scheme", ["elastic", "replica"])
@pytest.mark.long
def test_random_scenarios_are_within_one_percent_or_say_that_they_may_not_be(scheme):
    warned = 0
    for seed in range(20):
        scenario = random_scenario(seed, scheme)
        zone = all_layouts(Cells(scenario))[0].zone
        design = {"block_gpus": zone.trays, "reserved_blocks": int(zone.reserves[0])}
        error, spread, estimate = simulated_error(scenario, **design)
        assert abs(error) < max(0.01, estimate) + spread, seed
        warned += estimate > 0.01
    assert warned <= 4


@pytest.mark.parametrize(
    "keys",
    [
        {
            "cluster": {"zones": 1, "racks_per_zone": 8, "trays_per_rack": 4, "gpus_per_tray": 8},
            "failures.tray_mtbf": "100 h",
            "repair": {"mttr": "3 h"},
            "recovery.checkpoint_period": "5 h",
            "placement.group_gpus": 96,
        },
        {
            "failures.domain": [{"racks": "zone", "mtbf": "60 h", "mttr": "1 h"}],
            "recovery.scheme": "replica",
            "recovery.least_share": None,
            "recovery.loss_limit": 2,
            "recovery.stall": "5 s",
        },
    ],
)
def test_the_estimate_covers_errors_that_pass_one_percent(keys):
    scenario = quick_repair(keys)
    reserved = int(all_layouts(Cells(scenario))[0].zone.reserves[0])
    error, spread, estimate = simulated_error(scenario, block_gpus=32, reserved_blocks=reserved)
    assert 0.01 < abs(error) < estimate + spread


@pytest.mark.parametrize("scheme", ["elastic", "replica"])
@pytest.mark.parametrize("seed", range(15))
def test_the_search_over_many_cells_equals_every_reserve_under_its_ceiling(scheme, seed):
    scenario, rng = random_scenario(seed, scheme), np.random.default_rng(seed)
    spans = {"failures.tray_mtbf": (20, 1e5), "repair.mttr": (0.1, 200)}
    spans |= {"recovery.restart": (1e-3, 2), "recovery.checkpoint_save": (1e-4, 0.04)}
    values = {key: low * (high / low) ** rng.random(400) for key, (low, high) in spans.items()}
    (layout,) = all_layouts(Cells(scenario, values))
    workload, supply, reserves = layout.workload, layout.supply, layout.zone.reserves
    every, ceiling = (
        workload.log_kept(supply, reserves),
        workload.log_ceiling(layout.zone, reserves),
    )
    assert (every <= ceiling).all()
    assert (np.diff(ceiling) >= -1e-12).all()
    expected = (every + np.log(layout.job_share(reserves))).max(axis=1)
    assert best([layout]).log_cett == pytest.approx(expected, abs=1e-11)

    column = rng.integers(len(reserves))
    budget = workload.operate(supply, int(reserves[column]))
    assert budget.kept[:, 0] == pytest.approx(np.exp(every[:, column]), rel=1e-10)
    assert budget.kept + budget.blocked + sum(budget.losses.values()) == pytest.approx(1, abs=1e-9)
    assert all((share >= 0).all() for share in budget.losses.values())
    (alone,) = all_layouts(Cells(scenario, {key: value[:1] for key, value in values.items()}))
    kept = np.exp(workload.log_kept(alone.supply, reserves))
    assert kept[0] == pytest.approx(np.exp(every[0]), rel=1e-9)


@pytest.mark.parametrize("period", ["optimal", "10 min"])
def test_an_elastic_job_without_faults_loses_only_its_saves(period):
    never = {"failures.tray_mtbf": "never", "failures.rack_mtbf": "never"}
    design = optimize(quick_repair(never | {"recovery.checkpoint_period": period})).best
    assert design.cett == pytest.approx(1 if period == "optimal" else 600 / 608)
    assert error_estimate(design) == 0
