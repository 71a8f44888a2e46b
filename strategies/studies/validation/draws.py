"""Seeded, plausible scenarios that combine features.

A scenario is built up by the functions in `_BASICS` and `_FEATURES`. Each is given the scenario so
far and returns the keys to change. Each has a random stream of its own, seeded by its name, so a
new feature changes only the scenarios that it joins. To add one, write its function and list it.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from strategies.scenario.loading import load_scenario
from strategies.scenario.reserves import Reserve, listed
from strategies.scenario.schema import Scenario
from strategies.search.design import layout_of, schedule_of
from strategies.search.ranking import best_design
from strategies.search.unequal.lattice import moved_with_largest
from strategies.studies.validation import repair_draws
from strategies.studies.validation.cases import Trial
from strategies.studies.validation.chance import (
    MINUTE,
    SECOND,
    WEEK,
    Keys,
    between,
    one_of,
    tray_mtbf_h,
    written,
)

Feature = Callable[[Scenario, Generator], Keys]

_RACKS = ((36, 2), (18, 4), (16, 4), (4, 8), (2, 8), (8, 8), (8, 2), (72, 8))
"""Trays in a rack, and GPUs in a tray."""
START = {
    "cluster": {"zones": 1, "racks_per_zone": 1, "trays_per_rack": 1, "gpus_per_tray": 1},
    "failures": {"tray_mtbf": "never", "rack_mtbf": "never"},
    "repair": {"mttr": "1 h"},
    "recovery": dict.fromkeys(("checkpoint_period", "checkpoint_save", "detect", "restart"), "1 s"),
}


def draw(seed: int, index: int) -> Trial:
    """One of a seed's designs. It does not depend on how many others are drawn."""

    def stream(function: Callable[..., Any]) -> Generator:
        return np.random.default_rng([seed, index, zlib.crc32(function.__name__.encode())])

    scenario, names = load_scenario(START), []
    for basic in _BASICS:
        scenario = load_scenario(scenario, basic(scenario, stream(basic)))
    for feature, chance in _FEATURES.items():
        rng = stream(feature)
        if rng.random() < chance and (keys := feature(scenario, rng)):
            scenario = load_scenario(scenario, keys)
            names.append(feature.__name__.replace("_", " "))
    name = f"{index + 1}: {', '.join(names) or 'plain'}"
    return Trial(name, scenario, reserve(scenario, stream(reserve)), tuple(names))


def cluster(scenario: Scenario, rng: Generator) -> Keys:
    """16 to 150,000 GPUs, more often large than small, in blocks of a whole rack."""
    gpus = between(rng, one_of(rng, (16, 4000)), 150_000)
    trays, tray_gpus = one_of(rng, [rack for rack in _RACKS if math.prod(rack) <= gpus])
    racks = int(gpus / (trays * tray_gpus))
    zones = one_of(rng, [n for n in (1, 1, 2, 3, 4, 8, 16) if n == 1 or racks >= 8 * n])
    per_zone = racks // zones
    return {
        "cluster.zones": zones,
        "cluster.racks_per_zone": per_zone - per_zone % 4 if per_zone > 8 else per_zone,
        "cluster.trays_per_rack": trays,
        "cluster.gpus_per_tray": tray_gpus,
        "strategy": [{"block_gpus": trays * tray_gpus}],
    }


def failures(scenario: Scenario, rng: Generator) -> Keys:
    """A fault every 10,000 to 300,000 hours for each GPU."""
    tray_h = between(rng, 10_000, 300_000) / scenario.cluster.gpus_per_tray
    return {
        "failures.tray_mtbf": written(tray_h),
        "failures.rack_mtbf": written(between(rng, 2000, 200_000)),
    }


def repairs(scenario: Scenario, rng: Generator) -> Keys:
    """Ten minutes to a week, more often long than short."""
    return {"repair.mttr": written(between(rng, one_of(rng, (10 * MINUTE, 8)), WEEK))}


def recovery(scenario: Scenario, rng: Generator) -> Keys:
    """Times that suit the job's MTBF, with a period within three times of Young's (1974)."""
    mtbf_h = tray_mtbf_h(scenario) / (scenario.cluster.racks * scenario.cluster.trays_per_rack)
    save_h = between(rng, 0.5 * SECOND, min(5 * MINUTE, mtbf_h / 20))
    period_h = min(math.sqrt(2 * save_h * mtbf_h) * between(rng, 1 / 3, 3), 6)
    return {
        "recovery.detect": written(between(rng, 5 * SECOND, min(5 * MINUTE, mtbf_h / 8))),
        "recovery.restart": written(between(rng, 30 * SECOND, min(30 * MINUTE, mtbf_h / 2))),
        "recovery.checkpoint_save": written(save_h),
        "recovery.checkpoint_period": written(max(period_h, 2 * save_h)),
    }


def small_blocks(scenario: Scenario, rng: Generator) -> Keys:
    trays, tray_gpus = scenario.cluster.trays_per_rack, scenario.cluster.gpus_per_tray
    per_rack = one_of(rng, [n for n in range(2, 10) if trays % n == 0])
    return {"strategy[0].block_gpus": trays // per_rack * tray_gpus}


def spare_trays(scenario: Scenario, rng: Generator) -> Keys:
    tray_gpus = scenario.cluster.gpus_per_tray
    most = min(scenario.strategy[0].block_gpus // tray_gpus // 4, 4)
    return {"strategy[0].spare_gpus": one_of(rng, range(1, most + 1)) * tray_gpus} if most else {}


def visit_per_tray(scenario: Scenario, rng: Generator) -> Keys:
    if not scenario.strategy[0].spare_gpus:
        return {}
    return {"repair.discipline": one_of(rng, ("single", "independent"))}


def rack_repairs(scenario: Scenario, rng: Generator) -> Keys:
    return {"repair.rack_mttr": written(between(rng, 1, WEEK))}


def domains(scenario: Scenario, rng: Generator) -> Keys:
    """Rows of racks, or a whole zone or site, or both."""
    racks = scenario.cluster.most_racks
    rows = [n for n in range(2, min(racks, 33)) if racks % n == 0]
    row, whole = [one_of(rng, rows)] if rows else [], [one_of(rng, ("zone", "site"))]
    tables = [
        {
            "racks": size,
            "mtbf": written(between(rng, 5000, 200_000)),
            "mttr": written(between(rng, 0.5, 48)),
        }
        for size in one_of(rng, (row or whole, whole, row + whole))
    ]
    return {"failures.domain": tables}


def short_domains(scenario: Scenario, rng: Generator) -> Keys:
    """Rows of a length that does not divide the zone, in place of those that do."""
    racks, levels = scenario.cluster.most_racks, scenario.failures.domain
    rows = [n for n in range(2, min(racks, 33)) if racks % n]
    if not (rows and levels and isinstance(levels[0].racks, int)):
        return {}
    return {"failures.domain[0].racks": one_of(rng, rows)}


def unequal_zones(scenario: Scenario, rng: Generator) -> Keys:
    """One zone keeps its size, and the others have from a third to three halves as many racks."""
    cluster = scenario.cluster
    if cluster.zones == 1:
        return {}
    others = (
        round(cluster.most_racks * between(rng, 1 / 3, 1.5)) for _ in range(cluster.zones - 1)
    )
    return {"cluster.racks_per_zone": [cluster.most_racks, *others]}


def software_faults(scenario: Scenario, rng: Generator) -> Keys:
    return {"failures.job_mtbf": written(between(rng, 5, 500))}


def storms(scenario: Scenario, rng: Generator) -> Keys:
    """Storms of an hour to three months."""
    share, factor = round(between(rng, 0.02, 0.3), 3), round(between(rng, 2, 20), 1)
    lasts = written(between(rng, 1, 13 * WEEK))
    return {"failures.storm": {"share": share, "lasts": lasts, "factor": factor}}


def phases(scenario: Scenario, rng: Generator) -> Keys:
    """A bring-up with more failures, and then a mature life."""
    lasts, factor = written(between(rng, 13, 52) * WEEK), round(between(rng, 1.5, 5), 1)
    early = {"name": "bring-up", "lasts": lasts, "factor": factor}
    return {"failures.phase": [early, {"name": "mature", "lasts": "48 months"}]}


def whole_pipeline(scenario: Scenario, rng: Generator) -> Keys:
    """Spare trays, a storm, hands-on time, working hours, crews and stock, all at once."""
    keys: Keys = {}
    for feature in (spare_trays, storms, *repair_draws.PIPELINE):
        keys |= feature(load_scenario(scenario, keys), rng)
    return keys


def placement(scenario: Scenario, rng: Generator) -> Keys:
    """Groups of which 2 to 64 fit in a zone."""
    strategy, shape = scenario.strategy[0].id, scenario.cluster
    blocks = shape.least_racks * shape.rack_gpus // strategy.block_gpus
    group_blocks = max(1, int(blocks / between(rng, 2, 64)))
    return {"placement.group_gpus": group_blocks * strategy.working_gpus}


def elastic(scenario: Scenario, rng: Generator) -> Keys:
    least = one_of(rng, (0.25, 0.5, 0.75, 0.9, 0.95))
    return {"recovery.scheme": "elastic", "recovery.least_share": least} | placement(scenario, rng)


def replicas(scenario: Scenario, rng: Generator) -> Keys:
    if scenario.recovery.needs.runs_in_groups:
        return {}
    return placement(scenario, rng) | {
        "recovery.scheme": "replica",
        "recovery.loss_limit": one_of(rng, (0, 1, 2, 4, 8, 16)),
        "recovery.stall": written(between(rng, 2 * SECOND, MINUTE)),
    }


def asynchronous_saves(scenario: Scenario, rng: Generator) -> Keys:
    staging = written(scenario.recovery.write_h * between(rng, 0.02, 0.3))
    return {"recovery.checkpoint_mode": "asynchronous", "recovery.checkpoint_staging": staging}


def just_in_time_saves(scenario: Scenario, rng: Generator) -> Keys:
    if not scenario.recovery.needs.rolls_back or scenario.recovery.checkpoint_staging:
        return {}
    return {
        "recovery.checkpoint_mode": "just-in-time",
        "recovery.checkpoint_period": None,
        "recovery.step_time": written(between(rng, 2 * SECOND, MINUTE)),
    }


def optimal_period(scenario: Scenario, rng: Generator) -> Keys:
    if not scenario.recovery.needs.rolls_back or scenario.recovery.step_time:
        return {}
    return {"recovery.checkpoint_period": "optimal"}


def serving(scenario: Scenario, rng: Generator) -> Keys:
    """A capacity a little below the mean that serves, where nothing drawn so far is training's."""
    recovery, failures = scenario.recovery, scenario.failures
    training = scenario.maintenance or failures.slow or failures.silent or recovery.needs.keys
    tuned = recovery.checkpoint_mode != "blocking" or recovery.checkpoint_period == "optimal"
    if training or tuned:
        return {}
    unsaved = dict.fromkeys(("recovery.checkpoint_period", "recovery.checkpoint_save"))
    keys = placement(scenario, rng) | unsaved | {"recovery.scheme": "serving"}
    design = best_design(load_scenario(scenario, keys), solver="closed-form")
    capacity = math.ceil(design.job_gpus * design.ettr * rng.uniform(0.7, 1))
    return keys | {"recovery.capacity_gpus": capacity}


def degraded_blocks(scenario: Scenario, rng: Generator) -> Keys:
    """In place of any spare trays, with groups of as many blocks as before."""
    (strategy,), groups = scenario.strategy, scenario.placement
    if not (strategy.spare_gpus and scenario.recovery.needs.rolls_back):
        return {}
    keys: Keys = {
        "strategy": [{"block_gpus": strategy.block_gpus, "degraded_gpus": strategy.spare_gpus}]
    }
    if groups:
        blocks = groups.group_gpus[0] // strategy.id.working_gpus
        keys["placement.group_gpus"] = blocks * strategy.block_gpus
    return keys | {"performance.degraded_overhead": one_of(rng, (0, 0.02, 0.1))}


def restart_by_size(scenario: Scenario, rng: Generator) -> Keys:
    """A restart that grows up to threefold over the sizes that the job may have."""
    longest_h, gpus = scenario.recovery.least_restart_h, scenario.cluster.gpus
    table = {gpus // 8: written(longest_h / between(rng, 1.2, 3)), gpus: written(longest_h)}
    return {"recovery.restart": table}


def swap_time(scenario: Scenario, rng: Generator) -> Keys:
    return {"spares.swap_time": written(scenario.recovery.least_restart_h * between(rng, 0.1, 2))}


def backfill(scenario: Scenario, rng: Generator) -> Keys:
    return {"spares.backfill_value": round(rng.uniform(0.05, 0.6), 2)}


def slow_trays(scenario: Scenario, rng: Generator) -> Keys:
    return {"failures.slow": _unnoticed(scenario, rng) | {"speed": one_of(rng, (0.5, 0.8, 0.95))}}


def silent_trays(scenario: Scenario, rng: Generator) -> Keys:
    rolls_back = scenario.recovery.needs.rolls_back
    return {"failures.silent": _unnoticed(scenario, rng)} if rolls_back else {}


def _unnoticed(scenario: Scenario, rng: Generator) -> Keys:
    """Faults up to a fifth as common as others, of which the site has up to half of one unfound."""
    mtbf_h, cluster = tray_mtbf_h(scenario) * between(rng, 5, 200), scenario.cluster
    found_h = between(rng, 0.01, 0.5) * mtbf_h / (cluster.racks * cluster.trays_per_rack)
    return {"mtbf": written(mtbf_h), "found_after": written(min(found_h, WEEK))}


def reserve(scenario: Scenario, rng: Generator) -> Reserve:
    """The best reserve seven times in ten, and otherwise a smaller or a larger one.

    A smaller one still gives a quarter of the best CETT. A larger one adds up to a fifth of a zone.
    One reserve holds for the cluster's whole life, so the best is that of its worst phase.
    """
    if scenario.backfill_value:  # The reserve with the most value may leave no job to check.
        scenario = load_scenario(scenario, {"spares.backfill_value": None})
    design = best_design(scenario)
    layout = layout_of(design)
    worst = max(schedule_of(design), key=layout.zone.in_largest)
    best = layout.zone.in_largest(worst)

    def everywhere(largest: int) -> Reserve:
        return listed(moved_with_largest(layout.zone, worst, np.array([largest])))[0]

    allowed, kind = layout.zone.reserves, rng.random()
    if kind < 0.15:
        fewer = allowed[allowed < best][-20:]
        enough = math.log(design.goodput_gpus / 4)
        others = [int(r) for r in fewer if layout.log_goodput(everywhere(r)) > enough]
    elif kind < 0.3:
        others = allowed[(allowed > best) & (allowed <= best + 1 + layout.zone.blocks / 5)].tolist()
        if not scenario.recovery.needs.trains:  # A larger reserve may leave too little capacity.
            others = [
                r
                for r in others
                if layout.log_goodput(everywhere(r)) > math.log(design.goodput_gpus / 4)
            ]
    else:
        others = []
    return everywhere(one_of(rng, others or [best]))


_BASICS: tuple[Feature, ...] = (cluster, failures, repairs, recovery)
_FEATURES: dict[Feature, float] = {
    small_blocks: 0.55,
    spare_trays: 0.55,
    visit_per_tray: 0.4,
    rack_repairs: 0.3,
    domains: 0.35,
    short_domains: 0.25,
    unequal_zones: 0.25,
    software_faults: 0.3,
    storms: 0.25,
    phases: 0.1,
    repair_draws.automatic_repairs: 0.3,
    repair_draws.hands_on_time: 0.25,
    repair_draws.working_hours: 0.2,
    repair_draws.crews: 0.35,
    repair_draws.stock: 0.2,
    whole_pipeline: 0.08,
    repair_draws.rack_parts: 0.08,
    repair_draws.maintenance: 0.12,
    placement: 0.2,
    elastic: 0.25,
    replicas: 0.3,
    asynchronous_saves: 0.2,
    just_in_time_saves: 0.2,
    optimal_period: 0.4,
    restart_by_size: 0.12,
    swap_time: 0.15,
    backfill: 0.08,
    slow_trays: 0.12,
    silent_trays: 0.12,
    serving: 0.4,
    degraded_blocks: 0.25,
}
"""Each feature's chance of being tried. It returns no keys where it cannot join the scenario."""
