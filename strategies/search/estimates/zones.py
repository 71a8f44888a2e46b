"""Lets an estimate that is made for equal zones serve for zones that differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from strategies.model.zone import Zone
from strategies.scenario.reserves import Reserve, in_each_zone


def mean_over_zones(estimate: Callable[[Zone, int], float], zone: Zone, reserved: Reserve) -> float:
    """Each zone adds its share of the error of a site in which all zones were like it."""
    if not zone.unequal and isinstance(reserved, int):
        return estimate(zone, reserved)
    pairs = zip(zone.inputs.cluster.zone_racks, in_each_zone(reserved, zone.zones), strict=True)
    return sum(
        count / zone.zones * estimate(zone.with_racks(racks), own)
        for (racks, own), count in Counter(pairs).items()
    )
