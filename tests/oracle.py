"""Both models written out plainly with scipy.stats, sharing no code with the product's."""

import math

import numpy as np
from scipy.stats import binom


def passage(trays, spares, mtbf, mttr, discipline):
    step = total = mtbf / trays
    for n in range(1, spares + 1):
        back = {"batch": total, "single": step, "independent": n * step}[discipline]
        step = (1 + back / mttr) * mtbf / (trays - n)
        total += step
    return total


def cett_by_reserve(scenario, block_gpus, spare_gpus):
    """CETT at every R, for racks as the only domain and a fixed checkpoint period."""
    cluster, failures, recovery = scenario.cluster, scenario.failures, scenario.recovery
    trays, spares = block_gpus // cluster.gpus_per_tray, spare_gpus // cluster.gpus_per_tray
    per_rack, racks = cluster.trays_per_rack // trays, cluster.racks_per_zone
    blocks, mttr = per_rack * racks, scenario.repair.mttr
    reserve = np.arange(blocks)
    working = blocks - reserve
    life = passage(trays, spares, failures.tray_mtbf, mttr, scenario.repair.discipline)
    period, save = recovery.checkpoint_period, recovery.checkpoint_save
    delay = recovery.detect + recovery.restart
    rate = cluster.zones * working * (trays - spares) / failures.tray_mtbf + 1 / failures.job_mtbf
    if scenario.model == "paper":
        block_mtbf = 1 / (1 / life + 1 / failures.rack_mtbf)
        up = binom.cdf(reserve, blocks, mttr / (block_mtbf + mttr))
        rate += cluster.zones * working / failures.rack_mtbf
        kept = period / (np.expm1(rate * period) / rate * (1 + rate * delay) + save)
    else:
        rack_mttr = scenario.repair.rack_mttr or mttr
        j = np.arange(racks + 1)[:, None]
        racks_down = binom.pmf(j, racks, rack_mttr / (failures.rack_mtbf + rack_mttr))
        rest = binom.cdf(reserve - per_rack * j, blocks - per_rack * j, mttr / (life + mttr))
        up = (racks_down * rest).sum(axis=0)
        idle = np.array([math.comb(r, per_rack) / math.comb(blocks, per_rack) for r in reserve])
        rate += cluster.zones * racks * (1 - idle) / failures.rack_mtbf
        kept = rate * period * np.exp(-rate * delay) / np.expm1(rate * (period + save))
    return working / blocks * (trays - spares) / trays * up**cluster.zones * kept


def goodput(scenario, block_gpus, spare_gpus, reserved):
    (s,) = (
        s for s in scenario.strategy if (s.block_gpus, s.spare_gpus) == (block_gpus, spare_gpus)
    )
    cett = cett_by_reserve(scenario, block_gpus, spare_gpus)[reserved]
    return scenario.cluster.gpus * cett * s.hardware_scale * s.llm_scale
