"""The ways in which a strategy can be placed on a cluster, with the scales that go with each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.model import scales
from strategies.model.backfill import backfill_gpus
from strategies.model.supply.blocks import Solver, Supply
from strategies.model.workloads import workload_of
from strategies.model.workloads.base import Workload
from strategies.model.zone import Zone
from strategies.scenario.candidates import candidates, too_small
from strategies.scenario.cells import Cells
from strategies.scenario.inputs import Inputs
from strategies.scenario.reserves import Reserve
from strategies.scenario.schema import Scenario
from strategies.scenario.strategy_id import StrategyId

Stage = Literal["cett", "llm", "hardware", "placement"]
STAGES: tuple[Stage, ...] = ("cett", "llm", "hardware", "placement")
"""Each stage adds one factor to the objective of the one before. Only the last counts backfill."""

Schedule = Reserve | list[Reserve]
"""A reserve for the cluster's whole life, or a list with one for each of its phases."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    """A strategy and a group size, in some cells. Choosing a reserve makes it a design."""

    strategy: StrategyId
    supply: Supply
    group_gpus: int | None
    hardware_scale: Floats
    llm_scale: Floats
    backfill_value: Floats | None = None
    """If there is one, the search is for value: goodput, plus this for each GPU of backfill."""

    @property
    def zone(self) -> Zone:
        return self.supply.zone

    @property
    def workload(self) -> Workload:
        return workload_of(self.zone)

    @property
    def peak_goodput(self) -> Floats:
        """The goodput at a CETT of 1. Goodput is always this times CETT."""
        return self.zone.inputs.cluster.gpus * self.hardware_scale * self.llm_scale

    @property
    def throughput(self) -> Floats:
        """In a steady state, the share of the workload's kept work that degraded blocks leave."""
        return self.supply.throughput

    def job_share(self, reserves: Ints) -> Floats:
        """The job's GPUs as a share of the cluster's. CETT is this times what the job keeps."""
        zone = self.zone
        return zone.held(reserves).blocks / zone.site_blocks * (zone.working_trays / zone.trays)

    @property
    def phases(self) -> list[tuple[Floats, Layout]]:
        """Each phase's share of the cluster's life, and the layout in it. There is at least one."""
        phases = zip(self.zone.inputs.phases, self.supply.by_phase, strict=True)
        found = [(phase.share[..., 0], replace(self, supply=supply)) for phase, supply in phases]
        return found or [(np.ones(()), self)]

    def in_phases(self, reserved: Schedule) -> list[tuple[Floats, Layout, Reserve]]:
        """`phases`, each with its reserve."""
        phases = self.phases
        reserves = reserved if isinstance(reserved, list) else [reserved] * len(phases)
        return [(*phase, reserve) for phase, reserve in zip(phases, reserves, strict=True)]

    def log_goodput(self, reserved: Schedule, *, never_short: bool = False) -> Floats:
        """ln goodput in each cell with a given reserve; or with that job and unlimited spares."""
        log_cett = np.asarray(-np.inf)
        for share, phase, reserve in self.in_phases(reserved):
            kept, reserves = [], np.array([reserve])
            for chunk in phase.supply.chunks():
                log_kept = self.workload.log_kept(
                    chunk.never_short() if never_short else chunk, reserves
                )
                kept.append(np.broadcast_to(log_kept, (chunk.zone.inputs.size, 1)))
            in_cells = np.concatenate(kept).reshape(phase.zone.inputs.shape)
            log_cett = np.logaddexp(
                log_cett, in_cells + np.log(share * phase.throughput * self.job_share(reserves)[0])
            )
        return np.asarray(log_cett + np.log(self.peak_goodput))

    def goodput_by_reserve(self, reserves: Ints) -> Floats:
        """The goodput of a single cell at each of some reserves, held for its whole life."""
        kept = sum(
            share * phase.throughput * np.exp(self.workload.log_kept(phase.supply, reserves))
            for share, phase in self.phases
        )
        return np.ravel(self.peak_goodput * self.job_share(reserves) * kept)

    def log_value(self, reserved: Schedule) -> Floats:
        """ln of the goodput and the worth of any backfill, in each cell with a given reserve."""
        if self.backfill_value is None:
            return self.log_goodput(reserved)
        log_value = np.asarray(-np.inf)
        for share, phase, reserve in self.in_phases(reserved):
            reserves, parts = np.array([reserve]), []
            for chunk in phase.supply.chunks():  # Each is solved once, for both.
                both = self.workload.log_kept(chunk, reserves), backfill_gpus(chunk, reserves)
                parts.append([np.broadcast_to(each, (chunk.zone.inputs.size, 1)) for each in both])
            log_kept, idle = np.hstack(parts).reshape(2, *phase.zone.inputs.shape)
            full = self.peak_goodput * phase.throughput * self.job_share(reserves)[0]
            with np.errstate(divide="ignore"):
                own = np.logaddexp(log_kept + np.log(full), np.log(self.backfill_value * idle))
            log_value = np.logaddexp(log_value, own + np.log(share))
        return np.asarray(log_value)

    def value_by_reserve(self, reserves: Ints) -> Floats:
        """`goodput_by_reserve`, with the worth of any backfill."""
        goodput = self.goodput_by_reserve(reserves)
        if self.backfill_value is None:
            return goodput
        idle = sum(share * backfill_gpus(phase.supply, reserves) for share, phase in self.phases)
        return goodput + np.ravel(self.backfill_value * idle)

    @property
    def for_goodput(self) -> Layout:
        """The same layout, to be searched for the job's own goodput."""
        return replace(self, backfill_value=None)

    def with_inputs(self, inputs: Inputs) -> Layout:
        """The same layout on other hardware."""
        return replace(self, supply=Supply(replace(self.zone, inputs=inputs), self.supply.solver))


def unplaced(
    cells: Cells, strategy: StrategyId, solver: Solver = "closed-form", stage: Stage = "placement"
) -> Layout:
    """The strategy with no placement rule, and with the scales that `stage` counts."""
    zone, reached, one = Zone.of(Inputs.of(cells), strategy), STAGES.index(stage), np.ones(())
    return Layout(
        strategy=strategy,
        supply=Supply(zone, solver),
        group_gpus=None,
        llm_scale=scales.llm_scale(cells, strategy) if reached >= 1 else one,
        hardware_scale=scales.hardware_scale(cells, strategy) if reached >= 2 else one,
        backfill_value=cells.get("spares.backfill_value") if stage == STAGES[-1] else None,
    )


def layouts(
    cells: Cells, strategy: StrategyId, solver: Solver = "closed-form", stage: Stage = "placement"
) -> list[Layout]:
    """One layout for each group size that fits; none if no size does."""
    if too_small(cells.scenario, strategy):
        return []
    free, placement = unplaced(cells, strategy, solver, stage), cells.scenario.placement
    if placement is None or stage != "placement":
        return [free]
    every_group = cells.values.get("placement.llm_scale", 1.0)
    return [
        replace(
            free,
            supply=free.supply.in_groups(gpus // strategy.working_gpus),
            group_gpus=gpus,
            llm_scale=free.llm_scale * cells.number(f"placement.llm_scale[{index}]", every_group),
        )
        for index, gpus in enumerate(placement.group_gpus)
        if misfit(cells.scenario, strategy, gpus) is None
    ]


def all_layouts(cells: Cells, solver: Solver = "closed-form") -> list[Layout]:
    """Every layout of every strategy."""
    return [found for s in candidates(cells.scenario) for found in layouts(cells, s.id, solver)]


def misfit(scenario: Scenario, strategy: StrategyId, group_gpus: int) -> str | None:
    """Why a group cannot be made of the strategy's blocks, if it cannot."""
    working, cluster = strategy.working_gpus, scenario.cluster
    blocks = cluster.least_racks * cluster.rack_gpus // strategy.block_gpus
    group = f"a group of {group_gpus:,} GPUs"
    if group_gpus % working:
        return f"{group} is not a whole number of blocks with {working} working GPUs"
    if group_gpus // working > blocks:
        zone = "the smallest zone" if cluster.unequal else "a zone"
        return f"{group} needs {group_gpus // working:,} blocks, and {zone} has {blocks:,}"
    return None


def exclusion(scenario: Scenario, strategy: StrategyId) -> str:
    """Why a strategy has no layout."""
    if reason := too_small(scenario, strategy):
        return reason
    sizes = scenario.placement.group_gpus if scenario.placement else ()
    return "; ".join(misfit(scenario, strategy, gpus) or "" for gpus in sizes)
