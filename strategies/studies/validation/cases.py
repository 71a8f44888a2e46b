"""Chosen designs: the published example, with one or two things changed at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from strategies.scenario.loading import load_scenario
from strategies.scenario.reserves import Reserve
from strategies.scenario.schema import Scenario
from strategies.search.design import reserve_of
from strategies.search.ranking import pick


@dataclass(frozen=True, slots=True)
class Trial:
    """A design to check: a scenario that lists one strategy, and the blocks reserved in a zone."""

    name: str
    scenario: Scenario
    reserved_blocks: Reserve
    features: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Case:
    """A design of the published example, with some keys changed. No reserve means the best."""

    change: str
    block_gpus: int
    spare_gpus: int
    reserved_blocks: int | None
    keys: dict[str, Any]

    def trial(self) -> Trial:
        only = [{"block_gpus": self.block_gpus, "spare_gpus": self.spare_gpus}]
        scenario = load_scenario("paper", {**self.keys, "strategy": only}, model="refined")
        design, _ = pick(scenario, reserved_blocks=self.reserved_blocks)
        return Trial(self.change, scenario, reserve_of(design))


def _size(zones: int, racks: int) -> dict[str, Any]:
    return {"cluster.zones": zones, "cluster.racks_per_zone": racks, "placement": None}


def _elastic(share: float, group: int = 2304) -> dict[str, Any]:
    return {
        "recovery.scheme": "elastic",
        "recovery.least_share": share,
        "placement.group_gpus": group,
    }


def _replica(limit: int, group: int = 2304) -> dict[str, Any]:
    keys = {"recovery.scheme": "replica", "recovery.loss_limit": limit, "recovery.stall": "20 s"}
    return {**keys, "placement.group_gpus": group}


_FAST = {
    "recovery.restart": "30 s",
    "recovery.detect": "10 s",
    "recovery.checkpoint_period": "optimal",
}
_DOMAINS = {
    "failures.domain": [
        {"racks": 8, "mtbf": "50000 h", "mttr": "12 h"},
        {"racks": "zone", "mtbf": "20000 h", "mttr": "4 h"},
    ]
}
_AUTOMATIC = {"repair.automatic": {"share": 0.7, "mttr": "30 min"}, "repair.mttr": "78.8 h"}
_SLOW_SAVE = {"recovery.checkpoint_save": "2 min", "recovery.checkpoint_period": "10 min"}
_ASYNC = {
    **_SLOW_SAVE,
    "recovery.checkpoint_mode": "asynchronous",
    "recovery.checkpoint_staging": "5 s",
}
_IN_TIME = {
    "recovery.checkpoint_mode": "just-in-time",
    "recovery.checkpoint_period": None,
    "recovery.step_time": "15 s",
    "recovery.checkpoint_save": "30 s",
}
_WEAK_RACKS = {"failures.rack_mtbf": "1000 h"}
_WEEKDAYS = {"repair.mttr": "7 h", "repair.hours": "Mon-Fri 08:00-18:00", "placement": None}
_HANDS_ON = {"repair.hands_on": "1.5 h", "placement": None}
_DRAIN = {"maintenance": {"racks": 5, "lasts": "4 h"}, "placement": None}
_STORM = {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 6}}


def _stock(trays: int) -> dict[str, Any]:
    return {"repair.stock": {"trays": trays, "lead_time": "4 weeks"}, "placement": None}


_EVERYTHING = _WEEKDAYS | _HANDS_ON | _STORM | _DRAIN | _stock(1650) | {"repair.crews": 4}

CASES = (
    Case("none", 72, 8, 4, {}),
    Case("none", 72, 0, 32, {}),
    Case("none", 36, 4, 8, {}),
    Case("none", 36, 0, 64, {}),
    Case("none", 18, 2, 16, {}),
    Case("none", 18, 0, 128, {}),
    Case("1 zone of 14 racks", 72, 0, 2, _size(1, 14)),
    Case("1 zone of 14 racks", 18, 2, 1, _size(1, 14)),
    Case("2 zones of 70 racks", 36, 0, 8, _size(2, 70)),
    Case("16 zones", 72, 8, 4, {"cluster.zones": 16}),
    Case("14 zones of 1,000 racks, fast recovery", 72, 8, 10, _size(14, 1000) | _FAST),
    Case("14 zones of 1,000 racks, fast recovery", 18, 0, 86, _size(14, 1000) | _FAST),
    Case("few spares", 72, 0, 15, {}),
    Case("few spares", 18, 2, 10, {}),
    Case("few spares", 18, 0, 18, {}),
    Case("too few spares", 18, 0, 12, {}),
    Case("cooling rows and zone power", 72, 8, 4, _DOMAINS),
    Case("cooling rows and zone power", 36, 0, 32, _DOMAINS),
    Case("software MTBF 2 h", 72, 8, 4, {"failures.job_mtbf": "2 h"}),
    Case("one tray a visit, MTTR 150 h", 36, 4, None, {"repair.discipline": "single", "repair.mttr": "150 h", "placement": None}),
    Case("a visit a tray, MTTR 150 h", 36, 4, None, {"repair.discipline": "independent", "repair.mttr": "150 h", "placement": None}),
    Case("2 min saves", 72, 8, 4, _SLOW_SAVE),
    Case("asynchronous saves", 72, 8, 4, _ASYNC),
    Case("just-in-time saves", 72, 8, 4, _IN_TIME),
    Case("rack MTBF 1,000 h", 18, 0, 128, _WEAK_RACKS),
    Case("rack MTBF 300 h", 18, 0, 128, {"failures.rack_mtbf": "300 h"}),
    Case("14 crews", 72, 0, 22, {"repair.crews": 14}),
    Case("15 crews", 18, 0, 30, {"repair.crews": 15}),
    Case("14 crews", 72, 8, 4, {"repair.crews": 14}),
    Case("14 crews", 18, 2, 12, {"repair.crews": 14}),
    Case("14 crews", 72, 2, 4, {"repair.crews": 14}),
    Case("14 crews, a visit a tray", 36, 4, 6, {"repair.crews": 14, "repair.discipline": "independent"}),
    Case("1 zone of 18 racks, 1 crew", 72, 4, 1, _size(1, 18) | {"repair.crews": 1}),
    Case("16 zones of 16 racks, 1 crew, MTTR 30 h", 72, 2, 2, _size(16, 16) | {"repair.crews": 1, "repair.mttr": "30 h"}),
    Case("16 zones of 16 racks, 1 crew, MTTR 30 h", 72, 2, 1, _size(16, 16) | {"repair.crews": 1, "repair.mttr": "30 h"}),
    Case("16 zones of 16 racks, 1 crew, MTTR 30 h", 72, 4, 1, _size(16, 16) | {"repair.crews": 1, "repair.mttr": "30 h"}),
    Case("2 crews", 72, 8, 40, {"repair.crews": 2}),
    Case("10 crews", 72, 0, 64, {"repair.crews": 10}),
    Case("10 crews", 36, 4, 8, {"repair.crews": 10}),
    Case("6 crews", 72, 8, 4, {"repair.crews": 6}),
    Case("70% automatic repairs", 36, 4, 8, _AUTOMATIC),
    Case("70% automatic repairs, 14 crews", 72, 0, 22, _AUTOMATIC | {"repair.crews": 14}),
    Case("70% automatic repairs, 14 crews", 72, 4, 6, _AUTOMATIC | {"repair.crews": 14}),
    Case("1.5 h hands on, 1 crew", 72, 0, 22, _HANDS_ON | {"repair.crews": 1}),
    Case("1.5 h hands on, 1 crew", 72, 2, 5, _HANDS_ON | {"repair.crews": 1}),
    Case("weekdays", 72, 0, 22, _WEEKDAYS),
    Case("weekdays", 36, 4, 2, _WEEKDAYS),
    Case("weekdays, 14 crews", 72, 0, 42, _WEEKDAYS | {"repair.crews": 14}),
    Case("weekdays, 1.5 h hands on, 3 crews", 72, 2, 4, _WEEKDAYS | _HANDS_ON | {"repair.crews": 3}),
    Case("1,200 trays in stock", 72, 0, 22, _stock(1200)),
    Case("1,300 trays in stock", 72, 2, 5, _stock(1300)),
    Case("5 racks drained", 72, 8, None, _DRAIN),
    Case("a storm and the whole pipeline", 72, 8, None, _EVERYTHING),
    Case("a storm and the whole pipeline, no spare trays", 72, 0, None, _EVERYTHING),
    Case("elastic to 50%", 72, 0, 0, _elastic(0.5)),
    Case("elastic to 90%, groups of 576", 72, 0, 8, _elastic(0.9, 576)),
    Case("elastic to 97%, groups of 576", 72, 0, 8, _elastic(0.97, 576)),
    Case("elastic to 80%, groups of 288", 18, 0, 0, _elastic(0.8, 288)),
    Case("elastic to 80%, groups of 288, 2 min saves", 36, 0, 8, _elastic(0.8, 288) | _SLOW_SAVE),
    Case("elastic to 50%, rows and zone power", 72, 8, 4, _elastic(0.5) | _DOMAINS),
    Case("elastic to 80%, groups of 288, rack MTBF 1,000 h", 18, 0, 32, _elastic(0.8, 288) | _WEAK_RACKS),
    Case("replicas, 0 lost at most", 72, 8, 4, _replica(0)),
    Case("replicas, 2 lost at most", 18, 2, 16, _replica(2)),
    Case("replicas, 4 lost at most", 72, 0, 0, _replica(4)),
    Case("replicas of 576, 4 lost at most", 36, 0, 16, _replica(4, 576)),
    Case("replicas, 8 lost at most, rows and zone power", 72, 8, 4, _replica(8) | _DOMAINS),
    Case("replicas, 3 lost at most, rack MTBF 1,000 h", 18, 0, 128, _replica(3) | _WEAK_RACKS),
)  # fmt: skip
