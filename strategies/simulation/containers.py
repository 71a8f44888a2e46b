"""Timers and queues over fixed arrays, so that memory never grows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from strategies.simulation.jit import Records, inner, records


class Timers(NamedTuple):
    """A binary heap from slot 1; slot 0 holds its size. `slot` finds a timer, or is 0."""

    heap: Records
    slot: Records


def new_timers(count: int) -> Timers:
    heap = records(count + 2, floats="when", ints="timer")
    heap["when"] = np.inf
    heap["when"][0] = -np.inf
    return Timers(heap, np.zeros(count, dtype=np.int32))


@inner
def start(timers: Timers, timer: int, when: float) -> None:
    """Start a timer that is not running."""
    timers.heap[0].timer += 1
    _rise(timers, np.uint64(timers.heap[0].timer), timer, when)


@inner
def stop(timers: Timers, timer: int) -> float:
    """Stop a running timer, and return when it was due."""
    heap = timers.heap
    hole, size = np.uint64(timers.slot[timer]), np.uint64(heap[0].timer)
    due: float = heap[hole].when
    last, when = heap[size].timer, heap[size].when
    heap[size].when, timers.slot[timer] = np.inf, 0
    heap[0].timer -= 1
    if hole < size:
        _rise(timers, _sink(timers, hole, size), last, when)
    return due


@inner
def restart(timers: Timers, timer: int, when: float) -> None:
    """Give a running timer a new time; this is quicker than to stop and start it."""
    end = np.uint64(timers.heap[0].timer + 1)
    _rise(timers, _sink(timers, np.uint64(timers.slot[timer]), end), timer, when)


@inner
def _sink(timers: Timers, hole: np.uint64, end: np.uint64) -> np.uint64:
    """Move a hole down to a leaf. `end` is the first slot that is not in use."""
    heap, one = timers.heap, np.uint64(1)
    while hole + hole < end:
        child = hole + hole
        child += np.uint64(heap[child + one].when < heap[child].when)
        _put(timers, hole, heap[child].timer, heap[child].when)
        hole = child
    return hole


@inner
def _rise(timers: Timers, hole: np.uint64, timer: int, when: float) -> None:
    while True:
        parent = np.uint64(hole // np.uint64(2))
        if timers.heap[parent].when <= when:
            break
        _put(timers, hole, timers.heap[parent].timer, timers.heap[parent].when)
        hole = parent
    _put(timers, hole, timer, when)


@inner
def _put(timers: Timers, slot: np.uint64, timer: int, when: float) -> None:
    timers.heap[slot].when, timers.heap[slot].timer = when, timer
    timers.slot[np.uint64(timer)] = slot


def new_queues(items: int, queues: int) -> Records:
    """Circular lists. Queue q is node `items + q`; a node in no queue points to itself."""
    links = records(items + queues, ints="next previous")
    links["next"] = links["previous"] = np.arange(len(links))
    return links


@inner
def insert_before(links: Records, node: int, item: int) -> None:
    """Before a queue's own node is its back."""
    links[item].next, links[item].previous = node, links[node].previous
    links[links[node].previous].next = item
    links[node].previous = item


@inner
def unlink(links: Records, item: int) -> None:
    links[links[item].previous].next = links[item].next
    links[links[item].next].previous = links[item].previous
    links[item].next = links[item].previous = item
