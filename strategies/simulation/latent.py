"""Trays that have turned slow or silently corrupt, and have not yet been found."""

from __future__ import annotations

import math
from typing import NamedTuple

from numpy.random import Generator

from strategies.simulation import placement
from strategies.simulation.jit import Records, inner, records
from strategies.simulation.placement import CORRUPTED, IMPAIRED, SLOWED, Placement
from strategies.simulation.process import Process


class Latent(NamedTuple):
    state: Records
    trays: Records
    """The first `count` are unfound. Each has its `effect` on a job that computes on it."""


def new_latent(process: Process) -> Latent:
    inputs = process.inputs
    state = records(
        1,
        floats="next_found share slow_share slow_rate silent_rate",
        ints="count slow effects trays working",
    )
    state["next_found"], state["trays"] = math.inf, process.trays
    state["working"], unfound = process.working_trays, 0.0
    rate = inputs.storm.tray_rates(inputs.tray_rate)[1] if inputs.storm else inputs.tray_rate
    for name, kind in (("slow", inputs.slow), ("silent", inputs.silent)):
        if kind:
            state["share"] += kind.share
            state[f"{name}_rate"] = 1 / kind.found_h
            unfound += process.blocks * process.trays * (rate * kind.share * kind.found_h).item()
    state["slow_share"] = inputs.slow.share if inputs.slow else 0
    return Latent(state, records(int(unfound + 12 * math.sqrt(unfound)) + 30, ints="tray effect"))


@inner
def hides(latent: Latent, now: float, tray: int, rng: Generator) -> bool:
    """Whether the fault that has just struck a tray goes unnoticed for now."""
    state, pick = latent.state[0], rng.random()
    if pick >= state.share or state.count == len(latent.trays):
        return False
    entry = latent.trays[state.count]
    entry.tray, entry.effect = tray, SLOWED if pick < state.slow_share else CORRUPTED
    state.count += 1
    state.slow += entry.effect == SLOWED
    _time_next(state, now, rng)
    return True


@inner
def find(latent: Latent, now: float, rng: Generator) -> int:
    """Take the tray that is found now off the list, and return it."""
    state, at = latent.state[0], 0
    pick = rng.random() * _finding_rate(state)
    for at in range(state.count):
        pick -= state.slow_rate if latent.trays[at].effect == SLOWED else state.silent_rate
        if pick < 0:
            break
    entry, last = latent.trays[at], latent.trays[state.count - 1]
    tray = int(entry.tray)
    state.count -= 1
    state.slow -= entry.effect == SLOWED
    entry.tray, entry.effect = last.tray, last.effect
    _time_next(state, now, rng)
    return tray


@inner
def report_effects(latent: Latent, p: Placement, now: float) -> None:
    """Tell the job if there is any change in what the unfound trays among its working ones do."""
    state, effects = latent.state[0], 0
    for at in range(state.count):
        block, place = divmod(latent.trays[at].tray, state.trays)
        if p.blocks[block].seat >= 0 and place < state.working:
            effects |= latent.trays[at].effect
    if effects != state.effects:
        state.effects = effects
        placement.report(p, now, IMPAIRED, effects)


@inner
def _finding_rate(state: Records) -> float:
    return float(state.slow * state.slow_rate + (state.count - state.slow) * state.silent_rate)


@inner
def _time_next(state: Records, now: float, rng: Generator) -> None:
    wait_h = rng.standard_exponential() / _finding_rate(state) if state.count else math.inf
    state.next_found = now + wait_h
