"""The features of a drawn scenario that concern its repairs. `draws` lists them."""

from __future__ import annotations

import math

from numpy.random import Generator

from strategies.scenario.hours import parse_week
from strategies.scenario.schema import Scenario
from strategies.studies.validation.chance import (
    MINUTE,
    WEEK,
    Keys,
    between,
    one_of,
    tray_mtbf_h,
    written,
)

_HOURS = (
    *["Mon-Fri 08:00-18:00", "weekdays 9-17"] * 2,
    *("Mon-Sat 06:00-22:00", "daily 08:00-20:00", "24x5", "Mon-Fri 22:00-06:00", "Tue, Fri 8-16"),
)


def automatic_repairs(scenario: Scenario, rng: Generator) -> Keys:
    hours = between(rng, 5 * MINUTE, min(2, scenario.repair.mttr))
    return {"repair.automatic": {"share": round(rng.uniform(0.2, 0.9), 2), "mttr": written(hours)}}


def hands_on_time(scenario: Scenario, rng: Generator) -> Keys:
    """From a thirtieth of a repair to nearly all of it."""
    return {"repair.hands_on": written(scenario.repair.mttr * between(rng, 1 / 30, 0.9))}


def working_hours(scenario: Scenario, rng: Generator) -> Keys:
    return {"repair.hours": one_of(rng, _HOURS)}


def crews(scenario: Scenario, rng: Generator) -> Keys:
    """From a fifth fewer crews than the tickets would keep busy to three times as many."""
    repair = scenario.repair
    on_duty = parse_week(repair.hours).share if isinstance(repair.hours, str) else 1
    per_zone = _tickets_per_h(scenario) / scenario.cluster.zones
    busy = per_zone * (repair.hands_on or repair.mttr) / on_duty
    return {"repair.crews": math.ceil(busy * between(rng, 0.8, 3))}


def stock(scenario: Scenario, rng: Generator) -> Keys:
    """From one standard deviation below the mean orders outstanding to three above it.

    Blocks with spare trays can run with far less, and a third of them get less than the mean.
    """
    lead_h, share = between(rng, WEEK / 2, 12 * WEEK), one_of(rng, (1, 1, 1, 0.7, 0.3))
    factor = max((phase.factor for phase in scenario.failures.phase), default=1)
    variance = mean = _tickets_per_h(scenario) * factor * share * lead_h
    if storm := scenario.failures.storm:
        contrast = (storm.factor - 1) / (1 + storm.share * (storm.factor - 1))
        remembered = 1 / (1 + lead_h / (storm.lasts * (1 - storm.share)))
        variance += (mean * contrast) ** 2 * storm.share * (1 - storm.share) * remembered
    trays = max(0, round(mean + rng.uniform(-1, 3) * math.sqrt(variance)))
    if scenario.strategy[0].spare_gpus and rng.random() < 1 / 3:
        trays = round(mean * rng.uniform(0.2, 1))
    return {"repair.stock": {"trays": trays, "lead_time": written(lead_h), "share": share}}


def rack_parts(scenario: Scenario, rng: Generator) -> Keys:
    """A part that takes its rack down for a time of its own, beside the rack's other faults."""
    own = {
        "count": 2,
        "mtbf": written(between(rng, 2e4, 4e5)),
        "mttr": written(between(rng, 1, 4 * WEEK)),
    }
    rest = {"mtbf": written(scenario.failures.rack_mtbf or 1e5)}
    return {"failures.rack_mtbf": None, "failures.rack_part": [rest, own]}


def maintenance(scenario: Scenario, rng: Generator) -> Keys:
    """Up to a twentieth of a zone's racks, or one, for two hours to a week."""
    if (racks := scenario.cluster.least_racks) < 8:
        return {}
    drained = round(between(rng, 1, max(racks / 20, 1)))
    return {"maintenance": {"racks": drained, "lasts": written(between(rng, 2, WEEK))}}


PIPELINE = (hands_on_time, working_hours, crews, stock)
"""In the order in which each can be fitted to those before it."""


def _tickets_per_h(scenario: Scenario) -> float:
    """Over the whole site, while everything is up."""
    cluster, automatic = scenario.cluster, scenario.repair.automatic
    ticketed = 1 - (automatic.share if automatic else 0)
    return ticketed * cluster.racks * cluster.trays_per_rack / tray_mtbf_h(scenario)
