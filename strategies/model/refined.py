"""The refined model: domains fail as wholes, and a failure can strike at any moment.

It is exact for synchronous recovery when a block is a whole rack, racks are the only domain smaller
than a zone, and running blocks never wait for a crew. docs/validation.md has its error elsewhere.
"""

from __future__ import annotations

import numpy as np

from strategies.arrays import Floats
from strategies.model.period import TINY, best_exposure, log_exprel
from strategies.model.supply.running import sound_trays
from strategies.model.zone import Held, Zone
from strategies.scenario.inputs import Checkpoints, DomainLevel

_LONGEST_PRODUCT = 40


def interruption_rate(zone: Zone, held: Held) -> Floats:
    """Interruptions per hour of a job.

    Each sound working tray counts, and each domain counts once if it holds any working block. A
    domain of one or more whole zones always does.
    """
    inputs = zone.inputs
    rate = sound_trays(zone) * held.blocks * inputs.tray_rate + inputs.job_rate
    for domain in zone.inner_domains:
        rate = rate + domains_in_job(zone, domain, held) * domain.rate
    for domain in zone.outer_domains:
        rate = rate + zone.count_of(domain) * domain.rate
    return rate


def domains_in_job(zone: Zone, domain: DomainLevel, held: Held) -> Floats:
    """`domains_held`, summed over the zones."""
    if domain.racks * zone.blocks_per_rack == 1:
        return held.blocks
    if held.shares is None and not zone.unequal:
        return zone.zones * domains_held(zone, domain, held.blocks / zone.zones)
    shares = zone.blocks_by_zone / zone.site_blocks if held.shares is None else held.shares
    each = (
        domains_held(own, domain, held.blocks * shares[..., n]) for n, own in enumerate(zone.each)
    )
    return np.asarray(sum(each))


def domains_held(zone: Zone, domain: DomainLevel, held: Floats) -> Floats:
    """The expected number of a zone's domains that hold any of `held` blocks placed at random.

    A domain that the maintenance drain covers holds none. The drain's racks lie side by side.
    """
    size = domain.racks * zone.blocks_per_rack
    if size == 1:
        return held
    whole, rest = divmod(zone.blocks, size)
    drained = min(zone.drained_blocks, zone.blocks - zone.blocks_per_rack) // zone.blocks_per_rack
    covered = max(drained - domain.racks + 1, 0) / domain.racks
    counts, blocks = ((whole - covered, size), (1, rest)), zone.blocks - covered * size
    return np.asarray(sum(n * _chance_held(s, blocks, held) for n, s in counts if n and s))


def _chance_held(size: int, blocks: float, held: Floats) -> Floats:
    """A domain of s blocks has none with the hypergeometric chance C(L − held, s) / C(L, s).

    L is the zone's blocks. That is a product of s ratios, or log-gamma functions if s is large.
    """
    others = blocks - held
    if size <= _LONGEST_PRODUCT:
        missed = np.ones_like(others)
        for taken in range(size):
            missed *= np.maximum(others - taken, 0) / (blocks - taken)
    else:
        from scipy.special import gammaln

        enough = np.maximum(others, size)
        log_missed = gammaln(enough + 1) - gammaln(enough - size + 1)
        log_missed -= gammaln(blocks + 1) - gammaln(blocks - size + 1)
        missed = np.where(others >= size, np.exp(log_missed), 0.0)
    return 1 - missed


def period_h(costs: Checkpoints, rate: Floats) -> Floats:
    """The checkpoint period: as given, or else the one that maximises η above the floor."""
    if costs.period_h is not None:
        return costs.period_h
    rate = np.maximum(rate, TINY)
    return np.maximum(best_exposure(-np.expm1(-rate * costs.save_h)) / rate, costs.floor_h)


def log_efficiency(costs: Checkpoints, rate: Floats) -> Floats:
    """ln η, the share of unblocked time that is kept work, after Daly (2006).

    η = λ·Tc·e^(−λ(D + lag)) / (e^(λ(Tc + Ts)) − 1), for a period Tc, a save Ts, a recovery D and λ
    interruptions per hour. The lag is the time until an asynchronous save counts.
    """
    period = period_h(costs, rate)
    exposed = rate * (costs.recovery_h + costs.lag_h)
    result: Floats = (
        -np.log1p(costs.save_h / period) - exposed - log_exprel(rate * (period + costs.save_h))
    )
    return result


def overheads(costs: Checkpoints, rate: Floats) -> dict[str, Floats]:
    """The shares of unblocked time that are not kept work, by cause. With η they sum to 1.

    Interruptions are a Poisson process, so the time since the last one is exponential. The job is
    detecting if that time is shorter than `detect_h`, and restarting for `restart_h` after that.
    """
    kept = np.exp(log_efficiency(costs, rate))
    saves = kept * costs.save_h / period_h(costs, rate)
    return {
        "detect": -np.expm1(-rate * costs.detect_h),
        "restart": -np.expm1(-rate * costs.restart_h) * np.exp(-rate * costs.detect_h),
        "checkpoint_saves": saves,
        "lost_work": np.maximum(np.exp(-rate * costs.recovery_h) - kept - saves, 0),
    }
