"""The site's shelf of spare trays, its orders, and the failed trays that wait for a part.

Parts are handed out first come first served, so claims are numbered, and the shelf counts how many
it has met. A tray that an automatic visit mends stops waiting, but its claim still takes a part.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from strategies.simulation import containers
from strategies.simulation.jit import Records, inner, records
from strategies.simulation.process import Process


class Shelf(NamedTuple):
    """Each block has a slot for every tray that can be failed at once: its spares, and one more."""

    state: Records
    """`next_wait` is the next delivery while some tray is waiting, and otherwise infinite. Only
    those deliveries are events; the others are caught up with when the shelf is next looked at."""
    blocks: Records
    """How many parts a block is `missing`, and the slot of its `oldest` failed tray."""
    claims: Records
    """The number of each waiting slot's claim."""
    queue: Records


def new_shelf(process: Process, rng: Generator) -> Shelf:
    """Orders start near their steady state, which would take many lead times to build up."""
    stock, slots = process.inputs.stock, process.spare_trays + 1
    tallies = "counted_to empty_hours backorder_hours"
    floats = f"trays lead share on_order met next_delivery next_wait {tallies}"
    state = records(1, floats=floats, ints="slots")
    state["slots"], state["next_delivery"], state["next_wait"] = slots, math.inf, math.inf
    if stock:
        state["trays"], state["lead"], state["share"] = stock.trays, stock.lead_h, stock.share
        if on_order := rng.poisson(process.typical_orders):
            state["on_order"] = on_order
            state["next_delivery"] = stock.lead_h * rng.standard_exponential() / on_order
    blocks = process.blocks if stock else 0
    return Shelf(
        state,
        records(blocks, ints="missing oldest"),
        np.zeros(blocks * slots),
        containers.new_queues(blocks * slots, 1),
    )


@inner
def catch_up(shelf: Shelf, now: float, rng: Generator) -> None:
    """Take in the orders that have come before `now`, and bring the tallies up to then."""
    while shelf.state[0].next_delivery < now:
        _receive(shelf, rng)
    _count_time(shelf, now)


@inner
def _count_time(shelf: Shelf, now: float) -> None:
    """Tally the time with an empty shelf, and the backorders."""
    state = shelf.state[0]
    if state.on_order >= state.trays:
        state.empty_hours += now - state.counted_to
        state.backorder_hours += (now - state.counted_to) * (state.on_order - state.trays)
    state.counted_to = now


@inner
def claim(shelf: Shelf, now: float, block: int, place: int, rng: Generator) -> None:
    """Take a part for the tray in one of a block's slots, or queue for one, and order another."""
    state = shelf.state[0]
    catch_up(shelf, now, rng)
    state.on_order += 1
    if state.on_order == 1:
        state.next_delivery = now + state.lead * rng.standard_exponential()
    else:  # The wait is exponential, so it only needs scaling to the new rate.
        state.next_delivery -= (state.next_delivery - now) / state.on_order
    if state.next_wait < math.inf:
        state.next_wait = state.next_delivery
    if state.on_order > state.trays:
        slot = block * state.slots + place
        shelf.claims[slot] = state.met + state.on_order - state.trays
        containers.insert_before(shelf.queue, len(shelf.claims), slot)
        shelf.blocks[block].missing += 1
        state.next_wait = state.next_delivery


@inner
def deliver(shelf: Shelf, rng: Generator) -> int:
    """The order that is due at `next_wait` arrives. Return the slot that gets it, or −1."""
    state, end = shelf.state[0], len(shelf.claims)
    _receive(shelf, rng)
    slot: int = shelf.queue[end].next
    if slot != end and shelf.claims[slot] <= state.met:
        stop_waiting(shelf, slot // state.slots, slot % state.slots)
    else:
        slot = -1
    state.next_wait = math.inf if shelf.queue[end].next == end else state.next_delivery
    return slot


@inner
def _receive(shelf: Shelf, rng: Generator) -> None:
    state = shelf.state[0]
    _count_time(shelf, state.next_delivery)
    state.on_order -= 1
    state.met += 1
    if state.on_order:
        state.next_delivery += state.lead / state.on_order * rng.standard_exponential()
    else:
        state.next_delivery = math.inf


@inner
def is_waiting(shelf: Shelf, block: int, place: int) -> bool:
    slot = block * shelf.state[0].slots + place
    return bool(shelf.queue[slot].next != slot)


@inner
def stop_waiting(shelf: Shelf, block: int, place: int) -> None:
    if is_waiting(shelf, block, place):
        containers.unlink(shelf.queue, block * shelf.state[0].slots + place)
        shelf.blocks[block].missing -= 1
