"""Throughput scales: how much faster a working GPU is under one strategy than under another."""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.scenario.schema import Scenario, Strategy

DEFAULT_ALPHA = 0.205
DEFAULT_BASELINE_GPUS = 16


def llm_scale(scenario: Scenario, strategy: Strategy) -> Floats:
    """The strategy's own number, else a measured table, else Amdahl's law, else 1."""
    formula = scenario.performance.llm if scenario.performance else None
    if strategy.llm_scale is not None or formula is None:
        return np.asarray(1.0 if strategy.llm_scale is None else strategy.llm_scale)
    working = strategy.block_gpus - strategy.spare_gpus
    if formula.measured:
        gpus, scales = zip(*sorted(formula.measured.items()), strict=True)
        if not gpus[0] <= working <= gpus[-1]:
            raise InputError(
                f"performance.llm.measured covers {gpus[0]} to {gpus[-1]} working GPUs, but a "
                f"strategy has {working}; add a value there, or narrow the search"
            )
        return np.asarray(np.interp(np.log(working), np.log(gpus), scales))
    alpha = DEFAULT_ALPHA if formula.alpha is None else formula.alpha
    baseline = formula.baseline_gpus or DEFAULT_BASELINE_GPUS
    speed, base = (t / (1 + alpha * (t - 1)) for t in (working, baseline))
    return np.asarray(speed / base)


def hardware_scale(scenario: Scenario, strategy: Strategy) -> Floats:
    """The GPU's relative speed, times what the strategy gains from its power budget."""
    speed = scenario.cluster.gpu_speed
    return _power_gain(scenario, strategy) * (1.0 if speed is None else speed)


def _power_gain(scenario: Scenario, strategy: Strategy) -> Floats:
    """The strategy's own number, else the gain from the power that spare trays leave, else 1."""
    formula = scenario.performance.hardware if scenario.performance else None
    if strategy.hardware_scale is not None or formula is None:
        return np.asarray(1.0 if strategy.hardware_scale is None else strategy.hardware_scale)
    freed = strategy.block_gpus / (strategy.block_gpus - strategy.spare_gpus)
    speed = np.minimum(freed, formula.power_cap) ** formula.exponent
    return np.asarray(1 / (formula.exposed_share + (1 - formula.exposed_share) / speed))
