"""Trays, racks and larger domains failing and being repaired.

Constant-rate failures share one Poisson clock: each tick picks a unit at random, and passes if that
unit is already down. Only repairs, and trays that wear, need timers, so a failure costs about the
same in a cluster of any size. A block keeps its working trays first, then spares, then failed ones.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from strategies.simulation import (
    containers,
    degradation,
    drain,
    durations,
    latent,
    placement,
    stock,
    storms,
    visits,
    working_hours,
)
from strategies.simulation.containers import Timers
from strategies.simulation.jit import Records, entry_point, inner, records, starts
from strategies.simulation.latent import Latent
from strategies.simulation.operations import CLOSED, NO_PART, Operations
from strategies.simulation.placement import BATCH, Placement
from strategies.simulation.process import Process
from strategies.simulation.visits import Visits

_STAGED_BATCH = 8 * BATCH
"""Most of the pipeline's events make no report, so more of them fit in one call from Python."""


class Hardware(NamedTuple):
    """Timers are numbered: visits, then domains, then each block's next tray to wear out."""

    state: Records
    blocks: Records
    """Each block's `failed` trays, and how many it `had_failed` when its latest visit closed."""
    levels: Records
    domains: Records
    """The domains of all levels, each with its `level`, its `first` block and its `blocks`."""
    wears_at: Records
    lifetime: Records
    log: Records
    weather: Records
    timers: Timers
    visits: Visits
    placement: Placement
    latent: Latent
    degradation: Records


def new_hardware(process: Process, rng: Generator, *, log: bool = False) -> Hardware:
    """Everything up at time 0. With `log`, each change of a block or a domain is kept."""
    inputs = process.inputs
    tray_rate, trays = inputs.tray_rate.item(), process.blocks * process.trays
    wears = process.shapes.tray_lifetime is not None and tray_rate > 0
    weather = storms.new_weather(process, rng)
    tray_rate = weather["calm_rate"].item()
    per_block = max(process.spare_trays, 1) if inputs.discipline == "independent" else 1

    levels = records(len(inputs.domains), floats="rate below mttr", ints="count first")
    sizes = [process.domain_blocks(level) for level in inputs.domains]
    counts = np.array([len(each) for each in sizes])
    domains = records(counts.sum(), ints="level first blocks")
    domains["level"], domains["blocks"] = np.repeat(np.arange(len(sizes)), counts), np.hstack(sizes)
    domains["first"] = np.hstack([starts(each) for each in sizes])
    levels["count"], levels["first"] = counts, starts(counts)
    levels["rate"] = [d.rate.item() for d in inputs.domains]
    levels["mttr"] = [d.mttr_h.item() for d in inputs.domains]
    tray_ticks = 0.0 if wears else trays * tray_rate
    levels["below"] = tray_ticks + np.cumsum(counts * levels["rate"])

    state = records(
        1,
        floats="now next_tick tick_rate steady_ticks tray_ticks tray_mtbf failures",
        ints="trays spares per_block batch first_domain first_wear logged skips_up_to",
    )
    state["steady_ticks"], state["tray_ticks"] = levels["below"][-1] + inputs.job_rate, tray_ticks
    state["tick_rate"] = state["steady_ticks"] + weather["leaving"] + weather["extra_ticks"]
    state["tray_mtbf"] = 1 / tray_rate if tray_rate else math.inf
    rate = float(state["tick_rate"][0])
    state["next_tick"] = rng.standard_exponential() / rate if rate else math.inf
    state["trays"], state["spares"] = process.trays, process.spare_trays
    state["per_block"], state["batch"] = per_block, inputs.discipline == "batch"
    state["skips_up_to"] = 0 if per_block > 1 or wears else _most_failed_to_skip_tests(process)
    state["first_domain"] = process.blocks * per_block
    state["first_wear"] = state["first_domain"] + counts.sum()

    lifetime = durations.pack(process.shapes.tray_lifetime)
    hardware = Hardware(
        state,
        records(process.blocks, floats="out_since", ints="failed had_failed"),
        levels,
        domains,
        durations.residual_lives(lifetime, trays, rng) / tray_rate if wears else np.empty(0),
        lifetime,
        records(BATCH * log, floats="time", ints="level unit down"),
        weather,
        containers.new_timers(int(state["first_wear"][0]) + process.blocks * wears),
        visits.new_visits(process, process.blocks * per_block),
        placement.new_placement(process, rng),
        latent.new_latent(process),
        degradation.new_degradation(process),
    )
    if wears:
        _start_wearing(hardware)
    return hardware


def _most_failed_to_skip_tests(process: Process) -> int:
    """Above this, the end of tests speeds a block up, brings it back or opens its next ticket."""
    if process.degraded:
        return 0
    return (
        process.spare_trays if process.inputs.discipline == "batch" else min(process.spare_trays, 1)
    )


@entry_point
def advance(h: Hardware, ops: Operations | None, until: float, rng: Generator) -> float:
    """Run to `until`, or for one batch of events; return the time reached."""
    return _advance(h, ops, until, rng)


@inner
def _advance(h: Hardware, ops: Operations | None, until: float, rng: Generator) -> float:
    state, heap, unfound = h.state[0], h.timers.heap, h.latent.state[0]
    state.logged = 0
    for _ in range(BATCH if ops is None or len(h.log) else _STAGED_BATCH):
        now = min(state.next_tick, heap[1].when, unfound.next_found)
        if ops is not None:
            now = min(now, ops.shelf.state[0].next_wait, ops.drain.state[0].next_move, until)
            working_hours.set_time(ops.clock, now)
        if now >= until:
            state.now = until
            break
        state.now, timer, tray = now, heap[1].timer, -1
        if now == state.next_tick:
            state.next_tick = now + rng.standard_exponential() / state.tick_rate
            pick = rng.random() * state.tick_rate
            if pick < state.tray_ticks:
                tray = min(int(pick * state.tray_mtbf), len(h.blocks) * state.trays - 1)
            elif pick < state.steady_ticks:
                _other_failure(h, pick, rng)
            else:
                tray = _storm_tick(h, pick - state.steady_ticks, rng)
            if unfound.share and tray >= 0 and latent.hides(h.latent, now, tray, rng):
                tray = -1
        elif now == unfound.next_found:
            tray = latent.find(h.latent, now, rng)
        elif ops is not None and now == ops.shelf.state[0].next_wait:
            _deliver_part(h, ops, rng)
        elif ops is not None and now == ops.drain.state[0].next_move:
            drain.move(ops.drain, h.placement, rng)
        elif timer < state.first_domain:
            _end_stage(h, ops, timer, rng)
        elif timer < state.first_wear:
            _restore_domain(h, timer, rng)
        else:
            tray = _next_to_wear(h, timer - state.first_wear)
        if tray >= 0:
            _fail_tray(h, ops, tray, rng)
        if h.degradation[0].in_use:
            degradation.report_speed(h.degradation[0], h.placement, now)
        if unfound.share:
            latent.report_effects(h.latent, h.placement, now)
        if h.placement.state[0].reports >= BATCH:
            break
    if ops is not None:
        stock.catch_up(ops.shelf, state.now, rng)
    return float(state.now)


@inner
def _fail_tray(h: Hardware, ops: Operations | None, tray: int, rng: Generator) -> None:
    state, now = h.state[0], h.state[0].now
    index = tray // state.trays
    block, place, zone = h.blocks[index], tray - index * state.trays, h.placement.blocks[index].zone
    if ops is not None and state.skips_up_to and now < h.visits.visits[index].skipped_to:
        block.failed = block.had_failed
        visits.reopen(h.visits, ops, h.timers, now, index)
    if block.failed > state.spares or place >= state.trays - block.failed:
        return
    state.failures += 1
    block.failed += 1
    if h.degradation[0].in_use:
        degradation.set_failed(h.degradation[0], h.placement, index, block.failed)
    out, visit = block.failed > state.spares, index * state.per_block
    if len(h.wears_at):  # The last spare takes the failed tray's place.
        h.wears_at[tray] = h.wears_at[(index + 1) * state.trays - block.failed]
        _time_wear(h, index)
    if out:
        block.out_since = now
        for abandoned in range(visit, visit + min(state.per_block, state.spares)):
            visits.stop_visit(h.visits, ops, h.timers, now, abandoned, zone, CLOSED)
        placement.take_down(h.placement, now, index, 1, rng)
        _log(h, -1, index, 1)
    elif place < state.trays - state.spares or h.degradation[0].in_use:
        placement.strike(h.placement, now, index)
    if out or block.failed <= state.per_block:
        while h.visits.visits[visit].stage != CLOSED:
            visit += 1
        automatic = visits.draw_automatic(h.visits, rng)
        if ops is not None and not automatic:
            _claim_part(h, ops, index, visit, 1.0, rng)
        ready = _has_parts(h, ops, index, visit)
        visits.open_visit(h.visits, ops, h.timers, now, visit, zone, automatic, out, ready, rng)
        visits.dispatch(h.visits, ops, h.timers, now, zone)
    elif ops is not None:
        _claim_part(h, ops, index, visit, 1 - h.visits.state[0].automatic_share, rng)
        if h.visits.visits[visit].stage > NO_PART and not _has_parts(h, ops, index, visit):
            visits.stop_visit(h.visits, ops, h.timers, now, visit, zone, NO_PART)
            visits.dispatch(h.visits, ops, h.timers, now, zone)


@inner
def _end_stage(h: Hardware, ops: Operations | None, visit: int, rng: Generator) -> None:
    state, now = h.state[0], h.state[0].now
    index = visit if state.per_block == 1 else visit // state.per_block
    zone, skip_tests = h.placement.blocks[index].zone, h.blocks[index].failed <= state.skips_up_to
    if visits.end_stage(h.visits, ops, h.timers, now, visit, zone, skip_tests, rng):
        _replace_trays(h, ops, index, visit, rng)
    visits.dispatch(h.visits, ops, h.timers, now, zone)


@inner
def _replace_trays(
    h: Hardware, ops: Operations | None, index: int, visit: int, rng: Generator
) -> None:
    """A visit is over: it has mended its own tray, or all of the block's."""
    state, now = h.state[0], h.state[0].now
    block, zone = h.blocks[index], h.placement.blocks[index].zone
    if ops is not None:
        _release_parts(h, ops, index, visit)
        block.had_failed = block.failed
    out, failed = block.failed > state.spares, block.failed
    block.failed = 0 if out or state.batch else failed - 1
    if h.degradation[0].in_use:
        degradation.set_failed(h.degradation[0], h.placement, index, block.failed)
    if len(h.wears_at):
        first, end = index * state.trays, (index + 1) * state.trays
        for tray in range(first, end - failed if out else first):  # No wear while it was out.
            h.wears_at[tray] += now - block.out_since
        for tray in range(end - failed, end - block.failed):
            h.wears_at[tray] = now + state.tray_mtbf * durations.draw(h.lifetime, rng)
        _time_wear(h, index)
    if out:
        placement.bring_up(h.placement, now, index, 1, rng)
        _log(h, -1, index, 0)
    elif block.failed >= state.per_block:  # One tray at a time: the next needs its own visit.
        automatic, ready = visits.draw_automatic(h.visits, rng), _has_parts(h, ops, index, visit)
        visits.open_visit(h.visits, ops, h.timers, now, visit, zone, automatic, False, ready, rng)


@inner
def _claim_part(
    h: Hardware, ops: Operations, index: int, visit: int, ticket_chance: float, rng: Generator
) -> None:
    """The tray that has just failed may need a part."""
    state, chance = h.state[0], ticket_chance * ops.shelf.state[0].share
    if chance >= 1 or (chance > 0 and rng.random() < chance):
        failed = h.blocks[index].failed
        if state.per_block == 1:  # The slots are a ring, in the order in which the trays failed.
            place = ops.shelf.blocks[index].oldest + failed - 1
            place -= (state.spares + 1) * (place > state.spares)
        else:
            place = state.spares if failed > state.spares else _own_slot(h, ops, index, visit)
        stock.claim(ops.shelf, state.now, index, place, rng)


@inner
def _deliver_part(h: Hardware, ops: Operations, rng: Generator) -> None:
    state, now = h.state[0], h.state[0].now
    slot = stock.deliver(ops.shelf, rng)
    if slot < 0:
        return
    index, place = divmod(slot, state.spares + 1)
    out, zone = h.blocks[index].failed > state.spares, h.placement.blocks[index].zone
    visit = index * state.per_block + (0 if out or state.per_block == 1 else place)
    if h.visits.visits[visit].stage == NO_PART and _has_parts(h, ops, index, visit):
        visits.proceed(h.visits, ops, h.timers, now, visit, zone, out)
        visits.dispatch(h.visits, ops, h.timers, now, zone)


@inner
def _has_parts(h: Hardware, ops: Operations | None, index: int, visit: int) -> bool:
    """Whether the parts are there for every tray that this visit would mend."""
    if ops is None:
        return True
    if not len(ops.shelf.blocks) or not ops.shelf.blocks[index].missing:
        return True
    if _mends_all(h, index):
        return False
    return not stock.is_waiting(ops.shelf, index, _own_slot(h, ops, index, visit))


@inner
def _release_parts(h: Hardware, ops: Operations, index: int, visit: int) -> None:
    """Mended trays wait for no part. Only an automatic visit can have left any waiting."""
    if not len(ops.shelf.blocks):
        return
    parts, spares = ops.shelf.blocks[index], h.state[0].spares
    if not _mends_all(h, index):
        stock.stop_waiting(ops.shelf, index, _own_slot(h, ops, index, visit))
        parts.oldest = parts.oldest + 1 if parts.oldest < spares else 0
    elif parts.missing:
        for place in range(spares + 1):
            stock.stop_waiting(ops.shelf, index, place)


@inner
def _mends_all(h: Hardware, index: int) -> bool:
    return bool(h.state[0].batch or h.blocks[index].failed > h.state[0].spares)


@inner
def _own_slot(h: Hardware, ops: Operations, index: int, visit: int) -> int:
    """The slot of the one tray that a `single` or an `independent` visit mends."""
    per_block = h.state[0].per_block
    return int(ops.shelf.blocks[index].oldest if per_block == 1 else visit - index * per_block)


@inner
def _other_failure(h: Hardware, pick: float, rng: Generator) -> None:
    state, now = h.state[0], h.state[0].now
    for number in range(len(h.levels)):
        level = h.levels[number]
        if pick < level.below:
            unit = min(int((level.below - pick) / level.rate), level.count - 1)
            timer = state.first_domain + level.first + unit
            if not h.timers.slot[timer]:
                state.failures += 1
                containers.start(
                    h.timers, timer, now + level.mttr * durations.draw(h.visits.shape, rng)
                )
                domain = h.domains[level.first + unit]
                placement.take_down(h.placement, now, domain.first, domain.blocks, rng)
                _log(h, number, unit, 1)
            return
    state.failures += 1
    placement.strike_any(h.placement, now, rng)


@inner
def _storm_tick(h: Hardware, pick: float, rng: Generator) -> int:
    """One of a storm's extra tray failures, whose tray is returned; or a change of regime."""
    state, weather = h.state[0], h.weather[0]
    if pick < weather.extra_ticks:
        trays = len(h.blocks) * state.trays
        return int(min(int(pick / weather.extra_ticks * trays), trays - 1))
    storms.change(weather, state.now)
    state.tick_rate = state.steady_ticks + weather.leaving + weather.extra_ticks
    state.next_tick = state.now + rng.standard_exponential() / state.tick_rate
    return -1


@inner
def _restore_domain(h: Hardware, timer: int, rng: Generator) -> None:
    containers.stop(h.timers, timer)
    number = timer - h.state[0].first_domain
    domain = h.domains[number]
    placement.bring_up(h.placement, h.state[0].now, domain.first, domain.blocks, rng)
    _log(h, domain.level, number - h.levels[domain.level].first, 0)


@inner
def _next_to_wear(h: Hardware, index: int) -> int:
    first: int = index * h.state[0].trays
    soonest = first
    for tray in range(first + 1, first + h.state[0].trays - h.blocks[index].failed):
        if h.wears_at[tray] < h.wears_at[soonest]:
            soonest = tray
    return soonest


@inner
def _time_wear(h: Hardware, index: int) -> None:
    timer = h.state[0].first_wear + index
    if h.timers.slot[timer]:
        containers.stop(h.timers, timer)
    if h.blocks[index].failed <= h.state[0].spares:
        containers.start(h.timers, timer, h.wears_at[_next_to_wear(h, index)])


@entry_point
def _start_wearing(h: Hardware) -> None:
    for index in range(len(h.blocks)):
        _time_wear(h, index)


@inner
def _log(h: Hardware, level: int, unit: int, down: int) -> None:
    """`level` is −1 for a block that is out for trays, and 0 for a rack."""
    if len(h.log):
        entry = h.log[h.state[0].logged]
        entry.time, entry.level, entry.unit, entry.down = h.state[0].now, level, unit, down
        h.state[0].logged += 1
