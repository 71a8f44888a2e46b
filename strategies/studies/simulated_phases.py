"""What the simulator measured in each steady state of a cluster's life."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from strategies.search.design import Design, held_share
from strategies.simulation.campaign import Estimate
from strategies.simulation.process import Process
from strategies.simulation.repair_stages import repair_of


class Measured(NamedTuple):
    """The simulation of one steady state, which lasts for a `share` of the cluster's life."""

    share: float
    design: Design
    process: Process
    estimate: Estimate

    @property
    def weight(self) -> float:
        """The job's GPU time in this steady state, as a share of all the cluster's."""
        return self.share * held_share(self.design)

    @property
    def hours(self) -> float:
        return self.estimate.count * self.estimate.run_h


@dataclass(frozen=True, slots=True, kw_only=True)
class SimulatedPhase:
    """One phase of the cluster's life, simulated as a steady state, beside the model's figures.

    Attributes
    ----------
    name
        The phase's name.
    cett, cett_interval, blocking_probability
        As in a `Simulation`, for this phase alone.
    empty_shelf_probability
        The simulated share of time with no tray on the shelf, or None without `[repair.stock]`.
    analytic_cett, analytic_blocking_probability, analytic_empty_shelf_probability
        The same figures by the analytic model.
    """

    name: str
    cett: float
    cett_interval: tuple[float, float]
    analytic_cett: float
    blocking_probability: float
    analytic_blocking_probability: float
    empty_shelf_probability: float | None
    analytic_empty_shelf_probability: float | None


def phases_of(design: Design, parts: Sequence[Measured]) -> tuple[SimulatedPhase, ...]:
    """The figures of each phase, or nothing if the life has no phases."""
    if not design.phases:
        return ()
    return tuple(_phase(p.name, part) for p, part in zip(design.phases, parts, strict=True))


def _phase(name: str, part: Measured) -> SimulatedPhase:
    means, held = part.estimate.means, held_share(part.design)
    cett, spread = held * means["kept"], held * part.estimate.half_width
    simulated, modelled = repair_of(part.process, means), part.design.repair
    return SimulatedPhase(
        name=name,
        cett=cett,
        cett_interval=(max(cett - spread, 0.0), cett + spread),
        analytic_cett=part.design.cett,
        blocking_probability=means["blocked"],
        analytic_blocking_probability=part.design.blocking_probability,
        empty_shelf_probability=simulated.empty_shelf_probability if simulated else None,
        analytic_empty_shelf_probability=modelled.empty_shelf_probability if modelled else None,
    )
