"""The ways in which a strategy can be placed on a cluster, with the scales that go with each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from strategies.arrays import Floats
from strategies.model import scales
from strategies.model.zone import Zone
from strategies.scenario.inputs import Inputs
from strategies.scenario.schema import Scenario, Strategy

Stage = Literal["cett", "llm", "hardware", "placement"]
STAGES: tuple[Stage, ...] = ("cett", "llm", "hardware", "placement")
"""Each stage adds one factor to the objective of the one before."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    """A strategy and a group size. Choosing a reserve makes it a design."""

    strategy: Strategy
    zone: Zone
    group_gpus: int | None
    hardware_scale: Floats
    llm_scale: Floats

    def log_cett(self, log_output: Floats) -> Floats:
        result: Floats = log_output + np.log(self.zone.working_trays / self.zone.trays)
        return result

    def log_goodput(self, log_output: Floats) -> Floats:
        scale = self.zone.inputs.cluster.gpus * self.hardware_scale * self.llm_scale
        result: Floats = self.log_cett(log_output) + np.log(scale)
        return result


def unplaced(
    scenario: Scenario, inputs: Inputs, strategy: Strategy, stage: Stage = "placement"
) -> Layout:
    """The strategy with no placement rule, and with the scales that `stage` counts."""
    tray, reached, one = scenario.cluster.gpus_per_tray, STAGES.index(stage), np.ones(())
    return Layout(
        strategy=strategy,
        zone=Zone(
            inputs=inputs,
            trays=strategy.block_gpus // tray,
            spare_trays=strategy.spare_gpus // tray,
        ),
        group_gpus=None,
        llm_scale=scales.llm_scale(scenario, strategy) if reached >= 1 else one,
        hardware_scale=scales.hardware_scale(scenario, strategy) if reached >= 2 else one,
    )


def layouts(
    scenario: Scenario, inputs: Inputs, strategy: Strategy, stage: Stage = "placement"
) -> list[Layout]:
    """One layout for each group size that fits; none if no size does."""
    free, placement = unplaced(scenario, inputs, strategy, stage), scenario.placement
    if placement is None or stage != "placement":
        return [free]
    working = strategy.block_gpus - strategy.spare_gpus
    group_scales = placement.llm_scale or (1.0,) * len(placement.group_gpus)
    return [
        replace(
            free,
            zone=replace(free.zone, group_blocks=gpus // working),
            group_gpus=gpus,
            llm_scale=free.llm_scale * scale,
        )
        for gpus, scale in zip(placement.group_gpus, group_scales, strict=True)
        if misfit(scenario, strategy, gpus) is None
    ]


def misfit(scenario: Scenario, strategy: Strategy, group_gpus: int) -> str | None:
    """Why a group cannot be made of the strategy's blocks, if it cannot."""
    working, cluster = strategy.block_gpus - strategy.spare_gpus, scenario.cluster
    blocks = cluster.racks_per_zone * cluster.rack_gpus // strategy.block_gpus
    group = f"a group of {group_gpus:,} GPUs"
    if group_gpus % working:
        return f"{group} is not a whole number of blocks with {working} working GPUs"
    if group_gpus // working > blocks:
        return f"{group} needs {group_gpus // working:,} blocks, and a zone has {blocks:,}"
    return None


def exclusion(scenario: Scenario, strategy: Strategy) -> str:
    """Why a strategy has no layout."""
    sizes = scenario.placement.group_gpus if scenario.placement else ()
    return "; ".join(misfit(scenario, strategy, gpus) or "" for gpus in sizes)
