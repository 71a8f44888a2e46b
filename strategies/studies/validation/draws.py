"""Seeded, plausible scenarios that combine features.

A scenario is built up by the functions in `_BASICS` and `_FEATURES`. Each is given the scenario so
far and returns the keys to change. Each has a random stream of its own, seeded by its name, so a
new feature changes only the scenarios that it joins. To add one, write its function and list it.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.design import layout_of, schedule_of
from strategies.search.ranking import best_design
from strategies.studies.validation.cases import Trial

Keys = dict[str, Any]
Feature = Callable[[Scenario, Generator], Keys]
T = TypeVar("T")

_SECOND, _MINUTE, _WEEK = 1 / 3600, 1 / 60, 168
_RACKS = ((36, 2), (18, 4), (16, 4), (4, 8), (2, 8), (8, 8), (8, 2), (72, 8))
"""Trays in a rack, and GPUs in a tray."""
_START = {
    "cluster": {"zones": 1, "racks_per_zone": 1, "trays_per_rack": 1, "gpus_per_tray": 1},
    "failures": {"tray_mtbf": "never", "rack_mtbf": "never"},
    "repair": {"mttr": "1 h"},
    "recovery": dict.fromkeys(("checkpoint_period", "checkpoint_save", "detect", "restart"), "1 s"),
}


def draw(seed: int, index: int) -> Trial:
    """One of a seed's designs. It does not depend on how many others are drawn."""

    def stream(function: Callable[..., Any]) -> Generator:
        return np.random.default_rng([seed, index, zlib.crc32(function.__name__.encode())])

    scenario, names = load_scenario(_START), []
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
    gpus = _between(rng, _one_of(rng, (16, 4000)), 150_000)
    trays, tray_gpus = _one_of(rng, [rack for rack in _RACKS if math.prod(rack) <= gpus])
    racks = int(gpus / (trays * tray_gpus))
    zones = _one_of(rng, [n for n in (1, 1, 2, 3, 4, 8, 16) if n == 1 or racks >= 8 * n])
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
    tray_h = _between(rng, 10_000, 300_000) / scenario.cluster.gpus_per_tray
    return {
        "failures.tray_mtbf": _time(tray_h),
        "failures.rack_mtbf": _time(_between(rng, 2000, 200_000)),
    }


def repairs(scenario: Scenario, rng: Generator) -> Keys:
    """Ten minutes to a week, more often long than short."""
    return {"repair.mttr": _time(_between(rng, _one_of(rng, (10 * _MINUTE, 8)), _WEEK))}


def recovery(scenario: Scenario, rng: Generator) -> Keys:
    """Times that suit the job's MTBF, with a period within three times of Young's (1974)."""
    mtbf_h = _tray_mtbf_h(scenario) / (scenario.cluster.racks * scenario.cluster.trays_per_rack)
    save_h = _between(rng, 0.5 * _SECOND, min(5 * _MINUTE, mtbf_h / 20))
    period_h = min(math.sqrt(2 * save_h * mtbf_h) * _between(rng, 1 / 3, 3), 6)
    return {
        "recovery.detect": _time(_between(rng, 5 * _SECOND, min(5 * _MINUTE, mtbf_h / 8))),
        "recovery.restart": _time(_between(rng, 30 * _SECOND, min(30 * _MINUTE, mtbf_h / 2))),
        "recovery.checkpoint_save": _time(save_h),
        "recovery.checkpoint_period": _time(max(period_h, 2 * save_h)),
    }


def small_blocks(scenario: Scenario, rng: Generator) -> Keys:
    trays, tray_gpus = scenario.cluster.trays_per_rack, scenario.cluster.gpus_per_tray
    per_rack = _one_of(rng, [n for n in range(2, 10) if trays % n == 0])
    return {"strategy[0].block_gpus": trays // per_rack * tray_gpus}


def spare_trays(scenario: Scenario, rng: Generator) -> Keys:
    tray_gpus = scenario.cluster.gpus_per_tray
    most = min(scenario.strategy[0].block_gpus // tray_gpus // 4, 4)
    return {"strategy[0].spare_gpus": _one_of(rng, range(1, most + 1)) * tray_gpus} if most else {}


def visit_per_tray(scenario: Scenario, rng: Generator) -> Keys:
    if not scenario.strategy[0].spare_gpus:
        return {}
    return {"repair.discipline": _one_of(rng, ("single", "independent"))}


def rack_repairs(scenario: Scenario, rng: Generator) -> Keys:
    return {"repair.rack_mttr": _time(_between(rng, 1, _WEEK))}


def domains(scenario: Scenario, rng: Generator) -> Keys:
    """Rows of racks, or a whole zone or site, or both."""
    racks = scenario.cluster.racks_per_zone
    rows = [n for n in range(2, min(racks, 33)) if racks % n == 0]
    row, whole = [_one_of(rng, rows)] if rows else [], [_one_of(rng, ("zone", "site"))]
    tables = [
        {
            "racks": size,
            "mtbf": _time(_between(rng, 5000, 200_000)),
            "mttr": _time(_between(rng, 0.5, 48)),
        }
        for size in _one_of(rng, (row or whole, whole, row + whole))
    ]
    return {"failures.domain": tables}


def software_faults(scenario: Scenario, rng: Generator) -> Keys:
    return {"failures.job_mtbf": _time(_between(rng, 5, 500))}


def storms(scenario: Scenario, rng: Generator) -> Keys:
    """Storms of an hour to three months."""
    share, factor = round(_between(rng, 0.02, 0.3), 3), round(_between(rng, 2, 20), 1)
    lasts = _time(_between(rng, 1, 13 * _WEEK))
    return {"failures.storm": {"share": share, "lasts": lasts, "factor": factor}}


def phases(scenario: Scenario, rng: Generator) -> Keys:
    """A bring-up with more failures, and then a mature life."""
    lasts, factor = _time(_between(rng, 13, 52) * _WEEK), round(_between(rng, 1.5, 5), 1)
    early = {"name": "bring-up", "lasts": lasts, "factor": factor}
    return {"failures.phase": [early, {"name": "mature", "lasts": "48 months"}]}


def automatic_repairs(scenario: Scenario, rng: Generator) -> Keys:
    hours = _between(rng, 5 * _MINUTE, min(2, scenario.repair.mttr))
    return {"repair.automatic": {"share": round(rng.uniform(0.2, 0.9), 2), "mttr": _time(hours)}}


def crews(scenario: Scenario, rng: Generator) -> Keys:
    """From a fifth fewer crews than the tickets would keep busy to three times as many."""
    repair, trays = (
        scenario.repair,
        scenario.cluster.racks_per_zone * scenario.cluster.trays_per_rack,
    )
    ticketed = 1 - (repair.automatic.share if repair.automatic else 0)
    busy = ticketed * trays * repair.mttr / _tray_mtbf_h(scenario)
    return {"repair.crews": math.ceil(busy * _between(rng, 0.8, 3))}


def placement(scenario: Scenario, rng: Generator) -> Keys:
    """Groups of which 2 to 64 fit in a zone."""
    strategy, shape = scenario.strategy[0].id, scenario.cluster
    blocks = shape.racks_per_zone * shape.rack_gpus // strategy.block_gpus
    group_blocks = max(1, int(blocks / _between(rng, 2, 64)))
    return {"placement.group_gpus": group_blocks * strategy.working_gpus}


def elastic(scenario: Scenario, rng: Generator) -> Keys:
    least = _one_of(rng, (0.25, 0.5, 0.75, 0.9, 0.95))
    return {"recovery.scheme": "elastic", "recovery.least_share": least} | placement(scenario, rng)


def replicas(scenario: Scenario, rng: Generator) -> Keys:
    if scenario.recovery.needs.runs_in_groups:
        return {}
    return placement(scenario, rng) | {
        "recovery.scheme": "replica",
        "recovery.loss_limit": _one_of(rng, (0, 1, 2, 4, 8, 16)),
        "recovery.stall": _time(_between(rng, 2 * _SECOND, _MINUTE)),
    }


def asynchronous_saves(scenario: Scenario, rng: Generator) -> Keys:
    staging = _time(scenario.recovery.write_h * _between(rng, 0.02, 0.3))
    return {"recovery.checkpoint_mode": "asynchronous", "recovery.checkpoint_staging": staging}


def just_in_time_saves(scenario: Scenario, rng: Generator) -> Keys:
    if not scenario.recovery.needs.rolls_back or scenario.recovery.checkpoint_staging:
        return {}
    return {
        "recovery.checkpoint_mode": "just-in-time",
        "recovery.checkpoint_period": None,
        "recovery.step_time": _time(_between(rng, 2 * _SECOND, _MINUTE)),
    }


def optimal_period(scenario: Scenario, rng: Generator) -> Keys:
    if not scenario.recovery.needs.rolls_back or scenario.recovery.step_time:
        return {}
    return {"recovery.checkpoint_period": "optimal"}


def reserve(scenario: Scenario, rng: Generator) -> int:
    """The best reserve seven times in ten, and otherwise a smaller or a larger one.

    A smaller one still gives a quarter of the best CETT. A larger one adds up to a fifth of a zone.
    One reserve holds for the cluster's whole life, so the best is that of its worst phase.
    """
    design = best_design(scenario)
    layout, best = layout_of(design), max(schedule_of(design))
    allowed, kind = layout.zone.reserves, rng.random()
    if kind < 0.15:
        fewer = allowed[allowed < best][-20:]
        enough = math.log(design.goodput_gpus / 4)
        others = [int(r) for r in fewer if layout.log_goodput(int(r)) > enough]
    elif kind < 0.3:
        others = allowed[(allowed > best) & (allowed <= best + 1 + layout.zone.blocks / 5)].tolist()
    else:
        others = []
    return _one_of(rng, others or [best])


_BASICS: tuple[Feature, ...] = (cluster, failures, repairs, recovery)
_FEATURES: dict[Feature, float] = {
    small_blocks: 0.55,
    spare_trays: 0.55,
    visit_per_tray: 0.4,
    rack_repairs: 0.3,
    domains: 0.35,
    software_faults: 0.3,
    storms: 0.25,
    phases: 0.1,
    automatic_repairs: 0.3,
    crews: 0.35,
    placement: 0.2,
    elastic: 0.25,
    replicas: 0.3,
    asynchronous_saves: 0.2,
    just_in_time_saves: 0.2,
    optimal_period: 0.4,
}
"""Each feature's chance of being tried. It returns no keys where it cannot join the scenario."""


def _tray_mtbf_h(scenario: Scenario) -> float:
    return scenario.failures.tray_mtbf or math.inf


def _between(rng: Generator, low: float, high: float) -> float:
    """A log-uniform number."""
    return float(low * (high / low) ** rng.random())


def _one_of(rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def _time(hours: float) -> str:
    """A time to three digits, as a file would hold it."""
    value, unit = (hours, "h") if hours >= 1 else (hours * 3600, "s")
    return f"{float(f'{value:.3g}'):g} {unit}"
