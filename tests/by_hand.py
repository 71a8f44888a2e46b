"""A synchronous design under the refined model, worked out from docs/models.md alone.

It reads a scenario's raw tables, with times written as "<number> h", so that it shares neither the
schema, nor `Inputs`, nor any formula with the product.
"""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import binom, hypergeom


def number(table, key, default=0.0):
    return float(str(table[key]).split()[0]) if key in table else default


def until_out(units, spares, rate, visits, discipline):
    """Mean hours until over `spares` units have failed, and the visits under way until then.

    `visits` has the chance and the mean length of each kind of visit.
    """
    states = [(0, 0)] + [(n, kind) for n in range(1, spares + 1) for kind in range(len(visits))]
    minus_q, busy = np.zeros((len(states), len(states))), np.zeros(len(states))
    for row, (n, kind) in enumerate(states):
        busy[row] = n if discipline == "independent" else min(n, 1)
        fail, repair = (units - n) * rate, busy[row] / visits[kind][1]
        moves = (
            [((n + 1, kind), fail)] if n else [((1, k), fail * v[0]) for k, v in enumerate(visits)]
        )
        moves.append(((0, 0) if discipline == "batch" or n <= 1 else (n - 1, kind), repair))
        for state, speed in moves:
            minus_q[row, row] += speed
            if state in states:
                minus_q[row, states.index(state)] -= speed
    hours_in = np.linalg.inv(minus_q)[0]
    return hours_in.sum(), hours_in @ busy


def has_own_outage(part):
    return "mttr" in part and part.get("needed", part["count"]) == part["count"]


def failure_rate(failures, unit, mttr):
    rate = 1 / number(failures, f"{unit}_mtbf", math.inf)
    for kind in ("slow", "silent") if unit == "tray" else ():
        rate += 1 / number(failures.get(kind, {}), "mtbf", math.inf)
    for part in failures.get(f"{unit}_part", ()):
        if unit == "rack" and has_own_outage(part):
            continue
        count, swap = part["count"], [(1, number(part, "mttr", mttr))]
        spares = count - part.get("needed", count)
        rate += 1 / until_out(count, spares, 1 / number(part, "mtbf"), swap, "independent")[0]
    return rate


def blocks_up(blocks, out_odds, crews, domains, tested=0.0):
    """P(n blocks are up). `domains` has the blocks in each kind of domain, and its odds of down.

    A share of each repair is `tested` with no crew, which makes a closed network of two stations.
    """
    counts = np.arange(blocks + 1)
    powered = (counts == blocks).astype(float)
    for size, odds in sorted(domains, reverse=True):
        thinned = np.zeros(blocks + 1)
        thinned[::size] = powered @ binom.pmf(
            counts[::size] // size, counts[:, None] // size, 1 / (1 + odds)
        )
        powered = thinned
    worked_on, in_tests = (
        np.cumprod([1.0] + [share * out_odds / min(n + 1, servers) for n in range(blocks)])
        for share, servers in ((1 - tested, crews), (tested, blocks))
    )
    out = np.convolve(worked_on, in_tests)[: blocks + 1] * [math.perm(blocks, n) for n in counts]
    up = hypergeom.pmf(counts, blocks, counts[:, None, None], blocks - counts[:, None])
    return np.einsum("p,o,pou->u", powered, out / out.sum(), up)


def restart_at(recovery, gpus):
    if not isinstance(recovery["restart"], dict):
        return number(recovery, "restart")
    (small, quick), (large, slow) = (
        (int(n), number(recovery["restart"], n)) for n in recovery["restart"]
    )
    along = max(math.log(gpus / small) / math.log(large / small), 0)
    return (quick + (slow - quick) * along) * recovery.get("restart_factor", 1)


def kept_share(recovery, rate):
    write = number(recovery, "checkpoint_save")
    if "model_parameters" in recovery:
        gigabytes = recovery["model_parameters"] * recovery["bytes_per_parameter"] / 1e9
        write = gigabytes / number(recovery, "checkpoint_bandwidth") / 3600
    exposed, pause = number(recovery, "detect") + number(recovery, "restart"), write
    if "checkpoint_staging" in recovery:
        exposed, pause = exposed + write, number(recovery, "checkpoint_staging")
    if "step_time" in recovery:
        exposed, pause = exposed + write, 0

    def kept(period):
        return rate * period * math.exp(-rate * exposed) / math.expm1(rate * (period + pause))

    if recovery.get("checkpoint_period") != "optimal":
        return kept(number(recovery, "step_time") or number(recovery, "checkpoint_period"))
    best = minimize_scalar(lambda t: -kept(t), bounds=(1e-3, 50), options={"xatol": 1e-9}).x
    last_save_done = write if "checkpoint_staging" in recovery else 0
    return kept(max(best, last_save_done, number(recovery, "checkpoint_period_floor")))


def scale(tables):
    (strategy,), formulas = tables["strategy"], tables.get("performance", {})
    working, llm, hardware = strategy["block_gpus"] - strategy["spare_gpus"], 1, 1
    if measured := formulas.get("llm", {}).get("measured"):
        (small, low), (large, high) = sorted((int(n), value) for n, value in measured.items())
        llm = low + (high - low) * math.log(working / small) / math.log(large / small)
    elif "llm" in formulas:
        alpha, baseline = formulas["llm"]["alpha"], formulas["llm"]["baseline_gpus"]
        llm = (alpha + (1 - alpha) / baseline) / (alpha + (1 - alpha) / working)
    if power := formulas.get("hardware"):
        speed = min(strategy["block_gpus"] / working, power["power_cap"]) ** power["exponent"]
        hardware = speed / (power["exposed_share"] * speed + 1 - power["exposed_share"])
    own = strategy.get("llm_scale", llm) * strategy.get("hardware_scale", hardware)
    return (
        own
        * tables["cluster"].get("gpu_speed", 1)
        * tables.get("placement", {}).get("llm_scale", 1)
    )


def design(tables, reserved, tray_factor=1):
    """Goodput, and the distribution of a zone's up blocks. Crews need no spare trays."""
    cluster, failures, repair = tables["cluster"], tables["failures"], tables["repair"]
    (strategy,), zones, tray = tables["strategy"], cluster["zones"], cluster["gpus_per_tray"]
    trays, spares = strategy["block_gpus"] // tray, strategy["spare_gpus"] // tray
    per_rack = cluster["trays_per_rack"] // trays
    blocks, mttr = cluster["racks_per_zone"] * per_rack, number(repair, "mttr")
    rack_mttr, visits = number(repair, "rack_mttr", mttr), [(1, mttr)]
    if automatic := repair.get("automatic"):
        visits = [(automatic["share"], number(automatic, "mttr")), (1 - automatic["share"], mttr)]
    tray_rate = tray_factor * failure_rate(failures, "tray", mttr)
    life, _ = until_out(trays, spares, tray_rate, visits, repair.get("discipline", "batch"))
    domains = [(per_rack, failure_rate(failures, "rack", rack_mttr), rack_mttr)] + [
        (per_rack * d["racks"], 1 / number(d, "mtbf"), number(d, "mttr"))
        for d in failures.get("domain", ())
    ]
    domains += [
        (per_rack, part["count"] / number(part, "mtbf"), number(part, "mttr"))
        for part in filter(has_own_outage, failures.get("rack_part", ()))
    ]
    up = blocks_up(
        blocks,
        sum(share * hours for share, hours in visits) / life,
        repair.get("crews", blocks),
        [(size, rate * hours) for size, rate, hours in domains],
        1 - number(repair, "hands_on", mttr) / mttr,
    )
    working = blocks - reserved
    rate = zones * working * (trays - spares) * tray_rate + 1 / number(
        failures, "job_mtbf", math.inf
    )
    for size, domain_rate, _ in domains:
        idle = math.comb(reserved, size) / math.comb(blocks, size)
        rate += zones * blocks / size * (1 - idle) * domain_rate
    job_trays = zones * working * (trays - spares)
    recovery = tables["recovery"] | {"restart": restart_at(tables["recovery"], job_trays * tray)}
    kept = up[working:].sum() ** zones * kept_share(recovery, rate)
    swaps = rate - job_trays * tray_rate + zones * working / life
    swaps -= 1 / number(failures, "job_mtbf", math.inf)
    kept *= math.exp(-swaps * number(tables.get("spares", {}), "swap_time"))
    for latent in (failures[kind] for kind in ("slow", "silent") if kind in failures):
        none = math.exp(-job_trays * number(latent, "found_after") / number(latent, "mtbf"))
        kept *= none + (1 - none) * latent.get("speed", 0)
    return job_trays * tray * kept * scale(tables), up
