"""Throughput scales: how much faster a working GPU is under one strategy than under another."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.scenario.cells import Cells
from strategies.scenario.strategy_id import StrategyId


def llm_scale(cells: Cells, strategy: StrategyId) -> Floats:
    """The strategy's own number, else a measured table, else Amdahl's law, else 1."""
    if (own := _own_scale(cells, strategy, "llm_scale")) is not None:
        return own
    performance, working = cells.scenario.performance, strategy.working_gpus
    if performance is None or performance.llm is None:
        return np.ones(())
    if measured := performance.llm.measured:
        gpus, scales = zip(*sorted(measured.items()), strict=True)
        if not gpus[0] <= working <= gpus[-1]:
            raise InputError(
                f"performance.llm.measured covers {gpus[0]} to {gpus[-1]} working GPUs, but a "
                f"strategy has {working}; add a value there, or narrow the search"
            )
        return np.asarray(np.interp(np.log(working), np.log(gpus), scales))
    alpha, baseline = (cells.number(f"performance.llm.{k}") for k in ("alpha", "baseline_gpus"))
    speed, base = (gpus / (1 + alpha * (gpus - 1)) for gpus in (working, baseline))
    return np.asarray(speed / base)


def hardware_scale(cells: Cells, strategy: StrategyId) -> Floats:
    """The GPU's relative speed, times what the strategy gains from its power budget."""
    return _power_gain(cells, strategy) * cells.number("cluster.gpu_speed", 1)


def _power_gain(cells: Cells, strategy: StrategyId) -> Floats:
    """The strategy's own number, else the gain from the power that spare trays leave, else 1."""
    if (own := _own_scale(cells, strategy, "hardware_scale")) is not None:
        return own
    if (exposed := cells.get("performance.hardware.exposed_share")) is None:
        return np.ones(())
    freed = strategy.block_gpus / strategy.working_gpus
    power = np.minimum(freed, cells.number("performance.hardware.power_cap"))
    speed = power ** cells.number("performance.hardware.exponent")
    return np.asarray(1 / (exposed + (1 - exposed) / speed))


def _own_scale(cells: Cells, strategy: StrategyId, name: str) -> Floats | None:
    for index, listed in enumerate(cells.scenario.strategy):
        if listed.id == strategy:
            return cells.get(f"strategy[{index}].{name}")
    return None
