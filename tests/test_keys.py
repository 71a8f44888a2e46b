"""Every numeric key of a scenario acts as documented, by arithmetic that shares no product code.

The simulator cannot show this, since it reads the same `Inputs` as the models. A new key fails
`test_no_numeric_key_is_left_out` until it has a case here.
"""

# The cases are a table, with one on each line.
# ruff: noqa: E501

import copy
import csv
import math
import typing
from pathlib import Path

import by_hand
import numpy as np
import pytest
from by_hand import number
from pydantic import BaseModel
from scipy import stats

import strategies
from strategies import evaluate

RESERVED = 2
BASE = {
    "cluster": {"zones": 2, "racks_per_zone": 12, "trays_per_rack": 8, "gpus_per_tray": 4},
    "failures": {"tray_mtbf": "900 h", "rack_mtbf": "3000 h"},
    "repair": {"mttr": "30 h"},
    "recovery": {
        "checkpoint_period": "0.5 h",
        "checkpoint_save": "0.02 h",
        "detect": "0.03 h",
        "restart": "0.1 h",
    },
    "strategy": [{"block_gpus": 32, "spare_gpus": 8}],
}


def changed(tables, changes):
    """Raw tables with dotted keys set or removed. A list stands for its first entry."""
    tables = copy.deepcopy(tables)
    for key, value in changes.items():
        *parents, last = key.split(".")
        node = tables
        for name in parents:
            node = node.setdefault(name, {})
            node = node[0] if isinstance(node, list) else node
        node[last] = copy.deepcopy(value)
        if value is None:
            del node[last]
    return tables


def goodput(tables):
    found = evaluate(tables, reserved_blocks=RESERVED).design.goodput_gpus
    return found, by_hand.design(tables, RESERVED)[0]


def best_goodput(tables):
    """The best of the reserves that leave whole groups."""
    group = tables["placement"]["group_gpus"] // 24
    allowed = [12 - blocks for blocks in range(group, 13, group)]
    expected = max(by_hand.design(tables, reserved)[0] for reserved in allowed)
    return evaluate(tables).design.goodput_gpus, expected


def value(tables):
    """A zone has 12 blocks of 24 working GPUs, of which the job needs 10."""
    goodput, up = by_hand.design(tables, RESERVED)
    credit = tables["spares"]["backfill_value"] * 2 * 24 * (up[11] + 2 * up[12])
    return evaluate(tables, reserved_blocks=RESERVED).design.value_gpus, goodput + credit


def degraded_speed(tables):
    """With instant recoveries, the job lacks its blocks' usual failed trays and one more.

    Trays seldom fail, so no block has two, and only trays interrupt the job.
    """
    design = evaluate(tables, reserved_blocks=0).design
    one = 1 - (1 - 1 / 8) * (1 - tables["performance"]["degraded_overhead"])
    return design.losses["degraded"] / (design.losses["degraded"] + design.cett), one / 24


def goodput_over_phases(tables):
    phases = tables["failures"]["phase"]
    each = [by_hand.design(tables, RESERVED, phase["factor"])[0] for phase in phases]
    found = evaluate(tables, reserved_blocks=RESERVED).design.goodput_gpus
    return found, np.average(each, weights=[number(phase, "lasts") for phase in phases])


def blocking_in_storms(tables):
    """Very long storms are steady states, and very short ones leave only the mean rate."""
    storm = tables["failures"]["storm"]
    share, factor = storm["share"], storm["factor"] if number(storm, "lasts") > 1 else 1
    calm = 1 / (1 - share + share * factor)
    ups = [by_hand.design(tables, RESERVED, rate)[1] for rate in (calm, calm * factor)]
    each = [1 - up[12 - RESERVED :].sum() ** 2 for up in ups]
    found = evaluate(tables, reserved_blocks=RESERVED).design.blocking_probability
    return found, np.average(each, weights=[1 - share, share])


def blocking_in_groups(tables):
    """One zone with 12 groups of one block, whose recovery takes no time."""
    recovery = tables["recovery"]
    least = (
        12 - recovery["loss_limit"]
        if "stall" in recovery
        else math.ceil(12 * recovery["least_share"])
    )
    found = evaluate(tables, reserved_blocks=0).design.blocking_probability
    return found, by_hand.design(tables, 0)[1][:least].sum()


def shortfall(tables):
    least = math.ceil(tables["recovery"]["capacity_gpus"] / 24)
    up = by_hand.design(changed(tables, {"recovery": BASE["recovery"]}), 0)[1]
    return evaluate(tables).design.blocking_probability, up[:least].sum()


def cett_with_stalls(tables):
    """With only software faults, replicas work unless one has struck within the stall."""
    unstalled = math.exp(-number(tables["recovery"], "stall") / 5)
    return evaluate(tables, reserved_blocks=0).design.cett, 24 / 32 * 0.5 / 0.52 * unstalled


def trays_on_order(tables):
    """With instant repairs and no spare trays, orders are a birth-death chain: the 24 blocks fail
    unless they wait for a part, and each order arrives on its own."""
    stock, weights = tables["repair"]["stock"], [1.0]
    load = 8 / 900 * stock["share"] * number(stock, "lead_time")
    for n in range(stock["trays"] + 24):
        weights.append(weights[-1] * (24 - max(n - stock["trays"], 0)) * load / (n + 1))
    found = evaluate(tables, reserved_blocks=RESERVED).design.repair.mean_on_order
    return found, np.average(np.arange(len(weights)), weights=weights)


def blocking_with_a_drain(tables):
    """The job needs 10 blocks of those that are not drained."""
    undrained = changed(tables, {"cluster.racks_per_zone": 12 - tables["maintenance"]["racks"]})
    found = evaluate(tables, reserved_blocks=RESERVED).design.blocking_probability
    return found, 1 - by_hand.design(undrained, 0)[1][10:].sum() ** 2


def cett_between_moves(tables):
    """With no faults, all work between two moves is kept, less the periodic saves."""
    lasts = number(tables["maintenance"], "lasts")
    periods, rest = divmod(lasts - 0.02 - 0.1, 0.5 + 0.02)
    kept = (0.5 * periods + min(rest, 0.5)) / lasts
    return evaluate(tables, reserved_blocks=RESERVED).design.cett, 10 / 12 * 24 / 32 * kept


def yearly_cost(tables):
    """The cluster's bills for 768 GPUs in 24 racks and 2 zones, and the upgrade's own."""
    cost, (upgrade,), result = tables["cost"], tables["upgrade"], strategies.cost(tables)
    bought = 768 * cost["gpu_price"] + 24 * cost["rack_price"] + upgrade["price"]
    energy = (768 * cost["gpu_kw"] + 24 * cost["rack_kw"]) * 8760 * cost["energy_price"]
    bought += tables["repair"].get("stock", {"trays": 0})["trays"] * cost.get("tray_price", 0)
    phases = tables["failures"].get("phase", [{"lasts": "1 h"}])
    crews = np.average(
        [phase.get("crews", 12) for phase in phases], weights=[number(p, "lasts") for p in phases]
    )
    running = energy + 2 * crews * cost["crew_price"] + upgrade["yearly_price"]
    expected = bought * 8760 / number(cost, "lifetime") + running
    return result.yearly_cost + result.upgrades[0].yearly_cost, expected


def strategies_searched(tables):
    """A number that differs between sets of strategies: the sum of their working GPUs."""
    blocks, spares = (
        range(s["min"], s["max"] + 1, s["step"]) if isinstance(s, dict) else s
        for s in (tables["search"]["block_gpus"], tables["search"]["spare_gpus"])
    )
    largest = tables["cluster"].get("scale_up_gpus", 32)
    fitting = [
        b - s for b in blocks for s in spares if largest % b == 0 == b % 4 == s % 4 and s < b
    ]
    fitting = [n for n in fitting if n >= tables.get("job", {}).get("working_gpus_per_block", 1)]
    return sum(d.block_gpus - d.spare_gpus for d in strategies.optimize(tables).ranking), sum(
        fitting
    )


PART = [{"count": 4, "needed": 3, "mtbf": "700 h", "mttr": "50 h"}, {"count": 2, "mtbf": "9000 h"}]
GROUPS = {"cluster.zones": 1, "placement.group_gpus": 24}
GROUPS |= {"recovery.detect": "0 h", "recovery.restart": "0 h"}
REPLICA = GROUPS | {
    "recovery.scheme": "replica",
    "recovery.loss_limit": 1,
    "recovery.stall": "0.1 h",
}
SPAN = {"min": 4, "max": 32, "step": 4}
PRICES = {"gpu_price": 3e4, "rack_price": 2e5, "lifetime": "35000 h", "gpu_kw": 1.2, "rack_kw": 9}

# What is compared, the keys that put a feature in force, and a second value for each key under test.
CASES = [
    (goodput, {}, {"cluster.zones": 3, "cluster.racks_per_zone": 9, "cluster.trays_per_rack": 16, "cluster.gpus_per_tray": 8, "cluster.gpu_speed": 1.7}),
    (goodput, {}, {"strategy.block_gpus": 16, "strategy.spare_gpus": 4, "strategy.llm_scale": 1.2, "strategy.hardware_scale": 0.9}),
    (goodput, {}, {"failures.tray_mtbf": "600 h", "failures.rack_mtbf": "800 h", "failures.job_mtbf": "7 h"}),
    (goodput, {}, {"repair.mttr": "55 h", "repair.rack_mttr": "90 h"}),
    (goodput, {"repair.discipline": "single"}, {"repair.mttr": "55 h"}),
    (goodput, {"repair.discipline": "independent"}, {"repair.mttr": "55 h"}),
    (goodput, {}, {"recovery.checkpoint_period": "2 h", "recovery.checkpoint_save": "0.07 h", "recovery.detect": "0.2 h", "recovery.restart": "0.4 h"}),
    (goodput, {"failures.domain": [{"racks": 2, "mtbf": "2000 h", "mttr": "9 h"}]}, {"failures.domain.racks": 4, "failures.domain.mtbf": "700 h", "failures.domain.mttr": "40 h"}),
    *(
        (goodput, {f"failures.{unit}_mtbf": None, f"failures.{unit}_part": PART, "repair.rack_mttr": "12 h"}, {f"failures.{unit}_part.{key}": value for key, value in {"count": 5, "needed": 2, "mtbf": "400 h", "mttr": None}.items()})
        for unit in ("tray", "rack")
    ),
    (goodput, {"strategy.spare_gpus": 0, "repair.mttr": "10 h"}, {"repair.crews": 1}),
    (goodput, {"strategy.spare_gpus": 0, "repair.crews": 1, "repair.hands_on": "3 h"}, {"repair.hands_on": "8 h"}),
    (goodput, {"failures.rack_mtbf": None, "failures.rack_part": [{"count": 2, "mtbf": "5000 h", "mttr": "90 h"}, {"count": 1, "mtbf": "9000 h"}]}, {"failures.rack_part.mttr": "9 h", "failures.rack_part.count": 3}),
    (trays_on_order, {"strategy.spare_gpus": 0, "repair.mttr": "0.000000001 h", "repair.stock": {"trays": 12, "lead_time": "100 h", "share": 0.8}}, {"repair.stock.trays": 20, "repair.stock.lead_time": "60 h", "repair.stock.share": 0.5}),
    (blocking_with_a_drain, {"maintenance": {"racks": 1, "lasts": "4 h"}}, {"maintenance.racks": 2}),
    (cett_between_moves, {"maintenance": {"racks": 1, "lasts": "4 h"}, "failures": {"tray_mtbf": "never", "rack_mtbf": "never"}}, {"maintenance.lasts": "1.5 h"}),
    (goodput, {"repair.automatic": {"share": 0.6, "mttr": "2 h"}}, {"repair.automatic.share": 0.2, "repair.automatic.mttr": "15 h"}),
    (goodput, {"recovery.restart": {"64": "0.1 h", "256": "0.2 h"}}, {"recovery.restart": {"256": "0.1 h", "4096": "0.9 h"}, "recovery.restart_factor": 3}),
    (degraded_speed, {"strategy": [{"block_gpus": 32, "degraded_gpus": 4}], "performance.degraded_overhead": 0.1, "failures": {"tray_mtbf": "100000000 h", "rack_mtbf": "never"}, "repair.mttr": "0.00001 h", "recovery.detect": "0 h", "recovery.restart": "0 h"}, {"performance.degraded_overhead": 0.3}),
    (value, {"spares.backfill_value": 0.2}, {"spares.backfill_value": 0.5}),
    (goodput, {"spares.swap_time": "0.2 h", "failures.job_mtbf": "7 h"}, {"spares.swap_time": "0.9 h"}),
    (goodput, {"failures.slow": {"mtbf": "9000 h", "speed": 0.8, "found_after": "20 h"}}, {"failures.slow.mtbf": "3000 h", "failures.slow.speed": 0.3, "failures.slow.found_after": "90 h"}),
    (goodput, {"failures.silent": {"mtbf": "9000 h", "found_after": "20 h"}}, {"failures.silent.mtbf": "3000 h", "failures.silent.found_after": "90 h"}),
    (goodput, {"recovery.checkpoint_period": "optimal"}, {"recovery.checkpoint_save": "0.07 h", "recovery.checkpoint_period_floor": "2 h"}),
    (goodput, {"recovery.checkpoint_save": None, "recovery.model_parameters": 4e11, "recovery.bytes_per_parameter": 14, "recovery.checkpoint_bandwidth": "90 GB/s"}, {"recovery.model_parameters": 9e11, "recovery.bytes_per_parameter": 6, "recovery.checkpoint_bandwidth": "20 GB/s"}),
    (goodput, {"recovery.checkpoint_mode": "asynchronous", "recovery.checkpoint_staging": "0.004 h"}, {"recovery.checkpoint_staging": "0.01 h", "recovery.checkpoint_save": "0.3 h"}),
    (goodput, {"recovery.checkpoint_mode": "asynchronous", "recovery.checkpoint_staging": "0.004 h", "recovery.checkpoint_period": "optimal"}, {"recovery.checkpoint_save": "0.9 h"}),
    (goodput, {"recovery.checkpoint_mode": "just-in-time", "recovery.checkpoint_period": None, "recovery.step_time": "0.01 h"}, {"recovery.step_time": "0.2 h", "recovery.checkpoint_save": "0.3 h"}),
    (goodput, {"performance.llm": {"alpha": 0.1, "baseline_gpus": 8}}, {"performance.llm.alpha": 0.4, "performance.llm.baseline_gpus": 64}),
    (goodput, {"performance.llm.measured": {"8": 1.0, "64": 1.3}}, {"performance.llm.measured": {"16": 0.8, "32": 1.1}}),
    (goodput, {"performance.hardware": {"exposed_share": 0.3, "exponent": 0.7, "power_cap": 1.2}}, {"performance.hardware.exposed_share": 0.8, "performance.hardware.exponent": 2, "performance.hardware.power_cap": 1.5}),
    (best_goodput, {"placement.group_gpus": 120}, {"placement.group_gpus": 168, "placement.llm_scale": 0.8}),
    (goodput_over_phases, {"failures.phase": [{"name": "early", "lasts": "3000 h", "factor": 2}, {"name": "late", "lasts": "9000 h", "factor": 0.8}]}, {"failures.phase.lasts": "20000 h", "failures.phase.factor": 3}),
    (blocking_in_storms, {"failures.storm": {"share": 0.2, "lasts": "100000000 h", "factor": 4}}, {"failures.storm.share": 0.4, "failures.storm.factor": 2, "failures.storm.lasts": "0.000001 h"}),
    (blocking_in_groups, GROUPS | {"recovery.scheme": "elastic", "recovery.least_share": 0.9}, {"recovery.least_share": 0.7}),
    (blocking_in_groups, REPLICA, {"recovery.loss_limit": 2}),
    (shortfall, GROUPS | {"recovery": {"scheme": "serving", "detect": "0 h", "restart": "0 h", "capacity_gpus": 250}}, {"recovery.capacity_gpus": 240}),
    (cett_with_stalls, REPLICA | {"failures": {"tray_mtbf": "never", "rack_mtbf": "never", "job_mtbf": "5 h"}}, {"recovery.stall": "0.6 h"}),
    (yearly_cost, {"repair.crews": 12, "cost": PRICES | {"energy_price": 0.1, "crew_price": 1e5}, "upgrade": [{"name": "Quicker", "price": 1e6, "yearly_price": 2e5, "set": {"recovery.restart": "1 min"}}]}, {"cost.gpu_price": 4e4, "cost.rack_price": 0, "cost.lifetime": "50000 h", "cost.gpu_kw": 2, "cost.rack_kw": 30, "cost.energy_price": 0.3, "cost.crew_price": 2e5, "upgrade.price": 3e6, "upgrade.yearly_price": 5e5}),
    (yearly_cost, {"repair.crews": 12, "repair.stock": {"trays": 90, "lead_time": "100 h"}, "failures.phase": [{"lasts": "3000 h", "crews": 9}, {"lasts": "9000 h"}], "cost": PRICES | {"energy_price": 0.1, "crew_price": 1e5, "tray_price": 5e4}, "upgrade": [{"name": "Quicker", "price": 1e6, "yearly_price": 2e5, "set": {"recovery.restart": "1 min"}}]}, {"cost.tray_price": 9e4, "failures.phase.crews": 4}),
    (strategies_searched, {"strategy": None, "search": {"block_gpus": SPAN, "spare_gpus": [0]}}, {"search.block_gpus": [8, 32], "search.block_gpus.min": 16, "search.block_gpus.max": 16, "search.block_gpus.step": 12, "cluster.scale_up_gpus": 16, "job.working_gpus_per_block": 10}),
    (strategies_searched, {"strategy": None, "search": {"block_gpus": [32], "spare_gpus": SPAN | {"max": 12}}}, {"search.spare_gpus": [0, 4], "search.spare_gpus.min": 8, "search.spare_gpus.max": 8, "search.spare_gpus.step": 8}),
]  # fmt: skip


@pytest.mark.parametrize(
    ("measure", "setting", "key", "value"),
    [
        pytest.param(measure, setting, key, value, id=key)
        for measure, setting, values in CASES
        for key, value in values.items()
    ],
)
def test_a_key_acts_as_documented(measure, setting, key, value):
    tables = changed(BASE, setting)
    before, after = measure(tables), measure(changed(tables, {key: value}))
    for found, expected in (before, after):
        assert found == pytest.approx(expected, rel=1e-5 if "storm" in key else 1e-9)
    assert after[1] != pytest.approx(before[1], rel=1e-4)


@pytest.mark.parametrize("discipline", ["batch", "single", "independent"])
def test_crews_that_seldom_run_short_keep_each_disciplines_own_figures(discipline):
    """With 11 crews for 12 blocks the queue is solved, yet hardly a ticket waits.

    Other disciplines are scaled from batch repair, which errs by about the square of the failures
    in one repair time: (8 × 30 / 3000)², or 0.64%. The disciplines differ by 7% or more.
    """
    keys = {"repair.discipline": discipline, "repair.crews": 11, "failures.tray_mtbf": "3000 h"}
    design = evaluate(changed(BASE, keys), reserved_blocks=RESERVED).design
    life, visiting = by_hand.until_out(8, 2, 1 / 3000, [(1, 30)], discipline)
    assert design.tray_outage_mtbf_h == pytest.approx(life, rel=0.01)
    busy = 12 * (visiting + 30) / (life + 30)
    assert design.crew_utilisation == pytest.approx(busy / 11, rel=0.01)


def mixture(hours):
    """A fifth of the times have ten times the mean of the rest, and the whole has a mean of 1."""
    return 0.8 * stats.expon.cdf(hours, scale=1 / 2.8) + 0.2 * stats.expon.cdf(
        hours, scale=10 / 2.8
    )


WEIBULL = stats.weibull_min(0.6, scale=1 / math.gamma(1 + 1 / 0.6)).cdf
SHAPES = [
    ("repair_time", {"shape": "lognormal", "sigma": 1.3}, stats.lognorm(1.3, scale=math.exp(-(1.3**2) / 2)).cdf),
    ("repair_time", {"shape": "weibull", "k": 0.6}, WEIBULL),
    ("repair_time", {"shape": "mixed-exponential", "shares": [0.8, 0.2], "relative_means": [1, 10]}, mixture),
    ("tray_lifetime", {"shape": "weibull", "k": 0.6}, WEIBULL),
]  # fmt: skip


@pytest.mark.parametrize(("key", "shape", "cdf"), SHAPES)
def test_simulated_times_have_the_stated_shape_and_mean(key, shape, cdf, tmp_path):
    one_tray = {"strategy": [{"block_gpus": 4}], "cluster.racks_per_zone": 1}
    tables = changed(BASE, {**one_tray, "failures.rack_mtbf": "never", f"simulation.{key}": shape})
    result = strategies.simulate(tables, hours=10_000)
    strategies.write_simulated_ledger(result, tmp_path / "ledger.csv", hours=500_000)
    repairs, lives, last_end = [], [], {}
    rows = csv.DictReader((tmp_path / "ledger.csv").read_text().splitlines()[1:])
    for row in sorted((r for r in rows if r["end_h"]), key=lambda r: float(r["start_h"])):
        start, end = float(row["start_h"]), float(row["end_h"])
        if row["unit"] in last_end:
            repairs.append((end - start) / 30)
            lives.append((start - last_end[row["unit"]]) / 900)
        last_end[row["unit"]] = end
    assert len(repairs) > 5000
    assert stats.kstest(repairs if key == "repair_time" else lives, cdf).pvalue > 1e-4


def numeric_keys(hint, path=()):
    if hint in (int, float):
        yield ".".join(path)
    elif isinstance(hint, type) and issubclass(hint, BaseModel):
        for name, field in hint.model_fields.items():
            yield from numeric_keys(field.annotation, (*path, name))
    for inner in typing.get_args(hint):
        yield from numeric_keys(inner, path)


# Keys whose effect only a simulated job shows, and the file that follows such a job by hand.
ELSEWHERE = {"simulation.resize.": "test_resize.py"}
ELSEWHERE |= dict.fromkeys(
    ("strategy.degraded_gpus", "search.degraded_gpus", "search.degraded_gpus."), "test_degraded.py"
)


def test_no_numeric_key_is_left_out():
    tested = {key for *_, values in CASES for key in values}
    # Both times take the same table of shapes, and the rules allow a lifetime only a Weibull.
    tested |= {f"simulation.{time}.{key}" for time, *_ in SHAPES for _, s, _ in SHAPES for key in s}
    keys = {key for key in numeric_keys(strategies.Scenario) if not key.startswith("ranges.")}
    for prefix, file in ELSEWHERE.items():
        source = (Path(__file__).parent / file).read_text(encoding="utf-8")
        tested |= {key for key in keys if key.startswith(prefix) and key[len(prefix) :] in source}
    assert not keys - tested
