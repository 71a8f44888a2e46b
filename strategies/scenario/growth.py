"""A site at other sizes. Its largest zone names the size, and the others keep in proportion."""

from __future__ import annotations

import math

from strategies.errors import InputError
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Cluster, Scenario


def resized(scenario: Scenario, racks: int) -> Scenario:
    """The scenario with this many racks in its largest zone."""
    sizes = cluster_at(scenario, racks).racks_per_zone
    return load_scenario(scenario, {"cluster.racks_per_zone": sizes})


def cluster_at(scenario: Scenario, racks: int) -> Cluster:
    """Its cluster alone, with no check of the scenario's rules."""
    cluster, step = scenario.cluster, zone_step(scenario) if scenario.cluster.unequal else 1
    shares = (n / cluster.most_racks for n in (cluster.zone_racks if cluster.unequal else ()))
    sizes = tuple(
        int(racks) if s == 1 else step * max(math.floor(s * racks / step + 0.5), 1) for s in shares
    )
    return cluster.model_copy(
        update={"racks_per_zone": sizes if len(set(sizes)) > 1 else int(racks)}
    )


def size_in_words(scenario: Scenario, racks: int) -> str:
    return f"{racks:,} racks {'in the largest zone' if scenario.cluster.unequal else 'a zone'}"


def zone_step(scenario: Scenario) -> int:
    """Zones that are made of whole domains stay so, and grow by this many racks at a time."""
    if (largest := _largest_domain(scenario)) > scenario.cluster.most_racks:
        raise InputError(
            f"failures.domain: one of {largest} racks spans zones, so it cannot follow a change in "
            'their size; write its racks as "zone" or "site"'
        )
    return 1 if any(racks % largest for racks in set(scenario.cluster.zone_racks)) else largest


def fewest_racks(scenario: Scenario) -> int:
    """The smallest size that holds the domains, and of which the drain takes no zone whole."""
    step, drained = zone_step(scenario), scenario.maintenance.racks if scenario.maintenance else 0
    cluster, largest = scenario.cluster, _largest_domain(scenario)
    # Every zone has a first step, and rounding gives it each further one from half a step on.
    steps = drained // step + 0.5 if drained >= step else 0
    least = step * steps * cluster.most_racks / cluster.least_racks
    racks = step * max(math.ceil(least / step), math.ceil(largest / step))
    if racks == largest and cluster.unequal and cluster_at(scenario, racks).unequal:
        racks += step
    return racks if cluster_at(scenario, racks).least_racks > drained else racks + step


def _largest_domain(scenario: Scenario) -> int:
    return max((d.racks for d in scenario.failures.domain if isinstance(d.racks, int)), default=1)
